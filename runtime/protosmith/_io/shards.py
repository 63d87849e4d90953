"""From what names a data set to its files."""

from __future__ import annotations

import contextlib
import errno
import io
import operator
import os
import re
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from .compression import Compression, by_shard_name
from .files import Source, as_file, os_error
from .patterns import WILDCARD, Disk, matches, tree_of
from .remote import Remote, RemoteFile, StorageOptions, is_url, version_in
from .replacing import half_replaced
from .shard_names import Numbered, absent, clash, data_sets, shard_suffix
from .url_secrets import without_secrets

_COUNTED = re.compile(r"(?s)(.*)@(0*[1-9][0-9]{0,8})((?:\.\w+)*)")
# What `pathlib` or a stray space makes of a URL.
_SPOILT_URL = re.compile(r"\s*([\w+.-]{2,}):/+")
BUFFERS = (bytes, bytearray, memoryview)


@dataclass(frozen=True)
class Shard:
    """One file of a data set."""

    # A local path, a Remote, or the bytes, file or socket that the caller gave.
    place: Any
    # False where the caller named this one file, so that errors need not.
    is_named: bool = True
    # What found it, and may find more later.
    pattern: str | Remote | None = field(default=None, compare=False)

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


def shards_of(source: Sources, storage_options: StorageOptions = None) -> list[Shard]:
    """A pattern's files come in sorted order, and a list's items in their own.

    A pattern must match the numbered shards of one write, and all that it would match.
    A list's own paths, which a shell's pattern gives, must be of one write too.
    """
    if isinstance(source, Set):
        source = sorted(source)
    if not isinstance(source, (list, tuple)):
        return _expanded(source, storage_options, is_named=False)
    if not source:
        raise ValueError("the list of sources is empty")
    shards: list[Shard] = []
    folders: dict[str, set[str]] = {}
    for item in source:
        shards += (found := _expanded(item, storage_options, is_named=True))
        if isinstance(item, (str, os.PathLike)) and (name := found[0].name):
            if name in (given := os.fsdecode(item), without_secrets(given)):
                folder, own = os.path.split(name)
                folders.setdefault(folder, set()).add(own)
    for folder, names in folders.items():
        _check_listed(folder, sorted(names))
    return shards


def _check_listed(folder: str, names: list[str]) -> None:
    sets = [shards for shards in data_sets(names) if len(shards) > 1]
    unfinished = half_replaced(folder) if sets else ()
    for shards in sets:
        if pair := clash(shards):
            reason = (
                f"These are the shards of two writes, {pair[0]} and {pair[1]}; delete "
                "the stale ones, or name each set by a pattern of its own"
            )
            raise OSError(errno.EINVAL, reason, os.path.join(folder, str(pair[0])))
        if str(shards[0]) in unfinished:
            reason = "A write of this set of shards has not ended, and one is missing"
            raise OSError(errno.ENOENT, reason, os.path.join(folder, str(shards[0])))


def _expanded(source: object, options: StorageOptions, is_named: bool) -> list[Shard]:
    if isinstance(source, Shard):
        return [source]
    if not isinstance(source, (str, os.PathLike)):
        return [Shard(source)]
    name = os.fsdecode(source)
    place = Remote.at(name, options) if is_url(name) else name
    if _SPOILT_URL.match(name) and place is name and not os.path.lexists(name):
        url = _SPOILT_URL.sub(r"\1://", name, count=1)
        if url != without_secrets(url):
            raise os_error(errno.ENOENT, without_secrets(url))
    path = _path(place)
    counted = _COUNTED.fullmatch(path)
    if not (counted or WILDCARD.search(path)) or _is_meant_as_it_is(place):
        # A list's missing file is told now, and not after all those before it.
        if is_named and isinstance(place, str):
            os.stat(place)
        return [Shard(place, is_named)]
    if counted:
        return list(_counted(place, counted[1], int(counted[2]), counted[3]))
    if shards := matching(place):
        return shards
    raise OSError(errno.ENOENT, "No file has this name or matches it", _name(place))


def _path(place: str | Remote) -> str:
    return place if isinstance(place, str) else place.split_query()[0]


def _name(place: str | Remote) -> str:
    return place if isinstance(place, str) else place.name


def _beside(place: str | Remote, path: str) -> str | Remote:
    if isinstance(place, str):
        return path
    return place.beside(path + place.split_query()[1])


