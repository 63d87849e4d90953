"""Evaluates expressions, and learns from conditions."""

from __future__ import annotations

import libcst as cst

from ..source import Function, Node, argument, constant, dotted, index_of, last_name
from ..values import (
    BYTES,
    NONE,
    NOTHING,
    PLAIN,
    UNKNOWN,
    Box,
    Declared,
    Def,
    Items,
    Msg,
    Outside,
    Simple,
    Value,
    Values,
    has,
    of_kind,
    one,
    union,
    without,
)
from . import boxes, calls, messages, objects
from .frame import ANYTHING, EMPTY, SUBSCRIPT, Frame, State, entry_path, joined, path_of
from .world import Scope, Shared, Slot

_CONSTANTS = {"None": NONE, "True": PLAIN, "False": PLAIN}
_CONSUMERS = frozenset(
    "all any dict extend join list max min set sorted sum tuple".split()
)
# The operators that may give a container or a type.
_JOINERS = (cst.Add, cst.BitOr, cst.Multiply, cst.Subtract)
_Comprehension = cst.ListComp | cst.SetComp | cst.GeneratorExp | cst.DictComp


def evaluate(frame: Frame, node: Node) -> Values:
    values = frame.note(node, _evaluate(frame, node))
    if isinstance(node, (cst.Name, cst.Attribute)) and has(values, Msg):
        # Any use may fill it.
        fact = (*dotted(node), EMPTY)
        is_empty = fact in frame.state.facts
        frame.notes.empty[node] = is_empty and frame.notes.empty.get(node, True)
        frame.state.facts.discard(fact)
    return values


def _evaluate(frame: Frame, node: Node) -> Values:
    match node:
        case cst.Name(value=name):
            return _CONSTANTS.get(name) or frame.look_up(name)
        case cst.Attribute():
            bases = evaluate(frame, node.value)
            return union(objects.attribute(frame, node, base) for base in bases)
        case cst.Call():
            for part in (node.func, *(each.value for each in node.args)):
                evaluate(frame, part)
            return calls.call(frame, node)
        case cst.SimpleString():
            if inner := frame.source.quoted.get(node):
                evaluate(frame, inner)
            return BYTES if "b" in node.prefix else PLAIN
        case cst.Subscript():
            return _subscript(frame, node)
        case cst.BooleanOperation() | cst.UnaryOperation(operator=cst.Not()):
            frame.state = joined(*branches(frame, node))
            return frame.values(node)
        case cst.IfExp():
            frame.state, otherwise = branches(frame, node.test)
            values, first = evaluate(frame, node.body), frame.state
            frame.state = otherwise
            values |= evaluate(frame, node.orelse)
            frame.state = joined(first, frame.state)
            return values
        case cst.Tuple() | cst.List() | cst.Set() | cst.Dict():
            return _display(frame, node)
        case cst.ListComp() | cst.SetComp() | cst.GeneratorExp() | cst.DictComp():
            return _comprehension(frame, node)
        case cst.Lambda():
            return define(frame, node)
        case cst.NamedExpr():
            values = evaluate(frame, node.value)
            assign(frame, node.target, values, node.value)
            return values
        case cst.Await() | cst.Yield():
            return _pause(frame, node)
        case cst.BinaryOperation():
            values = evaluate(frame, node.left) | evaluate(frame, node.right)
            return operated(values) if isinstance(node.operator, _JOINERS) else PLAIN
    for child in frame.source.children[node]:
        evaluate(frame, child)
    return PLAIN


def operated(operands: Values) -> Values:
    """What arithmetic gives. Lists add up to lists, and types to a union."""
    kept = (v for v in operands if isinstance(v, (Box, Outside)) or v is Simple.UNKNOWN)
    return frozenset(kept) or PLAIN


