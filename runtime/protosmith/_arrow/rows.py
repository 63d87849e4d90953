"""Gathering records into the rows of one batch after another."""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from .._core import DEPTH_CEILING, DecodeError, EncodeError, Error, Table, wrong_type
from .._io import Block
from .._messages import as_bytes, unwrapped
from .columns import is_binary

_E = TypeVar("_E", bound=Error)

BATCH_SIZE = 16_384
# A batch ends at this much input, which keeps it far from Arrow's 32-bit offsets.
BATCH_BYTES = 64 << 20

# Adds the place of a batch's row to an error, whose offset counts from that row's start.
Locate = Callable[[DecodeError, int], DecodeError]


class Run(NamedTuple):
    """Records in one buffer. Each starts at every `step`th bound, and ends at the next."""

    data: memoryview
    bounds: memoryview
    step: int

    def records(self) -> list[bytes]:
        spans = zip(self.bounds[:: self.step], self.bounds[1 :: self.step])
        return [bytes(self.data[start:stop]) for start, stop in spans]


class Rows(NamedTuple):
    parts: list[bytes] | list[Run]
    locate: Locate

    def records(self) -> Iterator[bytes]:
        for part in self.parts:
            yield from part.records() if isinstance(part, Run) else [part]


def in_row(error: _E, index: int, first: int = 0) -> _E:
    error._add_to_reason(f", in row {first + index}")
    return error


def of_blocks(blocks: Iterable[Block], size: int, eager: bool) -> Iterator[Rows]:
    """With `eager`, rows do not wait for a later block to fill their batch."""
    parts: list[Block] = []
    count = held = 0
    try:
        for block in blocks:
            if parts and held + len(block.data) > BATCH_BYTES:
                yield _joined(parts)
                parts, count, held = [], 0, 0
            while len(block):
                part = block.part(0, size - count)
                block = block.part(len(part), len(block))
                parts.append(part)
                count, held = count + len(part), held + part.spans[-1] - part.spans[0]
                if count == size or eager:
                    yield _joined(parts)
                    parts, count, held = [], 0, 0
    except DecodeError:
        # The sound records before the damage come first.
        if parts:
            yield _joined(parts)
        raise
    if parts:
        yield _joined(parts)


def _joined(blocks: list[Block]) -> Rows:
    firsts = list(itertools.accumulate(map(len, blocks), initial=0))

    def locate(error: DecodeError, index: int) -> DecodeError:
        number = bisect.bisect(firsts, index) - 1
        return blocks[number].locate(error, index - firsts[number])

    return Rows([Run(memoryview(b.data), b.spans, 2) for b in blocks], locate)


def of_values(values: Any, table: Table, size: int, first: int = 0) -> Iterator[Rows]:
    """From an Arrow binary column, or an iterable of messages, views and wire bytes."""
    if isinstance(values, (str, bytes, bytearray, memoryview)):
        raise TypeError("expected many records; put one in a list")
    if isinstance(values, pa.Array):
        yield from _of_array(values, size, first)
    elif isinstance(values, pa.ChunkedArray):
        for chunk in values.iterchunks():
            yield from _of_array(chunk, size, first)
            first += len(chunk)
    else:
        yield from _of_iterable(values, table, size, first)


def _of_iterable(
    values: Iterable[Any], table: Table, size: int, first: int
) -> Iterator[Rows]:
    records: list[bytes] = []
    held = 0
    for value in values:
        if type(value) is not bytes:
            value = _wire_bytes(value, table, first + len(records))
        if records and (len(records) == size or held + len(value) > BATCH_BYTES):
            yield Rows(records, partial(in_row, first=first))
            records, held, first = [], 0, first + len(records)
        records.append(value)
        held += len(value)
    if records:
        yield Rows(records, partial(in_row, first=first))


def _wire_bytes(value: Any, table: Table, row: int) -> bytes:
    if isinstance(value, (bytes, bytearray, memoryview)):
        return as_bytes(value)
    message = unwrapped(value)
    if not isinstance(message, table.cls):
        error = wrong_type(table.cls.__qualname__, message)
        raise TypeError(in_row(error, row)._bare_reason())
    try:
        data: bytes = message.encode(partial=True, max_depth=DEPTH_CEILING)
    except EncodeError as error:
        raise in_row(error, row) from None
    return data


def _of_array(array: pa.Array[Any], size: int, first: int) -> Iterator[Rows]:
    held = array.type.value_type if pa.types.is_dictionary(array.type) else array.type
    if not is_binary(held):
        raise TypeError(f"expected a binary column, got one of {array.type}")
    array = array.cast(pa.large_binary())
    if array.null_count:
        row = first + array.is_null().to_pylist().index(True)
        raise DecodeError(f"row {row} is null, and so no message; use drop_null()")
    if not len(array):
        return
    buffers: list[Any] = array.buffers()
    bounds = memoryview(buffers[1])[8 * array.offset :][: 8 * len(array) + 8].cast("q")
    start = 0
    while start < len(array):
        fitting = bisect.bisect(bounds, bounds[start] + BATCH_BYTES) - 1
        stop = max(start + 1, min(start + size, fitting))
        run = Run(memoryview(buffers[2] or b""), bounds[start : stop + 1], 1)
        yield Rows([run], partial(in_row, first=first + start))
        start = stop
