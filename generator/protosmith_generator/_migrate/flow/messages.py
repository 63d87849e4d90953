"""What reading Google's messages gives, and what writing to them changes."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from ..._model import Field
from .. import google_api as api
from ..catalog import type_of
from ..source import Node, Source, dotted
from ..values import (
    BYTES,
    DESCRIPTOR,
    NONE,
    NOTHING,
    PLAIN,
    UNKNOWN,
    Declared,
    Items,
    Member,
    Msg,
    Values,
    has,
    message_types,
    of_kind,
    one,
    origins,
    union,
)
from .frame import SUBSCRIPT, Frame, path_of
from .world import Creates, Slot

_SURE_WRITERS = api.WRITERS[""] | {"add", "append", "extend"}


def element(field: Field) -> Values:
    """One value of a field's type."""
    if field.kind == "message":
        return one(Msg(type_of(field)))
    if field.kind == "enum":
        return one(Member(type_of(field)))
    return BYTES if field.kind == "bytes" else PLAIN


def entry(message: str, is_iterated: bool = False) -> Values:
    """What a `Struct` or a `ListValue` holds."""
    if message == api.STRUCT and is_iterated:
        return PLAIN
    if message in (api.STRUCT, api.LIST_VALUE):
        return PLAIN | NONE | {Msg(api.STRUCT), Msg(api.LIST_VALUE)}
    return NOTHING


def attribute(frame: Frame, node: cst.Attribute, message: Msg) -> Values:
    name = node.attr.value
    field = frame.catalog.field(message.type, name)
    if field is None:
        found = static_attribute(frame, message.type, name)
        return found if found or message.type else UNKNOWN
    if path_of(node) not in frame.state.facts:
        frame.notes.unset.add(node)
    if not field.singular:
        return one(Items(message.type, name, message.origin))
    if field.kind != "message":
        return element(field)
    frame.world.add(node, Slot.ALL, [Msg(message.type)])
    return frozenset(Msg(type_of(field), o) for o in (node, message.origin) if o)


def static_attribute(frame: Frame, scope: str, name: str, suffix: str = "pb") -> Values:
    """An attribute of a module, or of the class of a message or an enum."""
    if found := frame.catalog.members(scope, suffix).get(name):
        return one(found)
    if name == "DESCRIPTOR":
        return DESCRIPTOR
    if name == "ValueType" and scope in frame.catalog.enums:
        return one(Declared("enum", scope))
    if name == "__class__" and scope in frame.catalog.messages:
        return one(Declared("message", scope))
    return PLAIN if name.endswith(("_FIELD_NUMBER", "__")) else NOTHING


def extension_value(frame: Frame, extensions: Values) -> Values:
    found = [] if has(extensions, Declared) else [UNKNOWN]
    for extension in of_kind(extensions, Declared):
        if field := frame.catalog.field("", extension.name):
            values = element(field) if field.singular else one(Items("", field.name))
            found.append(values)
    return union(found)


def fields_read(frame: Frame, node: Node) -> list[tuple[str, Field]]:
    """The fields that `a.b` may be, each with its message's type."""
    if not isinstance(node, cst.Attribute):
        return []
    return frame.catalog.fields_named(frame.values(node.value), node.attr.value)


def change(
    frame: Frame, node: Node, operands: Sequence[Node] = (), is_sure: bool = True
) -> None:
    """Note that a message, list or map is written to, which creates its parents."""
    frame.notes.written[node] = operands
    chain = []
    while isinstance(node, cst.Attribute) and fields_read(frame, node):
        chain.append(node)
        node = node.value
    frame.notes.changed |= origins(frame.values(node))
    for read in reversed(chain):
        if path_of(read) not in frame.state.facts:
            frame.notes.unset.add(read)
            set_field(frame, read, is_sure)


def surely_writes(
    source: Source, statement: Node | None, name: str, *unread: str
) -> bool:
    """Whether a statement only writes plain values to the message in a variable.

    The values must not use the variables that are `unread`.
    """
    match statement:
        case cst.Assign(targets=[cst.AssignTarget(cst.Attribute(base))], value=value):
            operands: list[Node] = [value]
        case cst.Expr(cst.Call(cst.Attribute(base, cst.Name(method)), args)):
            if method not in _SURE_WRITERS:
                return False
            operands = [*args]
        case _:
            return False
    for each in (inner for operand in operands for inner in source.walk(operand)):
        if isinstance(each, (cst.Call, cst.Subscript)) or _variable(each) in unread:
            return False
    return _variable(base) == name


def _variable(node: Node) -> str:
    """The `a` of `a.b.c`, or else an empty string."""
    return next(iter(dotted(node)), "")


def set_field(frame: Frame, node: cst.Attribute, is_sure: bool = True) -> None:
    for owner, field in fields_read(frame, node):
        if field.oneof:
            fields = frame.catalog.messages[owner].fields
            others = (f for f in fields if f.oneof == field.oneof and f is not field)
            frame.cause(*(other.name for other in others))
        if field.singular and field.kind != "message":
            # It may be a key, as in `totals[line.sku]`.
            frame.cause(field.name)
        if field.singular and field.kind == "message":
            _create(frame, Creates(owner, field.name))
        # A type checker would not know it of an element.
        if is_sure and field.singular and SUBSCRIPT not in path_of(node):
            frame.know(path_of(node))


def assign_field(frame: Frame, target: cst.Attribute, operands: Sequence[Node]) -> None:
    frame.notes.caught[target] = frame.caught
    change(frame, target.value, operands)
    set_field(frame, target)
    for owner, field in fields_read(frame, target.value):
        if field.conversion:
            # The new code may replace the whole value.
            _create(frame, Creates(owner, field.name))


def rewrite(frame: Frame, node: Node, operands: Sequence[Node]) -> None:
    """Note that any field of a message may be set or unset."""
    if not frame.notes.empty.get(node):
        for name in message_types(frame.values(node)):
            _create(frame, Creates(name))
    change(frame, node, operands)
    for owner, field in fields_read(frame, node):
        # A plain assignment replaces the child, which matters to whoever holds it.
        _create(frame, Creates(owner, field.name))


def clear_field(frame: Frame, message: str, name: object) -> None:
    if not isinstance(name, str) or not message:
        _create(frame, Creates(message))
        return
    fields = frame.catalog.messages[message].fields
    frame.cause(*(field.name for field in fields if name in (field.name, field.oneof)))


def _create(frame: Frame, effect: Creates) -> None:
    frame.notes.effects.add(effect)
    frame.cause(effect)
