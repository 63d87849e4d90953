"""What the native engine asks of the formats: their names, and the values it finds odd."""

from __future__ import annotations

import contextlib
import functools
import json
import sys
from collections.abc import Callable
from typing import Any, TypedDict

from ... import _upward
from ..._core import Enum, Field, Table, members_by_number, table_of, with_stack
from ..._messages import Extension, Message, Registry
from ..dicts import DictReader, is_plain_data, takes_none
from ..lookup import ANY
from ..names import enum_members, fields_by_json_key, json_keys, text_name
from ..reading import packed
from . import syntax
from .forms import FORMS, is_dynamic, is_null_value
from .reader import JsonReader

# In the order of Form in native/formats/formats.h, where that of a namesake comes next.
_FORMS = (None, "only_field", "dynamic", "timestamp", "duration", "field_mask", "any")
# In the order of Question in native/formats/appending.h.
_VALUE_OF_TEXT, _KEY_OF_TEXT, _VALUE_OF, _KEY_OF, _IS_EXTENSION = range(5)
# Lets the engine copy a short name with one fixed-size read.
_PADDING = bytes(32)


class _Spelling(TypedDict):
    string: str
    printed: bytes


class _EnumValue(TypedDict):
    number: int
    name: _Spelling


class _EnumNames(TypedDict):
    # In order, as unsigned numbers.
    values: list[_EnumValue]
    numbers: dict[bytes, int]
    is_null_value: bool


class _FieldNames(TypedDict):
    json_key: _Spelling
    schema_key: _Spelling
    text_label: _Spelling
    takes_null: bool
    takes_none: bool
    enum: _EnumNames | None


class _Names(TypedDict):
    """What native/formats/names.c reads. It holds no class, so it is on no cycle."""

    form: int
    extendable: bool
    has_ascii_keys: bool
    has_type_key: bool
    is_empty_type: bool
    is_plain_data: bool
    by_json_key: dict[bytes, int]
    by_name: dict[bytes, int]
    fields: list[_FieldNames]


def describe(table: Table, extension: Extension[Any, Any] | None) -> _Names:
    """The names of a message or map entry, or of the holder of `extension`."""
    keys = json_keys(table)
    if table.full_name == ANY:
        keys |= dict(zip(table.fields, ["@type"]))
    fields = [_field_names(f, keys[f], text_name(table, f)) for f in table.fields]
    if extension is not None:
        fields = [_field_names(field := extension._field, field.name, field.name)]
    indexes = {field: index for index, field in enumerate(table.fields)}
    return _Names(
        form=_form(table),
        extendable=bool(table.extension_ranges),
        has_ascii_keys=all(key.isascii() for key in keys.values()),
        has_type_key="@type" in keys.values() and table.full_name != ANY,
        is_empty_type=table.full_name == "google.protobuf.Empty" and not table.fields,
        is_plain_data=is_plain_data(table.cls),
        by_json_key={
            k.encode(): indexes[f] for k, f in fields_by_json_key(table).items()
        },
        by_name={field.name.encode(): index for field, index in indexes.items()},
        fields=fields,
    )


def _form(table: Table) -> int:
    form = FORMS.get(table.full_name)
    # The engine counts on these types' fields, and a schema's own copy may have others.
    if form and _shape(table) != _shape(table_of(getattr(_upward.wkt, table.name))):
        return len(_FORMS)
    return _FORMS.index(form)


def _shape(table: Table) -> list[object]:
    return [
        (f.number, f.name, f.kind, f.wire_type, f.repeated, f.has_presence, f.verified)
        + (f.closed, bool(f.oneof), f.entry and _shape(f.entry))
        for f in table.fields
    ]


def _field_names(field: Field, json_key: str, label: str) -> _FieldNames:
    return _FieldNames(
        json_key=_quoted(json_key, ":"),
        schema_key=_quoted(field.name, ":"),
        text_label=_Spelling(string=label, printed=label.encode() + _PADDING),
        takes_null=field.singular and (is_dynamic(field) or is_null_value(field)),
        takes_none=takes_none(field),
        enum=_enum_names(field) if field.kind == "enum" else None,
    )


def _enum_names(field: Field) -> _EnumNames:
    cls: type[Enum] = field.cls
    members = sorted(members_by_number(cls).values(), key=lambda member: member % 2**32)
    return _EnumNames(
        values=[_EnumValue(number=int(m), name=_quoted(m.proto_name)) for m in members],
        numbers={name.encode(): int(m) for name, m in enum_members(cls).items()},
        is_null_value=is_null_value(field),
    )


def _quoted(name: str, after: str = "") -> _Spelling:
    printed = json.dumps(name, ensure_ascii=False) + after
    # The engine knows a key at once if it is this very string, as a literal then is.
    return _Spelling(string=sys.intern(name), printed=printed.encode() + _PADDING)


class _DictParts(DictReader[Message]):
    """C goes into plain data, which `DictReader` hands to `from_python` whole."""

    def value(self, field: Field, given: Any, depth: int) -> Any:
        if is_plain_data(type(given)) and _is_in_plain_data(field):
            # The reader refuses a bad one in its own way.
            with contextlib.suppress(TypeError, ValueError):
                given = _upward.wkt.Value.from_python(given)
        return super().value(field, given, depth)


def _is_in_plain_data(field: Field) -> bool:
    [values] = table_of(_upward.wkt.ListValue).fields
    [fields] = table_of(_upward.wkt.Struct).fields
    assert fields.entry is not None
    return field in (values, fields, fields.entry.fields[1])


class PartReader:
    """Reads the parts of a dict that are not plain, such as a datetime or a numpy array."""

    def __init__(
        self,
        root: type[Message],
        registry: Registry | None,
        is_json: bool,
        ignore_unknown: bool,
    ) -> None:
        kind = JsonReader if is_json else _DictParts
        self._reader = kind(root, registry, ignore_unknown=ignore_unknown)

    def field(self, field: Field, given: Any, depth: int) -> Any:
        if field.kind != "message":
            return self._reader.field(field, given, depth)
        return with_stack(self._reader.field, field, given, depth)

    def value(self, field: Field, given: Any, depth: int) -> Any:
        return with_stack(self._reader.value, field, given, depth)


def answers(
    root: type[Message], registry: Registry | None, ignore_unknown: bool
) -> Callable[[int, Any, Any], object]:
    """Reads one odd JSON scalar or key for the engine, such as `1.0` for an integer.

    The subject is its field, or the table of a message that is written as a string. The
    answers are remembered, since a body that compresses well repeats its spellings.
    """
    reader = JsonReader(root, registry, ignore_unknown=ignore_unknown)

    @functools.lru_cache(1 << 14, typed=True)
    def answer(question: int, subject: Any, given: Any) -> object:
        if question == _IS_EXTENSION:
            key = given.decode(errors="surrogatepass")
            return reader.extension_for(subject, key) is not None
        if question in (_VALUE_OF_TEXT, _KEY_OF_TEXT):
            given = syntax.scalar(given)
        if isinstance(subject, Table):
            return packed(reader.message(subject, given, 0))
        if question in (_KEY_OF_TEXT, _KEY_OF):
            return reader.map_key(subject, given)
        value = reader.value(subject, given, 0)
        return value.encode() if isinstance(value, str) else value

    return answer


def is_registry(given: object) -> bool:
    return isinstance(given, Registry)
