"""Makes Google's names raise an `AttributeError` that says what to write.

A `__getattr__` would slow the read of every field, so each name is a descriptor. They
stand in a last base class, where any field or method of the same name comes first.
"""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from .._core import google_name_error


class _Unlisted(type):
    """Its classes seem empty to whatever searches classes without reading from them.

    Otherwise `dir` would list the names, and a message would pass for a runtime
    `Protocol` that asks for `SerializeToString`.
    """

    @property
    def __dict__(cls) -> Mapping[str, Any]:  # type: ignore[override]
        return MappingProxyType({"__module__": cls.__module__, "__slots__": ()})


class _Hint:
    __slots__ = ("code", "name", "owner")

    def __init__(self, code: str) -> None:
        self.code = code

    def __set_name__(self, owner: type, name: str) -> None:
        self.owner: Any = owner
        self.name = name

    def __get__(self, message: object, cls: type) -> Any:
        subject = cls if message is None else message
        # A user's subclass may list a mixin after the message.
        later = cls.__mro__[cls.__mro__.index(self.owner) + 1 :]
        if any(self.name in vars(base) for base in later):
            return getattr(super(self.owner, subject), self.name)
        code = self.code.replace("type(m)", cls.__qualname__)
        raise google_name_error(subject, self.name, code)


def add_google_hints(cls: type, codes: Mapping[str, str]) -> None:
    """Give a class that has no subclasses yet a hint for each name."""
    body: dict[str, Any] = {name: _Hint(code) for name, code in codes.items()}
    # Not in the `class` statement, which would pass the metaclass on.
    cls.__bases__ += (_Unlisted("_GoogleHints", (), body | {"__slots__": ()}),)
