"""Following files as they grow, appear and are rotated.

A file is known by its inode, and else by its content. So when one is renamed, copied,
compressed or written again with more at its end, its records are not given twice.
"""

from __future__ import annotations

import contextlib
import itertools
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

from .._core import DecodeError
from .followed_file import Items, Options, Progress, Replaced, Stamp, Tail
from .opening import NotYet, pause
from .remote import Remote
from .scanner import Scanner
from .shards import Shard, matching, namesakes

_Turns: TypeAlias = Iterator[tuple[Scanner, Items]]

# Seconds for which a file that may be an unfinished copy must stay as it is, and a half
# record with whole ones inside.
_COPY_GRACE, _HALF_GRACE = 1.0, 3.0
# The files that changed last stay open, so that they can be read after a rename.
_MOST_OPEN = 32


def can_grow(shard: Shard) -> bool:
    """Whether it can be opened again. The end of a pipe is final."""
    place = shard.place
    if isinstance(place, str):
        return os.path.isfile(place) or (
            shard.pattern is not None and not os.path.exists(place)
        )
    return isinstance(place, Remote)


@dataclass(eq=False)
class _Lost:
    """A file that is gone or has changed, while another may turn out to be its copy."""

    tail: Tail
    since: float
    was_emptied: bool = False
    was_searched: bool = False


