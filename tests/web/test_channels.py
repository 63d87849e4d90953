"""What `web.channel` and `web.async_channel` do beyond carrying calls."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
import pyqwest
import pytest
from grpc import StatusCode
from pyqwest.testing import ASGITransport

from protosmith import web

from ..grpc.test_grpc_aio import run, texts
from . import desks
from .servers import under_uvicorn
from .test_behaviours import asks, failure, failures

FORKING = """
import os, sys, grpc
from protosmith import web

def call():
    try:
        return say(b"\\n\\x01a", timeout=10).hex()
    except grpc.RpcError as error:
        return error.details()

def in_a_child():
    if os.fork() == 0:
        print(call(), flush=True)
        sys.exit()
    os.wait()

say = web.channel(sys.argv[1]).unary_unary("/calls.Desk/Say")
in_a_child()
print(call(), flush=True)
in_a_child()
print(call())
"""


@pytest.fixture
def closed_port():
    """A socket that refuses connections, and its URL."""
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield unused, f"http://127.0.0.1:{unused.getsockname()[1]}"


@pytest.mark.once
@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_channel_after_a_fork(addresses):
    command = [sys.executable, "-c", FORKING, addresses["web-async"]]
    lines = subprocess.check_output(command, text=True, timeout=60).splitlines()
    assert lines.pop(2).startswith("this process was forked after a Connect call")
    assert lines == ["0a0161"] * 3


def test_wait_for_ready_waits_for_the_server(api, closed_port):
    listener, url = closed_port
    with web.channel(url) as channel, ThreadPoolExecutor() as pool:
        client, options = api.DeskClient(channel), {"wait_for_ready": True}
        ask, both = api.Ask(text="a b"), asks(api, "a b")
        calls = [
            pool.submit(lambda: [client.Say(ask, timeout=20, **options)]),
            pool.submit(lambda: [client.Join(both, timeout=20, **options)]),
            pool.submit(list, client.Split(ask, timeout=20, **options)),
            pool.submit(list, client.Chat(both, timeout=20, **options)),
        ]
        late = failure(client.Say, ask, timeout=0.2, **options)
        assert late.code() is StatusCode.DEADLINE_EXCEEDED
        listener.listen()
        with under_uvicorn(web.app(desks.asynchronous(api)), listener):
            for call in calls:
                assert " ".join(reply.text for reply in call.result()) == "a b"


@run
async def test_wait_for_ready_on_an_async_channel(api, closed_port):
    async with web.async_channel(closed_port[1]) as channel:
        client = api.DeskAsyncClient(channel)
        with pytest.raises(grpc.RpcError) as caught:
            await texts(client.Chat([api.Ask()], timeout=0.1, wait_for_ready=True))
    assert caught.value.code() is StatusCode.DEADLINE_EXCEEDED


@pytest.mark.parametrize("desk", [desks.blocking, desks.asynchronous])
def test_a_servicer_with_no_network(api, desk):
    http = pyqwest.Client(ASGITransport(web.app(desk(api))))
    with web.channel("http://test", http_client=http) as channel:
        client, ask, both = (
            api.DeskClient(channel),
            api.Ask(text="a b"),
            asks(api, "a b"),
        )
        assert client.Say(ask).text == client.Join(both).text == "a b"
        for replies in (client.Split(ask), client.Chat(both)):
            assert [reply.text for reply in replies] == ["a", "b"]
        for error in failures(api, client, "abort"):
            assert error.code() is StatusCode.NOT_FOUND
        _, call = client.Say.with_call(api.Ask(text="tags"), metadata=[("tag", "a")])
        assert ("tag", "a") in call.trailing_metadata()


def test_a_server_that_is_not_there(api, closed_port):
    with web.channel(closed_port[1]) as channel:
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
