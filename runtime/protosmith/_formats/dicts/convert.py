"""Messages to and from dicts of native values: by the native engine where it can."""

from __future__ import annotations

from typing import Any, TypeVar

from ..._engine import native
from ..._messages import Message, Registry
from ..lookup import suits_native
from .reader import DictReader
from .writer import DictWriter

_M = TypeVar("_M", bound=Message)


def to_dict(
    message: Message, registry: Registry | None, depth: int, *flags: bool
) -> Any:
    """The flags are `print_defaults`, `schema_names` and `enums_as_numbers`."""
    data = None
    if suits_native(registry):
        data = native.try_to_dict(message, registry, depth, False, *flags)
    return DictWriter(message, registry, *flags).write(depth) if data is None else data


def from_dict(
    cls: type[_M],
    data: object,
    registry: Registry | None,
    depth: int,
    ignore_unknown: bool,
) -> _M:
    message: _M | None = None
    if suits_native(registry):
        message = native.try_from_dict(
            cls, data, registry, depth, False, ignore_unknown
        )
    if message is not None:
        return message
    return DictReader(cls, registry, ignore_unknown=ignore_unknown).read(data, depth)
