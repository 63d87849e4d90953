"""A message as a whole: its unknown fields, and its unset required ones."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._core import DEFAULT_DEPTH, Error, children, format_path, table_of
from .._engine import Place, engine, in_extension_ranges, live_records, missing_required
from .._formats import Lookup, UnknownField, parse_unknown, split_unknown
from .._messages import (
    Extension,
    Message,
    Registry,
    message_of,
    store_records,
    stored_records,
)
from ._access import Readable, extensions_and_unknown, writable

# Each path below a map's key repeats it, so a small message could fill the memory.
# Both count characters: what a level has for free, and the limit on the rest.
_USUAL_LEVEL, _MOST_REPEATED = 100, 10_000_000


def unknown_fields(
    message: Readable, /, *, registry: Registry | None = None
) -> list[UnknownField]:
    """The message's own records that are neither fields nor known extensions.

    Args:
        message: A message or a view.
        registry: Where to find extensions.
    """
    return parse_unknown(extensions_and_unknown(message_of(message), registry)[1])


def discard_unknown_fields(message: Message, /) -> None:
    """Drop unknown fields at every depth, except those in an extension range."""
    queue = [writable(message, "discard unknown fields")]
    seen = {id(message)}
    for current in queue:
        if data := stored_records(current):
            store_records(current, in_extension_ranges(table_of(type(current)), data))
        for _, child in children(engine.set_fields(current)):
            if id(child) not in seen:
                seen.add(id(child))
                queue.append(child)


def initialization_errors(
    message: Readable, /, *, registry: Registry | None = None
) -> list[str]:
    """The path of every unset `required` field, at any depth and in known extensions.

    Args:
        message: A message or a view.
        registry: Where to find extensions.

    Raises:
        Error: The message holds itself, an extension does not parse, or the paths
            would repeat more than ten million characters of long map keys.
    """
    # The latest path, a level at a time. The next one shares most of it.
    spelled: list[tuple[Place, str]] = []
    paths, repeated = [], 0
    for place in _missing(message_of(message), registry):
        new = _unspelled(place, spelled)
        if spelled:
            repeated += max(0, len(spelled[-1][1]) - _USUAL_LEVEL * len(spelled))
        if repeated > _MOST_REPEATED:
            raise Error(
                "too many required fields are unset below long map keys to list them:"
                f" the paths would repeat more than {_MOST_REPEATED:,} characters"
            )
        for level in new:
            before = f"{spelled[-1][1]}." if spelled else ""
            spelled.append((level, before + format_path(level.last)))
        paths.append(spelled[-1][1])
    return paths


def _unspelled(place: Place, spelled: list[tuple[Place, str]]) -> list[Place]:
    """Cuts `spelled` to the levels that `place` shares, and returns its others."""
    new = []
    while place.parent is not None:
        if place.depth <= len(spelled) and spelled[place.depth - 1][0] is place:
            break
        new.append(place)
        place = place.parent
    del spelled[place.depth :]
    return new[::-1]


def _missing(root: Message, registry: Registry | None) -> Iterator[Place]:
    lookup = Lookup(type(root), registry)

    def extensions_of(message: Message) -> dict[Extension[Any, Any], Any]:
        table, data = table_of(type(message)), engine.get_unknown(message)
        found = dict(split_unknown(table, data, lookup, DEFAULT_DEPTH)[0])
        # One that was set or edited is known, whatever the registry has.
        live = live_records(message)
        for value in [] if live is None else live.edited():
            found.pop(lookup.extension_at(table, value.extension.number), None)  # type: ignore[arg-type]
            found[value.extension] = value.holder.value
        return found

    return missing_required(root, extensions_of)


def is_initialized(message: Readable, /, *, registry: Registry | None = None) -> bool:
    """Whether `initialization_errors` finds nothing."""
    # To the end, so that both raise for a cycle or an extension that does not parse.
    return sum(1 for _ in _missing(message_of(message), registry)) == 0
