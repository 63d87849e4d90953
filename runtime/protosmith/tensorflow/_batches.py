"""TFRecord files of examples as shuffled batches of arrays, with a position to resume."""

from __future__ import annotations

import copy
import functools
import itertools
import operator
import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

from .._core import DecodeError, brief
from .._io import (
    DEFAULT_MAX_SIZE,
    TFRECORD,
    Compression,
    OnDamage,
    Reading,
    Sources,
    StorageOptions,
)
from .._tensorflow_classes.tensorflow.core.example.example_pb import Example
from ._data_set import DataSet, Run
from ._parsing import Dense, ExampleParser, Ragged
from ._parts import Share
from ._shuffling import Draws, Shuffle

# It changes whenever the same settings would give another order.
_STATE_FORMAT = 1

# What an error calls a row of a batch.
_Place = Callable[[int], str]


@dataclass(frozen=True)
class _Settings:
    """All that decides, with the files and the epoch, which records a batch has."""

    batch_size: int
    shuffle: int
    seed: int
    part: tuple[int, int]
    drop_last: bool

    def as_json(self) -> dict[str, Any]:
        # Some readers of JSON round a large number.
        return {**asdict(self), "seed": str(self.seed), "part": list(self.part)}


@dataclass
class _Position:
    epoch: int = 0
    batches: int = 0
    # The records that were no examples, and whose rows later ones have taken.
    replaced: int = 0
    # The count of records that the parts were cut by, if there are several.
    total: int | None = None
    # Whether the next iteration goes on from here.
    is_loaded: bool = False
    # The fingerprint, once it has been taken.
    files: str | None = None


