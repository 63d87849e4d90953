"""Picks the rule for each node."""

from __future__ import annotations

import libcst as cst

from .. import google_api as api
from ..source import Node
from ..values import (
    Declared,
    Module,
    Outside,
    Pb2,
    Simple,
    declared,
    has,
    message_types,
    outside_name,
)
from . import (
    constructors,
    containers,
    converted,
    declarations,
    errors,
    fields,
    formats,
    handing,
    methods,
    names,
    printing,
    services,
    well_known,
)
from .editor import Editor
from .guesses import Guesses
from .places import field_of
from .rivals import if_sure, require_sure


def rewrite(guesses: Guesses, editor: Editor, node: Node) -> str | None:
    match node:
        case cst.Name() if node in editor.notes.values:
            return names.variable(editor, node)
        case cst.Attribute() if node.value in editor.notes.values:
            return _attribute(guesses, editor, node)
        case cst.Call():
            return _call(editor, node)
        case cst.Subscript():
            well_known.subscript(editor, node)
            text = containers.subscript(editor, node)
            return if_sure(editor, node, node.value, "__getitem__", text)
        case cst.Assign():
            return _assignment(editor, node)
        case cst.AnnAssign():
            return fields.assignment(editor, node)
        case cst.AugAssign():
            return fields.augmented(editor, node) or containers.assignment(editor, node)
        case cst.Del():
            return containers.assignment(editor, node)
        case cst.Comparison():
            return methods.comparison(editor, node)
        case cst.UnaryOperation():
            return methods.negation(editor, node)
        case cst.FormattedStringExpression():
            return printing.field_in_string(editor, node)
        case cst.SimpleString():
            names.check_text(editor, node)
        case cst.MatchClass():
            fields.check_pattern(editor, node)
    return None


def _assignment(editor: Editor, node: cst.Assign) -> str | None:
    if converted.assigns_wrapped(editor, node):
        return None
    if text := fields.assignment(editor, node) or containers.assignment(editor, node):
        return text
    # The rule for `x = items.add()` replaces the whole statement.
    editor.visit(node.value)
    return editor.replacement(node)


def _attribute(guesses: Guesses, editor: Editor, node: cst.Attribute) -> str | None:
    base, name = node.value, node.attr.value
    bases, types = editor.values(base), editor.types(base)
    if field := field_of(editor, node):
        text = converted.wrapped_value(editor, node)
        text = text or fields.attribute(editor, node, field)
        return if_sure(editor, node, base, name, text)
    if has(bases, Module, Outside) and (text := names.moved(editor, node)):
        return text
    if declared(bases, "client"):
        return services.check_method_name(node)
    is_static = name == "DESCRIPTOR" or has(editor.values(node), Declared)
    is_class = declared(bases, "message") or declared(bases, "enum")
    if (types and is_static) or is_class or has(bases, Pb2):
        return if_sure(editor, node, base, name, declarations.attribute(editor, node))
    if any(api.has_method(each, name) for each in types):
        return methods.uncalled(editor, node)
    if Simple.DESCRIPTOR in bases:
        return declarations.descriptor_attribute(editor, node)
    if items := containers.field_in(editor, base):
        containers.check_uncalled(editor, node, items)
    elif "" in types or not types:
        guesses.check(editor, node)
    return names.of_library(editor, node)


def _call(editor: Editor, node: cst.Call) -> str | None:
    callees = editor.values(node.func)
    if isinstance(node.func, cst.Attribute):
        receiver, name = node.func.value, node.func.attr.value
        bases = editor.values(receiver)
        is_decoder = name == "FromString" and declared(bases, "message")
        if is_decoder or any(api.has_method(t, name) for t in message_types(bases)):
            require_sure(editor, receiver, name)
            if api.has_method("", name):
                return methods.method(editor, node, receiver, name)
            text = converted.method(editor, node, receiver, name)
            return text or well_known.method(editor, node, receiver, name)
        if field := containers.field_in(editor, receiver):
            text = containers.method(editor, node, receiver, name, field)
            return if_sure(editor, node, receiver, name, text)
        if declared(bases, "enum") and callees <= {Simple.UNKNOWN, Simple.MOCK}:
            text = declarations.enum_method(editor, node, receiver, name)
            return if_sure(editor, node, receiver, name, text)
        if name == "GetOptions" and Simple.DESCRIPTOR in bases:
            return f"{editor.atom(receiver)}.options"
        if name in ("future", "with_call") and declared(bases, "client"):
            callees = bases
    if types := declared(callees, "message"):
        suffix = constructors.arguments(editor, node, types)
        return editor.inner_text(node) + suffix if suffix else None
    if declared(callees, "client"):
        services.rpc(editor, node)
        return None
    for service in declared(callees, "add"):
        return services.registration(editor, node, service)
    function = outside_name(callees)
    if function.startswith(names.FORMATS) and function not in errors.CLASSES:
        return formats.function(editor, node, function)
    return handing.call(editor, node)
