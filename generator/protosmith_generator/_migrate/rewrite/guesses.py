"""Marks values of unknown type that are used as one of the schemas' messages would be."""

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
from .syntax import call_of, is_target

_VAGUE = {Simple.UNKNOWN, Simple.MOCK}
_CLASS_TESTS = ("isinstance", "type")
_LITERALS = (cst.BaseString, cst.BaseNumber, cst.Tuple, cst.List)
_COPYING = ("append", "extend", "insert")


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
        is_common = api.has_method("", name)
        is_enums = name in ("Name", "Value") and call_of(editor.source, node)
        if not (is_common or is_enums or name in self._having or name == "add"):
            return
        candidates = self._candidates(editor, base)
        objects = of_kind(editor.values(base), Instance)
        if not candidates or any(
            editor.analysis.has_member(o.node, name) for o in objects
        ):
            return
        code = editor.quote(base)
        if is_enums:
            editor.mark(
                node,
                f"if `{code}` is an enum, write `E(number).proto_name` or `E[name]`",
            )
        elif name == "add":
            call = call_of(editor.source, node)
            if (
                call
                and all(each.keyword or each.star for each in call.args)
                and not editor.analysis.values(node) - _VAGUE
            ):
                editor.mark(
                    node, f"if `{code}` is a message's list, `append` a new message"
                )
        elif types := sorted(self._fitting(editor, base, candidates)):
            if name in GOOGLE_NAMES and not any(
                self._catalog.field(t, name) for t in types
            ):
                if name[0].isupper() or "_" in name:
                    editor.mark(
                        node,
                        f"if `{code}` is a message `m`, write `{GOOGLE_NAMES[name]}`",
                    )
                return
            for each in types:
                if advice := self._advice(editor, node, each):
                    editor.mark(node, f"if `{code}` is a {each}, {advice}")
                    return

    def _candidates(self, editor: Editor, base: Node) -> set[str]:
        values = editor.values(base)
        outside = [
            value for value in of_kind(values, Outside) if value.made or value.is_near
        ]
        if (
            values <= {Simple.NONE}
            or Simple.UNKNOWN in values
            or any(v.is_near for v in outside)
        ):
            return self._types
        return self._given_away if outside or Simple.MOCK in values else set()

    def _fitting(self, editor: Editor, base: Node, types: set[str]) -> set[str]:
        """Those that have every attribute which this function reads from the same value."""
        if not types:
            return types
        scope = editor.source.scope_of(base)
        if scope not in self._uses:
            uses = self._uses[scope] = defaultdict(list)
            for each in editor.source.walk(scope):
                if (
                    isinstance(each, cst.Attribute)
                    and editor.source.scope_of(each) is scope
                ):
                    uses[self._key(editor, each.value)].append(each)
        for use in self._uses[scope][self._key(editor, base)]:
            name = use.attr.value
            is_asked = self._is_asked(editor, use)
            if (
                not name.startswith("__")
                and not api.has_method("", name)
                and not is_asked
            ):
                types = {
                    t
                    for t in types & self._having.get(name, set())
                    if self._fits(editor, use, t)
                }
        return types

    def _is_asked(self, editor: Editor, use: cst.Attribute) -> bool:
        """Whether `hasattr` guards a use, so that a message need not have the attribute."""
        tests = (getattr(each, "test", None) for each in editor.source.above(use))
        return any(
            isinstance(node, cst.Call)
            and last_name(node) == "hasattr"
            and constant(argument(node, 1)) == use.attr.value
            for test in tests
            if test
            for node in editor.source.walk(test)
        )

    def _key(self, editor: Editor, base: Node) -> object:
        """A variable may be something else once it is assigned again, or if its class is tested."""
        source, path = editor.source, dotted(base)
        scope = source.scope_of(base)
        if scope not in self._changes:
            changes: dict[tuple[str, ...], list[int]] = defaultdict(list)
            self._changes[scope] = changes
            for node in source.walk(scope):
                if (
                    isinstance(node, cst.Name)
                    and node not in editor.notes.values
                    and source.is_variable(node)
                ):
                    changes[dotted(node)].append(source.span(node)[0])
                elif isinstance(node, cst.Call) and last_name(node) in _CLASS_TESTS:
                    changes[dotted(argument(node, 0))].append(-1)
        changes = self._changes[scope]
        if not path or -1 in changes[path]:
            return base
        return path, sum(at < source.span(base)[0] for at in changes[path[:1]])

    def _fits(self, editor: Editor, use: cst.Attribute, message: str) -> bool:
        field, parent = (
            self._catalog.field(message, use.attr.value),
            editor.source.parents[use],
        )
        if field is None:
            return True
        if (
            call_of(editor.source, use)
            or field.singular
            and _is_misused(editor, use, field)
        ):
            return False
        if field.singular and field.kind == "message":
            if is_target(editor.source, use):
                return type_of(field).startswith("google.protobuf.")
            if isinstance(parent, cst.Attribute):
                name, child = parent.attr.value, type_of(field)
                is_member = self._catalog.field(
                    child, name
                ) or name in self._catalog.members(child)
                return (
                    bool(is_member)
                    or api.has_method(child, name)
                    or name.startswith("__")
                )
            return not isinstance(parent, cst.Subscript) or type_of(field) in (
                api.STRUCT,
                api.LIST_VALUE,
            )
        return field.singular or not is_target(editor.source, use)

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
        if is_target(editor.source, node) and not isinstance(
            editor.source.parents[node], cst.AugAssign
        ):
            return (
                "it now refuses a naive datetime"
                if type_of(field) == api.TIMESTAMP
                else None
            )
        if field.has_presence and field.kind == "message":
            kind = self._catalog.symbol(type_of(field)).python_name
            return f"`{name}` is None when unset; read `({code} or {kind}())`, and assign it before a write"
        if field.has_presence and not is_none_as_good(editor, node, field):
            return f"`{name}` is None when unset, and no longer {default_value(editor, field)!r}"
        return None if field.singular else _container_advice(editor, node, field)


