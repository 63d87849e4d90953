"""grpcio's server interceptors guard and watch every route of `web.app`."""

import contextlib
import contextvars
import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest
from grpc import StatusCode
from opentelemetry.instrumentation.grpc import (
    aio_server_interceptor,
    server_interceptor,
)
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from protosmith import web

from . import desks
from .servers import in_process
from .test_connect import framed

SHAPES = {
    "Say": "unary_unary",
    "Split": "unary_stream",
    "Join": "stream_unary",
    "Chat": "stream_stream",
}
ROUTES = [
    (protocol, method)
    for protocol in ("connect", "grpc-web", "rest")
    for method in SHAPES
    if (protocol, method) != ("rest", "Chat")
]
INVALID = {"text": "x" * 21}
MALFORMED = {"sizes": "x"}


def outcome(client, protocol, method, ask, headers=()):
    """The name of a call's status, and the whole body."""
    path, body = f"/calls.Desk/{method}", json.dumps(ask).encode()
    if protocol == "rest" or (protocol, method) == ("connect", "Say"):
        path = f"/{method.lower()}" if protocol == "rest" else path
        reply = client.post(path, json=ask, headers=headers)
        last = reply.json()[-1] if isinstance(reply.json(), list) else reply.json()
        code = last.get("error", {}).get("status") or last.get("code", "ok").upper()
        return code, reply.text
    headers = dict(headers) | {"content-type": f"application/{protocol}+json"}
    rest = whole = client.post(path, content=framed(body), headers=headers).content
    while rest[0] == 0:
        rest = rest[5 + int.from_bytes(rest[1:5]) :]
    if protocol == "connect":
        code = json.loads(rest[5:]).get("error", {}).get("code", "ok").upper()
    else:
        number = int(rest.partition(b"grpc-status: ")[2].split()[0])
        (code,) = [each.name for each in StatusCode if each.value[0] == number]
    return code, whole.decode("latin-1")


def outcomes(client, ask, headers=()):
    return {outcome(client, *route, ask, headers)[0] for route in ROUTES}


@pytest.fixture(params=["blocking", "asynchronous"])
def kind(request):
    desks.drained()
    return request.param


@pytest.fixture
def serve(api, kind):
    with contextlib.ExitStack() as stack:
        yield lambda *interceptors: stack.enter_context(
            in_process(web.app(getattr(desks, kind)(api), interceptors=interceptors))
        )


def interceptor(kind, choose):
    """One whose handler is `choose(the next handler, the call's details)`."""

    class Blocking(grpc.ServerInterceptor):
        def intercept_service(self, continuation, details):
            return choose(continuation(details), details)

    class Async(grpc.aio.ServerInterceptor):
        async def intercept_service(self, continuation, details):
            return choose(await continuation(details), details)

    return Blocking() if kind == "blocking" else Async()


def wrapping(kind, before):
    """One that calls `before(request, context)` inside the handler."""

    def choose(handler, details):
        shape = SHAPES[details.method.rpartition("/")[2]]
        inner = getattr(handler, shape)

        def behavior(request, context):
            before(request, context)
            return inner(request, context)

        return handler._replace(**{shape: behavior})

    return interceptor(kind, choose)


def deny(request, context):
    context.abort(StatusCode.UNAUTHENTICATED, "no token")


async def deny_async(request, context):
    await context.abort(StatusCode.UNAUTHENTICATED, "no token")


def deny_by_code(request, context):
    context.set_code(StatusCode.UNAUTHENTICATED)
    return b""


@pytest.mark.parametrize("shape", SHAPES.values())
@pytest.mark.parametrize("refusal", [deny, deny_by_code])
def test_a_refusing_handler_of_any_shape(serve, kind, shape, refusal):
    if kind == "asynchronous" and refusal is deny and shape != "unary_unary":
        refusal = deny_async

    def choose(handler, details):
        if ("authorization", "Bearer good") in details.invocation_metadata:
            return handler
        return getattr(grpc, f"{shape}_rpc_method_handler")(refusal)

    client = serve(interceptor(kind, choose))
    for ask in ({"text": "a"}, INVALID, MALFORMED):
        assert outcomes(client, ask) == {"UNAUTHENTICATED"}
    token = {"authorization": "Bearer good"}
    assert outcomes(client, INVALID, token) == {"INVALID_ARGUMENT"}
    assert outcomes(client, MALFORMED, token) == {"INVALID_ARGUMENT"}
    assert desks.drained() == []
    assert outcomes(client, {"text": "a"}, token) == {"OK"}


