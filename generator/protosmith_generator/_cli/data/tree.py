"""Wire bytes as a tree of records, read as far as they can be."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from protosmith import DecodeError
from protosmith._core import (
    DEFAULT_DEPTH,
    DEPTH_CEILING,
    END_GROUP,
    LENGTH,
    START_GROUP,
    Field,
    Table,
    table_of,
    wire,
)
from protosmith._formats import ANY, Lookup

from . import schemaless


def declared(
    table: Table | None, number: int, lookup: Lookup | None
) -> tuple[Field | None, str]:
    """The field or extension of a number, and what paths call it."""
    if table is not None and lookup is not None:
        if field := table.by_number.get(number):
            return field, field.name
        if extension := lookup.extension_at(table, number):
            return extension._field, f"[{extension.full_name}]"
    return None, str(number)


def if_fitting(field: Field | None, wire_type: int) -> Field | None:
    if field is None or wire_type == field.wire_type:
        return field
    return field if field.packable and wire_type == LENGTH else None


def inner_table(field: Field | None) -> Table | None:
    if field is None:
        return None
    return field.entry or (table_of(field.cls) if field.kind == "message" else None)


def is_any_value(table: Table | None, field: Field | None) -> bool:
    is_any = table is not None and table.full_name == ANY
    return is_any and field is not None and field.number == 2


def packed_table(url: bytes, lookup: Lookup | None) -> Table | None:
    cls = lookup and lookup.packed_class(url.decode(errors="replace"))
    return table_of(cls) if cls else None


@dataclass(slots=True)
class Node:
    """One field on the wire. Its tag is at `offset`, and its value at `start:stop`."""

    path: tuple[str, ...]
    number: int
    wire_type: int
    # What the schema declares under this number, even if the wire type does not fit.
    field: Field | None
    offset: int
    start: int
    stop: int
    # Whether the message has a schema, and that lacks the number.
    unknown: bool = False
    # Why the value ends early, if it does.
    cut: DecodeError | None = None
    # Whether its fields follow, and the type that names them.
    nests: bool = False
    table: Table | None = None

    @property
    def typed(self) -> Field | None:
        return if_fitting(self.field, self.wire_type)


class Flaw(NamedTuple):
    """Where reading a message stopped, and where that message ends."""

    depth: int
    offset: int
    stop: int
    reason: str
    # False for a fault that ends no message, such as a bad string or checksum.
    stops: bool = True


class _Scope(NamedTuple):
    path: tuple[str, ...]
    table: Table | None
    start: int
    stop: int
    group: int = 0


class Walk:
    """Damage ends the message that it is in. Its parent goes on if it knows where."""

    def __init__(self, data: bytes, lookup: Lookup | None) -> None:
        self._data = data
        self._lookup = lookup
        self._last_damaged_stop = -1

    def items(self, table: Table | None) -> Iterator[Node | Flaw]:
        """A node whose `nests` is cleared before the next step is not entered."""
        return self._fields(_Scope((), table, 0, len(self._data)))

    def _fields(self, scope: _Scope) -> Iterator[Node | Flaw]:
        pos = scope.start
        while pos < scope.stop:
            try:
                node = self._node(scope, pos)
            except DecodeError as error:
                yield self._damage(len(scope.path), pos, scope.stop, error)
                return
            if node is None:
                return
            yield node
            if node.nests:
                group = node.number if node.wire_type == START_GROUP else 0
                inner = _Scope(node.path, node.table, node.start, node.stop, group)
                yield from self._fields(inner)
            # The innermost mark says where reading stopped.
            if node.cut and self._last_damaged_stop != node.stop:
                yield self._damage(len(node.path), node.stop, node.stop, node.cut)
            pos = node.stop

    def _damage(self, depth: int, pos: int, stop: int, error: DecodeError) -> Flaw:
        self._last_damaged_stop = stop
        return Flaw(depth, pos, stop, error._bare_reason())

    def _node(self, scope: _Scope, pos: int) -> Node | None:
        """The field at `pos`, or None at the tag that closes the scope."""
        key, after = wire.read_tag(self._data, pos, scope.stop)
        number, wire_type = key >> 3, key & 7
        if wire_type == END_GROUP and number == scope.group:
            return None
        field, name = declared(scope.table, number, self._lookup)
        node = Node((*scope.path, name), number, wire_type, field, pos, after, after)
        node.unknown = field is None and scope.table is not None
        if wire_type == LENGTH:
            node.start = wire.read_varint(self._data, after, scope.stop, 5)[1]
        try:
            node.stop = wire.skip_value(
                self._data, after, scope.stop, key, DEPTH_CEILING
            )
        except DecodeError as error:
            if wire_type not in (LENGTH, START_GROUP):
                raise
            node.stop, node.cut = scope.stop, error
        if wire_type in (LENGTH, START_GROUP) and len(scope.path) < DEFAULT_DEPTH:
            node.table = self._table(scope, node)
            node.nests = node.table is not None or self._seems_to_nest(node)
        return node

    def _table(self, scope: _Scope, node: Node) -> Table | None:
        if is_any_value(scope.table, node.typed):
            return self._packed_table(scope)
        return inner_table(node.typed)

    def _packed_table(self, scope: _Scope) -> Table | None:
        """The type of an Any's content, if its URL comes first, as writers put it."""
        key, after = wire.read_tag(self._data, scope.start, scope.stop)
        if key != 1 << 3 | LENGTH:
            return None
        url = self._data[slice(*wire.read_length(self._data, after, scope.stop))]
        return packed_table(url, self._lookup)

    def _seems_to_nest(self, node: Node) -> bool:
        if node.wire_type == START_GROUP:
            return True
        if node.typed:
            return False
        return schemaless.is_message(self._data, node.start, node.stop, bool(node.cut))
