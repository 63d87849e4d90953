"""What imports and function definitions bind, and what a function is called with."""

from __future__ import annotations

from collections.abc import Sequence

import libcst as cst

from ..source import (
    Function,
    Node,
    Source,
    constant,
    dotted,
    keyword_argument,
    last_name,
)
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
from .expressions import annotation, define, evaluate
from .frame import Frame
from .world import Shared, Slot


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
            name = alias.evaluated_name
            values = frame.note(alias, objects.imported(frame, found, name))
            frame.bind(alias.evaluated_alias or name, values)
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
        if not objects.is_context_manager(node):
            frame.world.add(node, Slot.RESULT, admitted)
    marks = [each.decorator for each in node.decorators]
    for mark in marks:
        if last_name(mark) == "fixture":
            name = _fixture_name(mark) or node.name.value
            frame.world.add(Shared.FIXTURES, name, function)
    for mark in reversed(marks):
        function = _decorated(frame, mark, function)
    frame.bind(node.name.value, function)


def _fixture_name(mark: Node) -> str | int | None:
    if isinstance(mark, cst.Call):
        return constant(keyword_argument(mark, "name"))
    return None


def _decorated(frame: Frame, mark: Node, function: Values) -> Values:
    match dotted(mark.func if isinstance(mark, cst.Call) else mark):
        case (name, "register") if has(frame.look_up(name), Def):
            # This is one more body of a `singledispatch` function.
            frame.bind(name, frame.look_up(name) | function)
    # Any other decorator is taken to keep the function's arguments and result.
    for wrapper in of_kind(frame.values(mark), Def):
        if _changes_result(frame.world.scopes[wrapper.node].source, wrapper.node):
            function = calls.enter(frame, wrapper, [function], {})
    return function


def _changes_result(source: Source, decorator: Function) -> bool:
    """Whether its wrapper returns anything but a variable or the wrapped call."""
    wrapped = [each.name.value for each in decorator.params.params[:1]]
    inner = (n for n in source.walk(decorator) if source.scope_of(n) is not decorator)
    for value in (n.value for n in inner if isinstance(n, cst.Return) and n.value):
        result = value.expression if isinstance(value, cst.Await) else value
        if not isinstance(result, cst.Name) and last_name(result) not in wrapped:
            return True
    return False


def bind_parameters(frame: Frame, node: Function) -> None:
    for each in frame.source.children[node.params]:
        if isinstance(each, cst.Param):
            frame.bind(each.name.value, _parameter(frame, node, each))


def _parameter(frame: Frame, node: Function, parameter: cst.Param) -> Values:
    world, owner, name = frame.world, frame.scope.owner, parameter.name.value
    is_open = world.get(node, Slot.OPEN)
    values = world.get((node, Slot.ARGUMENT), name)
    admitted = world.get((node, Slot.ANNOTATION), name)
    unseen = UNKNOWN if is_open and not admitted else NOTHING
    if parameter.star in ("*", "**"):
        rest = calls.rest_of(node, parameter.star == "**")
        boxes.put(world, rest, admitted | unseen)
        return one(rest)
    if owner:
        marks = objects.decorators(node)
        ordered = [*node.params.posonly_params, *node.params.params]
        if parameter in ordered[:1] and "staticmethod" not in marks:
            return one(Class(owner) if "classmethod" in marks else Instance(owner))
        if parameter in ordered[1:2] and (request := _request(frame, node, owner)):
            return values | request
    if is_open:
        if fixtures := of_kind(world.get(Shared.FIXTURES, name), Def):
            return admitted | union(calls.enter(frame, f, [], {}) for f in fixtures)
        if name == "request" and _is_in_interceptor(frame, node):
            return values | {Msg("")}
    return objects.with_annotation(values | unseen, admitted)


def _request(frame: Frame, node: Function, owner: cst.ClassDef) -> Values:
    """What a servicer's method is called with."""
    name = node.name.value if isinstance(node, cst.FunctionDef) else ""
    for service in declared(frame.world.bases(owner), "Servicer"):
        if method := frame.catalog.method(service, name):
            frame.world.add(node, Slot.CALLED, [True])
            for context in node.params.params[2:3]:
                made = one(Outside("grpc.ServicerContext", True))
                frame.world.add((node, Slot.ARGUMENT), context.name.value, made)
            request = one(Msg(method.input.full_name))
            if method.client_streaming:
                return boxes.box(frame, node.params, request)
            return request
    return NOTHING


def _is_in_interceptor(frame: Frame, node: Node) -> bool:
    classes = (n for n in frame.source.above(node) if isinstance(n, cst.ClassDef))
    bases = (base.value for each in classes for base in each.bases)
    return any("Interceptor" in last_name(base) for base in bases)
