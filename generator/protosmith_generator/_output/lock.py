"""Makes runs on one output folder take turns."""

import contextlib
import os
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from .._paths import cache_folder

# Output folders share a fixed number of lock files, so that these never pile up.
_LOCKS = 256


@contextlib.contextmanager
def locked(folders: Iterable[Path]) -> Iterator[None]:
    """Wait for other runs. The system releases the locks of one that is killed."""
    # Imported late, since it installs audit hooks that `load` has no need of.
    from filelock import FileLock

    paths = (os.fsencode(os.path.normcase(folder.resolve())) for folder in folders)
    home = cache_folder() / "locks"
    with contextlib.ExitStack() as stack:
        # A home that cannot be written to or locked must not stop the run.
        with contextlib.suppress(OSError, NotImplementedError):
            for number in sorted({zlib.crc32(path) % _LOCKS for path in paths}):
                stack.enter_context(FileLock(home / str(number)))
        yield
