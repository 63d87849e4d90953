"""`protosmith inspect`."""

from collections.abc import Iterator

import click

from protosmith import Error
from protosmith._core import Reader, table_of, write_all
from protosmith._formats import Lookup
from protosmith._io import Compression, advice, announced

from . import reports
from .common import FRAMINGS, format_of, input_options, opened, standard_output, title
from .formats import READABLE
from .parts import Part, parts
from .reports import Item
from .schema import Typed, load_type
from .tree import Damage, Node, Walk
from .values import flaw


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
    type=click.Choice(["binary", *FRAMINGS]),
    help="FILE's format. Default: what its name implies, or else binary.",
)
@click.option("--sizes", is_flag=True, help="Show which field paths take the bytes.")
@click.option("--full", is_flag=True, help="Cut no long value, and hide no small path.")
def command(
    file: str,
    sources: tuple[str, ...],
    include: tuple[str, ...],
    compression: Compression,
    type_name: str | None,
    given: str | None,
    sizes: bool,
    full: bool,
) -> None:
    """Show protobuf bytes as a tree, with or without their schema.

    FILE may be - for standard input. Damaged input is shown as far as it can be read.
    Exit status: 0 done, 2 bad or damaged input.
    """
    if type_name is None and (sources or include):
        raise click.UsageError("a schema needs --type, to say which message FILE holds")
    format = given or format_of(file)
    if format in READABLE:
        raise Error(
            f"{title(file)} is named as {format}, but inspect reads wire bytes; "
            "pass --from binary if that is what it holds"
        )
    with opened(file, compression) as source:
        typed = None if type_name is None else load_type(type_name, sources, include)
        reading = _Reading(typed)
        items = reading.items(source, format)
        with standard_output() as out:
            for line in (reports.sizes if sizes else reports.tree)(items, full):
                write_all(out, f"{line}\n".encode())
    if reading.first_fault:
        raise Error(f"{title(file)}: {reading.first_fault}")


class _Reading:
    def __init__(self, typed: Typed | None) -> None:
        self._lookup = Lookup(*typed) if typed else None
        self._table = table_of(typed.cls) if typed else None
        self.first_fault: str | None = None

    def items(self, source: Reader, format: str) -> Iterator[Item]:
        for part in parts(source, format):
            if isinstance(part, Part):
                yield part
                yield from self._inside(part)
            else:
                self.first_fault = self.first_fault or str(part)
                offset = part.offset or 0
                # The fault lies in no message, so its offset counts from the file's start.
                yield Part(None, 0, b"")
                yield Damage(0, offset, offset, part._reason, stops=False)

    def _inside(self, part: Part) -> Iterator[Item]:
        for item in Walk(part.data, self._lookup).items(self._table):
            yield item
            if not isinstance(item, Node):
                self._note(part, item)
            elif reason := flaw(part.data, item):
                damage = Damage(len(item.path), item.start, item.stop, reason, False)
                self._note(part, damage)
                yield damage

    def _note(self, part: Part, damage: Damage) -> None:
        if self.first_fault is None:
            self.first_fault = f"{damage.reason}, at byte {part.offset + damage.offset}"
            if part.offset + damage.offset == 0 and announced(part.data) == "gzip":
                self.first_fault = advice("gzip")
