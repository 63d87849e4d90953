"""A servicer behaves the same over gRPC, Connect, gRPC-Web and REST.

grpcio's blocking server is the oracle.
"""

import asyncio
import logging.handlers
import queue
import threading

import grpc
import pytest
from google.rpc.error_details_pb2 import ErrorInfo
from grpc import StatusCode
from grpc_status import rpc_status

from protosmith import EncodeError, web, wkt
from protosmith.grpc import error_details

from ..grpc.stubs import running
from ..grpc.test_grpc_aio import failure as async_failure
from ..grpc.test_grpc_aio import one_by_one, run, texts
from . import desks, interceptors
from .desks import GOOGLES_DETAIL, drained, events
from .servers import under_grpc_aio, under_uvicorn
from .transports import TRANSPORTS, channel_to

TAGS = [("tag", "a b"), ("tag-bin", b"\x00\xff,")]
WATCH = [("intercept", "watch")]
CUT = b"\x0a\x05cut"

pytestmark = pytest.mark.once


# "plain" is an async servicer whose methods are plain functions.
@pytest.fixture(
    scope="module",
    params=["blocking", "async", pytest.param("plain", marks=pytest.mark.slow)],
)
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def servers(api, kind):
    serve, guards = under_grpc_aio, [interceptors.Async()]
    if kind == "blocking":
        desk, serve, guards = desks.blocking(api), running, [interceptors.Blocking()]
    elif kind == "plain":
        desk = desks.blocking(api, api.DeskAsyncServicer)
    else:
        desk = desks.asynchronous(api)
    with (
        serve(desk.add_to_server, guards) as address,
        under_uvicorn(web.app(desk, interceptors=guards)) as url,
    ):
        yield dict.fromkeys(TRANSPORTS, url) | {"grpc": address}


@pytest.fixture(params=TRANSPORTS)
def transport(request):
    drained()
    return request.param


@pytest.fixture
def channel(api, servers, transport):
    with channel_to(api, transport, servers[transport]) as channel:
        yield channel


@pytest.fixture
def client(api, channel):
    return api.DeskClient(channel)


@pytest.fixture
def async_channel(api, servers, transport):
    return lambda: channel_to(api, transport, servers[transport], is_async=True)


@pytest.fixture
def logged():
    """A queue of records, since a server may log after it has answered."""
    handler = logging.handlers.QueueHandler(queue.SimpleQueue())
    logging.getLogger("protosmith").addHandler(handler)
    yield handler.queue
    logging.getLogger("protosmith").removeHandler(handler)


def next_events(count):
    return [events.get(timeout=10) for _ in range(count)]


def asks(api, text):
    return [api.Ask(text=word) for word in text.split()]


def failure(function, *arguments, **options):
    with pytest.raises(grpc.RpcError) as caught:
        function(*arguments, **options)
    return caught.value


def failures(api, client, text, **options):
    """The error of each shape of call. In a stream, a good message comes first."""
    yield failure(client.Say, api.Ask(text=text), **options)
    yield failure(client.Join, asks(api, f"a {text}"), **options)
    for method, request in (
        (client.Split, api.Ask(text=f"a {text}")),
        (client.Chat, asks(api, f"a {text}")),
    ):
        stream = method(request, **options)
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


def test_metadata_goes_both_ways(api, client, transport):
    _, unary = client.Say.with_call(api.Ask(text="tags"), metadata=TAGS)
    stream = client.Split(api.Ask(text="tags"), metadata=TAGS)
    assert len(list(stream)) == 1
    for call in (unary, stream):
        assert tags_in(call.initial_metadata()) == TAGS
        assert call.code() is StatusCode.OK
    assert tags_in(unary.trailing_metadata()) == TAGS
    # REST sends trailers as headers, so a stream that has begun has no place for them.
    assert tags_in(stream.trailing_metadata()) == ([] if transport == "rest" else TAGS)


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
        assert error_details(error, ErrorInfo, api.Item) == [item, GOOGLES_DETAIL]
        assert error_details(error, api.Item, wkt.Any)[1].type_url.endswith("ErrorInfo")
        status, info = rpc_status.from_call(error), ErrorInfo()
        assert status.details[0].type_url == "type.googleapis.com/shop.Item"
        assert status.details[1].Unpack(info) and info == GOOGLES_DETAIL


def test_a_failure_keeps_the_trailers(api, client, transport):
    errors = failures(api, client, "rich")
    kept = [("kept", "yes") in error.trailing_metadata() for error in errors]
    assert kept == [True] * 2 + [transport != "rest"] * 2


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
    assert next_events(2) == ["began", "ended"]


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
async def test_the_async_client(api, async_channel):
    async with async_channel() as channel:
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
async def test_cancelling_a_task_cancels_its_call(api, async_channel):
    async def wait(client):
        await client.Say(api.Ask(text="wait"))

    async with async_channel() as channel:
        task = asyncio.create_task(wait(api.DeskAsyncClient(channel)))
        assert await asyncio.to_thread(events.get, timeout=10) == "began"
        task.cancel()
        assert await asyncio.to_thread(events.get, timeout=10) == "ended"


