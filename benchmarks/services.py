"""Validation beside protovalidate's own, and `web.app` beside connectrpc and FastAPI."""

from __future__ import annotations

import asyncio
import functools
import importlib
import json
import socket
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import protovalidate
import pydantic
import uvicorn
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from connectrpc.server import ConnectASGIApplication, Endpoint
from fastapi import FastAPI
from pydantic.alias_generators import to_camel

from protosmith import pb2, validation, web
from protosmith.generator import generate

from .contenders import buf_package
from .timing import OURS, Jobs, duration, race, races, table

_SCHEMA = Path(__file__).parent / "schemas" / "services.proto"
_WITHOUT_OPTIONS = """syntax = "proto3"; message Item {
    string shelf = 1; string title = 2; int32 page_count = 3; repeated string tags = 4; }"""
_ITEM = {"title": "Middlemarch", "pageCount": 880, "tags": ["novel", "english"]}
_BATCH = 20
_TURNS = 15

# A path, a content type and a body.
_Request = tuple[str, str, bytes]


def _modules(folder: Path) -> tuple[Any, Any, Any]:
    """Our messages and stubs, and protobuf-py's messages."""
    deps = ["googleapis-common-protos", "protovalidate"]
    generate([_SCHEMA], out=folder / "api", grpc=True, deps=deps)
    sys.path.append(str(folder))
    (folder / "item.proto").write_text(_WITHOUT_OPTIONS)
    names = "api.services_pb", "api.services_grpc", f"{buf_package(folder)}.item_pb"
    ours, stubs, theirs = map(importlib.import_module, names)
    return ours, stubs, theirs


def _validation(pb: Any) -> str:
    item = pb.Item.from_dict(_ITEM, json=True)
    messages = {
        "a valid message of 4 fields": item,
        "the same with 2 violations": pb.Item(),
        "100 of them in a list": pb.Order(items=[item.clone() for _ in range(100)]),
        "a message with no rules": pb.Free(title="a"),
    }
    rows = []
    for name, built in messages.items():
        data, collect = built.encode(), protovalidate.Validator().collect_violations
        parse = pb2.google_class(type(built)).FromString
        jobs: Jobs = {
            "decoded": functools.partial(validation.violations, built.decode(data)),
            "built": functools.partial(validation.violations, built),
            "own": functools.partial(collect, parse(data)),
            "parse": functools.partial(parse, data),
        }
        seconds = race(jobs, _TURNS)
        own, parsing = seconds.pop("own"), seconds.pop("parse")
        cells = (f"{duration(s)} ({s / own:.2f})" for s in seconds.values())
        rows.append([name, duration(own), *cells, duration(parsing)])
    head = ["Validating", "protovalidate", "Ours, decoded", "Ours, built"]
    return table([*head, "Of which Google's parser"], rows)


def _our_app(stubs: Any, is_async: bool) -> Any:
    def add(self: object, request: Any, context: object) -> Any:
        return request

    async def add_async(self: object, request: Any, context: object) -> Any:
        return request

    base = stubs.ShopAsyncServicer if is_async else stubs.ShopServicer
    shop = type("Shop", (base,), {"Add": add_async if is_async else add})()
    # The peers check no rules.
    return web.app(shop, validate=False)


def _connect_app(cls: Any) -> Any:
    """What connectrpc's plugin would generate."""

    async def add(request: Any, context: object) -> Any:
        return request

    class Shop(ConnectASGIApplication[None]):
        path = "/bench.Shop"

    info = MethodInfo(
        name="Add",
        service_name="bench.Shop",
        input=cls,
        output=cls,
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.UNARY,
    )
    endpoints: Any = {"/bench.Shop/Add": Endpoint.unary(info, add)}
    return Shop(service=None, endpoints=lambda _: endpoints)


class _Item(pydantic.BaseModel, alias_generator=to_camel):
    shelf: str = ""
    title: str = ""
    page_count: int = 0
    tags: list[str] = []


def _fastapi_app(is_async: bool) -> Any:
    def add(shelf: str, item: _Item) -> _Item:
        item.shelf = shelf
        return item

    async def add_async(shelf: str, item: _Item) -> _Item:
        item.shelf = shelf
        return item

    app = FastAPI()
    app.post("/shelves/{shelf}/items")(add_async if is_async else add)
    return app


