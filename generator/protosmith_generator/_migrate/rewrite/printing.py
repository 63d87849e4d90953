"""Values that become text. Google's messages print in text format, and enums as numbers."""

from __future__ import annotations

import re

import libcst as cst

from ..source import Node, argument, last_name
from ..values import Def, Items, Msg, Simple, has, of_kind, outside_name
from .editor import Editor
from .places import is_only_messages, repeatable
from .syntax import Unsure

LOG_METHODS = frozenset("critical debug error exception info log warn warning".split())
PRINTERS = {f"builtins.{name}" for name in ("print", "format", "ascii", "repr", "str")}
# A field of `str.format` that reads an attribute or an item, or one of `%` by key.
_LOOKS_INSIDE = re.compile(r"\{\w*[.\[]|%\(")


def format_around(editor: Editor, node: Node) -> str | None:
    """None unless a value is turned into text. Otherwise the code of any format for it."""
    source = editor.source
    parent = source.parents[node]
    is_element = isinstance(parent, cst.Element) and isinstance(
        source.parents[parent], cst.Tuple
    )
    operand = source.parents[parent] if is_element else node
    match source.parents[operand]:
        case cst.BinaryOperation(left, cst.Modulo(), right) if right is operand:
            return (
                None
                if isinstance(node, cst.Tuple) and not is_element
                else source.code(left)
            )
    match parent:
        case cst.FormattedStringExpression(conversion=conversion):
            return (
                "%r"
                if conversion in ("r", "a") or parent.equal and not conversion
                else ""
            )
        case cst.Assert(msg=message) if message is node:
            return "" if is_only_messages(editor, node) else None
        case cst.Arg() if isinstance(call := source.parents[parent], cst.Call):
            return _format_in(editor, call, parent)
    return None


def _format_in(editor: Editor, call: cst.Call, given: cst.Arg) -> str | None:
    callees, name = editor.values(call.func), last_name(call)
    is_method = isinstance(call.func, cst.Attribute) and not has(callees, Def)
    if is_method and name == "format":
        return editor.source.code(call.func)
    if given.keyword or not (
        outside_name(callees) in PRINTERS or is_method and name in LOG_METHODS
    ):
        return None
    if name in ("repr", "ascii"):
        return "%r"
    return (
        editor.source.code(call.args[0].value)
        if is_method and given is not call.args[0]
        else ""
    )


def printed(editor: Editor, node: Node, form: str) -> str | None:
    values, is_repr = editor.values(node), "%r" in form or "!r" in form
    check_contents(editor, node)
    if _LOOKS_INSIDE.search(form) and has(values, Msg, Items):
        raise Unsure(
            "this format reads fields, which are now None or missing when unset; pass their values"
        )
    if is_repr and all(editor.analysis.enum_of(value) is not None for value in values):
        return f"int({editor.operand(node)})"
    if not has(values, Msg):
        return None
    parent, code = editor.source.parents[node], editor.quote(node)
    if (
        isinstance(parent, cst.Arg)
        and parent.star
        or not is_only_messages(editor, node, Simple.NONE)
    ):
        raise Unsure(
            f"a message now prints as Python; if `{code}` is one, `to_text()` gives the old text"
        )
    is_call = (
        isinstance(parent, cst.Arg)
        and last_name(editor.source.parents[parent]) == "repr"
    )
    if (
        is_repr
        and not is_call
        and not isinstance(parent, cst.FormattedStringExpression)
    ):
        raise Unsure(
            f"the repr of a message is now Python; for the old text, format `{code}.to_text()` with %s"
        )
    if Simple.NONE in values:
        text = repeatable(editor, node)
        return f"{text} and {text}.to_text()"
    return f"{editor.atom(node)}.to_text()"


def check_contents(editor: Editor, node: Node) -> None:
    """A container prints the repr of what it holds."""
    values = editor.values(node)
    inside = editor.analysis.contents(values) - values
    kinds = {editor.catalog.field_of(i).kind for i in of_kind(values | inside, Items)}
    if "message" in kinds or has(inside, Msg):
        raise Unsure(
            f"the messages in `{editor.quote(node)}` now print as Python; for text format, use `to_text()`"
        )
    if "enum" in kinds or any(editor.analysis.enum_of(v) is not None for v in inside):
        raise Unsure(
            f"the enum values in `{editor.quote(node)}` now print with their names; for numbers, use `int`"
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
    if (
        not node.equal
        and node.conversion != "r"
        or editor.text(inner) == source.code(inner)
    ):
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
