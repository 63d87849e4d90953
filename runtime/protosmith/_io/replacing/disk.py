"""Replacing local files.

A write holds a lock file in each folder that it has drafts in. The system frees the lock
of a writer that is killed, and that is how the next one tells its drafts from a live one's.
"""

from __future__ import annotations

import contextlib
import errno
import functools
import glob
import io
import json
import os
import sys
import time
from collections.abc import Iterator, Mapping

from ..._core import write_all
from ..files import os_error
from .access import keep_owner, keep_permissions
from .leftovers import JOURNAL, PREFIX, Process, by_write, draft_ending, hurry, listed
from .locks import LockFile
from .transaction import Draft, Sign, Store, recover, transaction

_LOCK, _COMMIT_LOCK = ".lock", f"{PREFIX}commit"
# Some shared disks do not show one machine the locks of another. In seconds.
_FOREIGN_PATIENCE = 24 * 3600
# Where links fail, further folders go without a lock, and nobody sweeps their drafts.
_MOST_LOCKS = 32


def replace_tree(files: Mapping[str, bytes | None], is_forced: bool = True) -> None:
    """Write files, and remove those with None, or change nothing. None is ever missing.

    By force, which is for files that can be made again, a link is replaced, and so is a
    file that is read-only or another user's.
    """
    contents = {path: data for path, data in files.items() if data is not None}
    removed = [path for path in files if path not in contents]
    if files:
        store, names = Disk(is_forced), {path: path for path in contents}
        with transaction(store, names, removed, is_guarded=False) as drafts:
            for draft, data in zip(drafts, contents.values()):
                draft.write(data)


class Disk(Store):
    def __init__(self, is_forced: bool = False) -> None:
        super().__init__()
        self._is_forced = is_forced
        self._locks: list[LockFile] = []
        # Each folder in use, and whether its lock is a link to another folder's.
        self._folders: dict[str, bool] = {}

    def drafts(self, names: Mapping[str, str]) -> Iterator[Draft]:
        finals: set[str] = set()
        for number, (path, name) in enumerate(names.items()):
            with _naming(name):
                if not os.path.basename(path) or os.path.isdir(path):
                    raise os_error(errno.EISDIR, name)
                final = self._resolved(path)
                if final in finals and not self._is_forced:
                    raise OSError(errno.EINVAL, "Two shards are links to one file")
                finals.add(final)
                self._enter(os.path.dirname(final))
                new = self.beside(final, self.stem + draft_ending(number))
                draft = _DiskDraft(final, new, name, self._is_forced)
            yield draft
            with _naming(name):
                draft.start(stays_open=len(names) == 1)

    def _resolved(self, path: str) -> str:
        """A link stays, and its file is replaced. By force, the link itself is."""
        if not self._is_forced:
            return os.path.realpath(path)
        folder, name = os.path.split(path)
        return os.path.join(os.path.realpath(folder), name)

    def _enter(self, folder: str) -> None:
        if folder in self._folders:
            return
        sweep(folder)
        path = os.path.join(folder, self.stem + _LOCK)
        # Links share one descriptor, and a tree may have more folders than we can open.
        if self._locks:
            with contextlib.suppress(OSError):
                os.link(self._locks[-1].path, path)
                self._folders[folder] = True
                return
        if len(self._locks) < _MOST_LOCKS:
            self._locks.append(LockFile(path, wait=True))
        self._folders[folder] = False

    def beside(self, path: str, name: str) -> str:
        return os.path.join(os.path.dirname(path), name)

    def exists(self, path: str) -> bool:
        try:
            os.lstat(path)
        except FileNotFoundError:
            return False
        return True

    def sign(self, path: str) -> Sign | None:
        return _sign(path) if self.exists(path) else None

    def keep(self, path: str, backup: str) -> bool:
        with _naming(path):
            self._enter(os.path.realpath(os.path.dirname(path)))
        if not os.path.islink(path):
            with contextlib.suppress(OSError):
                os.link(path, backup)
                return True
        return False

    def set_aside(self, path: str, backup: str) -> None:
        with _naming(path):
            os.replace(path, backup)

    def restore(self, backup: str, path: str) -> None:
        if not self.exists(path):
            with contextlib.suppress(OSError, NotImplementedError):
                return os.link(backup, path, follow_symlinks=False)
        elif os.path.samestat(os.lstat(backup), os.lstat(path)):
            return
        os.replace(backup, path)

    def remove(self, path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(path)

    def save(self, path: str, data: bytes) -> None:
        with _naming(os.path.dirname(path)), open(path, "xb", buffering=0) as file:
            write_all(file, data)
            _sync(file.fileno())

    @contextlib.contextmanager
    def committing(self, path: str) -> Iterator[None]:
        with contextlib.ExitStack() as stack:
            # Another user's lock may be closed to us.
            with contextlib.suppress(OSError):
                turn = LockFile(self.beside(path, _COMMIT_LOCK), wait=True)
                stack.callback(turn.remove)
            yield

    def settle(self) -> None:
        # Files that can be made again are whole either way, and have many folders.
        if self._is_forced:
            return
        for folder in self._folders:
            # Not every system can, and by now the names have changed.
            with contextlib.suppress(OSError):
                file = os.open(folder, os.O_RDONLY)
                try:
                    os.fsync(file)
                finally:
                    os.close(file)

    def close(self, is_tidy: bool) -> None:
        for held in self._locks:
            held.remove() if is_tidy else held.release()
        if not is_tidy:
            return hurry()
        for folder, is_linked in self._folders.items():
            if is_linked:
                self.remove(os.path.join(folder, self.stem + _LOCK))


class _DiskDraft:
    """Of several, none stays open: there may be more than a process can open."""

    def __init__(self, path: str, new: str, name: str, is_forced: bool) -> None:
        self.path = path
        self._new = new
        self._name = name
        self._is_forced = is_forced
        self._old = os.stat(path) if os.path.isfile(path) else None
        self._file: io.FileIO | None = None
        if self._old and not is_forced and not os.access(path, os.W_OK):
            raise os_error(errno.EACCES, name)

    def start(self, stays_open: bool) -> None:
        # Until it has the old file's permissions, it is nobody else's to open.
        opener = functools.partial(os.open, mode=0o600 if self._old else 0o666)
        self._file = open(self._new, "xb", buffering=0, opener=opener)
        if self._old and sys.platform != "win32":
            file = self._file.fileno()
            try:
                keep_owner(self._old, os.fstat(file), functools.partial(os.chown, file))
            except PermissionError:
                if not self._is_forced:
                    raise
        if not stays_open:
            self._close()

    def write(self, data: bytes, /) -> None:
        try:
            if self._file:
                return write_all(self._file, data)
            with self._reopened() as file:
                write_all(file, data)
        except OSError as error:
            raise _named(error, self._name) from None

    def finish(self) -> None:
        with _naming(self._name), self._file or self._reopened() as file:
            if self._old:
                keep_permissions(self.path, self._old, self._new)
            _sync(file.fileno())

    def sign(self) -> Sign:
        with _naming(self._name):
            return _sign(self._new)

    def publish(self) -> None:
        with _naming(self._name):
            os.replace(self._new, self.path)

    def discard(self) -> None:
        self._close()
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._new)

    def _reopened(self) -> io.FileIO:
        """A draft that someone has removed must not start again from the middle."""
        return open(self._new, "ab", buffering=0, opener=_open_existing)

    def _close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()


