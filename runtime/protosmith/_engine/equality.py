"""The rules of `==` that go beyond Python's own, shared by both engines and `diff`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._core import (
    DEPTH_CEILING,
    TOO_DEEP_TO_WALK,
    DecodeError,
    EncodeError,
    Field,
    Table,
    wire,
)
from .extension_records import known_records

if TYPE_CHECKING:
    from .._upward import Extension

    _Known = dict[Extension[Any, Any], bytes]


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


def same_unknown(table: Table, ours: bytes, theirs: bytes) -> bool:
    """Compare the records that two messages keep beside their fields.

    Known extensions go by value. Of the rest, order matters only within one number.
    """
    if ours == theirs:
        return True
    if not table.extension_ranges or not table.cls._declaration.known_extensions:
        return _same_records(ours, theirs)
    # Not recursion, under which every level would hold all the bytes below it.
    pending = [(table, ours, theirs, DEPTH_CEILING)]
    while pending:
        if not _same_level(pending):
            return False
    return True


def _same_level(pending: list[tuple[Table, bytes, bytes, int]]) -> bool:
    """Compare the last pair of records, and put the pairs inside them in its place."""
    table, ours, theirs, depth = pending.pop()
    if depth < 0:
        raise EncodeError(TOO_DEEP_TO_WALK)
    left, ours = known_records(table, ours)
    right, theirs = known_records(table, theirs)
    if not _same_records(ours, theirs):
        return False
    for extension in list(left | right):
        inner = _within(extension, left, right)
        if inner is None:
            return False
        pending += [(*pair, depth - 1) for pair in inner]
    return True


def _same_records(ours: bytes, theirs: bytes) -> bool:
    if len(ours) != len(theirs):
        return False
    return ours == theirs or unknown_by_number(ours) == unknown_by_number(theirs)


def _within(
    extension: Extension[Any, Any], ours: _Known, theirs: _Known
) -> list[tuple[Table, bytes, bytes]] | None:
    """None if two values differ, or else the records inside them still to be compared."""
    if ours.get(extension) == theirs.get(extension):
        return []
    try:
        # Popped, so that each side's bytes are freed as soon as they are parsed.
        left, left_inner = extension._taken_apart(ours.pop(extension, b""))
        right, right_inner = extension._taken_apart(theirs.pop(extension, b""))
    except DecodeError:
        return None
    if left != right:
        return None
    pairs = [(*found, right_inner[path][1]) for path, found in left_inner.items()]
    return [pair for pair in pairs if pair[1] != pair[2]]
