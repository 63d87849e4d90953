"""How the Python engine keeps a message: a slot for each field, and one for each oneof."""

from __future__ import annotations

import math
from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, Self, TypeVar

from ..._core import (
    Declaration,
    Field,
    FieldDoc,
    Oneof,
    Table,
    checked,
    checked_choice,
    table_of,
)
from ..arguments import refuse_positional, refuse_rival_members, stored_keyword
from ..live_extensions import LiveRecords, live_records

if TYPE_CHECKING:
    from ..._upward import Message

_M = TypeVar("_M", bound="Message")

# Writes a slot without checking the value.
store = object.__setattr__


class Meta(type):
    pass


class Base:
    __slots__ = ("__weakref__", "_unknown")

    # Hidden from type checkers, which would otherwise allow any attribute.
    if not TYPE_CHECKING:

        def __new__(cls, /, *args: Any, **fields: Any) -> Self:
            return blank(cls)

        def __init__(self, /, *args: Any, **fields: Any) -> None:
            _initialize(self, args, fields)

        def __setattr__(self, name: str, value: Any) -> None:
            target = table_of(type(self)).by_attribute.get(name)
            if type(target) is Field and target.in_slot:
                value = checked(target, value)
            store(self, name, value)

        def __delattr__(self, name: str) -> None:
            target = table_of(type(self)).by_attribute.get(name)
            if target is None:
                object.__delattr__(self, name)
            else:
                _unset(self, target)


def _initialize(message: Message, args: tuple[Any, ...], given: dict[str, Any]) -> None:
    table = table_of(type(message))
    if args:
        refuse_positional(table, args)
    for name, value in given.items():
        target = table.by_attribute.get(name)
        if target is None:
            name, value = stored_keyword(table, name, value)
            target = table.by_attribute[name]
        if value is None:
            continue
        oneof = target.oneof if isinstance(target, Field) else target
        if oneof is not None and getattr(message, oneof.slot) is not None:
            refuse_rival_members(table, given)
        _set(message, target, value)


def _set(message: Any, target: Any, value: Any) -> None:
    if type(target) is not Field:
        if value is not None:
            member, value = checked_choice(target, value)
            value = (member.name, value)
        store(message, target.slot, value)
    elif target.oneof is None:
        store(message, target.slot, checked(target, value))
    elif value is not None:
        store(message, target.oneof.slot, (target.name, checked(target, value)))
    elif value_of(message, target) is not None:
        store(message, target.oneof.slot, None)


def _unset(message: Any, target: Field | Oneof) -> None:
    if isinstance(target, Oneof) or target.has_presence:
        _set(message, target, None)
    else:
        empty = [] if target.repeated else {} if target.entry else target.initial
        store(message, target.slot, empty)


def value_of(message: Any, field: Field) -> Any:
    if field.oneof is None:
        return getattr(message, field.slot)
    choice = getattr(message, field.oneof.slot)
    return choice[1] if choice is not None and choice[0] == field.name else None


def _slot_name(attribute: str) -> str:
    return f"__slot_{attribute}__"


def create_class(
    meta: type[Meta],
    title: str,
    bases: tuple[type, ...],
    namespace: dict[str, Any],
    declaration: Declaration | None,
) -> Any:
    """Make a message class, with storage for `declaration` if it is a generated one."""
    if declaration is not None:
        attributes = *declaration.plain_attributes(), *declaration.oneofs
        namespace["__slots__"] = tuple(map(_slot_name, attributes))
    return type.__new__(meta, title, bases, namespace)


class _Accessor(property):
    __slots__ = ("attribute", "owner")
    __doc__ = FieldDoc()

    attribute: str
    owner: type


def _descriptor(cls: type, target: Field | Oneof) -> Any:
    owner = target.oneof or target if isinstance(target, Field) else target
    owner.slot = _slot_name(owner.public)
    slot = vars(cls)[owner.slot]
    if isinstance(target, Field) and target.in_slot:
        return slot

    def read_member(message: Any) -> Any:
        choice = slot.__get__(message)
        return choice[1] if choice is not None and choice[0] == target.name else None

    def write(message: Any, value: Any) -> None:
        # The slot refuses an object of another class.
        slot.__get__(message)
        _set(message, target, value)

    read = slot.__get__ if owner is target else read_member
    accessor = _Accessor(read, write, lambda message: _unset(message, target), doc="")
    accessor.owner, accessor.attribute = cls, target.attribute
    return accessor


