"""Where a value's place matters: it is printed, tested, or handed to other code."""

from __future__ import annotations

import libcst as cst

from .. import google_api as api
from ..flow import KEEPERS, KNOWN
from ..source import Node, argument, constant, last_name
from ..values import (
    Declared,
    Def,
    Instance,
    Items,
    Msg,
    Outside,
    Pb2,
    Simple,
    Values,
    has,
    message_types,
    of_kind,
    origins,
    outside_name,
    union,
)
from .editor import Editor
from .places import is_only_messages, repeatable
from .syntax import Unsure, is_tested

_LOG_METHODS = (
    "debug",
    "info",
    "warning",
    "warn",
    "error",
    "exception",
    "critical",
    "log",
)
_PRINTERS = {f"builtins.{name}" for name in ("print", "format", "ascii", "repr", "str")}
_BY_NAME = {f"builtins.{name}attr" for name in ("get", "set", "has", "del")}
_BY_NAME_ADVICE = {
    "getattr": "`reflect.get_field(m, name)` reads as before, but to write to an unset "
    "child, first give it to `reflect.set_field`",
    "setattr": "`reflect.set_field(m, name, value)` takes the schema's name",
}
_CONTAINERS = (api.STRUCT, api.LIST_VALUE)


def in_place(editor: Editor, node: Node) -> str | None:
    if not isinstance(node, cst.BaseExpression) or not (values := editor.values(node)):
        return None
    if not values - {Simple.PLAIN, Simple.NONE, Simple.UNKNOWN}:
        return None
    if (form := _printed_as(editor, node)) is not None:
        return printed(editor, node, form)
    types = message_types(values)
    parent = editor.source.parents[node]
    if isinstance(parent, cst.BinaryOperation) and {api.TIMESTAMP, api.DURATION} & {
        *types
    }:
        raise Unsure(
            "do arithmetic on `to_datetime()`, which is aware, and `to_timedelta()`"
        )
    if any(name in _CONTAINERS for name in types):
        return _truth(editor, node)
    return None


def _truth(editor: Editor, node: Node) -> str | None:
    """Google's `Struct` and `ListValue` are false when they are empty."""
    parent = editor.source.parents[node]
    is_left = isinstance(parent, cst.BooleanOperation) and parent.left is node
    if isinstance(node, cst.BooleanOperation) or not (
        is_left or is_tested(editor.source, node)
    ):
        return None
    is_sized = set(message_types(editor.values(node))) <= set(_CONTAINERS)
    if (
        is_sized
        and is_tested(editor.source, node)
        and is_only_messages(editor, node, Simple.NONE)
    ):
        is_optional = Simple.NONE in editor.values(node)
        return (
            f"len({editor.atom(node)} or ())"
            if is_optional
            else f"len({editor.operand(node)})"
        )
    raise Unsure(
        f"an empty `Struct` or `ListValue` is now true; if `{editor.quote(node)}` may be one, "
        "ask its `len`"
    )


def _printed_as(editor: Editor, node: Node) -> str | None:
    """None unless a value is turned into text. Otherwise any format that it goes into."""
    source = editor.source
    parent = source.parents[node]
    if isinstance(parent, cst.Element) and isinstance(
        row := source.parents[parent], cst.Tuple
    ):
        node, parent = row, source.parents[row]
    elif isinstance(node, cst.Tuple) and isinstance(parent, cst.BinaryOperation):
        return None
    else:
        row = node
    match parent:
        case cst.BinaryOperation(left, cst.Modulo(), right) if right is node:
            return source.code(left)
        case cst.FormattedStringExpression() if row is node and not _is_in_tuple(
            editor, node
        ):
            return (
                "%r"
                if parent.conversion in ("r", "a")
                or parent.equal
                and not parent.conversion
                else ""
            )
        case cst.Arg() if not _is_in_tuple(editor, node):
            call = source.parents[parent]
            if isinstance(call, cst.Call) and _prints(editor, call, parent):
                is_repr = last_name(call) in ("repr", "ascii")
                head = call.func if last_name(call) == "format" else call.args[0].value
                return "%r" if is_repr else "" if head is node else source.code(head)
    return None


