"""From JSON text to objects, with the standard library's parser."""

from __future__ import annotations

import itertools
import json
import json.scanner
import re
from typing import Any, NoReturn

from ..._core import (
    DEPTH_CEILING,
    TOO_DEEP_TO_READ,
    DecodeError,
    Error,
    ErrorKind,
    Table,
    of_kind,
    with_stack,
    within,
)
from ..input_text import placed
from . import places
from .scalars import Number, repeated_key

# Each message takes at most an object, and a list around it.
DEEPEST = 2 * (DEPTH_CEILING + 1)
_NOT_BRACKETS = re.compile(rf'(?:{places.STRING}|[^\[\]{{}}"]++)++', re.DOTALL)
_NESTING = {"[": 1, "{": 1, "]": -1, "}": -1}
_CONSTANT = re.compile(rf"(?:{places.STRING}|[^\"NI-]|-(?!I))*+", re.DOTALL)


class Fault(Exception):
    """Bad syntax, at an index of the text that was parsed."""

    def __init__(self, kind: ErrorKind, reason: str, index: int) -> None:
        self.kind: ErrorKind = kind
        self.reason, self.index = reason, index

    def error(self, table: Table, route: list[Any], text: str, index: int) -> Error:
        """The error, given its route and index in the whole text."""
        failure = placed(of_kind(self.kind, DecodeError(self.reason)), text, index)
        return within(failure, *places.steps_along(table, route))


class _BareConstant(Exception):
    """NaN or Infinity without quotes, which Python's parser takes and JSON does not."""


def _refuse_constant(name: str) -> NoReturn:
    raise _BareConstant(name)


def _object(pairs: list[tuple[str, Any]]) -> Any:
    result = dict(pairs)
    return result if len(result) == len(pairs) else repeated_key([k for k, _ in pairs])


def _decoder() -> Any:
    return json.JSONDecoder(
        object_pairs_hook=_object,
        parse_float=Number,
        parse_int=Number,
        parse_constant=_refuse_constant,
    )


_DECODER = _decoder()


def _parse(text: str) -> Any:
    try:
        return _DECODER.decode(text)
    except RecursionError:
        # As in `to_json`: the scanner written in Python has room at any depth allowed.
        decoder = _decoder()
        decoder.scan_once = json.scanner.py_make_scanner(decoder)  # type: ignore[attr-defined]
        return with_stack(decoder.decode, text)


def scalar(token: bytes) -> Any:
    """A valid number, string or word."""
    return _DECODER.raw_decode(token.decode())[0]


def load(text: str, end: int) -> Any:
    """Parse text whose first nesting past DEEPEST, if it has any, is at `end`.

    The parser recurses in C, so it must never see nesting that no message allows.
    """
    kind: ErrorKind = "syntax"
    try:
        return _parse(text[:end])
    except json.JSONDecodeError as error:
        index = error.pos
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        reason = f"is not valid JSON: {cause[0].lower()}{cause[1:]}"
        if index == end < len(text):
            kind, reason = "other", TOO_DEEP_TO_READ
    except _BareConstant as error:
        index = len(_CONSTANT.findall(text)[0])
        reason = f"is not valid JSON: {error} needs quotes"
    raise Fault(kind, reason, index)


def next_opener(text: str, start: int) -> int:
    """Where the next bracket is if it opens, or else the text's length."""
    skipped = _NOT_BRACKETS.match(text, start)
    index = skipped.end() if skipped else start
    return index if text.startswith(("[", "{"), index) else len(text)


def end_of_shallow(text: str) -> int:
    """Where the text first nests deeper than any message can, or else its length."""
    if text.count("[") + text.count("{") <= DEEPEST:
        return len(text)
    changes = map(_NESTING.__getitem__, _NOT_BRACKETS.sub("", text))
    if DEEPEST + 1 not in itertools.accumulate(changes):
        return len(text)
    index = level = 0
    while level <= DEEPEST:
        skipped = _NOT_BRACKETS.match(text, index)
        index = skipped.end() if skipped else index
        level += _NESTING[text[index]]
        index += 1
    return index - 1
