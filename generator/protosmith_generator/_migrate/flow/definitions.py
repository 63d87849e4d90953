"""What imports and function definitions bind, and what a function is called with."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import libcst as cst

from ..source import Function, Node, Source, argument, constant, dotted, last_name
from ..values import (
    NOTHING,
    UNKNOWN,
    Class,
    Def,
    Instance,
    Module,
    Msg,
    Outside,
    Pb2,
    Values,
    declared,
    has,
    of_kind,
    one,
    union,
)
from . import boxes, calls, objects
from .expressions import (
    annotation,
    define,
    evaluate,
)
from .frame import Frame
from .world import Slot


def bind_imports(frame: Frame, node: cst.Import | cst.ImportFrom) -> None:
    project, importer = frame.world.project, frame.source.path
    if isinstance(node, cst.Import):
        for alias in node.names:
            parts = dotted(alias.name)
            module = frame.note(alias, one(project.find(parts, importer)))
            if not alias.asname:
                module = one(project.find(parts[:1], importer))
            frame.bind(alias.evaluated_alias or parts[0], module)
        return
    found = project.find(dotted(node.module), importer, len(node.relative))
    frame.note(node, one(found))
    if not isinstance(node.names, cst.ImportStar):
        for alias in node.names:
            values = frame.note(
                alias, objects.imported(frame, found, alias.evaluated_name)
            )
            frame.bind(alias.evaluated_alias or alias.evaluated_name, values)
        return
    names: Sequence[str] = ()
    if isinstance(found, Pb2):
        names = list(frame.catalog.members(found.file, found.suffix))
    elif isinstance(found, Module) and (source := frame.world.source_of(found.path)):
        names = list(frame.world.get(source.module, Slot.NAMES))
    for name in names:
        frame.bind(name, objects.imported(frame, found, name))


def bind_function(frame: Frame, node: cst.FunctionDef) -> None:
    for each in node.decorators:
        evaluate(frame, each.decorator)
    function = define(frame, node)
    if node.returns:
        admitted = annotation(frame, node.returns) - UNKNOWN - {Msg("")}
        if not any("contextmanager" in name for name in objects.decorators(node)):
            frame.world.add(node, Slot.RESULT, admitted)
    for mark in (each.decorator for each in node.decorators):
        if last_name(mark) == "fixture":
            name = (
                constant(argument(mark, -1, "name"))
                if isinstance(mark, cst.Call)
                else None
            )
            frame.world.add("fixtures", name or node.name.value, function)
    for each in reversed(node.decorators):
        mark = (
            each.decorator.func
            if isinstance(each.decorator, cst.Call)
            else each.decorator
        )
        if (
            len(path := dotted(mark)) == 2
            and path[1] == "register"
            and has(frame.look_up(path[0]), Def)
        ):
            # One more body of a `singledispatch` function.
            frame.bind(path[0], frame.look_up(path[0]) | function)
        # Any other decorator is taken to keep the function's arguments and result.
        for wrapper in of_kind(frame.values(each.decorator), Def):
            if _changes_result(frame.world.scopes[wrapper.node].source, wrapper.node):
                function = calls.enter(frame, wrapper, [function], {})
    frame.bind(node.name.value, function)


def _changes_result(source: Source, decorator: Function) -> bool:
    wrapped = [each.name.value for each in decorator.params.params[:1]]
    inner = (n for n in source.walk(decorator) if source.scope_of(n) is not decorator)
    results = [n.value for n in inner if isinstance(n, cst.Return) and n.value]
    results = [
        each.expression if isinstance(each, cst.Await) else each for each in results
    ]
    return any(
        not isinstance(r, cst.Name) and last_name(r) not in wrapped for r in results
    )


def parameters(frame: Frame, node: Function) -> Iterator[tuple[str, Values]]:
    world, owner, marks = frame.world, frame.scope.owner, objects.decorators(node)
    is_open = world.get(node, "is open")
    given = [p for p in frame.source.children[node.params] if isinstance(p, cst.Param)]
    ordered = [*node.params.posonly_params, *node.params.params]
    for each in given:
        name = each.name.value
        values = world.get((node, "argument"), name)
        admitted = world.get((node, "annotation"), name)
        if each.star in ("*", "**"):
            rest = calls.rest_of(node, each.star == "**")
            boxes.put(world, rest, admitted or (UNKNOWN if is_open else NOTHING))
            yield name, one(rest)
        elif owner and [each] == ordered[:1] and "staticmethod" not in marks:
            yield name, one(Class(owner) if "classmethod" in marks else Instance(owner))
        elif (
            owner
            and [each] == ordered[1:2]
            and (request := _request(frame, node, owner))
        ):
            yield name, values | request
        elif is_open and (fixtures := of_kind(world.get("fixtures", name), Def)):
            yield name, admitted | union(
                calls.enter(frame, f, [], {}) for f in fixtures
            )
        elif is_open and name == "request" and _is_in_interceptor(frame, node):
            yield name, values | {Msg("")}
        else:
            is_unknown = is_open and not admitted
            yield name, objects.with_annotation(
                values | UNKNOWN if is_unknown else values, admitted
            )


def _request(frame: Frame, node: Function, owner: cst.ClassDef) -> Values:
    """What a servicer's method is called with."""
    name = node.name.value if isinstance(node, cst.FunctionDef) else ""
    bases = frozenset(frame.world.family(owner, Slot.BASES)[1:])
    for service in declared(bases, "Servicer"):
        for method in frame.catalog.services[service][0].methods:
            if method.name == name:
                frame.world.add(node, Slot.CALLED, [True])
                context = node.params.params[2:3]
                for each in context:
                    made = one(Outside("grpc.ServicerContext", True))
                    frame.world.add((node, "argument"), each.name.value, made)
                request = one(Msg(method.input.full_name))
                return (
                    boxes.box(frame, node.params, request)
                    if method.client_streaming
                    else request
                )
    return NOTHING


def _is_in_interceptor(frame: Frame, node: Node) -> bool:
    classes = (
        each for each in frame.source.above(node) if isinstance(each, cst.ClassDef)
    )
    return any(
        "Interceptor" in last_name(base.value)
        for each in classes
        for base in each.bases
    )
