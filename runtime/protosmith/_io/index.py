"""Where the records of an uncompressed TFRecord file start, for random access."""

from __future__ import annotations

import os
from array import array

from .._core import DecodeError, read_up_to
from .blocks import Frame, framing_error
from .compression import announced
from .framings import TFRECORD, check_size, cut_short
from .remote import RemoteFile
from .shards import Shard

# Enough for many small records, and little beside a large one, which is not read.
_STEP = 1 << 14


def record_starts(shard: Shard, limit: int) -> array[int]:
    """Where each record starts, and then where the last one ends. It checks headers."""
    starts = array("Q", [0])
    with shard.open() as file:
        end = file.size if isinstance(file, RemoteFile) else file.seek(0, os.SEEK_END)
        if end is None:
            # fsspec's HTTP client gives no size for an empty file.
            if not file.read(1):
                return starts
            raise ValueError(f"the size of {shard.name} is unknown, so it has no index")
        while (start := starts[-1]) < end:
            file.seek(start)
            data = read_up_to(file, _STEP)
            if spans := TFRECORD.split(data, 0, limit, verify=False):
                after = start + TFRECORD.trailer_size
                starts.extend([after + stop for stop in spans[1::2]])
                continue
            try:
                starts.append(start + _record_size(data, end - start, limit))
            except DecodeError as error:
                if start == 0:
                    error = _first_fault(error, data)
                raise framing_error(
                    error, len(starts) - 1, start, shard.label
                ) from None
    return starts


def _record_size(data: bytes, left: int, limit: int) -> int:
    if not (header := TFRECORD.header(data, 0)):
        raise TFRECORD.cut_header(len(data))
    check_size(header[1], limit)
    size = header[1] + TFRECORD.overhead
    if size > left:
        raise cut_short(size, left)
    return size


def _first_fault(error: DecodeError, data: bytes) -> DecodeError:
    if TFRECORD.length(data, 0) is not None:
        return error
    if actual := announced(data):
        return DecodeError(
            f"the file is {actual}-compressed, which allows no random access; "
            "decompress it, or iterate with tfrecord.read"
        )
    error._add_to_reason(", so this may not be a TFRecord file")
    return error


def indexed_frame(data: bytes, number: int, starts: array[int], shard: Shard) -> Frame:
    """The record in `data`, which was read from where `starts` has it."""
    start, header = starts[number], TFRECORD.header_size
    size = starts[number + 1] - start - TFRECORD.overhead
    if len(data) != size + TFRECORD.overhead or TFRECORD.length(data, 0) != size:
        reason = "the file has changed since it was scanned"
    elif not TFRECORD.is_sound(data, header, header + size):
        reason = "the content does not match its checksum"
    else:
        return number, start + header, data[header : header + size]
    raise framing_error(DecodeError(reason), number, start, shard.label)
