"""The ASGI application, which hands each request to Connect, to REST or to itself."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import Executor
from typing import Any, Literal, get_args
from urllib.parse import quote, unquote

import grpc

from .._core import brief, cached
from .._messages import Registry
from ..grpc import AsyncServicer, Servicer
from ..grpc._rpc import Stub
from ..grpc._server import BaseServicer, note_served, stubs_of
from ._bindings import Binding, bindings_of, to_json
from ._connect import ConnectServer
from ._document import DOCUMENT_PATH, document
from ._known_types import KnownTypes, names_types
from ._method import Method, Settings
from ._rest import RestCall, refuse, respond
from ._templates import Router
from ._threads import Pools
from ._wire import DEFAULT_MAX_BODY, Event, Receive, Send, log

_Protocol = Literal["connect", "grpc-web", "rest"]
_GRPC, _GRPC_WEB = b"application/grpc", b"application/grpc-web"
_PRINTABLE = bytes(range(0x21, 0x7F))


def app(
    *servicers: Servicer | AsyncServicer,
    interceptors: Iterable[Any] | None = None,
    protocols: Iterable[_Protocol] = ("connect", "grpc-web", "rest"),
    openapi: bool = True,
    validate: bool = True,
    max_body: int = DEFAULT_MAX_BODY,
    ignore_unknown: bool | None = None,
    registry: Registry | None = None,
    executor: Executor | None = None,
) -> Callable[[Event, Receive, Send], Awaitable[None]]:
    """Return an ASGI application that serves gRPC servicers over HTTP.

    Args:
        servicers: Objects of your servicer classes, blocking or async.
        interceptors: grpcio's server interceptors, blocking or async as the servicers
            are. You must pass this if a gRPC server has one of the objects too.
        protocols: The protocols to serve.
        openapi: Serve `/openapi.json`.
        validate: Refuse requests that break their `buf.validate` rules.
        max_body: The most bytes in one request message, also after decompression.
        ignore_unknown: Skip unknown JSON keys. By default only REST refuses them.
        registry: More types that an `Any` may hold.
        executor: Where blocking methods run.

    Raises:
        TypeError: A servicer or an interceptor is of the wrong kind.
        ValueError: The settings cannot be served.
        Error: A `google.api.http` rule is faulty.
    """
    if max_body < 1:
        raise ValueError(f"max_body must be positive, got {max_body}")
    served = set(protocols)
    if not served or not served <= set(get_args(_Protocol)):
        known = ", ".join(map(repr, get_args(_Protocol)))
        raise ValueError(f"protocols must list some of {known}, got {brief(protocols)}")
    if registry is not None and not isinstance(registry, Registry):
        raise TypeError(
            f"registry must be a protosmith.Registry, got {brief(registry)}"
        )
    services = _services(servicers)
    pools, chain = Pools(executor), tuple(interceptors or ())
    application = _Application(served, openapi)
    for servicer, stub in services:
        types = KnownTypes([stub, *(other for _, other in services)], registry)
        # JSON is quicker without keywords.
        strict: dict[str, Any] = {"registry": types} if names_types(stub) else {}
        lenient = strict | {"ignore_unknown": True}
        settings = Settings(
            validate=validate,
            max_body=max_body,
            pools=pools,
            interceptors=chain,
            registry=types,
            reading=lenient if ignore_unknown else strict,
            writing=strict,
        )
        methods = [Method(servicer, stub, rpc, settings) for rpc in stub._rpcs.values()]
        if ignore_unknown is None:
            settings = dataclasses.replace(settings, reading=lenient)
        application.add(methods, ConnectServer(methods, settings))
    if interceptors is None:
        note_served(servicers, "web")
    return application


def _services(servicers: Sequence[object]) -> list[tuple[BaseServicer, type[Stub]]]:
    services: dict[str, tuple[BaseServicer, type[Stub]]] = {}
    for servicer in servicers:
        if not isinstance(servicer, BaseServicer):
            raise TypeError(f"expected a servicer object, got {brief(servicer, 120)}")
        for stub in stubs_of(servicer):
            if stub._service in services:
                raise ValueError(f"two servicers serve {stub._service}")
            services[stub._service] = servicer, stub
    return list(services.values())


class _Application:
    def __init__(self, protocols: set[_Protocol], openapi: bool) -> None:
        self._protocols = protocols
        self._document_path = DOCUMENT_PATH if openapi else None
        self._methods: list[Method] = []
        self._servers: dict[str, ConnectServer] = {}
        self._router: Router[Binding] = Router()
        self._bindings: list[Binding] = []

    def add(self, methods: list[Method], server: ConnectServer) -> None:
        for method in methods:
            self._methods.append(method)
            self._servers[method.rpc._path] = server
            if "rest" in self._protocols:
                for binding in bindings_of(method):
                    self._add(binding)

    def _add(self, binding: Binding) -> None:
        first = self._router.add(binding.http_method, binding.template, binding)
        if first is binding:
            self._bindings.append(binding)
        elif first.method is not binding.method:
            paths = first.method.rpc._path, binding.method.rpc._path
            log.warning("%s and %s have the same HTTP route; the first gets it", *paths)

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await _lifespan(receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        path, root = scope["path"], scope.get("root_path")
        if root and path.startswith(f"{root}/"):
            path = path[len(root) :]
        if server := self._servers.get(path):
            kind = _content_type(scope)
            family = kind.partition(b"+")[0]
            protocol = "grpc-web" if family in (_GRPC, _GRPC_WEB) else "connect"
            if protocol in self._protocols:
                if family == _GRPC and not _has_trailers(scope):
                    return await _refuse_grpc(send)
                if root or not _is_ascii(scope):
                    scope = _made_plain(scope, path)
                return await server.serve(kind, scope, receive, send)
        method, escaped = scope["method"], _escaped(scope, path)
        is_document = path == self._document_path
        if is_document and method in ("GET", "HEAD"):
            return await self._describe(root, send)
        if found := self._router.find(method, escaped):
            return await RestCall(found[0], scope, receive, send).serve(found[1])
        allowed = ["GET", "HEAD"] if is_document else self._router.methods_for(escaped)
        if not allowed:
            return await refuse(send, 404, grpc.StatusCode.NOT_FOUND, "no such route")
        listed = ", ".join(allowed)
        status, allow = grpc.StatusCode.UNIMPLEMENTED, (b"allow", listed.encode())
        return await refuse(send, 405, status, f"this route takes {listed}", allow)

    @cached
    def _document(self) -> dict[str, Any]:
        methods = self._methods if "connect" in self._protocols else []
        return document(methods, self._bindings)

    async def _describe(self, root: str | None, send: Send) -> None:
        servers = {"servers": [{"url": quote(root)}]} if root else {}
        # A large API takes seconds the first time.
        body = await asyncio.to_thread(lambda: to_json(self._document | servers))
        await respond(send, 200, body, [])


async def _lifespan(receive: Receive, send: Send) -> None:
    for _ in ("startup", "shutdown"):
        await send({"type": f"{(await receive())['type']}.complete"})


def _content_type(scope: Event) -> bytes:
    """The first, as connectrpc takes it."""
    for name, value in scope["headers"]:
        if name.lower() == b"content-type":
            return value  # type: ignore[no-any-return]
    return b""


def _has_trailers(scope: Event) -> bool:
    return "http.response.trailers" in (scope.get("extensions") or ())


async def _refuse_grpc(send: Send) -> None:
    reason = "gRPC needs trailers, which this server lacks; use Connect or gRPC-Web"
    await refuse(send, 415, grpc.StatusCode.UNIMPLEMENTED, reason)


def _is_ascii(scope: Event) -> bool:
    for _, value in scope["headers"]:
        if not value.isascii():
            return False
    return bool(scope.get("query_string", b"").isascii())


def _made_plain(scope: Event, path: str) -> Event:
    """connectrpc would answer what is not UTF-8 with the text of an exception."""
    headers = [(k, v.decode("latin-1").encode()) for k, v in scope["headers"]]
    query = quote(scope.get("query_string", b""), _PRINTABLE).encode()
    return {**scope, "path": path, "headers": headers, "query_string": query}


def _escaped(scope: Event, path: str) -> str:
    """The path below the mount as it was sent, where `%2F` is not yet a slash."""
    raw = (scope.get("raw_path") or b"").partition(b"?")[0]
    if b"%" in raw:
        segments = quote(raw, _PRINTABLE).split("/")
        below = segments[1 + scope["path"].removesuffix(path).count("/") :]
        # Middleware may have rewritten one path and not the other.
        if unquote(escaped := "/".join(["", *below])) == path:
            return escaped
    return path.replace("%", "%25")
