"""`diff`."""

from __future__ import annotations

from .._core import type_error
from .._messages import Message, Registry, message_of
from .._views import View
from .result import Difference, Differences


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
    # Imported here, so that `import protosmith` does not load the formats.
    from .walk import differences

    ours, theirs = _safe_to_hand_out(left), _safe_to_hand_out(right)
    cls = ours._declaration.cls
    if not isinstance(theirs, cls):
        raise type_error(cls.__qualname__, theirs)
    return Differences(differences(ours, theirs, registry))


def _safe_to_hand_out(source: Message | View[Message]) -> Message:
    # A difference holds children, through which a view's message could be changed.
    return source.clone() if isinstance(source, View) else message_of(source)
