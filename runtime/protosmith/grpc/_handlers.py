"""A servicer's method as grpcio calls it: with checked requests, and rich errors."""

from __future__ import annotations

import abc
import asyncio
import contextvars
import functools
import inspect
import time
import weakref
from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterator
from concurrent.futures import Executor
from typing import Any, NoReturn

import grpc

from .._core import DecodeError, EncodeError
from ._aio_contexts import Aborted, Requests, ThreadContext, Threads, UploadContext
from ._faults import hidden, hide
from ._rpc import Rpc
from ._status import STATUS_KEY, StatusError, status_trailer

Check = Callable[[Any], None]
_Function = Callable[..., Any]

_NOTHING = object()
_UNSENT = "Failed to serialize response!"

# The call that the running task serves, for the codecs, which are not told.
_serving: contextvars.ContextVar[Any] = contextvars.ContextVar("serving", default=None)
# Whether that call had bytes that did not parse before it reached its handler.
_is_doomed = contextvars.ContextVar("is_doomed", default=False)
# The ids of the empty messages that stand for such bytes.
_placeholders: set[int] = set()


class _Unparsed(StatusError, grpc.RpcError):  # type: ignore[misc]
    """Also an RpcError: behind an interceptor, a cancelled stream may look the same."""

    def __init__(self) -> None:
        super().__init__(grpc.StatusCode.INTERNAL, "Exception deserializing request!")


class _Answered(BaseException):
    """Leaves a call whose status is sent. At an Exception grpcio would send another,
    and then wait for ever for it when the server stops."""


def _set_status(context: Any, error: StatusError) -> None:
    if not isinstance(error, Aborted):
        earlier: Any = context.trailing_metadata() or ()
        kept = [(key, value) for key, value in earlier if key != STATUS_KEY]
        trailer = status_trailer(error.code, error.message, error._packed)
        context.set_trailing_metadata((*kept, trailer))
    context.set_code(error.code)
    context.set_details(error.message)


def _await_news(requests: Iterator[Any]) -> None:
    """grpcio may show a broken stream as ended, a moment before it knows better."""
    if type(requests).__module__.startswith("grpc."):
        # The answer to another read queues behind that news.
        next(requests, None)
    else:
        # An interceptor's iterator has ended, and would not read again.
        time.sleep(0.01)


class _Handler(abc.ABC):
    def __init__(
        self, rpc: Rpc[Any, Any], method: _Function, check: Check | None
    ) -> None:
        self.rpc = rpc
        self.method = method
        self.check = check
        self.takes_stream = rpc._shape.startswith("stream")
        self.gives_stream = rpc._shape.endswith("stream")

    def for_grpcio(self) -> Any:
        behavior = functools.wraps(self.method)(self.behavior())
        handler_for = getattr(grpc, f"{self.rpc._shape}_rpc_method_handler")
        return handler_for(behavior, self.decode, self.encode)

    @abc.abstractmethod
    def behavior(self) -> _Function: ...

    def decode(self, data: bytes) -> Any:
        return self.rpc._requests.decode(data)

    def encode(self, response: Any) -> bytes:
        return self.rpc._responses.encode(response)


class BlockingHandler(_Handler):
    """For a blocking server."""

    def behavior(self) -> _Function:
        # `rest` is the callback of a method that grpcio calls `non_blocking`.
        def call(request: Any, context: Any, *rest: Any) -> Any:
            try:
                if self.takes_stream:
                    request = self._requests(request, context)
                elif self.check is not None:
                    self.check(request)
                result = self.method(request, context, *rest)
            except Exception as error:
                self._fail(context, error)
            if self.takes_stream:
                self._leave_if_answered(context)
            return self._responses(result, context) if self.gives_stream else result

        return call

    def _requests(self, requests: Iterator[Any], context: Any) -> Iterator[Any]:
        try:
            for request in requests:
                if self.check is not None:
                    self.check(request)
                yield request
            _await_news(requests)
            # At bytes that do not parse, it sends the status and ends the stream.
            if not context.is_active():
                raise _Unparsed
        except StatusError as error:
            # The call fails even if the method catches this.
            _set_status(context, error)
            raise

    def _responses(self, responses: Iterator[Any], context: Any) -> Iterator[Any]:
        try:
            for response in responses:
                # grpcio would take None for the stream's good end.
                yield _NOTHING if response is None else response
        except Exception as error:
            self._fail(context, error)
        finally:
            if inspect.isgenerator(responses):
                responses.close()
        self._leave_if_answered(context)

    def encode(self, response: Any) -> bytes:
        return self.rpc._responses.encode(None if response is _NOTHING else response)

    def _leave_if_answered(self, context: Any) -> None:
        if self.takes_stream and not context.is_active():
            if context.code() is grpc.StatusCode.INTERNAL:
                raise _Answered

    def _fail(self, context: Any, error: Exception) -> NoReturn:
        self._leave_if_answered(context)
        if isinstance(error, StatusError):
            _set_status(context, error)
            context.abort(error.code, error.message)
        hide(self.rpc._path, error, context)
        raise error


