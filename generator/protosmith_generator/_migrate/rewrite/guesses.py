"""Marks values of unknown type that are used as if they were messages."""

from __future__ import annotations

from collections import defaultdict

import libcst as cst

from protosmith._for_generator import GOOGLE_NAMES

from ..._model import Field
from .. import google_api as api
from ..catalog import type_of
from ..flow import Analysis
from ..source import Node, Source, argument, constant, dotted, last_name
from ..values import Def, Instance, Outside, Simple, of_kind
from .editor import Editor
from .fields import is_none_as_good
from .scalars import default_value
from .syntax import call_of, is_target, receiving_call

_VAGUE = {Simple.UNKNOWN, Simple.MOCK}
_CLASS_TESTS = ("isinstance", "type")
_LITERALS = (cst.BaseString, cst.BaseNumber, cst.Tuple, cst.List)
_COPYING = ("append", "extend", "insert")
# Stands among the offsets of a variable's assignments for a test of its class.
_CLASS_TESTED = -1


class Guesses:
    def __init__(self, analysis: Analysis, types: set[str]) -> None:
        """`types` are the messages that the program may be expected to handle."""
        self._catalog = analysis.catalog
        self._given_away = set(analysis.types_given_away())
        # By an attribute's name, the types that have it.
        self._having: dict[str, set[str]] = defaultdict(set)
        self._types = types | self._given_away
        for name in self._types - {""}:
            own = [field.name for field in self._catalog.messages[name].fields]
            methods = (*api.READERS.get(name, ()), *api.WRITERS.get(name, ()))
            for each in (*own, *methods, *self._catalog.members(name)):
                self._having[each].add(name)
        self._uses: dict[Node, dict[object, list[cst.Attribute]]] = {}
        self._changes: dict[Node, dict[tuple[str, ...], list[int]]] = {}

    def check(self, editor: Editor, node: cst.Attribute) -> None:
        name, base = node.attr.value, node.value
        call = call_of(editor.source, node)
        is_enum_method = call and name in ("Name", "Value")
        is_known = name in self._having or name == "add" or api.has_method("", name)
        if not is_known and not is_enum_method:
            return
        candidates = self._candidates(editor, base)
        objects = of_kind(editor.values(base), Instance)
        is_own = any(editor.analysis.has_member(each.node, name) for each in objects)
        if is_own or not candidates:
            return
        guess = None
        if is_enum_method:
            guess = "an enum, write `E(number).proto_name` or `E[name]`"
        elif name == "add":
            is_vague = editor.values(node) <= _VAGUE
            if call and is_vague and all(a.keyword or a.star for a in call.args):
                guess = "a message's list, `append` a new message"
        elif types := sorted(self._fitting(editor, base, candidates)):
            guess = self._as_message(editor, node, types)
        if guess:
            editor.mark(node, f"if `{editor.quote(base)}` is {guess}")

    def _as_message(
        self, editor: Editor, node: cst.Attribute, types: list[str]
    ) -> str | None:
        """What the value may be, followed by what to do if it is."""
        name = node.attr.value
        is_field = any(self._catalog.field(each, name) for each in types)
        if name in GOOGLE_NAMES and not is_field:
            is_distinct = name[0].isupper() or "_" in name
            guess = f"a message `m`, write `{GOOGLE_NAMES[name]}`"
            return guess if is_distinct else None
        for each in types:
            if advice := self._advice(editor, node, each):
                return f"a {each}, {advice}"
        return None

    def _candidates(self, editor: Editor, base: Node) -> set[str]:
        values = editor.values(base)
        outside = of_kind(values, Outside)
        is_unknown = values <= {Simple.NONE} or Simple.UNKNOWN in values
        if is_unknown or any(each.is_near for each in outside):
            return self._types
        if Simple.MOCK in values or any(each.made for each in outside):
            return self._given_away
        return set()

    def _fitting(self, editor: Editor, base: Node, types: set[str]) -> set[str]:
        """The types that suit every use of this value in its function."""
        for use in self._uses_of(editor, base):
            name = use.attr.value
            is_common = name.startswith("__") or api.has_method("", name)
            if not is_common and not _is_asked(editor.source, use):
                having = types & self._having.get(name, set())
                types = {each for each in having if self._fits(editor, use, each)}
        return types

    def _uses_of(self, editor: Editor, base: Node) -> list[cst.Attribute]:
        source, scope = editor.source, editor.source.scope_of(base)
        if scope not in self._uses:
            uses = self._uses[scope] = defaultdict(list)
            for each in source.walk(scope):
                if isinstance(each, cst.Attribute) and source.scope_of(each) is scope:
                    uses[self._key(editor, each.value)].append(each)
        return self._uses[scope][self._key(editor, base)]

    def _key(self, editor: Editor, base: Node) -> object:
        """Expressions with equal keys are taken to have the same type.

        A variable's type may change when it is assigned, or if its class is tested.
        """
        source, path = editor.source, dotted(base)
        scope = source.scope_of(base)
        if scope not in self._changes:
            self._changes[scope] = _changes_in(editor, scope)
        changes = self._changes[scope]
        if not path or _CLASS_TESTED in changes[path]:
            return base
        return path, sum(at < source.span(base)[0] for at in changes[path[:1]])

    def _fits(self, editor: Editor, use: cst.Attribute, message: str) -> bool:
        field = self._catalog.field(message, use.attr.value)
        if field is None:
            return True
        if call_of(editor.source, use):
            return False
        if not field.singular:
            return not is_target(editor.source, use)
        if _is_misused(editor, use, field):
            return False
        return field.kind != "message" or self._fits_child(editor, use, type_of(field))

    def _fits_child(self, editor: Editor, use: cst.Attribute, child: str) -> bool:
        if is_target(editor.source, use):
            return child.startswith("google.protobuf.")
        match editor.parent(use):
            case cst.Attribute(attr=cst.Name(name)):
                return (
                    self._catalog.field(child, name) is not None
                    or name in self._catalog.members(child)
                    or api.has_method(child, name)
                    or name.startswith("__")
                )
            case cst.Subscript():
                return child in (api.STRUCT, api.LIST_VALUE)
        return True

    def _advice(self, editor: Editor, node: cst.Attribute, message: str) -> str | None:
        name, code = node.attr.value, editor.quote(node)
        field = self._catalog.field(message, name)
        if field is None:
            member = self._catalog.members(message).get(name)
            is_constant = member is not None and member.role == "constant"
            return f"`{name}` is now a member of its enum" if is_constant else None
        if field.python_name != name:
            return f"`{name}` is now `{field.python_name}`"
        if field.conversion:
            return f"`{name}` is now a {field.conversion.type}"
        is_read_too = isinstance(editor.parent(node), cst.AugAssign)
        if is_target(editor.source, node) and not is_read_too:
            is_timestamp = type_of(field) == api.TIMESTAMP
            return "it now refuses a naive datetime" if is_timestamp else None
        if field.has_presence and field.kind == "message":
            kind = self._catalog.symbol(type_of(field)).python_name
            return (
                f"`{name}` is None when unset; read `({code} or {kind}())`, and assign "
                "it before a write"
            )
        if field.has_presence and not is_none_as_good(editor, node, field):
            default = default_value(editor, field)
            return f"`{name}` is None when unset, and no longer {default!r}"
        return None if field.singular else _container_advice(editor, node, field)


