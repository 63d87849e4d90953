"""One file that is being followed: how far it has been read, and whether it is the same."""

from __future__ import annotations

import contextlib
import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

from .._core import DecodeError, read_up_to
from .blocks import Block, Damage
from .compression import Compression
from .files import os_error
from .framings import TFRECORD, Framing
from .opening import Input, NotYet, plain_input
from .read_buffer import BLOCK_SIZE
from .remote import Remote, RemoteFile, version_in
from .scanner import Scanner
from .shards import Shard

Items: TypeAlias = Iterator[Block | Damage]

# A file is known again by so many of its first bytes, and of the last that were read.
_SAMPLE = 1 << 10


class Stamp(NamedTuple):
    """What is known of a file without reading it."""

    # Its inode, which a rename keeps, or its path in a store.
    identity: object
    size: int | None
    version: object
    # When it was last written, in its store's own terms, if that tells.
    time: Any

    @classmethod
    def of(cls, shard: Shard) -> Stamp | None:
        if isinstance(place := shard.place, Remote):
            info = place.info()
            if info is None:
                return None
            if info["type"] == "directory":
                raise os_error(errno.EISDIR, place.name)
            time = info.get("mtime") or info.get("LastModified")
            return cls(place, info.get("size"), version_in(info), time)
        try:
            return cls.local(os.stat(place), place)
        except FileNotFoundError:
            return None

    @classmethod
    def local(cls, status: os.stat_result, path: str) -> Stamp:
        identity = (status.st_dev, status.st_ino) if status.st_ino else path
        return cls(identity, status.st_size, status.st_mtime_ns, status.st_mtime_ns)


class Replaced(Exception):
    """The file no longer has what was read of it."""


class _Growing:
    """A file's bytes as stored, as far as the last look saw. It can be closed meanwhile."""

    def __init__(self, shard: Shard) -> None:
        self.shard = shard
        self.file: Any = None
        self._position = 0
        self._head = self._last = b""

    def begin(self, stamp: Stamp) -> None:
        self._stamp, self._is_checked = stamp, False
        if isinstance(place := self.shard.place, Remote):
            # An open file does not see what has been added since, nor does a cache.
            self.close()
            self.file = RemoteFile(place, is_cached=False)
        elif self.file is None:
            self.file = open(place, "rb", buffering=0)

    def seek(self, position: int) -> None:
        self._position, self._last = position, b""

    def read(self, size: int, /) -> bytes:
        if self.file is None:
            raise NotYet
        try:
            data = self._checked(size)
        except OSError:
            # A store fails a download whose object is written again.
            if (
                isinstance(self.file, RemoteFile)
                and Stamp.of(self.shard) != self._stamp
            ):
                raise NotYet from None
            raise
        if not data:
            raise NotYet
        if self._position == len(self._head):
            self._head += data[: _SAMPLE - self._position]
        self._position += len(data)
        self._last = (self._last + data[-_SAMPLE:])[-_SAMPLE:]
        return data

    def _checked(self, size: int) -> bytes:
        if (end := self._stamp.size) is not None:
            if end < self._position:
                raise Replaced
            size = min(size, end - self._position)
        data = self._at(self._position, size)
        # Afterwards, since a local file may be truncated and grow again at any time.
        if not self._is_checked:
            before = self._position - len(self._last)
            if not (self._has(0, self._head) and self._has(before, self._last)):
                raise Replaced
            self._is_checked = isinstance(self.file, RemoteFile)
        return data

    def _at(self, start: int, size: int) -> bytes:
        self.file.seek(start)
        return read_up_to(self.file, size)

    def _has(self, start: int, sample: bytes) -> bool:
        if sample and isinstance(place := self.shard.place, Remote):
            # The open file would read megabytes ahead.
            return place.part(start, start + len(sample), is_cached=False) == sample
        return not sample or self._at(start, len(sample)) == sample

    def close(self) -> None:
        file, self.file = self.file, None
        if file is not None:
            file.close()


