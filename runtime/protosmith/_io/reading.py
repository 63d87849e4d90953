"""Reading a data set: as blocks of raw records, or as messages."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeAlias, cast

from .._core import DecodeError, brief, depth_limit, table_of
from .._engine import engine, native
from .._messages import Record
from .blocks import Block, Damage, Frame, content_error
from .compression import Compression, checked
from .followed_file import Items, Options
from .following import Following, can_grow
from .framings import DEFAULT_MAX_SIZE, TFRECORD, Framing, size_limit
from .opening import opened
from .ranges import items_in_range
from .remote import StorageOptions
from .scanner import Scanner
from .shards import OneWrite, Shard, Sources, shards_of

OnDamage: TypeAlias = Callable[[DecodeError], object] | None

# Few enough messages to stay in the cache, and to start no collection.
_BATCH = 128


class Decoder(Generic[Record]):
    """Checks its arguments at once, since an iterator would do so only when started."""

    def __init__(self, cls: type[Record], max_depth: int) -> None:
        if not isinstance(cls, type):
            raise TypeError(f"expected a message class or bytes, got {brief(cls)}")
        given: Any = cls
        if given is not bytes:
            table_of(given)
        self.cls = given
        self.depth = depth_limit(max_depth)

    def decode(self, frame: Frame, shard: str | None = None) -> Record:
        number, offset, data = frame
        if self.cls is bytes:
            return cast(Record, data)
        try:
            return cast(Record, engine.decode(self.cls, data, self.depth))
        except DecodeError as error:
            raise content_error(error, number, offset, shard) from None

    def batches(self, block: Block) -> Iterator[list[Any] | DecodeError]:
        """Runs of messages, and the error of each record that is none."""
        if self.cls is bytes:
            yield block.records()
            return
        index, count = 0, len(block)
        while index < count:
            spans = block.spans[2 * index : 2 * (index + _BATCH)]
            found: list[Any] | DecodeError = []
            if native:
                found = native.decode_records(self.cls, block.data, spans, self.depth)
            try:
                found = found or [self.decode(block.frame(index), block.shard)]
            except DecodeError as error:
                found = error
            index += len(found) if isinstance(found, list) else 1
            yield found


@dataclass(frozen=True)
class Reading:
    """The options that all readers share. They are checked at once."""

    source: Sources
    framing: Framing
    compression: Compression
    storage_options: StorageOptions
    max_size: int
    on_damage: OnDamage
    follow: bool

    def __post_init__(self) -> None:
        checked(self.compression)
        size_limit(self.max_size)
        if not (self.on_damage is None or callable(self.on_damage)):
            raise TypeError(f"on_damage must be callable, got {brief(self.on_damage)}")

    def messages(self, decoder: Decoder[Record]) -> Iterator[Record]:
        for scanner, items, exact in self._scans(exact=not self.compression):
            for item in items:
                if isinstance(item, Damage):
                    self._report(item)
                    continue
                yield from self._decoded(item, decoder, scanner)
                if exact:
                    yield from scanner.plain_records(decoder.cls, decoder.depth)

    def _decoded(
        self, block: Block, decoder: Decoder[Record], scanner: Scanner
    ) -> Iterator[Record]:
        for batch in decoder.batches(block):
            if isinstance(batch, list):
                yield from batch
            else:
                self._report(scanner.misread() or Damage(batch))

    def blocks(self, byte_range: tuple[int, int] | None) -> Iterator[Block]:
        for item in self._in_range(*byte_range) if byte_range else self._items():
            if isinstance(item, Block):
                yield item
            else:
                self._report(item)

    def _items(self) -> Iterator[Block | Damage]:
        for _, items, _ in self._scans(exact=False):
            yield from items

    def _in_range(self, start: int, stop: int) -> Iterator[Block | Damage]:
        shard, *others = shards_of(self.source, self.storage_options)
        is_plain = self.framing is TFRECORD and not shard.compression(self.compression)
        if others or self.follow or not is_plain:
            raise ValueError("a byte range needs one whole, uncompressed TFRecord file")
        return items_in_range(shard, start, stop, size_limit(self.max_size))

    def _scans(self, exact: bool) -> Iterator[tuple[Scanner, Items, bool]]:
        """Each file's items in turn, and whether it is read no further than they go."""
        shards = shards_of(self.source, self.storage_options)
        limit, resume = size_limit(self.max_size), self.on_damage is not None
        options = Options(self.framing, self.compression, limit, resume)
        is_watched, one_write = self.follow and can_grow(shards[-1]), OneWrite()
        with contextlib.closing(Following(options)) as following:
            for number, shard in enumerate(shards, 1):
                if is_watched and can_grow(shard):
                    yield from ((*turn, False) for turn in following.add(shard))
                    continue
                follow = self.follow and number == len(shards)
                is_exact = exact and shard.is_borrowed
                with contextlib.ExitStack() as stack:
                    with one_write.opening(shard):
                        scan = _scanner(shard, options, follow, is_exact)
                        scanner = stack.enter_context(scan)
                    yield scanner, scanner.items(), is_exact
            if is_watched:
                yield from ((*turn, False) for turn in following.watch())

    def _report(self, damage: Damage) -> None:
        report(damage, self.on_damage)


def report(damage: Damage, on_damage: OnDamage) -> None:
    # A sound file in another compression is not to be skipped.
    if on_damage is None or damage.error._is_kind("compression"):
        raise damage.error from None
    on_damage(damage.skipped())


@contextlib.contextmanager
def _scanner(
    shard: Shard, options: Options, follow: bool, exact: bool
) -> Iterator[Scanner]:
    framing, compression, limit, resume = options
    salvage = framing is TFRECORD
    with opened(
        shard, compression, follow=follow, salvage=salvage, resume=resume
    ) as plain:
        yield Scanner(plain, framing, limit, shard.label, exact=exact)


def read_blocks(
    source: Sources,
    framing: Framing,
    *,
    compression: Compression = None,
    storage_options: StorageOptions = None,
    max_size: int = DEFAULT_MAX_SIZE,
    on_damage: OnDamage = None,
    follow: bool = False,
    byte_range: tuple[int, int] | None = None,
) -> Iterator[Block]:
    """Raw records, for a reader that takes many at once. It reads open files ahead.

    `byte_range` keeps the records of one TFRecord file that start in `start:stop`.
    """
    return Reading(
        source, framing, compression, storage_options, max_size, on_damage, follow
    ).blocks(byte_range)