def _slots(table: Table) -> tuple[list[tuple[str, Any]], list[tuple[str, type]]]:
    """Set a class up. Returns the slots that start with a constant, and with a container."""
    targets = table.by_attribute.items()
    table.cls._declaration.install({a: _descriptor(table.cls, t) for a, t in targets})
    plain = [f for f in table.fields if f.oneof is None]
    constants = [(f.slot, f.initial) for f in plain if f.singular]
    constants += [(oneof.slot, None) for oneof in table.oneofs]
    containers: list[tuple[str, type]] = [
        (f.slot, list if f.repeated else dict) for f in plain if not f.singular
    ]
    table.derived[_slots] = constants, containers
    return constants, containers


def blank(cls: type[_M]) -> _M:
    """A default message, made without running any `__init__`."""
    table = table_of(cls)
    constants, containers = table.derived.get(_slots) or _slots(table)
    message = object.__new__(cls)
    store(message, "_unknown", None)
    for slot, value in constants:
        store(message, slot, value)
    for slot, container in containers:
        store(message, slot, container())
    return message


def assign(target: Message, source: Message) -> None:
    """Make `target` hold the very values, containers and children of `source`."""
    constants, containers = table_of(type(target)).derived[_slots]
    # Freeing a value can run a user's code, so the old ones wait until the target is whole.
    old = []
    for slot, _ in (*constants, *containers):
        old.append(getattr(target, slot, None))
        store(target, slot, getattr(source, slot))
    share_unknown(target, source)


def _scan(table: Table) -> tuple[Callable[[Any], Any], list[tuple[Any, Any]]]:
    """A function that reads every slot, and each slot's field or oneof and unset value."""
    slots: list[tuple[Any, Any]] = [(oneof, None) for oneof in table.oneofs]
    for field in table.fields:
        if field.oneof is None:
            empty: Any = [] if field.repeated else {}
            slots.append((field, field.initial if field.singular else empty))
    # The spare names make the result a tuple, however few the slots.
    read = attrgetter(*(owner.slot for owner, _ in slots), "__class__", "__class__")
    table.derived[_scan] = read, slots
    return read, slots


def occupied(table: Table, message: Message) -> list[tuple[Field, Any]]:
    """The fields that may be set, with their values, in number order."""
    read, slots = table.derived.get(_scan) or _scan(table)
    found = []
    for (owner, unset), value in zip(slots, read(message)):
        if value is unset:
            continue
        if type(owner) is not Field:
            found.append((owner.members[value[0]], value[1]))
        elif owner.singular or type(value) is not type(unset) or value:
            found.append((owner, value))
    if table.oneofs and len(found) > 1:
        found.sort(key=lambda pair: pair[0].number)
    return found


def is_zero(value: Any) -> bool:
    """Whether a field without presence is unset. Negative zero is a value."""
    return not value and (type(value) is not float or math.copysign(1.0, value) > 0)


def set_fields(message: Message) -> list[tuple[Field, Any]]:
    """The fields that encoding would write, with their values, in number order."""
    found = occupied(table_of(type(message)), message)
    return [(f, value) for f, value in found if f.has_presence or not is_zero(value)]


def get_unknown(message: Any) -> bytes:
    """The records of unknown fields and extensions, in order, with every live edit."""
    if type(records := message._unknown) is LiveRecords:
        return records.current()
    return bytes(records or b"")


def set_unknown(message: Message, data: bytes | LiveRecords) -> None:
    """Bytes are copied. Live records are kept, and must be no other message's."""
    is_live = type(data) is LiveRecords
    store(message, "_unknown", data if is_live else bytearray(data) or None)


def share_unknown(target: Message, source: Message) -> None:
    live = live_records(source)
    set_unknown(target, get_unknown(source) if live is None else live.shared())


def add_unknown(message: Any, data: bytes) -> None:
    if message._unknown is None:
        store(message, "_unknown", bytearray(data))
    else:
        message._unknown.extend(data)
