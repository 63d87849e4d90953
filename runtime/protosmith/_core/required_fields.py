"""Finding the `required` fields that are unset."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from .errors import EncodeError, Step, format_path, within, without_keys
from .limits import DEPTH_CEILING, TOO_DEEP_TO_WALK
from .tables import Field, table_of
from .walks import children

if TYPE_CHECKING:
    from .._upward import Message

_MOST_LISTED = 20


class Place(NamedTuple):
    """A path as a link to its parent's, so that one deep down costs no more to make."""

    parent: Place | None = None
    last: tuple[Step, ...] = ()
    depth: int = 0
    is_secret: bool = False

    def below(self, field: Field, *steps: Step) -> Place:
        if self.is_secret or field.redacted:
            return Place(self, tuple(without_keys(steps)), self.depth + 1, True)
        return Place(self, steps, self.depth + 1)

    def steps(self) -> list[Step]:
        backwards: list[Step] = []
        place = self
        while place.parent is not None:
            backwards += reversed(place.last)
            place = place.parent
        return backwards[::-1]


def missing_required(
    message: Message,
    start: Place = Place(),  # noqa: B008
    visit: Callable[[Place, Message], None] | None = None,
) -> Iterator[Place]:
    """Each unset required field, at any depth. `visit` is shown every message."""
    stack: list[Iterator[tuple[Place, Message | None]]] = [iter([(start, message)])]
    while stack:
        for place, child in stack[-1]:
            if child is None:
                yield place
                continue
            if place.depth > DEPTH_CEILING:
                raise EncodeError(TOO_DEEP_TO_WALK)
            if visit is not None:
                visit(place, child)
            stack.append(_gaps_and_children(place, child))
            break
        else:
            stack.pop()


def _gaps_and_children(
    place: Place, message: Message
) -> Iterator[tuple[Place, Message | None]]:
    for field in table_of(type(message)).fields:
        if field.required or field.kind == "message":
            if (value := getattr(message, field.attribute)) is not None:
                for steps, child in children([(field, value)]):
                    yield place.below(field, *steps), child
            elif field.required:
                yield place.below(field, field.name), None


def missing_required_error(message: Message) -> EncodeError:
    missing = missing_required(message)
    first = next(missing, Place())
    reason = "is required but not set"
    if others := list(itertools.islice(missing, _MOST_LISTED)):
        reason += f" (also {', '.join(format_path(place.steps()) for place in others)}"
        unlisted = sum(1 for _ in missing)
        reason += f" and {unlisted} more)" if unlisted else ")"
    error = EncodeError(reason)
    within(error, table_of(type(message)).name, *first.steps())
    return error
