"""One call to a Connect server, run on an event loop for a channel of either kind."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import math
import os
import random
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, InvalidStateError
from typing import Any, ClassVar, NamedTuple, cast

import grpc
import pyqwest
from connectrpc.client import ConnectClient, ResponseMetadata
from connectrpc.code import Code
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo
from connectrpc.request import Headers

from ..grpc import StatusError
from ..grpc._status import status_trailer
from ._context import EOF
from ._method import STREAM_TYPES
from ._wire import Gzip, status_of, to_headers, to_metadata

Coder = Callable[[Any], Any] | None

# How many messages of a stream may wait, each way.
WINDOW = 16
# The protocol's header holds ten digits of milliseconds.
_LONGEST_TIMEOUT = 9_999_999
# The seconds between a call's tries to connect, under `wait_for_ready`.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0

# The call that the running task makes, for `_Http`, which is not told.
_exchange: contextvars.ContextVar[Exchange] = contextvars.ContextVar("exchange")


class _Bytes:
    """A channel's user brings the serializers."""

    def name(self) -> str:
        return "proto"

    def encode(self, message: bytes) -> bytes:
        return message

    def decode(self, data: bytes | bytearray, message_class: type) -> bytes:
        return bytes(data)


class _Http:
    """What connectrpc uses of a pyqwest client. It shows a stream's headers at once."""

    # pyqwest starts its threads with the first client, and never again after a fork.
    _first_process: ClassVar[int | None] = None

    def __init__(self, given: pyqwest.Client | None) -> None:
        self._given = given
        self._default: pyqwest.Client | None = None

    def _client(self) -> pyqwest.Client:
        if self._given is not None:
            return self._given
        _Http._first_process = _Http._first_process or os.getpid()
        if _Http._first_process != os.getpid():
            raise ConnectError(
                Code.UNAVAILABLE,
                "this process was forked after a Connect call, which leaves it no HTTP "
                "client; make the first call after the fork, or spawn the process",
            )
        self._default = self._default or pyqwest.Client()
        return self._default

    def post(self, **request: Any) -> Any:
        return self._client().post(**request)

    @contextlib.asynccontextmanager
    async def stream(self, *ordered: Any, **named: Any) -> AsyncIterator[Any]:
        async with self._client().stream(*ordered, **named) as response:
            headers = response.headers.items()
            # `_run` reports a header that is not valid.
            with contextlib.suppress(StatusError):
                initial = [h for h in headers if not h[0].startswith("trailer-")]
                _exchange.get()._begin(to_metadata(initial))
            yield response


class Server:
    """Where a channel's calls go, and those that are under way."""

    def __init__(self, url: str, max_body: int, http: pyqwest.Client | None) -> None:
        if not url.startswith(("http://", "https://")):
            raise ValueError(
                f"the URL must start with http:// or https://, got {url!r}"
            )
        self.plain, self.compressing = (
            ConnectClient(
                url.rstrip("/"),
                codec=_Bytes(),
                accept_compression=[Gzip()],
                send_compression=compression,
                read_max_bytes=max_body,
                http_client=cast(pyqwest.Client, _Http(http)),
            )
            for compression in (None, Gzip())
        )
        self.exchanges: set[Exchange] = set()
        self.is_closed = False

    def require_open(self) -> None:
        if self.is_closed:
            raise ValueError("Cannot invoke RPC on closed channel!")

    def close(self) -> None:
        self.is_closed = True
        for exchange in self.exchanges.copy():
            exchange.stop(grpc.StatusCode.CANCELLED, "Channel closed!")


class Procedure:
    """One method of a server, as a channel's user describes it."""

    def __init__(self, shape: str, path: str, serialize: Coder, parse: Coder) -> None:
        _, service, name = path.split("/")
        self.takes_stream = shape.startswith("stream")
        self.gives_stream = shape.endswith("stream")
        self.serialize = serialize or bytes
        self.parse = parse or bytes
        self.info = MethodInfo(
            name=name,
            service_name=service,
            input=bytes,
            output=bytes,
            idempotency_level=IdempotencyLevel.UNKNOWN,
            stream_type=STREAM_TYPES[shape],
        )


def for_shape(shape: str) -> Callable[..., Any]:
    """A channel's method of this name, such as `unary_stream`."""

    def multicallable(
        self: Any,
        method: str,
        request_serializer: Coder = None,
        response_deserializer: Coder = None,
        _registered_method: bool = False,
    ) -> Any:
        coders = request_serializer, response_deserializer
        return self._callable(Procedure(shape, method, *coders))

    return multicallable


class Options(NamedTuple):
    """The arguments of a call after its request, in grpcio's order."""

    timeout: float | None = None
    metadata: Any = None
    credentials: object = None
    wait_for_ready: bool | None = None
    compression: grpc.Compression | None = None


class Outcome(NamedTuple):
    code: grpc.StatusCode
    details: str
    trailers: tuple[Any, ...] = ()
    response: Any = None
    # Whether this end cancelled the call.
    is_cancelled: bool = False


