"""Deep copy and equality."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, TypeVar

from ..._core import (
    DEPTH_CEILING,
    TOO_DEEP_TO_WALK,
    EncodeError,
    Field,
    plain_or_same,
    table_of,
    with_stack,
)
from ..equality import same_floats, same_unknown
from ..live_extensions import live_records
from .storage import blank, get_unknown, share_unknown, store, value_of

if TYPE_CHECKING:
    from ..._upward import Message

_M = TypeVar("_M", bound="Message")


def clone(message: _M) -> _M:
    return with_stack(_clone, message, DEPTH_CEILING)


def _clone(message: _M, depth: int) -> _M:
    if depth < 0:
        raise EncodeError(TOO_DEEP_TO_WALK)
    copy = blank(type(message))
    for field in table_of(type(message)).fields:
        value = value_of(message, field)
        if value is None:
            continue
        if field.repeated:
            value = [_clone_value(field, item, depth) for item in value[:]]
        elif field.entry is not None:
            value = {k: _clone_value(field, v, depth) for k, v in value.copy().items()}
        elif field.kind == "message":
            value = _clone_value(field, value, depth)
        if field.oneof is None:
            store(copy, field.slot, value)
        else:
            store(copy, field.oneof.slot, (field.name, value))
    share_unknown(copy, message)
    if (live := live_records(copy)) is not None:
        values = live.listed()
        live.take_clones(values, [_clone(value.holder, depth) for value in values])
    return copy


def _clone_value(field: Field, value: Any, depth: int) -> Any:
    if _is_child(field, value):
        return _clone(value, depth - 1)
    return plain_or_same(field, value)


def _is_child(field: Field, value: Any) -> bool:
    return field.kind == "message" and issubclass(type(value), field.cls)


def equal(left: Message, right: Message) -> bool:
    """Compare two messages of one generated class."""
    return with_stack(_equal, left, right, DEPTH_CEILING)


def _equal(left: Message, right: Message, depth: int) -> bool:
    if left is right:
        return True
    if depth < 0:
        raise EncodeError(TOO_DEEP_TO_WALK)
    table = table_of(type(left))
    for field in table.fields:
        ours, theirs = value_of(left, field), value_of(right, field)
        if ours is not theirs and not _same_field(field, ours, theirs, depth):
            return False
    return same_unknown(table, get_unknown(left), get_unknown(right))


def _same_field(field: Field, ours: Any, theirs: Any, depth: int) -> bool:
    if field.singular:
        return _same_value(field, ours, theirs, depth)
    if len(ours) != len(theirs):
        return False
    if field.repeated:
        pairs = list(zip(ours, theirs))
    else:
        absent = object()
        pairs = [(v, theirs.get(k, absent)) for k, v in ours.copy().items()]
    for one, other in pairs:
        if one is not other and not _same_value(field, one, other, depth):
            return False
    return True


def _same_value(field: Field, ours: Any, theirs: Any, depth: int) -> bool:
    if _is_child(field, ours) and _is_child(field, theirs):
        return _equal(ours, theirs, depth - 1)
    if field.kind in ("float", "double"):
        return same_floats(field, ours, theirs)
    return bool(ours == theirs)
