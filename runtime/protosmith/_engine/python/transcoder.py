"""JSON has no faster way here than the reference in `_formats`, so both of these decline."""

from __future__ import annotations

from typing import TypeVar

_M = TypeVar("_M")


def try_to_json(message: object, *options: object) -> str | None:
    return None


def try_from_json(cls: type[_M], *options: object) -> _M | None:
    return None
