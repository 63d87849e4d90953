"""The methods that the classes of the well-known types inherit.

Every program that uses such a type imports this, so `datetime` loads only when used.
"""

from __future__ import annotations

import operator
import time
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from ... import _upward
from ..._core import (
    DEFAULT_DEPTH,
    DecodeError,
    add_google_hints,
    brief,
    real_class,
    type_error,
    within,
)
from ..._engine import engine
from ..message import Message
from ..wrappers import message_of, unwrapped
from . import structs
from .containers import ListValueReading, StructReading, held_by
from .ordering import Ordered
from .time_ranges import (
    BILLION,
    FIRST_SECOND,
    LAST_SECOND,
    LONGEST_DURATION,
    check_duration,
    check_timestamp,
)

if TYPE_CHECKING:
    from collections.abc import Collection, Iterable, Mapping
    from datetime import datetime, timedelta, tzinfo

    from ..._upward import View

    _Mask: TypeAlias = _upward.wkt.FieldMask | View[_upward.wkt.FieldMask]

_M = TypeVar("_M", bound=Message)
# In place of `Self`, which Jedi takes for the class that has the method.
_Any = TypeVar("_Any", bound="AnyMethods")
_Timestamp = TypeVar("_Timestamp", bound="TimestampMethods")
_Duration = TypeVar("_Duration", bound="DurationMethods")
_Struct = TypeVar("_Struct", bound="StructMethods")
_Value = TypeVar("_Value", bound="ValueMethods")
_ListValue = TypeVar("_ListValue", bound="ListValueMethods")
_FieldMask = TypeVar("_FieldMask", bound="FieldMaskMethods")

# Set by `_load_datetime`. An import in each call would cost more than the call's work.
# They are instances, because freezegun swaps a module's names for the classes.
_epoch: Any = None
# Multiplying this is quicker than calling `timedelta`, and as exact.
_microsecond: Any = None


def _load_datetime() -> None:
    global _epoch, _microsecond
    from datetime import UTC, datetime, timedelta

    _microsecond = timedelta(microseconds=1)
    # Last, since another thread that finds it set uses the other.
    _epoch = real_class(datetime)(1970, 1, 1, tzinfo=UTC)


class _Methods:
    __slots__ = ()

    if TYPE_CHECKING:

        def __init__(self, **fields: Any) -> None: ...


def _require(expected: type, value: object) -> None:
    if not isinstance(value, expected):
        raise type_error(expected.__qualname__, value)


def _full_name(cls: type[Message]) -> str:
    if not (isinstance(cls, type) and hasattr(cls, "_declaration")):
        raise TypeError(f"expected a message class, got {brief(cls)}")
    return cls._declaration.full_name


def _nanoseconds(delta: timedelta) -> int:
    micros = (delta.days * 86_400 + delta.seconds) * 10**6 + delta.microseconds
    # pandas' subclass goes finer than microseconds.
    return micros * 1000 + int(getattr(delta, "nanoseconds", 0))


class AnyMethods(_Methods):
    __slots__ = ()

    type_url: str
    value: bytes

    @classmethod
    def pack(
        cls: type[_Any],
        message: Message | View[Message],
        *,
        prefix: str = "type.googleapis.com/",
        partial: bool = False,
        deterministic: bool = False,
        max_depth: int = DEFAULT_DEPTH,
    ) -> _Any:
        """Return an `Any` that holds a message.

        Args:
            message: The message or view to encode.
            prefix: What comes before the message's full name in the type URL.
            partial, deterministic, max_depth: As for `Message.encode`.

        Raises:
            EncodeError: The message cannot be encoded.

        Example:
            >>> from protosmith.wkt import Any, Duration
            >>> Any.pack(Duration(seconds=3)).unpack(Duration)
            Duration(seconds=3)
        """
        message = message_of(message)
        value = message.encode(
            partial=partial, deterministic=deterministic, max_depth=max_depth
        )
        type_url = f"{prefix.removesuffix('/')}/{_full_name(type(message))}"
        return cls(type_url=type_url, value=value)

    def holds(self, cls: type[Message]) -> bool:
        """Whether the type URL names the message type of `cls`."""
        return self.type_url.endswith("/" + _full_name(cls))

    def unpack(self, cls: type[_M], *, max_depth: int = DEFAULT_DEPTH) -> _M:
        """Decode the value as `cls`, nested at most `max_depth` deep.

        Raises:
            DecodeError: It holds another type, or invalid bytes.
        """
        if not self.holds(cls):
            held = brief(self.type_url, 200) if self.type_url else "nothing"
            raise within(DecodeError(f"holds {held}, not {_full_name(cls)}"), "Any")
        return cls.decode(self.value, max_depth=max_depth)


