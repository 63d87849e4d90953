"""The `_grpc` module of a file: clients and servicers for its services, in format 1."""

from __future__ import annotations

from collections.abc import Container, Iterator
from typing import NamedTuple

from .._model import KEYWORDS, File, Method, Options, Service, python_name
from .escape import literal
from .layout import Brackets, Layout
from .scope import Scope
from .templates import render_template

_RESERVED = KEYWORDS | {"add_to_server"}
_ROLES = ("Client", "AsyncClient", "Servicer", "AsyncServicer")


class _Property(NamedTuple):
    checking: str
    builtin: str
    header: str


class _Member(NamedTuple):
    """An rpc: a client's whole statement, or the header of a servicer's method."""

    code: str
    doc: str
    decorator: Brackets | None = None
    # Only a function can be deprecated, so checkers see such an rpc as a property.
    as_property: _Property | None = None


class _Class(NamedTuple):
    decorator: Brackets | None
    name: str
    arguments: list[str]
    doc: str
    is_servicer: bool
    members: list[_Member]


def render(file: File, options: Options) -> str | None:
    if not file.services:
        return None
    stems = stems_of([service.name for service in file.services])
    declared = [stem + role for stem in stems for role in _ROLES]
    scope = Scope(file.name, "grpc", options, declared)
    scope.module("protosmith.grpc", "_rpc")
    writer = _Writer(scope, Layout(options.formatted))
    classes = [
        written
        for service, stem in zip(file.services, stems)
        for written in writer.classes(service, stem)
    ]
    return render_template(
        "grpc.py.jinja", options, file=file, classes=classes, head=scope.head()
    )


def method_name(name: str) -> str:
    return python_name(name, _RESERVED)


def stems_of(services: list[str]) -> list[str]:
    """What each service's class names start with.

    `Foo` and `FooAsync` would share `FooAsyncClient`, so the second gains underscores.
    """
    names = [python_name(service, ()) for service in services]
    stems = []
    for stem in names:
        if stem.endswith("Async") and stem.removesuffix("Async") in names:
            while stem in names:
                stem += "_"
        stems.append(stem)
    return stems


class _Writer:
    """`mode` is "Async" or "", as in the names of the runtime's classes."""

    def __init__(self, scope: Scope, layout: Layout) -> None:
        self._scope = scope
        self._layout = layout

    def classes(self, service: Service, stem: str) -> Iterator[_Class]:
        methods = {method_name(m.name): m for m in service.methods}
        for role, write in (("Client", self._stub), ("Servicer", self._handler)):
            for mode in ("", "Async"):
                link = f"client={stem}{mode}Client"
                if role == "Client":
                    link = f"name={literal(service.full_name)}"
                yield _Class(
                    decorator=self._decorator(service, service.full_name),
                    name=stem + mode + role,
                    arguments=[f"_rpc.{mode}{role}", link],
                    doc=service.doc,
                    is_servicer=role == "Servicer",
                    members=[
                        write(name, m, mode, methods)._replace(
                            decorator=self._decorator(
                                m, f"{service.full_name}.{m.name}"
                            )
                        )
                        for name, m in methods.items()
                    ],
                )

    def _decorator(self, declared: Service | Method, name: str) -> Brackets | None:
        return self._scope.deprecated(name) if declared.deprecated else None

    def _stub(
        self, name: str, method: Method, mode: str, shadowed: Container[str]
    ) -> _Member:
        scope, layout = self._scope, self._layout
        streams = method.client_streaming, method.server_streaming
        shape = "".join("Stream" if stream else "Unary" for stream in streams)
        kind = f"_rpc.{mode}{shape}"
        types = [scope.symbol(s, shadowed) for s in (method.input, method.output)]
        code = Brackets(f"{name} = {kind}(", [literal(method.name), *types])
        if not method.deprecated:
            return _Member(layout.fitted(code, 1), method.doc)
        as_property = _Property(
            scope.type_checking(shadowed),
            scope.builtin("property", shadowed),
            layout.statement(f"def {name}(self) -> {kind}[{', '.join(types)}]:", 2),
        )
        return _Member(layout.fitted(code, 2), method.doc, as_property=as_property)

    def _handler(
        self, name: str, method: Method, mode: str, shadowed: Container[str]
    ) -> _Member:
        def stream_of(item: str) -> str:
            iterator = self._scope.name("collections.abc", f"{mode}Iterator", shadowed)
            return f"{iterator}[{item}]"

        taken = self._scope.symbol(method.input, shadowed)
        given = self._scope.symbol(method.output, shadowed)
        request = f"request: {taken}"
        if method.client_streaming:
            request = f"request_iterator: {stream_of(taken)}"
        # To checkers, an async generator is a plain function that returns an iterator.
        keyword = "async def" if mode and not method.server_streaming else "def"
        header = Brackets(
            f"{keyword} {name}(",
            ["self", request, f"context: _rpc.{mode}Context"],
            f") -> {stream_of(given) if method.server_streaming else given}:",
        )
        return _Member(self._layout.fitted(header, 1), method.doc)
