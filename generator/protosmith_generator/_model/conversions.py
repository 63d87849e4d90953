"""What `types` means for a schema: which entry a field takes, and which keys miss."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import DescriptorProto, FieldDescriptorProto

from protosmith import Error
from protosmith._for_generator import suggestion

from .customs import TypeEntry
from .elements import Field
from .fields import key_and_value
from .options import WELL_KNOWN_PACKAGE, Options
from .schema import Schema

_WRAPPERS = {
    **dict.fromkeys(("Int32", "Int64", "UInt32", "UInt64"), "int"),
    **dict.fromkeys(("Float", "Double"), "float"),
    **{"Bool": "bool", "String": "str", "Bytes": "bytes"},
}
# The messages that the runtime converts with no functions of the user's.
_BUILT_IN = {
    "google.protobuf.Timestamp": "datetime.datetime",
    "google.protobuf.Duration": "datetime.timedelta",
    "google.type.Date": "datetime.date",
    **{f"google.protobuf.{name}Value": to for name, to in _WRAPPERS.items()},
}
_MUTABLE = ("bytearray", "dict", "list", "set")
# The standard types for which `T(value)` and its reverse work on only some scalars.
_NUMBER, _TEXT = "number", "string"
_SUITED_SCALARS: dict[str, tuple[str, ...]] = {
    **{f"datetime.{n}": () for n in ("date", "datetime", "time", "timedelta")},
    **dict.fromkeys(("frozenset", "object", "range", "type"), ()),
    **dict.fromkeys(("int", "float", "decimal.Decimal"), (_NUMBER, _TEXT, "bool")),
    **dict.fromkeys(("pathlib.Path", "pathlib.PurePath"), (_TEXT,)),
    "bool": (_NUMBER, "bool"),
    "bytes": ("bytes",),
    "str": (_NUMBER, _TEXT),
    "tuple": ("bytes",),
    "uuid.UUID": (_TEXT, "bytes"),
}


def converted(field: Field, owner: str, entries: Mapping[str, TypeEntry]) -> Field:
    """A field of the message `owner`, with its own entry or else its type's."""
    name = f"{owner}.{field.name}"
    stored = field.type.full_name if field.type else field.kind
    entry = entries.get(name) or (entries.get(stored) if field.type else None)
    if entry is None or _is_stored_class(entry, stored):
        return field
    if problem := _problem(field, name, stored, entry):
        raise Error(f"types {entry.key!r}: {problem}")
    return dataclasses.replace(field, conversion=entry)


def _is_stored_class(entry: TypeEntry, stored: str) -> bool:
    """Naming a well-known type's own class exempts a field from its type's entry."""
    package, _, name = stored.rpartition(".")
    own = TypeEntry(entry.key, f"{WELL_KNOWN_PACKAGE}.{name}")
    return package == "google.protobuf" and entry == own


def _problem(field: Field, name: str, stored: str, entry: TypeEntry) -> str | None:
    if entry.type in _MUTABLE:
        return (
            f"a {entry.type} can be edited, and the edit would be lost; "
            "name a type whose values can be hashed"
        )
    if not entry.optional and field.has_presence:
        return f"{name} can be unset, so it cannot have optional = false"
    if entry.read is None and not _converts(field, stored, entry.type):
        other = f", or use {_BUILT_IN[stored]}" if stored in _BUILT_IN else ""
        return (
            f"there is no conversion between {stored} and {entry.type}; "
            f"name two functions as read and write{other}"
        )
    return None


def _converts(field: Field, stored: str, python_type: str) -> bool:
    if field.type is not None:
        return _BUILT_IN.get(stored) == python_type
    family = stored if stored in (_TEXT, "bytes", "bool") else _NUMBER
    return family in _SUITED_SCALARS.get(python_type, (family,))


class Miss(NamedTuple):
    """Why a key changes no field. It is `certain` if no other schema could use it."""

    message: str
    certain: bool


def missed_types(schema: Schema, options: Options) -> dict[str, Miss]:
    """The keys of `types` that apply to no field of the files that are generated."""
    if not options.types:
        return {}
    usable: set[str] = set()
    for symbol, declaration in schema.declarations():
        if _is_message(declaration) and options.package_of(symbol.file) is None:
            assert isinstance(declaration, DescriptorProto)
            usable.update(_keys_of(symbol.full_name, declaration, schema))
    misses = {}
    for key in (entry.key for entry in options.types if entry.key not in usable):
        reason, certain = _reason(key, schema, options, usable)
        misses[key] = Miss(f"types {key!r} {reason}", certain)
    return misses


def _is_message(declaration: object) -> bool:
    return type(declaration) is DescriptorProto and not declaration.options.map_entry


def _keys_of(name: str, message: DescriptorProto, schema: Schema) -> Iterator[str]:
    for field in message.field:
        yield f"{name}.{field.name}"
        if type_name := key_and_value(field, schema)[1].type_name:
            yield type_name[1:]


def _reason(
    key: str, schema: Schema, options: Options, usable: Collection[str]
) -> tuple[str, bool]:
    owner, _, name = key.rpartition(".")
    found, parent = (
        schema.declaration(f".{n}") if schema.declares(f".{n}") else None
        for n in (key, owner)
    )
    if isinstance(found, FieldDescriptorProto):
        return "is an extension, and extensions keep the schema's types", True
    if any(type(d) is DescriptorProto and d.options.map_entry for d in (found, parent)):
        return "is part of a map; name the map's field, whose values convert", True
    if found is not None:
        return "is the type of no field that is generated here", False
    if isinstance(parent, DescriptorProto):
        if any(field.name == name for field in parent.field):
            home = options.package_of(schema.symbol(f".{owner}").file)
            return (
                f"is a field of a class in {home}, which is not generated here",
                False,
            )
        if any(oneof.name == name for oneof in parent.oneof_decl):
            return "is a oneof; name its fields", True
    hint = suggestion(key, sorted(usable))
    # A name without its package is too short to be the nearest by spelling.
    if longer := sorted(n for n in usable if n.endswith(f".{key}")):
        hint = f"; did you mean {longer[0]!r}?"
    hint = hint or '; a key is a full name, such as "package.Message.field"'
    return f"matches no field or type{hint}", parent is not None
