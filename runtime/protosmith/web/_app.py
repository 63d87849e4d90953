"""The ASGI application, which hands each request to Connect, to REST or to itself."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any
from urllib.parse import quote, unquote

import grpc

from .._core import brief, cached
from .._messages import Registry
from ..grpc import AsyncServicer, Servicer
from ..grpc._server import BaseServicer, stubs_of
from ._bindings import Binding, bindings_of, to_json
from ._connect import ConnectServer
from ._document import document
from ._method import Method, Settings
from ._rest import Event, Receive, RestCall, Send, refuse, respond
from ._templates import Router
from ._wire import DEFAULT_MAX_BODY, log

_THREADS = 40
_DOCUMENT = "/openapi.json"
_PRINTABLE = bytes(range(0x21, 0x7F))


def app(
    *servicers: Servicer | AsyncServicer,
    validate: bool = True,
    max_body: int = DEFAULT_MAX_BODY,
    ignore_unknown: bool = False,
    registry: Registry | None = None,
    executor: Executor | None = None,
) -> Callable[[Event, Receive, Send], Awaitable[None]]:
    """An ASGI application: Connect, gRPC-Web, `google.api.http` and `/openapi.json`.

    `validate` refuses requests that break their `buf.validate` rules. `max_body` is the
    most bytes in one request message, after decompression. `ignore_unknown` and
    `registry` are as for `from_json`. Blocking methods run on `executor`.
    """
    if max_body < 1:
        raise ValueError(f"max_body must be positive, got {max_body}")
    writing: dict[str, Any] = {} if registry is None else {"registry": registry}
    settings = Settings(
        validate=validate,
        max_body=max_body,
        executor=executor or ThreadPoolExecutor(_THREADS, "protosmith.web"),
        reading=writing | ({"ignore_unknown": True} if ignore_unknown else {}),
        writing=writing,
    )
    return _Application(_methods(servicers, settings), settings)


def _methods(servicers: Sequence[object], settings: Settings) -> dict[str, Method]:
    methods: dict[str, Method] = {}
    for servicer in servicers:
        if not isinstance(servicer, BaseServicer):
            raise TypeError(f"expected a servicer object, got {brief(servicer, 120)}")
        for stub in stubs_of(servicer):
            for rpc in stub._rpcs.values():
                if rpc._path in methods:
                    raise ValueError(f"two servicers serve {stub._service}")
                methods[rpc._path] = Method(servicer, stub, rpc, settings)
    return methods


class _Application:
    def __init__(self, methods: dict[str, Method], settings: Settings) -> None:
        self._methods = methods
        self._connect: Any = ConnectServer(methods.values(), settings).__call__
        self._router: Router[Binding] = Router()
        self._bindings: list[Binding] = []
        for method in methods.values():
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
            return await self._connect(scope, receive, send)  # type: ignore[no-any-return]
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        path, root = scope["path"], scope.get("root_path")
        if root and path.startswith(f"{root}/"):
            path = path[len(root) :]
        if path in self._methods:
            if root or not _suits_connectrpc(scope):
                return await self._connect_with_care(scope, path, receive, send)
            return await self._connect(scope, receive, send)  # type: ignore[no-any-return]
        method, escaped = scope["method"], _escaped(scope, path)
        if path == _DOCUMENT and method == "GET":
            return await self._describe(root, send)
        if found := self._router.find(method, escaped):
            return await RestCall(found[0], scope, receive, send).serve(found[1])
        allowed = ["GET"] if path == _DOCUMENT else self._router.methods_for(escaped)
        if not allowed:
            return await refuse(send, 404, grpc.StatusCode.NOT_FOUND, "no such route")
        listed = ", ".join(allowed)
        status, allow = grpc.StatusCode.UNIMPLEMENTED, (b"allow", listed.encode())
        return await refuse(send, 405, status, f"this route takes {listed}", allow)

    async def _connect_with_care(
        self, scope: Event, path: str, receive: Receive, send: Send
    ) -> None:
        headers = [(k, v.decode("latin-1").encode()) for k, v in scope["headers"]]
        has_trailers = "http.response.trailers" in (scope.get("extensions") or ())
        if not has_trailers and any(_is_grpc(*header) for header in headers):
            reason = (
                "gRPC needs trailers, which this server lacks; use Connect or gRPC-Web"
            )
            return await refuse(send, 415, grpc.StatusCode.UNIMPLEMENTED, reason)
        query = quote(scope.get("query_string", b""), _PRINTABLE).encode()
        changes = {"path": path, "headers": headers, "query_string": query}
        await self._connect({**scope, **changes}, receive, send)

    @cached
    def _document(self) -> dict[str, Any]:
        return document(self._methods.values(), self._bindings)

    async def _describe(self, root: str | None, send: Send) -> None:
        servers = {"servers": [{"url": quote(root)}]} if root else {}
        # A large API takes seconds the first time.
        body = await asyncio.to_thread(lambda: to_json(self._document | servers))
        await respond(send, 200, body, [])


def _is_grpc(name: bytes, value: bytes) -> bool:
    return name == b"content-type" and value.partition(b"+")[0] == b"application/grpc"


def _suits_connectrpc(scope: Event) -> bool:
    """It would answer the other requests with the text of an exception."""
    for _, value in scope["headers"]:
        if not value.isascii() or value.startswith(b"application/grpc"):
            return False
    return bool(scope.get("query_string", b"").isascii())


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
