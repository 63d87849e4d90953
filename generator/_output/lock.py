"""Makes runs on one output folder take turns."""

import contextlib
import errno
import os
import sys
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from .cache import cache_folder

# Output folders share a fixed number of lock files, so that these never pile up.
_LOCKS = 256
_open_files: set[BinaryIO] = set()


@contextlib.contextmanager
def locked(folders: Iterable[Path]) -> Iterator[None]:
    """Wait for other runs. The system releases the locks of one that is killed."""
    paths = (os.fsencode(os.path.normcase(folder.resolve())) for folder in folders)
    home = cache_folder() / "locks"
    with contextlib.ExitStack() as stack:
        # A home that cannot be written to or locked must not stop the run.
        with contextlib.suppress(OSError):
            home.mkdir(parents=True, exist_ok=True)
            for number in sorted({zlib.crc32(path) % _LOCKS for path in paths}):
                file = stack.enter_context(open(home / str(number), "wb", buffering=0))
                _open_files.add(file)
                stack.callback(_open_files.discard, file)
                _wait_for(file.fileno())
        yield


if sys.platform == "win32":
    import msvcrt

    def _wait_for(file: int) -> None:
        while True:
            try:
                return msvcrt.locking(file, msvcrt.LK_LOCK, 1)
            except OSError as error:
                # It gives up after ten seconds.
                if error.errno != errno.EDEADLOCK:
                    raise

else:
    import fcntl

    def _wait_for(file: int) -> None:
        fcntl.flock(file, fcntl.LOCK_EX)

    def _close_inherited() -> None:
        """A lock lasts until every process has closed its file, forked children too."""
        while _open_files:
            _open_files.pop().close()

    os.register_at_fork(after_in_child=_close_inherited)
