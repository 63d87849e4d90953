"""JSON by the native engine where it can, and by the reference otherwise."""

from __future__ import annotations

from typing import Any, TypeVar

from ..._core import Buffer
from ..._engine import native
from ..._messages import Message, Registry
from ..lookup import suits_native
from . import document
from .reader import JsonReader
from .writer import JsonWriter

_M = TypeVar("_M", bound=Message)

_WIDEST_INDENT = 64


def to_json(
    message: Message,
    registry: Registry | None,
    depth: int,
    indent: int | None,
    *flags: bool,
) -> str:
    """The flags are `print_defaults`, `schema_names` and `enums_as_numbers`."""
    text: str | None = None
    if suits_native(registry) and (indent is None or indent in range(_WIDEST_INDENT)):
        spaces = -1 if indent is None else indent
        text = native.try_to_json(message, registry, depth, spaces, *flags)
    if text:
        return text
    options = zip(("print_defaults", "schema_names", "enums_as_numbers"), flags)
    return document.to_json(message, registry, depth, indent=indent, **dict(options))


def from_json(
    cls: type[_M],
    text: str | Buffer,
    registry: Registry | None,
    depth: int,
    *,
    ignore_unknown: bool,
) -> _M:
    message: _M | None = None
    if suits_native(registry):
        message = native.try_from_json(cls, text, registry, depth, ignore_unknown)
    if message is not None:
        return message
    return document.from_json(cls, text, registry, depth, ignore_unknown=ignore_unknown)


def to_dict(
    message: Message, registry: Registry | None, depth: int, *flags: bool
) -> Any:
    """The flags are `print_defaults`, `schema_names` and `enums_as_numbers`."""
    data = None
    if suits_native(registry):
        data = native.try_to_dict(message, registry, depth, True, *flags)
    return JsonWriter(message, registry, *flags).write(depth) if data is None else data


def from_dict(
    cls: type[_M],
    data: object,
    registry: Registry | None,
    depth: int,
    ignore_unknown: bool,
) -> _M:
    message: _M | None = None
    if suits_native(registry):
        message = native.try_from_dict(cls, data, registry, depth, True, ignore_unknown)
    if message is not None:
        return message
    return JsonReader(cls, registry, ignore_unknown=ignore_unknown).read(data, depth)
