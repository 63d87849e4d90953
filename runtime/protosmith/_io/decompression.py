"""Reading compressed streams, over files that need not seek or fill a read."""

from __future__ import annotations

import contextlib
import zlib
from typing import Any

from .._core import DecodeError, Reader, read_up_to
from .compression import (
    MAGIC_SIZE,
    WINDOW_BITS,
    announced,
    wrong_compression,
    zstd_module,
)
from .files import read_some

_BLOCK = 1 << 16


class _ZlibStream:
    """zlib's decompressor, with the interface that the newer ones have."""

    def __init__(self, compression: str, salvage: bool) -> None:
        self._stream = zlib.decompressobj(WINDOW_BITS[compression])
        self._salvage = salvage
        self._fault: zlib.error | None = None
        self.needs_input = True
        self.eof = False
        self.unused_data = b""

    def decompress(self, data: bytes, size: int) -> bytes:
        if self._fault:
            raise self._fault
        stream = self._stream
        data = stream.unconsumed_tail + data
        before = stream.copy() if self._salvage else None
        try:
            plain = stream.decompress(data, size)
        except zlib.error as error:
            self._fault, self.needs_input = error, False
            return self._up_to_fault(before, data)[:size] if before else b""
        self.needs_input = not stream.unconsumed_tail and len(plain) < size
        self.eof, self.unused_data = stream.eof, stream.unused_data
        return plain

    @staticmethod
    def _up_to_fault(stream: Any, data: bytes) -> bytes:
        """A call that fails keeps its output, so this repeats it a byte at a time."""
        plain = bytearray()
        with contextlib.suppress(zlib.error):
            for pos in range(len(data)):
                plain += stream.decompress(data[pos : pos + 1])
        return bytes(plain)


class Decompressor:
    """Reads streams that follow one another as one, as gzip and zstd do.

    What comes out just before damage may be wrong. `salvage` passes it on, for a reader
    with checksums of its own.
    """

    def __init__(self, file: Reader, compression: str, salvage: bool) -> None:
        self._file = file
        self._compression = compression
        self._salvage = salvage
        self._error = zstd_module().ZstdError if compression == "zstd" else zlib.error
        self._stream: Any = None
        self._pending = b""

    def read(self, size: int, /) -> bytes:
        while self._in_stream():
            stream = self._stream
            if stream.needs_input and not self._pending and not self._refill():
                raise self._fault("is cut short")
            try:
                data: bytes = stream.decompress(self._pending, min(size, _BLOCK))
            except self._error as error:
                cause = str(error).rpartition(": ")[2]
                raise self._fault(f"is damaged: {cause}") from None
            self._pending = stream.unused_data if stream.eof else b""
            if data:
                return data
        return b""

    def _refill(self) -> bool:
        self._pending = read_some(self._file, _BLOCK)
        return bool(self._pending)

    def _in_stream(self) -> bool:
        """Start the next stream if one has ended. False at the end of the file."""
        if self._stream is None:
            self._pending = read_up_to(self._file, MAGIC_SIZE)
            self._check_header()
        elif not self._stream.eof:
            return True
        # Archivers pad with zeros after a stream.
        while not (rest := self._pending.lstrip(b"\0")):
            if not self._refill():
                return False
        self._pending = rest
        if self._compression == "zstd":
            self._stream = zstd_module().ZstdDecompressor()
        else:
            self._stream = _ZlibStream(self._compression, self._salvage)
        return True

    def _check_header(self) -> None:
        actual = announced(self._pending)
        if len(self._pending) == MAGIC_SIZE and actual != self._compression:
            plain = f"the data is not {self._compression}-compressed"
            raise wrong_compression(actual) if actual else DecodeError(plain)

    def _fault(self, what: str) -> DecodeError:
        return DecodeError(f"the {self._compression} stream {what}")
