"""The objects of a JSON mapping, less what the native engine found sound before it stopped."""

from __future__ import annotations

from typing import Any

from ..reading import Members, Tail

# What stands for a sound list or dict. A reader changes neither.
_EMPTY: dict[type, Any] = {dict: {}, list: []}


def pruned(data: Any, trail: list[tuple[Any, int]]) -> Any:
    """A copy of `data` in which a reader finds the same first fault, and sooner.

    `trail` has each list and dict around the place, innermost first, and the index of
    the item that was being read. That is -1 if all of it is sound.
    """
    inner = copy = None
    for container, index in trail:
        values = list(container.values() if type(container) is dict else container)
        if index < 0:
            inner, copy = container, type(container)()
            continue
        if inner is not None and index < len(values) and values[index] is inner:
            values[index] = copy
        if type(container) is dict:
            values[:index] = map(_EMPTY.get, map(type, sound := values[:index]), sound)
            copy = Members(zip(container, values), index)
        else:
            copy = Tail(values[index:], index)
        inner = container
    return copy if inner is data else data
