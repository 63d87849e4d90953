"""Lets `hypothesis.strategies.from_type` find a strategy for any message class.

Hypothesis imports this in every suite, so protosmith is not imported until a type is
asked for in a process that has loaded it.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__all__ = ["register"]


def register() -> None:
    """Add a resolver beside those of Hypothesis's own extras.

    `register_type_strategy` takes one class at a time and not its subclasses, so it would
    miss later imports, and keep every loaded class alive.
    """
    from hypothesis.strategies._internal import types

    # The table is private. Should it go, other people's suites must still run.
    getattr(types, "_global_extra_lookup", {})["protosmith"] = _resolve


def _resolve(thing: Any) -> Any:
    from protosmith import Message

    is_message = isinstance(thing, type) and issubclass(thing, Message)
    if not (is_message and hasattr(thing, "_declaration")):
        return None
    from protosmith.testing import messages

    return messages(thing)
