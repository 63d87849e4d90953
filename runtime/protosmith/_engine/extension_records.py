"""Where an extension's value lies among the records of its message."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .._core import Field, Table, wire

if TYPE_CHECKING:
    from .._upward import Extension


class ExtensionRecords:
    """Translates between a message's records and those of an extension's *holder*.

    A holder is a message whose only field is the extension. Its records are the same,
    except in a MessageSet, which wraps each in an item.
    """

    def __init__(self, field: Field, in_message_set: bool) -> None:
        self._number = field.number
        self._is_item = in_message_set
        self._wire_types = (field.wire_type, wire.LENGTH if field.packable else None)
        # An item's number may be too large for a tag.
        self.held_number = 1 if in_message_set else field.number
        # The shortest record of a message or a list, which keeps a place among others.
        empty = wire.tag(self.held_number, wire.LENGTH) + b"\0"
        if field.delimited:
            ends = wire.START_GROUP, wire.END_GROUP
            empty = b"".join(wire.tag(self.held_number, end) for end in ends)
        self.placeholder = self.from_holder(empty)
        # What the holder of an unset extension's default encodes to.
        self.held_default = b"" if field.repeated else empty

    def from_holder(self, held: bytes) -> bytes:
        if held and self._is_item:
            return (
                b"\x0b\x10" + wire.varint(self._number) + b"\x1a" + held[1:] + b"\x0c"
            )
        return held

    def split(self, data: bytes) -> tuple[bytes, bytes]:
        """This extension's records as the holder reads them, and all the others."""
        own, rest = bytearray(), bytearray()
        for record in wire.records(data):
            if held := self.as_held(data, record):
                own += held
            else:
                rest += data[record.start : record.end]
        return bytes(own), bytes(rest)

    def as_held(self, data: bytes, record: wire.Record) -> bytes:
        """A record as the holder reads it, or nothing if it is not this extension's."""
        number = record.number
        if self._is_item and record[:2] == (1, wire.START_GROUP):
            number, record = wire.message_set_item(data, record) or (0, record)
        if number != self._number or record.wire_type not in self._wire_types:
            return b""
        if self._is_item:
            return b"\x0a" + data[record.value_start : record.end]
        return data[record.start : record.end]


def known_records(
    table: Table, data: bytes
) -> tuple[dict[Extension[Any, Any], bytes], bytes]:
    """The records of each known extension, and all the others."""
    known = table.cls._declaration.known_extensions
    own: dict[Extension[Any, Any], list[bytes]] = {}
    rest = []
    for number, record in numbered_records(data, table.message_set):
        if number in known and (held := known[number]._records.as_held(data, record)):
            own.setdefault(known[number], []).append(held)
        else:
            rest.append(data[record.start : record.end])
    return {e: b"".join(held) for e, held in own.items()}, b"".join(rest)


def in_extension_ranges(table: Table, data: bytes) -> bytes:
    """The records that may be extensions, known or not."""
    return b"".join(
        data[record.start : record.end]
        for record in wire.records(data)
        if any(first <= record.number <= last for first, last in table.extension_ranges)
        or (table.message_set and record[:2] == (1, wire.START_GROUP))
    )


def numbered_records(
    data: bytes, in_message_set: bool
) -> Iterator[tuple[int, wire.Record]]:
    """Each record, after the number of the extension that it may belong to."""
    for record in wire.records(data):
        if in_message_set and record[:2] == (1, wire.START_GROUP):
            item = wire.message_set_item(data, record)
            yield (0 if item is None else item[0]), record
        else:
            yield record.number, record
