"""How one stored value becomes the user's, and back. Callers add the path to errors."""

from __future__ import annotations

import enum
import sys
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any, NamedTuple

from .._core import EncodeError, Field, brief, real_class, table_of, wire, wrong_type

_OWN_TYPES = {
    "double": float,
    "float": float,
    "bool": bool,
    "string": str,
    "bytes": bytes,
}
_WRAPPERS = {
    f"google.protobuf.{name}Value"
    for name in "Double Float Int64 UInt64 Int32 UInt32 Bool String Bytes".split()
}
# `T(value)` gives nonsense for these, such as "b'a'". A `NewType` hides them from the
# generator.
_MISREAD = (
    *((str, bytes), (bool, str), (bool, bytes)),
    *((bytes, own) for own in (int, float, bool, str)),
)


class Conversion(NamedTuple):
    read: Callable[[Any], Any]
    write: Callable[[Any], Any]
    # Whether every value that `read` gives can be hashed.
    is_immutable: bool = True


def own_type(field: Field) -> type:
    """The class of a field's stored values."""
    return field.cls or _OWN_TYPES.get(field.kind, int)


def built_in(field: Field, cls: Any) -> Conversion | None:
    """The conversion between a field and `cls` that needs no functions, if there is one."""
    if field.kind != "message":
        if (cls, own_type(field)) in _MISREAD:
            return None
        uuid = sys.modules.get("uuid")
        is_uuid = uuid and isinstance(cls, type) and issubclass(cls, uuid.UUID)
        return _uuid(cls) if is_uuid and field.kind == "bytes" else _scalar(field, cls)
    name = table_of(field.cls).full_name
    if name == "google.protobuf.Timestamp" and cls is real_class(datetime):
        write = only(cls, field.cls.from_datetime)
        return Conversion(field.cls.to_datetime, write)
    if name == "google.protobuf.Duration" and cls is timedelta:
        write = only(timedelta, field.cls.from_timedelta)
        return Conversion(field.cls.to_timedelta, write)
    if name == "google.type.Date" and cls is real_class(date):
        return _date(field.cls, cls)
    return _wrapper(field.cls, cls) if name in _WRAPPERS else None


def only(cls: Any, write: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """`write`, for instances of `cls` alone."""

    def guarded(value: Any) -> Any:
        if not isinstance(value, cls) or (cls is int and type(value) is bool):
            raise wrong_type(title_of(cls), value)
        return write(value)

    return guarded


def title_of(cls: Any) -> str:
    return str(getattr(cls, "__qualname__", cls))


def _date(message_class: Any, cls: type[date]) -> Conversion:
    fields = table_of(message_class).by_name
    names = [fields[name].attribute for name in ("year", "month", "day")]

    def read(message: Any) -> date:
        parts = [getattr(message, name) for name in names]
        if 0 in parts:
            raise ValueError("it lacks a year, a month or a day")
        return cls(*parts)

    def write(day: date) -> Any:
        if isinstance(day, datetime):
            raise wrong_type("date", day, "; its date() drops the time")
        return message_class(**dict(zip(names, (day.year, day.month, day.day))))

    return Conversion(read, only(cls, write))


def _uuid(cls: Any) -> Conversion:
    return Conversion(lambda data: cls(bytes=data), only(cls, lambda x: x.bytes))


def _wrapper(message_class: Any, cls: Any) -> Conversion | None:
    field = table_of(message_class).by_name["value"]
    name = field.attribute

    def plain(value: Any) -> Any:
        _refuse_bool(field, cls, value)
        return field.convert(value)

    is_own = cls is own_type(field)
    inner = Conversion(cls, plain) if is_own else built_in(field, cls)
    assert inner is not None
    return Conversion(
        lambda message: inner.read(getattr(message, name)),
        lambda value: message_class(**{name: inner.write(value)}),
        inner.is_immutable,
    )


def _refuse_bool(field: Field, cls: Any, value: object) -> None:
    """`True == 1`, so reading back would not show the change."""
    if type(value) is bool and field.kind != "bool" and cls is not bool:
        raise wrong_type(title_of(cls), value)


def _scalar(field: Field, cls: Any) -> Conversion:
    own = _OWN_TYPES.get(field.kind, int)

    def exactly(value: Any) -> Any:
        bare = value.value if isinstance(value, enum.Enum) else value
        if own is bytes and isinstance(bare, int) and not hasattr(bare, "__bytes__"):
            # `bytes` would take it for a length.
            raise EncodeError(f"{brief(value)} has no form as bytes")
        stored = field.convert(own(bare))
        if field.kind == "float":
            stored = wire.round_float(stored)
        back = cls(stored)
        is_nan = isinstance(value, float) and value != value and back != back
        if not (is_nan or back == value):
            reason = f"{brief(value)} would not read back equal, but as {brief(back)}"
            raise EncodeError(reason)
        return stored

    def write(value: Any) -> Any:
        _refuse_bool(field, cls, value)
        try:
            return exactly(value)
        except Exception:
            if isinstance(cls, type) and not isinstance(value, cls):
                raise wrong_type(title_of(cls), value) from None
            raise

    def same_number(stored: Any) -> Any:
        if (value := cls(stored)) != stored:
            raise ValueError(f"it would read as {value}")
        return value

    numbers = (int, float, bool)
    may_round = cls in numbers and own in numbers and cls is not own
    read = same_number if may_round else cls
    return Conversion(read, write, cls in (*numbers, str, bytes))
