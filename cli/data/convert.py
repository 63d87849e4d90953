"""`protosmith convert`."""

import contextlib
import itertools
import os
import sys
from collections.abc import Iterator
from typing import Any

import click

from protosmith import DecodeError, EncodeError, Error, Message
from protosmith._core import write_all
from protosmith._formats import Lookup
from protosmith._io import Compression, chosen, compressing, in_record

from . import formats
from .common import format_of, input_options, opened, standard_output, title
from .formats import FORMATS, READABLE, SINGLE
from .schema import Typed, load_type
from .unknown import an_unknown_field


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
    type=click.Choice(FORMATS),
    help="FILE's format. Default: what its name implies, or else binary.",
)
@click.option(
    "--to", type=click.Choice(FORMATS), required=True, help="The format to write."
)
@click.option(
    "-o",
    "--out",
    metavar="FILE",
    default="-",
    help="Write here, not to standard output. A name that ends in .gz implies gzip.",
)
@click.option(
    "--ignore-unknown",
    is_flag=True,
    help="Drop fields that the schema lacks, with no error or warning.",
)
def command(
    file: str,
    sources: tuple[str, ...],
    include: tuple[str, ...],
    compression: Compression,
    type_name: str,
    given: str | None,
    to: str,
    out: str,
    ignore_unknown: bool,
) -> None:
    """Convert messages from one format to another.

    FILE may be - for standard input. binary, json and text hold one message; jsonl,
    delimited and tfrecord hold any number. Exit status: 0 done, 2 bad input.
    """
    _check_output(out, to)
    format = given or format_of(file)
    typed = load_type(type_name, sources, include)
    try:
        with opened(file, compression) as source:
            messages = formats.read(source, format, typed, ignore_unknown)
            if to in SINGLE:
                messages = _only_one(messages, to)
            if format not in READABLE and to in READABLE and not ignore_unknown:
                messages = _warning_of_unknown(messages, typed)
            chunks = _encoded(messages, to, typed, numbered=format not in SINGLE)
            _write(chunks, out, promptly=not os.path.isfile(file))
    except Error as error:
        hint = ""
        if isinstance(error, DecodeError) and not given and format == "binary":
            hint = "\nIt was read as one binary message; --from names another form."
        raise Error(f"{title(file)}: {error}{hint}") from None


def _check_output(out: str, to: str) -> None:
    if not out:
        raise Error("--out is an empty string")
    if out == "-" and to not in READABLE and sys.stdout.isatty():
        raise Error(f"{to} output would garble the terminal; pass --out or redirect it")


def _only_one(messages: Iterator[Message], to: str) -> Iterator[Message]:
    """Messages written one after another would read back as one, merged."""
    found = list(itertools.islice(messages, 2))
    if len(found) != 1:
        many = "jsonl" if to in READABLE else "delimited"
        raise Error(
            f"holds {'several messages' if found else 'no message'}, but {to} holds "
            f"exactly one; use --to {many}"
        )
    yield found[0]


def _warning_of_unknown(messages: Iterator[Message], typed: Typed) -> Iterator[Message]:
    lookup = Lookup(*typed)
    for message in messages:
        yield message
        if found := an_unknown_field(message, lookup):
            click.echo(
                f"Warning: what the schema does not know was left out, such as {found}."
                " Check --type and --schema; `protosmith inspect` shows it all.",
                err=True,
            )
            break
    yield from messages


def _encoded(
    messages: Iterator[Message], to: str, typed: Typed, numbered: bool
) -> Iterator[bytes]:
    encoder = formats.Encoder(to, typed)
    for number, message in enumerate(messages):
        try:
            yield encoder.encode(message)
        except EncodeError as error:
            raise (in_record(error, number) if numbered else error) from None


def _write(chunks: Iterator[bytes], out: str, promptly: bool) -> None:
    """`promptly` is for input that may pause, such as a pipe."""
    output: contextlib.AbstractContextManager[Any] = standard_output()
    if out != "-":
        output = compressing(out, chosen(out, None))
    with contextlib.suppress(BrokenPipeError), output as file:
        for chunk in chunks:
            write_all(file, chunk)
            if promptly and out == "-":
                file.flush()
