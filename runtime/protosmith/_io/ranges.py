"""The TFRecords that start within a range of a file's bytes."""

from __future__ import annotations

import bisect
from collections.abc import Iterator
from typing import Any

from .blocks import Block, Damage
from .framings import TFRECORD
from .opening import Input
from .scanner import Scanner
from .shards import Shard

# How far before its start a range is read, to be sure where its first record begins.
LOOK_BACK = 16 << 20


def items_in_range(
    shard: Shard, start: int, stop: int, limit: int
) -> Iterator[Block | Damage]:
    """Exactly the part of a whole file's records and faults that start in the range."""
    with shard.open() as file:
        for item in _from_before(file, start, limit, shard.name):
            if isinstance(item, Damage):
                if (item.error.offset or 0) >= stop:
                    return
                if (item.error.offset or 0) >= start:
                    yield item
                continue
            first, last = _count_before(item, start), _count_before(item, stop)
            if first < last:
                _check_last(item, last - 1, stop)
                yield item.part(first, last)
            if last < len(item):
                return


def _check_last(block: Block, index: int, stop: int) -> None:
    """The next range could take frames inside so long a record for the file's own."""
    start, end = block.spans[2 * index : 2 * index + 2]
    if end - start + TFRECORD.overhead > LOOK_BACK and block.offset + end > stop:
        if TFRECORD.find_header(block.data[start:end], 0) is not None:
            raise ValueError(
                f"{block.shard} cannot be cut at byte {stop}, in a record of {end - start} "
                "bytes that holds TFRecord frames of its own; raise partition_size"
            )


def _count_before(block: Block, position: int) -> int:
    content = position - block.offset + TFRECORD.header_size
    return bisect.bisect_left(block.spans[::2], content)


def _from_before(
    file: Any, start: int, limit: int, name: str | None
) -> Iterator[Block | Damage]:
    """Items from so far back that those from `start` on are the file's own.

    A sound header may lie inside another record's content, and nothing near it tells.
    But a record that holds the place where this begins has ended by `start`, or else the
    range that it starts in is refused.
    """
    if (origin := start - LOOK_BACK) > 0:
        for item in _items_at(file, origin, limit, name):
            # Such a header may be a false one, whose length leads past true records.
            if isinstance(item, Damage) and item.remains:
                if (item.error.offset or 0) < start:
                    break
            yield item
        else:
            return
    yield from _items_at(file, 0, limit, name)


def _items_at(
    file: Any, origin: int, limit: int, name: str | None
) -> Iterator[Block | Damage]:
    file.seek(origin)
    return Scanner(Input(file, origin), TFRECORD, limit, name, first=None).items()
