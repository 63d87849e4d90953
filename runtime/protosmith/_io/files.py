"""Paths, files and sockets as plain readers and writers."""

from __future__ import annotations

import contextlib
import errno
import io
import os
import stat
from collections.abc import Iterator
from typing import Any, BinaryIO, Protocol, TypeAlias

from .._core import Reader, Writer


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


def _as_file(given: Any, method: str) -> Any:
    if isinstance(given, io.TextIOBase):
        raise TypeError("expected a binary file, got a text one")
    if hasattr(given, method):
        return given
    if hasattr(given, "sendall"):
        return _SocketFile(given)
    found = type(given).__qualname__
    raise TypeError(f"expected a path, a binary file or a socket, got {found}")


@contextlib.contextmanager
def reading(source: Source) -> Iterator[Reader]:
    """Only what is opened here is closed here."""
    if isinstance(source, (str, os.PathLike)):
        with open(source, "rb") as file:
            yield file
    elif isinstance(source, (bytes, bytearray, memoryview)):
        yield io.BytesIO(source)
    else:
        yield _as_file(source, "read")


@contextlib.contextmanager
def writing(target: Target) -> Iterator[Writer]:
    """A path gets its content only once that is whole. An open file is flushed."""
    if not isinstance(target, (str, os.PathLike)):
        file = _as_file(target, "write")
        yield file
        if hasattr(file, "flush"):
            file.flush()
    elif _is_stream(target):
        with open(target, "ab") as file:
            yield file
    else:
        with _replacing(os.fspath(target)) as file:
            yield file


def _is_stream(path: Path) -> bool:
    """Pipes, devices and names of open descriptors cannot be replaced by renaming."""
    if os.path.abspath(path).startswith(("/dev/std", "/dev/fd/", "/proc/")):
        return True
    return os.path.exists(path) and not os.path.isfile(path)


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[BinaryIO]:
    if not os.path.basename(path):
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), path)
    final = os.path.realpath(path)
    exists = os.path.exists(final)
    if exists and not os.access(final, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    # Not named after the file, or TensorBoard and shard patterns would pick it up.
    name = f".protosmith-{os.urandom(8).hex()}.tmp"
    temporary = os.path.join(os.path.dirname(final), name)
    try:
        with open(temporary, "xb") as file:
            if exists:
                os.chmod(temporary, stat.S_IMODE(os.stat(final).st_mode))
            yield file
        os.replace(temporary, final)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError) and error.filename == temporary:
            raise OSError(error.errno, error.strerror, path) from None
        raise
