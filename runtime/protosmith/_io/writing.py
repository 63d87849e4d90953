"""Writing records to a file, or to shards that appear together."""

from __future__ import annotations

import contextlib
import operator
import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from .._core import (
    MAX_SIZE,
    TOO_LARGE,
    EncodeError,
    Writer,
    depth_limit,
    write_all,
    wrong_type,
)
from .._engine import native
from .blocks import in_record
from .compression import Compression, Compressor, by_ending, checked
from .files import LocalDraft, Target, as_file, is_stream
from .framings import Framing
from .remote import Remote, StorageOptions, is_url
from .remote_drafts import RemoteDraft
from .shards import BUFFERS, shard_suffix

# For one file, and for all of many shards together. A larger buffer is slower: the
# allocator hands it back to the system each time.
_BUFFER_SIZE, _ALL_BUFFERS = 1 << 16, 1 << 26
# Beyond five digits, the names would not sort.
_MOST_SHARDS = 99_999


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


@contextlib.contextmanager
def outputs(
    target: Target,
    compression: Compression,
    shards: int | None = None,
    storage_options: StorageOptions = None,
) -> Iterator[Outputs]:
    """Paths get their content only once all are whole. An open file is flushed."""
    compression = checked(compression)
    place: Any = target
    if isinstance(target, (str, os.PathLike)):
        place = name = os.fsdecode(target)
        if is_url(name):
            place = Remote.at(name, storage_options)
            name = place.name
        compression = compression or by_ending(name)
    with _stored(place, shards) as stored:
        if compression is None:
            yield stored
            return
        compressors = [Compressor(file, compression) for file in stored.files]
        yield Outputs([*compressors], are_drafts=True)
        for compressor in compressors:
            compressor.finish()


@contextlib.contextmanager
def _stored(place: Any, shards: int | None) -> Iterator[Outputs]:
    if shards is not None:
        with _drafts(_shard_places(place, operator.index(shards))) as drafts:
            yield drafts
    elif not isinstance(place, (str, Remote)):
        file = as_file(place, "write")
        yield Outputs([file], are_drafts=False)
        if hasattr(file, "flush"):
            file.flush()
    elif isinstance(place, str) and is_stream(place):
        with open(place, "ab") as file:
            yield Outputs([file], are_drafts=False)
    else:
        with _drafts([place]) as drafts:
            yield drafts


def _shard_places(place: object, count: int) -> list[str | Remote]:
    if not 1 <= count <= _MOST_SHARDS:
        raise ValueError(f"shards must be from 1 to {_MOST_SHARDS}, got {count}")
    suffixes = [shard_suffix(number, count) for number in range(count)]
    if isinstance(place, Remote):
        return [place.beside(place.path + suffix) for suffix in suffixes]
    if not isinstance(place, str):
        raise TypeError(f"shards need a path or a URL, got {type(place).__qualname__}")
    if not os.path.basename(place):
        raise ValueError(f"shards need a name to start with, but {place!r} has none")
    return [place + suffix for suffix in suffixes]


@contextlib.contextmanager
def _drafts(places: list[str | Remote]) -> Iterator[Outputs]:
    drafts: list[LocalDraft | RemoteDraft] = []
    several = len(places) > 1
    try:
        for place in places:
            if isinstance(place, Remote):
                drafts.append(RemoteDraft(place, several))
            else:
                drafts.append(LocalDraft(place, several))
        yield Outputs([*drafts], are_drafts=True)
        for draft in drafts:
            draft.finish()
        for draft in drafts:
            draft.commit()
    except BaseException:
        for draft in drafts:
            with contextlib.suppress(OSError):
                draft.discard()
        raise
    for draft in drafts:
        draft.close()


def write_records(
    output: contextlib.AbstractContextManager[Outputs],
    framing: Framing,
    messages: Iterable[Encodable | bytes],
    options: EncodeOptions,
) -> int:
    """Deal the records out to the files in turn, and return their number."""
    options = options._replace(max_depth=depth_limit(options.max_depth))
    with output as (files, are_drafts):
        # Someone may be waiting for each record, while an iterator works on the next.
        is_at_hand = type(messages) in (list, tuple)
        size = min(_BUFFER_SIZE, _ALL_BUFFERS // len(files))
        size = size if are_drafts or is_at_hand else 1
        buffers = tuple(bytearray() for _ in files)
        count, pending = 0, iter(messages)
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
                if not are_drafts:
                    _flush(files[0], buffers[0])
                raise in_record(error, count) from None
            last = (count - 1) % len(files)
            if len(buffers[last]) >= size:
                _flush(files[last], buffers[last])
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
    if native:
        found: tuple[int, tuple[Any, ...] | None] = native.pack_records(
            framing.code, pending, buffers, count, size, *options
        )
        return found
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
        write_all(file, bytes(buffer))
        buffer.clear()
