"""What the analysis knows of the whole program, and what it notes about each node."""

from __future__ import annotations

import enum
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import libcst as cst

from ..catalog import Catalog
from ..project import Project
from ..source import Node, Source
from ..values import NOTHING, Values


class Slot(enum.Enum):
    """What a cell says about its node or box. A name can also serve as a slot."""

    __hash__ = object.__hash__

    RESULT = enum.auto()
    EFFECTS = enum.auto()
    # The exceptions that a function's callers catch around it.
    CAUGHT = enum.auto()
    # Whether the program calls a function, and whether unseen code is taken to.
    CALLED = enum.auto()
    OPEN = enum.auto()
    # Paired with a function, these own one cell for each parameter's name.
    ARGUMENT = enum.auto()
    ANNOTATION = enum.auto()
    NAMES = enum.auto()
    # The names of a scope that inner functions read, and that they assign.
    CAPTURED = enum.auto()
    REBOUND = enum.auto()
    BASES = enum.auto()
    HEIRS = enum.auto()
    # What a box holds: under no constant key, under any key, and as a dict's keys.
    LOOSE = enum.auto()
    ALL = enum.auto()
    KEYS = enum.auto()


class Shared(enum.Enum):
    """The owners of the cells that belong to no node or box."""

    __hash__ = object.__hash__

    # The messages that outside code has been given.
    GIVEN_AWAY = enum.auto()
    # By name, pytest's fixtures.
    FIXTURES = enum.auto()
    # By name, the attributes of every class at once, and those of unknown objects.
    ANY_CLASS = enum.auto()
    NO_CLASS = enum.auto()
    # By constant key, what has been stored in unknown objects.
    UNKNOWN_DICTS = enum.auto()


class Creates(NamedTuple):
    """The effect of setting a message field, or with no `field`, any at any depth."""

    type: str
    field: str = ""


@dataclass
class Notes:
    values: dict[Node, Values] = field(default_factory=dict)
    # The reads of a field or a map's entry that may find it unset.
    unset: set[Node] = field(default_factory=set)
    # For a variable, whether it plainly holds a new, empty message.
    empty: dict[Node, bool] = field(default_factory=dict)
    # The messages, lists and maps that are changed, with what is evaluated just before.
    written: dict[Node, Sequence[Node]] = field(default_factory=dict)
    # The reads of message fields whose value is changed under another name, is used
    # after that field has been set, or is stored where it may outlive that.
    changed: set[cst.Attribute] = field(default_factory=set)
    outdated: set[cst.Attribute] = field(default_factory=set)
    stored: set[cst.Attribute] = field(default_factory=set)
    # The calls of outside code through which values are not followed.
    unfollowed: set[Node] = field(default_factory=set)
    # The reads of properties.
    computed: set[Node] = field(default_factory=set)
    effects: set[Creates] = field(default_factory=set)
    caught: dict[Node, frozenset[str]] = field(default_factory=dict)

    def add(self, other: Notes) -> None:
        for name, own in vars(self).items():
            own.update(getattr(other, name))


class Scope(NamedTuple):
    """A module, class or function, with the scope whose names it sees."""

    node: Node
    source: Source
    outer: Scope | None = None
    # For a method, its class.
    owner: cst.ClassDef | None = None


class World:
    """Cells that only grow. Whatever has read a cell runs again when it does."""

    def __init__(self, catalog: Catalog, project: Project, sources: Iterable[Source]):
        self.catalog = catalog
        self.project = project
        self.sources: dict[Path, Source] = {source.path: source for source in sources}
        self.scopes: dict[Node, Scope] = {}
        self.by_id: dict[int, Scope] = {}
        self.bound: dict[Node, set[str]] = defaultdict(set)
        # Scopes go by their ids here, since a node's own hash is slow.
        self.pending: dict[int, None] = {}
        self.running = 0
        self._cells: dict[Hashable, frozenset[Any]] = {}
        self._readers: dict[Hashable, dict[int, None]] = defaultdict(dict)

    def define(self, scope: Scope) -> None:
        if scope.node not in self.scopes:
            self.scopes[scope.node] = scope
            if not isinstance(scope.node, cst.ClassDef):
                self.pending[id(scope.node)] = None
                self.by_id[id(scope.node)] = scope

    def get(self, *key: Hashable) -> frozenset[Any]:
        self._readers[key][self.running] = None
        return self._cells.get(key, NOTHING)

    def add(self, owner: Hashable, slot: Hashable, items: Iterable[Hashable]) -> None:
        key = owner, slot
        before, items = self._cells.get(key, NOTHING), frozenset(items)
        if not items <= before:
            self._cells[key] = before | items
            self.pending.update(self._readers.get(key, {}))

    def source_of(self, module: Path) -> Source | None:
        """The file of a module or package, if it is being migrated."""
        file = module.with_name(f"{module.name}.py")
        return self.sources.get(module / "__init__.py") or self.sources.get(file)

    def bases(self, node: cst.ClassDef) -> Values:
        return frozenset(self.family(node, Slot.BASES)[1:])

    def family(self, node: cst.ClassDef, slot: Slot) -> list[Any]:
        """A class, and then its bases or its heirs at every remove."""
        found: list[Any] = [node]
        for each in found:
            found += (other for other in self.get(each, slot) if other not in found)
        return found
