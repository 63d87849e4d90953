"""The attributes of the program's own modules, classes and objects, and annotations."""

from __future__ import annotations

import libcst as cst

from .. import google_api as api
from ..source import Node, last_name
from ..values import (
    BYTES,
    DESCRIPTOR,
    NONE,
    NOTHING,
    PLAIN,
    UNKNOWN,
    Box,
    Class,
    Declared,
    Def,
    Instance,
    Items,
    Member,
    Module,
    Msg,
    Outside,
    Pb2,
    Simple,
    Value,
    Values,
    has,
    of_kind,
    one,
    union,
    without,
)
from . import boxes, messages
from .frame import EMPTY, Frame
from .world import Shared, Slot, World

# Outside names are cut to this many parts, or a loop could lengthen them for ever.
_LONGEST_NAME = 8
# The attributes of descriptors that give other descriptors.
_DESCRIBING = ("fields", "values", "oneofs", "methods", "file", "containing_oneof")
# The generic types that stand for their first argument.
_TRANSPARENT = ("Annotated", "Awaitable", "ClassVar", "Final", "Required")
_PLAIN_TYPES = ("builtins.bool", "builtins.float", "builtins.int", "builtins.str")


def attribute(frame: Frame, node: cst.Attribute, base: Value) -> Values:
    name = node.attr.value
    match base:
        case Msg():
            return messages.attribute(frame, node, base)
        case Declared(role="message" | "enum"):
            return messages.static_attribute(frame, base.name, name)
        case Declared(role="client", member=""):
            return one(Declared("client", base.name, name))
        case Instance() | Class():
            return _member(frame, node, base)
        case Module() | Pb2() | Outside():
            return imported(frame, base, name)
        case Simple.UNKNOWN | Simple.MOCK:
            # Whatever any class has under this name is the best that is known.
            found = frame.world.get(Shared.ANY_CLASS, name)
            found |= frame.world.get(Shared.NO_CLASS, name)
            return one(base) | _as_members(frame, node, found, True)
        case Simple.DESCRIPTOR:
            if "_by_" in name:
                table = Box(node, is_dict=True)
                boxes.put(frame.world, table, DESCRIPTOR)
                return one(table)
            describes = name in _DESCRIBING or "_type" in name
            return DESCRIPTOR if describes else PLAIN
        case Simple.NONE:
            return NOTHING
        case Box(tag="namespace"):
            return _as_members(frame, node, boxes.take(frame.world, base, name), False)
        case Box() | Def():
            return UNKNOWN
    return NOTHING if isinstance(base, Items) else PLAIN


def imported(frame: Frame, module: Value, name: str) -> Values:
    """What `from module import name` gives."""
    world = frame.world
    if isinstance(module, Pb2):
        return messages.static_attribute(frame, module.file, name, module.suffix)
    if not isinstance(module, (Module, Outside)):
        return UNKNOWN
    if isinstance(module, Outside) and module.made:
        return one(module)
    inner = world.project.inside(module, name)
    if isinstance(module, Module) and (source := world.source_of(module.path)):
        return world.get(source.module, name) | (one(inner) if inner else NOTHING)
    if inner:
        return one(inner)
    is_near = module.is_near if isinstance(module, Outside) else _is_code(module)
    longer = ".".join(f"{module.name}.{name}".split(".")[:_LONGEST_NAME])
    return one(Outside(longer, is_near=is_near))


def _is_code(module: Module) -> bool:
    """Whether it is more than a namespace, which libraries may share."""
    return not module.path.is_dir() or (module.path / "__init__.py").exists()


def assign_attribute(frame: Frame, base: Value, name: str, values: Values) -> None:
    world = frame.world
    if isinstance(base, (Instance, Class)):
        define_member(world, base.node, name, values)
    elif isinstance(base, Module) and (source := world.source_of(base.path)):
        world.bound[source.module].add(name)
        world.add(source.module, name, values)
    elif isinstance(base, Box):
        boxes.put(world, base, values, name)
    elif base is not Simple.NONE:
        world.add(Shared.NO_CLASS, name, values)
    frame.keep(values)
    frame.cause(name)


def define_member(world: World, node: cst.ClassDef, name: str, values: Values) -> None:
    world.add(node, name, values)
    world.add(node, Slot.ALL, of_kind(values, Msg))
    world.add(Shared.ANY_CLASS, name, values)


def decorators(node: Node) -> set[str]:
    found = node.decorators if isinstance(node, cst.FunctionDef) else ()
    return {last_name(each.decorator) for each in found}


def is_context_manager(node: Node) -> bool:
    return any("contextmanager" in name for name in decorators(node))


