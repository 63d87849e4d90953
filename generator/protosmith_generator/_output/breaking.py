"""Pairs each declaration of an old schema with what it became, for `rules.py` to judge."""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from google.protobuf.descriptor_pb2 import MethodOptions

from protosmith._for_generator import cached

from .._model import (
    Enum,
    Extension,
    Field,
    File,
    Message,
    Method,
    Schema,
    Service,
    Symbol,
    all_messages,
    resolve,
)
from . import routes, rules
from .rules import Finding, breaks_callers, breaks_data

_Declaration = Message | Enum | Extension


class BreakingChange(NamedTuple):
    """What a change to `subject`, a full name in the schema `file`, breaks.

    Unless it `breaks_data`, it breaks only JSON, text or Python callers.
    """

    file: str
    subject: str
    problem: str
    breaks_data: bool

    def __str__(self) -> str:
        return f"{self.file}: {self.subject}: {self.problem}"


class _Version:
    """One side's declarations, resolved a file at a time."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._files: dict[str, File] = {}
        self._declarations: dict[str, _Declaration] = {}

    def file(self, name: str) -> File:
        if name not in self._files:
            file = self._files[name] = resolve(self.schema, name, comments=False)
            self._declarations |= {d.symbol.full_name: d for d in _declared_in(file)}
        return self._files[name]

    def find(self, full_name: str) -> _Declaration | None:
        if self.schema.declares("." + full_name):
            self.file(self.schema.symbol("." + full_name).file)
        return self._declarations.get(full_name)

    def enum_of(self, field: Field) -> Enum | None:
        found = field.type and field.kind == "enum" and self.find(field.type.full_name)
        return found if isinstance(found, Enum) else None

    def options_of(self, service: Service) -> dict[str, MethodOptions]:
        """The options of each of a service's methods."""
        package = service.full_name.rpartition(".")[0]
        return {
            method.name: method.options
            for name in self.packages[package]
            for declared in self.schema.files[name].service
            if declared.name == service.name
            for method in declared.method
        }

    @cached
    def packages(self) -> dict[str, list[str]]:
        """The files of each package."""
        files = defaultdict(list)
        for name, file in self.schema.files.items():
            files[file.package].append(name)
        return dict(files)


def _declared_in(file: File) -> Iterator[_Declaration]:
    scopes: list[File | Message] = [file, *all_messages(file)]
    for scope in scopes:
        yield from scope.messages
        yield from scope.enums
        yield from scope.extensions


