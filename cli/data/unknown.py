"""Telling of the unknown fields that an output format drops."""

from collections.abc import Iterator
from typing import Any

from protosmith import DecodeError, Message, Registry
from protosmith._core import DEFAULT_DEPTH, children, table_of, wire
from protosmith._engine import engine
from protosmith._formats import ANY, Lookup, split_unknown

from . import looks
from .formats import TABLES, WIRE
from .inputs import File, Inputs
from .messages import Messages
from .schema import Typed
from .sizes import Sizes


def watched(
    messages: Iterator[Message], source: Messages, typed: Typed, to: str, inputs: Inputs
) -> Iterator[Message]:
    """The same messages, with a warning after the first that has an unknown field."""
    # A table has no columns for extensions either.
    lookup = Lookup(typed.cls, Registry() if to in TABLES else typed.registry)
    what = "has no column" if to in TABLES else "the schema does not know"
    # Adding up a block's bytes is quick, and mostly spares its messages the search.
    sizes, block = Sizes(table_of(typed.cls), lookup), None
    for message in messages:
        yield message
        if source.file.format not in WIRE:
            continue
        if source.block is not None and sizes.is_all_known:
            if source.block is not block:
                sizes.add_sound(block := source.block)
            if sizes.is_all_known:
                continue
        if found := _an_unknown_field(message, lookup):
            lost = f"what {what} was left out, such as {found}"
            inputs.warn(f"{lost}. {_advice(source.file)}")
            break
    yield from messages


def _advice(file: File) -> str:
    # Hex and the like can pass for a message of unknown fields.
    advice = looks.advice(file.head, file.format) if file.is_guessed else ""
    return advice or "Check --type and --schema; `protosmith inspect` shows it all."


def _an_unknown_field(root: Message, lookup: Lookup) -> str | None:
    """One of them, in words."""
    pending = [(root, 0)]
    while pending:
        message, depth = pending.pop()
        table = table_of(type(message))
        fields = engine.set_fields(message)
        if unknown := engine.get_unknown(message):
            extensions, rest = split_unknown(table, unknown, lookup, DEFAULT_DEPTH)
            if rest:
                return f"field {next(wire.records(rest)).number} of {table.full_name}"
            fields += [(extension._field, value) for extension, value in extensions]
        pending += [(child, depth + 1) for _, child in children(fields)]
        if table.full_name == ANY and depth < DEFAULT_DEPTH:
            pending += [(child, depth + 1) for child in _unpacked(message, lookup)]
    return None


def _unpacked(message: Any, lookup: Lookup) -> list[Message]:
    """Content that cannot be read is printed as bytes, so it loses nothing."""
    cls = lookup.packed_class(message.type_url)
    try:
        return [cls.decode(message.value)] if cls else []
    except DecodeError:
        return []
