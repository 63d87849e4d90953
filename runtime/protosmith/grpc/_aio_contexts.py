"""What a method is given on an async server, where grpcio's own objects fall short."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import functools
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from typing import Any, Self

import grpc

from ._status import StatusError

EOF: Any = grpc.aio.EOF
# What grpcio's blocking context gives for a call with no deadline.
_FOREVER = float(2**63)
# Only an interceptor that ends a stream early can make a read past the end wait.
_LONGEST_LAST_READ = 1.0


class Aborted(StatusError):
    """From the `abort` of a blocking method, which has set its own trailers."""


class Proxy:
    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)


class UploadContext(Proxy):
    """The context of a stream of requests. `admit` sees each, however it is read."""

    def __init__(
        self, context: Any, requests: Any, admit: Callable[[Any], Any]
    ) -> None:
        super().__init__(context)
        self._requests, self._admit = requests, admit
        self._iterator: Any = None
        self._task: Any = asyncio.current_task()

    async def read(self) -> Any:
        return await self._checked(await self._context.read())

    async def _next(self) -> Any:
        self._iterator = self._iterator or aiter(self._requests)
        return await self._checked(await anext(self._iterator, EOF))

    async def _checked(self, request: Any) -> Any:
        if request is not EOF:
            return self._admit(request)
        # grpcio shows a broken stream as ended, and cancels the call a moment later.
        # The answer to another read queues behind that news.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_LAST_READ):
                await self._context.read()
        if self._task is not asyncio.current_task() and self._task.cancelling():
            raise asyncio.CancelledError
        return EOF


class Requests:
    def __init__(self, context: Any) -> None:
        self._context = context

    def __iter__(self) -> Self:
        return self

    def __aiter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        if (request := self._context._wait(self._context._next)) is EOF:
            raise StopIteration
        return request

    async def __anext__(self) -> Any:
        if (request := await self._context._next()) is EOF:
            raise StopAsyncIteration
        return request


class ThreadContext(Proxy):
    """The context of a plain `def`. On the loop it is async, for what that returns.

    grpcio's own lacks half the methods, and its `abort` lets the method carry on.
    """

    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self._loop = asyncio.get_running_loop()
        self._loop_thread = threading.get_ident()
        self._ended: Future[None] = Future()
        context.add_done_callback(lambda _: self._ended.set_result(None))

    def _is_on_loop(self) -> bool:
        return threading.get_ident() == self._loop_thread

    def _wait(self, step: Callable[[], Awaitable[Any]]) -> Any:
        """The end of the call raises grpc.RpcError, as on a blocking server."""

        async def run() -> Any:
            return await step()

        if self.is_active():
            with contextlib.suppress(CancelledError):
                return asyncio.run_coroutine_threadsafe(run(), self._loop).result()
        raise grpc.RpcError()

    def send_initial_metadata(self, initial_metadata: Any) -> Any:
        send = functools.partial(self._context.send_initial_metadata, initial_metadata)
        return send() if self._is_on_loop() else self._wait(send)

    def abort(
        self, code: grpc.StatusCode, details: str = "", trailing_metadata: Any = ()
    ) -> Any:
        if self._is_on_loop():
            return self._context.abort(code, details, trailing_metadata)
        if trailing_metadata:
            self._context.set_trailing_metadata(trailing_metadata)
        error = Aborted(code, details)
        # The call fails even if the method catches this.
        self._context.set_code(code)
        self._context.set_details(details)
        raise error

    def abort_with_status(self, status: grpc.Status) -> Any:
        return self.abort(status.code, status.details, status.trailing_metadata)

    def time_remaining(self) -> Any:
        left = self._context.time_remaining()
        return _FOREVER if left is None and not self._is_on_loop() else left

    def is_active(self) -> bool:
        return not self._ended.done()

    def add_callback(self, callback: Callable[[], object]) -> bool:
        # A thread of its own, since methods that wait for it may hold all the others.
        thread = threading.Thread(target=callback)
        if is_active := self.is_active():
            self._ended.add_done_callback(lambda _: thread.start())
        return is_active


class Threads:
    """Runs the steps of one call off the loop, with the call's context variables.

    A stream takes no pool. It keeps one thread of its own, so idle ones starve no call.
    """

    def __init__(self, pool: Executor | None) -> None:
        self._pool = pool
        self._executor = pool or ThreadPoolExecutor(1, "protosmith.grpc")
        self._variables = contextvars.copy_context()

    async def run(self, function: Callable[..., Any], *arguments: Any) -> Any:
        def step() -> Any:
            try:
                return self._variables.run(function, *arguments)
            except (StopIteration, SystemExit) as error:
                # With one a future would never finish, and the other stops the loop.
                name = type(error).__name__
                raise RuntimeError(f"the method raised {name}") from error

        return await asyncio.wrap_future(self._executor.submit(step))

    async def each(self, responses: Iterable[Any]) -> AsyncIterator[Any]:
        iterator = await self.run(iter, responses)
        while (response := await self.run(next, iterator, EOF)) is not EOF:
            yield response

    def close(self, responses: object = None) -> None:
        if inspect.isgenerator(responses):
            self._executor.submit(self._variables.run, responses.close)
        if self._pool is None:
            self._executor.shutdown(wait=False)