class Following:
    def __init__(self, options: Options) -> None:
        self._options = options
        # What to look for, in order: patterns, and files that were named.
        self._sources: dict[object, Shard] = {}
        self._tails: dict[object, Tail] = {}
        self._lost: list[_Lost] = []
        # Files that are not read yet, and since when each has been as it is.
        self._waiting: dict[object, tuple[Stamp, float]] = {}
        # It counts pauses alone, so that a slow consumer uses up no grace.
        self._now = 0.0

    def add(self, shard: Shard) -> _Turns:
        """Read what one of the first files has now."""
        self._sources.setdefault(shard.pattern or shard.place, shard)
        if (stamp := Stamp.of(shard)) is None and shard.pattern is None:
            with shard.open():
                pass
        if stamp and stamp.identity not in self._tails:
            yield from self._take_up(shard, stamp, is_first=True)

    def watch(self) -> _Turns:
        least = pause(any(isinstance(s.place, Remote) for s in self._sources.values()))
        while True:
            started = time.monotonic()
            found = self._look()
            cost = time.monotonic() - started
            is_idle = True
            for turn in self._round(found):
                is_idle = False
                yield turn
            if is_idle:
                # A large pattern is looked at less often.
                time.sleep(seconds := max(least, 4 * cost))
                self._now += max(seconds, pause(False))

    def _look(self) -> dict[object, tuple[Shard, Stamp]]:
        found: dict[object, tuple[Shard, Stamp]] = {}
        for source in self._sources.values():
            pattern = source.pattern
            for shard in matching(pattern, is_complete=False) if pattern else [source]:
                if can_grow(shard) and (stamp := Stamp.of(shard)):
                    found.setdefault(stamp.identity, (shard, stamp))
        return found

    def _round(self, found: dict[object, tuple[Shard, Stamp]]) -> _Turns:
        """Older files come first, and all were looked at before any is read."""
        for identity, tail in list(self._tails.items()):
            if identity in found:
                tail.shard, stamp = found[identity]
                yield from self._read(tail, stamp)
                continue
            held, has_name = tail.held() or (None, False)
            if held:
                yield from self._read(tail, held)
            if not has_name and identity in self._tails:
                self._lose(identity)
        yield from self._find_copies()
        self._waiting = {k: v for k, v in self._waiting.items() if k in found}
        for identity, (shard, stamp) in found.items():
            if identity not in self._tails:
                yield from self._take_up(shard, stamp)
        yield from self._forget()

    def _read(self, tail: Tail, stamp: Stamp) -> _Turns:
        if stamp != tail.stamp or stamp.size is None:
            try:
                tail.begin(stamp)
            except FileNotFoundError:
                return
            # It was renamed between the look and now.
            if (held := tail.held()) and held[0].identity != stamp.identity:
                return tail.close()
            before, tail.stamp = tail.stamp, stamp
            tail.changed_at, tail.is_settled = self._now, False
            yield from self._turn(tail)
            if tail.is_replaced:
                tail.stamp = before or stamp
                self._lose(stamp.identity)
            self._close_idle(tail)
        elif not tail.is_settled and self._now - tail.changed_at >= _HALF_GRACE:
            tail.is_settled = True
            tail.scanner.stop_waiting(is_final=False)
            yield from self._turn(tail)

    def _turn(self, tail: Tail) -> _Turns:
        items = tail.items()
        if (first := next(items, None)) is not None:
            yield tail.scanner, itertools.chain([first], items)

    def _close_idle(self, last: Tail) -> None:
        if isinstance(last.shard.place, Remote):
            last.close()
        held = [tail for tail in self._tails.values() if tail.is_open]
        for tail in sorted(held, key=lambda tail: tail.changed_at)[:-_MOST_OPEN]:
            tail.close()

    def _lose(self, identity: object) -> None:
        tail = self._tails.pop(identity)
        tail.close()
        self._lost.append(_Lost(tail, self._now))

    def _forget(self) -> _Turns:
        """Nothing has taken their place, so half a record at their end will stay so."""
        busy = [since for stamp, since in self._waiting.values() if stamp.size]
        for lost in list(self._lost):
            if self._now - max([lost.since, *busy]) > 2 * _COPY_GRACE:
                self._lost.remove(lost)
                lost.tail.scanner.stop_waiting(is_final=True)
                yield from self._turn(lost.tail)

    def _find_copies(self) -> _Turns:
        """A file that was rotated has its last records under another name alone."""
        for lost in list(self._lost):
            old, seen = lost.tail.shard, lost.tail.stamp
            if lost.was_searched or not (lost.tail.progress.end and seen and seen.time):
                continue
            lost.was_searched = True
            for shard in filter(can_grow, namesakes(old)):
                stamp = Stamp.of(shard)
                # An older one that starts alike is from an earlier rotation.
                if stamp and stamp.time >= seen.time and lost in self._lost:
                    if stamp.identity not in self._tails:
                        with contextlib.suppress(PermissionError):
                            yield from self._take_up(shard, stamp, only=lost)

    def _take_up(
        self,
        shard: Shard,
        stamp: Stamp,
        is_first: bool = False,
        only: _Lost | None = None,
    ) -> _Turns:
        before, since = self._waiting.get(stamp.identity, (None, 0.0))
        if before != stamp:
            since = self._now
        elif stamp.size == 0:
            return
        self._waiting[stamp.identity] = stamp, since
        tail = Tail(shard, self._options)
        try:
            tail.begin(stamp)
            if only:
                progress = self._inherit(tail, [only])
            else:
                is_still = is_first or self._now - since >= _COPY_GRACE
                progress = self._progress_of(tail, stamp, is_still)
            if progress is None:
                return
            tail.start(progress)
            self._tails[stamp.identity] = tail
        except (NotYet, Replaced, FileNotFoundError):
            if is_first and shard.pattern is None and Stamp.of(shard) is None:
                raise
            return
        finally:
            if self._tails.get(stamp.identity) is not tail:
                tail.close()
        del self._waiting[stamp.identity]
        yield from self._read(tail, stamp)

    def _inherit(self, tail: Tail, candidates: list[_Lost]) -> Progress | None:
        for lost in candidates:
            if lost.tail.progress.end and tail.holds(lost.tail.progress):
                self._lost.remove(lost)
                return lost.tail.progress
        return None

    def _progress_of(self, tail: Tail, stamp: Stamp, is_still: bool) -> Progress | None:
        """How much of a new file has been given already. None if it is too soon to tell."""
        own = [e for e in self._lost if e.tail.stamp and e.tail.stamp[0] == stamp[0]]
        if stamp.size == 0:
            for lost in own:
                lost.was_emptied = True
            return None
        if is_still and not self._lost:
            return Progress()
        if progress := self._inherit(tail, own + self._lost):
            return progress
        head = tail.head()
        for lost in self._lost:
            progress = lost.tail.progress
            is_part = progress.end and tail.holds(progress) is None
            if is_part and not is_still:
                return None
            is_same = progress.is_telling and head == progress.head
            if lost in own and (is_part or is_same) and not lost.was_emptied:
                what = "shrunk to" if is_part else "been written over, and now has"
                reason = f"{tail.shard.name} has {what} {stamp.size} bytes"
                raise DecodeError(f"{reason}, so records that were given are gone")
        # A copy is made before its original is truncated.
        heads = (other.progress.head for other in self._tails.values())
        if not is_still and any(h and h[: len(head)] == head[: len(h)] for h in heads):
            return None
        return Progress()

    def close(self) -> None:
        for tail in self._tails.values():
            tail.close()
