"""The names of modules, classes, enums and their values, and descriptors."""

from __future__ import annotations

import libcst as cst

from ..catalog import type_of
from ..source import Node, constant
from ..values import Declared, Pb2, declared, has, of_kind
from . import services
from .editor import Editor
from .errors import refuse_if_caught
from .methods import RENAMED
from .places import field_of, reflect
from .syntax import Level, Unsure, call_of

# The attributes that our descriptors share with Google's.
_SAME = frozenset("""
    client_streaming containing_type enum_type fields file full_name has_presence
    input_type is_closed is_required json_name methods name number oneofs output_type
    package server_streaming values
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
        enum = editor.imports.symbol(value.name, node)
        return f"{enum}.{editor.catalog.value(value).python_name}"
    if value.role == "add" and call_of(editor.source, node):
        # The call has its own mark.
        return editor.source.code(node)
    file = editor.catalog.services[value.name][1].name
    name = services.class_name(editor, node, value)
    return editor.imports.member(Pb2(file, "grpc"), name, node)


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
        is_method = call_of(editor.source, node) and not has(bases, Pb2)
        if name.startswith("__") or is_method:
            return None
        raise Unsure(
            f"the new code has no `{name}` here; the manual's page on migrating has "
            "its twins"
        )
    spellings = {_path(editor, node, value) for value in found}
    if len(spellings) > 1:
        raise Unsure(f"`{name}` has several new names: {', '.join(sorted(spellings))}")
    path = spellings.pop()
    if path == name:
        return None
    is_constant = len(found) == 1 and found[0].role == "constant"
    is_through_message = not has(bases, Pb2, Declared)
    if is_constant and is_through_message and editor.is_repeatable(node.value):
        return reference(editor, node, found[0])
    return f"{editor.atom(node.value)}.{path}"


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
                owner = editor.operand(node.value)
                descriptor = reflect(editor, "descriptor", node, owner)
                return f'{descriptor}.field("{field.name}").number'
    raise Unsure(
        "write `reflect.descriptor(M).field(name).number`, or `extension.number`"
    )


def enum_method(editor: Editor, call: cst.Call, enum: Node, name: str) -> str | None:
    match name, call.args:
        case "Name", [number]:
            return _enum_name(editor, call, enum, number.value)
        case "Value", [key]:
            return _enum_value(editor, call, enum, key.value)
        case "keys" | "values" | "items", _:
            return _enum_list(editor, call, enum, name)
    return None


def _enum_name(editor: Editor, call: cst.Call, enum: Node, number: Node) -> str:
    advice = "`proto_name` gives an unknown number's digits; ask `is_known`"
    refuse_if_caught(editor, call, advice, "Exception")
    types, field = declared(editor.values(enum), "enum"), field_of(editor, number)
    if field and not field.conversion and types == [type_of(field)]:
        return f"{editor.atom(number)}.proto_name"
    return f"{editor.atom(enum)}({editor.operand(number)}).proto_name"


def _enum_value(editor: Editor, call: cst.Call, enum: Node, key: Node) -> str:
    types, code = declared(editor.values(enum), "enum"), editor.quote(enum)
    if not any(constant(key) in editor.catalog.members(each) for each in types):
        advice = f"`{code}[name]` raises KeyError, and takes short names too"
        refuse_if_caught(editor, call, advice, "Exception")
    return f"{editor.atom(enum)}[{editor.operand(key)}]"


def _enum_list(editor: Editor, call: cst.Call, enum: Node, name: str) -> str:
    types, each = declared(editor.values(enum), "enum"), editor.unused("member")
    values = [editor.catalog.enums[full_name].values for full_name in types]
    has_aliases = any(len({v.number for v in own}) < len(own) for own in values)
    if name == "keys" and not has_aliases:
        return f"[{each}.proto_name for {each} in {editor.text(enum, Level.BOOLEAN)}]"
    key, number = f"{each}.name", f"{each}.number"
    part = {"keys": key, "values": number, "items": f"({key}, {number})"}[name]
    descriptor = reflect(editor, "descriptor", call, editor.operand(enum))
    return f"[{part} for {each} in {descriptor}.values]"


def descriptor_attribute(editor: Editor, node: cst.Attribute) -> str | None:
    name = node.attr.value
    listed, _, key = name.partition("_by_")
    differs_for_maps = name in ("is_repeated", "message_type")
    if name in _SAME or (differs_for_maps and not editor.catalog.has_maps):
        return None
    if listed in _LISTS and (key == "name" or (listed, key) == ("fields", "number")):
        each, base = editor.unused("each"), editor.atom(node.value)
        return f"{{{each}.{key}: {each} for {each} in {base}.{_LISTS[listed]}}}"
    advice = _DIFFERENT.get(name, "see the manual's page on reflection")
    raise Unsure(f"a descriptor's `{name}` is not Google's: {advice}")
