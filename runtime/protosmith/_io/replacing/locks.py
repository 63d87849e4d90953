"""Locks on files, which the system releases when their holder is killed."""

from __future__ import annotations

import errno
import os
import sys

from .leftovers import tried

_MOST_TRIES = 100
_held: set[LockFile] = set()

if sys.platform == "win32":
    import msvcrt

    _NO_LINKS = 0

    def _lock(file: int, wait: bool = True) -> None:
        while True:
            try:
                mode = msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK
                return msvcrt.locking(file, mode, 1)
            except OSError as error:
                # It gives up after ten seconds.
                if not wait or error.errno != errno.EDEADLOCK:
                    raise

else:
    import fcntl

    _NO_LINKS = os.O_NOFOLLOW

    def _lock(file: int, wait: bool = True) -> None:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))

    def _close_inherited() -> None:
        """A lock lasts until every process has closed its file, forked children too."""
        for held in list(_held):
            held.release()

    os.register_at_fork(after_in_child=_close_inherited)


class LockFile:
    """A locked file. One that is free has been released, or its holder was killed.

    With `wait`, it is made if need be, and a file system without locks is no error.
    Without, it is an OSError unless the file is there and provably free.
    """

    def __init__(self, path: str, wait: bool) -> None:
        self.path = path
        # Some file systems give one file two numbers, so the tries must end.
        for tries_left in reversed(range(_MOST_TRIES)):
            self._file: int | None = self._open(wait)
            _held.add(self)
            try:
                if self._is_taken(self._file, wait) or not tries_left:
                    return
            except BaseException:
                self.release()
                raise
            self.release()

    def _open(self, wait: bool) -> int:
        flags = os.O_RDWR | _NO_LINKS | (os.O_CREAT if wait else 0)
        try:
            return os.open(self.path, flags, 0o666)
        except PermissionError:
            if not os.path.isfile(self.path):
                raise
        # Another user's. Only NFS needs a file open for writing to lock it.
        return os.open(self.path, os.O_RDONLY | _NO_LINKS)

    def _is_taken(self, file: int, wait: bool) -> bool:
        try:
            _lock(file, wait)
        except OSError:
            if not wait:
                raise
        # The last holder may have removed it while we waited.
        try:
            return os.lstat(self.path).st_ino == os.fstat(file).st_ino
        except FileNotFoundError:
            return False

    def release(self) -> None:
        _held.discard(self)
        file, self._file = self._file, None
        if file is not None:
            os.close(file)

    def remove(self) -> None:
        # Windows removes no file that is open.
        if sys.platform == "win32":
            self.release()
        try:
            tried(os.unlink, self.path)
        finally:
            self.release()
