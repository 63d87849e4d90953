"""The bytes that each field path takes, with tags, lengths and all that is nested."""

import enum
import functools
import struct
from array import array
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple, TypeAlias

from protosmith import wkt
from protosmith._core import DEFAULT_DEPTH, LENGTH, START_GROUP, Field, Table, wire
from protosmith._engine import native
from protosmith._formats import Lookup
from protosmith._io import Block

from . import tree
from .tree import Node

Path: TypeAlias = tuple[str, ...]


class Content(enum.IntEnum):
    """What a value's bytes must be. native/records/sizes.c has the same."""

    ANY_BYTES = 0
    TEXT = enum.auto()
    VARINT_RUN = enum.auto()
    FIXED32_RUN = enum.auto()
    FIXED64_RUN = enum.auto()
    FIELDS = enum.auto()
    FIELDS_IF_LIKELY = enum.auto()
    FIELDS_BY_URL = enum.auto()


class Doubts(NamedTuple):
    """Where some bytes may hold what the schema does not know."""

    fields: bool
    entries: bool
    # Where JSON may write null for something else.
    nulls: bool


class Sizes:
    """The native engine adds up sound bytes whole. The rest is added node by node."""

    def __init__(self, table: Table | None, lookup: Lookup | None) -> None:
        self.total = 0
        self.taken: Counter[Path] = Counter()
        self.counts: Counter[Path] = Counter()
        # The top-level fields in which any bytes so far gave cause for doubt.
        self._doubted: set[str] = set()
        self._doubts_entries = False
        self._doubts_nulls = table is not None and table.cls is wkt.Value
        self._lookup = lookup
        # The native engine knows each path and its type by a number.
        self._scopes: list[tuple[Path, Table | None]] = []
        self._scope = functools.cache(self._new_scope)
        self._meaning = functools.lru_cache(1 << 16)(self._find_meaning)
        self._root = self._scope((), table)

    def add_sound(self, block: Block) -> int:
        """Add the messages before the first that needs a walk, and return their number."""
        count = self._tally(block.data, block.spans, self._root)
        spans = block.spans[: 2 * count]
        self.total += sum(spans[1::2]) - sum(spans[::2])
        return count

    def doubts(self, given: Block | bytes, selected: Collection[str]) -> Doubts:
        """Adds nothing up. `selected` are the top-level fields that matter, if not all."""
        if isinstance(given, Block):
            data, spans = given.data, given.spans
        else:
            data, spans = given, memoryview(array("q", (0, len(given))))
        found = native and native.tally_fields(data, spans, self._root, self._meaning)
        if not native or isinstance(found, int):
            return Doubts(True, True, True)
        doubted = self._doubted.intersection(selected) if selected else self._doubted
        return Doubts(bool(doubted), self._doubts_entries, self._doubts_nulls)

    def add_node(self, node: Node, data: bytes) -> None:
        """If what is inside is added too, the node no longer `nests`."""
        self.taken[node.path] += node.stop - node.offset
        self.counts[node.path] += 1
        if node.nests and node.wire_type == LENGTH and not node.cut:
            spans = memoryview(array("q", (node.start, node.stop)))
            node.nests = not self._tally(
                data, spans, self._scope(node.path, node.table)
            )

    def _tally(self, data: bytes, spans: memoryview, scope: int) -> int:
        if not native or not spans:
            return 0
        # The index of the first damaged message, or else rows of scope, size and count.
        found = native.tally_fields(data, spans, scope, self._meaning)
        if isinstance(found, int):
            return self._tally(data, spans[: 2 * found], scope)
        for inner, size, count in found:
            path = self._scopes[inner][0]
            self.taken[path] += size
            self.counts[path] += count
        return len(spans) // 2

    def _new_scope(self, path: Path, table: Table | None) -> int:
        self._scopes.append((path, table))
        return len(self._scopes) - 1

    def _find_meaning(self, scope: int, tag: int, url: bytes | None) -> tuple[int, int]:
        """A field's own scope, and its `Content`. `url` is that of an Any's value."""
        path, outer = self._scopes[scope]
        field, name = tree.declared(outer, tag >> 3, self._lookup)
        field = tree.if_fitting(field, tag & 7)
        if field is None or field.closed or tree.is_any_value(outer, field):
            self._doubted.add(path[0] if path else name)
        if field is None and outer is not None and outer.cls is None:
            self._doubts_entries = True
        if field is not None and field.cls in (wkt.Value, wkt.NullValue):
            self._doubts_nulls = True
        table, content = None, _flat_content(field, tag & 7)
        if tag & 7 in (LENGTH, START_GROUP) and len(path) < DEFAULT_DEPTH:
            table = (
                tree.packed_table(url, self._lookup) if url else tree.inner_table(field)
            )
            if table is not None or tag & 7 == START_GROUP:
                content = Content.FIELDS
            elif field is None:
                content = Content.FIELDS_IF_LIKELY
            elif url is None and tree.is_any_value(outer, field):
                content = Content.FIELDS_BY_URL
        return self._scope((*path, name), table), content


def _flat_content(field: Field | None, wire_type: int) -> Content:
    """What `values.flaw` checks."""
    if field is None or wire_type != LENGTH or field.entry is not None:
        return Content.ANY_BYTES
    if not field.packable:
        is_text = field.kind == "string" and field.verified
        return Content.TEXT if is_text else Content.ANY_BYTES
    if field.kind not in wire.FIXED_FORMATS:
        return Content.VARINT_RUN
    is_wide = struct.calcsize(wire.FIXED_FORMATS[field.kind]) == 8
    return Content.FIXED64_RUN if is_wide else Content.FIXED32_RUN
