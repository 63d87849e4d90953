"""Lists, maps and extensions."""

from __future__ import annotations

import libcst as cst

from ..._model import Field
from ..catalog import type_of
from ..flow import adds_entries
from ..google_api import ITEM_WRITERS
from ..source import Node, dotted, index_of, keyword_argument
from ..values import Msg, of_kind
from . import constructors, elements, scalars
from .editor import Editor
from .fields import combined
from .places import can_hoist, copied, guarded, pin, repeatable
from .syntax import Unsure, call_of, is_target, refuse_starred

# The methods whose arguments may need a copy, a conversion or a default.
_CHANGED = "append extend get_or_create insert MergeFrom pop setdefault".split()


def field_in(editor: Editor, node: Node) -> Field | None:
    """The field whose list or map an expression is."""
    fields = editor.item_fields(editor.values(node))
    return min(fields, key=lambda f: (f.kind != "message", f.name), default=None)


def _require_one_type(editor: Editor, node: Node) -> None:
    fields = editor.item_fields(editor.values(node))
    if len({(f.kind, f.type, f.key is None) for f in fields}) > 1:
        names = " or ".join(sorted({f"`{field.name}`" for field in fields}))
        raise Unsure(
            f"`{editor.quote(node)}` may be {names}, whose types differ; a real list "
            "or dict makes no entries and no copies, so `clone()` any message that is "
            "still in use"
        )


def method(
    editor: Editor, call: cst.Call, receiver: Node, name: str, field: Field
) -> str | None:
    if name in ("GetEntryClass", "InvalidateIterators"):
        raise Unsure(f"a map is now a dict, which has no `{name}`")
    if name == "add":
        return _add(editor, call, receiver, field)
    if name == "update":
        return _update(editor, call, receiver, field)
    if name == "get" and (fallback := keyword_argument(call, "default")):
        # A dict takes no keyword here.
        editor.set_text(call.args[-1], editor.operand(fallback))
    if name not in _CHANGED or not call.args or (name == "pop" and not field.key):
        return None
    refuse_starred(call, name)
    base = editor.atom(receiver)
    lacks_default = name == "setdefault" and len(call.args) == 1
    if name in ("get_or_create", "pop") or lacks_default:
        # Google's `pop` of a missing key gives the default too, whatever it is told.
        _require_one_type(editor, receiver)
        key = editor.operand(call.args[0].value)
        name = "pop" if name == "pop" else "setdefault"
        return f"{base}.{name}({key}, {scalars.default(editor, field, call)})"
    elements.check_handlers(editor, call, field)
    last = call.args[-1].value
    text = _stored(editor, field, last, is_many=name in ("extend", "MergeFrom"))
    if text != editor.operand(last):
        _require_one_type(editor, receiver)
        editor.set_text(last, text)
    if name == "MergeFrom":
        return f"{base}.{'update' if field.key else 'extend'}({text})"
    return editor.inner_text(call) if text != editor.source.code(last) else None


def _stored(editor: Editor, field: Field, node: Node, is_many: bool) -> str:
    """The text of one element or of many, as the field's list or map can keep them."""
    if field.kind != "message":
        convert = elements.many if is_many else elements.one
        return convert(editor, field, node)
    constructors.check_ours(editor, node)
    return constructors.copies(editor, field, node) if is_many else copied(editor, node)


def _update(editor: Editor, call: cst.Call, receiver: Node, field: Field) -> str | None:
    if field.kind != "message":
        for each in call.args:
            text = _stored(editor, field, each.value, is_many=not each.keyword)
            editor.change(each.value, text)
    if adds_entries(call) or not call.args or not may_lack_parent(editor, receiver):
        return None
    # An update with nothing in it must not make the parent.
    data = repeatable(editor, call.args[0].value)
    return guarded(
        editor, call, data, lambda: f"{editor.atom(receiver)}.update({data})"
    )


def check_uncalled(editor: Editor, node: cst.Attribute, field: Field) -> None:
    name = node.attr.value
    if name not in ITEM_WRITERS or call_of(editor.source, node):
        return
    differs = field.kind == "message" or name == "MergeFrom"
    if differs or may_lack_parent(editor, node.value):
        raise Unsure(
            f"`{name}` is used as a value, and now makes and copies nothing; call it "
            "directly"
        )


def may_lack_parent(editor: Editor, node: Node) -> bool:
    if not isinstance(node, cst.Attribute) or not editor.analysis.fields(node.value):
        return False
    return node.value in editor.notes.unset or may_lack_parent(editor, node.value)


def _add(editor: Editor, call: cst.Call, receiver: Node, field: Field) -> str:
    _require_one_type(editor, receiver)
    if not editor.is_statement(call) and not can_hoist(editor, call):
        name = editor.catalog.symbol(type_of(field)).python_name
        raise Unsure(f"a list has no `add`; make a `{name}()` first, and `append` it")
    base = editor.atom(receiver)
    suffix = constructors.arguments(editor, call, [type_of(field)])
    editor.set_text(call.func, editor.imports.symbol(type_of(field), call))
    made = editor.inner_text(call) + suffix
    if editor.is_statement(call):
        return f"{base}.append({made})"
    if not editor.is_repeatable(receiver) and call.args:
        base = pin(editor, receiver)
    match editor.parent(call):
        case cst.Assign([cst.AssignTarget(target)]) as parent if dotted(target):
            if dotted(target) not in map(dotted, editor.source.walk(receiver)):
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
    base, key = editor.atom(node.value), editor.operand(index)
    return f"{base}.setdefault({key}, {scalars.default(editor, field, node)})"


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
    is_chained = isinstance(node, cst.Assign) and len(node.targets) > 1
    if is_chained or not isinstance(target, cst.Subscript):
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
            text = _stored(editor, field, node.value, is_many=not index)
            editor.change(node.value, text)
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
        base, value = editor.operand(message), editor.operand(node.value)
    else:
        base = repeatable(editor, message)
        value = combined(editor, node, f"{extension}.get({base})")
    return f"{extension}.set({base}, {value})"
