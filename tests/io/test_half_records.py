"""Writers that died in mid-record, and sound files that could pass for damaged."""

import bz2
import gzip
import io
import lzma
import random
import struct
import zlib

import pytest

from protosmith import DecodeError, stream, tfrecord
from protosmith._io import TFRECORD
from protosmith._io.compression import zstd_module
from protosmith.wkt import BytesValue, StringValue

from ..cli.helpers import run
from .helpers import framed, numbered, salvaged

SOUND = framed(tfrecord, numbered(50))


def half(size, written):
    return framed(tfrecord, [random.Random(size).randbytes(size)])[:written]


@pytest.mark.parametrize("opened", [bytes, io.BytesIO])
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.slow_in_python
def test_every_whole_record_is_found_however_often_the_writer_died(opened, seed):
    rng = random.Random(seed)
    for _ in range(60):
        data, expected = b"", []
        for _ in range(rng.randint(1, 5)):
            size = rng.choice([0, 9, 30, 32, 200, 1000, 20_000])
            data += half(size, rng.randrange(1, rng.choice([16, size + 16])))
            records = numbered(rng.choice([0, 1, 2, 40]), len(expected))
            data += framed(tfrecord, records)
            expected += records
        data += framed(tfrecord, [b"last"])
        found, errors = salvaged(tfrecord, opened(data))
        assert found == [*expected, b"last"] and errors


@pytest.mark.parametrize("limit", [100, 2**30])
@pytest.mark.parametrize("written", [12, 500, 400_000])
@pytest.mark.parametrize("count", [1, 30_000])
@pytest.mark.slow_in_python
def test_half_a_record_of_any_claimed_size(limit, written, count):
    later = framed(tfrecord, numbered(count))
    for start in half(600_000, written), half(600_000, 12) + bytes(written):
        found, errors = salvaged(tfrecord, SOUND + start + later, max_size=limit)
        assert found == numbered(50) + numbered(count) and len(errors) == 1


def test_a_header_is_not_taken_for_the_eight_bytes_that_a_half_lacks():
    for written in range(1, 24):
        assert salvaged(tfrecord, SOUND[:written] + SOUND)[0] == numbered(50)
    numbers = [struct.pack("<Q", number) for number in (0, 8, 8, 1, 20, 8, 8, 8, 0)]
    for count in range(len(numbers)):
        data = framed(tfrecord, numbers[: count + 1] + numbered(1))
        assert salvaged(tfrecord, data[:-3])[0] == numbers[: count + 1]
        for written in range(13, 70):
            data = half(60, written) + framed(tfrecord, numbers[count:])
            assert salvaged(tfrecord, data)[0] == numbers[count:]


def test_a_half_that_claims_gigabytes():
    length = struct.pack("<Q", 3 << 30)
    header = length + framed(tfrecord, [length])[-4:]
    assert salvaged(tfrecord, header + b"junk" + SOUND)[0] == numbered(50)


@pytest.mark.parametrize("opened", [bytes, io.BytesIO])
def test_the_next_record_starts_with_the_one_byte_that_is_missing(opened):
    cut = next(r for r in numbered(9000) if framed(tfrecord, [r])[-1] == SOUND[0])
    found, _ = salvaged(tfrecord, opened(framed(tfrecord, [cut])[:-1] + SOUND))
    assert found == [cut, *numbered(50)]


@pytest.mark.parametrize("wrap", [bytes, lambda data: BytesValue(value=data).encode()])
def test_frames_inside_a_cut_record_are_not_the_files_own(wrap):
    inner = framed(tfrecord, numbered(3))
    data = framed(tfrecord, [b"first", wrap(inner)])
    # Where the cut is between two of them, the bytes are those of appended records.
    between = {data.index(inner) + 24, data.index(inner) + 48}
    for cut in set(range(22, len(data))) - between:
        found, errors = salvaged(tfrecord, data[:cut])
        assert (found, len(errors)) == ([b"first"], 1), cut


