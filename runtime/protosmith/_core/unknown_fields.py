"""Unknown fields as values."""

from __future__ import annotations

from typing import NamedTuple

from . import _wire


class UnknownField(NamedTuple):
    """One record. Numbers are unsigned, and a group's value is the bytes inside it."""

    number: int
    wire_type: int
    value: int | bytes


UnknownField.__module__ = "protosmith.reflect"


def parse_unknown(data: bytes) -> list[UnknownField]:
    return [
        UnknownField(record.number, record.wire_type, _value(data, record))
        for record in _wire.records(data)
    ]


def _value(data: bytes, record: _wire.Record) -> int | bytes:
    start, end = _wire.content(data, record)
    if record.wire_type == _wire.VARINT:
        return _wire.read_varint(data, start, end)[0]
    if record.wire_type in (_wire.FIXED32, _wire.FIXED64):
        return int.from_bytes(data[start:end], "little")
    return data[start:end]
