"""Blocking clients.

The types here are our own, so that checkers follow requests and responses whether or
not grpcio's stubs are installed.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Generic, Unpack, cast

import grpc

from .._core import EncodeError
from ._rpc import CallOptions, Request, Response, Rpc, Stub, stream_of

if TYPE_CHECKING:

    class _Responses(grpc.Call, Generic[Response]):
        def __iter__(self) -> Iterator[Response]: ...
        def __next__(self) -> Response: ...

    class _Future(grpc.Call, grpc.Future[Response], Generic[Response]):
        def result(self, timeout: float | None = None) -> Response: ...


class Client(Stub):
    """The base of generated clients for a `grpc.Channel`."""

    def __init__(self, channel: grpc.Channel) -> None:
        if isinstance(channel, (str, grpc.aio.Channel)):
            raise TypeError(
                f"{type(self).__name__} needs a grpc.Channel, such as "
                "grpc.insecure_channel(target); grpc.aio takes the AsyncClient"
            )
        self._channel = channel


class _Encoding(threading.local):
    fault: EncodeError | None = None


_encoding = _Encoding()


class _SendsOne(Rpc[Request, Response]):
    """grpcio encodes the request on the caller's thread, and hides why it failed."""

    def _serializer(self) -> Callable[[Any], bytes]:
        def encode(request: Request) -> bytes:
            try:
                return self._requests.to_bytes(request)
            except EncodeError as error:
                _encoding.fault = error
                raise

        return encode

    def _send(
        self, start: Callable[..., Any], request: Request, options: CallOptions
    ) -> Any:
        _encoding.fault = None
        try:
            return start(self._requests.of_right_type(request), **options)
        finally:
            fault, _encoding.fault = _encoding.fault, None
            if fault is not None:
                raise fault from None


class UnaryUnary(_SendsOne[Request, Response]):
    """An rpc with one request and one response."""

    _shape = "unary_unary"

    def __call__(self, request: Request, **options: Unpack[CallOptions]) -> Response:
        """Wait for the response. A failure raises `grpc.RpcError`."""
        return cast(Response, self._send(self._call, request, options))

    def with_call(
        self, request: Request, **options: Unpack[CallOptions]
    ) -> tuple[Response, grpc.Call]:
        """Also return the call, which has the server's metadata."""
        result = self._send(self._call.with_call, request, options)
        return cast("tuple[Response, grpc.Call]", result)

    def future(
        self, request: Request, **options: Unpack[CallOptions]
    ) -> _Future[Response]:
        """Start the call without waiting."""
        result = self._send(self._call.future, request, options)
        return cast("_Future[Response]", result)


class UnaryStream(_SendsOne[Request, Response]):
    """An rpc with one request and a stream of responses."""

    _shape = "unary_stream"

    def __call__(
        self, request: Request, **options: Unpack[CallOptions]
    ) -> _Responses[Response]:
        """Start the call. The result is an iterator, and a `grpc.Call`."""
        result = self._send(self._call, request, options)
        return cast("_Responses[Response]", result)


class StreamUnary(Rpc[Request, Response]):
    """An rpc with a stream of requests and one response."""

    _shape = "stream_unary"

    def __call__(
        self, request_iterator: Iterable[Request], **options: Unpack[CallOptions]
    ) -> Response:
        """Send the requests and wait. A failure raises `grpc.RpcError`."""
        return cast(Response, self._call(stream_of(request_iterator), **options))

    def with_call(
        self, request_iterator: Iterable[Request], **options: Unpack[CallOptions]
    ) -> tuple[Response, grpc.Call]:
        """Also return the call, which has the server's metadata."""
        result = self._call.with_call(stream_of(request_iterator), **options)
        return cast("tuple[Response, grpc.Call]", result)

    def future(
        self, request_iterator: Iterable[Request], **options: Unpack[CallOptions]
    ) -> _Future[Response]:
        """Start the call without waiting."""
        result = self._call.future(stream_of(request_iterator), **options)
        return cast("_Future[Response]", result)


class StreamStream(Rpc[Request, Response]):
    """An rpc with a stream each way."""

    _shape = "stream_stream"

    def __call__(
        self, request_iterator: Iterable[Request], **options: Unpack[CallOptions]
    ) -> _Responses[Response]:
        """Start the call. The result is an iterator, and a `grpc.Call`."""
        result = self._call(stream_of(request_iterator), **options)
        return cast("_Responses[Response]", result)
