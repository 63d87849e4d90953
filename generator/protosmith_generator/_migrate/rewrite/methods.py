"""The methods that every message of Google's has."""

from __future__ import annotations

import libcst as cst

from protosmith._for_generator import GOOGLE_NAMES

from ..._model import Field, Oneof
from ..google_api import LIST_VALUE, STRUCT
from ..source import Node, constant, dotted, last_name
from ..values import Simple, message_types
from .constructors import check_ours
from .editor import Editor
from .errors import check_decoding
from .places import (
    class_of,
    copied,
    empty_creation,
    field_of,
    is_only_messages,
    place,
    reflect,
    replace,
)
from .syntax import Unsure, call_of

# Those that only change their name.
RENAMED = {
    "ByteSize": "encoded_len",
    "Clear": "clear",
    "FromString": "decode",
    "MergeFrom": "merge",
    "SerializeToString": "encode",
}
_REFLECTED = {
    "DiscardUnknownFields": "discard_unknown_fields",
    "FindInitializationErrors": "initialization_errors",
    "IsInitialized": "is_initialized",
}


def method(editor: Editor, call: cst.Call, receiver: Node, name: str) -> str | None:
    if any(each.star for each in call.args) and name != "SerializeToString":
        raise Unsure(f"spell out the arguments of `{name}`")
    first = call.args[0].value if call.args else None
    if name in ("FromString", "MergeFromString", "ParseFromString"):
        check_decoding(editor, call)
    if name in RENAMED or name == "SerializePartialToString":
        if name == "MergeFrom" and first:
            check_ours(editor, first)
        return _renamed(editor, call, receiver, name)
    if name in _REFLECTED and not first:
        return reflect(editor, _REFLECTED[name], call, editor.operand(receiver))
    if name == "ListFields":
        return f"list({reflect(editor, 'all_fields', call, editor.operand(receiver))}.items())"
    if name == "SetInParent":
        return _set_in_parent(editor, call, receiver)
    if first is None or name in _REFLECTED:
        raise Unsure(f"`{name}` has no exact twin; see `protosmith.reflect`")
    match name:
        case "CopyFrom":
            check_ours(editor, first)
            return replace(editor, call, receiver, lambda: copied(editor, first), first)
        case "MergeFromString" | "ParseFromString":
            return _parse(editor, call, receiver, first)
        case "HasField":
            return has_field(editor, receiver, first, True)
        case "ClearField":
            return _clear_field(editor, call, receiver, first)
        case "WhichOneof":
            return _which_oneof(editor, receiver, first)
    verb = "has" if name == "HasExtension" else "clear"
    return f"{editor.atom(first)}.{verb}({editor.operand(receiver)})"


def _renamed(editor: Editor, call: cst.Call, receiver: Node, name: str) -> str:
    base = editor.atom(receiver)
    if name == "SerializePartialToString":
        options = (editor.text(each.value) for each in call.args)
        return f"{base}.encode({', '.join(('partial=True', *(f'deterministic={o}' for o in options)))})"
    if name != "SerializeToString" and len(call.args) == 1 and call.args[0].keyword:
        return f"{base}.{RENAMED[name]}({editor.operand(call.args[0].value)})"
    assert isinstance(call.func, cst.Attribute)
    editor.set_text(call.func.attr, RENAMED[name])
    editor.set_text(call.func, editor.inner_text(call.func))
    return editor.inner_text(call)


def _set_in_parent(editor: Editor, call: cst.Call, receiver: Node) -> str:
    statement = editor.source.parents[call]
    if not isinstance(statement, cst.Expr):
        raise Unsure("`SetInParent` becomes an assignment; put it on a line of its own")
    lines = editor.lines_before[statement]
    count, text = len(lines), place(editor, receiver)
    if len(lines) > count and field_of(editor, receiver):
        return lines.pop()
    # It exists already, unless evaluating it is what makes it.
    if "(" not in text:
        editor.removed.add(statement)
    return text


def _parse(editor: Editor, call: cst.Call, receiver: Node, data: Node) -> str:
    if not isinstance(editor.source.parents[call], cst.Expr):
        raise Unsure(
            f"`{last_name(call)}` returned the size of its input; write `m = M.decode(data)` "
            "or `m.merge(data)`, and use `len(data)`"
        )
    is_new = editor.notes.empty.get(receiver)
    if not empty_creation(editor, call, receiver) and (
        is_new or last_name(call) == "MergeFromString"
    ):
        return f"{editor.atom(receiver)}.merge({editor.operand(data)})"
    if (
        editor.notes.caught.get(call)
        and dotted(receiver)
        and isinstance(data, (cst.Name, cst.SimpleString))
        and not is_new
    ):
        # If the bytes are bad, the old content is gone all the same.
        editor.before(call, f"{editor.atom(receiver)}.clear()")
        return f"{editor.atom(receiver)}.merge({editor.operand(data)})"
    return replace(
        editor,
        call,
        receiver,
        lambda: f"{class_of(editor, receiver)}.decode({editor.operand(data)})",
    )


