"""How many records a TFRecord file has, and reading those between two numbers."""

from __future__ import annotations

import bisect
import contextlib
import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass, field

from .._core import DecodeError, read_up_to
from .blocks import Block, Damage
from .compression import Compression
from .followed_file import Stamp
from .framings import TFRECORD
from .opening import Input, opened
from .reading import OnDamage, report
from .remote import Remote, RemoteFile
from .scanner import Scanner
from .shards import OneWrite, Shard

# Enough for many small records, and little beside a large one, which is not read.
_STEP = 1 << 14
# A file of any size has so many places where reading can begin.
_MARKS = 32


@dataclass
class _Count:
    version: object
    records: int = 0
    # The numbers and offsets of a few records.
    marks: list[tuple[int, int]] = field(default_factory=list)


@dataclass
class CountedFile:
    """Only sound records count. The count is kept for as long as the file is the same."""

    shard: Shard
    compression: Compression
    limit: int
    on_damage: OnDamage
    _count: _Count | None = None

    def count(self) -> int:
        version = self._version()
        if self._count is None or self._count.version != version:
            self._count = self._by_headers(version) or self._by_reading(version)
        return self._count.records

    def blocks(self, start: int, stop: int | None, watch: OneWrite) -> Iterator[Block]:
        """The records `start:stop`. Any but `0:None` must come from `count`."""
        count = self._count if start or stop is not None else None
        if count and count.version != self._version():
            raise self._changed()
        marks = count.marks if count else []
        found = bisect.bisect_right(marks, start, key=lambda mark: mark[0])
        passed, offset = marks[found - 1] if found else (0, 0)
        # Damage after the last record goes with that record.
        is_last = count is None or stop in (None, count.records)
        with contextlib.ExitStack() as stack:
            with watch.opening(self.shard):
                items = stack.enter_context(self._items(passed, offset))
            for item in items:
                if isinstance(item, Damage):
                    if passed >= start or self.on_damage is None:
                        report(item, self.on_damage)
                    continue
                last = len(item) if stop is None else min(len(item), stop - passed)
                if (first := max(0, start - passed)) < last:
                    yield item.part(first, last)
                passed += len(item)
                if not is_last and stop is not None and passed >= stop:
                    return
        if count and passed != count.records:
            raise self._changed()

    def _changed(self) -> OSError:
        reason = "The file has changed since its records were counted"
        return OSError(errno.ESTALE, reason, self.shard.name)

    def _version(self) -> object:
        stamp = self.shard.name and Stamp.of(self.shard)
        return (stamp.size, stamp.version) if stamp else None

    @contextlib.contextmanager
    def _items(self, number: int, offset: int) -> Iterator[Iterator[Block | Damage]]:
        shard, resume = self.shard, self.on_damage is not None
        with contextlib.ExitStack() as stack:
            if offset:
                plain = Input(file := stack.enter_context(shard.open()), offset)
                file.seek(offset)
            else:
                opening = opened(shard, self.compression, salvage=True, resume=resume)
                plain = stack.enter_context(opening)
            yield Scanner(plain, TFRECORD, self.limit, shard.name, first=number).items()

    def _by_reading(self, version: object) -> _Count:
        count = _Count(version)
        with self._items(0, 0) as items:
            for item in items:
                if isinstance(item, Block):
                    count.records += len(item)
                else:
                    # Whoever reads that far is told of it.
                    report(item, self.on_damage and _ignore)
        return count

    def _by_headers(self, version: object) -> _Count | None:
        """None if headers alone do not tell, or if one is at fault."""
        if self.on_damage or self.shard.compression(self.compression):
            return None
        if isinstance(place := self.shard.place, Remote) and place.is_relayed:
            return None
        count, offset = _Count(version), 0
        with self.shard.open() as file, contextlib.suppress(DecodeError):
            is_remote = isinstance(file, RemoteFile)
            end = file.size if is_remote else file.seek(0, os.SEEK_END)
            while end and offset < end:
                if offset * _MARKS >= end * len(count.marks):
                    count.marks.append((count.records, offset))
                file.seek(offset)
                data = read_up_to(file, _STEP)
                if spans := TFRECORD.split(data, 0, self.limit, verify=False):
                    offset += spans[-1] + TFRECORD.trailer_size
                elif (header := TFRECORD.header(data, 0)) and header[1] <= self.limit:
                    offset += header[1] + TFRECORD.overhead
                else:
                    break
                count.records += len(spans) // 2 or 1
            return count if offset == end else None
        return None


def _ignore(error: DecodeError) -> None:
    pass
