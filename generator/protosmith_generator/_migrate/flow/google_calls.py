"""What the methods and functions of Google's library return and change."""

from __future__ import annotations

import libcst as cst

from .. import google_api as api
from ..source import Node, argument, constant
from ..values import (
    BYTES,
    DESCRIPTOR,
    NONE,
    PLAIN,
    UNKNOWN,
    Declared,
    Items,
    Member,
    Msg,
    Outside,
    Values,
    has,
    one,
)
from . import boxes, messages
from .frame import SUBSCRIPT, Frame, entry_path

AWARE, NAIVE = "datetime.aware", "datetime.naive"


def message_method(
    frame: Frame, call: cst.Call, receiver: cst.BaseExpression, message: str, name: str
) -> Values:
    operands = [each.value for each in call.args]
    if name in api.REWRITERS or api.replaces(message, name):
        messages.rewrite(frame, receiver, operands)
    elif api.writes(message, name):
        is_sure = name != "update" or adds_entries(call)
        messages.change(frame, receiver, operands, is_sure)
    if name == "ClearField":
        messages.clear_field(frame, message, constant(argument(call, 0, "field_name")))
    elif name == "Unpack" and (target := argument(call, 0, "msg")):
        _fill(frame, target)
    elif name == "MergeMessage" and (target := argument(call, 1, "destination")):
        messages.rewrite(frame, target, ())
    match name:
        case "FromString":
            return one(Msg(message))
        case "SerializeToString" | "SerializePartialToString":
            return BYTES
        case "ListFields":
            return boxes.box(frame, call, boxes.row(frame, call, DESCRIPTOR, UNKNOWN))
        case "ToDatetime":
            return one(Outside(AWARE if call.args else NAIVE, True))
        case "get_or_create_list" | "add_list":
            return one(Msg(api.LIST_VALUE))
        case "get_or_create_struct" | "add_struct":
            return one(Msg(api.STRUCT))
        case "keys" | "values" | "items":
            name = name if message == api.STRUCT else "values"
            return boxes.view(frame, call, name, PLAIN, messages.entry(message))
    return PLAIN


def _fill(frame: Frame, target: Node, *operands: Node) -> None:
    """Note a write that may not happen, and so makes no field plainly set."""
    before = {*frame.state.facts}
    messages.rewrite(frame, target, operands)
    frame.state.facts &= before


def items_method(
    frame: Frame, call: cst.Call, receiver: cst.BaseExpression, items: Items, name: str
) -> Values:
    field = frame.catalog.field_of(items)
    held = messages.element(field)
    if name in api.ITEM_WRITERS or (name in ("clear", "pop") and field.key):
        is_sure = name != "update" or adds_entries(call)
        messages.change(frame, receiver, [each.value for each in call.args], is_sure)
    if name in ("clear", "insert", "pop", "popitem", "remove", "reverse", "sort"):
        frame.cause(field.name, SUBSCRIPT)
    if name in ("setdefault", "get_or_create"):
        frame.know(entry_path(receiver, argument(call, 0)))
    if name in ("keys", "values", "items", "popitem"):
        return boxes.view(frame, call, name, PLAIN, held)
    if name == "get":
        return held | (frame.values(argument(call, 1, "default")) or NONE)
    return held if name in ("add", "pop", "setdefault", "get_or_create") else PLAIN


def adds_entries(call: cst.Call) -> bool:
    """Whether `update` is plainly given something. With nothing it creates no parent."""
    first = argument(call, 0)
    pairs = first.elements if isinstance(first, cst.Dict) else ()
    has_keyword = any(each.keyword for each in call.args)
    return has_keyword or any(isinstance(pair, cst.DictElement) for pair in pairs)


def class_method(
    frame: Frame, call: cst.Call, owner: Declared, name: str
) -> Values | None:
    if owner.role == "message" and api.has_method(owner.name, name):
        return one(Msg(owner.name)) if name == "FromString" else PLAIN
    if owner.role == "enum":
        if name in ("keys", "values", "items"):
            return boxes.view(frame, call, name, PLAIN, PLAIN)
        return one(Member(owner.name)) if name == "Value" else PLAIN
    if owner.role == "client" and owner.member and name in ("future", "with_call"):
        response = call_declared(frame, call, owner)
        if name == "future":
            return boxes.box(frame, call, response, "future")
        return boxes.row(frame, call, response, one(Outside("grpc", True)))
    return None


def call_declared(frame: Frame, call: cst.Call, callee: Declared) -> Values:
    if callee.role == "message":
        return one(Msg(callee.name))
    if callee.role == "Stub":
        return one(Declared("client", callee.name))
    if callee.role != "client":
        return PLAIN
    method = frame.catalog.method(callee.name, callee.member)
    if method is None:
        return PLAIN
    response = one(Msg(method.output.full_name))
    if method.server_streaming:
        return boxes.box(frame, call, response, "stream")
    if method.client_streaming and not call.args:
        return boxes.box(frame, call, response, "stream") | response
    return response


def function(frame: Frame, call: cst.Call, name: str) -> Values:
    if name in api.PARSERS and (target := argument(call, 1, "message")):
        if has(frame.values(target), Msg):
            _fill(frame, target, call.args[0].value)
        return frame.values(target)
    if name == f"{api.JSON_FORMAT}.MessageToDict":
        return boxes.data(frame, call)
    is_format = name.startswith((api.JSON_FORMAT, api.TEXT_FORMAT))
    return PLAIN if is_format else one(Outside(name, True))
