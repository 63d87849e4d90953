"""Which files take part in a run."""

from __future__ import annotations

import contextlib
import errno
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import libcst as cst

from protosmith import Error

from .._model import WELL_KNOWN_PACKAGE, module_parts
from .._paths import display_path, files_under, name_under
from .._render import HEADER_CHARACTERS, origin_of, source_of
from .catalog import Catalog
from .project import GOOGLES_MODULE, Project
from .source import Source, dotted
from .values import Module, Outside, Pb2, Value, Values, has, of_kind

_WORD = re.compile(r"\w+")
_BUILT = re.compile(r"(^|/)build/lib[^/]*/")


def python_files(paths: Sequence[Path]) -> list[Path]:
    """The hand-written files, each once. A file that is named may have any ending."""
    found: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(
                errno.ENOENT, os.strerror(errno.ENOENT), display_path(path)
            )
        files = list(files_under(path, ".py", ".pyi")) if path.is_dir() else [path]
        if not files:
            raise Error(f"{display_path(path)} holds no Python files")
        for file in files:
            is_built = _BUILT.search(name_under(file, path))
            if file.is_file() and not is_built and not _is_generated(file):
                found.setdefault(file.resolve(), file)
    return list(found.values())


def _is_generated(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(HEADER_CHARACTERS)
    return bool(
        GOOGLES_MODULE.fullmatch(path.stem) or source_of(head) or origin_of(head)
    )


def imports_of(source: Source, project: Project) -> Values:
    """The modules that a file imports, and the names that it takes from them."""
    found: list[Value] = []
    for node in source.children:
        if isinstance(node, cst.Import):
            for each in node.names:
                found.append(project.find(dotted(each.name), source.path))
        elif isinstance(node, cst.ImportFrom):
            module = project.find(dotted(node.module), source.path, len(node.relative))
            found += [module, *_names_taken(node, module, project)]
    return frozenset(found)


def _names_taken(
    node: cst.ImportFrom, module: Value, project: Project
) -> Iterator[Value]:
    if isinstance(node.names, cst.ImportStar):
        return
    if isinstance(module, (Module, Outside)):
        is_near = isinstance(module, Module)
        for name in (each.evaluated_name for each in node.names):
            whole = Outside(f"{module.name}.{name}", is_near=is_near)
            yield project.inside(module, name) or whole


def split(
    imports: dict[Source, Values], catalog: Catalog
) -> tuple[list[Source], list[Source]]:
    """The files that may be written for Google's classes, and those that use ours.

    No file says that it has been migrated, so the imports of all of them decide.
    """
    ours = {
        module_parts(file, suffix)[-1]
        for file in catalog.files
        for suffix in ("pb", "grpc")
    }
    old: list[Source] = []
    new: list[Source] = []
    is_adopted = False
    for source, modules in imports.items():
        names = {each.name for each in modules if isinstance(each, (Module, Outside))}
        firsts = {name.partition(".")[0] for name in names}
        lasts = {name.rpartition(".")[2] for name in names}
        uses_ours = WELL_KNOWN_PACKAGE in names or not ours.isdisjoint(lasts)
        is_adopted |= uses_ours or "protosmith" in firsts
        # Code that converts between the two libraries has both on purpose.
        is_new = "protosmith.pb2" in names or (uses_ours and not has(modules, Pb2))
        (new if is_new else old).append(source)
    is_done = is_adopted and not any(has(imports[source], Pb2) for source in old)
    return ([], []) if is_done else (old, new)


def mentions(path: Path, files: Collection[Path]) -> bool:
    """Whether a file, which need not parse, has the name of one of these as a word."""
    names = {_module_path(each).name for each in files}
    return not names.isdisjoint(_WORD.findall(path.read_text("latin-1")))


def importers(
    project: Project, others: Collection[Path], changed: Collection[Path]
) -> Iterator[tuple[Path, Path]]:
    """Each of the other files that imports one that changes, with that one."""
    modules = {_module_path(path): path for path in changed}
    for path in others:
        with contextlib.suppress(Error, OSError):
            if mentions(path, changed):
                imported = of_kind(imports_of(Source(path), project), Module)
                if found := [modules[m.path] for m in imported if m.path in modules]:
                    yield path, min(found)


def _module_path(file: Path) -> Path:
    return file.parent if file.stem == "__init__" else file.with_suffix("")
