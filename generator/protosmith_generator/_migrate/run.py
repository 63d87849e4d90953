"""A run: what becomes of each file. Nothing is written here."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from protosmith import Error

from .._paths import display_path
from .._target import Target
from . import files
from .catalog import Catalog
from .flow import Analysis
from .project import Project
from .rewrite import Editor, Guesses, Ownership, in_place, marks_in, rewrite
from .source import Source, checked
from .values import Pb2, Values, of_kind, union

# Projects import these schemas for their options, and seldom handle their messages.
_THEIRS = ("google/protobuf/", "buf/validate/", "google/api/")


@dataclass(frozen=True)
class Outcome:
    path: Path
    old: bytes
    new: bytes
    # Each mark in the new text, with its line.
    marks: list[tuple[int, str]]
    # How many of the old lines change and have no mark.
    rewritten: int = 0


@dataclass
class Migration:
    outcomes: list[Outcome] = field(default_factory=list)
    # Why some files are left alone.
    errors: dict[Path, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # Whether a file that is left alone may share messages with one that changes.
    is_blocked: bool = False

    @property
    def changed(self) -> list[Outcome]:
        return [each for each in self.outcomes if each.new != each.old]


def migrate(
    paths: Sequence[Path],
    base: Path,
    targets: Sequence[Target],
    package: str | None = None,
) -> Migration:
    """`package` is the output's import name, which is otherwise worked out."""
    result, catalog, given = Migration(), Catalog(targets), files.python_files(paths)
    project = Project(base, given, catalog, package)
    imports = {}
    for path in given:
        try:
            source = Source(path)
            imports[source] = files.imports_of(source, project)
        except Error as error:
            result.errors[path] = str(error)
    old, new = files.split(imports, catalog)
    analysis = Analysis(catalog, project, old)
    guesses = _guesses(analysis, union(imports[each] for each in old))
    rules, ownership = functools.partial(rewrite, guesses), Ownership(analysis)
    for source in imports:
        path, data = source.path, source.data
        if path not in analysis.world.sources:
            result.outcomes.append(Outcome(path, data, data, marks_in(source.text)))
            continue
        try:
            editor = Editor(source, analysis, ownership, rules, in_place)
            result.outcomes.append(_outcome(editor))
        except (SyntaxError, RecursionError) as error:
            problem = f"cannot be rewritten ({error}); migrate it by hand"
            result.errors[path] = f"{display_path(path)}: {problem}"
    if changed := [each.path for each in result.changed]:
        result.is_blocked = any(
            files.mentions(broken, changed)
            or any(files.mentions(each, [broken]) for each in changed)
            for broken in result.errors
        )
        others = {*project.files} - {*given}
        result.notes += _notes(project, targets, others, changed, new)
    return result


def _guesses(analysis: Analysis, modules: Values) -> Guesses:
    catalog = analysis.catalog
    imported = {module.file for module in of_kind(modules, Pb2)}
    expected = {
        reached
        for name, message in catalog.messages.items()
        if message.symbol.file in imported
        or not message.symbol.file.startswith(_THEIRS)
        for reached in catalog.reached(name)
    }
    return Guesses(analysis, expected)


def _outcome(editor: Editor) -> Outcome:
    source = editor.source
    text, changed = editor.result()
    checked(text)
    marked = {source.line(node) for node, _ in editor.marks}
    data = source.data if text == source.text else text.encode(source.module.encoding)
    rewritten = len(changed - marked)
    return Outcome(source.path, source.data, data, marks_in(text), rewritten)


def _notes(
    project: Project,
    targets: Sequence[Target],
    others: set[Path],
    changed: list[Path],
    new: list[Source],
) -> Iterator[str]:
    for path, imported in files.importers(project, sorted(others), changed):
        yield (
            f"warning: {display_path(path)} imports {display_path(imported)}; if "
            "messages pass between them, migrate both in this run, since a later one "
            "cannot follow those"
        )
    for source in new:
        name = display_path(source.path)
        yield f"warning: {name} uses protosmith's classes already, and is passed over"
    for target in targets:
        out = display_path(target.out)
        if name := ".".join(project.package_of(target.out)):
            yield f"The new code imports {out} as `{name}`; --package changes that."
        if not target.out.is_dir():
            yield f"warning: {out} does not exist yet; run `protosmith generate`"
