"""Sharing between threads, in ways that a fork cannot leave stuck.

Every lock that outlives a call is here.
"""

from __future__ import annotations

import _thread
import importlib
import os
import sys
import time
from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")

_LONGEST_WAIT_SECONDS = 5
# What we import on first use, beside the standard library. Others' imports are not
# waited for, since a program may spend its life in one.
_LIBRARIES = frozenset("""
    protosmith protosmith_generator backports black blib2to3 fsspec google grpc_reflection
    jinja2 ml_dtypes numpy pandas protovalidate pyarrow adlfs gcsfs s3fs sshfs
    """.split())
_GENERATED = "_pb", "_view", "_grpc"


class _Locks:
    """Reentrant, since a signal handler or finalizer may run while one is held."""

    def __init__(self) -> None:
        self.set_up = _thread.RLock()
        self.stack = _thread.RLock()
        self.google_pools = _thread.RLock()


locks = _Locks()


def _others_are_importing() -> bool:
    # Python has no public way to ask. Where this is missing, nothing is waited for.
    held = getattr(getattr(importlib, "_bootstrap", None), "_module_locks", {})
    for name, reference in held.copy().items():
        package = name.partition(".")[0]
        if getattr(reference(), "owner", None) not in (None, _thread.get_ident()) and (
            package in _LIBRARIES
            or package in sys.stdlib_module_names
            or name.endswith(_GENERATED)
        ):
            return True
    return False


def _wait_for_imports() -> None:
    """A fork in the middle of another thread's import would leave the child stuck in it."""
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    while _others_are_importing() and time.monotonic() < deadline:
        time.sleep(0.001)


if hasattr(os, "register_at_fork"):
    # The thread that held a lock does not exist in the child.
    os.register_at_fork(before=_wait_for_imports, after_in_child=locks.__init__)  # type: ignore[misc]


class cached(Generic[_T]):
    """`functools.cached_property`, without the lock that it takes on Python 3.11."""

    def __init__(self, compute: Callable[[Any], _T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, owner: object, cls: type | None = None) -> _T:
        if owner is None:
            return self  # type: ignore[return-value]
        found: _T = vars(owner).setdefault(self._compute.__name__, self._compute(owner))
        return found
