"""Local paths, open files and sockets as plain readers and writers."""

from __future__ import annotations

import io
import os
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
