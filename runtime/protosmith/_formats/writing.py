"""What every writer needs: depth, and what messages hold as bytes, parsed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .._core import (
    TOO_DEEP_TO_WRITE,
    DecodeError,
    EncodeError,
    Table,
    children,
    table_of,
    within,
)
from .._engine import engine, live_records, numbered_records
from .._messages import Extension, Message
from .lookup import ANY, Lookup

# Fewer bytes than this cost little, however often they are held.
_LARGE = 4096


def below(depth: int) -> int:
    if depth == 0:
        raise EncodeError(TOO_DEEP_TO_WRITE)
    return depth - 1


def as_decoded(text: str) -> str:
    """A string as it comes back from the wire, where its stray bytes may join up."""
    if text.isascii():
        return text
    return text.encode(errors="surrogateescape").decode(errors="surrogateescape")


def unreadable(error: DecodeError) -> EncodeError:
    """The error for bytes inside a message that turn out not to parse."""
    failure = EncodeError(f"holds bytes that do not parse: {error._bare_reason()}")
    within(failure, *error._steps_from(1))
    return failure


class Unpacker:
    """Parses the content of `Any` and extensions, for one walk.

    Where those nest, every level would hold all the bytes below it. So the walk's own
    copies of messages give up their bytes once these are parsed.
    """

    def __init__(self, lookup: Lookup) -> None:
        self._lookup = lookup
        self._copies: dict[int, Message] = {}

    def content(self, message: Any, cls: type[Message], depth: int) -> Message:
        """What an `Any` holds. Raises DecodeError, with the message as it was."""
        content = engine.decode(cls, message.value, depth)
        if len(message.value) >= _LARGE:
            self._own([content])
        if self._copies.pop(id(message), None) is not None:
            message.value = b""
        return content

    def split(
        self, table: Table, message: Message, depth: int
    ) -> tuple[list[tuple[Extension[Any, Any], Any]], bytes]:
        """`split_unknown` of a message, which also knows what was set on it."""
        data = engine.get_unknown(message)
        if not data or not table.extension_ranges:
            return [], data
        if (live := live_records(message)) is not None:
            found, rest = split_unknown(
                table, data, self._lookup, depth, live.introduced()
            )
            # Only the live values know what was set further down.
            held = {value.extension: value.holder.value for value in live.listed()}
            return [(e, held.get(e, value)) for e, value in found], rest
        found, rest = split_unknown(table, data, self._lookup, depth)
        if len(data) >= _LARGE:
            self._own(child for _, child in children((e._field, v) for e, v in found))
        if self._copies.pop(id(message), None) is not None:
            engine.set_unknown(message, b"")
        return found, rest

    def _own(self, messages: Iterable[Message]) -> None:
        """Reading every field also makes the native engine let go of its input."""
        pending = list(messages)
        while pending:
            message = pending.pop()
            table = table_of(type(message))
            if table.extension_ranges or table.full_name == ANY:
                self._copies[id(message)] = message
            pending += [child for _, child in children(engine.set_fields(message))]


def split_unknown(
    table: Table,
    data: bytes,
    lookup: Lookup,
    depth: int,
    introduced: Iterable[Extension[Any, Any]] = (),
) -> tuple[list[tuple[Extension[Any, Any], Any]], bytes]:
    """The set extensions with their values, in number order, and the other records."""
    if not table.extension_ranges:
        return [], data
    grouped: dict[Extension[Any, Any], bytearray] = {}
    rest = bytearray()
    first = {extension.number: extension for extension in introduced}
    for number, record in numbered_records(data, table.message_set):
        extension = first.get(number) or lookup.extension_at(table, number)
        target = grouped.setdefault(extension, bytearray()) if extension else rest
        target += data[record.start : record.end]
    found = []
    for extension in sorted(grouped, key=lambda extension: extension.number):
        value, others = _parse(extension, bytes(grouped[extension]), depth)
        rest += others
        if value is not None:
            found.append((extension, value))
    return found, bytes(rest)


def _parse(
    extension: Extension[Any, Any], data: bytes, depth: int
) -> tuple[Any, bytes]:
    """The value in one number's records, or None, and those that are no part of it."""
    own, others = extension._records.split(data)
    try:
        value = extension._parse(own, depth)
    except DecodeError as error:
        raise unreadable(error) from None
    if value is None or (extension._field.repeated and not value):
        return None, data
    return value, others
