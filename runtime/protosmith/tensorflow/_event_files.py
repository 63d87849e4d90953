"""Finding the event files of TensorBoard's logs, and the run that each belongs to."""

from __future__ import annotations

import contextlib
import errno
import glob
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from pathlib import PurePath, PurePosixPath

from .._core import Error
from .._io import TFRECORD, Remote, Shard, StorageOptions, read_blocks, shards_of

# TensorBoard looks at each file that has this in its name.
_MARK = "tfevents"
_AS_WRITERS_NAME_IT = re.compile(r"(?!\.)(.*\.)?tfevents(\.\d.*)?")
_COMPANION_ENDING = re.compile(r"[.:@_][A-Za-z]|~")
_WILDCARD = re.compile(r"[*?[]")

_Found = dict[PurePath, Shard]


def runs_in(logdir: str, options: StorageOptions) -> dict[str, list[Shard]]:
    """Each run's files. Runs and files are in the order of their names."""
    is_url = "://" in logdir and not os.path.lexists(logdir)
    found = _in_store(logdir, options) if is_url else _on_disk(logdir)
    if found is None:
        return {".": shards_of(logdir, options)}
    # A pattern may also choose logs that have other names.
    marked = {path: shard for path, shard in found.items() if _MARK in path.name}
    folders: dict[str, dict[str, Shard]] = defaultdict(dict)
    for path, shard in (marked or found).items():
        # Arrow's text is UTF-8, which a folder's name need not be.
        run = os.fsencode(path.parent.as_posix()).decode(errors="backslashreplace")
        folders[run][path.name] = shard
    return {
        run: [
            shard
            for name, shard in sorted(files.items())
            if not (marked and _may_be_companion(name, files)) or _has_records(shard)
        ]
        for run, files in sorted(folders.items())
    }


def _may_be_companion(name: str, beside: Collection[str]) -> bool:
    """Copying leaves files such as `.NAME.crc`, `._NAME` and `NAME.md5` beside a log."""
    endings = _COMPANION_ENDING.finditer(name)
    return not _AS_WRITERS_NAME_IT.fullmatch(name) or any(
        name[: ending.start()] in beside for ending in endings
    )


def _has_records(shard: Shard) -> bool:
    with contextlib.suppress(Error):
        for block in read_blocks(shard, TFRECORD):
            if len(block):
                return True
    return False


def _on_disk(logdir: str) -> _Found | None:
    """The files by their paths below the folder. None if `logdir` is no folder or pattern."""
    if os.path.isdir(logdir):
        return {path: Shard(os.path.join(logdir, path)) for path in _walk(logdir)}
    if os.path.lexists(logdir) or not _WILDCARD.search(logdir):
        return None
    # Folders that exist are meant as they are, even with brackets in their names.
    root = next(filter(os.path.isdir, PurePath(logdir).parents))
    pattern = str(PurePath(logdir).relative_to(root))
    names = glob.glob(pattern, root_dir=root, recursive=True)
    if not names:
        raise _no_match(logdir)
    paths: set[PurePath] = set()
    for name in names:
        is_folder = os.path.isdir(root / name)
        below = _walk(root / name) if is_folder else [PurePath()]
        paths.update(name / path for path in below)
    return {path: Shard(str(root / path)) for path in paths}


def _walk(folder: str | PurePath, above: tuple[str, ...] = ()) -> Iterator[PurePath]:
    """Links are followed, but not in circles. A folder that cannot be read is an error."""
    if (real := os.path.realpath(folder)) in above:
        return
    for entry in list(os.scandir(folder)):
        if entry.is_dir() and entry.name != "lost+found":
            yield from (entry.name / path for path in _walk(entry.path, (*above, real)))
        elif _MARK in entry.name and entry.is_file():
            yield PurePath(entry.name)


def _in_store(logdir: str, options: StorageOptions) -> _Found | None:
    remote = Remote.at(logdir, options)
    root, pattern = PurePosixPath(remote.path), list[str]()
    with remote.naming():
        system = remote.system
        # To HTTP, a file is a folder as well.
        if _MARK in root.name and system.isfile(remote.path):
            return None
        while _WILDCARD.search(str(root)) and not system.exists(_text(remote, root)):
            pattern.insert(0, root.name)
            root = root.parent
        names = system.find(_text(remote, root))
    if not pattern and names == [remote.path]:
        return None
    found: _Found = {}
    # A name that ends in a slash is how some tools mark a folder in a bucket.
    for name in (name for name in names if not name.endswith("/")):
        path = PurePosixPath(name).relative_to(root)
        # A folder that matches stands for the logs below it.
        chosen = [path, *path.parents] if _MARK in path.name else [path]
        if any(_matches(each.parts, pattern) for each in chosen):
            found[path] = Shard(remote.beside(name))
    if not (found if pattern else names or remote.exists()):
        raise _no_match(remote.name)
    return found


def _text(remote: Remote, folder: PurePosixPath) -> str:
    """A folder above `remote` as its store spells it, which pathlib would not keep."""
    levels = len(PurePosixPath(remote.path).parts) - len(folder.parts)
    parts = remote.path.rstrip("/").split("/")
    return "/".join(parts[: len(parts) - levels])


def _matches(parts: tuple[str, ...], pattern: list[str]) -> bool:
    """As `glob` does on a disk, where a wildcard passes over hidden names."""
    if not pattern:
        return not parts
    first, *rest = pattern
    if first == "**" and _matches(parts, rest):
        return True
    if not parts or (parts[0].startswith(".") and not first.startswith(".")):
        return False
    left = pattern if first == "**" else rest
    return fnmatchcase(parts[0], first) and _matches(parts[1:], left)


def _no_match(name: str) -> OSError:
    return OSError(errno.ENOENT, "No file has this name or matches it", name)
