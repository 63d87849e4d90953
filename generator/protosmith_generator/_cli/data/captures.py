"""The wrappings that messages have in RPC captures and Kafka topics."""

import zlib

from protosmith import DecodeError
from protosmith._core import wire
from protosmith._io import DEFAULT_MAX_SIZE, Framing, cut_short

from .schemaless import is_well_formed

_COMPRESSED = 0x01
# gRPC-Web's trailers, and the end of a Connect stream.
_NO_MESSAGE = 0x80 | 0x02
_CONFLUENT_HEADER = 5


class U32BE(Framing):
    """A big-endian 32-bit length, then the content."""

    header_size = 4

    def header(self, data: bytes, pos: int) -> tuple[int, int] | None:
        end = pos + self.header_size
        if end > len(data):
            return None
        return self.header_size, int.from_bytes(data[end - 4 : end])

    def wrap(self, data: bytes) -> bytes:
        return len(data).to_bytes(self.header_size) + data


class Grpc(U32BE):
    """A byte of flags comes first."""

    header_size = 5

    def header(self, data: bytes, pos: int) -> tuple[int, int] | None:
        if pos < len(data) and data[pos] & ~(_COMPRESSED | _NO_MESSAGE):
            raise DecodeError(f"{data[pos]:#04x} is not the flag byte of a gRPC frame")
        return super().header(data, pos)

    @staticmethod
    def message(data: bytes, start: int, stop: int) -> bytes | None:
        """That of the frame whose content is at `start:stop`, if it holds one."""
        flags = data[start - Grpc.header_size]
        if flags & _NO_MESSAGE:
            return None
        return _inflated(data[start:stop]) if flags else data[start:stop]


GRPC = Grpc()


def _inflated(data: bytes) -> bytes:
    # Either of gRPC's standard encodings: gzip, and deflate with zlib's header.
    stream = zlib.decompressobj(32 + zlib.MAX_WBITS)
    try:
        plain = stream.decompress(data, DEFAULT_MAX_SIZE)
    except zlib.error:
        reason = "is damaged, or neither gzip nor deflate"
    else:
        if stream.eof and not stream.unused_data:
            return plain
        reason = "is above 1 GiB" if stream.unconsumed_tail else "is cut short"
        reason = "has more bytes after its end" if stream.eof else reason
    raise DecodeError(f"the frame's compressed message {reason}")


def confluent_start(data: bytes) -> int:
    """Where the message begins: after a zero, a schema's ID, and a list of indexes."""
    if len(data) <= _CONFLUENT_HEADER:
        error = cut_short(_CONFLUENT_HEADER + 1, len(data))
        error.offset = 0
        raise error
    if data[0]:
        reason = f"Confluent's framing starts with 0x00, not {data[0]:#04x}"
        raise DecodeError(reason, offset=0)
    count, pos = wire.read_varint(data, _CONFLUENT_HEADER, len(data))
    if count & 1:
        reason = "the list of message indexes has a negative length"
        raise DecodeError(reason, offset=_CONFLUENT_HEADER)
    for _ in range(count >> 1):
        pos = wire.read_varint(data, pos, len(data))[1]
    return pos


def is_confluent(data: bytes, cut: bool = False) -> bool:
    try:
        return is_well_formed(data, confluent_start(data), len(data), cut)
    except DecodeError:
        return False


def is_framed(data: bytes, framing: Framing, cut: bool = False) -> bool:
    """Whether the bytes are frames of messages. `cut` lets the last be incomplete."""
    bounds = iter(spans := framing.split(data, 0, DEFAULT_MAX_SIZE))
    for start, stop in zip(bounds, bounds):
        is_plain = framing is not GRPC or not data[start - GRPC.header_size]
        if is_plain and not is_well_formed(data, start, stop):
            return False
    end = spans[-1] if spans else 0
    if end == len(data) or not cut:
        return end == len(data)
    try:
        header = framing.header(data, end)
    except DecodeError:
        return False
    if header is None:
        return bool(spans)
    start = end + header[0]
    return header[1] <= DEFAULT_MAX_SIZE and is_well_formed(data, start, None, True)
