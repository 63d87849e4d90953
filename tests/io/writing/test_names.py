"""A name that promises a format gets it, or is refused."""

import bz2
import gzip
import os
import tempfile
import uuid
import zlib
from pathlib import Path

import pyarrow as pa
import pytest

from protosmith import Error, stream

from ...cli.helpers import run
from ..helpers import both, framed, numbered

RECORDS = numbered(4)
PLAIN = framed(stream, RECORDS)
FOREIGN = [
    "x.bz2",
    "x.XZ",
    "x.lz4",
    "x.zip",
    "x.tar.gz",
    "x.tgz",
    "x.xz-00000-of-00001",
]


@pytest.mark.parametrize(
    "name", ["x.gz", "x.GZ", "x.gzip", "x.gz-00000-of-00001", "x.zst", "x.Zstd"]
)
def test_an_ending_gives_its_compression(name):
    stream.write(name, RECORDS)
    codec = "zstd" if "zst" in name.lower() else "gzip"
    assert pa.decompress(Path(name).read_bytes(), len(PLAIN), codec) == PLAIN
    assert list(stream.read(name, bytes)) == RECORDS


@pytest.mark.parametrize("name", FOREIGN)
@pytest.mark.parametrize("folder", ["", "memory://"])
@pytest.mark.parametrize("compression", [None, "gzip"])
def test_a_format_that_is_not_written_is_refused(name, folder, compression):
    with pytest.raises(Error, match="which protosmith does not write"):
        stream.write(folder + name, RECORDS, compression=compression)
    assert not os.listdir()


@pytest.mark.parametrize(
    "name, asked, promised",
    [("x.gz", "zstd", "gzip"), ("x.zst", "gzip", "zstd"), ("x.zlib", None, "zlib")],
)
@pytest.mark.parametrize("shards", [None, 2])
def test_a_compression_that_the_name_denies_is_refused(name, asked, promised, shards):
    with pytest.raises(Error, match=f"set compression to '{promised}'"):
        stream.write(name, RECORDS, compression=asked, shards=shards)
    assert not os.listdir()


@pytest.mark.parametrize(
    "name", ["x.zip.rec", "a.zip/x", "me@host", "x@20240101", "gz"]
)
def test_other_names_promise_nothing(name):
    os.mkdir("a.zip")
    stream.write(name, RECORDS)
    assert Path(name).read_bytes() == PLAIN
    stream.write(name, RECORDS, compression="zlib")
    assert zlib.decompress(Path(name).read_bytes()) == PLAIN


def open_with_fsspec(name, mode):
    import fsspec

    return fsspec.filesystem("file").open(name, mode)


def open_temporary(name, mode):
    return tempfile.NamedTemporaryFile(mode, suffix=name, dir=".", delete=False)


@pytest.mark.parametrize("opener", [open, open_with_fsspec, open_temporary])
def test_an_open_file_must_be_given_its_names_compression(opener):
    with opener("x.gz", "ab") as file:
        with pytest.raises(Error, match="set compression to 'gzip'"):
            stream.write(file, RECORDS)
        stream.write(file, RECORDS, compression="gzip")
    (path,) = Path().iterdir()
    assert gzip.decompress(path.read_bytes()) == PLAIN


@pytest.mark.parametrize("library, name", [(gzip, "x.gz"), (bz2, "x.bz2")])
def test_a_file_that_compresses_is_taken_as_it_is(library, name):
    with library.open(name, "ab") as file:
        stream.write(file, RECORDS)
    assert library.decompress(Path(name).read_bytes()) == PLAIN


@pytest.mark.parametrize("is_url", [False, True])
@pytest.mark.parametrize("name", ["x@2", "x@2.gz", "x.gz@2"])
def test_a_count_in_the_name_needs_as_many_shards(is_url, name):
    name = f"memory://{uuid.uuid4().hex}/{name}" if is_url else name
    for shards in (None, 3):
        with pytest.raises(Error, match="stands for 2 shards"):
            stream.write(name, RECORDS, shards=shards)
    stream.write(name, RECORDS, shards=2)
    assert list(stream.read(name, bytes)) == RECORDS[::2] + RECORDS[1::2]
    for path in Path().iterdir():
        assert path.read_bytes().startswith(b"\x1f\x8b") == ("gz" in name)


@both
@pytest.mark.parametrize("name", [*FOREIGN[:4], "x.gzip", "x.zstd", "x.zlib", "x@4"])
def test_plain_files_of_earlier_releases_still_open(module, name):
    Path(name).write_bytes(framed(module, RECORDS))
    assert list(module.read(name, bytes)) == RECORDS


def test_a_file_that_has_a_count_in_its_name_can_be_rewritten():
    Path("x@4").touch()
    stream.write("x@4", RECORDS)
    assert Path("x@4").read_bytes() == PLAIN


@pytest.mark.parametrize("name", ["out.bz2", "out@4"])
def test_convert_has_the_same_rules(name):
    Path("x.delimited").write_bytes(PLAIN)
    options = "--type", "StringValue", "--to", "delimited", "-o", name
    done = run("convert", "x.delimited", *options)
    assert done.exit_code == 2 and name in done.stderr
    assert os.listdir() == ["x.delimited"]


def test_plain_records_that_an_earlier_release_put_in_an_open_gz_file_still_open():
    Path("x.gz").write_bytes(PLAIN)
    with open("x.gz", "rb") as file:
        assert list(stream.read(file, bytes)) == RECORDS
