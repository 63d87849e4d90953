"""Seeing through the classes that a test puts in place of `datetime` and `date`."""

from __future__ import annotations

from typing import Any


def real_class(cls: Any) -> Any:
    """What `cls` stands in for, as freezegun's subclasses do, or else `cls` itself.

    A class or an instance that is kept would outlast the test, so it must be the real one.
    """
    for base in getattr(cls, "__mro__", ())[1:]:
        if base.__module__ == "datetime":
            import datetime

            is_in_place = getattr(datetime, base.__name__, None) is cls
            return base if is_in_place or issubclass(base, cls) else cls
    return cls
