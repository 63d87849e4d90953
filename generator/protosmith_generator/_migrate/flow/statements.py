"""Runs the statements of a module or a function over sets of values."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence

import libcst as cst

from ..source import Function, Node, dotted, last_name
from ..values import (
    NONE,
    NOTHING,
    UNKNOWN,
    Box,
    Class,
    Declared,
    Instance,
    Member,
    Outside,
    Value,
    Values,
    declared,
    of_kind,
    one,
    origins,
    union,
)
from . import boxes, definitions, messages, objects
from .expressions import (
    annotation,
    assign,
    branches,
    evaluate,
    iterate,
    operated,
    store_item,
)
from .frame import ANYTHING, EMPTY, Frame, State, joined, path_of
from .world import Scope, Slot

_SWALLOWERS = ("suppress", "raises", "assertRaises", "assertRaisesRegex")


class Runner:
    def __init__(self, frame: Frame) -> None:
        self.frame = frame
        # For each enclosing loop, the states at its `break`s and its `continue`s.
        self._loops: list[tuple[list[State], list[State]]] = []
        # For each enclosing `try`, what may hold when an exception is raised.
        self._raised: list[State] = []

    def block(self, block: Node | None) -> None:
        for statement in self.frame.source.children[block] if block else ():
            self._statement(statement)
            if self._raised:
                state = dataclasses.replace(self.frame.state, is_live=True)
                self._raised = [joined(each, state) for each in self._raised]

    def _statement(self, node: Node) -> None:
        frame = self.frame
        match node:
            case (
                cst.SimpleStatementLine() | cst.BaseSuite() | cst.Else() | cst.Finally()
            ):
                self.block(node)
            case cst.Assign() | cst.AnnAssign():
                _assignment(frame, node)
            case cst.AugAssign():
                _augmented(frame, node)
            case cst.Del():
                _delete(frame, node.target)
            case cst.Import() | cst.ImportFrom():
                definitions.bind_imports(frame, node)
            case cst.If():
                self._if(node)
            case cst.For() | cst.While():
                self._loop(node)
            case cst.Try() | cst.TryStar():
                self._try(node)
            case cst.With():
                self._with(node)
            case cst.Match():
                self._match(node)
            case cst.FunctionDef():
                definitions.bind_function(frame, node)
            case cst.ClassDef():
                _class(frame, node)
            case cst.Assert():
                true, frame.state = branches(frame, node.test)
                if node.msg:
                    evaluate(frame, node.msg)
                frame.state = true
            case cst.Global() | cst.Nonlocal():
                _outer_names(frame, node)
            case _:
                self._simple(node)

    def _simple(self, node: Node) -> None:
        frame = self.frame
        values = union(evaluate(frame, child) for child in frame.source.children[node])
        if isinstance(node, cst.Return):
            result = values if node.value else NONE
            frame.world.add(frame.scope.node, Slot.RESULT, result)
        if isinstance(node, (cst.Break, cst.Continue)) and self._loops:
            breaks, continues = self._loops[-1]
            states = breaks if isinstance(node, cst.Break) else continues
            states.append(frame.state.copy())
        if isinstance(node, (cst.Return, cst.Raise, cst.Break, cst.Continue)):
            frame.state.is_live = False

    def _if(self, first: cst.If) -> None:
        frame, ends = self.frame, []
        node: cst.If | cst.Else | None = first
        while isinstance(node, cst.If):
            frame.state, otherwise = branches(frame, node.test)
            self.block(node.body)
            ends.append(frame.state)
            frame.state, node = otherwise, node.orelse
        self.block(node)
        frame.state = joined(*ends, frame.state)

    def _loop(self, node: cst.For | cst.While) -> None:
        frame = self.frame
        values = evaluate(frame, node.iter) if isinstance(node, cst.For) else NOTHING
        breaks: list[State] = []
        while True:
            start, again = frame.state.copy(), list[State]()
            if isinstance(node, cst.For):
                done = start.copy()
                iterate(frame, node, values)
            else:
                frame.state, done = branches(frame, node.test)
            self._loops.append((breaks, again))
            self.block(node.body)
            self._loops.pop()
            frame.state = joined(start, frame.state, *again)
            if frame.state == start:
                break
        frame.state = done
        self.block(node.orelse)
        frame.state = joined(frame.state, *breaks)

    def _guarded(self, body: Node, caught: Iterable[Node]) -> State:
        """Run a block whose exceptions are caught, and give the state after one."""
        frame, outer = self.frame, self.frame.caught
        for kind in caught:
            frame.caught |= {last_name(each) for each in frame.source.walk(kind)}
        self._raised.append(frame.state.copy())
        self.block(body)
        frame.caught = outer
        return self._raised.pop()

    def _try(self, node: cst.Try | cst.TryStar) -> None:
        frame = self.frame
        raised = self._guarded(node.body, (h.type for h in node.handlers if h.type))
        self._raised.append(raised)
        self.block(node.orelse)
        ends = [frame.state]
        for handler in node.handlers:
            frame.state = raised.copy()
            if handler.type:
                kinds = boxes.contents(frame.world, evaluate(frame, handler.type))
                if handler.name:
                    made = {kind.result for kind in of_kind(kinds, Outside)}
                    own = {Instance(kind.node) for kind in of_kind(kinds, Class)}
                    assign(frame, handler.name.name, frozenset(made | own), None)
            self.block(handler.body)
            ends.append(frame.state)
        frame.state, raised = joined(*ends), self._raised.pop()
        if node.finalbody:
            is_live, frame.state = frame.state.is_live, joined(frame.state, raised)
            self.block(node.finalbody)
            frame.state.is_live &= is_live

    def _with(self, node: cst.With) -> None:
        frame = self.frame
        for item in node.items:
            values = evaluate(frame, item.item)
            if item.asname:
                assign(frame, item.asname.name, values, None)
        managers = [each.item for each in node.items]
        if swallowers := [m for m in managers if last_name(m) in _SWALLOWERS]:
            raised = self._guarded(node.body, swallowers)
            frame.state = joined(frame.state, raised)
        else:
            self.block(node.body)
        entered = union(map(frame.values, managers))
        if not entered or not all(map(_is_standard, entered)):
            # Leaving runs code that is not followed.
            frame.cause(ANYTHING)

    def _match(self, node: cst.Match) -> None:
        frame = self.frame
        subject = evaluate(frame, node.subject)
        start, ends = frame.state, []
        for case in node.cases:
            frame.state = start.copy()
            _pattern(frame, case.pattern, subject)
            if case.guard:
                frame.state, _ = branches(frame, case.guard)
            self.block(case.body)
            ends.append(frame.state)
        frame.state = joined(start, *ends)


def _is_standard(value: Value) -> bool:
    return isinstance(value, Outside) and value.is_standard


def _pattern(frame: Frame, node: Node, subject: Values) -> Values:
    """Bind a pattern's names, and give what matches it."""
    if isinstance(node, cst.MatchValue):
        evaluate(frame, node.value)
    elif isinstance(node, cst.MatchAs):
        subject = _pattern(frame, node.pattern, subject) if node.pattern else subject
    elif not isinstance(node, cst.BaseExpression):
        if isinstance(node, cst.MatchClass):
            evaluate(frame, node.cls)
            subject = objects.annotated(frame, node.cls, node)
        held = (boxes.contents(frame.world, subject) - subject) | UNKNOWN
        is_pattern = isinstance(node, cst.MatchPattern)
        looks_inside = is_pattern and not isinstance(node, cst.MatchOr)
        for child in frame.source.children[node]:
            _pattern(frame, child, held if looks_inside else subject)
    if isinstance(node, (cst.MatchAs, cst.MatchStar)) and node.name:
        frame.bind(node.name.value, subject)
    return subject


