"""A `FieldMask`'s paths: their fields, and copying by them."""

from __future__ import annotations

from typing import Any

from ..._core import (
    Error,
    Field,
    Table,
    brief,
    no_such_field,
    table_of,
    with_hint,
    within,
)
from ..message import Message


def resolve(paths: list[str], cls: type[Message]) -> list[list[Field]]:
    """The fields along each path."""
    routes = []
    for index, path in enumerate(paths):
        try:
            routes.append(_fields_along(path, table_of(cls)))
        except Error as error:
            failure = Error(f"in {brief(path, 200)}, {error._reason}")
            raise within(
                with_hint(failure, error._hint), "FieldMask", "paths", index
            ) from None
    return routes


def _fields_along(path: str, table: Table) -> list[Field]:
    route: list[Field] = []
    for name in path.split("."):
        if route:
            last = route[-1]
            if last.kind != "message" or not last.singular:
                raise Error(f"{last.name!r} is not a single message, so must come last")
            table = table_of(last.cls)
        if name not in table.by_name:
            raise no_such_field(table, name, table.by_name)
        route.append(table.by_name[name])
    return route


def move(route: list[Field], source: Any, target: Any) -> None:
    """Give `target` the very value that `source` has at the end of a route."""
    for field in route[:-1]:
        ours = getattr(target, field.attribute)
        theirs = getattr(source, field.attribute)
        if ours is None:
            if theirs is None:
                return
            setattr(target, field.attribute, ours := field.cls())
        source, target = theirs or field.cls(), ours
    setattr(target, route[-1].attribute, getattr(source, route[-1].attribute))
