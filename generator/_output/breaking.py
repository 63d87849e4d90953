"""What a change of schema breaks: stored data, or only code and text that use names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .._model import (
    Enum,
    EnumValue,
    Extension,
    Field,
    File,
    Message,
    Method,
    Schema,
    Symbol,
    all_messages,
    resolve,
)

# The changes of type after which every stored value reads as it did.
_WIDENINGS = {
    "bool": ("int32", "int64", "uint32", "uint64"),
    "enum": ("int32", "int64"),
    "int32": ("int64", "enum"),
    "uint32": ("int64", "uint64"),
    "sint32": ("sint64",),
    "string": ("bytes",),
    "message": ("bytes",),
}

_Declaration = Message | Enum | Extension


class Finding(NamedTuple):
    breaks_data: bool
    subject: str
    problem: str


def _data(subject: str, problem: str) -> Finding:
    return Finding(True, subject, problem)


def _names(subject: str, problem: str) -> Finding:
    return Finding(False, subject, problem)


def compare(
    old: Schema, new: Schema, files: Iterable[str]
) -> Iterator[tuple[str, Finding]]:
    """The findings in some files of `old`, each with its file's name."""
    comparison = _Comparison(_Version(old), _Version(new))
    for name in files:
        yield from ((name, finding) for finding in comparison.file(name))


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


def _declared_in(file: File) -> Iterator[_Declaration]:
    scopes: list[File | Message] = [file, *all_messages(file)]
    for scope in scopes:
        yield from scope.messages
        yield from scope.enums
        yield from scope.extensions


class _Comparison:
    def __init__(self, old: _Version, new: _Version) -> None:
        self._old = old
        self._new = new
        # Renamed types are compared by their contents, after the declaration in hand.
        self._renames: list[tuple[_Declaration, _Declaration]] = []
        self._queued: set[tuple[str, str]] = set()

    def file(self, name: str) -> Iterator[Finding]:
        file = self._old.file(name)
        for old in _declared_in(file):
            subject = old.symbol.full_name
            new = self._new.find(subject) or self._renamed_extension(old)
            if new is None or type(new) is not type(old):
                yield self._removed(old)
                continue
            if new.symbol.full_name != subject:
                yield _names(subject, f"was renamed to {new.symbol.full_name}")
            elif new.symbol.file != name:
                yield _names(subject, f"moved to {new.symbol.file}")
            yield from self._contents(old, new)
            while self._renames:
                yield from self._contents(*self._renames.pop())
        yield from self._services(file)

    def _removed(self, old: _Declaration) -> Finding:
        if isinstance(old, Extension):
            slot = f"{old.field.number} of {old.extendee.full_name}"
            return _data(old.symbol.full_name, f"extension {slot} was removed")
        return _names(old.symbol.full_name, "was removed or renamed")

    def _renamed_extension(self, old: _Declaration) -> Extension | None:
        if isinstance(old, Extension) and old.symbol.file in self._new.schema.files:
            for new in _declared_in(self._new.file(old.symbol.file)):
                if isinstance(new, Extension) and _slot(new) == _slot(old):
                    return new
        return None

    def _contents(self, old: _Declaration, new: _Declaration) -> Iterator[Finding]:
        subject = old.symbol.full_name
        if isinstance(old, Message) and isinstance(new, Message):
            yield from self._message(old, new)
        elif isinstance(old, Enum) and isinstance(new, Enum):
            yield from _enum(old, new)
        elif isinstance(old, Extension) and isinstance(new, Extension):
            if _slot(old) != _slot(new):
                yield _data(subject, "now extends {} as number {}".format(*_slot(new)))
            yield from self._type(subject, old.field, new.field)

    def _message(self, old: Message, new: Message) -> Iterator[Finding]:
        yield from _numbering("field", old, old.fields, new, new.fields)
        before = {field.number: field for field in old.fields}
        after = {field.number: field for field in new.fields}
        for number, field in (before | after).items():
            subject = f"{old.symbol.full_name}.{before.get(number, field).name}"
            if number in before and number in after:
                yield from self._type(subject, before[number], field)
                yield from _field(subject, before[number], field)
            elif field.required and number in after:
                yield _data(subject, "is a new required field")
            elif field.required:
                yield _data(subject, "was required, and old readers still need it")
        yield from _oneofs(old, new)

    def _type(self, subject: str, old: Field, new: Field) -> Iterator[Finding]:
        if _spelt(old) == _spelt(new):
            return
        change = f"changed from {_spelt(old)} to {_spelt(new)}"
        if not self._reads_the_same(old, new):
            reused = f"number {old.number} was reused for {new.name} and "
            yield _data(subject, change if old.name == new.name else reused + change)
        elif "int" not in old.kind or "int" not in new.kind:
            yield _names(subject, change)

    def _reads_the_same(self, old: Field, new: Field) -> bool:
        if (old.repeated, old.delimited) != (new.repeated, new.delimited):
            return False
        if not _widens(old.key, new.key) or not _widens(old.kind, new.kind):
            return False
        if old.type and new.type and old.type.full_name != new.type.full_name:
            return self._was_renamed(old.type, new.type)
        return True

    def _was_renamed(self, old: Symbol, new: Symbol) -> bool:
        """Whether a type has a new name, as opposed to another having replaced it."""
        before, after = self._old.find(old.full_name), self._new.find(new.full_name)
        if before is None or after is None:
            return False
        if self._new.find(old.full_name) or self._old.find(new.full_name):
            return False
        if (old.full_name, new.full_name) not in self._queued:
            self._queued.add((old.full_name, new.full_name))
            self._renames.append((before, after))
        return True

    def _services(self, file: File) -> Iterator[Finding]:
        kept = file.name in self._new.schema.files
        after = _methods(self._new.file(file.name)) if kept else {}
        for subject, old in _methods(file).items():
            new = after.get(subject)
            if new is None:
                yield _names(subject, "was removed, renamed or moved")
            elif _streams(old) != _streams(new) or not all(
                a.full_name == b.full_name or self._was_renamed(a, b)
                for a, b in ((old.input, new.input), (old.output, new.output))
            ):
                yield _data(
                    subject, "its request or response changed type or streaming"
                )
            while self._renames:
                yield from self._contents(*self._renames.pop())


