"""gzip, zlib and Zstandard streams, over files that need not seek or fill a read."""

from __future__ import annotations

import contextlib
import importlib
import re
import sys
import zlib
from typing import Any, Literal, TypeAlias

from .._core import (
    DecodeError,
    Reader,
    Writer,
    brief,
    needs_extra,
    of_kind,
    read_up_to,
    write_all,
)
from .files import read_some

Compression: TypeAlias = Literal["gzip", "zlib", "zstd"] | None

COMPRESSIONS = ("gzip", "zlib", "zstd")
MAGIC_SIZE = 4

_WINDOW_BITS = {"gzip": 16 + zlib.MAX_WBITS, "zlib": zlib.MAX_WBITS}
# A frame, and the skippable frame that pzstd writes first.
_ZSTD_MAGIC = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
_ENDINGS: dict[str, Compression] = {".gz": "gzip", ".zst": "zstd"}
_SHARD_NUMBER = re.compile(r"-\d+-of-\d+$")
_BLOCK = 1 << 16


def checked(compression: Compression) -> Compression:
    if compression not in (None, *COMPRESSIONS):
        raise ValueError(
            "compression must be 'gzip', 'zlib', 'zstd' or None, "
            f"got {brief(compression)}"
        )
    return compression


def by_ending(name: str) -> Compression:
    return _ENDINGS.get(name[name.rfind(".") :].lower())


def by_shard_name(name: str) -> Compression:
    """As `by_ending`, but a shard's number may follow the ending."""
    return by_ending(_SHARD_NUMBER.sub("", name))


def bare_name(name: str) -> str:
    """In lower case, and without a shard's number or the ending of a compression."""
    name = _SHARD_NUMBER.sub("", name.lower())
    return _SHARD_NUMBER.sub("", name.rpartition(".")[0]) if by_ending(name) else name


def announced(start: bytes) -> Compression:
    """The compression whose header these bytes start with. zlib's is easily a chance."""
    if start.startswith(b"\x1f\x8b"):
        return "gzip"
    if start.startswith(_ZSTD_MAGIC):
        return "zstd"
    if len(start) < 2 or start[0] & 0x8F != 0x08:
        return None
    return "zlib" if int.from_bytes(start[:2]) % 31 == 0 else None


def surely_announced(start: bytes) -> Compression:
    is_sure = start.startswith((b"\x1f\x8b\x08", *_ZSTD_MAGIC))
    return announced(start) if is_sure else None


def wrong_compression(actual: Compression, offset: int | None = None) -> DecodeError:
    advice = f"the data is {actual}-compressed; set compression to {actual!r}"
    return of_kind("compression", DecodeError(advice, offset=offset))


def _zstd() -> Any:
    if sys.version_info >= (3, 14):
        return importlib.import_module("compression.zstd")
    with needs_extra("zstd", "Zstandard compression"):
        return importlib.import_module("backports.zstd")


class _ZlibStream:
    """zlib's decompressor, with the interface that the newer ones have."""

    def __init__(self, compression: str, salvage: bool) -> None:
        self._stream = zlib.decompressobj(_WINDOW_BITS[compression])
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
        self._error = _zstd().ZstdError if compression == "zstd" else zlib.error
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
            self._stream = _zstd().ZstdDecompressor()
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


class Compressor:
    def __init__(self, file: Writer, compression: str) -> None:
        self._file = file
        if compression == "zstd":
            zstd = _zstd()
            options = {zstd.CompressionParameter.checksum_flag: 1}
            self._stream = zstd.ZstdCompressor(options=options)
        else:
            self._stream = zlib.compressobj(wbits=_WINDOW_BITS[compression])

    def write(self, data: bytes, /) -> None:
        if packed := self._stream.compress(data):
            write_all(self._file, packed)

    def finish(self) -> None:
        write_all(self._file, self._stream.flush())