def _member(frame: Frame, read: cst.Attribute, base: Instance | Class) -> Values:
    world, name = frame.world, read.attr.value
    if name == "__class__":
        return one(Class(base.node))
    above = world.family(base.node, Slot.BASES)
    family = (*above, *world.family(base.node, Slot.HEIRS))
    found = union(world.get(each, name) for each in family)
    own = _as_members(frame, read, found, isinstance(base, Instance))
    assigned = world.get(Shared.NO_CLASS, name)
    if own or any(name in world.bound[each] for each in family):
        return own | assigned
    # A library's class may be what has it.
    libraries = [b for b in above if isinstance(b, Outside) and not _is_marker(b)]
    return assigned | {library.result for library in libraries}


def _is_marker(base: Outside) -> bool:
    return base.top in ("abc", "builtins", "typing")


def _as_members(
    frame: Frame, read: cst.Attribute, found: Values, is_instance: bool
) -> Values:
    """Bind the functions among a class's attributes, and read its properties."""
    results = [without(found, Def)]
    for function in of_kind(found, Def):
        marks, node = decorators(function.node), function.node
        if not marks.isdisjoint(("property", "cached_property")):
            frame.world.add(node, Slot.CALLED, [True])
            frame.notes.computed.add(read)
            frame.cause(EMPTY, read.attr.value, *frame.world.get(node, Slot.EFFECTS))
            results.append(frame.world.get(node, Slot.RESULT))
        elif "setter" not in marks:
            is_method = frame.world.scopes[node].owner and "staticmethod" not in marks
            binds = bool(is_method) and (is_instance or "classmethod" in marks)
            results.append(one(Def(node, function.is_bound or binds)))
    return union(results)


def annotated(frame: Frame, node: Node, site: Node) -> Values:
    """The values that an annotation admits, once it has been evaluated."""
    match node:
        case cst.BinaryOperation(left=left, right=right):
            return annotated(frame, left, left) | annotated(frame, right, right)
        case cst.SimpleString() if node in frame.source.quoted:
            return annotated(frame, frame.source.quoted[node], site)
        case cst.Subscript():
            return _generic(frame, node, site)
    return union(_instance(frame, value) for value in frame.values(node))


def with_annotation(values: Values, admitted: Values) -> Values:
    """An annotation that names a message settles what could not be followed."""
    if Msg("") in admitted and has(values, Msg):
        admitted -= {Msg("")}
    if any(isinstance(value, Msg) and value.type for value in admitted):
        vague = (v for v in of_kind(values, Outside) if v.is_near or v.is_standard)
        values = values.difference(UNKNOWN, vague, [Simple.MOCK, Simple.PLAIN])
    return values | (admitted - UNKNOWN if values else admitted)


def _generic(frame: Frame, node: cst.Subscript, site: Node) -> Values:
    name = last_name(node.value)
    slices = (each.slice for each in node.slice)
    parts = [each.value for each in slices if isinstance(each, cst.Index)]
    if name in ("type", "Type"):
        return union(frame.values(part) for part in parts)
    if name == "Callable":
        return UNKNOWN
    if name == "Literal" or not parts:
        return PLAIN
    found = [annotated(frame, part, part) for part in parts]
    if name in _TRANSPARENT:
        return found[0]
    if name == "Union":
        return union(found)
    if name == "Optional":
        return union(found) | NONE
    if name.lower() == "tuple" and not isinstance(parts[-1], cst.Ellipsis):
        return boxes.row(frame, site, *found)
    if own := of_kind(frame.values(node.value), Class):
        return frozenset(Instance(each.node) for each in own)
    is_dict = len(found) == 2 and any(word in name.lower() for word in ("dict", "map"))
    made = Box(site, is_dict, "annotation")
    boxes.put(frame.world, made, found[1] if is_dict else found[0])
    return one(made)


def _instance(frame: Frame, value: Value) -> Values:
    match value:
        case Declared(role="message"):
            return one(Msg(value.name))
        case Declared(role="enum"):
            return one(Member(value.name))
        case Declared(role="Stub"):
            return one(Declared("client", value.name))
        case Class():
            return one(Instance(value.node))
        case Box(tag="alias") if isinstance(value.site, cst.Subscript):
            return frame.world.get(value, Slot.RESULT)
        case Outside(name=api.MESSAGE):
            return one(Msg(""))
        case Outside() if value.name in _PLAIN_TYPES:
            return PLAIN
        case Outside(name="builtins.bytes"):
            return BYTES
        case Outside() if _is_marker(value) or value.name.startswith("collections"):
            return UNKNOWN
        case Outside():
            return one(value.result)
        case Simple.NONE:
            return NONE
    return UNKNOWN