def test_a_wrapper_refuses_before_the_rules_are_checked(serve, kind):
    assert outcomes(serve(wrapping(kind, deny)), INVALID) == {"UNAUTHENTICATED"}


def test_no_handler_is_unimplemented(serve, kind):
    client = serve(interceptor(kind, lambda *_: None))
    assert outcomes(client, {"text": "a"}) == {"UNIMPLEMENTED"}
    assert desks.drained() == []


def test_an_interceptor_that_raises_lets_nothing_through(serve, kind, caplog):
    client = serve(interceptor(kind, lambda *_: {}["secret"]))
    for route in ROUTES:
        code, body = outcome(client, *route, {"text": "a"})
        assert code == "UNKNOWN" and "secret" not in body
    assert desks.drained() == [] and "secret" in caplog.text


def test_the_first_is_outermost_and_sees_the_methods_path(serve, kind):
    seen = []
    client = serve(
        wrapping(kind, lambda *_: seen.append("outer")),
        wrapping(kind, lambda *_: seen.append("inner")),
        interceptor(kind, lambda it, details: seen.append(details.method) or it),
    )
    for protocol, method in ROUTES:
        assert outcome(client, protocol, method, {"text": "a"})[0] == "OK"
        assert seen == [f"/calls.Desk/{method}", "outer", "inner"]
        seen.clear()


def test_a_wrapper_sees_only_requests_that_parsed(api, serve, kind):
    seen = []
    client = serve(wrapping(kind, lambda request, _: seen.append(request)))
    for protocol in ("connect", "grpc-web", "rest"):
        assert outcome(client, protocol, "Say", MALFORMED)[0] == "INVALID_ARGUMENT"
        assert outcome(client, protocol, "Say", INVALID)[0] == "INVALID_ARGUMENT"
    assert seen == [api.Ask(**INVALID)] * 3


def test_a_context_variable_reaches_the_method_and_no_other_call(api):
    user = contextvars.ContextVar("user", default="nobody")

    def choose(handler, details):
        if name := dict(details.invocation_metadata).get("user"):
            user.set(name)
        return handler

    class Desk(api.DeskServicer):
        def Say(self, request, context):
            return api.Reply(text=user.get())

    client = in_process(web.app(Desk(), interceptors=[interceptor("blocking", choose)]))
    assert client.post("/say", headers={"user": "a"}).json() == {"text": "a"}
    assert client.post("/say").json() == {"text": "nobody"}


@pytest.mark.parametrize(
    "text, code", [("a", 0), ("abort", 5), ("rich", 5), ("x" * 21, 3)]
)
def test_opentelemetry(serve, kind, text, code):
    exporter, provider = InMemorySpanExporter(), TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    tracing = server_interceptor if kind == "blocking" else aio_server_interceptor
    client = serve(tracing(tracer_provider=provider))
    parent = {"traceparent": f"00-{7:032x}-{9:016x}-01"}
    for protocol, method in ROUTES:
        name, _ = outcome(client, protocol, method, {"text": text}, parent)
        assert StatusCode[name].value[0] == code
        (span,) = exporter.get_finished_spans()
        assert (span.name, span.context.trace_id) == (f"/calls.Desk/{method}", 7)
        assert span.attributes["rpc.grpc.status_code"] == code
        exporter.clear()


def test_details_pass_through_an_interceptor(serve, kind):
    client = serve(wrapping(kind, lambda *_: None))
    assert "shop.Item" in outcome(client, "rest", "Say", {"text": "rich"})[1]


def test_the_wrong_kind_is_refused_at_the_start(serve, kind):
    other = interceptor("asynchronous" if kind == "blocking" else "blocking", None)
    with pytest.raises(TypeError, match=r"must be a grpc.*ServerInterceptor"):
        serve(other)
    with pytest.raises(TypeError, match="expected a server interceptor"):
        serve(type(other))


def test_an_object_served_both_ways_needs_its_interceptors_stated(api):
    def on_grpc(desk):
        desk.add_to_server(grpc.server(ThreadPoolExecutor(1)))

    def stated(desk):
        web.app(desk, interceptors=[])

    for first, second in [(on_grpc, web.app), (web.app, on_grpc)]:
        first(desk := api.DeskServicer())
        first(desk)
        with pytest.raises(ValueError, match=r"interceptors=\[\]"):
            second(desk)
    for first, second in [(on_grpc, stated), (stated, on_grpc)]:
        first(desk := api.DeskServicer())
        second(desk)
