"""Descriptors: a file's parsed declarations, linked to their generated classes.

How a field behaves is read from the table that the codecs use, so the two cannot
disagree. Each part is built when it is first asked for.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from operator import attrgetter
from typing import Any, TypeVar

from .. import wkt
from .._core import DEPTH_CEILING, Enum, Field, Oneof, cached, table_of
from .._messages import Extension, File, Message
from ._base import GIVEN_COMMENTS, Descriptor, qualified, with_imports

_Proto = TypeVar("_Proto", bound=Message)
_Options = TypeVar("_Options", bound=Message)
_D = TypeVar("_D", bound="_Declared[Any, Any]")


class _Declared(Descriptor[_Proto, _Options]):
    """Anything inside a file."""

    @property
    def full_name(self) -> str:
        """The name after those of the package and the enclosing declarations."""
        return self._full_name

    @property
    def file(self) -> FileDescriptor:
        """The file that declares this."""
        return file_descriptor(self._file)


class _Nestable(_Declared[_Proto, _Options]):
    _parent: MessageDescriptor | None

    @property
    def parent(self) -> MessageDescriptor | None:
        """The message in whose body this is declared, if any."""
        return self._parent


class _Scope(Descriptor[_Proto, _Options]):
    """A file or a message, in which types and extensions are declared."""

    @cached
    def messages(self) -> tuple[MessageDescriptor, ...]:
        """The messages declared directly here, without the entries of maps."""
        proto: Any = self._proto
        is_file = isinstance(self, FileDescriptor)
        declared = proto.message_type if is_file else proto.nested_type
        real = [m for m in declared if not (m.options and m.options.map_entry)]
        return self._children(MessageDescriptor, real)

    @cached
    def enums(self) -> tuple[EnumDescriptor, ...]:
        """The enums declared directly here."""
        proto: Any = self._proto
        return self._children(EnumDescriptor, proto.enum_type)

    @cached
    def extensions(self) -> tuple[ExtensionDescriptor, ...]:
        """The extensions declared directly here, whatever they extend."""
        proto: Any = self._proto
        return self._children(ExtensionDescriptor, proto.extension)

    def _children(self, kind: type[_D], protos: list[Any]) -> tuple[_D, ...]:
        is_file = isinstance(self, FileDescriptor)
        scope = self.package if isinstance(self, FileDescriptor) else self._full_name
        parent = None if is_file else self
        return tuple(
            kind(self._file, proto, qualified(scope, proto.name), _parent=parent)
            for proto in protos
        )

    def _inside(self) -> Iterator[_Declared[Any, Any]]:
        yield from self.enums
        yield from self.extensions
        for message in self.messages:
            yield message
            yield from message._inside()


class FileDescriptor(_Scope[wkt.FileDescriptorProto, wkt.FileOptions]):
    """A `.proto` file. Its `name` is its path from the include root."""

    _options_class = wkt.FileOptions

    @property
    def package(self) -> str:
        """The package's dotted name, which may be empty."""
        return self._proto.package or ""

    @property
    def imports(self) -> tuple[FileDescriptor, ...]:
        """The files that this one imports directly."""
        return tuple(map(file_descriptor, self._file.imports))

    @cached
    def services(self) -> tuple[ServiceDescriptor, ...]:
        """The services, in the schema's order."""
        return self._children(ServiceDescriptor, self._proto.service)

    def service(self, name: str, /) -> ServiceDescriptor:
        """The service of this name. A miss raises KeyError."""
        return self._find("service", {s.name: s for s in self.services}, name)

    @cached
    def _by_full_name(self) -> dict[str, Any]:
        return {declared.full_name: declared for declared in self._inside()}

    def _docstring_key(self) -> tuple[str, str]:
        return "", ""

    def _give_comments(self, comments: Mapping[str, str]) -> None:
        """For the generator, which has them by full name, and the file's under ""."""
        self._file.derived[GIVEN_COMMENTS] = comments


class MessageDescriptor(
    _Scope[wkt.DescriptorProto, wkt.MessageOptions],
    _Nestable[wkt.DescriptorProto, wkt.MessageOptions],
):
    """A message type."""

    _options_class = wkt.MessageOptions

    @property
    def cls(self) -> type[Any]:
        """The generated class."""
        return self._file.messages[self._full_name]

    @cached
    def fields(self) -> tuple[FieldDescriptor, ...]:
        """The fields in the schema's order, oneof members included."""
        return self._children(FieldDescriptor, self._proto.field)

    @cached
    def oneofs(self) -> tuple[OneofDescriptor, ...]:
        """The oneofs, without those that protoc makes up for `optional` fields."""
        real = {oneof.name for oneof in table_of(self.cls).oneofs}
        declared = [oneof for oneof in self._proto.oneof_decl if oneof.name in real]
        return self._children(OneofDescriptor, declared)

    @property
    def extension_ranges(self) -> tuple[range, ...]:
        """The field numbers that extensions may take."""
        spans = table_of(self.cls).extension_ranges
        return tuple(range(first, last + 1) for first, last in spans)

    def field(self, key: str | int, /) -> FieldDescriptor:
        """The field of this name or number. A miss raises KeyError."""
        return self._find("field", self._fields_by_key, key)

    def oneof(self, name: str, /) -> OneofDescriptor:
        """The oneof of this name. A miss raises KeyError."""
        return self._find("oneof", self._oneofs_by_name, name)

    @cached
    def _fields_by_key(self) -> dict[str | int, FieldDescriptor]:
        return {key: f for f in self.fields for key in (f.name, f.number)}

    @cached
    def _oneofs_by_name(self) -> dict[str, OneofDescriptor]:
        return {oneof.name: oneof for oneof in self.oneofs}


