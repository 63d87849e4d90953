"""The way on after a damaged TFRecord.

Sound frames within the length that it claims are of two kinds. If its writer died and
another appended, they are the file's next records. Or they are part of its content.
Generators here yield while a growing file has too little.
"""

from __future__ import annotations

from collections.abc import Generator
from typing import NamedTuple, TypeAlias

from .._core import LONGEST_VARINT, DecodeError, wire
from .framings import TFRECORD
from .read_buffer import BLOCK_SIZE, ReadBuffer

Waiting: TypeAlias = Generator[None, None, None]

_HEADER, _TRAILER = TFRECORD.header_size, TFRECORD.trailer_size
# Of a record above the limit, this much may still be held to see where it really ends.
_LEAST_HELD = 1 << 26
# So many fields of a message are passed in search of the one that holds frames.
_MOST_FIELDS = 200


class _Run(NamedTuple):
    """Sound headers, each where the length of the one before it says."""

    first: int
    last: int
    # Where the last one says that its record ends.
    after: int

    def reaches(self, end: int) -> bool:
        """Appended records run on to a claimed end, which those of the content never do."""
        # What looks like a header there may be the content of a record of eight bytes.
        is_eight = self.last + _HEADER == end == self.after - _HEADER
        return (
            self.after == end or is_eight or self.first < self.last < end < self.after
        )


def is_boundary(data: bytes, pos: int) -> bool:
    return pos == len(data) or TFRECORD.find_header(data, pos, stop=pos + 1) == pos


def _run_from(data: bytes, first: int, stop: int) -> _Run:
    last = after = first
    while after < stop and (length := TFRECORD.length(data, after)) is not None:
        last, after = after, after + length + TFRECORD.overhead
    return _Run(first, last, after)


def _runs(data: bytes, start: int, stop: int) -> Generator[_Run, None, None]:
    while (first := TFRECORD.find_header(data, start, stop=stop)) is not None:
        yield (run := _run_from(data, first, stop))
        start = run.last + 1


def _holder_end(data: bytes, start: int, stop: int, first: int) -> int | None:
    """Where the content ends, or the field in it, that begins exactly at `first`."""
    try:
        for _ in range(_MOST_FIELDS):
            if not 0 <= start < first:
                break
            key, start = wire.read_varint(data, start, first, LONGEST_VARINT)
            if key & 7 in (1, 5):
                start += 8 if key & 7 == 1 else 4
            elif key & 7 in (0, 2):
                size, start = wire.read_varint(data, start, first, LONGEST_VARINT)
                if key & 7 == 2 and start + size <= first:
                    start += size
                elif key & 7 == 2 and start + size <= stop:
                    stop = start + size
                    continue
                elif key & 7 == 2:
                    return None
            else:
                return None
            if start == first:
                return None
    except DecodeError:
        return None
    return stop if start == first else None


def _is_content(data: bytes, start: int, stop: int, run: _Run) -> bool:
    """Whether frames fill the content at `start:stop`, or a field, as far as it is there."""
    if (end := _holder_end(data, start, stop, run.first)) is None:
        return False
    is_cut = run.after != len(data) and run.after + _HEADER > len(data)
    return run.after == end or (is_cut and run.after < end)


