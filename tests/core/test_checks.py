"""Values are checked when assigned, and again by `encode`."""

import collections
import enum
import fractions
import types

import pytest

from protosmith import EncodeError, Message

from ..messages.schemas import (
    RANGES,
    All,
    Color,
    Leaf,
    TwoColor,
    TwoLeaf,
    google,
    num,
)


class Index:
    def __index__(self):
        return 7


class Text(str):
    def __str__(self):
        return "not this"


class Level(enum.IntEnum):
    HIGH = 2


REFUSED = [
    ("int32", "1", TypeError, "expected int, got str"),
    ("int32", 1.0, TypeError, "expected int, got float"),
    (
        "int64",
        10**5000,
        ValueError,
        "an integer of 16610 bits is out of range for int64",
    ),
    ("double", "1.5", TypeError, "expected float, got str"),
    ("double", 1j, TypeError, "expected float, got complex"),
    (
        "double",
        2**1024,
        ValueError,
        "an integer of 1025 bits is out of range for a float",
    ),
    ("float", 1e39, ValueError, "1e+39 is out of range for a 32-bit float"),
    ("bool", 2, ValueError, "2 is out of range for bool"),
    ("bool", "yes", TypeError, "expected bool, got str"),
    ("string", b"a", TypeError, "expected str, got bytes"),
    (
        "string",
        "\udc80",
        ValueError,
        "has a surrogate at index 0, which UTF-8 cannot hold",
    ),
    ("bytes", "a", TypeError, "expected bytes, got str"),
    ("bytes", 3, TypeError, "expected bytes, got int"),
    ("color", 1.0, TypeError, "expected Color, got float"),
    ("color", 2**31, ValueError, "2147483648 is out of range for enum"),
    ("leaf", 1, TypeError, "expected Leaf, got int"),
    ("leaf", All(), TypeError, "expected Leaf, got All"),
    *(
        (kind, number, ValueError, f"{number} is out of range for {kind}")
        for kind, (low, high) in RANGES.items()
        for number in (low - 1, high + 1)
    ),
]
refused = pytest.mark.parametrize(
    "kind, value, error, reason",
    REFUSED,
    ids=[f"{row[0]}-{index}" for index, row in enumerate(REFUSED)],
)


def refusal(name, value):
    """The error that construction and assignment both raise, changing nothing."""
    with pytest.raises((TypeError, ValueError)) as built:
        All(**{name: value})
    message = All()
    with pytest.raises(built.type) as assigned:
        setattr(message, name, value)
    assert str(assigned.value) == str(built.value)
    assert message == All()
    return built.type, str(built.value)


@refused
def test_a_bad_value_is_refused_at_once(kind, value, error, reason):
    assert refusal(f"one_{kind}", value) == (error, f"All.one_{kind}: {reason}")
    for make in list, tuple:
        found = refusal(f"many_{kind}", make([value]))
        assert found == (error, f"All.many_{kind}[0]: {reason}")


@refused
def test_encode_finds_a_bad_element_added_later(kind, value, error, reason, origin):
    message = origin(All(many_all=[All(), All()]))
    getattr(message.many_all[1], f"many_{kind}").append(value)
    with pytest.raises(EncodeError) as caught:
        message.encode()
    assert caught.value.path == f"All.many_all[1].many_{kind}[0]"
    assert str(caught.value) == f"{caught.value.path}: {reason}"
    assert isinstance(caught.value, TypeError) == (error is TypeError)


@pytest.mark.parametrize(
    "name, key, value, text",
    [
        ("map_int32_int32", "k", 1, "['k']: expected int, got str"),
        (
            "map_int32_int32",
            2**31,
            1,
            "[2147483648]: 2147483648 is out of range for int32",
        ),
        ("map_string_string", "k", 1, "['k']: expected str, got int"),
        ("map_int32_leaf", 1, None, "[1]: expected Leaf, got None"),
    ],
)
def test_map_keys_and_values_are_checked_both_times(name, key, value, text):
    assert refusal(name, {key: value})[1] == f"All.{name}{text}"
    message = All()
    getattr(message, name)[key] = value
    with pytest.raises(EncodeError) as caught:
        message.encode()
    assert str(caught.value) == f"All.{name}{text}"


def test_the_first_of_several_bad_elements_is_named():
    message = All(many_int32=[1], many_string=["a"])
    message.many_int32.extend(["x", "y"])
    message.many_string.append(1)
    with pytest.raises(EncodeError, match=r"^All.many_int32\[1\]: "):
        message.encode()


