"""Patterns, shards, compression and raw records, on local files."""

import copyreg
import io
import os
import pickle
import random
import sys
from array import array
from pathlib import Path

import pyarrow as pa
import pytest

from protosmith import DecodeError, EncodeError, stream, tfrecord
from protosmith._engine import native
from protosmith._io import checksums
from protosmith.wkt import StringValue

from ..cli.helpers import Trickle, python, until_error
from .helpers import both, framed, google_crc32c, numbered


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(module, name, records):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(framed(module, records))


def raw(module, source, **options):
    return list(module.read(source, bytes, **options))


def test_every_crc_agrees_with_googles():
    rng = random.Random(0)
    ways = [checksums.python_crc32c]
    ways += [native.crc32c, lambda data: native.crc32c(data, True)] if native else []
    for size in (*range(20), 208, 209, 210, 418, 419, 5000, 100_003):
        for data in (rng.randbytes(size), bytes(size), b"\xff" * size):
            assert {crc(data) for crc in ways} == {google_crc32c.value(data)}


@both
def test_raw_records_of_any_size_across_blocks(module):
    rng = random.Random(1)
    sizes = [0, 1, 127, 128, 16_384, 300_000, *rng.choices(range(900), k=700), 0]
    records = [rng.randbytes(size) for size in sizes]
    assert module.write("x", iter(records)) == len(records)
    data = Path("x").read_bytes()
    assert data == framed(module, records)
    for source in ("x", data, io.BytesIO(data), Trickle(data, 999)):
        assert raw(module, source) == records


@both
def test_messages_and_buffers_mix_and_text_is_refused(module):
    class Own(StringValue):
        pass

    items = [StringValue(value="a"), bytearray(b"b"), memoryview(b"c"), Own(value="d")]
    module.write("x", items)
    assert raw(module, "x") == [b"\n\1a", b"b", b"c", b"\n\1d"]
    with pytest.raises(EncodeError, match="a message or bytes.*record 1"):
        module.write("x", [b"", "text"])


@both
def test_an_open_file_is_not_read_past_the_last_record_taken(module):
    records = [b"", b"a" * 200, b"b" * 20_000, b"c"]
    Path("x").write_bytes(framed(module, records) + b"the rest")
    with open("x", "rb") as file:
        reader = module.read(file, bytes)
        for count, record in enumerate(records, 1):
            assert next(reader) == record
            assert file.tell() == len(framed(module, records[:count]))
        assert file.read() == b"the rest"


@both
def test_a_pattern_is_sorted_and_a_list_keeps_its_order(module):
    for name, start in (("d/b.rec", 2), ("d/a.rec", 0), ("d/e/c.rec", 4)):
        save(module, name, numbered(2, start))
    os.mkdir("d/folder.rec")
    assert raw(module, "d/*.rec") == raw(module, Path("d/[ab].rec")) == numbered(4)
    assert raw(module, "**/*.rec") == numbered(6)
    assert raw(module, {"d/b.rec", "d/a.rec"}) == numbered(4)
    mixed = ["d/e/*", framed(module, [b"x"]), Path("d/a.rec")]
    assert raw(module, mixed) == [*numbered(2, 4), b"x", *numbered(2)]


@pytest.mark.parametrize("name", ["a[1].rec", "a@2", "run [1]/é.rec"])
def test_a_path_that_exists_is_never_a_pattern(name):
    for decoy in ("a1.rec", "a-00000-of-00002", "a-00001-of-00002", "run 1/é.rec"):
        save(stream, decoy, [b"decoy"])
    save(stream, name, [b"meant"])
    assert raw(stream, name) == [b"meant"]
    if "/" in name:
        assert raw(stream, "run [1]/*.rec") == [b"meant"]


@both
def test_what_is_missing_is_told_before_any_record(module):
    module.write("x", numbered(9), shards=3)
    os.remove("x-00001-of-00003")
    for source, said in (
        ("x@3", "x@3 is missing: 'x-00001-of-00003'"),
        ("y*", r"matches it: 'y\*'"),
        (["x-00000-of-00003", "z"], "'z'"),
    ):
        with pytest.raises(FileNotFoundError, match=said):
            next(module.read(source, bytes))
    with pytest.raises(ValueError, match="empty"):
        raw(module, [])


@both
@pytest.mark.parametrize("name", ["x", "x.gz", "x.zst"])
def test_shards_take_records_in_turn(module, name):
    records = numbered(5)
    assert module.write(name, records, shards=3) == 5
    assert sorted(os.listdir()) == [f"{name}-0000{n}-of-00003" for n in range(3)]
    assert raw(module, f"{name}@3") == records[::3] + records[1::3] + records[2::3]
    last = Path(f"{name}-00002-of-00003").read_bytes()
    assert (last == framed(module, records[2:3])) == (name == "x")


def test_an_ending_may_follow_the_count():
    stream.write("x-00000-of-00001.gz", numbered(2))
    assert raw(stream, "x@1.gz") == numbered(2)


