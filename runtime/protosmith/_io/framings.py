"""Files of many messages: their two framings, and errors that name the record."""

from __future__ import annotations

import itertools
import operator
import struct
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Generic, Protocol, TypeAlias, TypeVar

from .._core import (
    MAX_SIZE,
    TOO_LARGE,
    DecodeError,
    EncodeError,
    Error,
    Reader,
    brief,
    depth_limit,
    read_prefix,
    read_up_to,
    table_of,
    wire,
    write_all,
    wrong_type,
)
from .._engine import engine
from .._messages import Message
from . import compression as _compression
from . import files as _files

_M = TypeVar("_M", bound=Message)
_E = TypeVar("_E", bound=Error)

DEFAULT_MAX_SIZE = 1 << 30

# A record's number from 0, the offset of its content, and that content.
Frame: TypeAlias = tuple[int, int, bytes]


class Encodable(Protocol):
    """A message or a view."""

    def encode(
        self, *, partial: bool, deterministic: bool, max_depth: int
    ) -> bytes: ...


def in_record(error: _E, number: int) -> _E:
    error._reason += f", in record {number}"
    return error


def framing_error(error: DecodeError, number: int, start: int) -> DecodeError:
    """A fault of the frame is placed where the record starts: all before is sound."""
    error.offset = start
    return in_record(error, number)


def size_limit(max_size: int) -> int:
    limit = operator.index(max_size)
    if limit < 0:
        raise ValueError(f"max_size cannot be negative, got {limit}")
    return limit


def _allowed(size: int, max_size: int) -> int:
    if size > max_size:
        raise DecodeError(f"a length of {size} bytes is above max_size ({max_size})")
    if size > MAX_SIZE:
        raise DecodeError(f"a length of {size} bytes {TOO_LARGE}")
    return size


def cut_short(needed: int, left: int) -> DecodeError:
    return DecodeError(f"the data is cut short: needs {needed} bytes but {left} remain")


def _read_exactly(file: Reader, size: int) -> bytes:
    data = read_up_to(file, size)
    if len(data) < size:
        raise cut_short(size, len(data))
    return data


class Framing(Protocol):
    trailer_size: int

    def read(self, file: Reader, start: int, limit: int) -> tuple[int, bytes] | None:
        """The header's size and the content of the record at `start`, if any."""

    def wrap(self, data: bytes) -> bytes: ...


class Delimited:
    """A varint length, then the content."""

    trailer_size = 0

    def read(self, file: Reader, start: int, limit: int) -> tuple[int, bytes] | None:
        prefix = read_prefix(file)
        if not prefix:
            return None
        return len(prefix), _read_exactly(file, self.length(prefix, limit))

    @staticmethod
    def length(prefix: bytes, max_size: int) -> int:
        size = wire.read_varint(prefix, 0, len(prefix))[0]
        # Reading dropped the bits past the 64th, which could make a huge length small.
        return _allowed(size | prefix[-1] << 7 * (len(prefix) - 1), max_size)

    def wrap(self, data: bytes) -> bytes:
        return wire.varint(len(data)) + data


class TFRecord:
    """A 64-bit length and the content, each followed by its masked CRC-32C."""

    header_size = 12
    trailer_size = 4

    def __init__(self) -> None:
        import google_crc32c

        self._crc: Callable[[bytes], int] = google_crc32c.value

    def _checksum(self, data: bytes) -> bytes:
        crc = self._crc(data)
        return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & wire.MASK32)

    def read_length(self, file: Reader, start: int, limit: int) -> int | None:
        header = read_up_to(file, self.header_size)
        if self._checksum(header[:8]) == header[8:]:
            return _allowed(int.from_bytes(header[:8], "little"), limit)
        if not header:
            return None
        actual = None if start else _compression.announced(header)
        if actual:
            raise _compression.wrong_compression(actual)
        if len(header) < self.header_size:
            raise cut_short(self.header_size, len(header))
        doubt = "" if start else ", so this may not be a TFRecord file"
        raise DecodeError(f"the length does not match its checksum{doubt}")

    def read(self, file: Reader, start: int, limit: int) -> tuple[int, bytes] | None:
        size = self.read_length(file, start, limit)
        if size is None:
            return None
        data = _read_exactly(file, size)
        if self._checksum(data) != _read_exactly(file, self.trailer_size):
            raise DecodeError("the content does not match its checksum")
        return self.header_size, data

    def wrap(self, data: bytes) -> bytes:
        length = struct.pack("<Q", len(data))
        return b"".join((length, self._checksum(length), data, self._checksum(data)))


def frames(file: Reader, framing: Framing, max_size: int) -> Iterator[Frame]:
    """Nothing is read past the record that was last asked for."""
    start = 0
    for number in itertools.count():
        try:
            found = framing.read(file, start, max_size)
        except DecodeError as error:
            raise framing_error(error, number, start) from None
        if found is None:
            return
        header_size, data = found
        yield number, start + header_size, data
        start += header_size + len(data) + framing.trailer_size


class Decoder(Generic[_M]):
    """Checks its arguments at once, since an iterator would do so only when started."""

    def __init__(self, cls: type[_M], max_depth: int) -> None:
        if not isinstance(cls, type):
            raise TypeError(f"expected a message class, got {brief(cls)}")
        table_of(cls)
        self.cls = cls
        self.depth = depth_limit(max_depth)

    def decode(self, frame: Frame) -> _M:
        number, offset, data = frame
        try:
            return engine.decode(self.cls, data, self.depth)
        except DecodeError as error:
            error.offset = offset + (error.offset or 0)
            raise in_record(error, number) from None


def read_records(
    source: _files.Source,
    compression: _compression.Compression,
    framing: Framing,
    cls: type[_M],
    max_size: int,
    max_depth: int,
) -> Iterator[_M]:
    """The arguments are checked at once, and the source is opened at the first step."""
    compression = _compression.chosen(source, compression)
    decoder, limit = Decoder(cls, max_depth), size_limit(max_size)

    def messages() -> Iterator[_M]:
        with _compression.decompressing(source, compression) as file:
            yield from map(decoder.decode, frames(file, framing, limit))

    return messages()


def write_records(
    target: _files.Target,
    compression: _compression.Compression,
    framing: Framing,
    messages: Iterable[Encodable],
    **options: Any,
) -> int:
    count = 0
    compression = _compression.chosen(target, compression)
    with _compression.compressing(target, compression) as file:
        for message in messages:
            try:
                if not hasattr(message, "encoded_len"):
                    raise wrong_type("a message", message)
                data = message.encode(**options)
            except EncodeError as error:
                raise in_record(error, count) from None
            write_all(file, framing.wrap(data))
            count += 1
    return count
