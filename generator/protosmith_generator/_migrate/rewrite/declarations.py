"""The names of modules, classes, enums and their values, and descriptors."""

from __future__ import annotations

import libcst as cst

from ..source import Node, constant
from ..values import Declared, Pb2, declared, of_kind
from . import services
from .editor import Editor
from .errors import refuse_if_caught
from .methods import RENAMED
from .places import field_of, reflect
from .syntax import Level, Unsure, call_of

# The attributes that our descriptors share with Google's.
_SAME = frozenset("""
    client_streaming containing_type enum_type fields file full_name has_presence input_type
    is_closed is_required json_name methods name number oneofs output_type package
    server_streaming values
""".split())
_LISTS = {
    "enum_types": "enums",
    "nested_types": "messages",
    "fields": "fields",
    "message_types": "messages",
    "methods": "methods",
    "oneofs": "oneofs",
    "services": "services",
    "values": "values",
}
_DIFFERENT = {
    "containing_oneof": "it is `oneof`, and None for an `optional` field",
    "cpp_type": '`type` is now text, such as "int32" or "message"',
    "default_value": "it is `default`",
    "is_repeated": "it is now false for a map; add `or field.is_map`",
    "label": "ask `is_repeated`, `is_map` or `is_required`",
    "message_type": "for a map it is now the values' type; ask `is_map`",
    "type": 'it is now text, such as "int32" or "message"',
}


def reference(editor: Editor, node: Node, value: Declared) -> str:
    """New text for an imported name that our modules lack."""
    if value.role == "constant":
        return f"{editor.imports.symbol(value.name, node)}.{editor.catalog.value(value).python_name}"
    if value.role == "add" and call_of(editor.source, node):
        # The call has its own mark.
        return editor.source.code(node)
    file = editor.catalog.services[value.name][1].name
    return editor.imports.member(
        Pb2(file, "grpc"), services.class_name(editor, node, value), node
    )


def attribute(editor: Editor, node: cst.Attribute) -> str | None:
    """An attribute of a module or a class, or such a one read through a message."""
    bases, name = editor.values(node.value), node.attr.value
    found = of_kind(editor.values(node), Declared)
    if name == "DESCRIPTOR":
        return reflect(editor, "descriptor", node, editor.operand(node.value))
    if name == "ValueType":
        return editor.text(node.value)
    if name in RENAMED and declared(bases, "message"):
        return f"{editor.atom(node.value)}.{RENAMED[name]}"
    if name.endswith("_FIELD_NUMBER"):
        return _field_number(editor, node)
    if not found:
        if (
            name.startswith("__")
            or call_of(editor.source, node)
            and not of_kind(bases, Pb2)
        ):
            return None
        raise Unsure(
            f"the new code has no `{name}` here; the manual's page on migrating has its twins"
        )
    spellings = {_path(editor, node, value) for value in found}
    if len(spellings) > 1:
        raise Unsure(f"`{name}` has several new names: {', '.join(sorted(spellings))}")
    path = spellings.pop()
    if path != name and not of_kind(bases, Pb2) and not of_kind(bases, Declared):
        if (
            found[0].role == "constant"
            and len(found) == 1
            and editor.is_repeatable(node.value)
        ):
            return reference(editor, node, found[0])
    return None if path == name else f"{editor.atom(node.value)}.{path}"


def _path(editor: Editor, node: cst.Attribute, value: Declared) -> str:
    """What follows the dot now."""
    if value.name in editor.catalog.services:
        return services.class_name(editor, node, value)
    own = editor.catalog.symbol(value.name).python_name
    if value.role != "constant":
        return node.attr.value if node.attr.value == "__class__" else own
    member = editor.catalog.value(value).python_name
    return member if declared(editor.values(node.value), "enum") else f"{own}.{member}"


def _field_number(editor: Editor, node: cst.Attribute) -> str:
    stem = node.attr.value.removesuffix("_FIELD_NUMBER")
    for name in declared(editor.values(node.value), "message"):
        for field in editor.catalog.messages[name].fields:
            if field.name.upper() == stem:
                descriptor = reflect(
                    editor, "descriptor", node, editor.operand(node.value)
                )
                return f'{descriptor}.field("{field.name}").number'
    raise Unsure(
        "write `reflect.descriptor(M).field(name).number`, or `extension.number`"
    )


def enum_method(editor: Editor, call: cst.Call, enum: Node, name: str) -> str | None:
    first = call.args[0].value if len(call.args) == 1 else None
    types = declared(editor.values(enum), "enum")
    if name == "Name" and first:
        refuse_if_caught(
            editor,
            call,
            "`proto_name` gives an unknown number's digits; ask `is_known`",
            "Exception",
        )
        field = field_of(editor, first)
        if (
            field
            and field.type
            and [field.type.full_name] == types
            and not field.conversion
        ):
            return f"{editor.atom(first)}.proto_name"
        return f"{editor.atom(enum)}({editor.operand(first)}).proto_name"
    if name == "Value" and first:
        if not any(constant(first) in editor.catalog.members(each) for each in types):
            refuse_if_caught(
                editor,
                call,
                f"`{editor.quote(enum)}[name]` raises KeyError, and takes short names too",
                "Exception",
            )
        return f"{editor.atom(enum)}[{editor.operand(first)}]"
    if name not in ("keys", "values", "items"):
        return None
    each = editor.unused("member")
    part = {
        "keys": "{0}.name",
        "values": "{0}.number",
        "items": "({0}.name, {0}.number)",
    }[name]
    values = [editor.catalog.enums[each].values for each in types]
    if name != "keys" or any(len({v.number for v in own}) < len(own) for own in values):
        members = f"{reflect(editor, 'descriptor', call, editor.operand(enum))}.values"
        return f"[{part.format(each)} for {each} in {members}]"
    return f"[{each}.proto_name for {each} in {editor.text(enum, Level.BOOLEAN)}]"


def descriptor_attribute(editor: Editor, node: cst.Attribute) -> str | None:
    name = node.attr.value
    listed, _, key = name.partition("_by_")
    if (
        name in _SAME
        or name in ("is_repeated", "message_type")
        and not editor.catalog.has_maps
    ):
        return None
    if listed in _LISTS and (key == "name" or (listed, key) == ("fields", "number")):
        each = editor.unused("each")
        return f"{{{each}.{key}: {each} for {each} in {editor.atom(node.value)}.{_LISTS[listed]}}}"
    advice = _DIFFERENT.get(name, "see the manual's page on reflection")
    raise Unsure(f"a descriptor's `{name}` is not Google's: {advice}")
