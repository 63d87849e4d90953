"""A message as nested dicts of native values. The JSON writer refines this walk."""

from __future__ import annotations

from typing import Any

from ..._core import (
    EncodeError,
    Field,
    Key,
    Table,
    checked_items,
    from_root,
    plain_elements,
    table_of,
    within,
    within_field,
)
from ..._engine import engine
from ..._messages import Message, Registry
from ..lookup import Lookup
from ..writing import Unpacker, as_decoded, below
from .plain_data import is_plain_data


class DictWriter:
    def __init__(
        self,
        root: Message,
        registry: Registry | None,
        print_defaults: bool,
        schema_names: bool,
        enums_as_numbers: bool,
    ) -> None:
        self.root = root
        self.lookup = Lookup(type(root), registry)
        self.unpacker = Unpacker(self.lookup)
        self.print_defaults = print_defaults
        self.schema_names = schema_names
        self.enums_as_numbers = enums_as_numbers

    def write(self, depth: int) -> Any:
        return from_root(self.root, lambda: self.message(self.root, depth))

    def message(self, message: Message, depth: int) -> Any:
        table = table_of(type(message))
        if is_plain_data(table.cls):
            write = self.dynamic if table.oneofs else self.only_field
            return write(table, message, depth)
        keys = self.keys(table)
        result = {}
        for field, value in self._present(table, message, depth):
            try:
                result[keys.get(field, field.name)] = self.field(field, value, depth)
            except EncodeError as error:
                raise within_field(error, field) from None
        return result

    def only_field(self, table: Table, message: Any, depth: int) -> Any:
        """A message that stands for its one field."""
        field = table.fields[0]
        return self.bare(field, getattr(message, field.attribute), depth)

    def dynamic(self, table: Table, message: Any, depth: int) -> Any:
        """What a `Value` holds."""
        if message.kind is None:
            advice = "for null, use Value.from_python(None)"
            raise EncodeError(f"is a Value with no kind, so it holds no data; {advice}")
        name, value = message.kind
        if name != "null_value":
            return self.bare(table.by_name[name], value, depth)
        if value != 0:
            raise within(EncodeError(f"{int(value)} is not NULL_VALUE"), name)
        return None

    def bare(self, field: Field, value: Any, depth: int) -> Any:
        """A field's value, which has no key to go by."""
        try:
            return self.field(field, value, depth)
        except EncodeError as error:
            raise within(error, field.name) from None

    def _present(
        self, table: Table, message: Message, depth: int
    ) -> list[tuple[Field, Any]]:
        """The fields to write, in number order, then the extensions in theirs."""
        if self.print_defaults:
            every = [(f, getattr(message, f.attribute)) for f in table.fields]
            present = [(field, value) for field, value in every if value is not None]
        else:
            present = engine.set_fields(message)
        if table.extension_ranges:
            extensions = self.unpacker.split(table, message, depth)[0]
            present += [(extension._field, value) for extension, value in extensions]
        return present

    def field(self, field: Field, value: Any, depth: int) -> Any:
        if field.singular:
            return self.value(field, value, depth)
        if field.repeated:
            return self._list(field, value, depth)
        return self._map(field, value, depth)

    def _list(self, field: Field, values: list[Any], depth: int) -> list[Any]:
        result: list[Any] = []
        for value in plain_elements(field, values):
            try:
                result.append(self.value(field, value, depth))
            except EncodeError as error:
                raise within(error, len(result)) from None
        return result

    def _map(self, field: Field, items: dict[Any, Any], depth: int) -> dict[Any, Any]:
        result = {}
        for key, value in checked_items(field, items):
            try:
                result[self.map_key(key)] = self.value(field, value, below(depth))
            except EncodeError as error:
                raise within(error, Key(key)) from None
        return result

    def value(self, field: Field, value: Any, depth: int) -> Any:
        if field.kind == "message":
            return self.message(value, below(depth))
        return self.scalar(field, value)

    def keys(self, table: Table) -> dict[Field, str]:
        """The keys of the fields that do not go by their schema names."""
        return {}

    def map_key(self, key: Any) -> Any:
        return as_decoded(key) if type(key) is str else key

    def scalar(self, field: Field, value: Any) -> Any:
        if field.kind == "string" and not field.verified:
            return as_decoded(value)
        return int(value) if self.enums_as_numbers and field.kind == "enum" else value
