"""A message type's columns, ready for either engine to fill."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import pyarrow as pa

from .._core import (
    DEFAULT_DEPTH,
    END_GROUP,
    LENGTH,
    START_GROUP,
    Field,
    Table,
    brief,
    table_of,
    wire,
)
from .._engine import native
from .._messages import Message
from .batches import Builder, Exported, Unfit, batch_of
from .columns import Column, columns_of
from .from_messages import members
from .rows import BATCH_BYTES, BATCH_SIZE, Run, of_values

# Every row takes room in every column, so a batch of a very wide type has fewer.
_MOST_CELLS = 1 << 24
_MOST_REMEMBERED = 16

# In the order of Form in native/arrow/columns.h.
_FORMS = "scalar timestamp duration wire struct list map rival wrapper".split()


def layout_of(
    cls: type[Message], fields: Iterable[str] | None, max_depth: int = DEFAULT_DEPTH
) -> Layout:
    if not isinstance(cls, type):
        raise TypeError(f"expected a message class, got {brief(cls)}")
    if isinstance(fields, str):
        raise TypeError(f"fields is a list of paths; pass [{brief(fields)}]")
    table, paths = table_of(cls), None if fields is None else tuple(fields)
    layouts: dict[object, Layout] = table.derived.setdefault(Layout, {})
    if (layout := layouts.get((paths, max_depth))) is None:
        if len(layouts) >= _MOST_REMEMBERED:
            layouts.clear()
        layout = layouts[paths, max_depth] = Layout(table, paths, max_depth)
    return layout


class Layout(Builder[pa.RecordBatch]):
    def __init__(
        self, table: Table, paths: Sequence[str] | None, max_depth: int
    ) -> None:
        super().__init__(table, max_depth, skips=paths is not None)
        self._columns = columns_of(table, paths)
        self.schema = pa.schema([column.arrow for column in self._columns])
        count = sum(column.count() for column in self._columns)
        self.most_rows = max(1, _MOST_CELLS // max(1, count))

    def table_from(self, values: Any) -> pa.Table:
        return pa.Table.from_batches(list(self.batches_from(values)), self.schema)

    def batches_from(self, values: Any) -> Iterator[pa.RecordBatch]:
        size, first = min(BATCH_SIZE, self.most_rows), 0
        if native and type(values) is list:
            # A list of wire bytes needs no look at each item from Python.
            while part := values[first : first + size]:
                if (batch := self.fill(part, BATCH_BYTES)) is None:
                    break
                yield batch
                first += size
            values = values[first:]
        for rows in of_values(values, self.table, size, first):
            yield from (batch for batch, _ in self.batches(rows))

    def fill(self, parts: Sequence[Any], most_bytes: int = -1) -> pa.RecordBatch | None:
        capsule = native.fill_columns(
            parts, Run, self.table.cls, self._plans, self.depth, most_bytes
        )
        return None if capsule is None else Exported(self.schema, capsule).batch()

    def build(self, messages: list[Any]) -> pa.RecordBatch:
        try:
            arrays = members(self._columns, messages)
        except Unfit as unfit:
            raise unfit.within(self.table.name) from None
        return batch_of(arrays, self.schema, len(messages))

    def kept(self, data: bytes) -> bytes:
        return _kept(self._wanted, data, 0, len(data))

    @cached_property
    def _plans(self) -> tuple[_Plan, ...]:
        return _plans(self._columns)

    @cached_property
    def _wanted(self) -> _Wanted:
        return _wanted(self._columns)


def _rivals(columns: Sequence[Column]) -> list[Field]:
    """The oneof members that have no column, but can displace one that has."""
    fields = dict.fromkeys(column.field for column in columns)
    oneofs = dict.fromkeys(field.oneof for field in fields)
    return [f for o in oneofs if o for f in o.members.values() if f not in fields]


# ---- The plan of the native engine ----


class _Plan(NamedTuple):
    """A column, as native/arrow/plan.c reads it."""

    form: int
    number: int
    nullable: bool
    # The position of its oneof's first member, or -1.
    oneof: int
    children: tuple[Any, ...] = ()


def _plans(columns: Sequence[Column]) -> tuple[_Plan, ...]:
    firsts: dict[object, int] = {None: -1}
    plans = [
        _Plan(
            _FORMS.index(column.form),
            column.field.number,
            column.arrow.nullable,
            firsts.setdefault(column.field.oneof, index),
            _plans(column.children),
        )
        for index, column in enumerate(columns)
    ]
    rivals = [
        _Plan(_FORMS.index("rival"), field.number, True, firsts[field.oneof])
        for field in _rivals(columns)
    ]
    return (*plans, *rivals)


# ---- Skipping in Python ----

# By field number: the wire type of a message and what is wanted of it, or None for all.
_Wanted = dict[int, "tuple[int, _Wanted] | None"]


def _wanted(columns: Sequence[Column]) -> _Wanted:
    wanted: _Wanted = {}
    for field in _rivals(columns):
        # Of a rival, all that matters is that it is there.
        is_sized = field.wire_type in (LENGTH, START_GROUP)
        wanted[field.number] = (field.wire_type, {}) if is_sized else None
    for column in columns:
        value = column.children[0] if column.form in ("list", "map") else column
        inner = column.field.wire_type, _wanted(value.children)
        wanted[column.field.number] = inner if value.form == "struct" else None
    return wanted


def _kept(wanted: _Wanted, data: bytes, start: int, end: int) -> bytes:
    parts = []
    for record in wire.records(data, start, end):
        if record.number not in wanted:
            continue
        if (part := wanted[record.number]) is None:
            parts.append(data[record.start : record.end])
        elif record.wire_type == part[0]:
            inner = part[1] and _kept(part[1], data, *wire.content(data, record)) or b""
            parts.append(data[record.start : record.value_start])
            if record.wire_type == LENGTH:
                parts += wire.varint(len(inner)), inner
            else:
                parts += inner, wire.tag(record.number, END_GROUP)
    return b"".join(parts)
