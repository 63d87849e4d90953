"""What a value's place asks of it, once the value itself has been rewritten."""

from __future__ import annotations

import libcst as cst

from .. import google_api as api
from ..source import Node
from ..values import NONE, PLAIN, UNKNOWN, Simple, message_types
from .editor import Editor
from .places import is_only_messages
from .printing import format_around, printed
from .syntax import Unsure, is_tested

_SIZED = {api.STRUCT, api.LIST_VALUE}
_TIMES = {api.TIMESTAMP, api.DURATION}


def in_place(editor: Editor, node: Node) -> str | None:
    values = editor.values(node)
    if not isinstance(node, cst.BaseExpression) or values <= PLAIN | NONE | UNKNOWN:
        return None
    if (form := format_around(editor, node)) is not None:
        return printed(editor, node, form)
    types = set(message_types(values))
    if types & _TIMES and isinstance(editor.parent(node), cst.BinaryOperation):
        raise Unsure(
            "do arithmetic on `to_datetime()`, which is aware, and `to_timedelta()`"
        )
    return _truth(editor, node, types) if types & _SIZED else None


def _truth(editor: Editor, node: Node, types: set[str]) -> str | None:
    """Google's `Struct` and `ListValue` are false when they are empty."""
    parent, is_test = editor.parent(node), is_tested(editor.source, node)
    is_left = isinstance(parent, cst.BooleanOperation) and parent.left is node
    if isinstance(node, cst.BooleanOperation) or not (is_left or is_test):
        return None
    is_sized = types <= _SIZED and is_only_messages(editor, node, Simple.NONE)
    if not is_test or not is_sized:
        raise Unsure(
            f"an empty `Struct` or `ListValue` is now true; if `{editor.quote(node)}` "
            "may be one, ask its `len`"
        )
    if Simple.NONE in editor.values(node):
        return f"len({editor.atom(node)} or ())"
    return f"len({editor.operand(node)})"
