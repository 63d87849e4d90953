"""Reading and assigning the fields of a message."""

from __future__ import annotations

import libcst as cst

from ..._model import Field
from .. import google_api as api
from ..catalog import type_of
from ..source import Node, constant, last_name
from ..values import Declared, Items, Simple, declared, has
from . import scalars
from .editor import Editor
from .places import field_of, place, read, reflect, repeatable, store
from .syntax import Level, Unsure, is_inside, is_target, is_tested


def attribute(editor: Editor, node: cst.Attribute, field: Field) -> str | None:
    if is_target(editor.source, node):
        if field.conversion:
            raise Unsure(f"`{field.name}` is now a {field.conversion.type}; assign one")
        return f"{editor.atom(node.value)}.{field.python_name}"
    if node in editor.notes.written:
        return place(editor, node)
    is_unset = field.has_presence and node in editor.notes.unset
    if is_unset and field.kind == "message":
        _check_uses(editor, node, field)
    if is_unset and not field.conversion:
        return with_default(editor, node, field)
    if field.conversion or field.python_name != field.name:
        return read(editor, editor.atom(node.value), field, node)
    return None


def with_default(editor: Editor, node: cst.Attribute, field: Field) -> str:
    """A read that gives the default, and not None, while the field is unset."""
    text = f"{editor.atom(node.value)}.{field.python_name}"
    if field.kind != "message" and is_none_as_good(editor, node, field):
        return text
    default = scalars.default(editor, field, node)
    # `or` would turn -0.0 into 0.0.
    is_float = field.kind in ("float", "double")
    is_false = not scalars.default_value(editor, field)
    if field.kind == "message" or (is_false and not is_float):
        return f"{text} or {default}"
    if editor.is_repeatable(node.value) and "(" not in text:
        return f"{default} if {text} is None else {text}"
    if is_inside(editor.source, node, cst.BaseComp):
        # Python allows no `:=` in some parts of a comprehension.
        base = editor.operand(node.value)
        return reflect(editor, "get_field", node, base, f'"{field.name}"')
    name = editor.new_variable(node, field.name)
    return f"{default} if ({name} := {text}) is None else {name}"


def is_none_as_good(editor: Editor, node: Node, field: Field) -> bool:
    """Whether None has the same effect here as the field's default."""
    default = scalars.default_value(editor, field)
    if is_tested(editor.source, node):
        return not default
    match editor.parent(node):
        case cst.BooleanOperation(left, cst.Or()) if left is node:
            return not default
        case cst.Comparison(
            _, [cst.ComparisonTarget(cst.Equal() | cst.NotEqual(), to)]
        ):
            match list(editor.values(to)):
                case [Declared(role="constant") as member]:
                    return editor.catalog.value(member).number != default
            return constant(to) not in (None, default)
    return False


def _check_uses(editor: Editor, node: cst.Attribute, field: Field) -> None:
    """While a child is unset, what stands in for it is not joined to its parent."""
    notes, analysis, code = editor.notes, editor.analysis, editor.quote(node)
    root: Node = node
    while isinstance(root, cst.Attribute):
        root = root.value
    if editor.ownership.is_fresh(editor.source, root):
        # Nothing sees the parent again.
        return
    if node in notes.changed:
        how = "is written to through another name"
    elif node in notes.outdated or (
        node in notes.stored and analysis.is_ever_set(node)
    ):
        how = "is kept while other code may set the field"
    elif node in analysis.returned:
        how = "is returned to code that may write to it"
    else:
        return
    name = editor.catalog.symbol(type_of(field)).python_name
    editor.mark(
        node,
        f"`{code}` may be unset, and {how}; where it should exist, first write "
        f"`{code} = {code} or {name}()`",
    )


def assignment(editor: Editor, node: cst.Assign | cst.AnnAssign) -> str | None:
    holders = node.targets if isinstance(node, cst.Assign) else [node]
    targets = [each.target for each in holders]
    target, value = targets[0], node.value
    field = field_of(editor, target)
    if not field or not value or not isinstance(target, cst.Attribute):
        return None
    if len(targets) > 1:
        if type_of(field) == api.TIMESTAMP:
            editor.mark(value, scalars.naive_advice(editor, value))
        return None
    may_be_none = editor.values(value) & {Simple.NONE, Simple.UNKNOWN}
    if field.has_presence and may_be_none and "TypeError" in editor.caught(target):
        editor.mark(
            target,
            "None now unsets this field, so a handler around this gets no TypeError",
        )
    editor.visit(value)
    base = editor.atom(target.value)
    is_time = type_of(field) in (api.TIMESTAMP, api.DURATION)
    if type_of(field) == api.TIMESTAMP:
        text = scalars.aware(editor, value)
    elif field.kind == "message" and not is_time:
        return _plain_data(editor, base, field, value)
    else:
        text = scalars.given(editor, field, value)
    if field.conversion and not (is_time and field.conversion.read is None):
        return store(editor, base, field, text, node)
    editor.set_text(target, f"{base}.{field.python_name}")
    editor.change(value, text)
    return None


def _plain_data(editor: Editor, base: str, field: Field, value: Node) -> str:
    """Google's `Struct` and `ListValue` fields may be assigned a dict or a list."""
    kind = editor.imports.symbol(type_of(field), value)
    text = f"{kind}.from_python({editor.operand(value)})"
    return store(editor, base, field, text, value)


def augmented(editor: Editor, node: cst.AugAssign) -> str | None:
    target = node.target
    field = field_of(editor, target)
    if not field or not isinstance(target, cst.Attribute):
        return None
    if field.kind == "message":
        raise Unsure(
            "do arithmetic on `to_datetime()` or `to_timedelta()`, and assign that"
        )
    is_unset = field.has_presence and target in editor.notes.unset
    if not field.conversion and not is_unset:
        return None
    editor.visit(node.value)
    base = editor.atom(target.value)
    if not editor.is_repeatable(target.value):
        base = repeatable(editor, target.value)
    if field.conversion:
        before = read(editor, base, field, node)
    else:
        before = f"({with_default(editor, target, field)})"
    return store(editor, base, field, combined(editor, node, before), node)


def combined(editor: Editor, node: cst.AugAssign, before: str) -> str:
    """The right side of `a = a + b`, for `a += b`."""
    operator = editor.source.module.code_for_node(node.operator).strip(" \t\\\r\n=")
    return f"{before} {operator} {editor.text(node.value, Level.PRIMARY)}"


def check_pattern(editor: Editor, node: cst.MatchClass) -> None:
    match = next(n for n in editor.source.above(node) if isinstance(n, cst.Match))
    subjects = editor.values(match.subject)
    if last_name(node.cls) in ("dict", "list") and has(subjects, Items):
        raise Unsure("a repeated field is now a real `list`, and a map a real `dict`")
    for message in declared(editor.values(node.cls), "message"):
        for each in node.kwds:
            field = editor.catalog.field(message, each.key.value)
            if field is None:
                continue
            if (
                field.has_presence
                or field.conversion
                or field.python_name != field.name
            ):
                editor.mark(
                    each,
                    f"`{field.python_name}` is now None when unset; match that too "
                    "where the default should match",
                )
