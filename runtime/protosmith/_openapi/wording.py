"""Errors for someone who sent a request, and cannot change the program that read it."""

from __future__ import annotations

from .._core import DEFAULT_DEPTH, TOO_DEEP_TO_READ
from .._messages import Message, registry_around


def for_clients(text: str, cls: type[Message]) -> str:
    """The text of an error in reading `cls`, without its advice on Python arguments."""
    text = text.replace(registry_around(cls)._advice, "")
    return text.replace(
        TOO_DEEP_TO_READ, f"nests more than {DEFAULT_DEPTH} levels deep"
    )