class Batches:
    """An iterable of dicts of numpy arrays, as `parse_examples` gives them.

    Each iteration is one epoch from its start, in the same order until `set_epoch`
    changes it. Only the first iteration after `load_state_dict` starts further on.

    The n parts of an epoch hold every record once, and differ by at most one record.
    They all have the same number of batches, so no process waits for another. A part
    that would be a batch short halves its last one. Only where that cannot be done, with
    a `batch_size` of 1 or fewer records than parts, is its last batch empty. With
    `drop_last`, each part has as many full batches as the smallest can fill. To share
    them out, the records are counted once, without being parsed.

    Args:
        source: The TFRecord files, as for `tfrecord.read`. An open file or a pipe can be
            iterated once. Like `follow`, it allows neither parts nor resuming.
        features: A `Dense` or a `Ragged` for each name.
        batch_size: The most rows in a batch.
        shuffle: The size in records of a buffer that they are drawn from at random. The
            files then come in a random order too. 0 keeps all in order.
        seed: With the epoch and the part, it decides the order. All parts need the same.
        part: `(i, n)` is the ith of n shares, from 0.
        drop_last: Leave out the last records, which do not fill a batch.
        on_damage: As for `tfrecord.read`. A record whose checksums are right, but which
            is no `Example`, is skipped too, and the next one takes its row. One of several
            parts can give only records that `drop_last` would have left out. Once it
            has none, the batch is a row short.
        compression, storage_options, follow, max_size: As for `tfrecord.read`.

    Raises:
        DecodeError: A record is damaged, or does not have the features as described.
        OSError: As for `tfrecord.read`.
    """

    def __init__(
        self,
        source: Sources,
        features: Mapping[str, Dense | Ragged],
        batch_size: int,
        *,
        shuffle: int = 0,
        seed: int = 0,
        part: tuple[int, int] = (0, 1),
        drop_last: bool = False,
        compression: Compression = None,
        storage_options: StorageOptions = None,
        on_damage: OnDamage = None,
        follow: bool = False,
        max_size: int = DEFAULT_MAX_SIZE,
    ) -> None:
        if isinstance(shuffle, bool) and shuffle:
            raise TypeError("shuffle is a buffer's size in records, such as 10_000")
        self._settings = _Settings(
            min(_integer("batch_size", batch_size, least=1), sys.maxsize),
            min(_integer("shuffle", shuffle, least=0), sys.maxsize),
            _integer("seed", seed),
            _checked_part(part),
            bool(drop_last),
        )
        ExampleParser(features)
        self._features = dict(features)
        options = compression, storage_options, max_size, on_damage, follow
        self._data = DataSet(Reading(source, TFRECORD, *options))
        if self._settings.part[1] > 1:
            self._data.need_whole("part")
        self._position = _Position()

    def set_epoch(self, epoch: int) -> None:
        """Choose the order of the next iterations. A state loaded for this epoch stays."""
        epoch = _integer("epoch", epoch, least=0)
        if not (self._position.is_loaded and self._position.epoch == epoch):
            self._position = _Position(epoch)

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that the latest iteration has given."""
        position = self._position
        position.files = position.files or self._data.fingerprint()
        return {
            "format": _STATE_FORMAT,
            "epoch": position.epoch,
            "batches": position.batches,
            "replaced": position.replaced,
            "total": position.total,
            "files": position.files,
            **self._settings.as_json(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Have the next iteration give the rest of the state's epoch, which may be nothing.

        The files may have moved. They are known by their order, their sizes and the bytes
        at their ends.

        Raises:
            ValueError: The state is from other files or settings.
        """
        self._data.need_whole("resuming")
        if not isinstance(state, Mapping) or state.get("format") != _STATE_FORMAT:
            raise ValueError(f"expected what state_dict() returns, got {brief(state)}")
        for name, own in self._settings.as_json().items():
            found = state.get(name)
            if (list(found) if isinstance(found, tuple) else found) != own:
                raise ValueError(f"the state is for {name}={found}, but this has {own}")
        for name in "epoch", "batches", "replaced":
            if type(number := state.get(name)) is not int or number < 0:
                raise ValueError(f"the state's {name} must be a number from 0")
        if state.get("files") != (files := self._data.fingerprint()):
            raise ValueError("the state is for other files, or they have changed since")
        if (total := state.get("total")) is not None and total != self._count():
            raise ValueError(
                f"the state is for parts of {total} records, but there are "
                f"{self._count()}; on_damage or the files have changed since"
            )
        numbers = state["epoch"], state["batches"], state["replaced"]
        self._position = _Position(*numbers, total, is_loaded=True, files=files)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        old = self._position
        self._position = replace(old) if old.is_loaded else _Position(old.epoch)
        return self._batches(self._position)

    def __copy__(self) -> Self:
        """A copy has its own position, and shares the files' counts."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _position=replace(self._position))
        return other

    def _for_part(self, part: tuple[int, int]) -> Self:
        """Another part of the same files, at the start of this epoch."""
        other = copy.copy(self)
        other._settings = replace(self._settings, part=_checked_part(part))
        other._position = _Position(self._position.epoch)
        if part[1] > 1:
            self._data.need_whole("part")
        return other

    def _count(self) -> int:
        """The records of all parts. Copies and pickles made later need not count again."""
        self._data.need_whole("counting")
        return sum(file.count() for file in self._data.files)

    def _batches(self, position: _Position) -> Iterator[dict[str, Any]]:
        position.is_loaded = False
        self._data.begin()
        parser = ExampleParser(self._features)
        yield from _Epoch(self._data, self._settings, parser, position).batches()


class _Epoch:
    """One part's batches from a position on, which it keeps up to date."""

    def __init__(
        self,
        data: DataSet,
        settings: _Settings,
        parser: ExampleParser,
        position: _Position,
    ) -> None:
        size, shuffle, seed = settings.batch_size, settings.shuffle, settings.seed
        files, epoch = len(data.files), position.epoch
        order = Draws("files", seed, epoch).permutation(files)
        self._run = Run(data, order if shuffle else range(files))
        self._settings, self._parser, self._position = settings, parser, position
        self._on_damage = data.reading.on_damage
        self._shuffle = (
            Shuffle(shuffle, seed, epoch, *settings.part) if shuffle else None
        )
        self._share = Share(size)
        if settings.part[1] > 1:
            position.total = total = self._run.count()
            self._share = Share.of_part(total, settings.part, size, settings.drop_last)
        # How many records have been taken, and how many of them in place of others.
        self._given = self._share.before(position.batches) + position.replaced
        self._replaced = position.replaced
        self._coming = self._records(self._given)

    def batches(self) -> Iterator[dict[str, Any]]:
        position = self._position
        for size in self._share.sizes(position.batches):
            if (batch := self._batch(size)) is None:
                return
            position.batches += 1
            position.replaced = self._replaced
            yield batch
        # What is left, if only damage after the last record, is still checked.
        for _ in self._coming:
            pass

    def _batch(self, size: int) -> dict[str, Any] | None:
        records, place = self._take(size)
        if self._is_past_end(len(records), size):
            return None
        try:
            return self._parser.parse(records, place)
        except DecodeError:
            if self._on_damage is None:
                raise
        kept = self._examples(records, place, self._on_damage)
        while len(kept) < size and self._share.can_spare(self._replaced + 1):
            records, place = self._take(1)
            if not records:
                if self._is_past_end(len(kept), size):
                    return None
                break
            self._replaced += 1
            kept += self._examples(records, place, self._on_damage)
        return self._parser.parse(kept)

    def _is_past_end(self, rows: int, size: int) -> bool:
        return rows < size and (self._settings.drop_last or not rows)

    def _take(self, size: int) -> tuple[list[bytes], _Place]:
        place = functools.partial(self._place, self._given)
        self._given += size
        return list(itertools.islice(self._coming, size)), place

    def _examples(
        self, records: list[bytes], place: _Place, tell: Callable[[DecodeError], object]
    ) -> list[bytes]:
        kept = []
        for row, record in enumerate(records):
            try:
                self._parser.parse([record], lambda _: place(row))  # noqa: B023
                kept.append(record)
            except DecodeError as error:
                # A sound example with other features than were described is no damage.
                if _is_example(record):
                    raise
                tell(error)
        return kept

    def _records(self, given: int) -> Iterator[bytes]:
        start, stop = self._share.start, self._share.stop
        if stop is not None:
            available = stop - start
        else:
            available = given and self._run.count(given + self._settings.shuffle + 1)

        def read(first: int) -> Iterator[bytes]:
            return self._run.records(start + first, stop)

        if given and given >= available:
            return iter(())
        if self._shuffle:
            return self._shuffle.records(read, given, available)
        return read(given)

    def _place(self, given: int, row: int) -> str:
        position = self._shuffle.origin(given + row) if self._shuffle else given + row
        number, shard = self._run.place(self._share.start + position)
        return f"record {number} of {shard}" if shard else f"record {number}"


def _is_example(record: bytes) -> bool:
    try:
        Example.decode(record)
    except DecodeError:
        return False
    return True


def _integer(name: str, value: int, least: int | None = None) -> int:
    try:
        number = int(operator.index(value))
    except TypeError:
        raise TypeError(f"{name} must be an integer, got {brief(value)}") from None
    if least is not None and number < least:
        raise ValueError(f"{name} must be at least {least}, got {number}")
    return number


def _checked_part(part: tuple[int, int]) -> tuple[int, int]:
    try:
        index, count = map(operator.index, part)
    except (TypeError, ValueError):
        raise TypeError(f"part must be two integers, got {brief(part)}") from None
    if not 0 <= index < count:
        raise ValueError(f"part must be (i, n) with 0 <= i < n, got {(index, count)}")
    return index, count
