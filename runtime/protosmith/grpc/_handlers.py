"""A servicer's method as grpcio calls it: with checked requests, and rich errors."""

from __future__ import annotations

import abc
import contextvars
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

import grpc

from .._core import DecodeError, EncodeError
from ._rpc import Rpc
from ._status import STATUS_KEY, StatusError, status_trailer

Check = Callable[[Any], None]
_Function = Callable[..., Any]

# The call that the running task serves, for the codecs, which are not told.
_serving: contextvars.ContextVar[Any] = contextvars.ContextVar("serving")


class _Unparsed(StatusError):
    def __init__(self) -> None:
        super().__init__(grpc.StatusCode.INTERNAL, "Exception deserializing request!")


def _set_status(context: Any, error: StatusError) -> None:
    # The context of a blocking method on an async server cannot read its trailers.
    earlier: Any = getattr(context, "trailing_metadata", tuple)() or ()
    kept = [(key, value) for key, value in earlier if key != STATUS_KEY]
    trailer = status_trailer(error.code, error.message, error._packed)
    context.set_trailing_metadata((*kept, trailer))
    context.set_code(error.code)
    context.set_details(error.message)


class _Handler(abc.ABC):
    def __init__(
        self, rpc: Rpc[Any, Any], method: _Function, check: Check | None, on_aio: bool
    ) -> None:
        self.rpc = rpc
        self.method = method
        self.check = check
        self.on_aio = on_aio
        self.takes_stream = rpc._shape.startswith("stream")
        self.gives_stream = rpc._shape.endswith("stream")

    def for_grpcio(self) -> Any:
        behavior = functools.wraps(self.method)(self.behavior())
        handler_for = getattr(grpc, f"{self.rpc._shape}_rpc_method_handler")
        return handler_for(behavior, self.decode, self.encode)

    @abc.abstractmethod
    def behavior(self) -> _Function: ...

    def decode(self, data: bytes) -> Any:
        """A fault is passed on as a request, for `admitted` to raise in the call.

        At an exception here, an async server answers UNKNOWN with its text. A blocking
        one shows the method a stream that ended well, and then can never be stopped.
        """
        try:
            return self.rpc._requests.decode(data)
        except DecodeError:
            if self.takes_stream or self.on_aio:
                return _Unparsed()
            raise

    def encode(self, response: Any) -> bytes:
        return self.rpc._responses.encode(response)

    def admitted(self, request: Any) -> Any:
        if isinstance(request, _Unparsed):
            raise request
        if self.check is not None:
            self.check(request)
        return request


class BlockingHandler(_Handler):
    def behavior(self) -> _Function:
        # `rest` is the callback of a method that grpcio calls `non_blocking`.
        def call(request: Any, context: Any, *rest: Any) -> Any:
            try:
                if self.takes_stream:
                    request = self._requests(request, context)
                else:
                    request = self.admitted(request)
                result = self.method(request, context, *rest)
            except StatusError as error:
                self._abort(context, error)
                result = ()
            return self._responses(result, context) if self.gives_stream else result

        return call

    def _requests(self, requests: Iterator[Any], context: Any) -> Iterator[Any]:
        try:
            yield from map(self.admitted, requests)
        except StatusError as error:
            # The call fails even if the method catches this.
            _set_status(context, error)
            raise

    def _responses(self, responses: Iterator[Any], context: Any) -> Iterator[Any]:
        try:
            yield from responses
        except StatusError as error:
            self._abort(context, error)

    def _abort(self, context: Any, error: StatusError) -> None:
        _set_status(context, error)
        # An async server's `abort` would overtake the responses that it still holds.
        if not self.on_aio:
            context.abort(error.code, error.message)


class AsyncHandler(_Handler):
    def behavior(self) -> _Function:
        """grpcio goes by how a function is declared, and these by what it returns."""

        def start(request: Any, context: Any) -> Any:
            _serving.set(context)
            request = request if self.takes_stream else self.admitted(request)
            return self.method(request, context)

        async def unary(request: Any, context: Any) -> Any:
            try:
                return await start(request, context)
            except StatusError as error:
                await self._abort(context, error)

        async def stream(request: Any, context: Any) -> AsyncIterator[Any]:
            try:
                responses = start(request, context)
                if inspect.isawaitable(responses):
                    # It sends them with `context.write`.
                    await responses
                    return
                async for response in responses:
                    yield response
            except StatusError as error:
                await self._abort(context, error)

        return stream if self.gives_stream else unary

    def decode(self, data: bytes) -> Any:
        """A stream is checked here, since `context.read` goes past any iterator."""
        try:
            request = super().decode(data)
            return self.admitted(request) if self.takes_stream else request
        except StatusError as error:
            # The call fails even if the method catches this.
            if (context := _serving.get(None)) is not None:
                _set_status(context, error)
            raise

    def encode(self, response: Any) -> bytes:
        try:
            return super().encode(response)
        except EncodeError:
            if (context := _serving.get(None)) is not None:
                context.set_code(grpc.StatusCode.INTERNAL)
            # grpcio sends this text to the client, who should not see the cause.
            raise RuntimeError("Failed to serialize response!") from None

    async def _abort(self, context: Any, error: StatusError) -> None:
        _set_status(context, error)
        await context.abort(error.code, error.message)
