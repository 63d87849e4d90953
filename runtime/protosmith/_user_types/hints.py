"""Annotations for `typing.get_type_hints`, which cannot find the user's names."""

from __future__ import annotations

from collections.abc import (
    Callable,
    Iterator,
    Mapping,
    MutableMapping,
    MutableSequence,
    Sequence,
)
from typing import Any, Final, Literal, Optional, Union

from .._core import Field, Oneof, table_of
from .conversions import own_type

# Gives the view class of a message class.
_ViewOf = Callable[[Any], Any] | None


class Hints(dict[str, Any]):
    """A class's `__annotations__`. Reading a value imports the user's types."""

    def __init__(self, written: Any, cls: Any, view_of: _ViewOf = None) -> None:
        super().__init__(written)
        self._cls = cls
        self._view_of = view_of

    def __getitem__(self, name: str) -> Any:
        written = super().__getitem__(name)
        target = table_of(self._cls).by_public.get(name)
        if target is None or target.attribute == name:
            return written
        hint = _hint(target, self._view_of)
        return Final[hint] if self._view_of else hint

    def __iter__(self) -> Iterator[str]:
        # With dict's own, `dict(hints)` would go round `__getitem__`.
        return super().__iter__()

    get: Any = Mapping.get
    items: Any = Mapping.items
    values: Any = Mapping.values


def _hint(target: Field | Oneof, view_of: _ViewOf) -> Any:
    # Checkers take a subscript of these for a type, which must not be computed.
    forms: Any = tuple, Literal, Union, Optional
    pair, literal, union, optional = forms
    if isinstance(target, Oneof):
        members = target.members.items()
        pairs = [pair[literal[name], _one(f, view_of)] for name, f in members]
        return union[(*pairs, None)]
    assert target.user_type is not None
    one = target.user_type.type
    if target.singular:
        return optional[one] if target.user_type.may_be_none else one
    forms = (Sequence, Mapping) if view_of else (MutableSequence, MutableMapping)
    if target.entry is None:
        return forms[0][one]
    return forms[1][own_type(target.entry.fields[0]), one]


def _one(field: Field, view_of: _ViewOf) -> Any:
    if field.user_type:
        return field.user_type.type
    return (
        view_of(field.cls) if view_of and field.kind == "message" else own_type(field)
    )
