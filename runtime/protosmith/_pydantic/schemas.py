"""JSON Schema through pydantic, which keeps the definitions and settles their names."""

from __future__ import annotations

from typing import Any

from pydantic import GetJsonSchemaHandler
from pydantic_core import core_schema

from .._core import Enum, table_of
from .._messages import Message
from .._openapi import Schema, Schemas, has_definition, has_rules, update_of


def definition_key(cls: type[Message] | type[Enum]) -> str | None:
    """pydantic names a definition after this. Types with no object form have none."""
    if issubclass(cls, Enum):
        return f"{cls._full_name}:{id(cls)}"
    if not hasattr(cls, "_declaration") or not has_definition(cls):
        return None
    return f"{cls._declaration.full_name}:{id(cls)}"


def schema_of(
    cls: type[Message] | type[Enum],
    handler: GetJsonSchemaHandler,
    is_checked: bool = False,
) -> Schema:
    """Input shows protovalidate's rules only if it `is_checked`. Output always does."""
    if not issubclass(cls, Enum) and not hasattr(cls, "_declaration"):
        return {}
    is_output = handler.mode == "serialization"
    empty: list[tuple[Any, bool, Schema]] = []

    def reference(named: Any, is_checked: bool) -> Schema:
        key = str(definition_key(named))
        is_checked &= issubclass(named, Message) and has_rules(table_of(named))
        if is_checked:
            # pydantic shows the prefix only where the plain definition is input too.
            key = f"validated.{key}"
        pointer = core_schema.definition_reference_schema(key)
        found = handler(pointer)
        try:
            handler.resolve_ref_schema(found)
        except LookupError:
            blank = core_schema.any_schema(ref=key)
            handler(core_schema.definitions_schema(pointer, [blank]))
            empty.append((named, is_checked, handler.resolve_ref_schema(found)))
        return found

    def schemas(is_checked: bool, unchecked: type | None = None) -> Schemas:
        return Schemas(
            lambda named: reference(named, is_checked and named is not unchecked),
            rules=is_checked or is_output,
        )

    schema = schemas(is_checked and not is_output).named(cls)
    while empty:
        named, is_checked, definition = empty.pop()
        # Which rules of a resource count depends on the update's mask.
        update = update_of(named) if is_checked else None
        resource = update.resource.cls if update else None
        definition.update(schemas(is_checked, resource).definition(named))
    return schema
