"""The one way from schema text into source, where it can only ever be text.

Every result is spelt as black would leave it.
"""

import math
import re
from urllib.parse import quote, unquote

from .._model import ascii_escaped

_BYTES = {
    **{byte: f"\\x{byte:02x}" for byte in range(256)},
    **{byte: chr(byte) for byte in range(0x20, 0x7F) if chr(byte) != '"'},
    **{ord("\\"): "\\\\", ord("\n"): "\\n", ord("\t"): "\\t", ord("\r"): "\\r"},
}
_UNSAFE_IN_DOCSTRING = re.compile(
    # Backslashes, controls, line separators, and marks that reorder or hide text.
    "[\\\\\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)
# Black would take these for indentation.
_ODD_INDENT = re.compile(r"(?m)^( *)([^\S \n])")
_UNSAFE_IN_COMMENT = re.compile(r"[^\w./ -]")


def literal(value: str | bytes | float) -> str:
    """A Python literal in ASCII. Infinities and NaN, which have none, become text."""
    if isinstance(value, bytes):
        return f'b"{_escaped(value)}"'
    if isinstance(value, str):
        return f'"{ascii_escaped(value)}"'
    if isinstance(value, float) and not math.isfinite(value):
        return f'"{value}"'
    return repr(value).replace("e+", "e")


def bytes_literals(data: bytes, width: int) -> list[str]:
    """Adjacent literals for `data`, each at most `width` columns wide."""
    text, room = _escaped(data), width - len('b""')
    # An escaped backslash is spelt in hex, so that every backslash starts an escape.
    text = text.replace("\\\\", "\\x5c")
    lines, start = [], 0
    while start < len(text):
        end = start + room
        escape = text.rfind("\\", end - 3, end)
        if escape >= 0 and (text[escape + 1] == "x" or escape == end - 1):
            end = escape
        lines.append(f'b"{text[start:end]}"')
        start = end
    return lines


def docstring(text: str, depth: int) -> str:
    """An indented docstring for text that has no outer blank lines."""
    indent = "    " * depth
    text = _UNSAFE_IN_DOCSTRING.sub(lambda found: ascii_escaped(found[0]), text)
    if not text.isascii():
        text = _ODD_INDENT.sub(lambda found: found[1] + ascii_escaped(found[2]), text)
    text = text.replace('"""', '\\"\\"\\"')
    if text.startswith('"'):
        text = "\\" + text
    first, *rest = text.split("\n")
    if not rest:
        return f'{indent}"""{_without_last_quote(first)}"""'
    # Black keeps relative indentation only among the lines after the first.
    if first.startswith(" ") or all(line.startswith(" ") for line in rest if line):
        first, rest = "", [first, *rest]
    body = "\n".join([indent + line if line else "" for line in rest])
    return f'{indent}"""{first}\n{body}\n{indent}"""'


def comment(text: str) -> str:
    """Text for a `#` comment. Without `:` and `=` it cannot declare an encoding."""
    return _UNSAFE_IN_COMMENT.sub(lambda found: quote(found[0], safe=""), text)


def from_comment(text: str) -> str:
    return unquote(text)


def _without_last_quote(line: str) -> str:
    if not line.endswith('"'):
        return line
    rest = line[:-1]
    already_escaped = (len(rest) - len(rest.rstrip("\\"))) % 2
    return rest + ("x22" if already_escaped else "\\x22")


def _escaped(data: bytes) -> str:
    return data.decode("latin-1").translate(_BYTES)