def _member(editor: Editor, message: Node, name: Node) -> Field | Oneof | None:
    """The field or oneof that a literal names, in every type that a message may have."""
    found = []
    for each in message_types(editor.values(message)):
        members = editor.catalog.messages[each].members() if each else []
        found.append(next((m for m in members if m.name == constant(name)), None))
    kinds = {(type(m), getattr(m, "has_presence", True)) for m in found}
    return found[0] if len(kinds) == 1 else None


def has_field(editor: Editor, message: Node, name: Node, is_wanted: bool) -> str:
    member = _member(editor, message, name)
    if isinstance(member, Field) and not member.has_presence:
        raise Unsure(
            f"`{member.name}` cannot be unset, so this raised ValueError; test its value"
        )
    if member is None:
        if "ValueError" in editor.notes.caught.get(
            editor.source.parents[editor.source.parents[name]], ()
        ):
            raise Unsure(
                "`reflect.has_field` raises no ValueError; ask `field.has_presence` first"
            )
        text = reflect(
            editor, "has_field", name, editor.operand(message), editor.operand(name)
        )
        return text if is_wanted else f"not {text}"
    return f"{editor.atom(message)}.{member.python_name} is {'not ' * is_wanted}None"


def _clear_field(editor: Editor, call: cst.Call, message: Node, name: Node) -> str:
    member = _member(editor, message, name)
    if member and isinstance(editor.source.parents[call], cst.Expr):
        return f"del {editor.atom(message)}.{member.python_name}"
    return reflect(
        editor, "clear_field", call, editor.operand(message), editor.operand(name)
    )


def _which_oneof(editor: Editor, message: Node, name: Node) -> str:
    member = _member(editor, message, name)
    if not isinstance(member, Oneof):
        raise Unsure(
            "write `reflect.which_oneof(m, name)`, which gives a descriptor or None"
        )
    text = f"{editor.atom(message)}.{member.python_name}"
    return (
        f"{text} and {text}[0]"
        if editor.is_repeatable(message)
        else f"({text} or (None,))[0]"
    )


def comparison(editor: Editor, node: cst.Comparison) -> str | None:
    """`m.WhichOneof("kind") == "card"` asks for one member, and `"card" in m` does too."""
    match node:
        case cst.Comparison(
            cst.Call(cst.Attribute(message, cst.Name("WhichOneof")), [cst.Arg(name)]),
            [
                cst.ComparisonTarget(
                    cst.Equal() | cst.NotEqual() | cst.Is() | cst.IsNot() as operator,
                    other,
                )
            ],
        ) if isinstance(oneof := _member(editor, message, name), Oneof) and _is_ours(
            editor, message
        ):
            is_equal = isinstance(operator, (cst.Equal, cst.Is))
            if last_name(other) == "None":
                return has_field(editor, message, name, not is_equal)
            if any(field.name == constant(other) for field in oneof.members):
                return has_field(editor, message, other, is_equal)
        case cst.Comparison(
            name, [cst.ComparisonTarget(cst.In() | cst.NotIn() as test, message)]
        ):
            types = set(message_types(editor.values(message)))
            if types and types.isdisjoint((STRUCT, LIST_VALUE)):
                if not _is_ours(editor, message):
                    fields = (
                        editor.catalog.field(t, str(constant(name))) for t in types
                    )
                    if constant(name) is not None and not any(fields):
                        return None
                    raise Unsure(
                        f"if `{editor.quote(message)}` is a message, write `m.field is not None`"
                    )
                return has_field(editor, message, name, isinstance(test, cst.In))
    return None


def negation(editor: Editor, node: cst.UnaryOperation) -> str | None:
    match node:
        case cst.UnaryOperation(
            cst.Not(),
            cst.Call(cst.Attribute(message, cst.Name("HasField")), [cst.Arg(name)]),
        ) if _is_ours(editor, message) and isinstance(
            member := _member(editor, message, name), (Field, Oneof)
        ):
            if getattr(member, "has_presence", True):
                return has_field(editor, message, name, False)
    return None


def _is_ours(editor: Editor, message: Node) -> bool:
    return is_only_messages(editor, message, Simple.NONE)


def uncalled(editor: Editor, node: cst.Attribute) -> str | None:
    """A method that is used as a value."""
    name, parent = node.attr.value, editor.source.parents[node]
    if (
        call_of(editor.source, node)
        or name.islower()
        or isinstance(parent, cst.Subscript)
    ):
        return None
    if name in ("ByteSize", "FromString", "SerializeToString"):
        return f"{editor.atom(node.value)}.{RENAMED[name]}"
    raise Unsure(
        f"`{name}` is used as a value; write `{GOOGLE_NAMES.get(name, name)}` where it is called"
    )
