"""What every writer needs: depth, checked containers and parsed extensions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from .. import _wire
from .._engine import engine
from .._errors import DecodeError, EncodeError, Key, within
from .._extension import Extension
from .._limits import TOO_DEEP_TO_WRITE, with_stack
from .._message import Message
from .._table import Field, Table, table_of
from .lookup import Lookup

_T = TypeVar("_T")


def from_root(message: Message, walk: Callable[[], _T]) -> _T:
    """Run a walk over `message`, whose name starts the path of any error."""
    try:
        return with_stack(walk)
    except EncodeError as error:
        name = table_of(type(message)).name
        raise within(error, name).with_traceback(None) from None


def below(depth: int) -> int:
    if depth == 0:
        raise EncodeError(TOO_DEEP_TO_WRITE)
    return depth - 1


def checked_items(field: Field, items: dict[Any, Any]) -> list[tuple[Any, Any]]:
    """A map's keys and values in their plain forms."""
    assert field.entry is not None
    convert_key, convert = field.entry.fields[0].convert, field.convert
    plain = []
    for key, value in items.copy().items():
        try:
            plain.append((convert_key(key), convert(value)))
        except EncodeError as error:
            raise within(error, Key(key)) from None
    return plain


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
    for record in _wire.records(data):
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


def _number(table: Table, data: bytes, record: _wire.Record) -> int:
    if table.message_set and record[:2] == (1, _wire.START_GROUP):
        item = _wire.message_set_item(data, record)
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
