"""What walks over a whole message share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from .errors import EncodeError, Key, Step, within
from .limits import with_stack
from .tables import Field, table_of

if TYPE_CHECKING:
    from .._upward import Message

_T = TypeVar("_T")


def from_root(message: Message, walk: Callable[[], _T]) -> _T:
    """Run a walk over `message`, whose name starts the path of any error."""
    try:
        return with_stack(walk)
    except EncodeError as error:
        name = table_of(type(message)).name
        raise within(error, name).with_traceback(None) from None


def children(
    fields: Iterable[tuple[Field, Any]],
) -> Iterator[tuple[tuple[Step, ...], Message]]:
    """Each message among the values of some fields, after the steps that lead to it."""
    for field, value in fields:
        if field.kind == "message":
            yield from children_in(field, value)


def children_in(field: Field, value: Any) -> Iterator[tuple[tuple[Step, ...], Message]]:
    """The same for one field of messages. A deep walk keeps one of these on each level."""
    # A list or dict may have been given anything since it was checked.
    if field.repeated:
        for index, child in enumerate(value):
            if isinstance(child, field.cls):
                yield (field.name, index), child
    elif field.entry is not None:
        for key, child in value.items():
            if isinstance(child, field.cls):
                yield (field.name, Key(key)), child
    elif isinstance(value, field.cls):
        yield (field.name,), value
