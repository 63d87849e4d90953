"""How calls over HTTP begin and end, and that none holds up the others."""

import asyncio
import contextlib
import http.client
import itertools
import queue
import socket
import threading

import grpc
import pytest
from fastapi import FastAPI
from starlette.middleware.gzip import GZipMiddleware

from protosmith import web
from protosmith.grpc import StatusError

from . import desks
from .servers import from_text, in_process, under_uvicorn
from .test_connect import framed
from .test_interceptors import outcomes, wrapping


def connected(url):
    host = url.removeprefix("http://")
    return contextlib.closing(http.client.HTTPConnection(host, timeout=10))


def with_middleware(application):
    site = FastAPI()
    site.add_middleware(GZipMiddleware)
    site.middleware("http")(lambda request, call_next: call_next(request))
    site.mount("/", application)
    return site


def begin_upload(url, method, data):
    """A connection on which part of a Connect stream has been sent."""
    host, port = url.removeprefix("http://").split(":")
    connection = socket.create_connection((host, int(port)), timeout=10)
    head = f"POST /calls.Desk/{method} HTTP/1.1\r\nhost: a\r\ncontent-length: 999\r\n"
    connection.sendall(
        head.encode() + b"content-type: application/connect+json\r\n\r\n"
    )
    connection.sendall(data)
    return connection


@pytest.mark.parametrize("wrap", [lambda app: app, with_middleware])
def test_initial_metadata_is_sent_at_once(api, wrap):
    seen = threading.Semaphore(0)

    class Desk(api.DeskServicer):
        def Say(self, request, context):
            context.send_initial_metadata([("open", "yes")])
            return api.Reply(text="in time" if seen.acquire(timeout=20) else "late")

        Join = Say

        def Split(self, request, context):
            yield self.Say(request, context)

    routes = [("/split", "json", b"{}")]
    routes += [(f"/calls.Desk/{m}", "connect+json", None) for m in ("Split", "Join")]
    routes += [(f"/calls.Desk/{m}", "grpc-web+json", None) for m in ("Split", "Say")]
    with under_uvicorn(wrap(web.app(Desk()))) as url, connected(url) as connection:
        for path, kind, body in routes:
            headers = {"content-type": f"application/{kind}"}
            connection.request("POST", path, body or framed(b"{}"), headers)
            reply = connection.getresponse()
            seen.release()
            assert reply.headers["open"] == "yes"
            assert reply.headers["content-type"] == headers["content-type"]
            assert b"in time" in reply.read()


def test_an_error_after_initial_metadata_ends_the_array(api):
    class Desk(api.DeskAsyncServicer):
        async def Split(self, request, context):
            await context.send_initial_metadata([])
            if request.text:
                await context.abort(grpc.StatusCode.ABORTED, "no")

    client = in_process(web.app(Desk()))
    assert client.post("/split").json() == []
    (last,) = client.post("/split", json={"text": "a"}).json()
    assert last["error"]["status"] == "ABORTED"


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    schema = """import "google/api/httpbody.proto";
        message Query { string end = 1; }
        service Exports {
          rpc Get(Query) returns (stream google.api.HttpBody) {
            option (google.api.http).get = "/{end}";
          }
        }"""
    _, stubs = from_text(tmp_path_factory.mktemp("exports"), "exports_api", schema)
    HttpBody = stubs.ExportsClient.Get._types[1]

    class Exports(stubs.ExportsAsyncServicer):
        async def Get(self, request, context):
            yield HttpBody(content_type="text/csv", data=b"row\n")
            match request.end:
                case "status":
                    raise StatusError(grpc.StatusCode.DATA_LOSS, "lost")
                case "crash":
                    raise KeyError
                case "cancelled":
                    raise asyncio.CancelledError
                case "never":
                    await asyncio.Event().wait()

    return Exports()


@pytest.mark.parametrize("wrap", [lambda app: app, with_middleware])
def test_a_failed_download_never_looks_whole(exports, wrap):
    with under_uvicorn(wrap(web.app(exports))) as url:
        ends = "status", "crash", "cancelled", "never"
        for end, encoding in itertools.product(ends, ("identity", "gzip")):
            with connected(url) as connection:
                deadline = {"grpc-timeout": "200m"} if end == "never" else {}
                headers = deadline | {"accept-encoding": encoding}
                connection.request("GET", f"/{end}", headers=headers)
                with pytest.raises((http.client.HTTPException, ConnectionError)):
                    connection.getresponse().read()
        with connected(url) as connection:
            connection.request("HEAD", "/never")
            reply = connection.getresponse()
            assert (reply.headers["content-type"], reply.read()) == ("text/csv", b"")
            connection.request("GET", "/well")
            assert connection.getresponse().read() == b"row\n"


