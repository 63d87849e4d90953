"""The contexts that servicers know from grpcio, over a request of HTTP."""

from __future__ import annotations

import asyncio
import concurrent.futures
import contextlib
import contextvars
import functools
from collections.abc import AsyncIterable, Awaitable, Callable, Coroutine, Iterable
from typing import Any, NoReturn, Self

import grpc
from connectrpc.request import RequestContext

from .._core import DecodeError
from ..grpc import StatusError
from ..grpc._aio_contexts import Requests
from ..grpc._status import CODES, details_in
from ._wire import log, to_headers, to_metadata

EOF: Any = grpc.aio.EOF
# What grpcio's blocking context gives for a call with no deadline.
_FOREVER = float(2**63)

# Sends a response's headers ahead of its first message.
Announce = Callable[[RequestContext[Any, Any]], Awaitable[None]]


class Call:
    """What both kinds of context share. Most calls set nothing, hence the defaults."""

    _code: grpc.StatusCode | None = None
    _details: str | None = None
    _trailing: tuple[Any, ...] = ()
    _trailers: Iterable[tuple[str, str]] = ()
    _callbacks: tuple[Callable[[], object], ...] = ()
    # A status that stands whatever the method does next.
    _failure: StatusError | None = None
    # Why the one request could not be parsed, while the interceptors have their say.
    _unreadable: StatusError | None = None
    # Why a stream of requests stopped short.
    _broken: StatusError | None = None
    _check: Callable[[Any], None] | None = None
    _has_begun = False
    _has_ended = False
    _is_cancelled = False
    # A stream's requests end with EOF or a StatusError.
    _inbox: asyncio.Queue[Any] | None = None
    _outbox: asyncio.Queue[Any] | None = None

    def __init__(
        self, http: RequestContext[Any, Any], announce: Announce | None
    ) -> None:
        self._http = http
        self._announce = announce

    def invocation_metadata(self) -> Any:
        return to_metadata(self._http.request_headers.allitems())

    def peer(self) -> str:
        host, _, port = (self._http.client_address or "").rpartition(":")
        if not host:
            return "unknown"
        return f"ipv6:[{host}]:{port}" if ":" in host else f"ipv4:{host}:{port}"

    def peer_identities(self) -> None:
        return None

    def peer_identity_key(self) -> None:
        return None

    def auth_context(self) -> dict[str, Any]:
        return {}

    def set_compression(self, compression: grpc.Compression) -> None:
        """The client's headers decide that."""

    def disable_next_message_compression(self) -> None:
        """The client's headers decide that."""

    def set_trailing_metadata(self, trailing_metadata: Any) -> None:
        metadata = tuple(trailing_metadata or ())
        self._trailing, self._trailers = metadata, to_headers(metadata)

    def trailing_metadata(self) -> Any:
        return self._trailing

    def set_code(self, code: grpc.StatusCode) -> None:
        self._code = CODES[code] if isinstance(code, int) else code

    def code(self) -> Any:
        return self._code

    def set_details(self, details: str | bytes) -> None:
        is_bytes = isinstance(details, bytes)
        self._details = details.decode(errors="replace") if is_bytes else details  # type: ignore[union-attr, assignment]

    def _seconds_left(self) -> float | None:
        left = self._http.timeout_ms
        return None if left is None else max(left / 1000, 0)

    async def _begin(self, metadata: Any) -> None:
        if self._has_begun:
            raise ValueError("Initial metadata no longer allowed!")
        for key, value in to_headers(metadata):
            self._http.response_headers.add(key, value)
        self._has_begun = True
        if self._announce is not None and not self._has_ended:
            await self._announce(self._http)

    def _status(self) -> StatusError | None:
        """The failure that the method has set piece by piece, if any."""
        if self._code is None or self._code is grpc.StatusCode.OK:
            return None
        details = []
        with contextlib.suppress(DecodeError):
            details = details_in(self._trailing)
        return StatusError(self._code, self._details or "", details)

    def _abort(self, code: grpc.StatusCode, details: str) -> StatusError:
        self.set_code(code)
        self.set_details(details)
        return self._fail(self._status() or StatusError(grpc.StatusCode.UNKNOWN, ""))

    def _fail(self, status: StatusError) -> StatusError:
        self._failure = self._failure or status
        self._code, self._details = self._failure.code, self._failure.message
        return status

    async def _next(self) -> Any:
        if self._inbox is None:
            return EOF
        if self._broken is not None:
            raise self._broken
        if self._has_ended and self._inbox.empty():
            raise cancelled()
        request = await self._inbox.get()
        if request is EOF or isinstance(request, StatusError):
            # For whoever reads next.
            self._inbox.put_nowait(request)
            if request is not EOF:
                raise request if self._has_ended else self._fail(request)
        return request

    def _stream_of(self, *items: Any) -> Requests:
        """Requests that are all there, with their end."""
        self._inbox = asyncio.Queue()
        for item in items:
            self._inbox.put_nowait(item)
        return Requests(self)

    def _checked(self, request: Any) -> Any:
        """A request of a stream. A bad one fails the call, even if that is caught."""
        if self._check is not None and request is not EOF:
            try:
                self._check(request)
            except StatusError as error:
                self._broken = self._fail(error)
                raise
        return request

    async def _write(self, response: Any) -> None:
        if self._outbox is None or self._has_ended or self._failure is not None:
            raise grpc.aio.UsageError("this call has no stream open for responses")
        self._has_begun = True
        self._outbox.put_nowait(response)
        # Until it is sent, since the method may change the message next.
        await self._outbox.join()

    def _end(self) -> None:
        self._has_ended = True
        for key, value in self._trailers:
            self._http.response_trailers.add(key, value)
        if self._inbox is not None and self._inbox.empty():
            # For a reader that outlives the call, such as a thread.
            self._inbox.put_nowait(cancelled())
        if self._callbacks:
            self._call_back()

    def _call_back(self) -> None:
        for callback in self._callbacks:
            try:
                callback()
            except Exception:
                log.exception("a callback failed at the end of a call")


