"""Finding the unknown fields that JSON and text would drop."""

from typing import Any

from protosmith import DecodeError, Message
from protosmith._core import DEFAULT_DEPTH, children, table_of, wire
from protosmith._engine import engine
from protosmith._formats import ANY, Lookup, split_unknown


def an_unknown_field(root: Message, lookup: Lookup) -> str | None:
    """One of them, in words. `root` has just been printed, so its depth is bounded."""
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
