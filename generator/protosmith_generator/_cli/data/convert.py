"""`protosmith convert`."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from protosmith import EncodeError, Error, Message
from protosmith._core import needs_extra, table_of, write_all
from protosmith._io import FRAMINGS, Compression, outputs
from protosmith._paths.path import Path as FieldPath

from . import selection, unknown
from .common import extras_as_errors, input_options, layout_of, print_chunks
from .csv_output import Csv
from .formats import EXAMPLES, INPUTS, OUTPUTS, READABLE, SINGLE, TABLES
from .inputs import Inputs
from .messages import Messages
from .schema import Typed, load_type


@click.command()
@input_options
@click.option(
    "--type",
    "type_name",
    metavar="NAME",
    help="The message's full name, or an ending of it that is unique. With --features, Example by default.",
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
    help="Drop fields that the schema lacks, where they would be an error.",
)
@click.option(
    "--time-unit",
    type=click.Choice(["ns", "us", "ms", "s"]),
    help="Of Parquet's Timestamp and Duration columns. Default: ns. Spark needs us.",
)
@click.option(
    "--enum-names", is_flag=True, help="Write Parquet's enum columns as names."
)
@click.option(
    "--features",
    is_flag=True,
    help="For Examples, Parquet has a column for each feature. --select then names features.",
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
    lines: bool,
    wrapped: bool,
    type_name: str | None,
    given: str | None,
    to: str,
    out: str,
    ignore_unknown: bool,
    time_unit: str | None,
    enum_names: bool,
    features: bool,
) -> None:
    """Convert messages from one format to another.

    FILE is a path, a glob, NAME@N, a URL, a folder of Parquet files, or - for standard
    input. binary, json, text and confluent hold one message, and the others any number.
    Exit status: 0 done, 2 bad input.
    """
    _check_output(out, to)
    if type_name is None and not features:
        raise click.UsageError("Missing option '--type'.")
    if (features or to != "parquet") and (time_unit or enum_names):
        flag = "--time-unit" if time_unit else "--enum-names"
        fault = "does not go with --features" if features else "needs --to parquet"
        raise click.UsageError(f"{flag} {fault}")
    inputs = Inputs(files, given, compression, skip_damaged, layout_of(lines, wrapped))
    typed = load_type(
        "tensorflow.Example" if type_name is None else type_name, sources, include
    )
    names = _feature_names(select, inputs, typed, to) if features else None
    paths = [] if features else selection.parse(select, typed)
    source = Messages(inputs, typed, ignore_unknown, limit, names)
    messages = iter(source)
    if not ignore_unknown:
        opened = None if features and to == "parquet" else _opened(to, typed, paths)
        guard = unknown.Guard(typed, paths, to, opened)
        messages = guard.checked(messages, source)
    if to in SINGLE:
        messages = _only_one(messages, to, inputs)
    # A table's columns do the selecting, but Parquet's keep a list or a map whole.
    has_subscripts = any(s.subscript is not None for p in paths for s in p.steps)
    if paths and (to not in TABLES or (to == "parquet" and has_subscripts)):
        routes = [path.steps for path in paths]
        messages = (selection.project(message, routes) for message in messages)
    chunks: Iterable[bytes]
    if names is not None and to == "parquet":
        from .features import encoded

        chunks = encoded(messages, source.place, names, ignore_unknown)
    else:
        columns = dict(time_unit=time_unit or "ns", enum_names=enum_names)
        chunks = _encoded(messages, to, typed, paths, columns)
    with inputs.progress(is_printing=out == "-"):
        try:
            _write(chunks, out, promptly=inputs.may_pause)
        except EncodeError as error:
            # Parquet has read a batch ahead, and its error names the row.
            raise (error if to == "parquet" else source.blame(error)) from None


def _check_output(out: str, to: str) -> None:
    if not out:
        raise Error("--out is an empty string")
    if out == "-" and to not in READABLE and sys.stdout.isatty():
        raise Error(f"{to} output would garble the terminal; pass --out or redirect it")


def _feature_names(
    select: Sequence[str], inputs: Inputs, typed: Typed, to: str
) -> list[str]:
    """Those that --select gives, once --features is known to fit the other options."""
    if (name := table_of(typed.cls).full_name) not in EXAMPLES:
        raise click.UsageError(
            f"--features is for {' and '.join(EXAMPLES)}, not {name}"
        )
    if to == "csv":
        raise click.UsageError("--features gives lists, which --to csv cannot hold")
    if to != "parquet" and any(file.format != "parquet" for file in inputs.files):
        raise click.UsageError(
            "--features needs --to parquet, or input that is Parquet"
        )
    return [name for names in select for name in names.split(",")]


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


def _opened(to: str, typed: Typed, paths: Sequence[FieldPath]) -> unknown.Opened:
    if to != "parquet":
        return None if to in READABLE else {}
    with needs_extra("arrow", "Parquet"):
        from protosmith import arrow

    fields = [".".join(path.names) for path in paths] or None
    try:
        return unknown.opened_by(
            arrow.schema(typed.cls, fields=fields, registry=typed.registry)
        )
    except ValueError as error:
        raise Error(f"--select {error}") from None


def _encoded(
    messages: Iterator[Message],
    to: str,
    typed: Typed,
    paths: Sequence[FieldPath],
    columns: dict[str, Any],
) -> Iterable[bytes]:
    if to == "parquet":
        from . import parquet

        return parquet.encoded(
            messages, typed.cls, paths, registry=typed.registry, **columns
        )
    if to == "csv":
        table = Csv(typed, paths)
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


def _gathered(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """A write costs about as much as converting a small record."""
    held, size = [], 0
    for chunk in chunks:
        held.append(chunk)
        if (size := size + len(chunk)) >= 1 << 16:
            yield b"".join(held)
            held, size = [], 0
    yield b"".join(held)


def _write(chunks: Iterable[bytes], out: str, promptly: bool) -> None:
    if out == "-":
        return print_chunks(chunks, promptly)
    try:
        with outputs(out, None) as found:
            for chunk in chunks if promptly else _gathered(chunks):
                write_all(found.files[0], chunk)
    except BrokenPipeError as error:
        # The reader of a pipe may leave, but a store's broken connection is a failure.
        if not Path(out).is_fifo():
            raise Error(f"the output was not written: {error.strerror}") from None
