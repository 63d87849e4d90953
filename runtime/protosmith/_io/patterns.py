"""The files that a pattern matches, by one walk for a disk and for a store.

`glob` and fsspec pass over a folder that they cannot list. Here that is an error.
"""

from __future__ import annotations

import errno
import fnmatch
import os
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

from .files import os_error
from .remote import Remote, is_web

WILDCARD = re.compile(r"[*?[]")
# Object stores, which list all that is below a folder as cheaply as the folder.
_FLAT = {"s3", "gs", "abfs"}
_MOST_LINKS = 8


class Entry(NamedTuple):
    is_folder: bool
    is_link: bool = False


class Disk:
    """Folders as the walk sees them. Each is listed once."""

    def __init__(self) -> None:
        self._listings: dict[str, dict[str, Entry]] = {}

    def entries(self, folder: str) -> dict[str, Entry]:
        if folder not in self._listings:
            try:
                self._listings[folder] = self._list(folder)
            except (FileNotFoundError, NotADirectoryError):
                self._listings[folder] = {}
        return self._listings[folder]

    def _list(self, folder: str) -> dict[str, Entry]:
        # The root of a volume has one, which only the system may read.
        if self.split(folder)[1] == "lost+found" and not os.access(folder, os.R_OK):
            return {}
        with os.scandir(folder or ".") as found:
            return {e.name: Entry(_is_folder(e), e.is_symlink()) for e in found}

    def expect_all(self, folder: str) -> None:
        """Everything below the folder is about to be listed."""

    def split(self, path: str) -> tuple[str, str]:
        return os.path.split(path)

    def join(self, folder: str, name: str) -> str:
        return os.path.join(folder, name)

    def is_folder(self, path: str) -> bool:
        return os.path.isdir(path)

    def real(self, folder: str) -> str:
        return os.path.realpath(folder)

    def matcher(self, pattern: str) -> Callable[[str], bool]:
        """For one name. Hidden ones, such as drafts and Hadoop's `.crc`, need their dot."""
        match = re.compile(fnmatch.translate(self._cased(pattern))).match
        takes_hidden = pattern.startswith(".")
        return lambda name: bool(
            (takes_hidden or not name.startswith(".")) and match(self._cased(name))
        )

    def _cased(self, name: str) -> str:
        return os.path.normcase(name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    return os.path.isdir(entry) if entry.is_symlink() else entry.is_dir()


class Store(Disk):
    def __init__(self, remote: Remote) -> None:
        super().__init__()
        self._remote = remote
        self._is_web = is_web(remote.path)
        with remote.naming():
            self._system = remote.store
            self._system.invalidate_cache()

    def _list(self, folder: str) -> dict[str, Entry]:
        if self._is_web:
            return self._links(folder)
        with self._remote.beside(folder).naming():
            found = self._system.ls(folder, detail=True)
        entries: dict[str, Entry] = {}
        for info in found:
            # A file lists itself, and so does the marker of a folder.
            if (path := info["name"].rstrip("/")).lstrip("/") == folder.strip("/"):
                continue
            name = posixpath.basename(path)
            if info["type"] == "link" or info.get("islink"):
                entries[name] = Entry(self.is_folder(self.join(folder, name)), True)
            elif info["type"] != "directory":
                entries[name] = Entry(False)
            else:
                entries.setdefault(name, Entry(True))
        entries.pop(".", None)
        entries.pop("..", None)
        return entries

    def _links(self, folder: str) -> dict[str, Entry]:
        """An index page also links to its parent, and to itself in other orders."""
        page = folder.rstrip("/") + "/"
        with self._remote.beside(folder).naming():
            found = self._system.ls(page, detail=False)
        links = (link.removeprefix(page).removeprefix("./") for link in found)
        return {
            unquote(link.rstrip("/")): Entry(link.endswith("/"))
            for link in links
            if re.fullmatch(r"(?!\.\.?/?$)[^/?#]+/?", link)
        }

    def expect_all(self, folder: str) -> None:
        protocols = self._system.protocol
        if folder in self._listings or _FLAT.isdisjoint([protocols, *protocols]):
            return
        with self._remote.beside(folder).naming():
            found = self._system.find(folder)
        self._listings[folder] = {}
        for path in found:
            if path.startswith(folder + "/"):
                parent, names = folder, path[len(folder) + 1 :].split("/")
                for left, name in zip(range(len(names), 0, -1), names):
                    if name:
                        listing = self._listings.setdefault(parent, {})
                        listing.setdefault(name, Entry(left > 1))
                    parent = self.join(parent, name)

    def split(self, path: str) -> tuple[str, str]:
        folder, name = posixpath.split(path)
        return folder, unquote(name) if self._is_web else name

    def join(self, folder: str, name: str) -> str:
        return posixpath.join(folder, quote(name, "=@+,") if self._is_web else name)

    def is_folder(self, path: str) -> bool:
        if self._is_web:
            folder, name = self.split(path)
            return self.entries(folder).get(name, Entry(False)).is_folder
        info = self._remote.beside(path).info()
        return info is not None and info["type"] == "directory"

    def real(self, folder: str) -> str:
        return folder

    def _cased(self, name: str) -> str:
        return name


def tree_of(place: str | Remote) -> Disk:
    if isinstance(place, str):
        return Disk()
    with place.naming():
        is_local = "local" in place.store.protocol
    return Disk() if is_local else Store(place)


def matches(tree: Disk, pattern: str) -> list[str]:
    """In sorted order."""
    folder, parts = pattern, list[str]()
    while WILDCARD.search(folder) and (split := tree.split(folder))[0] != folder:
        folder = split[0]
        parts.insert(0, split[1])
    # Folders that exist are meant as they are, even with brackets in their names.
    while len(parts) > 1 and _is_there(tree, folder, parts[0]):
        folder = tree.join(folder, parts.pop(0))
    if parts[-1:] == ["**"]:
        parts.append("*")
    return sorted(set(_walk(tree, folder, parts))) if parts else []


def _is_there(tree: Disk, folder: str, name: str) -> bool:
    if not WILDCARD.search(name):
        return True
    # Listing the parent of `**` by itself would be one request too many.
    if name == "**":
        return False
    return name in tree.entries(folder) and tree.is_folder(tree.join(folder, name))


def _walk(tree: Disk, folder: str, parts: list[str]) -> Iterator[str]:
    part, *rest = parts
    if part == "**":
        tree.expect_all(folder)
        for each in _below(tree, folder, [tree.real(folder)]):
            yield from _walk(tree, each, rest)
    elif rest and not WILDCARD.search(part):
        yield from _walk(tree, tree.join(folder, part), rest)
    else:
        is_match = tree.matcher(part)
        for name, entry in list(tree.entries(folder).items()):
            if entry.is_folder == bool(rest) and is_match(name):
                path = tree.join(folder, name)
                yield from _walk(tree, path, rest) if rest else [path]


def _below(tree: Disk, folder: str, above: list[str], links: int = 0) -> Iterator[str]:
    """A folder and those in it. A link back up would give its files again and again."""
    if links > _MOST_LINKS:
        raise os_error(errno.ELOOP, folder)
    yield folder
    for name, entry in list(tree.entries(folder).items()):
        if entry.is_folder and not name.startswith("."):
            path = tree.join(folder, name)
            if (real := tree.real(path)) not in above:
                yield from _below(tree, path, [*above, real], links + entry.is_link)
