"""What a field's descriptor says: its features, type, default and declaration."""

import re

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FeatureSet,
    FieldDescriptorProto,
    FileDescriptorProto,
)

from protosmith import Error

from .comments import ascii_escaped
from .elements import Symbol
from .features import Features
from .schema import Schema

# The kinds whose type has a name.
NAMED = ("message", "enum")

_KINDS: dict[int, str] = {
    number: name.removeprefix("TYPE_").lower().replace("group", "message")
    for name, number in FieldDescriptorProto.Type.items()
}
_C_ESCAPE = re.compile(rb"\\(?:([0-3]?[0-7]{1,2})|x([0-9a-fA-F]{1,2})|(.))", re.DOTALL)
_C_LETTERS = bytes.maketrans(b"abfnrtv", b"\a\b\f\n\r\t\v")


def features_of(field: FieldDescriptorProto, inherited: Features) -> Features:
    """A field's features, with proto2's and proto3's own spellings folded in."""
    options = field.options
    features = inherited.overridden(options.features)
    if field.label == field.LABEL_REQUIRED:
        features = features._replace(field_presence=FeatureSet.LEGACY_REQUIRED)
    elif field.proto3_optional or field.extendee:
        features = features._replace(field_presence=FeatureSet.EXPLICIT)
    if field.type == field.TYPE_GROUP:
        features = features._replace(message_encoding=FeatureSet.DELIMITED)
    if options.HasField("packed"):
        encoding = FeatureSet.PACKED if options.packed else FeatureSet.EXPANDED
        features = features._replace(repeated_field_encoding=encoding)
    return features


def kind_of(field: FieldDescriptorProto) -> str:
    if not field.HasField("type") or field.number < 1:
        raise Error(f"the field {field.name!r} lacks a type or a number")
    return _KINDS[field.type]


def key_and_value(
    field: FieldDescriptorProto, schema: Schema
) -> tuple[str | None, FieldDescriptorProto]:
    """A map's key type and value field. Any other field is its own value."""
    if field.type == field.TYPE_MESSAGE and field.label == field.LABEL_REPEATED:
        entry = schema.declaration(field.type_name)
        if isinstance(entry, DescriptorProto) and entry.options.map_entry:
            if len(entry.field) != 2 or kind_of(entry.field[0]) in NAMED:
                raise Error(f"the map {field.name} needs a scalar key and a value")
            return kind_of(entry.field[0]), entry.field[1]
    return None, field


def default_of(
    field: FieldDescriptorProto, kind: str, schema: Schema
) -> str | bytes | float | None:
    """The declared default. An enum's is its number."""
    if not field.HasField("default_value"):
        return None
    value = text(field.default_value)
    if kind == "enum":
        enum = schema.declaration(field.type_name)
        members = enum.value if isinstance(enum, EnumDescriptorProto) else ()
        value = next((str(m.number) for m in members if m.name == value), value)
    try:
        return _parsed(value, kind)
    except ValueError:
        raise Error(f"{value!r} is not a valid default for {field.name}") from None


def _parsed(value: str, kind: str) -> str | bytes | float:
    if kind == "string":
        return value
    if kind == "bytes":
        return _C_ESCAPE.sub(_unescaped, value.encode(errors="surrogateescape"))
    if kind == "bool":
        return value == "true"
    return float(value) if kind in ("float", "double") else int(value)


def _unescaped(found: re.Match[bytes]) -> bytes:
    octal, hexadecimal, letter = found.groups()
    if letter:
        return letter.translate(_C_LETTERS)
    return bytes([int(octal, 8) if octal else int(hexadecimal, 16)])


def text(value: str | bytes) -> str:
    """protobuf gives bytes for a string that is not UTF-8."""
    return value if isinstance(value, str) else value.decode(errors="surrogateescape")


def declaration_of(
    field: FieldDescriptorProto,
    key: str | None,
    value: FieldDescriptorProto,
    file: FileDescriptorProto,
    scope: Symbol,
) -> str:
    """The field as a schema would write it, such as `string op = 1;`."""
    type_name = _short(value.type_name, file.package, scope) or _KINDS[value.type]
    if key is not None:
        start = f"map<{key}, {type_name}> {field.name}"
    elif field.type == field.TYPE_GROUP:
        start = f"{_label(field, file)}group {type_name}"
    else:
        start = f"{_label(field, file)}{type_name} {field.name}"
    return f"{start} = {field.number}{_default_option(field)};"


def _short(type_name: str, package: str, scope: Symbol) -> str:
    for parent in (scope.full_name, package):
        if type_name.startswith(f".{parent}."):
            return type_name[len(parent) + 2 :]
    return type_name[1:]


def _label(field: FieldDescriptorProto, file: FileDescriptorProto) -> str:
    if field.label != field.LABEL_OPTIONAL:
        return "repeated " if field.label == field.LABEL_REPEATED else "required "
    in_proto2 = file.syntax in ("", "proto2") and not field.HasField("oneof_index")
    return "optional " if in_proto2 or field.proto3_optional else ""


def _default_option(field: FieldDescriptorProto) -> str:
    if not field.HasField("default_value"):
        return ""
    value = text(field.default_value)
    if field.type == field.TYPE_STRING:
        value = f'"{ascii_escaped(value)}"'
    elif field.type == field.TYPE_BYTES:
        value = f'"{value}"'
    return f" [default = {value}]"
