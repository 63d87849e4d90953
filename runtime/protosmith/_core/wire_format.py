"""The wire format's primitives: varints, tags, records and 32-bit floats."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .errors import DecodeError, of_kind
from .limits import DEPTH_CEILING, TOO_DEEP_TO_READ

VARINT, FIXED64, LENGTH, START_GROUP, END_GROUP, FIXED32 = range(6)
MAX_NUMBER = 2**29 - 1
MASK32 = 2**32 - 1
MASK64 = 2**64 - 1

FIXED_FORMATS = {
    "double": "d",
    "float": "f",
    "fixed64": "Q",
    "fixed32": "I",
    "sfixed64": "q",
    "sfixed32": "i",
}
WIRE_TYPES = {
    **dict.fromkeys(("int32", "int64", "uint32", "uint64"), VARINT),
    **dict.fromkeys(("sint32", "sint64", "bool", "enum"), VARINT),
    **dict.fromkeys(("double", "fixed64", "sfixed64"), FIXED64),
    **dict.fromkeys(("float", "fixed32", "sfixed32"), FIXED32),
    **dict.fromkeys(("string", "bytes", "message"), LENGTH),
}

_ONE_BYTE = [bytes([value]) for value in range(128)]


def varint(value: int) -> bytes:
    """Encode an integer from 0 to 2**64 - 1."""
    if value < 0x80:
        return _ONE_BYTE[value]
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7F | 0x80)
        value >>= 7
    out.append(value)
    return bytes(out)


def tag(number: int, wire_type: int) -> bytes:
    return varint(number << 3 | wire_type)


def read_varint(data: bytes, pos: int, end: int, longest: int = 10) -> tuple[int, int]:
    """Return the varint at `pos`, cut to 64 bits, and the position after it."""
    value = shift = 0
    for index in range(pos, min(end, pos + longest)):
        byte = data[index]
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value & MASK64, index + 1
        shift += 7
    if pos + longest <= end:
        raise DecodeError(f"a varint is longer than {longest} bytes", offset=pos)
    raise _truncated("the data ends where a varint needs more", pos)


def read_tag(data: bytes, pos: int, end: int) -> tuple[int, int]:
    value, after = read_varint(data, pos, end, 5)
    if not 1 <= value >> 3 <= MAX_NUMBER:
        raise DecodeError(f"{value >> 3} is not a valid field number", offset=pos)
    if value & 7 > FIXED32:
        raise DecodeError(f"{value & 7} is not a valid wire type", offset=pos)
    return value, after


def read_length(data: bytes, pos: int, end: int) -> tuple[int, int]:
    """Return where the length-prefixed value at `pos` starts and stops."""
    if pos < end and (size := data[pos]) < 0x80:
        pos += 1
    else:
        size, pos = read_varint(data, pos, end, 5)
    return pos, advance(pos, size, end)


def advance(pos: int, size: int, end: int) -> int:
    if size > end - pos:
        raise _truncated(f"needs {size} bytes but {end - pos} remain", pos)
    return pos + size


def _truncated(reason: str, offset: int) -> DecodeError:
    return of_kind("truncated", DecodeError(reason, offset=offset))


def unclosed_group(number: int, end: int) -> DecodeError:
    return _truncated(f"group {number} is never closed", end)


def stray_group_end(number: int, pos: int) -> DecodeError:
    return DecodeError(f"closes group {number}, which is not open", offset=pos)


def skip_value(data: bytes, pos: int, end: int, key: int, depth: int) -> int:
    """Return the end of the value that follows tag `key`, `depth` groups at most."""
    groups: list[int] = []
    while True:
        wire_type = key & 7
        if wire_type == VARINT:
            pos = read_varint(data, pos, end)[1]
        elif wire_type == LENGTH:
            pos = read_length(data, pos, end)[1]
        elif wire_type == START_GROUP:
            if len(groups) >= depth:
                raise DecodeError(TOO_DEEP_TO_READ, offset=pos)
            groups.append(key >> 3)
        elif wire_type == END_GROUP:
            if not groups or groups.pop() != key >> 3:
                raise stray_group_end(key >> 3, pos)
        else:
            pos = advance(pos, 8 if wire_type == FIXED64 else 4, end)
        if not groups:
            return pos
        if pos == end:
            raise unclosed_group(groups[-1], end)
        key, pos = read_tag(data, pos, end)


class Record(NamedTuple):
    """One field on the wire: its tag is at `start` and its value at `value_start`."""

    number: int
    wire_type: int
    start: int
    value_start: int
    end: int


def records(data: bytes, pos: int = 0, end: int | None = None) -> Iterator[Record]:
    end = len(data) if end is None else end
    while pos < end:
        key, value_start = read_tag(data, pos, end)
        stop = skip_value(data, value_start, end, key, DEPTH_CEILING)
        yield Record(key >> 3, key & 7, pos, value_start, stop)
        pos = stop


def content(data: bytes, record: Record) -> tuple[int, int]:
    """Where a record's value lies, without its length prefix or closing tag."""
    if record.wire_type == LENGTH:
        return read_length(data, record.value_start, record.end)
    if record.wire_type == START_GROUP:
        pos = record.value_start
        while True:
            key, after = read_tag(data, pos, record.end)
            if key & 7 == END_GROUP:
                return record.value_start, pos
            pos = skip_value(data, after, record.end, key, DEPTH_CEILING)
    return record.value_start, record.end


