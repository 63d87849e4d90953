"""A shuffle that any step of can be found again without taking the steps before it.

A buffer is filled with the first records. Each step then gives the record in a random
slot and puts the next one there. At the end, the buffer is emptied in a random order.

A stored position means this very order, so a change to it needs a new state format.
"""

from __future__ import annotations

import hashlib
import itertools
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

_CHUNK = 1 << 12


class Draws:
    """SplitMix64, whose nth number is a formula. numpy's generators may change."""

    def __init__(self, *key: object) -> None:
        digest = hashlib.sha256(" ".join(map(str, key)).encode()).digest()
        self._seed = np.uint64(int.from_bytes(digest[:8]))

    def between(self, start: int, stop: int) -> NDArray[np.uint64]:
        bits = np.arange(start + 1, stop + 1, dtype=np.uint64)
        bits *= np.uint64(0x9E3779B97F4A7C15)
        bits += self._seed
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            bits ^= bits >> np.uint64(shift)
            bits *= np.uint64(factor)
        bits ^= bits >> np.uint64(31)
        return bits

    def permutation(self, size: int) -> list[int]:
        order: list[int] = self.between(0, size).argsort(kind="stable").tolist()
        return order


class Shuffle:
    """One pass through a buffer of `size` records."""

    def __init__(self, size: int, *key: object) -> None:
        self._size = size
        self._steps, self._last = Draws("steps", *key), Draws("last", *key)
        # Once the input has ended: how many steps it took, and the slots' order after.
        self._ending: tuple[int, list[int]] | None = None

    def records(
        self, read: Callable[[int], Iterator[bytes]], given: int, available: int
    ) -> Iterator[bytes]:
        """What follows the first `given`.

        `read(n)` is the input from its nth record on. `available` is the input's length,
        of which no more than `given + size` need be counted.
        """
        step = self._refilled_from(min(given, available - self._size))
        return itertools.islice(self._from(step, read), given - step, None)

    def origin(self, position: int) -> int:
        """Where in the input a record was that has been given at this position."""
        if self._ending and position >= self._ending[0]:
            step, order = self._ending
            slot = order[position - step]
        else:
            step, slot = position, int(self._slots(position, position + 1)[0])
        for start, slots in self._before(step):
            if (found := np.flatnonzero(slots == slot)).size:
                return self._size + start + int(found[-1])
        return slot

    def _from(
        self, first: int, read: Callable[[int], Iterator[bytes]]
    ) -> Iterator[bytes]:
        if first:
            # These are all replaced before a record is kept.
            incoming, buffer = read(self._size + first), [b""] * self._size
        else:
            incoming = read(0)
            buffer = list(itertools.islice(incoming, self._size))
        starts = itertools.count(first, _CHUNK)
        runs = (self._slots(start, start + _CHUNK).tolist() for start in starts)
        steps = itertools.count(first)
        for record, slot, _ in zip(
            incoming, itertools.chain.from_iterable(runs), steps
        ):
            yield buffer[slot]
            buffer[slot] = record
        step = next(steps)
        self._ending = step, self._last.permutation(len(buffer))
        for slot in self._ending[1]:
            yield buffer[slot]
            buffer[slot] = b""

    def _slots(self, start: int, stop: int) -> NDArray[np.uint64]:
        return self._steps.between(start, stop) % np.uint64(self._size)

    def _before(self, step: int) -> Iterator[tuple[int, NDArray[np.uint64]]]:
        """The slots of earlier steps, in runs from the latest back."""
        for stop in range(step, 0, -_CHUNK):
            start = max(0, stop - _CHUNK)
            yield start, self._slots(start, stop)

    def _refilled_from(self, step: int) -> int:
        """A step since which every slot has been filled again, or else 0."""
        if step < self._size:
            return 0
        is_old = np.ones(self._size, bool)
        for start, slots in self._before(step):
            is_old[slots] = False
            if not is_old.any():
                return start
        return 0
