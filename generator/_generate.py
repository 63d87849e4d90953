"""One run of `generate`: nothing is written until everything has been worked out."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from protosmith import Error

from ._input import Sources
from ._model import Schema, module_path
from ._output import (
    Cache,
    Change,
    Finding,
    Folder,
    PreviousSchema,
    compare,
    stored_descriptor,
)
from ._paths import display_path
from ._render import files_to_generate
from ._target import Target


@dataclass(frozen=True)
class Plan:
    """All that a run has worked out. `apply` is the only step that writes."""

    folder: Folder
    cache: Cache
    schemas: list[str]
    modules: dict[str, str]
    changes: list[Change]
    findings: list[tuple[str, Finding]]
    warnings: list[str]

    def apply(self) -> None:
        self.folder.apply(self.changes)
        self.cache.save()


def find_sources(target: Target, folder: Folder) -> Sources:
    project = [path for path in target.project if path.is_dir()]
    known = set(folder.schemas.values())
    return Sources(target.sources, target.include, project, known)


def plan(target: Target, progress: Callable[[list[str]], Iterable[str]] = iter) -> Plan:
    """`progress` is given the schemas' names, and yields each as its turn comes."""
    folder = Folder(target.out)
    sources = find_sources(target, folder)
    schema = sources.read(target.protoc, target.options.comments)
    names = files_to_generate(schema, target.options)
    if not names:
        raise Error("nothing to generate: every source is well known or extern")
    cache = Cache(folder, schema, target.options)
    modules: dict[str, str] = {}
    for name in progress(names):
        modules |= cache.modules_of(name)
    changes = folder.changes(modules, _kept(folder, target, sources, schema))
    warnings = list(sources.warnings)
    findings = _findings(folder, schema, changes, warnings)
    return Plan(folder, cache, names, modules, changes, findings, warnings)


def _kept(folder: Folder, target: Target, sources: Sources, schema: Schema) -> set[str]:
    """The schemas whose modules stay although this run did not make them."""
    earlier = set(folder.schemas.values())
    if sources.single_files and target.sources != target.project:
        # Single files say nothing of where the other schemas are.
        return earlier
    # A source may be only a part of the tree that the other modules came from.
    above = [parent for path in target.sources for parent in path.parents]
    roots = (*sources.roots, *target.project, *above)
    existing = [
        (name, root / name)
        for name in earlier - schema.files.keys()
        for root in roots
        if (root / name).is_file()
    ]
    if all(path in sources.inputs for _, path in existing):
        # This run has them all, under new names: the root has moved.
        return set()
    return {name for name, _ in existing}


def _findings(
    folder: Folder, schema: Schema, changes: Sequence[Change], warnings: list[str]
) -> list[tuple[str, Finding]]:
    stored = dict(_changed_descriptors(folder, schema, changes, warnings))
    if not stored:
        return []
    added = {change.path for change in changes if change.old is None}
    unchanged = [
        file
        for name, file in schema.files.items()
        if name not in stored and module_path(name) not in added
    ]
    findings: list[tuple[str, Finding]] = []
    try:
        findings += compare(PreviousSchema(stored, unchanged), schema, stored)
    except Error as error:
        warnings.append(
            f"warning: not every breaking change could be looked for: {error}"
        )
    return findings


def _changed_descriptors(
    folder: Folder, schema: Schema, changes: Sequence[Change], warnings: list[str]
) -> Iterator[tuple[str, bytes]]:
    for path, old, _ in changes:
        name = folder.schemas.get(path)
        if name is None or old is None or path != module_path(name):
            continue
        descriptor = stored_descriptor(old)
        if descriptor is None:
            where = display_path(folder.root / path)
            warnings.append(
                f"{where}: warning: it is damaged, so its changes are not listed"
            )
        elif name not in schema.files or descriptor != schema.descriptor(name):
            yield name, descriptor
