"""The errors for a constructor's arguments."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

from .._core import Table, suggestion


def refuse_keyword(table: Table, name: str) -> NoReturn:
    hint = suggestion(name, table.by_attribute)
    raise TypeError(f"{table.name} has no field {name!r}{hint}")


def refuse_rival_members(table: Table, given: Mapping[str, Any]) -> None:
    """Raise if keyword arguments give one oneof two values."""
    for oneof in table.oneofs:
        names = [oneof.attribute, *(m.attribute for m in oneof.members.values())]
        rivals = [name for name in names if given.get(name) is not None]
        if len(rivals) > 1:
            both = " and ".join(map(repr, rivals))
            raise ValueError(f"{table.name}.{oneof.name} holds one member, got {both}")


def refuse_positional(table: Table, args: object) -> NoReturn:
    raise TypeError(f"{table.name}() takes keyword arguments only")
