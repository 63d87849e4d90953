"""A schema with every decision made: features, presence, names and comments.

`name` is always the schema's spelling and `python_name` the generated one. `doc` is
plain text, ready for a docstring.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from .customs import TypeEntry


@dataclass(frozen=True, slots=True)
class Symbol:
    """Where a message, enum or extension lives. `path` is its nested Python names."""

    full_name: str
    file: str
    path: tuple[str, ...]
    deprecated: bool = False
    # Whether it or a message around it is, so that checkers flag its path.
    path_deprecated: bool = False

    @property
    def python_name(self) -> str:
        return self.path[-1]


@dataclass(frozen=True, slots=True)
class Field:
    """For a map, `key` is the keys' scalar type and `kind` describes the values."""

    name: str
    python_name: str
    json_name: str
    number: int
    # A scalar type's name, or "message" or "enum" with `type` set.
    kind: str
    type: Symbol | None
    key: str | None
    repeated: bool
    # Packable, but written one record an element.
    expanded: bool
    # A scalar or enum with explicit presence that is neither required nor in a oneof.
    optional: bool
    required: bool
    oneof: str | None
    delimited: bool
    verified: bool
    redacted: bool
    default: str | bytes | float | None
    doc: str
    # The entry of `types` that gives the attribute, or its elements, a type of the user's.
    conversion: TypeEntry | None = None

    @property
    def singular(self) -> bool:
        return not self.repeated and self.key is None

    @property
    def has_presence(self) -> bool:
        explicit = self.optional or self.required or self.oneof is not None
        return self.singular and (explicit or self.kind == "message")

    @property
    def may_be_none(self) -> bool:
        """An empty string is no value of a user's type, unless their entry says so."""
        converts = self.conversion is not None and self.conversion.optional
        may_be_empty = self.singular and self.kind in ("string", "bytes")
        return self.has_presence or (converts and may_be_empty)


@dataclass(frozen=True, slots=True)
class Oneof:
    name: str
    python_name: str
    members: tuple[Field, ...]
    doc: str


@dataclass(frozen=True, slots=True)
class Extension:
    symbol: Symbol
    extendee: Symbol
    field: Field


@dataclass(frozen=True, slots=True)
class EnumValue:
    name: str
    python_name: str
    number: int
    doc: str


@dataclass(frozen=True, slots=True)
class Enum:
    symbol: Symbol
    closed: bool
    # What the members' names dropped, or "" when none did.
    prefix: str
    values: tuple[EnumValue, ...]
    reserved_numbers: tuple[range, ...]
    reserved_names: tuple[str, ...]
    doc: str


@dataclass(frozen=True, slots=True)
class Message:
    symbol: Symbol
    fields: tuple[Field, ...]
    oneofs: tuple[Oneof, ...]
    messages: tuple[Message, ...]
    enums: tuple[Enum, ...]
    extensions: tuple[Extension, ...]
    extension_ranges: tuple[range, ...]
    reserved_numbers: tuple[range, ...]
    reserved_names: tuple[str, ...]
    message_set: bool
    doc: str

    def members(self) -> list[Field | Oneof]:
        """The fields in the schema's order, with each oneof before its first."""
        oneofs = {oneof.members[0].number: oneof for oneof in self.oneofs}
        pairs = ((oneofs.get(field.number), field) for field in self.fields)
        return [member for pair in pairs for member in pair if member]

    def python_names(self) -> frozenset[str]:
        """Every name that the class body binds."""
        return frozenset(
            [member.python_name for member in self.members()]
            + [symbol.python_name for symbol in symbols_in(self)]
        )


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    input: Symbol
    output: Symbol
    client_streaming: bool
    server_streaming: bool
    deprecated: bool
    doc: str


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    full_name: str
    methods: tuple[Method, ...]
    deprecated: bool
    doc: str


@dataclass(frozen=True, slots=True)
class File:
    name: str
    dependencies: tuple[str, ...]
    # The top-level symbols of its public imports, and of theirs.
    reexports: tuple[Symbol, ...]
    messages: tuple[Message, ...]
    enums: tuple[Enum, ...]
    extensions: tuple[Extension, ...]
    services: tuple[Service, ...]
    # The FileDescriptorProto, in the same bytes whichever tool made it.
    descriptor: bytes
    doc: str


def symbols_in(scope: File | Message) -> list[Symbol]:
    """The enums, messages and extensions declared directly in a scope."""
    return [
        *(enum.symbol for enum in scope.enums),
        *(message.symbol for message in scope.messages),
        *(extension.symbol for extension in scope.extensions),
    ]


def all_messages(scope: File | Message) -> Iterator[Message]:
    for message in scope.messages:
        yield message
        yield from all_messages(message)
