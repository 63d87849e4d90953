"""Between places in JSON text and routes of keys and indexes, to word errors."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ..._core import Field, Key, Step, Table, table_of
from ..names import derived, fields_by_json_key
from .forms import FORMS

# The closing quote is optional so that a string left open is scanned only once.
STRING = r'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(STRING + r'|[\[\]{},:]|[^\s\[\]{},:"]++', re.DOTALL)


def walk(text: str, end: int) -> Iterator[tuple[re.Match[str], list[Any], bool]]:
    """Each token before `end`, the route after it, and whether it is a key.

    The text must be valid as far as it is read. The route is one list, changed in place,
    and ends in None inside an object that awaits a key.
    """
    route: list[Any] = []
    for token in _TOKEN.finditer(text, 0, end):
        first = text[token.start()]
        is_key = first == '"' and route[-1:] == [None]
        if is_key:
            route[-1] = _key(token[0])
        elif first == ",":
            route[-1] = route[-1] + 1 if type(route[-1]) is int else None
        elif first in "]}":
            route.pop()
        yield token, route, is_key
        if first in "[{":
            route.append(0 if first == "[" else None)


def _key(token: str) -> Any:
    try:
        return json.loads(token)
    except ValueError:
        # The error being worded lies inside this key.
        return None


def index_of(text: str, wanted: list[Any], key: bool) -> int:
    """Where the value at a route starts, or its key. Of a repeated key, the last."""
    index = 0
    for token, route, is_key in walk(text, len(text)):
        if is_key == key and route == wanted and token[0] not in ",:]}":
            index = token.start()
    return index


def route_at(text: str, index: int) -> list[Any]:
    route: list[Any] = []
    for _, route, _ in walk(text, index):  # noqa: B007
        pass
    return route


def steps_along(table: Table, route: list[Any]) -> list[Step]:
    """The field path of a route, as far as names alone tell it."""
    steps: list[Step] = []
    keys = iter(route)
    for key in keys:
        field = derived(table, fields_by_json_key).get(key)
        if field is None or table.full_name in FORMS:
            break
        steps.append(field.name)
        if field.redacted:
            break
        if not field.singular and (inner := next(keys, None)) is not None:
            steps.append(inner if type(inner) is int else _map_key(field, inner))
        if field.kind != "message":
            break
        table = table_of(field.cls)
    return steps


def _map_key(field: Field, text: str) -> Key:
    """JSON puts numbers and bools in quotes, and a path does not."""
    is_text = field.entry is None or field.entry.fields[0].kind == "string"
    is_literal = re.fullmatch("true|false|0|-?[1-9][0-9]{0,19}", text)
    return Key(json.loads(text) if is_literal and not is_text else text)
