"""A message from text format.

Methods take the index of their first token, and return the index after their last.
"""

from __future__ import annotations

from typing import Any, NamedTuple, TypeVar

from ..._core import (
    Buffer,
    DecodeError,
    Error,
    Field,
    Key,
    Table,
    conceal,
    no_such_field,
    table_of,
    with_stack,
    within,
    within_any,
    within_field,
)
from ..._messages import Message, Registry, as_instance
from ..input_text import as_text, placed
from ..lookup import ANY, Lookup
from ..names import derived, enum_member, no_such_member, text_name
from ..reading import add_extensions, packed, repeat_error
from . import tokens as syntax
from .scalars import READERS, as_string, unexpected
from .tokens import QUOTES, SEPARATORS, at, expected, opening

_M = TypeVar("_M", bound=Message)

# What a message has so far: its fields by attribute, or its extensions by their objects.
_Values = dict[Any, Any]

_AFTER_SECRET = "what follows the value of a debug_redact field is not a field"


class _Draft(NamedTuple):
    """A singular message that is built with its parent, since more of it may follow."""

    table: Table
    values: _Values
    extensions: _Values


def from_text(
    cls: type[_M],
    source: str | Buffer,
    registry: Registry | None,
    depth: int,
    *,
    ignore_unknown: bool,
    merge: bool = False,
) -> _M:
    table = table_of(cls)
    try:
        text = as_text(source)
        lookup = Lookup(cls, registry)
        reader = _Reader(syntax.tokenize(text), lookup, ignore_unknown, merge)
        return as_instance(cls, with_stack(reader.message, table, 0, "", depth)[0])
    except DecodeError as error:
        if error.offset is not None:
            placed(error, text, syntax.index_of(text, error.offset))
        raise within(error, table.name).with_traceback(None) from None


def _fields_by_name(table: Table) -> dict[str, Field]:
    return {**{text_name(table, f): f for f in table.fields}, **table.by_name}


