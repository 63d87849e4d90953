"""Messages to and from dicts of native values."""

from __future__ import annotations

from typing import Any, TypeVar

from ..._messages import Message, Registry
from .reader import DictReader
from .writer import DictWriter

_M = TypeVar("_M", bound=Message)


def to_dict(
    message: Message, registry: Registry | None, depth: int, *flags: bool
) -> Any:
    """The flags are `print_defaults`, `schema_names` and `enums_as_numbers`."""
    return DictWriter(message, registry, *flags).write(depth)


def from_dict(
    cls: type[_M],
    data: object,
    registry: Registry | None,
    depth: int,
    ignore_unknown: bool,
) -> _M:
    return DictReader(cls, registry, ignore_unknown=ignore_unknown).read(data, depth)