@pytest.mark.parametrize("is_new", [True, False])
@pytest.mark.parametrize("fails", ["iterator", "rename"])
def test_shards_are_written_all_or_none(monkeypatch, is_new, fails):
    def records():
        yield from [bytes(100_000)] * 12
        if fails == "iterator":
            raise OSError("full")

    def replace(source, target, replace=os.replace):
        if source.endswith(".tmp") and target.endswith("2-of-00003"):
            raise OSError(28, "full")
        replace(source, target)

    if not is_new:
        stream.write("x", numbered(3), shards=3)
    before = {name: Path(name).read_bytes() for name in os.listdir()}
    monkeypatch.setattr(os, "replace", replace)
    with pytest.raises(OSError, match="full"):
        stream.write("x", records(), shards=3)
    assert {name: Path(name).read_bytes() for name in os.listdir()} == before


def test_more_shards_than_a_process_may_open():
    resource = pytest.importorskip("resource")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (128, limits[1]))
    try:
        tfrecord.write("x", numbered(150), shards=200)
        assert raw(tfrecord, "x@200") == numbered(150)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)


@pytest.mark.parametrize(
    "target, shards, kind",
    [("x", 0, ValueError), ("x", 10**5, ValueError), (io.BytesIO(), 2, TypeError)],
)
def test_bad_shards(target, shards, kind):
    with pytest.raises(kind, match="shards"):
        stream.write(target, [], shards=shards)
    assert not os.listdir()


@both
def test_an_error_names_its_shard(module):
    save(module, "x-0", numbered(2))
    Path("x-1").write_bytes(framed(module, numbered(2, 2))[:-1])
    found, error = until_error(module.read("x-*", bytes), DecodeError)
    assert found == numbered(3) and "in record 1 of x-1" in str(error)
    assert error.offset == len(framed(module, numbered(1)))


def test_records_spans_shards():
    for name, count, start in (("x-0", 3, 0), ("x-1", 0, 0), ("x-2", 4, 3)):
        save(tfrecord, name, numbered(count, start))
    records, expected = tfrecord.Records("x-*", bytes), numbered(7)
    assert [records[n] for n in range(-7, 7)] == expected * 2
    assert list(pickle.loads(pickle.dumps(records[::-2]))) == expected[::-2]
    save(tfrecord, "x-2", [b"other"])
    with pytest.raises(DecodeError, match="has changed.*record 0 of .*x-2"):
        records[3]


def test_records_as_the_first_release_pickled_it():
    class Released:
        def __reduce__(self):
            starts = array("Q", [0, 24, 48])
            state = os.path.abspath("x"), StringValue, 2**30, 100, starts, range(1, 2)
            return copyreg._reconstructor, (tfrecord.Records, object, None), state

    save(tfrecord, "x", numbered(2))
    assert list(pickle.loads(pickle.dumps(Released()))) == [StringValue(value="000001")]


@both
def test_zstd_agrees_with_arrows(module):
    plain = framed(module, numbered(100))
    module.write("x.zst", numbered(100))
    assert pa.decompress(Path("x.zst").read_bytes(), len(plain), "zstd") == plain
    packed = pa.compress(plain, "zstd", asbytes=True)
    Path("twice.ZST").write_bytes(packed * 2)
    assert raw(module, "twice.ZST") == numbered(100) * 2
    assert raw(module, Trickle(packed), compression="zstd") == numbered(100)
    with pytest.raises(DecodeError, match="set compression to 'zstd'"):
        list(module.read(packed, StringValue))
    with pytest.raises(DecodeError, match="zstd stream is cut short"):
        raw(module, packed[:-1], compression="zstd")


@both
@pytest.mark.parametrize("name", ["x.zst", "x.gz-00000-of-00001"])
@pytest.mark.parametrize("records", [[], [b""], numbered(3)])
def test_files_that_the_first_release_left_plain_still_open(module, name, records):
    save(module, name, records)
    assert raw(module, name) == records


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="zstd is built in")
def test_without_zstd_nothing_is_written(monkeypatch):
    monkeypatch.setitem(sys.modules, "backports.zstd", None)
    with pytest.raises(ImportError, match=r"protosmith\[zstd\]"):
        stream.write("x.zst", [b""])
    assert not os.listdir()


def test_tfrecord_needs_only_the_standard_library():
    program = """import sys; before = set(sys.modules)
from protosmith import tfrecord
assert list(tfrecord.read(bytes.fromhex(sys.argv[1]), bytes)) == [b"a"]
print(*{name.split(".")[0] for name in {*sys.modules} - before} - sys.stdlib_module_names)
"""
    assert python("-c", program, framed(tfrecord, [b"a"]).hex()) == "protosmith\n"


def test_without_fsspec_a_url_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    with pytest.raises(ImportError, match=r"protosmith\[fsspec\]"):
        raw(stream, "memory://x")