def cancelled() -> StatusError:
    return StatusError(grpc.StatusCode.CANCELLED, "Cancelled by the server")


class AsyncContext(Call, grpc.aio.ServicerContext[Any, Any]):
    async def read(self) -> Any:
        return self._checked(await self._next())

    async def write(self, message: Any) -> None:
        await self._write(message)

    async def send_initial_metadata(self, initial_metadata: Any) -> None:
        await self._begin(initial_metadata)

    async def abort(
        self, code: grpc.StatusCode, details: str = "", trailing_metadata: Any = ()
    ) -> NoReturn:
        if trailing_metadata:
            self.set_trailing_metadata(trailing_metadata)
        self._abort(code, details or self.details())
        raise grpc.aio.AbortError("Locally aborted.")

    async def abort_with_status(self, status: grpc.Status) -> NoReturn:
        await self.abort(status.code, status.details, status.trailing_metadata)

    def details(self) -> str:
        return self._details or ""

    def time_remaining(self) -> Any:
        return self._seconds_left()

    def add_done_callback(self, callback: Any) -> None:
        self._callbacks += (functools.partial(callback, self),)

    def cancelled(self) -> bool:
        return self._is_cancelled

    def done(self) -> bool:
        return self._has_ended


class BlockingContext(Call, grpc.ServicerContext):
    def __init__(
        self,
        http: RequestContext[Any, Any],
        announce: Announce | None,
        callback_pool: concurrent.futures.Executor,
    ) -> None:
        super().__init__(http, announce)
        self._callback_pool = callback_pool
        self._loop = asyncio.get_running_loop()
        self._waits: set[concurrent.futures.Future[Any]] = set()

    def send_initial_metadata(self, initial_metadata: Any) -> None:
        self._wait(functools.partial(self._begin, initial_metadata))

    def abort(self, code: grpc.StatusCode, details: str) -> NoReturn:
        raise self._abort(code, details)

    def abort_with_status(self, status: grpc.Status) -> NoReturn:
        self.set_trailing_metadata(status.trailing_metadata)
        self.abort(status.code, status.details)

    def details(self) -> Any:
        return None if self._details is None else self._details.encode()

    def time_remaining(self) -> float:
        left = self._seconds_left()
        return _FOREVER if left is None else left

    def is_active(self) -> bool:
        return not self._has_ended and self._failure is None

    def cancel(self) -> bool:
        was_active = self.is_active()
        self._fail(cancelled())
        return was_active

    def add_callback(self, callback: Callable[[], object]) -> bool:
        self._callbacks += (callback,)
        return not self._has_ended

    def _call_back(self) -> None:
        self._callback_pool.submit(contextvars.copy_context().run, super()._call_back)

    def _wait(self, step: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
        """Wait on the method's thread. The end of the call raises grpc.RpcError."""
        if self._has_ended:
            raise grpc.RpcError()
        wait = asyncio.run_coroutine_threadsafe(step(), self._loop)
        self._waits.add(wait)
        try:
            if self._has_ended:
                wait.cancel()
            return wait.result()
        except concurrent.futures.CancelledError:
            raise grpc.RpcError() from None
        finally:
            self._waits.discard(wait)

    def _end(self) -> None:
        super()._end()
        for wait in self._waits.copy():
            wait.cancel()


class CheckedRequests:
    """Not a generator, which would seem to end well after it has raised."""

    def __init__(self, requests: AsyncIterable[Any], call: Call) -> None:
        self._requests = aiter(requests)
        self._call = call

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        return self._call._checked(await anext(self._requests))
