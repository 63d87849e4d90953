"""A list or a map whose values convert, live over the stored one.

What only moves values about moves the stored ones, so a `Timestamp` keeps its nanoseconds.
"""

from __future__ import annotations

import operator
from collections.abc import (
    Callable,
    Iterable,
    Iterator,
    Mapping,
    MutableMapping,
    MutableSequence,
)
from typing import Any, Self

from .._core import (
    EncodeError,
    Error,
    Key,
    Step,
    is_iterable,
    refuse,
    within,
    wrong_container,
)
from .user_type import UserType


class _Live:
    __slots__ = ("_stored", "_type")
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, user_type: UserType, stored: Any) -> None:
        self._type = user_type
        self._stored = stored

    def __len__(self) -> int:
        return len(self._stored)

    def clear(self) -> None:
        self._stored.clear()

    def _read(self, stored: Any, step: Step) -> Any:
        try:
            return self._type.read(stored)
        except Error as error:
            self._type.located(error, step)
            raise

    def _taken(self, take: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return take(self._type, *arguments)
        except EncodeError as error:
            refuse(self._type.located(error))

    def _shown(self, stored: Any) -> str:
        if self._type.field.redacted:
            return "<redacted>"
        try:
            return repr(self._type.read(stored))
        except (Error, ImportError):
            return f"invalid({stored!r})"


class LiveList(_Live, MutableSequence[Any]):
    """A repeated field. Its slices, sums and copies are plain lists."""

    __slots__ = ()

    def __getitem__(self, index: Any) -> Any:
        found, places = self._stored[index], range(len(self._stored))[index]
        if isinstance(index, slice):
            return list(map(self._read, found, places))
        return self._read(found, places)

    def __iter__(self) -> Iterator[Any]:
        return (self._read(stored, i) for i, stored in enumerate(self._stored))

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            start = index.indices(len(self))[0]
            self._stored[index] = self._taken(stored_list, value, start)
        else:
            self._stored[index] = self._taken(_one, value, operator.index(index))

    def __delitem__(self, index: Any) -> None:
        del self._stored[index]

    def insert(self, index: int, value: Any) -> None:
        self._stored.insert(index, self._taken(_one, value, operator.index(index)))

    def append(self, value: Any) -> None:
        self._stored.append(self._taken(_one, value, len(self)))

    def extend(self, values: Iterable[Any]) -> None:
        self._stored.extend(self._taken(stored_list, values, len(self)))

    def reverse(self) -> None:
        self._stored.reverse()

    def sort(self, *, key: Any = None, reverse: bool = False) -> None:
        keys = list(self if key is None else map(key, self))
        order = sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse)
        self._stored[:] = [self._stored[index] for index in order]

    def copy(self) -> list[Any]:
        return list(self)

    def __add__(self, other: Any) -> Any:
        return list(self) + _plain(other)

    def __radd__(self, other: Any) -> Any:
        return other + list(self)

    def __mul__(self, count: int) -> list[Any]:
        return list(self) * count

    __rmul__ = __mul__

    def __imul__(self, count: int) -> Self:
        self._stored[:] = [_copied(stored) for stored in self._stored * count]
        return self

    # A list passes on to the other operand what it cannot compare.

    def __eq__(self, other: object) -> Any:
        return list(self).__eq__(_plain(other))

    def __lt__(self, other: Any) -> Any:
        return list(self).__lt__(_plain(other))

    def __le__(self, other: Any) -> Any:
        return list(self).__le__(_plain(other))

    def __gt__(self, other: Any) -> Any:
        return list(self).__gt__(_plain(other))

    def __ge__(self, other: Any) -> Any:
        return list(self).__ge__(_plain(other))

    def __repr__(self) -> str:
        return f"[{', '.join(map(self._shown, self._stored))}]"

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class LiveDict(_Live, MutableMapping[Any, Any]):
    """A map field. Its unions and copies are plain dicts."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        return self._read(self._stored[key], Key(key))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._stored)  # type: ignore[no-any-return]

    def __reversed__(self) -> Iterator[Any]:
        return reversed(self._stored)  # type: ignore[no-any-return]

    def __contains__(self, key: object) -> bool:
        return key in self._stored

    def __setitem__(self, key: Any, value: Any) -> None:
        self._stored.update(self._taken(stored_dict, {key: value}))

    def __delitem__(self, key: Any) -> None:
        del self._stored[key]

    def update(self, other: Any = (), /, **more: Any) -> None:
        given = other if isinstance(other, LiveDict) else dict(other)
        taken = self._taken(stored_dict, given) | self._taken(stored_dict, more)
        self._stored.update(taken)

    def popitem(self) -> tuple[Any, Any]:
        for key in reversed(self._stored):
            return key, self.pop(key)
        raise KeyError("popitem(): dictionary is empty")

    def copy(self) -> dict[Any, Any]:
        return dict(self)

    def __or__(self, other: Any) -> Any:
        return {**self, **other} if isinstance(other, Mapping) else NotImplemented

    def __ror__(self, other: Any) -> Any:
        return {**other, **self} if isinstance(other, Mapping) else NotImplemented

    def __ior__(self, other: Any) -> Self:
        self.update(other)
        return self

    def __repr__(self) -> str:
        items = (f"{k!r}: {self._shown(v)}" for k, v in self._stored.items())
        return "<redacted>" if self._type.field.redacted else f"{{{', '.join(items)}}}"

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def _plain(other: Any) -> Any:
    return list(other) if isinstance(other, LiveList) else other


def _one(user_type: UserType, value: Any, step: Step) -> Any:
    try:
        return user_type.written(value)
    except EncodeError as error:
        within(error, step)
        raise


def _copied(stored: Any) -> Any:
    return stored.clone() if hasattr(stored, "_declaration") else stored


def _is_alike(ours: UserType, values: Any, container: type[_Live]) -> bool:
    """Whether `values` is live over what could be our own stored values."""
    if not isinstance(values, container):
        return False
    mine, theirs = [
        (t.name, t.functions, t.field.kind, t.field.cls) for t in (ours, values._type)
    ]
    return mine == theirs


def stored_list(user_type: UserType, values: Any, start: int = 0) -> list[Any]:
    """A new list to store. Raises EncodeError, with the index counted from `start`."""
    if _is_alike(user_type, values, LiveList):
        return list(map(_copied, values._stored))
    if not is_iterable(values):
        raise wrong_container(user_type.field, values)
    return [_one(user_type, v, i) for i, v in enumerate(list(values), start)]


def stored_dict(user_type: UserType, values: Any) -> dict[Any, Any]:
    """A new dict to store. Raises EncodeError, with the key."""
    if not isinstance(values, Mapping):
        raise wrong_container(user_type.field, values)
    assert user_type.field.entry is not None
    convert_key = user_type.field.entry.fields[0].convert
    source: Any = values
    is_alike, stored = _is_alike(user_type, values, LiveDict), {}
    for key, value in list((source._stored if is_alike else values).items()):
        try:
            value = _copied(value) if is_alike else user_type.written(value)
            stored[convert_key(key)] = value
        except EncodeError as error:
            within(error, Key(key))
            raise
    return stored
