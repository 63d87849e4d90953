"""A message as the objects of its ProtoJSON mapping. `document` states the rules."""

from __future__ import annotations

import math
from typing import Any

from ..._core import (
    DecodeError,
    EncodeError,
    Field,
    Table,
    plain_elements,
    table_of,
    within,
    within_any,
)
from ..._messages import Message
from ..dicts import DictWriter
from ..names import derived, json_keys
from ..writing import below, unreadable
from . import field_masks, times
from .forms import FORMS, is_null_value
from .scalars import WRITERS, write_string


class JsonWriter(DictWriter):
    def message(self, message: Message, depth: int) -> Any:
        form = FORMS.get(message._declaration.full_name)
        if form is None:
            return super().message(message, depth)
        return getattr(self, form)(table_of(type(message)), message, depth)

    def keys(self, table: Table) -> dict[Field, str]:
        return {} if self.schema_names else derived(table, json_keys)

    def map_key(self, key: Any) -> str:
        return write_string(key) if isinstance(key, str) else str(key).lower()

    def scalar(self, field: Field, value: Any) -> Any:
        if field.kind != "enum":
            return WRITERS[field.kind](value)
        if is_null_value(field):
            return None
        if self.enums_as_numbers or not value.is_known:
            return int(value)
        return value.proto_name

    def timestamp(self, table: Table, message: Any, depth: int) -> str:
        return times.format_timestamp(message.seconds, message.nanos)

    def duration(self, table: Table, message: Any, depth: int) -> str:
        return times.format_duration(message.seconds, message.nanos)

    def field_mask(self, table: Table, message: Any, depth: int) -> str:
        try:
            paths = plain_elements(table.fields[0], message.paths)
        except EncodeError as error:
            raise within(error, "paths") from None
        return field_masks.format_paths(paths)

    def dynamic(self, table: Table, message: Any, depth: int) -> Any:
        if message.kind is None:
            return None
        name, value = message.kind
        if name != "number_value":
            return self.bare(table.by_name[name], value, depth)
        if not math.isfinite(value):
            # As a string it would read back as a `string_value`.
            raise within(EncodeError(f"JSON has no number for {value}"), name)
        is_whole = value.is_integer() and abs(value) < 1e16 and repr(value) != "-0.0"
        return int(value) if is_whole else value

    def any(self, table: Table, message: Any, depth: int) -> dict[str, Any]:
        type_url = message.type_url
        if not type_url and not message.value:
            return {}
        cls = self.lookup.packed_class(type_url)
        if cls is None:
            raise self.lookup.no_packed_class(type_url, EncodeError)
        depth = below(depth)
        try:
            payload = self.unpacker.content(message, cls, depth)
        except DecodeError as error:
            raise unreadable(error) from None
        try:
            content = self.message(payload, depth)
        except EncodeError as error:
            raise within_any(error, cls._declaration.full_name) from None
        if cls._declaration.full_name in FORMS:
            content = {"value": content}
        return {"@type": type_url, **content}
