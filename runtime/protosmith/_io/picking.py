"""Many small ranges of a data set's files, fetched with few reads."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .._core import read_up_to
from .remote import Remote, parts_at_once
from .shards import Shard

# A gap is read too, if that costs less than another read.
_LOCAL_GAP = 1 << 12
_REMOTE_GAP = 1 << 16
# These two bound the memory that the gaps take.
_LONGEST_READ = 1 << 20
_READS_AT_ONCE = 64


@dataclass
class _Read:
    shard: Shard
    start: int
    stop: int
    wanted: list[tuple[int, int]]


def picked(ranges: Iterable[tuple[Shard, int, int]]) -> Iterator[bytes]:
    """The bytes of each range. The ranges come in order, and do not overlap."""
    for read, data in _fetched(_joined(ranges)):
        for start, stop in read.wanted:
            yield data[start - read.start : stop - read.start]


def _joined(ranges: Iterable[tuple[Shard, int, int]]) -> list[_Read]:
    reads: list[_Read] = []
    for shard, start, stop in ranges:
        gap = _REMOTE_GAP if isinstance(shard.place, Remote) else _LOCAL_GAP
        last = reads[-1] if reads and reads[-1].shard is shard else None
        if last and 0 <= start - last.stop <= gap:
            if stop - last.start <= _LONGEST_READ:
                last.stop = stop
                last.wanted.append((start, stop))
                continue
        reads.append(_Read(shard, start, stop, [(start, stop)]))
    return reads


def _fetched(reads: list[_Read]) -> Iterator[tuple[_Read, bytes]]:
    for url, group in itertools.groupby(reads, _url):
        alike = list(group)
        if url is None or not alike[0].shard.place.takes_ranges:
            yield from _from_open_files(alike)
            continue
        for first in range(0, len(alike), _READS_AT_ONCE):
            some = alike[first : first + _READS_AT_ONCE]
            ranges = [(read.shard.place, read.start, read.stop) for read in some]
            yield from zip(some, parts_at_once(ranges))


def _url(read: _Read) -> str | None:
    """The files that one URL found share a file system."""
    return read.shard.place.url if isinstance(read.shard.place, Remote) else None


def _from_open_files(reads: list[_Read]) -> Iterator[tuple[_Read, bytes]]:
    for shard, group in itertools.groupby(reads, lambda read: read.shard):
        with shard.open() as file:
            for read in group:
                file.seek(read.start)
                yield read, read_up_to(file, read.stop - read.start)
