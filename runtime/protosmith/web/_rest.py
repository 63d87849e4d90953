"""One REST call, from the request's headers to the end of its response."""

from __future__ import annotations

import asyncio
import contextlib
import math
import re
from typing import Any

import grpc
from connectrpc.code import Code
from connectrpc.errors import ConnectError
from connectrpc.request import Headers, RequestContext

from ..grpc import StatusError
from ._bindings import JSON, Binding
from ._cross_site import is_forged
from ._rest_errors import HTTP_CODES, error_body
from ._wire import Event, Gzip, Receive, Send, TooLarge, malformed, status_of

_Headers = list[tuple[bytes, bytes]]

_TIMEOUT = re.compile(r"([0-9]{1,10})([HMSmun])")
_MILLISECONDS = {"H": 3.6e6, "M": 6e4, "S": 1e3, "m": 1, "u": 1e-3, "n": 1e-6}
_NOT_IN_A_HEADER = re.compile(r"[^ -~]")


async def respond(
    send: Send, code: int, body: bytes, headers: _Headers, content_type: str = JSON
) -> None:
    length = b"content-length", b"%d" % len(body)
    await send(_start(code, content_type, [length, *headers]))
    await send({"type": "http.response.body", "body": body})


async def refuse(
    send: Send, code: int, status: grpc.StatusCode, reason: str, *headers: Any
) -> None:
    """Answer a request that reached no method."""
    body = error_body(StatusError(status, reason), code, None)
    await respond(send, code, body, [*headers])


def _start(code: int, content_type: str, headers: _Headers) -> Event:
    if content_type is not JSON:
        content_type = _NOT_IN_A_HEADER.sub("", content_type).strip()
    headers = [(b"content-type", content_type.encode()), *headers]
    return {"type": "http.response.start", "status": code, "headers": headers}


