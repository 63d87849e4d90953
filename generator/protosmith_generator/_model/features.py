"""Edition features, which also express what proto2 and proto3 do."""

from __future__ import annotations

from typing import NamedTuple

from google.protobuf.descriptor_pb2 import FeatureSet, FileDescriptorProto

from protosmith import Error
from protosmith._for_generator import wire

OLDEST_EDITION, NEWEST_EDITION = 998, 1001
_EDITION_2023, _UNSTABLE = 1000, 9999
_LATER_EDITIONS = {1002: "2026"}


class Features(NamedTuple):
    """Values of FeatureSet's enums, under the names of its fields."""

    field_presence: int
    enum_type: int
    repeated_field_encoding: int
    utf8_validation: int
    message_encoding: int = FeatureSet.LENGTH_PREFIXED

    def overridden(self, by: FeatureSet) -> Features:
        if not by.ListFields():
            return self
        return Features(*(getattr(by, n) or v for n, v in zip(self._fields, self)))


_PROTO2 = Features(
    FeatureSet.EXPLICIT, FeatureSet.CLOSED, FeatureSet.EXPANDED, FeatureSet.NONE
)
_PROTO3 = Features(
    FeatureSet.IMPLICIT, FeatureSet.OPEN, FeatureSet.PACKED, FeatureSet.VERIFY
)
_DEFAULTS = {
    "": _PROTO2,
    "proto2": _PROTO2,
    "proto3": _PROTO3,
    "editions": _PROTO3._replace(field_presence=FeatureSet.EXPLICIT),
}


def file_features(file: FileDescriptorProto) -> Features:
    if file.syntax not in _DEFAULTS:
        raise Error(f"syntax {file.syntax!r} is not supported")
    if file.syntax == "editions":
        edition = _edition(file)
        if edition not in (_EDITION_2023, NEWEST_EDITION, _UNSTABLE):
            name = _LATER_EDITIONS.get(edition, f"number {edition}")
            raise Error(
                f"edition {name} is not supported; "
                "this protosmith reads proto2, proto3 and editions 2023 and 2024"
            )
    return _DEFAULTS[file.syntax].overridden(file.options.features)


def _edition(file: FileDescriptorProto) -> int:
    """Read from the wire, since protobuf hides an edition that it does not know."""
    data = file.SerializeToString()
    for record in wire.records(data):
        if record.number == FileDescriptorProto.EDITION_FIELD_NUMBER:
            return wire.read_varint(data, record.value_start, record.end)[0]
    return 0
