"""The likely readings of values that come without a schema."""

import math
import re
import struct

from protosmith import DecodeError
from protosmith._core import shortest_float, wire

_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_VARINTS = re.compile(rb"(?:[\x00-\x7f]|[\x80-\xff]{1,9}[\x01-\x7f])*+")
_SAMPLE = 64


def text_of(data: bytes, cut: bool = False) -> str | None:
    """`cut` allows the last character to be incomplete."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        is_tail = cut and error.reason == "unexpected end of data"
        return data[: error.start].decode() if is_tail else None


def is_message(data: bytes, start: int, end: int, cut: bool) -> bool:
    """Text wins where both readings work, as they do for many short words.

    native/records/sizes.c makes the same guess.
    """
    # A line feed is also the tag of field 1, which starts more messages than texts.
    could_be_text = data[start : start + 1] != b"\n"
    if could_be_text and not _CONTROL.search(data, start, end):
        if text_of(data[start:end], cut) is not None:
            return False
    return start < end and is_well_formed(data, start, end, cut)


def is_well_formed(
    data: bytes, start: int = 0, end: int | None = None, cut: bool = False
) -> bool:
    """Whether the bytes are a run of fields. `cut` lets the last be incomplete."""
    try:
        for _ in wire.records(data, start, end):
            pass
    except DecodeError as error:
        return cut and error._is_kind("truncated")
    return True


def has_controls(data: bytes) -> bool:
    return _CONTROL.search(data) is not None


def is_mostly_text(data: bytes) -> bool:
    """Colour codes and the like do not make a text binary."""
    sample = data[:1024]
    return len(_CONTROL.findall(sample)) * 4 <= len(sample)


def varint(value: int) -> str:
    if value >= 2**63:
        return f"{value - 2**64} (unsigned {value})"
    if 2**32 - 2**16 <= value < 2**32:
        return f"{value} (int32 {value - 2**32})"
    # 1 is nearly always a count or a bool.
    return (
        f"{value} (zigzag {~(value >> 1)})" if value & 1 and value > 1 else str(value)
    )


def fixed(data: bytes) -> str:
    bits = len(data) * 8
    name, code = ("float", "<f") if bits == 32 else ("double", "<d")
    (real,) = struct.unpack(code, data)
    unsigned = int.from_bytes(data, "little")
    signed = int.from_bytes(data, "little", signed=True)
    shown = shortest_float(real) if bits == 32 else real
    small = abs(signed) < 2 ** (bits // 2)
    if not small and (_is_plausible(real) or not math.isfinite(real)):
        return f"{shown} ({name}; fixed{bits} {unsigned})"
    if small and signed < 0:
        return f"{signed} (sfixed{bits}; unsigned {unsigned})"
    return f"{unsigned} (fixed{bits}; {name} {shown})"


def _is_plausible(real: float) -> bool:
    return real == 0 or 1e-12 < abs(real) < 1e13


def packed_kind(data: bytes) -> str | None:
    """The type of the numbers that these bytes may be a packed run of."""
    sample = data[: _SAMPLE * 8]
    if not any(sample):
        return None
    floats = _plausible_run("f", sample) if len(data) % 4 == 0 else ()
    # Round doubles also pass as floats, with a zero in every other place.
    if any(floats[::2]):
        return "float"
    if len(data) % 8 == 0 and _plausible_run("d", sample):
        return "double"
    if floats:
        return "float"
    return "int64" if _VARINTS.fullmatch(data) else None


def _plausible_run(code: str, sample: bytes) -> tuple[float, ...]:
    values = struct.unpack(f"<{len(sample) // struct.calcsize(code)}{code}", sample)
    return values if all(map(_is_plausible, values)) else ()
