"""Blocking clients and servicers, with each other and with Google's stubs."""

import functools
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from protosmith import EncodeError
from protosmith.grpc import check_format
from protosmith.wkt import Timestamp

from ..support import ROOT
from .stubs import DIRECT, raw_echo, serving


def echo(base, Pong):
    class Echo(base):
        def Say(self, request, context):
            tags = [(k, v) for k, v in context.invocation_metadata() if k == "tag"]
            context.set_trailing_metadata(tags)
            return Pong(text=request.text, parts=request.parts)

        def Split(self, request, context):
            return (Pong(text=word) for word in request.text.split())

        def Join(self, request_iterator, context):
            return Pong(text=" ".join(ping.text for ping in request_iterator))

        def Chat(self, request_iterator, context):
            return (Pong(text=ping.text.upper()) for ping in request_iterator)

    return Echo()


@pytest.fixture
def client(api):
    with serving(echo(api.EchoServicer, api.Pong).add_to_server) as channel:
        yield api.EchoClient(channel)


def failure(call):
    with pytest.raises(grpc.RpcError) as caught:
        call()
    return caught.value


@pytest.mark.parametrize("sides", ["ours-ours", "ours-google", "google-ours"])
def test_every_call_shape(api, google, sides):
    register = echo(api.EchoServicer, api.Pong).add_to_server
    if sides.endswith("google"):
        servicer = echo(google.EchoServicer, google.Pong)
        register = functools.partial(google.add_EchoServicer_to_server, servicer)
    pb, stub = api, api.EchoClient
    if sides.startswith("google"):
        pb, stub = google, google.EchoStub
    pings = [pb.Ping(text="a"), pb.Ping(text="b")]
    with serving(register) as channel:
        client = stub(channel)
        said = client.Say(pb.Ping(text="é", parts=[pb.Part(id=-1)]))
        assert said == pb.Pong(text="é", parts=[pb.Part(id=-1)])
        assert [p.text for p in client.Split(pb.Ping(text="a b"))] == ["a", "b"]
        assert client.Join(iter(pings)) == pb.Pong(text="a b")
        assert [p.text for p in client.Chat(iter(pings))] == ["A", "B"]


def test_metadata_futures_and_lists(api, client):
    pong, call = client.Say.with_call(api.Ping(text="a"), metadata=[("tag", "x")])
    assert (pong.text, dict(call.trailing_metadata())) == ("a", {"tag": "x"})
    assert client.Say.future(api.Ping()).result() == api.Pong()
    pings = [api.Ping(text="a"), api.Ping(text="b")]
    assert client.Join.with_call(pings)[0].text == "a b"
    assert client.Join.future(pings, compression=grpc.Compression.Gzip).result().text
    stream = client.Chat(pings, wait_for_ready=True)
    assert len(list(stream)) == 2 and stream.code() == grpc.StatusCode.OK


def test_timeout(api):
    released = threading.Event()

    class Stuck(api.EchoServicer):
        def Say(self, request, context):
            released.wait()
            return api.Pong()

    with serving(Stuck().add_to_server) as channel:
        try:
            error = failure(
                lambda: api.EchoClient(channel).Say(api.Ping(), timeout=0.05)
            )
        finally:
            released.set()
    assert error.code() == grpc.StatusCode.DEADLINE_EXCEEDED


def test_call_credentials(api):
    class Guard(api.EchoServicer):
        def Say(self, request, context):
            return api.Pong(text=dict(context.invocation_metadata())["authorization"])

    # The one kind of local connection that is secure enough for call credentials.
    kind = grpc.LocalConnectionType.LOCAL_TCP
    server = grpc.server(ThreadPoolExecutor(1))
    Guard().add_to_server(server)
    port = server.add_secure_port("127.0.0.1:0", grpc.local_server_credentials(kind))
    server.start()
    secure = grpc.local_channel_credentials(kind)
    token = grpc.access_token_call_credentials("made-up")
    with grpc.secure_channel(f"127.0.0.1:{port}", secure, DIRECT) as channel:
        pong = api.EchoClient(channel).Say(api.Ping(), credentials=token)
    server.stop(None).wait()
    assert pong.text == "Bearer made-up"


def test_what_is_not_overridden_is_unimplemented(api):
    with serving(api.EchoServicer().add_to_server) as channel:
        client, ping = api.EchoClient(channel), api.Ping()
        for call in (
            lambda: client.Say(ping),
            lambda: list(client.Split(ping)),
            lambda: client.Join([ping]),
            lambda: list(client.Chat([ping])),
        ):
            assert failure(call).code() == grpc.StatusCode.UNIMPLEMENTED