def message_set_item(data: bytes, item: Record) -> tuple[int, Record] | None:
    """The extension number and message record of a MessageSet item, if it has both."""
    number = message = None
    for record in records(data, *content(data, item)):
        if record[:2] == (2, VARINT) and number is None:
            number = read_varint(data, record.value_start, record.end)[0]
        elif record[:2] == (3, LENGTH) and message is None:
            message = record
    return None if number is None or message is None else (number, message)


# Hardware conversion between float sizes changes some NaNs, so those go bit by bit.


def unpack_floats(data: bytes, pos: int, count: int) -> Sequence[float]:
    values = struct.unpack_from(f"<{count}f", data, pos)
    if (total := sum(values)) == total:
        return values
    patterns = struct.unpack_from(f"<{count}I", data, pos)
    return [v if v == v else _widen_nan(p) for v, p in zip(values, patterns)]


def pack_floats(values: Sequence[float]) -> bytes:
    if (total := sum(values)) == total:
        return struct.pack(f"<{len(values)}f", *values)
    return b"".join(struct.pack("<f", v) if v == v else _narrow_nan(v) for v in values)


def round_float(value: float) -> float:
    """Round to 32 bits. A finite value that is too large raises OverflowError."""
    return unpack_floats(pack_floats((value,)), 0, 1)[0]


def _widen_nan(bits: int) -> float:
    wide = (bits >> 31) << 63 | 0x7FF << 52 | (bits & 0x7FFFFF) << 29
    value: float = struct.unpack("<d", wide.to_bytes(8, "little"))[0]
    return value


def _narrow_nan(value: float) -> bytes:
    wide = int.from_bytes(struct.pack("<d", value), "little")
    payload = (wide >> 29 & 0x7FFFFF) or 0x400000
    return ((wide >> 63) << 31 | 0xFF << 23 | payload).to_bytes(4, "little")


def shortest_float(value: float) -> float:
    """The number with the fewest digits that rounds to the same 32 bits."""
    try:
        bits = struct.pack("<f", value)
    except OverflowError:
        return value
    # Where fewer than six digits do, a normal float's six are those and zeros.
    for digits in range(6 if abs(value) > 1.2e-38 else 1, 10):
        candidate = float(f"{value:.{digits}g}")
        if abs(candidate) < 3.40282356e38 and struct.pack("<f", candidate) == bits:
            return candidate
    return value
