"""The scalars that go into a list or a map. Google's check and convert them at once."""

from __future__ import annotations

import libcst as cst

from ..._model import Field
from ..catalog import type_of
from ..source import Node, constant
from ..values import Instance, Items, Outside, Simple, Values, has, of_kind
from . import scalars
from .editor import Editor
from .places import is_all

_TYPE_CODES = {"float": "f", "double": "d"}


def one(editor: Editor, field: Field, node: Node) -> str:
    if field.kind == "enum" and isinstance(constant(node), str):
        return f"{editor.imports.symbol(type_of(field), node)}[{editor.text(node)}]"
    if not _is_converted(editor, field, node):
        _check(editor, field, node, editor.values(node))
        return scalars.given(editor, field, node)
    if field.kind == "float":
        array = editor.imports.name("array", "array", node)
        return f'{array}("f", [{editor.operand(node)}])[0]'
    text = editor.operand(node)
    return text if isinstance(node, cst.Float) else f"float({text})"


def many(editor: Editor, field: Field, node: Node, is_assigned: bool = False) -> str:
    """A field that `is_assigned` converts enum names, as its own methods do not."""
    values, text = editor.values(node), editor.operand(node)
    if _is_converted(editor, field, node):
        if not field.key and Simple.NONE not in values:
            array = editor.imports.name("array", "array", node)
            return f'{array}("{_TYPE_CODES[field.kind]}", {text}).tolist()'
        editor.mark(
            node,
            f"`{field.name}` now keeps numbers as they are given until it is encoded, "
            f"and not as a {field.kind}",
        )
    held = editor.analysis.contents(values)
    if field.kind == "enum" and scalars.has_other_enum(editor, field, held):
        editor.mark(
            node,
            f"`{field.name}` now refuses the members of another enum; give it their "
            "`int`",
        )
    elif not (is_assigned and field.kind == "enum"):
        _check(editor, field, node, held)
    return text


def _is_converted(editor: Editor, field: Field, node: Node) -> bool:
    """Whether the program could tell if a number did not become the field's float."""
    values = editor.values(node)
    kinds = {each.kind for each in editor.item_fields(values)}
    is_alike = kinds == {field.kind} and is_all(values, Items)
    return field.kind in _TYPE_CODES and not is_alike and editor.analysis.is_read(field)


def _check(editor: Editor, field: Field, node: Node, values: Values) -> None:
    outside = of_kind(values, Outside)
    is_foreign = has(values, Instance) or not all(v.is_standard for v in outside)
    parts: list[Node] = [node]
    if isinstance(node, (cst.List, cst.Tuple)):
        parts = [each.value for each in node.elements]
    is_spelt_out = all(isinstance(each, cst.Integer) for each in parts)
    may_be_name = values & {Simple.PLAIN, Simple.UNKNOWN} and not is_spelt_out
    if field.kind == "enum" and may_be_name:
        name = editor.catalog.symbol(type_of(field)).python_name
        editor.mark(
            node,
            f"`{field.name}` no longer converts a name; for one, give it "
            f"`{name}[name]`",
        )
    elif is_foreign and editor.analysis.is_read(field):
        editor.mark(
            node,
            f"`{field.name}` now keeps the very objects that it is given; if it is "
            "read back, give it Python's own numbers or text",
        )


def check_handlers(editor: Editor, node: Node, field: Field) -> None:
    if "TypeError" in editor.caught(node):
        editor.mark(
            node,
            f"`{field.name}` now leaves its checks to `encode`, so a handler around "
            "this gets no TypeError",
        )
