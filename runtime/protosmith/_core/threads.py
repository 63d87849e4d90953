"""Sharing between threads, in ways that a fork cannot leave stuck."""

from __future__ import annotations

import _thread
import os
from collections.abc import Callable
from typing import Any, Generic, TypeVar

_T = TypeVar("_T")


class _Locks:
    """Reentrant, since a signal handler or finalizer may run while one is held."""

    def __init__(self) -> None:
        self.set_up = _thread.RLock()
        self.stack = _thread.RLock()


locks = _Locks()
# The thread that held a lock does not exist in the child.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=locks.__init__)  # type: ignore[misc]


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
