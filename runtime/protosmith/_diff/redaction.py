"""`redact`."""

from __future__ import annotations

from typing import TypeVar

from .._messages import Message, Registry, message_of
from .._views import View

_M = TypeVar("_M", bound=Message)


def redact(message: _M | View[_M], /, *, registry: Registry | None = None) -> _M:
    """Return a copy with every `debug_redact` field cleared, at any depth.

    Args:
        message: A message or a view.
        registry: Where to find the types of `Any` values, and extensions. One that
            cannot be found is cleared whole.
    """
    # Imported here, so that `import protosmith` does not load the formats.
    from .secrets import redacted

    copy: _M = redacted(message_of(message), registry)
    return copy