class FieldDescriptor(_Nestable[wkt.FieldDescriptorProto, wkt.FieldOptions]):
    """A field. For a map, `type`, `message_type` and `enum_type` describe its values."""

    _options_class = wkt.FieldOptions
    _shows_declaration = True

    @cached
    def _field(self) -> Field:
        return table_of(self.containing_type.cls).by_name[self.name]

    @property
    def containing_type(self) -> MessageDescriptor:
        """The message that holds the field: for an extension, the one it extends."""
        assert self._parent is not None
        return self._parent

    @property
    def number(self) -> int:
        """The number that stands for the field on the wire."""
        return self._field.number

    @property
    def json_name(self) -> str:
        """The field's key in JSON."""
        return self._field.json_name

    @property
    def type(self) -> str:
        """`"message"`, `"enum"`, or a scalar type's name such as `"sint32"`."""
        return self._field.kind

    @property
    def key_type(self) -> str | None:
        """The scalar type of a map's keys."""
        entry = self._field.entry
        return None if entry is None else entry.fields[0].kind

    @property
    def message_type(self) -> MessageDescriptor | None:
        """The type of the values, if they are messages."""
        return message_descriptor(self._field.cls) if self.type == "message" else None

    @property
    def enum_type(self) -> EnumDescriptor | None:
        """The type of the values, if it is an enum."""
        return enum_descriptor(self._field.cls) if self.type == "enum" else None

    @property
    def oneof(self) -> OneofDescriptor | None:
        """The oneof that the field is a member of, if any."""
        oneof = self._field.oneof
        return None if oneof is None else self.containing_type.oneof(oneof.name)

    @property
    def is_repeated(self) -> bool:
        """Whether the value is a list. A map is not."""
        return self._field.repeated

    @property
    def is_map(self) -> bool:
        """Whether the value is a dict."""
        return self._field.entry is not None

    @property
    def is_required(self) -> bool:
        """Whether `encode` refuses a message that lacks the field."""
        return self._field.required

    @property
    def is_packed(self) -> bool:
        """Whether a list of numbers is written as one record."""
        return self._field.packed

    @property
    def is_delimited(self) -> bool:
        """Whether a message is written as a group."""
        return self._field.delimited

    @property
    def has_presence(self) -> bool:
        """Whether unset differs from set to the default."""
        return self._field.has_presence

    @property
    def default(self) -> Any:
        """The declared default or the type's own. None for a message, list or map."""
        return self._field.default

    def _docstring_key(self) -> tuple[str, str]:
        return self.containing_type.full_name, self._field.public

    def __eq__(self, other: object) -> bool:
        # `which_oneof(m, "kind") == "x"` is how code written for Google's classes asks.
        if isinstance(other, str):
            return self._field.oneof is not None and other == self.name
        return super().__eq__(other)

    @cached
    def _hash(self) -> Callable[[], int]:
        return (self._full_name if self._field.oneof is None else self.name).__hash__

    # It runs no Python code, since `all_fields` hashes every key.
    __hash__ = property(attrgetter("_hash"))


class ExtensionDescriptor(FieldDescriptor):
    """A field that is declared outside the message that holds it."""

    @property
    def extension(self) -> Extension[Any, Any]:
        """The generated object."""
        return self._file.extensions[self._full_name]

    @cached
    def _field(self) -> Field:
        return self.extension._field

    @property
    def containing_type(self) -> MessageDescriptor:
        return message_descriptor(self.extension.extendee)

    def _docstring_key(self) -> tuple[str, str]:
        return self._full_name, ""


class OneofDescriptor(_Declared[wkt.OneofDescriptorProto, wkt.OneofOptions]):
    """A oneof."""

    _options_class = wkt.OneofOptions
    _shows_declaration = True
    _parent: MessageDescriptor

    @cached
    def _oneof(self) -> Oneof:
        oneofs = table_of(self._parent.cls).oneofs
        return next(oneof for oneof in oneofs if oneof.name == self.name)

    @property
    def containing_type(self) -> MessageDescriptor:
        """The message that has the oneof."""
        return self._parent

    @property
    def fields(self) -> tuple[FieldDescriptor, ...]:
        """The members, of which at most one is set."""
        return tuple(map(self._parent.field, self._oneof.members))

    def _docstring_key(self) -> tuple[str, str]:
        return self._parent.full_name, self._oneof.public


