"""A message type's columns, ready for either engine to fill."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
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
    cached,
    table_of,
    wire,
)
from .._engine import native
from .._messages import (
    BILLION,
    FIRST_SECOND,
    LAST_SECOND,
    LONGEST_DURATION,
    Message,
    Registry,
)
from .batches import Builder, Exported, Unfit, batch_of
from .columns import TICKS, Column, TimeUnit, columns_of
from .enum_names import with_names
from .from_messages import arrays_of
from .members import Members
from .rows import BATCH_BYTES, BATCH_SIZE, Run, of_values

# Every row takes room in every column, so a batch of a very wide type has fewer.
_MOST_CELLS = 1 << 24
_MOST_REMEMBERED = 16

# In the order of Form in native/arrow/columns.h.
_FORMS = "scalar timestamp duration wire struct list map rival wrapper".split()


def layout_of(
    cls: type[Message],
    fields: Iterable[str] | None,
    max_depth: int = DEFAULT_DEPTH,
    *,
    registry: Registry | None = None,
    time_unit: TimeUnit = "ns",
    enum_names: bool = False,
) -> Layout:
    if not isinstance(cls, type):
        raise TypeError(f"expected a message class, got {brief(cls)}")
    if isinstance(fields, str):
        raise TypeError(f"fields is a list of paths; pass [{brief(fields)}]")
    table, paths = table_of(cls), None if fields is None else tuple(fields)
    layouts: dict[object, Layout] = table.derived.setdefault(Layout, {})
    key = paths, max_depth, registry, time_unit, enum_names
    if (layout := layouts.get(key)) is None or not layout.members.is_current():
        if len(layouts) >= _MOST_REMEMBERED:
            layouts.clear()
        members = Members(cls, registry)
        layout = Layout(table, paths, max_depth, members, time_unit, enum_names)
        layouts[key] = layout
    return layout


class Layout(Builder[pa.RecordBatch]):
    def __init__(
        self,
        table: Table,
        paths: Sequence[str] | None,
        max_depth: int,
        members: Members,
        time_unit: TimeUnit,
        enum_names: bool,
    ) -> None:
        super().__init__(table, max_depth, skips=paths is not None)
        self.members, self._enum_names = members, enum_names
        self._columns = columns_of(table, paths, members, time_unit)
        self.schema = self._numbers = pa.schema([c.arrow for c in self._columns])
        if enum_names:
            self.schema = self.build([]).schema
        self._has_set_items = any(e._is_set_item for e in members.extensions.values())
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
        if self._has_set_items:
            return None
        capsule = native.fill_columns(
            parts, Run, self.table.cls, self._plans, self.depth, most_bytes
        )
        if capsule is None:
            return None
        return self._named(Exported(self._numbers, capsule).batch())

    def build(self, messages: list[Any]) -> pa.RecordBatch:
        try:
            arrays = arrays_of(self._columns, messages, self.depth)
        except Unfit as unfit:
            raise unfit.within(self.table.name) from None
        return self._named(batch_of(arrays, self._numbers, len(messages)))

    def _named(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        return with_names(self._columns, batch) if self._enum_names else batch

    def kept(self, data: bytes) -> bytes:
        return _kept(self._wanted, data, 0, len(data))

    @cached
    def _plans(self) -> tuple[_Plan, ...]:
        return _plans(self._columns)

    @cached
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
    time: tuple[int, int, int] = 0, 0, 0
    # Of an extension: a message class that has it as a field.
    holder: type | None = None


def _plans(columns: Sequence[Column]) -> tuple[_Plan, ...]:
    firsts: dict[object, int] = {None: -1}
    plans = [
        _Plan(
            _FORMS.index(column.form),
            column.field.number,
            column.has_nulls,
            firsts.setdefault(column.field.oneof, index),
            _plans(column.children),
            _time(column),
            column.extension._holder if column.extension else None,
        )
        for index, column in enumerate(columns)
    ]
    rivals = [
        _Plan(_FORMS.index("rival"), field.number, True, firsts[field.oneof])
        for field in _rivals(columns)
    ]
    return (*plans, *rivals)


def _time(column: Column) -> tuple[int, int, int]:
    """Its unit in nanoseconds, and the least and most seconds that fit with any nanos."""
    if column.form not in ("timestamp", "duration"):
        return 0, 0, 0
    ticks = TICKS[column.arrow.type.unit]
    least, most = FIRST_SECOND, LAST_SECOND
    if column.form == "duration":
        least, most = -LONGEST_DURATION, LONGEST_DURATION
    room = 2**63 // ticks - 1
    return BILLION // ticks, max(least, -room), min(most, room)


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
        if column.extension and column.extension._is_set_item:
            # Every item of a MessageSet is a group of this number.
            wanted[1] = None
            continue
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
