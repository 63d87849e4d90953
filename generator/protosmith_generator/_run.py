"""A run: nothing is written until everything has been worked out."""

from __future__ import annotations

import contextlib
import dataclasses
import graphlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from protosmith import Error

from ._embedded import footer_of
from ._evidence import Evidence
from ._input import SharedPackages, Sources, with_imports
from ._model import Key, Miss, Schema, missed_keys, module_path
from ._output import (
    BreakingChange,
    Cache,
    Change,
    Folder,
    judge,
    locked,
    modules_at,
    removed_bases,
)
from ._paths import display_path, is_under
from ._render import Templates, files_to_generate, packages_of, with_outputs
from ._target import Target
from ._type_keys import refuse_misses

# Given the schemas' names, it yields each as its turn comes.
Progress = Callable[[list[str]], Iterable[str]]

_PROJECT_MARKS = ("pyproject.toml", "setup.py", ".git")


@dataclass(frozen=True)
class Plan:
    """All that a run has worked out for one target."""

    target: Target
    folder: Folder
    sources: Sources
    cache: Cache
    schemas: list[str]
    top_level: bool
    packages: dict[str, str]
    modules: dict[str, str]
    changes: list[Change]
    broken: list[BreakingChange]
    warnings: list[str]
    # The keys of `types` and `bases` that none of these schemas uses.
    misses: dict[Key, Miss]

    @property
    def refused(self) -> bool:
        breaks_data = any(change.breaks_data for change in self.broken)
        return breaks_data and self.target.fail_on_breaking

    def once_written(self) -> Plan | None:
        """What the next run will plan, if its inputs stay the same."""
        # The output can move the root of a single file, and make a package of its folder.
        if self.sources.single_files or is_top_level(self.target) != self.top_level:
            return None
        with contextlib.suppress(Error, OSError):
            folder = Folder(self.target.out)
            return dataclasses.replace(
                self,
                folder=folder,
                changes=folder.changes(self.packages | self.modules),
                broken=[],
                warnings=self.sources.warnings,
            )
        return None

    def input_evidence(self) -> Evidence | None:
        target = self.target
        # These depend on git, on installed packages, or on files that may be anywhere.
        if target.against or target.options.extern or target.templates:
            return None
        # A key that a part of a project does not use is looked for in all the rest.
        inputs = target.inputs
        if self.misses and (inputs.selection or inputs.sources != inputs.project):
            return None
        return self.sources.evidence()

    def output_evidence(self) -> Evidence | None:
        """None unless the folder holds just what this run generates."""
        has_others = not {*self.schemas}.issuperset(self.folder.schemas.values())
        if self.changes or self.broken or has_others:
            return None
        return self.folder.evidence()


def run(targets: Sequence[Target], progress: Progress = iter) -> list[Plan]:
    """Plan every target, then write those that are not checks, unless any is refused."""
    plans: list[Plan] = []
    with locked(target.out for target in targets):
        for target in _shared_first(targets):
            planned = {p.target.out: p.folder.after(p.changes) for p in plans}
            try:
                plans.append(_plan(target, planned, progress))
            except Error as error:
                if len(targets) == 1:
                    raise
                raise Error(f"for {display_path(target.out)}: {error}") from None
        refuse_misses([(plan.target, plan.misses) for plan in plans])
        if not any(plan.refused for plan in plans):
            for plan in plans:
                if not plan.target.check:
                    plan.folder.apply(plan.changes)
                    plan.cache.save()
    return plans


def find_sources(target: Target, folder: Folder) -> Sources:
    return Sources(target.inputs, set(folder.schemas.values()))


def _shared_first(targets: Sequence[Target]) -> Sequence[Target]:
    """Each target after those whose output it imports from."""
    order: graphlib.TopologicalSorter[int] = graphlib.TopologicalSorter()
    for index, target in enumerate(targets):
        order.add(index)
        for _, package in target.options.extern:
            for other, shared in enumerate(targets):
                if other != index and SharedPackages.is_folder_of(package, shared.out):
                    order.add(index, other)
    with contextlib.suppress(graphlib.CycleError):
        return [targets[index] for index in order.static_order()]
    return targets


