import resource
import tempfile
from pathlib import Path

import pyarrow as pa
import pytest

from protosmith import DecodeError, arrow, stream, tfrecord

from ..safety.processes import isolated, measures_the_process
from .samples import trip_class, trips


@pytest.fixture(scope="module")
def records():
    return trips(40)


@pytest.fixture
def path(tmp_path, records):
    tfrecord.write(tmp_path / "trips.tfrecord", records)
    return tmp_path / "trips.tfrecord"


def ids(reader):
    return reader.read_all()["id"].to_pylist()


@pytest.mark.parametrize("ending", ["", ".gz", ".zst"])
@pytest.mark.parametrize(
    "module, format", [(tfrecord, "tfrecord"), (stream, "delimited")]
)
def test_a_file_gives_the_table_of_its_records(
    tmp_path, records, module, format, ending
):
    Trip, path = trip_class(), tmp_path / f"trips{ending}"
    module.write(path, records)
    batches = list(arrow.read(path, Trip, format=format, batch_size=16))
    assert [len(batch) for batch in batches] == [16, 16, 8]
    assert pa.Table.from_batches(batches) == arrow.to_table(records, Trip)


def test_every_source(tmp_path, path, records):
    tfrecord.write(tmp_path / "set", records, shards=3)
    tfrecord.write("memory://tables/trips", records)
    with path.open("rb") as file:
        for source in (
            f"{tmp_path}/set@3",
            f"{tmp_path}/set-*",
            sorted(tmp_path.glob("set-*")),
            "memory://tables/trips",
            path.read_bytes(),
            file,
        ):
            reader = arrow.read(source, trip_class(), format="tfrecord", fields=["id"])
            assert sorted(ids(reader)) == list(range(40))


@pytest.mark.parametrize(
    "options, text",
    [
        ({"format": None}, "cannot tell the format"),
        ({"format": "csv"}, "format must be"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"compression": "rar"}, "compression"),
    ],
)
def test_options_are_checked_at_once(options, text):
    with pytest.raises(ValueError, match=text):
        arrow.read(b"", trip_class(), **{"format": "tfrecord", **options})


def test_sound_rows_come_before_the_error(path, records):
    for fault in ("content", "frame"):
        tfrecord.write(path, [*records[:5], b"\x12\x01\xff" * (fault == "content")])
        path.write_bytes(path.read_bytes()[: -1 if fault == "frame" else None])
        with pytest.raises(DecodeError) as expected:
            list(tfrecord.read(path, trip_class()))
        reader = arrow.read(path, trip_class())
        assert len(reader.read_next_batch()) == 5
        with pytest.raises(DecodeError) as caught:
            reader.read_next_batch()
        assert str(caught.value) == str(expected.value)


def test_on_damage_skips_records(path, records):
    Trip, errors = trip_class(), []
    year_one = Trip.from_json('{"start": "0001-01-01T00:00:00Z"}')
    tfrecord.write(path, [records[0], b"\x08", records[1], year_one, *records[2:4]])
    path.write_bytes(path.read_bytes()[:-1])
    assert ids(arrow.read(path, Trip, on_damage=errors.append)) == [0, 1, 2]
    places = [str(error).split("in record ")[1][0] for error in errors]
    assert sorted(places) == ["1", "3", "5"]


def test_follow_gives_rows_as_they_come(path, records):
    reader = arrow.read(path, trip_class(), follow=True)
    assert len(reader.read_next_batch()) == 40
    with path.open("ab") as file:
        tfrecord.write(file, records[:2])
    assert len(reader.read_next_batch()) == 2


def by_duckdb(reader):
    import duckdb

    return duckdb.sql("select sum(id), count(pickup) from reader").fetchall()[0]


def by_polars(reader):
    import polars as pl

    frame = pl.DataFrame(reader)
    return frame["id"].sum(), frame["pickup"].count()


def by_pandas(reader):
    import pandas as pd

    frame = pd.DataFrame.from_arrow(reader)
    return frame["id"].sum(), frame["pickup"].count()


@pytest.mark.slow
@pytest.mark.parametrize("query", [by_duckdb, by_polars, by_pandas])
def test_other_tools_take_the_reader(path, records, query):
    Trip = trip_class()
    pickups = sum(Trip.decode(record).pickup is not None for record in records)
    assert query(arrow.read(path, Trip, batch_size=7)) == (sum(range(40)), pickups)


@pytest.mark.slow
@pytest.mark.once
@measures_the_process
@isolated
def test_memory_is_bounded():
    def peak():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10

    Trip = trip_class()
    record = Trip(receipt=bytes(1 << 20)).encode()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.zst")
        stream.write(path, [record] * 800)
        before = peak()
        assert sum(map(len, arrow.read(path, Trip, format="delimited"))) == 800
    assert peak() - before < 400 << 20
