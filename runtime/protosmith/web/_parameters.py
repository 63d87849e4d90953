"""Fields from the text of a URL."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import unquote

from .._core import (
    DEFAULT_DEPTH,
    DecodeError,
    EncodeError,
    Field,
    Table,
    brief,
    suggestion,
    table_of,
)
from .._formats import json_keys
from .._formats.json import FORMS, JsonReader
from .._openapi import reachable
from ._wire import malformed

_BOOLS = {"true": True, "false": False, "True": True, "False": False}
_AS_JSON_TEXT = {f"google.protobuf.{name}" for name in ("Struct", "ListValue", "Value")}
_MOST_PARAMETERS = 10_000


class SentMask(NamedTuple):
    # From the request to the mask: each field, with an index or a key if it has them.
    route: tuple[tuple[Field, int | str | None], ...]
    texts: list[str]
    # One text with commas, as in JSON, or else a text for each path.
    is_joined: bool


def spellings(table: Table) -> dict[str, tuple[Field, str]]:
    """By either name, each field and its key in JSON."""
    if spellings not in table.derived:
        pairs = json_keys(table).items()
        by_name = {field.name: (field, key) for field, key in pairs}
        table.derived[spellings] = by_name | {key: (f, key) for f, key in pairs}
    return table.derived[spellings]  # type: ignore[no-any-return]


def key_of(table: Table, field: Field) -> str:
    if key_of not in table.derived:
        table.derived[key_of] = json_keys(table)
    return table.derived[key_of][field]  # type: ignore[no-any-return]


def map_key(field: Field, text: str) -> str | int:
    """The key that the JSON reader made of a text."""
    assert field.entry is not None
    kind = field.entry.fields[0].kind
    if kind in ("string", "bool"):
        return text if kind == "string" else text == "true"
    # JSON has many ways to write one integer, and zero may have any exponent.
    return int(Decimal(text)) if text.lower().partition("e")[0].strip("+-0.") else 0


def up_to_secret(table: Table, path: str) -> str | None:
    """The start of a path that may go on to a key below a `debug_redact` field."""
    known = (pair for each in reachable(table) for pair in spellings(each).items())
    secrets = "|".join(re.escape(name) for name, (field, _) in known if field.redacted)
    found = secrets and re.search(rf"\b(?:{secrets})(?=[.\[])", path)
    return path[: found.end()] if found else None


def _type_name(field: Field) -> str:
    return field.cls._declaration.full_name if field.kind == "message" else field.kind


def is_mask(field: Field) -> bool:
    return _type_name(field) == "google.protobuf.FieldMask"


def _as_json(field: Field, text: str) -> Any:
    """The JSON value that a parameter stands for. Nearly all types take a string."""
    name = _type_name(field)
    if name in ("bool", "google.protobuf.BoolValue"):
        return _BOOLS.get(text, text)
    if name in _AS_JSON_TEXT:
        # A Value takes other text as a string, and the other two refuse it.
        with contextlib.suppress(ValueError):
            return field.cls.from_json(text.encode()).to_dict(json=True)
    return text


class ByField(dict[str, Any]):
    """The fields of a well-known type, which JSON would give in another form."""


class _Reader(JsonReader[Any]):
    def message(self, table: Table, data: Any, depth: int) -> Any:
        if not isinstance(data, ByField):
            return super().message(table, data, depth)
        message = self.fields(table, data, depth)
        if FORMS[table.full_name] in ("timestamp", "duration"):
            try:
                message.to_json()
            except EncodeError as error:
                raise DecodeError(error._bare_reason()) from None
        return message


class Parameters:
    """Values from a URL as the JSON of a message, for the JSON reader to judge."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._is_plain = table.full_name not in FORMS
        self.given: dict[str, Any] = {} if self._is_plain else ByField()
        # These are empty in `given`.
        self.masks: list[SentMask] = []

    def message(self, cls: Any, reading: dict[str, Any]) -> Any:
        if self._is_plain:
            return cls.from_dict(self.given, json=True, **reading)
        lenient = reading.get("ignore_unknown", False)
        reader = _Reader(cls, reading.get("registry"), ignore_unknown=lenient)
        return reader.read(self.given, DEFAULT_DEPTH)

    def add_query(self, query: bytes, in_body: Sequence[Field], lenient: bool) -> None:
        if query.count(b"&") >= _MOST_PARAMETERS:
            raise malformed(f"the query has more than {_MOST_PARAMETERS} parameters")
        # The reader refuses the surrogates that stand for bad UTF-8, and names the field.
        text = query.decode(errors="surrogateescape")
        for pair in filter(None, text.replace("+", " ").split("&")):
            name, _, value = pair.partition("=")
            if "%" in pair:
                name = unquote(name, errors="surrogateescape")
                value = unquote(value, errors="surrogateescape")
            try:
                fields, key = _resolved(self._table, name)
                if fields[0] in in_body:
                    raise _Unbound("belongs in the body")
            except _Unbound as error:
                # Google's clients add system parameters, such as `$alt`.
                if lenient or (name.startswith("$") and error.known is not None):
                    continue
                raise self._refusal(name, error) from None
            if not self.add(fields, value, key):
                raise self._refusal(name, "is given twice")

    def _refusal(self, name: str, reason: object) -> Exception:
        name = up_to_secret(self._table, name) or name
        return malformed(f"the query parameter {brief(name)} {reason}")

    def add(self, fields: list[Field], text: str, entry: str | None = None) -> bool:
        """False if the field already has a value."""
        *above, last = fields
        table, holder = self._table, self.given
        for field in above:
            key, table = key_of(table, field), table_of(field.cls)
            if is_mask(field):
                return self._add_path(holder, key, above, text)
            kind = ByField if table.full_name in FORMS else dict
            self._is_plain &= kind is dict
            holder = holder.setdefault(key, kind())
            if type(holder) is not kind:
                return False
        key = key_of(table, last)
        value = text if last.kind == "string" else _as_json(last, text)
        if entry is not None:
            key, holder = entry, holder.setdefault(key, {})
        if last.kind == "message" and is_mask(last):
            index = len(holder.get(key, ())) if last.repeated else entry
            route = (*((field, None) for field in above), (last, index))
            self.masks.append(SentMask(route, [text], is_joined=True))
            value = ""
        if last.repeated:
            holder.setdefault(key, []).append(value)
        elif isinstance(holder, dict) and key not in holder:
            holder[key] = value
        else:
            return False
        return True

    def _add_path(
        self, holder: dict[str, Any], key: str, fields: list[Field], path: str
    ) -> bool:
        """One value of `mask.paths`."""
        if key not in holder:
            holder[key] = _Paths()
            route = tuple((field, None) for field in fields)
            self.masks.append(SentMask(route, holder[key].texts, is_joined=False))
            self._is_plain = False
        if type(holder[key]) is not _Paths:
            return False
        holder[key].texts.append(path)
        return True


