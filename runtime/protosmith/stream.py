"""Streams of messages, each after its length as a varint."""

from __future__ import annotations

import itertools
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Protocol, TypeVar

from ._core import CHUNK, DEFAULT_DEPTH, LONGEST_VARINT, DecodeError
from ._io import (
    DEFAULT_MAX_SIZE,
    Compression,
    Decoder,
    Delimited,
    Encodable,
    Source,
    Target,
    cut_short,
    framing_error,
    read_records,
    size_limit,
    write_records,
)
from ._messages import Message

__all__ = ["read", "read_async", "write"]

_M = TypeVar("_M", bound=Message)


class _AsyncReader(Protocol):
    async def read(self, size: int, /) -> bytes: ...


def read(
    source: Source,
    cls: type[_M],
    *,
    compression: Compression = None,
    max_size: int = DEFAULT_MAX_SIZE,
    max_depth: int = DEFAULT_DEPTH,
) -> Iterator[_M]:
    """Iterate over the messages of a path, a binary file, a socket or bytes.

    `compression` is "gzip" or "zlib"; a path that ends in `.gz` implies gzip. Damaged
    input gives every whole record, then a DecodeError with the record's number and
    offset. So does a record of more than `max_size` bytes.
    """
    return read_records(source, compression, Delimited(), cls, max_size, max_depth)


def read_async(
    source: _AsyncReader,
    cls: type[_M],
    *,
    max_size: int = DEFAULT_MAX_SIZE,
    max_depth: int = DEFAULT_DEPTH,
) -> AsyncIterator[_M]:
    """Like `read`, for `async for` over an uncompressed `asyncio.StreamReader`."""
    return _messages(source, Decoder(cls, max_depth), size_limit(max_size))


def write(
    target: Target,
    messages: Iterable[Encodable],
    *,
    compression: Compression = None,
    partial: bool = False,
    deterministic: bool = False,
    max_depth: int = DEFAULT_DEPTH,
) -> int:
    """Write messages to a path, a binary file or a socket, and return their number.

    A path is replaced only once all are written, and implies gzip if it ends in `.gz`.
    The options after `compression` are those of `encode`.
    """
    options = dict(partial=partial, deterministic=deterministic, max_depth=max_depth)
    return write_records(target, compression, Delimited(), messages, **options)


async def _messages(
    source: _AsyncReader, decoder: Decoder[_M], max_size: int
) -> AsyncIterator[_M]:
    start = 0
    for number in itertools.count():
        prefix = await _prefix(source)
        if not prefix:
            return
        try:
            data = await _content(source, Delimited.length(prefix, max_size))
        except DecodeError as error:
            raise framing_error(error, number, start) from None
        yield decoder.decode((number, start + len(prefix), data))
        start += len(prefix) + len(data)


async def _prefix(source: _AsyncReader) -> bytes:
    prefix = byte = await source.read(1)
    while byte >= b"\x80" and len(prefix) < LONGEST_VARINT:
        byte = await source.read(1)
        prefix += byte
    return prefix


async def _content(source: _AsyncReader, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        chunk = await source.read(min(size - len(data), CHUNK))
        if not chunk:
            raise cut_short(size, len(data))
        data += chunk
    return bytes(data)
