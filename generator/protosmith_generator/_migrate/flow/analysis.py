"""Runs the program over sets of values until they stop growing."""

from __future__ import annotations

from collections.abc import Iterable

import libcst as cst

from protosmith._for_generator import cached

from ..._model import Field
from ..catalog import Catalog
from ..project import Project
from ..source import Function, Node, Source, last_name
from ..values import (
    NOTHING,
    Declared,
    Items,
    Member,
    Outside,
    Value,
    Values,
    message_types,
    of_kind,
    origins,
    union,
)
from . import boxes, statements
from .frame import Frame, is_affected
from .world import Notes, Scope, Shared, Slot, World


class Analysis:
    def __init__(
        self, catalog: Catalog, project: Project, sources: Iterable[Source]
    ) -> None:
        self.catalog = catalog
        self.project = project
        self.world = world = World(catalog, project, sources)
        by_scope: dict[Node, Notes] = {}
        for source in world.sources.values():
            world.define(Scope(source.module, source))
        self._settle(by_scope)
        # Whatever nothing here calls is called from elsewhere, with anything.
        for node in self._uncalled():
            world.add(node, Slot.OPEN, [True])
        self._settle(by_scope)
        self.notes = Notes()
        for notes in by_scope.values():
            self.notes.add(notes)
        # The reads whose value is returned to callers that cannot be seen.
        results = (world.get(node, Slot.RESULT) for node in self._uncalled())
        self.returned = {o for each in results for o in origins(self.contents(each))}
        # By type and name, the fields whose child may be in use when it is replaced.
        self.held = {
            (name, read.attr.value)
            for read in (*self.notes.outdated, *self.notes.stored, *self.returned)
            for name in message_types(self.values(read.value))
        }

    def values(self, node: Node | None) -> Values:
        return self.notes.values.get(node, NOTHING) if node else NOTHING

    def contents(self, values: Values) -> Values:
        return boxes.contents(self.world, values)

    def fields(self, node: Node | None) -> list[Field]:
        """The fields that `a.b` may be."""
        if not isinstance(node, cst.Attribute):
            return []
        found = self.catalog.fields_named(self.values(node.value), node.attr.value)
        return [field for _, field in found]

    def is_ever_set(self, read: cst.Attribute) -> bool:
        return any(is_affected(self.world, read, each) for each in self.notes.effects)

    def types_given_away(self) -> list[str]:
        """The messages that outside code has been given, and so may give back."""
        return message_types(self.world.get(Shared.GIVEN_AWAY, Slot.ALL))

    def bases(self, node: cst.ClassDef) -> Values:
        return self.world.bases(node)

    def has_member(self, node: cst.ClassDef, name: str) -> bool:
        world = self.world
        family = (*world.family(node, Slot.BASES), *world.family(node, Slot.HEIRS))
        return any(world.get(each, name) for each in family)

    def enum_of(self, value: Value) -> str | None:
        if isinstance(value, Declared) and value.role == "constant":
            return value.name
        return value.type if isinstance(value, Member) else None

    @cached
    def types_in_use(self) -> list[str]:
        return message_types(self._all_values)

    @cached
    def has_other_messages(self) -> bool:
        """Whether the program uses a library's `_pb2` modules too."""
        return any("_pb2" in each.name for each in of_kind(self._all_values, Outside))

    @cached
    def _all_values(self) -> Values:
        return union(self.notes.values.values())

    def is_read(self, field: Field) -> bool:
        """Whether the elements of a list or map are used anywhere."""
        return field in self._read_fields

    @cached
    def grpc_modes(self) -> set[bool]:
        """Whether the program's channels and servers are async."""
        made = {each.name for each in of_kind(self._all_values, Outside) if each.made}
        grpcs = (name for name in made if name.startswith("grpc."))
        kinds = ("channel", "server")
        return {".aio." in name for name in grpcs if name.lower().endswith(kinds)}

    @cached
    def _read_fields(self) -> set[Field]:
        return {
            self.catalog.field_of(items)
            for source in self.world.sources.values()
            for node, parent in source.parents.items()
            if self._is_used(source, node, parent)
            for items in of_kind(self.values(node), Items)
        }

    def _is_used(self, source: Source, node: Node, parent: Node) -> bool:
        above = source.parents.get(parent)
        if isinstance(parent, cst.Subscript):
            return not isinstance(above, (cst.AssignTarget, cst.Del))
        return node not in self.notes.written and last_name(above) != "len"

    def _uncalled(self) -> list[Node]:
        functions = (node for node in self.world.scopes if isinstance(node, Function))
        return [node for node in functions if not self.world.get(node, Slot.CALLED)]

    def _settle(self, by_scope: dict[Node, Notes]) -> None:
        world = self.world
        while world.pending:
            world.running = next(iter(world.pending))
            del world.pending[world.running]
            scope = world.by_id[world.running]
            by_scope[scope.node] = Notes()
            statements.run(Frame(world, scope, by_scope[scope.node]))
