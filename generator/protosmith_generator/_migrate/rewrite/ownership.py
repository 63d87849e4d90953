"""Finds the values that are fresh, which means that no other code can see them.

Google's fields copy what they are given. Ours do not, so other values need a copy.
"""

from __future__ import annotations

from collections import defaultdict

import libcst as cst

from .. import google_api as api
from ..flow import Analysis, decorators
from ..source import Function, Node, Source, argument, dotted, last_name
from ..values import (
    BYTES,
    NONE,
    PLAIN,
    Box,
    Declared,
    Def,
    Items,
    Member,
    Msg,
    Outside,
    Value,
    has,
    of_kind,
    outside_name,
)
from .syntax import call_of, is_target, is_tested, receiving_call

_NEW_LISTS = {
    f"builtins.{n}" for n in "bytes dict list map range reversed sorted tuple".split()
}
_LOOPS = (cst.For, cst.While, cst.BaseComp)


class Ownership:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._results: dict[tuple[Node, bool], bool] = {}
        self._mentions: dict[Node, dict[str, list[cst.Name]]] = {}

    def is_fresh(self, source: Source, node: Node, is_deep: bool = True) -> bool:
        """With `is_deep`, the elements of a list or dict must be fresh too."""
        match node:
            case cst.BaseString() | cst.BaseNumber():
                return True
            case cst.Name(name):
                is_constant = name in ("None", "True", "False")
                return is_constant or self._is_moved(source, node, is_deep)
            case cst.List() | cst.Tuple() | cst.Set() | cst.Dict():
                elements = (each.value for each in node.elements)
                return not is_deep or all(self._is_new(source, e) for e in elements)
            case cst.ListComp() | cst.GeneratorExp() | cst.SetComp():
                return not is_deep or self._is_new(source, node.elt)
            case cst.DictComp():
                return not is_deep or self._is_new(source, node.value)
            case cst.IfExp():
                branches = node.body, node.orelse
                return all(self.is_fresh(source, each, is_deep) for each in branches)
            case cst.Await():
                return self.is_fresh(source, node.expression)
            case cst.BinaryOperation():
                return not is_deep
            case cst.Subscript(slice=[cst.SubscriptElement(cst.Slice())]):
                return not is_deep
            case cst.Call():
                return self._is_new_result(source, node, is_deep)
        return False

    def is_private(self, source: Source, name: Node) -> bool:
        """Whether a variable only ever holds what its own function has just made."""
        if not isinstance(name, cst.Name) or source.scope_of(name) is source.module:
            return False
        bindings = [n for n in self._names_like(source, name) if self._binds(n)]
        values = [_assigned(source, binding) for binding in bindings]
        return bool(values) and all(
            isinstance(value, cst.Call) and self.is_fresh(source, value)
            for value in values
        )

    def _is_new(self, source: Source, element: Node) -> bool:
        """Whether an element is fresh, or is a scalar, which is safe to share."""
        values = self._analysis.values(element)
        others = values.difference(of_kind(values, Member), PLAIN, BYTES, NONE)
        is_scalar = bool(values) and not others
        return is_scalar or self.is_fresh(source, element)

    def _is_new_result(self, source: Source, call: cst.Call, is_deep: bool) -> bool:
        callees = self._analysis.values(call.func)
        name, first = outside_name(callees), argument(call, 0)
        if name in _NEW_LISTS or (name == "copy.copy" and not is_deep):
            return not is_deep or first is None or self.is_fresh(source, first)
        if name in api.PARSERS:
            return isinstance(argument(call, 1, "message"), cst.Call)
        if name == "copy.deepcopy" or last_name(call) == "FromString":
            return True
        if last_name(call) in ("split", "tolist", "keys", "values") and not is_deep:
            return not has(callees, Def)
        return bool(callees) and all(self._makes_fresh(c, is_deep) for c in callees)

    def _makes_fresh(self, callee: Value, is_deep: bool) -> bool:
        match callee:
            case Def():
                return self._returns_fresh(callee.node, is_deep)
            case Outside():
                return callee.name.startswith("datetime.")
        return isinstance(callee, Declared)

    def _returns_fresh(self, function: Function, is_deep: bool) -> bool:
        key = function, is_deep
        if key not in self._results:
            # A function may call itself, so assume the answer while it is checked.
            self._results[key] = True
            known = set(self._results)
            if not self._has_fresh_results(function, is_deep):
                # Forget the answers that rested on that assumption.
                self._results = {k: self._results[k] for k in known} | {key: False}
        return self._results[key]

    def _has_fresh_results(self, function: Function, is_deep: bool) -> bool:
        source = self._analysis.world.scopes[function].source
        own = [n for n in source.walk(function.body) if source.scope_of(n) is function]
        is_wrapped = decorators(function) - {"staticmethod", "classmethod"}
        if is_wrapped or any(isinstance(node, cst.Yield) for node in own):
            return False
        results = [n.value for n in own if isinstance(n, cst.Return) and n.value]
        if isinstance(function, cst.Lambda):
            results.append(function.body)
        return all(self.is_fresh(source, each, is_deep) for each in results)

    def _is_moved(self, source: Source, use: cst.Name, is_deep: bool) -> bool:
        """Whether this is the last use of a local variable that holds a fresh value."""
        mentions = self._names_like(source, use)
        bindings = [name for name in mentions if self._binds(name)]
        if not bindings or not _is_local(source, use, mentions):
            return False
        statement, is_final = source.statement_of(use), _ends_function(source, use)
        latest = _sure_binding(source, bindings, use)
        # The mentions from `start` to `end` may have seen the value before this use.
        start, end = source.span(latest)[0] if latest else -1, source.span(use)[0]
        loops: set[Node] = {n for n in source.above(use) if isinstance(n, _LOOPS)}
        if loops.difference(source.above(latest) if latest else ()):
            # The loop's next turn would use the value again, unless it is returned.
            if not is_final or source.parents[use] is not statement:
                return False
            start, end = -1, len(source.text)
        for name in mentions:
            if name is use:
                continue
            if start <= source.span(name)[0] < end:
                if not self._keeps_it_private(source, name, is_deep):
                    return False
            elif name not in bindings and _may_follow(
                source, bindings, name, use, loops
            ):
                if not is_final or source.statement_of(name) is statement:
                    return False
        return True

    def _keeps_it_private(self, source: Source, name: cst.Name, is_deep: bool) -> bool:
        """Whether a variable's value is still fresh after this mention of it."""
        if self._binds(name):
            value = _assigned(source, name)
            if not value or any(dotted(n) == dotted(name) for n in source.walk(value)):
                return False
            return self.is_fresh(source, value, is_deep)
        values, top = self._analysis.values, _whole_path(source, name)
        call, is_part = call_of(source, top), top is not name
        if is_part and has(values(name), Box) and (call or is_target(source, top)):
            return self._adds_only_new(source, name, call, is_deep)
        is_result_unused = call and isinstance(source.parents[call], cst.Expr)
        if is_result_unused or is_target(source, top):
            return is_part
        if isinstance(source.parents[top], (cst.Return, cst.Comparison)):
            return True
        if is_tested(source, top) or receiving_call(source, top) == "len":
            return True
        shared = self._analysis.contents(values(call or top))
        return is_part and not has(shared, Msg, Items)

    def _adds_only_new(
        self, source: Source, box: cst.Name, call: cst.Call | None, is_deep: bool
    ) -> bool:
        """Whether `box.method(...)` or `box[key] = value` leaves the box fresh."""
        statement = source.statement_of(box)
        is_alone = call and source.parents[call] is statement
        if call and (is_alone or isinstance(statement, cst.Assign)):
            added = [each.value for each in call.args]
        elif isinstance(statement, cst.Assign):
            added = [statement.value]
        else:
            return False
        return not is_deep or all(
            each is not box and self._is_new(source, each) for each in added
        )

    def _binds(self, name: cst.Name) -> bool:
        return name not in self._analysis.notes.values

    def _names_like(self, source: Source, name: cst.Name) -> list[cst.Name]:
        scope = source.scope_of(name)
        if scope not in self._mentions:
            names = self._mentions[scope] = defaultdict(list)
            for node in source.walk(scope):
                if isinstance(node, cst.Name) and source.is_variable(node):
                    names[node.value].append(node)
        return self._mentions[scope][name.value]


