"""The JSON Schema of the ProtoJSON that a message prints."""

from __future__ import annotations

import inspect
from typing import Any

from pydantic import GetJsonSchemaHandler
from pydantic_core import core_schema

from .._core import INTEGER_RANGES, Enum, Field, Table, members_by_proto_name, table_of
from .._formats import json_keys
from .._formats.json import FORMS, is_null_value
from .._messages import Message

Schema = dict[str, Any]


def definition_key(cls: type[Message] | type[Enum]) -> str | None:
    """pydantic names a definition after this. Types with no object form have none."""
    if issubclass(cls, Enum):
        return f"{cls._full_name}:{id(cls)}"
    if not hasattr(cls, "_declaration") or cls._declaration.full_name in FORMS:
        return None
    return f"{cls._declaration.full_name}:{id(cls)}"


def schema_of(cls: type[Message] | type[Enum], handler: GetJsonSchemaHandler) -> Schema:
    if not issubclass(cls, Enum) and not hasattr(cls, "_declaration"):
        return {}
    definitions = _Definitions(handler)
    schema = definitions.named(cls)
    definitions.complete()
    return schema


class _Definitions:
    """Gives pydantic one definition a type. It names them, and settles clashes."""

    def __init__(self, handler: GetJsonSchemaHandler) -> None:
        self._handler = handler
        self._empty: list[tuple[Any, Schema]] = []

    def named(self, cls: Any) -> Schema:
        """The schema of a message or enum class."""
        if key := definition_key(cls):
            return self._reference(cls, key)
        table = table_of(cls)
        if table.name.endswith("Value") and table.fields[0].name == "value":
            return _scalar(table.fields[0].kind)
        return _well_known(table.name)

    def complete(self) -> None:
        """Fill in the definitions referred to so far, and those that they refer to."""
        while self._empty:
            cls, definition = self._empty.pop()
            is_enum = issubclass(cls, Enum)
            # A subclass adds only methods, so it shares its message's definition.
            cls = cls if is_enum else table_of(cls).cls
            definition["title"] = cls.__qualname__
            if cls.__doc__:
                definition["description"] = inspect.cleandoc(cls.__doc__)
            definition.update(_enum(cls) if is_enum else self._object(table_of(cls)))

    def _reference(self, cls: type, key: str) -> Schema:
        handler = self._handler
        pointer = core_schema.definition_reference_schema(key)
        reference = handler(pointer)
        try:
            handler.resolve_ref_schema(reference)
        except LookupError:
            blank = core_schema.any_schema(ref=key)
            handler(core_schema.definitions_schema(pointer, [blank]))
            self._empty.append((cls, handler.resolve_ref_schema(reference)))
        return reference

    def _object(self, table: Table) -> Schema:
        keys = json_keys(table)
        properties = {keys[field]: self._field(field) for field in table.declared}
        return {"type": "object", "properties": properties}

    def _field(self, field: Field) -> Schema:
        value = self._value(field)
        if field.repeated:
            return {"type": "array", "items": value}
        if field.entry is not None:
            keys = _map_keys(field.entry.fields[0].kind)
            return {"type": "object", "additionalProperties": value, **keys}
        if field.oneof is not None:
            note = f"At most one member of the oneof `{field.oneof.name}` may be set."
            return {**value, "description": note}
        return value

    def _value(self, field: Field) -> Schema:
        if is_null_value(field):
            return {"type": "null"}
        return _scalar(field.kind) if field.cls is None else self.named(field.cls)


def _enum(cls: type[Enum]) -> Schema:
    names = {"type": "string", "enum": list(members_by_proto_name(cls))}
    # An open enum prints a number that has no name as it is.
    return names if cls._closed else {"anyOf": [names, _scalar("int32")]}


def _scalar(kind: str) -> Schema:
    if kind in INTEGER_RANGES:
        low, high = INTEGER_RANGES[kind]
        name = ("int" if low else "uint") + kind[-2:]
        if kind.endswith("64"):
            return {"type": "string", "format": name, "pattern": _digits(kind)}
        return {"type": "integer", "format": name, "minimum": low, "maximum": high}
    if kind in ("float", "double"):
        not_finite = {"type": "string", "enum": ["NaN", "Infinity", "-Infinity"]}
        return {"anyOf": [{"type": "number", "format": kind}, not_finite]}
    if kind == "bytes":
        return {"type": "string", "format": "byte", "contentEncoding": "base64"}
    return {"type": "boolean" if kind == "bool" else "string"}


def _digits(kind: str) -> str:
    return "^-?[0-9]+$" if INTEGER_RANGES[kind][0] else "^[0-9]+$"


def _map_keys(kind: str) -> Schema:
    if kind == "string":
        return {}
    pattern = "^(true|false)$" if kind == "bool" else _digits(kind)
    return {"propertyNames": {"pattern": pattern}}


def _well_known(name: str) -> Schema:
    # Built anew each time, since pydantic and its users edit schemas in place.
    schemas: dict[str, Schema] = {
        "Any": {
            "type": "object",
            "properties": {"@type": {"type": "string"}},
            "additionalProperties": True,
        },
        "Timestamp": {"type": "string", "format": "date-time"},
        "Duration": {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]{1,9})?s$"},
        "FieldMask": {"type": "string"},
        "Struct": {"type": "object", "additionalProperties": True},
        "ListValue": {"type": "array", "items": {}},
        "Value": {},
    }
    return schemas[name]
