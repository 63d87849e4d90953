"""A message as a whole: its unknown fields, and its unset required ones."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .._core import DEFAULT_DEPTH, Error, children, format_path, table_of
from .._engine import (
    Place,
    engine,
    in_extension_ranges,
    live_records,
    missing_required,
    native,
)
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

_ExtensionsOf = Callable[[Message], dict[Extension[Any, Any], Any]]

# Each path below a map's key repeats it, so a small message could fill the memory.
# Both count characters: what a level has for free, and the limit on the rest.
_USUAL_LEVEL, _MOST_REPEATED = 100, 10_000_000
# Of extensions in extensions. Below that, a tree may be too deep, or hold itself.
_MOST_NATIVE_LEVELS = 8


def unknown_fields(
    message: Readable, /, *, registry: Registry | None = None
) -> list[UnknownField]:
    """The message's own records that are neither fields nor known extensions.

    Args:
        message: A message or a view.
        registry: Where to find extensions.
    """
    return parse_unknown(extensions_and_unknown(message_of(message), registry)[1])


@engine.method
def discard_unknown_fields(message: Message, /) -> None:
    """Drop unknown fields at every depth, except those in an extension range."""
    queue = [writable(message, "discard unknown fields")]
    if native and native.discard_unknown(queue[0], _discard_own):
        return
    seen = {id(message)}
    for current in queue:
        _discard_own(current)
        for _, child in children(engine.set_fields(current)):
            if id(child) not in seen:
                seen.add(id(child))
                queue.append(child)


def _discard_own(message: Message) -> None:
    if data := stored_records(message):
        store_records(message, in_extension_ranges(table_of(type(message)), data))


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
    root = message_of(message)
    extensions_of = _extensions_reader(root, registry)
    if _native_verdict(root, extensions_of):
        return []
    for place in missing_required(root, extensions_of):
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


def _extensions_reader(root: Message, registry: Registry | None) -> _ExtensionsOf:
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

    return extensions_of


def _native_verdict(root: Message, extensions_of: _ExtensionsOf) -> bool | None:
    """Whether nothing is missing. None leaves that, and any error, to the Python walk."""
    # An extension's value waits until its owner is done with, and so freed.
    waiting, is_complete = [(0, root)], True

    def held(message: Message) -> tuple[Message, ...]:
        values = [(e._field, value) for e, value in extensions_of(message).items()]
        waiting.extend((level + 1, child) for _, child in children(values))
        return ()

    if native:
        with suppress(Error):
            while waiting:
                level, message = waiting.pop()
                if level > _MOST_NATIVE_LEVELS:
                    return None
                if (verdict := native.is_initialized(message, held)) is None:
                    return None
                is_complete &= verdict
            return is_complete
    return None


@engine.method
def is_initialized(message: Readable, /, *, registry: Registry | None = None) -> bool:
    """Whether `initialization_errors` finds nothing."""
    root = message_of(message)
    extensions_of = _extensions_reader(root, registry)
    if (verdict := _native_verdict(root, extensions_of)) is not None:
        return verdict
    # To the end, so that both raise for a cycle or an extension that does not parse.
    return sum(1 for _ in missing_required(root, extensions_of)) == 0