def _is_misused(editor: Editor, use: Node, field: Field) -> bool:
    """Whether a value is treated in a way that makes no sense for a field's type."""
    is_text, is_data = field.kind in ("string", "bytes"), type_of(field).startswith(
        "google.protobuf."
    )
    match editor.source.parents[use]:
        case cst.Comparison(
            left, [cst.ComparisonTarget(cst.Equal() | cst.NotEqual(), other)]
        ) if (left is use):
            if field.kind == "message":
                return not is_data and isinstance(other, _LITERALS)
            return (
                isinstance(other, _LITERALS)
                and isinstance(other, cst.BaseString) != is_text
            )
        case (
            cst.Assign([cst.AssignTarget(cst.Tuple())])
            | cst.For()
            | cst.CompFor()
            | cst.StarredElement()
        ):
            return not is_text and not is_data
        case cst.Arg() as given if last_name(editor.source.parents[given]) in (
            "len",
            "list",
            "tuple",
        ):
            return not is_text and not is_data
    return False


def _container_advice(editor: Editor, node: cst.Attribute, field: Field) -> str | None:
    parent = editor.source.parents[node]
    if field.key and isinstance(parent, cst.Subscript):
        is_stored = isinstance(
            editor.source.parents[parent], (cst.AssignTarget, cst.Del)
        )
        return (
            None if is_stored else "a missing key now raises KeyError; use `setdefault`"
        )
    method = last_name(parent) if isinstance(parent, cst.Attribute) else ""
    if method in ("MergeFrom", "get_or_create") or method == "pop" and field.key:
        return f"`{field.name}` is now a real list or dict, whose `{method}` differs or is missing"
    if field.kind == "message" and method in _COPYING:
        return f"`{method}` no longer copies; give it a `clone()`"
    if (field.kind == "message" or field.key) and _may_be_filled(editor, node, field):
        return f"`{field.name}` is now a real list or dict, which makes no copies and no entries"
    return None


def _may_be_filled(editor: Editor, node: Node, field: Field) -> bool:
    """Whether a container gets another name, under which something may be added to it."""
    source, parent = editor.source, editor.source.parents[node]
    scopes: list[tuple[Source, Node, set[tuple[str, ...]]]] = []
    if isinstance(parent, cst.Assign):
        scopes = [
            (source, source.scope_of(node), {dotted(t.target) for t in parent.targets})
        ]
    elif isinstance(call := source.parents.get(parent), cst.Call):
        for function in (each.node for each in of_kind(editor.values(call.func), Def)):
            own = editor.analysis.world.scopes[function].source
            names = {
                dotted(getattr(p, "name", None)) for p in own.children[function.params]
            }
            scopes.append((own, function, names))
    return any(
        dotted(use.value) in names
        and (
            field.key if isinstance(use, cst.Subscript) else last_name(use) in _COPYING
        )
        for own, scope, names in scopes
        for use in own.walk(scope)
        if isinstance(use, (cst.Attribute, cst.Subscript))
    )
