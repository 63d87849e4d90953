"""examples/library, started by its one command and called by other people's tools."""

import json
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
from ..neighbours.stubs import DIRECT
from ..support import ROOT
from .servers import descriptor_set

pytestmark = [pytest.mark.slow, pytest.mark.once]


@pytest.fixture(scope="module")
def library():
    command = [sys.executable, ROOT / "examples/library/serve.py"]
    command += ["--http-port=0", "--grpc-port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, url = (server.stdout.readline().split()[1] for _ in range(2))
            yield SimpleNamespace(address=address, url=url)
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0
        finally:
            server.kill()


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


@pytest.mark.parametrize("protocol", ["grpc", "connect", "grpcweb"])
def test_buf_curl(library, protocol, tmp_path):
    # The gRPC server describes itself, by reflection.
    target, schema = f"http://{library.address}", ["--http2-prior-knowledge"]
    if protocol != "grpc":
        target, schema = library.url, ["--schema", descriptor_set(tmp_path, Book)]
    command = [buf(), "curl", "--protocol", protocol, *schema, "-d", '{"text": "1"}']
    command.append(f"{target}/library.Catalogue/GetBook")
    assert json.loads(subprocess.check_output(command, timeout=60))["title"] == "Emma"