@pytest.mark.parametrize("opened", [bytes, io.BytesIO])
@pytest.mark.parametrize("extra", [0, 1], ids=["aligned", "unaligned"])
@pytest.mark.slow_in_python
def test_many_overlapping_halves_take_linear_work(opened, extra, monkeypatch):
    """Each claims a third of the file, and those that are aligned end at a header."""
    checked, split, is_sound = [], TFRECORD.split, TFRECORD.is_sound

    def counting_split(data, pos, limit):
        length = TFRECORD.length(data, pos) or 0
        checked.append(length * (length <= limit))
        return split(data, pos, limit)

    def counting_check(data, start, stop):
        checked.append(stop - start)
        return is_sound(data, start, stop)

    monkeypatch.setattr(TFRECORD, "split", counting_split)
    monkeypatch.setattr(TFRECORD, "is_sound", counting_check)
    start = half(44 * 1000 - 16 + extra, 20)
    data = b"".join(start + framed(tfrecord, [record]) for record in numbered(3000))
    assert salvaged(tfrecord, opened(data))[0] == numbered(3000)
    assert sum(checked) < 300 * len(data)


def packed(records, compression):
    tfrecord.write(file := io.BytesIO(), records, compression=compression)
    return file.getvalue()


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
@pytest.mark.parametrize("size", [0, 300], ids=["compressible", "random"])
def test_streams_appended_to_half_a_compressed_one(compression, size):
    rng = random.Random(size)
    first, lost, later, last = (
        [record + rng.randbytes(size) for record in numbered(20, start)]
        for start in range(0, 80, 20)
    )
    cut = packed(lost, compression)
    for end in [*range(1, 25), *rng.sample(range(25, len(cut)), 25), len(cut) - 1]:
        pieces = packed(first, compression), cut[:end], packed(later, compression)
        data = b"".join([*pieces, cut[:30], packed(last, compression)])
        found, errors = salvaged(tfrecord, data, compression=compression)
        assert [r for r in found if r not in lost] == first + later + last, end
        assert errors


@pytest.mark.parametrize("compression", ["gzip", "zstd"])
def test_records_that_hold_compressed_files_are_sound(compression):
    rng = random.Random(0)
    inner = [packed([rng.randbytes(9000)], compression) for _ in range(200)]
    data = packed(inner, compression)
    assert salvaged(tfrecord, data, compression=compression) == (inner, [])


@pytest.mark.parametrize("module", [stream, tfrecord])
@pytest.mark.parametrize("magic", range(0x184D2A50, 0x184D2A60, 5))
@pytest.mark.parametrize("size", [0, 4, 100_000])
def test_skippable_frames_and_a_long_window(module, magic, size, tmp_path):
    zstd, skipped = zstd_module(), struct.pack("<II", magic, size) + b"n" * size
    packer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 28})
    frame = packer.compress(framed(module, numbered(9))) + packer.flush()
    (path := tmp_path / "x.zst").write_bytes((skipped + frame) * 2 + skipped + bytes(7))
    assert salvaged(module, path) == (numbered(9) * 2, [])
    assert salvaged(module, path.read_bytes(), compression="zstd")[1] == []


def test_plain_files_whose_first_bytes_look_compressed(tmp_path):
    record = b"\x2a\x4d\x18" + b"x" * 76 + b"\x10\x01"
    for name in "x", "x.zst":
        (tmp_path / name).write_bytes(framed(stream, [record, b"\xff", *numbered(1)]))
        found, (error,) = salvaged(stream, tmp_path / name, StringValue)
        assert found[-1].value == "000000" and "record 1" in str(error)
    records = [bytes(0x088B1F)]
    (path := tmp_path / "x.gz-00000-of-00001").write_bytes(framed(tfrecord, records))
    assert salvaged(tfrecord, path) == (records, [])
    assert salvaged(tfrecord, b"\x78\x9c junk" + SOUND)[0] == numbered(50)


@pytest.mark.parametrize(
    "pack, given",
    [
        (gzip.compress, None),
        (bz2.compress, None),
        (lzma.compress, None),
        (zlib.compress, None),
        (zlib.compress, "gzip"),
        (bytes, "gzip"),
    ],
)
def test_a_sound_file_in_another_compression_is_not_skipped(pack, given):
    with pytest.raises(DecodeError, match="-compressed"):
        salvaged(tfrecord, pack(SOUND), compression=given)


def test_nor_does_convert_skip_it(tmp_path):
    (tmp_path / "a.tfrecord").write_bytes(SOUND)
    (tmp_path / "b.tfrecord").write_bytes(gzip.compress(SOUND))
    options = ["--type", "StringValue", "--to", "jsonl", "--skip-damaged"]
    done = run("convert", str(tmp_path / "*"), *options)
    assert done.exit_code == 2 and "--compression gzip" in done.stderr
