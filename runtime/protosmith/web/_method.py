"""Running one method of a servicer, whatever protocol the call came by."""

from __future__ import annotations

import asyncio
import contextvars
import dataclasses
import functools
import inspect
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from concurrent.futures import Executor
from typing import Any

import grpc
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.request import RequestContext

from .._core import DecodeError, EncodeError
from .._messages import Message
from .._openapi import for_clients
from ..grpc import Servicer, StatusError
from ..grpc._rpc import Rpc, Stub, file_of
from ..grpc._server import BaseServicer, method_of, request_check
from ..reflect._descriptors import file_descriptor
from ._context import EOF, AsyncContext, BlockingContext, Call, Requests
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
    """What `app` was given."""

    validate: bool
    max_body: int
    executor: Executor
    # The keywords of `from_json` and `to_json`. With none, those take their short way.
    reading: dict[str, Any]
    writing: dict[str, Any]


def unreadable(error: DecodeError, cls: type[Message]) -> Failure:
    return malformed(for_clients(str(error), cls))


def unwritable(error: EncodeError, subject: str = "a response") -> Failure:
    log.error("cannot encode %s: %s", subject, error)
    reason = "Failed to serialize response!"
    return Failure(StatusError(grpc.StatusCode.INTERNAL, reason))


class Method:
    """`unary` and `stream` raise every failure as a ConnectError that is fit to send."""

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
        self._function = method_of(servicer, rpc)
        self._invoke: Callable[[Any, Any], Any] = self._function
        self._context: type[Call] = AsyncContext
        if isinstance(servicer, Servicer):
            self._invoke, self._context = self._in_thread, BlockingContext
        elif self.gives_stream:
            self._invoke = self._write_all

    async def unary(self, request: Any, http: _Http, call: Call | None = None) -> Any:
        """The method's one response, from a request or an async iterator of them."""
        call = call or self._context(http)
        pump = response = None
        try:
            if self.takes_stream:
                call._inbox = asyncio.Queue(1)
                pump = asyncio.create_task(self._pump(request, call._inbox))
                request = Requests(call)
            elif self.check is not None:
                self.check(request)
            response = await self._invoke(request, call)
        except asyncio.CancelledError:
            call._is_cancelled = True
            raise
        except Exception as error:
            call._fail(call._failure or self._status_for(error, call))
        finally:
            call._end()
            if pump is not None:
                await _stop(pump)
        if call._code is not None and (status := call._failure or call._status()):
            raise Failure(status)
        if isinstance(response, self.response) or self.gives_stream:
            return response
        return self._checked(response)

    async def stream(self, request: Any, http: _Http) -> AsyncGenerator[Any]:
        """The method's responses. It runs as a task, since it may call `write`."""
        call = self._context(http)
        outbox = call._outbox = asyncio.Queue()
        task = asyncio.create_task(self.unary(request, http, call))
        task.add_done_callback(lambda _: outbox.put_nowait(EOF))
        try:
            while (response := await outbox.get()) is not EOF:
                yield self._checked(response)
                outbox.task_done()
            await task
        finally:
            await _stop(task)

    def _checked(self, response: Any) -> Any:
        try:
            return self.rpc._responses.of_right_type(response)
        except EncodeError as error:
            raise unwritable(error, f"a response of {self.rpc._path}") from None

    def _status_for(self, error: Exception, call: Call) -> StatusError:
        if isinstance(error, StatusError):
            return error
        log.error("%s failed", self.rpc._path, exc_info=error)
        reason = "Exception calling application"
        return call._status() or StatusError(grpc.StatusCode.UNKNOWN, reason)

    async def _pump(
        self, requests: AsyncIterator[Any], inbox: asyncio.Queue[Any]
    ) -> None:
        """The only reader of the body, so that the call's end can always stop it."""
        last = EOF
        try:
            async for request in requests:
                if self.check is not None:
                    self.check(request)
                await inbox.put(request)
        except StatusError as error:
            last = error
        except ConnectError as error:
            last = status_of(error)
        except Exception:
            log.exception("cannot read a request to %s", self.rpc._path)
            last = StatusError(grpc.StatusCode.INTERNAL, "Failed to read request!")
        await inbox.put(last)

    async def _write_all(self, request: Any, call: Call) -> None:
        responses = self._function(request, call)
        if inspect.isawaitable(responses):
            await responses
            return
        try:
            async for response in responses:
                await call._write(response)
        finally:
            if inspect.isasyncgen(responses):
                await responses.aclose()

    def _in_thread(self, request: Any, call: BlockingContext) -> asyncio.Future[Any]:
        job = functools.partial(self._blocking, request, call)
        run = contextvars.copy_context().run
        return call._loop.run_in_executor(self.settings.executor, run, job)

    def _blocking(self, request: Any, call: BlockingContext) -> Any:
        """A stream keeps one thread throughout, as it does under grpcio."""
        try:
            result = self._function(request, call)
        except StopIteration as error:
            # A future of asyncio cannot hold it, and would never finish.
            raise RuntimeError("the method raised StopIteration") from error
        if not self.gives_stream:
            return result
        try:
            for response in result:
                call._on_loop(functools.partial(call._write, response))
        finally:
            if inspect.isgenerator(result):
                result.close()


async def _stop(task: asyncio.Task[Any]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