class Exchange:
    """Its public methods may be called on any thread.

    `responses` is a queue, which ends with EOF, and `room` a semaphore for requests.
    Both are of the caller's own kind: for threads, or for this loop.
    """

    def __init__(
        self,
        server: Server,
        procedure: Procedure,
        request: Any,
        options: Options,
        loop: asyncio.AbstractEventLoop,
        responses: Any,
        room: Any,
    ) -> None:
        server.require_open()
        if options.credentials is not None:
            raise ValueError(
                "a Connect call takes no credentials; send them as metadata"
            )
        self.procedure, self.responses, self.room = procedure, responses, room
        self._server, self._loop = server, loop
        self._headers = Headers(to_headers(options.metadata))
        is_gzip = options.compression is grpc.Compression.Gzip
        self._client = server.compressing if is_gzip else server.plain
        self._deadline = None
        if options.timeout is not None and options.timeout <= _LONGEST_TIMEOUT:
            self._deadline = loop.time() + options.timeout
        self._requests: asyncio.Queue[Any] = asyncio.Queue()
        self._unread = asyncio.Semaphore(WINDOW)
        self._may_wait = bool(options.wait_for_ready)
        if not procedure.takes_stream:
            self._request = procedure.serialize(request)
        self.initial_metadata: Future[tuple[Any, ...]] = Future()
        self.outcome: Future[Outcome] = Future()
        for future in (self.initial_metadata, self.outcome):
            # So that a task that waits for it cannot cancel it.
            future.set_running_or_notify_cancel()
        server.exchanges.add(self)
        self._on_loop(self._start)

    def time_remaining(self) -> float | None:
        if self._deadline is None:
            return None
        return max(self._deadline - self._loop.time(), 0)

    def send(self, request: Any) -> bool:
        """Queue a request or EOF, after acquiring `room`. False if the call is over."""
        if self.outcome.done():
            self.room.release()
            return False
        data = EOF if request is EOF else self.procedure.serialize(request)
        self._on_loop(self._requests.put_nowait, data)
        return True

    def taken(self, response: Any) -> Any:
        """Pass on what came from `responses`, and let the next one in."""
        if self.outcome.done() and self.outcome.result().is_cancelled:
            response = EOF
        if response is EOF:
            self.responses.put_nowait(EOF)
        else:
            self._on_loop(self._unread.release)
        return response

    def cancel(self) -> bool:
        return self.stop(grpc.StatusCode.CANCELLED, "Locally cancelled by application!")

    def stop(self, code: grpc.StatusCode, details: str) -> bool:
        is_cancelled = code is grpc.StatusCode.CANCELLED
        stopped = self._end(Outcome(code, details, is_cancelled=is_cancelled))
        if stopped:
            self._on_loop(lambda: self._task.cancel())
        return stopped

    def _on_loop(self, function: Callable[..., object], *arguments: Any) -> None:
        # A loop that is closed has no call left to tell.
        with contextlib.suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function, *arguments)

    def _end(self, outcome: Outcome) -> bool:
        """The first outcome stands."""
        self._begin(())
        try:
            self.outcome.set_result(outcome)
        except InvalidStateError:
            return False
        self._server.exchanges.discard(self)
        self.responses.put_nowait(EOF)
        self.room.release()
        return True

    def _begin(self, metadata: tuple[Any, ...]) -> None:
        with contextlib.suppress(InvalidStateError):
            self.initial_metadata.set_result(metadata)

    def _start(self) -> None:
        self._task = self._loop.create_task(self._run())
        self._task.add_done_callback(lambda _: self.cancel())
        if self._deadline is not None:
            late = grpc.StatusCode.DEADLINE_EXCEEDED, "Deadline Exceeded"
            timer = self._loop.call_at(self._deadline, self.stop, *late)
            self._task.add_done_callback(lambda _: timer.cancel())

    async def _outgoing(self) -> AsyncIterator[bytes]:
        while (data := await self._requests.get()) is not EOF:
            # Another try would lack this request.
            self._may_wait = False
            self.room.release()
            yield data
        self._may_wait = False

    async def _run(self) -> None:
        failure = response = None
        _exchange.set(self)
        with ResponseMetadata() as seen:
            try:
                response = await self._when_ready()
            except ConnectError as error:
                failure = status_of(error)
            except StatusError as error:
                failure = error
        try:
            self._begin(to_metadata(seen.headers.allitems()))
            trailers: Any = to_metadata(seen.trailers.allitems())
        except StatusError as error:
            failure, trailers = error, ()
        if failure is None:
            self._end(Outcome(grpc.StatusCode.OK, "", trailers, response))
            return
        if failure.details:
            trailers += (
                status_trailer(failure.code, failure.message, failure._packed),
            )
        self._end(Outcome(failure.code, failure.message, trailers))

    async def _when_ready(self) -> Any:
        pause = _FIRST_PAUSE
        while True:
            try:
                return await self._converse()
            except ConnectError as error:
                # pyqwest raises this only where it has sent nothing.
                is_unsent = isinstance(error.__cause__, ConnectionError)
                if not (self._may_wait and is_unsent) or self.initial_metadata.done():
                    raise
            await asyncio.sleep(pause * random.uniform(0.8, 1.2))
            pause = min(pause * 1.6, _LONGEST_PAUSE)

    async def _converse(self) -> Any:
        client, procedure, left = self._client, self.procedure, self.time_remaining()
        by_shape: list[list[Any]] = [
            [client.execute_unary, client.execute_server_stream],
            [client.execute_client_stream, client.execute_bidi_stream],
        ]
        call = by_shape[procedure.takes_stream][procedure.gives_stream](
            request=self._outgoing() if procedure.takes_stream else self._request,
            method=procedure.info,
            headers=self._headers,
            timeout_ms=None if left is None else math.ceil(left * 1000),
        )
        if not procedure.gives_stream:
            return self._parsed(await call)
        async with contextlib.aclosing(call):
            async for data in call:
                await self._unread.acquire()
                self.responses.put_nowait(self._parsed(data))

    def _parsed(self, data: bytes) -> Any:
        try:
            return self.procedure.parse(data)
        except Exception:
            reason = "Exception deserializing response!"
            raise StatusError(grpc.StatusCode.INTERNAL, reason) from None
