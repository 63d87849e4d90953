"""Replacing the files of an fsspec store, through drafts under names of their own.

A store has no locks. So a write counts as killed only where that can be proved: its
name tells of a process of this system that no longer runs.
"""

from __future__ import annotations

import abc
import contextlib
import errno
import os
import posixpath
import shutil
import sys
import zlib
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any

from ..remote import Remote
from .leftovers import JOURNAL, Process, by_write, draft_ending, hurry, listed
from .transaction import Draft, NameTaken, Sign, Store, recover

_BLOCK = 1 << 20
# A copy has a time of its own, so a file is known by its size and this much of its end.
_TAIL = 1 << 16
# The stems of this process's writes that are under way.
_running: set[str] = set()


class RemoteStore(Store):
    """Its errors leave through `Remote.naming`, which keeps secrets out of them."""

    def __init__(self, system: Any, remotes: Mapping[str, Remote]) -> None:
        super().__init__()
        self.system = system
        self._remotes = remotes
        self._may_list = True
        self._first = next(iter(remotes.values()))

    def naming(self, path: str) -> AbstractContextManager[None]:
        return self._remotes.get(path, self._first).naming()

    def drafts(self, names: Mapping[str, str]) -> Iterator[Draft]:
        _running.add(self.stem)
        # A writer need not be allowed to list the folder.
        with contextlib.suppress(Exception):
            try:
                self._sweep(next(iter(names)))
            except PermissionError:
                self._may_list = False
        for number, path in enumerate(names):
            with self.naming(path):
                draft = self._draft(path, number)
            yield draft
            with self.naming(path):
                draft.start(self._options(len(names)))

    def _draft(self, path: str, number: int) -> RemoteDraft:
        return RemoteDraft(self, path, self._name_for(path, number))

    def _name_for(self, path: str, number: int) -> str:
        if (info := self.info(path)) and info["type"] == "directory":
            raise IsADirectoryError
        return self.beside(path, self.stem + draft_ending(number))

    def _options(self, count: int) -> dict[str, Any]:
        return {}

    def beside(self, path: str, name: str) -> str:
        return posixpath.join(posixpath.dirname(path), name)

    def info(self, path: str) -> dict[str, Any] | None:
        """fsspec's `exists` takes any failure for a missing file."""
        self.system.invalidate_cache(path)
        self.system.invalidate_cache(posixpath.dirname(path))
        try:
            return dict(self.system.info(path))
        except FileNotFoundError:
            return None

    def exists(self, path: str) -> bool:
        with self.naming(path):
            return (info := self.info(path)) is not None and info["type"] != "directory"

    def sign(self, path: str) -> Sign | None:
        with self.naming(path):
            if (info := self.info(path)) is None:
                return None
            with self._opened(path, "rb") as file:
                file.seek(max(0, info["size"] - _TAIL))
                return [info["size"], zlib.crc32(file.read())]

    def set_aside(self, path: str, backup: str) -> None:
        with self.naming(path):
            self.move(path, backup)

    def remove(self, path: str) -> None:
        with self.naming(path):
            try:
                self.system.rm_file(path)
            except Exception:
                # Each client has its own word for a missing file.
                if self.exists(path):
                    raise

    def save(self, path: str, data: bytes) -> None:
        with self.naming(path), self._opened(path, "wb") as file:
            file.write(data)

    @abc.abstractmethod
    def move(self, origin: str, target: str) -> None: ...

    def close(self, is_tidy: bool) -> None:
        _running.discard(self.stem)
        if not is_tidy:
            hurry()
        self.system.invalidate_cache()

    @contextlib.contextmanager
    def _opened(self, path: str, mode: str) -> Iterator[Any]:
        file = self.system.open(path, mode)
        try:
            yield file
        finally:
            _close(file)

    def _pour(self, origin: str, target: str) -> None:
        """Copy by way of this machine."""
        with self._opened(origin, "rb") as old:
            old.seek(0)
            with self._opened(target, "wb") as new:
                shutil.copyfileobj(old, new, _BLOCK)

    def _sweep(self, path: str) -> None:
        folder = self.beside(path, "").rstrip("/") or self.beside(path, "")

        def names() -> list[str]:
            self.system.invalidate_cache(folder)
            found = self.system.ls(folder, detail=False)
            return [posixpath.basename(name) for name in found]

        for stem, own in by_write(listed(f"::{folder}", names)).items():
            if _is_over(stem):
                with contextlib.suppress(Exception):
                    self._clear(path, stem, own)

    def _clear(self, path: str, stem: str, names: list[str]) -> None:
        if stem + JOURNAL in names:
            journal = self.system.cat_file(self.beside(path, stem + JOURNAL))
            folder = path.removesuffix(posixpath.basename(path))
            if not recover(self, folder, stem, journal):
                return
        for name in names:
            self.remove(self.beside(path, name))


