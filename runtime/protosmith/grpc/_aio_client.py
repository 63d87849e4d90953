"""Clients for `grpc.aio`.

Left to itself, `grpc.aio` sends an empty message for a request that it cannot encode,
and returns None for a response that it cannot decode. The calls here raise instead.
"""

from __future__ import annotations

import asyncio
import contextlib
import inspect
import sys
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Callable,
    Generator,
    Iterable,
    Iterator,
)
from typing import Any, Generic, Self, Unpack

import grpc

from .._core import EncodeError
from ._rpc import CallOptions, Request, Response, Rpc, Stub, stream_of


class AsyncClient(Stub):
    """The base of generated clients for a `grpc.aio.Channel`."""

    def __init__(self, channel: grpc.aio.Channel) -> None:
        if isinstance(channel, (str, grpc.Channel)):
            raise TypeError(
                f"{type(self).__name__} needs a grpc.aio.Channel, such as "
                "grpc.aio.insecure_channel(target)"
            )
        self._channel = channel


class _AsyncRpc(Rpc[Request, Response]):
    def _serializer(self) -> Callable[[Any], bytes]:
        encode = self._requests.encode
        return lambda sent: sent if type(sent) is bytes else encode(sent)

    def _prepared(self, request: Request) -> Request | bytes:
        """What to hand to grpcio, which must not be the one to find a fault."""
        data = self._requests.to_bytes(request)
        # Interceptors are owed the message itself, and may change it.
        return request if getattr(self._call, "_interceptors", True) else data


class _AwaitedRpc(_AsyncRpc[Request, Response]):
    """Passes for a coroutine function, so that its mocks can be awaited too."""

    def __set_name__(self, owner: type, attribute: str) -> None:
        super().__set_name__(owner, attribute)
        if sys.version_info >= (3, 12):
            inspect.markcoroutinefunction(self)  # type: ignore[type-var]
        else:
            self._is_coroutine = asyncio.coroutines._is_coroutine  # type: ignore[attr-defined]


class _Call(Generic[Request, Response]):
    """A call in progress, with the methods of `grpc.aio.Call`."""

    def __init__(
        self, rpc: _AsyncRpc[Request, Response], sent: Any, options: CallOptions
    ) -> None:
        self._prepared = rpc._prepared
        self._fault: EncodeError | None = None
        self._call: Any = rpc._call(self._checked(sent), **options)
        call: grpc.aio.Call = self._call
        self.cancel = call.cancel
        self.cancelled = call.cancelled
        self.code = call.code
        self.details = call.details
        self.done = call.done
        self.initial_metadata = call.initial_metadata
        self.time_remaining = call.time_remaining
        self.trailing_metadata = call.trailing_metadata
        self.wait_for_connection = call.wait_for_connection

    def add_done_callback(self, callback: Callable[[Self], object]) -> None:
        """Have `callback` called with this call when it ends."""
        self._call.add_done_callback(lambda _: callback(self))

    def _checked(self, sent: Any) -> Any:
        return self._prepared(sent)

    @contextlib.contextmanager
    def _explained(self) -> Iterator[None]:
        """grpcio answers a bad request in a stream by cancelling the call."""
        try:
            yield
        except asyncio.CancelledError:
            if self._fault is None:
                raise
            raise self._fault from None

    def _decoded(self, response: Response | None) -> Response:
        if response is None:
            self._call.cancel()
            raise grpc.aio.AioRpcError(
                grpc.StatusCode.INTERNAL,
                grpc.aio.Metadata(),
                grpc.aio.Metadata(),
                "Exception deserializing response!",
            )
        return response


class _UnaryCall(_Call[Request, Response]):
    def __await__(self) -> Generator[Any, None, Response]:
        with self._explained():
            return self._decoded((yield from self._call.__await__()))


class _StreamCall(_Call[Request, Response]):
    def __aiter__(self) -> AsyncIterator[Response]:
        # Jedi would take an `async def` here for a coroutine.
        return self._responses()

    async def _responses(self) -> AsyncIterator[Response]:
        with self._explained():
            async for response in self._call:
                yield self._decoded(response)

    async def read(self) -> Response | Any:
        """The next response, or `grpc.aio.EOF` after the last."""
        with self._explained():
            return self._decoded(await self._call.read())


class _WritingCall(_Call[Request, Response]):
    async def write(self, request: Request) -> None:
        """Send one request, on a call that was started without any."""
        await self._call.write(self._prepared(request))

    async def done_writing(self) -> None:
        """End the stream of requests."""
        await self._call.done_writing()

    def _checked(self, sent: Any) -> Any:
        if isinstance(sent, AsyncIterable):
            return (self._passed(request) async for request in sent)
        return None if sent is None else map(self._passed, stream_of(sent))

    def _passed(self, request: Request) -> Request | bytes:
        try:
            return self._prepared(request)
        except EncodeError as error:
            self._fault = error
            raise


class _StreamUnaryCall(_WritingCall[Request, Response], _UnaryCall[Request, Response]):
    pass


class _StreamStreamCall(
    _WritingCall[Request, Response], _StreamCall[Request, Response]
):
    pass


class AsyncUnaryUnary(_AwaitedRpc[Request, Response]):
    """An rpc with one request and one response."""

    _shape = "unary_unary"

    def __call__(
        self, request: Request, **options: Unpack[CallOptions]
    ) -> _UnaryCall[Request, Response]:
        """Start the call. Await the result for the response."""
        return _UnaryCall(self, request, options)


class AsyncUnaryStream(_AsyncRpc[Request, Response]):
    """An rpc with one request and a stream of responses."""

    _shape = "unary_stream"

    def __call__(
        self, request: Request, **options: Unpack[CallOptions]
    ) -> _StreamCall[Request, Response]:
        """Start the call. Read the result with `async for`."""
        return _StreamCall(self, request, options)


class AsyncStreamUnary(_AwaitedRpc[Request, Response]):
    """An rpc with a stream of requests and one response."""

    _shape = "stream_unary"

    def __call__(
        self,
        request_iterator: Iterable[Request] | AsyncIterable[Request] | None = None,
        **options: Unpack[CallOptions],
    ) -> _StreamUnaryCall[Request, Response]:
        """Start the call. Without requests, send them with the result's `write`."""
        return _StreamUnaryCall(self, request_iterator, options)


class AsyncStreamStream(_AsyncRpc[Request, Response]):
    """An rpc with a stream each way."""

    _shape = "stream_stream"

    def __call__(
        self,
        request_iterator: Iterable[Request] | AsyncIterable[Request] | None = None,
        **options: Unpack[CallOptions],
    ) -> _StreamStreamCall[Request, Response]:
        """Start the call. Without requests, send them with the result's `write`."""
        return _StreamStreamCall(self, request_iterator, options)
