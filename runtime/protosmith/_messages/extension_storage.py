"""A message's unknown fields and extensions as they are stored, before any live edit.

`engine.get_unknown` gives them with the edits, and `engine.set_unknown` of bytes lets go
of every live value.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from .._core import DEFAULT_DEPTH, DecodeError, Key, Table, children, locks, table_of
from .._engine import LiveRecords, LiveValue, engine, live_records, numbered_records

if TYPE_CHECKING:
    from .._upward import Extension, Message

RecordsByPath = dict[tuple[object, ...], tuple[Table, bytes]]


def stored_records(message: Any) -> bytes:
    return bytes(message._unknown or b"")


def store_records(
    message: Message,
    data: bytes,
    dropped: int = 0,
    values: Sequence[LiveValue] = (),
    foreign: Sequence[Extension[Any, Any]] = (),
) -> None:
    """Replace the records. What is live stays, except for the number that is `dropped`."""
    if (old := live_records(message)) is not None:
        values = [*(v for v in old.listed() if v.extension.number != dropped), *values]
        foreign = [*(e for e in old.foreign if e.number != dropped), *foreign]
    is_live = values or foreign
    engine.set_unknown(message, LiveRecords(data, values, foreign) if is_live else data)


def make_live(message: Message, value: LiveValue) -> LiveValue:
    """Threads that race to the first read all get the same value."""
    with locks.set_up:
        if (records := live_records(message)) is None:
            engine.set_unknown(message, records := LiveRecords(stored_records(message)))
        return records.values.setdefault(value.extension, value)


def take_records(root: Message) -> RecordsByPath:
    """Empty the records of every message in a new tree that may have extensions."""
    taken: RecordsByPath = {}
    pending: list[tuple[tuple[object, ...], Message]] = [((), root)]
    while pending:
        path, message = pending.pop()
        if (table := table_of(type(message))).extension_ranges:
            taken[path] = table, stored_records(message)
            engine.set_unknown(message, b"")
        for steps, child in children(engine.set_fields(message)):
            plain = (step.value if isinstance(step, Key) else step for step in steps)
            pending.append(((*path, *plain), child))
    return taken


def share_extensions(copy: Message, source: Message) -> None:
    """Give a shallow copy the very lists and messages of the extensions that are set."""
    declaration = source._declaration
    stored = stored_records(source)
    for number in {n for n, _ in numbered_records(stored, declaration.message_set)}:
        extension = declaration.known_extensions.get(number)
        if extension is not None and extension._is_editable:
            # Bytes that do not parse have no value to share.
            with suppress(DecodeError):
                extension._live(source, DEFAULT_DEPTH)
    if (records := live_records(source)) is not None:
        values = [value for value in records.listed() if value.extension.has(source)]
        engine.set_unknown(copy, LiveRecords(stored, values, records.foreign))
