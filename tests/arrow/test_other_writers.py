"""What Spark, Dask, pandas, Polars and DuckDB make of times, indexes and partitions."""

import datetime as dt
import json
import uuid
import zoneinfo
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from protosmith import DecodeError

from .samples import converted, visits_in

DAY = {"year": 2025, "month": 3, "day": 9}
KEY = uuid.UUID(int=0x41414141_41414141_41414141_41414141)


def test_what_release_0_2_0_wrote_opens_whole():
    path = Path(__file__).with_name("written_by_0_2_0.parquet")
    lines = path.with_suffix(".jsonl").read_text("utf-8").splitlines()
    assert (
        converted(path) == visits_in(pq.read_table(path)) == [*map(json.loads, lines)]
    )


@pytest.mark.parametrize(
    "name, column, expected",
    [
        ("day", [dt.date(2025, 3, 9)], DAY),
        ("day", pa.array([dt.date(2025, 3, 9)], pa.date64()), DAY),
        ("day", [dt.datetime(2025, 3, 9)], DAY),
        ("day", pa.array([1741446000], pa.timestamp("s", "+09:00")), DAY),
        ("opens", pa.array([52200], pa.time32("s")), {"hours": 14, "minutes": 30}),
        ("opens", pa.array([10**9 + 1], pa.time64("ns")), {"seconds": 1, "nanos": 1}),
        ("place", pa.array([KEY.bytes], pa.uuid()), str(KEY)),
        ("token", pa.array([KEY.bytes], pa.uuid()), str(KEY)),
        ("key", pa.array([KEY.bytes], pa.uuid()), "QUFBQUFBQUFBQUFBQUFBQQ=="),
        ("notes", pa.array(['{"a": [1]}'], pa.json_()), {"a": [1]}),
        ("paid", pa.array([2], pa.bool8()), True),
    ],
)
def test_dates_and_extension_types(name, column, expected):
    assert visits_in(pa.table({name: column})) == [{name: expected}]


@pytest.mark.parametrize(
    "name, column, text",
    [
        ("at", [None, 1_782_900_000], "has no unit"),
        ("at", [None, 1_782_900_000.0], "has no unit"),
        ("took", [None, 2], "has no unit"),
        ("stay", [None, {"at": 1_782_900_000_000}], "has no unit"),
        ("day", [None, 20250309], "has no unit"),
        ("day", [None, dt.datetime(2025, 3, 9, 1)], "has a time of day"),
        ("day", pa.array([0, 2**31 - 1], pa.date32()), "years 1 to 9999"),
        ("at", pa.array([None, "20250309"]).dictionary_encode(), "got the text"),
    ],
)
def test_what_is_no_such_time_is_refused(name, column, text):
    table = pa.table({name: column})
    with pytest.raises(DecodeError, match=f"Visit.{name}.*{text}.*in row 1"):
        visits_in(table)
    if name == "stay":
        with pytest.raises(DecodeError, match=text):
            visits_in(table.to_pandas())


def test_times_held_as_python_objects():
    import numpy as np
    import pandas as pd

    oslo, fine = zoneinfo.ZoneInfo("Europe/Oslo"), "2020-01-01T00:00:00.000000001"
    times = {
        "2020-01-02T00:00:00Z": dt.date(2020, 1, 2),
        "9999-12-31T01:00:00Z": dt.datetime(9999, 12, 31, 1),
        "2025-10-26T01:30:00Z": dt.datetime(2025, 10, 26, 2, 30, tzinfo=oslo, fold=1),
        f"{fine}Z": pd.Timestamp(fine),
        "1970-01-01T00:00:00.000000002Z": np.datetime64(2, "ns"),
    }
    lengths = {
        "-0.000000001s": pd.Timedelta(-1),
        "86400000000s": dt.timedelta(10**6),
        "3s": np.timedelta64(3, "s"),
    }
    for name, many, cases in ("at", "seen", times), ("took", "waits", lengths):
        values = list(cases.values())
        frame = pd.DataFrame({name: pd.Series([*values, pd.NaT], dtype=object)})
        assert visits_in(frame) == [*({name: text} for text in cases), {}]
        frame = pd.DataFrame({"stay": [{name: value} for value in values]})
        assert visits_in(frame) == [{"stay": {name: text}} for text in cases]
        frame = pd.DataFrame({many: [values if name == "at" else cases]})
        expected = list(cases) if name == "at" else {text: text for text in cases}
        assert visits_in(frame) == [{many: expected}]
    frame = pd.DataFrame({"day": [dt.date(2025, 3, 9)], "opens": [dt.time(9)]})
    assert visits_in(frame) == [{"day": DAY, "opens": {"hours": 9}}]
    frame = pd.DataFrame({"score": pd.Series([float("nan"), None], dtype=object)})
    assert visits_in(frame) == [{"score": "NaN"}, {}]


