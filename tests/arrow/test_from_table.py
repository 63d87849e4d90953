import datetime
import decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from protosmith import DecodeError, arrow, wkt

from ..support import SCHEMAS, ours
from .samples import TABLES, trip_class, trips


def through_parquet(table, folder):
    pq.write_table(table, folder / "t.parquet")
    return pq.read_table(folder / "t.parquet", read_dictionary=["company"])


def through_pandas(table, folder):
    return table.to_pandas().set_axis([*range(0, 2 * len(table), 2)])


def through_pandas_with_dicts(table, folder):
    return table.to_pandas(maps_as_pydicts="strict")


def through_arrow_backed_pandas(table, folder):
    import pandas as pd

    return table.to_pandas(types_mapper=pd.ArrowDtype)


def through_polars(table, folder):
    import polars as pl

    return pl.DataFrame(table).with_columns(pl.col("company").cast(pl.Categorical))


def through_duckdb(table, folder):
    import duckdb

    return duckdb.from_arrow(table)


def in_slices(table, folder):
    return pa.concat_tables([table[:7], table[7:7], table[7:]])


@pytest.mark.parametrize(
    "route",
    [
        in_slices,
        through_parquet,
        through_pandas,
        through_pandas_with_dicts,
        through_arrow_backed_pandas,
        pytest.param(through_polars, marks=pytest.mark.slow),
        pytest.param(through_duckdb, marks=pytest.mark.slow),
    ],
)
def test_messages_come_back_from_other_tools(route, tmp_path):
    Trip, records = trip_class(), trips(30)
    changed = route(arrow.to_table(records, Trip), tmp_path)
    assert list(arrow.from_table(changed, Trip)) == [*map(Trip.decode, records)]


@pytest.mark.slow
def test_durations_come_back_from_duckdbs_parquet(tmp_path):
    import duckdb

    Trip, path = trip_class(), str(tmp_path / "t.parquet")
    sent = [Trip.from_json('{"length": "200000.250s"}'), Trip()]
    duckdb.from_arrow(arrow.to_table(sent, Trip)).write_parquet(path)
    assert list(arrow.from_table(pq.read_table(path), Trip)) == sent


@pytest.mark.slow
def test_a_refused_result_leaves_duckdbs_connection_free():
    import duckdb

    with duckdb.connect() as connection:
        for query in "select 1 as nothing", "select 0.5 as id from range(3000000)":
            with pytest.raises(DecodeError) as caught:
                list(arrow.from_table(connection.sql(query), trip_class()))
            assert connection.sql("select 7").fetchall() == [(7,)], caught


def one(**columns):
    (message,) = arrow.from_table(pa.table(columns), trip_class())
    return message.to_dict(json=True)


@pytest.mark.parametrize(
    "name, column, expected",
    [
        ("seats", pa.array([3], pa.uint8()), 3),
        ("seats", [3.0], 3),
        ("seats", [decimal.Decimal(3)], 3),
        ("fare", [2], 2),
        ("fare", [decimal.Decimal("2.50")], 2.5),
        ("company", pa.array(["a"], pa.string_view()), "a"),
        ("company", pa.array(["a"], pa.large_string()).dictionary_encode(), "a"),
        ("company", [b"a"], "a"),
        ("payment", ["PAYMENT_CARD"], "PAYMENT_CARD"),
        ("payment", [9], 9),
        ("tolls", pa.array([[1, 2]], pa.list_(pa.int64(), 2)), [1, 2]),
        ("tolls", pa.array([[1]], pa.large_list_view(pa.int8())), [1]),
        ("extras", [{"a": 1, "b": None}], {"a": "1"}),
        ("extras", [[{"value": 1, "key": "a"}]], {"a": "1"}),
        ("start", pa.array([-1], pa.timestamp("ms")), "1969-12-31T23:59:59.999Z"),
        ("start", pa.array([0], pa.timestamp("s", "+09:00")), "1970-01-01T00:00:00Z"),
        ("start", [datetime.date(1, 1, 1)], "0001-01-01T00:00:00Z"),
        ("length", pa.array([-1500], pa.duration("ms")), "-1.500s"),
        ("pickup", [b"\x1a\x01a"], {"name": "a"}),
        ("tip", [0], 0),
    ],
)
def test_other_types_of_column(name, column, expected):
    assert one(**{name: column}) == {name: expected}


def test_a_null_leaves_any_field_unset():
    assert one(**{name: [None] for name in arrow.schema(trip_class()).names}) == {}


