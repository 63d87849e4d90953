"""The hash of a frozen view, which ignores all that `==` ignores."""

from __future__ import annotations

from typing import Any

from .._core import Field, Table, table_of, with_stack
from .._engine import engine, known_records, unknown_by_number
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
    if data := engine.get_unknown(message):
        parts += _records(table_of(type(message)), data)
    return hash(tuple(parts))


def _records(table: Table, data: bytes) -> list[object]:
    """An import can make an extension known, so only those of the message's file count."""
    parts: list[object] = []
    for number, records in sorted(unknown_by_number(data).items()):
        ranges = table.extension_ranges
        if not table.message_set and not any(a <= number <= b for a, b in ranges):
            parts += records
    known = known_records(table, data)[0] if table.extensions else {}
    for extension in sorted(known, key=lambda extension: extension.number):
        if extension.number in table.extensions:
            # Without the extensions inside it, each of which holds all the bytes below.
            holder = extension._taken_apart(known[extension])[0]
            if engine.set_fields(holder):
                parts.append(_message(holder))
    return parts


def _value(field: Field, value: Any) -> object:
    if field.kind == "message":
        return _message(value)
    # Python hashes a NaN by its identity.
    return value if value == value else "nan"
