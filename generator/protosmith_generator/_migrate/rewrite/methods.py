"""The methods that every message of Google's has."""

from __future__ import annotations

import libcst as cst

from protosmith._for_generator import GOOGLE_NAMES

from ..._model import Field, Oneof
from ..google_api import LIST_VALUE, STRUCT
from ..source import Node, constant, dotted, last_name
from ..values import Simple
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
    require_statement,
)
from .syntax import Unsure, call_of, refuse_starred

# These methods only change their name.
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
    if name != "SerializeToString":
        refuse_starred(call, name)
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
        fields = reflect(editor, "all_fields", call, editor.operand(receiver))
        return f"list({fields}.items())"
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
        options = "".join(f", deterministic={editor.text(a.value)}" for a in call.args)
        return f"{base}.encode(partial=True{options})"
    if name != "SerializeToString" and len(call.args) == 1 and call.args[0].keyword:
        return f"{base}.{RENAMED[name]}({editor.operand(call.args[0].value)})"
    assert isinstance(call.func, cst.Attribute)
    editor.set_text(call.func.attr, RENAMED[name])
    editor.set_text(call.func, editor.inner_text(call.func))
    return editor.inner_text(call)


def _set_in_parent(editor: Editor, call: cst.Call, receiver: Node) -> str:
    require_statement(editor, call, "an assignment")
    statement = editor.parent(call)
    lines = editor.lines_before[statement]
    count, text = len(lines), place(editor, receiver)
    if len(lines) > count and field_of(editor, receiver):
        return lines.pop()
    # It exists already, unless evaluating it is what makes it.
    if "(" not in text:
        editor.removed.add(statement)
    return text


def _parse(editor: Editor, call: cst.Call, receiver: Node, data: Node) -> str:
    name = last_name(call)
    if not editor.is_statement(call):
        raise Unsure(
            f"`{name}` returned the size of its input; write `m = M.decode(data)` "
            "or `m.merge(data)`, and use `len(data)`"
        )

    def decoded() -> str:
        return f"{class_of(editor, receiver)}.decode({editor.operand(data)})"

    if empty_creation(editor, call, receiver):
        return replace(editor, call, receiver, decoded)
    if name == "ParseFromString" and not editor.notes.empty.get(receiver):
        is_simple = dotted(receiver) and isinstance(data, (cst.Name, cst.SimpleString))
        if not is_simple or not editor.caught(call):
            return replace(editor, call, receiver, decoded)
        # If the bytes are bad, the old content is gone all the same.
        editor.before(call, f"{editor.atom(receiver)}.clear()")
    return f"{editor.atom(receiver)}.merge({editor.operand(data)})"


def _member(editor: Editor, message: Node, name: Node) -> Field | Oneof | None:
    """The field or oneof that a literal names, if the message's types agree on it."""
    found = []
    for each in editor.types(message):
        members = editor.catalog.messages[each].members() if each else []
        found.append(next((m for m in members if m.name == constant(name)), None))
    kinds = {(type(m), getattr(m, "has_presence", True)) for m in found}
    return found[0] if len(kinds) == 1 else None


def has_field(editor: Editor, message: Node, name: Node, is_wanted: bool) -> str:
    member = _member(editor, message, name)
    if isinstance(member, Field) and not member.has_presence:
        raise Unsure(
            f"`{member.name}` cannot be unset, so this raised ValueError; test its "
            "value"
        )
    if member is None:
        if "ValueError" in editor.caught(editor.parent(editor.parent(name))):
            raise Unsure(
                "`reflect.has_field` raises no ValueError; ask `field.has_presence` "
                "first"
            )
        arguments = editor.operand(message), editor.operand(name)
        text = reflect(editor, "has_field", name, *arguments)
        return text if is_wanted else f"not {text}"
    return f"{editor.atom(message)}.{member.python_name} is {'not ' * is_wanted}None"


def _clear_field(editor: Editor, call: cst.Call, message: Node, name: Node) -> str:
    member = _member(editor, message, name)
    if member and editor.is_statement(call):
        return f"del {editor.atom(message)}.{member.python_name}"
    arguments = editor.operand(message), editor.operand(name)
    return reflect(editor, "clear_field", call, *arguments)


def _which_oneof(editor: Editor, message: Node, name: Node) -> str:
    member = _member(editor, message, name)
    if not isinstance(member, Oneof):
        raise Unsure(
            "write `reflect.which_oneof(m, name)`, which gives a descriptor or None"
        )
    text = f"{editor.atom(message)}.{member.python_name}"
    if editor.is_repeatable(message):
        return f"{text} and {text}[0]"
    return f"({text} or (None,))[0]"


def comparison(editor: Editor, node: cst.Comparison) -> str | None:
    if len(node.comparisons) > 1:
        return None
    left, right = node.left, node.comparisons[0].comparator
    match node.comparisons[0].operator:
        case cst.Equal() | cst.Is():
            return _oneof_test(editor, left, right, True)
        case cst.NotEqual() | cst.IsNot():
            return _oneof_test(editor, left, right, False)
        case cst.In() | cst.NotIn() as test:
            return _in_test(editor, left, right, isinstance(test, cst.In))
    return None


def _oneof_test(editor: Editor, left: Node, right: Node, is_equal: bool) -> str | None:
    """`m.WhichOneof("kind") == "card"` asks whether one member is set."""
    match left:
        case cst.Call(cst.Attribute(message, cst.Name("WhichOneof")), [cst.Arg(name)]):
            oneof = _member(editor, message, name)
            if not isinstance(oneof, Oneof) or not _is_ours(editor, message):
                return None
            if last_name(right) == "None":
                return has_field(editor, message, name, not is_equal)
            if any(field.name == constant(right) for field in oneof.members):
                return has_field(editor, message, right, is_equal)
    return None


def _in_test(editor: Editor, name: Node, message: Node, is_wanted: bool) -> str | None:
    """`"card" in m` asks whether a field is set."""
    types = editor.types(message)
    if not types or STRUCT in types or LIST_VALUE in types:
        return None
    if _is_ours(editor, message):
        return has_field(editor, message, name, is_wanted)
    key = constant(name)
    if key is None or any(editor.catalog.field(each, str(key)) for each in types):
        code = editor.quote(message)
        raise Unsure(f"if `{code}` is a message, write `m.field is not None`")
    return None


def negation(editor: Editor, node: cst.UnaryOperation) -> str | None:
    """`not m.HasField("card")` becomes `m.card is None`."""
    if not isinstance(node.operator, cst.Not):
        return None
    match node.expression:
        case cst.Call(cst.Attribute(message, cst.Name("HasField")), [cst.Arg(name)]):
            member = _is_ours(editor, message) and _member(editor, message, name)
            if member and getattr(member, "has_presence", True):
                return has_field(editor, message, name, False)
    return None


def _is_ours(editor: Editor, message: Node) -> bool:
    return is_only_messages(editor, message, Simple.NONE)


def uncalled(editor: Editor, node: cst.Attribute) -> str | None:
    """A method that is used as a value."""
    name, is_indexed = node.attr.value, isinstance(editor.parent(node), cst.Subscript)
    if call_of(editor.source, node) or name.islower() or is_indexed:
        return None
    if name in ("ByteSize", "FromString", "SerializeToString"):
        return f"{editor.atom(node.value)}.{RENAMED[name]}"
    raise Unsure(
        f"`{name}` is used as a value; write `{GOOGLE_NAMES.get(name, name)}` where it "
        "is called"
    )