def _plan(
    target: Target, planned: Mapping[Path, Mapping[str, str]], progress: Progress
) -> Plan:
    folder = Folder(target.out)
    sources = find_sources(target, folder)
    options = dataclasses.replace(target.options, top_level=is_top_level(target))
    shared = SharedPackages(options, target.out, planned)
    templates = Templates(target.templates)
    # Templates have the comments even when the modules leave them out.
    schema = sources.read(options.comments or bool(templates.rendered), shared.files)
    options = shared.options_for(schema, sources.selected)
    names = files_to_generate(schema, options)
    if not names:
        raise Error("nothing to generate: every source is well known or extern")
    cache = Cache(folder, schema, options)
    modules: dict[str, str] = {}
    for name in progress(names):
        modules |= cache.modules_of(name)
    packages = packages_of(modules, options)
    rendered = _to_render(names, target, sources, folder) if target.templates else []
    if templates.rendered:
        whole = schema
        if schema.has_source_options():
            whole = sources.read(True, shared.files, source_options=True)
        modules = with_outputs(modules, cache.outputs_of(templates, whole, rendered))
    kept = _kept(folder, target, sources, schema)
    changes = folder.changes(packages | modules, kept, {*rendered})
    warnings = [*shared.warnings, *sources.warnings, *templates.warnings]
    plan = Plan(
        target,
        folder,
        sources,
        cache,
        names,
        options.top_level,
        packages,
        modules,
        changes,
        [],
        warnings,
        missed_keys(schema, options),
    )
    _add_breaking_changes(plan, schema, sources)
    return plan


def _to_render(
    names: Sequence[str], target: Target, sources: Sources, folder: Folder
) -> list[str]:
    """The source schemas. A run on a part of a project renews what it imports too."""
    inputs = target.inputs
    roots = inputs.project if inputs.sources != inputs.project else ()
    earlier = {folder.schemas[path] for path in folder.from_templates}
    renewed = {n for n in earlier if any((root / n).is_file() for root in roots)}
    return [name for name in names if name in sources.selected or name in renewed]


def is_top_level(target: Target) -> bool:
    """Whether the output folder is a project's own, as with `--out .`, and no package."""
    out, sources = target.out, target.inputs.sources
    if (out / "__init__.py").exists():
        return False
    if any((out / mark).exists() for mark in _PROJECT_MARKS):
        return True
    return out == Path.cwd() and all(is_under(path, out) for path in sources)


def _kept(folder: Folder, target: Target, sources: Sources, schema: Schema) -> set[str]:
    """The schemas whose modules stay although this run did not make them."""
    inputs, earlier = target.inputs, set(folder.schemas.values())
    if sources.single_files and inputs.sources != inputs.project:
        # Single files say nothing of where the other schemas are.
        return earlier
    # A source may be only a part of the tree that the other modules came from.
    above = [parent for path in inputs.sources for parent in path.parents]
    roots = list(sources.roots)
    if not inputs.sources or inputs.sources == inputs.project:
        # No other run has an include root as its source. So that gives only imports
        # and `also`, which go when unasked for.
        roots = [root for root in roots if root not in sources.include_folders]
    roots += [*sources.folders, *inputs.project, *above]
    others = earlier - schema.files.keys()
    existing = [
        (name, root / name)
        for name in others
        for root in roots
        if (root / name).is_file()
        and not (inputs.selection and sources.imports.exists(name))
    ]
    if all(path in sources.paths for _, path in existing):
        # This run has them all, under new names: the root has moved.
        return set()

    def imports(name: str) -> Iterable[str]:
        footer = footer_of(folder.texts.get(module_path(name), ""))
        return others.intersection(footer.file.dependency) if footer else ()

    return set(with_imports((name for name, _ in existing), imports))


def _add_breaking_changes(plan: Plan, schema: Schema, sources: Sources) -> None:
    target, out = plan.target, display_path(plan.target.out)
    before = plan.folder.texts | {c.path: c.old for c in plan.changes if c.old == ""}
    for path in plan.folder.from_templates:
        del before[path]
    if target.against is not None:
        before = modules_at(target.out, target.against)
        if not before:
            plan.warnings.append(
                f"warning: {out} has no modules at {target.against}, so there is "
                "nothing to judge breaking changes against"
            )
    after = plan.folder.after(plan.changes)
    changes, unchecked = judge(before, after, schema, sources.imports.exists)
    plan.broken.extend([*changes, *removed_bases(before, after)])
    for name, reason in unchecked.items():
        if target.fail_on_breaking:
            advice = (
                "restore it, judge --against a commit, or delete it to go unchecked"
            )
            problem = f"{reason}; {advice}"
            plan.broken.append(BreakingChange(name, "cannot be checked", problem, True))
        else:
            plan.warnings.append(f"{name}: warning: changes are not listed: {reason}")
