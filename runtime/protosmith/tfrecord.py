"""TFRecord files, which hold TensorFlow's examples and TensorBoard's events."""

from __future__ import annotations

import copy
import os
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, BinaryIO, Self, TypeVar, overload

from ._core import DEFAULT_DEPTH, DecodeError
from ._io import (
    DEFAULT_MAX_SIZE,
    Compression,
    Decoder,
    Encodable,
    Path,
    Source,
    Target,
    TFRecord,
    announced,
    cut_short,
    framing_error,
    read_records,
    size_limit,
    write_records,
)
from ._messages import Message

__all__ = ["Records", "read", "write"]

_M = TypeVar("_M", bound=Message)

_OVERHEAD = TFRecord.header_size + TFRecord.trailer_size


def read(
    source: Source,
    cls: type[_M],
    *,
    compression: Compression = None,
    max_size: int = DEFAULT_MAX_SIZE,
    max_depth: int = DEFAULT_DEPTH,
) -> Iterator[_M]:
    """Iterate over the messages of a path, a binary file, a socket or bytes.

    `compression` is "gzip" or "zlib"; a path that ends in `.gz` implies gzip. Checksums
    are verified. Damaged input gives every sound record before the damage, then a
    DecodeError with the record's number and offset.
    """
    return read_records(source, compression, TFRecord(), cls, max_size, max_depth)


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
    return write_records(target, compression, TFRecord(), messages, **options)


class Records(Sequence[_M]):
    """The messages of an uncompressed file, each read when it is asked for.

    It keeps eight bytes a record and no open file, so threads and processes can share
    it, and a pickled copy does not scan the file again.
    """

    def __init__(
        self,
        path: Path,
        cls: type[_M],
        *,
        max_size: int = DEFAULT_MAX_SIZE,
        max_depth: int = DEFAULT_DEPTH,
    ) -> None:
        self._path = os.path.abspath(path)
        self._decoder = Decoder(cls, max_depth)
        self._max_size = size_limit(max_size)
        self._framing = TFRecord()
        with open(self._path, "rb") as file:
            self._starts = self._scan(file)
        self._numbers = range(len(self._starts) - 1)

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> _M: ...

    @overload
    def __getitem__(self, index: slice) -> Self: ...

    def __getitem__(self, index: int | slice) -> _M | Self:
        if isinstance(index, slice):
            part = copy.copy(self)
            part._numbers = self._numbers[index]
            return part
        try:
            number = self._numbers[index]
        except IndexError:
            raise IndexError(f"no record {index} among {len(self)}") from None
        with open(self._path, "rb", buffering=0) as file:
            return self._read(file, number)

    def __iter__(self) -> Iterator[_M]:
        with open(self._path, "rb") as file:
            for number in self._numbers:
                yield self._read(file, number)

    def __repr__(self) -> str:
        return f"<{len(self)} {self._decoder.cls.__qualname__} in {self._path!r}>"

    # Plain values only, so that a stored pickle does not depend on private classes.
    def __getstate__(self) -> tuple[Any, ...]:
        limits = self._max_size, self._decoder.depth
        return self._path, self._decoder.cls, *limits, self._starts, self._numbers

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._path, cls, self._max_size, depth, self._starts, self._numbers = state
        self._decoder = Decoder(cls, depth)
        self._framing = TFRecord()

    def _scan(self, file: BinaryIO) -> array[int]:
        """Where each record starts, and then where the last one ends."""
        end = file.seek(0, os.SEEK_END)
        starts = array("Q", [0])
        while (start := starts[-1]) < end:
            file.seek(start)
            try:
                size = self._framing.read_length(file, start, self._max_size) or 0
                if size + _OVERHEAD > end - start:
                    raise cut_short(size + _OVERHEAD, end - start)
            except DecodeError as error:
                file.seek(0)
                if start == 0 and (actual := announced(file.read(2))):
                    raise DecodeError(_no_random_access(actual)) from None
                raise framing_error(error, len(starts) - 1, start) from None
            starts.append(start + size + _OVERHEAD)
        return starts

    def _read(self, file: BinaryIO, number: int) -> _M:
        start, end = self._starts[number : number + 2]
        file.seek(start)
        try:
            found = self._framing.read(file, start, self._max_size)
            if found is None or len(found[1]) + _OVERHEAD != end - start:
                raise DecodeError("the file has changed since it was scanned")
        except DecodeError as error:
            raise framing_error(error, number, start) from None
        header_size, data = found
        return self._decoder.decode((number, start + header_size, data))


def _no_random_access(compression: str) -> str:
    return (
        f"the file is {compression}-compressed, which allows no random access; "
        "decompress it, or iterate with tfrecord.read"
    )
