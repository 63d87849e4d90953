"""Server reflection, read by grpcio's own client and by grpcurl."""

import asyncio
import json
import os
import shutil
import subprocess
import sys

import pytest
from google.protobuf import descriptor_pool
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from protosmith.grpc import enable_reflection

from ..support import ROOT
from .stubs import AWKWARD, generate, imported, serving, serving_async

pytestmark = pytest.mark.once

REFLECTION = [f"grpc.reflection.{v}.ServerReflection" for v in ("v1", "v1alpha")]


def test_ours_and_googles_services_are_described(google, tmp_path):
    generate(AWKWARD, tmp_path / "reflected_api")
    (rpc,) = imported(tmp_path, "reflected_api.awkward_grpc")
    clock = google.DESCRIPTOR.services_by_name["Clock"]
    with serving(lambda s: enable_reflection(s, rpc.DeskServicer(), clock)) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        assert list(database.get_services()) == ["Desk", "ecosystem.Clock", *REFLECTION]
        pool = descriptor_pool.DescriptorPool(database)
        note = pool.FindServiceByName("Desk").methods_by_name["Note"]
        assert (note.output_type.full_name, note.server_streaming) == ("Note.Inner", 1)
        (tick,) = pool.FindServiceByName("ecosystem.Clock").methods
        assert tick.input_type.full_name == "google.protobuf.Timestamp"
    with pytest.raises(KeyError):
        descriptor_pool.Default().FindFileByName("awkward.proto")


def test_methods_are_symbols_too(api):
    symbols = "ecosystem.Echo.Say", "ecosystem.Echo.Nothing", "Nothing"
    Request = reflection_pb2.ServerReflectionRequest
    with serving(lambda s: enable_reflection(s, api.EchoServicer())) as channel:
        replies = reflection_pb2_grpc.ServerReflectionStub(
            channel
        ).ServerReflectionInfo(
            Request(file_containing_symbol=symbol) for symbol in symbols
        )
        assert [r.HasField("error_response") for r in replies] == [False, True, True]


def test_on_an_async_server(api):
    async def listed():
        servicer = api.EchoAsyncServicer()
        async with serving_async(lambda s: enable_reflection(s, servicer)) as channel:
            stub = reflection_pb2_grpc.ServerReflectionStub(channel)
            request = reflection_pb2.ServerReflectionRequest(list_services="")
            (reply,) = [r async for r in stub.ServerReflectionInfo([request])]
            return [service.name for service in reply.list_services_response.service]

    assert asyncio.run(listed()) == ["ecosystem.Echo", *REFLECTION]


def test_v1_answers_and_describes_itself(api):
    request = reflection_pb2.ServerReflectionRequest(
        file_containing_symbol=REFLECTION[0]
    )
    with serving(lambda s: enable_reflection(s, api.EchoServicer())) as channel:
        call = channel.stream_stream(f"/{REFLECTION[0]}/ServerReflectionInfo")
        (data,) = call(iter([request.SerializeToString()]))
    reply = reflection_pb2.ServerReflectionResponse.FromString(data)
    (file,) = reply.file_descriptor_response.file_descriptor_proto
    service = descriptor_pool.DescriptorPool().AddSerializedFile(file).services_by_name
    (method,) = service["ServerReflection"].methods
    assert method.input_type.full_name == "grpc.reflection.v1.ServerReflectionRequest"


def test_a_class_is_not_a_servicer(api):
    with pytest.raises(TypeError, match="expected a servicer object"):
        enable_reflection(None, api.EchoServicer)


@pytest.fixture
def grpcurl():
    prefix = ROOT / ".tools" / "grpcurl"
    if found := shutil.which("grpcurl") or shutil.which(prefix / "bin" / "grpcurl"):
        return found
    if shutil.which("micromamba") is None:
        reason = "needs grpcurl, or micromamba to install it"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    command = ["micromamba", "create", "-qy", "-p", prefix, "--override-channels"]
    subprocess.run([*command, "-c", "conda-forge", "grpcurl"], check=True)
    return prefix / "bin" / "grpcurl"


@pytest.fixture
def example_address():
    command = [sys.executable, ROOT / "examples/library/grpc_service.py", "serve"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield address
        finally:
            server.terminate()


@pytest.mark.slow
def test_grpcurl_lists_and_calls_the_example(grpcurl, example_address):
    def curl(*words, data=None):
        command = [grpcurl, "-plaintext", "-max-time", "30"]
        command += ["-d", json.dumps(data)] if data else []
        return subprocess.check_output([*command, example_address, *words], text=True)

    assert curl("list").split() == [*REFLECTION, "library.Catalogue"]
    assert "library.Catalogue.Browse" in curl("list", "library.Catalogue").split()
    assert "rpc Donate ( stream .library.Book )" in curl("describe")
    assert "rpc GetBook" in curl("describe", "library.Catalogue.GetBook")
    book = {"isbn": "7", "title": "Kim", "addedAt": "2024-05-17T09:30:00Z"}
    assert json.loads(curl("library.Catalogue/Donate", data=book)) == {"bookCount": 1}
    assert json.loads(curl("library.Catalogue/GetBook", data={"text": "7"})) == book
