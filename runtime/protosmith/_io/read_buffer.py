"""The part of a stream that has been read and not yet passed."""

from __future__ import annotations

from collections.abc import Generator

from .._core import CHUNK, DecodeError, read_up_to
from .files import read_some
from .opening import Input, NotYet

BLOCK_SIZE = 1 << 18


class ReadBuffer:
    def __init__(self, plain: Input, exact: bool) -> None:
        self.file = plain.file
        self._exact = exact
        self.data = b""
        self.pos = 0
        # Where `data` starts in the file.
        self.offset = plain.offset
        # What ended the stream early, such as damage to its compression.
        self.fault: DecodeError | None = None
        # Whether the end of a growing file is waited at, or taken as it is.
        self.is_patient = True
        self._is_waiting = False
        # What has arrived after `data`, while that is too little to be worth a copy.
        self._later: list[bytes] = []
        self._later_size = 0

    @property
    def left(self) -> int:
        return len(self.data) - self.pos

    @property
    def position(self) -> int:
        return self.offset + self.pos

    def restart(self, data: bytes) -> None:
        """Let go of what has been passed. `data` is what follows that."""
        self.offset += self.pos
        self.data, self.pos = data, 0

    def fill(self, size: int) -> bool:
        """Have `size` bytes from `pos` on, if the stream does now."""
        self._is_waiting = False
        if (missing := size - self.left) <= 0:
            return True
        while self._later_size < missing:
            if not (chunk := self._read(min(missing - self._later_size, CHUNK))):
                break
            self._later.append(chunk)
            self._later_size += len(chunk)
        if self._is_waiting:
            # An idle file among many holds no more than its unfinished record.
            if self.pos:
                self.restart(self.data[self.pos :])
        else:
            self.gather()
        return self.left >= size

    def fill_ahead(self, size: int) -> None:
        """For halves that each claim a little more, so that each does not cost a copy."""
        if self.left < size:
            self.fill(2 * self.left)

    def gather(self) -> None:
        if self._later:
            rest = [self.data[self.pos :]] if self.left else []
            self.restart(b"".join(rest + self._later))
            self._later, self._later_size = [], 0

    def need(self, size: int) -> Generator[None, None, bool]:
        """As `fill`, but it yields for as long as a growing file has too little."""
        while not self.fill(size):
            if not self._is_waiting:
                return False
            yield None
        return True

    def _read(self, needed: int) -> bytes:
        if self.fault is None:
            try:
                if self._exact:
                    return read_up_to(self.file, needed)
                return read_some(self.file, max(needed, BLOCK_SIZE))
            except DecodeError as error:
                self.fault = error
            except NotYet:
                self._is_waiting = self.is_patient
        return b""