def _is_in_tuple(editor: Editor, node: Node) -> bool:
    return isinstance(node, cst.Tuple)


def _prints(editor: Editor, call: cst.Call, given: cst.Arg) -> bool:
    callees, name = editor.values(call.func), last_name(call)
    if name == "format" and isinstance(call.func, cst.Attribute):
        return not of_kind(callees, Def)
    if given.keyword:
        return False
    is_logged = name in _LOG_METHODS and isinstance(call.func, cst.Attribute)
    return outside_name(callees) in _PRINTERS or is_logged and not of_kind(callees, Def)


def printed(editor: Editor, node: Node, form: str) -> str | None:
    """Google's messages print in text format, and their enums as numbers."""
    values, code = editor.values(node), editor.quote(node)
    is_repr = "%r" in form or "!r" in form
    inside = editor.analysis.contents(values) - values
    kinds = {editor.catalog.field_of(i).kind for i in of_kind(values | inside, Items)}
    if "message" in kinds or of_kind(inside, Msg):
        raise Unsure(
            f"the messages in `{code}` now print as Python; for text format, use `to_text()`"
        )
    if "enum" in kinds or _has_member(inside):
        raise Unsure(
            f"the enum values in `{code}` now print with their names; for numbers, use `int`"
        )
    if is_repr and values and all(_has_member(frozenset({value})) for value in values):
        return f"int({editor.operand(node)})"
    if not of_kind(values, Msg):
        return None
    parent = editor.source.parents[node]
    is_spelt_out = (
        isinstance(parent, cst.Arg)
        and parent.star
        or any(c in form for c in ("{0.", "{0["))
    )
    if is_spelt_out or not is_only_messages(editor, node, Simple.NONE):
        raise Unsure(
            f"a message now prints as Python; if `{code}` is one, `to_text()` gives the old text"
        )
    if is_repr and not _can_drop_repr(editor, node):
        raise Unsure(
            f"the repr of a message is now Python; for the old text, format `{code}.to_text()` with %s"
        )
    if Simple.NONE in values:
        text = repeatable(editor, node)
        return f"{text} and {text}.to_text()"
    return f"{editor.atom(node)}.to_text()"


def _can_drop_repr(editor: Editor, node: Node) -> bool:
    parent = editor.source.parents[node]
    is_call = (
        isinstance(parent, cst.Arg)
        and last_name(editor.source.parents[parent]) == "repr"
    )
    return is_call or isinstance(parent, cst.FormattedStringExpression)


def _has_member(values: Values) -> bool:
    return Simple.MEMBER in values or any(
        v.role == "constant" for v in of_kind(values, Declared)
    )


def text_call(editor: Editor, call: cst.Call) -> str | None:
    """`str(m)` and `repr(m)`."""
    message = argument(call, 0)
    if not message or not is_only_messages(editor, message, Simple.NONE):
        return None
    text = editor.text(message)
    return f"str({text})" if Simple.NONE in editor.values(message) else text


def field_in_string(editor: Editor, node: cst.FormattedStringExpression) -> str | None:
    """`{m!r}` loses its conversion, and `{m.note=}` must keep its label."""
    inner, source = node.expression, editor.source
    if not node.equal and node.conversion != "r":
        return None
    text = editor.text(inner)
    if text == source.code(inner):
        return None
    is_text = is_only_messages(editor, inner, Simple.NONE)
    conversion = node.conversion or ("" if node.format_spec else "r")
    conversion = "" if is_text or not conversion else f"!{conversion}"
    specification = "".join(editor.text(part) for part in node.format_spec or ())
    start, label = source.span(node)[0] + 1, ""
    if node.equal:
        label = source.text[
            start : source.span(inner)[1]
        ] + source.module.code_for_node(node.equal)
        label = label.replace("{", "{{").replace("}", "}}")
        if any(quote in label for quote in "'\""):
            label = label.replace("\\", "\\\\")
    return f"{label}{{{editor.operand(inner)}{conversion}{':' * bool(specification)}{specification}}}"


