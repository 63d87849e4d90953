import gzip
import io
import pickle
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from protosmith import DecodeError, tfrecord
from protosmith.wkt import Duration

from ..cli.helpers import Trickle, cls, leaves, python, until_error
from ..support import google_class, needs_posix, ours, payloads
from .helpers import framed

PACKERS = {None: bytes, "gzip": gzip.compress, "zlib": zlib.compress}
UNPACKERS = {None: bytes, "gzip": gzip.decompress, "zlib": zlib.decompress}


def by_hand(messages):
    return framed(tfrecord, [message.encode() for message in messages])


def by_tensorboard(messages):
    from tensorboard.summary.writer.record_writer import RecordWriter

    file = io.BytesIO()
    for message in messages:
        RecordWriter(file).write(message.encode())
    return file.getvalue()


def read(source, **options):
    return tfrecord.read(source, cls("three.Leaf"), **options)


@pytest.mark.parametrize("compression", PACKERS)
@pytest.mark.parametrize("sizes", [(), (0,), (3, 0, 70_000, 1)])
@pytest.mark.parametrize(
    "oracle", [by_hand, pytest.param(by_tensorboard, marks=pytest.mark.neighbours)]
)
def test_agrees_with_other_writers(compression, sizes, oracle):
    expected, target = oracle(leaves(*sizes)), Trickle(step=1000)
    assert tfrecord.write(target, leaves(*sizes), compression=compression) == len(sizes)
    assert UNPACKERS[compression](target.file.getvalue()) == expected
    packed = PACKERS[compression](expected)
    for source in (packed, Trickle(packed)):
        assert list(read(source, compression=compression)) == leaves(*sizes)


def test_a_gz_name_implies_gzip(tmp_path):
    tfrecord.write(path := tmp_path / "a.tfrecord.GZ", leaves(1))
    assert gzip.decompress(path.read_bytes()) == by_hand(leaves(1))
    assert list(read(path)) == leaves(1)


def test_joined_and_padded_gzip_files_read_as_one():
    parts = [gzip.compress(by_hand(leaves(*s))) for s in ((1,), (), (2, 3))]
    data = b"".join(parts) + bytes(9)
    for source in (data, Trickle(data)):
        assert list(read(source, compression="gzip")) == leaves(1, 2, 3)


@pytest.mark.parametrize(
    "actual, given, reason",
    [
        ("gzip", None, "is gzip-compressed; set compression to 'gzip'"),
        ("zlib", None, "is zlib-compressed; set compression to 'zlib'"),
        ("zlib", "gzip", "is zlib-compressed"),
        (None, "gzip", "is not gzip-compressed"),
    ],
)
def test_the_wrong_compression_is_named(actual, given, reason):
    with pytest.raises(DecodeError, match=reason):
        list(read(PACKERS[actual](by_hand(leaves(1))), compression=given))


def test_a_length_that_looks_like_a_gzip_header_is_still_plain():
    data = by_hand(leaves(0x8B1F - 8))
    assert data.startswith(b"\x1f\x8b")
    assert list(read(data)) == leaves(0x8B1F - 8)


def test_every_flipped_byte_and_every_cut_is_caught():
    first, data = len(by_hand(leaves(1))), by_hand(leaves(1, 2))
    for index in range(first, len(data)):
        flipped = bytearray(data)
        flipped[index] ^= 1
        cut = data[: max(index, first + 1)]
        for damaged, reason in ((flipped, "checksum"), (cut, "cut short")):
            found, error = until_error(read(damaged), DecodeError)
            assert (found, error.offset) == (leaves(1), first)
            assert reason in str(error) and "in record 1" in str(error)


@pytest.mark.parametrize("compression, bits", [("gzip", 31), ("zlib", 15)])
def test_a_cut_compressed_file_gives_every_whole_record(compression, bits):
    messages = leaves(*range(1, 9))
    ends = [len(by_hand(messages[: n + 1])) for n in range(len(messages))]
    data = PACKERS[compression](by_hand(messages))
    for end in range(1, len(data)):
        size = len(zlib.decompressobj(bits).decompress(data[:end]))
        cut = read(data[:end], compression=compression)
        found, error = until_error(cut, DecodeError)
        assert found == messages[: sum(end <= size for end in ends)]
        assert f"{compression} stream is cut short" in str(error)


