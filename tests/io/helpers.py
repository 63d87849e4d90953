"""Record files made without the code under test."""

import itertools
import struct

import google_crc32c
import pytest
from google.protobuf.internal.encoder import _VarintBytes

from protosmith import stream, tfrecord

both = pytest.mark.parametrize("module", [stream, tfrecord], ids=["stream", "tfrecord"])


def masked(data):
    crc = google_crc32c.value(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def framed(module, records):
    if module is stream:
        return b"".join(_VarintBytes(len(record)) + record for record in records)
    lengths = [struct.pack("<Q", len(record)) for record in records]
    return b"".join(n + masked(n) + r + masked(r) for n, r in zip(lengths, records))


def numbered(count, start=0):
    """Records that are each a StringValue of their number."""
    return [b"\n\x06%06d" % number for number in range(start, start + count)]


def salvaged(module, source, cls=bytes, **options):
    """The records that arrive, and the errors that are reported."""
    errors = []
    return list(module.read(source, cls, on_damage=errors.append, **options)), errors


def starts_of(module, records):
    sizes = (len(framed(module, [record])) for record in records)
    return list(itertools.accumulate(sizes, initial=0))
