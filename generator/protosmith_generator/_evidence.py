"""What a result was worked out from, and digests that tell whether any of it changed."""

import contextlib
import hashlib
import importlib.util
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import protosmith

from ._locations import TEMPLATES
from ._paths import foreign_marks

_BYTECODE = "__pycache__"
_SECOND = 1_000_000_000
# How far a file's time stamp may lag behind the clock.
TICK = _SECOND // 50


class Evidence(NamedTuple):
    """Absolute paths. Any of them may be absent."""

    # Files whose bytes matter, and folders whose lists of entries do.
    read: set[str]
    # Those of which it only matters whether they are a file or a folder.
    probed: set[str]

    def add_tree(self, root: Path, enters: Callable[[Path], bool]) -> None:
        """The folders that a search lists, and what makes it pass over the others."""
        self.read.add(str(root))
        for child in root.iterdir() if root.is_dir() else ():
            if child.name == _BYTECODE:
                continue
            if child.is_symlink():
                self.probed.add(str(child))
            if child.is_dir() and enters(child):
                self.add_tree(child, enters)
            elif child.is_dir():
                self.probed.update(map(str, foreign_marks(child)))

    def digest(self) -> bytes:
        """Raises OSError for what cannot be read twice, such as a pipe."""
        contents = map(_content, sorted(self.read))
        return digest([*contents, *map(_kind, sorted(self.probed))])

    def is_older_than(self, nanoseconds: int) -> bool:
        """Whether it has all been left alone since then, so a run saw what is there now."""
        return all(_changed_at(path) < nanoseconds for path in self.read | self.probed)


def joined(gatherers: Iterable[Callable[[], Evidence | None]]) -> Evidence | None:
    """None stands for inputs that no list of paths describes."""
    whole = Evidence(set(), set())
    for gather in gatherers:
        try:
            if (part := gather()) is None:
                return None
        except OSError:
            return None
        whole.read.update(part.read)
        whole.probed.update(part.probed)
    return whole


def digest(parts: Iterable[bytes]) -> bytes:
    whole = hashlib.sha256()
    for part in parts:
        whole.update(len(part).to_bytes(8, "little"))
        whole.update(part)
    return whole.digest()


def tools_digest() -> bytes:
    """Changes with Python, any installed version, and any edit of the code that runs."""
    facts: list[object] = [sys.version, sys.flags.optimize, protosmith.__version__]
    for folder in sys.path:
        with contextlib.suppress(OSError):
            facts += sorted(n for n in os.listdir(folder) if n.endswith("-info"))
    # These are too large to read, so time stamps back up their versions.
    for file in _files(_folders_of("black", "grpc_tools", "jinja2")):
        status = os.stat(file)
        facts.append((file, status.st_size, status.st_mtime_ns))
    own = _files([str(TEMPLATES), *_folders_of("protosmith", "protosmith_generator")])
    # The native engine has no say in what is generated.
    sources = [file for file in own if file.endswith((".py", ".jinja"))]
    return digest([ascii([facts, sources]).encode(), *map(_bytes_of, sources)])


def _folders_of(*packages: str) -> Iterator[str]:
    for spec in map(importlib.util.find_spec, packages):
        yield from spec and spec.submodule_search_locations or ()


def _files(roots: Iterable[str]) -> Iterator[str]:
    for root in roots:
        for folder, children, names in os.walk(root):
            children[:] = sorted(child for child in children if child != _BYTECODE)
            # An editor's lock is a hidden link to nothing.
            yield from (folder + os.sep + n for n in sorted(names) if n[0] != ".")


def _bytes_of(file: str) -> bytes:
    with open(file, "rb", buffering=0) as opened:
        return opened.readall()


def _content(path: str) -> bytes:
    try:
        mode = os.stat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return b""
    if stat.S_ISDIR(mode):
        with os.scandir(path) as entries:
            kinds = [(e.name, e.is_dir(), e.is_file(), e.is_symlink()) for e in entries]
        listed = sorted(kind for kind in kinds if kind[0] != _BYTECODE)
        return ascii([os.path.realpath(path), listed]).encode()
    if not stat.S_ISREG(mode) or path.startswith("/dev/fd/") or path == "/dev/stdin":
        raise OSError(f"{path} is no plain file")
    return b"=" + _bytes_of(path)


def _kind(path: str) -> bytes:
    link = os.path.islink(path) and os.path.realpath(path)
    return ascii([os.path.isdir(path), os.path.exists(path), link]).encode()


def _changed_at(path: str) -> int:
    """The latest that it can have been. Removing a file changes its folder."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    stamp = max(os.stat(path).st_ctime_ns, os.lstat(path).st_ctime_ns)
    # Some file systems count in one or two whole seconds.
    return stamp + (TICK if stamp % _SECOND else 2 * _SECOND)
