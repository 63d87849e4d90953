"""Bytes that nearly pass for what the encoder writes, which is copied without a look."""

import pytest
from google.protobuf import descriptor_pb2, struct_pb2

from protosmith.wkt import FileDescriptorProto, Struct

from ..messages.schemas import num, sized, tag, varint


def entry(key, value):
    return sized(1, sized(1, key) + sized(2, value))


@pytest.mark.parametrize("key", [b"", b"k", b"k" * 200, b"k" * 20_000], ids=len)
@pytest.mark.parametrize("depth", [0, 1, 49, 50, 60])
def test_a_key_that_comes_twice_is_written_once(key, depth):
    """The nested maps end where their entries do, and have the same key."""
    inner = sized(5, entry(key, sized(5, entry(key, num(4, 1)))))
    data, expected = entry(key, inner) + entry(key, num(4, 0)), entry(key, num(4, 0))
    if depth < 2:
        assert struct_pb2.Struct.FromString(data).SerializeToString() == expected
    for _ in range(depth):
        data, expected = (entry(key, sized(5, part)) for part in (data, expected))
    assert Struct.decode(data, max_depth=1000).encode(max_depth=1000) == expected


@pytest.mark.parametrize(
    "path",
    [(4, 9, 1), (8, 999, 4), (8, 999, 5), (8, 10)],
    ids=["int32", "uint64", "int64", "bool"],
)
def test_varints_of_each_length_are_written_as_google_writes_them(path):
    numbers = [2**bits + step for bits in range(0, 64, 7) for step in (-1, 0)]
    values = [varint(n) for n in numbers + [2**64 - n for n in (1, 128, 129, 2**32)]]
    padded = [v[:-1] + bytes([v[-1] | 0x80, 0]) for v in values if len(v) < 10]
    for value in values + padded:
        data = tag(path[-1], 0) + value
        for number in reversed(path[:-1]):
            data = sized(number, data)
        theirs = descriptor_pb2.FileDescriptorProto.FromString(data)
        assert FileDescriptorProto.decode(data).encode() == theirs.SerializeToString()
