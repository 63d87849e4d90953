"""Streams of messages, each after its length as a varint."""

from __future__ import annotations

import itertools
from collections.abc import AsyncIterator, Iterable, Iterator
from typing import Protocol

from ._core import CHUNK, DEFAULT_DEPTH, LONGEST_VARINT, DecodeError
from ._io import (
    DEFAULT_MAX_SIZE,
    DELIMITED,
    Compression,
    Decoder,
    Encodable,
    EncodeOptions,
    OnDamage,
    Reading,
    Record,
    Sources,
    StorageOptions,
    Target,
    check_size,
    cut_short,
    framing_error,
    outputs,
    size_limit,
    write_records,
)

__all__ = ["read", "read_async", "write"]


class _AsyncReader(Protocol):
    async def read(self, size: int, /) -> bytes: ...


def read(
    source: Sources,
    cls: type[Record],
    *,
    compression: Compression = None,
    max_size: int = DEFAULT_MAX_SIZE,
    max_depth: int = DEFAULT_DEPTH,
    on_damage: OnDamage = None,
    follow: bool = False,
    storage_options: StorageOptions = None,
) -> Iterator[Record]:
    """Iterate over the messages of a file or a data set; or its records, with `bytes`.

    The source is a path, a glob, `name@N`, a URL, a binary file, a socket, bytes or a
    list of these. `compression` is "gzip", "zlib" or "zstd"; a name that ends in `.gz`
    or `.zst` implies it. `follow` waits at the end for more.

    Damaged input gives every whole record, then a DecodeError with the record's number
    and offset. So does a record of more than `max_size` bytes. `on_damage` is called
    with that error instead; after a bad length, reading goes on at the next file.
    """
    return Reading(
        source, DELIMITED, compression, storage_options, max_size, on_damage, follow
    ).messages(Decoder(cls, max_depth))


def read_async(
    source: _AsyncReader,
    cls: type[Record],
    *,
    max_size: int = DEFAULT_MAX_SIZE,
    max_depth: int = DEFAULT_DEPTH,
) -> AsyncIterator[Record]:
    """Like `read`, for `async for` over an uncompressed `asyncio.StreamReader`."""
    return _messages(source, Decoder(cls, max_depth), size_limit(max_size))


def write(
    target: Target,
    messages: Iterable[Encodable | bytes],
    *,
    compression: Compression = None,
    partial: bool = False,
    deterministic: bool = False,
    max_depth: int = DEFAULT_DEPTH,
    shards: int | None = None,
    storage_options: StorageOptions = None,
) -> int:
    """Write messages or bytes to a path, a URL, a file or a socket; return their number.

    A path is replaced only once all are written, and implies compression if it ends in
    `.gz` or `.zst`. `shards` deals the records out to `target-00000-of-0000N` and so on.
    `partial`, `deterministic` and `max_depth` are those of `encode`.

    Raises `EncodeError` for a record, `OSError` for the store, and `Error` for a name
    that promises another format. After any error, a path has its old content.
    """
    output = outputs(target, compression, shards, storage_options)
    options = EncodeOptions(partial, deterministic, max_depth)
    return write_records(output, DELIMITED, messages, options)


async def _messages(
    source: _AsyncReader, decoder: Decoder[Record], max_size: int
) -> AsyncIterator[Record]:
    start = 0
    for number in itertools.count():
        prefix = await _prefix(source)
        if not prefix:
            return
        try:
            if not (header := DELIMITED.header(prefix, 0)):
                raise DELIMITED.cut_header(len(prefix))
            check_size(header[1], max_size)
            data = await _content(source, header[1])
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
