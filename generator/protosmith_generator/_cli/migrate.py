"""`protosmith migrate`."""

import difflib
import gc
import importlib.util
import io
import sys
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from protosmith import Error

if TYPE_CHECKING:
    from .._migrate import Migration, Outcome

# Long chains of `elif`, `+` or calls are as deep as they are long.
_RECURSION_LIMIT = 20_000


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--write", is_flag=True, help="Change the files, and print no diff.")
@click.option("--out", metavar="DIR", help="The output folder, if there are several.")
def command(paths: tuple[str, ...], write: bool, out: str | None) -> None:
    """Move Python code from Google's classes to generated ones.

    A PATH is a Python file or a folder. The schemas and the output are those of
    [tool.protosmith]. A line that cannot be decided gets a comment that starts with
    "protosmith: check:". Exit status: 0 done, 1 such comments are made or left, 2 bad
    input.
    """
    if importlib.util.find_spec("libcst") is None:
        raise Error("migrate needs libcst; pip install 'protosmith[migrate]'")
    # Imported here, so that --help starts without protobuf and libcst.
    from protosmith._for_generator import replace_tree

    from .._migrate import migrate
    from .._paths import absolute
    from .pyproject import find_tables
    from .settings import read_settings

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", newline="")
    flags: dict[str, Any] = defaultdict(tuple, out=out)
    targets, base = read_settings(flags).targets, find_tables()[0] or Path.cwd()
    sys.setrecursionlimit(_RECURSION_LIMIT)
    # The syntax trees are millions of objects, and none is garbage.
    gc.disable()
    try:
        result = migrate([absolute(path) for path in paths], base, targets)
    finally:
        gc.enable()
    changed = [each for each in result.outcomes if each.new != each.old]
    if write:
        replace_tree({str(each.path): each.data for each in changed}, is_forced=False)
    else:
        sys.stdout.writelines(line for each in changed for line in _diff(each))
    sys.exit(_report(result, write))


def _diff(outcome: "Outcome") -> list[str]:
    """As `git apply` and `patch -p1` read it."""
    from .._paths import display_path

    name = Path(display_path(outcome.path)).as_posix()
    old, new = (
        io.StringIO(t, newline="\n").readlines() for t in (outcome.old, outcome.new)
    )
    lines = difflib.unified_diff(old, new, f"a/{name}", f"b/{name}")
    return [
        t if t.endswith("\n") else f"{t}\n\\ No newline at end of file\n" for t in lines
    ]


def _report(result: "Migration", is_written: bool) -> int:
    from .._paths import display_path

    outcomes = result.outcomes
    marks = [(each.path, *mark) for each in outcomes for mark in each.marks]
    for path, line, reason in marks:
        click.echo(f"{display_path(path)}:{line}: {reason}", err=True)
    for line_of_text in (*result.warnings, *(f"Error: {e}" for e in result.errors)):
        click.echo(line_of_text, err=True)
    files = sum(each.new != each.old for each in outcomes)
    rewritten = sum(each.rewritten for each in outcomes)
    click.echo(
        f"{'Changed' if is_written else 'Would change'} {_count(files, 'file')}: "
        f"{_count(rewritten, 'line')} rewritten, {len(marks)} to check."
        + (" Apply this with --write." if files and not is_written else ""),
        err=True,
    )
    return 2 if result.errors else int(bool(marks))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
