"""Reading and writing one field, named at run time."""

from __future__ import annotations

import math
from typing import Any

from .._core import DEFAULT_DEPTH, Table, from_root, table_of
from .._engine import engine, native
from .._formats import Lookup, split_unknown
from .._messages import Extension, Message, Registry, message_of
from .._user_types import by_stored_value
from .._views import View, refuse_write
from ._descriptors import (
    ExtensionDescriptor,
    FieldDescriptor,
    MessageDescriptor,
    OneofDescriptor,
    extension_descriptor,
    message_descriptor,
)

Readable = Message | View[Message]
_FieldKey = str | int | FieldDescriptor | Extension[Any, Any]


@engine.method
def all_fields(
    message: Readable, /, *, registry: Registry | None = None
) -> dict[FieldDescriptor, Any]:
    """The set fields and known extensions with their values, in number order.

    Args:
        message: A message or a view.
        registry: Where to find extensions.
    """
    plain = message_of(message)
    fields = _described(plain)._fields_by_key
    found = {
        fields[field.number]: getattr(message, field.attribute)
        for field, _ in engine.set_fields(plain)
    }
    if extensions := extensions_and_unknown(plain, registry)[0]:
        for extension, copy in extensions:
            # A registry may have the extension from another version of the schema.
            is_own = isinstance(plain, extension.extendee)
            value = extension.get(message) if is_own else copy
            found[extension_descriptor(extension)] = value
        found = dict(sorted(found.items(), key=lambda item: item[0].number))
    return found


@engine.method
def get_field(message: Readable, field: _FieldKey, /) -> Any:
    """A field's value. An unset field gives its default, or a new empty message.

    Args:
        message: A message or a view.
        field: The field's name, number or descriptor.

    Raises:
        KeyError: The message has no such field.
    """
    if isinstance(field, Extension) and isinstance(message, field.extendee):
        _described(message)
        return field.get(message)
    found = _field(message, field)
    if isinstance(found, ExtensionDescriptor):
        return found.extension.get(message)
    value = getattr(message, found._field.attribute)
    if value is not None:
        return value
    return found._field.cls() if found.type == "message" else found.default


@engine.method
def has_field(message: Readable, field: _FieldKey | OneofDescriptor, /) -> bool:
    """Whether a field or oneof, given as for `get_field`, is set.

    A field without presence counts as set if it would be written.

    Raises:
        KeyError: The message has no such field or oneof.
    """
    if isinstance(field, Extension) and isinstance(message, field.extendee):
        _described(message)
        return field.has(message)
    if (plain := message_of(message)) is not message:
        return has_field(plain, field)
    found = _field_or_oneof(message, field)
    if isinstance(found, OneofDescriptor):
        return which_oneof(message, found) is not None
    if isinstance(found, ExtensionDescriptor):
        return found.extension.has(message)
    value = getattr(message, found._field.attribute)
    if found.has_presence:
        return value is not None
    return bool(value) or (value == 0 and math.copysign(1, value) < 0)


@engine.method
def set_field(message: Message, field: _FieldKey, value: Any, /) -> None:
    """Assign a field, given as for `get_field`, with the checks of its attribute.

    Raises:
        KeyError: The message has no such field.
        TypeError: The value is of the wrong type.
        ValueError: The value is out of range.
    """
    found = _field(writable(message, "set a field"), field)
    if isinstance(found, ExtensionDescriptor):
        by_stored_value(found.extension.set, message, value)
    elif found._field.kind == "message":
        by_stored_value(setattr, message, found._field.attribute, value)
    else:
        setattr(message, found._field.attribute, value)


@engine.method
def clear_field(message: Message, field: _FieldKey | OneofDescriptor, /) -> None:
    """Unset a field or oneof, given as for `get_field`.

    Its old list, dict or child is left as it is.

    Raises:
        KeyError: The message has no such field or oneof.
    """
    found = _field_or_oneof(writable(message, "clear a field"), field)
    if isinstance(found, OneofDescriptor):
        setattr(message, found._oneof.attribute, None)
    elif isinstance(found, ExtensionDescriptor):
        found.extension.clear(message)
    elif found._field.singular:
        setattr(message, found._field.attribute, found._field.initial)
    else:
        setattr(message, found._field.attribute, {} if found.is_map else [])


