"""A `grpc.aio.Channel` that speaks Connect."""

from __future__ import annotations

import asyncio
import weakref
from collections.abc import AsyncIterable, AsyncIterator, Generator
from typing import Any, Self

import grpc
import pyqwest

from ._context import EOF
from ._exchange import WINDOW, Exchange, Options, Outcome, Procedure, Server, for_shape
from ._wire import DEFAULT_MAX_BODY, log


def async_channel(
    url: str,
    *,
    max_body: int = DEFAULT_MAX_BODY,
    http_client: pyqwest.Client | None = None,
) -> grpc.aio.Channel:
    """Return a channel on which a generated `FooAsyncClient` calls a Connect server.

    Args:
        url, max_body, http_client: As for `channel`.
    """
    return _Channel(Server(url, max_body, http_client))


class _Channel(grpc.aio.Channel):
    unary_unary = for_shape("unary_unary")
    unary_stream = for_shape("unary_stream")
    stream_unary = for_shape("stream_unary")
    stream_stream = for_shape("stream_stream")

    def __init__(self, server: Server) -> None:
        self._server = server
        self._closed = asyncio.Event()

    def _callable(self, procedure: Procedure) -> _Callable:
        return _Callable(self._server, procedure)

    async def close(self, grace: float | None = None) -> None:
        self._server.is_closed = True
        if grace and (running := self._server.exchanges):
            outcomes = [asyncio.wrap_future(each.outcome) for each in running]
            await asyncio.wait(outcomes, timeout=grace)
        self._server.close()
        self._closed.set()

    def get_state(self, try_to_connect: bool = False) -> grpc.ChannelConnectivity:
        # Connections are made as calls need them.
        states = grpc.ChannelConnectivity
        return states.SHUTDOWN if self._closed.is_set() else states.READY

    async def wait_for_state_change(
        self, last_observed_state: grpc.ChannelConnectivity
    ) -> None:
        if last_observed_state is self.get_state():
            await self._closed.wait()

    async def channel_ready(self) -> None:
        pass

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()


class _Callable:
    # With none, the generated client hands over its request already encoded.
    _interceptors = ()

    def __init__(self, server: Server, procedure: Procedure) -> None:
        self._server = server
        self._procedure = procedure

    def __call__(self, request: Any = None, **options: Any) -> _Call:
        procedure, loop = self._procedure, asyncio.get_running_loop()
        queues = asyncio.Queue[Any](), asyncio.Semaphore(WINDOW)
        exchange = Exchange(
            self._server, procedure, request, Options(**options), loop, *queues
        )
        if procedure.takes_stream and request is not None:
            sending = loop.create_task(_send_all(exchange, request))
            exchange.outcome.add_done_callback(lambda _: sending.cancel())
        return _Call(exchange)


async def _send(exchange: Exchange, request: Any) -> bool:
    await exchange.room.acquire()
    return exchange.send(request)


async def _send_all(exchange: Exchange, requests: Any) -> None:
    try:
        if isinstance(requests, AsyncIterable):
            async for request in requests:
                await _send(exchange, request)
        else:
            for request in requests:
                if not await _send(exchange, request):
                    return
        await _send(exchange, EOF)
    except Exception:
        log.exception("cannot send a stream of requests")
        exchange.cancel()


class _Call(grpc.aio.Call):
    def __init__(self, exchange: Exchange) -> None:
        self._exchange = exchange
        self._is_writing = True
        if exchange.procedure.gives_stream:
            weakref.finalize(self, exchange.cancel).atexit = False

    async def _outcome(self) -> Outcome:
        return await asyncio.wrap_future(self._exchange.outcome)

    async def _result(self) -> Any:
        try:
            outcome = await self._outcome()
        finally:
            # It is still running only if the waiting task was cancelled.
            self.cancel()
        if outcome.is_cancelled:
            raise asyncio.CancelledError
        if outcome.code is grpc.StatusCode.OK:
            return outcome.response
        initial, trailing = (
            await self.initial_metadata(),
            await self.trailing_metadata(),
        )
        raise grpc.aio.AioRpcError(
            outcome.code, initial, trailing, outcome.details, None
        )

    def __await__(self) -> Generator[Any, None, Any]:
        return self._result().__await__()

    async def __aiter__(self) -> AsyncIterator[Any]:
        while (response := await self.read()) is not EOF:
            yield response

    async def read(self) -> Any:
        try:
            response = self._exchange.taken(await self._exchange.responses.get())
        except asyncio.CancelledError:
            self.cancel()
            raise
        if response is EOF:
            await self._result()
        return response

    async def write(self, request: Any) -> None:
        if not (self._is_writing and await _send(self._exchange, request)):
            raise asyncio.InvalidStateError("the stream of requests has ended")

    async def done_writing(self) -> None:
        if self._is_writing:
            self._is_writing = False
            await _send(self._exchange, EOF)

    async def initial_metadata(self) -> grpc.aio.Metadata:
        metadata = await asyncio.wrap_future(self._exchange.initial_metadata)
        return grpc.aio.Metadata(*metadata)

    async def trailing_metadata(self) -> grpc.aio.Metadata:
        return grpc.aio.Metadata(*(await self._outcome()).trailers)

    async def code(self) -> grpc.StatusCode:
        return (await self._outcome()).code

    async def details(self) -> str:
        return (await self._outcome()).details

    async def wait_for_connection(self) -> None:
        # A server may not answer before it has a request, so this must not wait then.
        if not self._exchange.procedure.takes_stream:
            await self.initial_metadata()
        if self.done():
            await self._result()

    def time_remaining(self) -> float | None:
        return self._exchange.time_remaining()

    def cancel(self) -> bool:
        return self._exchange.cancel()

    def cancelled(self) -> bool:
        return self.done() and self._exchange.outcome.result().is_cancelled

    def done(self) -> bool:
        return self._exchange.outcome.done()

    def add_done_callback(self, callback: Any) -> None:
        self._exchange.outcome.add_done_callback(lambda _: callback(self))
