"""Runs the targets, and says what came of it."""

import sys
import time
from collections.abc import Iterator, Sequence

import click

from .. import BreakingChange
from .._evidence import joined
from .._memo import Memo
from .._output import untracked
from .._paths import display_path
from .._run import Plan, run
from .._target import Target

_MOST_WARNINGS = 10
_QUIET_SECONDS = 0.5
_HEADINGS = {
    True: "Changes that break stored or in-flight data:",
    False: "Changes that break JSON, text or Python callers:",
}


def run_and_report(
    targets: Sequence[Target], fail_on_untracked: bool = False, memo: Memo | None = None
) -> int:
    """Return the exit status. `memo` learns when the next run will have nothing to do."""
    started = time.monotonic()
    plans = run(targets, lambda names: _with_progress(names, started))
    for line in _warnings(plans):
        click.echo(line, err=True)
    _report([change for plan in plans for change in plan.broken])
    refused = any(plan.refused for plan in plans)
    status = int(refused)
    for plan in plans:
        if plan.target.check:
            status |= _check(plan)
        elif not refused:
            click.echo(_summary(plan))
        if fail_on_untracked:
            status |= _report_untracked(plan)
    if refused and all(plan.target.check for plan in plans):
        click.echo("Failed, because of --fail-on-breaking.")
    elif refused:
        click.echo("Nothing was written, because of --fail-on-breaking.")
    if memo and not status and not fail_on_untracked:
        _remember(plans, memo)
    return status


def _remember(plans: Sequence[Plan], memo: Memo) -> None:
    """Keep what the next run will say, by whether it has --check."""
    if (inputs := joined(plan.input_evidence for plan in plans)) is None:
        return
    if any(plan.changes for plan in plans):
        if not memo.restart(inputs):
            return
        written = [after for plan in plans if (after := plan.once_written())]
        if len(written) < len(plans):
            return
        plans = written
    lines = {True: list(map(_up_to_date, plans))}
    # Otherwise --check may be what keeps the settings from starting to watch.
    if not all(plan.target.check for plan in plans):
        lines[False] = [
            _up_to_date(p) if p.target.check else _summary(p) for p in plans
        ]
    evidence = joined([lambda: inputs, *(plan.output_evidence for plan in plans)])
    memo.keep((_warnings(plans), lines), evidence)


def _report(broken: Sequence[BreakingChange]) -> None:
    for breaks_data, heading in _HEADINGS.items():
        if lines := [f"  {c}" for c in broken if c.breaks_data == breaks_data]:
            click.echo("\n".join([heading, *dict.fromkeys(lines)]))


def _report_untracked(plan: Plan) -> int:
    root, ours = plan.folder.root, plan.folder.after(plan.changes)
    lines = [
        f"  {display_path(root / path)}" for path in untracked(root) if path in ours
    ]
    if lines:
        click.echo(
            "\n".join(["Generated files that are untracked; git add them:", *lines])
        )
    return bool(lines)


def _up_to_date(plan: Plan) -> str:
    out = display_path(plan.folder.root)
    return f"{out} is up to date: {_counted(len(plan.modules), 'module')}."


def _check(plan: Plan) -> int:
    folder, changes = plan.folder, plan.changes
    out = display_path(folder.root)
    if not changes:
        click.echo(_up_to_date(plan))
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


def _summary(plan: Plan) -> str:
    folder, changes, modules = plan.folder, plan.changes, plan.modules
    written = sum(change.path in modules for change in changes)
    removed = sum(c.new is None and c.path in folder.schemas for c in changes)
    return (
        f"{_counted(len(plan.schemas), 'schema')} -> {display_path(folder.root)}: "
        f"{_counted(written, 'module')} written, "
        f"{len(modules) - written} unchanged, {removed} removed."
    )


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _warnings(plans: Sequence[Plan]) -> list[str]:
    warnings = list(dict.fromkeys(line for plan in plans for line in plan.warnings))
    if (more := len(warnings) - _MOST_WARNINGS) <= 0:
        return warnings
    return [*warnings[:_MOST_WARNINGS], f"... and {_counted(more, 'more warning')}"]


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
