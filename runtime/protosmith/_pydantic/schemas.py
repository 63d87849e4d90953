"""JSON Schema through pydantic, which keeps the definitions and settles their names."""

from __future__ import annotations

from typing import Any

from pydantic import GetJsonSchemaHandler
from pydantic_core import core_schema

from .._core import Enum
from .._messages import Message
from .._openapi import Schema, Schemas, has_definition


def definition_key(cls: type[Message] | type[Enum]) -> str | None:
    """pydantic names a definition after this. Types with no object form have none."""
    if issubclass(cls, Enum):
        return f"{cls._full_name}:{id(cls)}"
    if not hasattr(cls, "_declaration") or not has_definition(cls):
        return None
    return f"{cls._declaration.full_name}:{id(cls)}"


def schema_of(cls: type[Message] | type[Enum], handler: GetJsonSchemaHandler) -> Schema:
    if not issubclass(cls, Enum) and not hasattr(cls, "_declaration"):
        return {}
    empty: list[tuple[type, Schema]] = []

    def reference(named: Any) -> Schema:
        key = str(definition_key(named))
        pointer = core_schema.definition_reference_schema(key)
        found = handler(pointer)
        try:
            handler.resolve_ref_schema(found)
        except LookupError:
            blank = core_schema.any_schema(ref=key)
            handler(core_schema.definitions_schema(pointer, [blank]))
            empty.append((named, handler.resolve_ref_schema(found)))
        return found

    schemas = Schemas(reference)
    schema = schemas.named(cls)
    while empty:
        named, definition = empty.pop()
        definition.update(schemas.definition(named))
    return schema