class _Reader:
    def __init__(
        self, tokens: list[str], lookup: Lookup, ignore_unknown: bool, merge: bool
    ) -> None:
        self.tokens = tokens
        self.lookup = lookup
        self.ignore_unknown = ignore_unknown
        self.merge = merge
        # Where the last secret ended. One that is badly quoted goes on from there.
        self.secret_end = -2

    def message(self, table: Table, i: int, closer: str, depth: int) -> tuple[Any, int]:
        values: _Values = {}
        extensions: _Values = {}
        i = self._fields(table, values, extensions, i, closer, depth)
        return self._build(table, values, extensions), i

    def _build(self, table: Table, values: _Values, extensions: _Values) -> Any:
        if self.merge:
            self._build_drafts(values)
            self._build_drafts(extensions)
        if self.ignore_unknown:
            values = _without_ignored(values)
            extensions = _without_ignored(extensions)
        message = table.cls(**values)
        if extensions:
            add_extensions(message, extensions)
        return message

    def _build_drafts(self, values: _Values) -> None:
        for key, value in values.items():
            if type(value) is _Draft:
                values[key] = self._build(value.table, value.values, value.extensions)

    def _fields(
        self,
        table: Table,
        values: _Values,
        extensions: _Values,
        i: int,
        closer: str,
        depth: int,
    ) -> int:
        tokens = self.tokens
        known = table.derived.get(_fields_by_name) or derived(table, _fields_by_name)
        chosen: dict[object, Field] = {}
        while (name := tokens[i]) != closer:
            field = known.get(name)
            if field is None:
                if name == "[":
                    i = self._bracketed(table, values, extensions, i, depth)
                else:
                    i = self._unknown(table, i, closer, depth)
            else:
                if field.oneof and self.merge:
                    _displace_others(field, values)
                elif field.oneof and chosen.setdefault(field.oneof, field) is not field:
                    error = at(repeat_error(chosen[field.oneof], field), i)
                    raise within(error, field.name)
                i = self._field(field, values, field.attribute, i, i + 1, depth)
                if field.redacted:
                    self.secret_end = i
            if tokens[i] in SEPARATORS:
                i += 1
        return i + 1

    def _unknown(self, table: Table, i: int, closer: str, depth: int) -> int:
        name = self.tokens[i]
        try:
            if not syntax.WORD.fullmatch(name):
                raise syntax.not_a_name(self.tokens, i, closer)
            if not self.ignore_unknown and name not in table.reserved_names:
                raise at(no_such_field(table, name, derived(table, _fields_by_name)), i)
            return syntax.skip_field(self.tokens, i + 1, depth)
        except DecodeError as error:
            raise self._discreetly(error, i) from None

    def _discreetly(self, error: DecodeError, i: int) -> Error:
        """The error about a name at `i`, which may really be the rest of a secret."""
        start = i - (self.tokens[i - 1] in SEPARATORS)
        is_suspect = start == self.secret_end and self.tokens[i]
        return conceal(error, _AFTER_SECRET) if is_suspect else error

    def _bracketed(
        self, table: Table, values: _Values, extensions: _Values, start: int, depth: int
    ) -> int:
        try:
            name, i = syntax.bracketed_name(self.tokens, start)
        except DecodeError as error:
            raise self._discreetly(error, start) from None
        if table.full_name == ANY and "/" in name:
            return self._expanded_any(values, name, start, i, depth)
        extension = self.lookup.extension_named(table, name)
        if extension is not None:
            i = self._field(extension._field, extensions, extension, start, i, depth)
            if extension._field.redacted:
                self.secret_end = i
            return i
        if not self.ignore_unknown:
            missing = at(self.lookup.no_extension(table, name), start)
            raise self._discreetly(missing, start)
        return syntax.skip_field(self.tokens, i, depth)

    def _expanded_any(
        self, values: _Values, url: str, start: int, i: int, depth: int
    ) -> int:
        if values and not self.merge:
            raise DecodeError("an Any holds one value", offset=start)
        cls = self.lookup.packed_class(url)
        if cls is None:
            raise at(self.lookup.no_packed_class(url, DecodeError), start)
        i += self.tokens[i] == ":"
        closer = opening(self.tokens, i, depth)
        try:
            payload, i = self.message(table_of(cls), i + 1, closer, depth - 1)
        except DecodeError as error:
            raise within_any(error, cls._declaration.full_name) from None
        values.update(type_url=url, value=packed(payload))
        return i

    def _field(
        self, field: Field, values: _Values, key: object, start: int, i: int, depth: int
    ) -> int:
        """Read what follows a field's name, which is at `start`, into `values[key]`."""
        tokens = self.tokens
        try:
            if tokens[i] == ":":
                i += 1
            elif field.kind != "message" and field.entry is None:
                raise expected("':'", tokens, i)
            if field.singular:
                if self.merge:
                    return self._merged(field, values, key, i, depth)
                # Google's parsers cannot tell a zero without presence from nothing.
                if key in values and (field.has_presence or values[key]):
                    raise at(repeat_error(field, field), start)
                values[key], i = self._value(field, i, depth)
                return i
            target = values.get(key)
            if target is None:
                target = values[key] = [] if field.repeated else {}
            add = self._element if field.repeated else self._entry
            if tokens[i] != "[":
                return add(field, target, i, depth)
            i += 1
            while tokens[i] != "]":
                i = syntax.next_element(tokens, add(field, target, i, depth))
            return i + 1
        except DecodeError as error:
            raise within_field(error, field) from None

    def _merged(
        self, field: Field, values: _Values, key: object, i: int, depth: int
    ) -> int:
        if field.kind != "message":
            value, i = self._value(field, i, depth)
            if value is not None or key not in values:
                values[key] = value
            return i
        closer = opening(self.tokens, i, depth)
        table, own, extensions = values.setdefault(
            key, _Draft(table_of(field.cls), {}, {})
        )
        return self._fields(table, own, extensions, i + 1, closer, depth - 1)

    def _element(self, field: Field, target: Any, i: int, depth: int) -> int:
        try:
            value, i = self._value(field, i, depth)
        except DecodeError as error:
            raise within(error, len(target)) from None
        if value is not None:
            target.append(value)
        return i

    def _entry(self, field: Field, target: Any, i: int, depth: int) -> int:
        assert field.entry is not None
        key_field, value_field = field.entry.fields
        entry: _Values = {}
        closer = opening(self.tokens, i, depth)
        try:
            i = self._fields(field.entry, entry, {}, i + 1, closer, depth - 1)
        except DecodeError as error:
            if error._starts_at("value") and "key" in entry:
                error._replace_steps(1, Key(entry["key"]))
            raise
        if self.merge:
            self._build_drafts(entry)
        if "value" not in entry:
            is_message = field.kind == "message"
            entry["value"] = field.cls() if is_message else value_field.default
        if entry["value"] is not None:
            target[entry.get("key", key_field.default)] = entry["value"]
        return i

    def _value(self, field: Field, i: int, depth: int) -> tuple[Any, int]:
        """One value, or None for an enum's unknown one that is to be left out."""
        tokens, kind = self.tokens, field.kind
        if kind == "message":
            closer = opening(tokens, i, depth)
            return self.message(table_of(field.cls), i + 1, closer, depth - 1)
        if kind == "string":
            return self._string(field, i)
        if kind == "bytes":
            return syntax.literal(tokens, i)
        token, end = tokens[i], i + 1
        if token == "-":
            token, end = token + tokens[end], end + 1
        try:
            if kind == "enum":
                return self._enum(field, token), end
            return READERS[kind](token), end
        except DecodeError as error:
            raise at(error, i) from None

    def _string(self, field: Field, i: int) -> tuple[str, int]:
        token = self.tokens[i]
        is_plain = token.isascii() and "\\" not in token and len(token) > 1
        if is_plain and token[0] == token[-1] == '"':
            if self.tokens[i + 1][:1] not in QUOTES:
                return token[1:-1], i + 1
        data, end = syntax.literal(self.tokens, i)
        try:
            return as_string(field, data), end
        except DecodeError as error:
            raise at(error, i) from None

    def _enum(self, field: Field, token: str) -> Any:
        wanted: str | int = token
        if not token.isidentifier():
            if not token.removeprefix("-")[:1].isdigit():
                raise unexpected("an enum's name or number", token)
            wanted = READERS["enum"](token)
        member = enum_member(field.cls, wanted)
        if member is None and not self.ignore_unknown:
            raise no_such_member(field.cls, wanted)
        return member


def _displace_others(member: Field, values: _Values) -> None:
    assert member.oneof is not None
    for other in member.oneof.members.values():
        if other is not member:
            values.pop(other.attribute, None)


def _without_ignored(values: _Values) -> _Values:
    return {key: value for key, value in values.items() if value is not None}
