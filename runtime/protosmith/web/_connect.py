"""Connect and gRPC-Web: connectrpc's server, with our messages and methods."""

from __future__ import annotations

import contextvars
from collections.abc import Iterable
from typing import Any

from connectrpc.request import RequestContext
from connectrpc.server import ConnectASGIApplication, Endpoint

from .._core import DecodeError, EncodeError
from .._messages import Message
from .._openapi import restore_keys
from ._context import Announce
from ._method import Method, Settings, unreadable, unwritable
from ._wire import Event, Gzip, Send

_FRAMED = b"application/grpc", b"application/connect+"
# connectrpc gives an endpoint no way to the request's `send`.
_announce: contextvars.ContextVar[Announce | None] = contextvars.ContextVar("announce")


def _unparsed(error: DecodeError, cls: type[Message], settings: Settings) -> Any:
    if settings.interceptors:
        return unreadable(error, cls)
    raise unreadable(error, cls) from None


class _Binary:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def name(self) -> str:
        return "proto"

    def encode(self, message: Message) -> bytes:
        try:
            return message.encode()
        except EncodeError as error:
            raise unwritable(error) from None

    def decode(self, data: bytes | bytearray, message_class: type[Message]) -> Any:
        try:
            return message_class.decode(data)
        except DecodeError as error:
            return _unparsed(error, message_class, self._settings)


class Json:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._reading = settings.reading
        self._writing = settings.writing

    def name(self) -> str:
        return "json"

    def encode(self, message: Message) -> bytes:
        try:
            return message.to_json(**self._writing).encode()
        except EncodeError as error:
            raise unwritable(error) from None

    def decode(self, data: bytes | bytearray, message_class: type[Message]) -> Any:
        try:
            message = message_class.from_json(data, **self._reading)
        except DecodeError as error:
            return _unparsed(error, message_class, self._settings)
        restore_keys(message)
        return message


class ConnectServer(ConnectASGIApplication[None]):
    def __init__(self, methods: Iterable[Method], settings: Settings) -> None:
        endpoints: Any = {method.rpc._path: _endpoint(method) for method in methods}
        super().__init__(
            service=None,
            endpoints=lambda _: endpoints,
            read_max_bytes=settings.max_body,
            compressions=[Gzip()],
            codecs=[_Binary(settings), Json(settings)],
        )

    @property
    def path(self) -> str:
        return "/"

    async def serve(self, kind: bytes, scope: Any, receive: Any, send: Any) -> None:
        """`kind` is the request's content type."""
        if kind.startswith(_FRAMED) and scope["method"] == "POST":
            send = _EarlyHeaders(kind, send)
            _announce.set(send.announce)
        else:
            # The HTTP status of a unary Connect call has to wait for its outcome.
            _announce.set(None)
        await self(scope, receive, send)


class _EarlyHeaders:
    """A `send` that can start the response, which connectrpc does at the first message."""

    def __init__(self, kind: bytes, send: Send) -> None:
        self._kind = kind.partition(b";")[0].strip()
        self._send = send
        self._has_begun = False

    async def __call__(self, event: Event) -> None:
        if not self._has_begun or event["type"] != "http.response.start":
            await self._send(event)

    async def announce(self, http: RequestContext[Any, Any]) -> None:
        protocol, _, codec = self._kind.partition(b"+")
        accept, encoding = "grpc-accept-encoding", "grpc-encoding"
        if protocol == b"application/connect":
            accept, encoding = "connect-accept-encoding", "connect-content-encoding"
        # Each message says whether it is compressed, so naming gzip forces nothing.
        has_gzip = "gzip" in http.request_headers.get(accept, "")
        pairs = [(encoding, "gzip" if has_gzip else "identity")]
        pairs += http.response_headers.allitems()
        headers = [(b"content-type", b"%s+%s" % (protocol, codec or b"proto"))]
        headers += [(key.encode(), value.encode()) for key, value in pairs]
        start = {"type": "http.response.start", "status": 200, "headers": headers}
        self._has_begun = True
        await self._send(start | {"trailers": protocol == b"application/grpc"})
        # Middleware that compresses holds the headers until some of the body comes.
        await self._send({"type": "http.response.body", "body": b"", "more_body": True})


def _endpoint(method: Method) -> Endpoint[Any, Any]:
    run = method.stream if method.gives_stream else method.unary

    def function(request: Any, http: RequestContext[Any, Any]) -> Any:
        return run(request, method.call(http, _announce.get()))

    if method.gives_stream:
        stream = Endpoint.bidi_stream if method.takes_stream else Endpoint.server_stream
        return stream(method.info, function)
    unary = Endpoint.client_stream if method.takes_stream else Endpoint.unary
    return unary(method.info, function)
