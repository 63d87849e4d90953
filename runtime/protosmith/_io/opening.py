"""A shard's plain bytes: decompressed, and waited for if the file is growing."""

from __future__ import annotations

import contextlib
import io
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._core import DecodeError, Reader, read_up_to
from .compression import Compression, by_ending, surely_announced
from .decompression import Decompressor, compression_of, skipped_size
from .files import position, read_some
from .framings import TFRECORD
from .shards import Shard

# Seconds between looks at a file that has nothing new.
_LOCAL_PAUSE, _REMOTE_PAUSE = 0.05, 1.0
_LONGEST_SKIPPABLE = 1 << 26


class NotYet(Exception):
    """What a growing file's `read` raises at its present end."""


def pause(is_remote: bool) -> float:
    return _REMOTE_PAUSE if is_remote else _LOCAL_PAUSE


class Input(NamedTuple):
    file: Reader
    # Where in the file reading begins. Decompressed bytes count from 0.
    offset: int = 0
    is_compressed: bool = False
    # Whether a read after a fault of the compression may find more.
    resumes: bool = False


@contextlib.contextmanager
def opened(
    shard: Shard,
    compression: Compression,
    *,
    follow: bool = False,
    salvage: bool = False,
    resume: bool = True,
    on_read: Callable[[int], None] | None = None,
) -> Iterator[Input]:
    """`on_read` is told the size of each piece as stored. Decompressor has the rest."""
    with shard.open() as file:
        offset = position(file) if shard.is_borrowed else 0
        # The end of a pipe or a socket is final.
        if follow and shard.is_borrowed and getattr(file, "seekable", bool)():
            file = _Follower(file)
        if on_read:
            file = _Counter(file, on_read)
        yield plain_input(file, shard, compression, salvage, resume, offset)


def plain_input(
    file: Reader,
    shard: Shard,
    compression: Compression,
    salvage: bool,
    resume: bool,
    offset: int = 0,
) -> Input:
    actual = shard.compression(compression)
    # Release 0.1.0 compressed by a final `.gz` alone, and left other names plain.
    if actual and not compression and by_ending(shard.name or "") != "gzip":
        start = read_up_to(file, TFRECORD.header_size)
        if size := skipped_size(start):
            start += read_up_to(file, min(size, _LONGEST_SKIPPABLE))
        is_packed = compression_of(start) if size else surely_announced(start)
        if not is_packed or TFRECORD.length(start, 0) is not None:
            actual = None
        file = Replay(start, file)
    if actual is None:
        return Input(file, offset)
    plain = Decompressor(file, actual, salvage, resume)
    return Input(plain, is_compressed=True, resumes=plain.resumes)


class Replay:
    """A file whose first bytes have been taken already."""

    def __init__(self, start: bytes, file: Reader) -> None:
        self._start = io.BytesIO(start)
        self._file = file

    def read(self, size: int, /) -> bytes:
        return self._start.read(size) or read_some(self._file, size)


class _Counter:
    def __init__(self, file: Reader, on_read: Callable[[int], None]) -> None:
        self._file = file
        self._on_read = on_read

    def read(self, size: int, /) -> bytes:
        data = read_some(self._file, size)
        self._on_read(len(data))
        return data


class _Follower:
    """Waits for more at the end of a file that the caller opened."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def read(self, size: int, /) -> bytes:
        while not (data := self._file.read(size)):
            end = self._wait()
            if end is not None and end < self._file.tell():
                raise DecodeError(f"the file has shrunk to {end} bytes")
        return bytes(data)

    def _wait(self) -> int | None:
        """Returns the file's size, if that can be known."""
        time.sleep(_LOCAL_PAUSE)
        # A wrapper such as GzipFile has a descriptor too, but counts other bytes.
        raw = getattr(self._file, "raw", self._file)
        return os.fstat(raw.fileno()).st_size if isinstance(raw, io.FileIO) else None
