"""One validating servicer for gRPC, Connect, gRPC-Web and REST: `python serve.py`."""

import argparse
import contextlib
import socket
from concurrent.futures import ThreadPoolExecutor

import grpc
import uvicorn
from grpc_service import Catalogue

from protosmith import web
from protosmith.grpc import enable_reflection

HOST = "127.0.0.1"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--http-port", type=int, default=8080, help="0 for any")
    parser.add_argument("--grpc-port", type=int, default=50051, help="0 for any")
    options = parser.parse_args()
    catalogue = Catalogue()

    server = grpc.server(ThreadPoolExecutor())
    catalogue.add_to_server(server, validate=True)
    enable_reflection(server, catalogue)
    grpc_port = server.add_insecure_port(f"{HOST}:{options.grpc_port}")
    server.start()

    config = uvicorn.Config(web.app(catalogue, interceptors=[]), log_level="warning")
    # Listening first, so that the addresses work as soon as they are printed.
    with socket.create_server((HOST, options.http_port)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        print(f"gRPC: {HOST}:{grpc_port}")
        print(f"HTTP: http://{HOST}:{listener.getsockname()[1]}", flush=True)
        with contextlib.suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
    server.stop(grace=5).wait()


if __name__ == "__main__":
    main()
