"""The methods that the views of the well-known types inherit: those that only read."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from .. import _messages as methods
from .._core import DEFAULT_DEPTH
from .._messages import ListValueReading, Message, Ordered, StructReading, unwrapped
from .view import View, forwarded

if TYPE_CHECKING:
    from .._upward import wkt

_M = TypeVar("_M", bound=Message)


class AnyMethods:
    __slots__ = ()

    holds = forwarded(methods.AnyMethods.holds)

    def unpack(self, cls: type[_M], *, max_depth: int = DEFAULT_DEPTH) -> _M:
        """Decode the value as `cls`. Raises DecodeError if it holds another type."""
        message: _M = unwrapped(self).unpack(cls, max_depth=max_depth)
        return message


class TimestampMethods(Ordered):
    __slots__ = ()

    to_datetime = forwarded(methods.TimestampMethods.to_datetime)
    to_nanoseconds = forwarded(methods.TimestampMethods.to_nanoseconds)


class DurationMethods(Ordered):
    __slots__ = ()

    to_timedelta = forwarded(methods.DurationMethods.to_timedelta)
    to_nanoseconds = forwarded(methods.DurationMethods.to_nanoseconds)


class StructMethods(StructReading):
    __slots__ = ()

    to_python = forwarded(methods.StructMethods.to_python)


class ValueMethods:
    __slots__ = ()

    to_python = forwarded(methods.ValueMethods.to_python)


class ListValueMethods(ListValueReading):
    __slots__ = ()

    to_python = forwarded(methods.ListValueMethods.to_python)


class FieldMaskMethods:
    __slots__ = ()

    validate = forwarded(methods.FieldMaskMethods.validate)

    def apply(self, source: _M | View[_M], target: _M) -> None:
        """Replace each named field of `target` with a copy of that of `source`."""
        unwrapped(self).apply(source, target)

    def project(self, message: _M | View[_M], /) -> _M:
        """A new message with copies of the named fields, and no others."""
        result: _M = unwrapped(self).project(message)
        return result

    def normalized(self) -> wkt.FieldMask:
        """A new mask of the paths in order, without any that another covers."""
        result: wkt.FieldMask = unwrapped(self).normalized()
        return result

    def union(self, other: wkt.FieldMask | View[wkt.FieldMask], /) -> wkt.FieldMask:
        """A new, normalized mask of what either mask names."""
        result: wkt.FieldMask = unwrapped(self).union(other)
        return result

    def intersection(
        self, other: wkt.FieldMask | View[wkt.FieldMask], /
    ) -> wkt.FieldMask:
        """A new, normalized mask of what both masks name."""
        result: wkt.FieldMask = unwrapped(self).intersection(other)
        return result
