"""A repeated numeric field's wire records as an array and back, with no Python loop."""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._core import LONGEST_VARINT, Field, wire

Array: TypeAlias = NDArray[Any]

DTYPES: dict[str, np.dtype[Any]] = {
    **dict.fromkeys(("int32", "sint32", "sfixed32", "enum"), np.dtype(np.int32)),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), np.dtype(np.int64)),
    **dict.fromkeys(("uint32", "fixed32"), np.dtype(np.uint32)),
    **dict.fromkeys(("uint64", "fixed64"), np.dtype(np.uint64)),
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
    "bool": np.dtype(np.bool_),
}
_ZIGZAG = ("sint32", "sint64")


def _tag(field: Field) -> bytes:
    return wire.tag(field.number, wire.LENGTH if field.packed else field.wire_type)


def from_records(field: Field, records: bytes | memoryview) -> Array:
    """A new array. The records are canonical: one if packed, or else one a value."""
    dtype = DTYPES[field.kind]
    if not records:
        return np.empty(0, dtype)
    tag_size = len(_tag(field))
    start = 0
    if field.packed:
        head = bytes(records[: tag_size + 5])
        start = wire.read_varint(head, tag_size, len(head))[1]
    data = np.frombuffer(records, np.uint8, offset=start)
    if field.wire_type == wire.VARINT:
        numbers = _read_varints(data, tagged=not field.packed)
        if field.kind in _ZIGZAG:
            numbers = numbers >> 1 ^ -(numbers & 1)
        return numbers.view(dtype) if dtype.itemsize == 8 else numbers.astype(dtype)
    if not field.packed:
        data = data.reshape(-1, tag_size + dtype.itemsize)[:, tag_size:]
    # Copying as bytes is quicker than copying values that are not aligned.
    values = data.copy().reshape(-1).view(dtype.newbyteorder("<"))
    return values.astype(dtype, copy=False)


def _read_varints(data: Array, tagged: bool) -> Array:
    """The first byte of every varint at once, then every second byte, and so on."""
    is_first = np.ones(len(data), np.bool_)
    np.less(data[:-1], 0x80, out=is_first[1:])
    starts = np.flatnonzero(is_first)
    if tagged:
        starts = starts[1::2].copy()
    byte = data.take(starts)
    # Narrow integers are quicker, and hold the first four bytes.
    numbers: Array = (byte & 0x7F).astype(np.uint32)
    for index in range(1, LONGEST_VARINT):
        goes_on = byte >> 7
        if not goes_on.any():
            break
        if index == 4:
            numbers = numbers.astype(np.uint64)
        byte = data[index:].take(starts, mode="clip") * goes_on
        part = (byte & 0x7F).astype(numbers.dtype)
        part <<= 7 * index
        numbers |= part
    return numbers.astype(np.uint64, copy=False)


def to_records(field: Field, values: Array) -> bytes:
    """`values` has one dimension and the field's dtype."""
    if not len(values):
        return b""
    each = b"" if field.packed else _tag(field)
    if field.wire_type == wire.VARINT:
        data = _write_varints(_unsigned(field, values), each)
    else:
        little = np.ascontiguousarray(values, values.dtype.newbyteorder("<"))
        data = _after(each, little.view(np.uint8).reshape(len(values), -1))
    head = _tag(field) + wire.varint(data.size) if field.packed else b""
    return b"".join((head, data.data))


def _unsigned(field: Field, values: Array) -> Array:
    if field.kind in _ZIGZAG:
        wide = values.astype(np.int64, copy=False)
        values = wide << 1 ^ wide >> 63
    return values.astype(np.uint64)


def _after(tag: bytes, rows: Array) -> Array:
    if not tag:
        return rows
    tagged = np.empty((len(rows), len(tag) + rows.shape[1]), np.uint8)
    tagged[:, : len(tag)] = np.frombuffer(tag, np.uint8)
    tagged[:, len(tag) :] = rows
    return tagged


def _write_varints(numbers: Array, tag: bytes) -> Array:
    """Lay each varint out in a row as wide as the longest, then drop the padding."""
    width = len(wire.varint(int(numbers.max())))
    rows = np.empty((len(numbers), width), np.uint8)
    used = np.ones((len(numbers), len(tag) + width), np.bool_)
    for column in range(width - 1):
        more = numbers > 0x7F
        rows[:, column] = numbers.astype(np.uint8) | more.view(np.uint8) << 7
        used[:, len(tag) + column + 1] = more
        numbers = numbers >> 7
    rows[:, -1] = numbers
    return _after(tag, rows).reshape(-1).compress(used.reshape(-1))
