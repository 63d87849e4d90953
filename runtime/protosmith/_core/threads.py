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
    protosmith protosmith_generator backports black blib2to3 filelock fsspec google
    grpc_reflection jinja2 ml_dtypes numpy pandas protovalidate pyarrow adlfs gcsfs s3fs sshfs
    """.split())
_GENERATED = "_pb", "_view", "_grpc"


class _Locks:
    """Reentrant, since a signal handler or finalizer may run while one is held."""

    def __init__(self) -> None:
        self.set_up = _thread.RLock()
        self.stack = _thread.RLock()
        self.google_pools = _thread.RLock()


locks = _Locks()


# Imports that have outlasted a wait. Their threads may be gone, or may live in them.
_given_up: set[str] = set()
# Hooks run from the newest to the oldest, and logging's takes its lock.
_LOGGING_LOCKS_FIRST = "logging" not in sys.modules


def _imports_of_others() -> set[str]:
    # Python has no public way to ask. Where this is missing, nothing is waited for.
    held = getattr(getattr(importlib, "_bootstrap", None), "_module_locks", {})
    return {
        name
        for name, reference in held.copy().items()
        if getattr(reference(), "owner", None) not in (None, _thread.get_ident())
        and name not in _given_up
        and (
            (package := name.partition(".")[0]) in _LIBRARIES
            or package in sys.stdlib_module_names
            or name.endswith(_GENERATED)
        )
    }


def _wait_for_imports() -> None:
    """A fork in the middle of another thread's import would leave the child stuck in it."""
    if not _imports_of_others():
        return
    deadline = time.monotonic() + _LONGEST_WAIT_SECONDS
    # An import that makes a logger cannot end while this thread has logging's lock.
    lock: Any = getattr(sys.modules.get("logging"), "_lock", None)
    if lends_lock := _LOGGING_LOCKS_FIRST and lock and lock._is_owned():
        lock.release()
    try:
        while (names := _imports_of_others()) and time.monotonic() < deadline:
            time.sleep(0.001)
        _given_up.update(names)
    finally:
        if lends_lock:
            lock.acquire()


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
