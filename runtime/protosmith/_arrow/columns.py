"""Which Arrow column each field of a message becomes. docs/tables.md has the mapping."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterable, Sequence
from typing import Any, Literal

import pyarrow as pa

from .._core import Field, Table, brief, table_of, type_error
from .._paths.path import resolve
from .._paths.syntax import parse
from .members import AnyExtension, Members

# Arrow nests 64 types deep at most, and a map of messages takes three of them.
MOST_LEVELS = 20
# Below one kept field. Types that refer to each other can unfold into millions.
MOST_COLUMNS = 2000

Form = Literal[
    "scalar", "wrapper", "timestamp", "duration", "wire", "struct", "list", "map"
]

_WRAPPED = "Double Float Int64 UInt64 Int32 UInt32 Bool String Bytes".split()
_WELL_KNOWN: dict[str, Form] = {
    "google.protobuf.Timestamp": "timestamp",
    "google.protobuf.Duration": "duration",
    **{f"google.protobuf.{name}Value": "wrapper" for name in _WRAPPED},
}
TYPES: dict[str, pa.DataType] = {
    **dict.fromkeys(("int32", "sint32", "sfixed32", "enum"), pa.int32()),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), pa.int64()),
    **dict.fromkeys(("uint32", "fixed32"), pa.uint32()),
    **dict.fromkeys(("uint64", "fixed64"), pa.uint64()),
    "float": pa.float32(),
    "double": pa.float64(),
    "bool": pa.bool_(),
    "string": pa.string(),
    "bytes": pa.binary(),
    "wire": pa.binary(),
}

TimeUnit = Literal["s", "ms", "us", "ns"]
# How many of each unit make a second.
TICKS = {"ns": 10**9, "us": 10**6, "ms": 10**3, "s": 1}

_Path = tuple[Table, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
    """One Arrow array. A list's child is its items, and a map's is a struct of entries."""

    field: Field
    form: Form
    arrow: pa.Field[Any]
    children: Sequence[Column] = ()
    # Whether an absent value is null, and not zero or empty.
    has_nulls: bool = False
    extension: AnyExtension | None = None

    def count(self) -> int:
        return 1 + sum(child.count() for child in self.children)


@dataclasses.dataclass
class _Choice:
    """What `fields` keeps of one field: all of it, some parts by name, or both."""

    whole: bool = False
    parts: dict[str, _Choice] = dataclasses.field(default_factory=dict)


def well_known_form(field: Field) -> Form | None:
    """The form of a message type that Arrow holds as one value."""
    return _WELL_KNOWN.get(table_of(field.cls).full_name)


def is_binary(held: pa.DataType) -> bool:
    sized = pa.binary(), pa.large_binary(), pa.binary_view()
    return held in sized or pa.types.is_fixed_size_binary(held)


def wrapped(field: Field) -> Field:
    return table_of(field.cls).by_number[1]


def columns_of(
    table: Table, paths: Iterable[str] | None, members: Members, time_unit: TimeUnit
) -> list[Column]:
    if time_unit not in TICKS:
        units = ", ".join(map(repr, TICKS))
        raise ValueError(f"time_unit must be one of {units}, got {brief(time_unit)}")
    choice = _Choice(whole=paths is None)
    for path in paths or ():
        _choose(choice, table, path, members)
    return _Planner(members, time_unit).chosen(table, choice, (table,))


def _choose(choice: _Choice, root: Table, path: str, members: Members) -> None:
    if not isinstance(path, str):
        raise type_error("a field's path", path)
    if len(parts := parse(path)) > MOST_LEVELS:
        raise ValueError(f"{brief(path)} is longer than {MOST_LEVELS} names")
    for name in resolve(parts, root, members.lookup, ["items"]).names:
        choice = choice.parts.setdefault(name, _Choice())
    choice.whole = True


class _Planner:
    def __init__(self, members: Members, time_unit: TimeUnit) -> None:
        self._members = members
        self._types: dict[str, pa.DataType] = {
            **TYPES,
            "timestamp": pa.timestamp(time_unit, "UTC"),
            "duration": pa.duration(time_unit),
        }

    def chosen(self, table: Table, choice: _Choice, path: _Path) -> list[Column]:
        columns, fields = [], self._members.of(table)
        for name in fields if choice.whole else choice.parts:
            field, part = fields[name], choice.parts.get(name)
            if part is None or not part.parts:
                columns.append(self._whole(field, path, self._levels(field, path)))
            else:
                inner = table_of(field.cls)
                part.whole |= choice.whole
                children = self.chosen(inner, part, (*path, inner))
                columns.append(self._column(field, "struct", children))
        return columns

    def _fields(self, table: Table) -> Collection[Field]:
        return self._members.of(table).values()

    def _whole(self, field: Field, path: _Path, levels: int) -> Column:
        if field.kind != "message":
            return self._column(field, "scalar")
        if not (levels and self._opens(field, path)):
            return self._column(field, well_known_form(field) or "wire")
        path = *path, table_of(field.cls)
        children = [self._whole(f, path, levels - 1) for f in self._fields(path[-1])]
        return self._column(field, "struct", children)

    def _opens(self, field: Field, path: _Path) -> bool:
        """Whether its messages can be structs. Parquet and DuckDB have no empty ones."""
        if field.kind != "message" or well_known_form(field):
            return False
        table = table_of(field.cls)
        return bool(self._fields(table)) and table not in path

    def _levels(self, field: Field, path: _Path) -> int:
        """How many levels of structs the limits allow, from the field down."""
        frontier, count = [(field, path)], 0
        for levels in range(MOST_LEVELS - len(path)):
            opened = [(*p, table_of(f.cls)) for f, p in frontier if self._opens(f, p)]
            count += sum(len(self._fields(p[-1])) for p in opened)
            if not opened or count > MOST_COLUMNS:
                return levels
            frontier = [(member, p) for p in opened for member in self._fields(p[-1])]
        return MOST_LEVELS - len(path)

    def _column(
        self, field: Field, form: Form, children: Sequence[Column] = ()
    ) -> Column:
        """`form` and `children` describe one value, which may stand in a list or a map."""
        held: pa.DataType
        if field.singular:
            held = self._type(field, form, children)
        elif field.entry is None:
            item = self._part(field, "item", form, children)
            form, held, children = "list", pa.list_(item.arrow), [item]
        else:
            key = self._part(field.entry.fields[0], "key", "scalar")
            value = self._part(field.entry.fields[1], "value", form, children)
            held = pa.map_(key.arrow, value.arrow)  # type: ignore[call-overload]
            children = [self._part(field, "entries", "struct", [key, value])]
            form = "map"
        # Any column may be null in a data set whose older files lack its field.
        arrow = pa.field(field.name, held, nullable=True)
        extension = self._members.extensions.get(field)
        return Column(field, form, arrow, children, field.has_presence, extension)

    def _part(
        self, field: Field, name: str, form: Form, children: Sequence[Column] = ()
    ) -> Column:
        arrow = pa.field(name, self._type(field, form, children), nullable=False)
        return Column(field, form, arrow, children)

    def _type(
        self, field: Field, form: Form, children: Sequence[Column]
    ) -> pa.DataType:
        if form == "struct":
            return pa.struct([child.arrow for child in children])
        if form == "wrapper":
            return TYPES[wrapped(field).kind]
        return self._types[field.kind if form == "scalar" else form]
