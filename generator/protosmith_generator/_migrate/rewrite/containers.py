"""Lists, maps and extensions."""

from __future__ import annotations

import libcst as cst

from ..._model import Field
from ..catalog import type_of
from ..flow import adds_entries
from ..google_api import ITEM_WRITERS
from ..source import Node, argument, dotted, index_of
from ..values import Items, Msg, of_kind
from . import constructors, elements, scalars
from .editor import Editor
from .fields import combined
from .places import can_hoist, copied, guarded, pin, repeatable
from .syntax import Unsure, call_of, is_target


def field_in(editor: Editor, node: Node) -> Field | None:
    """The field whose list or map an expression is."""
    fields = [
        editor.catalog.field_of(items) for items in of_kind(editor.values(node), Items)
    ]
    return min(
        fields, key=lambda field: (field.kind != "message", field.name), default=None
    )


def _require_one_type(editor: Editor, node: Node) -> None:
    fields = [
        editor.catalog.field_of(items) for items in of_kind(editor.values(node), Items)
    ]
    if len({(f.kind, f.type, f.key is None) for f in fields}) > 1:
        names = " or ".join(sorted({f"`{field.name}`" for field in fields}))
        raise Unsure(
            f"`{editor.quote(node)}` may be {names}, whose types differ; a real list or dict "
            "makes no entries and no copies, so `clone()` any message that is still in use"
        )


def method(
    editor: Editor, call: cst.Call, receiver: Node, name: str, field: Field
) -> str | None:
    if name in ("GetEntryClass", "InvalidateIterators"):
        raise Unsure(f"a map is now a dict, which has no `{name}`")
    if name == "add":
        _require_one_type(editor, receiver)
        return _add(editor, call, receiver, field)
    if name == "update" and field.kind != "message":
        for each in call.args:
            editor.change(
                each.value,
                (elements.one if each.keyword else elements.many)(
                    editor, field, each.value
                ),
            )
    if (
        name == "update"
        and not adds_entries(call)
        and call.args
        and may_lack_parent(editor, receiver)
    ):
        source = repeatable(editor, call.args[0].value)
        return guarded(
            editor, call, source, lambda: f"{editor.atom(receiver)}.update({source})"
        )
    if name == "get" and (fallback := argument(call, -1, "default")):
        # A dict takes no keyword here.
        editor.set_text(call.args[-1], editor.operand(fallback))
    if name not in (
        "append",
        "insert",
        "extend",
        "MergeFrom",
        "get_or_create",
        "pop",
        "setdefault",
    ):
        return None
    if not call.args or name == "pop" and not field.key:
        return None
    if any(each.star for each in call.args):
        raise Unsure(f"spell out the arguments of `{name}`")
    base, last = editor.atom(receiver), call.args[-1].value
    if name in ("get_or_create", "pop") or name == "setdefault" and len(call.args) == 1:
        # Google's `pop` of a missing key gives the default too, whatever it is told.
        _require_one_type(editor, receiver)
        key = editor.operand(call.args[0].value)
        name = "pop" if name == "pop" else "setdefault"
        return f"{base}.{name}({key}, {scalars.default(editor, field, call)})"
    elements.check_handlers(editor, call, field)
    is_whole = name in ("extend", "MergeFrom")
    if field.kind == "message":
        constructors.check_ours(editor, last)
        text = (
            constructors.copies(editor, field, last)
            if is_whole
            else copied(editor, last)
        )
    else:
        text = (elements.many if is_whole else elements.one)(editor, field, last)
    if text != editor.operand(last):
        _require_one_type(editor, receiver)
        editor.set_text(last, text)
    if name == "MergeFrom":
        return f"{base}.{'update' if field.key else 'extend'}({text})"
    return editor.inner_text(call) if text != editor.source.code(last) else None


def check_uncalled(editor: Editor, node: cst.Attribute, field: Field) -> None:
    name = node.attr.value
    if (
        name in ITEM_WRITERS
        and not call_of(editor.source, node)
        and (
            field.kind == "message"
            or name == "MergeFrom"
            or may_lack_parent(editor, node.value)
        )
    ):
        raise Unsure(
            f"`{name}` is used as a value, and now makes and copies nothing; call it directly"
        )


