"""What the native engine asks of Python: its tables, rare conversions and every wording."""

from __future__ import annotations

from functools import update_wrapper
from typing import TYPE_CHECKING, Any, NoReturn

from .. import _upward
from .._core import (
    TOO_DEEP_TO_WALK,
    Declaration,
    EncodeError,
    Error,
    Field,
    Oneof,
    Table,
    checked,
    checked_choice,
    members_by_number,
    plain_or_same,
    refuse_class,
    refuse_delete,
    refuse_keyword,
    refuse_positional,
    refuse_rival_members,
    same_floats,
    same_unknown,
    shortest_float,
    table_of,
)
from .python.decoder import explain
from .python.encoder import encode, field_records, refuse_size

if TYPE_CHECKING:
    from .._upward import Message

__all__ = [
    "Error",
    "checked",
    "encode",
    "explain",
    "field_records",
    "plain_or_same",
    "refuse_class",
    "refuse_delete",
    "refuse_keyword",
    "refuse_positional",
    "refuse_rival_members",
    "refuse_size",
    "same_floats",
    "same_unknown",
    "shortest_float",
    "update_wrapper",
]

# In the order of Kind and Shape in native/engine.h.
KINDS = (
    *("double", "float", "int32", "int64", "uint32", "uint64", "sint32", "sint64"),
    *("fixed32", "fixed64", "sfixed32", "sfixed64", "bool", "enum"),
    *("string", "bytes", "message"),
)
SINGULAR, REPEATED, MAP, ONEOF = range(4)

_MOST_SMALL_MEMBERS = 1024


def count_cells(declaration: Declaration) -> int:
    return len(declaration.plain_attributes()) + 2 * len(declaration.oneofs)


def describe_class(cls: type[Message]) -> tuple[Any, ...]:
    return _describe(table_of(cls))


def _describe(table: Table, is_entry: bool = False) -> tuple[Any, ...]:
    """The tuple that fill_table in native/table.c reads."""
    rows = (
        *(_field_row(table, f) for f in table.fields),
        *map(_oneof_row, table.oneofs),
    )
    indexes = {row[2]: index for index, row in enumerate(rows)}
    extensions = None
    if table.extensions:
        extensions = _describe(Table("extensions", table.extensions.values()))
    oneofs = len(table.oneofs)
    return table, rows, oneofs, indexes, is_entry, table.message_set, extensions


def _field_row(table: Table, field: Field) -> tuple[Any, ...]:
    """The tuple that read_field_row in native/table.c reads."""
    is_enum = field.kind == "enum"
    members = members_by_number(field.cls) if is_enum else {}
    small_count = 1 + max((n for n in members if n < _MOST_SMALL_MEMBERS), default=-1)
    return (
        *(field, field.name, field.attribute, field.number),
        KINDS.index("message" if field.entry else field.kind),
        MAP if field.entry else REPEATED if field.repeated else SINGULAR,
        field.wire_type,
        table.oneofs.index(field.oneof) if field.oneof else -1,
        field.singular and not field.has_presence,
        *(field.packed, field.required, field.verified, is_enum and field.cls._closed),
        *(
            field.initial,
            field.cls,
            tuple(map(members.get, range(small_count))),
            members,
        ),
        field.entry and _describe(field.entry, is_entry=True),
    )


def _oneof_row(oneof: Oneof) -> tuple[Any, ...]:
    identity = oneof, oneof.name, oneof.attribute, 0
    return *identity, 0, ONEOF, 0, -1, *[False] * 5, None, None, (), {}, None


def convert(field: Field, value: Any) -> Any:
    return field.convert(value)


def chosen_attribute(oneof: Oneof, choice: Any) -> tuple[str, Any]:
    member, value = checked_choice(oneof, choice)
    return member.attribute, value


def refuse_depth() -> NoReturn:
    raise EncodeError(TOO_DEEP_TO_WALK)


def transcode(function: str, *arguments: Any) -> Any:
    return getattr(_upward.json, function)(*arguments)