def _is_local(source: Source, use: Node, mentions: list[cst.Name]) -> bool:
    """Whether a variable belongs to one function, and no inner function sees it."""
    scope = source.scope_of(use)
    return isinstance(scope, Function) and all(
        source.scope_of(name) is scope
        and not isinstance(source.statement_of(name), (cst.Global, cst.Nonlocal))
        for name in mentions
    )


def _ends_function(source: Source, node: Node) -> bool:
    """Whether a node is in a `return` that no `finally` runs after."""
    return isinstance(source.statement_of(node), cst.Return) and not any(
        isinstance(each, cst.Try) and each.finalbody for each in source.above(node)
    )


def _whole_path(source: Source, node: Node) -> Node:
    """The `a.b[0].c` that has this node as a part."""
    while isinstance(source.parents[node], (cst.Attribute, cst.Subscript)):
        node = source.parents[node]
    return node


def _assigned(source: Source, name: Node) -> Node | None:
    """The value that a plain assignment gives to this name alone."""
    match source.statement_of(name):
        case cst.Assign([cst.AssignTarget(target)], value) if target is name:
            return value
        case cst.AnnAssign() as statement if statement.target is name:
            return statement.value
    return None


def _sure_binding(source: Source, bindings: list[cst.Name], use: Node) -> Node | None:
    """The last assignment that runs before a use on every path."""
    blocks = set(source.above(use))

    def runs_first(statement: Node) -> bool:
        line = source.parents[statement]
        return (
            isinstance(line, cst.SimpleStatementLine)
            and source.parents[line] in blocks
            and source.span(statement)[1] <= source.span(use)[0]
        )

    assigned = (name for name in bindings if _assigned(source, name))
    found = (name for name in assigned if runs_first(source.statement_of(name)))
    return max(found, key=source.span, default=None)


def _may_follow(
    source: Source, bindings: list[cst.Name], other: Node, use: Node, loops: set[Node]
) -> bool:
    """Whether another use may see the value that `use` saw, later."""
    shared = loops.intersection(source.above(other))
    is_after = source.span(other) > source.span(use)
    if not (rebound := _sure_binding(source, bindings, other)):
        return is_after or bool(shared)
    is_between = is_after and source.span(rebound) < source.span(use)
    return is_between or bool(shared.difference(source.above(rebound)))
