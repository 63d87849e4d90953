"""ProtoJSON as text. This is the reference that a native path must match byte for byte.

- Fields come in number order, then extensions in theirs; maps come in dict order.
- Keys are those of `names.json_keys`, and `[full.name]` for an extension.
- A double is its `repr`. A float is the `repr` of `shortest_float` of its 32 bits.
- A whole number in a `Value` loses the `.0` of its `repr`, unless it is -0.0.
- 64-bit integers are quoted, and bytes are padded standard base64.
- Strings are escaped as by `json.dumps(ensure_ascii=False)`.
- Without `indent` there are no spaces; with it, the layout is that of `json.dumps`.
"""

from __future__ import annotations

import itertools
import json
import json.scanner
import re
from typing import Any, NoReturn, TypeVar

from ..._core import (
    DEPTH_CEILING,
    TOO_DEEP_TO_READ,
    Buffer,
    DecodeError,
    ErrorKind,
    Table,
    of_kind,
    table_of,
    with_stack,
    within,
)
from ..._messages import Message, Registry
from ..source import as_text, placed
from . import places
from .reader import JsonReader
from .scalars import Number, RepeatedKey
from .writer import JsonWriter

_M = TypeVar("_M", bound=Message)

# Each message takes at most an object, and a list around it.
_DEEPEST = 2 * (DEPTH_CEILING + 1)
_NOT_BRACKETS = re.compile(rf'(?:{places.STRING}|[^\[\]{{}}"]++)++', re.DOTALL)
_NESTING = {"[": 1, "{": 1, "]": -1, "}": -1}
_CONSTANT = re.compile(rf"(?:{places.STRING}|[^\"NI-]|-(?!I))*+", re.DOTALL)
_ENCODER = json.JSONEncoder(
    ensure_ascii=False, check_circular=False, separators=(",", ":")
)


def to_json(
    message: Message,
    registry: Registry | None,
    depth: int,
    indent: int | None,
    *flags: bool,
) -> str:
    """The flags are `print_defaults`, `schema_names` and `enums_as_numbers`."""
    data = JsonWriter(message, registry, *flags).write(depth)
    if indent is None:
        try:
            return _ENCODER.encode(data)
        except RecursionError:
            # Python 3.12 gives C code less room than the deepest message needs.
            return with_stack(_laid_out, data, "", "")
    step = indent if isinstance(indent, str) else " " * indent
    return with_stack(_laid_out, data, "\n", step)


def _laid_out(data: Any, newline: str, step: str) -> str:
    """As by `json.dumps`, whose own way passes each piece up through every level."""
    pieces: list[str] = []
    colon = ": " if newline else ":"

    def add(value: Any, margin: str) -> None:
        if type(value) not in (dict, list) or not value:
            return pieces.append(_ENCODER.encode(value))
        is_object, inner = type(value) is dict, margin + step
        before, between = ("{" if is_object else "[") + inner, "," + inner
        for item in value:
            pieces.append(before)
            if is_object:
                pieces.append(_ENCODER.encode(item) + colon)
            add(value[item] if is_object else item, inner)
            before = between
        pieces.append(margin + ("}" if is_object else "]"))

    add(data, newline)
    return "".join(pieces)


def from_json(
    cls: type[_M],
    source: str | Buffer,
    registry: Registry | None,
    depth: int,
    *,
    ignore_unknown: bool = False,
) -> _M:
    """A message of any class, well-known or not, with `depth` levels allowed below it."""
    table = table_of(cls)
    reader = JsonReader(cls, registry, ignore_unknown=ignore_unknown)
    try:
        text = as_text(source)
        data = _load(table, text)
    except DecodeError as error:
        raise within(error, table.name) from None
    try:
        return reader.read(data, depth)
    except DecodeError as error:
        index = places.index_of(text, reader.route, reader.key_at_fault)
        raise placed(error, text, index) from None


class _BareConstant(Exception):
    """NaN or Infinity without quotes, which Python's parser takes and JSON does not."""


def _refuse_constant(name: str) -> NoReturn:
    raise _BareConstant(name)


def _object(pairs: list[tuple[str, Any]]) -> Any:
    result = dict(pairs)
    if len(result) == len(pairs):
        return result
    seen = set()
    for key, _ in pairs:
        if key in seen:
            break
        seen.add(key)
    return RepeatedKey(key)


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


def _load(table: Table, text: str) -> Any:
    # The parser recurses in C, so it must never see nesting that no message allows.
    end = _end_of_shallow(text)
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
    failure = placed(of_kind(kind, DecodeError(reason)), text, index)
    raise within(failure, *places.steps_at(table, text, index))


def _end_of_shallow(text: str) -> int:
    """Where the text first nests deeper than any message can, or else its length."""
    if text.count("[") + text.count("{") <= _DEEPEST:
        return len(text)
    changes = map(_NESTING.__getitem__, _NOT_BRACKETS.sub("", text))
    if _DEEPEST + 1 not in itertools.accumulate(changes):
        return len(text)
    index = level = 0
    while level <= _DEEPEST:
        skipped = _NOT_BRACKETS.match(text, index)
        index = skipped.end() if skipped else index
        level += _NESTING[text[index]]
        index += 1
    return index - 1
