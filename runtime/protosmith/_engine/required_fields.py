"""Finding the `required` fields that are unset."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple

from .._core import (
    DEPTH_CEILING,
    TOO_DEEP_TO_WALK,
    DecodeError,
    EncodeError,
    Field,
    Step,
    Table,
    children,
    children_in,
    short_path,
    table_of,
    within,
    without_keys,
)
from .extension_records import known_records
from .live_extensions import live_records

if TYPE_CHECKING:
    from .._upward import Extension, Message

    # The extensions of a message to look inside, with their values.
    Extensions = dict[Extension[Any, Any], Any]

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


def checked_extensions(message: Any) -> Extensions:
    """Those that `encode` checks: the known ones, and any that was set or edited."""
    table, live = table_of(type(message)), live_records(message)
    checked = table.cls._declaration.checked_extensions
    found: Extensions = {}
    if live is not None:
        for value in live.listed():
            extension = value.extension
            if any(extension._reach):
                stored = live.stored(value)
                is_known = checked.get(extension.number) is extension
                if (stored and is_known) or value.is_edited(stored):
                    found[extension] = value.holder.value
    skipped = {extension.number for extension in found}
    return _parsed(table, bytes(message._unknown or b""), skipped) | found


def _parsed(table: Table, data: bytes, skipped: set[int]) -> Extensions:
    checked = table.cls._declaration.checked_extensions
    found: Extensions = {}
    if checked.keys() <= skipped:
        return found
    for extension, own in known_records(table, data)[0].items():
        if extension.number in skipped or extension.number not in checked:
            continue
        # `decode` let such bytes through, so they go out as they came.
        with suppress(DecodeError):
            found[extension] = extension._parse(own, DEPTH_CEILING)
    return found


def has_complete_extensions(message: Message) -> bool:
    """Whether the message's own extensions have all their required fields."""
    return _are_complete(checked_extensions(message))


def are_complete_records(table: Table, data: bytes) -> bool:
    """The same, for a message that is still bytes, given its unknown records."""
    return _are_complete(_parsed(table, data, set()))


def _are_complete(extensions: Extensions) -> bool:
    for extension, value in extensions.items():
        if extension._reach.extendable:
            # The engine would come back here for each level, on the C stack.
            held = children([(extension._field, value)])
            if any(any(missing_required(child)) for _, child in held):
                return False
        elif extension._reach.required:
            try:
                extension._holder(value=value).encode(max_depth=DEPTH_CEILING)
            except EncodeError:
                return False
    return True


def missing_required(
    root: Message,
    extensions_of: Callable[[Message], Extensions] = checked_extensions,
) -> Iterator[Place]:
    """Each unset required field, at any depth and inside extensions."""
    # An extension's value waits until its owner is done with, and so freed.
    waiting = deque([(Place(), root)])

    def note_extensions(place: Place, message: Message) -> None:
        try:
            extensions = extensions_of(message)
        except EncodeError as error:
            raise within(error, table_of(type(root)).name, *place.steps()) from None
        for extension in sorted(extensions, key=lambda extension: extension.number):
            for steps, child in children([(extension._field, extensions[extension])]):
                waiting.append((place.below(extension._field, *steps), child))

    while waiting:
        yield from _missing_in_fields(*waiting.popleft(), note_extensions)


def _missing_in_fields(
    start: Place, message: Message, visit: Callable[[Place, Message], None]
) -> Iterator[Place]:
    """`visit` is shown every message that may have extensions."""
    stack: list[Iterator[tuple[Place, Message | None]]] = [iter([(start, message)])]
    while stack:
        for place, child in stack[-1]:
            if child is None:
                yield place
                continue
            if place.depth > DEPTH_CEILING:
                raise EncodeError(TOO_DEEP_TO_WALK)
            if child._declaration.extension_ranges:
                visit(place, child)
            stack.append(_gaps_and_children(place, child))
            break
        else:
            stack.pop()


def _gaps_and_children(
    place: Place, message: Message
) -> Iterator[tuple[Place, Message | None]]:
    # One attribute at a time, which keeps least on each level of a deep walk.
    for field in table_of(type(message)).fields:
        if field.required or field.kind == "message":
            if (value := _stored(message, field)) is None:
                if field.required:
                    yield place.below(field, field.name), None
            elif field.kind == "message":
                for steps, child in children_in(field, value):
                    yield place.below(field, *steps), child


def _stored(message: Message, field: Field) -> Any:
    """Past any patch of the class. A converting field's hidden attribute has no spec."""
    spec = message._declaration.fields.get(field.attribute)
    return spec.__get__(message) if spec else getattr(message, field.attribute)


def missing_required_error(message: Message) -> EncodeError:
    missing = missing_required(message)
    first = next(missing, Place())
    reason = "is required but not set"
    if others := list(itertools.islice(missing, _MOST_LISTED)):
        reason += f" (also {', '.join(short_path(place.steps()) for place in others)}"
        unlisted = sum(1 for _ in missing)
        reason += f" and {unlisted} more)" if unlisted else ")"
    error = EncodeError(reason)
    within(error, table_of(type(message)).name, *first.steps())
    return error
