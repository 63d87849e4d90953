"""JSON by the native engine where it can, and by the reference in `document` otherwise.

The engine goes between wire bytes and text. It takes its names from `describe`, and hands
back the rare messages: `Any`, `FieldMask` and those with extensions.
"""

from __future__ import annotations

import json
from typing import Any, TypeVar

from ..._core import DEPTH_CEILING, Buffer, Field, Table, members_by_number
from ..._engine import engine, native
from ..._messages import Message, Registry, registry_around
from ..names import enum_members, fields_by_json_key, json_keys
from ..reading import packed
from . import document
from .forms import FORMS, is_dynamic, is_null_value
from .reader import JsonReader
from .writer import JsonWriter

_M = TypeVar("_M", bound=Message)

# In the order of JsonForm in native/json/json.h, where any other form comes next.
_FORMS = (None, "only_field", "dynamic", "timestamp", "duration")
# Lets the engine copy a short name with one fixed-size read.
_PADDING = bytes(32)
_MOST_SMALL_NAMES = 1024
_WIDEST_INDENT = 64


def _suits_c(registry: object) -> bool:
    return native is not None and (registry is None or isinstance(registry, Registry))


def to_json(
    message: Message,
    registry: Registry | None,
    depth: int,
    indent: int | None,
    *flags: bool,
) -> str:
    """The flags are `print_defaults`, `schema_names` and `enums_as_numbers`."""
    text = None
    if _suits_c(registry) and (indent is None or indent in range(_WIDEST_INDENT)):
        spaces = -1 if indent is None else indent
        text = native.try_to_json(message, registry, depth, spaces, *flags)
    return text or _by_reference(message, registry, depth, indent, *flags)


def _by_reference(
    message: Message,
    registry: Registry | None,
    depth: int,
    indent: int | None,
    *flags: bool,
) -> str:
    options = zip(("print_defaults", "schema_names", "enums_as_numbers"), flags)
    return document.to_json(message, registry, depth, indent=indent, **dict(options))


def from_json(
    cls: type[_M],
    text: str | Buffer,
    registry: Registry | None,
    depth: int,
    *,
    ignore_unknown: bool,
) -> _M:
    message: _M | None = None
    if _suits_c(registry):
        message = native.try_from_json(cls, text, registry, depth, ignore_unknown)
    if message is not None:
        return message
    return document.from_json(cls, text, registry, depth, ignore_unknown=ignore_unknown)


def to_dict(
    message: Message, registry: Registry | None, depth: int, *flags: bool
) -> Any:
    """The flags are `print_defaults`, `schema_names` and `enums_as_numbers`."""
    return JsonWriter(message, registry, *flags).write(depth)


def from_dict(
    cls: type[_M],
    data: object,
    registry: Registry | None,
    depth: int,
    ignore_unknown: bool,
) -> _M:
    return JsonReader(cls, registry, ignore_unknown=ignore_unknown).read(data, depth)


def describe(table: Table) -> tuple[Any, ...]:
    """The tuple that fill_json in native/json/table.c reads."""
    keys = json_keys(table)
    positions = {field: index for index, field in enumerate(table.fields)}
    indexes = {k.encode(): positions[f] for k, f in fields_by_json_key(table).items()}
    rows = tuple(_describe_field(field, keys[field]) for field in table.fields)
    is_ascii = all(key.isascii() for key in keys.values())
    return _form(table), bool(table.extension_ranges), is_ascii, indexes, rows


def _form(table: Table) -> int:
    form = FORMS.get(table.full_name)
    # The engine counts on these types' fields, so a schema's own copy is not one of them.
    if form is None or table.cls.__module__.startswith("protosmith.wkt."):
        if form in _FORMS:
            return _FORMS.index(form)
    return len(_FORMS)


def _describe_field(field: Field, key: str) -> tuple[Any, ...]:
    names, numbers = {}, {}
    if field.kind == "enum":
        members = members_by_number(field.cls)
        names = {number: _quoted(m.proto_name) for number, m in members.items()}
        numbers = {n.encode(): int(m) for n, m in enum_members(field.cls).items()}
    small_count = 1 + max((n for n in names if n < _MOST_SMALL_NAMES), default=-1)
    return (
        *(_quoted(key, ":"), _quoted(field.name, ":")),
        is_null_value(field),
        field.singular and (is_dynamic(field) or is_null_value(field)),
        *(tuple(map(names.get, range(small_count))), names, numbers),
    )


def _quoted(name: str, after: str = "") -> bytes:
    return (json.dumps(name, ensure_ascii=False) + after).encode() + _PADDING


def rare_to_json(
    root: type[Message],
    registry: Registry | None,
    cls: type[Message],
    records: bytes,
    depth: int,
    indent: int,
    level: int,
    *flags: bool,
) -> bytes:
    """The text of one message that stands `level` indents deep."""
    message = engine.decode(cls, records, DEPTH_CEILING)
    registry = registry or registry_around(root)
    text = _by_reference(
        message, registry, depth, None if indent < 0 else indent, *flags
    )
    return text.replace("\n", "\n" + " " * (indent * level)).encode()


def rare_from_json(
    root: type[Message],
    registry: Registry | None,
    cls: type[Message],
    text: str,
    depth: int,
    ignore_unknown: bool,
) -> bytes:
    registry = registry or registry_around(root)
    return packed(
        document.from_json(cls, text, registry, depth, ignore_unknown=ignore_unknown)
    )
