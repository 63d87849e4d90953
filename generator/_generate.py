"""One run of `generate`: nothing is written until everything has been worked out."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator, Sequence

import click

from protosmith import Error

from ._breaking import Finding, compare
from ._cache import Cache
from ._folder import Change, Folder
from ._modules import files_to_generate
from ._naming import module_path
from ._past import PastSchema, stored_descriptor
from ._protoc import shown
from ._schema import Schema
from ._settings import Settings
from ._sources import Sources

_MOST_WARNINGS = 10
_QUIET_SECONDS = 0.5
_HEADINGS = {
    True: "Changes that break stored or in-flight data:",
    False: "Changes that break JSON, text or Python callers:",
}


def find_sources(settings: Settings, folder: Folder) -> Sources:
    project = [path for path in settings.project if path.is_dir()]
    known = set(folder.schemas.values())
    return Sources(settings.sources, settings.include, project, known)


def generate(settings: Settings) -> int:
    """Return the exit status."""
    started = time.monotonic()
    folder = Folder(settings.out)
    sources = find_sources(settings, folder)
    schema = sources.read(settings.protoc, settings.options.comments)
    _warn(sources.warnings)
    names = files_to_generate(schema, settings.options)
    if not names:
        raise Error("nothing to generate: every source is well known or extern")
    cache = Cache(folder, schema, settings.options)
    modules: dict[str, str] = {}
    for name in _with_progress(names, started):
        modules |= cache.modules_of(name)
    changes = folder.changes(modules, _kept(folder, settings, sources, schema))
    breaks_data = _report(_findings(folder, schema, changes))
    if settings.check:
        return _check(folder, changes, len(modules))
    if breaks_data and settings.fail_on_breaking:
        click.echo("Nothing was written, because of --fail-on-breaking.")
        return 1
    folder.apply(changes)
    cache.save()
    click.echo(_summary(folder, changes, modules, len(names)))
    return 0


def _kept(
    folder: Folder, settings: Settings, sources: Sources, schema: Schema
) -> set[str]:
    """The schemas whose modules stay although this run did not make them."""
    earlier = set(folder.schemas.values())
    if sources.single_files and settings.sources != settings.project:
        # Single files say nothing of where the other schemas are.
        return earlier
    # A source may be only a part of the tree that the other modules came from.
    above = [parent for path in settings.sources for parent in path.parents]
    roots = (*sources.roots, *settings.project, *above)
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
    folder: Folder, schema: Schema, changes: Sequence[Change]
) -> list[tuple[str, Finding]]:
    stored = dict(_changed_descriptors(folder, schema, changes))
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
        findings += compare(PastSchema(stored, unchanged), schema, stored)
    except Error as error:
        _warn([f"warning: not every breaking change could be looked for: {error}"])
    return findings


def _changed_descriptors(
    folder: Folder, schema: Schema, changes: Sequence[Change]
) -> Iterator[tuple[str, bytes]]:
    for path, old, _ in changes:
        name = folder.schemas.get(path)
        if name is None or old is None or path != module_path(name):
            continue
        descriptor = stored_descriptor(old)
        if descriptor is None:
            where = shown(folder.root / path)
            _warn([f"{where}: warning: it is damaged, so its changes are not listed"])
        elif name not in schema.files or descriptor != schema.descriptor(name):
            yield name, descriptor


def _report(findings: Sequence[tuple[str, Finding]]) -> bool:
    """Print the findings, and return whether any of them breaks data."""
    for breaks_data, heading in _HEADINGS.items():
        lines = [
            f"  {file}: {finding.subject}: {finding.problem}"
            for file, finding in findings
            if finding.breaks_data == breaks_data
        ]
        if lines:
            click.echo("\n".join([heading, *dict.fromkeys(lines)]))
    return any(finding.breaks_data for _, finding in findings)


def _check(folder: Folder, changes: Sequence[Change], count: int) -> int:
    out = shown(folder.root)
    if not changes:
        click.echo(f"{out} is up to date: {_counted(count, 'module')}.")
        return 0
    for change in changes:
        click.echo(folder.diff(change))
    missing = sum(change.old is None for change in changes)
    left_over = sum(change.new is None for change in changes)
    click.echo(
        f"{out} is out of date: {len(changes) - missing - left_over} stale, "
        f"{missing} missing, {left_over} left over. Generate it again."
    )
    return 1


def _summary(
    folder: Folder, changes: Sequence[Change], modules: dict[str, str], schemas: int
) -> str:
    written = sum(change.path in modules for change in changes)
    removed = sum(c.new is None and c.path in folder.schemas for c in changes)
    return (
        f"{_counted(schemas, 'schema')} -> {shown(folder.root)}: "
        f"{_counted(written, 'module')} written, "
        f"{len(modules) - written} unchanged, {removed} removed."
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _warn(lines: Sequence[str]) -> None:
    for line in lines[:_MOST_WARNINGS]:
        click.echo(line, err=True)
    if (more := len(lines) - _MOST_WARNINGS) > 0:
        click.echo(f"... and {_counted(more, 'more warning')}", err=True)


def _with_progress(names: Sequence[str], started: float) -> Iterator[str]:
    """Count on a terminal, once the run is long enough for anyone to wonder."""
    quiet_until = started + _QUIET_SECONDS
    line = ""
    try:
        for index, name in enumerate(names):
            if time.monotonic() >= quiet_until and sys.stderr.isatty():
                line = f"Generating {index + 1}/{len(names)}"
                click.echo("\r" + line, err=True, nl=False)
            yield name
    finally:
        if line:
            click.echo("\r" + " " * len(line) + "\r", err=True, nl=False)
