"""How values pass through Python's standard library and other outside code."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from ..catalog import type_of
from ..source import argument, constant, last_name
from ..values import (
    BYTES,
    NOTHING,
    PLAIN,
    UNKNOWN,
    Box,
    Class,
    Declared,
    Def,
    Instance,
    Items,
    Msg,
    Outside,
    Simple,
    Values,
    has,
    of_kind,
    one,
    union,
)
from . import boxes, messages, objects
from .frame import ANYTHING, Frame
from .google_calls import AWARE, NAIVE
from .world import Slot

# Calls a function with these positional arguments, and gives its result.
Apply = Callable[[Values, list[Values]], Values]


def _builtins(names: str) -> set[str]:
    return {f"builtins.{name}" for name in names.split()}


_PLAIN = _builtins("""
    abs all any ascii bin bool callable chr divmod float format hasattr hash hex id input
    int isinstance issubclass len ord pow print range repr round str
""") | {"json.dumps"}
_BYTES = _builtins("bytes") | {
    f"base64.{n}b64encode" for n in ("", "urlsafe_", "standard_")
}
_COLLECTORS = _builtins(
    "aiter filter frozenset iter list reversed set sorted tuple"
) | {
    *(f"itertools.{name}" for name in ("chain", "cycle", "islice", "takewhile")),
    *(f"queue.{name}Queue" for name in ("", "Lifo", "Priority", "Simple")),
    *("asyncio.Queue", "collections.deque", "random.sample"),
}
_PICKERS = _builtins("anext max min next") | {"random.choice"}
_DICTS = _builtins("dict") | {"collections.OrderedDict", "collections.defaultdict"}
_FORWARDERS = {
    "copy.copy": 0,
    "copy.deepcopy": 0,
    "typing.cast": 1,
    "asyncio.wait_for": 0,
}
_FORWARDERS |= dict.fromkeys(
    (f"asyncio.{n}" for n in ("create_task", "ensure_future", "run", "shield")), 0
)
# What calls a function with the arguments that follow it, by where the function stands.
_RUNNERS = {
    "call_soon": 0,
    "partial": 0,
    "run_in_executor": 1,
    "submit": 0,
    "to_thread": 0,
}


def call(frame: Frame, node: cst.Call, callee: Outside, apply: Apply) -> Values:
    name = "" if callee.made else callee.name
    given = [frame.values(each.value) for each in node.args if not each.keyword]
    first = given[0] if given else NOTHING
    if name in _PLAIN or name in _BYTES:
        return PLAIN if name in _PLAIN else BYTES
    if name in _COLLECTORS or name in _PICKERS:
        return _over_elements(frame, node, name, given, apply)
    if name in _DICTS:
        return _dict(frame, node, name, first, apply)
    if name in _FORWARDERS:
        values = frame.values(argument(node, _FORWARDERS[name]))
        if name == "typing.cast":
            kind = node.args[0].value
            return objects.with_annotation(values, objects.annotated(frame, kind, node))
        return _copied(frame, node, values) if name.startswith("copy.") else values
    match name.removeprefix("builtins."):
        case "enumerate" | "zip" | "itertools.zip_longest" | "itertools.product":
            columns = [boxes.elements(frame, values) for values in given]
            columns = [PLAIN, *columns[:1]] if name.endswith("enumerate") else columns
            return boxes.box(frame, node, boxes.row(frame, node, *columns))
        case "map":
            columns = [boxes.elements(frame, values) for values in given[1:]]
            return boxes.box(frame, node, apply(first, columns))
        case "type":
            classes = {
                Declared("message", m.type) for m in of_kind(first, Msg) if m.type
            }
            return frozenset(
                {*classes, *(Class(i.node) for i in of_kind(first, Instance))}
            )
        case "sum":
            return (
                boxes.box(
                    frame, node, boxes.elements(frame, boxes.elements(frame, first))
                )
                if has(union(given[1:]), Box)
                else PLAIN
            )
        case "collections.Counter":
            frame.world.add(
                counter := Box(node, is_dict=True),
                Slot.KEYS,
                boxes.elements(frame, first),
            )
            return one(counter)
        case "asyncio.gather":
            is_spread = any(each.star for each in node.args)
            return (
                boxes.box(frame, node, boxes.elements(frame, first) | union(given[1:]))
                if is_spread
                else boxes.row(frame, node, *given)
            )
        case "dataclasses.field":
            return apply(
                frame.values(argument(node, -1, "default_factory")), []
            ) | frame.values(argument(node, -1, "default"))
        case "super" if owner := frame.scope.owner:
            return one(Instance(owner))
        case "types.SimpleNamespace":
            namespace = Box(node, tag="namespace")
            for each in node.args:
                key = each.keyword.value if each.keyword else None
                held = frame.values(each.value)
                boxes.put(frame.world, namespace, held if key else UNKNOWN, key)
            return one(namespace)
        case "json.load" | "json.loads":
            return boxes.data(frame, node)
        case "getattr" | "setattr" if len(node.args) > 1:
            return _by_name(frame, node)
    if callee.is_standard and (result := _run(frame, node, given, apply)) is not None:
        return result
    return _other(frame, node, callee, apply)


def _run(
    frame: Frame, node: cst.Call, given: list[Values], apply: Apply
) -> Values | None:
    """Follow arguments into one of the program's functions that a thread or the like calls."""
    name = last_name(node)
    if (target := argument(node, -1, "target")) and isinstance(
        row := argument(node, -1, "args"), (cst.Tuple, cst.List)
    ):
        functions, given = frame.values(target), [
            frame.values(each.value) for each in row.elements
        ]
        is_plain = argument(node, -1, "kwargs") is None and all(
            isinstance(e, cst.Element) for e in row.elements
        )
    elif name in _RUNNERS and len(given) > _RUNNERS[name]:
        functions, *given = given[_RUNNERS[name] :]
        is_plain = not any(each.star or each.keyword for each in node.args)
    else:
        return None
    if not is_plain or not functions or len(of_kind(functions, Def)) < len(functions):
        return None
    result = apply(functions, [*given, *[UNKNOWN] * 8 * (name == "partial")])
    # It runs at some later time.
    frame.keep(union(given))
    frame.cause(ANYTHING)
    if name == "submit":
        return boxes.box(frame, node, result, "future")
    return result if name in ("run_in_executor", "to_thread") else UNKNOWN


