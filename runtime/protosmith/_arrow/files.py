"""Record files as a stream of batches."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from .._core import brief
from .._io import (
    FRAMINGS,
    Compression,
    OnDamage,
    Shard,
    framing_of,
    read_blocks,
)
from .batches import Builder
from .rows import BATCH_SIZE, Locate, of_blocks

_Batch = TypeVar("_Batch")


@dataclass(frozen=True)
class Files:
    """Shards, and the options of the record readers. It pickles if the shards do."""

    shards: Sequence[Shard]
    format: str | None
    compression: Compression
    max_size: int
    on_damage: OnDamage
    batch_size: int = BATCH_SIZE
    follow: bool = False
    byte_range: tuple[int, int] | None = None

    def framing_name(self) -> str:
        """The format that was given, or else the one that the files' names imply."""
        choices = " or ".join(map(repr, FRAMINGS))
        if self.format is not None:
            if self.format not in FRAMINGS:
                raise ValueError(f"format must be {choices}, got {brief(self.format)}")
            return self.format
        implied = {framing_of(shard.name or "") for shard in self.shards} - {None}
        if len(implied) != 1:
            raise ValueError(f"cannot tell the format by name; pass format={choices}")
        return str(implied.pop())

    def batches(self, builder: Builder[_Batch]) -> Iterator[tuple[_Batch, Locate]]:
        """The options are checked at once, and the first file is opened at the first step."""
        if (size := operator.index(self.batch_size)) < 1:
            raise ValueError(f"batch_size must be at least 1, got {size}")
        blocks = read_blocks(
            self.shards,
            FRAMINGS[self.framing_name()],
            compression=self.compression,
            max_size=self.max_size,
            on_damage=self.on_damage,
            follow=self.follow,
            byte_range=self.byte_range,
        )
        groups = of_blocks(blocks, min(size, builder.most_rows), eager=self.follow)
        return (
            each for rows in groups for each in builder.batches(rows, self.on_damage)
        )