def uploads(api, kind, events):
    """A servicer that tells what it has read, and how its stream ended."""

    @contextlib.contextmanager
    def noted():
        try:
            yield
            events.put("clean")
        except BaseException:
            events.put("broken")
            raise

    class Blocking(api.DeskServicer):
        def Join(self, request_iterator, context):
            with noted():
                for _ in request_iterator:
                    events.put("read")
            return api.Reply()

        def Say(self, request, context):
            return api.Reply(text="free")

    class Plain(api.DeskAsyncServicer):
        Join, Say = Blocking.Join, Blocking.Say

    class Async(Plain):
        async def Join(self, request_iterator, context):
            with noted():
                async for _ in request_iterator:
                    events.put("read")
            return api.Reply()

    return {"blocking": Blocking, "plain": Plain, "async": Async}[kind]()


@pytest.mark.parametrize("kind", ["blocking", "plain", "async"])
def test_a_broken_upload_is_no_clean_end(api, kind):
    events = queue.SimpleQueue()
    with under_uvicorn(web.app(uploads(api, kind, events))) as url:
        with begin_upload(url, "Join", framed(b"{}")):
            assert events.get(timeout=10) == "read"
        assert events.get(timeout=10) == "broken"
        with connected(url) as connection:
            cut = framed(b"{}") + framed(b"{}")[:-1]
            headers = {"content-type": "application/connect+json"}
            connection.request("POST", "/calls.Desk/Join", cut, headers)
            assert b"invalid_argument" in connection.getresponse().read()
        assert [events.get(timeout=10) for _ in "ab"] == ["read", "broken"]


@pytest.mark.parametrize("kind", ["blocking", "asynchronous"])
def test_a_client_that_leaves_mid_upload_ends_a_method_that_is_not_reading(api, kind):
    desks.drained()
    with under_uvicorn(web.app(getattr(desks, kind)(api))) as url:
        with begin_upload(url, "Chat", framed(b'{"text": "wait"}')):
            assert desks.events.get(timeout=10) == "began"
        assert desks.events.get(timeout=10) == "ended"


@pytest.mark.parametrize("kind", ["blocking", "plain"])
def test_idle_uploads_starve_no_other_call(api, kind):
    events = queue.SimpleQueue()
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(under_uvicorn(web.app(uploads(api, kind, events))))
        for _ in range(50):
            stack.enter_context(begin_upload(url, "Join", framed(b"{}")))
            assert events.get(timeout=10) == "read"
        with web.channel(url) as channel:
            assert api.DeskClient(channel).Say(api.Ask(), timeout=10).text == "free"


def test_idle_downloads_starve_no_other_call(api):
    desks.drained()
    with (
        under_uvicorn(web.app(desks.blocking(api))) as url,
        contextlib.ExitStack() as stack,
    ):
        for _ in range(50):
            connection = stack.enter_context(connected(url))
            connection.request("POST", "/split", '{"text": "wait"}')
            assert desks.events.get(timeout=10) == "began"
        with web.channel(url) as channel:
            assert (
                api.DeskClient(channel).Say(api.Ask(text="a"), timeout=10).text == "a"
            )
        stack.close()
        events = [desks.events.get(timeout=10) for _ in range(51)]
        assert events == ["a"] + ["ended"] * 50


@pytest.mark.parametrize("base", ["DeskServicer", "DeskAsyncServicer"])
def test_a_blocking_callback_holds_up_no_call(api, base):
    released, events = threading.Event(), queue.SimpleQueue()

    class Desk(getattr(api, base)):
        def Say(self, request, context):
            context.add_callback(lambda: events.put(released.wait(10)))
            return api.Reply()

    with in_process(web.app(Desk())) as client:
        assert client.post("/say").is_success and client.post("/say").is_success
        released.set()
    assert [events.get(timeout=10) for _ in "ab"] == [True, True]


@pytest.mark.parametrize("chain", [[], [wrapping("asynchronous", lambda *_: None)]])
def test_plain_methods_of_an_async_servicer_are_served(api, chain):
    blocking = vars(type(desks.blocking(api)))
    names = "act", "Say", "Split", "Join", "Chat"
    desk = type("Desk", (api.DeskAsyncServicer,), {n: blocking[n] for n in names})()
    with in_process(web.app(desk, interceptors=chain)) as client:
        assert outcomes(client, {"text": "tags"}) == {"OK"}
        assert outcomes(client, {"text": "abort"}) == {"NOT_FOUND"}
        assert outcomes(client, {"text": "x" * 21}) == {"INVALID_ARGUMENT"}


def test_a_plain_method_may_hand_on_to_an_async_one(api):
    inner = desks.asynchronous(api)

    def handing_on(name):
        return lambda self, request, context: getattr(inner, name)(request, context)

    methods = {name: handing_on(name) for name in ("Say", "Split", "Join", "Chat")}
    with in_process(
        web.app(type("Desk", (api.DeskAsyncServicer,), methods)())
    ) as client:
        assert outcomes(client, {"text": "tags"}) == {"OK"}
        assert outcomes(client, {"text": "abort"}) == {"NOT_FOUND"}