def _is_asked(source: Source, use: cst.Attribute) -> bool:
    """Whether `hasattr` guards a use, so that a message need not have the attribute."""
    tests = (getattr(each, "test", None) for each in source.above(use))
    return any(
        isinstance(node, cst.Call)
        and last_name(node) == "hasattr"
        and constant(argument(node, 1)) == use.attr.value
        for test in filter(None, tests)
        for node in source.walk(test)
    )


def _changes_in(editor: Editor, scope: Node) -> dict[tuple[str, ...], list[int]]:
    """For each name, the offsets at which it is assigned."""
    source, changes = editor.source, defaultdict(list)
    for node in source.walk(scope):
        if isinstance(node, cst.Name) and node not in editor.notes.values:
            if source.is_variable(node):
                changes[dotted(node)].append(source.span(node)[0])
        elif isinstance(node, cst.Call) and last_name(node) in _CLASS_TESTS:
            changes[dotted(argument(node, 0))].append(_CLASS_TESTED)
    return changes


def _is_misused(editor: Editor, use: Node, field: Field) -> bool:
    """Whether a value is treated in a way that makes no sense for a field's type."""
    is_text = field.kind in ("string", "bytes")
    is_well_known = type_of(field).startswith("google.protobuf.")
    is_iterated = receiving_call(editor.source, use) in ("len", "list", "tuple")
    match editor.parent(use):
        case cst.Comparison(_, [cst.ComparisonTarget(operator, other)]):
            is_equality = isinstance(operator, (cst.Equal, cst.NotEqual))
            if not is_equality or not isinstance(other, _LITERALS):
                return False
            if field.kind == "message":
                return not is_well_known
            return isinstance(other, cst.BaseString) != is_text
        case cst.For() | cst.CompFor() | cst.StarredElement():
            is_iterated = True
        case cst.Assign([cst.AssignTarget(cst.Tuple())]):
            is_iterated = True
    return is_iterated and not is_text and not is_well_known


def _container_advice(editor: Editor, node: cst.Attribute, field: Field) -> str | None:
    parent = editor.parent(node)
    if field.key and isinstance(parent, cst.Subscript):
        if isinstance(editor.parent(parent), (cst.AssignTarget, cst.Del)):
            return None
        return "a missing key now raises KeyError; use `setdefault`"
    method = last_name(parent) if isinstance(parent, cst.Attribute) else ""
    is_real = f"`{field.name}` is now a real list or dict"
    if method in ("MergeFrom", "get_or_create") or (method == "pop" and field.key):
        return f"{is_real}, whose `{method}` differs or is missing"
    if field.kind == "message" and method in _COPYING:
        return f"`{method}` no longer copies; give it a `clone()`"
    if (field.kind == "message" or field.key) and _may_be_filled(editor, node, field):
        return f"{is_real}, which makes no copies and no entries"
    return None


def _may_be_filled(editor: Editor, node: Node, field: Field) -> bool:
    """Whether a container gets another name, under which it may be added to."""

    def is_filled(source: Source, scope: Node, names: set[tuple[str, ...]]) -> bool:
        return any(
            field.key if isinstance(use, cst.Subscript) else last_name(use) in _COPYING
            for use in source.walk(scope)
            if isinstance(use, (cst.Attribute, cst.Subscript))
            and dotted(use.value) in names
        )

    parent = editor.parent(node)
    if isinstance(parent, cst.Assign):
        names = {dotted(each.target) for each in parent.targets}
        return is_filled(editor.source, editor.source.scope_of(node), names)
    if isinstance(call := editor.parent(parent), cst.Call):
        for callee in of_kind(editor.values(call.func), Def):
            source = editor.analysis.world.scopes[callee.node].source
            parameters = source.children[callee.node.params]
            names = {dotted(getattr(each, "name", None)) for each in parameters}
            if is_filled(source, callee.node, names):
                return True
    return False