class RestCall:
    _http: RequestContext[Any, Any] | None = None
    _watch: asyncio.Task[None] | None = None
    _limit: asyncio.Timeout
    _has_begun = False
    _has_elements = False
    _is_abandoned = False

    def __init__(
        self, binding: Binding, scope: Event, receive: Receive, send: Send
    ) -> None:
        self._binding = binding
        self._scope = scope
        self._receive = receive
        self._send = send

    async def serve(self, segments: list[str]) -> None:
        try:
            await self._serve(segments)
        except ConnectError as error:
            await self._fail(error)

    async def _serve(self, segments: list[str]) -> None:
        scope, method = self._scope, self._binding.method
        headers = Headers(
            [(k.decode(), v.decode("latin-1")) for k, v in scope["headers"]]
        )
        if scope["method"] == "POST" and is_forged(headers):
            reason = (
                "a POST from another origin needs the content type application/json"
            )
            raise ConnectError(Code.PERMISSION_DENIED, reason)
        timeout_ms, client = _timeout_ms(headers), scope.get("client")
        http = self._http = RequestContext(
            method=method.info,
            http_method=scope["method"],
            request_headers=headers,
            timeout_ms=timeout_ms,
            client_address=f"{client[0]}:{client[1]}" if client else None,
        )
        limit = asyncio.timeout(None if timeout_ms is None else timeout_ms / 1000)
        self._limit = limit
        try:
            async with limit:
                request = self._request(segments, headers, await self._body(headers))
                # This runs only if the method waits, so a quick one costs no task.
                soon = asyncio.get_running_loop().call_soon(self._start_watch)
                try:
                    if method.gives_stream:
                        return await self._stream(request, http)
                    response = await method.unary(request, method.call(http))
                finally:
                    soon.cancel()
                    if self._watch is not None:
                        self._watch.cancel()
        except TimeoutError:
            if self._is_abandoned:
                raise ConnectError(Code.CANCELED, "Client disconnected") from None
            raise ConnectError(Code.DEADLINE_EXCEEDED, "Request timed out") from None
        content_type, body = self._binding.response(response)
        await respond(self._send, 200, body, self._metadata(), content_type)

    async def _body(self, headers: Headers) -> bytes:
        most = self._binding.method.settings.max_body
        declared = headers["content-length"] if "content-length" in headers else ""
        if declared.isdecimal() and float(declared) > most:
            raise TooLarge(most)
        chunks, size, more = [], 0, True
        while more:
            event = await self._receive()
            if event["type"] == "http.disconnect":
                raise ConnectError(Code.CANCELED, "Client disconnected")
            chunks.append(event.get("body", b""))
            size, more = size + len(chunks[-1]), event.get("more_body", False)
            if size > most:
                raise TooLarge(most)
        body = b"".join(chunks)
        if "content-encoding" not in headers:
            return body
        encoding = headers["content-encoding"].lower()
        if encoding not in ("gzip", "identity", ""):
            raise malformed("the header content-encoding must be gzip or identity")
        return Gzip().decompress(body, most) if encoding == "gzip" else body

    def _request(self, segments: list[str], headers: Headers, body: bytes) -> Any:
        binding, query = self._binding, self._scope.get("query_string", b"")
        content_type = headers.get("content-type", "") if binding.takes_raw else JSON
        build = binding.requests if binding.method.takes_stream else binding.request
        try:
            return build(segments, query, body, content_type)
        except ConnectError as error:
            if binding.method.settings.interceptors:
                return error
            raise

    def _start_watch(self) -> None:
        async def watch() -> None:
            if (await self._receive())["type"] == "http.disconnect":
                self._abandon()

        self._watch = asyncio.create_task(watch())

    def _abandon(self) -> None:
        if not self._limit.expired():
            self._is_abandoned = True
            self._limit.reschedule(0)

    async def _stream(self, request: Any, http: RequestContext[Any, Any]) -> None:
        """One JSON array, sent an element at a time. Raw bodies are just joined."""
        binding, is_raw = self._binding, self._binding.gives_raw
        # The headers of a raw body wait for the first chunk, which has its type.
        call = binding.method.call(
            http, None if is_raw else lambda _: self._begin(JSON)
        )
        async with contextlib.aclosing(binding.method.stream(request, call)) as stream:
            async for response in stream:
                content_type, data = binding.response(response)
                if not self._has_begun:
                    await self._begin(content_type)
                await self._part(data if is_raw else self._element(data), more=True)
        closing = b"" if is_raw else b"]"
        if self._has_begun:
            await self._part(closing, more=False)
        else:
            await respond(self._send, 200, b"" if is_raw else b"[]", self._metadata())

    async def _begin(self, content_type: str) -> None:
        self._has_begun = True
        await self._send(_start(200, content_type, self._metadata()))
        if self._scope["method"] == "HEAD":
            await self._part(b"", more=False)
            self._abandon()
        elif not self._binding.gives_raw:
            await self._part(b"[", more=True)

    def _element(self, data: bytes) -> bytes:
        is_later, self._has_elements = self._has_elements, True
        return b"," + data if is_later else data

    async def _part(self, data: bytes, more: bool) -> None:
        if not self._is_abandoned:
            event = {"type": "http.response.body", "body": data, "more_body": more}
            await self._send(event)

    def _metadata(self) -> _Headers:
        if self._http is None:
            return []
        trailers = self._http.response_trailers.allitems()
        pairs = [*self._http.response_headers.allitems()]
        pairs += [(f"trailer-{key}", value) for key, value in trailers]
        return [(key.encode(), value.encode()) for key, value in pairs]

    async def _fail(self, error: ConnectError) -> None:
        status = status_of(error)
        code = 413 if isinstance(error, TooLarge) else HTTP_CODES[status.code.name]
        body = error_body(status, code, self._binding.method.settings.registry)
        if not self._has_begun:
            await respond(self._send, code, body, self._metadata())
        elif not self._binding.gives_raw:
            await self._part(self._element(body) + b"]", more=False)
        elif not self._is_abandoned:
            await self._break_off(status)

    async def _break_off(self, status: StatusError) -> None:
        """A raw body has no place for an error, so its connection must break.

        Starlette's HTTP middleware ends a body well even when the application raises.
        It leaves the end out after a `pathsend`, which no server takes in mid-body.
        """
        with contextlib.suppress(Exception):
            await self._send({"type": "http.response.pathsend", "path": ""})
        raise ConnectionAbortedError(f"a download failed with {status}") from None


def _timeout_ms(headers: Headers) -> int | None:
    for name, unit in (("grpc-timeout", ""), ("connect-timeout-ms", "m")):
        if name in headers:
            match = _TIMEOUT.fullmatch(headers[name] + unit)
            if match is None:
                raise malformed(f"the header {name} is not a valid timeout")
            return math.ceil(int(match[1]) * _MILLISECONDS[match[2]])
    return None
