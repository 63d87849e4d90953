"""Whether anything else can see a value. Google's fields copy, and ours need to only then."""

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
    of_kind,
    outside_name,
)
from .syntax import call_of, is_target, is_tested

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
        """With `is_deep`, that goes for a list's elements too."""

        def are_fresh(*parts: Node) -> bool:
            return all(self.is_fresh(source, part) for part in parts)

        match node:
            case (
                cst.Name("None" | "True" | "False")
                | cst.BaseString()
                | cst.BaseNumber()
            ):
                return True
            case cst.Name():
                return self._is_moved(source, node, is_deep)
            case cst.List() | cst.Tuple() | cst.Set() | cst.Dict():
                return not is_deep or all(
                    self._is_new(source, e.value) for e in node.elements
                )
            case cst.ListComp() | cst.GeneratorExp() | cst.SetComp():
                return not is_deep or self._is_new(source, node.elt)
            case cst.DictComp():
                return not is_deep or self._is_new(source, node.value)
            case cst.IfExp():
                return all(
                    self.is_fresh(source, e, is_deep) for e in (node.body, node.orelse)
                )
            case cst.Await():
                return are_fresh(node.expression)
            case cst.BinaryOperation() | cst.Subscript(
                slice=[cst.SubscriptElement(cst.Slice())]
            ):
                return not is_deep
            case cst.Call():
                return self._is_new_result(source, node, is_deep)
        return False

    def is_private(self, source: Source, name: Node) -> bool:
        """Whether a variable only ever holds what its own function has just made."""
        if not isinstance(name, cst.Name) or not isinstance(
            source.scope_of(name), Function
        ):
            return False
        bindings = [n for n in self._names_like(source, name) if self._binds(n)]
        values = [_assigned(source, binding) for binding in bindings]
        return bool(values) and all(
            isinstance(value, cst.Call) and self.is_fresh(source, value)
            for value in values
        )

    def _is_new(self, source: Source, element: Node) -> bool:
        values = self._analysis.values(element)
        others = values.difference(of_kind(values, Member), PLAIN, BYTES, NONE)
        return bool(values) and not others or self.is_fresh(source, element)

    def _is_new_result(self, source: Source, call: cst.Call, is_deep: bool) -> bool:
        callees = self._analysis.values(call.func)
        name, first = outside_name(callees), argument(call, 0)
        if name in _NEW_LISTS or name == "copy.copy" and not is_deep:
            return not is_deep or first is None or self.is_fresh(source, first)
        if name in api.PARSERS:
            return isinstance(argument(call, 1, "message"), cst.Call)
        if name == "copy.deepcopy" or last_name(call) == "FromString":
            return True
        if last_name(call) in ("split", "tolist", "keys", "values") and not is_deep:
            return not of_kind(callees, Def)
        return bool(callees) and all(
            isinstance(callee, Declared)
            or isinstance(callee, Def)
            and self._returns_fresh(callee.node, is_deep)
            or isinstance(callee, Outside)
            and callee.name.startswith("datetime.")
            for callee in callees
        )

    def _returns_fresh(self, function: Function, is_deep: bool) -> bool:
        key = function, is_deep
        if key not in self._results:
            # Taken to hold while it is being checked, for functions that call themselves.
            self._results[key], known = True, {*self._results}
            source = self._analysis.world.scopes[function].source
            own = [
                n for n in source.walk(function.body) if source.scope_of(n) is function
            ]
            results = [n.value for n in own if isinstance(n, cst.Return) and n.value]
            results += [function.body] if isinstance(function, cst.Lambda) else []
            is_plain = decorators(function) <= {"staticmethod", "classmethod"}
            is_plain &= not any(isinstance(node, cst.Yield) for node in own)
            if not (
                is_plain and all(self.is_fresh(source, r, is_deep) for r in results)
            ):
                self._results = {k: self._results[k] for k in known} | {key: False}
        return self._results[key]

    def _is_moved(self, source: Source, use: cst.Name, is_deep: bool) -> bool:
        """Whether this is the last use of a local variable that holds a fresh value."""
        scope, mentions = source.scope_of(use), self._names_like(source, use)
        if not isinstance(scope, Function) or any(
            source.scope_of(n) is not scope for n in mentions
        ):
            return False
        if any(
            isinstance(source.statement_of(n), (cst.Global, cst.Nonlocal))
            for n in mentions
        ):
            return False
        bindings = [name for name in mentions if self._binds(name)]
        latest = _sure_binding(source, bindings, use)
        start, at = source.span(latest)[0] if latest else -1, source.span(use)[0]
        is_returned = isinstance(source.statement_of(use), cst.Return)
        # Code may run after a `return` in these.
        is_returned &= not any(
            isinstance(n, cst.Try) and n.finalbody for n in source.above(use)
        )
        loops: set[Node] = {n for n in source.above(use) if isinstance(n, _LOOPS)}
        if not bindings or loops.difference(source.above(latest) if latest else ()):
            if not (
                bindings and is_returned and isinstance(source.parents[use], cst.Return)
            ):
                return False
            start, at = -1, len(source.text)
        for name in mentions:
            position = source.span(name)[0]
            if name is use:
                continue
            if start <= position < at:
                if not self._keeps_it_private(source, name, is_deep):
                    return False
            elif name not in bindings and _may_follow(
                source, bindings, name, use, loops
            ):
                if not is_returned or source.statement_of(name) is source.statement_of(
                    use
                ):
                    return False
        return True

    def _keeps_it_private(self, source: Source, name: cst.Name, is_deep: bool) -> bool:
        if self._binds(name):
            value = _assigned(source, name)
            is_own = value is not None and any(
                dotted(n) == dotted(name) for n in source.walk(value)
            )
            return (
                value is not None
                and not is_own
                and self.is_fresh(source, value, is_deep)
            )
        values, top = self._analysis.values, name
        while isinstance(parent := source.parents[top], (cst.Attribute, cst.Subscript)):
            top = parent  # type: ignore[assignment]
        call, parent = call_of(source, top), source.parents[top]
        if (
            of_kind(values(name), Box)
            and top is not name
            and (call or is_target(source, top))
        ):
            statement = source.statement_of(name)
            added = (
                [a.value for a in call.args]
                if call
                else [getattr(statement, "value", name)]
            )
            is_whole = (
                isinstance(statement, cst.Assign)
                or call
                and source.parents[call] is statement
            )
            return bool(is_whole) and (
                not is_deep
                or all(
                    each is not name and self._is_new(source, each) for each in added
                )
            )
        if (
            call
            and isinstance(source.parents[call], cst.Expr)
            or is_target(source, top)
        ):
            return top is not name
        if isinstance(parent, (cst.Return, cst.Comparison)) or is_tested(source, top):
            return True
        shared = self._analysis.contents(values(call or top))
        is_measured = (
            isinstance(parent, cst.Arg) and last_name(source.parents[parent]) == "len"
        )
        return (
            is_measured
            or top is not name
            and not any(isinstance(v, (Msg, Items)) for v in shared)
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


def _assigned(source: Source, name: Node) -> Node | None:
    """The value that a plain assignment gives to this name alone."""
    match source.statement_of(name):
        case cst.Assign([cst.AssignTarget(target)], value) | cst.AnnAssign(
            target, _, value
        ):
            return value if target is name else None
    return None


def _sure_binding(source: Source, bindings: list[cst.Name], use: Node) -> Node | None:
    """The last assignment that runs before a use on every path."""
    blocks, at = set(source.above(use)), source.span(use)[0]
    found = [
        name
        for name in bindings
        if _assigned(source, name)
        and source.span(statement := source.statement_of(name))[1] <= at
        and source.parents[source.parents[statement]] in blocks
        and isinstance(source.parents[statement], cst.SimpleStatementLine)
    ]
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