class Comparison:
    def __init__(self, old: Schema, new: Schema) -> None:
        self._old = _Version(old)
        self._new = _Version(new)
        # Renamed types are compared by their contents, after the declaration in hand.
        self._renames: list[tuple[_Declaration, _Declaration]] = []
        self._queued: set[tuple[str, str]] = set()

    def changes_in(self, name: str) -> list[BreakingChange]:
        """What became of one file of the old schema."""
        file, packages = self._old.file(name), self._later_packages(name)
        found: list[Finding] = []
        for declaration in _declared_in(file):
            found += self._declaration(declaration, packages)
            found += self._renamed_contents()
        for service in file.services:
            found += self._service(service, packages)
            found += self._renamed_contents()
        return [BreakingChange(name, *finding) for finding in dict.fromkeys(found)]

    def _later_packages(self, name: str) -> list[str]:
        """A file's package, then what that may have been renamed to, likeliest first."""
        package, files = self._old.schema.files[name].package, self._new.schema.files
        if name in files:
            return [package, files[name].package]
        base = posixpath.basename(name)
        added = sorted(files.keys() - self._old.schema.files.keys())
        later = [files[n].package for n in added if posixpath.basename(n) == base]
        if package not in self._new.packages:
            later += sorted(self._new.packages.keys() - self._old.packages.keys())
        return [package, *later]

    def _declaration(self, old: _Declaration, packages: list[str]) -> Iterator[Finding]:
        subject = old.symbol.full_name
        new = self._successor(old, packages)
        if new is None or type(new) is not type(old):
            yield rules.removed(old)
            return
        if new.symbol.full_name != subject:
            yield breaks_callers(subject, f"was renamed to {new.symbol.full_name}")
        elif new.symbol.file != old.symbol.file:
            yield breaks_callers(subject, f"moved to {new.symbol.file}")
        yield from self._contents(old, new)

    def _successor(self, old: _Declaration, packages: list[str]) -> _Declaration | None:
        same, *renamed = _in_each(old.symbol.full_name, packages)
        names = [same, *(name for name in renamed if not self._old.find(name))]
        if found := next(filter(None, map(self._new.find, names)), None):
            return found
        if isinstance(old, Extension) and old.symbol.file in self._new.schema.files:
            for new in _declared_in(self._new.file(old.symbol.file)):
                if isinstance(new, Extension) and self._same_slot(old, new):
                    return new
        return None

    def _renamed_contents(self) -> Iterator[Finding]:
        while self._renames:
            yield from self._contents(*self._renames.pop())

    def _contents(self, old: _Declaration, new: _Declaration) -> Iterator[Finding]:
        subject = old.symbol.full_name
        if isinstance(old, Message) and isinstance(new, Message):
            yield from rules.message(old, new, self._field)
        elif isinstance(old, Enum) and isinstance(new, Enum):
            yield from rules.enum(old, new)
        elif isinstance(old, Extension) and isinstance(new, Extension):
            if not self._same_slot(old, new):
                slot = f"{new.extendee.full_name} as number {new.field.number}"
                yield breaks_data(subject, f"now extends {slot}")
            yield from self._field(subject, old.field, new.field)

    def _field(self, subject: str, old: Field, new: Field) -> Iterator[Finding]:
        enums = self._old.enum_of(old), self._new.enum_of(new)
        if not rules.widens(old, new) or not self._same_type(old.type, new.type):
            yield rules.retyped(subject, old, new)
        else:
            yield from rules.field_values(subject, old, new, *enums)

    def _same_slot(self, old: Extension, new: Extension) -> bool:
        same_number = old.field.number == new.field.number
        return same_number and self._same_type(old.extendee, new.extendee)

    def _same_type(self, old: Symbol | None, new: Symbol | None) -> bool:
        """Whether a type has at most a new name, as opposed to having been replaced."""
        if old is None or new is None or old.full_name == new.full_name:
            return True
        before, after = self._old.find(old.full_name), self._new.find(new.full_name)
        if before is None or after is None:
            return False
        if self._new.find(old.full_name) or self._old.find(new.full_name):
            return False
        if (old.full_name, new.full_name) not in self._queued:
            self._queued.add((old.full_name, new.full_name))
            self._renames.append((before, after))
        return True

    def _service(self, old: Service, packages: list[str]) -> Iterator[Finding]:
        services = (
            service
            for package in packages
            for name in self._new.packages.get(package, ())
            if any(s.name == old.name for s in self._new.schema.files[name].service)
            for service in self._new.file(name).services
        )
        new = next((service for service in services if service.name == old.name), None)
        if new and new.full_name != old.full_name:
            yield breaks_callers(old.full_name, f"was renamed to {new.full_name}")
        methods = {method.name: method for method in new.methods} if new else {}
        before = self._old.options_of(old)
        after = self._new.options_of(new) if new else {}
        for method in old.methods:
            subject = f"{old.full_name}.{method.name}"
            if method.name not in methods:
                yield breaks_callers(subject, "was removed or renamed")
                continue
            yield from routes.changes(subject, before[method.name], after[method.name])
            if not self._same_call(method, methods[method.name]):
                problem = "its request or response changed type or streaming"
                yield breaks_data(subject, problem)

    def _same_call(self, old: Method, new: Method) -> bool:
        return (
            old.client_streaming == new.client_streaming
            and old.server_streaming == new.server_streaming
            and self._same_type(old.input, new.input)
            and self._same_type(old.output, new.output)
        )


def _in_each(full_name: str, packages: list[str]) -> list[str]:
    """A name in the first package, as it would be in each of them."""
    inside = full_name[len(packages[0]) :].lstrip(".")
    return [f"{package}.{inside}".lstrip(".") for package in packages]