class AsyncHandler(_Handler):
    """For an async server. A plain `def` runs on a thread."""

    def __init__(
        self, rpc: Rpc[Any, Any], method: _Function, check: Check | None, pool: Executor
    ) -> None:
        super().__init__(rpc, method, check)
        self.pool = pool
        self.is_plain = not (is_async(method) or is_async(inspect.unwrap(method)))

    def behavior(self) -> _Function:
        """grpcio goes by how a function is declared, and these by what it returns."""

        async def unary(request: Any, context: Any) -> Any:
            threads = None
            try:
                request, given = self._arguments(request, context)
                if not self.is_plain:
                    return await self.method(request, given)
                threads = Threads(None if self.takes_stream else self.pool)
                response = await threads.run(self.method, request, given)
                return await response if inspect.isawaitable(response) else response
            except (Exception, asyncio.CancelledError) as error:
                raise await self._failure(context, error)  # noqa: B904
            finally:
                if threads:
                    threads.close()

        async def stream(request: Any, context: Any) -> AsyncIterator[Any]:
            threads = result = None
            try:
                request, given = self._arguments(request, context)
                if self.is_plain:
                    threads = Threads(None)
                    responses = result = await threads.run(self.method, request, given)
                else:
                    responses = self.method(request, given)
                if inspect.isawaitable(responses):
                    # It sends them with `context.write`.
                    await responses
                    return
                if threads and not isinstance(responses, AsyncIterable):
                    responses = threads.each(responses)
                async for response in responses:
                    yield response
            except (Exception, asyncio.CancelledError) as error:
                raise await self._failure(context, error)  # noqa: B904
            finally:
                if threads:
                    threads.close(result)

        return stream if self.gives_stream else unary

    def _arguments(self, request: Any, context: Any) -> tuple[Any, Any]:
        _serving.set(context)
        if _is_doomed.get():
            raise _Unparsed
        if self.takes_stream:
            admit = functools.partial(self._admitted, context)
            context = UploadContext(context, request, admit)
        else:
            self._admitted(context, request)
        if self.is_plain:
            context = ThreadContext(context)
        return Requests(context) if self.takes_stream else request, context

    def _admitted(self, context: Any, request: Any) -> Any:
        try:
            if _placeholders and id(request) in _placeholders:
                raise _Unparsed
            if self.check is not None:
                self.check(request)
        except StatusError as error:
            # The call fails even if the method catches this.
            _set_status(context, error)
            raise
        return request

    def decode(self, data: bytes) -> Any:
        try:
            return self.rpc._requests.decode(data)
        except DecodeError:
            if (context := _serving.get()) is not None:
                _set_status(context, error := _Unparsed())
                raise error from None
        # With no context to set a status on, grpcio would answer an error with UNKNOWN.
        # So an empty message passes the interceptors, and the handler ends the call.
        placeholder = self.rpc._types[0]()
        _placeholders.add(id(placeholder))
        weakref.finalize(placeholder, _placeholders.discard, id(placeholder))
        _is_doomed.set(True)
        return placeholder

    def encode(self, response: Any) -> bytes:
        if _is_doomed.get():
            # An interceptor, such as a cache, has answered the empty message itself.
            raise _Unparsed
        try:
            return self.rpc._responses.encode(response)
        except EncodeError:
            if (context := _serving.get()) is not None:
                context.set_code(grpc.StatusCode.INTERNAL)
                context.set_details(_UNSENT)
            # grpcio sends this text to the client, who should not see the cause.
            raise RuntimeError(_UNSENT) from None

    async def _failure(self, context: Any, error: BaseException) -> BaseException:
        if not isinstance(error, Exception):
            if (task := asyncio.current_task()) is None or task.cancelling():
                return error
            # Only something that the method awaited was cancelled. grpcio would be silent.
            error = StatusError(grpc.StatusCode.CANCELLED, "Cancelled by the server")
        if isinstance(error, StatusError):
            _set_status(context, error)
            await context.abort(error.code, error.message)
        return await hidden(self.rpc._path, error, context)


def is_async(method: _Function) -> bool:
    return inspect.iscoroutinefunction(method) or inspect.isasyncgenfunction(method)