class RenamingStore(RemoteStore):
    """One that renames, as FTP, SMB and HDFS do, and may be unable to copy."""

    def move(self, origin: str, target: str) -> None:
        is_taken = self.exists(target)
        try:
            self.system.mv(origin, target)
        except FileExistsError:
            raise NameTaken from None
        if not is_taken:
            return
        # HDFS declines to replace a file without an error. The name may have changed
        # by now, so the question is worth a second try.
        try:
            is_left = self.exists(origin)
        except OSError:
            is_left = self.exists(origin)
        if is_left:
            raise NameTaken

    def keep(self, path: str, backup: str) -> bool:
        return False

    def restore(self, backup: str, path: str) -> None:
        with self.naming(path):
            self.remove(path)
            try:
                self.move(backup, path)
            except Exception:
                self._pour_back(backup, path)

    def _pour_back(self, backup: str, path: str) -> None:
        """The last way, where the store refuses every rename to this name."""
        if self.exists(backup):
            try:
                self._pour(backup, path)
            except BaseException:
                self.remove(path)
                raise


class CopyingStore(RemoteStore):
    """One whose files are copied, and never renamed."""

    is_atomic = False

    def _copy(self, origin: str, target: str) -> None:
        try:
            self.system.cp_file(origin, target)
        except NotImplementedError:
            self._pour(origin, target)

    def move(self, origin: str, target: str) -> None:
        """The origin is left for `discard`, so that its removal cannot fail the write."""
        self._copy(origin, target)

    def keep(self, path: str, backup: str) -> bool:
        with self.naming(path):
            self._copy(path, backup)
        return True

    def withdraw(self, path: str, backup: str) -> None:
        # A name that the store refuses to write must not lose its file.
        with self.naming(path):
            self._copy(backup, path)
        self.remove(path)

    def restore(self, backup: str, path: str) -> None:
        with self.naming(path):
            try:
                self._copy(backup, path)
            except Exception:
                # A store that refuses this name has refused its new content too.
                if not self._are_equal(backup, path):
                    raise

    def _are_equal(self, first: str, second: str) -> bool:
        self.system.invalidate_cache()
        with self._opened(first, "rb") as one, self._opened(second, "rb") as other:
            while (data := one.read(_BLOCK)) == other.read(_BLOCK):
                if not data:
                    return True
        return False


class RemoteDraft:
    def __init__(self, store: RemoteStore, path: str, new: str) -> None:
        self.path = path
        self._store = store
        self._new = new
        self._file: Any = None
        self._size = 0
        self._tail = b""

    def start(self, options: Mapping[str, Any]) -> None:
        self._file = self._store.system.open(self._new, "wb", **options)

    def write(self, data: bytes, /) -> None:
        with self._store.naming(self.path):
            self._file.write(data)
        self._size += len(data)
        self._tail = (self._tail + data[-_TAIL:])[-_TAIL:]

    def sign(self) -> Sign:
        return [self._size, zlib.crc32(self._tail)]

    def finish(self) -> None:
        with self._store.naming(self.path):
            _close(self._file)
            # Some clients keep quiet about a failure to close.
            size = (self._store.info(self._new) or {"size": 0})["size"]
            if size not in (None, self._size):
                raise OSError(f"the store has {size} of the {self._size} bytes written")

    def publish(self) -> None:
        with self._store.naming(self.path), contextlib.suppress(NameTaken):
            return self._store.move(self._new, self.path)
        raise NameTaken(errno.EIO, "The store declined to rename a draft")

    def discard(self) -> None:
        if self._file is not None:
            with contextlib.suppress(Exception):
                _close(self._file)
        self._store.remove(self._new)


def _close(file: Any) -> None:
    try:
        file.close()
    except BaseException:
        # Or sshfs tries again when the file is collected, which hangs on its own thread.
        if hasattr(file, "_closed"):
            file._closed = True
        raise


def _is_over(stem: str) -> bool:
    writer, this = Process.of(stem), Process.this()
    if writer == this:
        return stem not in _running
    # On Windows, a signal is no way to ask.
    if writer[:3] != this[:3] or sys.platform == "win32":
        return False
    try:
        os.kill(writer.pid, 0)
    except OSError as error:
        return error.errno == errno.ESRCH
    return False
