"""A message as a whole: its unknown fields, and its unset required ones."""

from __future__ import annotations

from functools import partial

from .._core import (
    DEFAULT_DEPTH,
    EncodeError,
    Step,
    Table,
    UnknownField,
    children,
    format_path,
    from_root,
    missing_required,
    parse_unknown,
    table_of,
    wire,
    within,
)
from .._engine import engine
from .._formats import Lookup, split_unknown
from .._messages import Message, Registry, message_of
from ._access import Readable, extensions_and_unknown, writable

_Path = tuple[Step, ...]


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
        for _, child in children(engine.set_fields(current)):
            if id(child) not in seen:
                seen.add(id(child))
                queue.append(child)


def _extensions(table: Table, data: bytes) -> bytes:
    return b"".join(
        data[record.start : record.end]
        for record in wire.records(data)
        if any(first <= record.number <= last for first, last in table.extension_ranges)
        or (table.message_set and record[:2] == (1, wire.START_GROUP))
    )


def initialization_errors(
    message: Readable, /, *, registry: Registry | None = None
) -> list[str]:
    """The path of every unset `required` field, at any depth and in known extensions."""
    root = message_of(message)
    lookup = Lookup(type(root), registry)
    found = []
    queue: list[tuple[_Path, Message]] = [((), root)]
    for path, current in queue:
        # This refuses a cycle, so the walk after it ends.
        found += [format_path((*path, *steps)) for steps in missing_required(current)]
        queue += from_root(root, partial(_extension_values, path, current, lookup))
    return found


def _extension_values(
    path: _Path, message: Message, lookup: Lookup
) -> list[tuple[_Path, Message]]:
    """The messages that extensions hold, in `message` and in its fields at any depth."""
    found = []
    queue = [(path, message)]
    for path, current in queue:
        table, data = table_of(type(current)), engine.get_unknown(current)
        try:
            extensions = split_unknown(table, data, lookup, DEFAULT_DEPTH)[0]
        except EncodeError as error:
            raise within(error, *path) from None
        values = [(extension._field, value) for extension, value in extensions]
        found += [((*path, *steps), child) for steps, child in children(values)]
        fields = engine.set_fields(current)
        queue += [((*path, *steps), child) for steps, child in children(fields)]
    return found


def is_initialized(message: Readable, /, *, registry: Registry | None = None) -> bool:
    """Whether `initialization_errors` finds nothing."""
    return not initialization_errors(message, registry=registry)
