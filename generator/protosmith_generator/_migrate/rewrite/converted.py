"""The fields to which `types` gives a datetime, a timedelta or a wrapper's bare value.

Any other use of a converted field goes through `reflect`, which has the stored value.
"""

from __future__ import annotations

import libcst as cst

from ..._model import Field
from ..catalog import type_of
from ..source import Node, argument
from . import scalars
from .editor import Editor
from .places import field_of, is_held, place, require_statement
from .syntax import fit, is_target
from .well_known import to_datetime

_SETTERS = ("FromDatetime", "FromTimedelta", "GetCurrentTime")


def _built_in(editor: Editor, node: Node) -> Field | None:
    field = field_of(editor, node)
    if not field or not field.conversion or field.conversion.read is not None:
        return None
    return field if field.singular and field.type else None


def _read(editor: Editor, node: cst.Attribute, field: Field, zero: str) -> str:
    text = f"{editor.atom(node.value)}.{field.python_name}"
    return f"{text} or {zero}" if node in editor.notes.unset else text


def method(editor: Editor, call: cst.Call, receiver: Node, name: str) -> str | None:
    field = _built_in(editor, receiver)
    if not field or not isinstance(receiver, cst.Attribute):
        return None

    def imported(name: str) -> str:
        return editor.imports.name("datetime", name, call)

    if name in _SETTERS and not is_held(editor, receiver):
        require_statement(editor, call, "a statement")
        base = place(editor, receiver.value, editor.notes.written[receiver])
        given = argument(call, 0, "dt") or argument(call, 0, "td")
        if given is None:
            value = f"{imported('datetime')}.now({imported('UTC')})"
        elif name == "FromDatetime":
            value = scalars.aware(editor, given)
        else:
            value = editor.operand(given)
        return f"{base}.{field.python_name} = {value}"
    # A zero is spelt out only if it is needed, because that adds an import.
    zero, is_unset = "", receiver in editor.notes.unset
    if name == "ToTimedelta":
        if is_unset:
            zero = f"{imported('timedelta')}()"
        return _read(editor, receiver, field, zero)
    if name == "ToDatetime":
        if is_unset:
            zero = f"{imported('datetime')}.fromtimestamp(0, {imported('UTC')})"
        moment = fit(_read(editor, receiver, field, zero))
        return to_datetime(editor, call, moment, "astimezone")
    return None


def _wrapper(editor: Editor, node: Node) -> tuple[cst.Attribute, Field, Field] | None:
    """For `m.count.value`: `m.count`, its field, and the wrapper's own field."""
    holder = node.value if isinstance(node, cst.Attribute) else None
    if isinstance(holder, cst.Attribute) and (field := _built_in(editor, holder)):
        if type_of(field).endswith("Value") and (inner := field_of(editor, node)):
            return holder, field, inner
    return None


def wrapped_value(editor: Editor, node: cst.Attribute) -> str | None:
    """`m.count.value`, where `count` is now the number itself."""
    if not (found := _wrapper(editor, node)) or is_target(editor.source, node):
        return None
    holder, field, inner = found
    # `or` would turn -0.0 into 0.0.
    if inner.kind in ("float", "double"):
        return None
    return _read(editor, holder, field, scalars.default(editor, inner, node))


def assigns_wrapped(editor: Editor, node: cst.Assign) -> bool:
    """Rewrite the target of `m.count.value = 1`, if this is such a statement."""
    target = node.targets[0].target
    found = _wrapper(editor, target) if len(node.targets) == 1 else None
    if not found or is_held(editor, found[0]):
        return False
    holder, field, _ = found
    base = place(editor, holder.value, [node.value])
    editor.set_text(target, f"{base}.{field.python_name}")
    return True
