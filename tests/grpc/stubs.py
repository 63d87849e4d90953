"""Generated packages, ours and Google's, and servers for them on loopback."""

import contextlib
import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

from protosmith_generator._cli.main import main

from ..support import SCHEMAS

SERVICE = SCHEMAS / "ecosystem" / "service"
AWKWARD = SCHEMAS / "ecosystem" / "awkward"
# A proxy named in the environment must not carry these calls.
DIRECT = [("grpc.enable_http_proxy", 0)]


def generate(source, out, *flags):
    with contextlib.chdir(out.parent), contextlib.suppress(SystemExit):
        main(["generate", str(source), "--out", str(out), "--grpc", *flags])
    assert (out / "__init__.py").exists()
    return out


def generate_googles(source, out):
    command = [sys.executable, "-P", "-m", "grpc_tools.protoc", f"-I{source}"]
    command += [f"--python_out={out}", f"--grpc_python_out={out}"]
    subprocess.run([*command, *source.glob("*.proto")], check=True)


def imported(folder, *modules):
    sys.path.insert(0, str(folder))
    try:
        return [importlib.import_module(module) for module in modules]
    finally:
        sys.path.remove(str(folder))


@contextlib.contextmanager
def running(register, interceptors=()):
    """The address of a blocking server that `register` has filled."""
    with ThreadPoolExecutor(4) as pool:
        server = grpc.server(pool, interceptors=interceptors)
        register(server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            server.stop(None).wait()


@contextlib.contextmanager
def serving(register):
    """A channel to a blocking server."""
    with running(register) as address:
        with grpc.insecure_channel(address, DIRECT) as channel:
            yield channel


@contextlib.asynccontextmanager
async def serving_async(register, interceptors=()):
    """A `grpc.aio` channel to a `grpc.aio` server."""
    server = grpc.aio.server(interceptors=interceptors)
    register(server)
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    try:
        async with grpc.aio.insecure_channel(f"127.0.0.1:{port}", DIRECT) as channel:
            yield channel
    finally:
        await server.stop(None)


def raw_echo(reply):
    """Registers an Echo whose `Say` and `Split` answer with fixed bytes."""
    handlers = {
        "Say": grpc.unary_unary_rpc_method_handler(lambda *_: reply),
        "Split": grpc.unary_stream_rpc_method_handler(lambda *_: iter([reply])),
    }
    generic = grpc.method_handlers_generic_handler("ecosystem.Echo", handlers)
    return lambda server: server.add_generic_rpc_handlers([generic])
