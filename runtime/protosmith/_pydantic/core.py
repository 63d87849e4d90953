"""How pydantic validates and serializes a message or enum: as ProtoJSON."""

from __future__ import annotations

import contextlib
import math
import reprlib
from collections.abc import Callable, Sequence
from typing import Any

from pydantic_core import (
    InitErrorDetails,
    PydanticCustomError,
    PydanticSerializationUnexpectedValue,
    SchemaSerializer,
    ValidationError,
    core_schema,
)

from .._core import (
    DEFAULT_DEPTH,
    DecodeError,
    Enum,
    Error,
    Field,
    Key,
    Step,
    Table,
    field,
    suggestion,
    table_of,
    wrong_type,
)
from .._formats.json import JsonReader
from .._messages import Message
from .._openapi import for_clients, restore_keys, secret_names
from .._views import View
from .schemas import definition_key

REDACTED = "<redacted>"
_LONGEST_TEXT = 500


def schema_of(cls: type[Message]) -> core_schema.CoreSchema:
    def serialize(value: Any, finish: Callable[[Any], Any]) -> Any:
        if not isinstance(value, cls):
            # A union takes this as the sign to try its next member.
            reason = str(wrong_type(cls.__qualname__, value))
            raise PydanticSerializationUnexpectedValue(reason)
        # `finish` applies `include` and `exclude`.
        return finish(value.to_dict(json=True))

    def validate(value: Any) -> Message:
        if isinstance(value, View):
            value = value.clone()
        if not isinstance(value, cls):
            restore_keys(value := _parse(cls, value))
        return value  # type: ignore[no-any-return]

    serialization = core_schema.wrap_serializer_function_ser_schema(
        serialize, schema=core_schema.any_schema()
    )
    return core_schema.no_info_plain_validator_function(
        validate, ref=definition_key(cls), serialization=serialization
    )


# For a message of any class, where no annotation says which.
SERIALIZER = SchemaSerializer(schema_of(Message))


def enum_schema_of(cls: type[Enum]) -> core_schema.CoreSchema:
    as_field = Field("", "value", field(1, lambda: cls))
    reader = JsonReader(Message, None, ignore_unknown=False)

    def serialize(value: Any, info: Any) -> Any:
        if not isinstance(value, cls):
            reason = str(wrong_type(cls.__qualname__, value))
            raise PydanticSerializationUnexpectedValue(reason)
        if info.mode != "json":
            return value
        return value.proto_name if value.is_known else int(value)

    def validate(value: Any) -> Any:
        try:
            if isinstance(value, Enum):
                return as_field.convert(value)
            return reader.value(as_field, value, 0)
        except Error as error:
            raise _invalid(
                cls, error._bare_reason() + error._suggestion(), value, ()
            ) from None

    serialization = core_schema.plain_serializer_function_ser_schema(
        serialize, info_arg=True
    )
    return core_schema.no_info_plain_validator_function(
        validate, ref=definition_key(cls), serialization=serialization
    )


def _parse(cls: type[Message], data: Any) -> Message:
    is_foreign = isinstance(data, Message) or hasattr(data, "SerializeToString")
    if is_foreign or not hasattr(cls, "_declaration"):
        reason = str(wrong_type(cls.__qualname__, data))
        # The text of another library's message may show its secrets.
        raise _invalid(cls, reason, type(data).__qualname__, ())
    with contextlib.suppress(DecodeError):
        return cls.from_dict(data, json=True)
    # Only the reader in Python knows the fault's place in the input's own keys.
    reader = JsonReader(cls, None, ignore_unknown=False)
    try:
        return reader.read(data, DEFAULT_DEPTH)
    except DecodeError as error:
        reason = for_clients(error._bare_reason() + error._suggestion(), cls)
        steps, is_in_secret = error._steps_from(1), error._is_kind("redacted")
    if is_in_secret:
        # pydantic prints the input, and the route may go through a secret's map keys.
        keys = [step.value if isinstance(step, Key) else step for step in steps]
        raise _invalid(cls, reason, REDACTED, keys)
    for key in reader.route:
        # Any iterable may stand for a list, and not all can be indexed.
        if isinstance(data, (dict, list, tuple)):
            data = data[key]
    table = table_of(cls)
    is_nested = isinstance(data, (dict, list, tuple)) and secret_names(table)
    if data and (is_nested or may_be_secret(table, steps)):
        # A secret in the wrong shape, or under a misspelt name, is still a secret.
        name = str(reader.route[-1]) if reader.route else ""
        if not isinstance(data, (int, float)) or suggestion(name, secret_names(table)):
            data, reason = REDACTED, reason.partition(", got ")[0]
    raise _invalid(cls, reason, data, reader.route)


def may_be_secret(table: Table, steps: Sequence[Step]) -> bool:
    """Whether what is given at a place is in a `debug_redact` field, or may hold one."""
    for step in steps:
        if isinstance(step, str) and (found := table.by_name.get(step)):
            if found.redacted or found.kind != "message":
                return found.redacted
            if table_of(found.cls).full_name == "google.protobuf.FieldMask":
                # Its paths may have the keys of a secret map beside it.
                break
            table = table_of(found.cls)
    return bool(secret_names(table))


def _invalid(
    cls: type, reason: str, data: Any, route: Sequence[Any]
) -> ValidationError:
    """pydantic puts the location of the message itself in front of `route`."""
    details = InitErrorDetails(
        type=PydanticCustomError("protobuf", "{reason}", {"reason": reason}),
        loc=tuple(map(printable, route)),
        input=printable(data),
    )
    return ValidationError.from_exception_data(cls.__qualname__, [details])


def printable(value: Any) -> Any:
    """FastAPI prints errors as JSON, and fails on NaN, surrogates and deep nesting."""
    if isinstance(value, str):
        # Many errors may repeat one long key.
        text = value if len(value) <= _LONGEST_TEXT else value[:_LONGEST_TEXT] + "..."
        return text.encode(errors="backslashreplace").decode()
    if isinstance(value, float) and math.isfinite(value):
        return value
    return value if value is None or isinstance(value, int) else reprlib.repr(value)
