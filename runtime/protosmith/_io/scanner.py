"""Finding the records in a stream of bytes, and the way on after damage."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeVar

from .._core import CHUNK, DecodeError, read_up_to
from .._engine import native
from .blocks import Block, Damage, Frame, framing_error
from .compression import MAGIC_SIZE, announced, surely_announced, wrong_compression
from .files import read_some
from .framings import TFRECORD, Framing, check_size, cut_short
from .opening import Input

_T = TypeVar("_T")

BLOCK_SIZE = 1 << 18

_SKIPPED = "the rest of the file is skipped"
_NO_MARKS = f"this framing has no marks to find the next record by, so {_SKIPPED}"


class _Window:
    """The part of a stream that has been read and not yet passed."""

    def __init__(self, source: Input, exact: bool) -> None:
        self.file = source.file
        self._exact = exact
        self.data = b""
        self.pos = 0
        # Where `data` starts in the file.
        self.offset = source.offset
        # What ended the stream early, such as damage to its compression.
        self.fault: DecodeError | None = None
        # Where in the file the last search inside a damaged record ended.
        self.searched = 0

    @property
    def left(self) -> int:
        return len(self.data) - self.pos

    def restart(self, data: bytes) -> None:
        """Let go of what has been passed. `data` is what follows that."""
        self.offset += self.pos
        self.data, self.pos = data, 0

    def fill(self, size: int) -> bool:
        """Have `size` bytes from `pos` on, if the stream does."""
        missing = size - self.left
        if missing <= 0:
            return True
        chunks = [self.data[self.pos :]] if self.left else []
        while missing > 0 and (chunk := self._read(min(missing, CHUNK))):
            chunks.append(chunk)
            missing -= len(chunk)
        self.restart(b"".join(chunks))
        return missing <= 0

    def skip(self, size: int) -> None:
        """Pass `size` bytes, or all that there are, without holding them."""
        while size and self.fill(min(size, BLOCK_SIZE)):
            step = min(size, self.left)
            self.pos += step
            size -= step
        if size:
            self.pos = len(self.data)

    def _read(self, needed: int) -> bytes:
        if self.fault is None:
            try:
                if self._exact:
                    return read_up_to(self.file, needed)
                return read_some(self.file, max(needed, BLOCK_SIZE))
            except DecodeError as error:
                self.fault = error
        return b""


class Scanner:
    """One file's records and faults, in order. Nothing is read before it is asked for.

    `exact` reads no byte past the record at hand. `first` is the number of the record
    where reading begins, or None if that is in the middle of the file.
    """

    def __init__(
        self,
        source: Input,
        framing: Framing,
        limit: int,
        shard: str | None,
        *,
        exact: bool = False,
        first: int | None = 0,
    ) -> None:
        self._window = _Window(source, exact)
        self._source = source
        self._framing = framing
        self._limit = limit
        self._shard = shard
        self._number = first
        self._magic = b""

    def items(self) -> Iterator[Block | Damage]:
        while (item := self._next()) is not None:
            yield item
            if isinstance(item, Damage) and not self._recover(item):
                return

    def plain_records(self, cls: type[_T], depth: int) -> Iterator[_T]:
        """After a block, spares an exact reader one for each sound record that follows.

        `read_record` gives a record's size in the file and its value, or else the bytes
        that it has read, which are left for `items`.
        """
        window, framing, limit = self._window, self._framing, self._limit
        if not native or window.left:
            return
        read_record, read, code = native.read_record, window.file.read, framing.code
        count, end = 0, window.offset + window.pos
        try:
            while type(found := read_record(code, read, limit, cls, depth)) is tuple:
                size, record = found
                end += size
                count += 1
                yield record
        except DecodeError as error:
            found, window.fault = b"", error
        window.offset, window.data, window.pos = end, found, 0
        self._count(count)

    def misread(self) -> Damage | None:
        """After a fault: its true cause, if the file turns out to be compressed."""
        actual = None if self._framing is TFRECORD else surely_announced(self._magic)
        if actual is None:
            return None
        error = wrong_compression(actual)
        error = framing_error(error, None, self._source.offset, self._shard)
        return Damage(error, ending=_SKIPPED)

    def _next(self) -> Block | Damage | None:
        window, framing = self._window, self._framing
        if not window.fill(framing.header_size) and not (window.left or window.fault):
            return None
        spans = framing.split(window.data, window.pos, self._limit)
        damage = None if spans else self._complete()
        if window.offset == self._source.offset:
            self._magic = window.data[:MAGIC_SIZE]
        if damage:
            return self.misread() or damage
        spans = spans or framing.split(window.data, window.pos, self._limit)
        if not spans:
            reason = "the content does not match its checksum"
            return self._damage(DecodeError(reason), self._remains())
        block = Block(window.data, spans, window.offset, self._number, self._shard)
        window.pos = spans[-1] + framing.trailer_size
        self._count(len(block))
        return block

    def _count(self, records: int) -> None:
        if self._number is not None:
            self._number += records

    def _complete(self) -> Damage | None:
        """Read all of the next record, or tell why that cannot be done."""
        window, framing = self._window, self._framing
        try:
            while not (header := framing.header(window.data, window.pos)):
                if not window.fill(window.left + 1):
                    return self._bad_header(framing.cut_header(window.left), True)
        except DecodeError as error:
            return self._bad_header(error, False)
        try:
            check_size(header[1], self._limit)
        except DecodeError as error:
            start = window.offset + window.pos + header[0]
            return self._damage(error, (self._number, start, b""))
        size = header[1] + framing.trailer_size
        if window.fill(header[0] + size):
            return None
        return self._cut(cut_short(size, window.left - header[0]), self._remains())

    def _remains(self) -> Frame | None:
        window = self._window
        header_size, size = self._framing.header(window.data, window.pos) or (0, 0)
        start = window.pos + header_size
        return self._number, window.offset + start, window.data[start : start + size]

    def _bad_header(self, error: DecodeError, is_cut: bool) -> Damage:
        window = self._window
        header = window.data[window.pos : window.pos + TFRECORD.header_size]
        is_first = self._framing is TFRECORD and self._number == 0
        if is_first and (is_cut or TFRECORD.mended_length(header) is None):
            if actual := announced(header):
                return self._damage(wrong_compression(actual), None, _SKIPPED)
            error._reason += "" if is_cut else ", so this may not be a TFRecord file"
        return self._cut(error, None) if is_cut else self._damage(error, None)

    def _cut(self, error: DecodeError, remains: Frame | None) -> Damage:
        if fault := self._window.fault:
            return self._damage(fault, remains, _SKIPPED)
        return self._damage(error, remains)

    def _damage(
        self, error: DecodeError, remains: Frame | None, ending: str = ""
    ) -> Damage:
        start = self._window.offset + self._window.pos
        if not ending and self._framing is not TFRECORD:
            ending = _NO_MARKS
        error = framing_error(error, self._number, start, self._shard)
        return Damage(error, remains, ending)

    def _recover(self, damage: Damage) -> bool:
        """Move past a damaged TFRecord. False if nothing can follow it."""
        if damage.ending:
            return False
        self._count(1)
        window = self._window
        header = window.data[window.pos : window.pos + TFRECORD.header_size]
        if len(header) < TFRECORD.header_size:
            return False
        # Knowing the length keeps frames inside the content from passing as records.
        length = TFRECORD.length(header, 0)
        if length is None:
            length = TFRECORD.mended_length(header)
        if length is None:
            _find_header(window, self._limit)
        elif length > self._limit:
            window.skip(length + TFRECORD.overhead)
        else:
            _pass_record(window, length + TFRECORD.overhead)
        return True


def _find_header(window: _Window, limit: int) -> None:
    window.pos += 1
    while (found := TFRECORD.find_header(window.data, window.pos, limit)) is None:
        window.pos = max(window.pos, len(window.data) - TFRECORD.header_size + 1)
        left = window.left
        # No record is shorter, so an exact reader does not go past the one it finds.
        if not window.fill(TFRECORD.overhead) and window.left == left:
            window.pos = len(window.data)
            return
    window.pos = found


def _pass_record(window: _Window, size: int) -> None:
    """Go to the end of a damaged record, or to where others have taken its place.

    That happens when a writer dies in mid-record and another appends. Their records run
    on to the claimed end, which frames that are part of the content never do.
    """
    window.fill(size + TFRECORD.header_size)
    data, end = window.data, window.pos + size
    pos, window.pos = window.pos, min(end, len(data))
    # Each byte is searched once, or records that overlap would take quadratic time.
    if end > len(data) or window.offset + pos < window.searched:
        return
    window.searched = window.offset + end
    after_end = data[end : end + TFRECORD.header_size]
    is_boundary = not after_end or TFRECORD.find_header(after_end, 0) == 0
    while (first := TFRECORD.find_header(data, pos + 1)) is not None and first < end:
        after = first
        while after < end and (length := TFRECORD.length(data, after)) is not None:
            pos, after = after, after + length + TFRECORD.overhead
        if after == end or (after > end and not is_boundary):
            window.pos = first
            return
