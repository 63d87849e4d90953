"""The arguments of a message's constructor, which Google's library copies."""

from __future__ import annotations

import libcst as cst

from ..._model import Field
from .. import google_api as api
from ..catalog import type_of
from ..flow import AWARE, Slot
from ..source import Node, constant
from ..values import Box, Items, Msg, Outside, Simple, Values, declared, of_kind, union
from . import elements, scalars
from .editor import Editor
from .places import copied, is_only_messages
from .syntax import Level, Unsure


def arguments(editor: Editor, call: cst.Call, types: list[str]) -> str:
    """Rewrite a call's arguments in place. Gives what must follow the call, if anything."""
    is_copied_whole = False
    for each in call.args:
        if not each.keyword:
            _check_starred(editor, each, types)
            is_copied_whole = True
            continue
        fields = [
            f for name in types if (f := editor.catalog.field(name, each.keyword.value))
        ]
        if fields:
            editor.set_text(each.keyword, fields[0].python_name)
            try:
                is_copied_whole |= not _argument(editor, fields[0], each.value)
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
    """False if the value may be shared, and could not be copied on its own."""
    editor.visit(node)
    is_time = field.singular and type_of(field) in (api.TIMESTAMP, api.DURATION)
    if (
        is_time
        and scalars.is_datetime(editor, node)
        and not (field.conversion and field.conversion.read)
    ):
        if type_of(field) == api.TIMESTAMP:
            editor.set_text(node, scalars.aware(editor, node))
        return True
    if field.conversion:
        editor.set_text(node, _unwrapped(editor, field, node))
        return True
    if field.kind != "message":
        text = (
            scalars.given(editor, field, node)
            if field.singular
            else elements.many(editor, field, node, True)
        )
        is_new = text != editor.operand(node)
        editor.change(node, text)
        if field.singular or is_new:
            return True
    else:
        check_ours(editor, node)
        _check_times(editor, node)
        if type_of(field) == api.TIMESTAMP and editor.values(node) - {Simple.NONE} == {
            Simple.UNKNOWN
        }:
            editor.mark(node, scalars.naive_advice(editor, node))
    if editor.ownership.is_fresh(editor.source, node, field.kind == "message"):
        return True
    text = _copy(editor, field, node)
    if text:
        editor.set_text(node, text)
    return bool(text)


def _unwrapped(editor: Editor, field: Field, node: Node) -> str:
    """The `1` of `Int64Value(value=1)`, for a field that `types` gives the bare value."""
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
    if not values or values.difference(of_kind(values, Box), of_kind(values, Items)):
        return ""
    if field.kind != "message":
        return f"{'dict' if field.key else 'list'}({editor.operand(node)})"
    held = _held(editor, values)
    return (
        copies(editor, field, node)
        if held and held == frozenset(of_kind(held, Msg))
        else ""
    )


def _held(editor: Editor, values: Values) -> Values:
    lists = (editor.catalog.field_of(items) for items in of_kind(values, Items))
    boxed = union(
        editor.analysis.world.get(box, Slot.ALL) for box in of_kind(values, Box)
    )
    return boxed | {Msg(type_of(field)) for field in lists}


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
        key = editor.unused("key", {name})
        return f"{{{key}: {name}.clone() for {key}, {name} in {editor.atom(node)}.items()}}"
    return f"[{name}.clone() for {name} in {editor.text(node, Level.BOOLEAN)}]"


def check_ours(editor: Editor, node: Node) -> None:
    """A message from a library is still Google's, and our fields refuse it."""
    for value in of_kind(
        editor.values(node) | _held(editor, editor.values(node)), Outside
    ):
        if value.made and not value.is_standard:
            editor.mark(
                node,
                f"`{editor.quote(node)}` comes from `{value.top}`; if it is "
                "Google's message, convert it with `protosmith.pb2.from_pb2`",
            )