def _assignment(frame: Frame, node: cst.Assign | cst.AnnAssign) -> None:
    values = evaluate(frame, node.value) if node.value else NOTHING
    if isinstance(node, cst.Assign):
        targets = [each.target for each in node.targets]
    else:
        targets = [node.target]
        values = objects.with_annotation(values, annotation(frame, node.annotation))
    if constants := [v for v in of_kind(values, Declared) if v.role == "constant"]:
        members = {Member(each.name) for each in constants}
        values = values.difference(constants) | members
    if node.value and origins(values) and _is_written_next(frame, node, targets):
        messages.change(frame, node.value)
    for target in targets:
        assign(frame, target, values, node.value)
    if isinstance(node.value, cst.Call) and _types_built(frame, node.value):
        if len(targets) == 1 and (path := dotted(targets[0])):
            _know_arguments(frame, path, node.value)


def _types_built(frame: Frame, node: Node) -> list[str]:
    """The messages whose constructor an expression may call."""
    if isinstance(node, cst.Call):
        return declared(frame.values(node.func), "message")
    return []


def _know_arguments(frame: Frame, path: tuple[str, ...], call: cst.Call) -> None:
    """Note the fields that a constructor plainly sets."""
    if not call.args:
        frame.know((*path, EMPTY))
    name, *others = _types_built(frame, call)
    if others:
        return
    for each in call.args:
        field = each.keyword and frame.catalog.field(name, each.keyword.value)
        is_literal = isinstance(each.value, (cst.BaseString, cst.BaseNumber))
        is_set = is_literal or _types_built(frame, each.value)
        if field and not field.oneof and is_set:
            frame.know((*path, field.name))
            if isinstance(each.value, cst.Call) and each.value.args:
                _know_arguments(frame, (*path, field.name), each.value)


