"""`time_unit` and `enum_names`, and random messages under each."""

import datetime
import io
import random

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet as pq
import pytest

from protosmith import DecodeError, arrow, tfrecord

from ..differential.inputs import Writer
from ..support import SCHEMAS, both
from .samples import TABLES, converted, visit_class, visits_in

TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def table_of(*visits, **options):
    Visit = visit_class()
    messages = [Visit.from_dict(visit, json=True) for visit in visits]
    return arrow.to_table(messages, Visit, **options)


@pytest.mark.parametrize("unit", ["s", "ms", "us"])
def test_a_coarser_unit_holds_every_year(unit):
    visits = [
        {"at": "9999-12-31T23:59:59Z", "took": "315576000000s"},
        {"at": "0001-01-01T00:00:00Z", "took": "-315576000000s"},
    ]
    table = table_of(*visits, time_unit=unit)
    assert table["at"].type == pa.timestamp(unit, "UTC")
    assert table["at"][1].as_py() == datetime.datetime(1, 1, 1, tzinfo=datetime.UTC)
    assert table["took"][0].value == 315_576_000_000 * TICKS[unit]
    assert visits_in(table) == visits


@pytest.mark.parametrize(
    "unit, visit, text",
    [
        ("ns", {"at": "9999-12-31T00:00:00Z"}, 'time_unit="us" \\(--time-unit us'),
        ("ns", {"at": "9999-12-31T00:00:00.000000001Z"}, "nanoseconds; add the path"),
        ("us", {"seen": ["2020-01-01T00:00:00.000000001Z"]}, 'time_unit="ns"'),
        ("s", {"waits": {"a": "-0.500s"}}, r"waits\['a'\]: .*no whole number of s"),
    ],
)
def test_a_time_that_the_unit_cannot_hold_is_refused(unit, visit, text):
    with pytest.raises(DecodeError, match=f"{text}.*in row 1"):
        table_of({}, visit, time_unit=unit)


def test_a_wrong_unit_is_refused():
    with pytest.raises(ValueError, match="time_unit must be one of"):
        arrow.schema(visit_class(), time_unit="day")


def test_enums_have_names_at_every_depth():
    glad = "MOOD_GLAD"
    visit = {
        "stays": [{"mood": glad}],
        "named": {"a": {"mood": -7}},
        "moods": [glad, 9],
        "byHour": {"3": glad},
    }
    table = table_of(visit, enum_names=True)
    table.validate(full=True)
    assert table.schema == arrow.schema(visit_class(), enum_names=True)
    (row,) = table.to_pylist()
    assert (row["mood"], row["moods"]) == ("MOOD_UNSPECIFIED", [glad, "9"])
    assert (row["stays"][0]["mood"], row["named"][0][1]["mood"]) == (glad, "-7")
    assert (row["by_hour"], row["stay"]) == ([(3, glad)], None)
    assert visits_in(table) == [visit]


def test_files_are_read_with_the_options(tmp_path):
    Visit, options = visit_class(), dict(time_unit="ms", enum_names=True)
    visits = [Visit.from_json('{"at": "9999-01-01T00:00:00.001Z", "mood": 1}')]
    tfrecord.write(tmp_path / "a.tfrecord", visits)
    table = arrow.read(tmp_path / "a.tfrecord", Visit, **options).read_all()
    assert table == arrow.to_table(visits, Visit, **options)


def test_unknown_columns_and_names_can_be_ignored_at_every_depth():
    table = pa.table(
        {
            "new": [1],
            "stays": [[{"new": 1, "mood": "MOOD_NEW"}]],
            "moods": [["MOOD_NEW", "MOOD_GLAD"]],
            "by_hour": pa.array([{1: "MOOD_NEW"}], pa.map_(pa.int8(), pa.string())),
        }
    )
    expected = [{"stays": [{}], "moods": ["MOOD_GLAD"]}]
    assert visits_in(table, ignore_unknown=True) == expected
    assert visits_in(table.to_pandas(), ignore_unknown=True) == expected
    for name in table.column_names:
        with pytest.raises(DecodeError, match="'new'|'MOOD_NEW'"):
            visits_in(table.select([name]))


def test_files_from_before_and_after_a_field_are_one_data_set(tmp_path):
    stay = {"took": "1s"}
    old = {"stay": stay, "stays": [stay], "named": {"a": stay}}
    new = {"id": "1", "stay": {"mood": "MOOD_GLAD"}, "moods": ["MOOD_GLAD"]}
    fields = [f"{name}.took" for name in old]
    pq.write_table(table_of(old, fields=fields), tmp_path / "a.parquet")
    pq.write_table(table_of(new), tmp_path / "b.parquet")
    both_files = pa.dataset.dataset(tmp_path, arrow.schema(visit_class())).to_table()
    assert visits_in(both_files) == converted(tmp_path / "*.parquet") == [old, new]
    pq.write_table(both_files, file := io.BytesIO())
    assert visits_in(pq.read_table(file)) == [old, new]


@pytest.mark.parametrize("count", [4, pytest.param(120, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "root, name, unit, enum_names",
    [
        *[(TABLES, "visits.Visit", u, n) for u in TICKS for n in (False, True)],
        (SCHEMAS / "core", "two.All", "ns", True),
        (SCHEMAS / "core", "two.Bag", "ns", False),
        (SCHEMAS / "core", "modern.All", "ns", False),
        (SCHEMAS / "differential", "known.All", "us", True),
    ],
)
def test_a_random_message_comes_back_or_is_refused(root, name, unit, enum_names, count):
    cls, google = both(root, name)
    writer = Writer(random.Random(f"{name} {unit} {enum_names}"), 0)
    options, kept = dict(time_unit=unit, enum_names=enum_names), []
    while len(kept) < count:
        data = writer.message(google.DESCRIPTOR, 3)
        try:
            arrow.to_table([data], cls, **options)
        except DecodeError as error:
            assert "a struct of seconds and nanos" in str(error)
        else:
            kept.append(data)
    table = arrow.to_table(kept, cls, **options)
    pq.write_table(table, file := io.BytesIO())
    expected = [_as_googles(google, data) for data in kept]
    for each in table, pq.read_table(file):
        back = [message.encode(partial=True) for message in arrow.from_table(each, cls)]
        assert [_as_googles(google, data) for data in back] == expected


def _as_googles(google, data):
    return google.FromString(data).SerializePartialToString(deterministic=True)
