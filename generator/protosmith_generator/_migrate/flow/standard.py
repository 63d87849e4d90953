"""How values pass through Python's standard library and other outside code."""

from __future__ import annotations

from collections.abc import Callable

import libcst as cst

from ..catalog import type_of
from ..source import argument, constant, keyword_argument, last_name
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
    without,
)
from . import boxes, messages, objects
from .frame import ANYTHING, SUBSCRIPT, Frame
from .google_calls import AWARE, NAIVE
from .world import Slot

# Calls a function with these positional arguments, and gives its result.
Apply = Callable[[Values, list[Values]], Values]


def _names(module: str, names: str) -> set[str]:
    return {f"{module}.{name}" for name in names.split()}


_PLAIN = {
    *_names("builtins", "abs all any ascii bin bool callable chr divmod float format"),
    *_names("builtins", "hasattr hash hex id input int isinstance issubclass len ord"),
    *_names("builtins", "pow print range repr round str"),
    "json.dumps",
}
_BYTES = {
    "builtins.bytes",
    *_names("base64", "b64encode standard_b64encode urlsafe_b64encode"),
}
# These give a container of their argument's elements, and the pickers give one element.
_COLLECTORS = {
    *_names("builtins", "aiter filter frozenset iter list reversed set sorted tuple"),
    *_names("itertools", "chain cycle islice takewhile"),
    *_names("queue", "LifoQueue PriorityQueue Queue SimpleQueue"),
    *("asyncio.Queue", "collections.deque", "random.sample"),
}
_PICKERS = {*_names("builtins", "anext max min next"), "random.choice"}
_DICTS = {"builtins.dict", *_names("collections", "OrderedDict defaultdict")}
# These give the result of their first argument.
_AWAITERS = _names("asyncio", "create_task ensure_future run shield wait_for")
# These call the function at this position with the arguments that follow it.
_RUNNERS = {
    "call_soon": 0,
    "partial": 0,
    "run_in_executor": 1,
    "submit": 0,
    "to_thread": 0,
}
# Where the functions that make a datetime take its time zone.
_ZONE_POSITIONS = {"now": 0, "fromtimestamp": 1, "datetime": 7}
_ZONES = ("timezone", "utc", "zoneinfo")
# Arguments that cannot be seen. There are enough for most functions.
_ANY_ARGUMENTS = [UNKNOWN] * 8


def call(frame: Frame, node: cst.Call, callee: Outside, apply: Apply) -> Values:
    given = [frame.values(each.value) for each in node.args if not each.keyword]
    result = None if callee.made else _known(frame, node, callee.name, given, apply)
    if result is None and callee.is_standard:
        result = _run(frame, node, given, apply)
    return _other(frame, node, callee, apply) if result is None else result


def _known(
    frame: Frame, node: cst.Call, name: str, given: list[Values], apply: Apply
) -> Values | None:
    """The result of a function that is known by name, and otherwise None."""
    first, rest = (given[0] if given else NOTHING), given[1:]
    if name in _PLAIN:
        return PLAIN
    if name in _BYTES:
        return BYTES
    if name in _COLLECTORS or name in _PICKERS:
        return _over_elements(frame, node, name, given, apply)
    if name in _DICTS:
        return _dict(frame, node, name, first, apply)
    if name in _AWAITERS:
        return frame.values(argument(node, 0))
    match name.removeprefix("builtins."):
        case "copy.copy" | "copy.deepcopy":
            return _copied(frame.values(argument(node, 0)))
        case "typing.cast" if node.args:
            admitted = objects.annotated(frame, node.args[0].value, node)
            return objects.with_annotation(frame.values(argument(node, 1)), admitted)
        case "enumerate":
            return _rows(frame, node, PLAIN, *_columns(frame, given)[:1])
        case "zip" | "itertools.zip_longest" | "itertools.product":
            return _rows(frame, node, *_columns(frame, given))
        case "map":
            return boxes.box(frame, node, apply(first, _columns(frame, rest)))
        case "type":
            return _classes(first)
        case "sum" if has(union(rest), Box):
            lists = boxes.elements(frame, first)
            return boxes.box(frame, node, boxes.elements(frame, lists))
        case "sum":
            return PLAIN
        case "collections.Counter":
            counter = Box(node, is_dict=True)
            frame.world.add(counter, Slot.KEYS, boxes.elements(frame, first))
            return one(counter)
        case "asyncio.gather" if any(each.star for each in node.args):
            return boxes.box(frame, node, boxes.elements(frame, first) | union(rest))
        case "asyncio.gather":
            return boxes.row(frame, node, *given)
        case "dataclasses.field":
            made = apply(_keyword(frame, node, "default_factory"), [])
            return made | _keyword(frame, node, "default")
        case "super" if owner := frame.scope.owner:
            return one(Instance(owner))
        case "types.SimpleNamespace":
            return _namespace(frame, node)
        case "json.load" | "json.loads":
            return boxes.data(frame, node)
        case "getattr" | "setattr" if len(node.args) > 1:
            is_write = last_name(node) == "setattr"
            return _setattr(frame, node) if is_write else _getattr(frame, node)
    return None


def _keyword(frame: Frame, node: cst.Call, name: str) -> Values:
    return frame.values(keyword_argument(node, name))


def _columns(frame: Frame, iterables: list[Values]) -> list[Values]:
    return [boxes.elements(frame, each) for each in iterables]


def _rows(frame: Frame, node: cst.Call, *columns: Values) -> Values:
    return boxes.box(frame, node, boxes.row(frame, node, *columns))


