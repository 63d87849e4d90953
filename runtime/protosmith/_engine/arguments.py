"""The errors for a constructor's arguments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

from .. import _upward
from .._core import Field, Oneof, Table, suggestion


def refuse_keyword(table: Table, name: str) -> NoReturn:
    hint = suggestion(name, table.by_public)
    raise TypeError(f"{table.name} has no field {name!r}{hint}")


def stored_keyword(table: Table, name: str, value: Any) -> tuple[str, Any]:
    """For a keyword that is no stored value's: the attribute and value that it gives."""
    if (target := table.by_public.get(name)) is None:
        refuse_keyword(table, name)
    convert = _upward.user_types.checked_stored
    return target.attribute, None if value is None else convert(target, value)


def refuse_rival_members(table: Table, given: Mapping[str, Any]) -> None:
    """Raise if keyword arguments give one oneof two values."""
    for oneof in table.oneofs:
        targets: list[Field | Oneof] = [oneof, *oneof.members.values()]
        rivals = [
            target.public
            for target in targets
            if given.get(target.public, given.get(target.attribute)) is not None
        ]
        if len(rivals) > 1:
            both = " and ".join(map(repr, rivals))
            raise ValueError(f"{table.name}.{oneof.name} holds one member, got {both}")


def refuse_positional(table: Table, args: object) -> NoReturn:
    raise TypeError(f"{table.name}() takes keyword arguments only")
