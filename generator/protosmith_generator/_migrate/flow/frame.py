"""One scope as it runs: its variables, and the fields that are plainly set."""

from __future__ import annotations

import builtins
from collections.abc import Iterable
from dataclasses import dataclass, field

import libcst as cst

from ..source import Node, constant, dotted, index_of
from ..values import (
    NOTHING,
    UNKNOWN,
    Box,
    Outside,
    Values,
    has,
    message_types,
    of_kind,
    one,
    origins,
    union,
)
from .world import Creates, Notes, Scope, Slot, World

Fact = tuple[str, ...]
# A name whose facts no longer hold, or a message field that is set.
Effect = str | Creates

# As an effect, this ends the facts about all fields and entries.
ANYTHING = "*"
# In a path, this starts a subscript. As an effect, it ends the facts that have one.
SUBSCRIPT = "["
# After a variable's path, this says that it holds an empty message.
EMPTY = "<empty>"


@dataclass
class State:
    names: dict[str, Values] = field(default_factory=dict)
    # The paths of fields and map entries that are set, such as ("order", "address").
    facts: set[Fact] = field(default_factory=set)
    # The variables whose child's field has been set since, each with its read.
    outdated: set[tuple[str, cst.Attribute]] = field(default_factory=set)
    is_live: bool = True

    def copy(self) -> State:
        return State({**self.names}, {*self.facts}, {*self.outdated}, self.is_live)


def joined(*states: State) -> State:
    """The state where several paths meet."""
    first, *others = [state for state in states if state.is_live] or states
    result = first.copy()
    for other in others:
        for name, values in other.names.items():
            if (own := result.names.get(name, NOTHING)) is not values:
                result.names[name] = own | values
        result.facts &= other.facts
        result.outdated |= other.outdated
    return result


def path_of(node: Node) -> Fact:
    """A fact's name for `a.b` or `a.b[k]`, or nothing for other expressions."""
    if isinstance(node, cst.Attribute) and (base := path_of(node.value)):
        return (*base, node.attr.value)
    if isinstance(node, cst.Subscript):
        return entry_path(node.value, index_of(node))
    return dotted(node)


def entry_path(container: Node, key: Node | None) -> Fact:
    base, literal = path_of(container), constant(key)
    name = dotted(key) if literal is None else (repr(literal),)
    return (*base, SUBSCRIPT, *name, "]") if base and name else ()


class Frame:
    def __init__(self, world: World, scope: Scope, notes: Notes) -> None:
        self.world = world
        self.catalog = world.catalog
        self.scope = scope
        self.source = scope.source
        self.notes = notes
        self.state = State()
        self.caught: frozenset[str] = world.get(scope.node, Slot.CAUGHT)
        # The variables that have ever held a child, or a box that may.
        self._holders: set[str] = set()
        self.elements: dict[Values, Values] = {}
        # The names that `global` and `nonlocal` give to other scopes.
        self.outer_names: dict[str, Node] = {}

    def values(self, node: Node | None) -> Values:
        """What an expression that has been evaluated may be."""
        return self.notes.values.get(node, NOTHING) if node else NOTHING

    def note(self, node: Node, values: Values) -> Values:
        self.notes.values[node] = self.values(node) | values
        return values

    def bind(self, name: str, values: Values) -> None:
        world, scope = self.world, self.outer_names.get(name, self.scope.node)
        world.bound[scope].add(name)
        world.add(scope, name, values)
        world.add(scope, Slot.NAMES, [name])
        if name in self.outer_names:
            world.add(scope, Slot.REBOUND, [name])
            self.cause(name)
        else:
            self.state.names[name] = values
            if origins(values) or has(values, Box):
                self._holders.add(name)
            self.state.outdated -= {e for e in self.state.outdated if e[0] == name}
            self.forget([name])
        if name in self.outer_names or name in world.get(scope, Slot.CAPTURED):
            self.keep(values)

    def look_up(self, name: str) -> Values:
        world, scope = self.world, self.scope
        if name in self.state.names:
            self.notes.outdated.update(o for n, o in self.state.outdated if n == name)
            is_shared = name in world.get(scope.node, Slot.REBOUND)
            return world.get(scope.node, name) if is_shared else self.state.names[name]
        holder: Scope | None = scope.outer
        while holder:
            values = world.get(holder.node, name)
            if name in world.bound[holder.node]:
                world.add(holder.node, Slot.CAPTURED, [name])
                return values
            holder = holder.outer
        return one(Outside(f"builtins.{name}")) if hasattr(builtins, name) else UNKNOWN

    def keep(self, values: Values) -> None:
        self.notes.stored |= origins(values)

    def know(self, fact: Fact) -> None:
        if fact:
            self.state.facts.add(fact)

    def cause(self, *effects: Effect) -> None:
        """Apply effects here, and to whatever calls this function."""
        self.world.add(self.scope.node, Slot.EFFECTS, effects)
        self.forget(effects)

    def forget(self, effects: Iterable[Effect]) -> None:
        """Drop the facts that these effects may have ended."""
        effects = list(effects)
        names = {each for each in effects if isinstance(each, str)}
        created = [each for each in effects if isinstance(each, Creates)]
        held = self._children() if created else []
        state = self.state
        for effect in created:
            for name, read in held:
                if is_affected(self.world, read, effect):
                    state.outdated.add((name, read))
            if not effect.field and state.facts:
                for message in self.catalog.reached(effect.type) - {""}:
                    names.update(f.name for f in self.catalog.messages[message].fields)
        state.facts = {fact for fact in state.facts if self._holds(fact, names)}

    def _holds(self, fact: Fact, names: set[str]) -> bool:
        if fact[-1] == EMPTY and names.isdisjoint(fact[:-1]):
            captured = self.world.get(self.scope.node, Slot.CAPTURED)
            is_private = len(fact) == 2 and fact[0] not in captured
            return is_private or names.isdisjoint((ANYTHING, EMPTY))
        return ANYTHING not in names and names.isdisjoint(fact)

    def _children(self) -> list[tuple[str, cst.Attribute]]:
        """The variables that hold a child, each with the read that gave it."""
        found = []
        for name in self._holders:
            values = self.state.names.get(name, NOTHING)
            boxed = (self.world.get(box, Slot.ALL) for box in of_kind(values, Box))
            found += [(name, origin) for origin in origins(union([values, *boxed]))]
        return found


def is_affected(world: World, origin: cst.Attribute, effect: Creates) -> bool:
    """Whether an effect may set the field that `origin` reads."""
    owners = message_types(world.get(origin, Slot.ALL))
    if effect.field:
        return effect.field == origin.attr.value and effect.type in owners
    return not world.catalog.reached(effect.type).isdisjoint(owners)
