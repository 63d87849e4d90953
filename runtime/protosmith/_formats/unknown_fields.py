"""Unknown fields as values."""

from __future__ import annotations

from typing import NamedTuple

from .._core import wire


class UnknownField(NamedTuple):
    """One record. Numbers are unsigned, and a group's value is the bytes inside it."""

    number: int
    wire_type: int
    value: int | bytes


UnknownField.__module__ = "protosmith.reflect"


def parse_unknown(data: bytes) -> list[UnknownField]:
    return [
        UnknownField(record.number, record.wire_type, _value(data, record))
        for record in wire.records(data)
    ]


def _value(data: bytes, record: wire.Record) -> int | bytes:
    start, end = wire.content(data, record)
    if record.wire_type == wire.VARINT:
        return wire.read_varint(data, start, end)[0]
    if record.wire_type in (wire.FIXED32, wire.FIXED64):
        return int.from_bytes(data[start:end], "little")
    return data[start:end]
