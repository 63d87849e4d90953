"""Refusing to drop what the schema does not know."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from protosmith import DecodeError, Error, Message, wkt
from protosmith._core import (
    DEFAULT_DEPTH,
    Field,
    Table,
    children,
    members_by_number,
    table_of,
    wire,
)
from protosmith._engine import engine
from protosmith._formats import ANY, Lookup, split_unknown
from protosmith._io import Block
from protosmith._paths.path import Path

from . import format_hints, selection
from .formats import WIRE
from .messages import Messages
from .schema import Typed
from .sizes import Doubts, Sizes
from .tree import Node, Walk, if_fitting, is_any_value

# The fields that an output takes apart, by name. The others stay bytes, and so keep
# their unknown fields. None takes everything apart, even the content of an `Any`.
Opened: TypeAlias = "dict[str, Opened] | None"


def opened_by(columns: Any) -> Opened:
    """For an Arrow schema or struct."""
    found: dict[str, Opened] = {}
    for column in columns:
        held = getattr(column.type, "item_type", None)
        held = held or getattr(column.type, "value_type", column.type)
        if held != "binary":
            found[column.name] = opened_by(held if held.num_fields else ())
    return found


class Guard:
    """Fails at the first message of which the output would hold less than was asked."""

    def __init__(
        self, typed: Typed, paths: Sequence[Path], to: str, opened: Opened
    ) -> None:
        self._table = table_of(typed.cls)
        self._lookup = Lookup(*typed)
        self._routes = [path.steps for path in paths] or [()]
        self._selected = {path.names[0] for path in paths}
        self._registry = typed.registry
        self._to = to
        self._is_json = to in ("json", "jsonl")
        self._opened = opened
        self._sizes = Sizes(self._table, self._lookup)

    def checked(
        self, messages: Iterator[Message], source: Messages
    ) -> Iterator[Message]:
        block, doubts = None, Doubts(False, False, False)
        for message in messages:
            # JSON cannot spell an unknown field.
            if source.file.format not in ("json", "jsonl"):
                # A look at a block's bytes is quick, and mostly spares the search.
                if source.block is None or source.block is not block:
                    block = source.block
                    doubts = self._doubts(block or source.bytes_of(message))
                if any(doubts) and (lost := self._lost(message, source, doubts)):
                    raise self._refusal(lost, source)
            yield message

    def _doubts(self, data: Block | bytes) -> Doubts:
        # The items of a message set do not lie under their own names.
        return self._sizes.doubts(
            data, () if self._table.message_set else self._selected
        )

    def _lost(self, message: Message, source: Messages, doubts: Doubts) -> str | None:
        if doubts.entries:
            data = source.bytes_of(message)
            is_intact = self._to in WIRE and message.encode(partial=True) == data
            if not is_intact and (lost := self._in_map_entries(data)):
                return lost
        if self._to in WIRE or not (doubts.fields or (doubts.nulls and self._is_json)):
            return None
        kept = selection.project(message, self._routes)
        return self._in_fields(kept) if doubts.fields or self._changes(kept) else None

    def _changes(self, message: Message) -> bool:
        """Whether JSON may. With the native engine, this is quicker than the search."""
        text = message.to_json(registry=self._registry)
        return "null" in text and message != message.from_json(
            text, registry=self._registry
        )

    def _refusal(self, lost: str, source: Messages) -> Error:
        file = source.file
        error = source.blame(Error(f"{self._to} output would lose {lost}"))
        # Hex and the like can pass for a message of unknown fields.
        advice = format_hints.advice(file.head, file.format) if file.is_guessed else ""
        return Error(
            f"{error}\n{advice or 'Check --type and --schema.'} To drop what the "
            "schema does not know, pass --ignore-unknown."
        )

    def _in_map_entries(self, data: bytes) -> str | None:
        """Decoding drops all but an entry's key and value, so only the bytes tell."""
        parents: list[Node] = []
        for node in Walk(data, self._lookup).items(self._table):
            if not isinstance(node, Node):
                continue
            del parents[len(node.path) - 1 :]
            outer = parents[-1].table if parents else self._table
            if node.typed is None and outer is not None and outer.cls is None:
                return f"field {node.number} of an entry of the map {node.path[-2]}"
            is_wanted = not self._selected or node.path[0] in self._selected
            stays_bytes = self._opened is not None and is_any_value(outer, node.typed)
            node.nests &= is_wanted and node.typed is not None and not stays_bytes
            parents.append(node)
        return None

    def _in_fields(self, root: Message) -> str | None:
        pending = [(root, self._opened, 0)]
        while pending:
            message, opened, depth = pending.pop()
            table = table_of(type(message))
            fields = engine.set_fields(message)
            if unknown := engine.get_unknown(message):
                found, rest = split_unknown(table, unknown, self._lookup, DEFAULT_DEPTH)
                for record in wire.records(rest):
                    if not self._is_empty_run(table, rest, record):
                        return self._described(table, record.number)
                for extension, value in found:
                    if _has_stray(extension._field, unknown):
                        return self._described(table, extension.number)
                    fields.append((extension._field, value))
            if self._is_json and (lost := _false_null(message, fields)):
                return lost
            for (name, *_), child in children(fields):
                # This wrapper's column is binary too, but holds only the value.
                if opened is None or name in opened or type(child) is wkt.BytesValue:
                    pending.append(
                        (child, opened and opened.get(str(name), {}), depth + 1)
                    )
            if table.full_name == ANY and opened is None and depth < DEFAULT_DEPTH:
                pending += [(m, None, depth + 1) for m in self._unpacked(message)]
        return None

    def _is_empty_run(self, table: Table, data: bytes, record: wire.Record) -> bool:
        """A packed extension with no items holds nothing to lose."""
        extension = self._lookup.extension_at(table, record.number)
        if not extension or not extension._field.packable:
            return False
        return (
            record.wire_type == wire.LENGTH
            and wire.content(data, record)[0] == record.end
        )

    def _described(self, table: Table, number: int) -> str:
        field = table.by_number.get(number)
        if extension := self._lookup.extension_at(table, number):
            field = extension._field
        if field is None:
            return f"field {number} of {table.full_name}, which the schema lacks"
        return f"a value of {table.full_name}.{field.name} that does not fit the schema"

    def _unpacked(self, message: Any) -> list[Message]:
        """Content that cannot be read is printed as bytes, or refused."""
        cls = self._lookup.packed_class(message.type_url)
        try:
            return [cls.decode(message.value)] if cls else []
        except DecodeError:
            return []


def _false_null(message: Message, fields: list[tuple[Field, Any]]) -> str | None:
    """What JSON would write as null, though it is not."""
    if type(message) is wkt.Value and not fields:
        return "the difference between null and a google.protobuf.Value with no kind"
    for field, value in fields:
        if field.cls is wkt.NullValue:
            items = value.values() if field.entry else value
            if any([value] if field.singular else items):
                return f"a value of {field.owner}.{field.name} that is not NULL_VALUE"
    return None


def _has_stray(field: Field, data: bytes) -> bool:
    """Whether an extension has a number that its closed enum does not declare."""
    if not field.closed:
        return False
    declared = {number & 0xFFFFFFFF for number in members_by_number(field.cls)}
    for record in wire.records(data):
        if record.number == field.number and if_fitting(field, record.wire_type):
            pos, end = record.value_start, record.end
            if record.wire_type == wire.LENGTH:
                pos, end = wire.content(data, record)
            while pos < end:
                number, pos = wire.read_varint(data, pos, end)
                if number & 0xFFFFFFFF not in declared:
                    return True
    return False
