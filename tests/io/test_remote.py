"""URLs: fsspec's own file systems, and an S3 server on this machine."""

import pickle
import random
import uuid
import zipfile

import pytest

from protosmith import stream, tfrecord

from ..cli.helpers import run, until_error
from .helpers import framed, numbered, salvaged


@pytest.fixture(params=["memory", "file", pytest.param("s3", marks=pytest.mark.slow)])
def store(request, tmp_path):
    if request.param == "s3":
        return request.getfixturevalue("s3")
    in_memory = f"memory://{uuid.uuid4().hex}"
    return (tmp_path.as_uri() if request.param == "file" else in_memory), {}


def contents(url, options):
    """What the store's own client finds."""
    import fsspec

    system, root = fsspec.url_to_fs(url, **options)
    system.invalidate_cache()
    return {
        path.rpartition("/")[2]: system.cat_file(path) for path in system.find(root)
    }


def put(url, options, data):
    import fsspec

    system, path = fsspec.url_to_fs(url, **options)
    system.pipe_file(path, data)


def test_a_folder_is_no_empty_file(store):
    url, options = store
    tfrecord.write(f"{url}/x", [], storage_options=options)
    assert list(tfrecord.read(f"{url}/x", bytes, storage_options=options)) == []
    if url.startswith("s3"):
        put(f"{url}/folder/x", options, b"")
        url += "/folder"
    for read in stream.read, tfrecord.read, tfrecord.Records:
        for name in url, f"{url}/":
            with pytest.raises((IsADirectoryError, FileNotFoundError)) as caught:
                list(read(name, bytes, storage_options=options))
            assert caught.value.filename == name


@pytest.mark.parametrize("module", [stream, tfrecord])
def test_shards_and_patterns(store, module):
    (url, options), records = store, numbered(5)
    module.write(f"{url}/x", records, shards=2, storage_options=options)
    assert contents(*store) == {
        "x-00000-of-00002": framed(module, records[::2]),
        "x-00001-of-00002": framed(module, records[1::2]),
    }
    for name in ("x@2", "x-*"):
        found = module.read(f"{url}/{name}", bytes, storage_options=options)
        assert list(found) == records[::2] + records[1::2]
    for name, said in (("x@3", "x-00000-of-00003"), ("y*", r"y\*"), ("y", "/y")):
        with pytest.raises(FileNotFoundError, match=said):
            next(module.read(f"{url}/{name}", bytes, storage_options=options))


@pytest.mark.parametrize("name", ["é x.gz", "x.zst", "x"])
@pytest.mark.parametrize("count", [0, 3])
def test_compression_and_empty_files(store, name, count):
    url, options = store
    tfrecord.write(f"{url}/{name}", numbered(count), storage_options=options)
    found = tfrecord.read(f"{url}/{name}", bytes, storage_options=options)
    assert list(found) == numbered(count)
    assert (contents(*store)[name] == framed(tfrecord, numbered(count))) == (
        name == "x"
    )


@pytest.mark.parametrize("shards", [None, 2])
def test_a_failed_write_leaves_what_was_there(store, shards):
    def records():
        yield from [bytes(9 << 20)] * 2
        raise KeyError

    url, options = store
    stream.write(f"{url}/x", numbered(2), shards=shards, storage_options=options)
    before = contents(*store)
    with pytest.raises(KeyError):
        stream.write(f"{url}/x", records(), shards=shards, storage_options=options)
    assert contents(*store) == before


def test_random_access_and_a_shard_that_is_cut_short(store):
    url, options = store
    put(f"{url}/a", options, framed(tfrecord, numbered(2)))
    put(f"{url}/.a.crc", options, b"hidden")
    put(f"{url}/b", options, framed(tfrecord, numbered(2, 2)))
    records = tfrecord.Records(f"{url}/*", bytes, storage_options=options)
    copied = pickle.loads(pickle.dumps(records))
    assert (copied[2], list(copied)) == (numbered(4)[2], numbered(4))
    assert copied.__getitems__([3, 2, 1, 0]) == numbered(4)[::-1]
    put(f"{url}/a", options, framed(tfrecord, numbered(2))[:-1])
    found, (error,) = salvaged(tfrecord, f"{url}/*", storage_options=options)
    assert found == numbered(1) + numbered(2, 2)
    assert f"record 1 of {url}/a" in str(error)


def test_shards_in_an_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        archive.writestr("b", framed(stream, numbered(2, 2)))
        archive.writestr("a", framed(stream, numbered(2)))
    assert list(stream.read(f"zip://*::{tmp_path.as_uri()}/x.zip", bytes)) == numbered(
        4
    )


def test_following(store, monkeypatch):
    (url, options), data = store, framed(tfrecord, numbered(2))
    put(f"{url}/x", options, data[:30])
    reader = tfrecord.read(f"{url}/x", bytes, follow=True, storage_options=options)
    assert next(reader) == numbered(1)[0]
    put(f"{url}/x", options, data)
    monkeypatch.setattr("protosmith._io.opening._REMOTE_PAUSE", 0)
    assert next(reader) == numbered(2)[1]


@pytest.mark.slow
@pytest.mark.parametrize("module", [stream, tfrecord])
def test_a_cut_connection_is_an_error_even_between_records(
    s3, server, module, monkeypatch
):
    (url, options), rng = s3, random.Random(0)
    records = [rng.randbytes(100_000) for _ in range(60)]
    # In several parts, as a large upload is.
    module.write(
        f"{url}/x",
        records * 2,
        storage_options=options | {"default_block_size": 5 << 20},
    )
    assert contents(url, options) == {"x": framed(module, records * 2)}
    server.cut_at = len(framed(module, records[:30]))
    options = options | {"default_block_size": 1 << 20}
    monkeypatch.setattr("s3fs.S3FileSystem.retries", 1)
    reader = module.read(
        f"{url}/x", bytes, storage_options=options, on_damage=pytest.fail
    )
    found, error = until_error(reader, OSError)
    assert 0 < len(found) <= 30 and found == records[: len(found)]
    assert error.filename == f"{url}/x"


@pytest.mark.slow
@pytest.mark.once
def test_the_commands_take_urls(s3):
    url, options = s3
    put(f"{url}/a.tfrecord", options, framed(tfrecord, numbered(2)))
    arguments = ["--type", "StringValue", "--to", "jsonl", "-o", f"{url}/b.jsonl"]
    assert run("convert", f"{url}/*.tfrecord", *arguments).exit_code == 0
    assert contents(url, options)["b.jsonl"] == b'"000000"\n"000001"\n'
    missing = run("inspect", f"{url}/c")
    assert missing.exit_code == 2 and f"{url}/c: No such file" in missing.stderr
