"""Running one method of a servicer, whatever protocol the call came by."""

from __future__ import annotations

import asyncio
import contextlib
import dataclasses
import functools
import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from typing import Any

import grpc
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext

from .._core import DecodeError, EncodeError
from .._messages import Message, Registry
from .._openapi import for_clients
from ..grpc import Servicer, StatusError
from ..grpc._aio_contexts import Aborted, Requests, Threads
from ..grpc._faults import HIDDEN
from ..grpc._rpc import Rpc, Stub, file_of
from ..grpc._server import BaseServicer, method_of, request_check
from ..reflect._descriptors import file_descriptor
from ._context import (
    EOF,
    Announce,
    AsyncContext,
    BlockingContext,
    Call,
    CheckedRequests,
    cancelled,
)
from ._interceptors import Chain, check_kinds
from ._threads import Pools, made_async, responses_of
from ._wire import Failure, log, malformed, status_of

_Http = RequestContext[Any, Any]

STREAM_TYPES = {
    "unary_unary": StreamType.UNARY,
    "unary_stream": StreamType.SERVER_STREAM,
    "stream_unary": StreamType.CLIENT_STREAM,
    "stream_stream": StreamType.BIDI_STREAM,
}
# By the numbers of the option `idempotency_level`.
_LEVELS = {1: IdempotencyLevel.NO_SIDE_EFFECTS, 2: IdempotencyLevel.IDEMPOTENT}


@dataclasses.dataclass(frozen=True)
class Settings:
    """What `app` was given, for one service."""

    validate: bool
    max_body: int
    pools: Pools
    interceptors: tuple[Any, ...]
    registry: Registry
    # The keywords of `from_json` and `to_json`.
    reading: dict[str, Any]
    writing: dict[str, Any]


def unreadable(error: DecodeError, cls: type[Message]) -> Failure:
    return malformed(for_clients(str(error), cls))


def unwritable(error: EncodeError, subject: str = "a response") -> Failure:
    log.error("cannot encode %s: %s", subject, error)
    reason = "Failed to serialize response!"
    return Failure(StatusError(grpc.StatusCode.INTERNAL, reason))


