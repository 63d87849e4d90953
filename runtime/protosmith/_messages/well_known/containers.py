"""`Struct` as a dict and `ListValue` as a list: the part that their views share."""

from __future__ import annotations

from collections.abc import ItemsView, Iterator, KeysView, ValuesView
from typing import Any


def held_by(value: Any) -> Any:
    """What a `Value` holds. A struct or list is the message itself, so it can be changed."""
    choice = value.kind
    return None if choice is None or choice[0] == "null_value" else choice[1]


class StructReading:
    __slots__ = ()

    def __bool__(self) -> bool:
        # `m.child or Child()` must not mistake an empty one for an absent one.
        return True

    def __len__(self: Any) -> int:
        return len(self.fields)

    def __iter__(self: Any) -> Iterator[str]:
        return iter(self.fields)  # type: ignore[no-any-return]

    def __reversed__(self: Any) -> Iterator[str]:
        return reversed(list[str](self.fields))

    def __contains__(self: Any, key: object) -> bool:
        return key in self.fields

    def __getitem__(self: Any, key: str) -> Any:
        return held_by(self.fields[key])

    def get(self, key: str, default: Any = None, /) -> Any:
        """The value of a key, or `default` if there is no such key."""
        return self[key] if key in self else default

    def keys(self: Any) -> KeysView[str]:
        """The keys, as for a dict."""
        return KeysView(self)

    def values(self: Any) -> ValuesView[Any]:
        """The values, as subscripts give them."""
        return ValuesView(self)

    def items(self: Any) -> ItemsView[str, Any]:
        """The keys and values, as for a dict."""
        return ItemsView(self)


class ListValueReading:
    __slots__ = ()

    def __bool__(self) -> bool:
        return True

    def __len__(self: Any) -> int:
        return len(self.values)

    def __iter__(self: Any) -> Iterator[Any]:
        return map(held_by, self.values)

    def __contains__(self, value: object) -> bool:
        return any(element == value for element in self)

    def __getitem__(self: Any, index: int | slice) -> Any:
        found = self.values[index]
        return list(map(held_by, found)) if isinstance(index, slice) else held_by(found)
