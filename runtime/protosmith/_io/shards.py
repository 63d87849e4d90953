"""From what names a data set to its files."""

from __future__ import annotations

import contextlib
import errno
import glob
import io
import os
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from .compression import Compression, by_shard_name
from .files import Source, as_file
from .remote import Remote, RemoteFile, StorageOptions, is_url

_COUNTED = re.compile(r"(?s)(.*)@(0*[1-9][0-9]{0,8})((?:\.\w+)*)")
_WILDCARD = re.compile(r"[*?[]")
BUFFERS = (bytes, bytearray, memoryview)


@dataclass(frozen=True)
class Shard:
    """One file of a data set."""

    # A local path, a Remote, or the bytes, file or socket that the caller gave.
    place: Any
    # False where the caller named this one file, so that errors need not.
    is_named: bool = True

    @property
    def name(self) -> str | None:
        if isinstance(self.place, Remote):
            return self.place.name
        return self.place if isinstance(self.place, str) else None

    @property
    def label(self) -> str | None:
        """What errors call it."""
        return self.name if self.is_named else None

    @property
    def is_borrowed(self) -> bool:
        """Whether the caller opened it, and may want what follows the records."""
        return not isinstance(self.place, (str, Remote, *BUFFERS))

    def size(self) -> int | None:
        """In bytes as stored, if that can be known."""
        if isinstance(self.place, Remote):
            return self.place.size()
        if isinstance(self.place, BUFFERS):
            return memoryview(self.place).nbytes
        is_file = isinstance(self.place, str) and os.path.isfile(self.place)
        return os.path.getsize(self.place) if is_file else None

    def compression(self, asked: Compression) -> Compression:
        """The compression asked for, or else the one that the name implies."""
        return asked or by_shard_name(self.name or "")

    def absolute(self) -> Shard:
        if not isinstance(self.place, str):
            return self
        return replace(self, place=os.path.abspath(self.place))

    @contextlib.contextmanager
    def open(self) -> Iterator[Any]:
        """The bytes as stored. Only what is opened here is closed here."""
        if isinstance(self.place, str):
            with open(self.place, "rb") as file:
                yield file
        elif isinstance(self.place, Remote):
            with contextlib.closing(RemoteFile(self.place)) as remote:
                yield remote
        elif isinstance(self.place, BUFFERS):
            yield io.BytesIO(self.place)
        else:
            yield as_file(self.place, "read")

    def part(self, start: int, stop: int) -> bytes:
        """Some bytes of a path or URL, with nothing read ahead."""
        if isinstance(self.place, Remote):
            return self.place.part(start, stop)
        with open(self.place, "rb") as file:
            file.seek(start)
            return file.read(stop - start)


Sources: TypeAlias = Source | Shard | Sequence[Source | Shard] | Set[str]


def shard_suffix(number: int, count: int) -> str:
    return f"-{number:05}-of-{count:05}"


def shards_of(source: Sources, storage_options: StorageOptions = None) -> list[Shard]:
    """A pattern's files come in sorted order, and a list's items in their own."""
    if isinstance(source, Set):
        source = sorted(source)
    if not isinstance(source, (list, tuple)):
        return _expanded(source, storage_options, is_named=False)
    if not source:
        raise ValueError("the list of sources is empty")
    return [
        shard
        for item in source
        for shard in _expanded(item, storage_options, is_named=True)
    ]


def _expanded(source: object, options: StorageOptions, is_named: bool) -> list[Shard]:
    if isinstance(source, Shard):
        return [source]
    if not isinstance(source, (str, os.PathLike)):
        return [Shard(source)]
    name = os.fsdecode(source)
    if is_url(name):
        remote = Remote.at(name, options)
        if not _is_pattern(remote.path) or remote.exists():
            return [Shard(remote, is_named)]
        return list(map(Shard, _remote_files(remote)))
    if not _is_pattern(name) or os.path.lexists(name):
        # A list's missing file is told now, and not after all those before it.
        if is_named:
            os.stat(name)
        return [Shard(name, is_named)]
    return list(map(Shard, _local_files(name)))


def _is_pattern(name: str) -> bool:
    return bool(_WILDCARD.search(name) or _COUNTED.fullmatch(name))


def _counted(name: str) -> Iterator[str] | None:
    """The names that `name@N` stands for. An ending may follow the number."""
    match = _COUNTED.fullmatch(name)
    if match is None:
        return None
    stem, count, ending = match[1], int(match[2]), match[3]
    return (stem + shard_suffix(number, count) + ending for number in range(count))


def _local_files(pattern: str) -> Iterator[str]:
    if names := _counted(pattern):
        for name in names:
            if not os.path.exists(name):
                raise _missing_shard(pattern, name)
            yield name
        return
    # Folders that exist are meant as they are, even with brackets in their names.
    folder = os.path.dirname(pattern)
    while not os.path.isdir(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    found = glob.iglob(glob.escape(folder) + pattern[len(folder) :], recursive=True)
    files = sorted({name for name in found if not os.path.isdir(name)})
    if not files:
        raise _no_match(pattern)
    yield from files


def _remote_files(pattern: Remote) -> Iterator[Remote]:
    if paths := _counted(pattern.path):
        for remote in map(pattern.beside, paths):
            if not remote.exists():
                raise _missing_shard(pattern.name, remote.name)
            yield remote
    elif files := pattern.matches():
        yield from files
    else:
        raise _no_match(pattern.name)


def _missing_shard(pattern: str, name: str) -> OSError:
    return OSError(errno.ENOENT, f"A shard of {pattern} is missing", name)


def _no_match(pattern: str) -> OSError:
    return OSError(errno.ENOENT, "No file has this name or matches it", pattern)
