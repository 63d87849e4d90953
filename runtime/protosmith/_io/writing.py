"""Writing records to a file, or to shards that appear together."""

from __future__ import annotations

import contextlib
import errno
import operator
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from .._core import (
    MAX_SIZE,
    TOO_LARGE,
    EncodeError,
    Error,
    Writer,
    depth_limit,
    write_all,
    wrong_type,
)
from .._engine import native
from .appending import CompressedAppender, whole_writes
from .blocks import in_record
from .compression import Compression, Compressor, checked
from .files import Target, as_file, is_stream, os_error
from .framings import Framing
from .remote import Remote, StorageOptions, is_url
from .replacing import replacing
from .shard_names import shard_suffix
from .shards import BUFFERS
from .target_names import MOST_SHARDS, check_open_file, compression_for, split_count

# For one file, and for all of many shards together. A larger buffer is slower: the
# allocator hands it back to the system each time.
_BUFFER_SIZE, _ALL_BUFFERS = 1 << 16, 1 << 26


class Encodable(Protocol):
    """A message or a view."""

    def encode(
        self, *, partial: bool, deterministic: bool, max_depth: int
    ) -> bytes: ...


class EncodeOptions(NamedTuple):
    partial: bool
    deterministic: bool
    max_depth: int


class Outputs(NamedTuple):
    files: list[Writer]
    # Whether nobody sees the bytes before the end.
    are_drafts: bool
    is_compressed: bool = False


@contextlib.contextmanager
def outputs(
    target: Target,
    compression: Compression,
    shards: int | None = None,
    storage_options: StorageOptions = None,
) -> Iterator[Outputs]:
    """Paths get their content only once all are whole. An open file is flushed.

    A name that promises what would not be written is an `Error`.
    """
    compression = checked(compression)
    if (
        shards is not None
        and not 1 <= (shards := operator.index(shards)) <= MOST_SHARDS
    ):
        raise ValueError(f"shards must be from 1 to {MOST_SHARDS}, got {shards}")
    if not isinstance(target, (str, os.PathLike)):
        if shards is not None:
            found = type(target).__qualname__
            raise TypeError(f"shards need a path or a URL, got {found}")
        file = as_file(target, "write")
        check_open_file(file, compression)
        output = _in_place(file, compression)
    elif is_url(name := os.fsdecode(target)):
        remotes = _remotes(Remote.at(name, storage_options), shards)
        output = _replaced(remotes, compression_for(remotes[0].name, compression))
    elif shards is None and is_stream(name):
        output = _opened(name, compression_for(name, compression))
    else:
        is_plain = shards is None and os.path.lexists(name)
        paths = [name] if is_plain else _paths(name, name, shards)
        output = _replaced(paths, compression_for(paths[0], compression))
    with output as opened:
        yield opened


def _paths(path: str, shown: str, shards: int | None) -> list[str]:
    start, ending = split_count(path, shown, shards)
    if shards is None:
        return [path]
    if not os.path.basename(start):
        raise ValueError(f"shards need a name to start with, but {shown!r} has none")
    return [start + shard_suffix(number, shards) + ending for number in range(shards)]


def _remotes(remote: Remote, shards: int | None) -> list[Remote]:
    if remote.name.partition("::")[0].endswith("/"):
        raise os_error(errno.EISDIR, remote.name)
    if shards is not None:
        return list(map(remote.beside, _paths(remote.path, remote.name, shards)))
    try:
        split_count(remote.path, remote.name, None)
    except Error:
        # As for readers, a file that exists is never a pattern.
        if not remote.exists():
            raise
    return [remote]


@contextlib.contextmanager
def _replaced(
    places: list[str] | list[Remote], compression: Compression
) -> Iterator[Outputs]:
    with replacing(places) as drafts:
        if compression is None:
            yield Outputs([*drafts], are_drafts=True)
            return
        compressors = [Compressor(draft, compression) for draft in drafts]
        yield Outputs([*compressors], are_drafts=True, is_compressed=True)
        for compressor in compressors:
            compressor.finish()


@contextlib.contextmanager
def _opened(path: str, compression: Compression) -> Iterator[Outputs]:
    with open(path, "ab") as file, _in_place(file, compression) as output:
        yield output


@contextlib.contextmanager
def _in_place(file: Any, compression: Compression) -> Iterator[Outputs]:
    appender = CompressedAppender(file, compression) if compression else None

    def finish() -> None:
        if appender:
            appender.finish()
        if hasattr(file, "flush"):
            file.flush()

    with contextlib.nullcontext() if appender else whole_writes(file):
        try:
            yield Outputs([appender or file], False, is_compressed=bool(appender))
        except BaseException:
            # The first failure is the one to tell.
            with contextlib.suppress(Exception):
                finish()
            raise
        finish()


def write_records(
    output: contextlib.AbstractContextManager[Outputs],
    framing: Framing,
    messages: Iterable[Encodable | bytes],
    options: EncodeOptions,
) -> int:
    """Deal the records out to the files in turn, and return their number."""
    options = options._replace(max_depth=depth_limit(options.max_depth))
    with output as (files, are_drafts, is_compressed):
        # Someone may be waiting for each record, while an iterator works on the next.
        is_at_hand = type(messages) in (list, tuple)
        size = min(_BUFFER_SIZE, _ALL_BUFFERS // len(files))
        size = size if are_drafts or is_compressed or is_at_hand else 1
        buffers = tuple(bytearray() for _ in files)
        count, pending = 0, iter(messages)
        try:
            while True:
                count, taken = _pack(framing, pending, buffers, count, size, options)
                if taken is None:
                    break
                try:
                    for message in taken:
                        frame = framing.wrap(_content(message, options))
                        buffers[count % len(files)].extend(frame)
                        count += 1
                except EncodeError as error:
                    raise in_record(error, count) from None
                last = (count - 1) % len(files)
                if len(buffers[last]) >= size:
                    _flush(files[last], buffers[last])
        except BaseException:
            # An open file gets every record before the failure.
            if not are_drafts:
                with contextlib.suppress(Exception):
                    _flush(files[0], buffers[0])
            raise
        for file, buffer in zip(files, buffers):
            _flush(file, buffer)
    return count


def _pack(
    framing: Framing,
    pending: Iterator[Encodable | bytes],
    buffers: tuple[bytearray, ...],
    count: int,
    size: int,
    options: EncodeOptions,
) -> tuple[int, tuple[Any, ...] | None]:
    """Frame plain records until a buffer has `size` bytes.

    Returns the new count, and the item that was taken but not framed, if any. None in
    its place means that there are no more.
    """
    if native and framing.code is not None:
        return native.pack_records(
            framing.code, pending, buffers, count, size, *options
        )
    for message in pending:
        return count, (message,)
    return count, None


def _content(message: Any, options: EncodeOptions) -> bytes:
    if isinstance(message, BUFFERS):
        if memoryview(message).nbytes > MAX_SIZE:
            raise EncodeError(TOO_LARGE)
        return bytes(message)
    if not hasattr(message, "encoded_len"):
        raise wrong_type("a message or bytes", message)
    data: bytes = message.encode(
        partial=options.partial,
        deterministic=options.deterministic,
        max_depth=options.max_depth,
    )
    return data


def _flush(file: Writer, buffer: bytearray) -> None:
    if buffer:
        # Cleared first, so that a write that fails halfway is not repeated.
        data = bytes(buffer)
        buffer.clear()
        write_all(file, data)
