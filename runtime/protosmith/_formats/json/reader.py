"""A message from the objects of its ProtoJSON mapping."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, TypeVar

from ..._core import DecodeError, Field, Table, brief, table_of, within, within_any
from ..._engine import native
from ..._messages import Message
from ..dicts import DictReader
from ..names import derived, enum_members, fields_by_json_key
from ..reading import below, packed
from . import field_masks, scalars, times
from .forms import FORMS, is_dynamic, is_null_value
from .pruning import pruned
from .scalars import READERS, RepeatedKey, is_string, read_integer, read_string

_M = TypeVar("_M", bound=Message)


class JsonReader(DictReader[_M]):
    def read(self, data: Any, depth: int) -> _M:
        """The native engine goes first, so that a fault costs only its own place here."""
        # The engine would pass over what a subclass reads in its own way.
        if native and type(self) is JsonReader:
            trail: list[tuple[Any, int]] = []
            options = self.lookup.given_registry, depth, self.ignore_unknown
            message = native.trace_dict(self.root, data, *options, trail)
            if message is not None:
                return message
            if (part := pruned(data, trail)) is not data:
                self.read_whole(part, depth)
        return self.read_whole(data, depth)

    def read_whole(self, data: Any, depth: int) -> _M:
        return super().read(data, depth)

    def message(self, table: Table, data: Any, depth: int) -> Any:
        form = FORMS.get(table.full_name)
        if form is None:
            return self.fields(table, data, depth)
        return getattr(self, form)(table, data, depth)

    def mapping(self, given: Any) -> Mapping[Any, Any]:
        if type(given) is dict or isinstance(given, Mapping):
            return given
        if type(given) is RepeatedKey:
            error = DecodeError(f"the key {brief(given.key)} is given twice")
            raise self.bad_key(error, given.key)
        raise self.mismatch("an object", given)

    def mismatch(self, expected: str, given: Any) -> DecodeError:
        return scalars.mismatch(expected, given)

    def fields_by_key(self, table: Table) -> dict[str, Field]:
        return derived(table, fields_by_json_key)

    def takes_null(self, field: Field) -> bool:
        return field.singular and (is_dynamic(field) or is_null_value(field))

    def map_key(self, field: Field, given: Any) -> Any:
        if field.kind == "bool" and given in ("true", "false"):
            return given == "true"
        return self.scalar(field, given)

    def scalar(self, field: Field, given: Any) -> Any:
        return READERS[field.kind](field, given)

    def enum_name_or_number(self, field: Field, given: Any) -> str | int:
        if given is None and is_null_value(field):
            return 0
        if not is_string(given):
            is_number = isinstance(given, (str, float)) or hasattr(given, "__index__")
            if isinstance(given, bool) or not is_number:
                raise self.mismatch("an enum's name or number", given)
        elif given in enum_members(field.cls) or not given.lstrip("-").isdigit():
            return str.__str__(given)
        return read_integer(field, given)

    def timestamp(self, table: Table, data: Any, depth: int) -> Any:
        seconds, nanos = times.parse_timestamp(read_string(data))
        return table.cls(seconds=seconds, nanos=nanos)

    def duration(self, table: Table, data: Any, depth: int) -> Any:
        seconds, nanos = times.parse_duration(read_string(data))
        return table.cls(seconds=seconds, nanos=nanos)

    def field_mask(self, table: Table, data: Any, depth: int) -> Any:
        return table.cls(paths=field_masks.parse_paths(read_string(data)))

    def only_field(self, table: Table, data: Any, depth: int) -> Any:
        if data is None:
            raise DecodeError(f"null is not a {table.full_name}")
        return self._bare(table, table.fields[0], data, depth)

    def dynamic(self, table: Table, data: Any, depth: int) -> Any:
        if isinstance(data, float) and not math.isfinite(data):
            raise DecodeError(f"JSON has no number for {data}")
        return self._bare(table, table.by_name[_member_for(data)], data, depth)

    def _bare(self, table: Table, field: Field, data: Any, depth: int) -> Any:
        try:
            return table.cls(**{field.attribute: self.field(field, data, depth)})
        except DecodeError as error:
            raise within(error, field.name) from None

    def any(self, table: Table, data: Any, depth: int) -> Any:
        content = dict(self.mapping(data))
        if not content:
            return table.cls()
        if "@type" not in content:
            raise DecodeError('an Any needs the key "@type"')
        try:
            type_url = read_string(content.pop("@type"))
            cls = self.lookup.packed_class(type_url)
            if cls is None:
                raise self.lookup.no_packed_class(type_url, DecodeError)
        except DecodeError as error:
            raise self.under(error, "@type") from None
        payload = self._payload(table_of(cls), content, below(depth))
        return table.cls(type_url=type_url, value=packed(payload))

    def _payload(self, table: Table, content: dict[Any, Any], depth: int) -> Any:
        if table.full_name == "google.protobuf.Empty" and content == {"value": {}}:
            # Some runtimes count Empty among the types with a form of their own.
            return table.cls()
        if table.full_name not in FORMS:
            try:
                return self.message(table, content, depth)
            except DecodeError as error:
                raise within_any(error, table.full_name) from None
        for key in content:
            if key != "value" and not self.ignore_unknown:
                raise self.bad_key(self.mismatch('the key "value"', key), key)
        if "value" not in content:
            raise DecodeError(f'an Any that holds a {table.name} needs the key "value"')
        try:
            return self.message(table, content["value"], depth)
        except DecodeError as error:
            raise within_any(self.under(error, "value"), table.full_name) from None


def _member_for(data: Any) -> str:
    """The member of `Value` that holds a JSON value."""
    if data is None:
        return "null_value"
    if isinstance(data, bool):
        return "bool_value"
    if is_string(data):
        return "string_value"
    if isinstance(data, (list, tuple)):
        return "list_value"
    return (
        "struct_value" if isinstance(data, (Mapping, RepeatedKey)) else "number_value"
    )
