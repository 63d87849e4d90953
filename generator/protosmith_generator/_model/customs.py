"""The `types` and `bases` settings, checked for their shape. Nothing here imports."""

import builtins
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from protosmith import Error
from protosmith._for_generator import suggestion

from .naming import is_package_name

# The settings as users write them.
TypesTable = Mapping[str, str | Mapping[str, str | bool]]
BasesTable = Mapping[str, str | Sequence[str]]

_ENTRY_KEYS = ("type", "read", "write", "optional")


@dataclass(frozen=True)
class TypeEntry:
    """`key` is a field's or a type's full name. The other names are Python's."""

    key: str
    type: str
    read: str | None = None
    write: str | None = None
    optional: bool = True


def parse_types(table: object) -> tuple[TypeEntry, ...]:
    entries = _entries(table, "types", '"shop.Order.id" = "uuid.UUID"')
    return tuple(_type_entry(key, value) for key, value in entries)


def parse_bases(table: object) -> tuple[tuple[str, tuple[str, ...]], ...]:
    """Each message's name or pattern with its bases, in the order given."""
    pairs = []
    for key, value in _entries(
        table, "bases", '"shop.Order" = ["shop.methods.Totals"]'
    ):
        title = f"bases {key!r}"
        names = [value] if isinstance(value, str) else value
        if isinstance(value, Mapping):
            raise Error(f"{title} must be a list of classes{_quoting(key, value)}")
        if not isinstance(names, (list, tuple)):
            raise Error(f"{title} must be a list of classes")
        pairs.append((key, tuple(_python_name(name, title) for name in names)))
    return tuple(pairs)


def split_name(name: str) -> tuple[str, tuple[str, ...]]:
    """The module of `a.b.C` or `a.b:C.D`, and the attributes to follow in it."""
    module, _, path = name.rpartition(":" if ":" in name else ".")
    return module or "builtins", tuple(path.split("."))


def _entries(table: object, setting: str, example: str) -> list[tuple[str, object]]:
    if not isinstance(table, Mapping) or not all(type(key) is str for key in table):
        raise Error(f"{setting} must be a table with entries such as {example}")
    return list(table.items())


def _type_entry(key: str, value: object) -> TypeEntry:
    title = f"types {key!r}"
    if isinstance(value, str):
        value = {"type": value}
    if not isinstance(value, Mapping):
        raise Error(f'{title} must be a name such as "uuid.UUID", or a table')
    for name in value:
        if name not in _ENTRY_KEYS:
            hint = suggestion(str(name), _ENTRY_KEYS) or _quoting(key, value)
            hint = hint or f"; the keys are {', '.join(_ENTRY_KEYS)}"
            raise Error(f"{title} has no key {name!r}{hint}")
    if "type" not in value:
        raise Error(f"{title} needs a type{_quoting(key, value)}")
    if ("read" in value) != ("write" in value):
        raise Error(f"{title} needs both read and write, or neither")
    if type(optional := value.get("optional", True)) is not bool:
        raise Error(f"{title} optional must be true or false")
    names = {k: _python_name(v, title) for k, v in value.items() if k != "optional"}
    return TypeEntry(
        key, names["type"], names.get("read"), names.get("write"), optional
    )


def _quoting(key: str, value: object) -> str:
    """TOML reads a dotted key without quotes as tables within tables."""
    if "." in key or not isinstance(value, Mapping) or "type" in value:
        return ""
    return '; a key with dots needs quotes, as in "shop.Order"'


def _python_name(name: object, title: str) -> str:
    if not isinstance(name, str) or not is_package_name(name.replace(":", ".", 1)):
        raise Error(
            f"{title}: {name!r} is not a name such as "
            '"package.module.Name" or "package.module:Outer.Inner"'
        )
    # As Python reads the names in source.
    name = unicodedata.normalize("NFKC", name)
    module, path = split_name(name)
    if module == "builtins" and not hasattr(builtins, path[0]):
        raise Error(
            f'{title}: {name!r} needs its module, as in "package.module.{name}"'
        )
    if len(path) > 1:
        return name
    return path[0] if module == "builtins" else f"{module}.{path[0]}"
