"""A file's descriptor in the bytes that protoc writes, whichever tool made it.

buf orders options and their maps' entries differently, adds a field of its own and keeps source-retention
options; protobuf's own serialisation varies with its backend. So this works on the wire.
"""

import itertools
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from google.protobuf import descriptor_pb2
from google.protobuf.descriptor_pb2 import (
    DescriptorProto,
    FieldDescriptorProto,
    FieldOptions,
    FileDescriptorProto,
)

from protosmith import Error
from protosmith._for_generator import wire

_FILE = ".google.protobuf.FileDescriptorProto"
_BUF_FIELD = 8042
_MAX_DEPTH = 200
_NUMBER = operator.attrgetter("number")


class _Shape(NamedTuple):
    """What matters of a message type: the fields to drop, and those to look into."""

    dropped: set[int]
    children: dict[int, FieldDescriptorProto]


class Canonicaliser:
    """`files` must declare the custom options in use."""

    def __init__(self, files: Iterable[FileDescriptorProto]) -> None:
        own = FileDescriptorProto.FromString(descriptor_pb2.DESCRIPTOR.serialized_pb)
        self._fields: dict[str, list[Iterable[FieldDescriptorProto]]] = {}
        self._map_entries: set[str] = set()
        self._shapes: dict[str, _Shape] = {}
        self._done: dict[tuple[str, bytes], bytes] = {}
        for file in (own, *files):
            package = f".{file.package}" if file.package else ""
            extensions = [*file.extension]
            for name, message in _messages(package, file.message_type):
                self._fields.setdefault(name, []).append(message.field)
                extensions += message.extension
                if message.options.map_entry:
                    self._map_entries.add(name)
            for extension in extensions:
                self._fields.setdefault(extension.extendee, []).append([extension])
        self._shape(_FILE).dropped.update(
            (FileDescriptorProto.SOURCE_CODE_INFO_FIELD_NUMBER, _BUF_FIELD)
        )

    def descriptor(self, file: FileDescriptorProto) -> bytes:
        return self._sorted(_FILE, file.SerializeToString(), 0)

    def has_map_options(self) -> bool:
        """Whether any option can hold a map, whose order protoc leaves as written."""
        types = [_FILE]
        for name in types:
            types += {f.type_name for f in self._shape(name).children.values()} - {
                *types
            }
        return not self._map_entries.isdisjoint(types)

    def _shape(self, type_name: str) -> _Shape:
        shape = self._shapes.get(type_name)
        if shape is None:
            shape = self._shapes[type_name] = _Shape(set(), {})
            for fields in self._fields.get(type_name, ()):
                for field in fields:
                    if field.options.retention == FieldOptions.RETENTION_SOURCE:
                        shape.dropped.add(field.number)
                    elif field.type in (field.TYPE_MESSAGE, field.TYPE_GROUP):
                        shape.children[field.number] = field
        return shape

    def _sorted(self, type_name: str, data: bytes, depth: int) -> bytes:
        if (done := self._done.get((type_name, data))) is not None:
            return done
        if depth > _MAX_DEPTH:
            raise Error(f"an option is nested more than {_MAX_DEPTH} levels deep")
        dropped, children = self._shape(type_name)
        kept = []
        records = sorted(wire.records(data), key=_NUMBER)
        for number, group in itertools.groupby(records, _NUMBER):
            if number in dropped:
                continue
            if (field := children.get(number)) is None:
                kept += [data[record.start : record.end] for record in group]
            elif field.label == field.LABEL_REPEATED:
                items = [self._child(field.type_name, data, [r], depth) for r in group]
                kept += (
                    _by_key(items) if field.type_name in self._map_entries else items
                )
            else:
                kept.append(self._child(field.type_name, data, list(group), depth))
        done = self._done[type_name, data] = b"".join(kept)
        return done

    def _child(
        self, type_name: str, data: bytes, records: list[wire.Record], depth: int
    ) -> bytes:
        """One message. An option that is set a field at a time comes in several records."""
        spans = [wire.content(data, record) for record in records]
        given = b"".join([data[start:end] for start, end in spans])
        content = self._sorted(type_name, given, depth + 1)
        if given and not content and _is_options(type_name):
            # protoc leaves out options that held only source-retention ones.
            return b""
        first = records[0]
        length = wire.varint(len(content)) if first.wire_type == wire.LENGTH else b""
        closing_tag = data[spans[0][1] : first.end]
        return data[first.start : first.value_start] + length + content + closing_tag


def _by_key(entries: Iterable[bytes]) -> list[bytes]:
    """The records of a map in a fixed order, with the last one for each key."""
    keyed = {}
    for entry in entries:
        parts = wire.records(entry, *wire.content(entry, next(wire.records(entry))))
        keyed[b"".join(entry[p.start : p.end] for p in parts if p.number == 1)] = entry
    return [keyed[key] for key in sorted(keyed)]


def protoc_descriptors(
    descriptor_set: bytes, files: Sequence[FileDescriptorProto]
) -> dict[str, bytes]:
    """The same for the `files` of a set from the bundled protoc, at far less cost."""
    if Canonicaliser(files).has_map_options():
        return {}
    return {
        file.name: b"".join(
            descriptor_set[record.start : record.end]
            for record in wire.records(
                descriptor_set, *wire.content(descriptor_set, whole)
            )
            if record.number != FileDescriptorProto.SOURCE_CODE_INFO_FIELD_NUMBER
        )
        for file, whole in zip(files, wire.records(descriptor_set))
    }


def _is_options(type_name: str) -> bool:
    return type_name.startswith(".google.protobuf.") and type_name.endswith("Options")


def _messages(
    scope: str, messages: Iterable[DescriptorProto]
) -> Iterator[tuple[str, DescriptorProto]]:
    for message in messages:
        name = f"{scope}.{message.name}"
        yield name, message
        yield from _messages(name, message.nested_type)