@pytest.mark.parametrize(
    "name, given, stored",
    [
        ("one_int32", Index(), 7),
        ("one_int32", True, 1),
        ("one_int64", Level.HIGH, 2),
        ("one_double", 3, 3.0),
        ("one_double", 2**62, 2.0**62),
        ("one_double", Index(), 7.0),
        ("one_float", fractions.Fraction(1, 2), 0.5),
        ("one_bool", 1, True),
        ("one_bool", 0, False),
        ("one_string", Text("a"), "a"),
        ("one_bytes", bytearray(b"a"), b"a"),
        ("one_bytes", memoryview(b"abc")[::2], b"ac"),
        ("one_color", 1, Color.RED),
        ("one_color", Level.HIGH, Color.BLUE),
    ],
)
def test_a_value_that_fits_is_stored_in_its_plain_form(name, given, stored):
    value = getattr(All(**{name: given}), name)
    assert (type(value), value) == (type(stored), stored)
    many = name.replace("one", "many")
    kept = [given]
    assert All(**{many: kept}).encode() == All(**{many: [stored]}).encode()
    assert kept[0] is given


def test_numpy_values_are_taken():
    import numpy as np

    message = All(
        one_uint64=np.uint64(2**64 - 1),
        one_float=np.float32(0.5),
        one_double=np.float64(0.1),
        one_bool=np.True_,
        many_int64=np.arange(3),
    )
    values = [message.one_uint64, message.one_float, message.one_double]
    values += [message.one_bool, message.many_int64[2]]
    assert list(map(repr, values)) == [str(2**64 - 1), "0.5", "0.1", "True", "2"]
    assert refusal("one_int32", np.float32(1))[0] is TypeError
    assert refusal("one_double", np.complex64(1j))[0] is TypeError


@pytest.mark.parametrize(
    "make", [tuple, iter, collections.deque, type("Sub", (list,), {})]
)
def test_other_iterables_become_lists(make):
    values = All(many_double=make([1, 2])).many_double
    assert (type(values), repr(values)) == (list, "[1.0, 2.0]")


@pytest.mark.parametrize("make", [collections.OrderedDict, types.MappingProxyType])
def test_other_mappings_become_dicts(make):
    values = All(map_int32_int32=make({1: 2})).map_int32_int32
    assert (type(values), values) == (dict, {1: 2})


@pytest.mark.parametrize("value", ["ab", b"ab", bytearray(b"ab"), {"a": 1}, 1])
@pytest.mark.parametrize("name", ["many_string", "many_int32"])
def test_what_is_not_a_list_is_refused(name, value):
    error, text = refusal(name, value)
    assert error is TypeError
    assert text.startswith(f"All.{name}: expected a list, got ")


def test_what_is_not_a_dict_is_refused():
    text = "All.map_int32_int32: expected a dict, got list"
    assert refusal("map_int32_int32", [(1, 2)]) == (TypeError, text)


def test_a_look_alike_class_is_named():
    assert "which is another class" in refusal("one_leaf", TwoLeaf())[1]
    assert "which is another class" in refusal("one_color", TwoColor.RED)[1]
    assert "from Google's protobuf" in refusal("one_leaf", google(Leaf)())[1]


def test_an_error_in_the_callers_code_passes_through():
    class Broken:
        def __index__(self):
            raise KeyError("mine")

    with pytest.raises(KeyError):
        All(one_int32=Broken())
    message = All()
    message.many_int32.append(Broken())
    with pytest.raises(KeyError):
        message.encode()


def test_the_constructor_takes_known_keywords_only():
    with pytest.raises(
        TypeError, match="^Leaf has no field 'lable'; did you mean 'label'"
    ):
        Leaf(lable="a")
    with pytest.raises(TypeError, match=r"^Leaf\(\) takes keyword arguments only"):
        Leaf(1)
    with pytest.raises(TypeError, match="Message is not a generated message class"):
        Message()


def test_a_name_built_at_run_time_finds_its_field():
    name = "".join(["one_", "int32"])
    message = All(**{name: 1})
    setattr(message, name, 2)
    assert message.encode() == num(3, 2)


def test_a_typo_cannot_be_assigned():
    with pytest.raises(AttributeError, match="lable"):
        Leaf().lable = "a"
