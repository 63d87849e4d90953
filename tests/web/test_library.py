"""examples/library, started by its one command and called by other people's tools."""

import contextlib
import itertools
import json
import os
import queue
import signal
import subprocess
import sys
from types import SimpleNamespace

import grpc
import httpx2
import pytest
from grpc_status import rpc_status

from examples.library.library_api.buf.validate.validate_pb import Violations
from examples.library.library_api.library_grpc import CatalogueClient
from examples.library.library_api.library_pb import Book, Query, Suggestions
from protosmith import web
from protosmith.grpc import error_details

from ..generator.helpers import buf
from ..grpc.stubs import DIRECT
from ..support import ROOT
from .servers import descriptor_set

pytestmark = [pytest.mark.slow, pytest.mark.once]


@contextlib.contextmanager
def started(**variables):
    command = [sys.executable, ROOT / "examples/library/serve.py"]
    command += ["--http-port=0", "--grpc-port=0"]
    env = os.environ | variables
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=env
    ) as server:
        try:
            address, url = (server.stdout.readline().split()[1] for _ in range(2))
            yield SimpleNamespace(address=address, url=url, process=server)
            assert server.wait(30) == 0
        finally:
            server.kill()


@pytest.fixture(scope="module")
def library():
    with started() as library:
        yield library
        library.process.send_signal(signal.SIGINT)


def failure(call, request):
    with pytest.raises(grpc.RpcError) as caught:
        call(request, timeout=30)
    return caught.value


def test_every_protocol_has_the_same_books_and_errors(library):
    with (
        httpx2.Client(base_url=library.url, trust_env=False) as rest,
        grpc.insecure_channel(library.address, DIRECT) as over_grpc,
        web.channel(library.url) as over_connect,
    ):
        rest.post("/v1/books", json={"isbn": "777", "title": "Kim"}).raise_for_status()
        assert rest.get("/v1/books/7777").json()["error"]["details"] == [
            {"@type": "type.googleapis.com/library.Suggestions", "isbns": ["777"]}
        ]
        assert rest.post("/v1/books", json={"isbn": "8"}).status_code == 400
        for client in map(CatalogueClient, (over_grpc, over_connect)):
            assert client.GetBook(Query(text="777"), timeout=30).title == "Kim"
            absent = failure(client.GetBook, Query(text="7777"))
            assert error_details(absent, Suggestions) == [Suggestions(isbns=["777"])]
            invalid = failure(client.AddBook, Book(isbn="8"))
            (found,) = error_details(invalid, Violations)
            assert [v.rule_id for v in found.violations] == ["required"]
            assert rpc_status.from_call(invalid).code == 3


def test_idle_streams_starve_no_other_call(library):
    queries = queue.SimpleQueue()
    with grpc.insecure_channel(library.address, DIRECT) as channel:
        client, calls = CatalogueClient(channel), []
        for _ in range(40):
            requests = itertools.chain([Query(text="E")], iter(queries.get, None))
            calls.append(client.Browse(requests, timeout=30))
            assert next(calls[-1]).title == "Emma"
        assert client.GetBook(Query(text="1"), timeout=30).title == "Emma"
        for _ in calls:
            queries.put(None)


def test_one_token_guards_every_protocol():
    query, token = Query(text="1"), ("authorization", "Bearer made-up")
    with (
        started(LIBRARY_TOKEN="made-up") as library,
        httpx2.Client(base_url=library.url, trust_env=False) as rest,
        grpc.insecure_channel(library.address, DIRECT) as over_grpc,
        web.channel(library.url) as over_connect,
    ):
        assert rest.get("/v1/books/1").status_code == 401
        assert rest.get("/v1/books/1", headers=[token]).json()["title"] == "Emma"
        for client in map(CatalogueClient, (over_grpc, over_connect)):
            assert client.GetBook(query, metadata=[token]).title == "Emma"
            for call in (
                client.GetBook.future(query, metadata=[("authorization", "Bearer a")]),
                client.Search(query),
                client.Donate.future([]),
                client.Browse([]),
            ):
                assert call.code() is grpc.StatusCode.UNAUTHENTICATED
        library.process.terminate()


@pytest.mark.skipif(os.name == "nt", reason="needs SIGTERM")
def test_calls_under_way_finish_after_sigterm():
    with (
        started() as library,
        grpc.insecure_channel(library.address, DIRECT) as over_grpc,
        web.channel(library.url) as over_connect,
    ):
        clients = [*map(CatalogueClient, (over_grpc, over_connect))]
        queries = [queue.SimpleQueue() for _ in clients]
        calls = [c.Browse(iter(q.get, None)) for c, q in zip(clients, queries)]
        for call, each in zip(calls, queries):
            each.put(Query(text="E"))
            assert next(call).title == "Emma"
        library.process.terminate()
        for client in clients:
            while client.GetBook.future(Query(text="1")).code() is grpc.StatusCode.OK:
                pass
        for call, each in zip(calls, queries):
            each.put(Query(text="E"))
            each.put(None)
            assert [book.title for book in call] == ["Emma"]


@pytest.mark.parametrize("protocol", ["grpc", "connect", "grpcweb"])
def test_buf_curl(library, protocol, tmp_path):
    # The gRPC server describes itself, by reflection.
    target, schema = f"http://{library.address}", ["--http2-prior-knowledge"]
    if protocol != "grpc":
        target, schema = library.url, ["--schema", descriptor_set(tmp_path, Book)]
    command = [buf(), "curl", "--protocol", protocol, *schema, "-d", '{"text": "1"}']
    command.append(f"{target}/library.Catalogue/GetBook")
    assert json.loads(subprocess.check_output(command, timeout=60))["title"] == "Emma"
