"""Runs a target, and says what came of it."""

import sys
import time
from collections.abc import Iterator, Sequence

import click

from protosmith.generator._generate import plan
from protosmith.generator._output import Change, Finding, Folder
from protosmith.generator._paths import display_path
from protosmith.generator._target import Target

_MOST_WARNINGS = 10
_QUIET_SECONDS = 0.5
_HEADINGS = {
    True: "Changes that break stored or in-flight data:",
    False: "Changes that break JSON, text or Python callers:",
}


def run(target: Target) -> int:
    """Return the exit status."""
    started = time.monotonic()
    made = plan(target, lambda names: _with_progress(names, started))
    _warn(made.warnings)
    breaks_data = _report(made.findings)
    if target.check:
        return _check(made.folder, made.changes, len(made.modules))
    if breaks_data and target.fail_on_breaking:
        click.echo("Nothing was written, because of --fail-on-breaking.")
        return 1
    made.apply()
    click.echo(_summary(made.folder, made.changes, made.modules, len(made.schemas)))
    return 0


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
    out = display_path(folder.root)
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
        f"{_counted(schemas, 'schema')} -> {display_path(folder.root)}: "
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
