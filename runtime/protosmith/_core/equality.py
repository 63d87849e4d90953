"""The rules of `==` that go beyond Python's own, shared by both engines and `diff`."""

from __future__ import annotations

from typing import Any

from . import wire_format as wire
from .errors import EncodeError
from .tables import Field


def same_floats(field: Field, ours: Any, theirs: Any) -> bool:
    """Compare at the field's width, with NaN equal to NaN."""
    try:
        one, other = field.convert(ours), field.convert(theirs)
    except EncodeError:
        return bool(ours == theirs)
    if field.kind == "float":
        one, other = wire.round_float(one), wire.round_float(other)
    return bool(one == other or (one != one and other != other))


def unknown_by_number(data: bytes) -> dict[int, list[bytes]]:
    grouped: dict[int, list[bytes]] = {}
    for record in wire.records(data):
        grouped.setdefault(record.number, []).append(data[record.start : record.end])
    return grouped


def same_unknown(ours: bytes, theirs: bytes) -> bool:
    """Order matters only among the records of one number."""
    if len(ours) != len(theirs):
        return False
    return ours == theirs or unknown_by_number(ours) == unknown_by_number(theirs)
