"""Local paths, open files and sockets as plain readers and writers."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterator
from typing import Any, Protocol, TypeAlias

from .._core import Reader, Writer, read_up_to


class Socket(Protocol):
    def recv(self, size: int, /) -> bytes: ...

    def sendall(self, data: bytes, /) -> object: ...


Path: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = Path | Reader | Socket | bytes | bytearray | memoryview
Target: TypeAlias = Path | Writer | Socket


class _SocketFile:
    def __init__(self, socket: Socket) -> None:
        self.read = socket.recv
        self.write = socket.sendall


def as_file(given: Any, method: str) -> Any:
    if isinstance(given, io.TextIOBase):
        raise TypeError("expected a binary file, got a text one")
    if hasattr(given, method):
        return given
    if hasattr(given, "sendall"):
        return _SocketFile(given)
    found = type(given).__qualname__
    raise TypeError(f"expected a path, a binary file or a socket, got {found}")


def read_some(file: Any, size: int) -> bytes:
    """What has arrived, up to `size` bytes. `read` would wait for all of them."""
    return getattr(file, "read1", file.read)(size) or read_up_to(file, 1)


def position(file: Any) -> int:
    """Where a file is, or 0 for a pipe and the like."""
    try:
        return int(file.tell())
    except (AttributeError, NotImplementedError, OSError):
        return 0


def os_error(code: int, path: str) -> OSError:
    return OSError(code, os.strerror(code), path)


def is_stream(path: str) -> bool:
    """Pipes, devices and names of open descriptors cannot be replaced by renaming."""
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


def draft_name() -> str:
    """Not after the file's own, or TensorBoard and shard patterns would pick it up."""
    return f".protosmith-{os.urandom(8).hex()}"


class LocalDraft:
    """A file that takes its name at `commit`.

    One of `several` holds no descriptor between writes, since there may be more shards
    than a process can open. It also keeps the file that it replaces until `close`.
    """

    def __init__(self, path: str, several: bool) -> None:
        if not os.path.basename(path) or os.path.isdir(path):
            raise os_error(errno.EISDIR, path)
        self._path = path
        self._final = os.path.realpath(path)
        self._several = several
        stem = os.path.join(os.path.dirname(self._final), draft_name())
        self._new, self._old = f"{stem}.tmp", f"{stem}.old"
        exists = os.path.exists(self._final)
        if exists and not os.access(self._final, os.W_OK):
            raise os_error(errno.EACCES, path)
        with self._naming():
            self._file = open(self._new, "xb")
        if exists:
            # Some file systems have no modes to keep.
            with contextlib.suppress(OSError):
                os.chmod(self._new, stat.S_IMODE(os.stat(self._final).st_mode))
        if several:
            self._file.close()

    def write(self, data: bytes, /) -> None:
        if self._several:
            with self._naming(), open(self._new, "ab") as file:
                file.write(data)
        else:
            self._file.write(data)

    def finish(self) -> None:
        with self._naming():
            self._file.close()

    def commit(self) -> None:
        with self._naming():
            if self._several and os.path.exists(self._final):
                os.replace(self._final, self._old)
            os.replace(self._new, self._final)

    def discard(self) -> None:
        with contextlib.suppress(OSError):
            self._file.close()
        is_committed = not os.path.exists(self._new)
        if not is_committed:
            os.unlink(self._new)
        if os.path.exists(self._old):
            os.replace(self._old, self._final)
        elif is_committed and self._several:
            os.unlink(self._final)

    def close(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(self._old)

    @contextlib.contextmanager
    def _naming(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OSError(error.errno, error.strerror, self._path) from None
