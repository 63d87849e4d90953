"""A closed set of file descriptors, and the index that links them."""

from __future__ import annotations

import contextlib
import graphlib
from collections.abc import Iterable, Iterator, Mapping

from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    EnumDescriptorProto,
    FieldDescriptorProto,
    FieldOptions,
    FileDescriptorProto,
)

from protosmith import Error
from protosmith._for_generator import cached

from .canonical import Canonicaliser
from .elements import Symbol
from .naming import python_name

Declaration = DescriptorProto | EnumDescriptorProto | FieldDescriptorProto


class Schema:
    """`descriptors` has the canonical bytes of any files for which they are at hand."""

    def __init__(
        self,
        files: Iterable[FileDescriptorProto],
        descriptors: Mapping[str, bytes] | None = None,
    ) -> None:
        self.files = {file.name: file for file in files}
        self._descriptors = dict(descriptors or {})
        # By full name with a leading dot, as descriptors refer to them.
        self._declarations: dict[str, tuple[Symbol, Declaration]] = {}
        self._top_level: dict[str, list[Symbol]] = {}
        for name, file in self.files.items():
            with located(name):
                self._top_level[name] = self._index_file(file)

    def in_import_order(self) -> list[str]:
        """The files' names, each after those that it imports."""
        graph = {name: file.dependency for name, file in self.files.items()}
        try:
            return list(graphlib.TopologicalSorter(graph).static_order())
        except graphlib.CycleError as error:
            cycle = " -> ".join(reversed(error.args[1]))
            raise Error(f"files import each other: {cycle}") from None

    def symbol(self, type_name: str) -> Symbol:
        return self._find(type_name)[0]

    def declaration(self, type_name: str) -> Declaration:
        return self._find(type_name)[1]

    def declares(self, type_name: str) -> bool:
        return type_name in self._declarations

    def declarations(self) -> Iterable[tuple[Symbol, Declaration]]:
        return self._declarations.values()

    def public_imports(self, name: str) -> list[str]:
        """The files that one imports publicly, then theirs."""
        found = [name]
        for importer in found:
            file = self.files[importer]
            for index, imported in enumerate(file.dependency):
                if index in file.public_dependency and imported not in found:
                    found.append(imported)
        return found[1:]

    def reached_from(self, names: Iterable[str]) -> dict[str, None]:
        """These files and all that they import, be it only for options."""
        found = dict.fromkeys(name for name in names if name in self.files)
        pending = list(found)
        while pending:
            file = self.files[pending.pop()]
            # Older releases of protobuf lack the second.
            for name in (*file.dependency, *getattr(file, "option_dependency", ())):
                if name in self.files and name not in found:
                    found[name] = None
                    pending.append(name)
        return found

    def custom_options(self) -> dict[str, str]:
        """The full name of each, with that of the options that it extends."""
        return {
            name[1:]: declared.extendee[1:]
            for name, (_, declared) in self._declarations.items()
            if isinstance(declared, FieldDescriptorProto)
            and declared.extendee.startswith(".google.protobuf.")
        }

    def has_source_options(self) -> bool:
        """Whether a custom option, or a part of one, is kept out of generated code."""
        return any(
            field.options.retention == FieldOptions.RETENTION_SOURCE
            for symbol, declared in self._declarations.values()
            if not symbol.file.startswith("google/protobuf/")
            for field in getattr(declared, "field", [declared])
            if isinstance(field, FieldDescriptorProto)
        )

    def top_level(self, name: str) -> list[Symbol]:
        return self._top_level[name]

    def descriptor(self, name: str) -> bytes:
        if name not in self._descriptors:
            self._descriptors[name] = self._canonicaliser.descriptor(self.files[name])
        return self._descriptors[name]

    @cached
    def _canonicaliser(self) -> Canonicaliser:
        return Canonicaliser(self.files.values())

    def _find(self, type_name: str) -> tuple[Symbol, Declaration]:
        if type_name not in self._declarations:
            raise Error(f"the type {type_name!r} is not declared in any file")
        return self._declarations[type_name]

    def _index_file(self, file: FileDescriptorProto) -> list[Symbol]:
        declarations: list[Declaration] = [
            *file.enum_type,
            *file.message_type,
            *file.extension,
        ]
        package = Symbol(file.package, file.name, ())
        return [self._index(package, declaration) for declaration in declarations]

    def _index(self, parent: Symbol, declaration: Declaration) -> Symbol:
        path = (*parent.path, python_name(declaration.name))
        deprecated = declaration.options.deprecated
        symbol = Symbol(
            qualified(parent, declaration.name),
            parent.file,
            path,
            deprecated,
            deprecated or parent.path_deprecated,
        )
        self._add(symbol, declaration)
        if isinstance(declaration, DescriptorProto):
            children: list[Declaration] = [
                *declaration.enum_type,
                *declaration.nested_type,
                *declaration.extension,
            ]
            for child in children:
                self._index(symbol, child)
        return symbol

    def _add(self, symbol: Symbol, declaration: Declaration) -> None:
        entry = symbol, declaration
        first = self._declarations.setdefault("." + symbol.full_name, entry)
        if first is not entry:
            raise Error(f"{symbol.full_name} is already declared in {first[0].file}")


def qualified(scope: Symbol, name: str) -> str:
    return f"{scope.full_name}.{name}" if scope.full_name else name


@contextlib.contextmanager
def located(file: str) -> Iterator[None]:
    """Name the file in any error about it."""
    try:
        yield
    except Error as error:
        raise Error(f"{file}: {error}") from None
