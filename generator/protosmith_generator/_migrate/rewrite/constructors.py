"""The arguments of a message's constructor, which Google's library copies."""

from __future__ import annotations

import libcst as cst

from ..._model import Field
from .. import google_api as api
from ..catalog import type_of
from ..flow import AWARE, Slot
from ..source import Node, constant
from ..values import (
    Box,
    Items,
    Msg,
    Outside,
    Simple,
    Values,
    declared,
    of_kind,
    union,
)
from . import elements, scalars
from .editor import Editor
from .places import copied, is_all, is_only_messages
from .syntax import Level, Unsure


def arguments(editor: Editor, call: cst.Call, types: list[str]) -> str:
    """Rewrite a call's arguments, and give the text that must follow the call."""
    is_copied_whole = False
    for each in call.args:
        if not each.keyword:
            _check_starred(editor, each, types)
            is_copied_whole = True
            continue
        fields = [editor.catalog.field(name, each.keyword.value) for name in types]
        if field := next(filter(None, fields), None):
            editor.set_text(each.keyword, field.python_name)
            try:
                is_copied_whole |= not _argument(editor, field, each.value)
            except Unsure as doubt:
                editor.mark(each, str(doubt))
    return ".clone()" if is_copied_whole else ""


def _check_starred(editor: Editor, given: cst.Arg, types: list[str]) -> None:
    pairs = given.value.elements if isinstance(given.value, cst.Dict) else [given]
    keys = {constant(getattr(pair, "key", None)) for pair in pairs}
    fields = (f for name in types for f in editor.catalog.messages[name].fields)
    for field in (f for f in fields if f.name in keys or None in keys):
        if field.python_name != field.name:
            editor.mark(
                given, f"the keyword `{field.name}` is now `{field.python_name}`"
            )
        elif field.conversion:
            editor.mark(given, f"`{field.name}` now takes a {field.conversion.type}")
    _check_times(editor, given.value)


def _check_times(editor: Editor, node: Node) -> None:
    held = editor.analysis.contents(editor.values(node))
    times = {v.name for v in of_kind(held, Outside) if v.name.startswith("datetime.")}
    if times - {AWARE, "datetime.timedelta"}:
        editor.mark(node, scalars.naive_advice(editor, node))


def _argument(editor: Editor, field: Field, node: Node) -> bool:
    """Rewrite one value. Gives False if it needs a copy that cannot be made here."""
    editor.visit(node)
    is_time = field.singular and type_of(field) in (api.TIMESTAMP, api.DURATION)
    is_custom = field.conversion and field.conversion.read
    if is_time and scalars.is_datetime(editor, node) and not is_custom:
        if type_of(field) == api.TIMESTAMP:
            editor.set_text(node, scalars.aware(editor, node))
        return True
    if field.conversion:
        editor.set_text(node, _unwrapped(editor, field, node))
        return True
    if field.kind == "message":
        _check_message(editor, field, node)
    elif field.singular:
        editor.change(node, scalars.given(editor, field, node))
        return True
    else:
        text = elements.many(editor, field, node, is_assigned=True)
        if text != editor.operand(node):
            editor.set_text(node, text)
            return True
    if editor.ownership.is_fresh(editor.source, node, field.kind == "message"):
        return True
    if text := _copy(editor, field, node):
        editor.set_text(node, text)
    return bool(text)


def _check_message(editor: Editor, field: Field, node: Node) -> None:
    check_ours(editor, node)
    _check_times(editor, node)
    is_unknown = editor.values(node) - {Simple.NONE} == {Simple.UNKNOWN}
    if type_of(field) == api.TIMESTAMP and is_unknown:
        editor.mark(node, scalars.naive_advice(editor, node))


def _unwrapped(editor: Editor, field: Field, node: Node) -> str:
    """The `1` of `Int64Value(value=1)`, for a field that now holds the bare value."""
    assert field.conversion
    match node:
        case cst.Call(function, [cst.Arg(value, cst.Name("value"))]) if (
            declared(editor.values(function), "message") == [type_of(field)]
            and field.conversion.read is None
            and not editor.values(value) & {Simple.NONE, Simple.UNKNOWN}
        ):
            return editor.operand(value)
    raise Unsure(f"`{field.name}` now takes a {field.conversion.type}; give it one")


def _copy(editor: Editor, field: Field, node: Node) -> str:
    values = editor.values(node)
    if field.singular:
        return copied(editor, node) if is_only_messages(editor, node) else ""
    if not is_all(values, Box, Items):
        return ""
    if field.kind != "message":
        return f"{'dict' if field.key else 'list'}({editor.operand(node)})"
    return copies(editor, field, node) if is_all(_held(editor, values), Msg) else ""


def _held(editor: Editor, values: Values) -> Values:
    boxes = of_kind(values, Box)
    boxed = union(editor.analysis.world.get(box, Slot.ALL) for box in boxes)
    return boxed | {Msg(type_of(field)) for field in editor.item_fields(values)}


def copies(editor: Editor, field: Field, node: Node) -> str:
    """A list or dict of messages that a field can keep."""
    if editor.ownership.is_fresh(editor.source, node):
        return editor.operand(node)
    if isinstance(node, (cst.List, cst.Tuple)) and all(
        isinstance(e, cst.Element) for e in node.elements
    ):
        for each in node.elements:
            editor.set_text(each.value, copied(editor, each.value))
        return editor.text(node)
    name = editor.unused(type_of(field))
    if field.key:
        key, base = editor.unused("key", {name}), editor.atom(node)
        return f"{{{key}: {name}.clone() for {key}, {name} in {base}.items()}}"
    return f"[{name}.clone() for {name} in {editor.text(node, Level.BOOLEAN)}]"


def check_ours(editor: Editor, node: Node) -> None:
    """A message from a library is still Google's, and our fields refuse it."""
    values = editor.values(node)
    for value in of_kind(values | _held(editor, values), Outside):
        if value.made and not value.is_standard:
            editor.mark(
                node,
                f"`{editor.quote(node)}` comes from `{value.top}`; if it is "
                "Google's message, convert it with `protosmith.pb2.from_pb2`",
            )
