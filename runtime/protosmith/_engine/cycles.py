"""Which fields can lead back to their own message, and so need the garbage collector.

A field can if it lies on a cycle of the schema: if its two classes share a `component`.
It also can if its class `leads_to_state`: if that, or one that it holds at any depth, has
a subclass with slots or a dict, or an extension that may lead back to it. `holders` are the
classes known to hold a class.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from weakref import WeakSet

from .._core import Declaration, locks

# Tells the engine that a class leads to state.
Notify = Callable[[type], object]


def held_by(declaration: Declaration) -> Iterator[Declaration]:
    for spec in declaration.fields.values():
        if held := getattr(spec.link(), "_declaration", None):
            yield held


def find_components(root: Declaration, notify: Notify) -> None:
    """Give a component to every class that `root` reaches.

    This is the path-based search for strong components, without recursion.
    """
    with locks.set_up:
        if hasattr(root, "component"):
            return
        places, pending, starts = {root: 0}, [root], [0]
        path = [(root, held_by(root))]
        while path:
            holder, rest = path[-1]
            if (held := next(rest, None)) is None:
                path.pop()
                if starts[-1] == places[holder]:
                    _close_component(pending, starts.pop())
                continue
            note_holder(held, holder, notify)
            if hasattr(held, "component"):
                continue
            if held in places:
                while starts[-1] > places[held]:
                    starts.pop()
            else:
                starts.append(places.setdefault(held, len(pending)))
                pending.append(held)
                path.append((held, held_by(held)))


def _close_component(pending: list[Declaration], start: int) -> None:
    component = object()
    for member in pending[start:]:
        member.component = component
    del pending[start:]


def note_holder(held: Declaration, holder: Declaration, notify: Notify) -> None:
    if not hasattr(held, "holders"):
        held.holders = WeakSet()
    held.holders.add(holder)
    if hasattr(held, "leads_to_state"):
        spread_state(holder, notify)


def spread_state(start: Declaration, notify: Notify) -> None:
    """Mark a class as leading to state, and all that hold it."""
    with locks.set_up:
        queue = [start]
        for declaration in queue:
            if not hasattr(declaration, "leads_to_state"):
                declaration.leads_to_state = True
                notify(declaration.cls)
                queue += getattr(declaration, "holders", ())