@pytest.mark.parametrize("metadata", [(), WATCH], ids=["plain", "intercepted"])
def test_an_exception_is_logged_and_not_sent(api, client, logged, metadata):
    for error in failures(api, client, "crash", metadata=metadata):
        assert error.code() is StatusCode.UNKNOWN
        assert error.details().endswith("Exception calling application")
        assert "secret" not in error.details() and "KeyError" not in error.details()
        record = logged.get(timeout=10)
        assert "/calls.Desk/" in record.getMessage() and "secret" in record.getMessage()


@pytest.mark.parametrize("text, sent", [("coded-crash", "by code"), ("bare-crash", "")])
def test_a_status_that_was_set_outlasts_an_exception(api, client, text, sent):
    for error in failures(api, client, text):
        assert (error.code(), error.details()) == (StatusCode.ABORTED, sent)


def test_details_that_were_set_outlast_an_exception(api, client):
    for error in failures(api, client, "worded-crash"):
        assert (error.code(), error.details()) == (StatusCode.UNKNOWN, "by text")


@pytest.mark.parametrize("text", ["wrong", "none"])
def test_a_response_of_the_wrong_type_fails_the_call(api, client, logged, text):
    for error in (
        failure(client.Say, api.Ask(text=text)),
        failure(list, client.Split(api.Ask(text=f"a {text} b"))),
    ):
        assert error.code() is StatusCode.INTERNAL and "secret" not in error.details()
        assert "expected Reply" in logged.get(timeout=10).getMessage()


def test_a_callback_runs_at_the_end(api, client):
    client.Say(api.Ask(text="callback"))
    assert next_events(2) == ["callback", "called back"]


def test_only_async_methods_run_on_the_loop(api, client, kind):
    ask = api.Ask(text="thread")
    replies = [client.Say(ask), *client.Split(ask)]
    replies += [client.Join([ask]), *client.Chat([ask])]
    assert [reply.text for reply in replies] == [str(kind == "async")] * 4


def test_initial_metadata_does_not_wait_for_a_response(api, client):
    call = client.Split(api.Ask(text="open"), metadata=TAGS, timeout=10)
    assert tags_in(call.initial_metadata()) == TAGS and call.cancel()
    assert next_events(2) == ["began", "ended"]


def test_an_interceptor_can_refuse_every_shape(api, client):
    # The rules are not told to a caller who is refused.
    ask, deny = api.Ask(sizes=[-1]), [("intercept", "deny")]
    for error in (
        failure(client.Say, ask, metadata=deny),
        failure(client.Join, [ask], metadata=deny),
        failure(list, client.Split(ask, metadata=deny)),
        failure(list, client.Chat([ask], metadata=deny)),
    ):
        assert (error.code(), error.details()) == interceptors.DENIED
    assert drained() == []


def test_an_interceptor_sees_the_path_and_the_requests(api, client):
    assert client.Say(api.Ask(text="a"), metadata=WATCH).text == "a"
    assert client.Join(asks(api, "b"), metadata=WATCH).text == "b"
    say, join = ("/calls.Desk/Say", "Ask"), ("/calls.Desk/Join", "Ask")
    assert drained() == [say, "a", join, "b"]


def test_an_interceptor_can_turn_an_exception_into_a_status(api, client):
    for error in failures(api, client, "crash", metadata=[("intercept", "map")]):
        assert error.code() is StatusCode.NOT_FOUND
        assert error.details() == "no 'secret' in ('secret',)"


@pytest.mark.parametrize("metadata", [(), WATCH], ids=["plain", "intercepted"])
def test_bytes_that_do_not_parse_reach_no_code(channel, transport, metadata):
    # Each protocol has its own code for this.
    code = StatusCode.INTERNAL if transport == "grpc" else StatusCode.INVALID_ARGUMENT
    say = channel.unary_unary("/calls.Desk/Say").future(CUT, metadata=metadata)
    assert say.code() is code
    upload = channel.stream_unary("/calls.Desk/Upload")
    assert upload.future(iter([b"", CUT]), metadata=metadata).code() is code
    found = []
    while "broken" not in found and "whole" not in found:
        found.append(events.get(timeout=10))
    assert [each for each in found if isinstance(each, str)] == ["began", "broken"]
    assert {each[1] for each in found if isinstance(each, tuple)} <= {"Ask"}


@pytest.mark.parametrize("metadata", [(), WATCH], ids=["plain", "intercepted"])
def test_an_upload_that_is_cancelled_does_not_look_whole(
    api, client, transport, metadata
):
    requests = queue.SimpleQueue()
    call = client.Upload.future(iter(requests.get, None), metadata=metadata)
    if transport == "rest":
        # The method starts only when the whole body is there.
        assert call.cancel() and client.Upload([]).text == "0"
        assert next_events(2) == ["began", "whole"] and drained() == []
    else:
        assert next_events(1) == ["began"] and call.cancel()
        assert next_events(1) == ["broken"]
    requests.put(None)
