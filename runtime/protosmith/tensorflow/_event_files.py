"""Finding the event files of TensorBoard's logs, and the run that each belongs to."""

from __future__ import annotations

import contextlib
import errno
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import PurePath

from .._core import DecodeError, Error
from .._io import (
    TFRECORD,
    WILDCARD,
    Disk,
    Remote,
    Shard,
    StorageOptions,
    is_url,
    matches,
    read_blocks,
    shards_of,
    tree_of,
)

# TensorBoard looks at each file that has this in its name.
_MARK = "tfevents"
_AS_WRITERS_NAME_IT = re.compile(r"(?!\.)(.*\.)?tfevents(\.\d.*)?")
_COMPANION_ENDING = re.compile(r"[.:@_][A-Za-z]|~")
_MOST_LINKS = 8


def runs_in(logdir: str, options: StorageOptions) -> dict[str, list[Shard]]:
    """Each run's files. Runs and files are in the order of their names."""
    found = _files(Remote.at(logdir, options) if is_url(logdir) else logdir)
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
        run: list(_logs(files, bool(marked))) for run, files in sorted(folders.items())
    }


def _logs(files: dict[str, Shard], are_marked: bool) -> Iterator[Shard]:
    last = None
    for name, shard in sorted(files.items()):
        if are_marked and _may_be_companion(name, files) and not _has_records(shard):
            continue
        # A part of a log, such as `NAME.partial`, would pass for a restart that ended early.
        if last and name.startswith(last) and _is_start_of(shard, files[last]):
            continue
        last = name
        yield shard


def _may_be_companion(name: str, beside: Collection[str]) -> bool:
    """Copying leaves files such as `.NAME.crc`, `._NAME` and `NAME.md5` beside a log."""
    endings = _COMPANION_ENDING.finditer(name)
    return not _AS_WRITERS_NAME_IT.fullmatch(name) or any(
        name[: ending.start()] in beside for ending in endings
    )


def _records(shard: Shard) -> Iterator[object]:
    for block in read_blocks(shard, TFRECORD, on_damage=_unless_unfinished):
        yield from block.records()


def _unless_unfinished(error: DecodeError) -> None:
    if not error._is_kind("truncated"):
        raise error


def _has_records(shard: Shard) -> bool:
    with contextlib.suppress(Error):
        return next(_records(shard), None) is not None
    return False


def _is_start_of(copy: Shard, log: Shard) -> bool:
    # Damage is reported when the files are read.
    with contextlib.suppress(Error):
        originals = _records(log)
        return all(record == next(originals, None) for record in _records(copy))
    return False


def _files(place: str | Remote) -> dict[PurePath, Shard] | None:
    """By their paths below the folder or pattern. None if `place` is neither."""
    path, query = (place, "") if isinstance(place, str) else place.split_query()
    tree, root = tree_of(place), path
    if WILDCARD.search(path):
        root = _fixed_part(tree, path)
    if root != path:
        # A folder that matches stands for the logs below it.
        paths = matches(tree, path)
        for folder in _folders(tree, root, PurePath(path).relative_to(root).parts):
            paths += _walk(tree, folder, [tree.real(folder)])
        if not paths:
            name = place if isinstance(place, str) else place.name
            raise OSError(errno.ENOENT, "No file has this name or matches it", name)
    elif _is_folder(place):
        tree.expect_all(root)
        paths = list(_walk(tree, root, [tree.real(root)]))
    else:
        return None
    return {
        PurePath(each).relative_to(root): Shard(
            each if isinstance(place, str) else place.beside(each + query)
        )
        for each in paths
        # A link may lead nowhere once its folder has been copied.
        if not isinstance(place, str) or os.path.isfile(each)
    }


def _fixed_part(tree: Disk, path: str) -> str:
    """What exists is meant as it is, even with brackets in its name."""
    folder, name = tree.split(path)
    if not WILDCARD.search(path) or folder == path:
        return path
    if (fixed := _fixed_part(tree, folder)) != folder:
        return fixed
    return (
        folder if WILDCARD.search(name) and name not in tree.entries(folder) else path
    )


def _folders(tree: Disk, folder: str, pattern: tuple[str, ...]) -> Iterator[str]:
    if pattern in ((), ("**",)):
        yield folder
    elif "**" in pattern:
        # The search for files knows how to follow links to any depth.
        below = "/".join([folder or ".", *pattern, "**", "*"])
        yield from {tree.split(path)[0] for path in matches(tree, below)}
    else:
        is_match = tree.matcher(pattern[0])
        for name, entry in list(tree.entries(folder).items()):
            if entry.is_folder and is_match(name):
                yield from _folders(tree, tree.join(folder, name), pattern[1:])


def _is_folder(place: str | Remote) -> bool:
    if isinstance(place, str):
        return os.path.isdir(place)
    info = place.info() or {}
    # A web server gives a page for a folder.
    return bool(info.get("type") == "directory" or info.get("mimetype") == "text/html")


def _walk(tree: Disk, folder: str, above: list[str], links: int = 0) -> Iterator[str]:
    """Unlike a wildcard, TensorBoard looks at hidden files and folders too."""
    if links > _MOST_LINKS:
        raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), tree.split(folder)[1])
    for name, entry in list(tree.entries(folder).items()):
        path = tree.join(folder, name)
        if not entry.is_folder:
            if _MARK in name:
                yield path
        elif (real := tree.real(path)) not in above:
            yield from _walk(tree, path, [*above, real], links + entry.is_link)
