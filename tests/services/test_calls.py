"""A call means the same over Connect as over gRPC, whose library is the oracle."""

import asyncio
import socket
import threading

import grpc
import pytest
from google.rpc.error_details_pb2 import ErrorInfo
from grpc import StatusCode
from grpc_status import rpc_status

from protosmith import EncodeError, web, wkt
from protosmith.grpc import error_details

from ..neighbours.stubs import DIRECT
from ..neighbours.test_grpc_aio import failure as async_failure
from ..neighbours.test_grpc_aio import one_by_one, run, texts
from .desks import GOOGLES_DETAIL, drained, events

TAGS = [("tag", "a b"), ("tag-bin", b"\x00\xff,")]


@pytest.fixture
def client(api, address):
    is_web = address.startswith("http")
    channel = web.channel(address) if is_web else grpc.insecure_channel(address, DIRECT)
    with channel:
        yield api.DeskClient(channel)


def async_channel(address):
    if address.startswith("http"):
        return web.async_channel(address)
    return grpc.aio.insecure_channel(address, DIRECT)


def asks(api, text):
    return [api.Ask(text=word) for word in text.split()]


def failure(function, *arguments, **options):
    with pytest.raises(grpc.RpcError) as caught:
        function(*arguments, **options)
    return caught.value


def failures(api, client, text):
    """The error of each shape of call. In a stream, a good message comes first."""
    yield failure(client.Say, api.Ask(text=text))
    yield failure(client.Join, asks(api, f"a {text}"))
    for stream in (
        client.Split(api.Ask(text=f"a {text}")),
        client.Chat(asks(api, f"a {text}")),
    ):
        assert next(stream).text == "a"
        yield failure(next, stream)


def tags_in(metadata):
    return sorted((key, value) for key, value in metadata if key.startswith("tag"))


def test_every_shape(api, client):
    assert client.Say(api.Ask(text="é")) == api.Reply(text="é")
    assert client.Say.future(api.Ask(text="a")).result().text == "a"
    assert [reply.text for reply in client.Split(api.Ask(text="a b"))] == ["a", "b"]
    assert list(client.Split(api.Ask())) == []
    assert client.Join(asks(api, "a b")).text == "a b"
    assert client.Join([]) == api.Reply()
    assert len(list(client.Chat(asks(api, "a " * 40)))) == 40


def test_compression(api, client):
    request, gzip = api.Ask(text="a", padding=bytes(9000)), grpc.Compression.Gzip
    assert client.Say(request, compression=gzip).text == "a"
    assert client.Join([request] * 2, compression=gzip).text == "a a"


def test_metadata_goes_both_ways(api, client):
    _, unary = client.Say.with_call(api.Ask(text="tags"), metadata=TAGS)
    stream = client.Split(api.Ask(text="tags"), metadata=TAGS)
    assert len(list(stream)) == 1
    for call in (unary, stream):
        assert tags_in(call.initial_metadata()) == TAGS
        assert tags_in(call.trailing_metadata()) == TAGS
        assert call.code() is StatusCode.OK


def test_the_context_knows_the_deadline_and_the_peer(api, client):
    assert 20 < float(client.Say(api.Ask(text="left"), timeout=30).text) < 31
    assert client.Say(api.Ask(text="peer")).text.startswith("ipv4:127.0.0.1:")


def test_abort(api, client):
    for error in failures(api, client, "abort"):
        assert (error.code(), error.details()) == (StatusCode.NOT_FOUND, "aborted")


def test_a_status_set_by_hand(api, client):
    error = failure(client.Say, api.Ask(text="code"))
    assert (error.code(), error.details()) == (StatusCode.ABORTED, "by code")
    assert error_details(error, ErrorInfo) == []


def test_every_code(api, client):
    for code in set(StatusCode) - {StatusCode.OK}:
        assert failure(client.Say, api.Ask(text=str(code.value[0]))).code() is code
    assert failure(client.Absent, api.Ask()).code() is StatusCode.UNIMPLEMENTED


def test_our_details_are_read_by_us_and_by_grpcio_status(api, client):
    item = api.Item(unit_price=5)
    for error in failures(api, client, "rich"):
        assert error.code() is StatusCode.NOT_FOUND
        assert error.details() == "nö such\n100% item"
        assert ("kept", "yes") in error.trailing_metadata()
        assert error_details(error, ErrorInfo, api.Item) == [item, GOOGLES_DETAIL]
        assert error_details(error, api.Item, wkt.Any)[1].type_url.endswith("ErrorInfo")
        status, info = rpc_status.from_call(error), ErrorInfo()
        assert status.details[0].type_url == "type.googleapis.com/shop.Item"
        assert status.details[1].Unpack(info) and info == GOOGLES_DETAIL


def test_the_details_of_grpcio_status_are_read_by_us(api, client):
    for error in failures(api, client, "status"):
        assert error.details() == "from Google's"
        assert error_details(error, ErrorInfo) == [GOOGLES_DETAIL]