def test_a_time_inside_a_struct_comes_back_from_pandas_only_with_its_unit():
    import pandas as pd

    stay = pa.array([{"at": 10**18 + 1}], pa.struct({"at": pa.timestamp("ns", "UTC")}))
    table = pa.table({"stay": stay})
    found = visits_in(table.to_pandas(types_mapper=pd.ArrowDtype))
    assert found == [{"stay": {"at": "2001-09-09T01:46:40.000000001Z"}}]
    # As a bare number it could as well be ticks of .NET, in the year 3169.
    with pytest.raises(DecodeError, match="Visit.stay.at: .*types_mapper"):
        visits_in(table.to_pandas())


def test_pandas_columns_that_arrow_has_no_type_for():
    import numpy as np
    import pandas as pd

    sparse = pd.DataFrame({"id": pd.arrays.SparseArray([0, 2**60 + 1, 0])})
    assert visits_in(sparse) == [{}, {"id": str(2**60 + 1)}, {}]
    with pytest.raises(DecodeError, match="Visit.score: is of the type complex128"):
        visits_in(pd.DataFrame({"score": [1j]}))
    fine = "2020-01-01T00:00:00.000000001"
    frame = pd.DataFrame({"seen": [{pd.Timestamp(fine)}]})
    assert visits_in(frame) == [{"seen": [f"{fine}Z"]}]
    # DuckDB's df() gives a list with a null so.
    masked = np.ma.array([1, 0], mask=[False, True])
    with pytest.raises(DecodeError, match=r"Visit.moods\[1\]: is null"):
        visits_in(pd.DataFrame({"moods": [masked]}))
    assert visits_in(pd.DataFrame({"moods": [masked[:1]]})) == [
        {"moods": ["MOOD_GLAD"]}
    ]


@pytest.mark.slow
def test_polars_integers_of_128_bits():
    import polars as pl

    entries = pl.List(pl.Struct({"key": pl.Int128, "value": pl.String}))
    frame = pl.DataFrame(
        {"id": [2**62 + 1], "by_hour": [[{"key": 7, "value": "MOOD_GLAD"}]]},
        schema={"id": pl.Int128, "by_hour": entries},
    )
    assert visits_in(frame) == [{"id": str(2**62 + 1), "byHour": {"7": "MOOD_GLAD"}}]
    with pytest.raises(DecodeError, match="Visit.id: .*out of range.*in row 1"):
        visits_in(pl.DataFrame({"id": [1, 2**127 - 1]}, schema={"id": pl.Int128}))


@pytest.mark.slow
def test_polars_objects_are_not_their_addresses():
    import polars as pl

    cells = {"key": b"ab", "at": dt.datetime(9999, 1, 1)}
    frame = pl.DataFrame([pl.Series(n, [v], pl.Object) for n, v in cells.items()])
    found = visits_in(frame.with_columns(id=1))
    assert found == [{"id": "1", "key": "YWI=", "at": "9999-01-01T00:00:00Z"}]


def test_a_period_is_not_its_ordinal(tmp_path):
    import pandas as pd

    frame = pd.DataFrame({"id": pd.period_range("2025-03", periods=1, freq="M")})
    with pytest.raises(DecodeError, match="Visit.id: is of the type pandas.period"):
        visits_in(frame)
    # Until pandas is imported, pyarrow has the type's name only as metadata.
    field = pa.field(
        "id", pa.int64(), metadata={"ARROW:extension:name": "pandas.period"}
    )
    with pytest.raises(DecodeError, match="pandas.period"):
        visits_in(pa.table([[662]], pa.schema([field])))


@pytest.mark.parametrize("index", [range(5, 11, 2), [9, 4, 7]])
def test_the_index_of_pandas(index, tmp_path):
    import pandas as pd

    frame, path = pd.DataFrame({"place": list("abc")}, index), tmp_path / "a.parquet"
    frame.to_parquet(path)
    assert converted(path) == [{"place": place} for place in "abc"]
    frame.rename_axis("id").to_parquet(path, row_group_size=2)
    expected = [{"id": str(n), "place": place} for n, place in zip(index, "abc")]
    assert converted(path) == visits_in(pd.read_parquet(path)) == expected
    frame.rename_axis("number").to_parquet(tmp_path / "b.parquet")
    assert "no field 'number'" in converted(tmp_path / "b.parquet")
    if isinstance(index, range):
        table = pq.read_table(path)
        for changed in table[1:], table.sort_by([("place", "descending")]):
            with pytest.raises(DecodeError, match="Visit.id: was the index"):
                visits_in(changed)
    else:
        assert visits_in(pq.read_table(path)) == expected


