"""A pattern gives one whole data set, and the same one on a disk and in any store."""

import os
import pickle
import uuid
from pathlib import Path

import fsspec
import pytest

from protosmith import arrow, stream, tfrecord
from protosmith.wkt import StringValue

from ..cli.helpers import run
from ..support import needs_posix
from .helpers import framed, numbered

slow = pytest.mark.slow


class Place:
    """A folder whose files are each one record: their own name."""

    def __init__(self, url, options, folder=None):
        self.url, self.options, self._folder = url, options, folder

    def put(self, *names, records=None):
        for name in names:
            data = framed(tfrecord, records or [name.encode()])
            if self._folder:
                (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self._folder / name).write_bytes(data)
            else:
                system, root = fsspec.url_to_fs(self.url, **self.options)
                system.pipe_file(f"{root}/{name}", data)

    def read(self, pattern):
        url = f"{self.url}/{pattern}"
        found = tfrecord.read(url, bytes, storage_options=self.options)
        return [record.decode() for record in found]


@pytest.fixture(
    params=[
        "disk",
        "file",
        "memory",
        "http",
        pytest.param("s3", marks=slow),
        pytest.param("sshfs", marks=slow),
        pytest.param("paramiko", marks=slow),
    ]
)
def place(request, tmp_path):
    if request.param == "memory":
        return Place(f"memory://{uuid.uuid4().hex}", {})
    if request.param == "s3":
        return Place(*request.getfixturevalue("s3"))
    if request.param == "http":
        return Place(request.getfixturevalue("web").url, {}, tmp_path)
    if request.param in ("sshfs", "paramiko"):
        return Place(*request.getfixturevalue("sftp_url")(request.param), tmp_path)
    return Place(f"{'file://' * (request.param == 'file')}{tmp_path}", {}, tmp_path)


def test_the_same_files_everywhere(place):
    place.put("o/a/p-0", "o/a-b/p-1", "o/p-2", "o/a/.p-3", "o/.h/a/p-4", "o/a/b/p-55")
    place.put("r[1]/p-0", "r1/p-0", "r[1]/q[2]", "é x/a#b", "é x/a%20b")
    for pattern, expected in {
        "o/**/p-*": ["o/a-b/p-1", "o/a/b/p-55", "o/a/p-0", "o/p-2"],
        "o/**": ["o/a-b/p-1", "o/a/b/p-55", "o/a/p-0", "o/p-2"],
        "o/**/**/p-?": ["o/a-b/p-1", "o/a/p-0", "o/p-2"],
        "o/*/p-[!1]": ["o/a/p-0"],
        "o/?/p-0": ["o/a/p-0"],
        "o/*/a/*": FileNotFoundError,
        "o/.*/a/*": ["o/.h/a/p-4"],
        "o/.h/**/p-*": ["o/.h/a/p-4"],
        "o/a/.*": ["o/a/.p-3"],
        "o/a**": FileNotFoundError,
        "o/p-2/*": FileNotFoundError,
        "r[1]/p-*": ["r[1]/p-0"],
        "r[12]/p-*": ["r1/p-0"],
        "r[1]/q[2]": ["r[1]/q[2]"],
        "é x/*": ["é x/a#b", "é x/a%20b"],
    }.items():
        if expected is FileNotFoundError:
            with pytest.raises(FileNotFoundError):
                place.read(pattern)
        else:
            assert place.read(pattern) == expected, pattern


def test_a_missing_shard_is_refused_only_if_the_pattern_would_match_it(place):
    names = [f"t-0000{number}-of-00004" for number in range(3)]
    place.put(*names)
    assert place.read("t-0000[0-2]-of-00004") == names
    for pattern in "t-*", "t-0000[2-3]*", "t-?????-of-00004", "**/*":
        with pytest.raises(FileNotFoundError, match="missing: .*t-00003-of-00004"):
            place.read(pattern)


def test_two_writes_are_refused(place):
    old = [f"t-0000{number}-of-00003" for number in range(3)]
    place.put(*old, "t-00000-of-00001")
    with pytest.raises(OSError, match="two writes, t-00000-of-00001 and t-00000-of"):
        place.read("t-*")
    assert place.read("t-*-of-00003") == place.read("t@3") == old


def test_a_list_of_the_shards_of_two_writes_is_refused(place):
    def read(*names):
        urls = [f"{place.url}/{name}" for name in names]
        found = tfrecord.read(urls, bytes, storage_options=place.options)
        return [record.decode() for record in found]

    one, two = "t-00000-of-00001", ["t-00000-of-00002", "t-00001-of-00002"]
    place.put(one, *two)
    with pytest.raises(OSError, match="two writes"):
        read(one, *two)
    assert read(two[1], two[1]) == [two[1]] * 2
    assert read("t@1", "t-*-of-00002") == [one, *two]


