"""Shows where two messages differ when `assert a == b` fails.

pytest imports this in every suite, so it stands outside the protosmith package and
imports nothing until a comparison fails in a process that has loaded that.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["pytest_assertrepr_compare"]


def pytest_assertrepr_compare(
    config: Any, op: str, left: object, right: object
) -> list[str] | None:
    """The whole report. pytest shortens it, by the same settings as its own."""
    if op != "==" or "protosmith" not in sys.modules:
        return None
    try:
        lines = _differences(left, right)
        if lines and _verbosity(config) > 0:
            lines += ["", f"Left:  {left!r}", f"Right: {right!r}"]
    except Exception:
        # Any object may be compared, and looking at it may raise anything. `diff` raises
        # for two types, or a message that contains itself. pytest's own report will do.
        return None
    return lines or None


def _verbosity(config: Any) -> int:
    # The setting `verbosity_assertions` came with pytest 8.
    if hasattr(config, "get_verbosity"):
        return int(config.get_verbosity("assertions"))
    return int(config.getoption("verbose"))


def _differences(left: object, right: object) -> list[str]:
    pairs = _message_pairs(left, right)
    if not pairs:
        return []
    from protosmith import diff, reflect

    found = [f"{at}{each}" for at, *pair in pairs for each in diff(*pair)]
    if not found:
        return []
    name = reflect.descriptor(pairs[0][1]).full_name
    count = f"{len(found)} difference{'s' * (len(found) > 1)}"
    return [f"{name} == {name}, with {count}:", *found]


def _message_pairs(left: Any, right: Any) -> list[tuple[str, Any, Any]]:
    """Two messages, or the messages of two containers of one shape, with their paths."""
    from collections.abc import Mapping, Sequence

    if _is_message(left) and _is_message(right):
        return [("", left, right)]
    if isinstance(left, Mapping) and isinstance(right, Mapping):
        keys: Any = left.keys() if left.keys() == right.keys() else ()
    elif isinstance(left, Sequence) and isinstance(right, Sequence):
        keys = range(len(left)) if len(left) == len(right) else ()
    else:
        return []
    if not all(_is_message(left[key]) and _is_message(right[key]) for key in keys):
        return []
    return [(f"[{key!r}].", left[key], right[key]) for key in keys]


def _is_message(value: object) -> bool:
    from protosmith import Message, View

    # A mock with a `spec` passes `isinstance`.
    return issubclass(type(value), (Message, View))
