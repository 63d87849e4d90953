"""Generated packages, and HTTP servers for them on loopback."""

import asyncio
import contextlib
import socket
import threading
from pathlib import Path

from protosmith import wkt

from ..grpc.stubs import generate, imported

PROTO = Path(__file__).parent / "proto"
DEPS = ["--dep", "googleapis-common-protos", "--dep", "protovalidate"]


def generated(source, out, *modules, flags=DEPS):
    """Generate a package with stubs, and import these modules of it."""
    generate(source, out, *flags)
    return imported(out.parent, *(f"{out.name}.{name}" for name in modules))


def from_text(folder, package, body):
    """The messages and stubs of one schema, which may use rules and HTTP routes."""
    head = """syntax = "proto3";
        import "buf/validate/validate.proto"; import "google/api/annotations.proto";"""
    (folder / "m.proto").write_text(head + body)
    return generated(folder / "m.proto", folder / package, "m_pb", "m_grpc")


def descriptor_set(folder, *classes):
    """The path of a file that describes these classes to other tools."""
    files = {}

    def add(file):
        for each in file.imports:
            add(each)
        files[file.name] = wkt.FileDescriptorProto.decode(file.descriptor)

    for cls in classes:
        add(cls._declaration.file)
    path = folder / "set.binpb"
    path.write_bytes(wkt.FileDescriptorSet(file=list(files.values())).encode())
    return path


@contextlib.contextmanager
def under_uvicorn(application, listener=None):
    """The base URL of a server that runs on a thread."""
    import uvicorn

    config = uvicorn.Config(application, log_config=None, timeout_graceful_shutdown=5)
    server = uvicorn.Server(config)
    with listener or socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()


@contextlib.contextmanager
def under_grpc_aio(register, interceptors=()):
    """The address of an async gRPC server that runs on a thread."""
    import grpc

    async def start():
        server = grpc.aio.server(interceptors=interceptors)
        register(server)
        port = server.add_insecure_port("127.0.0.1:0")
        await server.start()
        return server, port

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server, port = asyncio.run_coroutine_threadsafe(start(), loop).result()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        asyncio.run_coroutine_threadsafe(server.stop(None), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def in_process(application):
    """An HTTP client that calls the application directly."""
    from starlette.testclient import TestClient

    return TestClient(application)


def echoing(base, calls):
    """An async servicer whose methods note their request, and return it if they can."""

    def method(name, response):
        async def echo(self, request, context):
            calls.append((name, request))
            return request if isinstance(request, response) else response()

        return echo

    rpcs = base._stub._rpcs
    methods = {a: method(rpc._name, rpc._types[1]) for a, rpc in rpcs.items()}
    return type("Echoing", (base,), methods)()
