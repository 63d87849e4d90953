"""Which kind of store a URL leads to, behind any caches and folder prefixes."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..remote import Remote
from .disk import Disk
from .object_stores import HoldingStore, ObjectStore
from .remote_drafts import CopyingStore, RenamingStore
from .sftp import SftpStore, sftp_of
from .transaction import Store

# `autocommit=False` is no contract: sshfs writes in place, and adlfs publishes on close.
_HOLDING = {"s3", "s3a", "gs", "gcs"}
_OBJECTS = {"abfs", "abfss", "az"}


def store_of(remotes: Sequence[Remote]) -> tuple[Store, Mapping[str, str]]:
    """The store, and its path for each of these, with what errors call it."""
    first = remotes[0]
    with first.naming():
        system, paths, caches = _unwrapped(first.system, [r.path for r in remotes])
        store = _kind_of(system, dict(zip(paths, remotes)))
    store.on_close = lambda: _forget(caches)
    return store, {path: remote.name for path, remote in zip(paths, remotes)}


def _kind_of(system: Any, remotes: dict[str, Remote]) -> Store:
    from fsspec import AbstractFileSystem  # type: ignore[import-untyped, unused-ignore]
    from fsspec.implementations import (  # type: ignore[import-untyped, unused-ignore]
        local,
    )

    if type(system) is local.LocalFileSystem:
        if system.auto_mkdir:
            os.makedirs(os.path.dirname(next(iter(remotes))), exist_ok=True)
        return Disk()
    if _HOLDING.intersection(_protocols(system)):
        return HoldingStore(system, remotes)
    if _OBJECTS.intersection(_protocols(system)):
        return ObjectStore(system, remotes)
    if sftp := sftp_of(system):
        return SftpStore(system, remotes, sftp)
    # fsspec's own `mv` copies, and takes brackets in a name for a pattern.
    if getattr(system.mv, "__func__", None) is AbstractFileSystem.mv:
        return CopyingStore(system, remotes)
    return RenamingStore(system, remotes)


def _protocols(system: Any) -> Iterator[str]:
    for cls in type(system).__mro__:
        protocol = vars(cls).get("protocol", ())
        yield from [protocol] if isinstance(protocol, str) else protocol


def _unwrapped(
    system: Any, paths: list[str]
) -> tuple[Any, list[str], list[tuple[Any, list[str]]]]:
    """The innermost file system and its paths, and each cache on the way with its own."""
    from fsspec.implementations import (  # type: ignore[import-untyped, unused-ignore]
        cached,
        dirfs,
    )

    caches = []
    while isinstance(system, (cached.CachingFileSystem, dirfs.DirFileSystem)):
        if isinstance(system, dirfs.DirFileSystem):
            paths = system._join(paths)
        else:
            caches.append((system, paths))
        system = system.fs
        paths = [system._strip_protocol(path) for path in paths]
    return system, paths, caches


def _forget(caches: list[tuple[Any, list[str]]]) -> None:
    """A cache would go on giving the old content."""
    for cache, paths in caches:
        # Another instance may have filled it since this one was made.
        cache.load_cache()
        for path in paths:
            with contextlib.suppress(FileNotFoundError):
                cache.pop_from_cache(path)
            # simplecache keeps no record of its files, so that has left its copy.
            if isinstance(copy := cache._check_file(path), str):
                os.unlink(copy)
