"""Remembers a command's result for as long as all that decided it stays the same.

Recalling one needs neither protoc, protobuf nor Jinja, so this imports none of them.
A record may hold code. It is read only from a folder and a file that are the user's
alone, so on a system without POSIX owners nothing is remembered.
"""

import contextlib
import marshal
import os
import time
from collections.abc import Iterator
from typing import Any

from ._evidence import TICK, Evidence, digest, tools_digest
from ._paths import cache_folder, nearest_pyproject

_MOST_RECORDS = 200
_MOST_BYTES = 64 << 20
_SEAL_SIZE = 32


class Memo:
    """Make it before reading any input. `request` has the command and its flags."""

    def __init__(self, *request: object) -> None:
        self._started = time.time_ns()
        self._name = ""
        with contextlib.suppress(OSError):
            self._setup = _setup()
            self._name = digest([ascii([os.getcwd(), request]).encode()]).hex()

    def recall(self) -> Any:
        """The value that was kept, or None."""
        with contextlib.suppress(OSError), self._folder() as folder:
            flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
            with _private(os.open(self._name, flags, dir_fd=folder)) as file:
                with open(file, "rb", closefd=False) as opened:
                    seal, record = opened.read(_SEAL_SIZE), opened.read(_MOST_BYTES)
            if seal == self._seal(record):
                read, probed, expected, value = marshal.loads(record)
                if Evidence(read, probed).digest() == expected:
                    return value
        return None

    def restart(self, evidence: Evidence) -> bool:
        """Excuse what the run wrote, which it must now read again.

        False if any of `evidence`, which it will not read again, has changed.
        """
        time.sleep(TICK / 1e9)
        started, self._started = self._started, time.time_ns()
        with contextlib.suppress(OSError):
            return evidence.is_older_than(started)
        return False

    def keep(self, value: object, evidence: Evidence | None) -> None:
        """`value` is one that `marshal` takes."""
        if evidence is None or not self._name:
            return
        with contextlib.suppress(OSError):
            kept: Any = (*evidence, evidence.digest(), value)
            # After an edit during the run, the value may be of the older files.
            if not evidence.is_older_than(self._started) or _setup() != self._setup:
                return
            if len(record := marshal.dumps(kept)) + _SEAL_SIZE <= _MOST_BYTES:
                self._write(self._seal(record) + record)

    def _seal(self, record: bytes) -> bytes:
        """Tells a damaged record, or one of another request, settings or version."""
        return digest([self._name.encode(), self._setup, record])

    def _write(self, data: bytes) -> None:
        with self._folder(create=True) as folder:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(self._name, dir_fd=folder)
            _make_room(folder, len(data))
            # A reader that comes too early finds that the seal does not fit.
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with open(os.open(self._name, flags, 0o600, dir_fd=folder), "wb") as file:
                file.write(data)

    def _folder(self, create: bool = False) -> contextlib.AbstractContextManager[int]:
        path = cache_folder() / "results"
        if not (self._name and hasattr(os, "geteuid") and path.is_absolute()):
            raise OSError("there is no private folder")
        if create:
            path.mkdir(0o700, parents=True, exist_ok=True)
        return _private(os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW))


def _setup() -> bytes:
    file = nearest_pyproject()
    settings = [os.fsencode(file), file.read_bytes()] if file else []
    return digest([tools_digest(), *settings])


@contextlib.contextmanager
def _private(descriptor: int) -> Iterator[int]:
    try:
        status = os.fstat(descriptor)
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:
            raise PermissionError("it is not the user's alone")
        yield descriptor
    finally:
        os.close(descriptor)


def _make_room(folder: int, size: int) -> None:
    """Remove the oldest records."""
    records = [(os.lstat(name, dir_fd=folder), name) for name in os.listdir(folder)]
    records.sort(key=lambda record: -record[0].st_mtime_ns)
    for count, (status, name) in enumerate(records, 2):
        size += status.st_size
        if size > _MOST_BYTES or count > _MOST_RECORDS:
            os.unlink(name, dir_fd=folder)
