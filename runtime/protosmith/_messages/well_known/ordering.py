"""The order of timestamps, and of durations, which their views share."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from ..wrappers import unwrapped
from .time_ranges import BILLION


def _compare(holds: Callable[[int, int], bool], left: Any, right: Any) -> Any:
    ours, theirs = unwrapped(left), unwrapped(right)
    if getattr(type(theirs), "_declaration", None) is not ours._declaration:
        return NotImplemented
    # Not `to_nanoseconds`, which would let one value out of range stop a whole sort.
    return holds((ours.seconds - theirs.seconds) * BILLION, theirs.nanos - ours.nanos)


class Ordered:
    __slots__ = ()

    def __lt__(self, other: Ordered) -> bool:
        return _compare(operator.lt, self, other)  # type: ignore[no-any-return]

    def __le__(self, other: Ordered) -> bool:
        return _compare(operator.le, self, other)  # type: ignore[no-any-return]

    def __gt__(self, other: Ordered) -> bool:
        return _compare(operator.gt, self, other)  # type: ignore[no-any-return]

    def __ge__(self, other: Ordered) -> bool:
        return _compare(operator.ge, self, other)  # type: ignore[no-any-return]
