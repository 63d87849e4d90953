"""The defaults of fields, and the Python values that only Google's fields take."""

from __future__ import annotations

import ctypes
import math

import libcst as cst

from ..._model import Field
from ..._render import literal
from .. import google_api as api
from ..catalog import type_of
from ..flow import AWARE, NAIVE
from ..source import Node
from ..values import BYTES, Def, Outside, Simple, Values, has, of_kind
from .editor import Editor
from .places import new, repeatable
from .syntax import Unsure

_VAGUE = {Simple.UNKNOWN, Simple.MOCK}
_ZEROS: dict[str, str | bytes | float] = {
    "string": "",
    "bytes": b"",
    "bool": False,
    "float": 0.0,
    "double": 0.0,
}


def default_value(editor: Editor, field: Field) -> str | bytes | float:
    if field.default is not None:
        return field.default
    if field.kind == "enum":
        return editor.catalog.enums[type_of(field)].values[0].number
    return _ZEROS.get(field.kind, 0)


def default(editor: Editor, field: Field, at: Node) -> str:
    """What Google's library reads where a field or a map's entry is unset."""
    if field.kind == "message":
        return new(editor, field, at)
    value = default_value(editor, field)
    if field.kind == "enum":
        enum = editor.catalog.enums[type_of(field)]
        member = next(each for each in enum.values if each.number == value)
        return f"{editor.imports.symbol(type_of(field), at)}.{member.python_name}"
    if isinstance(value, float):
        value = ctypes.c_float(value).value if field.kind == "float" else value
        return literal(value) if math.isfinite(value) else f"float({literal(value)})"
    return literal(value)


def given(editor: Editor, field: Field, node: Node) -> str:
    """One value that is stored in a scalar field, or in a list or map of scalars."""
    values = editor.values(node)
    if field.kind == "enum" and has_other_enum(editor, field, values):
        if Simple.NONE in values:
            raise Unsure(
                f"`{field.name}` now refuses a member of another enum; give it the "
                "`int`"
            )
        return f"int({editor.operand(node)})"
    if field.kind == "string" and values == BYTES:
        return f"{editor.atom(node)}.decode()"
    if field.kind == "string" and Simple.BYTES in values and not values & _VAGUE:
        editor.mark(node, f"`{field.name}` no longer takes bytes; decode them first")
    return editor.operand(node)


def has_other_enum(editor: Editor, field: Field, values: Values) -> bool:
    enums = {editor.analysis.enum_of(value) for value in values}
    enums |= {type_of(f) for f in editor.item_fields(values) if f.kind == "enum"}
    return bool(enums - {None, type_of(field)})


def aware(editor: Editor, node: Node) -> str:
    """A datetime for a `Timestamp`. Google's library takes a naive one to be in UTC."""
    values = editor.values(node)
    # Unseen callers may pass other values, so only a library's own result is sure.
    is_sure = isinstance(node, cst.Call) and not has(editor.values(node.func), Def)
    if is_sure and values == {Outside(AWARE, True)}:
        return editor.operand(node)
    utc = editor.imports.name("datetime", "UTC", node)
    if is_sure and values == {Outside(NAIVE, True)}:
        return f"{editor.atom(node)}.replace(tzinfo={utc})"
    moment = repeatable(editor, node)
    text = f"{moment}.replace(tzinfo={moment}.tzinfo or {utc})"
    return f"{moment} and {text}" if Simple.NONE in values else text


def is_datetime(editor: Editor, node: Node) -> bool:
    values = editor.values(node)
    times = [v for v in of_kind(values, Outside) if v.name.startswith("datetime.")]
    if times and len(times) < len(values - {Simple.UNKNOWN, Simple.NONE}):
        if any(time.name != AWARE for time in times):
            raise Unsure(naive_advice(editor, node))
        return False
    return bool(times)


def naive_advice(editor: Editor, node: Node) -> str:
    return (
        f"a {api.TIMESTAMP} now refuses a naive datetime; if `{editor.quote(node)}` "
        "may be one, give it `.replace(tzinfo=UTC)`"
    )
