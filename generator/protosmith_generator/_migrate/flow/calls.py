"""Calls: arguments flow into the program's own functions, and results out of them."""

from __future__ import annotations

import functools

import libcst as cst

from .. import google_api as api
from ..source import Function, Node, Source, argument, constant, keyword_argument
from ..values import (
    BYTES,
    NOTHING,
    PLAIN,
    UNKNOWN,
    Box,
    Class,
    Declared,
    Def,
    Instance,
    Items,
    Member,
    Msg,
    Outside,
    Simple,
    Value,
    Values,
    has,
    of_kind,
    one,
    union,
)
from . import boxes, google_calls, messages, standard
from .frame import ANYTHING, EMPTY, SUBSCRIPT, Frame
from .world import Slot

# After any other method of a list or dict, a subscript may give another message.
_KEEPING_PLACES = ("append", "get", "items", "keys", "values")
_BYTES_SPLITTERS = ("partition", "rpartition", "split", "splitlines")
_BYTES_MAKERS = ("join", "lower", "replace", "upper")
# The keyword for what starred arguments hold, which may reach any parameter.
_STARRED = ""
Keywords = dict[str, Values]


def call(frame: Frame, node: cst.Call) -> Values:
    """The result of a call whose function and arguments have been evaluated."""
    frame.notes.caught[node] = frame.caught
    results, callees = [], frame.values(node.func)
    if isinstance(node.func, cst.Attribute):
        receivers = frame.values(node.func.value)
        if key := frame.values(keyword_argument(node, "key")):
            _apply(frame, node, key, [boxes.elements(frame, receivers)])
        if has(receivers, Box) and node.func.attr.value not in _KEEPING_PLACES:
            frame.cause(SUBSCRIPT)
        found = [_method(frame, node, node.func, receiver) for receiver in receivers]
        results = [values for values in found if values is not None]
        if receivers and len(results) == len(found):
            return union(results)
    if not callees:
        frame.forget([ANYTHING])
    _attach_children(frame, node, callees)
    positional, keywords = _arguments(frame, node)
    results += (_call(frame, node, each, positional, keywords) for each in callees)
    return union(results)


def _attach_children(frame: Frame, node: cst.Call, callees: Values) -> None:
    """A child is created if the function that gets it starts by writing to it."""
    match list(callees):
        case [Def(node=cst.FunctionDef() as function) as callee]:
            source = frame.world.scopes[function].source
            first = _first_statement(source, function)
            parameters = function.params.params[callee.is_bound :]
        case _:
            return
    for parameter, given in zip(parameters, node.args):
        name = (given.keyword or parameter.name).value
        is_written = not given.star and messages.surely_writes(source, first, name)
        if is_written and messages.fields_read(frame, given.value):
            others = [each.value for each in node.args if each is not given]
            messages.change(frame, given.value, others)


def _first_statement(source: Source, function: cst.FunctionDef) -> Node | None:
    """The statement that a function starts with, after its docstring."""
    for line in source.children[function.body][:2]:
        first = line.body[0] if isinstance(line, cst.SimpleStatementLine) else line
        if not _is_docstring(first):
            return first
    return None


def _is_docstring(node: Node) -> bool:
    return isinstance(node, cst.Expr) and isinstance(node.value, cst.BaseString)


def _method(
    frame: Frame, node: cst.Call, function: cst.Attribute, receiver: Value
) -> Values | None:
    """The result of a method that is Google's or Python's, and otherwise None."""
    name, base = function.attr.value, function.value
    match receiver:
        case Msg() if api.has_method(receiver.type, name):
            return google_calls.message_method(frame, node, base, receiver.type, name)
        case Items():
            return google_calls.items_method(frame, node, base, receiver, name)
        case Declared():
            return google_calls.class_method(frame, node, receiver, name)
        case Box() if receiver.tag != "namespace":
            key = constant(argument(node, 0))
            return boxes.method(frame, node, receiver, name, key)
        case Simple.BYTES if name in _BYTES_SPLITTERS:
            return boxes.box(frame, node, BYTES)
        case Simple.BYTES if name in _BYTES_MAKERS or name.endswith("strip"):
            return BYTES
        case Simple.PLAIN | Simple.BYTES | Member():
            return BYTES if name == "encode" else PLAIN
        case Simple.DESCRIPTOR if name == "GetOptions":
            return one(Msg(""))
        case Simple.NONE:
            return NOTHING
    return None


