"""`protosmith migrate`."""

import contextlib
import difflib
import gc
import importlib.util
import io
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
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
@click.option(
    "--package", metavar="NAME", help="The name by which code imports that folder."
)
def command(
    paths: tuple[str, ...], write: bool, out: str | None, package: str | None
) -> None:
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
    from .._model import is_package_name
    from .._paths import absolute
    from .pyproject import find_tables
    from .settings import read_settings

    flags: dict[str, Any] = defaultdict(tuple, out=out)
    targets, base = read_settings(flags).targets, find_tables()[0] or Path.cwd()
    if package is not None and not (is_package_name(package) and len(targets) == 1):
        raise Error(
            "--package takes a name such as shop.generated, for one output folder"
        )
    with _room_for_trees():
        result = migrate([absolute(path) for path in paths], base, targets, package)
    if not write:
        click.echo(
            b"".join(line for each in result.changed for line in _diff(each)), nl=False
        )
    elif not result.is_blocked:
        replace_tree(
            {str(each.path): each.new for each in result.changed}, is_forced=False
        )
    sys.exit(_report(result, write))


@contextlib.contextmanager
def _room_for_trees() -> Iterator[None]:
    """Syntax trees are deep, and are millions of objects of which none is garbage."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(_RECURSION_LIMIT)
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
        sys.setrecursionlimit(limit)


def _diff(outcome: "Outcome") -> list[bytes]:
    """As `git apply` and `patch -p1` read it."""
    from .._paths import display_path

    name = os.fsencode(Path(display_path(outcome.path)).as_posix())
    old, new = (io.BytesIO(data).readlines() for data in (outcome.old, outcome.new))
    lines = difflib.diff_bytes(
        difflib.unified_diff, old, new, b"a/" + name, b"b/" + name
    )
    return [
        t if t.endswith(b"\n") else t + b"\n\\ No newline at end of file\n"
        for t in lines
    ]


def _report(result: "Migration", write: bool) -> int:
    from .._paths import display_path

    marks = [
        f"{display_path(each.path)}:{line}: {reason}"
        for each in result.outcomes
        for line, reason in each.marks
    ]
    lines = _count(sum(each.rewritten for each in result.outcomes), "line")
    verb = "Changed" if write and not result.is_blocked else "Would change"
    summary = f"{verb} {_count(len(result.changed), 'file')}: {lines} rewritten, {len(marks)} to check."
    if result.is_blocked:
        summary += (
            " They may share messages with a file that has an error, so fix that first."
        )
    elif result.changed and not write:
        summary += " Apply this with --write."
    errors = [f"Error: {error}" for error in result.errors.values()]
    click.echo("\n".join((*marks, *result.notes, *errors, summary)), err=True)
    return 2 if errors else int(bool(marks))


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
