"""Keeping what may block off the event loop."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import threading
from collections.abc import AsyncGenerator, Awaitable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any, Self

from ._context import EOF

_Function = Callable[..., Any]
_NAME = "protosmith.web"
_UNARY_THREADS = 40
_WAITING_THREADS = 1000


class Threads:
    """A stream holds its thread while the client idles, so streams have their own.

    So do callbacks, which a method may be waiting for. Threads start when needed.
    """

    def __init__(self, executor: Executor | None) -> None:
        self.unary = executor or ThreadPoolExecutor(_UNARY_THREADS, _NAME)
        self.streams = executor or ThreadPoolExecutor(_WAITING_THREADS, _NAME)
        self.callbacks = ThreadPoolExecutor(_WAITING_THREADS, _NAME)


def in_thread(
    executor: Executor, context: contextvars.Context, function: _Function, *given: Any
) -> asyncio.Future[Any]:
    loop = asyncio.get_running_loop()
    return loop.run_in_executor(executor, context.run, _called, function, given)


def _called(function: _Function, given: tuple[Any, ...]) -> Any:
    try:
        return function(*given)
    except StopIteration as error:
        # A future of asyncio cannot hold it, and would never finish.
        raise RuntimeError("the method raised StopIteration") from error


async def responses_of(result: Any) -> AsyncGenerator[Any]:
    """What an async method yields. One that calls `write` yields nothing."""
    if inspect.isawaitable(result):
        await result
        return
    try:
        async for response in result:
            yield response
    finally:
        if inspect.isasyncgen(result):
            await result.aclose()


def _is_async(function: _Function) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def made_async(
    function: _Function, takes_stream: bool, gives_stream: bool, threads: Threads
) -> _Function:
    """A plain `def` among async methods runs on a thread, as it does under grpc.aio.

    It may turn out to return a coroutine or an async iterator, which the loop runs.
    """
    if _is_async(inspect.unwrap(function, stop=_is_async)):
        return function

    def arguments(request: Any, context: Any) -> tuple[Any, Any]:
        context._expect_threads(threads.callbacks)
        request = _RequestsOffLoop(request, context) if takes_stream else request
        return request, _ContextOffLoop(context)

    async def unary(request: Any, context: Any) -> Any:
        executor = threads.streams if takes_stream else threads.unary
        given = arguments(request, context)
        result = await in_thread(executor, contextvars.copy_context(), function, *given)
        return await result if inspect.isawaitable(result) else result

    async def stream(request: Any, context: Any) -> AsyncGenerator[Any]:
        # One thread throughout, for what is bound to a thread, such as a cursor.
        thread, variables = ThreadPoolExecutor(1, _NAME), contextvars.copy_context()
        result = None
        try:
            given = arguments(request, context)
            result = await in_thread(thread, variables, function, *given)
            if inspect.isawaitable(result) or hasattr(result, "__aiter__"):
                async with contextlib.aclosing(responses_of(result)) as responses:
                    async for response in responses:
                        yield response
            elif result is not None:
                step = next, iter(result), EOF
                while (each := await in_thread(thread, variables, *step)) is not EOF:
                    yield each
        finally:
            if inspect.isgenerator(result):
                thread.submit(variables.run, result.close)
            thread.shutdown(wait=False)

    return stream if gives_stream else unary


class _ContextOffLoop:
    """An async context whose coroutines are waited for, when a thread calls them."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self._loop_thread = threading.get_ident()

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._context, name)
        if threading.get_ident() == self._loop_thread or not _is_async(found):
            return found
        return lambda *a, **k: self._context._on_loop(lambda: found(*a, **k))

    def is_active(self) -> bool:
        return not self._context.done()

    def add_callback(self, callback: Callable[[], object]) -> bool:
        return bool(self._context._call_back_in_thread(callback))


class _RequestsOffLoop:
    def __init__(self, requests: Any, context: Any) -> None:
        self._requests = aiter(requests)
        self._context = context

    def __iter__(self) -> Self:
        return self

    def __aiter__(self) -> Self:
        return self

    def __anext__(self) -> Awaitable[Any]:
        return self._requests.__anext__()  # type: ignore[no-any-return]

    def __next__(self) -> Any:
        async def step() -> Any:
            return await anext(self._requests, EOF)

        if (request := self._context._on_loop(step)) is EOF:
            raise StopIteration
        return request
