"""What a view's fields read as: defaults, other views, and read-only containers."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Mapping, MutableSequence, Sequence
from functools import partial
from typing import Any

from .._core import Field, Oneof, plain_or_same, table_of
from .._engine import engine
from .._messages import Message
from .classes import view_class_of, wrap

_Reader = Callable[[Any], Any]
# Makes an element safe to hand out. None where every element already is.
_Guard = Callable[[Any], Any] | None


def reader(cls: type[Message], attribute: str) -> _Reader:
    """The function that reads one attribute from a view of `cls`."""
    target = table_of(cls).by_public[attribute]
    if isinstance(target, Oneof):
        return _oneof_reader(target)
    if target.user_type:
        return _converting_reader(target)
    if not target.singular:
        return _container_reader(target)
    if target.kind == "message":
        return _child_reader(target)
    if target.has_presence:
        return _default_reader(target)
    return operator.attrgetter(f"_message.{attribute}")


def _converting_reader(field: Field) -> _Reader:
    """The user's values are immutable, so they need no guard."""
    read = operator.attrgetter(f"_message.{field.public}")
    if field.singular:
        return read
    container = ReadOnlyList if field.repeated else ReadOnlyDict
    return lambda view: container(read(view), None)


def _default_reader(field: Field) -> _Reader:
    attribute, default = field.attribute, field.default

    def read(view: Any) -> Any:
        value = getattr(view._message, attribute)
        return default if value is None else value

    return read


def _child_reader(field: Field) -> _Reader:
    attribute, cls = field.attribute, field.cls
    view_class = view_class_of(cls)

    def read(view: Any) -> Any:
        child = getattr(view._message, attribute)
        # A shared empty message would be a cycle that the collector cannot see.
        child = engine.blank(cls) if child is None else child
        return wrap(view_class, view._frozen, child)

    return read


def _oneof_reader(oneof: Oneof) -> _Reader:
    def read(view: Any) -> Any:
        choice = getattr(view._message, oneof.public)
        if choice is None or not isinstance(choice[1], Message):
            return choice
        view_class = view_class_of(oneof.members[choice[0]].cls)
        return choice[0], wrap(view_class, view._frozen, choice[1])

    return read


def _container_reader(field: Field) -> _Reader:
    attribute = field.attribute
    container = ReadOnlyList if field.repeated else ReadOnlyDict
    guards = {frozen: _guard(field, frozen) for frozen in (False, True)}

    def read(view: Any) -> Any:
        return container(getattr(view._message, attribute), guards[view._frozen])

    return read


def read_only(field: Field, value: Any, frozen: bool) -> Any:
    """The message or list of an extension, whose type may have been given no view."""
    try:
        guard = _guard(field, frozen)
    except LookupError:
        guard = engine.clone
    if field.repeated:
        return ReadOnlyList(value, guard)
    return value if guard is None else guard(value)


def _guard(field: Field, frozen: bool) -> _Guard:
    if field.kind == "message":
        return partial(wrap, view_class_of(field.cls), frozen)
    # A list is held as it was given, so it may hold bytearrays, or ints for members.
    if field.kind in ("bytes", "enum") and not frozen:
        return partial(plain_or_same, field)
    return None


class ReadOnlyList(Sequence[Any]):
    """A repeated field. It equals a list or tuple of equal elements."""

    __slots__ = ("_guard", "_items")

    def __init__(self, items: list[Any], guard: _Guard) -> None:
        self._items = items
        self._guard = guard

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        found = self._items[index]
        if isinstance(index, slice):
            return ReadOnlyList(found, self._guard)
        return found if self._guard is None else self._guard(found)

    def __iter__(self) -> Iterator[Any]:
        items = iter(self._items)
        return items if self._guard is None else map(self._guard, items)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, (tuple, ReadOnlyList, MutableSequence)):
            return NotImplemented
        return list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self) if self._guard else self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnlyList, (list(self), None)


class ReadOnlyDict(Mapping[Any, Any]):
    """A map field. It equals any mapping of equal items."""

    __slots__ = ("_guard", "_items")

    def __init__(self, items: dict[Any, Any], guard: _Guard) -> None:
        self._items = items
        self._guard = guard

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, key: Any) -> Any:
        found = self._items[key]
        return found if self._guard is None else self._guard(found)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._items)

    def __contains__(self, key: object) -> bool:
        return key in self._items

    def __repr__(self) -> str:
        return repr(dict(self) if self._guard else self._items)

    def __reduce__(self) -> tuple[Any, ...]:
        return ReadOnlyDict, (dict(self), None)
