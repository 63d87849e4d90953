"""Fields from the text of a URL."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl

from .._core import Field, Table, brief, json_name, suggestion, table_of
from .._formats import json_keys
from ._wire import malformed

_BOOLS = {"true": True, "false": False, "True": True, "False": False}
_MOST_PARAMETERS = 10_000


def _spellings(table: Table) -> dict[str, tuple[Field, str]]:
    """By either name, each field and its key in JSON."""
    if _spellings not in table.derived:
        pairs = json_keys(table).items()
        by_name = {field.name: (field, key) for field, key in pairs}
        table.derived[_spellings] = by_name | {key: (f, key) for f, key in pairs}
    return table.derived[_spellings]  # type: ignore[no-any-return]


def key_of(table: Table, field: Field) -> str:
    return next(key for each, key in _spellings(table).values() if each is field)


def as_json(field: Field, text: str) -> Any:
    """The JSON value that a parameter stands for. Nearly all types take a string."""
    name = field.cls._declaration.full_name if field.kind == "message" else field.kind
    if name in ("bool", "google.protobuf.BoolValue"):
        return _BOOLS.get(text, text)
    return json_name(text) if name == "google.protobuf.FieldMask" else text


def from_query(
    table: Table, query: bytes, in_body: Sequence[Field], ignore_unknown: bool
) -> dict[str, Any]:
    """A query string as the JSON of a message, for `from_dict` to judge."""
    if query.count(b"&") >= _MOST_PARAMETERS:
        raise malformed(f"the query has more than {_MOST_PARAMETERS} parameters")
    given: dict[str, Any] = {}
    # The reader refuses the surrogates that stand for bad UTF-8, and names the field.
    text = query.decode(errors="surrogateescape")
    for name, value in parse_qsl(
        text, keep_blank_values=True, errors="surrogateescape"
    ):
        # Google's clients add system parameters, such as `$alt`.
        if name.startswith("$"):
            continue
        try:
            _add(given, table, name, value, in_body)
        except _Unbound as error:
            if not ignore_unknown:
                raise malformed(f"the query parameter {brief(name)} {error}") from None
    return given


class _Unbound(Exception):
    pass


def _add(
    given: dict[str, Any], table: Table, name: str, text: str, in_body: Sequence[Field]
) -> None:
    field, keys = _resolved(table, name, in_body)
    holder: Any = given
    for key in keys[:-1]:
        holder = holder.setdefault(key, {}) if isinstance(holder, dict) else None
    if not isinstance(holder, dict) or (keys[-1] in holder and not field.repeated):
        raise malformed(f"the query parameter {brief(name)} is given twice")
    if field.repeated:
        holder.setdefault(keys[-1], []).append(as_json(field, text))
    else:
        holder[keys[-1]] = as_json(field, text)


def _resolved(
    table: Table, name: str, in_body: Sequence[Field]
) -> tuple[Field, list[str]]:
    """The field that `a.b`, `map.key` or `map[key]` names, and the keys to its value."""
    dotted, bracket, subscript = name.partition("[")
    parts, keys = dotted.split("."), []
    for count, part in enumerate(parts, 1):
        known = _spellings(table)
        if part not in known:
            raise _Unbound(f"names no field of {table.name}{suggestion(part, known)}")
        field, key = known[part]
        if count == 1 and field in in_body:
            raise _Unbound("belongs in the body")
        keys.append(key)
        if field.entry is not None and count < len(parts):
            return field, [*keys, name.split(".", count)[-1]]
        if count < len(parts):
            if field.kind != "message" or field.repeated:
                raise _Unbound(f"goes on after {part}, which is not a single message")
            table = table_of(field.cls)
    if bracket and (field.entry is None or not subscript.endswith("]")):
        raise _Unbound("has a key, which only a map takes, as in labels[key]")
    return field, [*keys, subscript[:-1]] if bracket else keys
