"""`redact`."""

from __future__ import annotations

from typing import TypeVar

from .._messages import Message, Registry, message_of
from .._views import View

_M = TypeVar("_M", bound=Message)


def redact(message: _M | View[_M], /, *, registry: Registry | None = None) -> _M:
    """A clone with every `debug_redact` field cleared, inside `Any` and extensions too.

    An `Any` or an extension that `registry` cannot resolve is cleared whole.
    """
    # Imported here, so that `import protosmith` does not load the formats.
    from .secrets import redacted

    copy: _M = redacted(message_of(message), registry)
    return copy