@pytest.mark.parametrize(
    "name, column, path, text",
    [
        ("seats", [1, 2**31], "seats", "out of range"),
        ("meter", [1, -1], "meter", "out of range"),
        ("seats", [1.0, 1.5], "seats", "not a whole number"),
        ("id", [1.0, 2.0**60], "id", "too large for a float"),
        ("fare", [1.0, 1e300], "fare", "out of range"),
        ("id", [None, "7"], "id", "got str"),
        ("company", [b"", b"\xff"], "company", "UTF-8"),
        ("payment", [None, "GOLD"], "payment", "no member 'GOLD'"),
        ("tolls", [[1], [2, None]], "tolls[1]", "null"),
        ("tolls", [None, 1], "tolls", "expected a list"),
        ("stops", [[], [{"name": None}, {"name": 1}]], "stops[1].name", "got int"),
        ("pickup", [None, {"nam": ""}], "pickup", "no field 'nam'"),
        ("pickup", [b"", b"\x1a\x01\xff"], "pickup.name", "UTF-8"),
        ("extras", [[], [{"k": "a", "v": 1}] * 2], "extras['a']", "twice"),
        ("extras", [[], [{"k": "a", "v": 0.5}]], "extras['a']", "whole"),
        ("start", pa.array([0, 2**40], pa.timestamp("s")), "start", "years 1 to 9999"),
        ("length", [None, "1s"], "length", "expected a duration"),
    ],
)
def test_a_value_that_does_not_fit_has_its_row_and_path(name, column, path, text):
    with pytest.raises(DecodeError, match=f"{text}.*, in row 1") as caught:
        list(arrow.from_table(pa.table({name: column}), trip_class()))
    assert caught.value.path == f"Trip.{path}"


def test_what_pandas_holds_as_objects_or_nan():
    import pandas as pd

    Trip, nan = trip_class(), float("nan")
    Place = ours(TABLES).message("trips.Place")
    frame = pd.DataFrame(
        {
            "id": [4, 5],
            "fare": [nan, 1],
            "seats": [nan, 1],
            "meter": pd.Series([2**64 - 1, 1], dtype=object),
            "marks": [{1: {"latitude": nan}}, nan],
        }
    ).set_index("id")
    assert list(arrow.from_table(frame, Trip)) == [
        Trip(id=4, fare=nan, meter=2**64 - 1, marks={1: Place(latitude=nan)}),
        Trip(id=5, fare=1, seats=1, meter=1),
    ]
    with pytest.raises(DecodeError, match="Trip.zone: .*in row 2"):
        arrow.from_table(pd.DataFrame({"zone": [1, 2, "3", 4]}), Trip)


def test_rows_are_counted_across_batches():
    table = pa.table({"zone": pa.chunked_array([[0] * 3, [0] * 4500 + [-1]])})
    with pytest.raises(DecodeError, match="in row 4503"):
        list(arrow.from_table(table, trip_class()))


def test_two_members_of_a_oneof_are_refused():
    with pytest.raises(DecodeError, match="Trip.voucher: is set beside account"):
        one(account=[""], voucher=[0])


def test_a_closed_enum_takes_only_its_numbers():
    All = ours(SCHEMAS / "core").message("two.All")
    table = pa.table({"one_color": pa.array([5], pa.int32())})
    with pytest.raises(DecodeError, match="All.one_color"):
        list(arrow.from_table(table, All))


def test_a_secret_is_not_quoted():
    with pytest.raises(DecodeError, match="Trip.pin: .*debug_redact") as caught:
        one(pin=[12345678901])
    assert "12345678901" not in str(caught.value)


def test_wrong_tables_are_refused_at_once():
    with pytest.raises(DecodeError, match="no field 'fair'; did you mean 'fare'"):
        arrow.from_table(pa.table({"fair": [1]}), trip_class())
    with pytest.raises(TypeError, match="expected a table"):
        arrow.from_table([{"id": 1}], trip_class())


@pytest.mark.parametrize(
    "held", [pa.string_view(), pa.dictionary(pa.int8(), pa.string())], ids=str
)
def test_runs_that_arrow_cannot_decode(held):
    runs = pa.RunEndEncodedArray.from_arrays([2, 3, 6], pa.array("abc", held))
    for part in runs, runs[1:4], runs[4:]:
        found = arrow.from_table(pa.table({"value": part}), wkt.StringValue)
        assert [message.value for message in found] == part.to_pylist()
