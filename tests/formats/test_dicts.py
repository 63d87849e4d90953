import numpy
import pytest

from protosmith import DecodeError
from protosmith.wkt import Timestamp


def test_values_are_native_and_keys_are_schema_names(Box, Three):
    data = Box(from_="a", mood=1, time=Timestamp(seconds=5)).to_dict()
    assert data == {"time": {"seconds": 5}, "from": "a", "mood": 1}
    assert data["mood"].proto_name == "MOOD_GLAD"
    fields = {"one_int64": 2**60, "one_bytes": b"\xff", "map_bool_bool": {True: False}}
    assert Three(**fields).to_dict() == fields


def test_options(Box):
    assert type(Box(mood=1).to_dict(enums_as_numbers=True)["mood"]) is int
    assert Box().to_dict(print_defaults=True) == {
        "values": [],
        "anys": [],
        "from": "",
        "renamed": "",
        "mood": 0,
        "counts": {},
    }
    assert Box(renamed="a").to_dict(json=True, schema_names=True) == {"renamed": "a"}


def test_no_container_is_shared(Three):
    data = {"many_int32": [1], "map_int32_int32": {1: 2}}
    message = Three.from_dict(data)
    for other in (data, message.to_dict()):
        other["many_int32"].clear()
        other["map_int32_int32"].clear()
    assert message == Three(many_int32=[1], map_int32_int32={1: 2})


def test_lenient_inputs(Three):
    data = {"one_color": "COLOR_RED", "one_leaf": None, "many_int32": numpy.arange(2)}
    assert Three.from_dict(data) == Three(one_color=1, many_int32=[0, 1])
    assert Three.from_dict({"new": 1}, ignore_unknown=True) == Three()


@pytest.mark.parametrize(
    ("data", "error"),
    [
        ([], "All: expected a dict, got list"),
        ({1: 2}, "All: expected a field's name as a key, got int"),
        (
            {"oneInt32": 1},
            "All: All has no field 'oneInt32'; did you mean 'one_int32'?",
        ),
        ({"many_string": "ab"}, "All.many_string: expected a list, got str"),
        (
            {"many_leaf": [{}, {"id": "1"}]},
            "All.many_leaf[1].id: expected int, got str",
        ),
        (
            {"map_int32_leaf": {"k": {}}},
            "All.map_int32_leaf['k']: expected int, got str",
        ),
        ({"many_bool": iter([])}, "All.many_bool: expected a list, got list_iterator"),
        ({"one_uint32": -1}, "All.one_uint32: -1 is out of range for uint32"),
    ],
)
def test_errors(Three, data, error):
    with pytest.raises(DecodeError) as caught:
        Three.from_dict(data)
    assert str(caught.value) == error
    assert caught.value.line is None


@pytest.mark.parametrize("value", [10**5000, 1.5, True, b"1", object()], ids=type)
def test_json_objects_are_checked_like_json_text(Three, value):
    with pytest.raises(DecodeError, match="All.one_int64"):
        Three.from_dict({"oneInt64": value}, json=True)


def test_a_numpy_integer_is_an_enums_number(Three):
    for as_json in (False, True):
        assert (
            Three.from_dict({"one_color": numpy.int32(1)}, json=as_json).one_color == 1
        )
