"""A message's violations as pydantic's errors, for `validation.Validated`."""

from __future__ import annotations

import types
from collections.abc import Callable, Sequence
from typing import Any, Protocol, Union, get_args, get_origin

from pydantic_core import (
    InitErrorDetails,
    PydanticCustomError,
    ValidationError,
    core_schema,
)

from .._core import Error, Key, Step, Table, table_of
from .._formats import json_keys
from .._messages import Message
from .core import printable


class Violation(Protocol):
    """That of `validation`. Importing it would make PyInstaller bundle protovalidate."""

    rule_id: str
    message: str
    for_key: bool


def checked_schema(
    source: Any,
    handler: Callable[[Any], core_schema.CoreSchema],
    check: Callable[[Message], Sequence[tuple[Sequence[Step], Violation]]],
    faulty_rule: type[Error],
) -> core_schema.CoreSchema:
    is_union = get_origin(source) in (Union, types.UnionType)
    for member in get_args(source) if is_union else [source]:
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
            errors = [_error(table, data, *each) for each in found]
            raise ValidationError.from_exception_data(table.name, errors)
        return message

    return core_schema.no_info_wrap_validator_function(validate, handler(source))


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
        loc=tuple(location),
        input=printable(value),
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
