import contextlib
from types import SimpleNamespace

import pytest

from ..grpc.stubs import running
from .servers import PROTO, generated, under_grpc_aio, under_uvicorn


@pytest.fixture(scope="session")
def api(tmp_path_factory):
    """The messages and stubs of every schema in proto/."""
    out = tmp_path_factory.mktemp("services") / "services_api"
    names = [f"{p.stem}_{kind}" for p in PROTO.iterdir() for kind in ("pb", "grpc")]
    modules = generated(PROTO, out, *names, "buf.validate.validate_pb")
    return SimpleNamespace(**{n: getattr(m, n) for m in modules for n in m.__all__})


@pytest.fixture(scope="package")
def addresses(api):
    """Both kinds of servicer, validating: alone under uvicorn, mounted, and on grpcio."""
    from fastapi import FastAPI

    from protosmith import web

    from . import desks

    def register(desk):
        return lambda server: desk.add_to_server(server, validate=True)

    blocking, asynchronous = desks.blocking(api), desks.asynchronous(api)
    outer = FastAPI()
    outer.mount("/api", web.app(blocking, interceptors=[]))
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        yield {
            "web-async": enter(under_uvicorn(web.app(asynchronous, interceptors=[]))),
            "web-blocking": enter(under_uvicorn(outer)) + "/api",
            "grpc-async": enter(under_grpc_aio(register(asynchronous))),
            "grpc-blocking": enter(running(register(blocking))),
        }


@pytest.fixture(params=["web-blocking", "web-async"])
def url(request, addresses):
    from .desks import drained

    drained()
    return addresses[request.param]
