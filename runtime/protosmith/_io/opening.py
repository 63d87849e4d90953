"""A shard's plain bytes: decompressed, and waited for if the file is growing."""

from __future__ import annotations

import contextlib
import io
import os
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .._core import DecodeError, Reader, read_up_to
from .compression import MAGIC_SIZE, Compression, by_ending, surely_announced
from .decompression import Decompressor
from .files import position, read_some
from .remote import RemoteFile
from .shards import BUFFERS, Shard

# Seconds between looks at a file that has nothing new.
_LOCAL_PAUSE, _REMOTE_PAUSE = 0.05, 1.0


class Input(NamedTuple):
    file: Reader
    # Where in the file reading begins. Decompressed bytes count from 0.
    offset: int = 0
    is_compressed: bool = False


@contextlib.contextmanager
def opened(
    shard: Shard,
    compression: Compression,
    *,
    follow: bool = False,
    salvage: bool = False,
    on_read: Callable[[int], None] | None = None,
) -> Iterator[Input]:
    """`on_read` is told the size of each piece as stored. `salvage` is Decompressor's."""
    with shard.open() as file:
        offset = position(file) if shard.is_borrowed else 0
        if follow and not isinstance(shard.place, BUFFERS) and _can_grow(file):
            file = _Follower(file)
        if on_read:
            file = _Counter(file, on_read)
        actual = shard.compression(compression)
        # Release 0.1.0 compressed by a final `.gz` alone, and left other names plain.
        if actual and not compression and by_ending(shard.name or "") != "gzip":
            file = Replay(read_up_to(file, MAGIC_SIZE), file)
            actual = actual if surely_announced(file.start) else None
        if actual:
            yield Input(Decompressor(file, actual, salvage), is_compressed=True)
        else:
            yield Input(file, offset)


class Replay:
    """A file whose first bytes have been taken already."""

    def __init__(self, start: bytes, file: Reader) -> None:
        self.start = self._unread = start
        self._file = file

    def read(self, size: int, /) -> bytes:
        data, self._unread = self._unread[:size], self._unread[size:]
        return data or read_some(self._file, size)


class _Counter:
    def __init__(self, file: Reader, on_read: Callable[[int], None]) -> None:
        self._file = file
        self._on_read = on_read

    def read(self, size: int, /) -> bytes:
        data = read_some(self._file, size)
        self._on_read(len(data))
        return data


def _can_grow(file: Any) -> bool:
    """The end of a pipe or a socket is final."""
    return isinstance(file, RemoteFile) or (
        hasattr(file, "seekable") and file.seekable()
    )


class _Follower:
    """Waits at the end of a file for more."""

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
        if isinstance(self._file, RemoteFile):
            time.sleep(_REMOTE_PAUSE)
            self._file.reopen()
            return self._file.size
        time.sleep(_LOCAL_PAUSE)
        # A wrapper such as GzipFile has a descriptor too, but counts other bytes.
        raw = getattr(self._file, "raw", self._file)
        return os.fstat(raw.fileno()).st_size if isinstance(raw, io.FileIO) else None
