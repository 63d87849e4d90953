"""Finding the records in a stream of bytes, and the way on after damage."""

from __future__ import annotations

from array import array
from collections.abc import Generator, Iterator
from typing import TypeVar, cast

from .._core import DecodeError
from .._engine import native
from .blocks import Block, Damage, Frame, framing_error
from .compression import announced
from .decompression import still_compressed
from .framings import TFRECORD, Framing, check_size, cut_short
from .opening import Input
from .read_buffer import ReadBuffer
from .recovery import Recovery, is_boundary

_T = TypeVar("_T")

_SKIPPED = "the rest of the file is skipped"
_RESUMED = "reading goes on at the next stream, if the file has one"
_NO_MARKS = f"this framing has no marks to find the next record by, so {_SKIPPED}"
_MISMATCH = "the content does not match its checksum"
# So much of a file's start tells whether it is compressed.
_START = 512
# Where halves of records overlap, each claims bytes that others have claimed. Once
# checksums have been taken in vain so many times over, a long record with frames inside
# gets one only if a header follows it; and then, not at all.
_WARY, _SPENT, _LONG = 4, 64, 1 << 10


class Scanner:
    """One file's records and faults, in order. Nothing is read before it is asked for.

    `exact` reads no byte past the record at hand. `first` is the number of the record
    where reading begins, or None if that is in the middle of the file.
    """

    def __init__(
        self,
        plain: Input,
        framing: Framing,
        limit: int,
        shard: str | None,
        *,
        exact: bool = False,
        first: int | None = 0,
    ) -> None:
        self._window = ReadBuffer(plain, exact)
        self._recovery = Recovery(self._window, limit)
        self._input = plain
        self._framing = framing
        self._limit = limit
        self._shard = shard
        self._number = first
        self._start = b""
        self._is_at_start = first == 0
        self._was_checked = False
        # Whether no more is to come of this file.
        self.is_ended = False

    def items(self) -> Iterator[Block | Damage]:
        return cast(Iterator[Block | Damage], self.steps())

    def steps(self) -> Iterator[Block | Damage | None]:
        """The items, and None each time that a growing file has no more yet."""
        window, is_in_damage = self._window, False
        while not self.is_ended and (item := (yield from self._next())) is not None:
            if isinstance(item, Block):
                is_in_damage = False
                yield item
                continue
            # With no record between them, halves that overlap are one damaged stretch.
            is_news = not is_in_damage or window.position >= self._recovery.overlap_end
            if is_news or item.ending or self._is_too_long():
                yield item
            is_in_damage = True
            if self._framing is not TFRECORD or (item.ending and not window.fault):
                break
            self._count(1)
            yield from self._recovery.pass_damage(self._was_checked)
            window.is_patient = True
            if item.ending and not window.left:
                if not self._input.resumes:
                    break
                window.fault = None
        self.is_ended = True

    def stop_waiting(self, is_final: bool) -> None:
        """A growing file has long been still, or `is_final` and will not grow again."""
        if is_final or (self._framing is TFRECORD and self._recovery.is_overtaken()):
            self._window.is_patient = False

    def plain_records(self, cls: type[_T], depth: int) -> Iterator[_T]:
        """After a block, spares an exact reader one for each sound record that follows.

        `read_record` gives a record's size in the file and its value, or else the bytes
        that it has read, which are left for `items`.
        """
        window, framing, limit = self._window, self._framing, self._limit
        if not native or window.left or framing.code is None:
            return
        read_record, read, code = native.read_record, window.file.read, framing.code
        count, end = 0, window.offset + window.pos
        try:
            while isinstance(
                found := read_record(code, read, limit, cls, depth), tuple
            ):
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
        error = None if self._framing is TFRECORD else still_compressed(self._start)
        if error is None:
            return None
        error = framing_error(error, None, self._input.offset, self._shard)
        return Damage(error, ending=_SKIPPED)

    def _next(self) -> Generator[None, None, Block | Damage | None]:
        window, framing = self._window, self._framing
        self._was_checked = False
        if window.left < framing.header_size:
            yield from window.need(framing.header_size)
            if not (window.left or window.fault):
                return None
        is_wary = self._recovery.waste > _WARY
        limit = min(self._limit, _LONG) if is_wary else self._limit
        spans = framing.split(window.data, window.pos, limit)
        damage = None if spans else (yield from self._complete(is_wary))
        if self._is_at_start:
            self._start, self._is_at_start = window.data[:_START], False
        if damage:
            return self.misread() or damage
        if not spans and is_wary:
            spans = yield from self._wary_spans()
        elif not spans:
            self._was_checked = True
            spans = framing.split(window.data, window.pos, self._limit)
        if spans and spans[-1] - spans[-2] == 8 and self._is_next_header(spans[-2]):
            spans = spans[:-2]
        if not spans:
            return self._damage(DecodeError(_MISMATCH), self._remains())
        block = Block(window.data, spans, window.offset, self._number, self._shard)
        window.pos = spans[-1] + framing.trailer_size
        self._count(len(block))
        return block

    def _wary_spans(self) -> Generator[None, None, memoryview]:
        """Those of the next record alone, if it is worth its checksum and agrees."""
        window, spans = self._window, array("q")
        size = TFRECORD.overhead + (TFRECORD.length(window.data, window.pos) or 0)
        if self._inner_header(size) is not None:
            yield from window.need(size + TFRECORD.header_size)
            is_followed = is_boundary(window.data, window.pos + size)
            if self._recovery.waste > _SPENT or not is_followed:
                return memoryview(spans)
        self._was_checked = True
        content = window.pos + TFRECORD.header_size, window.pos + size - 4
        spans.extend(content if TFRECORD.is_sound(window.data, *content) else ())
        return memoryview(spans)

    def _is_next_header(self, content: int) -> bool:
        """A header passes for the content and checksum of a half that claims eight bytes."""
        data, after = self._window.data, content + TFRECORD.header_size
        if self._framing is not TFRECORD or after + TFRECORD.header_size > len(data):
            return False
        length = TFRECORD.length(data, content) or 0
        return not is_boundary(data, after) and TFRECORD.is_sound(
            data, after, after + length
        )

    def _inner_header(self, size: int) -> int | None:
        window = self._window
        return TFRECORD.find_header(window.data, window.pos + 1, stop=window.pos + size)

    def _is_too_long(self) -> bool:
        window = self._window
        return (TFRECORD.length(window.data, window.pos) or 0) > self._limit

    def _count(self, records: int) -> None:
        if self._number is not None:
            self._number += records

    def _complete(self, is_wary: bool) -> Generator[None, None, Damage | None]:
        """Read all of the next record, or tell why that cannot be done."""
        window, framing = self._window, self._framing
        try:
            while not (header := framing.header(window.data, window.pos)):
                if not (yield from window.need(window.left + 1)):
                    return self._bad_header(framing.cut_header(window.left), True)
        except DecodeError as error:
            return self._bad_header(error, False)
        try:
            check_size(header[1], self._limit)
        except DecodeError as error:
            start = window.offset + window.pos + header[0]
            return self._damage(error, (self._number, start, b""))
        size = header[1] + framing.trailer_size
        if is_wary:
            window.fill_ahead(header[0] + size + TFRECORD.header_size)
        if (yield from window.need(header[0] + size)):
            return None
        return self._cut(cut_short(size, window.left - header[0]), self._remains())

    def _remains(self) -> Frame | None:
        window = self._window
        header_size, size = self._framing.header(window.data, window.pos) or (0, 0)
        start = window.pos + header_size
        stop = start + size
        if window.position < self._recovery.overlap_end:
            stop = self._inner_header(size) or stop
        return self._number, window.offset + start, window.data[start:stop]

    def _bad_header(self, error: DecodeError, is_cut: bool) -> Damage:
        window = self._window
        header = window.data[window.pos : window.pos + TFRECORD.header_size]
        is_first = self._framing is TFRECORD and self._number == 0
        if is_first and (is_cut or TFRECORD.mended_length(header) is None):
            if announced(header):
                window.fill(_START)
                window.gather()
            if cause := still_compressed(window.data[window.pos :]):
                return self._damage(cause, None, _SKIPPED)
            if not is_cut:
                error._add_to_reason(", so this may not be a TFRecord file")
        return self._cut(error, None) if is_cut else self._damage(error, None)

    def _cut(self, error: DecodeError, remains: Frame | None) -> Damage:
        if fault := self._window.fault:
            ending = _RESUMED if self._input.resumes else _SKIPPED
            # Records inside a half may come between two meetings with one fault.
            return self._damage(fault._recast(DecodeError), remains, ending)
        return self._damage(error, remains)

    def _damage(
        self, error: DecodeError, remains: Frame | None, ending: str = ""
    ) -> Damage:
        start = self._window.offset + self._window.pos
        if not ending and self._framing is not TFRECORD:
            ending = _NO_MARKS
        error = framing_error(error, self._number, start, self._shard)
        return Damage(error, remains, ending)
