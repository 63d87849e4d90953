"""Files that are damaged, still growing, or read in ranges."""

import gzip
import io
import itertools
import os
import random
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from protosmith import DecodeError, stream, tfrecord
from protosmith._io import TFRECORD, ranges, read_blocks
from protosmith.tensorflow import Event
from protosmith.wkt import StringValue

from ..cli.helpers import Trickle, until_error
from .helpers import both, framed, numbered, salvaged

# The third holds sound frames, which are no records of the file.
RECORDS = [b"first", b"", framed(tfrecord, [b"inner", b"most"]), bytes(20), b"last"]


def starts_of(module, records):
    sizes = (len(framed(module, [record])) for record in records)
    return list(itertools.accumulate(sizes, initial=0))


@pytest.mark.parametrize("opened", [bytes, io.BytesIO])
@pytest.mark.parametrize("mask", [0x01, 0xFF])
def test_a_flipped_byte_costs_only_its_record(opened, mask):
    data, starts = framed(tfrecord, RECORDS), starts_of(tfrecord, RECORDS)
    for number, (start, stop) in enumerate(itertools.pairwise(starts)):
        for index in range(start, stop):
            flipped = bytearray(data)
            flipped[index] ^= mask
            found, errors = salvaged(tfrecord, opened(flipped))
            assert found == RECORDS[:number] + RECORDS[number + 1 :], index
            assert [error.offset for error in errors] == [start]
            assert f"record {number}" in str(errors[0])


@pytest.mark.parametrize(
    "junk", [bytes(9000), b"\xff", random.Random(0).randbytes(999)], ids=len
)
@pytest.mark.parametrize("opened", [bytes, lambda data: Trickle(data, 7000)])
def test_junk_between_records_is_passed(junk, opened):
    part = framed(tfrecord, numbered(2))
    found, errors = salvaged(tfrecord, opened(junk + part + junk + part + junk))
    assert (found, len(errors)) == (numbered(2) * 2, 3)


def test_a_header_is_found_across_blocks_and_not_in_eight_bytes_of_content():
    records = [(2**31 - 1).to_bytes(8, "little"), b"after"]
    data = bytes(12) + framed(tfrecord, records)[12:]
    for size in range(2**18 - 38, 2**18 - 22):
        assert salvaged(tfrecord, bytes(size) + data)[0] == [b"after"]


def test_headers_that_overlap_are_not_each_read_to_their_end():
    header = framed(tfrecord, [bytes(6001)])[:12]
    found, errors = salvaged(tfrecord, header * 2000)
    assert not found and len(errors) < 20


def test_a_writer_died_in_mid_record_and_another_appended():
    lost = framed(tfrecord, [b"x" * 60])
    for cut in range(1, len(lost)):
        data = (
            framed(tfrecord, numbered(1))
            + lost[:cut]
            + framed(tfrecord, numbered(5, 1))
        )
        found, errors = salvaged(tfrecord, data)
        assert (found, len(errors)) == (numbered(6), 1), cut


@both
def test_a_record_that_is_no_message_is_skipped(module):
    records = [*numbered(200), b"\n\x02\xff\xff", *numbered(200)]
    for opened in (bytes, io.BytesIO):
        found, (error,) = salvaged(module, opened(framed(module, records)), StringValue)
        assert [message.encode() for message in found] == numbered(200) * 2
        assert "StringValue.value" in str(error) and "record 200" in str(error)


@pytest.mark.parametrize("opened", [bytes, io.BytesIO])
def test_offsets_after_a_padded_length(opened):
    data = b"\0" + b"\x81\x00\xff" * 2 + b"\5"
    errors = salvaged(stream, opened(data), StringValue)[1]
    assert [error.offset for error in errors] == [3, 6, 7]


def test_a_record_above_the_limit_is_skipped_whole():
    found, (error,) = salvaged(tfrecord, framed(tfrecord, RECORDS), max_size=20)
    assert found == RECORDS[:2] + RECORDS[3:] and "max_size" in str(error)


def test_a_bad_length_ends_a_delimited_shard_and_says_so(tmp_path):
    sound = framed(stream, numbered(2))
    (tmp_path / "a").write_bytes(sound + b"\xff" * 11 + sound)
    (tmp_path / "b").write_bytes(framed(stream, numbered(1, 2)))
    found, (error,) = salvaged(stream, tmp_path / "*")
    assert found == numbered(3) and error.offset == len(sound)
    assert "the rest of the file is skipped" in str(error)


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_damaged_compression_gives_no_wrong_record(compression):
    tfrecord.write(file := io.BytesIO(), numbered(12), compression=compression)
    for index in range(len(file.getvalue())):
        flipped = bytearray(file.getvalue())
        flipped[index] ^= 0x10
        found, errors = salvaged(tfrecord, flipped, compression=compression)
        assert set(found) <= set(numbered(12))
        assert errors or found == numbered(12)


def test_on_damage_may_stop_the_reading():
    def give_up(error):
        raise KeyError(error.offset)

    data = framed(tfrecord, numbered(2))[:-1]
    found, error = until_error(tfrecord.read(data, bytes, on_damage=give_up), KeyError)
    assert (found, error.args) == (numbered(1), (24,))
    with pytest.raises(TypeError, match="on_damage must be callable"):
        tfrecord.read(data, bytes, on_damage=True)


