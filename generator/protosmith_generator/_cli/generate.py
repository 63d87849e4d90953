"""`protosmith generate`."""

import contextlib
import io
import os
import signal
import sys
from collections.abc import Iterator
from typing import Any

import click

import protosmith

from .._memo import Memo


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "-I",
    "--include",
    metavar="PATH",
    multiple=True,
    help="Search this folder or descriptor set for imports too.",
)
@click.option(
    "--dep",
    "deps",
    metavar="DISTRIBUTION",
    multiple=True,
    help="Search this installed distribution for imports too.",
)
@click.option(
    "--only",
    metavar="PATH_PREFIX",
    multiple=True,
    help="Generate just these files, and what they import.",
)
@click.option(
    "--also",
    metavar="PATH_PREFIX",
    multiple=True,
    help="Generate these files of -I and --dep, though nothing imports them.",
)
@click.option(
    "--exclude", metavar="GLOB", multiple=True, help="Leave out these files or folders."
)
@click.option("--out", metavar="DIR", help="The output folder.")
@click.option(
    "--check", is_flag=True, help="Write nothing; show a diff and exit 1 if stale."
)
@click.option(
    "--watch", is_flag=True, help="Generate again whenever a schema is saved."
)
@click.option("--grpc", is_flag=True, help="Also write gRPC clients and servers.")
@click.option("--views", is_flag=True, help="Also write read-only views.")
@click.option("--no-comments", is_flag=True, help="Leave the schemas' comments out.")
@click.option(
    "--extern",
    metavar="PATH_PREFIX=PACKAGE",
    multiple=True,
    help="Import the files under PATH_PREFIX from the output package PACKAGE.",
)
@click.option("--protoc", metavar="PATH", help="Use this protoc, not the bundled one.")
@click.option(
    "--fail-on-breaking",
    is_flag=True,
    help="Write nothing and exit 1 if a change breaks stored data.",
)
@click.option(
    "--against",
    metavar="GIT_REF",
    help="Judge breaking changes against the output at this commit.",
)
@click.option(
    "--fail-on-untracked",
    is_flag=True,
    help="Exit 1 if git does not track a generated file.",
)
def command(fail_on_untracked: bool, **given: Any) -> None:
    """Generate Python modules from schemas.

    A SOURCE is a folder, a .proto file, a FileDescriptorSet file, or - for such a set on
    standard input. Options can stand under [tool.protosmith] in pyproject.toml; with
    neither, proto/ is generated into generated/. Exit status: 0 done, 1 stale or
    breaking, 2 bad input.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A diff or a name may have characters that the console lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    flags = {name.replace("_", "-"): value for name, value in given.items()}
    # Where nothing changes, nothing breaks.
    request = flags | {"check": None, "fail-on-breaking": None}
    memo = Memo("generate", sorted(request.items()), fail_on_untracked)
    warnings, lines = memo.recall() or ([], {})
    if flags["check"] in lines:
        _note_engine()
        for line in warnings:
            click.echo(line, err=True)
        for line in lines[flags["check"]]:
            click.echo(line)
        return
    # Imported here, so that --help and a recalled run start without protobuf and Jinja.
    from .reports import run_and_report
    from .settings import read_settings
    from .watch import watch

    settings = read_settings(flags)
    _note_engine()
    with _ending_cleanly():
        if settings.watch:
            watch(settings.targets)
        else:
            sys.exit(run_and_report(settings.targets, fail_on_untracked, memo))


def _note_engine() -> None:
    if protosmith.ENGINE != "native" and not os.environ.get("PROTOSMITH_ENGINE"):
        click.echo(
            "Note: the native engine is missing, so messages will run on the slower "
            "Python one. Install a C compiler, then protosmith again.",
            err=True,
        )


@contextlib.contextmanager
def _ending_cleanly() -> Iterator[None]:
    """Unwind on SIGTERM as on Ctrl-C, so that temporary files are removed."""
    before = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