def may_lack_parent(editor: Editor, node: Node) -> bool:
    while isinstance(node, cst.Attribute) and editor.analysis.fields(
        node := node.value
    ):
        if node in editor.notes.unset:
            return True
    return False


def _add(editor: Editor, call: cst.Call, receiver: Node, field: Field) -> str:
    source, parent = editor.source, editor.source.parents[call]
    if not isinstance(parent, cst.Expr) and not can_hoist(editor, call):
        name = editor.catalog.symbol(type_of(field)).python_name
        raise Unsure(f"a list has no `add`; make a `{name}()` first, and `append` it")
    base = editor.atom(receiver)
    suffix = constructors.arguments(editor, call, [type_of(field)])
    editor.set_text(call.func, editor.imports.symbol(type_of(field), call))
    made = editor.inner_text(call) + suffix
    if isinstance(parent, cst.Expr):
        return f"{base}.append({made})"
    if not editor.is_repeatable(receiver) and call.args:
        base = pin(editor, receiver)
    match parent:
        case cst.Assign([cst.AssignTarget(target)]) if dotted(target) and not any(
            dotted(inner) == dotted(target) for inner in source.walk(receiver)
        ):
            editor.set_text(parent, f"{base}.append({editor.text(target)})")
            editor.before(call, f"{editor.text(target)} = {made}")
            return made
    name = editor.temporary(call, type_of(field), made)
    editor.before(call, f"{base}.append({name})")
    return name


def subscript(editor: Editor, node: cst.Subscript) -> str | None:
    index, field = index_of(node), field_in(editor, node.value)
    if index is None or is_target(editor.source, node):
        if _extended(editor, node):
            raise Unsure("assign an extension with `extension.set(m, value)`")
        return None
    if message := _extended(editor, node):
        return f"{editor.atom(index)}.get({editor.operand(message)})"
    if not field or not field.key or node not in editor.notes.unset:
        return None
    _require_one_type(editor, node.value)
    base = editor.atom(node.value)
    return f"{base}.setdefault({editor.operand(index)}, {scalars.default(editor, field, node)})"


def _extended(editor: Editor, node: Node) -> Node | None:
    """The `m` of `m.Extensions[...]`."""
    match node:
        case cst.Subscript(cst.Attribute(base, cst.Name("Extensions"))):
            return base if of_kind(editor.values(base), Msg) else None
    return None


def assignment(
    editor: Editor, node: cst.Assign | cst.AugAssign | cst.Del
) -> str | None:
    target = node.targets[0].target if isinstance(node, cst.Assign) else node.target
    if (
        not isinstance(target, cst.Subscript)
        or isinstance(node, cst.Assign)
        and node.targets[1:]
    ):
        return None
    index, field = index_of(target), field_in(editor, target.value)
    if index and (message := _extended(editor, target)):
        return _extension_statement(editor, node, message, index)
    if not field or isinstance(node, cst.Del):
        return None
    elements.check_handlers(editor, target, field)
    editor.visit(node.value)
    editor.visit(target.value)
    if isinstance(node, cst.Assign):
        if field.kind != "message":
            editor.change(
                node.value,
                (elements.one if index else elements.many)(editor, field, node.value),
            )
        return None
    if not field.key or not index or target not in editor.notes.unset:
        return None
    _require_one_type(editor, target.value)
    base, key = repeatable(editor, target.value), repeatable(editor, index)
    before = f"{base}.get({key}, {scalars.default(editor, field, node)})"
    return f"{base}[{key}] = {combined(editor, node, before)}"


def _extension_statement(
    editor: Editor,
    node: cst.Assign | cst.AugAssign | cst.Del,
    message: Node,
    index: Node,
) -> str:
    extension = editor.atom(index)
    if isinstance(node, cst.Del):
        return f"{extension}.clear({editor.operand(message)})"
    editor.visit(node.value)
    if isinstance(node, cst.Assign):
        return (
            f"{extension}.set({editor.operand(message)}, {editor.operand(node.value)})"
        )
    base = repeatable(editor, message)
    return (
        f"{extension}.set({base}, {combined(editor, node, f'{extension}.get({base})')})"
    )
