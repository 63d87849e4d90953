"""`diff` and its result. The walk is in `_diffing`, which loads on first use."""

from __future__ import annotations

from typing import Any

from ._checks import wrong_type
from ._message import Message
from ._registry import Registry
from ._view import View, message_of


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


class _Differences(list[Difference]):
    def __str__(self) -> str:
        return "\n".join(map(str, self))


def diff(
    left: Message | View[Message],
    right: Message | View[Message],
    /,
    *,
    registry: Registry | None = None,
) -> list[Difference]:
    """Where two messages or views of one type differ: nowhere, exactly when `==`.

    The list prints one difference a line. `registry` resolves `Any` and extensions.
    """
    from ._diffing import differences

    ours, theirs = _safe_to_hand_out(left), _safe_to_hand_out(right)
    cls = ours._declaration.cls
    if not isinstance(theirs, cls):
        raise TypeError(wrong_type(cls.__qualname__, theirs)._reason)
    return _Differences(differences(ours, theirs, registry))


def _safe_to_hand_out(source: Message | View[Message]) -> Message:
    # A difference holds children, through which a view's message could be changed.
    return source.clone() if isinstance(source, View) else message_of(source)
