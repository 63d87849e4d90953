import time
from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import numpy
import pytest
from google.protobuf import duration_pb2, struct_pb2, timestamp_pb2

import protosmith
from protosmith import reflect
from protosmith.wkt import Any, Duration, FieldMask, ListValue, Struct, Timestamp, Value

INDIA = timezone(timedelta(hours=5, minutes=30))


@pytest.mark.parametrize(
    "moment",
    [
        datetime.min.replace(tzinfo=UTC),
        datetime.max.replace(tzinfo=UTC),
        datetime(1969, 12, 31, 23, 59, 59, 999_999, tzinfo=UTC),
        datetime(2024, 2, 29, 1, 2, 3, 4, tzinfo=INDIA),
    ],
)
def test_datetimes(moment):
    theirs = timestamp_pb2.Timestamp()
    theirs.FromDatetime(moment)
    stamp = Timestamp.from_datetime(moment)
    assert stamp.encode() == theirs.SerializeToString()
    assert stamp.to_json() == f'"{theirs.ToJsonString()}"'
    assert (stamp.to_datetime(), stamp.to_datetime().tzinfo) == (moment, UTC)


def test_timestamp_details():
    before = time.time_ns()
    assert before <= Timestamp.now().to_nanoseconds() <= time.time_ns()
    stamp = Timestamp.from_nanoseconds(-1)
    assert (stamp.seconds, stamp.nanos, stamp.to_nanoseconds()) == (-1, 999_999_999, -1)
    assert stamp.to_datetime(INDIA).isoformat() == "1970-01-01T05:29:59.999999+05:30"


def test_refused_times():
    with pytest.raises(ValueError, match="naive"):
        Timestamp.from_datetime(datetime(2024, 1, 1))
    with pytest.raises(TypeError, match="expected datetime, got date"):
        Timestamp.from_datetime(date(2024, 1, 1))
    with pytest.raises(ValueError, match="years 1 to 9999"):
        Timestamp(seconds=2**62).to_datetime()
    with pytest.raises(ValueError, match="cannot pass"):
        Duration.from_timedelta(timedelta.max)
    with pytest.raises(ValueError, match="one sign"):
        Duration(seconds=1, nanos=-1).to_timedelta()


@pytest.mark.parametrize("micros", [0, -1, -1_500_000, 315_575_999_999_999_999])
def test_timedeltas(micros):
    delta = timedelta(microseconds=micros)
    theirs = duration_pb2.Duration()
    theirs.FromTimedelta(delta)
    assert Duration.from_timedelta(delta).encode() == theirs.SerializeToString()
    assert Duration.from_timedelta(delta).to_timedelta() == delta


@pytest.mark.parametrize("seconds", [-(2**31), -1, 1_793_511_000, 1_793_514_600])
def test_a_zone_is_applied_as_astimezone_does(seconds):
    zone, stamp = ZoneInfo("America/New_York"), Timestamp(seconds=seconds, nanos=1999)
    ours, expected = stamp.to_datetime(zone), stamp.to_datetime().astimezone(zone)
    assert repr(ours) == repr(expected)
    assert Timestamp.from_datetime(ours) == Timestamp(seconds=seconds, nanos=1000)
    with pytest.raises(TypeError, match="tzinfo"):
        stamp.to_datetime("UTC")


def test_the_ends_of_the_ranges():
    for end, inward in (datetime.min, -1), (datetime.max, 1):
        moment = end.replace(tzinfo=UTC)
        assert Timestamp.from_datetime(moment).to_datetime() == moment
        with pytest.raises(ValueError, match="years 1 to 9999"):
            Timestamp.from_datetime(
                end.replace(tzinfo=timezone(-inward * timedelta(0, 0, 1)))
            )
    for sign in 1, -1:
        longest = sign * timedelta(0, 315_576_000_000, 999_999)
        assert Duration.from_timedelta(longest).to_timedelta() == longest
        with pytest.raises(ValueError, match="cannot pass"):
            Duration.from_timedelta(longest + timedelta(0, 0, sign))
        with pytest.raises(ValueError, match="cannot pass"):
            Duration(seconds=sign * 315_576_000_001).to_timedelta()
    with pytest.raises(ValueError, match="nanos"):
        Timestamp(nanos=10**9).to_datetime()


def test_durations_below_a_microsecond():
    class Fine(timedelta):
        nanoseconds = 7

    assert Duration.from_nanoseconds(-1999).to_timedelta() == timedelta(microseconds=-1)
    assert Duration.from_timedelta(Fine(seconds=1)) == Duration(seconds=1, nanos=7)


def test_any(Box, Three):
    held = Any.pack(Box(from_="a"))
    assert held.type_url == "type.googleapis.com/known.Box"
    assert held.holds(Box) and not held.holds(Three)
    assert not Any(type_url="x/unknown.Box").holds(Box)
    assert held.unpack(Box) == Box(from_="a")
    assert Any.pack(Box(), prefix="example.org").type_url == "example.org/known.Box"
    with pytest.raises(protosmith.DecodeError, match="known.Box', not three.All"):
        held.unpack(Three)
    with pytest.raises(TypeError, match="expected a message class"):
        held.holds(Box())