class Method:
    """`unary` and `stream` raise every failure as a ConnectError that is fit to send.

    With interceptors, a request that could not be parsed is passed as its ConnectError.
    They may refuse the caller, who is then told that and nothing else.
    """

    def __init__(
        self,
        servicer: BaseServicer,
        stub: type[Stub],
        rpc: Rpc[Any, Any],
        settings: Settings,
    ) -> None:
        self.rpc = rpc
        self.stub = stub
        file = file_descriptor(file_of(stub))
        service = file.service(stub._service.rpartition(".")[2])
        self.declared = declared = service.method(rpc._name)
        self.settings = settings
        self.check = request_check(stub, rpc, settings.validate)
        self.takes_stream = declared.client_streaming
        self.gives_stream = declared.server_streaming
        self.request, self.response = rpc._types
        level = declared.options.idempotency_level or 0
        self.info = MethodInfo(
            name=declared.name,
            service_name=declared.service.full_name,
            input=self.request,
            output=self.response,
            idempotency_level=_LEVELS.get(level, IdempotencyLevel.UNKNOWN),
            stream_type=STREAM_TYPES[rpc._shape],
        )
        self._blocks = isinstance(servicer, Servicer)
        check_kinds(settings.interceptors, servicer, self._blocks)
        streams = self.takes_stream, self.gives_stream
        pools = settings.pools
        self._executor = pools.streams if any(streams) else pools.unary
        self._function = method_of(servicer, rpc)
        if not self._blocks:
            self._function = made_async(self._function, *streams, pools)
        self._run = self._function if self.check is None else self._with_rules
        if settings.interceptors:
            chain = Chain(
                settings.interceptors, rpc, self._function, self._admitted, pools
            )
            self._run = chain.blocking if self._blocks else chain.asynchronous
        self._invoke: Callable[[Any, Any], Any] = self._run
        if self._blocks:
            self._invoke = self._in_thread
        elif self.gives_stream:
            self._invoke = self._write_all

    def call(self, http: _Http, announce: Announce | None = None) -> Call:
        if self._blocks:
            return BlockingContext(http, announce, self.settings.pools.callbacks)
        return AsyncContext(http, announce)

    async def unary(self, request: Any, call: Call) -> Any:
        """The method's one response, from a request or an async iterator of them."""
        response = None
        try:
            if isinstance(request, ConnectError):
                await self._without_request(status_of(request), call)
            elif self.takes_stream:
                response = await self._with_upload(request, call)
            else:
                response = await self._invoke(request, call)
        except asyncio.CancelledError:
            call._is_cancelled = True
            if (task := asyncio.current_task()) is None or task.cancelling():
                raise
            # Only something that the method waited for was cancelled.
            call._fail(cancelled())
        except Exception as error:
            call._fail(call._failure or self._status_for(error, call))
        finally:
            call._end()
        if call._code is not None and (status := call._failure or call._status()):
            raise Failure(status)
        if isinstance(response, self.response) or self.gives_stream:
            return response
        return self._checked(response)

    async def stream(self, request: Any, call: Call) -> AsyncGenerator[Any]:
        """The method's responses. It runs as a task, since it may call `write`."""
        outbox = call._outbox = asyncio.Queue()
        task = asyncio.create_task(self.unary(request, call))
        task.add_done_callback(lambda _: outbox.put_nowait(EOF))
        try:
            while (response := await outbox.get()) is not EOF:
                yield self._checked(response)
                outbox.task_done()
            await task
        finally:
            await _stop(task)

    def _with_rules(self, request: Any, call: Call) -> Any:
        return self._function(self._admitted(request, call), call)

    def _admitted(self, request: Any, call: Call) -> Any:
        """What the method is given, once the interceptors have let the call through."""
        if call._unreadable is not None:
            raise call._unreadable
        if self.check is None:
            return request
        if not self.takes_stream:
            self.check(request)
            return request
        call._check = self.check
        if self._blocks:
            return map(call._checked, request)
        return CheckedRequests(request, call)

    def _checked(self, response: Any) -> Any:
        try:
            return self.rpc._responses.of_right_type(response)
        except EncodeError as error:
            raise unwritable(error, f"a response of {self.rpc._path}") from None

    def _status_for(self, error: Exception, call: Call) -> StatusError:
        if isinstance(error, Aborted):
            # Its details are in the trailers.
            return call._status() or error
        if isinstance(error, StatusError):
            return error
        log.error("%s failed", self.rpc._path, exc_info=error)
        reason = call._details or HIDDEN
        return call._status() or StatusError(grpc.StatusCode.UNKNOWN, reason)

    async def _without_request(self, reason: StatusError, call: Call) -> None:
        """The call fails, for that reason unless an interceptor gives its own."""
        call._unreadable = reason
        request = call._stream_of(reason) if self.takes_stream else self.request()
        await self._invoke(request, call)
        call._fail(call._status() or reason)

    async def _with_upload(self, requests: AsyncIterator[Any], call: Call) -> Any:
        limit, call._inbox = asyncio.timeout(None), asyncio.Queue(1)
        pump = asyncio.create_task(self._pump(requests, call, limit))
        try:
            async with limit:
                try:
                    return await self._invoke(Requests(call), call)
                finally:
                    pump.cancel()
        finally:
            await _stop(pump)

    async def _pump(
        self, requests: AsyncIterator[Any], call: Call, limit: asyncio.Timeout
    ) -> None:
        """The only reader of the body, so that the call's end can always stop it."""
        assert call._inbox is not None
        last = EOF
        try:
            async for request in requests:
                if isinstance(request, ConnectError):
                    raise request
                await call._inbox.put(request)
        except ConnectError as error:
            last = status_of(error)
        except Exception:
            log.exception("cannot read a request to %s", self.rpc._path)
            last = StatusError(grpc.StatusCode.INTERNAL, "Failed to read request!")
        if last is not EOF and last.code is grpc.StatusCode.CANCELLED:
            # The client has left, and the method may not be reading.
            call._is_cancelled = True
            call._fail(last)
            limit.reschedule(0)
        await call._inbox.put(last)

    async def _write_all(self, request: Any, call: Call) -> None:
        result = self._run(request, call)
        async with contextlib.aclosing(responses_of(result)) as responses:
            async for response in responses:
                await call._write(response)

    def _in_thread(self, request: Any, call: BlockingContext) -> Awaitable[Any]:
        job = self._write_all_blocking if self.gives_stream else self._run
        return Threads(self._executor).run(job, request, call)

    def _write_all_blocking(self, request: Any, call: BlockingContext) -> None:
        """A stream keeps one thread throughout, as it does under grpcio."""
        result = self._run(request, call)
        try:
            for response in result:
                call._wait(functools.partial(call._write, response))
        finally:
            if inspect.isgenerator(result):
                result.close()


async def _stop(task: asyncio.Task[Any]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
