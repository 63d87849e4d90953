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

import json
from typing import Any, TypeVar

from ..._core import Buffer, DecodeError, table_of, with_stack, within
from ..._engine import native
from ..._messages import Message, Registry
from ..input_text import as_text, placed
from . import places, syntax
from .outline import read_declined
from .reader import JsonReader
from .writer import JsonWriter

_M = TypeVar("_M", bound=Message)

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
    except DecodeError as error:
        raise within(error, table.name) from None
    if native:
        message = read_declined(cls, text, registry, depth, ignore_unknown)
        if message is not None:
            return message
    try:
        return reader.read_whole(syntax.load(text, syntax.end_of_shallow(text)), depth)
    except syntax.Fault as fault:
        route = places.route_at(text, fault.index)
        raise within(fault.error(table, route, text, fault.index), table.name) from None
    except DecodeError as error:
        index = places.index_of(text, reader.route, reader.key_at_fault)
        raise placed(error, text, index) from None
