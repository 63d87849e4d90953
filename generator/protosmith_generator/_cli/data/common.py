"""What both commands share: their options, and standard output."""

import contextlib
import errno
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

import click

from protosmith import Error
from protosmith._core import write_all
from protosmith._io import COMPRESSIONS

from .dumps import Layout

_F = TypeVar("_F", bound=Callable[..., Any])

_SHARED = (
    click.argument(
        "files",
        metavar="FILE...",
        nargs=-1,
        required=True,
        type=click.Path(allow_dash=True),
    ),
    click.option(
        "--schema",
        "sources",
        metavar="SOURCE",
        multiple=True,
        help="A folder, .proto file or descriptor set. Default: the project's, or TensorFlow's.",
    ),
    click.option(
        "-I",
        "--include",
        metavar="DIR",
        multiple=True,
        help="Search DIR for the schema's imports too.",
    ),
    click.option(
        "--compression",
        type=click.Choice(COMPRESSIONS),
        help="How FILE is compressed. Default: as a name in .gz or .zst implies.",
    ),
    click.option(
        "--limit",
        metavar="N",
        type=click.IntRange(min=0),
        callback=lambda _context, _option, limit: limit and min(limit, sys.maxsize),
        help="Stop after N messages.",
    ),
    click.option(
        "--select",
        metavar="PATH,...",
        multiple=True,
        help="Keep only these fields, such as name,node.op,labels['app'].",
    ),
    click.option(
        "--skip-damaged",
        is_flag=True,
        help="Leave out damaged records, with a warning for each.",
    ),
    click.option(
        "--lines", is_flag=True, help="Each line of hex or base64 is one message."
    ),
    click.option(
        "--wrapped",
        is_flag=True,
        help="All the lines of hex or base64 are one message.",
    ),
)


def input_options(command: _F) -> _F:
    """FILE, and the options that say how to read it."""
    for decorate in reversed(_SHARED):
        command = decorate(command)
    return command


def layout_of(lines: bool, wrapped: bool) -> Layout:
    if lines and wrapped:
        raise click.UsageError("pass either --lines or --wrapped")
    return "lines" if lines else "wrapped" if wrapped else None


def print_chunks(chunks: Iterable[bytes], promptly: bool = False) -> None:
    """To standard output. `promptly` is for input that may pause, such as a pipe."""
    try:
        for chunk in chunks:
            _send(chunk, promptly)
    finally:
        _send(b"", True)


def _send(data: bytes, flush: bool) -> None:
    """A reader that leaves early, as `head` does, is no failure."""
    try:
        write_all(sys.stdout.buffer, data)
        if flush:
            sys.stdout.flush()
    except OSError as error:
        # The second is how Windows tells of a closed pipe.
        if error.errno not in (errno.EPIPE, errno.EINVAL):
            raise
        # Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(0)


@contextlib.contextmanager
def extras_as_errors() -> Iterator[None]:
    """A missing extra is for the user to install, so it is told without a traceback."""
    try:
        yield
    except ImportError as error:
        raise Error(str(error)) from None
