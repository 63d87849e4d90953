"""Server reflection, which lets tools such as grpcurl discover services."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

import grpc

from ._server import AsyncServicer, BaseServicer, Servicer, stubs_of

if TYPE_CHECKING:
    from google.protobuf.descriptor import ServiceDescriptor


def enable_reflection(
    server: grpc.Server | grpc.aio.Server,
    *services: Servicer | AsyncServicer | ServiceDescriptor,
) -> None:
    """Describe these services to clients. Call it once, before the server starts.

    A service on Google's stubs is given as `x_pb2.DESCRIPTOR.services_by_name[name]`.
    """
    from .._google_pool import Pool

    reflection = _grpc_reflection("reflection")
    own = _grpc_reflection("reflection_pb2").DESCRIPTOR.services_by_name.values()
    pool, names = Pool(), set()
    for service in (*services, *own):
        if isinstance(service, BaseServicer):
            for stub in stubs_of(service):
                module = stub.__module__.removesuffix("_grpc") + "_pb"
                pool.add(importlib.import_module(module)._FILE)
                names.add(stub._service)
        elif hasattr(service, "methods_by_name"):
            pool.add_google(service.file)
            names.add(service.full_name)
        else:
            raise TypeError(f"expected a servicer object, got {service!r}")
    reflection.enable_server_reflection(names, server, _Symbols(pool.google))


class _Symbols:
    """A pool that also finds the file of a method, as the protocol asks."""

    def __init__(self, pool: Any) -> None:
        self._pool = pool

    def __getattr__(self, name: str) -> Any:
        return getattr(self._pool, name)

    def FindFileContainingSymbol(self, name: str) -> Any:
        try:
            return self._pool.FindFileContainingSymbol(name)
        except KeyError:
            return self._pool.FindMethodByName(name).containing_service.file


def _grpc_reflection(module: str) -> Any:
    try:
        return importlib.import_module(f"grpc_reflection.v1alpha.{module}")
    except ModuleNotFoundError as error:
        error.add_note("Server reflection needs: pip install grpcio-reflection")
        raise
