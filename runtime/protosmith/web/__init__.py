"""Servicers over HTTP: Connect, gRPC-Web and REST. docs/web.md shows how."""

from .._core import needs_extra

with needs_extra("web", "protosmith.web"):
    import connectrpc as _connectrpc  # noqa: F401
    import grpc as _grpc  # noqa: F401

from ._app import app
from ._async_channel import async_channel
from ._channel import channel

__all__ = ["app", "async_channel", "channel"]