def define(frame: Frame, node: Function) -> Values:
    """Evaluate a function's defaults and annotations. Its body runs later."""
    world, scope = frame.world, frame.scope
    owner = scope.node if isinstance(scope.node, cst.ClassDef) else None
    world.define(Scope(node, frame.source, scope.outer if owner else scope, owner))
    for each in frame.source.children[node.params]:
        if isinstance(each, cst.Param):
            name = each.name.value
            if each.default:
                world.add((node, Slot.ARGUMENT), name, evaluate(frame, each.default))
            if each.annotation:
                admitted = annotation(frame, each.annotation)
                world.add((node, Slot.ANNOTATION), name, admitted)
    return one(Def(node))


def annotation(frame: Frame, node: cst.Annotation) -> Values:
    evaluate(frame, node.annotation)
    return objects.annotated(frame, node.annotation, node)


def branches(frame: Frame, test: Node) -> tuple[State, State]:
    """Evaluate a condition, and give the states in which it is true and false."""
    match test:
        case cst.UnaryOperation(operator=cst.Not()):
            frame.note(test, PLAIN)
            true, false = branches(frame, test.expression)
            return false, true
        case cst.BooleanOperation():
            true, false = branches(frame, test.left)
            is_and = isinstance(test.operator, cst.And)
            frame.state = true if is_and else false
            then_true, then_false = branches(frame, test.right)
            left = frame.values(test.left)
            # A message is true, and None is false.
            left = without(left, Msg) if is_and else left - NONE
            frame.note(test, left | frame.values(test.right))
            if is_and:
                return then_true, joined(false, then_false)
            return joined(true, then_true), then_false
    evaluate(frame, test)
    true, false = frame.state, frame.state.copy()
    _narrow(frame, test, true, false)
    return true, false


def _narrow(frame: Frame, test: Node, true: State, false: State) -> None:
    match test:
        case cst.Name() | cst.NamedExpr():
            _know_not_none(true, test)
        case cst.Call(func=cst.Attribute(value=base, attr=cst.Name("HasField"))):
            _know_field(true, base, constant(argument(test, 0)))
        case cst.Call(func=cst.Name("isinstance"), args=[subject, kind]):
            _narrow_class(frame, subject.value, kind.value, true, false)
        case cst.Comparison(left=left, comparisons=[last]):
            if isinstance(last.operator, (cst.NotEqual, cst.IsNot, cst.NotIn)):
                true, false = false, true
            right = last.comparator
            if isinstance(last.operator, (cst.In, cst.NotIn)):
                if entry := entry_path(right, left):
                    true.facts.add(entry)
            elif dotted(right) == ("None",):
                _know_not_none(false, left)
            elif isinstance(last.operator, (cst.Equal, cst.NotEqual)):
                match left:
                    case cst.Call(cst.Attribute(base, cst.Name("WhichOneof"))):
                        _know_field(true, base, constant(right))


def _know_field(state: State, message: Node, name: object) -> None:
    """A message that has a field is set itself."""
    if (path := path_of(message)) and isinstance(name, str):
        path = (*path, name)
        for size in range(2, len(path) + 1):
            if SUBSCRIPT not in path[size - 1 :]:
                state.facts.add(path[:size])


def _know_not_none(state: State, node: Node) -> None:
    node = node.target if isinstance(node, cst.NamedExpr) else node
    if isinstance(node, cst.Name) and node.value in state.names:
        state.names[node.value] -= NONE


def _narrow_class(
    frame: Frame, subject: Node, kind: Node, true: State, false: State
) -> None:
    is_several = isinstance(kind, cst.Tuple)
    kinds = [e.value for e in kind.elements] if isinstance(kind, cst.Tuple) else [kind]
    admitted = union(objects.annotated(frame, each, each) for each in kinds)
    types = {message.type for message in of_kind(admitted, Msg)}
    if not isinstance(subject, cst.Name) or subject.value not in true.names:
        return
    name = subject.value
    if types:
        own = of_kind(true.names[name], Msg)
        matching = frozenset(m for m in own if m.type in types or "" in types)
        others = admitted - {Msg("")} if matching and not is_several else admitted
        true.names[name] = matching | others
        false.names[name] -= matching
    elif all(_is_builtin_class(frame, each) for each in kinds):
        true.names[name] = without(true.names[name], Msg)