class TimestampMethods(Ordered, _Methods):
    __slots__ = ()

    _stands_for = "datetime"

    seconds: int
    nanos: int

    @classmethod
    def now(cls: type[_Timestamp]) -> _Timestamp:
        """The present moment, as finely as the system's clock gives it."""
        if "freezegun" in (getattr(time.time_ns, "__module__", None) or ""):
            # Its nanoseconds are a float's, and so often fall in the microsecond before.
            seconds, part = divmod(time.time(), 1)
            return cls.from_nanoseconds(
                (int(seconds) * 10**6 + round(part * 1e6)) * 1000
            )
        return cls.from_nanoseconds(time.time_ns())

    @classmethod
    def from_nanoseconds(cls: type[_Timestamp], nanoseconds: int, /) -> _Timestamp:
        """The moment so many nanoseconds after 1970 began in UTC.

        Raises:
            Error: The moment is outside the years 1 to 9999.
        """
        seconds, nanos = divmod(operator.index(nanoseconds), BILLION)
        check_timestamp(seconds, nanos)
        return cls(seconds=seconds, nanos=nanos)

    def to_nanoseconds(self) -> int:
        """The exact number of nanoseconds since 1970 began in UTC.

        Raises:
            Error: `seconds` or `nanos` is out of range.
        """
        check_timestamp(self.seconds, self.nanos)
        return self.seconds * BILLION + self.nanos

    @classmethod
    def from_datetime(cls: type[_Timestamp], moment: datetime, /) -> _Timestamp:
        """The same moment as an aware datetime.

        Raises:
            ValueError: The datetime has no time zone.

        Example:
            >>> from datetime import UTC, datetime
            >>> from protosmith.wkt import Timestamp
            >>> Timestamp.from_datetime(datetime(1970, 1, 2, tzinfo=UTC))
            Timestamp(seconds=86400)
        """
        if _epoch is None:
            _load_datetime()
        if type(moment) is type(_epoch):
            try:
                delta = moment - _epoch
            except TypeError:
                pass  # It is naive.
            else:
                seconds = delta.days * 86_400 + delta.seconds
                if FIRST_SECOND <= seconds <= LAST_SECOND:
                    return cls(seconds=seconds, nanos=delta.microseconds * 1000)
        _require(type(_epoch), moment)
        if moment.utcoffset() is None:
            raise ValueError(
                f"{moment} is naive, so it names no one moment; give it a time zone, "
                "with .replace(tzinfo=datetime.UTC), or .astimezone() for local time"
            )
        return cls.from_nanoseconds(_nanoseconds(moment - _epoch))

    def to_datetime(self, tz: tzinfo | None = None) -> datetime:
        """An aware datetime in `tz`, or in UTC, rounded down to the microsecond.

        Raises:
            Error: `seconds` or `nanos` is out of range.
        """
        if _epoch is None:
            _load_datetime()
        seconds, nanos = self.seconds, self.nanos
        if not (FIRST_SECOND <= seconds <= LAST_SECOND and 0 <= nanos < BILLION):
            check_timestamp(seconds, nanos)
        since = _microsecond * (seconds * 10**6 + nanos // 1000)
        if tz is None:
            return _epoch + since  # type: ignore[no-any-return]
        # What `astimezone` comes to, without its asking UTC for an offset.
        in_utc = type(_epoch)(1970, 1, 1, 0, 0, 0, 0, tz) + since
        return tz.fromutc(in_utc)


class DurationMethods(Ordered, _Methods):
    __slots__ = ()

    _stands_for = "timedelta"

    seconds: int
    nanos: int

    @classmethod
    def from_nanoseconds(cls: type[_Duration], nanoseconds: int, /) -> _Duration:
        """A duration of exactly so many nanoseconds.

        Raises:
            Error: It is longer than protobuf's limit of 10,000 years.
        """
        seconds, nanos = divmod(abs(operator.index(nanoseconds)), BILLION)
        check_duration(seconds, nanos)
        sign = -1 if nanoseconds < 0 else 1
        return cls(seconds=sign * seconds, nanos=sign * nanos)

    def to_nanoseconds(self) -> int:
        """The exact length in nanoseconds.

        Raises:
            Error: `seconds` or `nanos` is out of range, or their signs differ.
        """
        check_duration(self.seconds, self.nanos)
        return self.seconds * BILLION + self.nanos

    @classmethod
    def from_timedelta(cls: type[_Duration], delta: timedelta, /) -> _Duration:
        """A duration of the same length.

        Raises:
            Error: It is longer than protobuf's limit of 10,000 years.
        """
        if _epoch is None:
            _load_datetime()
        if type(delta) is type(_microsecond):
            seconds = delta.days * 86_400 + delta.seconds
            nanos = delta.microseconds * 1000
            if nanos and seconds < 0:
                # A timedelta's fraction is never negative, but ours has the sign of the whole.
                seconds, nanos = seconds + 1, nanos - BILLION
            if abs(seconds) <= LONGEST_DURATION:
                return cls(seconds=seconds, nanos=nanos)
        _require(type(_microsecond), delta)
        return cls.from_nanoseconds(_nanoseconds(delta))

    def to_timedelta(self) -> timedelta:
        """A timedelta, rounded towards zero to the microsecond.

        Raises:
            Error: As for `to_nanoseconds`.
        """
        if _epoch is None:
            _load_datetime()
        seconds, nanos = self.seconds, self.nanos
        if 0 <= seconds <= LONGEST_DURATION and 0 <= nanos < BILLION:
            micros = nanos // 1000
        else:
            check_duration(seconds, nanos)
            micros = -(-nanos // 1000)
        return _microsecond * (seconds * 10**6 + micros)  # type: ignore[no-any-return]


class _JsonMethods(_Methods):
    __slots__ = ()

    _stands_for = "json"
    _built = classmethod(structs.built)


class StructMethods(StructReading, _JsonMethods):
    __slots__ = ()

    fields: dict[str, Any]

    @classmethod
    def from_python(cls: type[_Struct], fields: Mapping[str, object], /) -> _Struct:
        """Build from a dict of what `Value.from_python` takes, with the same errors.

        Example:
            >>> from protosmith.wkt import Struct
            >>> Struct.from_python({"sizes": [1, None]}).to_python()
            {'sizes': [1.0, None]}
        """
        return structs.from_python(cls, fields)  # type: ignore[no-any-return]

    def to_python(self) -> dict[str, Any]:
        """A new dict of plain values. Every number is a float."""
        return structs.to_python(self)  # type: ignore[no-any-return]

    def update(self, fields: Mapping[str, object] | StructReading, /) -> None:
        """Set each key to a copy of its value. A bad value changes nothing."""
        self.fields.update(structs.from_python(type(self), fields).fields)

    def setdefault(self, key: str, default: object = None, /) -> Any:
        """The value of a key, which is first set to `default` if there is no such key."""
        if key not in self:
            self[key] = default
        return self[key]

    def __setitem__(self, key: str, value: object) -> None:
        held = structs.plain_scalar(value)
        if held is not None and type(key) is str and key.isascii():
            self.fields[key] = held
        else:
            self.update({key: value})

    def __delitem__(self, key: str) -> None:
        del self.fields[key]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, dict):
            return self.to_python() == other
        return super().__eq__(other)


class ValueMethods(_JsonMethods):
    __slots__ = ()

    @classmethod
    def from_python(cls: type[_Value], value: object, /) -> _Value:
        """Build from None, a bool, number or str, or lists and dicts of those.

        Raises:
            TypeError: A value is of another type, or a key is not a str.
            ValueError: A value cannot be held exactly, such as a very large integer.
        """
        return structs.from_python(cls, value)  # type: ignore[no-any-return]

    def to_python(self) -> Any:
        """The plain value, or None if nothing is set. Every number is a float."""
        held = held_by(self)
        return structs.to_python(self) if isinstance(held, Message) else held


class ListValueMethods(ListValueReading, _JsonMethods):
    __slots__ = ()

    values: list[Any]

    @classmethod
    def from_python(cls: type[_ListValue], values: Collection[object], /) -> _ListValue:
        """Build from a list of what `Value.from_python` takes."""
        return structs.from_python(cls, values)  # type: ignore[no-any-return]

    def to_python(self) -> list[Any]:
        """A new list of plain values. Every number is a float."""
        return structs.to_python(self)  # type: ignore[no-any-return]

    def append(self, value: object, /) -> None:
        """Add a copy of a value that `Value.from_python` takes."""
        self.values.append(_upward.wkt.Value.from_python(value))

    def extend(self, values: Iterable[object], /) -> None:
        """Add a copy of each value. A bad one changes nothing."""
        self.values.extend(self.from_python(list(values)).values)

    def __setitem__(self, index: int | slice, value: Any) -> None:
        if isinstance(index, slice):
            self.values[index] = self.from_python(list(value)).values
        else:
            self.values[index] = _upward.wkt.Value.from_python(value)

    def __delitem__(self, index: int | slice) -> None:
        del self.values[index]

    def __eq__(self, other: object) -> bool:
        if isinstance(other, list):
            return self.to_python() == other
        return super().__eq__(other)


class FieldMaskMethods(_Methods):
    __slots__ = ()

    paths: list[str]

    @classmethod
    def of_changes(
        cls: type[_FieldMask], before: _M | View[_M], after: _M | View[_M], /
    ) -> _FieldMask:
        """The mask of the fields in which two messages of one type differ.

        With it, `mask.apply(after, before)` makes `before` equal to `after`.

        Raises:
            TypeError: The messages are of different types.
        """
        ours, theirs = message_of(before), message_of(after)
        _require(ours._declaration.cls, theirs)
        return cls(paths=_upward.masks.changes(ours, theirs))

    def validate(self, cls: type[Message]) -> None:
        """Check the mask against a message class.

        Raises:
            Error: A path does not lead to a field of `cls`.
        """
        _full_name(cls)
        _upward.masks.resolve(self.paths, cls)

    def apply(self, source: _M | View[_M], target: _M) -> None:
        """Copy the fields that the mask names from one message to another.

        Args:
            source: The message or view to copy from. A field that it lacks is cleared.
            target: The message to change, which is of the same type.

        Raises:
            Error: A path does not lead to a field. Nothing is changed.

        Example:
            >>> from protosmith.wkt import Duration, FieldMask
            >>> stored = Duration(seconds=1, nanos=2)
            >>> FieldMask(paths=["nanos"]).apply(Duration(seconds=8, nanos=9), stored)
            >>> stored
            Duration(seconds=1, nanos=9)
        """
        if type(source) is not type(target) or not isinstance(target, Message):
            _require(Message, target)
            _require(target._declaration.cls, message_of(source))
            source = unwrapped(source)
        _upward.masks.apply(self.paths, source, target)

    def project(self, message: _M | View[_M], /) -> _M:
        """A new message with copies of the named fields, and no others.

        Raises:
            Error: A path does not lead to a field.
        """
        result: Any = engine.blank(type(message_of(message)))
        self.apply(message, result)
        return result  # type: ignore[no-any-return]

    def normalized(self: _FieldMask) -> _FieldMask:
        """A new mask of the paths in order, without any that another covers."""
        return type(self)(paths=_upward.mask_syntax.normalized(_paths_of(self)))

    def union(self: _FieldMask, other: _Mask, /) -> _FieldMask:
        """A new, normalized mask of what either mask names."""
        paths = _paths_of(self) + _paths_of(other)
        return type(self)(paths=_upward.mask_syntax.normalized(paths))

    def intersection(self: _FieldMask, other: _Mask, /) -> _FieldMask:
        """A new, normalized mask of what both masks name."""
        paths = _upward.mask_syntax.intersection(_paths_of(self), _paths_of(other))
        return type(self)(paths=paths)


# Not among every message's hints, since tools ask any object for this name.
add_google_hints(ListValueMethods, {"items": "iter(m)"})


def _paths_of(source: object) -> list[Any]:
    mask = unwrapped(source)
    _require(_upward.wkt.FieldMask, mask)
    return _upward.mask_syntax.each(mask.paths, lambda path: path)
