import json
import math

import numpy
import pytest

from protosmith import DecodeError, EncodeError
from protosmith.wkt import Any, Duration, Empty, FieldMask, Timestamp, Value

from ..support import ours
from .schemas import FORMATS


def test_layout(Three):
    message = Three(
        map_int32_int32={2: 1, 1: 2}, one_string="é\n", one_int64=5, many_float=[0.1, 1]
    )
    assert message.to_json() == (
        '{"oneInt64":"5","oneString":"é\\n","manyFloat":[0.1,1.0],'
        '"mapInt32Int32":{"2":1,"1":2}}'
    )
    assert Three(many_bool=[True]).to_json(indent=2) == (
        '{\n  "manyBool": [\n    true\n  ]\n}'
    )


@pytest.mark.parametrize(
    ("key", "given", "value"),
    [
        ("one_int64", "9007199254740993.0", 9007199254740993),
        ("one_int64", '"-9223372036854775808"', -(2**63)),
        ("one_uint64", "1.8446744073709551615e19", 2**64 - 1),
        ("one_int32", '"1e2"', 100),
        ("one_int32", "1200e-2", 12),
        ("one_int32", "0e999999999999999999999999", 0),
        ("one_int32", "null", 0),
        ("one_double", '"-Infinity"', -math.inf),
        ("one_double", '"1.5"', 1.5),
        ("many_float", "[0.1]", [0.10000000149011612]),
        ("one_bytes", '"-_8"', b"\xfb\xff"),
        ("one_bytes", '"+/8="', b"\xfb\xff"),
        ("one_string", '"\\ud83d\\ude00"', "😀"),
        ("one_color", '"COLOR_BLUE"', 2),
        ("one_color", '"2"', 2),
        ("one_color", "77", 77),
        ("map_bool_bool", '{"true": false}', {True: False}),
        ("many_leaf", "null", []),
    ],
)
def test_accepted_values(Three, key, given, value):
    assert getattr(Three.from_json(f'{{"{key}": {given}}}'), key) == value


def test_negative_zero_without_a_point_keeps_its_sign(Three):
    assert Three.from_json('{"oneDouble": -0}').to_json() == '{"oneDouble":-0.0}'


@pytest.mark.parametrize(
    ("key", "given", "reason"),
    [
        ("one_int32", "2147483648", "out of range"),
        ("one_uint32", "-1", "out of range"),
        ("one_int32", "1.5", "expected an integer, got 1.5"),
        ("one_int32", "true", "expected an integer, got true"),
        ("one_int32", '" 1"', "expected an integer"),
        ("one_int32", '"1_0"', "expected an integer"),
        ("one_int32", '"٣"', "expected an integer"),
        ("one_int64", "1e999999999999", "out of range"),
        pytest.param("one_int64", "9" * 10**6, "out of range", id="digits"),
        pytest.param("one_int64", "1e" + "9" * 10**6, "out of range", id="exponent"),
        ("one_double", "1e999", "out of range"),
        ("one_double", "NaN", "NaN needs quotes"),
        ("one_double", "-Infinity", "-Infinity needs quotes"),
        ("one_double", '"inf"', "expected a number"),
        ("one_float", "3.5e38", "out of range"),
        ("one_bool", "1", "expected true or false"),
        ("one_string", "1", "expected a string, got 1"),
        ("one_string", '"\\ud800"', "surrogate"),
        ("one_bytes", '"a"', "base64"),
        ("one_bytes", '"a b="', "base64"),
        ("one_color", '"RED"', "did you mean 'COLOR_RED'"),
        ("one_color", "[]", "name or number"),
        ("one_leaf", "[]", "expected an object, got a list"),
        ("many_int32", "1", "expected a list"),
        ("many_int32", '{"a": 1, "a": 1}', "expected a list, got an object"),
        ("many_leaf", "[null]", "got null"),
        ("map_int32_int32", '{"1": null}', "got null"),
        ("map_int32_int32", '{"1": 1, "1.0": 2}', "twice"),
        ("map_bool_bool", '{"yes": true}', "true or false"),
    ],
)
def test_refused_values(Three, key, given, reason):
    with pytest.raises(DecodeError, match=reason) as caught:
        Three.from_json(f'{{"{key}": {given}}}')
    assert caught.value.path.startswith(f"All.{key}")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"oneInt32": 1, "oneInt32": 1}', "twice"),
        ('{"oneInt32": 1, "one_int32": 1}', "twice"),
        ('{"pickInt32": 1, "pickBool": true}', "already has 'pick_int32'"),
        ('{"oneInt23": 1}', "did you mean 'oneInt32'"),
        ("", "not valid JSON"),
        ("{} {}", "not valid JSON"),
        ("null", "expected an object"),
    ],
)
def test_refused_objects(Three, text, reason):
    with pytest.raises(DecodeError, match=reason):
        Three.from_json(text)