def _by_name(frame: Frame, node: cst.Call) -> Values:
    subject, name = node.args[0].value, constant(node.args[1].value)
    bases, third = frame.values(subject), argument(node, 2)
    own = of_kind(bases, Msg)
    others = bases.difference(own)
    if last_name(node) == "setattr":
        if own:
            messages.rewrite(frame, subject, [each.value for each in node.args[1:]])
        for base in others if isinstance(name, str) else ():
            objects.assign_attribute(frame, base, str(name), frame.values(third))
        return PLAIN
    found = [frame.values(third), UNKNOWN if others else NOTHING]
    if isinstance(name, str) and name.isidentifier():
        read = cst.Attribute(subject, cst.Name(name))
        found += (objects.attribute(frame, read, base) for base in others)
    for message in own:
        field = frame.catalog.field(message.type, str(name))
        if field and field.singular and field.kind != "message":
            found.append(messages.element(field))
        else:
            found.append(
                UNKNOWN
                | {
                    Msg(
                        type_of(field) if field and field.singular else "",
                        message.origin,
                    )
                }
            )
    return union(found)


def _over_elements(
    frame: Frame, node: cst.Call, name: str, given: list[Values], apply: Apply
) -> Values:
    functions = frame.values(argument(node, -1, "key"))
    if name in ("builtins.filter", "itertools.takewhile") and given:
        functions, *given = given
    if name in ("builtins.max", "builtins.min") and len(given) > 1:
        held = union(given)
    else:
        sources = given if name == "itertools.chain" else given[:1]
        held = boxes.elements(frame, union(sources))
    apply(functions, [held])
    if name in _COLLECTORS:
        return boxes.box(frame, node, held)
    return held | union(given[1:]) | frame.values(argument(node, -1, "default"))


def _dict(
    frame: Frame, node: cst.Call, name: str, first: Values, apply: Apply
) -> Values:
    made = Box(node, is_dict=True)
    is_factory = name.endswith("defaultdict")
    held = apply(first, []) if is_factory else boxes.entries(frame, first)
    boxes.put(frame.world, made, held)
    for each in node.args:
        if each.keyword:
            boxes.put(frame.world, made, frame.values(each.value), each.keyword.value)
    return one(made)


def _copied(frame: Frame, node: cst.Call, values: Values) -> Values:
    """A copy has no parent."""
    lists = [items for items in of_kind(values, Items)]
    copies = {Items(items.type, items.field) for items in lists}
    messages = of_kind(values, Msg)
    return values.difference(lists, messages) | copies | {Msg(m.type) for m in messages}


def _other(frame: Frame, node: cst.Call, callee: Outside, apply: Apply) -> Values:
    given = boxes.contents(frame.world, union(frame.values(a.value) for a in node.args))
    if functions := frozenset(of_kind(given, Def)):
        # It may call them with anything.
        apply(functions, [UNKNOWN] * 8)
    top = callee.top
    frame.notes.unfollowed.add(node)
    frame.cause("[")
    if not callee.is_standard and top != "grpc" or functions:
        frame.cause(ANYTHING)
    if top != "logging" and not last_name(node).startswith("assert"):
        boxes.give_away(frame, given)
        if callee.is_standard and top not in ("pickle", "pytest", "unittest"):
            frame.keep(given)
    if top in ("mock", "unittest") and (
        "mock" in callee.name or "patch" in callee.name
    ):
        _patch(frame, node)
        return one(Simple.MOCK)
    if top == "datetime" and not callee.is_near:
        return one(Outside(_time_kind(node, callee), True))
    return one(callee.result)


def _patch(frame: Frame, node: cst.Call) -> None:
    """`patch.object(x, "name", ...)` puts a function or a value in an attribute."""
    name = constant(argument(node, 1, "attribute"))
    if last_name(node) == "object" and isinstance(name, str):
        new = frame.values(
            argument(node, 2, "new") or argument(node, -1, "side_effect")
        )
        for base in frame.values(argument(node, 0, "target")):
            objects.assign_attribute(frame, base, name, new)


def _time_kind(node: cst.Call, callee: Outside) -> str:
    """Whether a call plainly gives an aware datetime or a naive one."""
    name = last_name(node)
    if "timedelta" in callee.name:
        return "datetime.timedelta"
    position = {"now": 0, "fromtimestamp": 1, "datetime": 7}.get(name, -1)
    zone = argument(node, position, "tz") or argument(node, -1, "tzinfo")
    if name == "astimezone" or last_name(zone).lower() in (
        "utc",
        "timezone",
        "zoneinfo",
    ):
        return AWARE
    is_plain = zone is None and not any(each.star for each in node.args)
    if is_plain and (position >= 0 or name in ("utcnow", "utcfromtimestamp")):
        return NAIVE
    return "datetime.datetime"
