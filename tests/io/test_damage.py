"""Files that are damaged, or read in ranges."""

import io
import itertools
import random

import pytest

from protosmith import DecodeError, stream, tfrecord
from protosmith._io import TFRECORD, ranges, read_blocks
from protosmith.wkt import StringValue

from ..cli.helpers import Trickle, until_error
from .helpers import both, framed, numbered, salvaged, starts_of

# The third holds sound frames, which are no records of the file.
RECORDS = [b"first", b"", framed(tfrecord, [b"inner", b"most"]), bytes(20), b"last"]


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