class Recovery:
    """Moves a window past damage, in time that grows as the file does."""

    def __init__(self, window: ReadBuffer, limit: int) -> None:
        self._window = window
        self._limit = limit
        self._origin = window.position
        # How far in the file a record claimed to go that others have taken the place of.
        self.overlap_end = 0
        # The bytes whose checksum was taken in vain.
        self._wasted = 0

    @property
    def waste(self) -> float:
        """How many times over damaged records have claimed what has been read."""
        window = self._window
        return self._wasted / (window.offset + len(window.data) - self._origin + 1)

    def pass_damage(self, was_checked: bool) -> Waiting:
        window = self._window
        header = window.data[window.pos : window.pos + _HEADER]
        if len(header) < _HEADER:
            window.pos = len(window.data)
            return
        # Knowing the length keeps frames inside the content from passing as records.
        if (length := TFRECORD.length(header, 0)) is None:
            if self._restore_first_byte(header):
                return
            length = TFRECORD.mended_length(header)
        if length is None:
            window.pos += 1
            yield from self._find_header(self._limit)
            return
        self._wasted += min(length, window.left) * was_checked
        start = window.position + _HEADER
        end = start + length + _TRAILER
        window.pos += 1
        if length > self._limit:
            yield from self._pass_long(start, end)
        else:
            yield from self._pass_record(start, end)

    def _restore_first_byte(self, header: bytes) -> bool:
        """A record that lacks only its last byte may find just that at the next's start."""
        window = self._window
        for byte in range(256) if header[3:7] == bytes(4) else ():
            if TFRECORD.length(whole := b"%c%b" % (byte, header), 0) is not None:
                if window.data[window.pos - 1 : window.pos] == whole[:1]:
                    window.pos -= 1
                else:
                    window.restart(whole[:1] + window.data[window.pos :])
                    window.offset -= 1
                return True
        return False

    def _find_header(self, limit: int) -> Waiting:
        window = self._window
        while (found := TFRECORD.find_header(window.data, window.pos, limit)) is None:
            window.pos = max(window.pos, len(window.data) - _HEADER + 1)
            left = window.left
            # No record is shorter, so an exact reader does not go past the one it finds.
            if not (yield from window.need(TFRECORD.overhead)) and window.left == left:
                window.pos = len(window.data)
                return
        window.pos = found

    def _pass_long(self, start: int, end: int) -> Waiting:
        """As `_pass_record`, but what comes before the first frame is not held."""
        window = self._window
        while True:
            size = min(BLOCK_SIZE, end + _HEADER - window.position)
            has_more = yield from window.need(size)
            stop = end - window.offset
            if TFRECORD.find_header(window.data, window.pos, stop=stop) is None:
                if not has_more or stop + _HEADER <= len(window.data):
                    window.pos = min(stop, len(window.data))
                    return
                window.pos = len(window.data) - _HEADER + 1
                continue
            most = max(self._limit, _LEAST_HELD)
            if end - window.position <= most or not (yield from window.need(most)):
                yield from self._pass_record(start, end)
                return
            # Too much is left to wait for its end, so only the start can tell.
            first = next(_runs(window.data, window.pos, end - window.offset)).first
            content = start - window.offset, end - _TRAILER - window.offset
            if (held_to := _holder_end(window.data, *content, first)) is None:
                window.pos = first
                return
            yield from self._skip_to(held_to + window.offset)

    def _skip_to(self, position: int) -> Waiting:
        window = self._window
        while (size := position - window.position) > window.left:
            window.pos = len(window.data)
            if not (yield from window.need(1)):
                return
        window.pos += size

    def _pass_record(self, start: int, end: int) -> Waiting:
        """Go to the record's end, or to where others have taken its place."""
        window = self._window
        pos = window.position
        if pos < self.overlap_end and end - pos > BLOCK_SIZE:
            window.fill_ahead(end + _HEADER - pos)
        yield from window.need(end + _HEADER - pos)
        data, stop = window.data, end - window.offset
        content = start - window.offset, stop - _TRAILER
        # Each byte is searched once, or records that overlap would take quadratic time.
        if pos >= self.overlap_end and is_boundary(data, stop):
            if not any(run.reaches(stop) for run in _runs(data, window.pos, stop)):
                window.pos = stop
                return
        search = window.pos
        while (first := TFRECORD.find_header(data, search, stop=stop)) is not None:
            if _holder_end(data, *content, first) is not None:
                run = _run_from(data, first, stop)
                if _is_content(data, *content, run):
                    search = run.after
                    continue
            window.pos = first
            self.overlap_end = max(self.overlap_end, end)
            return
        window.pos = min(stop, len(data))

    def is_overtaken(self) -> bool:
        """Whether whole records end where the data does, inside an unfinished one."""
        window = self._window
        window.gather()
        runs = _runs(window.data, window.pos + 1, len(window.data))
        return any(run.after == len(window.data) for run in runs)
