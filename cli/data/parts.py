"""A file's messages for `inspect`, with whatever is left of the damaged ones."""

import io
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from protosmith import DecodeError
from protosmith._core import CHUNK, MAX_SIZE, TOO_LARGE, Reader, read_prefix
from protosmith._io import Delimited, Framing, TFRecord, framing_error

from .common import FRAMINGS


class Part(NamedTuple):
    """One message of a file. `number` is None if the file is that message alone."""

    number: int | None
    offset: int
    data: bytes


def parts(source: Reader, format: str) -> Iterator[Part | DecodeError]:
    """A fault of the framing or compression follows the part that it spoils."""
    if format in FRAMINGS:
        return _framed(_Recorder(source), FRAMINGS[format]())
    return _whole(source)


def _whole(source: Any) -> Iterator[Part | DecodeError]:
    data = bytearray()
    faults = []
    try:
        # `read` would lose what came just before a fault in a compressed stream.
        while len(data) <= MAX_SIZE and (chunk := source.read1(CHUNK)):
            data += chunk
    except DecodeError as error:
        error.offset = len(data)
        faults.append(error)
    if len(data) > MAX_SIZE:
        yield DecodeError(TOO_LARGE, offset=0)
    else:
        yield Part(None, 0, bytes(data))
        yield from faults


class _Recorder:
    def __init__(self, file: Any) -> None:
        self._file = file
        self.seen = bytearray()

    def read(self, size: int, /) -> bytes:
        chunk: bytes = self._file.read1(size)
        self.seen += chunk
        return chunk


def _framed(file: _Recorder, framing: Framing) -> Iterator[Part | DecodeError]:
    start = 0
    for number in itertools.count():
        try:
            found = framing.read(file, start, MAX_SIZE)
        except DecodeError as error:
            header, end = _extent(framing, bytes(file.seen))
            if content := file.seen[header:end]:
                yield Part(number, start + header, bytes(content))
            yield framing_error(error, number, start)
            # After a whole record with a wrong checksum, the next can still be found.
            if not content or len(file.seen) < end + framing.trailer_size:
                return
        else:
            if found is None:
                return
            yield Part(number, start + found[0], found[1])
        start += len(file.seen)
        file.seen.clear()


def _extent(framing: Framing, seen: bytes) -> tuple[int, int]:
    """Where a damaged record's content starts and should end."""
    if isinstance(framing, Delimited):
        # Only a cut can spoil these once their length is read.
        return len(read_prefix(io.BytesIO(seen))), len(seen) + 1
    header = TFRecord.header_size
    return header, header + int.from_bytes(seen[:8], "little")
