"""Picks the rule for each node."""

from __future__ import annotations

import re

import libcst as cst

from protosmith._for_generator import GOOGLE_NAMES

from .. import google_api as api
from ..project import GOOGLES_MODULE
from ..source import Node, constant
from ..values import (
    Box,
    Class,
    Declared,
    Instance,
    Items,
    Module,
    Outside,
    Pb2,
    Simple,
    Value,
    declared,
    has,
    message_types,
    of_kind,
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
    methods,
    services,
    uses,
    well_known,
)
from .editor import Editor
from .guesses import Guesses
from .old_imports import is_gone
from .places import field_of
from .syntax import Unsure, call_of

_DOTTED_NAME = re.compile(r"\.*\w+([.:]\w+)*")
_FORMATS = (f"{api.JSON_FORMAT}.", f"{api.TEXT_FORMAT}.")


class Rules:
    def __init__(self, guesses: Guesses, has_other_messages: bool) -> None:
        self._guesses = guesses
        self._has_other_messages = has_other_messages

    def __call__(self, editor: Editor, node: Node) -> str | None:
        match node:
            case cst.Name() if node in editor.notes.values:
                return self._name(editor, node)
            case cst.Attribute() if (
                node in editor.notes.values or node.value in editor.notes.values
            ):
                return self._attribute(editor, node)
            case cst.Call():
                return _call(editor, node)
            case cst.Subscript():
                well_known.subscript(editor, node)
                return _checked(
                    editor,
                    node,
                    node.value,
                    "__getitem__",
                    containers.subscript(editor, node),
                )
            case cst.Assign():
                if converted.assigns_wrapped(editor, node):
                    return None
                return (
                    fields.assignment(editor, node)
                    or containers.assignment(editor, node)
                    or _statement(editor, node)
                )
            case cst.AnnAssign():
                return fields.assignment(editor, node)
            case cst.AugAssign():
                return fields.augmented(editor, node) or containers.assignment(
                    editor, node
                )
            case cst.Del():
                return containers.assignment(editor, node)
            case cst.Comparison():
                return methods.comparison(editor, node)
            case cst.UnaryOperation():
                return methods.negation(editor, node)
            case cst.FormattedStringExpression():
                return uses.field_in_string(editor, node)
            case cst.SimpleString() if (
                node not in editor.source.quoted
                and "_pb2" in node.value
                and ">>>" not in node.value
            ):
                _check_string(editor, node)
            case cst.SimpleString() if ">>>" in node.value:
                _check_doctest(editor, node)
            case cst.MatchClass():
                _check_pattern(editor, node)
        return None

    def _name(self, editor: Editor, node: cst.Name) -> str | None:
        values, imports = editor.values(node), editor.imports
        old = imports.old
        if node.value in old.renamed and has(values, Pb2):
            return old.renamed[node.value]
        if len(values) == 1 and node.value not in old.assigned:
            (value,) = values
            if isinstance(value, Declared) and is_gone(value):
                return declarations.reference(editor, node, value)
            if isinstance(value, Pb2) and GOOGLES_MODULE.fullmatch(node.value):
                return imports.module(value, node)
        try:
            text = self._googles(editor, node)
        except Unsure:
            imports.used.add(node.value)
            raise
        if text is None:
            imports.used.add(node.value)
        return text

    def _googles(self, editor: Editor, node: Node) -> str | None:
        """A name from `google.protobuf`."""
        name, parent = outside_name(editor.values(node)), editor.source.parents[node]
        if name in errors.CLASSES:
            return errors.error_class(editor, node, errors.CLASSES[name])
        if name == api.MESSAGE:
            if self._has_other_messages:
                editor.mark(
                    node,
                    "this is now protosmith's class; if Google's messages come here too, name both",
                )
            return editor.imports.name("protosmith", "Message", node)
        is_whole = not isinstance(parent, cst.Attribute) and not (
            name.startswith(_FORMATS) and call_of(editor.source, node)
        )
        if name.startswith("google.protobuf.") and is_whole and not name.endswith("__"):
            raise Unsure(
                f"`{name.removeprefix('google.protobuf.')}` knows only Google's classes; see "
                "`protosmith.reflect`, `Registry` and `protosmith.pb2`"
            )
        return None

    def _attribute(self, editor: Editor, node: cst.Attribute) -> str | None:
        bases, values, name = (
            editor.values(node.value),
            editor.values(node),
            node.attr.value,
        )
        if field := field_of(editor, node):
            text = converted.wrapped_value(editor, node) or fields.attribute(
                editor, node, field
            )
            return _checked(editor, node, node.value, name, text)
        if (
            any(isinstance(base, (Module, Outside)) for base in bases)
            and len(values) == 1
        ):
            (value,) = values
            if isinstance(value, Pb2) and GOOGLES_MODULE.fullmatch(name):
                return editor.imports.module(value, node)
            if isinstance(value, Declared) and is_gone(value):
                return declarations.reference(editor, node, value)
        if declared(bases, "client"):
            return (
                None
                if any(v.member for v in of_kind(bases, Declared))
                else services.check_method_name(node)
            )
        types = message_types(bases)
        if any(api.has_method(each, name) for each in types) and name != "DESCRIPTOR":
            return _uncalled(editor, node)
        if of_kind(bases, Pb2) or any(
            v.role in ("message", "enum") for v in of_kind(bases, Declared)
        ):
            return _checked(
                editor, node, node.value, name, declarations.attribute(editor, node)
            )
        if types and (name == "DESCRIPTOR" or has(values, Declared)):
            return _checked(
                editor, node, node.value, name, declarations.attribute(editor, node)
            )
        if Simple.DESCRIPTOR in bases:
            return declarations.descriptor_attribute(editor, node)
        if "" in types or not types and not of_kind(bases, Items):
            self._guesses.check(editor, node)
        return self._googles(editor, node)


