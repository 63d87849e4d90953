"""The hash of a frozen view, which ignores all that `==` ignores."""

from __future__ import annotations

from typing import Any

from .._core import Field, unknown_by_number, with_stack
from .._engine import engine
from .._messages import Message


def message_hash(message: Message) -> int:
    """`message` was decoded, so its depth is bounded and its floats are rounded."""
    return with_stack(_message, message)


def _message(message: Message) -> int:
    parts: list[object] = []
    for field, value in engine.set_fields(message):
        if field.repeated:
            parts += field.number, tuple([_value(field, item) for item in value])
        elif field.entry is not None:
            items = [(key, _value(field, item)) for key, item in value.items()]
            parts += field.number, frozenset(items)
        # Without presence, -0.0 counts as set and yet equals an unset 0.0.
        elif field.has_presence or value:
            parts += field.number, _value(field, value)
    for _, records in sorted(unknown_by_number(engine.get_unknown(message)).items()):
        parts += records
    return hash(tuple(parts))


def _value(field: Field, value: Any) -> object:
    if field.kind == "message":
        return _message(value)
    # Python hashes a NaN by its identity.
    return value if value == value else "nan"