@dataclass
class Progress:
    """The records that have been given, in plain bytes, so that a copy can be known."""

    end: int = 0
    number: int | None = 0
    head: bytes = b""
    last: bytes = b""

    def note(self, block: Block, framing: Framing) -> None:
        stop = block.spans[-1] + framing.trailer_size
        if block.offset <= len(self.head) < _SAMPLE:
            start = len(self.head) - block.offset
            self.head += block.data[start : min(stop, _SAMPLE - block.offset)]
        self.end, self.last = (
            block.offset + stop,
            block.data[max(0, stop - _SAMPLE) : stop],
        )
        self.number = None if block.first is None else block.first + len(block)

    @property
    def is_telling(self) -> bool:
        """Whether the head is more than a header that many files could share."""
        return len(self.head) == _SAMPLE


class Options(NamedTuple):
    framing: Framing
    compression: Compression
    limit: int
    # Whether reading goes on after damage.
    resume: bool


class Tail:
    def __init__(self, shard: Shard, options: Options) -> None:
        self._raw = _Growing(shard)
        self._framing, self._compression, self._limit, self._resume = options
        self.progress = Progress()
        # As it was when it was last read, and the time on the follower's clock.
        self.stamp: Stamp | None = None
        self.changed_at = 0.0
        self.is_settled = False

    @property
    def shard(self) -> Shard:
        return self._raw.shard

    @shard.setter
    def shard(self, renamed: Shard) -> None:
        self._raw.shard = renamed

    @property
    def is_open(self) -> bool:
        return self._raw.file is not None

    def held(self) -> tuple[Stamp, bool] | None:
        """The open local file's stamp, whatever its name is now, and if it has any."""
        if not self.is_open or isinstance(self.shard.place, Remote):
            return None
        status = os.fstat(self._raw.file.fileno())
        return Stamp.local(status, self.shard.place), status.st_nlink > 0

    def begin(self, stamp: Stamp) -> None:
        self._raw.begin(stamp)

    def _plain(self, position: int) -> Input:
        """From a position in the plain bytes on. Raises NotYet if there are too few."""
        self._raw.seek(0)
        salvage = self._framing is TFRECORD
        plain = plain_input(
            self._raw, self.shard, self._compression, salvage, self._resume
        )
        if not plain.is_compressed:
            self._raw.seek(position)
            return Input(self._raw, position)
        left = position
        while left and (data := plain.file.read(min(left, BLOCK_SIZE))):
            left -= len(data)
        return plain._replace(offset=position)

    def _sample(self, start: int, size: int) -> bytes:
        data = b""
        with contextlib.suppress(NotYet, DecodeError):
            file = self._plain(start).file
            while len(data) < size and (more := file.read(size - len(data))):
                data += more
        return data

    def head(self) -> bytes:
        return self._sample(0, _SAMPLE)

    def holds(self, progress: Progress) -> bool | None:
        """Whether it starts with those records. None if it does, as far as it goes."""
        head = self._sample(0, len(progress.head))
        if not progress.head.startswith(head):
            return False
        last = self._sample(progress.end - len(progress.last), len(progress.last))
        if not progress.last.startswith(last):
            return False
        return True if (head, last) == (progress.head, progress.last) else None

    def start(self, progress: Progress) -> None:
        """Read on after those records. Raises NotYet if its start has not arrived."""
        plain = self._plain(progress.end)
        self.progress = progress
        self.scanner = Scanner(
            plain, self._framing, self._limit, self.shard.label, first=progress.number
        )
        self._steps = self.scanner.steps()
        self.is_replaced = False

    def items(self) -> Items:
        """What has arrived. Afterwards, `is_replaced` tells if it is another file now."""
        try:
            while (item := next(self._steps, None)) is not None:
                if isinstance(item, Block):
                    self.progress.note(item, self._framing)
                yield item
        except Replaced:
            self.is_replaced = True

    def close(self) -> None:
        self._raw.close()
