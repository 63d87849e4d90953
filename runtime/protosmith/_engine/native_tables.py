"""A class's table, in the named parts that native/objects/table.c reads."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING, Any, NotRequired, TypedDict

from .._core import Declaration, Field, Oneof, Table, members_by_number, table_of

if TYPE_CHECKING:
    from .._upward import Message

# In the order of Kind and Shape in native/table.h.
_KINDS = (
    *("double", "float", "int32", "int64", "uint32", "uint64", "sint32", "sint64"),
    *("fixed32", "fixed64", "sfixed32", "sfixed64", "bool", "enum"),
    *("string", "bytes", "message"),
)
_SINGULAR, _REPEATED, _MAP, _ONEOF = range(4)

_MOST_SMALL_MEMBERS = 1024

if TYPE_CHECKING:

    class OneofParts(TypedDict):
        spec: Field | Oneof
        name: str
        attribute: str
        shape: int

    class FieldParts(OneofParts):
        number: int
        kind: int
        wire_type: int
        oneof: int
        implicit: bool
        packed: bool
        required: bool
        verified: bool
        closed: bool
        in_slot: bool
        on_cycle: bool
        initial: Any
        cls: type | None
        small_members: tuple[Any, ...]
        members: dict[int, Any]
        numbers: bytes
        entry: NotRequired[TableParts]

    class TableParts(TypedDict):
        spec: Table
        fields: tuple[OneofParts, ...]
        oneof_count: int
        indexes: dict[str, int]
        is_entry: bool
        message_set: bool
        extendable: bool
        extensions: TableParts | None


def count_cells(declaration: Declaration) -> int:
    if not declaration.oneofs:
        return len(declaration.fields)
    return len(declaration.plain_attributes()) + 2 * len(declaration.oneofs)


def table_parts(cls: type[Message]) -> TableParts:
    """The class's components must have been found."""
    return _table_parts(table_of(cls), cls._declaration.component)


def _table_parts(table: Table, component: object, is_entry: bool = False) -> TableParts:
    fields = (
        *(_field_parts(table, field, component) for field in table.fields),
        *map(_oneof_parts, table.oneofs),
    )
    extensions = None
    if table.extensions:
        holder = Table("extensions", table.extensions.values())
        extensions = _table_parts(holder, component)
    return {
        "spec": table,
        "fields": fields,
        "oneof_count": len(table.oneofs),
        "indexes": {parts["attribute"]: index for index, parts in enumerate(fields)},
        "is_entry": is_entry,
        "message_set": table.message_set,
        "extendable": bool(table.extension_ranges),
        "extensions": extensions,
    }


def _field_parts(table: Table, field: Field, component: object) -> FieldParts:
    members = members_by_number(field.cls) if field.kind == "enum" else {}
    small_count = 1 + max((n for n in members if n < _MOST_SMALL_MEMBERS), default=-1)
    held = getattr(field.cls, "_declaration", None)
    parts: FieldParts = {
        "spec": field,
        "name": field.name,
        "attribute": field.attribute,
        "shape": _MAP if field.entry else _REPEATED if field.repeated else _SINGULAR,
        "number": field.number,
        "kind": _KINDS.index("message" if field.entry else field.kind),
        "wire_type": field.wire_type,
        "oneof": table.oneofs.index(field.oneof) if field.oneof else -1,
        "implicit": field.singular and not field.has_presence,
        "packed": field.packed,
        "required": field.required,
        "verified": field.verified,
        "closed": field.closed,
        "in_slot": field.in_slot,
        "on_cycle": getattr(held, "component", None) is component,
        "initial": field.initial,
        "cls": field.cls,
        "small_members": tuple(map(members.get, range(small_count))),
        "members": members,
        "numbers": struct.pack(f"<{len(members)}i", *sorted(members)),
    }
    if field.entry:
        parts["entry"] = _table_parts(field.entry, component, is_entry=True)
    return parts


def _oneof_parts(oneof: Oneof) -> OneofParts:
    return {
        "spec": oneof,
        "name": oneof.name,
        "attribute": oneof.attribute,
        "shape": _ONEOF,
    }
