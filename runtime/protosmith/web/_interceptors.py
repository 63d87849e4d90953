"""grpcio's server interceptors, around a method that was called over HTTP."""

from __future__ import annotations

import collections
import contextlib
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from typing import Any

import grpc

from .._core import brief
from ..grpc import StatusError
from ..grpc._rpc import Rpc
from ._context import EOF, Call
from ._threads import Pools, made_async, responses_of

_Function = Callable[..., Any]


class _Details(
    collections.namedtuple("_Details", ["method", "invocation_metadata"]),
    grpc.HandlerCallDetails,
):
    pass


def check_kinds(interceptors: Iterable[Any], servicer: object, blocks: bool) -> None:
    for each in interceptors:
        intercept = getattr(each, "intercept_service", None)
        if isinstance(each, type) or not callable(intercept):
            raise TypeError(f"expected a server interceptor, got {brief(each, 120)}")
        is_async = inspect.iscoroutinefunction(intercept) or isinstance(
            each, grpc.aio.ServerInterceptor
        )
        if is_async == blocks:
            kind, base = ("blocking", "grpc") if blocks else ("async", "grpc.aio")
            raise TypeError(
                f"{type(servicer).__name__} is {kind}, so the interceptor "
                f"{type(each).__name__} must be a {base}.ServerInterceptor"
            )


class Chain:
    """`blocking` and `asynchronous` stand for the method, and have its shape.

    The rules are checked inside the last handler, where a refused caller never gets.
    """

    def __init__(
        self,
        interceptors: tuple[Any, ...],
        rpc: Rpc[Any, Any],
        function: _Function,
        admitted: Callable[[Any, Call], Any],
        pools: Pools,
    ) -> None:
        self._interceptors = interceptors
        self._rpc = rpc
        self._function = function
        self._admitted = admitted
        self._pools = pools
        self._takes_stream = rpc._shape.startswith("stream")
        self._gives_stream = rpc._shape.endswith("stream")

    def blocking(self, request: Any, call: Call) -> Any:
        def unary(request: Any, context: Any) -> Any:
            with _status_shown_to(context):
                return self._function(self._admitted(request, call), context)

        def stream(request: Any, context: Any) -> Iterator[Any]:
            with _status_shown_to(context):
                yield from self._function(self._admitted(request, call), context)

        def last(details: Any) -> Any:
            return self._handler(details, stream if self._gives_stream else unary)

        handler = self._intercepted(last, call)
        behavior, request = self._unpacked(handler, request, call)
        result = behavior(request, call)
        if not handler.response_streaming:
            return self._reshaped(result, call) if self._gives_stream else result
        responses = () if result is None else result
        return responses if self._gives_stream else next(iter(responses), None)

    async def asynchronous(self, request: Any, call: Call) -> Any:
        async def unary(request: Any, context: Any) -> Any:
            with _status_shown_to(context):
                return await self._function(self._admitted(request, call), context)

        async def stream(request: Any, context: Any) -> AsyncIterator[Any]:
            with _status_shown_to(context):
                result = self._function(self._admitted(request, call), context)
                async with contextlib.aclosing(responses_of(result)) as responses:
                    async for response in responses:
                        yield response

        async def last(details: Any) -> Any:
            return self._handler(details, stream if self._gives_stream else unary)

        handler = await self._intercepted(last, call)
        behavior, request = self._unpacked(handler, request, call)
        streams = handler.request_streaming, handler.response_streaming
        result = made_async(behavior, *streams, self._pools)(request, call)
        if not handler.response_streaming:
            result = await result
            if not self._gives_stream:
                return result
            for response in self._reshaped(result, call):
                await call._write(response)
            return None
        async with contextlib.aclosing(responses_of(result)) as responses:
            async for response in responses:
                if not self._gives_stream:
                    return response
                await call._write(response)
        return None

    def _intercepted(self, last: _Function, call: Call) -> Any:
        """The first interceptor is the outermost."""
        continuation = last
        for each in reversed(self._interceptors):
            continuation = functools.partial(each.intercept_service, continuation)
        return continuation(_Details(self._rpc._path, call.invocation_metadata()))

    def _handler(self, details: Any, behavior: _Function) -> Any:
        rpc = self._rpc
        if details.method != rpc._path:
            return None
        handler_for = getattr(grpc, f"{rpc._shape}_rpc_method_handler")
        return handler_for(behavior, rpc._requests.decode, rpc._responses.encode)

    def _unpacked(
        self, handler: Any, request: Any, call: Call
    ) -> tuple[_Function, Any]:
        """A handler's behavior and its argument.

        One that only refuses may have any shape and no serializers. grpcio would give
        it bytes without parsing them, so here it may get an empty request.
        """
        if handler is None:
            raise StatusError(grpc.StatusCode.UNIMPLEMENTED, "Method not found!")
        if call._unreadable is not None and handler.request_deserializer is not None:
            raise call._unreadable
        if self._takes_stream and not handler.request_streaming:
            request = self._rpc._types[0]()
        elif handler.request_streaming and not self._takes_stream:
            request = call._stream_of(request, EOF)
        streams = handler.request_streaming, handler.response_streaming
        shape = "_".join("stream" if each else "unary" for each in streams)
        return getattr(handler, shape), request

    def _reshaped(self, response: Any, call: Call) -> list[Any]:
        """One response as a stream. Beside a failure it is only a placeholder."""
        return [response] if call._status() is None else []


@contextlib.contextmanager
def _status_shown_to(context: Any) -> Iterator[None]:
    """An interceptor learns how a call ended from the context that it passed on."""
    try:
        yield
    except StatusError as error:
        context.set_code(error.code)
        context.set_details(error.message)
        raise
