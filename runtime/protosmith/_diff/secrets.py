"""A copy of a message without its secrets."""

from __future__ import annotations

from typing import Any

from .._core import (
    DEFAULT_DEPTH,
    DecodeError,
    EncodeError,
    Table,
    children,
    table_of,
    wire,
    with_stack,
)
from .._engine import engine
from .._formats import ANY, Lookup, add_extensions, packed, split_unknown
from .._messages import Message, Registry


def redacted(message: Message, registry: Registry | None) -> Any:
    lookup = Lookup(type(message), registry)

    def walk() -> Message:
        copy = engine.clone(message)
        _clear(copy, lookup, DEFAULT_DEPTH)
        return copy

    return with_stack(walk)


def may_be_secret(table: Table, number: int) -> bool:
    """Whether a record that is not read as a field may still be a secret's."""
    if number in table.by_number:
        # Such as a closed enum's unknown value, or one of another wire type.
        return table.by_number[number].redacted
    is_extension = any(low <= number <= high for low, high in table.extension_ranges)
    return is_extension or table.message_set


def _clear(root: Message, lookup: Lookup, depth: int) -> None:
    """Change a message in place, dropping what cannot be read within `depth` levels."""
    # Every field is read first, so that no engine holds on to the bytes above.
    queue = [(root, depth)]
    for message, left in queue:
        queue += [(child, left - 1) for child in _clear_fields(message)]
    for message, left in queue:
        if table_of(type(message)).full_name == ANY:
            _clear_packed(message, lookup, left)
        if engine.get_unknown(message):
            _clear_records(message, lookup, left)


def _clear_fields(message: Message) -> list[Message]:
    """Returns the children that are left."""
    kept = []
    for field, value in engine.set_fields(message):
        if field.redacted:
            delattr(message, field.attribute)
        else:
            kept.append((field, value))
    return [child for _, child in children(kept)]


def _clear_packed(holder: Any, lookup: Lookup, depth: int) -> None:
    cls = lookup.packed_class(holder.type_url) if depth > 0 else None
    try:
        content = None if cls is None else engine.decode(cls, holder.value, depth - 1)
    except DecodeError:
        content = None
    if content is None:
        # The type goes too, or JSON would refuse what is left.
        holder.clear()
    else:
        holder.value = b""
        _clear(content, lookup, depth - 1)
        holder.value = packed(content)


def _clear_records(message: Message, lookup: Lookup, depth: int) -> None:
    table = table_of(type(message))
    try:
        found, rest = split_unknown(
            table, engine.get_unknown(message), lookup, max(depth, 0)
        )
    except EncodeError:
        found, rest = [], engine.get_unknown(message)
    engine.set_unknown(message, b"")
    kept = {e: value for e, value in found if not e._field.redacted}
    for _, child in children((e._field, value) for e, value in kept.items()):
        _clear(child, lookup, depth - 1)
    add_extensions(message, kept)
    harmless = [
        rest[record.start : record.end]
        for record in wire.records(rest)
        if not may_be_secret(table, record.number)
    ]
    engine.set_unknown(message, engine.get_unknown(message) + b"".join(harmless))