def _classes(values: Values) -> Values:
    googles = {Declared("message", m.type) for m in of_kind(values, Msg) if m.type}
    own = {Class(each.node) for each in of_kind(values, Instance)}
    return frozenset(googles | own)


def _namespace(frame: Frame, node: cst.Call) -> Values:
    made = Box(node, tag="namespace")
    for each in node.args:
        if each.keyword:
            boxes.put(frame.world, made, frame.values(each.value), each.keyword.value)
        else:
            boxes.put(frame.world, made, UNKNOWN)
    return one(made)


def _run(
    frame: Frame, node: cst.Call, given: list[Values], apply: Apply
) -> Values | None:
    """Follow arguments into a function that a thread or the like will call."""
    name = last_name(node)
    target, row = keyword_argument(node, "target"), keyword_argument(node, "args")
    if target and isinstance(row, (cst.Tuple, cst.List)):
        functions = frame.values(target)
        given = [frame.values(each.value) for each in row.elements]
        has_star = any(isinstance(each, cst.StarredElement) for each in row.elements)
        is_plain = not has_star and not keyword_argument(node, "kwargs")
    elif name in _RUNNERS and len(given) > _RUNNERS[name]:
        functions, *given = given[_RUNNERS[name] :]
        is_plain = not any(each.star or each.keyword for each in node.args)
    else:
        return None
    if not is_plain or not functions or without(functions, Def):
        return None
    result = apply(functions, given + _ANY_ARGUMENTS if name == "partial" else given)
    # It runs at some later time.
    frame.keep(union(given))
    frame.cause(ANYTHING)
    if name == "submit":
        return boxes.box(frame, node, result, "future")
    return result if name in ("run_in_executor", "to_thread") else UNKNOWN


def _setattr(frame: Frame, node: cst.Call) -> Values:
    subject, name = node.args[0].value, constant(node.args[1].value)
    bases = frame.values(subject)
    if has(bases, Msg):
        messages.rewrite(frame, subject, [each.value for each in node.args[1:]])
    if isinstance(name, str):
        for base in without(bases, Msg):
            objects.assign_attribute(frame, base, name, frame.values(argument(node, 2)))
    return PLAIN


def _getattr(frame: Frame, node: cst.Call) -> Values:
    subject, name = node.args[0].value, constant(node.args[1].value)
    bases = frame.values(subject)
    others = without(bases, Msg)
    found = [frame.values(argument(node, 2)), UNKNOWN if others else NOTHING]
    if isinstance(name, str) and name.isidentifier():
        read = cst.Attribute(subject, cst.Name(name))
        found += (objects.attribute(frame, read, base) for base in others)
    for message in of_kind(bases, Msg):
        field = frame.catalog.field(message.type, str(name))
        if field and field.singular and field.kind != "message":
            found.append(messages.element(field))
        else:
            child = type_of(field) if field and field.singular else ""
            found.append(UNKNOWN | {Msg(child, message.origin)})
    return union(found)


def _over_elements(
    frame: Frame, node: cst.Call, name: str, given: list[Values], apply: Apply
) -> Values:
    functions = _keyword(frame, node, "key")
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
    return held | union(given[1:]) | _keyword(frame, node, "default")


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


def _copied(values: Values) -> Values:
    """A copy has no parent."""
    lists = {Items(each.type, each.field) for each in of_kind(values, Items)}
    copies = {Msg(each.type) for each in of_kind(values, Msg)}
    return without(values, Items, Msg) | lists | copies


def _other(frame: Frame, node: cst.Call, callee: Outside, apply: Apply) -> Values:
    """A call of code that is not followed, which may do much with its arguments."""
    given = boxes.contents(frame.world, union(frame.values(a.value) for a in node.args))
    if functions := frozenset(of_kind(given, Def)):
        # It may call them with anything.
        apply(functions, _ANY_ARGUMENTS)
    top = callee.top
    frame.notes.unfollowed.add(node)
    frame.cause(SUBSCRIPT)
    if functions or not (callee.is_standard or top == "grpc"):
        frame.cause(ANYTHING)
    if top != "logging" and not last_name(node).startswith("assert"):
        boxes.give_away(frame, given)
        if callee.is_standard and top not in ("pickle", "pytest", "unittest"):
            frame.keep(given)
    is_mock = "mock" in callee.name or "patch" in callee.name
    if is_mock and top in ("mock", "unittest"):
        _patch(frame, node)
        return one(Simple.MOCK)
    if top == "datetime" and not callee.is_near:
        return one(Outside(_time_kind(node, callee), True))
    return one(callee.result)


def _patch(frame: Frame, node: cst.Call) -> None:
    """`patch.object(x, "name", ...)` puts a function or a value in an attribute."""
    name = constant(argument(node, 1, "attribute"))
    if last_name(node) == "object" and isinstance(name, str):
        new = argument(node, 2, "new") or keyword_argument(node, "side_effect")
        for base in frame.values(argument(node, 0, "target")):
            objects.assign_attribute(frame, base, name, frame.values(new))


def _time_kind(node: cst.Call, callee: Outside) -> str:
    """Whether a call plainly gives an aware datetime or a naive one."""
    name = last_name(node)
    if "timedelta" in callee.name:
        return "datetime.timedelta"
    position = _ZONE_POSITIONS.get(name)
    zone = argument(node, position, "tz") or keyword_argument(node, "tzinfo")
    if name == "astimezone" or last_name(zone).lower() in _ZONES:
        return AWARE
    is_plain = zone is None and not any(each.star for each in node.args)
    if is_plain and (name in _ZONE_POSITIONS or name in ("utcnow", "utcfromtimestamp")):
        return NAIVE
    return "datetime.datetime"
