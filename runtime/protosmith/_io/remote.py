"""URLs, through fsspec."""

from __future__ import annotations

import contextlib
import errno
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from .._core import needs_extra
from .files import os_error

StorageOptions: TypeAlias = Mapping[str, Any] | None

_URL = re.compile(r"([A-Za-z][\w+.-]+::)*[A-Za-z][\w+.-]+://")
# A password, and the query that signs an HTTP address.
_PASSWORD = re.compile(r"(://[^/:@]*):[^/]*@")
_QUERY = re.compile(r"(https?://[^?]*)\?.*")


def is_url(name: str) -> bool:
    return bool(_URL.match(name)) and not os.path.lexists(name)


def _is_hidden(path: str) -> bool:
    return posixpath.basename(path).startswith(".")


@dataclass(frozen=True)
class Remote:
    """A path in the file system of `url`. It keeps no connection, so it can be forked."""

    url: str = field(repr=False)
    options: dict[str, Any] = field(repr=False, hash=False)
    name: str
    path: str = field(repr=False)

    @classmethod
    def at(cls, url: str, options: StorageOptions) -> Remote:
        name = _QUERY.sub(r"\1", _PASSWORD.sub(r"\1@", url))
        remote = cls(url, dict(options or {}), name, "")
        with remote.naming():
            system, path = remote._resolve()
            # fsspec keeps listings, which would hide new shards and old ones' growth.
            system.invalidate_cache()
        return replace(remote, path=path)

    def _resolve(self) -> Any:
        with needs_extra("fsspec", "a URL"):
            import fsspec  # type: ignore[import-untyped, unused-ignore]
        return fsspec.core.url_to_fs(self.url, **self.options)

    @property
    def system(self) -> Any:
        return self._resolve()[0]

    @contextlib.contextmanager
    def naming(self) -> Iterator[None]:
        """Each store's client has errors of its own. They leave as OSError, with the URL."""
        try:
            yield
        except (ImportError, MemoryError):
            raise
        except FileNotFoundError as error:
            raise os_error(errno.ENOENT, self.name) from error
        except IsADirectoryError as error:
            raise os_error(errno.EISDIR, self.name) from error
        except Exception as error:
            code = errno.EACCES if isinstance(error, PermissionError) else errno.EIO
            said = _QUERY.sub(r"\1", str(error)) or type(error).__name__
            raise OSError(code, said, self.name) from error

    def beside(self, path: str) -> Remote:
        """Another path of the same file system."""
        first, chained, rest = self.name.partition("::")
        shown = self.path.lstrip("/")
        if shown and first.endswith(shown):
            name = first.removesuffix(shown) + path.lstrip("/") + chained + rest
        else:
            name = self.system.unstrip_protocol(path)
        return replace(self, name=name, path=path)

    def size(self) -> int | None:
        with self.naming():
            size: int | None = self.system.size(self.path)
            return size

    def exists(self) -> bool:
        with self.naming():
            return bool(self.system.exists(self.path))

    def matches(self) -> list[Remote]:
        with self.naming():
            found = self.system.glob(self.path, detail=True)
        files = (path for path, info in found.items() if info["type"] != "directory")
        # As on a disk, hidden files such as drafts and Hadoop's `.crc` need a dot to match.
        hidden = _is_hidden(self.path)
        return [self.beside(p) for p in sorted(files) if _is_hidden(p) == hidden]

    def part(self, start: int, stop: int) -> bytes:
        with self.naming():
            return bytes(self.system.cat_file(self.path, start=start, end=stop))


class RemoteFile:
    """Ends where the store said that it would, or raises."""

    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._position = 0
        self._open()

    def _open(self) -> None:
        with self._remote.naming():
            # Held, since an archive's closes its files when it is collected.
            self._system = system = self._remote.system
            system.invalidate_cache(self._remote.path)
            self._file = system.open(self._remote.path, "rb")
            self.size: int | None = getattr(self._file, "size", None)
            # Object stores open a folder as an empty file.
            if self.size == 0 and system.info(self._remote.path)["type"] == "directory":
                self.close()
                raise IsADirectoryError

    def reopen(self) -> None:
        """An open file does not see what has been added since."""
        self.close()
        self._open()
        self.seek(self._position)

    def read(self, size: int, /) -> bytes:
        with self._remote.naming():
            data: bytes = self._file.read(size)
            if not data and self._position < (self.size or 0):
                raise EOFError(f"only {self._position} of {self.size} bytes arrived")
        self._position += len(data)
        return data

    def seek(self, position: int) -> None:
        with self._remote.naming():
            self._file.seek(position)
        self._position = position

    def tell(self) -> int:
        return self._position

    def close(self) -> None:
        self._file.close()
