"""What both commands share: their options, their input and standard output."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import PurePath
from typing import Any, BinaryIO, TypeVar

import click

from protosmith._core import Reader
from protosmith._io import (
    Compression,
    Delimited,
    Framing,
    TFRecord,
    chosen,
    decompressing,
)

_F = TypeVar("_F", bound=Callable[..., Any])

FRAMINGS: dict[str, Callable[[], Framing]] = {
    "delimited": Delimited,
    "tfrecord": TFRecord,
}
_ENDINGS = {
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "text": (".txtpb", ".textpb", ".textproto", ".pbtxt", ".prototxt", ".pb_text"),
    "delimited": (".delimited",),
}


def input_options(command: _F) -> _F:
    """FILE, and the options that say how to read it."""
    for decorate in (
        click.option(
            "--compression",
            type=click.Choice(["gzip", "zlib"]),
            help="How FILE is compressed. A name that ends in .gz implies gzip.",
        ),
        click.option(
            "-I",
            "--include",
            metavar="DIR",
            multiple=True,
            help="Search DIR for the schema's imports too.",
        ),
        click.option(
            "--schema",
            "sources",
            metavar="SOURCE",
            multiple=True,
            help="A folder, .proto file or descriptor set. Default: the project's.",
        ),
        click.argument("file", type=click.Path(dir_okay=False, allow_dash=True)),
    ):
        command = decorate(command)
    return command


def format_of(file: str) -> str:
    """The format that a file's name implies."""
    name = PurePath(file).name.lower().removesuffix(".gz")
    for format, endings in _ENDINGS.items():
        if name.endswith(endings):
            return format
    # These names go on with a shard's number, or a time and a host.
    return "tfrecord" if "tfrec" in name or "tfevents" in name else "binary"


def opened(
    file: str, compression: Compression
) -> contextlib.AbstractContextManager[Reader]:
    source = sys.stdin.buffer if file == "-" else file
    return decompressing(source, chosen(source, compression))


@contextlib.contextmanager
def standard_output() -> Iterator[BinaryIO]:
    """A reader that leaves early, as `head` does, is no failure."""
    try:
        try:
            yield sys.stdout.buffer
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)


def title(file: str) -> str:
    return "standard input" if file == "-" else click.format_filename(file)
