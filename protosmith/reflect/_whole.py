"""A message as a whole: its unknown fields, and its unset required ones."""

from __future__ import annotations

from collections.abc import Iterator

from .. import _wire
from .._engine import engine
from .._errors import format_path
from .._message import Message
from .._registry import Registry
from .._required import missing_required
from .._table import Table, table_of
from .._unknown import UnknownField, parse_unknown
from .._view import message_of
from ._access import Readable, extensions_and_unknown, writable


def unknown_fields(
    message: Readable, /, *, registry: Registry | None = None
) -> list[UnknownField]:
    """The message's own records that are neither fields nor known extensions."""
    return parse_unknown(extensions_and_unknown(message_of(message), registry)[1])


def discard_unknown_fields(message: Message, /) -> None:
    """Drop unknown fields at every depth, except those in an extension range."""
    queue = [writable(message, "discard unknown fields")]
    seen = {id(message)}
    for current in queue:
        if data := engine.get_unknown(current):
            engine.set_unknown(current, _extensions(table_of(type(current)), data))
        for child in _children(current):
            if isinstance(child, Message) and id(child) not in seen:
                seen.add(id(child))
                queue.append(child)


def _children(message: Message) -> Iterator[object]:
    for field, value in engine.set_fields(message):
        if field.kind == "message":
            if field.singular:
                yield value
            else:
                yield from value if field.repeated else value.values()


def _extensions(table: Table, data: bytes) -> bytes:
    return b"".join(
        data[record.start : record.end]
        for record in _wire.records(data)
        if any(first <= record.number <= last for first, last in table.extension_ranges)
        or (table.message_set and record[:2] == (1, _wire.START_GROUP))
    )


def initialization_errors(message: Readable, /) -> list[str]:
    """The path of every unset `required` field, at any depth."""
    return [format_path(steps) for steps in missing_required(message_of(message))]


def is_initialized(message: Readable, /) -> bool:
    """Whether every `required` field is set, so that `encode` needs no `partial`."""
    return not missing_required(message_of(message))
