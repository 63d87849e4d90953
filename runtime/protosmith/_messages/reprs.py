"""A message as the constructor call that would build it, cut to a readable size."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

from .._core import DEFAULT_DEPTH, Enum, Field, shortest_float, with_stack
from .._engine import engine

if TYPE_CHECKING:
    from .._upward import Message

_LONGEST_TEXT = 200
_MOST_ITEMS = 20
_MOST_VALUES = 2000


def message_repr(message: Message) -> str:
    return with_stack(lambda: _Printer().message(message))


def value_repr(field: Field, value: Any) -> str:
    """One element or singular value of `field`."""
    return with_stack(lambda: _Printer().value(field, value))


class _Printer:
    def __init__(self) -> None:
        self.open: list[int] = []
        self.budget = _MOST_VALUES

    def message(self, message: Any) -> str:
        title = type(message).__qualname__
        if id(message) in self.open or len(self.open) > DEFAULT_DEPTH:
            return f"{title}(...)"
        self.open.append(id(message))
        parts = []
        for field, value in engine.set_fields(message):
            if self.budget <= 0:
                parts.append("...")
                break
            parts.append(f"{field.attribute}={self.field(field, value)}")
        if unknown := engine.get_unknown(message):
            parts.append(f"<{len(unknown)} bytes of unknown fields or extensions>")
        self.open.pop()
        return f"{title}({', '.join(parts)})"

    def field(self, field: Field, value: Any) -> str:
        if field.redacted:
            return "<redacted>"
        if field.singular:
            return self.value(field, value)
        parts = []
        for item in list(itertools.islice(value, _MOST_ITEMS)):
            if self.budget <= 0:
                break
            if field.repeated:
                parts.append(self.value(field, item))
            else:
                parts.append(f"{_scalar(item)}: {self.value(field, value.get(item))}")
        if len(parts) < len(value):
            parts.append(f"...{len(value) - len(parts)} more")
        return ("[%s]" if field.repeated else "{%s}") % ", ".join(parts)

    def value(self, field: Field, value: Any) -> str:
        self.budget -= 1
        if isinstance(value, engine.Base):
            return self.message(value)
        if field.kind == "float" and type(value) is float:
            return repr(shortest_float(value))
        return _scalar(value)


def _scalar(value: Any) -> str:
    if isinstance(value, Enum):
        title = type(value).__qualname__
        return f"{title}.{value.name}" if value.is_known else f"{title}({value.value})"
    if isinstance(value, (str, bytes)) and len(value) > _LONGEST_TEXT:
        return f"{value[:_LONGEST_TEXT]!r}...{len(value) - _LONGEST_TEXT} more"
    return repr(value)
