"""A message's violations as pydantic's errors, for `validation.Validated`."""

from __future__ import annotations

import types
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Protocol, Union, get_args, get_origin

from pydantic import GetCoreSchemaHandler
from pydantic_core import (
    InitErrorDetails,
    PydanticCustomError,
    ValidationError,
    core_schema,
)

from .._core import Error, Key, Step, Table, table_of
from .._formats import json_keys
from .._messages import Message
from .core import REDACTED, may_be_secret, printable
from .schemas import schema_of


class Violation(Protocol):
    """That of `validation`. Importing it would make PyInstaller bundle protovalidate."""

    rule_id: str
    message: str
    for_key: bool


def checked_schema(
    source: Any,
    handler: GetCoreSchemaHandler,
    check: Callable[[Message], Sequence[tuple[Sequence[Step], Violation, object]]],
    faulty_rule: type[Error],
) -> core_schema.CoreSchema:
    is_union = get_origin(source) in (Union, types.UnionType)
    members = get_args(source) if is_union else [source]
    for member in members:
        if not (isinstance(member, type) and issubclass(member, Message | None)):
            raise TypeError(
                f"Validated takes a message class, as in list[Validated[M]]; got {source}"
            )

    def validate(data: Any, parse: Callable[[Any], Any]) -> Any:
        message = parse(data)
        try:
            found = [] if message is None else check(message)
        except faulty_rule as error:
            # pydantic would blame a ValueError on the input.
            raise RuntimeError(str(error)) from error
        if found:
            table = table_of(type(message))
            errors = [_error(table, data, steps, each) for steps, each, _ in found]
            raise ValidationError.from_exception_data(table.name, errors)
        return message

    schema = core_schema.no_info_wrap_validator_function(validate, handler(source))
    return handler.generate_schema(Annotated[Any, _Checked(schema, members)])


class _Checked:
    """Gives a core schema the JSON Schema that has its classes' rules."""

    def __init__(self, schema: core_schema.CoreSchema, members: Sequence[Any]) -> None:
        self._schema, self._members = schema, members

    def __get_pydantic_core_schema__(self, source: Any, handler: Any, /) -> Any:
        return self._schema

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any, /) -> Any:
        choices = [
            {"type": "null"} if cls is type(None) else schema_of(cls, handler, True)
            for cls in self._members
        ]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}


def _error(
    table: Table, data: Any, steps: Sequence[Step], violation: Violation
) -> InitErrorDetails:
    location, value = _place(table, data, steps)
    if violation.for_key:
        location, value = [*location, "[key]"], location[-1]
    # The text comes last, since pydantic would fill in any braces that it had before.
    context = {
        "rule_id": violation.rule_id,
        "message": violation.message or "is invalid",
    }
    return InitErrorDetails(
        type=PydanticCustomError("protovalidate", "{message}", context),
        loc=tuple(map(printable, location)),
        input=REDACTED if may_be_secret(table, steps) else printable(value),
    )


def _place(table: Table, data: Any, steps: Sequence[Step]) -> tuple[list[Any], Any]:
    """The keys that lead to a field, as the input spelt them, and what it gave there."""
    location = []
    for step in steps:
        key: Any = step
        if isinstance(step, Key):
            is_bool = isinstance(step.value, bool)
            key = str(step.value).lower() if is_bool else str(step.value)
        elif isinstance(step, str) and (field := table.by_name.get(step)):
            if not (isinstance(data, dict) and step in data):
                key = json_keys(table)[field]
            table = table_of(field.cls) if field.kind == "message" else table
        location.append(key)
        if isinstance(data, dict):
            data = data.get(key)
        else:
            data = data[key] if isinstance(data, list) and type(key) is int else None
    return location, data
