"""Writing to a file that the caller opened, and that cannot be replaced.

Half a record or half a compressed stream hides all that is appended after it. So a
stream is ended even when the records fail, and a half is cut off when the file itself
does. Each `write` here must be given whole records.
"""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterator
from typing import Any

from .._core import write_all
from .compression import Compressor
from .files import position

# Of compressed bytes, in each of the streams that are appended.
_PIECE = 1 << 20
_BUFFERED = (io.BufferedWriter, io.BufferedRandom)


@contextlib.contextmanager
def whole_writes(file: Any) -> Iterator[None]:
    """A file in append mode takes all of each write, or none of it.

    This steps in below its buffer, which passes on whole writes, so the speed stays.
    """
    raw = file.raw if type(file) in _BUFFERED else file
    if not (type(raw) is io.FileIO and "a" in raw.mode and raw.seekable()):
        yield
        return
    write = vars(raw).setdefault("write", _WholeWrite(raw))
    users = getattr(write, "users", [None])
    users.append(None)
    try:
        yield
    finally:
        users.pop()
        # Other threads may be writing to it too.
        if not users:
            try:
                # The buffer keeps what the disk refused, and would write half of it.
                if write.was_refused:
                    vars(raw)["write"] = len
                    file.flush()
            finally:
                vars(raw).pop("write", None)


class _WholeWrite:
    def __init__(self, raw: io.FileIO) -> None:
        self._raw = raw
        self.users: list[None] = []
        self.was_refused = False

    def __call__(self, data: bytes, /) -> int:
        raw, sizes = self._raw, list[int]()
        try:
            while (written := sum(sizes)) < len(data):
                # One call, so that no interrupt comes between a write and its count.
                sizes.extend(map(io.FileIO.write, [raw], [data[written:]]))
            self.was_refused = False
            return written
        except BaseException:
            self.was_refused = True
            with contextlib.suppress(OSError):
                if sizes:
                    raw.seek(raw.truncate(raw.tell() - sum(sizes)))
            raise


class CompressedAppender:
    """Streams that follow one another read as one. What is appended goes out as whole
    streams, each in one write, so that a writer that is killed leaves no half either.
    """

    def __init__(self, file: Any, compression: str) -> None:
        self._given = self._file = file
        # A buffer would keep what the disk refused, and write it after the cut.
        if type(file) in _BUFFERED:
            file.flush()
            self._file = file.raw
        # Other readers of zlib stop at the end of the first stream.
        is_log = "a" in str(getattr(file, "mode", "")) and compression != "zlib"
        self._is_in_pieces = is_log or position(file) > 0
        self._compression = compression
        self._packed = io.BytesIO()
        self._stream: Compressor | None = Compressor(self._packed, compression)
        # Where the stream that is half written starts, if the file can be cut there.
        self._start: int | None = None
        self._is_begun = False
        self._is_broken = False

    def write(self, data: bytes, /) -> None:
        self._is_broken = True
        self._stream = self._stream or Compressor(self._packed, self._compression)
        self._stream.write(data)
        if not self._is_in_pieces:
            self._send()
        elif self._packed.tell() >= _PIECE:
            self._end_stream()
        self._is_broken = False

    def finish(self) -> None:
        """Leave whole streams, after a failure too."""
        try:
            if not self._is_broken:
                self._end_stream()
        finally:
            with contextlib.suppress(OSError):
                if self._start is not None:
                    self._file.truncate(self._start)
                    self._file.seek(self._start)
                # A buffer learns its file's position again by being asked for it.
                position(self._given)

    def _end_stream(self) -> None:
        if self._stream:
            self._stream.finish()
            self._send()
            self._stream, self._start, self._is_begun = None, None, False

    def _send(self) -> None:
        if not self._is_begun:
            self._start, self._is_begun = self._end_of_file(), True
        if data := self._packed.getvalue():
            self._packed.seek(0)
            self._packed.truncate()
            write_all(self._file, data)

    def _end_of_file(self) -> int | None:
        """None unless the next bytes go there, for a cut must take nothing else."""
        file = self._file
        with contextlib.suppress(AttributeError, OSError, ValueError):
            if hasattr(file, "truncate"):
                here, end = file.tell(), int(file.seek(0, io.SEEK_END))
                if here == end or "a" in str(getattr(file, "mode", "")):
                    return end
                file.seek(here)
        return None
