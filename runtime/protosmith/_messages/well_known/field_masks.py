"""A `FieldMask`'s paths: their JSON string, their fields, and copying by them."""

from __future__ import annotations

import re
from typing import Any

from .._errors import DecodeError, EncodeError, Error, brief, within
from .._message import Message
from .._table import Field, Table, json_name, table_of
from .names import no_such_field

_CAPITAL = re.compile("[A-Z]")


def _snake_case(path: str) -> str:
    return _CAPITAL.sub(lambda capital: "_" + capital[0].lower(), path)


def format_paths(paths: list[str]) -> str:
    for index, path in enumerate(paths):
        if not path or "," in path or _snake_case(json_name(path)) != path:
            error = EncodeError(f"{brief(path)} would not read back from camel case")
            raise within(error, "paths", index)
    return ",".join(map(json_name, paths))


def parse_paths(text: str) -> list[str]:
    if "_" in text:
        raise DecodeError(f"expected paths in camel case, got {brief(text)}")
    return [path for path in _snake_case(text).split(",") if path]


def resolve(paths: list[str], cls: type[Message]) -> list[list[Field]]:
    """The fields along each path."""
    routes = []
    for index, path in enumerate(paths):
        try:
            routes.append(_fields_along(path, table_of(cls)))
        except Error as error:
            failure = Error(f"in {brief(path, 200)}, {error._reason}")
            raise within(failure, "FieldMask", "paths", index) from None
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
