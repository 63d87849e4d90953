"""What generated `_grpc` modules run on. docs/grpc.md shows how to use those."""

from .._core import needs_extra

with needs_extra("grpc", "protosmith.grpc"):
    import grpc as _grpc  # noqa: F401

from ._aio_client import (
    AsyncClient,
    AsyncStreamStream,
    AsyncStreamUnary,
    AsyncUnaryStream,
    AsyncUnaryUnary,
)
from ._client import Client, StreamStream, StreamUnary, UnaryStream, UnaryUnary
from ._reflection import enable_reflection
from ._rpc import check_format
from ._server import AsyncContext, AsyncServicer, Context, Servicer, unimplemented
from ._status import StatusError, error_details

__all__ = [
    "AsyncClient",
    "AsyncContext",
    "AsyncServicer",
    "AsyncStreamStream",
    "AsyncStreamUnary",
    "AsyncUnaryStream",
    "AsyncUnaryUnary",
    "Client",
    "Context",
    "Servicer",
    "StatusError",
    "StreamStream",
    "StreamUnary",
    "UnaryStream",
    "UnaryUnary",
    "check_format",
    "enable_reflection",
    "error_details",
    "unimplemented",
]
