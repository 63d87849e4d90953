"""confluent-kafka's Protobuf serializer and deserializer, for our classes.

That library talks to the schema registry, frames the bytes and runs the rules. It does
so on Google's objects, so each message is converted on the way.
"""

from __future__ import annotations

from typing import Any, Generic, TypeVar

from . import wkt
from ._core import DEPTH_CEILING, DecodeError, json_name, needs_extra, table_of
from ._messages import File, Message
from ._views import View

with needs_extra("kafka", "protosmith.kafka"):
    from confluent_kafka.schema_registry import SchemaRegistryClient, protobuf
    from confluent_kafka.serialization import SerializationContext, SerializationError
    from google.protobuf.message_factory import GetMessageClass

    from ._google_pool import Pool
    from .pb2 import from_pb2, google_class, to_pb2

__all__ = ["Deserializer", "Serializer"]

_M = TypeVar("_M", bound=Message)


class Serializer(protobuf.ProtobufSerializer, Generic[_M]):
    """Writes messages of `cls`, and registers their schema and those that it imports.

    The other arguments are those of confluent-kafka's `ProtobufSerializer`.
    """

    def __init__(
        self,
        cls: type[_M],
        registry_client: SchemaRegistryClient,
        conf: dict[str, Any] | None = None,
        **options: Any,
    ) -> None:
        self._google = _as_protoc_would_generate(cls)
        super().__init__(self._google, registry_client, conf, **options)

    def __call__(  # type: ignore[override]
        self, message: _M | View[_M] | None, ctx: SerializationContext | None = None
    ) -> bytes | None:
        """The framed bytes of a message or view. None, a tombstone, stays None."""
        theirs: Any = None if message is None else to_pb2(message, self._google)
        return super().__call__(theirs, ctx)


class Deserializer(protobuf.ProtobufDeserializer, Generic[_M]):
    """Reads messages of `cls`.

    The other arguments are those of confluent-kafka's `ProtobufDeserializer`.
    """

    def __init__(
        self,
        cls: type[_M],
        conf: dict[str, Any] | None = None,
        schema_registry_client: SchemaRegistryClient | None = None,
        **options: Any,
    ) -> None:
        self._cls = cls
        google: Any = google_class(cls)
        super().__init__(google, conf, schema_registry_client, **options)

    def __call__(  # type: ignore[override]
        self, data: bytes | None, ctx: SerializationContext | None = None
    ) -> _M | None:
        """The message in some framed bytes. None, a tombstone, stays None."""
        theirs = super().__call__(data, ctx)
        try:
            return None if theirs is None else from_pb2(theirs, self._cls)
        except DecodeError as error:
            raise SerializationError(str(error)) from error


def _as_protoc_would_generate(cls: type[Message]) -> Any:
    """A Google class whose schema the registry takes for that of the `_pb2` module."""
    table, pool = table_of(cls), Pool()
    pool.add(table.cls._declaration.file, _without_default_json_names)
    return GetMessageClass(pool.google.FindMessageTypeByName(table.full_name))


def _without_default_json_names(file: File) -> bytes:
    proto = wkt.FileDescriptorProto.decode(file.descriptor, max_depth=DEPTH_CEILING)
    fields, messages = list(proto.extension), list(proto.message_type)
    for message in messages:
        fields += message.field + message.extension
        messages += message.nested_type
    for field in fields:
        if field.json_name == json_name(field.name or ""):
            field.json_name = None
    return proto.encode(max_depth=DEPTH_CEILING)
