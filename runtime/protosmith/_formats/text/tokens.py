"""Text format as a list of tokens, and the syntax that needs no schema.

Readers pass a token's index around. An error holds one in `offset` until it is placed.
"""

from __future__ import annotations

import itertools
import re

from ..._core import TOO_DEEP_TO_READ, DecodeError, brief
from .scalars import unexpected, unquote

# A closing quote is optional so that a string left open is scanned only once.
_TOKEN = re.compile(
    r"""\s*+(?:\#[^\r\n]*+\s*+)*+
    ( [{}:]
    | -?[A-Za-z_]\w*+
    | "[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"?
    | -?\.?\d(?:[eE][+-]|[\w.])*+
    | '[^'\\\n]*+(?:\\.[^'\\\n]*+)*+'?
    | .?
    )""",
    re.ASCII | re.VERBOSE,
)
_NAME = r"[A-Za-z_]\w*+(?:\.[A-Za-z_]\w*+)*+"
_URL_PREFIX = r"(?:[-\w.~!$&()*+,;=]|%[0-9a-fA-F]{2})"
TYPE_URL = re.compile(rf"{_URL_PREFIX}++/(?:{_URL_PREFIX}*+/)*+{_NAME}", re.ASCII)
_EXTENSION_NAME = re.compile(_NAME, re.ASCII)
WORD = re.compile(r"\w+", re.ASCII)
_SCALAR = re.compile(r"-?\.?\w", re.ASCII)

CLOSERS = {"{": "}", "<": ">"}
SEPARATORS = frozenset(",;")
QUOTES = frozenset("\"'")


def tokenize(text: str) -> list[str]:
    """The tokens, then empty ones for the end, so that looking ahead is safe."""
    tokens = _TOKEN.findall(text)
    tokens += ("", "")
    return tokens


def index_of(text: str, token: int) -> int:
    match = next(itertools.islice(_TOKEN.finditer(text), token, None), None)
    return len(text) if match is None else match.start(1)


def at(error: DecodeError, token: int) -> DecodeError:
    error.offset = token
    return error


def expected(what: str, tokens: list[str], i: int) -> DecodeError:
    return at(unexpected(what, tokens[i]), i)


def opening(tokens: list[str], i: int, depth: int) -> str:
    """The token that will close the message which starts at `i`."""
    closer = CLOSERS.get(tokens[i])
    if closer is None:
        raise expected("'{'", tokens, i)
    if depth == 0:
        raise DecodeError(TOO_DEEP_TO_READ, offset=i)
    return closer


def not_a_name(tokens: list[str], i: int, closer: str) -> DecodeError:
    return expected(f"a field's name{f' or {closer!r}' if closer else ''}", tokens, i)


def bracketed_name(tokens: list[str], start: int) -> tuple[str, int]:
    """The extension name or type URL after the `[` at `start`, and where it ends."""
    try:
        end = tokens.index("]", start)
    except ValueError:
        raise DecodeError("'[' is never closed", offset=start) from None
    name = "".join(tokens[start + 1 : end])
    if not (TYPE_URL if "/" in name else _EXTENSION_NAME).fullmatch(name):
        reason = f"{brief(name)} is not an extension's name or a type URL"
        raise DecodeError(reason, offset=start)
    return name, end + 1


def literal(tokens: list[str], i: int) -> tuple[bytes, int]:
    """The bytes of one or more adjacent strings, and where they end."""
    parts = []
    while tokens[i][:1] in QUOTES:
        try:
            parts.append(unquote(tokens[i]))
        except DecodeError as error:
            raise at(error, i) from None
        i += 1
    if not parts:
        raise expected("a string in quotes", tokens, i)
    return b"".join(parts), i


def next_element(tokens: list[str], i: int) -> int:
    """Step over the comma after an element of a list, if the list goes on."""
    if tokens[i] == "]":
        return i
    if tokens[i] != ",":
        raise expected("',' or ']'", tokens, i)
    if tokens[i + 1] == "]":
        raise expected("a value", tokens, i + 1)
    return i + 1


def skip_field(tokens: list[str], i: int, depth: int) -> int:
    """Step over what follows the name of a field that is not read."""
    colon = tokens[i] == ":"
    i += colon
    if tokens[i] != "[":
        return _skip_value(tokens, i, colon, depth)
    i += 1
    while tokens[i] != "]":
        i = next_element(tokens, _skip_value(tokens, i, colon, depth))
    return i + 1


def _skip_value(tokens: list[str], i: int, colon: bool, depth: int) -> int:
    if tokens[i] in CLOSERS or not colon:
        return _skip_message(tokens, i, depth)
    if tokens[i][:1] in QUOTES:
        return literal(tokens, i)[1]
    i += tokens[i] == "-"
    if not _SCALAR.match(tokens[i]):
        raise expected("a value", tokens, i)
    return i + 1


def _skip_message(tokens: list[str], i: int, depth: int) -> int:
    closer = opening(tokens, i, depth)
    i += 1
    while tokens[i] != closer:
        if tokens[i] == "[":
            i = bracketed_name(tokens, i)[1]
        elif WORD.fullmatch(tokens[i]):
            i += 1
        else:
            raise not_a_name(tokens, i, closer)
        i = skip_field(tokens, i, depth - 1)
        i += tokens[i] in SEPARATORS
    return i + 1
