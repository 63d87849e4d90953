"""A message from nested dicts of native values. The JSON reader refines this walk."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any, Generic, TypeVar

from ..._core import (
    DecodeError,
    EncodeError,
    Error,
    Field,
    Key,
    Step,
    Table,
    is_any_message,
    is_iterable,
    member_named,
    no_such_field,
    table_of,
    with_stack,
    within,
    within_field,
    wrong_type,
)
from ..._engine import engine
from ..._messages import Extension, Message, Registry, as_instance
from ..lookup import Lookup
from ..names import enum_member, no_such_member
from ..reading import (
    Members,
    Tail,
    add_extensions,
    as_decode_error,
    below,
    converted,
    repeat_error,
)
from .plain_data import is_plain_data, takes_none

_M = TypeVar("_M", bound=Message)


class DictReader(Generic[_M]):
    """Methods that read a value return None for one that is to be left out."""

    def __init__(
        self, root: type[_M], registry: Registry | None, *, ignore_unknown: bool
    ) -> None:
        self.root = root
        self.lookup = Lookup(root, registry)
        self.ignore_unknown = ignore_unknown
        # After an error: the input's own keys and indexes that lead to it, and whether
        # the last key is at fault, rather than its value.
        self.route: list[Any] = []
        self.key_at_fault = False

    def read(self, data: Any, depth: int) -> _M:
        table = table_of(self.root)
        try:
            return as_instance(self.root, with_stack(self.message, table, data, depth))
        except DecodeError as error:
            raise within(error, table.name).with_traceback(None) from None

    def under(self, error: Error, key: Any, *steps: Step) -> Error:
        """Note that an error lies under `key` of the input, and `steps` of the schema."""
        self.route.insert(0, key)
        return within(error, *steps)

    def bad_key(self, error: Error, key: Any, *steps: Step) -> Error:
        self.key_at_fault = True
        return self.under(error, key, *steps)

    def message(self, table: Table, data: Any, depth: int) -> Any:
        is_mapping = type(data) is dict or (
            isinstance(data, Mapping) and not is_any_message(data)
        )
        if is_mapping and not is_plain_data(table.cls):
            return self.fields(table, data, depth)
        return _from_value(table, data, depth)

    def fields(self, table: Table, data: Any, depth: int) -> Any:
        """A message from a mapping of its fields."""
        known = self.fields_by_key(table)
        values: dict[str, Any] = {}
        extensions: dict[Extension[Any, Any], Any] = {}
        taken: dict[object, Field] = {}
        for key, given in self.mapping(data).items():
            field = known.get(key)
            extension = None if field else self.extension_for(table, key)
            if extension is not None:
                field = extension._field
            if field is None:
                continue
            if field in taken:
                raise self.bad_key(within_field(repeat_error(field, field), field), key)
            taken[field] = field
            try:
                value = self.field(field, given, depth)
            except DecodeError as error:
                raise self.under(within_field(error, field), key) from None
            if value is None:
                continue
            if field.oneof and taken.setdefault(field.oneof, field) is not field:
                rival = repeat_error(taken[field.oneof], field)
                raise self.bad_key(within_field(rival, field), key)
            if extension is None:
                values[field.attribute] = value
            else:
                extensions[extension] = value
        message = table.cls(**values)
        if extensions:
            add_extensions(message, extensions)
        return message

    def extension_for(self, table: Table, key: Any) -> Extension[Any, Any] | None:
        """What a key that is no field's stands for, or None if it may be ignored."""
        if not isinstance(key, str):
            raise self.mismatch("a field's name as a key", key)
        bracketed = key.startswith("[") and key.endswith("]")
        found = self.lookup.extension_named(table, key[1:-1]) if bracketed else None
        if found is not None or self.ignore_unknown:
            return found
        if bracketed:
            raise self.bad_key(self.lookup.no_extension(table, key[1:-1]), key)
        raise self.bad_key(no_such_field(table, key, self.fields_by_key(table)), key)

    def field(self, field: Field, given: Any, depth: int) -> Any:
        if given is None and not self.takes_null(field):
            return None
        if field.singular:
            return self.value(field, given, depth)
        if field.repeated:
            return self.elements(field, given, depth)
        return self.entries(field, given, depth)

    def elements(self, field: Field, given: Any, depth: int) -> list[Any]:
        if type(given) is not list and not _is_sequence(given):
            raise self.mismatch("a list", given)
        result = []
        for index, element in enumerate(
            given, given.sound if type(given) is Tail else 0
        ):
            try:
                value = self.value(field, element, depth)
            except DecodeError as error:
                raise self.under(error, index, index) from None
            if value is not None:
                result.append(value)
        return result

    def entries(self, field: Field, given: Any, depth: int) -> dict[Any, Any]:
        assert field.entry is not None
        key_field = field.entry.fields[0]
        sound = given.sound if type(given) is Members else 0
        # A string has one spelling, so no later key can repeat these.
        first = sound if key_field.kind == "string" else 0
        items = islice(self.mapping(given).items(), first, None)
        result, keys = {}, set()
        for index, (spelling, element) in enumerate(items, first):
            try:
                key = self.map_key(key_field, spelling)
                if key in keys:
                    raise repeat_error(field, field)
            except DecodeError as error:
                raise self.bad_key(error, spelling, Key(spelling)) from None
            keys.add(key)
            if index < sound:
                continue
            try:
                value = self.value(field, element, below(depth))
            except DecodeError as error:
                raise self.under(error, spelling, Key(key)) from None
            if value is not None:
                result[key] = value
        return result

    def value(self, field: Field, given: Any, depth: int) -> Any:
        if field.kind == "message":
            return self.message(table_of(field.cls), given, below(depth))
        if field.kind != "enum":
            return self.scalar(field, given)
        wanted = self.enum_name_or_number(field, given)
        member = enum_member(field.cls, wanted)
        if member is None and not self.ignore_unknown:
            raise no_such_member(field.cls, wanted)
        return member

    def mapping(self, given: Any) -> Mapping[Any, Any]:
        if type(given) is not dict and not isinstance(given, Mapping):
            raise self.mismatch("a dict", given)
        return given

    def mismatch(self, expected: str, given: Any) -> DecodeError:
        return as_decode_error(wrong_type(expected, given))

    def fields_by_key(self, table: Table) -> dict[str, Field]:
        return table.by_name

    def takes_null(self, field: Field) -> bool:
        return takes_none(field)

    def map_key(self, field: Field, given: Any) -> Any:
        return converted(field, given)

    def scalar(self, field: Field, given: Any) -> Any:
        return converted(field, given)

    def enum_name_or_number(self, field: Field, given: Any) -> str | int:
        if isinstance(given, str):
            member = member_named(field.cls, given)
            return given if member is None else int(member)
        if field.closed and type(given) is int:
            return given
        return int(converted(field, given))


def _from_value(table: Table, given: Any, depth: int) -> Any:
    """A new message from another, or from an everyday value such as a datetime."""
    cls = table.cls
    try:
        if issubclass(type(given), cls):
            return engine.decode(cls, engine.encode(given, True, False, depth), depth)
        if not (conversion := cls._conversion_for(given)):
            raise wrong_type("a dict", given)
        message = conversion.make(cls, given, depth)
        if is_plain_data(cls):
            # Encoding is what counts levels as `max_depth` does.
            engine.encode(message, True, False, depth)
        return message
    except EncodeError as error:
        # Only encoding starts its path with a name, that of the message.
        steps = error._steps_from(1 if error._starts_at(table.name) else 0)
        raise within(as_decode_error(error), *steps) from None


def _is_sequence(value: Any) -> bool:
    # Not any iterable: a deep walk may start twice, and would find an iterator spent.
    return isinstance(value, Collection) and is_iterable(value)
