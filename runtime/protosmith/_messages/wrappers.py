"""Taking a view where a message is wanted, from below the layer of views."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._core import type_error
from .message import Message


class Wrapper:
    """What a view holds."""

    __slots__ = ("_frozen", "_message")

    if TYPE_CHECKING:
        _message: Any
        # Whether only views can reach the message, so that it never changes.
        _frozen: bool


def unwrapped(value: object) -> Any:
    """A view's message, and any other value as it is."""
    return value._message if isinstance(value, Wrapper) else value


def message_of(source: object) -> Message:
    message = unwrapped(source)
    if not isinstance(message, Message):
        raise type_error("a message or a view", source)
    return message
