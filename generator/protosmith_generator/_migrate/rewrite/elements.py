"""The scalars that go into a list or a map. Google's check and convert them at once."""

from __future__ import annotations

import libcst as cst

from ..._model import Field
from ..catalog import type_of
from ..source import Node, constant
from ..values import Box, Instance, Items, Outside, Simple, Values, has, of_kind
from . import scalars
from .editor import Editor

_TYPE_CODES = {"float": "f", "double": "d"}


def one(editor: Editor, field: Field, node: Node) -> str:
    if field.kind == "enum" and isinstance(constant(node), str):
        return f"{editor.imports.symbol(type_of(field), node)}[{editor.text(node)}]"
    if _is_converted(editor, field, node):
        if field.kind == "float":
            return f'{editor.imports.name("array", "array", node)}("f", [{editor.operand(node)}])[0]'
        return (
            editor.operand(node)
            if isinstance(node, cst.Float)
            else f"float({editor.operand(node)})"
        )
    _check(editor, field, node, editor.values(node))
    return scalars.given(editor, field, node)


def many(editor: Editor, field: Field, node: Node, is_assigned: bool = False) -> str:
    """A field that `is_assigned` converts enum names, as its own methods do not."""
    values, text = editor.values(node), editor.operand(node)
    if _is_converted(editor, field, node):
        if not field.key and Simple.NONE not in values:
            array = editor.imports.name("array", "array", node)
            return f'{array}("{_TYPE_CODES[field.kind]}", {text}).tolist()'
        editor.mark(
            node,
            f"`{field.name}` now keeps numbers as they are given until it is encoded, and not as a {field.kind}",
        )
    held = editor.analysis.contents(values)
    if field.kind == "enum" and scalars.has_other_enum(editor, field, held):
        editor.mark(
            node,
            f"`{field.name}` now refuses the members of another enum; give it their `int`",
        )
    elif not (is_assigned and field.kind == "enum"):
        _check(
            editor,
            field,
            node,
            held.difference(of_kind(held, Box), of_kind(held, Items)),
        )
    return text


def _is_converted(editor: Editor, field: Field, node: Node) -> bool:
    """Whether the program can tell that a number has not become the field's kind of float."""
    values = editor.values(node)
    kinds = {editor.catalog.field_of(each).kind for each in of_kind(values, Items)}
    is_alike = kinds == {field.kind} and len(of_kind(values, Items)) == len(values)
    return field.kind in _TYPE_CODES and not is_alike and editor.analysis.is_read(field)


def _check(editor: Editor, field: Field, node: Node, values: Values) -> None:
    is_foreign = has(values, Instance) or any(
        not v.is_standard for v in of_kind(values, Outside)
    )
    parts: list[Node] = [node]
    if isinstance(node, (cst.List, cst.Tuple)):
        parts = [each.value for each in node.elements]
    is_spelt_out = all(isinstance(each, cst.Integer) for each in parts)
    if (
        field.kind == "enum"
        and values & {Simple.PLAIN, Simple.UNKNOWN}
        and not is_spelt_out
    ):
        name = editor.catalog.symbol(type_of(field)).python_name
        editor.mark(
            node,
            f"`{field.name}` no longer converts a name; for one, give it `{name}[name]`",
        )
    elif is_foreign and editor.analysis.is_read(field):
        editor.mark(
            node,
            f"`{field.name}` now keeps the very objects that it is given; if it is read back, give it Python's own numbers or text",
        )


def check_handlers(editor: Editor, node: Node, field: Field) -> None:
    if "TypeError" in editor.notes.caught.get(node, ()):
        editor.mark(
            node,
            f"`{field.name}` now leaves its checks to `encode`, so a handler around this gets no TypeError",
        )
