"""The order of steps that keeps a set of files whole, on any store.

Every draft is finished before the first takes its name, and every old file has a backup
until the last has. The set's first file is its *guard*: it goes before any other changes,
and comes back last. So a writer that is killed leaves a set that is old, new or visibly
incomplete, and never a mixture that reads. The next write finds the journal of an
incomplete one, and puts the old files back unless someone else has changed the set.
"""

from __future__ import annotations

import abc
import contextlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple, Protocol, TypeAlias

from .leftovers import JOURNAL, backup_ending, new_stem, tried

# Numbers that tell a file from another that has taken its name.
Sign: TypeAlias = list[int]


class NameTaken(OSError):
    """Some servers rename only to a name that is free."""


class Draft(Protocol):
    """New content for `path`, which nobody sees before `publish`."""

    path: str

    def write(self, data: bytes, /) -> None: ...

    def finish(self) -> None: ...

    def sign(self) -> Sign:
        """What its store will say of `path` once it is published."""

    def publish(self) -> None: ...

    def discard(self) -> None:
        """Remove what is left of it, published or not."""


class Store(abc.ABC):
    """A disk or a remote file system, as one write uses it."""

    # Whether `publish` is one step, so that a single file needs no backup.
    is_atomic = True

    def __init__(self) -> None:
        # What the names of this write's own files start with.
        self.stem = new_stem()
        self.on_close: Callable[[], object] = lambda: None

    @abc.abstractmethod
    def drafts(self, names: Mapping[str, str]) -> Iterator[Draft]:
        """One for each path, which errors call by its name. Clears killed writes away."""

    @abc.abstractmethod
    def beside(self, path: str, name: str) -> str:
        """Where a write's own file of this name lies."""

    @abc.abstractmethod
    def exists(self, path: str) -> bool: ...

    @abc.abstractmethod
    def sign(self, path: str) -> Sign | None:
        """None for a file that is missing. A backup has the sign of its original."""

    @abc.abstractmethod
    def keep(self, path: str, backup: str) -> bool:
        """Make a backup by a link or a copy, if the store can."""

    @abc.abstractmethod
    def set_aside(self, path: str, backup: str) -> None:
        """Make a backup by moving the file there."""

    @abc.abstractmethod
    def restore(self, backup: str, path: str) -> None: ...

    @abc.abstractmethod
    def remove(self, path: str) -> None:
        """A file that is missing is no error."""

    @abc.abstractmethod
    def save(self, path: str, data: bytes) -> None: ...

    @abc.abstractmethod
    def close(self, is_tidy: bool) -> None:
        """End the write. Unless it `is_tidy`, the next one has work to do."""

    def withdraw(self, path: str, backup: str) -> None:
        """Remove a file that `restore` must be able to bring back."""
        self.remove(path)

    def committing(self, path: str) -> AbstractContextManager[object]:
        """Keeps other writers' commits out of this file's folder, where a store can."""
        return contextlib.nullcontext()

    def settle(self) -> None:  # noqa: B027
        """Make the changes of names so far outlast a power cut."""


class _Entry(NamedTuple):
    path: str
    # None for a file that is new.
    backup: str | None
    # Whether the backup takes the file away from its name.
    is_moved: bool = False


@contextlib.contextmanager
def transaction(
    store: Store,
    names: Mapping[str, str],
    removed: Sequence[str] = (),
    is_guarded: bool = True,
) -> Iterator[list[Draft]]:
    """Drafts of the paths in `names`. The `removed` files go when those are published."""
    drafts: list[Draft] = []
    commit, process = _Commit(store, drafts, removed, is_guarded), os.getpid()
    try:
        # One at a time, so that those made before a failure are discarded.
        for draft in store.drafts(names):
            drafts.append(draft)  # noqa: PERF402
        yield drafts
        for draft in drafts:
            draft.finish()
        commit.run()
    finally:
        # A forked child that exits through here does not own the files.
        if os.getpid() == process:
            is_tidy = False
            try:
                is_tidy = all([commit.tidy(), *(tried(d.discard) for d in drafts)])
            finally:
                tried(store.close, is_tidy)
                tried(store.on_close)


