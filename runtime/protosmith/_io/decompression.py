"""Reading compressed streams, over files that need not seek or fill a read."""

from __future__ import annotations

import contextlib
import re
import sys
import zlib
from collections import deque
from typing import Any

from .._core import DecodeError, Reader, of_kind
from .compression import (
    MAGIC_SIZE,
    WINDOW_BITS,
    Compression,
    announced,
    wrong_compression,
    zstd_module,
)
from .files import read_some
from .framings import TFRECORD

_BLOCK = 1 << 16
# What a stream starts with. zlib's two bytes are too few to search for.
_MARKS = {"gzip": b"\x1f\x8b\x08", "zstd": b"\x28\xb5\x2f\xfd"}
_SKIPPABLE = re.compile(rb"(?s)[\x50-\x5f]\x2a\x4d\x18(.{4})")
_FOREIGN = {
    "bzip2": rb"BZh[1-9]1AY&SY",
    "xz": rb"\xfd7zXZ\0",
    "Snappy": rb"\xff\x06\0\0sNaPpY",
}
# Enough of a stream for some output: a block of Zstandard has up to 128 KiB.
_TRIAL = 3 * _BLOCK
# A stream that goes on so far past a mark, in bytes read or given, did not end there.
_DOUBT_IN, _DOUBT_OUT = 1 << 20, 1 << 25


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


def _new_stream(compression: str, salvage: bool) -> Any:
    if compression != "zstd":
        return _ZlibStream(compression, salvage)
    zstd = zstd_module()
    # The longest that `zstd --long` writes. Memory is used only as the data fills it.
    longest = 31 if sys.maxsize > 1 << 32 else 30
    options = {zstd.DecompressionParameter.window_log_max: longest}
    return zstd.ZstdDecompressor(options=options)


def skipped_size(start: bytes) -> int:
    """That of the skippable frame of Zstandard at the start, or 0."""
    found = _SKIPPABLE.match(start)
    return 8 + int.from_bytes(found[1], "little") if found else 0


def compression_of(start: bytes) -> Compression:
    """What a file that starts so is compressed with. A header alone may be a chance."""
    if size := skipped_size(start):
        after = start[size : size + 8]
        is_frame = after.startswith(_MARKS["zstd"]) or skipped_size(after)
        return "zstd" if is_frame or size == len(start) else None
    actual = announced(start)
    if actual == "zstd":
        return actual if start.startswith(_MARKS["zstd"]) else None
    if actual is None:
        return None
    stream = zlib.decompressobj(WINDOW_BITS[actual])
    try:
        stream.decompress(start[:512], 1 << 16)
    except zlib.error:
        return None
    return actual if actual == "gzip" or stream.eof or len(start) >= 64 else None


def still_compressed(start: bytes) -> DecodeError | None:
    """The error for a file that was taken for plain, if it is not."""
    if actual := compression_of(start):
        return wrong_compression(actual)
    for name, magic in _FOREIGN.items():
        if re.match(magic, start):
            reason = f"the data is {name}-compressed; decompress it first"
            return of_kind("compression", DecodeError(reason))
    return None