def _is_builtin_class(frame: Frame, node: Node) -> bool:
    """Whether it is written like `str` or `datetime.datetime`, which no message is."""
    name = last_name(node)
    is_plain = name.islower() and dotted(node)[:1] == (name,)
    return is_plain and has(frame.values(node), Outside)


def _subscript(frame: Frame, node: cst.Subscript) -> Values:
    bases, index = evaluate(frame, node.value), index_of(node)
    for each in node.slice:
        evaluate(frame, index or each)
    frame.notes.caught[node] = frame.caught
    if is_extensions(frame, node):
        return messages.extension_value(frame, frame.values(index))
    if any(isinstance(base, Outside) and not base.made for base in bases):
        # This may be a type alias, such as `list[Order]`.
        alias = Box(node, tag="alias")
        frame.world.add(alias, Slot.RESULT, objects.annotated(frame, node, node))
        boxes.put(frame.world, alias, boxes.elements(frame, bases))
        if all(_is_generic(base) for base in bases):
            return one(alias)
    return union(_item(frame, node, base, index) for base in bases)


def _is_generic(value: Value) -> bool:
    tops = ("builtins", "collections", "typing")
    return isinstance(value, Outside) and value.top in tops


def is_extensions(frame: Frame, node: cst.Subscript) -> bool:
    match node.value:
        case cst.Attribute(base, cst.Name("Extensions")):
            return has(frame.values(base), Msg)
    return False


def _item(frame: Frame, node: cst.Subscript, base: Value, index: Node | None) -> Values:
    match base:
        case Box() if index:
            return boxes.take(frame.world, base, constant(index))
        case Box():
            return one(base)
        case Items() if frame.catalog.field_of(base).key:
            if path_of(node) not in frame.state.facts:
                # Reading a missing key adds it.
                frame.notes.unset.add(node)
                messages.change(frame, node.value, [index] if index else [])
            return messages.element(frame.catalog.field_of(base))
        case Items():
            held = messages.element(frame.catalog.field_of(base))
            return held if index else boxes.box(frame, node, held)
        case Simple.BYTES if not index:
            return BYTES
        case Msg():
            return messages.entry(base.type)
        case Declared():
            return NOTHING
        case Simple.UNKNOWN if isinstance(key := constant(index), str):
            return UNKNOWN | frame.world.get(Shared.UNKNOWN_DICTS, key)
    return boxes.elements(frame, one(base))


def _display(frame: Frame, node: cst.Tuple | cst.List | cst.Set | cst.Dict) -> Values:
    is_row = isinstance(node, cst.Tuple) and _has_no_star(node)
    made = Box(node, isinstance(node, cst.Dict), "row" if is_row else "")
    for index, each in enumerate(node.elements):
        key: object = index
        if isinstance(each, cst.DictElement):
            frame.world.add(made, Slot.KEYS, evaluate(frame, each.key))
            key = constant(each.key)
        values = evaluate(frame, each.value)
        if isinstance(each, cst.StarredDictElement):
            values = boxes.entries(frame, values)
        elif isinstance(each, cst.StarredElement):
            values = boxes.elements(frame, values)
        boxes.put(frame.world, made, values, key)
    return one(made)


def _has_no_star(node: cst.Tuple | cst.List) -> bool:
    return all(isinstance(each, cst.Element) for each in node.elements)


def _comprehension(frame: Frame, node: _Comprehension) -> Values:
    made = Box(node, isinstance(node, cst.DictComp))
    first = evaluate(frame, node.for_in.iter)
    call = frame.source.parents[frame.source.parents[node]]
    is_used_up = isinstance(call, cst.Call) and last_name(call) in _CONSUMERS
    if isinstance(node, cst.GeneratorExp) and not is_used_up:
        # It runs later.
        frame.state.facts = set()
    before, clauses = frame.state.copy(), [node.for_in]
    while inner := clauses[-1].inner_for_in:
        clauses.append(inner)
    # The second turn sees what the first has changed.
    for _ in range(2):
        for clause in clauses:
            is_first = clause is node.for_in
            iterate(frame, clause, first if is_first else evaluate(frame, clause.iter))
            for condition in clause.ifs:
                frame.state, _ = branches(frame, condition.test)
        if isinstance(node, cst.DictComp):
            frame.world.add(made, Slot.KEYS, evaluate(frame, node.key))
        element = node.value if isinstance(node, cst.DictComp) else node.elt
        boxes.put(frame.world, made, evaluate(frame, element))
        frame.state = joined(before, frame.state)
    # Its variables are not seen outside it.
    targets = (n for clause in clauses for n in frame.source.walk(clause.target))
    for name in (each.value for each in targets if isinstance(each, cst.Name)):
        frame.state.names.pop(name, None)
        if name in before.names:
            frame.state.names[name] = before.names[name]
    return one(made)