class _Commit:
    def __init__(
        self,
        store: Store,
        drafts: list[Draft],
        removed: Sequence[str],
        is_guarded: bool,
    ) -> None:
        self._store = store
        self._drafts = drafts
        self._removed = removed
        self._is_guarded = is_guarded
        self._entries: list[_Entry] = []
        self._journal: str | None = None
        # Paths that may have new content. A step that failed may still have happened.
        self._touched: set[str] = set()
        self._may_show_guard = False
        self._needs_backups = False

    def run(self) -> None:
        store, drafts = self._store, self._drafts
        paths = [*self._removed, *(draft.path for draft in drafts)]
        if len(paths) == len(drafts) == 1 and store.is_atomic:
            with contextlib.suppress(NameTaken):
                drafts[0].publish()
                return store.settle()
        with store.committing(paths[0]):
            # A journal names only its own folder's files, and links can scatter a set.
            is_scattered = len(set(map(os.path.dirname, paths))) > 1
            ending = ".kept" if self._is_guarded and is_scattered else ""
            for number, path in enumerate(paths):
                # With that ending, it is no leftover that a later write would remove.
                self._keep(path, store.stem + backup_ending(number) + ending)
            if self._is_guarded and not is_scattered:
                self._write_journal()
            self._needs_backups = True
            try:
                self._swap()
            except BaseException as error:
                if not tried(self._undo):
                    note = "The old files could not all be put back. They are kept as "
                    note += f"{store.stem}-*.old{ending}."
                    if self._journal:
                        note += " This machine's next write there restores them."
                    error.add_note(note)
                raise
            self._needs_backups = False

    def _keep(self, path: str, name: str) -> None:
        backup = self._store.beside(path, name) if self._store.exists(path) else None
        # Listed first, since a copy that fails may leave something.
        self._entries.append(_Entry(path, backup))
        if backup and not self._store.keep(path, backup):
            self._entries[-1] = _Entry(path, backup, is_moved=True)

    def _write_journal(self) -> None:
        store = self._store
        rows = [
            [os.path.basename(path), bool(backup), is_moved, draft.sign()]
            for (path, backup, is_moved), draft in zip(self._entries, self._drafts)
        ]
        self._journal = store.beside(self._entries[0].path, store.stem + JOURNAL)
        try:
            store.save(self._journal, json.dumps(rows).encode())
        except PermissionError:
            # A writer may be allowed no names but the set's own.
            if any(entry.backup for entry in self._entries):
                raise

    def _swap(self) -> None:
        store, (guard, *others) = self._store, self._entries
        for path, backup, is_moved in self._entries:
            if backup and is_moved:
                store.set_aside(path, backup)
        for path in self._removed:
            store.remove(path)
        if self._is_guarded and others and guard.backup:
            self._touched.add(guard.path)
            store.withdraw(guard.path, guard.backup)
            store.settle()
        for draft in self._drafts[1:] + self._drafts[:1]:
            self._touched.add(draft.path)
            self._may_show_guard = draft.path == guard.path
            draft.publish()
        store.settle()

    def _undo(self) -> None:
        store, (guard, *others) = self._store, self._entries
        if self._is_guarded and others and self._may_show_guard:
            store.remove(guard.path)
            self._may_show_guard = False
        _put_back(store, self._entries, self._touched.__contains__)
        self._needs_backups = False

    def tidy(self) -> bool:
        """The journal goes first, since it promises the backups."""
        if self._needs_backups:
            return False
        remove = self._store.remove
        if self._journal and not tried(remove, self._journal):
            # An account that may not delete must not leave one to be acted on.
            tried(self._store.save, self._journal, b"")
            return False
        backups = [entry.backup for entry in self._entries if entry.backup]
        return [tried(remove, backup) for backup in backups].count(False) == 0


def recover(store: Store, folder: str, stem: str, journal: bytes) -> bool:
    """Undo the commit of a killed write, unless its set is whole or another's by now.

    Returns whether its backups can go.
    """
    entries, signs = [], []
    try:
        for number, (name, has_old, is_moved, sign) in enumerate(json.loads(journal)):
            path = folder + os.path.basename(name)
            backup = store.beside(path, stem + backup_ending(number))
            entries.append(_Entry(path, backup if has_old else None, is_moved))
            signs.append(sign)
    except (ValueError, TypeError):
        # It was killed while it wrote the journal, before anything had changed.
        return True
    states = [_state(store, *each) for each in zip(entries, signs)]
    first, *rest = states or ["old"]
    if first not in ("missing", "deleted"):
        return first != "foreign" or "new" not in rest
    if "foreign" in rest or "deleted" in rest:
        return set(rest) <= {"missing", "deleted"}
    _put_back(store, entries, lambda path: True)
    return True


def _state(store: Store, entry: _Entry, new: Sign) -> str:
    """What a name holds. No step of a write explains `foreign`, or `deleted` but a guard's."""
    if (found := store.sign(entry.path)) is None:
        return "deleted" if entry.backup and not entry.is_moved else "missing"
    # Without a backup, it has yet to be moved there, or has been moved back.
    if entry.backup and store.sign(entry.backup) in (found, None):
        return "old"
    return "new" if found == new else "foreign"


def _put_back(
    store: Store, entries: list[_Entry], is_touched: Callable[[str], bool]
) -> None:
    """Can be repeated after any step. The guard comes last."""
    for path, backup, _ in reversed(entries):
        if not backup:
            if is_touched(path):
                store.remove(path)
        elif (is_touched(path) or not store.exists(path)) and store.exists(backup):
            store.restore(backup, path)
    store.settle()