def call(editor: Editor, node: cst.Call) -> str | None:
    """A call of something that is not Google's."""
    name, first = outside_name(editor.values(node.func)), argument(node, 0)
    if name in ("builtins.str", "builtins.repr"):
        return text_call(editor, node)
    values = editor.values(first)
    if first and name in _BY_NAME:
        _by_name(editor, node, first)
    if first and name == "copy.copy" and has(values, Msg, Items):
        if is_only_messages(editor, first):
            return f"{editor.atom(first)}.clone()"
        raise Unsure(
            "`copy.copy` of a message or its list is now shallow; use `copy.deepcopy`"
        )
    if name == "builtins.isinstance" and of_kind(values, Items):
        raise Unsure(f"`{editor.quote(first or node)}` is now a real `list` or `dict`")
    if name.endswith(".enable_server_reflection"):
        raise Unsure(
            "Google's pool no longer has these services; use `protosmith.grpc.enable_reflection`"
        )
    if name not in KNOWN:
        _check_receiver(editor, node)
    return None


def _has_google_attributes(values: Values) -> bool:
    is_declared = any(each.role != "client" for each in of_kind(values, Declared))
    return is_declared or any(
        isinstance(v, (Msg, Pb2)) or v is Simple.DESCRIPTOR for v in values
    )


def _by_name(editor: Editor, node: cst.Call, subject: Node) -> None:
    verb, name, values = last_name(node), argument(node, 1), editor.values(subject)
    types = message_types(values)
    parts = editor.source.walk(name) if name else ()
    is_described = any(Simple.DESCRIPTOR in editor.values(part) for part in parts)
    if not types and not (is_described and values <= {Simple.UNKNOWN}):
        if _has_google_attributes(values):
            raise Unsure(f"`{verb}` may ask for a name that has changed")
        return
    fields = [editor.catalog.field(each, str(constant(name))) for each in types]
    if not fields or not all(
        field
        and (field.python_name, field.conversion) == (field.name, None)
        and (verb != "getattr" or field.singular and not field.has_presence)
        for field in fields
    ):
        advice = _BY_NAME_ADVICE.get(verb, "see `protosmith.reflect`")
        raise Unsure(f"`{verb}` by name cannot be followed; {advice}")


def _check_receiver(editor: Editor, node: cst.Call) -> None:
    """Mark a message that goes to code which this run does not change."""
    callees, name = editor.values(node.func), last_name(node)
    if (
        not node.args
        or of_kind(callees, Def)
        or name in (*_LOG_METHODS, "format")
        or name.startswith("assert")
    ):
        return
    libraries = sorted(
        callee.top
        for callee in of_kind(callees, Outside)
        if not callee.is_standard and callee.top not in ("grpc", "mock")
    )
    is_unseen = callees <= {Simple.UNKNOWN} and not _is_known_method(editor, node)
    if not libraries and not is_unseen:
        return
    given = editor.analysis.contents(
        union(editor.values(each.value) for each in node.args)
    )
    if not libraries and name in (*KEEPERS, "extend", "update"):
        if origins(given) & editor.notes.unset:
            editor.mark(
                node,
                "this may keep an unset child, to which later writes are lost; set the field first",
            )
        return
    has_messages = any(
        editor.catalog.field_of(i).kind == "message" for i in of_kind(given, Items)
    )
    has_classes = any(
        each.role in ("message", "enum") for each in of_kind(given, Declared)
    )
    if has_messages or has_classes or of_kind(given, Msg) or Simple.DESCRIPTOR in given:
        who = (
            f"`{libraries[0]}`"
            if libraries
            else f"`{editor.quote(node.func)}`, which cannot be followed,"
        )
        editor.mark(
            node,
            f"{who} now gets protosmith's classes; if it needs Google's, pass "
            "`protosmith.pb2.to_pb2(m, GoogleClass)`",
        )


def _is_known_method(editor: Editor, node: cst.Call) -> bool:
    receivers = (
        editor.values(node.func.value) if isinstance(node.func, cst.Attribute) else None
    )
    return (
        bool(receivers)
        and Simple.UNKNOWN not in (receivers or ())
        and not of_kind(receivers or frozenset(), Instance)
    )