def test_a_bad_response_is_logged_with_its_path(api, caplog):
    class Broken(api.EchoServicer):
        def Say(self, request, context):
            return api.Pong(parts=[api.Part(id=1), api.Part()])

        def Split(self, request, context):
            yield request

    with serving(Broken().add_to_server) as channel:
        client = api.EchoClient(channel)
        assert failure(lambda: client.Say(api.Ping())).code().name == "INTERNAL"
        assert failure(lambda: next(client.Split(api.Ping()))).code().name == "INTERNAL"
    assert [r.message for r in caplog.records if r.name == "protosmith.grpc"] == [
        "cannot encode a response of /ecosystem.Echo/Say: "
        "Pong.parts[1].id: is required but not set",
        "cannot encode a response of /ecosystem.Echo/Split: expected Pong, got Ping",
    ]


@pytest.mark.once
def test_the_log_shows_without_any_setup(stub_folder):
    program = f"""
import grpc
from tests.grpc.stubs import imported, serving
pb, rpc = imported({str(stub_folder)!r}, "echo_api.ecosystem_echo_pb", "echo_api.ecosystem_echo_grpc")
class Broken(rpc.EchoServicer):
    def Say(self, request, context):
        return pb.Pong(parts=[pb.Part()])
with serving(Broken().add_to_server) as channel:
    rpc.EchoClient(channel).Say.future(pb.Ping()).exception()
"""
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "Pong.parts[0].id: is required" in done.stderr


def test_a_bad_request_raises_at_the_call(api, google, client, caplog):
    with pytest.raises(EncodeError, match=r"Ping\.parts\[0\]\.id"):
        client.Say(api.Ping(parts=[api.Part()]))
    with pytest.raises(TypeError, match="expected Ping, got Pong"):
        client.Split(api.Pong())
    with pytest.raises(TypeError, match="from_pb2"):
        client.Say(google.Ping())
    with pytest.raises(TypeError, match="an iterable of requests, got Ping"):
        client.Join(api.Ping())
    failure(lambda: client.Join([api.Ping(text=""), api.Ping(parts=[api.Part()])]))
    assert "a request to /ecosystem.Echo/Join: Ping.parts[0].id" in caplog.text


def test_bytes_that_do_not_parse(api, caplog):
    with serving(raw_echo(b"\x0a\x05")) as channel:
        error = failure(lambda: api.EchoClient(channel).Say(api.Ping()))
    assert error.code() == grpc.StatusCode.INTERNAL
    assert "cannot decode a response of /ecosystem.Echo/Say: Pong.text" in caplog.text
    with serving(api.EchoServicer().add_to_server) as channel:
        error = failure(lambda: channel.unary_unary("/ecosystem.Echo/Say")(b"\x0a\x05"))
    assert error.code() == grpc.StatusCode.INTERNAL
    assert "cannot decode a request to /ecosystem.Echo/Say: Ping.text" in caplog.text


def test_interceptors_see_messages(api, client):
    class Rewrite(grpc.UnaryUnaryClientInterceptor):
        def intercept_unary_unary(self, proceed, details, request):
            return proceed(details, api.Ping(text=request.text + details.method))

    channel = grpc.intercept_channel(client._channel, Rewrite())
    assert (
        api.EchoClient(channel).Say(api.Ping(text="!")).text == "!/ecosystem.Echo/Say"
    )


def test_a_client_subclass_can_wrap_an_rpc(api, client):
    class Polite(api.EchoClient):
        def Say(self, text):
            return super().Say(api.Ping(text=f"please {text}")).text

    polite = Polite(client._channel)
    assert [polite.Say("a"), polite.Say("b")] == ["please a", "please b"]


def test_one_object_serves_two_services(api):
    class Both(type(echo(api.EchoServicer, api.Pong)), api.ClockServicer):
        def Tick(self, request, context):
            return Timestamp(seconds=request.seconds + 1)

    with serving(Both().add_to_server) as channel:
        assert api.ClockClient(channel).Tick(Timestamp()).seconds == 1
        assert api.EchoClient(channel).Say(api.Ping(text="a")).text == "a"


def test_mixing_blocking_and_async_is_refused(api, client):
    class Mistaken(api.EchoServicer):
        async def Say(self, request, context):
            return api.Pong()

    server = grpc.server(ThreadPoolExecutor(1))
    with pytest.raises(TypeError, match="needs the AsyncServicer"):
        Mistaken().add_to_server(server)
    with pytest.raises(TypeError, match=r"grpc\.aio\.server"):
        api.EchoAsyncServicer().add_to_server(server)
    with pytest.raises(TypeError, match=r"needs a grpc\.aio\.Channel"):
        api.EchoAsyncClient(client._channel)
    with pytest.raises(TypeError, match=r"needs a grpc\.Channel"):
        api.EchoClient("127.0.0.1:1")


def test_a_newer_format_is_refused():
    with pytest.raises(ImportError, match="x_grpc is in format 3"):
        check_format("x_grpc", 3)
