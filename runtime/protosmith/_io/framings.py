"""The ways in which a file marks where each of its records ends."""

from __future__ import annotations

import abc
import operator
import re
from array import array
from pathlib import PurePath

from .._core import LONGEST_VARINT, MAX_SIZE, TOO_LARGE, DecodeError, of_kind, wire
from .._engine import native
from .checksums import checksum
from .compression import bare_name

DEFAULT_MAX_SIZE = 1 << 30


def size_limit(max_size: int) -> int:
    limit = operator.index(max_size)
    if limit < 0:
        raise ValueError(f"max_size cannot be negative, got {limit}")
    return min(limit, MAX_SIZE)


def check_size(size: int, limit: int) -> None:
    if size > limit:
        above = TOO_LARGE if limit == MAX_SIZE else f"is above max_size ({limit})"
        raise DecodeError(f"a length of {size} bytes {above}")


def cut_short(needed: int, left: int) -> DecodeError:
    reason = f"the data is cut short: needs {needed} bytes but {left} remain"
    return of_kind("truncated", DecodeError(reason))


class Framing(abc.ABC):
    """A record is a header that gives the content's size, the content, and a trailer."""

    # What native/records/records.h calls it, if it is there.
    code: int | None = None
    # The least, where it varies.
    header_size: int
    trailer_size = 0

    @abc.abstractmethod
    def header(self, data: bytes, pos: int) -> tuple[int, int] | None:
        """The sizes of the header at `pos` and of its content. None if it is not whole."""

    def cut_header(self, left: int) -> DecodeError:
        return cut_short(max(self.header_size, left + 1), left)

    def is_sound(self, data: bytes, start: int, stop: int) -> bool:
        """Whether the content at `start:stop` agrees with its trailer."""
        return True

    @abc.abstractmethod
    def wrap(self, data: bytes) -> bytes: ...

    def split(
        self, data: bytes, pos: int, limit: int, verify: bool = True
    ) -> memoryview:
        """The start and stop of each content, up to the first that is cut or damaged."""
        if native and self.code is not None:
            found = native.split_records(self.code, data, pos, limit, verify)
            return memoryview(found).cast("q")
        spans = array("q")
        try:
            while header := self.header(data, pos):
                start = pos + header[0]
                stop = start + header[1]
                pos = stop + self.trailer_size
                if header[1] > limit or pos > len(data):
                    break
                if verify and not self.is_sound(data, start, stop):
                    break
                spans.extend((start, stop))
        except DecodeError:
            pass
        return memoryview(spans)


class Delimited(Framing):
    """A varint length, then the content."""

    code = 0
    header_size = 1

    def header(self, data: bytes, pos: int) -> tuple[int, int] | None:
        try:
            size, end = wire.read_varint(data, pos, len(data), LONGEST_VARINT)
        except DecodeError as error:
            if error._is_kind("truncated"):
                return None
            raise
        # Reading dropped the bits past the 64th, which could make a huge length small.
        return end - pos, size | data[end - 1] << 7 * (end - pos - 1)

    def wrap(self, data: bytes) -> bytes:
        return wire.varint(len(data)) + data


class TFRecord(Framing):
    """A 64-bit length and the content, each followed by its masked CRC-32C."""

    code = 1
    header_size = 12
    trailer_size = 4
    overhead = header_size + trailer_size

    # The upper half of a length, and a checksum that is not more zeros.
    _MIDDLE = re.compile(rb"\0\0\0\0(?!\0\0\0\0)")

    def length(self, data: bytes, pos: int) -> int | None:
        """The length in the header at `pos`, if that is whole and sound."""
        length = data[pos : pos + 8]
        is_sound = checksum(length) == data[pos + 8 : pos + 12]
        return int.from_bytes(length, "little") if is_sound else None

    def header(self, data: bytes, pos: int) -> tuple[int, int] | None:
        if len(data) - pos < self.header_size:
            return None
        if (length := self.length(data, pos)) is None:
            raise DecodeError("the length does not match its checksum")
        return self.header_size, length

    def is_sound(self, data: bytes, start: int, stop: int) -> bool:
        return checksum(data[start:stop]) == data[stop : stop + 4]

    def wrap(self, data: bytes) -> bytes:
        length = len(data).to_bytes(8, "little")
        return b"".join((length, checksum(length), data, checksum(data)))

    def find_header(
        self, data: bytes, pos: int, limit: int = MAX_SIZE, stop: int | None = None
    ) -> int | None:
        """Where the first sound header starts, from `pos` on and before `stop`.

        Any content of eight bytes and its checksum look like one, but mostly too long.
        """
        stop = len(data) if stop is None else min(stop, len(data))
        while match := self._MIDDLE.search(data, min(pos, stop) + 4, stop + 11):
            if (pos := match.start() - 4) >= stop:
                break
            if (length := self.length(data, pos)) is not None and length <= limit:
                return pos
            pos += 1
        return None

    @staticmethod
    def mended_length(header: bytes) -> int | None:
        """The length that a header gave, if only one of its bytes has changed."""
        low, high, stored = header[:4], header[4:8], header[8:]
        if high.count(0) < 3:
            return None
        if sum(map(operator.eq, checksum(low + bytes(4)), stored)) >= 3:
            return int.from_bytes(low, "little")
        for index in range(4):
            for byte in range(256):
                length = b"%b%c%b" % (low[:index], byte, header[index + 1 : 8])
                if checksum(length) == stored:
                    return int.from_bytes(length, "little")
        return None


DELIMITED, TFRECORD = Delimited(), TFRecord()
FRAMINGS: dict[str, Framing] = {"delimited": DELIMITED, "tfrecord": TFRECORD}


def framing_of(name: str) -> str | None:
    """The framing that a file's name implies."""
    name = bare_name(PurePath(name).name)
    if name.endswith(".delimited"):
        return "delimited"
    # These names go on with a shard's number, or a time and a host.
    return "tfrecord" if "tfrec" in name or "tfevents" in name else None
