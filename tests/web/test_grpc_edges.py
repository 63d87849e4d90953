"""What servers and clients on grpcio do beyond the calls of test_behaviours.py."""

import asyncio
import functools
import inspect
import pickle
from unittest import mock

import grpc
import pytest
from grpc import StatusCode

from protosmith import wkt
from protosmith.grpc import StatusError, error_details

from ..grpc.stubs import DIRECT, running, serving, serving_async
from ..grpc.test_grpc_aio import failure, run, texts
from . import desks, interceptors
from .servers import under_grpc_aio

CUT = b"\x0a\x05cut"


@pytest.mark.parametrize("server", ["grpc-blocking", "grpc-async"])
def test_bytes_that_do_not_parse_are_internal(addresses, server):
    with grpc.insecure_channel(addresses[server], DIRECT) as channel:
        for call in (
            channel.unary_unary("/calls.Desk/Say").future(CUT),
            channel.unary_stream("/calls.Desk/Split")(CUT),
            channel.stream_unary("/calls.Desk/Join").future(iter([CUT])),
            channel.stream_stream("/calls.Desk/Chat")(iter([CUT])),
        ):
            assert call.code() is StatusCode.INTERNAL
            assert call.details() == "Exception deserializing request!"


@run
async def test_an_interceptor_cannot_answer_bytes_that_do_not_parse(api):
    class Cache(grpc.aio.ServerInterceptor):
        async def intercept_service(self, continuation, details):
            async def cached(request, context):
                return api.Reply(text="cached")

            return interceptors.rebuilt(await continuation(details), lambda _: cached)

    desk = desks.asynchronous(api)
    async with serving_async(desk.add_to_server, [Cache()]) as channel:
        say = channel.unary_unary("/calls.Desk/Say")
        assert "Exception deserializing request!" in (await failure(say(CUT))).details()
        assert api.Reply.decode(await say(b"")).text == "cached"


@run
async def test_a_plain_method_that_exits_ends_only_its_call(api):
    class Desk(api.DeskServicer):
        def Say(self, request, context):
            raise SystemExit("secret")

    async with serving_async(Desk().add_to_server) as channel:
        error = await failure(api.DeskAsyncClient(channel).Say(api.Ask(), timeout=10))
    assert error.code() is StatusCode.UNKNOWN and "secret" not in error.details()


def test_a_stream_that_does_not_parse_has_no_good_end(api):
    class Desk(api.DeskServicer):
        def Join(self, request_iterator, context):
            whole.append(list(request_iterator))
            return api.Reply()

    whole = []
    with serving(Desk().add_to_server) as channel:
        call = channel.stream_unary("/calls.Desk/Join").future(iter([b"", CUT]))
        assert call.code() is StatusCode.INTERNAL
    assert whole == []


@run
async def test_a_blocking_servicer_on_an_async_server(api):
    desk = desks.blocking(api)
    async with serving_async(lambda s: desk.add_to_server(s, validate=True)) as channel:
        client, bad = api.DeskAsyncClient(channel), api.Ask(sizes=[-1])
        for call in (client.Say(bad), client.Join([bad]), texts(client.Split(bad))):
            assert error_details(await failure(call), api.Violations)
        error = await failure(texts(client.Split(api.Ask(text="a rich"))))
        assert error_details(error, api.Item) == [api.Item(unit_price=5)]


@run
async def test_a_plain_method_stops_at_an_abort(api):
    class Desk(api.DeskServicer):
        def Say(self, request, context):
            context.abort(StatusCode.PERMISSION_DENIED, "no")
            done.append(request)

    done = []
    async with serving_async(Desk().add_to_server) as channel:
        error = await failure(api.DeskAsyncClient(channel).Say(api.Ask()))
    assert (error.code(), done) == (StatusCode.PERMISSION_DENIED, [])


@run
async def test_plain_methods_in_an_async_servicer(api):
    desk = desks.blocking(api, api.DeskAsyncServicer)
    async with serving_async(desk.add_to_server) as channel:
        client, ask = api.DeskAsyncClient(channel), api.Ask(text="thread")
        found = [(await client.Say(ask)).text, (await client.Join([ask])).text]
        found += await texts(client.Split(ask)) + await texts(client.Chat([ask]))
    assert found == ["False"] * 4


