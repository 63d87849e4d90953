"""The schemas, under the names that Google's modules give them and under ours."""

from __future__ import annotations

import dataclasses
import functools
import importlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protosmith import Error
from protosmith._for_generator import cached

from .._input import SharedPackages
from .._model import (
    WELL_KNOWN_FILES,
    Enum,
    EnumValue,
    Extension,
    Field,
    File,
    Message,
    Method,
    Schema,
    Service,
    Symbol,
    resolve,
)
from .._output import Folder
from .._paths import display_path
from .._render import stems_of
from .._run import find_sources, is_top_level
from .._target import Target
from .values import Declared, Items, Values, message_types


class Home(NamedTuple):
    """Where a schema's modules are: in an output folder, or in a package by name."""

    place: Path | str
    is_top_level: bool = False
    has_grpc: bool = True


class Catalog:
    def __init__(self, targets: Sequence[Target]) -> None:
        self.files: dict[str, File] = {}
        self.homes: dict[str, Home] = {}
        self.messages: dict[str, Message] = {}
        self.enums: dict[str, Enum] = {}
        self.extensions: dict[str, Extension] = {}
        self.services: dict[str, tuple[Service, File]] = {}
        # By a file's name or a message's, what Google's module or class has.
        self._members: dict[str, dict[str, Declared]] = {}
        self._fields: dict[tuple[str, str], Field] = {}
        self._reached: dict[str, set[str]] = {}
        for target in targets:
            self._add_target(target)

    @cached
    def has_maps(self) -> bool:
        """Whether the project has map fields, whose descriptors are unlike Google's."""
        return any(
            field.key
            for (message, _), field in self._fields.items()
            if not message.startswith("google.protobuf.")
        )

    def field(self, message: str, name: str) -> Field | None:
        return self._fields.get((message, name))

    def fields_named(self, values: Values, name: str) -> list[tuple[str, Field]]:
        """The fields of this name that some values have, each with its message's type."""
        pairs = ((each, self.field(each, name)) for each in message_types(values))
        return [(each, field) for each, field in pairs if field]

    def field_of(self, items: Items) -> Field:
        return self._fields[items.type, items.field]

    def members(self, scope: str, suffix: str = "pb") -> dict[str, Declared]:
        return self._members.get(f"{scope}:{suffix}", {})

    def symbol(self, name: str) -> Symbol:
        found = self.messages.get(name) or self.enums.get(name) or self.extensions[name]
        return found.symbol

    def value(self, constant: Declared) -> EnumValue:
        values = self.enums[constant.name].values
        return next(value for value in values if value.name == constant.member)

    def method(self, service: str, name: str) -> Method | None:
        methods = self.services[service][0].methods
        return next((method for method in methods if method.name == name), None)

    def stem(self, service: str) -> str:
        """What the names of a service's classes start with."""
        found, file = self.services[service]
        stems = stems_of([each.name for each in file.services])
        return stems[file.services.index(found)]

    def reached(self, message: str) -> set[str]:
        """A message's type, and those of all that it may hold. "" may be any type."""
        if message not in self._reached:
            pending = [message] if message else list(self.messages)
            found = self._reached[message] = {message, *pending}
            for name in pending:
                for field in self.messages[name].fields:
                    child = type_of(field)
                    if field.kind == "message" and child not in found:
                        found.add(child)
                        pending.append(child)
        return self._reached[message]

    def _add_target(self, target: Target) -> None:
        sources = find_sources(target, Folder(target.out))
        shared = SharedPackages(target.options, target.out)
        schema = sources.read(False, shared.files)
        options = shared.options_for(schema, sources.selected)
        schema = Schema((_well_known() | shared.files | schema.files).values())
        own = Home(target.out, is_top_level(target), options.grpc)
        for name in schema.in_import_order():
            package = options.package_of(name)
            if name not in self.files:
                types = () if package else options.types
                self._add_file(resolve(schema, name, False, types))
                self.homes[name] = Home(package) if package else own
            elif not package:
                if isinstance(other := self.homes[name].place, Path):
                    raise Error(
                        f"{display_path(other)} and {display_path(target.out)} both "
                        f"have {name}; say with --out which one to migrate to"
                    )
                self._add_file(resolve(schema, name, False, options.types))

    def _add_file(self, file: File) -> None:
        self.files[file.name] = file
        members = dict(self._declare(file))
        for imported in dict.fromkeys(symbol.file for symbol in file.reexports):
            members = self.members(imported) | members
        self._members[f"{file.name}:pb"] = members
        stubs = self._members[f"{file.name}:grpc"] = {}
        for service in file.services:
            self.services[service.full_name] = service, file
            for role, name in (
                ("Stub", f"{service.name}Stub"),
                ("Servicer", f"{service.name}Servicer"),
                ("add", f"add_{service.name}Servicer_to_server"),
            ):
                stubs[name] = Declared(role, service.full_name)

    def _declare(self, scope: File | Message) -> Iterator[tuple[str, Declared]]:
        for enum in scope.enums:
            name = enum.symbol.full_name
            self.enums[name] = enum
            values = {v.name: Declared("constant", name, v.name) for v in enum.values}
            self._members[f"{name}:pb"] = values
            yield from values.items()
            yield _short(name), Declared("enum", name)
        for message in scope.messages:
            name = message.symbol.full_name
            self.messages[name] = message
            self._fields.update({(name, field.name): field for field in message.fields})
            self._members[f"{name}:pb"] = dict(self._declare(message))
            yield _short(name), Declared("message", name)
        for extension in scope.extensions:
            name = extension.symbol.full_name
            self.extensions[name] = extension
            # Keyed so that `Items` can name an extension's list.
            self._fields["", name] = dataclasses.replace(extension.field, name=name)
            yield _short(name), Declared("extension", name)


def googles_module(file: str) -> tuple[str, ...]:
    """`a/b-c.proto` as `("a", "b_c_pb2")`."""
    name = file.removesuffix(".proto").replace("-", "_").replace("/", ".")
    return tuple(f"{name}_pb2".split("."))


def type_of(field: Field) -> str:
    """The full name of a field's message or enum, or else an empty string."""
    return field.type.full_name if field.type else ""


def _short(full_name: str) -> str:
    return full_name.rpartition(".")[2]


@functools.cache
def _well_known() -> dict[str, FileDescriptorProto]:
    """Code uses these even when no schema imports them."""
    files = {name: FileDescriptorProto() for name in WELL_KNOWN_FILES}
    for name, file in files.items():
        module = importlib.import_module(".".join(googles_module(name)))
        module.DESCRIPTOR.CopyToProto(file)
    return files
