"""Judging a client's request: at a bounded cost, and a partial update by its mask."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeAlias

import protovalidate

from .._core import Error, Field, Table, table_of
from .._messages import Message
from .._openapi import IDENTIFIER, Update, behaviors, has_rules, reachable, update_of
from .._paths.masks import mask_tree
from .._paths.path import EVERY
from ..reflect import descriptor
from .findings import Finding, findings
from .search import Collect, left_after, searched, step_cost
from .split_rules import FieldParts, Part, class_in, parts_of

_MOST_REPORTED = 100
_MOST_STEPS_REPORTED = 1000
# In steps of paths. Past it, a search ends at the next violation.
_BUDGET = 30_000

# What an update sets of a value: None for all of it, or else a dict of such scopes, by
# field name or by key. `_AROUND` is all of it, but for the updates that it holds.
_Scope: TypeAlias = Any
_AROUND = object()
# The way from the request: each field, with the index or key that is taken in it.
_Place: TypeAlias = tuple[tuple[Table, Field, Any], ...]


class _Enough(Exception):
    """The request is refused, and nothing more will be listed."""


def request_findings(
    request: Message, by_mask: bool = True, identifiers: Collection[str] = ()
) -> list[Finding]:
    """Some of the request's violations, and none only if it is valid.

    `identifiers` are the paths of fields that say which resource is to be updated.
    """
    table = table_of(type(request))

    def search(collect: Collect, theirs: Any) -> list[Any]:
        is_partial = by_mask and _holds_updates(table)
        if not is_partial and not collect(theirs, fail_fast=True):
            return []
        judge = _Judge(collect, theirs.DESCRIPTOR.file.pool, identifiers)
        with contextlib.suppress(_Enough):
            judge.message(table, theirs, _AROUND if is_partial else None, ())
        return judge.found

    found = searched(request, search)
    return found and findings(table, found)


def _holds_updates(table: Table) -> bool:
    if _holds_updates not in table.derived:
        updates = filter(None, (update_of(each.cls) for each in reachable(table)))
        table.derived[_holds_updates] = any(
            has_rules(table_of(update.resource.cls)) for update in updates
        )
    return bool(table.derived[_holds_updates])


def _marked_identifiers(table: Table) -> list[str]:
    if _marked_identifiers not in table.derived:
        fields = descriptor(table.cls).fields
        marked = [f.name for f in fields if IDENTIFIER in behaviors(f)]
        table.derived[_marked_identifiers] = marked
    return table.derived[_marked_identifiers]  # type: ignore[no-any-return]


def _covers(scope: _Scope, path: Iterable[str]) -> bool:
    for name in path:
        if not isinstance(scope, dict):
            break
        if name not in scope:
            return False
        scope = scope[name]
    return not isinstance(scope, dict)


def _is_set(theirs: Any, names: Iterable[str]) -> bool:
    for name in names:
        if not hasattr(theirs, "ListFields"):
            return False
        theirs = {f.name: value for f, value in theirs.ListFields()}.get(name)
    return theirs is not None


def _with_all_set(scope: _Scope, theirs: Any) -> _Scope:
    """A scope, and whatever else a message or a map holds."""
    if hasattr(theirs, "ListFields"):
        theirs = {f.name: value for f, value in theirs.ListFields()}
    if scope is None or not hasattr(theirs, "keys"):
        return None
    held = {key: _with_all_set(scope.get(key), theirs[key]) for key in theirs}
    return scope | held


class _Judge:
    """One search of a request, which is in Google's form."""

    def __init__(
        self, collect: Collect, pool: Any, identifiers: Collection[str]
    ) -> None:
        self.found: list[Any] = []
        self._collect, self._pool, self._identifiers = collect, pool, identifiers
        self._budget = _BUDGET
        # By a scope's id. The scope is kept too, so that the id stays its own.
        self._waiting: dict[int, tuple[_Scope, list[Any]]] = {}
        self._steps_reported = 0

    def message(self, table: Table, theirs: Any, scope: _Scope, place: _Place) -> None:
        if not has_rules(table):
            return
        if scope is None:
            return self._check(table, theirs, place)
        parts = parts_of(self._pool, table)
        self._expressions(table, parts.expressions, theirs, scope, place)
        for exactly, at_most in parts.oneofs:
            known = [n for n in exactly.fields if scope is _AROUND or n in scope]
            if part := exactly if len(known) == len(exactly.fields) else at_most:
                self._check(table, part.of(theirs, known), place)
        for field, own in parts.fields.items():
            if scope is _AROUND:
                self._around(table, field, own, theirs, place)
            elif field.name in scope:
                self._field(table, field, own, theirs, scope[field.name], place)

    def _around(
        self, table: Table, field: Field, own: FieldParts, theirs: Any, place: _Place
    ) -> None:
        """A field outside any resource, whose own rules always count."""
        update, scope = update_of(table.cls), None
        if update is not None and field is update.resource:
            scope = self._masked(update, theirs, place)
        elif field.kind == "message" and _holds_updates(table_of(field.cls)):
            scope = _AROUND
        is_absent = (
            field.singular and scope is not None and not theirs.HasField(field.name)
        )
        if scope is None or is_absent:
            self._check(table, own.whole.of(theirs), place)
        if scope is None or (is_absent and (scope is _AROUND or self.found)):
            return
        value = getattr(theirs, field.name)
        held: Iterable[tuple[Any, Any]] = [(None, value)]
        if not field.singular:
            self._check(table, own.container.of(theirs), place)
            held = enumerate(value) if field.repeated else value.items()
        inner = table_of(field.cls)
        for at, item in held if own.checks_values else ():
            below = (*place, (table, field, at))
            if not is_absent:
                self._expressions(inner, own.expressions, item, _AROUND, below)
            self.message(inner, item, scope, below)

    def _masked(self, update: Update, request: Any, place: _Place) -> _Scope:
        resource, cls = getattr(request, update.resource.name), update.resource.cls
        paths = list(dict.fromkeys(getattr(request, update.mask.name).paths))
        if not paths:
            # AIP-134: no mask stands for the fields that are set.
            return {f.name: None for f, _ in resource.ListFields()}
        # These are not updated, but the method does read them.
        prefix = f"{update.resource.name}."
        bound = [] if place else [p for p in self._identifiers if p.startswith(prefix)]
        named = _marked_identifiers(table_of(cls)) + [p[len(prefix) :] for p in bound]
        paths += [path for path in named if _is_set(resource, path.split("."))]
        try:
            scope = mask_tree(paths, cls)
        except Error:
            # There is no telling what the method makes of such a mask.
            return None
        if scope is not None and getattr(request, "allow_missing", False) is True:
            # AIP-134: this may create the resource, from all its fields.
            return _with_all_set(scope, resource)
        return scope

    def _field(
        self,
        table: Table,
        field: Field,
        own: FieldParts,
        theirs: Any,
        scope: _Scope,
        place: _Place,
    ) -> None:
        """A field of a resource, which the mask names or leads into."""
        if scope is None:
            return self._check(table, own.whole.of(theirs), place)
        if field.entry is not None:
            self._entries(table, field, own, theirs, scope, place)
        elif field.repeated:
            self._check(table, own.keys.of(theirs), place)
        if field.kind != "message":
            return
        inner, value = table_of(field.cls), getattr(theirs, field.name)
        for at, item, inside in self._entered(field, theirs, scope):
            for part in own.of_each:
                is_sent = field.repeated or at in value
                if is_sent and all(_covers(inside, path) for path in part.reads):
                    alone = [item] if field.repeated else {at: item}
                    self._check(table, part.holding({field.name: alone}), place)
            if own.checks_values:
                below = (*place, (table, field, at))
                self._expressions(inner, own.expressions, item, inside, below)
                self.message(inner, item, inside, below)

    def _entries(
        self,
        table: Table,
        field: Field,
        own: FieldParts,
        theirs: Any,
        scope: _Scope,
        place: _Place,
    ) -> None:
        """The entries of a map that the mask names, and the keys that it leads through."""
        value = getattr(theirs, field.name)
        named = [key for key in value if key in scope or EVERY in scope]
        if whole := {k: value[k] for k in named if k in scope and scope[k] is None}:
            self._check(table, own.entries.holding({field.name: whole}), place)
        if entered := {k: type(value[k])() for k in named if k not in whole}:
            self._check(table, own.keys.holding({field.name: entered}), place)

    def _entered(
        self, field: Field, theirs: Any, scope: _Scope
    ) -> Iterator[tuple[Any, Any, _Scope]]:
        """Each message that the mask leads into, between its index or key and its scope."""
        value = getattr(theirs, field.name)
        if field.repeated:
            yield from ((at, item, scope[EVERY]) for at, item in enumerate(value))
        elif field.entry is not None:
            for key, match in ((k, match) for k in value for match in (k, EVERY)):
                if scope.get(match) and scope.get(key, EVERY) is not None:
                    yield key, value[key], scope[match]
            # In a message that is absent, the update clears what it names.
            named = (k for k in scope if k is not EVERY and scope[k] is not None)
            for key in self._newly_absent(scope, named, value):
                empty = class_in(self._pool, table_of(field.cls).full_name)()
                yield key, empty, scope[key]
        elif theirs.HasField(field.name):
            yield None, value, scope
        elif not (field.oneof and theirs.WhichOneof(field.oneof.name)):
            if self._newly_absent(scope, [field.name], ()):
                yield None, value, scope

    def _newly_absent(self, scope: _Scope, keys: Iterable[Any], held: Any) -> list[Any]:
        """Absent messages are alike wherever `*` leads, so each is judged only once."""
        _, waiting = self._waiting.get(id(scope)) or (scope, list(keys))
        self._waiting[id(scope)] = scope, [key for key in waiting if key in held]
        return [key for key in waiting if key not in held]

    def _expressions(
        self, table: Table, parts: list[Part], theirs: Any, scope: _Scope, place: _Place
    ) -> None:
        """A rule that reads what the update leaves alone depends on the stored value."""
        for part in parts:
            if all(_covers(scope, path) for path in part.reads):
                self._check(table, part.of(theirs), place)

    def _check(self, table: Table, theirs: Any, place: _Place) -> None:
        """Note the violations of a message of the class, or of a part of one."""
        if not (found := self._collect(theirs, fail_fast=True)):
            return
        depth = sum(step_cost(at) for _, _, at in place)
        if has_rules(table):
            self._budget = left_after(self._budget, table, theirs, depth)
        if self._budget >= 0:
            found = self._collect(theirs)
        above = [_element(self._pool, *step) for step in place]
        for violation in found:
            proto = violation.proto
            below = [] if proto.field is None else proto.field.elements
            if above:
                copies = map(protovalidate.FieldPathElementPb.from_binary, above)
                proto.field = protovalidate.FieldPathPb(elements=[*copies, *below])
            self.found.append(proto)
            self._steps_reported += len(above) + len(below)
            is_long = self._steps_reported >= _MOST_STEPS_REPORTED
            if is_long or len(self.found) == _MOST_REPORTED:
                raise _Enough
        if self._budget < 0:
            raise _Enough


def _element(pool: Any, table: Table, field: Field, at: Any) -> bytes:
    """One step, as a `buf.validate.FieldPathElement`."""
    declared = pool.FindMessageTypeByName(table.full_name).fields_by_name[field.name]
    element = class_in(pool, "buf.validate.FieldPathElement")(
        field_number=field.number, field_name=field.name, field_type=declared.type
    )
    if field.repeated:
        element.index = at
    elif field.entry is not None:
        key, value = declared.message_type.fields
        element.key_type, element.value_type = key.type, value.type
        kind = field.entry.fields[0].kind
        if kind not in ("string", "bool"):
            kind = "uint" if kind.startswith(("uint", "fixed")) else "int"
        setattr(element, f"{kind}_key", at)
    return element.SerializeToString()  # type: ignore[no-any-return]