def _exists(place: str | Remote) -> bool:
    return os.path.lexists(place) if isinstance(place, str) else place.exists()


def _is_meant_as_it_is(place: str | Remote) -> bool:
    if isinstance(place, str):
        return os.path.lexists(place)
    try:
        info = place.info()
    except OSError:
        # What looked like a wildcard starts the query of an HTTP address.
        if not (WILDCARD.search(_name(place)) or _COUNTED.fullmatch(_path(place))):
            raise
        # A store may refuse so odd a name. If it is down, the next request tells.
        return False
    # A web server takes `folder/?/file` for the folder's page.
    return info is not None and info.get("mimetype") != "text/html"


def _counted(pattern: str | Remote, stem: str, count: int, end: str) -> Iterator[Shard]:
    """The files that `name@N` stands for. An ending may follow the number."""
    for number in range(count):
        place = _beside(pattern, stem + shard_suffix(number, count) + end)
        if not _exists(place):
            raise _missing_shard(pattern, place)
        yield Shard(place)


def matching(pattern: str | Remote, is_complete: bool = True) -> list[Shard]:
    """The files that a glob matches now. Unless `is_complete`, more are yet to come."""
    tree = tree_of(pattern)
    paths = matches(tree, _path(pattern))
    folders: dict[str, list[str]] = {}
    for folder, name in map(tree.split, paths):
        folders.setdefault(folder, []).append(name)
    for folder, names in folders.items():
        _check_numbers(pattern, tree, folder, names, is_complete)
    return [Shard(_beside(pattern, path), pattern=pattern) for path in paths]


def namesakes(shard: Shard) -> list[Shard]:
    """The files beside one whose names start with its name, as `log.1` does."""
    tree = tree_of(shard.place)
    folder, own = tree.split(_path(shard.place))
    try:
        names = [
            name for name, entry in tree.entries(folder).items() if not entry.is_folder
        ]
    except PermissionError:
        return []
    longer = sorted(name for name in names if name.startswith(own) and name != own)
    return [Shard(_beside(shard.place, tree.join(folder, name))) for name in longer]


def _check_numbers(
    pattern: str | Remote, tree: Disk, folder: str, names: list[str], is_complete: bool
) -> None:
    is_match = tree.matcher(tree.split(_path(pattern))[1])
    for shards in data_sets(names):
        if pair := clash(shards):
            reason = (
                f"This matches the shards of two writes, {pair[0]} and {pair[1]}; "
                "delete the stale ones, or narrow the pattern"
            )
            raise OSError(errno.EINVAL, reason, _name(pattern))
        if is_complete:
            for name in filter(is_match, absent(shards, tree.entries(folder))):
                raise _missing_shard(pattern, _beside(pattern, tree.join(folder, name)))


def _missing_shard(pattern: str | Remote, place: str | Remote) -> OSError:
    reason = f"A shard of {_name(pattern)} is missing"
    return OSError(errno.ENOENT, reason, _name(place))


def _signs(place: str | Remote) -> tuple[object, ...]:
    """Facts that all change when a file is replaced, and not when it is mounted again."""
    if isinstance(place, Remote):
        return (version_in(place.info() or {}),)
    try:
        status = os.stat(place)
    except FileNotFoundError:
        return None, None
    return status.st_ino, (status.st_mtime_ns, status.st_ctime_ns, status.st_size)


class OneWrite:
    """Notices when numbered shards are replaced while they are being read.

    A write replaces every shard, so it is enough to watch the one that was read first.
    """

    def __init__(self) -> None:
        self._firsts: dict[object, tuple[str | Remote, tuple[object, ...]]] = {}

    @contextlib.contextmanager
    def opening(self, shard: Shard) -> Iterator[None]:
        place, (folder, name) = shard.place, os.path.split(shard.name or "")
        numbered = Numbered.parse(name)
        if numbered is None or (isinstance(place, Remote) and place.is_relayed):
            yield
            return
        key = folder, numbered.stem, numbered.of, numbered.ending
        if key not in self._firsts:
            self._firsts[key] = place, _signs(place)
        yield
        first, signs = self._firsts[key]
        if first is not place and all(map(operator.ne, signs, _signs(first))):
            reason = "The shards were written again while they were being read"
            raise OSError(errno.ESTALE, reason, shard.name)
