"""Finding the `required` fields that are unset."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .errors import EncodeError, Key, Step, format_path, within
from .limits import DEPTH_CEILING, TOO_DEEP_TO_WALK, with_stack
from .tables import table_of

if TYPE_CHECKING:
    from .._upward import Message

_MOST_LISTED = 20


def missing_required(message: Message) -> list[list[Step]]:
    """The path below `message` of each unset required field, at any depth."""
    return with_stack(_missing, message, DEPTH_CEILING)


def _missing(message: Message, depth: int) -> list[list[Step]]:
    if depth < 0:
        raise EncodeError(TOO_DEEP_TO_WALK)
    found: list[list[Step]] = []
    for field in table_of(type(message)).fields:
        value = getattr(message, field.attribute)
        if value is None and field.required:
            found.append([field.name])
        if value is None or field.kind != "message":
            continue
        children: list[tuple[list[Step], Any]] = [([], value)]
        if field.repeated:
            children = [([index], child) for index, child in enumerate(value)]
        elif field.entry is not None:
            children = [([Key(key)], child) for key, child in value.items()]
        for steps, child in children:
            if isinstance(child, field.cls):
                found += [[field.name, *steps, *p] for p in _missing(child, depth - 1)]
    return found


def missing_required_error(message: Message) -> EncodeError:
    first, *others = missing_required(message) or [[]]
    reason = "is required but not set"
    if others:
        reason += f" (also {', '.join(map(format_path, others[:_MOST_LISTED]))}"
        unlisted = len(others) - _MOST_LISTED
        reason += f" and {unlisted} more)" if unlisted > 0 else ")"
    error = EncodeError(reason)
    within(error, table_of(type(message)).name, *first)
    return error
