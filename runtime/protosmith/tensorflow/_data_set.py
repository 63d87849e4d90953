"""The files that batches are made of, and an epoch's records as one numbered run."""

from __future__ import annotations

import bisect
import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

from .._core import read_up_to
from .._io import (
    Block,
    CountedFile,
    OneWrite,
    Reading,
    Remote,
    Shard,
    is_stream,
    shards_of,
    size_limit,
)

# A file is known by its size and by the bytes at its two ends. A time of writing would
# not survive a copy. The files share so many bytes for an end, and each has a least.
_SAMPLES, _LEAST_SAMPLE = 1 << 21, 1 << 14


class DataSet:
    """A pattern is matched once, so that every epoch and every copy has the same files."""

    def __init__(self, reading: Reading) -> None:
        shards = shards_of(reading.source, reading.storage_options)
        if not reading.follow:
            shards = [_found(shard) for shard in shards]
        self.reading = replace(reading, source=shards)
        options = reading.compression, size_limit(reading.max_size), reading.on_damage
        self.files = [CountedFile(shard, *options) for shard in shards]
        self._is_read_once = any(map(_is_read_once, shards))
        self._was_read = False
        # Whether it has an end, and can be read again.
        self.is_whole = not (reading.follow or self._is_read_once)

    def need_whole(self, purpose: str) -> None:
        if not self.is_whole:
            raise ValueError(
                f"{purpose} needs whole files, by path or URL, or bytes; "
                "an open file, a pipe or follow=True cannot be read a second time"
            )

    def begin(self) -> None:
        if self._was_read and self._is_read_once:
            self.need_whole("iterating again")
        self._was_read = True

    def fingerprint(self) -> str | None:
        """It holds for a copy of the files in another place too."""
        if not self.is_whole:
            return None
        digest = hashlib.sha256()
        length = max(_LEAST_SAMPLE, _SAMPLES // len(self.files))
        for file in self.files:
            digest.update(hashlib.sha256(_sample(file.shard, length)).digest())
        return digest.hexdigest()[:32]


def _found(shard: Shard) -> Shard:
    if isinstance(shard.place, str):
        os.stat(shard.place)
    elif isinstance(shard.place, (bytearray, memoryview)):
        # So that it cannot change between epochs, and can be pickled.
        return replace(shard, place=bytes(shard.place))
    return shard.absolute()


def _is_read_once(shard: Shard) -> bool:
    place = shard.place
    if isinstance(place, str):
        return is_stream(place) and not os.path.isdir(place)
    return shard.is_borrowed


def _sample(shard: Shard, length: int) -> bytes:
    size = shard.size()
    if not size or (isinstance(shard.place, Remote) and shard.place.is_relayed):
        # A web server need not serve ranges.
        with shard.open() as file:
            return b"%d %b" % (size or 0, read_up_to(file, length))
    ends = (0, min(size, length)), (max(0, size - length), size)
    if shard.name is None:
        pieces = [shard.place[start:stop] for start, stop in ends]
    else:
        pieces = [shard.part(start, stop) for start, stop in ends]
    return b"%d %b" % (size, b"".join(pieces))


class Run:
    """The sound records of the files in one order, numbered from 0."""

    def __init__(self, data: DataSet, order: Sequence[int]) -> None:
        self._data = data
        self._files = [data.files[index] for index in order]
        # Where each file starts, as far as they have been counted, and the last one ends.
        self._starts = [0]
        # Wherever the records' own numbers jump: the position, the shard and the number.
        self._jumps: list[tuple[int, str | None, int | None]] = []

    def count(self, most: int | None = None) -> int:
        """It counts no more files than it needs to reach `most`."""
        starts = self._starts
        while len(starts) <= len(self._files) and (most is None or starts[-1] < most):
            starts.append(starts[-1] + self._files[len(starts) - 1].count())
        return starts[-1] if most is None else min(starts[-1], most)

    def records(self, start: int, stop: int | None) -> Iterator[bytes]:
        """Each is a copy, so that one that waits in a buffer keeps no block alive."""
        return itertools.chain.from_iterable(self._lists(start, stop))

    def place(self, position: int) -> tuple[int | None, str | None]:
        """The number and the shard of a record that has been read."""
        found = bisect.bisect_right(self._jumps, position, key=lambda jump: jump[0])
        start, shard, first = self._jumps[found - 1]
        return None if first is None else first + position - start, shard

    def _lists(self, position: int, stop: int | None) -> Iterator[list[bytes]]:
        expected = None
        for block in self._blocks(position, stop):
            if (block.shard, block.first) != expected:
                self._jumps.append((position, block.shard, block.first))
            after = None if block.first is None else block.first + len(block)
            expected = block.shard, after
            position += len(block)
            yield block.records()

    def _blocks(self, start: int, stop: int | None) -> Iterator[Block]:
        if self._data.reading.follow:
            yield from self._data.reading.blocks(None)
            return
        watch, starts = OneWrite(), self._starts
        for index, file in enumerate(self._files):
            if index + 1 >= len(starts):
                yield from file.blocks(0, None, watch)
                continue
            low, high = starts[index : index + 2]
            first, last = max(start, low), high if stop is None else min(stop, high)
            # A file with no sound record still has its damage to tell of.
            is_bare = first == last == low == high and (
                stop != low or low == starts[-1]
            )
            if first < last or is_bare:
                yield from file.blocks(first - low, last - low, watch)