def _is_written_next(frame: Frame, node: Node, targets: Sequence[Node]) -> bool:
    """Whether the next statement surely writes to the child that this one names."""
    read = getattr(node, "value", node)
    match targets:
        case [cst.Name(name)] if messages.fields_read(frame, read):
            following, parent = frame.source.beside(node, 1), path_of(read)[:1]
            return messages.surely_writes(frame.source, following, name, *parent)
    return False


def _augmented(frame: Frame, node: cst.AugAssign) -> None:
    before, added = evaluate(frame, node.target), evaluate(frame, node.value)
    for each in of_kind(before, Box):
        boxes.spread(frame, each, added)
    assign(frame, node.target, operated(before | added), node.value)


def _delete(frame: Frame, target: Node) -> None:
    if isinstance(target, cst.Subscript):
        store_item(frame, target, NOTHING, [])
    elif isinstance(target, (cst.Tuple, cst.List)):
        for each in target.elements:
            _delete(frame, each.value)
    else:
        evaluate(frame, target)
        frame.cause(last_name(target))


def _outer_names(frame: Frame, node: cst.Global | cst.Nonlocal) -> None:
    is_nonlocal = isinstance(node, cst.Nonlocal)
    for name in (item.name.value for item in node.names):
        holder = frame.scope.outer
        while holder and holder.outer:
            if is_nonlocal and name in frame.world.bound[holder.node]:
                break
            holder = holder.outer
        if holder:
            frame.outer_names[name] = holder.node


def _class(frame: Frame, node: cst.ClassDef) -> None:
    world, scope = frame.world, frame.scope
    for each in node.decorators:
        evaluate(frame, each.decorator)
    for keyword in node.keywords:
        evaluate(frame, keyword.value)
    for base in node.bases:
        values = evaluate(frame, base.value)
        if isinstance(base.value, cst.Subscript):
            values = frame.values(base.value.value)
        bases = (each.node if isinstance(each, Class) else each for each in values)
        world.add(node, Slot.BASES, bases)
        for parent in of_kind(values, Class):
            world.add(parent.node, Slot.HEIRS, [node])
    outer = scope.outer if isinstance(scope.node, cst.ClassDef) else scope
    world.define(Scope(node, frame.source, outer))
    inner = Frame(world, world.scopes[node], frame.notes)
    Runner(inner).block(node.body)
    for name, values in inner.state.names.items():
        objects.define_member(world, node, name, values)
    frame.bind(node.name.value, one(Class(node)))


def run(frame: Frame) -> None:
    node = frame.scope.node
    if isinstance(node, Function):
        definitions.bind_parameters(frame, node)
    if isinstance(node, cst.Lambda):
        frame.world.add(node, Slot.RESULT, evaluate(frame, node.body))
    else:
        Runner(frame).block(node.body if isinstance(node, cst.FunctionDef) else node)