@pytest.mark.parametrize("wraps", [functools.wraps, lambda _: lambda wrapper: wrapper])
@run
async def test_a_plain_decorator_of_async_methods(api, wraps):
    desk = desks.asynchronous(api)
    for name in ("Say", "Split", "Join", "Chat"):
        method = getattr(desk, name)
        setattr(desk, name, wraps(method)(lambda r, c, method=method: method(r, c)))
    async with serving_async(desk.add_to_server) as channel:
        client, ask = api.DeskAsyncClient(channel), api.Ask(text="tags")
        found = [(await client.Say(ask)).text, (await client.Join([ask])).text]
        found += await texts(client.Split(ask)) + await texts(client.Chat([ask]))
        error = await failure(client.Say(api.Ask(text="abort")))
    assert (found, error.details()) == (["tags"] * 4, "aborted")


@run
async def test_a_method_whose_own_task_is_cancelled_ends_its_call(api):
    class Desk(api.DeskAsyncServicer):
        async def Say(self, request, context):
            (task := asyncio.create_task(asyncio.sleep(20))).cancel()
            await task

    async with serving_async(Desk().add_to_server) as channel:
        error = await failure(api.DeskAsyncClient(channel).Say(api.Ask(), timeout=10))
    assert error.code() is StatusCode.CANCELLED


class Sealed(KeyError):
    def __init_subclass__(cls):
        raise TypeError("no subclasses")


@pytest.mark.parametrize(
    "raised",
    [
        OSError(2, "secret"),
        ExceptionGroup("secret", [ValueError("secret")]),
        UnicodeDecodeError("secret", b"a", 0, 1, "secret"),
        Sealed("secret"),
        grpc.aio.AioRpcError(StatusCode.ABORTED, (), (), "secret"),
    ],
    ids=lambda error: type(error).__name__,
)
@run
async def test_an_async_interceptor_reads_what_the_client_cannot(api, raised):
    class Desk(api.DeskAsyncServicer):
        async def Say(self, request, context):
            raise raised

    class Watch(grpc.aio.ServerInterceptor):
        async def intercept_service(self, continuation, details):
            handler = await continuation(details)

            async def watched(request, context):
                try:
                    await asyncio.create_task(handler.unary_unary(request, context))
                except caught as error:
                    seen.append((str(error), error.args, getattr(error, "errno", 0)))
                    raise

            return interceptors.rebuilt(handler, lambda _: watched)

    seen, caught = [], KeyError if isinstance(raised, Sealed) else type(raised)
    async with serving_async(Desk().add_to_server, [Watch()]) as channel:
        error = await failure(api.DeskAsyncClient(channel).Say(api.Ask()))
    assert seen == [(str(raised), raised.args, getattr(raised, "errno", 0))]
    assert error.details() == "Unexpected error: Exception calling application"


@pytest.mark.parametrize("is_async", [False, True])
def test_opentelemetry_records_an_exception(api, is_async):
    from opentelemetry.instrumentation import grpc as tracing
    from opentelemetry.sdk.trace import TracerProvider, export
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import (
        InMemorySpanExporter,
    )

    spans, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(export.SimpleSpanProcessor(spans))
    desk, serve, trace = desks.blocking(api), running, tracing.server_interceptor
    if is_async:
        desk, serve = desks.asynchronous(api), under_grpc_aio
        trace = tracing.aio_server_interceptor
    with (
        serve(desk.add_to_server, [trace(provider)]) as address,
        grpc.insecure_channel(address, DIRECT) as channel,
    ):
        client, ask = api.DeskClient(channel), api.Ask(text="crash")
        for call in (client.Say.future(ask), client.Split(ask)):
            assert call.code() is StatusCode.UNKNOWN and "secret" not in call.details()
    recorded = [span.events[0].attributes for span in spans.get_finished_spans()]
    found = [(each["exception.type"], each["exception.message"]) for each in recorded]
    assert found == [("KeyError", "'secret'")] * 2


def test_a_method_cannot_hide_a_bad_request(api):
    class Lenient(api.DeskServicer):
        def Join(self, request_iterator, context):
            with pytest.raises(StatusError):
                list(request_iterator)
            return api.Reply()

    with serving(lambda s: Lenient().add_to_server(s, validate=True)) as channel:
        call = api.DeskClient(channel).Join.future([api.Ask(sizes=[-1])])
        assert call.code() is StatusCode.INVALID_ARGUMENT