def _numbering(
    kind: str,
    old: Message | Enum,
    before: Sequence[Field | EnumValue],
    new: Message | Enum,
    after: Sequence[Field | EnumValue],
) -> Iterator[Finding]:
    """What happened to the names and numbers of fields, or of enum values."""
    owner = old.symbol.full_name
    numbers = {member.name: member.number for member in after}
    names = {member.number: member.name for member in reversed(after)}
    old_names = {member.name for member in before}
    for member in before:
        subject, number = f"{owner}.{member.name}", member.number
        if member.name in numbers:
            if numbers[member.name] != number:
                change = f"from {number} to {numbers[member.name]}"
                yield _data(subject, f"its number changed {change}")
        elif number not in names:
            if _reserves(new, number):
                yield _names(subject, "was removed")
            else:
                yield _data(subject, f"was removed without reserving number {number}")
        elif names[number] in old_names:
            # An alias was dropped, or a renumbering that is reported at the other name.
            yield _names(subject, "was removed")
        else:
            yield _names(subject, f"was renamed to {names[number]}")
    for member in after:
        if _reserves(old, member.number):
            problem = f"this new {kind} reuses the reserved number {member.number}"
            yield _data(f"{owner}.{member.name}", problem)


def _enum(old: Enum, new: Enum) -> Iterator[Finding]:
    yield from _numbering("value", old, old.values, new, new.values)
    after = {value.name: value.python_name for value in new.values}
    for value in old.values:
        if after.get(value.name, value.python_name) != value.python_name:
            subject = f"{old.symbol.full_name}.{value.name}"
            yield _names(subject, f"its Python name is now {after[value.name]}")


def _field(subject: str, old: Field, new: Field) -> Iterator[Finding]:
    if old.required != new.required:
        yield _data(
            subject, "became required" if new.required else "is no longer required"
        )
    if old.name == new.name and old.json_name != new.json_name:
        change = f"from {old.json_name!r} to {new.json_name!r}"
        yield _names(subject, f"its JSON name changed {change}")
    if old.oneof is None and new.oneof is not None:
        yield _data(subject, f"moved into the oneof {new.oneof}")
    elif old.oneof is not None and new.oneof is None:
        yield _data(subject, f"moved out of the oneof {old.oneof}")
    elif _spelt(old) == _spelt(new) and old.has_presence != new.has_presence:
        unset = "None" if new.has_presence else "its zero value"
        yield _names(subject, f"now reads as {unset} when unset")


def _oneofs(old: Message, new: Message) -> Iterator[Finding]:
    """Oneofs have no numbers, so one with a new name and the same members is renamed."""
    after = {field.number: field.oneof for field in new.fields if field.oneof}
    moves = {f: after[f.number] for f in old.fields if f.oneof and f.number in after}
    pairs = {(field.oneof, target) for field, target in moves.items()}
    reported = set()
    for field, target in moves.items():
        pair = field.oneof, target
        if field.oneof == target or pair in reported:
            continue
        if any((a == field.oneof) != (b == target) for a, b in pairs):
            subject = f"{old.symbol.full_name}.{field.name}"
            yield _data(subject, f"moved from the oneof {field.oneof} to {target}")
        else:
            reported.add(pair)
            subject = f"{old.symbol.full_name}.{field.oneof}"
            yield _names(subject, f"was renamed to {target}")


def _reserves(owner: Message | Enum, number: int) -> bool:
    return any(number in span for span in owner.reserved_numbers)


def _widens(old: str | None, new: str | None) -> bool:
    return old == new or new in _WIDENINGS.get(old or "", ())


def _spelt(field: Field) -> str:
    name = field.type.full_name if field.type else field.kind
    if field.key:
        return f"map<{field.key}, {name}>"
    return "repeated " * field.repeated + "delimited " * field.delimited + name


def _slot(extension: Extension) -> tuple[str, int]:
    return extension.extendee.full_name, extension.field.number


def _methods(file: File) -> dict[str, Method]:
    return {f"{s.full_name}.{m.name}": m for s in file.services for m in s.methods}


def _streams(method: Method) -> tuple[bool, bool]:
    return method.client_streaming, method.server_streaming
