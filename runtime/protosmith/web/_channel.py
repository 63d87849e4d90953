"""A `grpc.Channel` that speaks Connect. Its calls run on a thread of its own."""

from __future__ import annotations

import asyncio
import os
import queue
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any, Self

import grpc
import pyqwest

from ._context import EOF
from ._exchange import WINDOW, Exchange, Options, Outcome, Procedure, Server, for_shape
from ._wire import DEFAULT_MAX_BODY, log


def channel(
    url: str,
    *,
    max_body: int = DEFAULT_MAX_BODY,
    http_client: pyqwest.Client | None = None,
) -> grpc.Channel:
    """Return a channel on which a generated `FooClient` calls a Connect server.

    Args:
        url: The server's base URL.
        max_body: The most bytes in one response.
        http_client: A client with your HTTP settings, such as certificates.
    """
    return _Channel(Server(url, max_body, http_client))


class _Worker:
    """An event loop, and the thread that runs it."""

    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self._closed = asyncio.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._closed.wait())

    def stop(self) -> None:
        self.loop.call_soon_threadsafe(self._closed.set)
        if self._thread is not threading.current_thread():
            self._thread.join()


def _close(server: Server, workers: dict[int, _Worker]) -> None:
    server.close()
    if worker := workers.get(os.getpid()):
        worker.stop()


class _Channel(grpc.Channel):
    unary_unary = for_shape("unary_unary")
    unary_stream = for_shape("unary_stream")
    stream_unary = for_shape("stream_unary")
    stream_stream = for_shape("stream_stream")

    def __init__(self, server: Server) -> None:
        self._server = server
        # By process, since a fork copies no thread.
        self._workers: dict[int, _Worker] = {}
        self._close = weakref.finalize(self, _close, server, self._workers)

    def _loop(self) -> asyncio.AbstractEventLoop:
        self._server.require_open()
        if (process := os.getpid()) not in self._workers:
            worker = _Worker()
            if self._workers.setdefault(process, worker) is not worker:
                worker.stop()
        return self._workers[process].loop

    def _callable(self, procedure: Procedure) -> _Callable:
        return _Callable(self, procedure)

    def subscribe(self, callback: Any, try_to_connect: bool = False) -> None:
        # Connections are made as calls need them.
        callback(grpc.ChannelConnectivity.READY)

    def unsubscribe(self, callback: Any) -> None:
        pass

    def close(self) -> None:
        self._close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Callable:
    def __init__(self, channel: _Channel, procedure: Procedure) -> None:
        self._channel = channel
        self._procedure = procedure

    def future(self, request: Any, *ordered: Any, **named: Any) -> _Call:
        return _Call(
            self._channel, self._procedure, request, Options(*ordered, **named)
        )

    def with_call(self, request: Any, *ordered: Any, **named: Any) -> tuple[Any, _Call]:
        call = self.future(request, *ordered, **named)
        try:
            if call.code() is grpc.StatusCode.OK:
                return call.result(), call
            raise call
        finally:
            # It is still running only after an interrupt.
            call.cancel()

    def __call__(self, request: Any, *ordered: Any, **named: Any) -> Any:
        if self._procedure.gives_stream:
            return self.future(request, *ordered, **named)
        return self.with_call(request, *ordered, **named)[0]


def _send_all(exchange: Exchange, requests: Iterator[Any]) -> None:
    try:
        while exchange.room.acquire():
            request = next(requests, EOF)
            if not exchange.send(request) or request is EOF:
                return
    except Exception:
        log.exception("cannot send a stream of requests")
        exchange.stop(grpc.StatusCode.UNKNOWN, "Exception iterating requests!")


class _Call(grpc.RpcError, grpc.Call, grpc.Future):  # type: ignore[type-arg]
    """As in grpcio, one object is the future, the stream of responses and the error."""

    def __init__(
        self, channel: _Channel, procedure: Procedure, request: Any, options: Options
    ) -> None:
        self._channel = channel
        queues = queue.SimpleQueue[Any](), threading.Semaphore(WINDOW)
        exchange = self._exchange = Exchange(
            channel._server, procedure, request, options, channel._loop(), *queues
        )
        if procedure.takes_stream:
            sending = exchange, request
            threading.Thread(target=_send_all, args=sending, daemon=True).start()
        if procedure.gives_stream:
            weakref.finalize(self, exchange.cancel)

    def _outcome(self, timeout: float | None = None) -> Outcome:
        try:
            return self._exchange.outcome.result(timeout)
        except TimeoutError:
            raise grpc.FutureTimeoutError() from None

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        response = self._exchange.taken(self._exchange.responses.get())
        if response is not EOF:
            return response
        raise StopIteration if self.code() is grpc.StatusCode.OK else self

    def __str__(self) -> str:
        return f"{self.code().name}: {self.details()}" if self.done() else "running"

    def __repr__(self) -> str:
        return f"<Connect call, {self}>"

    def initial_metadata(self) -> Any:
        return self._exchange.initial_metadata.result()

    def trailing_metadata(self) -> Any:
        return self._outcome().trailers

    def code(self) -> grpc.StatusCode:
        return self._outcome().code

    def details(self) -> str:
        return self._outcome().details

    def time_remaining(self) -> Any:
        return self._exchange.time_remaining()

    def cancel(self) -> bool:
        return self._exchange.cancel()

    def cancelled(self) -> bool:
        return self.done() and self._outcome().is_cancelled

    def done(self) -> bool:
        return self._exchange.outcome.done()

    def running(self) -> bool:
        return not self.done()

    is_active = running

    def exception(self, timeout: float | None = None) -> Exception | None:
        outcome = self._outcome(timeout)
        if outcome.is_cancelled:
            raise grpc.FutureCancelledError()
        return None if outcome.code is grpc.StatusCode.OK else self

    def result(self, timeout: float | None = None) -> Any:
        if self.exception(timeout) is not None:
            raise self
        return self._outcome().response

    def traceback(self, timeout: float | None = None) -> Any:
        return self.exception(timeout) and self.__traceback__

    def add_done_callback(self, fn: Callable[[Any], object]) -> None:
        if self.done():
            fn(self)
            return
        # On the loop's thread, a callback that made a call would wait for ever.
        thread = threading.Thread(target=fn, args=(self,))
        self._exchange.outcome.add_done_callback(lambda _: thread.start())

    def add_callback(self, callback: Callable[[], object]) -> bool:
        if is_running := self.running():
            self.add_done_callback(lambda _: callback())
        return is_running
