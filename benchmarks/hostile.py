"""Requests that are made to be costly, each beside an ordinary one of its size."""

from __future__ import annotations

import asyncio
import contextlib
import importlib
import json
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import httpx2
import pydantic

from protosmith import DecodeError, validation, web
from protosmith.generator import generate

from .nesting import record
from .timing import duration, table

_SCHEMA = Path(__file__).parent / "schemas" / "hostile.proto"
_SIZE = 4_000_000
_IDLE_UPLOADS = 60
_PATIENCE = 5

_Job = Callable[[], object]
# A name, the ordinary job and the hostile one.
_Shape = tuple[str, _Job, _Job]

_LIST = '{"payload":{"a":[', "0,", "0]}}"
_MESSAGES = '{"entries":[', "{},", "{}]}"
_NUMBERS = '{"counts":[', "100,", "1]}"
_STRUCT = '{"payload":{', '"#":0,', '"a":0}}'
_TOTALS = '{"totals":{', '"#":0,', '"-1":0}}'
_ANY = '{"detail":{"@type":"a/hostile.Entry","entries":[', "{},", "{}]}}"
# The start, the repeated middle and the end of a sound text, and an end with a fault.
_FAULTS = {
    "an unknown key": (*_LIST, '0]},"x":1}'),
    "a wrong type": (*_NUMBERS, "true]}"),
    "a fault in the last message": (*_MESSAGES, '{"counts":1}]}'),
    "a fault in a Struct": (*_STRUCT, '"a":1e999}}'),
    "a fault in a map of numbers": (*_TOTALS, '"x":0}}'),
    "a fault in an Any": (*_ANY, "1]}}"),
    "too deep": (*_LIST, "[" * 99 + "]" * 100 + "}}"),
}
_TEXT_FAULTS = {
    "bad syntax": (*_MESSAGES, "]}"),
    "cut short": (*_LIST, ""),
    "a repeated key": (*_STRUCT, '"0":0}}'),
    "bad UTF-8": (*_LIST, '"\udcff"]}}'),
}


