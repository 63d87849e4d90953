"""Replacing objects in S3, Google Cloud Storage and Azure."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from typing import Any

from ..remote import Remote
from .remote_drafts import CopyingStore, RemoteDraft

# Each shard that is being written holds this much in memory. S3 takes no less than 5 MiB.
_UPLOAD_BLOCK = 8 << 20
_UPLOAD = ".upload"
_CANNOT_KEEP = (
    "This shard exists, and an account that cannot read it could not restore it after "
    "a failure; choose another name, or let the account read, list and delete"
)


class ObjectStore(CopyingStore):
    def beside(self, path: str, name: str) -> str:
        """Under a prefix of their own, which is quick to list beside any number of objects."""
        return super().beside(path, f".protosmith/{name}")

    def _options(self, count: int) -> dict[str, Any]:
        return {"block_size": _UPLOAD_BLOCK} if count > 1 else {}


class HoldingStore(ObjectStore):
    """One that shows an upload only when it is told to, so a draft needs no name."""

    is_atomic = True

    def __init__(self, system: Any, remotes: Mapping[str, Remote]) -> None:
        super().__init__(system, remotes)
        # Names that may hold an old object, which this account cannot see or back up.
        self.unseen: set[str] = set()

    def info(self, path: str) -> dict[str, Any] | None:
        try:
            return super().info(path)
        except PermissionError:
            # That is how a missing object looks to an account that may not list.
            if self._may_list:
                raise
            if path in self._remotes:
                self.unseen.add(path)
            return None

    def remove(self, path: str) -> None:
        if path not in self.unseen:
            super().remove(path)

    def _draft(self, path: str, number: int) -> RemoteDraft:
        if len(self._remotes) > 1 and not self._may_list:
            self.info(path)
        return _Upload(self, path, self.beside(path, f"{self.stem}-{number}{_UPLOAD}"))

    def _clear(self, path: str, stem: str, names: list[str]) -> None:
        for name in names:
            if name.endswith(_UPLOAD):
                upload = json.loads(self.system.cat_file(self.beside(path, name)))
                # It may have been completed, or ended by a rule of the bucket.
                with contextlib.suppress(OSError):
                    self.system.abort_mpu(*upload)
        super()._clear(path, stem, names)


class _Upload(RemoteDraft):
    """S3 keeps the parts of a killed upload, so the draft's own name holds a note of it."""

    _store: HoldingStore
    _is_noted = _is_published = False

    def start(self, options: Mapping[str, Any]) -> None:
        system = self._store.system
        mode = "xb" if self.path in self._store.unseen else "wb"
        self._file = system.open(self.path, mode, autocommit=False, **options)
        # The file system is shared, and its next transaction would commit this file.
        with contextlib.suppress(ValueError):
            system.transaction.files.remove(self._file)

    def write(self, data: bytes, /) -> None:
        super().write(data)
        file = self._file
        if not self._is_noted and getattr(file, "mpu", None):
            self._is_noted = True
            note = json.dumps([file.bucket, file.key, file.mpu["UploadId"]])
            # A writer may be allowed no name but the file's own.
            with contextlib.suppress(OSError):
                self._store.save(self._new, note.encode())

    def finish(self) -> None:
        with self._store.naming(self.path):
            self._file.close()

    def publish(self) -> None:
        file = self._file
        # s3fs forgets the condition for an empty file.
        if "x" in file.mode and not self._size and hasattr(file, "mpu"):
            file.kwargs = {**file.kwargs, "IfNoneMatch": "*"}
        with self._store.naming(self.path):
            try:
                file.commit()
            except FileExistsError:
                raise PermissionError(_CANNOT_KEEP) from None
        self._store.unseen.discard(self.path)
        self._is_published = True

    def discard(self) -> None:
        if self._file is not None and not self._is_published:
            # Or it would upload the rest when it is collected.
            self._file.closed = True
            self._file.discard()
        if self._is_noted:
            self._store.remove(self._new)
