"""What Python's own containers hold."""

from __future__ import annotations

from collections.abc import Hashable

import libcst as cst

from ..source import Node
from ..values import (
    NONE,
    NOTHING,
    PLAIN,
    UNKNOWN,
    Box,
    Instance,
    Items,
    Msg,
    Outside,
    Simple,
    Value,
    Values,
    has,
    message_types,
    of_kind,
    one,
    union,
    without,
)
from . import messages
from .frame import ANYTHING, Frame
from .world import Shared, Slot, World

# The methods of lists, dicts, sets and queues that keep their last argument.
KEEPERS = frozenset(
    "add append appendleft insert put put_nowait set_result setdefault".split()
)
_DATA, _DATA_DEPTH = "data", 3
_SPREADERS = ("extend", "extendleft", "update")
_PLAIN_METHODS = ("count", "empty", "index", "qsize")


def box(frame: Frame, site: Node, values: Values, tag: str = "") -> Values:
    made = Box(site, tag=tag)
    put(frame.world, made, values)
    return one(made)


def row(frame: Frame, site: Node, *columns: Values, tag: str = "row") -> Values:
    """A tuple, whose places are told apart."""
    made = Box(site, tag=tag)
    for index, values in enumerate(columns):
        put(frame.world, made, values, index)
    return one(made)


def data(frame: Frame, site: Node) -> Values:
    """What JSON gives: dicts, lists and plain values, nested to any depth."""
    return one(Box(site, is_dict=True, tag=_DATA))


def put(world: World, into: Box, values: Values, key: Hashable = None) -> None:
    is_loose = key is None or (isinstance(key, int) and into.tag != "row")
    world.add(into, Slot.LOOSE if is_loose else key, values)
    world.add(into, Slot.ALL, values)


def take(world: World, out_of: Box, key: Hashable = None) -> Values:
    if out_of.tag.startswith(_DATA):
        return _take_data(world, out_of, key if isinstance(key, str) else None)
    if key is None or (isinstance(key, int) and key < 0):
        return world.get(out_of, Slot.ALL)
    return world.get(out_of, key) | world.get(out_of, Slot.LOOSE)


def _take_data(world: World, out_of: Box, key: str | None) -> Values:
    is_deep = out_of.tag.count("/") >= _DATA_DEPTH
    inner = Box(out_of.site, True, out_of.tag + ("" if is_deep else f"/{key}"))
    world.add(out_of, Slot.ALL, [inner])
    found = world.get(out_of, Slot.LOOSE) | PLAIN | {inner}
    if key is not None:
        return found | world.get(out_of, key)
    # A message under one key must not be taken to be under all of them.
    return found | UNKNOWN if has(world.get(out_of, Slot.ALL), Msg) else found


def elements(frame: Frame, values: Values) -> Values:
    """What iterating gives."""
    if any(each.is_lazy for each in of_kind(values, Box)):
        # A generator's code runs now.
        frame.cause(ANYTHING)
    # If a box grows meanwhile, the whole scope runs again.
    if values not in frame.elements:
        frame.elements[values] = union(_elements(frame, value) for value in values)
    return frame.elements[values]


def entries(frame: Frame, values: Values) -> Values:
    """The values of dicts and maps, or of the pairs that would make one."""
    found, pairs = [], []
    for value in values:
        if isinstance(value, Box) and value.is_dict:
            found.append(take(frame.world, value))
        elif isinstance(value, Items) and frame.catalog.field_of(value).key:
            found.append(messages.element(frame.catalog.field_of(value)))
        else:
            pairs.append(value)
    return union([*found, elements(frame, elements(frame, frozenset(pairs)))])


def contents(world: World, values: Values) -> Values:
    """Some values, and all that their containers and dataclasses hold at any depth."""
    found, pending = set(values), list(values)
    for each in pending:
        if isinstance(each, (Box, Instance)):
            new = (world.get(each, Slot.ALL) | world.get(each, Slot.KEYS)) - found
            found |= new
            pending += new
    return frozenset(found)


def give_away(frame: Frame, values: Values) -> None:
    """Note the messages that outside code gets, or can reach, and so may give back."""
    held = (frame.world.get(each.node, Slot.ALL) for each in of_kind(values, Instance))
    types = message_types(union([values, *held]))
    frame.world.add(Shared.GIVEN_AWAY, Slot.ALL, map(Msg, types))


def method(frame: Frame, call: cst.Call, own: Box, name: str, key: Hashable) -> Values:
    world, given = frame.world, [frame.values(each.value) for each in call.args]
    if name in KEEPERS and given:
        frame.keep(given[-1])
        put(world, own, given[-1], key if own.is_dict else None)
    elif name in _SPREADERS:
        for each, values in zip(call.args, given):
            if each.keyword:
                put(world, own, values, each.keyword.value)
            else:
                spread(frame, own, values)
    if name in ("copy", "__iter__"):
        return one(own)
    if name in ("keys", "values", "items", "popitem"):
        keys = world.get(own, Slot.KEYS) | PLAIN
        return view(frame, call, name, keys, take(world, own))
    if name in _PLAIN_METHODS:
        return PLAIN
    default = NONE if own.is_dict else NOTHING
    if len(given) > 1:
        default = given[1]
    return take(world, own, key if own.is_dict else None) | default


def spread(frame: Frame, into: Box, values: Values) -> None:
    """Add the contents of other containers."""
    added = entries(frame, values) if into.is_dict else elements(frame, values)
    if into.tag.startswith(_DATA) and has(added, Box):
        # Most of what may be a dict is really a number or text.
        added = without(added, Box) | UNKNOWN
    frame.keep(added)
    put(frame.world, into, added)


def view(frame: Frame, call: cst.Call, name: str, keys: Values, held: Values) -> Values:
    """The result of a mapping's `keys`, `values`, `items` or `popitem`."""
    if name in ("keys", "values"):
        return box(frame, call, keys if name == "keys" else held)
    pair = row(frame, call, keys, held)
    return pair if name == "popitem" else box(frame, call, pair)


def _elements(frame: Frame, value: Value) -> Values:
    match value:
        case Box(is_dict=True):
            held = take(frame.world, value) if value.tag.startswith(_DATA) else PLAIN
            return frame.world.get(value, Slot.KEYS) | held
        case Box():
            return take(frame.world, value)
        case Items():
            field = frame.catalog.field_of(value)
            return PLAIN if field.key else messages.element(field)
        case Msg():
            return messages.entry(value.type, is_iterated=True)
        case Outside():
            return one(value.result)
        case Simple.NONE:
            return NOTHING
        case Simple.PLAIN | Simple.BYTES:
            return PLAIN
        case Simple.DESCRIPTOR | Simple.MOCK:
            return one(value)
    return UNKNOWN
