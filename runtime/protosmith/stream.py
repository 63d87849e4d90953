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
from ._messages import Record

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
    """Iterate over the messages of a file or a data set.

    Args:
        source: A path, glob, `name@N`, URL, binary file, socket or bytes, or a list.
        cls: The message class, or `bytes` for the records as they are.
        compression: "gzip", "zlib" or "zstd". A name such as `a.gz` implies it.
        max_size: The most bytes to accept in one record.
        max_depth: The deepest nesting of messages to accept.
        on_damage: Called with each DecodeError, in place of raising it. After a bad
            length, reading goes on at the next file.
        follow: Wait at the end for more records, as `tail -f` does.
        storage_options: Settings for the fsspec store behind a URL.

    Raises:
        DecodeError: A record is damaged or too long. The records before it come first.
        OSError: A file or shard is missing, or the store fails.

    Example:
        >>> from protosmith import stream
        >>> from protosmith.wkt import Duration
        >>> stream.write("waits.delimited", [Duration(seconds=3)])
        1
        >>> list(stream.read("waits.delimited", Duration))
        [Duration(seconds=3)]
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
    """Iterate with `async for` over the messages of an uncompressed stream.

    Args:
        source: An `asyncio.StreamReader`, or anything with such a `read` method.
        cls, max_size, max_depth: As for `read`.

    Raises:
        DecodeError: A record is damaged or too long.
    """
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
    """Write messages, each after its length, and return their number.

    A path is replaced only once all are written. After an error it has its old content.

    Args:
        target: A path or URL to replace, or a binary file or socket to append to.
        messages: Messages, views or encoded bytes.
        compression: "gzip", "zlib" or "zstd". A name such as `a.gz` implies it.
        partial, deterministic, max_depth: As for `Message.encode`.
        shards: Deal the records out to this many files, `target-00000-of-0000N` first.
        storage_options: Settings for the fsspec store behind a URL.

    Raises:
        EncodeError: A message cannot be encoded.
        Error: The target's name promises another format.
        OSError: The store fails.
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
