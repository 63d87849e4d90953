"""The JSON Schema of the ProtoJSON that a message prints."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import Any

from .._core import INTEGER_RANGES, Enum, Field, Table, table_of
from .._formats import json_keys
from .._formats.json import FORMS, is_null_value
from .._messages import Message
from ..reflect import descriptor
from .comments import comment_of
from .constraints import constrained, counts
from .options import INPUT_ONLY, OUTPUT_ONLY, behaviors, is_required, rules_of
from .visibility import is_public, public_values

Schema = dict[str, Any]
_Named = type[Message] | type[Enum]


def has_definition(cls: _Named) -> bool:
    """Well-known types with a JSON form of their own are written out in place."""
    return issubclass(cls, Enum) or cls._declaration.full_name not in FORMS


def is_wrapper(table: Table) -> bool:
    """Whether the JSON of a message is that of the one scalar in it."""
    return table.full_name in FORMS and [f.name for f in table.fields] == ["value"]


class Schemas:
    """Builds schemas. Its user keeps the definitions, and gives each one's `$ref`.

    They leave out what `google.api` visibility restricts. Without `rules`, they leave
    out protovalidate's too, which nothing would enforce.
    """

    def __init__(
        self, reference: Callable[[_Named], Schema], *, rules: bool = True
    ) -> None:
        self._reference = reference
        self._rules = rules

    def named(self, cls: Any) -> Schema:
        """What stands for a message or enum class."""
        if has_definition(cls):
            return self._reference(cls)
        table = table_of(cls)
        if is_wrapper(table):
            return _scalar(table.fields[0].kind)
        return _well_known(table.name)

    def definition(self, cls: Any, without: Container[Field] = ()) -> Schema:
        is_enum = issubclass(cls, Enum)
        # A subclass adds only methods, so it shares its message's definition.
        cls = cls if is_enum else table_of(cls).cls
        schema = {"title": cls.__qualname__, **_notes(descriptor(cls), cls.__doc__)}
        return schema | (
            _enum(cls) if is_enum else self._object(table_of(cls), without)
        )

    def field(self, table: Table, field: Field) -> Schema:
        declared = descriptor(table.cls).field(field.name)
        comment = comment_of(declared.doc)
        if field.oneof is not None:
            note = f"At most one member of the oneof `{field.oneof.name}` may be set."
            comment = f"{comment}\n\n{note}".lstrip()
        rules = rules_of(declared) if self._rules else {}
        schema = self.inside(table, field)._shape(field, rules)
        schema |= _notes(declared, comment)
        marks = {OUTPUT_ONLY: "readOnly", INPUT_ONLY: "writeOnly"}
        return schema | {marks[b]: True for b in behaviors(declared) if b in marks}

    def inside(self, table: Table, field: Field) -> Schemas:
        """What describes the messages that a field holds."""
        return self

    def requires(self, table: Table, field: Field) -> bool:
        return is_required(descriptor(table.cls).field(field.name), self._rules)

    def _object(self, table: Table, without: Container[Field]) -> Schema:
        keys, declared = json_keys(table), descriptor(table.cls)
        fields = [f for f in table.declared if f not in without]
        fields = [f for f in fields if is_public(declared.field(f.name))]
        properties = {keys[f]: self.field(table, f) for f in fields}
        schema = {"type": "object", "properties": properties}
        needed = [keys[f] for f in fields if self.requires(table, f)]
        return {**schema, "required": needed} if needed else schema

    def _shape(self, field: Field, rules: Schema) -> Schema:
        if field.repeated:
            items = self._value(field, rules.get("repeated", {}).get("items", {}))
            return {"type": "array", "items": items, **counts(field, rules)}
        if field.entry is None:
            return self._value(field, rules)
        own, key = rules.get("map", {}), field.entry.fields[0]
        values = self._value(field, own.get("values", {}))
        schema = {
            "type": "object",
            "additionalProperties": values,
            **counts(field, rules),
        }
        names = _map_keys(key, own.get("keys", {}))
        return {**schema, "propertyNames": names} if names else schema

    def _value(self, field: Field, rules: Schema) -> Schema:
        if is_null_value(field):
            return {"type": "null"}
        schema = _scalar(field.kind) if field.cls is None else self.named(field.cls)
        return constrained(schema, field, rules)


def _notes(declared: Any, docstring: str | None) -> Schema:
    notes = {
        "description": comment_of(docstring),
        "deprecated": declared.options.deprecated,
    }
    return {keyword: value for keyword, value in notes.items() if value}


def _enum(cls: type[Enum]) -> Schema:
    names = {"type": "string", "enum": list(public_values(descriptor(cls)))}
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


def _map_keys(key: Field, rules: Schema) -> Schema:
    if key.kind != "string":
        return {
            "pattern": "^(true|false)$" if key.kind == "bool" else _digits(key.kind)
        }
    # An entry's key has presence only for the decoder.
    return {} if "ignore" in rules else constrained({}, key, rules)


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