@both
def test_an_offset_is_a_position_in_the_file(module):
    starts = starts_of(module, numbered(10))
    file = io.BytesIO(framed(module, numbered(10))[:-3])
    file.seek(starts[6])
    found, error = until_error(module.read(file, bytes), DecodeError)
    assert (found, error.offset) == (numbered(3, 6), starts[9])


def grow(monkeypatch, path, pieces):
    """Append a piece each time that the reader waits."""
    pending = iter(pieces)

    def append(_):
        with path.open("ab") as file:
            file.write(next(pending))

    path.touch()
    monkeypatch.setattr(time, "sleep", append)
    return pending


@both
@pytest.mark.parametrize("is_open", [False, True])
def test_following_gives_each_record_once_it_is_whole(
    module, is_open, tmp_path, monkeypatch
):
    records = [b"a" * 200, b"", b"bc"]
    data, path = framed(module, records), tmp_path / "x"
    grow(monkeypatch, path, (bytes([byte]) for byte in data))
    with path.open("rb") as file:
        reader = module.read(file if is_open else path, bytes, follow=True)
        for record, end in zip(records, starts_of(module, records)[1:]):
            assert (next(reader), path.stat().st_size) == (record, end)
        reader.close()


@pytest.mark.slow
def test_following_tensorboards_own_writer(tmp_path):
    from tensorboard.compat.proto import event_pb2
    from tensorboard.summary.writer.event_file_writer import EventFileWriter

    def log():
        for step in range(1, 4):
            time.sleep(0.1)
            writer.add_event(event_pb2.Event(step=step))
            writer.flush()
        writer.close()

    writer = EventFileWriter(str(tmp_path))
    with ThreadPoolExecutor() as pool:
        pool.submit(log)
        events = tfrecord.read(tmp_path / "events.*", Event, follow=True)
        assert [event.step for event in itertools.islice(events, 4)] == [0, 1, 2, 3]


def test_following_a_gzip_stream_that_is_flushed(tmp_path, monkeypatch):
    packer = zlib.compressobj(wbits=31)
    frames = [framed(tfrecord, [record]) for record in numbered(3)]
    pieces = [packer.compress(f) + packer.flush(zlib.Z_SYNC_FLUSH) for f in frames[:2]]
    pieces += [packer.flush(), gzip.compress(frames[2])]
    grow(monkeypatch, tmp_path / "x.gz", pieces)
    reader = tfrecord.read(tmp_path / "x.gz", bytes, follow=True)
    assert list(itertools.islice(reader, 3)) == numbered(3)


def test_following_goes_past_damage_and_waits_at_the_last_shard(tmp_path, monkeypatch):
    (tmp_path / "a").write_bytes(framed(tfrecord, numbered(2))[:-1])
    bad = framed(tfrecord, [b"bad"]).replace(b"bad", b"mad")
    later = [bad + framed(tfrecord, numbered(1, 1)), b"\xff" * 30]
    grow(monkeypatch, tmp_path / "b", [*later, framed(tfrecord, numbered(1, 2))])
    errors = []
    reader = tfrecord.read(tmp_path / "*", bytes, follow=True, on_damage=errors.append)
    assert (list(itertools.islice(reader, 3)), len(errors)) == (numbered(3), 3)


def test_following_ends_with_a_pipe_and_fails_if_the_file_shrinks(tmp_path):
    reading, writing = os.pipe()
    with open(writing, "wb") as file:
        stream.write(file, numbered(2))
    with open(reading, "rb") as file:
        assert list(stream.read(file, bytes, follow=True)) == numbered(2)
    stream.write(path := tmp_path / "x", numbered(1))
    next(reader := stream.read(path, bytes, follow=True))
    os.truncate(path, 0)
    with pytest.raises(DecodeError, match="has shrunk to 0 bytes"):
        next(reader)


def in_ranges(path, cuts, **options):
    return [
        record
        for span in itertools.pairwise([0, *cuts, path.stat().st_size])
        for block in read_blocks(path, TFRECORD, byte_range=span, **options)
        for record in block.records()
    ]


@pytest.mark.parametrize("is_damaged", [False, True])
def test_each_record_is_in_exactly_one_range(tmp_path, monkeypatch, is_damaged):
    monkeypatch.setattr(ranges, "LOOK_BACK", 60)
    data = bytearray(framed(tfrecord, RECORDS * 2))
    data[starts_of(tfrecord, RECORDS)[3] + 15] ^= is_damaged
    (path := tmp_path / "x").write_bytes(data)
    expected, whole_errors = salvaged(tfrecord, path)
    for cut in range(len(data)):
        errors = []
        assert in_ranges(path, [cut], on_damage=errors.append) == expected, cut
        assert [e.offset for e in errors] == [e.offset for e in whole_errors]


def test_a_long_record_is_cut_through_unless_it_holds_frames(tmp_path, monkeypatch):
    monkeypatch.setattr(ranges, "LOOK_BACK", 60)
    tfrecord.write(path := tmp_path / "x", records := [b"a", b"long" * 99, b"z"])
    assert in_ranges(path, range(50, 440, 50)) == records
    tfrecord.write(path, [framed(tfrecord, numbered(20))])
    with pytest.raises(ValueError, match="holds TFRecord frames of its own"):
        in_ranges(path, [200])
