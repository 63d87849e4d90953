"""Which Arrow column each field of a message becomes. docs/tables.md has the mapping."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import pyarrow as pa

from .._core import Field, Table, brief, suggestion, table_of, wrong_type
from .._messages import NotFound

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
    "timestamp": pa.timestamp("ns", "UTC"),
    "duration": pa.duration("ns"),
}

_Path = tuple[Table, ...]


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
    """One Arrow array. A list's child is its items, and a map's is a struct of entries."""

    field: Field
    form: Form
    arrow: pa.Field[Any]
    children: Sequence[Column] = ()

    def count(self) -> int:
        return 1 + sum(child.count() for child in self.children)


@dataclasses.dataclass
class _Choice:
    """What `fields` keeps of one field: all of it, some parts by name, or both."""

    whole: bool = False
    parts: dict[str, _Choice] = dataclasses.field(default_factory=dict)


def columns_of(table: Table, paths: Iterable[str] | None) -> list[Column]:
    choice = _Choice(whole=paths is None)
    for path in paths or ():
        _choose(choice, table, path)
    return _chosen_members(table, choice, (table,))


def well_known_form(field: Field) -> Form | None:
    """The form of a message type that Arrow holds as one value."""
    return _WELL_KNOWN.get(table_of(field.cls).full_name)


def is_binary(held: pa.DataType) -> bool:
    sized = pa.binary(), pa.large_binary(), pa.binary_view()
    return held in sized or pa.types.is_fixed_size_binary(held)


def wrapped(field: Field) -> Field:
    return table_of(field.cls).by_number[1]


def _choose(choice: _Choice, root: Table, path: str) -> None:
    if not isinstance(path, str):
        raise TypeError(wrong_type("a field's path", path)._reason)
    names = path.split(".")
    if len(names) > MOST_LEVELS:
        raise ValueError(f"{brief(path)} is longer than {MOST_LEVELS} names")
    field = None
    for name in names:
        if field and field.kind != "message":
            where = f"{field.owner}.{field.name}"
            raise NotFound(f"{where} is not a message, so has no field {brief(name)}")
        table = table_of(field.cls) if field else root
        if (field := table.by_name.get(name)) is None:
            hint = suggestion(name, table.by_name)
            raise NotFound(f"{table.full_name} has no field {brief(name)}{hint}")
        choice = choice.parts.setdefault(name, _Choice())
    choice.whole = True


def _chosen_members(table: Table, choice: _Choice, path: _Path) -> list[Column]:
    members = []
    for name in [f.name for f in table.declared] if choice.whole else choice.parts:
        field, part = table.by_name[name], choice.parts.get(name)
        if part is None or not part.parts:
            members.append(_whole(field, path, _levels(field, path)))
        else:
            inner = table_of(field.cls)
            part.whole |= choice.whole
            children = _chosen_members(inner, part, (*path, inner))
            members.append(_column(field, "struct", children))
    return members


def _whole(field: Field, path: _Path, levels: int) -> Column:
    if field.kind != "message":
        return _column(field, "scalar")
    if not (levels and _opens(field, path)):
        return _column(field, well_known_form(field) or "wire")
    table = table_of(field.cls)
    children = [_whole(f, (*path, table), levels - 1) for f in table.declared]
    return _column(field, "struct", children)


def _opens(field: Field, path: _Path) -> bool:
    """Whether its messages can be structs. Parquet and DuckDB have no empty ones."""
    if field.kind != "message" or well_known_form(field):
        return False
    table = table_of(field.cls)
    return bool(table.fields) and table not in path


def _levels(field: Field, path: _Path) -> int:
    """How many levels of structs the limits allow, from the field down."""
    frontier, count = [(field, path)], 0
    for levels in range(MOST_LEVELS - len(path)):
        opened = [(*p, table_of(f.cls)) for f, p in frontier if _opens(f, p)]
        count += sum(len(p[-1].fields) for p in opened)
        if not opened or count > MOST_COLUMNS:
            return levels
        frontier = [(member, p) for p in opened for member in p[-1].fields]
    return MOST_LEVELS - len(path)


def _column(field: Field, form: Form, children: Sequence[Column] = ()) -> Column:
    """`form` and `children` describe one value, which may stand in a list or a map."""
    if field.singular:
        return _value(field, field.name, form, children, field.has_presence)
    if field.entry is None:
        item = _value(field, "item", form, children)
        arrow = pa.field(field.name, pa.list_(item.arrow), nullable=False)
        return Column(field, "list", arrow, [item])
    key = _value(field.entry.fields[0], "key", "scalar")
    value = _value(field.entry.fields[1], "value", form, children)
    map_type = pa.map_(key.arrow, value.arrow)  # type: ignore[call-overload]
    entries = _value(field, "entries", "struct", [key, value])
    return Column(field, "map", pa.field(field.name, map_type, False), [entries])


def _value(
    field: Field,
    name: str,
    form: Form,
    children: Sequence[Column] = (),
    nullable: bool = False,
) -> Column:
    held: pa.DataType
    if form == "struct":
        held = pa.struct([child.arrow for child in children])
    elif form == "wrapper":
        held = TYPES[wrapped(field).kind]
    else:
        held = TYPES[field.kind if form == "scalar" else form]
    return Column(field, form, pa.field(name, held, nullable), children)
