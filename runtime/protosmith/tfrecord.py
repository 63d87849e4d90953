"""TFRecord files, which hold TensorFlow's examples and TensorBoard's events."""

from __future__ import annotations

import bisect
import copy
import dataclasses
import itertools
import operator
import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Self, SupportsIndex, overload

from ._core import DEFAULT_DEPTH, read_up_to
from ._io import (
    DEFAULT_MAX_SIZE,
    TFRECORD,
    Compression,
    Decoder,
    Encodable,
    EncodeOptions,
    OnDamage,
    Path,
    Reading,
    Remote,
    Shard,
    Sources,
    StorageOptions,
    Target,
    indexed_frame,
    outputs,
    picked,
    record_starts,
    shards_of,
    size_limit,
    without_secrets,
    write_records,
)
from ._messages import Record

__all__ = ["Records", "read", "write"]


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
    """Iterate over the messages of a file or a data set, verifying each checksum.

    Args:
        source: A path, glob, `name@N`, URL, binary file, socket or bytes, or a list.
        cls: The message class, or `bytes` for the records as they are.
        compression: "gzip", "zlib" or "zstd". A name such as `a.gz` implies it.
        max_size: The most bytes to accept in one record.
        max_depth: The deepest nesting of messages to accept.
        on_damage: Called with each DecodeError, in place of raising it. Reading goes
            on at the next sound record.
        follow: Wait for more records, in new files too and across a rotation.
        storage_options: Settings for the fsspec store behind a URL.

    Raises:
        DecodeError: A record is damaged or too long. The records before it come first.
        OSError: A file or shard is missing, the shards come from two writes, or the
            store fails.

    Example:
        >>> from protosmith import tfrecord
        >>> from protosmith.wkt import Duration
        >>> tfrecord.write("waits", [Duration(seconds=n) for n in (1, 2)], shards=2)
        2
        >>> list(tfrecord.read("waits@2", Duration))
        [Duration(seconds=1), Duration(seconds=2)]
    """
    return Reading(
        source, TFRECORD, compression, storage_options, max_size, on_damage, follow
    ).messages(Decoder(cls, max_depth))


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
    """Write messages as TFRecord, and return their number.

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
    return write_records(output, TFRECORD, messages, options)


def _remote(url: str, options: dict[str, Any], name: str, path: str) -> Remote:
    # Release 0.2.0 left some secrets in the name.
    return Remote(url, options, without_secrets(name), path)


class Records(Sequence[Record]):
    """A read-only list of the messages in uncompressed files, each read on demand.

    It keeps eight bytes a record and no open file, so threads and processes can share
    it. A pickled copy does not scan the files again.

    Args:
        path: A path, glob, `name@N` or URL, or a list of them.
        cls, max_size, max_depth, storage_options: As for `read`.

    Raises:
        DecodeError: A file is cut short, or a record that you ask for is damaged.
        OSError: As for `read`.
    """

    def __init__(
        self,
        # Spelt out, since Jedi must match it to learn the type of the records.
        path: str | os.PathLike[str] | Sequence[Path],
        cls: type[Record],
        *,
        max_size: int = DEFAULT_MAX_SIZE,
        max_depth: int = DEFAULT_DEPTH,
        storage_options: StorageOptions = None,
    ) -> None:
        self._decoder = Decoder(cls, max_depth)
        limit = size_limit(max_size)
        self._shards = [shard.absolute() for shard in shards_of(path, storage_options)]
        if not all(shard.name for shard in self._shards):
            raise TypeError("expected paths or URLs, which can be opened again")
        self._starts = [record_starts(shard, limit) for shard in self._shards]
        self._count_shards()
        self._numbers = range(self._firsts[-1])

    def _count_shards(self) -> None:
        """Note the number of each shard's first record, and then the total."""
        self._firsts = [0, *itertools.accumulate(len(s) - 1 for s in self._starts)]

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Record: ...

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    def __getitem__(self, index: int | slice) -> Record | Self:
        if isinstance(index, slice):
            part = copy.copy(self)
            part._numbers = self._numbers[index]
            return part
        which, number = self._place(index)
        shard, start, stop = self._range(which, number)
        return self._decode(which, number, shard.part(start, stop))

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[Record]:
        """The records at these indices, as PyTorch's `DataLoader` asks for a batch.

        Records that lie close together share a read, and a store such as S3 is sent
        the requests side by side.
        """
        own = type(self)
        if own.__getitem__ is not Records.__getitem__:
            # PyTorch prefers this method, and would pass over a subclass's transform.
            if own.__getitems__ is Records.__getitems__:
                return [self[operator.index(index)] for index in indices]
        places = [self._place(index) for index in indices]
        in_order = sorted(set(places))
        found = picked(itertools.starmap(self._range, in_order))
        data = dict(zip(in_order, found, strict=True))
        return [self._decode(*place, data[place]) for place in places]

    def __iter__(self) -> Iterator[Record]:
        for which, numbers in itertools.groupby(self._numbers, self._shard_of):
            starts, first = self._starts[which], self._firsts[which]
            with self._shards[which].open() as file:
                for number in numbers:
                    start, stop = starts[number - first], starts[number - first + 1]
                    file.seek(start)
                    data = read_up_to(file, stop - start)
                    yield self._decode(which, number - first, data)

    def __repr__(self) -> str:
        count = len(self._shards)
        place = repr(self._shards[0].name) if count == 1 else f"{count} shards"
        return f"<{len(self)} {self._decoder.cls.__qualname__} in {place}>"

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    # Plain values only, so that a stored pickle does not depend on private classes.
    def __getstate__(self) -> tuple[Any, ...]:
        places = [
            place if isinstance(place, str) else dataclasses.astuple(place)
            for place in (shard.place for shard in self._shards)
        ]
        decoder = self._decoder
        return places, decoder.cls, decoder.depth, self._starts, self._numbers

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        if isinstance(state[0], str):
            # As release 0.1.0 stored its one file.
            path, cls, _, depth, starts, numbers = state
            state = [path], cls, depth, [starts], numbers
        places, cls, depth, self._starts, self._numbers = state
        self._shards = [
            Shard(place if isinstance(place, str) else _remote(*place), len(places) > 1)
            for place in places
        ]
        self._decoder = Decoder(cls, depth)
        self._count_shards()

    def _shard_of(self, number: int) -> int:
        return bisect.bisect_right(self._firsts, number) - 1

    def _place(self, index: SupportsIndex) -> tuple[int, int]:
        """The record's shard, and its number there."""
        try:
            number = self._numbers[operator.index(index)]
        except IndexError:
            raise IndexError(f"no record {index} among {len(self)}") from None
        which = self._shard_of(number)
        return which, number - self._firsts[which]

    def _range(self, which: int, number: int) -> tuple[Shard, int, int]:
        starts = self._starts[which]
        return self._shards[which], starts[number], starts[number + 1]

    def _decode(self, which: int, number: int, data: bytes) -> Record:
        shard = self._shards[which]
        frame = indexed_frame(data, number, self._starts[which], shard)
        return self._decoder.decode(frame, shard.label)
