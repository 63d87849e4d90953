"""One guarded servicer for gRPC, Connect, gRPC-Web and REST: `python serve.py`.

If LIBRARY_TOKEN is set, every call needs the header `authorization: Bearer <token>`.
"""

import argparse
import hmac
import os
import signal
import socket
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import uvicorn
from grpc_service import Catalogue

from protosmith import web
from protosmith.grpc import Context, enable_reflection

HOST = "127.0.0.1"
# How long the calls under way may take to finish when the server stops.
GRACE_SECONDS = 20
# A stream holds its thread while the client idles. Threads start only when needed.
THREADS = 1000


class RequireToken(grpc.ServerInterceptor):
    def __init__(self, token: str) -> None:
        self.expected = f"Bearer {token}".encode()

    def intercept_service(
        self, continuation: Callable[[Any], Any], details: grpc.HandlerCallDetails
    ) -> Any:
        given = str(dict(details.invocation_metadata).get("authorization", ""))
        if hmac.compare_digest(given.encode(), self.expected):
            return continuation(details)
        # This shape waits for no request, so it can refuse a method of any shape.
        return grpc.stream_stream_rpc_method_handler(refuse)


def refuse(requests: object, context: Context) -> Any:
    context.abort(grpc.StatusCode.UNAUTHENTICATED, "the token is missing or wrong")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--http-port", type=int, default=8080, help="0 for any")
    parser.add_argument("--grpc-port", type=int, default=50051, help="0 for any")
    options = parser.parse_args()
    catalogue = Catalogue()
    token = os.environ.get("LIBRARY_TOKEN")
    if token == "":
        parser.error("LIBRARY_TOKEN is set, but empty")
    # A server's interceptors guard only that server, so both get the list.
    interceptors: list[grpc.ServerInterceptor] = []
    if token is not None:
        interceptors.append(RequireToken(token))

    server = grpc.server(ThreadPoolExecutor(THREADS), interceptors=interceptors)
    catalogue.add_to_server(server)
    enable_reflection(server, catalogue)
    grpc_port = server.add_insecure_port(f"{HOST}:{options.grpc_port}")

    app = web.app(catalogue, interceptors=interceptors)
    http = uvicorn.Server(
        uvicorn.Config(
            app, log_level="warning", timeout_graceful_shutdown=GRACE_SECONDS
        )
    )
    # Listening first, so that the addresses work as soon as they are printed.
    listener = socket.create_server((HOST, options.http_port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def drain(*_: object) -> None:
        """Both servers refuse new calls at once, and finish those that they have."""
        http.should_exit = True
        server.stop(GRACE_SECONDS)

    # Off the main thread, uvicorn leaves the signals to us.
    thread = threading.Thread(target=http.run, args=([listener],))
    server.start()
    thread.start()
    signal.signal(signal.SIGTERM, drain)
    signal.signal(signal.SIGINT, drain)
    print(f"gRPC: {HOST}:{grpc_port}")
    print(f"HTTP: http://{HOST}:{listener.getsockname()[1]}", flush=True)
    server.wait_for_termination()
    thread.join()


if __name__ == "__main__":
    main()
