"""`protosmith convert`."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence

import click

from protosmith import EncodeError, Error, Message
from protosmith._core import table_of, write_all
from protosmith._io import FRAMINGS, Compression, outputs

from . import selection, unknown
from .common import extras_as_errors, input_options, print_chunks
from .csv_output import Csv
from .formats import INPUTS, OUTPUTS, READABLE, SINGLE, TABLES, WIRE
from .inputs import Inputs
from .messages import Messages
from .schema import Typed, load_type


@click.command()
@input_options
@click.option(
    "--type",
    "type_name",
    metavar="NAME",
    required=True,
    help="The message's full name, or an ending of it that is unique.",
)
@click.option(
    "--from",
    "given",
    type=click.Choice(INPUTS),
    help="FILE's format. Default: what its name implies, or else binary.",
)
@click.option(
    "--to", type=click.Choice(OUTPUTS), required=True, help="The format to write."
)
@click.option(
    "-o",
    "--out",
    metavar="FILE",
    default="-",
    help="Write to this path or URL. A name in .gz or .zst implies compression.",
)
@click.option(
    "--ignore-unknown",
    is_flag=True,
    help="Drop fields that the schema lacks, with no error or warning.",
)
@extras_as_errors()
def command(
    files: tuple[str, ...],
    sources: tuple[str, ...],
    include: tuple[str, ...],
    compression: Compression,
    limit: int | None,
    select: tuple[str, ...],
    skip_damaged: bool,
    type_name: str,
    given: str | None,
    to: str,
    out: str,
    ignore_unknown: bool,
) -> None:
    """Convert messages from one format to another.

    FILE is a path, a glob, NAME@N, a URL, or - for standard input. binary, json, text
    and confluent hold one message, and the others any number. Exit status: 0 done,
    2 bad input.
    """
    _check_output(out, to)
    inputs = Inputs(files, given, compression, skip_damaged)
    typed = load_type(type_name, sources, include)
    paths = selection.parse(select, table_of(typed.cls))
    source = Messages(inputs, typed, ignore_unknown, limit)
    messages = iter(source)
    if to in SINGLE:
        messages = _only_one(messages, to, inputs)
    # A table's columns do the selecting, but Parquet's keep a list or a map whole.
    has_subscripts = any(s.subscript is not None for p in paths for s in p.steps)
    if paths and (to not in TABLES or (to == "parquet" and has_subscripts)):
        routes = [path.steps for path in paths]
        messages = (selection.project(message, routes) for message in messages)
    if to not in WIRE and not (ignore_unknown or (paths and to in TABLES)):
        messages = unknown.watched(messages, source, typed, to, inputs)
    chunks = _encoded(messages, to, typed, paths)
    with inputs.progress(is_printing=out == "-"):
        try:
            _write(chunks, out, promptly=inputs.may_pause)
        except EncodeError as error:
            raise source.blame(error) from None


def _check_output(out: str, to: str) -> None:
    if not out:
        raise Error("--out is an empty string")
    if out == "-" and to not in READABLE and sys.stdout.isatty():
        raise Error(f"{to} output would garble the terminal; pass --out or redirect it")


def _only_one(
    messages: Iterator[Message], to: str, inputs: Inputs
) -> Iterator[Message]:
    """Messages written one after another would read back as one, merged."""
    found = list(itertools.islice(messages, 2))
    if len(found) != 1:
        title = inputs.files[0].title if len(inputs.files) == 1 else "the input"
        many = "jsonl" if to in READABLE else "delimited"
        raise Error(
            f"{title}: holds {'several messages' if found else 'no message'}, but {to} "
            f"holds exactly one; use --to {many}{', or --limit 1' if found else ''}"
        )
    yield found[0]


def _encoded(
    messages: Iterator[Message], to: str, typed: Typed, paths: Sequence[selection.Path]
) -> Iterable[bytes]:
    if to == "parquet":
        from . import parquet

        return parquet.encoded(messages, typed.cls, paths)
    if to == "csv":
        table = Csv(table_of(typed.cls), paths)
        return itertools.chain([table.header()], map(table.row, messages))
    return map(_encoder(to, typed), messages)


def _encoder(to: str, typed: Typed) -> Callable[[Message], bytes]:
    registry = typed.registry
    if to == "text":
        return lambda m: m.to_text(registry=registry).encode()
    if to in READABLE:
        indent = 2 if to == "json" else None
        return lambda m: f"{m.to_json(indent=indent, registry=registry)}\n".encode()
    # A conversion keeps what it was given, missing required fields and all.
    wrap = FRAMINGS[to].wrap if to in FRAMINGS else bytes
    return lambda m: wrap(m.encode(partial=True))


def _write(chunks: Iterable[bytes], out: str, promptly: bool) -> None:
    if out == "-":
        return print_chunks(chunks, promptly)
    # The path may be that of a pipe.
    with contextlib.suppress(BrokenPipeError), outputs(out, None) as found:
        for chunk in chunks:
            write_all(found.files[0], chunk)
