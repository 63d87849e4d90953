"""Refuses a change where a value may be Google's, but may also be something else."""

from __future__ import annotations

from protosmith._for_generator import GOOGLE_NAMES

from ..source import Node
from ..values import Box, Class, Instance, Items, Outside, Value, has
from .editor import Editor
from .syntax import Unsure


def if_sure(
    editor: Editor, node: Node, base: Node, name: str, text: str | None
) -> str | None:
    """Give `text` back, but refuse a change if `base` may not be Google's."""
    if text is not None and text != editor.current_text(node):
        require_sure(editor, base, name)
    return text


def require_sure(editor: Editor, base: Node, name: str) -> None:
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
            has_it = editor.analysis.world.get(value, name)
            return "a `SimpleNamespace`" if has_it else ""
        case Box() if value.tag != "annotation" and has(editor.values(base), Items):
            return "a plain list or dict"
    return ""
