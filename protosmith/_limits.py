"""How deep and how large a message may be."""

from __future__ import annotations

import _thread
import operator
import sys
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

_T = TypeVar("_T")
_Args = TypeVarTuple("_Args")

DEFAULT_DEPTH = 100
# No `max_depth` goes past this, which bounds the C stack. native/engine.h has it too.
DEPTH_CEILING = 1000
MAX_SIZE = 2**31 - 1

_FRAMES_PER_LEVEL = 8
_lock = _thread.allocate_lock()
_deep_walks = 0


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
    try:
        return walk(*args)
    except RecursionError:
        pass
    _count_deep_walk(+1)
    try:
        return walk(*args)
    finally:
        _count_deep_walk(-1)


def _count_deep_walk(change: int) -> None:
    global _deep_walks
    with _lock:
        _deep_walks += change
        if _deep_walks == (1 if change > 0 else 0):
            extra = change * DEPTH_CEILING * _FRAMES_PER_LEVEL
            sys.setrecursionlimit(sys.getrecursionlimit() + extra)
