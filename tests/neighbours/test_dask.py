import io
import os
import subprocess
import sys
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from protosmith import DecodeError, arrow, stream, tfrecord
from protosmith.tensorflow import to_example

from ..arrow.samples import trip_class, trips
from ..support import ROOT, SCHEMAS, ours

# Importing Dask takes seconds.
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dask():
    import dask

    import protosmith.dask

    with dask.config.set(scheduler="synchronous"):
        yield protosmith.dask


@pytest.fixture
def path(tmp_path):
    tfrecord.write(tmp_path / "trips.tfrecord", trips(50))
    return tmp_path / "trips.tfrecord"


def test_a_frame_holds_what_arrow_reads(dask, path):
    Trip = trip_class()
    frame = dask.read(path, Trip)
    computed = frame.compute()
    assert computed.dtypes.equals(frame.dtypes)
    assert (
        pa.table(computed).to_pylist() == arrow.read(path, Trip).read_all().to_pylist()
    )
    assert list(arrow.from_table(computed, Trip)) == list(tfrecord.read(path, Trip))
    assert len(frame) == 50


@pytest.mark.parametrize("size", [90, 1000, 4096])
def test_every_record_is_in_one_range_even_if_it_holds_frames(dask, path, size):
    Trip, inner = trip_class(), io.BytesIO()
    tfrecord.write(inner, [Trip(id=-1)] * 9)
    tfrecord.write(
        path, [Trip(id=n, receipt=inner.getvalue()[: n * 9]) for n in range(40)]
    )
    frame = dask.read(path, Trip, partition_size=size)
    assert frame.npartitions == -(-path.stat().st_size // size)
    assert frame["id"].compute().tolist() == list(range(40))


def test_other_files_are_a_partition_each(dask, tmp_path):
    tfrecord.write(tmp_path / "a.tfrecord.gz", trips(2), shards=3)
    stream.write(tmp_path / "b", trips(9))
    read = partial(dask.read, cls=trip_class(), partition_size=10)
    shards = read(tmp_path / "a*", format="tfrecord")
    assert shards.map_partitions(len).compute().tolist() == [1, 1, 0]
    assert read(tmp_path / "b", format="delimited").npartitions == 1
    with pytest.raises(TypeError, match="workers need paths"):
        read(b"", format="tfrecord")


@pytest.mark.once
def test_only_the_columns_of_a_query_are_read(dask, path):
    bad_company = b"\x12\x01\xff"
    tfrecord.write(path, [b"\x08\x07\x5a\x03\x1a\x01a" + bad_company])
    frame = dask.read(path, trip_class(), fields=["id", "company", "pickup.name"])
    assert frame[frame["id"] > 1]["pickup"].compute().tolist() == [{"name": "a"}]
    with pytest.raises(DecodeError, match="Trip.company"):
        frame.compute()


@pytest.mark.parametrize(
    "query",
    [
        lambda f: f.assign(n=1)[["n"]],
        lambda f: f.assign(n=1).drop(columns=["id", "company"]),
        lambda f: f.select_dtypes("bool"),
        lambda f: f[[]],
        lambda f: f[["company", "id"]],
        lambda f: f[["id", "id"]],
        lambda f: f[f["id"] > 40][[]],
    ],
)
@pytest.mark.once
def test_a_query_gives_the_columns_that_pandas_would(dask, path, query):
    frame = dask.read(path, trip_class(), fields=["id", "company"])
    found, expected = query(frame).compute(), query(frame.compute())
    assert (list(found.columns), len(found)) == (list(expected.columns), len(expected))


def test_workers_get_the_options_and_the_extensions(dask, path):
    registry = ours(SCHEMAS / "core")
    All, Leaf = registry.message("two.All"), registry.message("two.Leaf")
    registry.extension("addons.remote").set(message := All(one_color=1), Leaf(id=4))
    tfrecord.write(path, [message])
    frame = dask.read(path, All, enum_names=True)[["[addons.remote]", "one_color"]]
    computed = frame.compute(scheduler="processes", num_workers=1)
    assert computed["one_color"].tolist() == [message.one_color.proto_name]
    assert list(arrow.from_table(computed, All)) == [message]
    tfrecord.write(path, [trip := trip_class()(start={"seconds": 2**37})])
    computed = dask.read(path, trip_class(), time_unit="us").compute()
    assert list(arrow.from_table(computed, trip_class())) == [trip]


@pytest.mark.once
def test_a_file_that_changed_is_read_again(dask, path):
    assert len(dask.read(path, trip_class()).persist()) == 50
    tfrecord.write(path, trips(3))
    assert len(dask.read(path, trip_class())) == 3


def test_examples_have_one_schema_and_lose_no_feature(dask, tmp_path):
    tfrecord.write(tmp_path / "0", [to_example({"a": 1, "b": "x"})])
    tfrecord.write(tmp_path / "1", [to_example({"a": 2, "late": 0.5})] * 20_000)
    source = tmp_path / "*"
    frame = dask.read_examples(source)
    assert list(frame.columns) == ["a", "b", "late"]
    assert frame.count().compute().tolist() == [20_001, 1, 20_000]
    tfrecord.write(tmp_path / "2", [to_example({"later": 1})])
    frame = dask.read_examples(source, infer_from=1)
    assert frame["a"].count().compute() == 20_001
    with pytest.raises(DecodeError, match="'later' first has values"):
        frame.compute()


def die_once(frame, marker):
    if 25 in frame["id"].tolist() and not marker.exists():
        marker.touch()
        os._exit(1)
    return frame


@pytest.mark.once
def test_a_cluster_of_processes_outlives_a_worker(dask, path, tmp_path):
    from distributed import Client, LocalCluster

    options = dict(
        host="127.0.0.1", dashboard_address="127.0.0.1:0", threads_per_worker=1
    )
    # Its class comes from load(), so no worker can import it.
    frame = dask.read(path, trip_class(), partition_size=500)[["id", "pickup"]]
    frame = frame.map_partitions(die_once, tmp_path / "died", meta=frame._meta)
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        assert client.compute(frame["id"]).result(120).tolist() == list(range(50))
        # The way that the manual gives to shuffle nested columns.
        ordered = frame.set_index("id", shuffle_method="tasks").compute()
        assert ordered.index.tolist() == list(range(50))
    assert (tmp_path / "died").exists()


@pytest.mark.once
def test_nested_columns_come_back_from_dasks_parquet(dask, path, tmp_path):
    import pandas as pd

    Trip, folder = trip_class(), tmp_path / "parquet"
    dask.read(path, Trip).to_parquet(folder)
    frame = pd.read_parquet(folder, dtype_backend="pyarrow")
    for table in frame, pq.read_table(folder):
        assert list(arrow.from_table(table, Trip)) == list(tfrecord.read(path, Trip))


@pytest.mark.once
def test_the_example(tmp_path):
    command = [sys.executable, "-m", "examples.taxi_tables", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    names = ["Flash", "Sun", "Yellow"]
    fares = {
        name: sum(n % 40 / 4 for n in range(i, 10_000, 3))
        for i, name in enumerate(names)
    }
    assert done.stdout.splitlines() == [f"DuckDB: {fares}", f"Dask:   {fares}"]