def iterate(frame: Frame, loop: cst.For | cst.CompFor, values: Values) -> None:
    """Give a loop's target its next value."""
    assign(frame, loop.target, boxes.elements(frame, values), None)
    if any(frame.catalog.field_of(items).key for items in of_kind(values, Items)):
        frame.know(entry_path(loop.iter, loop.target))


def _pause(frame: Frame, node: cst.Await | cst.Yield) -> Values:
    if isinstance(node, cst.Await):
        values = evaluate(frame, node.expression)
    else:
        _yield(frame, node)
        values = UNKNOWN
    # Other code runs meanwhile.
    frame.cause(ANYTHING)
    return values


def _yield(frame: Frame, node: cst.Yield) -> None:
    if isinstance(node.value, cst.From):
        values = boxes.elements(frame, evaluate(frame, node.value.item))
    else:
        values = evaluate(frame, node.value) if node.value else NONE
    function = frame.scope.node
    is_fixture = "fixture" in objects.decorators(function)
    if not is_fixture and not objects.is_context_manager(function):
        values = boxes.box(frame, function, values)
    frame.world.add(function, Slot.RESULT, values)


def assign(frame: Frame, target: Node, values: Values, value: Node | None) -> None:
    """`value` is the expression that gave the values, if the target takes it whole."""
    operands = [value] if value else []
    match target:
        case cst.Name():
            frame.bind(target.value, values)
        case cst.Attribute():
            bases = evaluate(frame, target.value)
            if messages.fields_read(frame, target):
                messages.assign_field(frame, target, operands)
            for base in without(bases, Msg):
                objects.assign_attribute(frame, base, target.attr.value, values)
        case cst.Subscript():
            store_item(frame, target, values, operands)
        case cst.Tuple() | cst.List():
            _unpack(frame, target, values)


def _unpack(frame: Frame, target: cst.Tuple | cst.List, values: Values) -> None:
    is_row = _has_no_star(target)
    rows = [box for box in of_kind(values, Box) if is_row and not box.is_dict]
    loose = boxes.elements(frame, values.difference(rows))
    for index, each in enumerate(target.elements):
        held = loose | union(boxes.take(frame.world, row, index) for row in rows)
        if isinstance(each, cst.StarredElement):
            held = boxes.box(frame, each, held)
        assign(frame, each.value, held, None)


def store_item(
    frame: Frame, target: cst.Subscript, values: Values, operands: list[Node]
) -> None:
    bases, index = evaluate(frame, target.value), index_of(target)
    for each in target.slice:
        evaluate(frame, index or each)
    operands = [*operands, index] if index else operands
    frame.notes.caught[target] = frame.caught
    if isinstance(target.value, cst.Attribute) and is_extensions(frame, target):
        messages.change(frame, target.value.value, operands)
    elif has(bases, Items, Msg):
        messages.change(frame, target.value, operands)
    maps = [i for i in of_kind(bases, Items) if frame.catalog.field_of(i).key]
    if maps and values:
        frame.know(path_of(target))
    else:
        frame.cause(SUBSCRIPT)
    if Simple.UNKNOWN in bases:
        frame.keep(values)
        frame.world.add(Shared.UNKNOWN_DICTS, constant(index), values)
    for each_box in of_kind(bases, Box):
        frame.keep(values)
        held = values if index else boxes.elements(frame, values)
        boxes.put(frame.world, each_box, held, constant(index))
        frame.world.add(each_box, Slot.KEYS, frame.values(index))