def test_a_bad_request_never_reaches_the_method(api, client):
    good, bad = api.Ask(text="good"), api.Ask(text="x" * 21, sizes=[1, -1])
    errors = [
        failure(client.Say, bad),
        failure(list, client.Split(bad)),
        failure(client.Join, [good, bad, good]),
        failure(list, client.Chat([good, bad, good])),
    ]
    assert drained() == ["good", "good"]
    for error in errors:
        assert error.code() is StatusCode.INVALID_ARGUMENT
        assert "sizes[1]: " in error.details()
        (found,) = error_details(error, api.Violations)
        assert [v.rule_id for v in found.violations] == ["string.max_len", "int32.gte"]


@pytest.mark.parametrize("count", [500, 10_000])
def test_many_violations_still_fit_in_the_trailers(api, client, count):
    error = failure(client.Say, api.Ask(sizes=[-1] * count))
    assert error.code() is StatusCode.INVALID_ARGUMENT
    assert error_details(error, api.Violations)[0].violations


def test_a_deadline_ends_the_method(api, client):
    error = failure(client.Say, api.Ask(text="wait"), timeout=0.2)
    assert error.code() is StatusCode.DEADLINE_EXCEEDED
    assert [events.get(timeout=10), events.get(timeout=10)] == ["began", "ended"]


@pytest.mark.parametrize("shape", ["unary", "stream"])
def test_cancelling_ends_the_method(api, client, shape):
    call = (client.Say.future if shape == "unary" else client.Split)(
        api.Ask(text="wait")
    )
    done = threading.Event()
    call.add_done_callback(lambda _: done.set())
    assert events.get(timeout=10) == "began"
    assert call.is_active() and call.cancel() and call.cancelled()
    assert call.code() is StatusCode.CANCELLED
    assert events.get(timeout=10) == "ended" and done.wait(10)
    with pytest.raises(grpc.FutureCancelledError):
        call.result()


def test_a_request_of_the_wrong_type_is_not_sent(api, client):
    with pytest.raises(EncodeError, match="expected Ask"):
        client.Say(api.Reply())
    assert drained() == []


@run
async def test_the_async_client(api, address):
    async with async_channel(address) as channel:
        client = api.DeskAsyncClient(channel)
        call = client.Say(api.Ask(text="tags"), metadata=TAGS, timeout=30)
        assert (await call).text == "tags" and await call.code() is StatusCode.OK
        assert tags_in(await call.initial_metadata()) == TAGS
        assert tags_in(await call.trailing_metadata()) == TAGS
        assert await texts(client.Split(api.Ask(text="a b"))) == ["a", "b"]
        assert (await client.Join(one_by_one(asks(api, "a b")))).text == "a b"
        assert await texts(client.Chat(asks(api, "a " * 40))) == ["a"] * 40
        call = client.Chat()
        await call.write(api.Ask(text="a"))
        await call.done_writing()
        assert [await call.read(), await call.read()] == [
            api.Reply(text="a"),
            grpc.aio.EOF,
        ]
        error = await async_failure(texts(client.Split(api.Ask(text="a rich"))))
        assert error_details(error, api.Item) == [api.Item(unit_price=5)]


@run
async def test_cancelling_a_task_cancels_its_call(api, address):
    async def wait(client):
        await client.Say(api.Ask(text="wait"))

    async with async_channel(address) as channel:
        task = asyncio.create_task(wait(api.DeskAsyncClient(channel)))
        assert await asyncio.to_thread(events.get, timeout=10) == "began"
        task.cancel()
        assert await asyncio.to_thread(events.get, timeout=10) == "ended"


@pytest.mark.parametrize(
    "text, code", [("crash", StatusCode.UNKNOWN), ("wrong", StatusCode.INTERNAL)]
)
def test_a_fault_of_the_method_is_logged_and_not_sent(api, url, caplog, text, code):
    with web.channel(url) as channel:
        client = api.DeskClient(channel)
        for error in (
            failure(client.Say, api.Ask(text=text)),
            failure(list, client.Split(api.Ask(text=f"a {text}"))),
        ):
            assert error.code() is code and "secret" not in error.details()
    assert "/calls.Desk/Say" in caplog.text


def test_a_server_that_is_not_there(api):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with web.channel(f"http://127.0.0.1:{unused.getsockname()[1]}") as channel:
            error = failure(api.DeskClient(channel).Say, api.Ask())
    assert error.code() is StatusCode.UNAVAILABLE


def test_a_channels_limits(api, url):
    with pytest.raises(ValueError, match="must start with http"):
        web.channel("127.0.0.1:1")
    with web.channel(url, max_body=5) as channel:
        client = api.DeskClient(channel)
        error = failure(client.Say, api.Ask(text="long enough"))
        assert error.code() is StatusCode.RESOURCE_EXHAUSTED
        with pytest.raises(ValueError, match="printable ASCII"):
            client.Say(api.Ask(), metadata=[("tag", "a\r\nb: c")])
    with pytest.raises(ValueError, match="closed channel"):
        client.Say(api.Ask())
