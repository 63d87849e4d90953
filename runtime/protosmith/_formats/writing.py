"""What every writer needs: depth and parsed extensions."""

from __future__ import annotations

from typing import Any

from .._core import (
    TOO_DEEP_TO_WRITE,
    DecodeError,
    EncodeError,
    Table,
    wire,
    within,
)
from .._engine import engine
from .._messages import Extension
from .lookup import Lookup


def below(depth: int) -> int:
    if depth == 0:
        raise EncodeError(TOO_DEEP_TO_WRITE)
    return depth - 1


def unreadable(error: DecodeError) -> EncodeError:
    """The error for bytes inside a message that turn out not to parse."""
    failure = EncodeError(f"holds bytes that do not parse: {error._reason}")
    within(failure, *error._steps[1:])
    return failure


def split_unknown(
    table: Table, data: bytes, lookup: Lookup, depth: int
) -> tuple[list[tuple[Extension[Any, Any], Any]], bytes]:
    """The set extensions with their values, in number order, and the other records."""
    if not table.extension_ranges:
        return [], data
    grouped: dict[Extension[Any, Any], bytearray] = {}
    rest = bytearray()
    for record in wire.records(data):
        extension = lookup.extension_at(table, _number(table, data, record))
        target = grouped.setdefault(extension, bytearray()) if extension else rest
        target += data[record.start : record.end]
    found = []
    for extension in sorted(grouped, key=lambda extension: extension.number):
        value, others = _parse(extension, bytes(grouped[extension]), depth)
        rest += others
        if value is not None:
            found.append((extension, value))
    return found, bytes(rest)


def _number(table: Table, data: bytes, record: wire.Record) -> int:
    if table.message_set and record[:2] == (1, wire.START_GROUP):
        item = wire.message_set_item(data, record)
        return 0 if item is None else item[0]
    return record.number


def _parse(
    extension: Extension[Any, Any], data: bytes, depth: int
) -> tuple[Any, bytes]:
    """The value in one number's records, or None, and those that are no part of it."""
    carrier = engine.blank(extension.extendee)
    engine.set_unknown(carrier, data)
    own, others = extension._split(carrier)
    try:
        value = extension._parse(own, depth)
    except DecodeError as error:
        raise unreadable(error) from None
    if value is None or (extension._field.repeated and not value):
        return None, data
    return value, others
