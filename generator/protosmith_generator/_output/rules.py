"""What a change to one declaration breaks: stored data, or only users of its names."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from .._model import Enum, EnumValue, Extension, Field, Message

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


class Finding(NamedTuple):
    subject: str
    problem: str
    breaks_data: bool


def breaks_data(subject: str, problem: str) -> Finding:
    return Finding(subject, problem, True)


def breaks_callers(subject: str, problem: str) -> Finding:
    return Finding(subject, problem, False)


def removed(old: Message | Enum | Extension) -> Finding:
    if not isinstance(old, Extension):
        return breaks_callers(old.symbol.full_name, "was removed or renamed")
    extendee = old.extendee.full_name
    problem = f"extension {old.field.number} of {extendee} was removed"
    # An option is stored only in schemas.
    is_option = extendee.startswith("google.protobuf.")
    return Finding(old.symbol.full_name, problem, not is_option)


def message(
    old: Message,
    new: Message,
    compare_values: Callable[[str, Field, Field], Iterable[Finding]],
) -> Iterator[Finding]:
    owner = old.symbol.full_name
    if old.message_set != new.message_set:
        change = "became" if new.message_set else "is no longer"
        yield breaks_data(owner, f"{change} a MessageSet")
    yield from _numbering("field", old, old.fields, new, new.fields)
    before = {field.number: field for field in old.fields}
    after = {field.number: field for field in new.fields}
    for number, field in (before | after).items():
        subject = f"{owner}.{before.get(number, field).name}"
        if number in before and number in after:
            yield from compare_values(subject, before[number], field)
            yield from _field(subject, before[number], field)
        elif field.required and number in after:
            yield breaks_data(subject, "is a new required field")
        elif field.required:
            yield breaks_data(subject, "was required, and old readers still need it")
    yield from _oneofs(old, new)


def widens(old: Field, new: Field) -> bool:
    """Whether each stored value reads as it did, if any named type is the same."""
    if (old.repeated, old.delimited) != (new.repeated, new.delimited):
        return False
    return _widens(old.key, new.key) and _widens(old.kind, new.kind)


def retyped(subject: str, old: Field, new: Field) -> Finding:
    reused = f"number {old.number} was reused for {new.name} and "
    return breaks_data(
        subject, reused * (old.name != new.name) + _change_of_type(old, new)
    )


def field_values(
    subject: str, old: Field, new: Field, old_enum: Enum | None, new_enum: Enum | None
) -> Iterator[Finding]:
    """For a field that `widens`. Its enums, if it has any, are judged on their own."""
    if new_enum and new_enum.closed and old.kind != "enum":
        problem = "a closed enum, which drops the numbers that it does not declare"
        yield breaks_data(subject, f"{_change_of_type(old, new)}, {problem}")
    elif _spelt(old) != _spelt(new):
        # Even a wider integer shows, since JSON puts those of 64 bits in quotes.
        yield breaks_callers(subject, _change_of_type(old, new))
    if "string" in (new.key, new.kind) and new.verified and not old.verified:
        yield breaks_data(subject, "now refuses strings that are not UTF-8")
    follows_enum = old.kind == new.kind and old.default is new.default is None
    before, after = _default(old, old_enum), _default(new, new_enum)
    is_nan = before != before and after != after
    if old.singular and not follows_enum and before != after and not is_nan:
        spelt = _spelt_default(old, before), _spelt_default(new, after)
        yield breaks_data(subject, "its default changed from {} to {}".format(*spelt))


def _default(field: Field, enum: Enum | None) -> bytes | float:
    """What an unset field stands for, in a form that a widening does not change."""
    if isinstance(field.default, str):
        return field.default.encode(errors="surrogateescape")
    if field.default is not None:
        return field.default
    if enum:
        return enum.values[0].number
    return b"" if field.kind in ("string", "bytes", "message") else 0


def _spelt_default(field: Field, value: bytes | float) -> str:
    if field.kind == "bool":
        return "true" if value else "false"
    return repr(value).removeprefix("b")


def _change_of_type(old: Field, new: Field) -> str:
    if _spelt(old) == _spelt(new):
        return f"changed from the {old.kind} to the {new.kind} {_spelt(new)}"
    return f"changed from {_spelt(old)} to {_spelt(new)}"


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
                yield breaks_data(subject, f"its number changed {change}")
        elif number not in names:
            if _reserves(new, number):
                yield breaks_callers(subject, "was removed")
            else:
                yield breaks_data(
                    subject, f"was removed without reserving number {number}"
                )
        elif names[number] in old_names:
            # An alias was dropped, or a renumbering that is reported at the other name.
            yield breaks_callers(subject, "was removed")
        else:
            yield breaks_callers(subject, f"was renamed to {names[number]}")
    for member in after:
        if _reserves(old, member.number):
            problem = f"this new {kind} reuses the reserved number {member.number}"
            yield breaks_data(f"{owner}.{member.name}", problem)
    yield from _dropped_reservations(old, new, after)


def _dropped_reservations(
    old: Message | Enum, new: Message | Enum, after: Sequence[Field | EnumValue]
) -> Iterator[Finding]:
    """A number or name that is free again can be given a meaning that old data lacks."""
    owner = old.symbol.full_name
    # A number that is reused is reported as that.
    used = [range(member.number, member.number + 1) for member in after]
    for span in old.reserved_numbers:
        first = span.start
        for taken in sorted([*new.reserved_numbers, *used], key=lambda r: r.start):
            first = taken.stop if first in taken else first
        if first < span.stop:
            yield breaks_data(owner, f"no longer reserves the number {first}")
    for name in old.reserved_names:
        if name not in new.reserved_names:
            yield breaks_data(owner, f"no longer reserves the name {name}")


def enum(old: Enum, new: Enum) -> Iterator[Finding]:
    owner, first, new_first = old.symbol.full_name, old.values[0], new.values[0]
    yield from _numbering("value", old, old.values, new, new.values)
    if new.closed and not old.closed:
        yield breaks_data(
            owner, "became closed, and drops numbers that it does not declare"
        )
    elif old.closed and not new.closed:
        yield breaks_callers(
            owner, "became open, and keeps numbers that it does not declare"
        )
    if first.number != new_first.number and first.name != new_first.name:
        change = f"from {first.name} to {new_first.name}"
        yield breaks_data(
            owner, f"its first value, which is the default, changed {change}"
        )
    after = {value.name: value.python_name for value in new.values}
    for value in old.values:
        if after.get(value.name, value.python_name) != value.python_name:
            subject = f"{old.symbol.full_name}.{value.name}"
            yield breaks_callers(subject, f"its Python name is now {after[value.name]}")


def _field(subject: str, old: Field, new: Field) -> Iterator[Finding]:
    if old.required != new.required:
        yield breaks_data(
            subject, "became required" if new.required else "is no longer required"
        )
    if old.name == new.name and old.json_name != new.json_name:
        change = f"from {old.json_name!r} to {new.json_name!r}"
        yield breaks_callers(subject, f"its JSON name changed {change}")
    if old.oneof is None and new.oneof is not None:
        yield breaks_data(subject, f"moved into the oneof {new.oneof}")
    elif old.oneof is not None and new.oneof is None:
        yield breaks_data(subject, f"moved out of the oneof {old.oneof}")
    elif _spelt(old) == _spelt(new) and old.has_presence != new.has_presence:
        unset = "None" if new.has_presence else "its zero value"
        yield breaks_callers(subject, f"now reads as {unset} when unset")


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
            yield breaks_data(
                subject, f"moved from the oneof {field.oneof} to {target}"
            )
        else:
            reported.add(pair)
            subject = f"{old.symbol.full_name}.{field.oneof}"
            yield breaks_callers(subject, f"was renamed to {target}")


def _reserves(owner: Message | Enum, number: int) -> bool:
    return any(number in span for span in owner.reserved_numbers)


def _widens(old: str | None, new: str | None) -> bool:
    return old == new or new in _WIDENINGS.get(old or "", ())


def _spelt(field: Field) -> str:
    name = field.type.full_name if field.type else field.kind
    if field.key:
        return f"map<{field.key}, {name}>"
    return "repeated " * field.repeated + "delimited " * field.delimited + name
