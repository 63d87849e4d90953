"""A channel for each transport, so that one generated client can call over them all."""

import codecs
import contextlib
import functools
import json
from unittest import mock

import grpc
from connectrpc._response_metadata import handle_response_headers
from connectrpc.client import ConnectClient
from connectrpc.protocol import ProtocolType
from google.protobuf import any_pb2, json_format

from protosmith import web
from protosmith.grpc import StatusError

from ..grpc.stubs import DIRECT

TRANSPORTS = ["grpc", "connect", "grpc-web", "rest"]


class RestClient:
    """Stands in for connectrpc's client, and calls the routes of calls.proto."""

    def __init__(self, api, url, *, http_client, **_):
        self.api, self.url, self.http = api, url, http_client

    async def execute_unary(self, **call):
        (response,) = [each async for each in self.execute_server_stream(**call)]
        return response

    async def execute_server_stream(self, *, request, method, headers, timeout_ms):
        sent = [*headers.allitems(), ("content-type", "application/json")]
        if timeout_ms is not None:
            sent.append(("grpc-timeout", f"{timeout_ms}m"))
        body = self.json(request) if isinstance(request, bytes) else self.array(request)
        url = f"{self.url}/{method.name.lower()}"
        async with self.http.stream("POST", url, headers=sent, content=body) as answer:
            handle_response_headers(answer.status, answer.headers)
            async for value in objects_in(answer.content):
                if "error" in value:
                    raise self.error(value["error"])
                yield self.api.Reply.from_json(json.dumps(value)).encode()

    execute_client_stream, execute_bidi_stream = execute_unary, execute_server_stream

    def json(self, data):
        try:
            return self.api.Ask.decode(data).to_json().encode()
        except ValueError:
            return b'{"text": []}'

    async def array(self, requests):
        yield b"["
        comma = b""
        async for data in requests:
            yield comma + self.json(data)
            comma = b","
        yield b"]"

    def error(self, error):
        api, details = self.api, []
        ours = {"shop.Item": api.Item, "buf.validate.Violations": api.Violations}
        for detail in error.get("details", ()):
            if cls := ours.get(detail["@type"].rpartition("/")[2]):
                del detail["@type"]
                details.append(cls.from_json(json.dumps(detail)))
            else:
                details.append(json_format.ParseDict(detail, any_pb2.Any()))
        return StatusError(grpc.StatusCode[error["status"]], error["message"], details)


async def objects_in(chunks):
    """One JSON object, or those of an array as they arrive."""
    text, decode = "", codecs.getincrementaldecoder("utf-8")().decode
    async for chunk in chunks:
        text += decode(bytes(chunk))
        with contextlib.suppress(json.JSONDecodeError):
            while text := text.lstrip("[,] \n"):
                value, end = json.JSONDecoder().raw_decode(text)
                text = text[end:]
                yield value
    assert not text


def channel_to(api, transport, address, is_async=False):
    if transport == "grpc":
        return (grpc.aio if is_async else grpc).insecure_channel(address, DIRECT)
    client = {
        "connect": ConnectClient,
        "grpc-web": functools.partial(ConnectClient, protocol=ProtocolType.GRPC_WEB),
        "rest": functools.partial(RestClient, api),
    }[transport]
    with mock.patch("protosmith.web._exchange.ConnectClient", client):
        return (web.async_channel if is_async else web.channel)(address)
