"""The `_pb` module of a file: its messages, enums and extensions."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protosmith._for_generator import json_name, wire

from .._model import (
    Enum,
    Extension,
    Field,
    File,
    Message,
    Oneof,
    Options,
    all_messages,
    symbols_in,
)
from .bases import Bases
from .escape import bytes_literals, literal
from .layout import INDENT, WIDTH, Brackets
from .scope import Scope
from .size import is_oversized
from .templates import render_template

_WITH_METHODS = {
    f"google.protobuf.{name}"
    for name in "Any Duration FieldMask ListValue Struct Timestamp Value".split()
}
_DECLARATIONS = (
    FileDescriptorProto.MESSAGE_TYPE_FIELD_NUMBER,
    FileDescriptorProto.ENUM_TYPE_FIELD_NUMBER,
    FileDescriptorProto.SERVICE_FIELD_NUMBER,
)


class _Attribute(NamedTuple):
    name: str
    union: list[str]
    call: Brackets
    doc: str


class _EnumClass(NamedTuple):
    decorator: Brackets | None
    name: str
    arguments: list[str | Brackets]
    enum: Enum
    # Members stand apart when any has a docstring.
    spaced: bool


class _MessageClass(NamedTuple):
    decorator: Brackets | None
    name: str
    arguments: list[str | Brackets]
    doc: str
    enums: list[_EnumClass]
    messages: list[_MessageClass]
    attributes: list[_Attribute]


def render(file: File, options: Options) -> str:
    declared = [symbol.python_name for symbol in symbols_in(file)]
    scope = Scope(
        file.name, "pb", options, declared, is_oversized(file, attribute_nodes=4)
    )
    scope.module("protosmith", "_pb")
    for symbol in file.reexports:
        scope.export(symbol)
    writer = _Writer(scope, options)
    modules = [literal(scope.module_of(name)) for name in file.dependencies]
    return render_template(
        "module.py.jinja",
        options,
        file=file,
        format=(
            2 if any(f.conversion for m in all_messages(file) for f in m.fields) else 1
        ),
        enums=[_enum(enum, scope) for enum in file.enums],
        messages=[writer.message(message) for message in file.messages],
        extensions=[writer.extension(e, None) for e in file.extensions],
        globals=scope.builtin("globals"),
        dependencies=Brackets("imports=[", modules, "],"),
        descriptor=_descriptor_lines(file.descriptor, options),
        bases=writer.bases,
        aliases=scope.own_aliases(),
        head=scope.head(),
    )


class _Writer:
    """`shadowed` is the names that the class body being written binds."""

    def __init__(self, scope: Scope, options: Options) -> None:
        self._scope = scope
        self._options = options
        self.bases = Bases(scope, options)

    def message(self, message: Message) -> _MessageClass:
        return _MessageClass(
            decorator=self._scope.decorator(message.symbol),
            name=message.symbol.python_name,
            arguments=[*self._bases(message), *_message_keywords(message)],
            doc=message.doc,
            enums=[_enum(enum, self._scope) for enum in message.enums],
            messages=[self.message(nested) for nested in message.messages],
            attributes=list(self._attributes(message)),
        )

    def extension(
        self, extension: Extension, shadowed: Container[str] | None
    ) -> _Attribute:
        """`shadowed` is None at module level."""
        scope, field, hidden = self._scope, extension.field, shadowed or ()
        extendee = scope.symbol(extension.extendee, hidden)
        annotation = f"_pb.Extension[{extendee}, {self._value_type(field, hidden)}]"
        if shadowed is not None:
            annotation = f"{scope.name('typing', 'ClassVar', hidden)}[{annotation}]"
        arguments: list[str | Brackets] = [
            literal(extension.symbol.full_name),
            f"lambda: {scope.symbol(extension.extendee)}",
            Brackets("_pb.field(", self._field_arguments(field)),
        ]
        call = Brackets("_pb.extension(", arguments)
        return _Attribute(field.python_name, [annotation], call, field.doc)

    def _bases(self, message: Message) -> Iterator[str]:
        if self._options.well_known and message.symbol.full_name in _WITH_METHODS:
            methods = self._scope.module("protosmith._messages", "_methods")
            yield f"{methods}.{message.symbol.python_name}Methods"
        yield from self.bases.of(message.symbol.full_name)
        yield "_pb.Message"

    def _attributes(self, message: Message) -> Iterator[_Attribute]:
        shadowed = message.python_names()
        for member in message.members():
            if isinstance(member, Oneof):
                yield self._oneof(member, shadowed)
            else:
                yield self._field(member, message, shadowed)
        for extension in message.extensions:
            yield self.extension(extension, shadowed)

    def _field(
        self, field: Field, owner: Message, shadowed: Container[str]
    ) -> _Attribute:
        union = [self._value_type(field, shadowed)]
        if field.may_be_none:
            union.append("None")
        arguments = self._field_arguments(field) + _name_argument(field)
        if field.json_name != json_name(field.name):
            arguments.append(f"json_name={literal(field.json_name)}")
        arguments += _conversion_options(field, owner)
        call = Brackets("_pb.field(", arguments)
        return _Attribute(field.python_name, union, call, field.doc)

    def _oneof(self, oneof: Oneof, shadowed: Container[str]) -> _Attribute:
        union = self._scope.choices(oneof, self._scope.element_type, shadowed)
        call = Brackets("_pb.oneof(", _name_argument(oneof))
        return _Attribute(oneof.python_name, union, call, oneof.doc)

    def _value_type(self, field: Field, shadowed: Container[str]) -> str:
        scope = self._scope
        element = scope.element_type(field, shadowed)
        if field.key is not None:
            key = scope.scalar_type(field.key, shadowed)
            return f"{self._container(field, shadowed)}[{key}, {element}]"
        if field.repeated:
            return f"{self._container(field, shadowed)}[{element}]"
        return element

    def _container(self, field: Field, shadowed: Container[str]) -> str:
        if field.conversion is None:
            return self._scope.builtin("list" if field.repeated else "dict", shadowed)
        name = "MutableSequence" if field.repeated else "MutableMapping"
        return self._scope.name("collections.abc", name, shadowed)

    def _field_arguments(self, field: Field) -> list[str]:
        # A lambda does not see the class body, so nothing there shadows its type.
        named = field.type and f"lambda: {self._scope.symbol(field.type)}"
        return [str(field.number), named or literal(field.kind), *_field_options(field)]


def _field_options(field: Field) -> Iterator[str]:
    values = (("key", field.key), ("oneof", field.oneof))
    yield from (f"{name}={literal(value)}" for name, value in values if value)
    flags = (
        ("repeated=True", field.repeated),
        ("packed=False", field.expanded),
        ("optional=True", field.optional),
        ("required=True", field.required),
        ("delimited=True", field.delimited),
        ("verified=False", not field.verified),
        ("redacted=True", field.redacted),
    )
    yield from (flag for flag, applies in flags if applies)
    if field.default is not None:
        yield f"default={literal(field.default)}"


def _conversion_options(field: Field, owner: Message) -> Iterator[str]:
    if (entry := field.conversion) is None:
        return
    names = (("as_type", entry.type), ("read", entry.read), ("write", entry.write))
    yield from (f"{option}={literal(name)}" for option, name in names if name)
    if not entry.optional:
        yield "never_none=True"
    if entry.key != f"{owner.symbol.full_name}.{field.name}":
        yield f"setting={literal(entry.key)}"


def _name_argument(member: Field | Oneof) -> list[str]:
    return [] if member.name == member.python_name else [f"name={literal(member.name)}"]


def _message_keywords(message: Message) -> Iterator[str | Brackets]:
    yield f"name={literal(message.symbol.full_name)}"
    if spans := message.extension_ranges:
        pairs = [f"({span.start}, {span.stop - 1})" for span in spans]
        yield Brackets("extensions=[", pairs, "]")
    if names := message.reserved_names:
        yield Brackets("reserved=[", [literal(name) for name in names], "]")
    if message.message_set:
        yield "message_set=True"


def _enum(enum: Enum, scope: Scope) -> _EnumClass:
    arguments: list[str | Brackets] = ["_pb.Enum"]
    arguments.append(f"name={literal(enum.symbol.full_name)}")
    if enum.closed:
        arguments.append("closed=True")
    if enum.prefix:
        arguments.append(f"prefix={literal(enum.prefix)}")
    irregular = [
        f"{literal(value.python_name)}: {literal(value.name)}"
        for value in enum.values
        if enum.prefix + value.python_name != value.name
    ]
    if irregular:
        arguments.append(Brackets("names={", irregular, "}"))
    spaced = any(value.doc for value in enum.values)
    decorator = scope.decorator(enum.symbol)
    return _EnumClass(decorator, enum.symbol.python_name, arguments, enum, spaced)


def _descriptor_lines(descriptor: bytes, options: Options) -> list[str]:
    """Each top-level declaration starts a line, so that a change stays local in a diff."""
    width = WIDTH - 2 * len(INDENT)
    if not options.formatted:
        return [repr(descriptor)]
    if len(descriptor) < width and len(whole := literal(descriptor)) <= width:
        return [whole]
    starts = [r.start for r in wire.records(descriptor) if r.number in _DECLARATIONS]
    spans = zip([0, *starts], [*starts, len(descriptor)])
    return [line for a, b in spans for line in bytes_literals(descriptor[a:b], width)]