def test_validation_can_be_turned_off(api):
    desk = desks.blocking(api)
    with serving(lambda s: desk.add_to_server(s, validate=False)) as channel:
        assert api.DeskClient(channel).Say(api.Ask(sizes=[-1])) == api.Reply()


def test_a_status_error_by_itself(api):
    packed = wkt.Any.pack(api.Reply(text="a"))
    error = StatusError(StatusCode.ABORTED, "again", [packed, wkt.Duration(seconds=1)])
    assert str(error) == "ABORTED: again"
    assert error_details(error, api.Reply) == [api.Reply(text="a")]
    assert pickle.loads(pickle.dumps(error)).details == error.details
    for code, details, words in [
        (5, [], "expected a grpc.StatusCode"),
        (StatusCode.OK, [], "cannot be OK"),
        (StatusCode.ABORTED, [{}], "must be of a message class"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            StatusError(code, "", details)


def test_a_request_is_encoded_once(api, addresses):
    class Counted(api.Ask):
        def encode(self, **options):
            encoded.append(self.text)
            return super().encode(**options)

    async def call():
        async with grpc.aio.insecure_channel(address, DIRECT) as channel:
            client = api.DeskAsyncClient(channel)
            await client.Say(Counted(text="c"))
            await client.Join([Counted(text="d")])

    address, encoded = addresses["grpc-blocking"], []
    with grpc.insecure_channel(address, DIRECT) as channel:
        api.DeskClient(channel).Say(Counted(text="a"))
        api.DeskClient(channel).Join([Counted(text="b")])
    asyncio.run(call())
    assert encoded == ["a", "b", "c", "d"]


@pytest.mark.parametrize("instance", [True, False])
def test_autospec_of_a_blocking_client(api, instance):
    made = mock.create_autospec(api.DeskClient, instance=instance)
    client = made if instance else made(mock.sentinel.channel)
    client.Say.return_value = api.Reply(text="a")
    assert client.Say(api.Ask(), timeout=1).text == "a"
    client.Say.assert_called_once_with(api.Ask(), timeout=1)
    client.Say.with_call(api.Ask())
    client.Say(request=api.Ask(text="b"))
    client.Say.assert_called_with(api.Ask(text="b"))
    with pytest.raises(TypeError):
        client.Say(api.Ask(), timeuot=1)
    assert list(inspect.signature(api.DeskClient.Say).parameters)[:2] == [
        "request",
        "timeout",
    ]
    assert not hasattr(client, "Nothing")


@pytest.mark.parametrize("way", ["instance", "class", "object", "spec"])
@run
async def test_mocks_of_an_async_client(api, addresses, way):
    cls = api.DeskAsyncClient
    async with grpc.aio.insecure_channel(addresses["grpc-async"], DIRECT) as channel:
        client = {
            "instance": lambda: mock.create_autospec(cls, instance=True),
            "class": lambda: mock.create_autospec(cls)(channel),
            "object": lambda: mock.create_autospec(cls(channel)),
            "spec": lambda: mock.MagicMock(spec=cls),
        }[way]()
    reply = client.Say.return_value = client.Join.return_value = api.Reply(text="a")
    assert await client.Say(api.Ask(), timeout=1) == await client.Join([]) == reply
    client.Say.assert_awaited_once_with(api.Ask(), timeout=1)
    client.Split.return_value = mock.MagicMock()
    client.Split.return_value.__aiter__.return_value = [reply]
    assert await texts(client.Split(api.Ask())) == ["a"]
    if way != "spec":
        with pytest.raises(TypeError):
            await client.Say(api.Ask(), timeuot=1)


@pytest.mark.parametrize("autospec", [None, True])
@run
async def test_patching_one_method_of_an_async_client(api, addresses, autospec):
    cls, reply = api.DeskAsyncClient, api.Reply(text="a")
    async with grpc.aio.insecure_channel(addresses["grpc-async"], DIRECT) as channel:
        for target in (cls, client := cls(channel)):
            with mock.patch.object(
                target, "Say", autospec=autospec, return_value=reply
            ):
                assert await client.Say(api.Ask(), timeout=1) == reply