def is_leftover(name: str) -> bool:
    """Whether a file of this name is a reason to `sweep` its folder."""
    return name.startswith(PREFIX)


def sweep(folder: str) -> None:
    """Undo and remove what killed writers left here. What cannot be, stays."""
    with contextlib.suppress(OSError):
        names = listed(folder, lambda: os.listdir(folder))
        for stem, own in by_write(names).items():
            with contextlib.suppress(OSError):
                _clear_if_dead(os.path.join(folder, ""), stem, own)
        if _COMMIT_LOCK in names:
            LockFile(os.path.join(folder, _COMMIT_LOCK), wait=False).remove()


def half_replaced(folder: str) -> set[str]:
    """The names of the sets here that lack their guard, and so may be a mixture."""
    found: set[str] = set()
    for path in glob.iglob(os.path.join(glob.escape(folder), f"{PREFIX}*{JOURNAL}")):
        with contextlib.suppress(OSError, ValueError, TypeError, LookupError):
            with open(path, "rb") as file:
                names = [row[0] for row in json.load(file)]
            if not os.path.lexists(os.path.join(folder, names[0])):
                found.update(names)
    return found


def _clear_if_dead(folder: str, stem: str, names: list[str]) -> None:
    held = LockFile(folder + stem + _LOCK, wait=False)
    with contextlib.ExitStack() as stack:
        stack.callback(held.release)
        if not _shows_its_lock(stem, [folder + name for name in names]):
            return
        disk, journal = Disk(), folder + stem + JOURNAL
        # It may have begun to commit since the folder was listed.
        names = by_write(os.listdir(folder)).get(stem, [])
        if disk.exists(journal):
            # Another user could write a journal to have our files removed.
            if sys.platform != "win32" and os.lstat(journal).st_uid != os.geteuid():
                return
            with disk.committing(journal), open(journal, "rb") as file:
                if not recover(disk, folder, stem, file.read()):
                    return
        for name in names:
            if not name.endswith(_LOCK):
                disk.remove(folder + name)
        held.remove()


def _shows_its_lock(stem: str, paths: list[str]) -> bool:
    """Whether a free lock means that this write is over."""
    writer, this = Process.of(stem), Process.this()
    if writer.boot == this.boot or writer.host == this.host:
        return True
    return time.time() - max(map(os.path.getmtime, paths)) > _FOREIGN_PATIENCE


def _sign(path: str) -> Sign:
    status = os.lstat(path)
    return [status.st_size, status.st_mtime_ns]


def _open_existing(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_CREAT)


def _sync(file: int) -> None:
    try:
        os.fsync(file)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOSYS):
            raise


def _named(error: OSError, name: str) -> OSError:
    return OSError(error.errno, error.strerror or str(error), name)


@contextlib.contextmanager
def _naming(name: str) -> Iterator[None]:
    """Errors name the caller's file, and not a draft."""
    try:
        yield
    except OSError as error:
        raise _named(error, name) from None
