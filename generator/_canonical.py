"""A file's descriptor in the bytes that protoc writes, whichever tool made it.

buf orders options differently, adds a field of its own and keeps source-retention
options; protobuf's own serialisation varies with its backend. So this works on the wire.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from google.protobuf import descriptor_pb2
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FieldOptions,
    FileDescriptorProto,
)

from protosmith import Error, _wire

_FILE = ".google.protobuf.FileDescriptorProto"
_BUF_FIELD = 8042
_MAX_DEPTH = 200


class _Shape(NamedTuple):
    """What matters of a message type: the fields to drop, and those to look into."""

    dropped: set[int]
    children: dict[int, str]


class Canonicaliser:
    """`files` must declare the custom options in use."""

    def __init__(self, files: Iterable[FileDescriptorProto]) -> None:
        own = FileDescriptorProto.FromString(descriptor_pb2.DESCRIPTOR.serialized_pb)
        self._fields: dict[str, list[Iterable[FieldDescriptorProto]]] = {}
        self._shapes: dict[str, _Shape] = {}
        self._done: dict[tuple[str, bytes], bytes] = {}
        for file in (own, *files):
            package = f".{file.package}" if file.package else ""
            extensions = [*file.extension]
            for name, message in _messages(package, file.message_type):
                self._fields.setdefault(name, []).append(message.field)
                extensions += message.extension
            for extension in extensions:
                self._fields.setdefault(extension.extendee, []).append([extension])
        self._shape(_FILE).dropped.update(
            (FileDescriptorProto.SOURCE_CODE_INFO_FIELD_NUMBER, _BUF_FIELD)
        )

    def descriptor(self, file: FileDescriptorProto) -> bytes:
        return self._sorted(_FILE, file.SerializeToString(), 0)

    def _shape(self, type_name: str) -> _Shape:
        shape = self._shapes.get(type_name)
        if shape is None:
            shape = self._shapes[type_name] = _Shape(set(), {})
            for fields in self._fields.get(type_name, ()):
                for field in fields:
                    if field.options.retention == FieldOptions.RETENTION_SOURCE:
                        shape.dropped.add(field.number)
                    elif field.type in (field.TYPE_MESSAGE, field.TYPE_GROUP):
                        shape.children[field.number] = field.type_name
        return shape

    def _sorted(self, type_name: str, data: bytes, depth: int) -> bytes:
        if (done := self._done.get((type_name, data))) is not None:
            return done
        if depth > _MAX_DEPTH:
            raise Error(f"an option is nested more than {_MAX_DEPTH} levels deep")
        dropped, children = self._shape(type_name)
        kept = []
        for record in sorted(_wire.records(data), key=lambda record: record.number):
            if record.number in dropped:
                continue
            if record.number in children:
                kept.append(self._child(children[record.number], data, record, depth))
            else:
                kept.append(data[record.start : record.end])
        done = self._done[type_name, data] = b"".join(kept)
        return done

    def _child(
        self, type_name: str, data: bytes, record: _wire.Record, depth: int
    ) -> bytes:
        start, end = _wire.content(data, record)
        content = self._sorted(type_name, data[start:end], depth + 1)
        if not content and end > start and _is_options(type_name):
            # protoc leaves out options that held only source-retention ones.
            return b""
        length = _wire.varint(len(content)) if record.wire_type == _wire.LENGTH else b""
        tag = data[record.start : record.value_start]
        return tag + length + content + data[end : record.end]


def protoc_descriptors(descriptor_set: bytes) -> Iterator[bytes]:
    """The same for each file in a set from the bundled protoc, at far less cost."""
    for file in _wire.records(descriptor_set):
        yield b"".join(
            descriptor_set[record.start : record.end]
            for record in _wire.records(
                descriptor_set, *_wire.content(descriptor_set, file)
            )
            if record.number != FileDescriptorProto.SOURCE_CODE_INFO_FIELD_NUMBER
        )


def _is_options(type_name: str) -> bool:
    return type_name.startswith(".google.protobuf.") and type_name.endswith("Options")


def _messages(
    scope: str, messages: Iterable[DescriptorProto]
) -> Iterator[tuple[str, DescriptorProto]]:
    for message in messages:
        name = f"{scope}.{message.name}"
        yield name, message
        yield from _messages(name, message.nested_type)
