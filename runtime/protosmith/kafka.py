"""confluent-kafka's Protobuf serializer and deserializer, for our classes.

That library talks to the schema registry, frames the bytes and runs the rules. It does
so on Google's objects, so each message is converted on the way.
"""

from __future__ import annotations

import base64
import functools
import struct
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from . import wkt
from ._core import DEPTH_CEILING, DecodeError, json_name, needs_extra, table_of
from ._messages import File, Message
from ._views import View

with needs_extra("kafka", "protosmith.kafka"):
    from confluent_kafka.schema_registry import (
        SchemaRegistryClient,
        dual_schema_id_deserializer,
        protobuf,
    )
    from confluent_kafka.schema_registry.error import SchemaRegistryError
    from confluent_kafka.serialization import SerializationContext, SerializationError
    from google.protobuf.message_factory import GetMessageClass

    from ._google_pool import Pool
    from .pb2 import from_pb2, google_class, to_pb2

__all__ = ["Deserializer", "Serializer"]

_M = TypeVar("_M", bound=Message)

_NOT_FOUND = 404
_HEADER_READER = "schema.id.deserializer"


class Serializer(protobuf.ProtobufSerializer, Generic[_M]):
    """Writes messages to Kafka, and registers their schema and those that it imports.

    Args:
        cls: The message class.
        registry_client: The client of the schema registry.
        conf, options: As for confluent-kafka's `ProtobufSerializer`.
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
    """Reads messages from Kafka.

    Args:
        cls: The message class.
        schema_registry_client: If given, records of other types are refused.
        conf, options: As for confluent-kafka's `ProtobufDeserializer`.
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
        conf = dict(conf or {})
        if callable(read := conf.get(_HEADER_READER, dual_schema_id_deserializer)):
            conf[_HEADER_READER] = functools.partial(_read_header, read)
        super().__init__(google, conf, schema_registry_client, **options)

    def __call__(  # type: ignore[override]
        self, data: bytes | None, ctx: SerializationContext | None = None
    ) -> _M | None:
        """The message in some framed bytes. None, a tombstone, stays None.

        Raises SerializationError for a damaged value, or one of another type. A registry
        that cannot answer raises its client's error, since the value may be sound.
        """
        try:
            theirs = super().__call__(data, ctx)
            return None if theirs is None else from_pb2(theirs, self._cls)
        # The second is how Google's Python backend refuses a string.
        except (DecodeError, UnicodeDecodeError) as error:
            raise SerializationError(str(error)) from error

    def _get_writer_schema(self, schema_id: Any, *args: Any, **options: Any) -> Any:
        """The library calls this for each record, and never looks at the type's name.

        No public hook is given the subject, without which an id may name another schema.
        """
        try:
            schema = super()._get_writer_schema(schema_id, *args, **options)
        except SchemaRegistryError as error:
            if error.http_status_code != _NOT_FOUND:
                raise
            name = schema_id.guid or schema_id.id
            raise SerializationError(f"the registry has no schema {name}") from error
        expected = table_of(self._cls).full_name
        if schema.schema_type != "PROTOBUF":
            found = f"a record in {schema.schema_type or 'AVRO'}"
        else:
            names = _names_by_indexes(schema.schema_str)
            indexes = tuple(schema_id.message_indexes or [0])
            found = names.get(indexes, "a type that the record's schema lacks")
        if found != expected:
            raise SerializationError(f"expected {expected}, got {found}")
        return schema


def _read_header(read: Callable[..., Any], *args: Any) -> Any:
    try:
        return read(*args)
    except (EOFError, ValueError, struct.error) as error:
        raise SerializationError(f"the record's header is damaged: {error}") from error


@functools.lru_cache(maxsize=256)
def _names_by_indexes(schema: str) -> dict[tuple[int, ...], str]:
    """A header names a type by its position in the file, and in each type around it."""
    data = base64.b64decode(schema)
    file = wkt.FileDescriptorProto.decode(data, max_depth=DEPTH_CEILING)
    names: dict[tuple[int, ...], str] = {}
    scopes: list[tuple[tuple[int, ...], str | None, list[wkt.DescriptorProto]]]
    scopes = [((), file.package, file.message_type)]
    for outer, scope, messages in scopes:
        for index, message in enumerate(messages):
            name = f"{scope or ''}.{message.name}".lstrip(".")
            names[*outer, index] = name
            scopes.append(((*outer, index), name, message.nested_type))
    return names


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