def test_bad_arguments_and_other_files():
    with pytest.raises(
        ValueError, match="must be 'gzip', 'zlib', 'zstd' or None, got 'GZIP'"
    ):
        read(b"", compression="GZIP")
    with pytest.raises(DecodeError, match="may not be a TFRecord file"):
        list(read(b"name,age\nAda,36\n"))
    with pytest.raises(DecodeError, match="above max_size"):
        list(read(by_hand(leaves(9)), max_size=5))
    damaged = gzip.compress(by_hand(leaves(9)))[:-8] + bytes(8)
    with pytest.raises(DecodeError, match="gzip stream is damaged"):
        list(read(damaged, compression="gzip"))


@pytest.fixture
def path(tmp_path):
    tfrecord.write(tmp_path / "data", [Duration(seconds=n) for n in range(200)])
    return tmp_path / "data"


def test_records_is_a_sequence(path):
    records = tfrecord.Records(path, Duration)
    assert len(records) == 200
    assert [records[i].seconds for i in (0, -1, np.int64(7))] == [0, 199, 7]
    assert [m.seconds for m in records[10:30][::-7]] == [29, 22, 15]
    assert list(records) == list(tfrecord.read(path, Duration))
    assert records.index(Duration(seconds=5)) == 5
    with pytest.raises(IndexError, match="no record 200 among 200"):
        records[200]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(records.__getitem__, range(200))) == list(records)


def test_a_pickled_copy_works_from_another_folder(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    data = pickle.dumps(tfrecord.Records(path.name, Duration)[100:])
    monkeypatch.chdir(path.parent.parent)
    assert pickle.loads(data)[3].seconds == 103


@pytest.mark.parametrize("method", [pytest.param("fork", marks=needs_posix), "spawn"])
def test_records_serves_worker_processes(path, method):
    program = f"""
import multiprocessing
from protosmith import tfrecord, wkt
records = tfrecord.Records({str(path)!r}, wkt.Duration)
records[0]
with multiprocessing.get_context({method!r}).Pool(2) as pool:
    print([m.seconds for m in pool.map(records.__getitem__, range(200))])
"""
    assert python("-c", program) == f"{list(range(200))}\n"


def test_records_reports_damage(path):
    data = path.read_bytes()
    records = tfrecord.Records(path, Duration)
    path.write_bytes(data[:-5] + b"\x7f" + data[-4:])
    assert records[198].seconds == 198
    with pytest.raises(DecodeError, match="checksum, in record 199"):
        records[199]
    for content, reason in (
        (data[:-1], "cut short.*in record 199"),
        (gzip.compress(data), "gzip-compressed, which allows no random access"),
    ):
        path.write_bytes(content)
        with pytest.raises(DecodeError, match=reason):
            tfrecord.Records(path, Duration)
    path.write_bytes(b"")
    assert len(tfrecord.Records(path, Duration)) == 0
    with pytest.raises(DecodeError, match="has changed"):
        records[3]


@pytest.mark.slow
@pytest.mark.parametrize("entry", payloads("tfrecord"))
def test_corpus(corpus, entry):
    root, path = corpus / "schemas" / entry["schema"], corpus / entry["path"]
    kind, oracle = ours(root).message(entry["type"]), google_class(root, entry["type"])
    messages = list(tfrecord.read(path, kind))
    assert len(messages) == entry["records"]
    data = UNPACKERS[entry.get("compression")](path.read_bytes())
    pos = 0
    for message in messages:
        end = pos + 12 + int.from_bytes(data[pos : pos + 8], "little")
        expected = oracle.FromString(data[pos + 12 : end])
        assert oracle.FromString(message.encode()) == expected
        pos = end + 4
    if "compression" not in entry:
        records = tfrecord.Records(path, kind)
        assert (len(records), records[-1]) == (len(messages), messages[-1])
