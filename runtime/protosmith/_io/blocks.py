"""What reading a file finds, and errors that say where in the file they are."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias, TypeVar

from .._core import DecodeError, Error, with_hint
from .._engine import native

_E = TypeVar("_E", bound=Error)

# A record's number from 0 if that is known, the offset of its content, and that content.
Frame: TypeAlias = tuple[int | None, int, bytes]


def in_record(error: _E, number: int | None, shard: str | None = None) -> _E:
    places = ([] if number is None else [f"record {number}"]) + [shard] * bool(shard)
    if places:
        error._add_to_reason(f", in {' of '.join(map(str, places))}")
    return error


def framing_error(
    error: DecodeError, number: int | None, start: int, shard: str | None = None
) -> DecodeError:
    """A fault of the frame is placed where the record starts: all before is sound."""
    error.offset = start
    return in_record(error, number, shard)


def content_error(
    error: DecodeError, number: int | None, start: int, shard: str | None = None
) -> DecodeError:
    """A fault inside a message that begins at `start` is placed at the bad byte."""
    return framing_error(error, number, start + (error.offset or 0), shard)


@dataclass(slots=True)
class Block:
    """Sound records that follow one another in one file."""

    data: bytes
    # The start and stop of each record's content in `data`, as 64-bit integers.
    spans: memoryview
    # Where `data` starts in the file.
    offset: int
    # The first record's number, if that is known.
    first: int | None
    shard: str | None

    def __len__(self) -> int:
        return len(self.spans) // 2

    def records(self) -> list[bytes]:
        if native:
            return native.slice_records(self.data, self.spans)
        bounds = iter(self.spans)
        return [self.data[start:stop] for start, stop in zip(bounds, bounds)]

    def frame(self, index: int) -> Frame:
        start, stop = self.spans[2 * index], self.spans[2 * index + 1]
        return self._number(index), self.offset + start, self.data[start:stop]

    def frames(self) -> Iterator[Frame]:
        return map(self.frame, range(len(self)))

    def part(self, start: int, stop: int) -> Block:
        spans = self.spans[2 * start : 2 * stop]
        return replace(self, spans=spans, first=self._number(start))

    def locate(self, error: DecodeError, index: int) -> DecodeError:
        """Place an error whose offset counts from the start of a record's content."""
        start = self.offset + self.spans[2 * index]
        return content_error(error, self._number(index), start, self.shard)

    def _number(self, index: int) -> int | None:
        return None if self.first is None else self.first + index


class Damage(NamedTuple):
    """A fault of the framing or the compression."""

    error: DecodeError
    # What is there of the content, if the header told where that is.
    remains: Frame | None = None
    # Why nothing after it can be read, where that needs saying.
    ending: str = ""

    def skipped(self) -> DecodeError:
        """The error, for a reader that goes on."""
        return with_hint(self.error, self.ending and f"; {self.ending}")