class EnumDescriptor(_Nestable[wkt.EnumDescriptorProto, wkt.EnumOptions]):
    """An enum type."""

    _options_class = wkt.EnumOptions

    @property
    def cls(self) -> type[Any]:
        """The generated class."""
        return self._file.enums[self._full_name]

    @property
    def is_closed(self) -> bool:
        """Whether an undeclared number is refused."""
        return bool(self.cls._closed)

    @cached
    def values(self) -> tuple[EnumValueDescriptor, ...]:
        """The values in the schema's order, aliases included."""
        # A value's name is in the scope around its enum.
        scope = self._full_name.rpartition(".")[0]
        return tuple(
            EnumValueDescriptor(self._file, v, qualified(scope, v.name), _parent=self)
            for v in self._proto.value
        )

    def value(self, key: str | int, /) -> EnumValueDescriptor:
        """The value of this name, or the first of this number. A miss raises KeyError."""
        return self._find("value", self._values_by_key, key)

    @cached
    def _member_names(self) -> dict[str, str]:
        return dict(zip((value.name for value in self.values), self.cls.__members__))

    @cached
    def _values_by_key(self) -> dict[str | int, EnumValueDescriptor]:
        return {key: v for v in reversed(self.values) for key in (v.name, v.number)}


class EnumValueDescriptor(
    _Declared[wkt.EnumValueDescriptorProto, wkt.EnumValueOptions]
):
    """One named value of an enum."""

    _options_class = wkt.EnumValueOptions
    _parent: EnumDescriptor

    @property
    def enum_type(self) -> EnumDescriptor:
        """The enum that has the value."""
        return self._parent

    @property
    def number(self) -> int:
        """The number that stands for the value on the wire."""
        return self._proto.number or 0

    def _docstring_key(self) -> tuple[str, str]:
        return self._parent.full_name, self._parent._member_names[self.name]


class ServiceDescriptor(_Declared[wkt.ServiceDescriptorProto, wkt.ServiceOptions]):
    """A service."""

    _options_class = wkt.ServiceOptions
    _suffix = "grpc"

    @cached
    def methods(self) -> tuple[MethodDescriptor, ...]:
        """The methods, in the schema's order."""
        scope = self._full_name
        return tuple(
            MethodDescriptor(self._file, m, qualified(scope, m.name), _parent=self)
            for m in self._proto.method
        )

    def method(self, name: str, /) -> MethodDescriptor:
        """The method of this name. A miss raises KeyError."""
        return self._find("method", {m.name: m for m in self.methods}, name)


class MethodDescriptor(_Declared[wkt.MethodDescriptorProto, wkt.MethodOptions]):
    """One RPC of a service."""

    _options_class = wkt.MethodOptions
    _suffix = "grpc"
    _parent: ServiceDescriptor

    @property
    def service(self) -> ServiceDescriptor:
        """The service that has the method."""
        return self._parent

    @cached
    def input_type(self) -> MessageDescriptor:
        """The type of a request."""
        return self._message(self._proto.input_type)

    @cached
    def output_type(self) -> MessageDescriptor:
        """The type of a response."""
        return self._message(self._proto.output_type)

    @property
    def client_streaming(self) -> bool:
        """Whether a call has a stream of requests."""
        return bool(self._proto.client_streaming)

    @property
    def server_streaming(self) -> bool:
        """Whether a call has a stream of responses."""
        return bool(self._proto.server_streaming)

    def _docstring_key(self) -> tuple[str, str]:
        return self._parent.full_name, self.name

    def _message(self, type_name: str | None) -> MessageDescriptor:
        name = str(type_name).removeprefix(".")
        home = next(f for f in with_imports([self._file]) if name in f.messages)
        return message_descriptor(home.messages[name])


def file_descriptor(file: File) -> FileDescriptor:
    found: FileDescriptor | None = file.derived.get(FileDescriptor)
    if found is None:
        proto = wkt.FileDescriptorProto.decode(file.descriptor, max_depth=DEPTH_CEILING)
        found = file.derived[FileDescriptor] = FileDescriptor(file, proto, file.name)
    return found


def message_descriptor(cls: type[Message]) -> MessageDescriptor:
    declaration = getattr(cls, "_declaration", None)
    if declaration is None or declaration.file is None:
        raise TypeError(f"{cls.__qualname__} is not a generated message class")
    found: MessageDescriptor = _declared(declaration.file, declaration.full_name)
    return found


def enum_descriptor(cls: type[Enum]) -> EnumDescriptor:
    if not hasattr(cls, "_file"):
        raise TypeError(f"{cls.__qualname__} is not a generated enum class")
    found: EnumDescriptor = _declared(cls._file, cls._full_name)
    return found


def extension_descriptor(extension: Extension[Any, Any]) -> ExtensionDescriptor:
    found: ExtensionDescriptor = _declared(extension._file, extension.full_name)
    return found


def _declared(file: File, full_name: str) -> Any:
    return file_descriptor(file)._by_full_name[full_name]
