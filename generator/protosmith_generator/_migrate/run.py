"""A run: which files take part, and what becomes of each. Nothing is written here."""

from __future__ import annotations

import contextlib
import errno
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import libcst as cst

from protosmith import Error

from .._paths import display_path, files_under
from .._render import HEADER_CHARACTERS, origin_of, source_of
from .._target import Target
from .catalog import Catalog
from .flow import Analysis
from .project import GOOGLES_MODULE, Project
from .rewrite import Editor, Guesses, Ownership, Rules, in_place, marks_in
from .source import Source, checked, dotted
from .values import Module, Outside, Pb2, Value, of_kind

_WORD = re.compile(r"\w+")
# Schemas that projects import for their options, and whose messages they seldom handle.
_THEIRS = ("google/protobuf/", "buf/validate/", "google/api/")


@dataclass(frozen=True)
class Outcome:
    """What becomes of one file. A place is a line that has to change, or may have to."""

    path: Path
    old: str
    new: str
    data: bytes
    # Each mark in the new text, with its line.
    marks: list[tuple[int, str]]
    rewritten: int = 0
    marked: int = 0


@dataclass
class Migration:
    outcomes: list[Outcome] = field(default_factory=list)
    # Why some files were left alone.
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def migrate(paths: Sequence[Path], base: Path, targets: Sequence[Target]) -> Migration:
    result, catalog = Migration(), Catalog(targets)
    given = list(_files(paths))
    project = Project(base, given, catalog)
    sources = []
    for path in given:
        try:
            if not _is_generated(path):
                sources.append(Source(path))
        except Error as error:
            result.errors.append(str(error))
    imports = {source: set(_imports(source, project)) for source in sources}
    to_do = _to_do(imports, targets, project, catalog)
    analysis = Analysis(catalog, project, to_do)
    modules = {module for source in to_do for module in imports[source]}
    has_others = any(
        "_pb2" in m.name and not m.is_near for m in of_kind(frozenset(modules), Outside)
    )
    rules = Rules(Guesses(analysis, _expected_types(catalog, modules)), has_others)
    ownership = Ownership(analysis)
    for source in sources:
        try:
            editor = (
                Editor(source, analysis, ownership, rules, in_place)
                if source in to_do
                else None
            )
            result.outcomes.append(_outcome(source, editor))
        except Error as error:
            result.errors.append(str(error))
    changed = {each.path for each in result.outcomes if each.new != each.old}
    result.warnings += _left_out(project, {*given}, changed) if changed else ()
    return result


def _left_out(project: Project, given: set[Path], changed: set[Path]) -> Iterator[str]:
    """Other files get the new classes from those that change."""
    modules = {
        path.parent if path.stem == "__init__" else path.with_suffix(""): path
        for path in changed
    }
    names = {module.name for module in modules}
    for path in project.files:
        with contextlib.suppress(Error, OSError):
            if path in given or names.isdisjoint(
                _WORD.findall(path.read_text("latin-1"))
            ):
                continue
            imported = of_kind(frozenset(_imports(Source(path), project)), Module)
            for other in sorted(
                {modules[m.path] for m in imported if m.path in modules}
            )[:1]:
                yield (
                    f"warning: {display_path(path)} imports {display_path(other)}; if messages "
                    "pass between them, migrate both in one run"
                )


def _files(paths: Sequence[Path]) -> Iterator[Path]:
    seen = set()
    for path in paths:
        if not path.exists():
            raise FileNotFoundError(
                errno.ENOENT, os.strerror(errno.ENOENT), display_path(path)
            )
        for file in files_under(path, ".py") if path.is_dir() else [path]:
            if file.is_file() and (real := file.resolve()) not in seen:
                seen.add(real)
                yield file


def _is_generated(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        head = file.read(HEADER_CHARACTERS)
    return bool(
        GOOGLES_MODULE.fullmatch(path.stem) or source_of(head) or origin_of(head)
    )


def _imports(source: Source, project: Project) -> Iterator[Value]:
    """The modules that a file imports, or imports from."""
    for node in source.children:
        if isinstance(node, cst.Import):
            yield from (
                project.find(dotted(each.name), source.path) for each in node.names
            )
        elif isinstance(node, cst.ImportFrom):
            yield (
                found := project.find(
                    dotted(node.module), source.path, len(node.relative)
                )
            )
            if isinstance(found, (Module, Outside)) and not isinstance(
                node.names, cst.ImportStar
            ):
                for name in (each.evaluated_name for each in node.names):
                    whole = Outside(
                        f"{found.name}.{name}", is_near=isinstance(found, Module)
                    )
                    yield project.inside(found, name) or whole


def _to_do(
    imports: dict[Source, set[Value]],
    targets: Sequence[Target],
    project: Project,
    catalog: Catalog,
) -> list[Source]:
    """The files that are written for Google's classes, or may be."""
    ours = {
        project.new_module(file, suffix)
        for file in catalog.files
        for suffix in ("pb", "grpc")
    }
    old, unsure = [], []
    for source, modules in imports.items():
        names = {each.name for each in modules if isinstance(each, (Module, Outside))}
        # Code that converts between the two libraries has both on purpose.
        if "protosmith.pb2" in names:
            continue
        if any(isinstance(each, Pb2) for each in modules):
            old.append(source)
        elif names.isdisjoint(ours) and not any(
            n.partition(".")[0] == "protosmith" for n in names
        ):
            unsure.append(source)
    is_done = not old and len(unsure) < len(imports)
    return (
        []
        if is_done
        else [source for source in imports if source in old or source in unsure]
    )


def _expected_types(catalog: Catalog, modules: set[Value]) -> set[str]:
    """The project's own messages, and those of Google's that they or its imports lead to."""
    imported = {module.file for module in modules if isinstance(module, Pb2)}
    return {
        reached
        for name, message in catalog.messages.items()
        if message.symbol.file in imported
        or not message.symbol.file.startswith(_THEIRS)
        for reached in catalog.reached(name)
    }


def _outcome(source: Source, editor: Editor | None) -> Outcome:
    old, name = source.text, display_path(source.path)
    try:
        new, changed = editor.result() if editor else (old, set())
        checked(new)
    except (SyntaxError, RecursionError) as error:
        raise Error(
            f"{name}: cannot be rewritten ({error}); migrate it by hand"
        ) from None
    marked = (
        {source.line(node) for node, _ in editor.marks}
        if editor and new != old
        else set()
    )
    data = source.data if new == old else new.encode(source.module.encoding)
    return Outcome(
        source.path, old, new, data, marks_in(new), len(changed - marked), len(marked)
    )
