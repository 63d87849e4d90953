"""The types of buffers and binary files, and whole reads and writes of such files."""

from __future__ import annotations

import errno
import io
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

    Buffer: TypeAlias = ReadableBuffer
else:
    Buffer = bytes | bytearray | memoryview

CHUNK = 1 << 20
LONGEST_VARINT = 10


class Reader(Protocol):
    def read(self, size: int, /) -> bytes | None: ...


class Writer(Protocol):
    def write(self, data: bytes, /) -> object: ...


def write_all(file: Any, data: bytes) -> None:
    """Raw files and sockets may take only part of what they are given."""
    if (written := file.write(data)) == len(data):
        return
    rest = memoryview(data)
    while type(written) is int and written < len(rest):
        rest = rest[written:]
        written = file.write(rest)
    if written is None and isinstance(file, io.RawIOBase):
        raise _would_block()


def _would_block() -> BlockingIOError:
    return BlockingIOError(errno.EAGAIN, "the file is not ready; use a blocking one")


def read_up_to(file: Reader, size: int) -> bytes:
    """Read `size` bytes, or all that are left. Memory grows only as they arrive."""
    chunks = []
    while size > 0:
        chunk = file.read(min(size, CHUNK))
        if chunk is None:
            raise _would_block()
        if isinstance(chunk, str):
            raise TypeError("expected a binary file, got a text one")
        if not chunk:
            break
        chunks.append(chunk)
        size -= len(chunk)
    return b"".join(chunks)
