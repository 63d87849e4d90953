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

_MOST_SHOWN = 50


def pytest_assertrepr_compare(
    config: Any, op: str, left: object, right: object
) -> list[str] | None:
    if op != "==" or "protosmith" not in sys.modules:
        return None
    from protosmith import Error, diff, reflect

    pairs = _message_pairs(left, right)
    try:
        found = [(at, each) for at, *pair in pairs for each in diff(*pair)]
    except (Error, TypeError):
        # Two types, or a message that contains itself: pytest's own report will do.
        return None
    if not found:
        return None
    name = reflect.descriptor(pairs[0][1]).full_name
    shown = found if config.getoption("verbose") > 1 else found[:_MOST_SHOWN]
    count = f"{len(found)} difference{'s' * (len(found) > 1)}"
    lines = [f"{name} == {name}, with {count}:"]
    lines += [f"{at}{difference}" for at, difference in shown]
    if len(shown) < len(found):
        lines.append(f"and {len(found) - len(shown)} more, which -vv shows")
    return lines


def _message_pairs(left: Any, right: Any) -> list[tuple[str, Any, Any]]:
    """Two messages, or the messages of two containers of one shape, with their paths."""
    from collections.abc import Mapping, Sequence

    from protosmith import Message, View

    if isinstance(left, Mapping) and isinstance(right, Mapping):
        keys: Any = left.keys() if left.keys() == right.keys() else ()
    elif isinstance(left, Sequence) and isinstance(right, Sequence):
        keys = range(len(left)) if len(left) == len(right) else ()
    else:
        is_message = isinstance(left, (Message, View))
        return [("", left, right)] if is_message else []
    if not all(isinstance(left[key], (Message, View)) for key in keys):
        return []
    return [(f"[{key!r}].", left[key], right[key]) for key in keys]
