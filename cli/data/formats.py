"""Reading and writing messages in each of `convert`'s formats."""

import io
import re
from collections.abc import Iterator
from typing import Any

from protosmith import DecodeError, Message
from protosmith._core import DEFAULT_DEPTH, MAX_SIZE, Reader, read_up_to
from protosmith._formats import as_text
from protosmith._io import Decoder, frames

from .common import FRAMINGS
from .schema import Typed

FORMATS = ("binary", "json", "jsonl", "text", "delimited", "tfrecord")
SINGLE = ("binary", "json", "text")
READABLE = ("json", "jsonl", "text")

# Patterns of common mistakes in JSON, where a NUL marks the place of the error.
_SLIPS = {
    r"\A\s*\0\Z": "the input is empty",
    r"\0```": "remove the Markdown fence",
    r"\0(//|/\*|#)": "JSON has no comments",
    r",\s*\0[]}]|\0,\s*[]}]": "JSON allows no comma after the last item",
    r"\0['‘“]": "JSON takes plain double quotes only",
    r"}\s*\0{": "for one message a line, pass --from jsonl",
}
_LINE_SLIPS = _SLIPS | {
    r"\A\s*\[\0\Z": "jsonl has one message a line, and no array around them",
    r"\A\s*{\0\Z": "for one message over many lines, pass --from json",
    r"}\s*\0{": "jsonl has one message a line",
}


def read(
    file: Reader, format: str, typed: Typed, ignore_unknown: bool
) -> Iterator[Message]:
    cls = typed.cls
    options: dict[str, Any] = dict(
        ignore_unknown=ignore_unknown, registry=typed.registry
    )
    if format in FRAMINGS:
        decoder = Decoder(cls, DEFAULT_DEPTH)
        yield from map(decoder.decode, frames(file, FRAMINGS[format](), MAX_SIZE))
    elif format == "jsonl":
        yield from _read_lines(file, cls, options)
    elif format == "binary":
        yield cls.decode(read_up_to(file, MAX_SIZE + 1))
    elif format == "text":
        yield cls.from_text(file.read(-1) or b"", **options)
    else:
        yield _from_json(cls, file.read(-1) or b"", options, _SLIPS)


def _from_json(
    cls: type[Message], data: bytes, options: dict[str, Any], slips: dict[str, str]
) -> Message:
    try:
        return cls.from_json(data, **options)
    except DecodeError as error:
        if error._kind == "syntax" and error.line and error.column:
            error._reason += _slip(as_text(data), error.line, error.column, slips)
        raise


def _slip(text: str, line: int, column: int, slips: dict[str, str]) -> str:
    """The likely cause of a syntax error, from what surrounds its place."""
    lines = re.split(r"\r\n?|\n", text)
    lines[line - 1] = (
        f"{lines[line - 1][: column - 1]}\0{lines[line - 1][column - 1 :]}"
    )
    marked = "\n".join(lines)
    return next((f" ({say})" for at, say in slips.items() if re.search(at, marked)), "")


def _read_lines(
    file: Any, cls: type[Message], options: dict[str, Any]
) -> Iterator[Message]:
    # Bad bytes pass through, so that the parser reports them with their place.
    lines = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape")
    for number, line in enumerate(lines, 1):
        data = line.encode("utf-8", "surrogateescape").rstrip()
        try:
            if data:
                yield _from_json(cls, data, options, _LINE_SLIPS)
        except DecodeError as error:
            error.line = number
            raise


class Encoder:
    def __init__(self, format: str, typed: Typed) -> None:
        self._format = format
        self._registry = typed.registry
        self._framing = FRAMINGS[format]() if format in FRAMINGS else None

    def encode(self, message: Message) -> bytes:
        if self._format == "text":
            return message.to_text(registry=self._registry).encode()
        if self._format in READABLE:
            indent = 2 if self._format == "json" else None
            text = message.to_json(indent=indent, registry=self._registry)
            return f"{text}\n".encode()
        # A conversion keeps what it was given, missing required fields and all.
        data = message.encode(partial=True)
        return self._framing.wrap(data) if self._framing else data