@pytest.fixture
def disk(tmp_path):
    return Place(str(tmp_path), {}, tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        "a-0-of-2 a-1-of-2 b-0-of-1",
        "1/a-0-of-2 1/a-1-of-2 2/a-0-of-1",
        "a-0-of-1.test a-0-of-2.train a-1-of-2.train",
        "a-00001-of-00002 a-00002-of-00002",
        "a-0-of-2-0123456789abcdef.x a-1-of-2-fedcba9876543210.x",
        "report-03-of-2024 take-7-of-3",
        " ".join(sorted(f"a-{number}-of-12" for number in range(12))),
    ],
)
def test_sets_that_are_whole(disk, names):
    disk.put(*names.split())
    assert disk.read("**") == names.split()


@pytest.mark.parametrize(
    "names, said",
    [
        ("a-0-of-1 a-0-of-1.gz", "two writes"),
        ("a-0-of-1 a.gz-0-of-1", "two writes"),
        ("a-0-of-2 a-1-of-2 a-2-of-2", "two writes"),
        ("a-0-of-1-0123456789abcdef a-0-of-1-fedcba9876543210", "two writes"),
        ("a-00001-of-00002.x", "a-00000-of-00002.x"),
        ("a-2-of-3 a-3-of-3", "a-1-of-3"),
        ("a_0_of_2", "a_1_of_2"),
        ("1/a-0-of-2 1/a-1-of-2 2/a-0-of-2", "2/a-1-of-2"),
    ],
)
def test_sets_that_are_not(disk, names, said):
    disk.put(*names.split())
    with pytest.raises(OSError, match=said.replace("/", ".+")):
        disk.read("**")


def test_every_reader_refuses(disk):
    disk.put("x.tfrecord-00000-of-00002")
    pattern = f"{disk.url}/x*"
    for read in stream.read, tfrecord.Records, arrow.read:
        with pytest.raises(FileNotFoundError, match="00001-of-00002"):
            list(read(pattern, StringValue))
    done = run("inspect", pattern)
    assert done.exit_code == 2 and "00001-of-00002" in done.stderr


@pytest.mark.parametrize("prefix", ["", "file://", "memory://"])
def test_shards_that_are_written_again_during_a_read(tmp_path, prefix):
    tfrecord.write(name := f"{prefix}{tmp_path}/x", [b"old"] * 2, shards=2)
    for path in tmp_path.glob("x-*"):
        os.utime(path, (0, 0))
    assert next(reader := tfrecord.read(f"{name}@2", bytes)) == b"old"
    tfrecord.write(name, [b"new"] * 2, shards=2)
    with pytest.raises(OSError, match="written again"):
        next(reader)


@needs_posix
def test_a_link_is_followed_but_not_in_a_circle(disk, tmp_path):
    disk.put("a/x", "elsewhere/y")
    os.symlink(tmp_path / "elsewhere", tmp_path / "a/link")
    os.symlink(tmp_path / "a", tmp_path / "elsewhere/back")
    assert disk.read("a/**") == ["elsewhere/y", "a/x"]


def test_a_folder_that_cannot_be_listed_is_an_error(disk, monkeypatch):
    def scandir(path, scandir=os.scandir):
        if Path(path).name == "b":
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    disk.put("a/x", "b/x")
    with monkeypatch.context() as patch, pytest.raises(PermissionError):
        patch.setattr(os, "scandir", scandir)
        disk.read("*/x")


@pytest.mark.parametrize("cache", ["", "simplecache", "filecache", "blockcache"])
def test_random_access(place, cache, tmp_path_factory):
    is_buffered = place.url.startswith(("http", "s3"))
    if "://" not in place.url or (cache == "blockcache" and not is_buffered):
        cache = ""
    place.put("x-0", records=numbered(3))
    place.put("x-1", records=numbered(4, 3))
    url, options = f"{place.url}/x-*", place.options
    if cache:
        storage = {"cache_storage": str(tmp_path_factory.mktemp("cache"))}
        url, options = f"{cache}::{url}", {url.split(":")[0]: options, cache: storage}
    records = tfrecord.Records(url, bytes, storage_options=options)
    copied = pickle.loads(pickle.dumps(records))
    assert [copied[number] for number in range(7)] == list(records) == numbered(7)
    assert list(records[::-2]) == numbered(7)[::-2]


@pytest.mark.parametrize("cache", ["", "simplecache::"])
def test_following_in_every_store(place, cache, monkeypatch):
    monkeypatch.setattr("protosmith._io.opening._REMOTE_PAUSE", 0)
    url, options = f"{place.url}/x-*", place.options
    if cache and "://" in url:
        url, options = cache + url, {url.split(":")[0]: options}
    place.put("x-0", records=numbered(1))
    reader = tfrecord.read(url, bytes, follow=True, storage_options=options)
    assert next(reader) == numbered(1)[0]
    for name, records in [
        ("x-1", numbered(1, 1)),
        ("x-0", numbered(1) + numbered(1, 2)),
        ("x-0", numbered(1, 3)),
    ]:
        place.put(name, records=records)
        assert next(reader) == records[-1]
    reader.close()
