"""URLs, through fsspec.

Its `exists`, `isdir`, `glob` and `walk` take any failure for an absence, so they are
never called.
"""

from __future__ import annotations

import contextlib
import errno
import inspect
import os
import re
import traceback
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from .._core import needs_extra, read_up_to
from .files import os_error
from .url_secrets import QUERY, scrubbed, without_secrets

StorageOptions: TypeAlias = Mapping[str, Any] | None

_URL = re.compile(r"([A-Za-z][\w+.-]+::)*[A-Za-z][\w+.-]+://")
# Characters that Unicode keeps for such internal use.
_MASK, _UNMASK = str.maketrans("?#", "\ufdd0\ufdd1"), str.maketrans(
    "\ufdd0\ufdd1", "?#"
)
_BY_STATUS = {
    401: errno.EACCES,
    403: errno.EACCES,
    404: errno.ENOENT,
    410: errno.ENOENT,
}
# What the stores call the facts that change when a file is written.
_VERSION_KEYS = ("size", "ETag", "etag", "generation", "mtime", "Last-Modified")
# The sizes of the caches' files that have been compared with their stores'.
_whole_copies: dict[str, int | None] = {}


def is_url(name: str) -> bool:
    return bool(_URL.match(name)) and not os.path.lexists(name)


def is_web(path: str) -> bool:
    return path.startswith(("http://", "https://"))


@dataclass(frozen=True)
class Remote:
    """A path in the file system of `url`. It keeps no connection, so it can be forked."""

    url: str = field(repr=False)
    options: dict[str, Any] = field(repr=False, hash=False)
    # Without secrets.
    name: str
    path: str = field(repr=False)

    @classmethod
    def at(cls, url: str, options: StorageOptions) -> Remote:
        remote = cls(url, dict(options or {}), without_secrets(url), "")
        with remote.naming():
            system, path = remote._resolve()
            # fsspec keeps listings, which would hide new shards and old ones' growth.
            system.invalidate_cache()
        return replace(remote, path=path.translate(_UNMASK))

    def _resolve(self) -> Any:
        with needs_extra("fsspec", "a URL"):
            import fsspec  # type: ignore[import-untyped, unused-ignore]
        return fsspec.core.url_to_fs(_masked(self.url), **self.options)

    @property
    def system(self) -> Any:
        return self._resolve()[0]

    @property
    def store(self) -> Any:
        """The file system behind any of fsspec's caches."""
        system = self.system
        while _is_cache(system):
            system = system.fs
        return system

    @property
    def is_relayed(self) -> bool:
        """Whether it comes through a cache or from the web, where mirrors may differ."""
        with self.naming():
            return is_web(self.path) or _is_cache(self.system)

    @contextlib.contextmanager
    def naming(self) -> Iterator[None]:
        """Each store's client has errors of its own. They leave as OSError, with the URL."""
        try:
            yield
        except (ImportError, MemoryError):
            raise
        except Exception as error:
            failure = self._failure(error)
            told = "".join(traceback.format_exception(error))
            if self.url == without_secrets(self.url) and told == self._scrubbed(told):
                raise failure from error
            try:
                raise failure from None
            finally:
                # Error reporters follow it even when it is suppressed.
                failure.__context__ = None

    def _scrubbed(self, text: str) -> str:
        return scrubbed(text, self.url, self.options)

    def _failure(self, error: BaseException) -> OSError:
        # The HTTP client turns whatever goes wrong into FileNotFoundError(url).
        if isinstance(error, FileNotFoundError) and is_web(str(error)):
            error = error.__cause__ or error
        if isinstance(error, NotADirectoryError):
            return os_error(errno.ENOTDIR, self.name)
        if isinstance(error, IsADirectoryError):
            return os_error(errno.EISDIR, self.name)
        status = getattr(error, "status", None) or getattr(error, "code", None)
        code = _BY_STATUS.get(status) if isinstance(status, int) else None
        if isinstance(error, FileNotFoundError) or code == errno.ENOENT:
            return os_error(errno.ENOENT, self.name)
        code = errno.EACCES if isinstance(error, PermissionError) else code
        said = self._scrubbed(str(error)) or type(error).__name__
        return OSError(code or errno.EIO, said, self.name)

    def beside(self, path: str) -> Remote:
        """Another path of the same file system."""
        old, new = (without_secrets(each).lstrip("/") for each in (self.path, path))
        links = self.name.split("::")
        for index, link in enumerate(links):
            if "://" in link and link.rstrip("/").endswith(old):
                links[index] = link.rstrip("/").removesuffix(old) + new
                if old:
                    return replace(self, name="::".join(links), path=path)
        name = without_secrets(self.store.unstrip_protocol(path))
        return replace(self, name=name, path=path)

    def split_query(self) -> tuple[str, str]:
        """The path, and the query that may sign it."""
        query = QUERY.search(self.path)
        return (self.path[: query.start()], query[0]) if query else (self.path, "")

    def info(self) -> dict[str, Any] | None:
        """What the store says of the path now. None only if it says that there is none."""
        try:
            with self.naming():
                store = self.store
                store.invalidate_cache(self.path)
                return dict(store.info(self.path))
        except (FileNotFoundError, NotADirectoryError):
            return None

    def size(self) -> int | None:
        if (info := self.info()) is None:
            raise os_error(errno.ENOENT, self.name)
        return info.get("size")

    def exists(self) -> bool:
        return self.info() is not None

    @property
    def takes_ranges(self) -> bool:
        """Whether a part can be had without opening the file."""
        with self.naming():
            return _takes_ranges(self.system)

    def part(self, start: int, stop: int, is_cached: bool = True) -> bytes:
        with self.naming():
            system = self.system if is_cached else self.store
            if _takes_ranges(system):
                data = system.cat_file(self.path, start=start, end=stop)
                return _within(data, start, stop)
        with contextlib.closing(RemoteFile(self, is_cached)) as file:
            file.seek(start)
            return read_up_to(file, stop - start)


