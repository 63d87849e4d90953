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
    """List the places where two messages differ. It is empty exactly when `==`.

    The list prints one difference a line.

    Args:
        left, right: Messages or views of one type.
        registry: Where to find the types of `Any` values, and extensions.

    Raises:
        TypeError: The messages are of different types.

    Example:
        >>> from protosmith import diff
        >>> from protosmith.wkt import Duration
        >>> [change] = diff(Duration(seconds=1), Duration(seconds=2))
        >>> change.path, change.left, change.right
        ('seconds', 1, 2)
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
