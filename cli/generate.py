"""`protosmith generate`."""

import os
import sys
from typing import Any

import click

import protosmith


@click.command()
@click.argument("sources", metavar="[SOURCE]...", nargs=-1)
@click.option(
    "-I", "--include", metavar="DIR", multiple=True, help="Search DIR for imports too."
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
def command(**given: Any) -> None:
    """Generate Python modules from schemas.

    A SOURCE is a folder, a .proto file or a FileDescriptorSet file. Every option can
    stand under [tool.protosmith] in pyproject.toml; with neither, proto/ is generated
    into generated/. Exit status: 0 done, 1 stale or breaking, 2 bad input.
    """
    from .reports import run
    from .settings import read_settings
    from .watch import watch

    flags = {name.replace("_", "-"): value for name, value in given.items()}
    settings = read_settings(flags)
    if protosmith.ENGINE != "native" and not os.environ.get("PROTOSMITH_ENGINE"):
        click.echo(
            "Note: the native engine is missing, so messages will run on the slower "
            "Python one. Install a C compiler, then protosmith again.",
            err=True,
        )
    if settings.watch:
        watch(settings)
    else:
        sys.exit(run(settings))
