"""Keeps printed text the same: a message in text format, and an enum as a number."""

from __future__ import annotations

import re

import libcst as cst

from ..source import Node, argument, last_name
from ..values import Def, Items, Msg, Simple, has, outside_name
from .editor import Editor
from .places import is_only_messages, repeatable
from .syntax import Unsure, receiving_call

LOG_METHODS = frozenset("critical debug error exception info log warn warning".split())
PRINTERS = {f"builtins.{name}" for name in ("print", "format", "ascii", "repr", "str")}
# A field of `str.format` that reads an attribute or an item, or one of `%` by key.
_LOOKS_INSIDE = re.compile(r"\{\w*[.\[]|%\(")


def format_around(editor: Editor, node: Node) -> str | None:
    """The code of the format that turns a value into text.

    It is empty if there is no format, and None if the value does not become text.
    """
    parent, operand = editor.parent(node), node
    if isinstance(parent, cst.Element) and isinstance(editor.parent(parent), cst.Tuple):
        operand = editor.parent(parent)
    match editor.parent(operand):
        case cst.BinaryOperation(left, cst.Modulo(), right) if right is operand:
            is_arguments = operand is node and isinstance(node, cst.Tuple)
            return None if is_arguments else editor.source.code(left)
    match parent:
        case cst.FormattedStringExpression(conversion=conversion):
            is_repr = conversion in ("r", "a") or (parent.equal and not conversion)
            return "%r" if is_repr else ""
        case cst.Assert(msg=message) if message is node:
            return "" if is_only_messages(editor, node) else None
        case cst.Arg() if isinstance(call := editor.parent(parent), cst.Call):
            return _format_in(editor, call, parent)
    return None


def _format_in(editor: Editor, call: cst.Call, given: cst.Arg) -> str | None:
    callees, name = editor.values(call.func), last_name(call)
    is_method = isinstance(call.func, cst.Attribute) and not has(callees, Def)
    if is_method and name == "format":
        return editor.source.code(call.func)
    is_printer = outside_name(callees) in PRINTERS or (
        is_method and name in LOG_METHODS
    )
    if given.keyword or not is_printer:
        return None
    if name in ("repr", "ascii"):
        return "%r"
    first = call.args[0]
    return editor.source.code(first.value) if is_method and given is not first else ""


def printed(editor: Editor, node: Node, form: str) -> str | None:
    values, is_repr = editor.values(node), "%r" in form or "!r" in form
    check_contents(editor, node)
    if _LOOKS_INSIDE.search(form) and has(values, Msg, Items):
        raise Unsure(
            "this format reads fields, which are now None or missing when unset; pass "
            "their values"
        )
    if is_repr and all(editor.analysis.enum_of(value) is not None for value in values):
        return f"int({editor.operand(node)})"
    if not has(values, Msg):
        return None
    parent, code = editor.parent(node), editor.quote(node)
    is_starred = isinstance(parent, cst.Arg) and parent.star
    if is_starred or not is_only_messages(editor, node, Simple.NONE):
        raise Unsure(
            f"a message now prints as Python; if `{code}` is one, `to_text()` gives "
            "the old text"
        )
    is_field = isinstance(parent, cst.FormattedStringExpression)
    if is_repr and not is_field and receiving_call(editor.source, node) != "repr":
        raise Unsure(
            "the repr of a message is now Python; for the old text, format "
            f"`{code}.to_text()` with %s"
        )
    if Simple.NONE in values:
        text = repeatable(editor, node)
        return f"{text} and {text}.to_text()"
    return f"{editor.atom(node)}.to_text()"


def check_contents(editor: Editor, node: Node) -> None:
    """A container prints the repr of what it holds."""
    values = editor.values(node)
    inside = editor.analysis.contents(values) - values
    kinds = {field.kind for field in editor.item_fields(values | inside)}
    if "message" in kinds or has(inside, Msg):
        raise Unsure(
            f"the messages in `{editor.quote(node)}` now print as Python; for text "
            "format, use `to_text()`"
        )
    if "enum" in kinds or editor.has_enum(inside):
        raise Unsure(
            f"the enum values in `{editor.quote(node)}` now print with their names; "
            "for numbers, use `int`"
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
    is_plain = not node.equal and node.conversion != "r"
    if is_plain or editor.text(inner) == source.code(inner):
        return None
    conversion = node.conversion or ("" if node.format_spec else "r")
    is_text = is_only_messages(editor, inner, Simple.NONE)
    ending = "" if is_text or not conversion else f"!{conversion}"
    if node.format_spec:
        ending += ":" + "".join(editor.text(part) for part in node.format_spec)
    label = ""
    if node.equal:
        label = source.text[source.span(node)[0] + 1 : source.span(inner)[1]]
        label += source.module.code_for_node(node.equal)
    label = label.replace("{", "{{").replace("}", "}}")
    return f"{label}{{{editor.operand(inner)}{ending}}}"
