"""`Records.__getitems__`: many records for few reads."""

import builtins
import errno
import random
import zipfile

import numpy as np
import pytest

from protosmith import DecodeError, tfrecord
from protosmith.wkt import Duration

from .helpers import framed
from .test_url_errors import SECRET, told

# Gaps that are read over, and gaps that are not.
SIZES = [0, 3, 100, 5000, 70_000] * 8
DATA = [random.Random(n).randbytes(size) for n, size in enumerate(SIZES)]


@pytest.fixture
def files(tmp_path):
    """Uneven shards, one of them empty."""
    parts = {"x-a": DATA[:7], "x-b": [], "x-c": DATA[7:]}
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        for name, records in parts.items():
            (tmp_path / name).write_bytes(framed(tfrecord, records))
            archive.write(tmp_path / name, name)
    return list(parts)


@pytest.mark.parametrize(
    "form",
    [
        "{folder}/x-*",
        "{uri}/x-*",
        "zip://x-*::{uri}/all.zip",
        "simplecache::{uri}/x-*",
        "{web}/x-*",
    ],
)
def test_picks_are_those_of_a_list(form, files, tmp_path, web):
    source = form.format(folder=tmp_path, uri=tmp_path.as_uri(), web=web.url)
    records, rng = tfrecord.Records(source, bytes), random.Random(0)
    for part in slice(None), slice(30, 2, -3):
        expected = DATA[part]
        for count in 0, 1, 5, 100:
            picks = rng.choices(range(-len(expected), len(expected)), k=count)
            assert records[part].__getitems__(picks) == [expected[n] for n in picks]


def test_paths_and_urls_in_one_list(files, tmp_path, web):
    source = [tmp_path / "x-a", f"{web.url}/x-c", (tmp_path / "x-a").as_uri()]
    web.takes_ranges = False
    picks = [46, 0, 8, 20, 39]
    found = tfrecord.Records(source, bytes).__getitems__(picks)
    assert found == [(DATA + DATA)[n] for n in picks]


def test_indices(tmp_path):
    tfrecord.write(tmp_path / "x", [Duration(seconds=n) for n in range(3)])
    records = tfrecord.Records(tmp_path / "x", Duration)
    first, second = records.__getitems__(np.array([2, 2]))
    assert first == second == Duration(seconds=2) and first is not second
    with pytest.raises(IndexError, match="no record 3 among 3"):
        records.__getitems__([0, 3])
    for wrong in 1.0, slice(2), "1":
        with pytest.raises(TypeError):
            records.__getitems__([wrong])


def test_a_local_shard_is_opened_once(files, tmp_path, monkeypatch):
    records, opened, real = tfrecord.Records(tmp_path / "x-*", bytes), [], open
    monkeypatch.setattr(builtins, "open", lambda *a: opened.append(a) or real(*a))
    records.__getitems__([30, 1, 9, 5, 20])
    assert len(opened) == 2


def test_near_records_share_a_request(files, web):
    records, asked = tfrecord.Records(f"{web.url}/x-*", bytes), []
    web.status = asked.append
    records.__getitems__([13, 0, 10, 3, 11, 35, 1])
    assert sorted(asked) == ["/x-a", "/x-c", "/x-c"]


def test_only_damage_in_a_picked_record_counts(files, tmp_path):
    records = tfrecord.Records(tmp_path / "x-*", bytes)
    data = bytearray((tmp_path / "x-a").read_bytes())
    data[data.index(DATA[2])] ^= 1
    (tmp_path / "x-a").write_bytes(data[:-1])
    assert records.__getitems__([1, 3]) == [DATA[1], DATA[3]]
    with pytest.raises(DecodeError, match="record 2 of .*x-a") as caught:
        records.__getitems__([1, 2, 3])
    assert "checksum" in str(caught.value)
    with pytest.raises(DecodeError, match="changed"):
        records.__getitems__([5, 6])


def test_a_refusal_names_its_shard_and_no_secret(files, web):
    url = f"http://me:{SECRET}@{web.url[7:]}"
    records = tfrecord.Records([f"{url}/x-a", f"{url}/x-c"], bytes)
    web.status = lambda path: 403 if "x-c" in path else None
    with pytest.raises(OSError) as caught:
        records.__getitems__([0, 20])
    assert (caught.value.errno, caught.value.filename) == (
        errno.EACCES,
        f"{web.url}/x-c",
    )
    assert SECRET not in told(caught.value)


def test_a_subclass_keeps_its_transform(files, tmp_path):
    class Sizes(tfrecord.Records):
        def __getitem__(self, index):
            return len(super().__getitem__(index))

    class BatchedSizes(Sizes):
        def __getitems__(self, indices):
            return list(map(len, super().__getitems__(indices)))

    for cls in Sizes, BatchedSizes:
        assert cls(f"{tmp_path}/x-*", bytes).__getitems__([2, 1]) == [100, 3]
