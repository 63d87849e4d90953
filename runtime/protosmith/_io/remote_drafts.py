"""Files of a store that take their names only when they are whole."""

from __future__ import annotations

import posixpath

from .files import draft_name
from .remote import Remote

# Each shard that is being written holds this much in memory. S3 takes no less than 5 MiB.
_UPLOAD_BLOCK = 8 << 20


class RemoteDraft:
    """An upload that the store shows at `commit`.

    Object stores, whose clients are the asynchronous ones, can hold an upload back.
    Other file systems write in place whatever they are asked, but can rename.
    """

    def __init__(self, remote: Remote, several: bool) -> None:
        self._remote = remote
        self._is_committed = False
        with remote.naming():
            self._system = system = remote.system
            self._is_held_back = system.async_impl
            if self._is_held_back:
                options = {"block_size": _UPLOAD_BLOCK} if several else {}
                self._file = system.open(remote.path, "wb", autocommit=False, **options)
            else:
                folder = posixpath.dirname(remote.path)
                self._new = posixpath.join(folder, f"{draft_name()}.tmp")
                self._file = system.open(self._new, "wb")

    def write(self, data: bytes, /) -> None:
        with self._remote.naming():
            self._file.write(data)

    def finish(self) -> None:
        with self._remote.naming():
            self._file.close()

    def commit(self) -> None:
        with self._remote.naming():
            if self._is_held_back:
                self._file.commit()
            else:
                self._system.mv(self._new, self._remote.path)
        self._is_committed = True

    def discard(self) -> None:
        with self._remote.naming():
            if self._is_committed:
                self._system.rm_file(self._remote.path)
            elif self._is_held_back:
                self._file.discard()
            else:
                self._file.close()
                self._system.rm_file(self._new)

    def close(self) -> None:
        self._system.invalidate_cache(self._remote.path)
