"""What every reader needs: depth, and a message put together from its fields."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._core import (
    DEPTH_CEILING,
    TOO_DEEP_TO_READ,
    DecodeError,
    EncodeError,
    Field,
)
from .._engine import engine
from .._messages import Extension, Message


class Tail(list[Any]):
    """Stands for a list whose first `sound` elements have no fault, and are left out."""

    def __init__(self, rest: Iterable[Any], sound: int) -> None:
        super().__init__(rest)
        self.sound = sound


class Members(dict[Any, Any]):
    """Stands for an object whose first `sound` values have no fault."""

    def __init__(self, pairs: Iterable[tuple[Any, Any]], sound: int) -> None:
        super().__init__(pairs)
        self.sound = sound


def below(depth: int) -> int:
    if depth == 0:
        raise DecodeError(TOO_DEEP_TO_READ)
    return depth - 1


def converted(field: Field, value: Any) -> Any:
    """A value in its plain form, checked as an assignment would check it."""
    try:
        return field.convert(value)
    except EncodeError as error:
        raise as_decode_error(error) from None


def as_decode_error(error: EncodeError) -> DecodeError:
    """The same reason, without the path."""
    return error._recast(DecodeError)


def repeat_error(earlier: Field, field: Field) -> DecodeError:
    """The error for a field whose place, its own or its oneof's, is already taken."""
    error = DecodeError(
        "is given twice"
        if field.oneof is None or earlier is field
        else f"oneof {field.oneof.name!r} holds one member, and already has {earlier.name!r}"
    )
    return error._quoting_nothing()


def add_extensions(message: Message, values: dict[Extension[Any, Any], Any]) -> None:
    """Give a new message its extensions, in number order."""
    records = [
        extension._encoded(extension._holder(value=values[extension]), DEPTH_CEILING)
        for extension in sorted(values, key=lambda extension: extension.number)
    ]
    engine.set_unknown(message, b"".join(records))


def packed(payload: Message) -> bytes:
    """The `value` of an `Any` that holds a message just read."""
    return engine.encode(payload, True, False, DEPTH_CEILING)
