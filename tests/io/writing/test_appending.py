"""After an append that fails, later ones can be read."""

import contextlib
import gzip
import io
import os
import random
import signal
import sys
import zlib
from pathlib import Path

import pytest

from protosmith import EncodeError, stream
from protosmith._io.writing import outputs

from ...support import needs_posix
from ..helpers import both, framed, numbered

compressions = pytest.mark.parametrize("compression", [None, "gzip", "zlib", "zstd"])
BEFORE, AFTER = numbered(5), numbered(5, 5)


def noise(count):
    rng = random.Random(0)
    return [rng.randbytes(1000) for _ in range(count)]


def append(module, records, compression, mode="ab"):
    with open("log", mode) as file:
        file.seek(0, os.SEEK_END)
        module.write(file, records, compression=compression)


def read(module, compression):
    return list(module.read("log", bytes, compression=compression))


@both
@compressions
@pytest.mark.parametrize("mode", ["ab", "r+b"])
@pytest.mark.parametrize("failure", [ConnectionError, KeyboardInterrupt, EncodeError])
def test_the_records_before_a_failure_are_kept(module, compression, mode, failure):
    def records():
        yield from noise(100)
        if failure is not EncodeError:
            raise failure
        yield "no record"

    append(module, BEFORE, compression)
    with pytest.raises(failure):
        append(module, records(), compression, mode)
    append(module, AFTER, compression)
    assert read(module, compression) == BEFORE + noise(100) + AFTER


@contextlib.contextmanager
def disk_of(size):
    import resource

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@needs_posix
@compressions
@pytest.mark.parametrize("before", [[], BEFORE])
@pytest.mark.parametrize("given", [list, iter])
def test_a_full_disk_leaves_no_half(compression, before, given):
    if before:
        append(stream, before, compression)
    records = noise(300)
    with open("log", "ab") as file, pytest.raises(OSError), disk_of(200_001):
        stream.write(file, given(records), compression=compression)
    append(stream, AFTER, compression)
    found = read(stream, compression)
    assert found == before + records[: len(found) - len(before) - 5] + AFTER


def test_the_caller_can_flush_and_write_between_records():
    def records():
        yield BEFORE[0]
        file.flush()
        assert read(stream, None) == BEFORE[:1]
        file.write(framed(stream, BEFORE[1:]))
        yield from AFTER

    with open("log", "ab") as file:
        stream.write(file, records())
        assert "write" not in vars(file.raw)
    assert read(stream, None) == BEFORE + AFTER


def test_writes_that_overlap_leave_the_file_as_they_found_it():
    with open("log", "ab") as file:
        first, second = outputs(file, None), outputs(file, None)
        for output in first, second:
            output.__enter__().files[0].write(framed(stream, BEFORE))
        for output in first, second:
            output.__exit__(None, None, None)
        assert "write" not in vars(file.raw)
    assert read(stream, None) == BEFORE * 2


def test_an_interrupt_just_after_the_disk_took_records_repeats_none():
    def interrupt(frame, event, _):
        if event == "c_return" and os.path.getsize("log"):
            raise KeyboardInterrupt

    records = noise(300)
    with open("log", "ab") as file, pytest.raises(KeyboardInterrupt):
        # A profiler that raises is removed.
        sys.setprofile(interrupt)
        stream.write(file, iter(records))
    found = read(stream, None)
    assert found and found == records[: len(found)]


def test_a_long_append_is_whole_streams_at_every_moment():
    def records():
        for number, record in enumerate(everything):
            if number % 500 == 0:
                seen.append(len(gzip.decompress(Path("log").read_bytes())))
            yield record

    everything, seen = noise(2500), []
    append(stream, records(), "gzip")
    assert 0 < seen[-1] and all(size % 1002 == 0 for size in seen)
    assert gzip.decompress(Path("log").read_bytes()) == framed(stream, everything)


def test_a_new_file_is_one_stream():
    stream.write(file := io.BytesIO(), noise(1500), compression="zlib")
    assert zlib.decompress(file.getvalue()) == framed(stream, noise(1500))


@pytest.mark.parametrize("mode", ["ab", "a+b", "wb", "w+b"])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_the_callers_own_writes_keep_their_places(mode, compression):
    with open("log", mode) as file:
        file.write(b"head")
        stream.write(file, BEFORE, compression=compression)
        end = file.tell()
        file.write(b"tail")
    data = Path("log").read_bytes()
    assert (data[:4], data[end:]) == (b"head", b"tail")
    assert (gzip.decompress if compression else bytes)(data[4:end]) == framed(
        stream, BEFORE
    )
