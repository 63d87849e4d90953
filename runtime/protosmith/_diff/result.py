"""What `diff` returns."""

from __future__ import annotations

from typing import Any


class Difference:
    """One place where two messages differ. A side that has nothing there is None."""

    __module__ = "protosmith"
    __slots__ = ("_text", "left", "path", "right")
    __match_args__ = ("path", "left", "right")

    def __init__(self, path: str, left: Any, right: Any, _text: str, /) -> None:
        self.path = path
        self.left = left
        self.right = right
        self._text = _text

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Difference):
            return NotImplemented
        ours = self.path, self.left, self.right
        return ours == (other.path, other.left, other.right)

    def __str__(self) -> str:
        return f"{self.path}: {self._text}"

    def __repr__(self) -> str:
        return f"<Difference {self}>"


class Differences(list[Difference]):
    def __str__(self) -> str:
        return "\n".join(map(str, self))