def as_spark(path, columns, types, **footer):
    """Laid out as Spark 4.3 writes: INT96 times, and no Arrow schema."""
    table = pa.table(columns)
    footer = {
        "version": "4.3.0",
        "sql.parquet.row.metadata": json.dumps(struct(**types)),
        **footer,
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    options = dict(use_deprecated_int96_timestamps=True, store_schema=False)
    with pq.ParquetWriter(path, table.schema, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(
            {f"org.apache.spark.{key}": value for key, value in footer.items()}
        )
    return path


def struct(**types):
    return {"type": "struct", "fields": [{"name": n, "type": types[n]} for n in types]}


def test_sparks_times_and_intervals(tmp_path):
    columns = {
        "at": [dt.datetime(9999, 12, 31)],
        "took": [2_000_001],
        "stays": [[{"at": dt.datetime(1, 1, 1), "took": -(10**6)}]],
        "waits": pa.array([{"a": 60 * 10**6}], pa.map_(pa.string(), pa.int64())),
    }
    stay = struct(at="timestamp", took="interval second")
    types = {
        "at": "timestamp",
        "took": "interval day to second",
        "stays": {"type": "array", "elementType": stay},
        "waits": {"type": "map", "keyType": "string", "valueType": "interval minute"},
    }
    path = as_spark(tmp_path / "a.parquet", columns, types)
    expected = {
        "at": "9999-12-31T00:00:00Z",
        "took": "2.000001s",
        "stays": [{"at": "0001-01-01T00:00:00Z", "took": "-1s"}],
        "waits": {"a": "60s"},
    }
    table = pq.read_table(path, coerce_int96_timestamp_unit="us")
    assert converted(path) == visits_in(table) == [expected]
    for name in "at", "stays":
        with pytest.raises(DecodeError, match="coerce_int96_timestamp_unit"):
            visits_in(pq.read_table(path).select([name]))


def test_what_spark_means_otherwise_is_refused(tmp_path):
    path, months = tmp_path / "a.parquet", pa.array([14], pa.int32())
    as_spark(path, {"took": months}, {"took": "interval year to month"})
    assert "expected a duration" in converted(path)
    days = [dt.date(2025, 3, 9), dt.date(1, 1, 1)]
    as_spark(path, {"day": days}, {"day": "date"}, legacyDateTime="")
    assert "calendar of Spark 2" in converted(path)
    assert converted(path, "--skip-damaged") == [{"day": DAY}]
    path = as_spark(tmp_path / "at=2025-03-09 10%3A00%3A00/a.parquet", {"id": [1]}, {})
    assert "zone of Spark's session" in converted(path)


def test_other_int96_times_keep_their_nanoseconds_and_their_years(tmp_path):
    path = tmp_path / "a.parquet"
    fine = pa.array([[-1, 0]], pa.list_(pa.timestamp("ns")))
    table = pa.table({"at": [dt.datetime(9999, 12, 31)], "seen": fine})
    pq.write_table(table, path, use_deprecated_int96_timestamps=True)
    seen = ["1969-12-31T23:59:59.999999999Z", "1970-01-01T00:00:00Z"]
    assert converted(path) == [{"at": "9999-12-31T00:00:00Z", "seen": seen}]


def by_pyarrow(table, folder, keys):
    pq.write_to_dataset(table, folder, keys)


def by_polars(table, folder, keys):
    import polars as pl

    pl.DataFrame(table).write_parquet(folder, partition_by=keys)


def by_duckdb(table, folder, keys):
    import duckdb

    duckdb.from_arrow(table).write_parquet(str(folder), partition_by=keys)


def by_dask(table, folder, keys):
    import dask.dataframe as dd

    dd.from_pandas(table.to_pandas()).to_parquet(
        folder,
        partition_on=keys,
        write_metadata_file=True,
        compute_kwargs={"scheduler": "sync"},
    )


@pytest.mark.parametrize(
    "write",
    [
        by_pyarrow,
        *(
            pytest.param(w, marks=pytest.mark.slow)
            for w in (by_polars, by_duckdb, by_dask)
        ),
    ],
)
@pytest.mark.once
def test_partition_folders(write, tmp_path):
    at = dt.datetime(2020, 1, 1, 10, 0, 0, 500_000, dt.UTC)
    table = pa.table(
        {
            "score": [1.0, 2.0],
            "id": [2**40, -1],
            "place": ["007 é+=", None],
            "paid": [True, False],
            "day": [dt.date(2025, 3, 9)] * 2,
            "at": [at] * 2,
            "mood": ["MOOD_GLAD", "9"],
        }
    )
    (tmp_path / "run=1").mkdir()
    write(table, folder := tmp_path / "run=1" / "out", table.column_names[1:])
    (folder / "_SUCCESS").touch()
    (folder / "._SUCCESS.crc").write_bytes(b"crc")
    expected = visits_in(table)

    def ordered(visits):
        assert isinstance(visits, list), visits
        return sorted(visits, key=lambda visit: visit["score"])

    assert ordered(converted(folder / "**" / "*.parquet")) == expected
    assert ordered(converted(folder)) == expected
    if write is by_pyarrow:
        assert ordered(converted(f"file://{folder.as_posix()}/")) == expected
    # As a shell expands `out/*`.
    assert ordered(converted(*sorted(folder.iterdir()))) == expected


def test_pyarrows_reading_of_partition_folders(tmp_path):
    columns = {
        "score": [1.5],
        "id": [2**40],
        "paid": [False],
        "day": [dt.date(2025, 3, 9)],
    }
    pq.write_to_dataset(pa.table(columns), tmp_path, ["id", "paid", "day"])
    expected = {"id": str(2**40), "paid": False, "score": 1.5, "day": DAY}
    assert visits_in(pq.read_table(tmp_path)) == [expected]


def test_a_folders_value_is_kept_or_refused(tmp_path):
    table = pa.table({"id": [1], "region": ["north"]})
    pq.write_to_dataset(table, tmp_path / "a", ["region"])
    assert "no field 'region'" in converted(tmp_path / "a")
    assert converted(tmp_path / "a", "--ignore-unknown") == [{"id": "1"}]
    (tmp_path / "a" / "_delta_log").mkdir()
    (tmp_path / "a" / "_delta_log" / "0.json").touch()
    assert "_delta_log says which files count" in converted(tmp_path / "a")
    as_spark(tmp_path / "b/place=x/y/part.0.parquet", {"id": [1]}, {})
    assert "Dask escapes no slash" in converted(tmp_path / "b/**/*.parquet")
    as_spark(tmp_path / "c/score=high/a.parquet", {"id": [1]}, {})
    assert "Visit.score: expected double" in converted(tmp_path / "c")


def test_dask_escapes_nothing_in_a_folders_name(tmp_path):
    as_spark(tmp_path / "a/place=a%41 b/part.0.parquet", {"id": [1]}, {})
    assert converted(tmp_path / "a") == [{"id": "1", "place": "a%41 b"}]
    as_spark(tmp_path / "b/place=a%20b/part.0.parquet", {"id": [1]}, {})
    assert "is 'a b' unless Dask wrote it" in converted(tmp_path / "b")


def test_a_folder_named_by_a_value_alone_is_not_passed_over(tmp_path):
    import pyarrow.dataset as ds

    table = pa.table({"id": [1], "place": ["north"]})
    ds.write_dataset(table, tmp_path, format="parquet", partitioning=["place"])
    assert "'north' may be a column's value" in converted(tmp_path)
    assert converted(tmp_path / "*" / "*.parquet") == [{"id": "1"}]


def test_a_folders_files_come_in_the_order_of_their_numbers(tmp_path):
    for number in 2, 9, 10:
        pq.write_table(pa.table({"id": [number]}), tmp_path / f"part.{number}.parquet")
    assert converted(tmp_path) == [{"id": "2"}, {"id": "9"}, {"id": "10"}]


@pytest.mark.slow
def test_duckdbs_types(tmp_path):
    import duckdb

    query = f"""select 7::hugeint as id, '{KEY}'::uuid as place, date '2025-03-09' as day,
        time '14:30' as opens, timestamptz '9999-01-01 02:00:00+02' as "at",
        interval '1 day 0.5 seconds' as took, map {{'a': interval 2 second}} as waits,
        'MOOD_GLAD'::enum('MOOD_GLAD') as mood"""
    expected = {
        "id": "7",
        "place": str(KEY),
        "at": "9999-01-01T00:00:00Z",
        "took": "86400.500s",
        "day": DAY,
        "opens": {"hours": 14, "minutes": 30},
        "waits": {"a": "2s"},
        "mood": "MOOD_GLAD",
    }
    assert visits_in(duckdb.sql(query)) == [expected]
    path = tmp_path / "a.parquet"
    duckdb.sql(f"""{query}, '{{"a": 1}}'::json as notes""").write_parquet(str(path))
    assert converted(path) == [expected | {"notes": {"a": 1}}]
