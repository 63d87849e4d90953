"""The methods that the views of the well-known types inherit: those that only read."""

from __future__ import annotations

from typing import TypeVar

from .. import _messages as methods
from .._core import DEFAULT_DEPTH
from .._messages import Message, unwrapped
from .view import View, forwarded

_M = TypeVar("_M", bound=Message)


class AnyMethods:
    __slots__ = ()

    holds = forwarded(methods.AnyMethods.holds)

    def unpack(self, cls: type[_M], *, max_depth: int = DEFAULT_DEPTH) -> _M:
        """Decode the value as `cls`. Raises DecodeError if it holds another type."""
        message: _M = unwrapped(self).unpack(cls, max_depth=max_depth)
        return message


class TimestampMethods:
    __slots__ = ()

    to_datetime = forwarded(methods.TimestampMethods.to_datetime)
    to_nanoseconds = forwarded(methods.TimestampMethods.to_nanoseconds)


class DurationMethods:
    __slots__ = ()

    to_timedelta = forwarded(methods.DurationMethods.to_timedelta)
    to_nanoseconds = forwarded(methods.DurationMethods.to_nanoseconds)


class StructMethods:
    __slots__ = ()

    to_python = forwarded(methods.StructMethods.to_python)


class ValueMethods:
    __slots__ = ()

    to_python = forwarded(methods.ValueMethods.to_python)


class ListValueMethods:
    __slots__ = ()

    to_python = forwarded(methods.ListValueMethods.to_python)


class FieldMaskMethods:
    __slots__ = ()

    validate = forwarded(methods.FieldMaskMethods.validate)

    def apply(self, source: _M | View[_M], target: _M) -> None:
        """Replace each named field of `target` with a copy of that of `source`."""
        unwrapped(self).apply(source, target)