class _Paths(ByField):
    """An empty mask, beside the paths that are to fill it."""

    def __init__(self) -> None:
        self.texts: list[str] = []


class _Unbound(Exception):
    def __init__(self, reason: str, part: str = "", known: Any = None) -> None:
        self.reason, self.part, self.known = reason, part, known

    def __str__(self) -> str:
        # Finding the nearest name is too slow to do for each parameter that is skipped.
        return self.reason + suggestion(self.part, self.known or ())


def parameter_name(table: Table, fields: Sequence[Field]) -> str | None:
    """The name of the query parameter that reaches the last field, if any does."""
    tables = [table, *(table_of(field.cls) for field in fields[:-1])]
    for parts in map(key_of, tables, fields), (field.name for field in fields):
        with contextlib.suppress(_Unbound):
            if _resolved(table, name := ".".join(parts)) == (list(fields), None):
                return name
    return None


def _resolved(table: Table, name: str) -> tuple[list[Field], str | None]:
    """The fields that `a.b`, `map.key` or `map[key]` leads along, and the map's key."""
    if name.isidentifier() and (found := spellings(table).get(name)):
        return [found[0]], None
    try:
        return _follow(table, name, odd_keys=False)
    except _Unbound:
        return _follow(table, name, odd_keys=True)


def _follow(table: Table, name: str, odd_keys: bool) -> tuple[list[Field], str | None]:
    fields: list[Field] = []
    while len(fields) <= DEFAULT_DEPTH:
        known = spellings(table)
        part = name.partition(".")[0].partition("[")[0]
        for key in _odd_keys(table) if odd_keys else ():
            if name.startswith(key) and name[len(key) : len(key) + 1] in ".[":
                part = key
                break
        if part not in known:
            raise _Unbound(f"names no field of {table.name}", part, known)
        field, rest = known[part][0], name[len(part) :]
        fields.append(field)
        if not rest:
            return fields, None
        if rest[0] == "[":
            if field.entry is None or rest[-1] != "]":
                raise _Unbound("has a key, which only a map takes, as in labels[key]")
            return fields, rest[1:-1]
        if field.entry is not None:
            return fields, rest[1:]
        if field.kind != "message" or field.repeated:
            raise _Unbound(f"goes on after {part}, which is not a single message")
        table, name = table_of(field.cls), rest[1:]
    raise _Unbound(f"nests more than {DEFAULT_DEPTH} levels deep")


def _odd_keys(table: Table) -> list[str]:
    """The JSON names that hold a parameter's own punctuation, longest first."""
    if _odd_keys not in table.derived:
        odd = [key for key in spellings(table) if "." in key or "[" in key]
        table.derived[_odd_keys] = sorted(odd, key=len, reverse=True)
    return table.derived[_odd_keys]  # type: ignore[no-any-return]
