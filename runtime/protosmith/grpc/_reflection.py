"""Server reflection, which lets tools such as grpcurl discover services."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import grpc

from .. import wkt
from .._core import needs_extra
from ._rpc import file_of
from ._server import AsyncServicer, BaseServicer, Servicer, add_handlers, stubs_of

if TYPE_CHECKING:
    from google.protobuf.descriptor import ServiceDescriptor


def enable_reflection(
    server: grpc.Server | grpc.aio.Server,
    *services: Servicer | AsyncServicer | ServiceDescriptor,
) -> None:
    """Describe services to tools such as grpcurl. Call it once, before the start.

    Args:
        server: A blocking or an async grpcio server.
        services: Servicer objects. For a service on Google's stubs, give
            `x_pb2.DESCRIPTOR.services_by_name[name]`.

    Raises:
        ModuleNotFoundError: grpcio-reflection is not installed.
        TypeError: A service is neither a servicer object nor a descriptor.
    """
    with needs_extra("reflection", "Server reflection"):
        from grpc_reflection.v1alpha import reflection, reflection_pb2
    from .._google_pool import Pool

    versions = reflection_pb2.DESCRIPTOR, _as_v1(reflection_pb2.DESCRIPTOR)
    own = [file.services_by_name["ServerReflection"] for file in versions]
    pool, names = Pool(), set()
    for service in (*services, *own):
        if isinstance(service, BaseServicer):
            for stub in stubs_of(service):
                pool.add(file_of(stub))
                names.add(stub._service)
        elif hasattr(service, "methods_by_name"):
            pool.add_google(service.file)
            names.add(service.full_name)
        else:
            raise TypeError(f"expected a servicer object, got {service!r}")
    kind = reflection.aio if isinstance(server, grpc.aio.Server) else reflection
    handler: Any = grpc.stream_stream_rpc_method_handler(
        kind.ReflectionServicer(names, _Symbols(pool.google)).ServerReflectionInfo,
        reflection_pb2.ServerReflectionRequest.FromString,
        reflection_pb2.ServerReflectionResponse.SerializeToString,
    )
    for service in own:
        add_handlers(server, service.full_name, {"ServerReflectionInfo": handler})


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


def _as_v1(alpha: Any) -> Any:
    """The protocol's v1 is its v1alpha under another name, and grpcio ships only that."""
    from google.protobuf.descriptor_pool import DescriptorPool

    file = wkt.FileDescriptorProto.decode(alpha.serialized_pb)
    file = file.from_text(file.to_text().replace(".v1alpha", ".v1"))
    file.name, file.options = "grpc/reflection/v1/reflection.proto", None
    return DescriptorPool().AddSerializedFile(file.encode())