def test_struct():
    data = {"a": [1, 2.5, None, True, "x", {"b": []}], "": {}}
    theirs = struct_pb2.Struct()
    theirs.update(data)
    struct = Struct.from_python(data)
    assert struct_pb2.Struct.FromString(struct.encode()) == theirs
    assert struct.to_python() == data
    assert Value.from_python(struct).to_python() == data
    assert ListValue.from_python((numpy.arange(2), numpy.True_)).to_python() == [
        [0, 1],
        True,
    ]
    assert Value().to_python() is None


@pytest.mark.parametrize(
    ("data", "kind", "message"),
    [
        ({"a": [b""]}, TypeError, r"Struct\['a'\]\[0\]: expected None, bool"),
        ({1: 2}, TypeError, "expected str, got int"),
        ([], TypeError, "expected a dict"),
        ({"id": 2**53 + 1}, ValueError, "cannot hold 9007199254740993 exactly"),
        ({"id": 10**400}, ValueError, "out of range"),
    ],
)
def test_refused_python_values(data, kind, message):
    with pytest.raises(kind, match=message):
        Struct.from_python(data)


def test_cyclic_values():
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="contains itself"):
        Value.from_python(loop)
    values = ListValue()
    values.values.append(Value(list_value=values))
    with pytest.raises(protosmith.EncodeError, match="contains itself"):
        values.to_python()


@pytest.mark.parametrize(
    ("path", "source", "target", "result"),
    [
        ("one_int32", "one_int32: 1 far: 1", "far: 2", "one_int32: 1 far: 2"),
        ("one_int32", "", "one_int32: 1", ""),
        ("many_int32", "many_int32: 1", "many_int32: 2", "many_int32: 1"),
        ("one_leaf", "one_leaf {id: 1}", "one_leaf {label: 'a'}", "one_leaf {id: 1}"),
        ("one_leaf.id", "one_leaf {id: 1 label: 'a'}", "", "one_leaf {id: 1}"),
        ("one_leaf.id", "", "one_leaf {id: 1 label: 'a'}", "one_leaf {label: 'a'}"),
        ("one_leaf.id", "", "", ""),
        ("pick_bool", "pick_bool: false", "pick_int32: 1", "pick_bool: false"),
        ("pick_bool", "", "pick_int32: 1", "pick_int32: 1"),
    ],
)
def test_apply(Three, path, source, target, result):
    message = Three.from_text(target)
    FieldMask(paths=[path]).apply(Three.from_text(source), message)
    assert message == Three.from_text(result)


def test_apply_shares_nothing(Three):
    source, target = Three(many_all=[Three()]), Three()
    FieldMask(paths=["many_all"]).apply(source, target)
    target.many_all[0].far = 1
    assert source == Three(many_all=[Three()])


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("one_leaf.lable", "did you mean 'label'"),
        ("many_leaf.id", "must come last"),
        ("far.id", "must come last"),
        ("choice", "no field 'choice'"),
        ("", "no field ''"),
    ],
)
def test_bad_paths_change_nothing(Three, path, reason):
    mask, target = FieldMask(paths=["far", path]), Three()
    with pytest.raises(protosmith.Error, match=rf"paths\[1\].*{reason}"):
        mask.validate(Three)
    with pytest.raises(protosmith.Error, match=reason):
        mask.apply(Three(far=1), target)
    assert target == Three()


def test_apply_needs_one_type(Three, Two):
    with pytest.raises(TypeError, match="expected All"):
        FieldMask().apply(Two(), Three())


def view(message):
    return reflect.view_class(message)(message)


def test_a_view_serves_wherever_a_message_is_only_read():
    span, target = Duration(seconds=1, nanos=2), Duration()
    assert Any.pack(view(span)) == Any.pack(span)
    FieldMask(paths=["nanos"]).apply(view(span), target)
    assert target == Duration(nanos=2)
    with pytest.raises(TypeError, match="expected Message, got DurationView"):
        FieldMask(paths=["nanos"]).apply(span, view(target))


def test_from_python_takes_at_the_top_what_it_takes_inside():
    struct, numbers = Struct.from_python({"a": [0, 1]}), ListValue.from_python([0, 1])
    for given in (struct, view(struct), view(struct).fields):
        assert Struct.from_python(given) == struct
        assert Value.from_python([given]).to_python() == [{"a": [0, 1]}]
    for given in (numbers, view(numbers).values, numpy.arange(2), range(2)):
        assert ListValue.from_python(given) == numbers
        assert Struct.from_python({"a": given}) == struct
    for given in ("ab", b"ab", struct):
        with pytest.raises(TypeError, match="expected a list"):
            ListValue.from_python(given)


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (3, "3"),
        (0, "0"),
        (-(2**53) - 2, "-9007199254740994"),
        (0.5, "0.5"),
        (-0.0, "-0.0"),
        (1e16, "1e+16"),
    ],
)
def test_a_whole_number_in_a_struct_has_no_fraction(Box, origin, number, text):
    message = origin(Box.from_dict({"struct": {"n": [number]}}, json=True))
    assert message.to_json() == f'{{"struct":{{"n":[{text}]}}}}'
    assert repr(message.to_dict(json=True)["struct"]["n"][0]) == text
    assert type(message.struct.to_python()["n"][0]) is float
