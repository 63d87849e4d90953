"""The bases of servicers, and their handlers."""

from __future__ import annotations

import contextlib
import contextvars
import functools
import inspect
from collections.abc import AsyncIterator, Callable
from typing import Any, ClassVar, TypeAlias

import grpc

from .._core import EncodeError
from ._rpc import Rpc, Stub

Context: TypeAlias = grpc.ServicerContext
AsyncContext: TypeAlias = grpc.aio.ServicerContext[Any, Any]

_Function = Callable[..., Any]
_NOT_IMPLEMENTED = "Method not implemented"
# The call that the running task serves, for the serializer, which is not told.
_serving: contextvars.ContextVar[AsyncContext] = contextvars.ContextVar("serving")


class _Unimplemented(NotImplementedError):
    pass


def unimplemented(context: Context | AsyncContext, /) -> NotImplementedError:
    """Set the status UNIMPLEMENTED, and return the exception that ends the call."""
    context.set_code(grpc.StatusCode.UNIMPLEMENTED)
    context.set_details(_NOT_IMPLEMENTED)
    return _Unimplemented(_NOT_IMPLEMENTED)


class BaseServicer:
    # The generated client, which declares the service's name and rpcs.
    _stub: ClassVar[type[Stub]]

    def __init_subclass__(
        cls, client: type[Stub] | None = None, **options: Any
    ) -> None:
        super().__init_subclass__(**options)
        if client is not None:
            cls._stub = client
            # Python keeps no docstring for an attribute, and `help` should show one.
            for attribute, rpc in client._rpcs.items():
                rpc.__doc__ = vars(cls)[attribute].__doc__


def stubs_of(servicer: BaseServicer) -> list[type[Stub]]:
    """One for each service: a class may inherit from several servicers."""
    return [vars(c)["_stub"] for c in type(servicer).__mro__ if "_stub" in vars(c)]


class Servicer(BaseServicer):
    """The base of generated servicers whose methods block."""

    def add_to_server(self, server: grpc.Server | grpc.aio.Server) -> None:
        """Serve this object's methods. Call it before the server starts."""
        _register(self, server, _blocking)


class AsyncServicer(BaseServicer):
    """The base of generated servicers for `grpc.aio`."""

    def add_to_server(self, server: grpc.aio.Server) -> None:
        """Serve this object's methods. Call it before the server starts."""
        if isinstance(server, grpc.Server):
            name = type(self).__name__
            raise TypeError(f"{name} needs a server from grpc.aio.server()")
        _register(self, server, _asynchronous)


def _register(
    servicer: BaseServicer,
    server: grpc.Server | grpc.aio.Server,
    adapt: Callable[[Rpc[Any, Any], _Function], tuple[_Function, _Function]],
) -> None:
    for stub in stubs_of(servicer):
        handlers = {}
        for attribute, rpc in stub._rpcs.items():
            method, encode = adapt(rpc, getattr(servicer, attribute))
            handler_for = getattr(grpc, f"{rpc._shape}_rpc_method_handler")
            handlers[rpc._name] = handler_for(method, rpc._requests.decode, encode)
        generic = grpc.method_handlers_generic_handler(stub._service, handlers)
        server.add_generic_rpc_handlers([generic])
        server.add_registered_method_handlers(stub._service, handlers)


def _blocking(rpc: Rpc[Any, Any], method: _Function) -> tuple[_Function, _Function]:
    if inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method):
        raise TypeError(f"{rpc._path} is async, so its class needs the AsyncServicer")
    return method, rpc._responses.encode


def _asynchronous(rpc: Rpc[Any, Any], method: _Function) -> tuple[_Function, _Function]:
    """grpcio goes by how a function is declared, and these by what it returns."""

    @functools.wraps(method)
    async def unary(request: Any, context: AsyncContext) -> Any:
        async with _answering(context):
            return await method(request, context)

    @functools.wraps(method)
    async def stream(request: Any, context: AsyncContext) -> AsyncIterator[Any]:
        async with _answering(context):
            responses = method(request, context)
            if inspect.isawaitable(responses):
                # It sends them with `context.write`.
                await responses
                return
            async for response in responses:
                yield response

    def encode(response: Any) -> bytes:
        try:
            return rpc._responses.encode(response)
        except EncodeError:
            if (context := _serving.get(None)) is not None:
                context.set_code(grpc.StatusCode.INTERNAL)
            # grpcio sends this text to the client, who should not see the cause.
            raise RuntimeError("Failed to serialize response!") from None

    return (stream if rpc._shape.endswith("stream") else unary), encode


@contextlib.asynccontextmanager
async def _answering(context: AsyncContext) -> AsyncIterator[None]:
    _serving.set(context)
    try:
        yield
    except _Unimplemented:
        await context.abort(grpc.StatusCode.UNIMPLEMENTED, _NOT_IMPLEMENTED)
