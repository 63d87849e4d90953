"""Reading JSON and JSON lines, with the likely cause of a syntax error."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from protosmith import DecodeError, Message
from protosmith._formats import as_text
from protosmith._io import Damage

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


def read_one(cls: type[Message], data: bytes, options: dict[str, Any]) -> Message:
    return _parsed(cls, data, options, _SLIPS)


def read_lines(
    cls: type[Message], lines: Iterable[str], options: dict[str, Any]
) -> Iterator[Message | Damage]:
    for number, line in enumerate(lines, 1):
        if data := line.encode("utf-8", "surrogateescape").rstrip():
            try:
                yield _parsed(cls, data, options, _LINE_SLIPS)
            except DecodeError as error:
                error.line = number
                yield Damage(error)


def _parsed(
    cls: type[Message], data: bytes, options: dict[str, Any], slips: dict[str, str]
) -> Message:
    try:
        return cls.from_json(data, **options)
    except DecodeError as error:
        if error._is_kind("syntax") and error.line and error.column:
            error._add_to_reason(_slip(as_text(data), error.line, error.column, slips))
        raise


def _slip(text: str, line: int, column: int, slips: dict[str, str]) -> str:
    """The likely cause of a syntax error, from what surrounds its place."""
    lines = re.split(r"\r\n?|\n", text)
    lines[line - 1] = (
        f"{lines[line - 1][: column - 1]}\0{lines[line - 1][column - 1 :]}"
    )
    marked = "\n".join(lines)
    return next((f" ({say})" for at, say in slips.items() if re.search(at, marked)), "")