def test_a_null_member_leaves_its_oneof_free(Three):
    assert Three.from_json('{"pickInt32":0,"pickBool":null}').choice == (
        "pick_int32",
        0,
    )


def test_ignore_unknown(Two):
    text = """{"new": [{}], "[a.b]": 1, "oneColor": "NEW", "manyColor": ["NEW", 1, 9],
        "mapStringColor": {"a": "NEW", "b": 2}}"""
    expected = Two(many_color=[1], map_string_color={"b": 2})
    assert Two.from_json(text, ignore_unknown=True) == expected
    with pytest.raises(DecodeError, match="two.Color has no value 9"):
        Two.from_json('{"oneColor": 9}')


def test_names(Box):
    message = Box(from_="a", renamed="b", mood=1)
    assert message.to_json() == '{"from":"a","other name":"b","mood":"MOOD_GLAD"}'
    assert Box.from_json('{"from":"a","renamed":"b","mood":"MOOD_HAPPY"}') == message


def test_fields_that_share_a_json_name_both_survive():
    twins = ours(FORMATS).message("clash.Twins")(user_id=1, userId=2)
    assert twins.to_json() == '{"user_id":1,"userId":2}'
    assert type(twins).from_json(twins.to_json()) == twins


def test_a_string_that_is_not_utf8_is_refused(Two):
    with pytest.raises(
        EncodeError, match="All.one_string: is not valid UTF-8 at byte 1"
    ):
        Two.decode(b"\x72\x02a\xff").to_json()


@pytest.mark.parametrize(
    "data",
    [
        {"time": "1969-12-31T23:59:59.000000001Z", "span": "-0.500s"},
        {"mask": "a.fooBar,b", "empty": {}, "nothing": None},
        {"struct": {"a": [1.5, None, {"b": True}], "": "NaN"}, "list": [[]]},
        {"value": None, "values": [None, "x"]},
        {"big": "0", "ratio": 0.1, "blob": "AA==", "flag": False},
        {"any": {}},
        {"any": {"@type": "x/known.Box", "from": "a", "any": {"@type": "x/known.Box"}}},
        {"any": {"@type": "x/google.protobuf.Duration", "value": "1s"}},
        {"any": {"@type": "x/google.protobuf.Value", "value": None}},
    ],
)
def test_well_known_forms(Box, data):
    assert json.loads(Box.from_json(json.dumps(data)).to_json()) == data
    assert Box.from_dict(data, json=True).to_dict(json=True) == data


def test_well_known_types_as_roots():
    assert Timestamp.from_json('"1970-01-01T01:00:01.5+01:00"') == Timestamp(
        seconds=1, nanos=500_000_000
    )
    assert Value().to_json() == "null"
    text = '{"value": {}, "@type": "type.googleapis.com/google.protobuf.Empty"}'
    assert Any.from_json(text) == Any.pack(Empty())


@pytest.mark.parametrize(
    "data",
    [
        {"time": "2023-02-30T00:00:00Z"},
        {"time": "2023-01-01T24:00:00Z"},
        {"time": "2023-01-01T00:00:00"},
        {"time": "0001-01-01T00:00:00+00:01"},
        {"time": "2023-01-01T00:00:00.1234567891Z"},
        {"span": "1"},
        {"span": "9" * 10**5 + "s"},
        {"mask": "foo_bar"},
        {"any": {"from": "a"}},
        {"any": {"@type": "known.Box"}},
        {"any": {"@type": "x/google.protobuf.Duration"}},
        {"any": {"@type": "x/google.protobuf.Duration", "value": "1s", "more": 1}},
    ],
)
def test_refused_well_known_forms(Box, data):
    with pytest.raises(DecodeError) as caught:
        Box.from_json(json.dumps(data))
    assert caught.value.path == f"Box.{next(iter(data))}"


@pytest.mark.parametrize(
    "fields",
    [
        {"time": Timestamp(seconds=2**40)},
        {"time": Timestamp(nanos=-1)},
        {"span": Duration(seconds=1, nanos=-1)},
        {"mask": FieldMask(paths=["fooBar"])},
        {"mask": FieldMask(paths=["a_1"])},
        {"value": Value(number_value=math.nan)},
        {"any": Any(type_url="x/known.Box", value=b"\xff")},
        {"any": Any(value=b"\x08\x01")},
    ],
)
def test_values_without_a_json_form(Box, fields):
    with pytest.raises(EncodeError) as caught:
        Box(**fields).to_json()
    assert caught.value.path.startswith(f"Box.{next(iter(fields))}")


def test_floats_print_their_fewest_digits(Three):
    values = (
        numpy.random.default_rng(0).integers(2**32, size=3000, dtype="u4").view("f4")
    )
    values = [
        *values[numpy.isfinite(values)],
        *numpy.float32([1e-45, 1e10, 0.3, 1e-38]),
    ]
    printed = Three(many_float=values).to_dict(json=True)["manyFloat"]
    assert printed == [float(str(value)) for value in values]
