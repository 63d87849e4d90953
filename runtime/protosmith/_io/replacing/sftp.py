"""Replacing files over SFTP, which has owners, modes and links as a disk does.

fsspec offers none of those, so this reaches for the client inside sshfs, or inside
fsspec's own file system on paramiko.
"""

from __future__ import annotations

import contextlib
import functools
import stat
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from ..remote import Remote
from .access import keep_owner
from .remote_drafts import RemoteDraft, RenamingStore
from .transaction import NameTaken

# The protocol's number for a request that is an extension.
_EXTENDED = 200


class _Paramiko:
    def __init__(self, system: Any) -> None:
        self._client = system.ftp

    def call(self, method: str, *arguments: object) -> Any:
        method = {"realpath": "normalize"}.get(method, method)
        return getattr(self._client, method)(*arguments)

    def status(self, path: str) -> Any:
        return self._client.stat(path)

    def sync(self, file: Any) -> None:
        file.flush()
        # paramiko has one error for a failure and for a server without the extension.
        with contextlib.suppress(OSError):
            self._client._request(_EXTENDED, "fsync@openssh.com", file.handle)


class _Sshfs:
    def __init__(self, system: Any) -> None:
        self._system = system

    def call(self, method: str, *arguments: object) -> Any:
        import asyncssh  # type: ignore[import-not-found, unused-ignore]
        from fsspec.asyn import sync  # type: ignore[import-untyped, unused-ignore]

        async def request() -> Any:
            async with self._system._pool.get() as channel:
                return await getattr(channel, method)(*arguments)

        try:
            return sync(self._system.loop, request)
        except asyncssh.SFTPPermissionDenied as error:
            raise PermissionError(error.reason) from None
        except asyncssh.SFTPError as error:
            raise OSError(error.reason) from None

    def status(self, path: str) -> Any:
        found = self.call("stat", path)
        mode = found.permissions
        return SimpleNamespace(st_uid=found.uid, st_gid=found.gid, st_mode=mode)

    def sync(self, file: Any) -> None:
        import asyncssh  # type: ignore[import-not-found, unused-ignore]

        with contextlib.suppress(asyncssh.SFTPOpUnsupported):
            file.fsync()


def sftp_of(system: Any) -> _Paramiko | _Sshfs | None:
    modules = {cls.__module__ for cls in type(system).__mro__}
    if "fsspec.implementations.sftp" in modules:
        return _Paramiko(system)
    return _Sshfs(system) if "sshfs.spec" in modules else None


class SftpStore(RenamingStore):
    def __init__(
        self, system: Any, remotes: Mapping[str, Remote], sftp: _Paramiko | _Sshfs
    ) -> None:
        super().__init__(system, remotes)
        self.sftp = sftp

    def _draft(self, path: str, number: int) -> RemoteDraft:
        old = None
        if self.exists(path):
            old = self.sftp.status(path)
            with contextlib.suppress(OSError):
                self.sftp.call("readlink", path)
                path = self.sftp.call("realpath", path)
        return _SftpDraft(self, path, self._name_for(path, number), old)

    def move(self, origin: str, target: str) -> None:
        """Not by sshfs's `mv`, which falls back on copying over the old file."""
        try:
            self.sftp.call("posix_rename", origin, target)
        except PermissionError:
            raise
        except OSError:
            # That is an extension. The protocol's own rename needs a free name.
            if self.exists(target):
                raise NameTaken from None
            self.sftp.call("rename", origin, target)


class _SftpDraft(RemoteDraft):
    def __init__(self, store: SftpStore, path: str, new: str, old: Any) -> None:
        super().__init__(store, path, new)
        self._sftp = store.sftp
        self._old = old

    def start(self, options: Mapping[str, Any]) -> None:
        super().start(options)
        sftp, old = self._sftp, self._old
        if old is None or old.st_mode is None:
            return
        new = sftp.status(self._new)
        keep_owner(old, new, functools.partial(sftp.call, "chown", self._new))
        # Servers in front of an object store have no modes to set, and show one for all.
        if new.st_mode != old.st_mode:
            sftp.call("chmod", self._new, stat.S_IMODE(old.st_mode))

    def finish(self) -> None:
        with self._store.naming(self.path):
            self._sftp.sync(self._file)
        super().finish()
