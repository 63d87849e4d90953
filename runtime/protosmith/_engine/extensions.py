"""What the engine must know of an extension before any message has it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

from .._core import Declaration, locks
from . import cycles
from .choice import native

if TYPE_CHECKING:
    from .._upward import Extension


class Reach(NamedTuple):
    """What a type has, in itself or in the types of its fields at any depth."""

    required: bool = False
    extendable: bool = False


def reach_of(cls: Any) -> Reach:
    """Of a message class. Any other type has nothing."""
    queue: list[Declaration] = (
        [cls._declaration] if hasattr(cls, "_declaration") else []
    )
    seen, required = set(queue), False
    for declaration in queue:
        required |= any(f.options.get("required") for f in declaration.fields.values())
        for held in cycles.held_by(declaration):
            if held not in seen:
                seen.add(held)
                queue.append(held)
    return Reach(required, any(found.extension_ranges for found in queue))


def note_extension(extension: Extension[Any, Any], *, is_known: bool) -> None:
    """`is_known` if it is of its message's own output folder."""
    extendee, cls = extension.extendee._declaration, extension._spec.link()
    if is_known:
        extendee.known_extensions[extension.number] = extension
    if not hasattr(cls, "_declaration"):
        return
    if is_known and any(extension._reach):
        with locks.set_up:
            extendee.checked_extensions[extension.number] = extension
            extendee.extension_checker = None
        if native:
            native.check_extensions(extendee.cls)
    if native:
        with locks.set_up:
            cycles.find_components(cls._declaration, native.note_state)
            cycles.note_holder(cls._declaration, extendee, native.note_state)
        # Any way back to the message ends in a type that has extensions.
        if extension._reach.extendable:
            cycles.spread_state(extendee, native.note_state)
