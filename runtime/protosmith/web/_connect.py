"""Connect and gRPC-Web: connectrpc's server, with our messages and methods."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from connectrpc.server import ConnectASGIApplication, Endpoint

from .._core import DecodeError, EncodeError
from .._messages import Message
from ._method import Method, Settings, unreadable, unwritable
from ._wire import Gzip


class _Binary:
    def name(self) -> str:
        return "proto"

    def encode(self, message: Message) -> bytes:
        try:
            return message.encode()
        except EncodeError as error:
            raise unwritable(error) from None

    def decode(self, data: bytes | bytearray, message_class: type[Message]) -> Message:
        try:
            return message_class.decode(data)
        except DecodeError as error:
            raise unreadable(error, message_class) from None


class Json:
    def __init__(self, settings: Settings) -> None:
        self._reading = settings.reading
        self._writing = settings.writing

    def name(self) -> str:
        return "json"

    def encode(self, message: Message) -> bytes:
        try:
            return message.to_json(**self._writing).encode()
        except EncodeError as error:
            raise unwritable(error) from None

    def decode(self, data: bytes | bytearray, message_class: type[Message]) -> Message:
        try:
            return message_class.from_json(data, **self._reading)
        except DecodeError as error:
            raise unreadable(error, message_class) from None


class ConnectServer(ConnectASGIApplication[None]):
    def __init__(self, methods: Iterable[Method], settings: Settings) -> None:
        endpoints: Any = {method.rpc._path: _endpoint(method) for method in methods}
        super().__init__(
            service=None,
            endpoints=lambda _: endpoints,
            read_max_bytes=settings.max_body,
            compressions=[Gzip()],
            codecs=[_Binary(), Json(settings)],
        )

    @property
    def path(self) -> str:
        return "/"


def _endpoint(method: Method) -> Endpoint[Any, Any]:
    if method.gives_stream:
        stream = Endpoint.bidi_stream if method.takes_stream else Endpoint.server_stream
        return stream(method.info, method.stream)
    unary = Endpoint.client_stream if method.takes_stream else Endpoint.unary
    return unary(method.info, method.unary)
