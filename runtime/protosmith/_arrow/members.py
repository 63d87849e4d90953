"""What can have a column in a message: its fields, and the extensions that are known."""

from __future__ import annotations

from typing import Any

from .._core import DEPTH_CEILING, DecodeError, Field, Table, no_such_field
from .._engine import engine
from .._formats import Lookup
from .._messages import Extension, Message, Registry, registry_around

AnyExtension = Extension[Any, Any]


class Members:
    """For one root type. An extension goes by `[full.name]`."""

    def __init__(self, root: type[Message], registry: Registry | None) -> None:
        self.lookup = Lookup(root, registry)
        # Those of the tables that have been asked about.
        self.extensions: dict[Field, AnyExtension] = {}
        self._root, self._is_default = root, registry is None
        self._used: Registry | None = None
        self._named: dict[Table, dict[str, Field]] = {}

    def of(self, table: Table) -> dict[str, Field]:
        """By name: the fields as they are declared, and then the extensions by number."""
        if (named := self._named.get(table)) is None:
            extensions = {each._field: each for each in self._extending(table)}
            self.extensions.update(extensions)
            named = {field.name: field for field in (*table.declared, *extensions)}
            self._named[table] = named
        return named

    def lack(self, table: Table, name: str) -> DecodeError:
        """Why a name is not among them."""
        if name[:1] + name[-1:] == "[]" and name[1:-1]:
            return self.lookup.no_extension(table, name[1:-1])
        return no_such_field(table, name, self.of(table))

    def is_current(self) -> bool:
        """The default registry grows as modules are imported."""
        if self._used is None or not self._is_default:
            return True
        return self._used is registry_around(self._root)

    def _extending(self, table: Table) -> list[AnyExtension]:
        has_none = self._is_default and self._root._declaration.file is None
        if has_none or not table.extension_ranges:
            return []
        self._used = self.lookup.registry
        known = self._used._by_number.items()
        found = [each for (name, _), each in known if name == table.full_name]
        return sorted(found, key=lambda extension: extension.number)


# A registry may hold another version of the extended class, so these use a carrier.


def extension_value(extension: AnyExtension, message: Message, depth: int) -> Any:
    """None if it is not set."""
    if not (data := engine.get_unknown(message)):
        return None
    carrier = engine.blank(extension.extendee)
    engine.set_unknown(carrier, data)
    try:
        if extension.has(carrier):
            return extension.get(carrier, max_depth=depth)
    except DecodeError as error:
        # The column's path takes the place of the type's name and its own.
        error._replace_steps(2)
        raise
    return None


def add_extension(extension: AnyExtension, message: Message, value: Any) -> None:
    carrier = engine.blank(extension.extendee)
    extension.set(carrier, value, max_depth=DEPTH_CEILING)
    data = engine.get_unknown(message) + engine.get_unknown(carrier)
    engine.set_unknown(message, data)
