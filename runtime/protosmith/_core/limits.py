"""How deep and how large a message may be."""

from __future__ import annotations

import operator
import sys
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from .threads import locks

_T = TypeVar("_T")
_Args = TypeVarTuple("_Args")

DEFAULT_DEPTH = 100
# No `max_depth` goes past this, which bounds the C stack. native/state.h has it too.
DEPTH_CEILING = 1000
MAX_SIZE = 2**31 - 1

_EXTRA_FRAMES = 8 * DEPTH_CEILING
_walks = 0
_limit_is_raised = False


def depth_limit(max_depth: int) -> int:
    """The depth that a caller's `max_depth` allows below the root message."""
    depth = operator.index(max_depth)
    if depth < 0:
        raise ValueError(f"max_depth cannot be negative, got {depth}")
    return min(depth, DEPTH_CEILING)


TOO_DEEP_TO_READ = f"nests deeper than max_depth allows (at most {DEPTH_CEILING})"
TOO_DEEP_TO_WRITE = f"{TOO_DEEP_TO_READ}, or contains itself"
TOO_DEEP_TO_WALK = f"nests deeper than {DEPTH_CEILING} levels, or contains itself"
TOO_LARGE = "is larger than the 2 GiB that the wire format allows"


def with_stack(walk: Callable[[*_Args], _T], *args: *_Args) -> _T:
    """Run a depth-limited recursive walk, whatever the interpreter's own limit is.

    The walk may be started twice, and must recurse by plain Python calls: those use no
    C stack, unlike generators and callbacks from builtins.
    """
    global _walks
    # Shallow walks count too: one may go deep under the limit that another thread
    # raised, and Python 3.11 aborts if the limit then drops far below it.
    with locks.stack:
        _walks += 1
    try:
        try:
            return walk(*args)
        except RecursionError:
            pass
        _set_limit(raised=True)
        return walk(*args)
    finally:
        with locks.stack:
            _walks -= 1
            if _limit_is_raised and not _walks:
                _set_limit(raised=False)


def _set_limit(*, raised: bool) -> None:
    global _limit_is_raised
    with locks.stack:
        if raised != _limit_is_raised:
            change = _EXTRA_FRAMES if raised else -_EXTRA_FRAMES
            sys.setrecursionlimit(sys.getrecursionlimit() + change)
            _limit_is_raised = raised
