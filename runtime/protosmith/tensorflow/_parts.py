"""Which records of an epoch a part has, and where its batches end."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Share:
    """The records `start:stop` of an epoch. None stands for as many as there are."""

    batch_size: int
    start: int = 0
    stop: int | None = None
    batches: int | None = None

    @classmethod
    def of_part(
        cls, total: int, part: tuple[int, int], batch_size: int, drop_last: bool
    ) -> Share:
        index, count = part
        least, extra = divmod(total, count)
        # So parts nest, and ranks may divide theirs among unlike numbers of workers.
        start, stop = total * index // count, total * (index + 1) // count
        most = least + bool(extra)
        batches = least // batch_size if drop_last else -(-most // batch_size)
        return cls(batch_size, start, stop, batches)

    def before(self, batch: int) -> int:
        """How many of its records come before a batch."""
        full = batch * self.batch_size
        if self.stop is None or self.batches is None:
            return full
        length = self.stop - self.start
        if 0 < full == length and batch == self.batches - 1:
            # Another part has a record more, and a batch for it. Halving one matches that.
            return length - self.batch_size // 2
        return min(full, length)

    def can_spare(self, records: int) -> bool:
        """Whether so many can be taken early, and leave every batch its size."""
        if self.stop is None or self.batches is None:
            return True
        return records <= self.stop - self.start - self.before(self.batches)

    def sizes(self, first: int) -> Iterator[int]:
        """Those of the batches from `first` on."""
        if self.batches is None:
            return itertools.repeat(self.batch_size)
        return (self.before(n + 1) - self.before(n) for n in range(first, self.batches))
