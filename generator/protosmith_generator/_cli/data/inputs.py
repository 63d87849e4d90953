"""A command's files: finding and opening them, progress, and what to do about damage."""

import contextlib
import io
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import click

from protosmith import Error
from protosmith._core import Reader
from protosmith._io import (
    Compression,
    Damage,
    Input,
    Shard,
    announced,
    in_record,
    opened,
    read_some,
    surely_announced,
    wrong_compression,
)

from . import dumps, format_hints, partitions
from .formats import SINGLE, format_of

_MOST_WARNINGS = 20


@dataclass
class File:
    shard: Shard
    format: str
    # Whether --from was missing.
    is_guessed: bool
    # The first bytes that have been read, decompressed.
    head: bytes = b""

    @property
    def title(self) -> str:
        name = self.shard.name
        return "standard input" if name is None else click.format_filename(name)

    def explained(self, fault: object) -> str:
        """A fault in words, with what the file seems to be if that is something else."""
        if actual := surely_announced(self.head):
            return f"{self.title}: {wrong_compression(actual)} (--compression {actual})"
        if _is_other_compression(fault) and announced(self.head):
            return f"{self.title}: {fault} (--compression {announced(self.head)})"
        advice = format_hints.advice(self.head, self.format)
        if not advice and self.is_guessed and self.format == "binary":
            advice = "It was read as one binary message; --from names another form."
        return f"{self.title}: {fault}" + (advice and f"\n{advice}")


class Place(NamedTuple):
    """Where a message came from."""

    file: File
    number: int

    def said(self, error: Error) -> str:
        number = None if self.file.format in SINGLE else self.number
        return f"{self.file.title}: {in_record(error, number)}"


class _Recorder(io.RawIOBase):
    """Notes a file's head, and makes it a stream that `io` can read lines from."""

    def __init__(self, source: Reader, file: File) -> None:
        self._source = source
        self._file = file

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1, /) -> bytes:
        if size < 0:
            return self.readall()
        data = read_some(self._source, size)
        if room := format_hints.HEAD_SIZE - len(self._file.head):
            self._file.head += data[:room]
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


class Inputs:
    def __init__(
        self,
        names: Sequence[str],
        given: str | None,
        compression: Compression,
        skip_damaged: bool,
        layout: dumps.Layout,
    ) -> None:
        if layout and given not in dumps.SPELLINGS:
            raise click.UsageError(f"--{layout} needs --from hex or --from base64")
        shards = partitions.shards_in(
            [sys.stdin.buffer if n == "-" else n for n in names], given
        )
        self.files = [
            File(shard, given or format_of(shard.name or ""), given is None)
            for shard in shards
        ]
        self.layout = layout
        self.skip_damaged = skip_damaged
        self._compression = compression
        self._skipped = 0
        self._bar: Any = None

    @property
    def may_pause(self) -> bool:
        """Whether any is a pipe or the like."""
        return any(
            shard.is_borrowed or (isinstance(shard.place, str) and shard.size() is None)
            for shard in (file.shard for file in self.files)
        )

    @contextlib.contextmanager
    def open(self, file: File) -> Iterator[Input]:
        with opened(
            file.shard,
            self._compression,
            salvage=file.format == "tfrecord",
            resume=self.skip_damaged,
            on_read=self.advance,
        ) as source:
            try:
                yield source._replace(file=_Recorder(source.file, file))
            except dumps.Ambiguous as error:
                raise Error(f"{file.title}: {error}") from None

    @contextlib.contextmanager
    def progress(self, is_printing: bool) -> Iterator[None]:
        """A bar on a terminal, unless the output `is_printing` there as it goes."""
        is_free = sys.stderr.isatty() and not (is_printing and sys.stdout.isatty())
        sizes = [file.shard.size() for file in self.files] if is_free else [None]
        if None in sizes or not (total := sum(filter(None, sizes))):
            yield
            return
        with click.progressbar(length=total, label="Reading", file=sys.stderr) as bar:
            self._bar = bar
            try:
                yield
            finally:
                self._bar = None

    def advance(self, size: int) -> None:
        if self._bar is not None:
            self._bar.update(size)

    def warn(self, text: str) -> None:
        start = "" if self._bar is None else "\n"
        click.echo(f"{start}Warning: {text}", err=True)

    def report(self, file: File, damage: Damage) -> None:
        """Fail, or with --skip-damaged warn."""
        # A sound file in another compression is not to be skipped.
        is_sound = _is_other_compression(damage.error)
        if is_sound or not self.skip_damaged:
            raise Error(file.explained(damage.error)) from None
        self._skipped += 1
        if self._skipped <= _MOST_WARNINGS:
            self.warn(file.explained(damage.skipped()))

    def finish(self, sound: int) -> None:
        """Sum up what was skipped. Input with no `sound` message at all is still bad."""
        if self._skipped and not sound:
            raise Error("there is no sound message in the input")
        if self._skipped:
            places = "1 place" if self._skipped == 1 else f"{self._skipped:,} places"
            self.warn(f"skipped damage in {places}, and read {sound:,} sound.")


def _is_other_compression(fault: object) -> bool:
    return isinstance(fault, Error) and fault._is_kind("compression")