def _arguments(frame: Frame, node: cst.Call) -> tuple[list[Values], Keywords]:
    positional: list[Values] = []
    keywords: Keywords = {}
    for each in node.args:
        values = frame.values(each.value)
        if each.star:
            spread = boxes.elements if each.star == "*" else boxes.entries
            keywords[_STARRED] = keywords.get(_STARRED, NOTHING) | spread(frame, values)
        elif each.keyword or _STARRED in keywords:
            name = each.keyword.value if each.keyword else _STARRED
            keywords[name] = keywords.get(name, NOTHING) | values
        else:
            positional.append(values)
    return positional, keywords


def _apply(
    frame: Frame, site: cst.Call, callees: Values, given: list[Values]
) -> Values:
    """Call functions on behalf of a library."""
    results = []
    for callee in callees:
        match callee:
            case Def() | Class() | Declared():
                results.append(_call(frame, site, callee, given, {}))
            case Outside("builtins.list" | "builtins.dict" as name):
                results.append(one(Box(site, name == "builtins.dict", "made")))
            case _:
                results.append(UNKNOWN)
    return union(results)


def _call(
    frame: Frame,
    node: cst.Call,
    callee: Value,
    positional: list[Values],
    keywords: Keywords,
) -> Values:
    match callee:
        case Def():
            return enter(frame, callee, positional, keywords)
        case Class():
            _construct(frame, callee.node, positional, keywords)
            return one(Instance(callee.node))
        case Declared():
            return google_calls.call_declared(frame, node, callee)
        case Outside() if callee.name.startswith("google.protobuf"):
            return google_calls.function(frame, node, callee.name)
        case Outside():
            apply = functools.partial(_apply, frame, node)
            return standard.call(frame, node, callee, apply)
        case Simple.MOCK | Simple.DESCRIPTOR:
            return one(callee)
        case Simple.NONE | Simple.PLAIN:
            return NOTHING
    frame.cause(ANYTHING)
    given = boxes.contents(frame.world, union([*positional, *keywords.values()]))
    boxes.give_away(frame, given)
    return UNKNOWN


def enter(
    frame: Frame, callee: Def, positional: list[Values], keywords: Keywords
) -> Values:
    """Pass arguments to one of the program's functions, and give its result."""
    world, node = frame.world, callee.node
    parameters = node.params
    ordered = [p.name.value for p in (*parameters.posonly_params, *parameters.params)]
    named = [*ordered, *(p.name.value for p in parameters.kwonly_params)]
    ordered = ordered[callee.is_bound :]
    for name, values in zip(ordered, positional):
        world.add((node, Slot.ARGUMENT), name, _received(values))
    extra = union(positional[len(ordered) :])
    boxes.put(world, rest_of(node, False), extra | keywords.get(_STARRED, NOTHING))
    unfilled = named[len(positional) + callee.is_bound :]
    for keyword, values in keywords.items():
        if keyword not in named:
            boxes.put(world, rest_of(node, True), values, keyword or None)
        for name in unfilled if keyword == _STARRED else [keyword]:
            world.add((node, Slot.ARGUMENT), name, _received(values))
    world.add(node, Slot.CALLED, [True])
    world.add(node, Slot.CAUGHT, frame.caught - {"Exception", "BaseException"})
    frame.cause(EMPTY, *world.get(node, Slot.EFFECTS))
    return world.get(node, Slot.RESULT)


def _received(values: Values) -> Values:
    """A mock stands for something that is not seen."""
    return values | UNKNOWN if Simple.MOCK in values else values


def rest_of(function: Function, is_dict: bool) -> Box:
    """The `*args` or the `**kwargs` of a function."""
    return Box(function, is_dict, "rest")


def _construct(
    frame: Frame, node: cst.ClassDef, positional: list[Values], keywords: Keywords
) -> None:
    world = frame.world
    classes = [c for c in world.family(node, Slot.BASES) if isinstance(c, cst.ClassDef)]
    for each in classes:
        for function in of_kind(world.get(each, "__init__"), Def):
            enter(frame, Def(function.node, True), positional, keywords)
            return
    # With no `__init__`, it is a dataclass, a named tuple or the like.
    fields = [
        statement.target.value
        for each in reversed(classes)
        for line in each.body.body
        if isinstance(line, cst.SimpleStatementLine)
        for statement in line.body
        if isinstance(statement, cst.AnnAssign)
        and isinstance(statement.target, cst.Name)
    ]
    for name, values in (*zip(fields, positional), *keywords.items()):
        frame.keep(values)
        world.add(Instance(node), Slot.ALL, values)
        for field in fields if name == _STARRED else [name]:
            world.add(node, field, values)