def _text(start: str, middle: str, end: str) -> bytes:
    if "#" in middle:
        run = "".join(middle.replace("#", str(n)) for n in range(_SIZE // 11))
    else:
        run = middle * (_SIZE // len(middle))
    return (start + run + end).encode(errors="surrogateescape")


def _refuse(read: Callable[[Any], object], given: object) -> None:
    with contextlib.suppress(DecodeError, pydantic.ValidationError):
        read(given)
        raise AssertionError("bad input was accepted")


def _refusal(name: str, read: Callable[[Any], object], good: Any, bad: Any) -> _Shape:
    return name, partial(read, good), partial(_refuse, read, bad)


def _bodies(entry: Any) -> Iterator[_Shape]:
    for name, (start, middle, *ends) in (_FAULTS | _TEXT_FAULTS).items():
        texts = [_text(start, middle, end) for end in ends]
        yield _refusal(f"JSON, {name}", entry.from_json, *texts)
        if name in _FAULTS:
            read = partial(entry.from_dict, json=True)
            yield _refusal(f"JSON objects, {name}", read, *map(json.loads, texts))
    lenient = partial(entry.from_json, ignore_unknown=True)
    for name, (start, middle, end), odd in (
        ("integers as 1.0", _NUMBERS, "1.0,"),
        ("unknown keys with escapes", _MESSAGES, '{"\\u00e9":1},'),
    ):
        plain, other = (_text(start, run, end) for run in (middle, odd))
        yield f"valid JSON, {name}", partial(lenient, plain), partial(lenient, other)
    messages, numbers = record(3, b"") * (_SIZE // 2), b"\x01" * _SIZE
    group = b"\x7b" + b"\x08\x01" * (_SIZE // 2)
    for name, good, bad in (
        ("a bad tag", messages, messages + b"\x0f"),
        ("a packed list cut short", record(2, numbers), record(2, numbers + b"\x80")),
        ("an open group", group + b"\x7c", group),
    ):
        yield _refusal(f"bytes, {name}", entry.decode, good, bad)


def _client(app: Any) -> httpx2.AsyncClient:
    transport = httpx2.ASGITransport(app)
    return httpx2.AsyncClient(transport=transport, base_url="http://127.0.0.1")


def _post(app: Any, status: int, *requests: tuple[str, bytes]) -> None:
    async def post() -> None:
        async with _client(app) as client:
            for path, body in requests:
                headers = {"content-type": "application/json"}
                response = await client.post(path, content=body, headers=headers)
                assert response.status_code == status, response.text

    asyncio.run(post())


def _requests(pb: Any, app: Any) -> Iterator[_Shape]:
    good: dict[str, Any]
    bad: dict[str, Any]
    good, bad = ({"ids": [number] * 60_000} for number in (1, 0))
    for _ in range(30):
        good, bad = {"negated": good}, {"negated": bad}
    name = "60,000 violations, 30 deep"
    sound, faulty = (("/hostile.Log/Find", json.dumps(d).encode()) for d in (good, bad))
    yield f"a server, {name}", partial(_post, app, 200, sound), partial(
        _post, app, 400, faulty
    )
    validated: Any = validation.Validated
    adapter = pydantic.TypeAdapter(validated[pb.Filter])
    yield _refusal(f"Validated, {name}", adapter.validate_python, good, bad)
    path, stream = "/all?" + "$a&" * 9000, b"[" + b"{}," * 500 + b"{}]"
    apart = partial(_post, app, 200, (path, b"[{}]"), ("/all", stream))
    yield "a stream with a long query", apart, partial(_post, app, 200, (path, stream))


async def _wait_beside_uploads(app: Any, count: int) -> float:
    """How long a call takes on the clock, while uploads send nothing."""
    finish = asyncio.Event()

    async def idle() -> AsyncIterator[bytes]:
        yield b"[{},"
        await finish.wait()
        yield b"{}]"

    async with _client(app) as client:
        posts = [client.post("/all", content=idle()) for _ in range(count)]
        uploads = asyncio.gather(*posts)
        await asyncio.sleep(0.5)
        start = time.perf_counter()
        call = asyncio.ensure_future(client.post("/one", content=b"{}"))
        await asyncio.wait([call], timeout=_PATIENCE)
        seconds = time.perf_counter() - start
        finish.set()
        await uploads
        (await call).raise_for_status()
    return seconds


def _app(pb: Any, stubs: Any) -> Any:
    def answer(self: object, request: object, context: object) -> Any:
        return pb.Entry()

    def drain(self: object, requests: Iterator[object], context: object) -> Any:
        return pb.Entry(counts=[sum(1 for _ in requests)])

    methods = {"Find": answer, "Add": answer, "AddAll": drain}
    return web.app(type("Log", (stubs.LogServicer,), methods)(), validate=True)


def _seconds(job: _Job) -> float:
    def once() -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    return min(once(), once())


def print_costs(wanted: str) -> None:
    """Print a row for each shape whose name contains `wanted`."""
    with tempfile.TemporaryDirectory() as folder:
        deps = ["googleapis-common-protos", "protovalidate"]
        generate([_SCHEMA], out=Path(folder, "hostile_api"), grpc=True, deps=deps)
        sys.path.append(folder)
        pb = importlib.import_module("hostile_api.hostile_pb")
        app = _app(pb, importlib.import_module("hostile_api.hostile_grpc"))
        found = {
            name: list(map(_seconds, jobs))
            for shapes in (_bodies(pb.Entry), _requests(pb, app))
            for name, *jobs in shapes
            if wanted in name
        }
        if wanted in (name := f"a call beside {_IDLE_UPLOADS} idle uploads"):
            waits = (_wait_beside_uploads(app, n) for n in (0, _IDLE_UPLOADS))
            found[name] = list(map(asyncio.run, waits))
    rows = [
        [name, duration(usual), duration(hostile), f"{hostile / usual:.1f}x"]
        for name, (usual, hostile) in found.items()
    ]
    if rows:
        print(table(["Request", "Ordinary", "Hostile", "Ratio"], rows), end="\n\n")
