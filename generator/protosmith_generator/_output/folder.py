"""The output folder: what is in it, what must change, and changing it safely."""

from __future__ import annotations

import contextlib
import difflib
import os
import posixpath
import shutil
from collections.abc import Container, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from protosmith import Error
from protosmith._for_generator import is_leftover, replace_tree, sweep

from .._evidence import Evidence
from .._model import module_path
from .._paths import display_path, is_foreign, name_under
from .._render import (
    HEADER_CHARACTERS,
    KINDS,
    origin_of,
    output_path,
    source_of,
    split_preamble,
)

_INIT = "__init__.py"
_BYTECODE = "__pycache__"
_ENDINGS = (_INIT, *(f"_{suffix}.py" for suffix in KINDS))


class Change(NamedTuple):
    """`old` is None for a new file, and `new` for one to remove."""

    path: str
    old: str | None
    new: str | None


class Folder:
    """A snapshot of the files that carry our header, by relative path."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.texts: dict[str, str] = {}
        # The schema of each module. `__init__.py` files have none.
        self.schemas: dict[str, str] = {}
        # Those of `schemas` that the user's templates gave.
        self.from_templates: set[str] = set()
        # Folders that do not exist yet, and that nothing is in the way of.
        self._usable: set[Path] = set()
        # The comments above each file's header, which stay when it is written again.
        self._preambles: dict[str, str] = {}
        # Folders in which a killed run left files.
        self._to_sweep: set[Path] = set()
        # Every file that was read, ours or not.
        self._opened: set[str] = set()
        others: list[str] = []
        for path in self._candidates(others):
            text = self._read(path)
            schema = source_of(text)
            # A module that is out of place belongs to an output folder inside this one.
            if schema and path in (module_path(schema, suffix) for suffix in KINDS):
                self.schemas[path] = schema
            if path in self.schemas or schema == "":
                self.texts[path] = text
            else:
                others.append(path)
        # Templates write only beside modules, so the rest of a project is not read.
        packages = set(map(posixpath.dirname, self.texts))
        for path in others:
            if posixpath.dirname(path) in packages:
                self._take_output(path)

    def changes(
        self,
        wanted: Mapping[str, str],
        kept: Container[str] = (),
        rendered: Container[str] = (),
    ) -> list[Change]:
        """What it takes to hold `wanted`. The output of the `kept` schemas stays.

        Of the `rendered` ones, `wanted` has all that templates give.
        """
        removed = {
            path
            for path, schema in self.schemas.items()
            if path not in wanted
            and (
                schema not in kept
                or (schema in rendered and path in self.from_templates)
            )
        }
        removed |= self._emptied_packages(removed, wanted)
        changes = [Change(path, self.texts[path], None) for path in removed]
        for path, text in wanted.items():
            old = self.texts.get(path)
            if old is None and (self.root / path).is_file():
                # Reached through a link, or written by hand.
                old = self.texts[path] if self._take_output(path) else self._read(path)
                if source_of(old) is None and path.endswith(_INIT):
                    continue
            if old != text and not (old and self._is_exactly(path, text)):
                self._check_writable(path, old)
                changes.append(Change(path, old, text))
        return sorted(changes, key=lambda change: change.path)

    def after(self, changes: list[Change]) -> dict[str, str]:
        """What `texts` will be."""
        texts = self.texts | {change.path: change.new for change in changes}
        return {path: text for path, text in texts.items() if text is not None}

    def apply(self, changes: list[Change]) -> None:
        """Make all the changes, or after an error none."""
        folders = set(self._to_sweep)
        for folder in folders:
            sweep(str(folder))
        files: dict[str, bytes | None] = {}
        try:
            for name, _, text in changes:
                path = self.root / name
                if text is None:
                    files[str(path)] = None
                else:
                    above = (
                        self._preambles.get(name, "")
                        if source_of(text) is not None
                        else ""
                    )
                    files[str(path)] = (above + text).encode()
                    path.parent.mkdir(parents=True, exist_ok=True)
                folders.add(path.parent)
            replace_tree(files)
        finally:
            for folder in sorted(folders, reverse=True):
                # An empty folder does no harm, and is no reason to report a failure.
                with contextlib.suppress(OSError):
                    self._prune(folder)

    def evidence(self) -> Evidence | None:
        """All that was looked at, unless there is something to sweep."""
        found = Evidence({str(self.root / path) for path in self._opened}, set())
        found.add_tree(self.root, _is_searched)
        return None if self._to_sweep else found

    def diff(self, change: Change) -> str:
        name = Path(display_path(self.root / change.path)).as_posix()
        lines = difflib.unified_diff(
            (change.old or "").splitlines(),
            (change.new or "").splitlines(),
            "/dev/null" if change.old is None else name,
            "/dev/null" if change.new is None else name,
            lineterm="",
        )
        return "\n".join(lines) or f"{name}: the last line end differs"

    def _candidates(self, others: list[str]) -> Iterator[str]:
        """The files that are named as modules. `others` gets those of any `STEM_NAME`."""
        for folder, children, files in os.walk(self.root):
            here = Path(folder)
            children[:] = [c for c in children if _is_searched(here / c)]
            for name in files:
                if name.endswith(_ENDINGS) and os.path.isfile(here / name):
                    yield name_under(here / name, self.root)
                elif is_leftover(name):
                    self._to_sweep.add(here)
                elif "_" in name and os.path.isfile(here / name):
                    others.append(name_under(here / name, self.root))

    def _take_output(self, path: str) -> bool:
        """Take a file for a template's output, if its header names this very path."""
        file = self.root / path
        self._opened.add(path)
        # Another's file may be unreadable, and its header may name no valid path.
        with contextlib.suppress(OSError, Error):
            with file.open(encoding="utf-8-sig", errors="replace") as opened:
                origin = origin_of(opened.read(HEADER_CHARACTERS))
            if origin and output_path(*origin) == path:
                self.texts[path] = _text_of(file)
                self.schemas[path] = origin[0]
                self.from_templates.add(path)
                # What stands above this header is the template's own.
                self._preambles.pop(path, None)
        return path in self.from_templates

    def _is_exactly(self, path: str, text: str) -> bool:
        """A template may write the line ends and the mark that reading as text hides."""
        is_output = path in self.from_templates
        return is_output and (self.root / path).read_bytes() == text.encode()

    def _read(self, path: str) -> str:
        self._opened.add(path)
        self._preambles[path], text = split_preamble(_text_of(self.root / path))
        return text

    def _emptied_packages(
        self, removed: set[str], wanted: Mapping[str, str]
    ) -> set[str]:
        """Our `__init__.py` files that will have nothing left beside them."""
        gone = {self.root / path for path in removed}
        emptied = set()
        unwanted = self.texts.keys() - self.schemas.keys() - wanted.keys()
        for path in sorted(unwanted, key=lambda path: -path.count("/")):
            folder = (self.root / path).parent
            others = (e for e in folder.iterdir() if e.name not in (_INIT, _BYTECODE))
            if gone.issuperset(others):
                gone.add(folder)
                emptied.add(path)
        return emptied

    def _check_writable(self, path: str, old: str | None) -> None:
        target = self.root / path
        # An emptied module holds nothing that could be lost.
        is_ours = not old or path in self.from_templates or source_of(old) is not None
        # Where a template writes, the header of a module marks somebody's copy of it.
        is_copy = old and path not in self.texts and not path.endswith(_ENDINGS)
        if target.is_dir() or not is_ours or is_copy:
            raise _in_the_way(target, "was not generated by protosmith")
        package = target.with_suffix("") / _INIT
        if target.suffix == ".py" and self._is_hand_written(package):
            raise _in_the_way(package, f"would hide {target.name}")
        for folder in target.parents:
            if folder in self._usable or folder.is_dir():
                break
            self._usable.add(folder)
            if os.path.lexists(folder):
                raise _in_the_way(folder, "is not a folder")
            module = folder.with_name(folder.name + ".py")
            if self.root in folder.parents and self._is_hand_written(module):
                raise _in_the_way(
                    module, f"would be hidden by the folder {folder.name}"
                )

    def _is_hand_written(self, file: Path) -> bool:
        if not file.is_file() or name_under(file, self.root) in self.from_templates:
            return False
        return source_of(_text_of(file)) is None

    def _prune(self, folder: Path) -> None:
        """Remove folders that hold nothing but the bytecode of removed modules."""
        while folder != self.root and folder.is_dir() and not folder.is_symlink():
            if any(entry.name != _BYTECODE for entry in folder.iterdir()):
                return
            for bytecode in folder.glob(f"{_BYTECODE}/*.pyc"):
                bytecode.unlink()
            if any(folder.glob(f"{_BYTECODE}/*")):
                return
            shutil.rmtree(folder)
            folder = folder.parent


def _is_searched(folder: Path) -> bool:
    return folder.name.isidentifier() and not (
        os.path.islink(folder) or is_foreign(folder)
    )


def _text_of(file: Path) -> str:
    """Reading as text hides the line ends and the mark that Windows tools add."""
    return file.read_text("utf-8-sig", errors="replace")


def _in_the_way(path: Path, reason: str) -> Error:
    return Error(
        f"{display_path(path)} is in the way: it {reason}. Move it, or choose another --out"
    )