def _statement(editor: Editor, node: cst.Assign) -> str | None:
    """`x = items.add()` becomes two statements."""
    editor.visit(node.value)
    return editor.replacement(node)


def _uncalled(editor: Editor, node: cst.Attribute) -> str | None:
    name = node.attr.value
    if call_of(editor.source, node) or name.islower():
        return None
    if name in ("SerializeToString", "ByteSize", "FromString"):
        return f"{editor.atom(node.value)}.{methods.RENAMED[name]}"
    if not isinstance(editor.source.parents[node], cst.Subscript):
        raise Unsure(
            f"`{name}` is used as a value; write `{GOOGLE_NAMES.get(name, name)}` where it is called"
        )
    return None


def _call(editor: Editor, node: cst.Call) -> str | None:
    callees = editor.values(node.func)
    if isinstance(node.func, cst.Attribute):
        receiver, name = node.func.value, node.func.attr.value
        bases = editor.values(receiver)
        if any(api.has_method(each, name) for each in message_types(bases)):
            _check_others(editor, receiver, name)
            if api.has_method("", name):
                return methods.method(editor, node, receiver, name)
            return converted.method(editor, node, receiver, name) or well_known.method(
                editor, node, receiver, name
            )
        if field := containers.field_in(editor, receiver):
            return _checked(
                editor,
                node,
                receiver,
                name,
                containers.method(editor, node, receiver, name, field),
            )
        if declared(bases, "enum") and not callees - {Simple.UNKNOWN, Simple.MOCK}:
            return _checked(
                editor,
                node,
                receiver,
                name,
                declarations.enum_method(editor, node, receiver, name),
            )
        if name == "GetOptions" and Simple.DESCRIPTOR in bases:
            return f"{editor.atom(receiver)}.options"
        if name == "FromString" and declared(bases, "message"):
            return methods.method(editor, node, receiver, name)
        if any(v.member for v in of_kind(bases, Declared) if v.role == "client"):
            callees = bases
    if types := declared(callees, "message"):
        suffix = constructors.arguments(editor, node, types)
        return editor.inner_text(node) + suffix if suffix else None
    if declared(callees, "client"):
        services.rpc(editor, node)
        return None
    for service in declared(callees, "add"):
        return services.registration(editor, node, service)
    if (name := outside_name(callees)).startswith(
        _FORMATS
    ) and name not in errors.CLASSES:
        return formats.function(editor, node, name)
    return uses.call(editor, node)


def _checked(
    editor: Editor, node: Node, base: Node, name: str, text: str | None
) -> str | None:
    """A change is made only if what it is made for cannot be something else."""
    if text is not None and text != editor.inner_text_if_seen(node):
        _check_others(editor, base, name)
    return text


def _check_others(editor: Editor, base: Node, name: str) -> None:
    for value in editor.values(base):
        if other := _rival(editor, base, value, name):
            advice = "an unset field is now None, and nothing is made or copied for you"
            advice = f"write `{GOOGLE_NAMES[name]}`" if name in GOOGLE_NAMES else advice
            raise Unsure(
                f"`{editor.quote(base)}` may be {other} as well as Google's; for a "
                f"message, {advice}"
            )


def _rival(editor: Editor, base: Node, value: Value, name: str) -> str:
    """Describes a value that is not Google's, if it may have the same attribute."""
    match value:
        case Instance() | Class() if editor.analysis.has_member(value.node, name):
            return f"a `{value.node.name.value}`"
        case Outside() if not value.is_standard:
            return f"from `{value.top}`"
        case Box(tag="namespace"):
            return (
                "a `SimpleNamespace`" if editor.analysis.world.get(value, name) else ""
            )
        case Box() if value.tag != "annotation" and of_kind(editor.values(base), Items):
            return "a plain list or dict"
    return ""


def _check_string(editor: Editor, node: cst.SimpleString) -> None:
    text = constant(node)
    if isinstance(text, str) and _DOTTED_NAME.fullmatch(text):
        for part in re.split(r"[.:]", text):
            if (
                found := GOOGLES_MODULE.fullmatch(part)
            ) and editor.analysis.project.is_schema(found[1]):
                new = part.replace("_pb2_grpc", "_grpc").replace("_pb2", "_pb")
                if not editor.source.code(node).endswith(
                    (".py'", '.py"', ".pyi'", '.pyi"')
                ):
                    raise Unsure(
                        f"this text names `{part}`; if it means the module, name `{new}` where that is imported"
                    )


def _check_doctest(editor: Editor, node: cst.SimpleString) -> None:
    old, lines = editor.imports.old, re.findall(
        r"(?m)^\s*(?:>>>|\.\.\.) .*", node.value
    )
    moved = {b.local for moves in old.moves.values() for b, to in moves if to != [b]}
    for word in re.findall(r"\w+", " ".join(lines)):
        if word in moved or word in api.READERS[""] or GOOGLES_MODULE.fullmatch(word):
            raise Unsure("this doctest uses Google's classes; rewrite it by hand")


def _check_pattern(editor: Editor, node: cst.MatchClass) -> None:
    for message in declared(editor.values(node.cls), "message"):
        for each in node.kwds:
            field = editor.catalog.field(message, each.key.value)
            if field and (
                field.has_presence
                or field.conversion
                or field.python_name != field.name
            ):
                editor.mark(
                    each,
                    f"`{field.python_name}` is now None when unset; match that too where the default should match",
                )