async def _empty_app(scope: Any, receive: Any, send: Any) -> None:
    await receive()
    headers = [(b"content-length", b"2")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body", "body": b"{}"})


def _headers(request: _Request) -> list[tuple[bytes, bytes]]:
    _, content_type, body = request
    return [
        (b"host", b"127.0.0.1"),
        (b"user-agent", b"benchmark"),
        (b"content-type", content_type.encode()),
        (b"content-length", b"%d" % len(body)),
    ]


def _called_directly(app: Any, request: _Request) -> Callable[[], object]:
    path, _, body = request
    scope = {"type": "http", "method": "POST", "path": path, "raw_path": path.encode()}
    rest = {"root_path": "", "query_string": b"", "headers": _headers(request)}
    loop = asyncio.new_event_loop()

    async def send(event: Any) -> None:
        assert event.get("status", 200) == 200

    async def call() -> None:
        events = [{"type": "http.request", "body": body}]

        async def receive() -> Any:
            return events.pop() if events else await loop.create_future()

        await app(scope | rest, receive, send)

    async def batch() -> None:
        for _ in range(_BATCH):
            await call()

    return lambda: loop.run_until_complete(batch())


def _under_uvicorn(parser: Any, app: Any, request: _Request) -> Callable[[], object]:
    """The server is a thread of this process. The client is a bare socket."""
    config = uvicorn.Config(
        app, http=parser, lifespan="off", log_config=None, timeout_keep_alive=600
    )
    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    run = uvicorn.Server(config).run
    threading.Thread(target=run, args=([listener],), daemon=True).start()
    client = socket.create_connection(listener.getsockname())
    lines = [
        f"POST {request[0]} HTTP/1.1".encode(),
        *map(b": ".join, _headers(request)),
    ]
    sent = b"\r\n".join([*lines, b"", request[2]])

    def batch() -> None:
        for _ in range(_BATCH):
            client.sendall(sent)
            reply = client.recv(4096)
            assert reply.startswith(b"HTTP/1.1 200")
            while not reply.endswith((b"}", b"english", b"0\r\n\r\n")):
                reply += client.recv(4096)

    return batch


def _serving(pb: Any, stubs: Any, theirs: Any) -> str:
    text, binary = (
        json.dumps(_ITEM).encode(),
        pb.Item.from_dict(_ITEM, json=True).encode(),
    )
    ours, connect = _our_app(stubs, True), _connect_app(theirs.Item)
    rest = "/shelves/a/items", "application/json", text
    contests = {
        "Connect, binary; connectrpc": (
            ("/bench.Shop/Add", "application/proto", binary),
            ours,
            connect,
        ),
        "Connect, JSON; connectrpc": (("/bench.Shop/Add", *rest[1:]), ours, connect),
        "REST, async; FastAPI": (rest, ours, _fastapi_app(True)),
        "REST, blocking; FastAPI": (rest, _our_app(stubs, False), _fastapi_app(False)),
        "an empty application; FastAPI": (rest, _empty_app, _fastapi_app(True)),
    }

    served = (functools.partial(_under_uvicorn, name) for name in ("httptools", "h11"))
    ways: list[Any] = [_called_directly, *served]

    def prepare() -> list[Jobs]:
        return [
            {OURS: way(app, request), "peer": way(peer, request)}
            for request, app, peer in contests.values()
            for way in ways
        ]

    cells = [
        f"{_BATCH / s[OURS]:,.0f} / {_BATCH / s['peer']:,.0f} = {s['peer'] / s[OURS]:.2f}x"
        for s in races(prepare, _TURNS)
    ]
    head = [
        "Requests a CPU second; peer",
        "Alone",
        "uvicorn, httptools",
        "uvicorn, h11",
    ]
    return table(head, zip(contests, cells[::3], cells[1::3], cells[2::3]))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        pb, stubs, theirs = _modules(Path(folder))
    print(_validation(pb), _serving(pb, stubs, theirs), "", sep="\n\n")


if __name__ == "__main__":
    main()
