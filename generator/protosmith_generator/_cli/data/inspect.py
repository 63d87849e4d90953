"""`protosmith inspect`."""

from collections.abc import Iterable

import click

from protosmith import Error
from protosmith._io import Compression

from . import reports, selection
from .common import extras_as_errors, input_options, layout_of, print_chunks
from .formats import WIRE
from .inputs import Inputs
from .inspection import Inspection
from .schema import load_type
from .sizes import Path
from .tree import Node


@click.command()
@input_options
@click.option(
    "--type",
    "type_name",
    metavar="NAME",
    help="Name the fields after this message. An ending that is unique will do.",
)
@click.option(
    "--from",
    "given",
    type=click.Choice(WIRE),
    help="FILE's format. Default: what its name implies, or else binary.",
)
@click.option("--sizes", is_flag=True, help="Show which field paths take the bytes.")
@click.option("--full", is_flag=True, help="Cut no long value, and hide no small path.")
@extras_as_errors()
def command(
    files: tuple[str, ...],
    sources: tuple[str, ...],
    include: tuple[str, ...],
    compression: Compression,
    limit: int | None,
    select: tuple[str, ...],
    skip_damaged: bool,
    lines: bool,
    wrapped: bool,
    type_name: str | None,
    given: str | None,
    sizes: bool,
    full: bool,
) -> None:
    """Show protobuf bytes as a tree, with or without their schema.

    FILE is a path, a glob, NAME@N, a URL, or - for standard input. Damaged input is
    shown as far as it can be read. Exit status: 0 done, 2 bad or damaged input.
    """
    if type_name is None and (sources or include):
        raise click.UsageError("a schema needs --type, to say which message FILE holds")
    inputs = Inputs(files, given, compression, skip_damaged, layout_of(lines, wrapped))
    for file in inputs.files:
        if file.format not in WIRE:
            raise Error(
                f"{file.title} is named as {file.format}, but inspect reads wire bytes; "
                "pass --from binary if that is what it holds"
            )
    typed = None if type_name is None else load_type(type_name, sources, include)
    paths = selection.on_the_wire(select, typed)

    def is_selected(path: Path) -> bool:
        """Those on the way to a selected path, and those inside it."""
        return not paths or any(p[: len(path)] == path[: len(p)] for p in paths)

    inspection = Inspection(inputs, typed, limit)
    if sizes:
        with inputs.progress(is_printing=False):
            found = inspection.sizes()
        _print(reports.sizes(found, is_selected, full))
    else:
        items = inspection.items()
        kept = (i for i in items if not isinstance(i, Node) or is_selected(i.path))
        with inputs.progress(is_printing=True):
            _print(reports.tree(kept, full))
    if inspection.first_fault:
        raise Error(inspection.first_fault)


def _print(lines: Iterable[str]) -> None:
    print_chunks(f"{line}\n".encode() for line in lines)
