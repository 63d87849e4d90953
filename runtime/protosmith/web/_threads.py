"""Keeping what may block off the event loop."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import AsyncGenerator, AsyncIterable, Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import Any

from ..grpc._aio_contexts import EOF, Proxy, Requests, ThreadContext, Threads
from ..grpc._handlers import is_async

_Function = Callable[..., Any]
_NAME = "protosmith.web"
_UNARY_THREADS = 40
_WAITING_THREADS = 1000


class Pools:
    """A stream holds its thread while the client idles, so streams have their own.

    So do callbacks, which a method may be waiting for. Threads start when needed.
    """

    def __init__(self, executor: Executor | None) -> None:
        self.unary = executor or ThreadPoolExecutor(_UNARY_THREADS, _NAME)
        self.streams = executor or ThreadPoolExecutor(_WAITING_THREADS, _NAME)
        self.callbacks = ThreadPoolExecutor(_WAITING_THREADS, _NAME)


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


def made_async(
    function: _Function, takes_stream: bool, gives_stream: bool, pools: Pools
) -> _Function:
    """A plain `def` among async methods runs on a thread, as it does under grpc.aio.

    It may turn out to return a coroutine or an async iterator, which the loop runs.
    """
    if is_async(inspect.unwrap(function, stop=is_async)):
        return function

    def arguments(request: Any, context: Any) -> tuple[Any, Any]:
        if not takes_stream:
            return request, ThreadContext(context)
        context = ThreadContext(_Upload(context, request))
        return Requests(context), context

    async def unary(request: Any, context: Any) -> Any:
        threads = Threads(pools.streams if takes_stream else pools.unary)
        result = await threads.run(function, *arguments(request, context))
        return await result if inspect.isawaitable(result) else result

    async def stream(request: Any, context: Any) -> AsyncGenerator[Any]:
        threads, result = Threads(None), None
        try:
            given = result = await threads.run(function, *arguments(request, context))
            if not inspect.isawaitable(given) and not isinstance(given, AsyncIterable):
                given = threads.each(() if given is None else given)
            async with contextlib.aclosing(responses_of(given)) as responses:
                async for response in responses:
                    yield response
        finally:
            threads.close(result)

    return stream if gives_stream else unary


class _Upload(Proxy):
    def __init__(self, context: Any, requests: AsyncIterable[Any]) -> None:
        super().__init__(context)
        self._requests = aiter(requests)

    async def _next(self) -> Any:
        return await anext(self._requests, EOF)