class Decompressor:
    """Reads streams that follow one another as one, as gzip and zstd do.

    What comes out just before damage may be wrong. `salvage` passes it on, for TFRecords,
    which have checksums of their own. With `resume` too, a read after the fault goes on at
    the next stream of records, such as one that was appended to half a stream.

    An error of the file's `read` loses nothing, so the call can be made again.
    """

    def __init__(
        self, file: Reader, compression: str, salvage: bool, resume: bool = False
    ) -> None:
        self._file = file
        self._compression = compression
        self._salvage = salvage
        self._error = zstd_module().ZstdError if compression == "zstd" else zlib.error
        self._mark = _MARKS.get(compression, b"") if salvage and resume else b""
        self.resumes = bool(self._mark)
        self._stream: Any = None
        self._pending = b""
        self._is_checked = self._is_lost = False
        # The stream's last bytes, in which a mark may begin. None before its first.
        self._last: bytes | None = None
        # A stream that was cut takes the next for more of itself, and gives nonsense or
        # even its records. So from a mark on, the input is kept, and the output is held
        # back, with how much input it had taken.
        self._kept: bytearray | None = None
        self._held: list[tuple[int, bytes]] = []
        self._held_size = 0
        self._ready: deque[bytes | DecodeError] = deque()

    def read(self, size: int, /) -> bytes:
        while not self._ready:
            if not self._in_stream():
                return b""
            self._advance(min(size, _BLOCK))
        data = self._ready.popleft()
        if isinstance(data, DecodeError):
            raise data
        if len(data) > size:
            self._ready.appendleft(data[size:])
        return data[:size]

    def _advance(self, size: int) -> None:
        stream = self._stream
        if stream.needs_input and not self._pending and not self._refill():
            return self._fail(self._fault("is cut short"))
        try:
            data = stream.decompress(self._piece() if stream.needs_input else b"", size)
        except self._error as error:
            return self._fail(self._refusal(str(error).rpartition(": ")[2]))
        if stream.eof:
            self._pending = stream.unused_data + self._pending
        if self._kept is None:
            self._ready += [data] if data else []
            return None
        self._held.append((len(self._kept), data))
        self._held_size += len(data)
        if stream.eof or len(self._kept) > _DOUBT_IN or self._held_size > _DOUBT_OUT:
            self._release(len(self._kept))

    def _piece(self) -> bytes:
        """The next input, which ends where another stream may start."""
        data, mark = self._pending, self._mark
        if not mark:
            self._pending = b""
            return data
        cut = data.find(mark, 1)
        piece, self._pending = (data, b"") if cut < 0 else (data[:cut], data[cut:])
        if self._last is None:
            self._last = piece[1:][1 - len(mark) :]
            return piece
        if self._kept is None and mark in self._last + piece[: len(mark)]:
            self._kept = bytearray(self._last)
        if self._kept is not None:
            self._kept += piece
        self._last = (self._last + piece[-len(mark) :])[1 - len(mark) :]
        return piece

    def _release(self, taken: int) -> None:
        """Give the output of the first `taken` bytes that were kept, and drop the rest."""
        self._ready += [data for end, data in self._held if data and end <= taken]
        self._kept, self._held, self._held_size = None, [], 0

    def _fail(self, fault: DecodeError) -> None:
        kept = bytes(self._kept or self._last or b"")
        self._pending = kept + self._pending
        start = self._pending.find(self._mark) if self._mark else -1
        while 0 <= start < len(kept) and self._starts_records(start) is False:
            start = self._pending.find(self._mark, start + 1)
        self._release(start if start >= 0 else len(kept))
        self._ready.append(fault)
        self._stream, self._is_lost = None, True

    def _starts_records(self, start: int) -> bool | None:
        """Whether a stream of TFRecords starts there. None if more input would tell."""
        data = self._pending[start : start + _TRIAL]
        stream = _new_stream(self._compression, salvage=True)
        try:
            plain = stream.decompress(data, _BLOCK)
        except self._error:
            return False
        if TFRECORD.find_header(plain, 0) is not None:
            return True
        is_open = stream.needs_input and not stream.eof and len(data) < _TRIAL
        return None if is_open else False

    def _find_stream(self) -> bool:
        mark, start, has_more = self._mark, 0, True
        while mark:
            if (start := self._pending.find(mark, start)) < 0:
                self._pending, start = self._pending[1 - len(mark) :], 0
                if not self._refill():
                    break
            elif verdict := self._starts_records(start):
                self._pending, self._is_lost = self._pending[start:], False
                return True
            elif verdict is None and has_more:
                self._pending, start = self._pending[start:], 0
                has_more = self._refill()
            else:
                start += 1
        return False

    def _refill(self) -> bool:
        data = read_some(self._file, _BLOCK)
        self._pending += data
        return bool(data)

    def _in_stream(self) -> bool:
        """Start the next stream if one has ended. False at the end of the file."""
        if self._stream is not None and not self._stream.eof:
            return True
        if not self._is_checked:
            self._check_header()
        if self._is_lost and not self._find_stream():
            return False
        # Archivers pad with zeros after a stream.
        while not (rest := self._pending.lstrip(b"\0")):
            self._pending = b""
            if not self._refill():
                return False
        self._pending, self._last = rest, None
        self._stream = _new_stream(self._compression, self._salvage)
        return True

    def _has(self, size: int) -> bool:
        while len(self._pending) < size and self._refill():
            pass
        return len(self._pending) >= size

    def _check_header(self) -> None:
        is_other = (
            self._has(MAGIC_SIZE) and announced(self._pending) != self._compression
        )
        if is_other:
            self._has(64)
        self._is_checked, start = True, self._pending
        if is_other and not (self._compression == "zstd" and skipped_size(start)):
            self._is_lost = True
            error = DecodeError(f"the data is not {self._compression}-compressed")
            if TFRECORD.length(start, 0) is not None:
                raise of_kind("compression", error)
            raise still_compressed(start) or error

    def _refusal(self, cause: str) -> DecodeError:
        if "Allocation error" in cause:
            raise MemoryError("no room for the window of this Zstandard stream")
        if "Dictionary mismatch" in cause:
            return of_kind("compression", self._fault("needs a dictionary to be read"))
        return self._fault(f"is damaged: {cause}")

    def _fault(self, what: str) -> DecodeError:
        return DecodeError(f"the {self._compression} stream {what}")
