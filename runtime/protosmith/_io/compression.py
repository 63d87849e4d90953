"""gzip and zlib streams, over files that need not seek or fill a read."""

from __future__ import annotations

import contextlib
import io
import os
import zlib
from collections.abc import Iterator
from typing import Any, Literal, TypeAlias

from .._core import DecodeError, Reader, Writer, brief, of_kind, read_up_to, write_all
from . import files as _files

Compression: TypeAlias = Literal["gzip", "zlib"] | None

_WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "zlib": zlib.MAX_WBITS}
_BLOCK = 1 << 16


def chosen(place: object, compression: Compression) -> Compression:
    """The compression asked for, or else the one that a path's name implies."""
    if compression not in (None, *_WINDOW_BITS):
        found = brief(compression)
        raise ValueError(f"compression must be 'gzip', 'zlib' or None, got {found}")
    if compression is None and isinstance(place, (str, os.PathLike)):
        return "gzip" if os.fsdecode(place).lower().endswith(".gz") else None
    return compression


def announced(start: bytes) -> Compression:
    """The compression whose header these bytes start with. It words errors only."""
    if start.startswith(b"\x1f\x8b"):
        return "gzip"
    if len(start) < 2 or start[0] & 0x8F != 0x08:
        return None
    return "zlib" if int.from_bytes(start[:2]) % 31 == 0 else None


def advice(actual: Compression) -> str:
    return f"the data is {actual}-compressed; set compression to {actual!r}"


def wrong_compression(actual: Compression, offset: int | None = None) -> DecodeError:
    return of_kind("compression", DecodeError(advice(actual), offset=offset))


@contextlib.contextmanager
def decompressing(source: _files.Source, compression: Compression) -> Iterator[Reader]:
    with _files.reading(source) as file:
        if compression is not None:
            yield io.BufferedReader(_Inflater(file, compression), _BLOCK)
            return
        try:
            yield file
        except DecodeError as error:
            if error._kind != "compression" and _is_gzip_file(source):
                raise wrong_compression("gzip", offset=0) from None
            raise


def _is_gzip_file(source: _files.Source) -> bool:
    """Only a regular file can be looked at again, after reading it has failed."""
    if not isinstance(source, (str, os.PathLike)) or not os.path.isfile(source):
        return False
    with open(source, "rb") as file:
        return file.read(3) == b"\x1f\x8b\x08"


@contextlib.contextmanager
def compressing(target: _files.Target, compression: Compression) -> Iterator[Writer]:
    with _files.writing(target) as file:
        if compression is None:
            yield file
        else:
            deflater = _Deflater(file, compression)
            yield deflater
            deflater.finish()


class _Inflater(io.RawIOBase):
    """Reads streams that follow one another as one, as gzip does."""

    def __init__(self, file: Reader, compression: str) -> None:
        self._file = file
        # `read` would wait for a whole block from a pipe.
        self._read = getattr(file, "read1", file.read)
        self._compression = compression
        self._stream: Any = None
        self._pending = b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while self._in_stream():
            stream = self._stream
            try:
                data = stream.decompress(self._pending, len(buffer))
            except zlib.error as error:
                cause = str(error).rpartition(": ")[2]
                raise self._fault(f"is damaged: {cause}") from None
            self._pending = stream.unused_data if stream.eof else stream.unconsumed_tail
            if data:
                buffer[: len(data)] = data
                return len(data)
            if not stream.eof and not self._refill():
                raise self._fault("is cut short")
        return 0

    def _refill(self) -> bool:
        more = self._read(_BLOCK) or read_up_to(self._file, 1)
        self._pending += more
        return bool(more)

    def _in_stream(self) -> bool:
        """Start the next stream if one has ended. False at the end of the file."""
        if self._stream is None:
            self._pending = read_up_to(self._file, 2)
            self._check_header()
        elif not self._stream.eof:
            return True
        # Archivers pad with zeros after a stream.
        while not (rest := self._pending.lstrip(b"\0")):
            self._pending = b""
            if not self._refill():
                return False
        self._pending = rest
        self._stream = zlib.decompressobj(_WINDOW_BITS[self._compression])
        return True

    def _check_header(self) -> None:
        actual = announced(self._pending)
        if len(self._pending) == 2 and actual != self._compression:
            plain = f"the data is not {self._compression}-compressed"
            raise wrong_compression(actual) if actual else DecodeError(plain)

    def _fault(self, what: str) -> DecodeError:
        return DecodeError(f"the {self._compression} stream {what}")


class _Deflater:
    def __init__(self, file: Writer, compression: str) -> None:
        self._file = file
        self._stream = zlib.compressobj(wbits=_WINDOW_BITS[compression])

    def write(self, data: bytes, /) -> None:
        if packed := self._stream.compress(data):
            write_all(self._file, packed)

    def finish(self) -> None:
        write_all(self._file, self._stream.flush())