@engine.method
def which_oneof(
    message: Readable, oneof: str | OneofDescriptor, /
) -> FieldDescriptor | None:
    """The member of a oneof that is set, if any. The result also equals its own name.

    Args:
        message: A message or a view.
        oneof: The oneof's name or descriptor.

    Raises:
        KeyError: The message has no such oneof.
    """
    plain = message_of(message)
    owner = _described(plain)
    found = oneof if isinstance(oneof, OneofDescriptor) else owner.oneof(oneof)
    _check_owner(plain, found)
    choice = getattr(plain, found._oneof.attribute)
    return None if choice is None else owner.field(choice[0])


def field_bytes(
    message: Readable, field: _FieldKey, /, index: int | str | None = None
) -> bytes:
    """The bytes of a string or bytes field.

    Args:
        message, field: As for `get_field`.
        index: The position in a list, or the key in a map.

    Raises:
        TypeError: The field is of another type, or `index` is missing or not wanted.
    """
    found = _field(message, field)
    if found.type not in ("string", "bytes"):
        raise TypeError(f"{found.full_name} holds {found.type}, not string or bytes")
    if found._field.singular != (index is None):
        need = "needs an" if index is None else "is singular, so it takes no"
        raise TypeError(f"{found.full_name} {need} index")
    value = get_field(message, found)
    value = found._field.convert(value if index is None else value[index])
    return (
        value.encode(errors="surrogateescape") if type(value) is str else bytes(value)
    )


def writable(message: Message, action: str) -> Message:
    if isinstance(message, View):
        refuse_write(message, action, TypeError)
    return message_of(message)


def extensions_and_unknown(
    message: Message, registry: Registry | None
) -> tuple[list[tuple[Extension[Any, Any], Any]], bytes]:
    """The known extensions that are set with their values, and the other records."""
    table, lookup = table_of(type(message)), Lookup(type(message), registry)
    data = from_root(message, lambda: engine.get_unknown(message))
    if not data:
        return [], data
    return from_root(message, lambda: split_unknown(table, data, lookup, DEFAULT_DEPTH))


def _described(message: Message) -> MessageDescriptor:
    """The message's descriptor. From now on the native engine answers for its class."""
    table = table_of(type(message))
    owner: MessageDescriptor | None = table.derived.get(MessageDescriptor)
    if owner is None:
        owner = message_descriptor(type(message))
        if native:
            _tell_engine(table, owner)
        table.derived[MessageDescriptor] = owner
    return owner


def _tell_engine(table: Table, owner: MessageDescriptor) -> None:
    """In the order that native/objects/reflect_fields.c expects."""
    fields = [owner.field(field.number) for field in table.fields]
    oneofs = [owner.oneof(oneof.name) for oneof in table.oneofs]
    own = [e for e in owner._file.extensions.values() if e.extendee is table.cls]
    own.sort(key=lambda extension: extension.number)
    described = [extension_descriptor(extension) for extension in own]
    defaults = tuple(field.default for field in (*fields, *described))
    native.note_descriptors(table.cls, (*fields, *oneofs, *described, *own), defaults)


def _field(message: Readable, key: _FieldKey) -> FieldDescriptor:
    plain = message_of(message)
    key = _extension_called(plain, key) or key
    if isinstance(key, Extension):
        key = extension_descriptor(key)
    if not isinstance(key, FieldDescriptor):
        return _described(plain).field(key)
    _check_owner(plain, key)
    return key


def _extension_called(message: Message, key: object) -> Extension[Any, Any] | None:
    """The extension that a number or a `[full.name]` stands for."""
    table = table_of(type(message))
    if table.extension_ranges:
        lookup = Lookup(type(message), None)
        if type(key) is int and key not in table.by_number:
            return lookup.extension_at(table, key)
        if isinstance(key, str) and key.startswith("[") and key.endswith("]"):
            return lookup.registry.extension(key[1:-1])
    return None


def _field_or_oneof(
    message: Readable, key: _FieldKey | OneofDescriptor
) -> FieldDescriptor | OneofDescriptor:
    plain = message_of(message)
    if isinstance(key, str):
        key = _described(plain)._oneofs_by_name.get(key, key)
    if not isinstance(key, OneofDescriptor):
        return _field(plain, key)
    _check_owner(plain, key)
    return key


def _check_owner(message: Message, member: FieldDescriptor | OneofDescriptor) -> None:
    owner = member.containing_type
    if isinstance(message, owner.cls):
        _described(message)
    else:
        name = table_of(type(message)).full_name
        other = "another version of it" if name == owner.full_name else name
        raise TypeError(f"{member.full_name} belongs to {owner.full_name}, not {other}")
