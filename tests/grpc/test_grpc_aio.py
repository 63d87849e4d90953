"""Clients and servicers on grpc.aio, with each other and with Google's stubs."""

import asyncio
import functools

import grpc
import pytest

from protosmith import EncodeError

from .stubs import raw_echo, serving_async


def run(test):
    @functools.wraps(test)
    def blocking(**fixtures):
        asyncio.run(asyncio.wait_for(test(**fixtures), 60))

    return blocking


def echo(base, Pong):
    class Echo(base):
        async def Say(self, request, context):
            tags = [(k, v) for k, v in context.invocation_metadata() if k == "tag"]
            context.set_trailing_metadata(tags)
            if request.text == "wait":
                await asyncio.Event().wait()
            if request.text == "refuse":
                await context.abort(grpc.StatusCode.NOT_FOUND, "refused")
            return Pong(text=request.text)

        async def Split(self, request, context):
            for word in request.text.split():
                yield Pong(text=word)

        async def Join(self, request_iterator, context):
            return Pong(text=" ".join([p.text async for p in request_iterator]))

        async def Chat(self, request_iterator, context):
            while (ping := await context.read()) is not grpc.aio.EOF:
                await context.write(Pong(text=ping.text.upper()))

    return Echo()


def served(api):
    return serving_async(echo(api.EchoAsyncServicer, api.Pong).add_to_server)


async def texts(stream):
    return [pong.text async for pong in stream]


async def one_by_one(items):
    for item in items:
        yield item


async def failure(awaitable):
    with pytest.raises(grpc.aio.AioRpcError) as caught:
        await awaitable
    return caught.value


@pytest.mark.parametrize("sides", ["ours-ours", "ours-google", "google-ours"])
@run
async def test_every_call_shape(api, google, sides):
    register = echo(api.EchoAsyncServicer, api.Pong).add_to_server
    if sides.endswith("google"):
        servicer = echo(google.EchoServicer, google.Pong)
        register = functools.partial(google.add_EchoServicer_to_server, servicer)
    pb, stub = api, api.EchoAsyncClient
    if sides.startswith("google"):
        pb, stub = google, google.EchoStub
    pings = [pb.Ping(text="a"), pb.Ping(text="b")]
    async with serving_async(register) as channel:
        client = stub(channel)
        assert await client.Say(pb.Ping(text="é")) == pb.Pong(text="é")
        assert await texts(client.Split(pb.Ping(text="a b"))) == ["a", "b"]
        assert await client.Join(pings) == pb.Pong(text="a b")
        assert await texts(client.Chat(one_by_one(pings))) == ["A", "B"]


@run
async def test_reading_and_writing_by_hand(api):
    async with served(api) as channel:
        chat = api.EchoAsyncClient(channel).Chat()
        await chat.write(api.Ping(text="a"))
        assert await chat.read() == api.Pong(text="A")
        await chat.done_writing()
        assert await chat.read() is grpc.aio.EOF
        assert await chat.code() == grpc.StatusCode.OK


@run
async def test_options_and_status(api):
    async with served(api) as channel:
        client, ended = api.EchoAsyncClient(channel), asyncio.Queue()
        call = client.Say(api.Ping(), metadata=[("tag", "x")])
        call.add_done_callback(ended.put_nowait)
        assert await asyncio.gather(call, client.Say(api.Ping())) == [api.Pong()] * 2
        assert (await call.trailing_metadata())["tag"] == "x"
        assert await ended.get() is call
        late = await failure(client.Say(api.Ping(text="wait"), timeout=0.05))
        assert late.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        refused = await failure(client.Say(api.Ping(text="refuse")))
        assert (refused.code().name, refused.details()) == ("NOT_FOUND", "refused")
        waiting = client.Say(api.Ping(text="wait"))
        assert waiting.cancel()
        with pytest.raises(asyncio.CancelledError):
            await waiting


@pytest.mark.parametrize("base", ["EchoAsyncServicer", "EchoServicer"])
@run
async def test_what_is_not_overridden_is_unimplemented(api, base):
    async with serving_async(getattr(api, base)().add_to_server) as channel:
        client, ping = api.EchoAsyncClient(channel), api.Ping()
        for call in (
            client.Say(ping),
            texts(client.Split(ping)),
            client.Join([]),
            texts(client.Chat([])),
        ):
            assert (await failure(call)).code() == grpc.StatusCode.UNIMPLEMENTED


@run
async def test_a_bad_response_is_logged_with_its_path(api, caplog):
    bad = api.Pong(parts=[api.Part()])

    class Broken(api.EchoAsyncServicer):
        async def Say(self, request, context):
            return bad

        async def Split(self, request, context):
            yield bad

        async def Chat(self, request_iterator, context):
            await context.write(bad)

    async with serving_async(Broken().add_to_server) as channel:
        client = api.EchoAsyncClient(channel)
        for name, call in (
            ("Say", client.Say(api.Ping())),
            ("Split", texts(client.Split(api.Ping()))),
            ("Chat", texts(client.Chat([]))),
        ):
            error = await failure(call)
            assert error.code() == grpc.StatusCode.INTERNAL
            assert "parts" not in error.details()
            assert f"/ecosystem.Echo/{name}: Pong.parts[0].id" in caplog.text


@run
async def test_a_bad_request_is_never_sent(api):
    good, bad = api.Ping(text="a"), api.Ping(parts=[api.Part()])
    refused = functools.partial(pytest.raises, EncodeError, match=r"parts\[0\]\.id")
    async with served(api) as channel:
        client = api.EchoAsyncClient(channel)
        with refused():
            client.Say(bad)
        with refused():
            await client.Join([good, bad])
        with refused():
            await texts(client.Chat(one_by_one([good, bad])))
        join = client.Join()
        with refused():
            await join.write(bad)
        await join.write(good)
        await join.done_writing()
        assert await join == api.Pong(text="a")


@run
async def test_a_response_that_does_not_parse_is_an_error(api):
    async with serving_async(raw_echo(b"\x0a\x05")) as channel:
        client, ping = api.EchoAsyncClient(channel), api.Ping()
        calls = client.Say(ping), texts(client.Split(ping)), client.Split(ping).read()
        for call in calls:
            assert (await failure(call)).code() == grpc.StatusCode.INTERNAL


@run
async def test_a_request_that_does_not_parse_never_reaches_the_method(api, caplog):
    async with served(api) as channel:
        await failure(channel.unary_unary("/ecosystem.Echo/Say")(b"\x0a\x05"))
    assert "cannot decode a request to /ecosystem.Echo/Say: Ping.text" in caplog.text


@run
async def test_a_blocking_client_refuses_the_channel(api):
    async with served(api) as channel:
        with pytest.raises(TypeError, match="takes the AsyncClient"):
            api.EchoClient(channel)


@run
async def test_a_cancelled_stream_cleans_up(api):
    closed = asyncio.Event()

    class Endless(api.EchoAsyncServicer):
        async def Split(self, request, context):
            try:
                while True:
                    yield api.Pong()
            finally:
                closed.set()

    async with serving_async(Endless().add_to_server) as channel:
        call = api.EchoAsyncClient(channel).Split(api.Ping())
        assert await call.read() == api.Pong()
        call.cancel()
        await closed.wait()
