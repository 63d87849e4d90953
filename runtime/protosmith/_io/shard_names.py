"""Names such as `train-00001-of-00004`, which tell what else belongs to a data set."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Iterator
from typing import NamedTuple

from .compression import bare_name

_NUMBERED = re.compile(
    r"(?s)(|.*\D)([0-9]+)([-_]of[-_](0*[1-9][0-9]{0,5}))(?![0-9])(.*)"
)
# Hugging Face's data sets have one in each shard's name.
_HASH = re.compile(r"^-[0-9a-f]{16,}")


def shard_suffix(number: int, count: int) -> str:
    return f"-{number:05}-of-{count:05}"


class Numbered(NamedTuple):
    stem: str
    digits: str
    of: str
    total: int
    ending: str

    @classmethod
    def parse(cls, name: str) -> Numbered | None:
        if (match := _NUMBERED.fullmatch(name)) is None:
            return None
        stem, digits, of, total, ending = match.groups()
        # `report-03-of-2024` is no shard.
        is_narrow = re.match("0.", digits) and len(digits) < len(str(int(total) - 1))
        if is_narrow or int(digits) > int(total):
            return None
        return cls(stem, digits, of, int(total), ending)

    @property
    def data_set(self) -> tuple[str, str]:
        """What two writes of one data set share, whatever their compression."""
        ending = _HASH.sub("", self.ending)
        return _uncompressed(self.stem.rstrip("-_")), _uncompressed(ending)

    def __str__(self) -> str:
        return self.stem + self.digits + self.of + self.ending


def _uncompressed(name: str) -> str:
    return name[: len(bare_name(name))]


def data_sets(names: Iterable[str]) -> Iterable[list[Numbered]]:
    """The numbered ones among the names of one folder."""
    found: dict[tuple[str, str], list[Numbered]] = {}
    for shard in filter(None, map(Numbered.parse, names)):
        found.setdefault(shard.data_set, []).append(shard)
    return found.values()


def clash(shards: list[Numbered]) -> tuple[Numbered, Numbered] | None:
    """Two that one write cannot have made."""
    first, by_number = shards[0], dict[int, Numbered]()
    for shard in shards:
        if (shard.total, shard.stem) != (first.total, first.stem):
            return first, shard
        if _HASH.sub("", shard.ending) != _HASH.sub("", first.ending):
            return first, shard
        if (other := by_number.setdefault(int(shard.digits), shard)) is not shard:
            return other, shard
    if 0 in by_number and first.total in by_number:
        return by_number[0], by_number[first.total]
    return None


def absent(shards: list[Numbered], folder: Container[str]) -> Iterator[str]:
    """The names of the set's other shards."""
    model = min(shards, key=lambda shard: len(shard.digits))
    numbers = {int(shard.digits) for shard in shards}

    def name(number: int) -> str:
        return str(model._replace(digits=str(number).zfill(len(model.digits))))

    # Some writers count from 1.
    first = int(model.total in numbers or name(model.total) in folder)
    return (name(n) for n in range(first, first + model.total) if n not in numbers)
