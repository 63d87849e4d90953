"""The JSON Schema of what a server reads, which is more than a message prints."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._core import INTEGER_RANGES, Enum, Field, Table, table_of
from ..reflect import descriptor
from .options import reachable
from .schemas import Schema, Schemas, has_definition, is_wrapper
from .updates import update_of
from .visibility import public_values

_Reference = Callable[[Any], Schema]

_NUMBER = r"^-?[0-9]+(\.[0-9]+)?([eE][+-]?[0-9]+)?$"
_NOTES = ("description", "deprecated", "readOnly", "writeOnly")
# These keywords judge a value of any type. The others pass over all types but theirs.
_FOR_ANY_TYPE = {"$ref", "enum", "const", "not", "anyOf", "allOf"}


class RequestSchemas(Schemas):
    """Adds `null` for a field that may be unset, and each spelling of a number."""

    _whole: RequestSchemas
    _partial: RequestSchemas

    @staticmethod
    def create(whole: _Reference, partial: _Reference, rules: bool) -> RequestSchemas:
        """`partial` refers to a message as a partial update gives it."""
        first = RequestSchemas(whole, rules=rules)
        second = _PartialSchemas(partial, rules=rules)
        first._whole = second._whole = first
        first._partial = second._partial = second
        return first

    @property
    def partial(self) -> Schemas:
        return self._partial

    def inside(self, table: Table, field: Field) -> Schemas:
        update = update_of(table.cls)
        return self._partial if update and update.resource is field else self

    def field(self, table: Table, field: Field) -> Schema:
        schema = super().field(table, field)
        if self._whole.requires(table, field):
            return schema
        notes = {key: schema.pop(key) for key in _NOTES if key in schema}
        return _either(schema, {"type": "null"}) | notes

    def _value(self, field: Field, rules: Schema) -> Schema:
        schema, kind = super()._value(field, rules), field.kind
        if kind == "message" and is_wrapper(table_of(field.cls)):
            kind = table_of(field.cls).fields[0].kind
        if kind == "enum" and "$ref" in schema:
            return _with_numbers(schema, field.cls)
        if kind in INTEGER_RANGES and kind.endswith("64"):
            low, high = INTEGER_RANGES[kind]
            return _either(schema, {"type": "integer", "minimum": low, "maximum": high})
        if kind in INTEGER_RANGES or kind in ("float", "double"):
            return _either(schema, {"type": "string", "pattern": _NUMBER})
        return schema


class _PartialSchemas(RequestSchemas):
    """The resource of an update, which is judged only by the fields that it masks."""

    def named(self, cls: Any) -> Schema:
        if not issubclass(cls, Enum) and has_definition(cls):
            for table in reachable(table_of(cls)):
                if any(self._whole.requires(table, f) for f in table.declared):
                    return super().named(cls)
        return self._whole.named(cls)

    def inside(self, table: Table, field: Field) -> Schemas:
        # A mask can lead into a map's entry, but a list is replaced whole.
        return self._whole if field.repeated else self

    def requires(self, table: Table, field: Field) -> bool:
        # Without one of proto2's required fields, the JSON cannot be read at all.
        return field.required


def _with_numbers(schema: Schema, cls: type[Enum]) -> Schema:
    values = public_values(descriptor(cls))
    if "enum" in schema:
        numbers = sorted({values.get(each, each) for each in schema["enum"]})
    elif cls._closed:
        banned = {values.get(each) for each in schema.get("not", {}).get("enum", [])}
        numbers = sorted({*values.values()} - banned)
    else:
        return _either(schema, {"type": "string", "pattern": "^-?[0-9]+$"})
    return _either(schema, {"enum": [*numbers, *map(str, numbers)]})


def _either(schema: Schema, other: Schema) -> Schema:
    """A union, as flat as it can be, since tools make plainer code of that."""
    if not schema or schema == other:
        return schema
    if schema.keys() == {"anyOf"}:
        return {"anyOf": [*schema["anyOf"], other]}
    if _FOR_ANY_TYPE & (schema.keys() | other.keys()):
        return {"anyOf": [schema, other]}
    types = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    # A rule's bounds are narrower than those of the type.
    return other | schema | {"type": [*types, other["type"]]}
