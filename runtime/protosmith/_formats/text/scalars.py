"""Scalars to and from the tokens of text format."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import Any

from ..._core import INTEGER_RANGES, DecodeError, Field, brief, shortest_float, wire
from ..names import enum_members

_INTEGER = re.compile(r"(-?)(?:0[xX]([0-9a-fA-F]++)|0([0-7]*+)|([1-9][0-9]*+))")
_FLOAT = re.compile(
    r"(-?(?:(?:0|[1-9][0-9]*+)(?:\.[0-9]*+)?|\.[0-9]++)(?:e[+-]?[0-9]++)?)f?"
    r"|(-?(?:inf|infinity|nan))",
    re.IGNORECASE | re.ASCII,
)
_BOOLS = {
    "true": True,
    "True": True,
    "t": True,
    "false": False,
    "False": False,
    "f": False,
}
# More digits than this are out of range in any base, and would be slow to convert.
_MOST_DIGITS = 24

_LETTER_ESCAPES = dict(zip(b"abfnrtv?\\'\"", b"\a\b\f\n\r\t\v?\\'\""))
_ESCAPE = re.compile(
    rb"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]{1,2})|u([0-9a-fA-F]{4})|U([0-9a-fA-F]{8})|.?)"
)
# The escapes that printers use, which Python's codec reads the same way.
_COMMON_ESCAPES = re.compile(rb"""(?:[^\\]++|\\[0-3][0-7][0-7]|\\[nrt\\'"])*+""")


def unexpected(expected: str, token: str) -> DecodeError:
    found = brief(token) if token else "the end of the input"
    return DecodeError(f"expected {expected}, got {found}")


def read_integer(kind: str, token: str) -> int:
    match = _INTEGER.fullmatch(token)
    if match is None:
        raise unexpected("an integer", token)
    sign, hexadecimal, octal, decimal = match.groups("")
    digits = (decimal or hexadecimal or octal).lstrip("0")[:_MOST_DIGITS] or "0"
    value = int(sign + digits, 10 if decimal else 16 if hexadecimal else 8)
    low, high = INTEGER_RANGES[kind]
    if not low <= value <= high or (sign and low == 0):
        raise DecodeError(f"{brief(token)} is out of range for {kind}")
    return value


def _integer_reader(kind: str) -> Callable[[str], int]:
    def read(token: str) -> int:
        # Nine plain digits fit every kind.
        if len(token) < 10 and "1" <= token < ":" and token.isdigit():
            return int(token)
        return 0 if token == "0" else read_integer(kind, token)

    return read


def _read_double(token: str) -> float:
    match = _FLOAT.fullmatch(token)
    if match is None:
        raise unexpected("a number", token)
    return float(match[1] or match[2])


def _read_float(token: str) -> float:
    value = _read_double(token)
    try:
        return wire.round_float(value)
    except OverflowError:
        return math.copysign(math.inf, value)


def _read_bool(token: str) -> bool:
    if token in _BOOLS:
        return _BOOLS[token]
    if not re.fullmatch("(?:0[xX])?0*[01]", token):
        raise unexpected("true or false", token)
    return token.endswith("1")


# For the kinds whose value is one token.
READERS: dict[str, Callable[[str], Any]] = {
    **{kind: _integer_reader(kind) for kind in INTEGER_RANGES},
    "double": _read_double,
    "float": _read_float,
    "bool": _read_bool,
}


def unquote(token: str) -> bytes:
    """The bytes of one string literal."""
    if len(token) < 2 or token[-1] != token[0]:
        raise _unclosed()
    try:
        data = token[1:-1].encode()
    except UnicodeEncodeError:
        raise DecodeError("has a surrogate, which UTF-8 cannot hold") from None
    if _COMMON_ESCAPES.fullmatch(data):
        return data.decode("unicode_escape").encode("latin-1")
    return _ESCAPE.sub(_unescape, data)


def _unclosed() -> DecodeError:
    return DecodeError("a string is not closed on its line")


def _unescape(escape: re.Match[bytes]) -> bytes:
    octal, hexadecimal, short, long = escape.groups()
    if escape[0] == b"\\":
        raise _unclosed()
    try:
        if octal or hexadecimal:
            return bytes([int(octal, 8) if octal else int(hexadecimal, 16)])
        if short or long:
            return chr(int(short or long, 16)).encode()
        return bytes([_LETTER_ESCAPES[escape[0][1]]])
    except (KeyError, OverflowError, ValueError):
        spelling = escape[0].decode(errors="replace")
        raise DecodeError(f"{spelling} is not a valid escape") from None


def as_string(field: Field, data: bytes) -> str:
    try:
        return data.decode("utf-8", "strict" if field.verified else "surrogateescape")
    except UnicodeDecodeError as error:
        raise DecodeError(f"is not valid UTF-8 at byte {error.start}") from None


_BYTE_ESCAPES = [chr(c) if 32 <= c < 127 else f"\\{c:03o}" for c in range(256)]
for _letter in b"nrt\\'\"":
    _BYTE_ESCAPES[_LETTER_ESCAPES[_letter]] = "\\" + chr(_letter)
# A surrogate stands for a byte that is not UTF-8, in its low eight bits.
_NEEDS_ESCAPE = re.compile("[\x00-\x1f\x7f\\\\'\"\udc80-\udcff]")


def write_bytes(value: bytes) -> str:
    return '"' + "".join([_BYTE_ESCAPES[byte] for byte in value]) + '"'


def _escape(character: re.Match[str]) -> str:
    return _BYTE_ESCAPES[ord(character[0]) & 0xFF]


def _write_string(value: str) -> str:
    return f'"{_NEEDS_ESCAPE.sub(_escape, value)}"'


def _write_float(value: float) -> str:
    return repr(shortest_float(wire.round_float(value)))


_WRITERS: dict[str, Callable[[Any], str]] = {
    **dict.fromkeys(INTEGER_RANGES, repr),
    "double": repr,
    "float": _write_float,
    "bool": ("false", "true").__getitem__,
    "string": _write_string,
    "bytes": write_bytes,
}


def writer(field: Field) -> Callable[[Any], str]:
    """The function that spells one plain value of a scalar or enum field."""
    if field.kind != "enum":
        return _WRITERS[field.kind]
    # Reversed, so that the first of several aliases wins.
    names = {m: name for name, m in reversed(enum_members(field.cls).items())}
    return lambda member: names.get(member) or str(int(member))
