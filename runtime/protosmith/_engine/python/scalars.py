"""Scalar values to and from their wire bytes."""

from __future__ import annotations

import struct
from collections.abc import Callable, Sequence
from typing import Any

from ..._core import (
    MASK32,
    MASK64,
    DecodeError,
    Field,
    members_by_number,
    read_length,
    read_varint,
    varint,
    wire,
)
from .storage import is_zero

# Takes the data, a position and the end; returns a value and the position after it.
Reader = Callable[[bytes, int, int], tuple[Any, int]]
Writer = Callable[[Any], bytes]

_pack_float = struct.Struct("<f").pack


def _int32(raw: int) -> int:
    return ((raw & MASK32) ^ 2**31) - 2**31


def _unzigzag(raw: int) -> int:
    return (raw >> 1) ^ -(raw & 1)


_FROM_VARINT: dict[str, Callable[[int], Any]] = {
    "int32": _int32,
    "int64": lambda raw: (raw ^ 2**63) - 2**63,
    "uint32": lambda raw: raw & MASK32,
    "uint64": lambda raw: raw,
    "sint32": lambda raw: _unzigzag(raw & MASK32),
    "sint64": _unzigzag,
    "bool": bool,
}


def reader(field: Field) -> Reader:
    """Reads one value. An undeclared number of a closed enum reads as None."""
    if field.kind == "string":
        return _string_reader("strict" if field.verified else "surrogateescape")
    if field.kind == "bytes":
        return _read_bytes
    if field.kind in wire.FIXED_FORMATS:
        return _fixed_reader(field.kind)
    convert = _enum_lookup(field) if field.kind == "enum" else _FROM_VARINT[field.kind]

    def read(data: bytes, pos: int, end: int) -> tuple[Any, int]:
        if pos < end and (raw := data[pos]) < 0x80:
            return convert(raw), pos + 1
        raw, pos = read_varint(data, pos, end)
        return convert(raw), pos

    return read


def _enum_lookup(field: Field) -> Callable[[int], Any]:
    cls = field.cls
    members = members_by_number(cls)

    def lookup(raw: int) -> Any:
        member = members.get(number := _int32(raw))
        return cls(number) if member is None and not field.closed else member

    return lookup


def _read_bytes(data: bytes, pos: int, end: int) -> tuple[bytes, int]:
    pos, stop = read_length(data, pos, end)
    return data[pos:stop], stop


def _string_reader(errors: str) -> Reader:
    def read(data: bytes, pos: int, end: int) -> tuple[str, int]:
        pos, stop = read_length(data, pos, end)
        try:
            return data[pos:stop].decode("utf-8", errors), stop
        except UnicodeDecodeError as error:
            raise DecodeError("is not valid UTF-8", offset=pos + error.start) from None

    return read


def _fixed_reader(kind: str) -> Reader:
    layout = struct.Struct("<" + wire.FIXED_FORMATS[kind])

    def read(data: bytes, pos: int, end: int) -> tuple[Any, int]:
        stop = wire.advance(pos, layout.size, end)
        (value,) = layout.unpack_from(data, pos)
        if value != value and kind == "float":
            (value,) = wire.unpack_floats(data, pos, 1)
        return value, stop

    return read


def unpack_fixed(kind: str, data: bytes, pos: int, end: int) -> Sequence[Any]:
    code = wire.FIXED_FORMATS[kind]
    count, spare = divmod(end - pos, size := struct.calcsize("<" + code))
    if spare:
        reason = f"{end - pos} bytes are not a whole number of {size}-byte values"
        raise DecodeError(reason, offset=pos)
    if kind == "float":
        return wire.unpack_floats(data, pos, count)
    return struct.unpack_from(f"<{count}{code}", data, pos)


def writer(field: Field) -> Writer:
    """Gives the bytes that follow the tag, for a value that is already checked."""
    if field.kind == "string":
        return lambda text: with_length(text.encode("utf-8", "surrogateescape"))
    if field.kind == "bytes":
        return with_length
    if field.kind == "float":
        return lambda value: wire.pack_floats((value,))
    if field.kind in wire.FIXED_FORMATS:
        return struct.Struct("<" + wire.FIXED_FORMATS[field.kind]).pack
    if field.kind in ("sint32", "sint64"):
        return lambda value: varint((value << 1) ^ (value >> 63))
    return lambda value: varint(value & MASK64)


def record_writer(field: Field, tag: bytes) -> Writer:
    """Checks a value and gives its record, or nothing for a zero without presence."""
    convert, write = field.convert, writer(field)
    is_implicit = field.singular and not field.has_presence

    def any_value(value: Any) -> bytes:
        value = convert(value)
        return b"" if is_implicit and is_zero(value) else tag + write(value)

    # Each of these takes the commonest values of its kind in one call.
    def string(value: Any) -> bytes:
        if type(value) is str and value and value.isprintable():
            data = value.encode()
            return tag + varint(len(data)) + data
        return any_value(value)

    def integer(value: Any) -> bytes:
        if type(value) is int and 0 < value < 2**31:
            return tag + varint(value)
        return any_value(value)

    def float32(value: Any) -> bytes:
        if type(value) is float and value and -3e38 < value < 3e38:
            return tag + _pack_float(value)
        return any_value(value)

    if field.kind in ("int32", "int64", "uint32", "uint64"):
        return integer
    return {"string": string, "float": float32}.get(field.kind, any_value)


def with_length(data: bytes) -> bytes:
    return varint(len(data)) + data


def pack_fixed(kind: str, values: Sequence[Any]) -> bytes:
    if kind == "float":
        return wire.pack_floats(values)
    return struct.pack(f"<{len(values)}{wire.FIXED_FORMATS[kind]}", *values)