def parts_at_once(ranges: Sequence[tuple[Remote, int, int]]) -> Iterator[bytes]:
    """From one file system that takes ranges, side by side if its client can."""
    remotes, starts, stops = map(list, zip(*ranges))
    with remotes[0].naming():
        system = remotes[0].system
        paths = [remote.path for remote in remotes]
        answers = system.cat_ranges(paths, starts, stops) if system.async_impl else None
    if answers is None:
        yield from (remote.part(start, stop) for remote, start, stop in ranges)
        return
    for (remote, start, stop), answer in zip(ranges, answers, strict=True):
        if isinstance(answer, BaseException):
            with remote.naming():
                raise answer
        yield _within(answer, start, stop)


def _within(data: bytes, start: int, stop: int) -> bytes:
    """A web server may ignore the range."""
    return bytes(data[start:stop] if len(data) > stop - start else data)


def _is_cache(system: Any) -> bool:
    return hasattr(type(system), "pop_from_cache")


def _takes_ranges(system: Any) -> bool:
    """sshfs accepts one and gives the whole file, and so does a cache in front of it."""
    if _is_cache(system):
        return False
    fetch = system._cat_file if system.async_impl else system.cat_file
    return "start" in inspect.signature(fetch).parameters


def version_in(info: Mapping[str, Any]) -> tuple[Any, ...]:
    """A value that changes when the file does."""
    # The memory store makes a new file at each write, and has no other sign of it.
    return *map(info.get, _VERSION_KEYS), "mtime" in info or info.get("created")


def _masked(url: str) -> str:
    """The SFTP and FTP clients would end the path at a `?` or a `#`."""
    found = re.search(r"(?s)([\w+.-]+://)[^/]*?((?:/.*?)?)(?=::|$)", url)
    if found is None or is_web(found[1]):
        return url
    start, end = found.span(2)
    end = query.start() if (query := QUERY.search(url, start, end)) else end
    return url[:start] + url[start:end].translate(_MASK) + url[end:]


class RemoteFile:
    """Ends where the store said that it would, or raises."""

    def __init__(self, remote: Remote, is_cached: bool = True) -> None:
        self._remote = remote
        self._position = 0
        with remote.naming():
            self._open(remote.system if is_cached else remote.store)
            if not self._is_whole_copy():
                self._file.close()
                self._open(remote.store)

    def _open(self, system: Any) -> None:
        # Held, since an archive's closes its files when it is collected.
        self._system, path = system, self._remote.path
        system.invalidate_cache(path)
        try:
            self._file = system.open(path, "rb")
        except FileNotFoundError:
            # A cache says so of every failure, and the store knows better.
            if _is_cache(system):
                self._remote.store.info(path)
            raise
        try:
            self.size = self._measure()
        except BaseException:
            self._file.close()
            raise

    def _is_whole_copy(self) -> bool:
        """A cache serves a download that was cut, or is still going on, as if it were done."""
        system, local = self._system, getattr(self._file, "name", None)
        if not (_is_cache(system) and local) or system.compression:
            return True
        if _whole_copies.get(local) != self.size:
            # A cache may be all that there is, while the store is out of reach.
            with contextlib.suppress(OSError):
                if self._remote.size() not in (self.size, None):
                    return False
            _whole_copies[local] = self.size
        return True

    def _measure(self) -> int | None:
        file, path = self._file, self._remote.path
        size: int | None = getattr(file, "size", None)
        # The files of sshfs and of the caches have no size, but can seek.
        if not hasattr(file, "size") and getattr(file, "seekable", bool)():
            file.seek(0, os.SEEK_END)
            size = file.tell()
            file.seek(0)
        # Object stores open a folder as an empty file.
        if size == 0 and self._remote.store.info(path)["type"] == "directory":
            raise IsADirectoryError
        return size

    def read(self, size: int, /) -> bytes:
        with self._remote.naming():
            # The memory store hands one file object to all of its readers.
            if self.size is not None and self._file.tell() != self._position:
                self._file.seek(self._position)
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
        with self._remote.naming():
            self._file.close()
