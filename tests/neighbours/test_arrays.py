import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as strategies

import protosmith
from protosmith import arrays, reflect
from protosmith.generator import load

from ..cli.helpers import cls, google, python

DTYPES = {
    "double": "float64",
    "float": "float32",
    "bool": "bool",
    **dict.fromkeys(("int32", "sint32", "sfixed32"), "int32"),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), "int64"),
    **dict.fromkeys(("uint32", "fixed32"), "uint32"),
    **dict.fromkeys(("uint64", "fixed64"), "uint64"),
}
FIELDS = [
    (f"{shape}_{kind}", dtype)
    for shape in ("many", "loose")
    for kind, dtype in {**DTYPES, "color": "int32"}.items()
]
EDGES = [s * 2**b + d for b in range(65) for s in (1, -1) for d in (-1, 0, 1)]


def edges(dtype):
    if dtype.kind == "b":
        return np.array([True, False, True])
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            return np.array([*map(float, EDGES), 0.1, 1e300, -np.inf, -0.0], dtype)
    limits = np.iinfo(dtype)
    return np.array([v for v in EDGES if limits.min <= v <= limits.max], dtype)


def check_against_google(field, values):
    expected = google("three.All")(**{field: values.tolist()}).SerializeToString()
    message = cls("three.All")()
    arrays.set(message, field, values)
    assert message.encode() == expected
    opened = cls("three.All")(**{field: values.tolist()})
    for holder in (message, opened, cls("three.All").decode(expected)):
        found = arrays.get(holder, field)
        assert found.dtype == values.dtype.newbyteorder("=")
        assert found.tolist() == values.tolist()
        assert found.flags.writeable and found.flags.aligned
    assert getattr(message, field) == values.tolist()


@pytest.mark.parametrize("field, dtype", FIELDS)
def test_every_kind_in_every_layout(field, dtype):
    values = edges(np.dtype(dtype))
    swapped = values.astype(values.dtype.newbyteorder())
    for layout in (values, values[::-2], swapped, swapped[::3], values[:1], values[:0]):
        check_against_google(field, layout)


@settings(max_examples=200)
@given(st.sampled_from(FIELDS), st.data())
def test_any_values(case, data):
    field, dtype = case
    elements = {"allow_nan": False}
    values = data.draw(strategies.arrays(dtype, st.integers(0, 40), elements=elements))
    check_against_google(field, values)


@pytest.mark.parametrize("source", [*"?bBhHiIqQefd"])
def test_a_cast_is_refused_exactly_when_it_loses(source):
    message = cls("three.All")()
    kinds = ("bool", "int32", "int64", "uint32", "uint64", "float", "double")
    values = edges(np.dtype(source))
    for kind, value in itertools.product(kinds, values):
        exact = value.item()
        if kind in ("float", "double"):
            with np.errstate(over="ignore"):
                fits = np.dtype(DTYPES[kind]).type(exact).item() == exact
        else:
            limits = None if kind == "bool" else np.iinfo(kind)
            low, high = (limits.min, limits.max) if limits else (0, 1)
            fits = low <= exact <= high and exact == int(exact)
        if fits:
            arrays.set(message, f"many_{kind}", np.array([value]))
            assert getattr(message, f"many_{kind}") == [exact]
        else:
            with pytest.raises(ValueError, match=rf"All.many_{kind}\[0\]: .* not fit"):
                arrays.set(message, f"many_{kind}", np.array([value]))


def test_nan_keeps_its_bits_and_fits_no_integer():
    message = cls("three.All")()
    bits = np.array([0x7FC00001, 0xFF800001], np.uint32)
    arrays.set(message, "many_float", bits.view(np.float32))
    assert arrays.get(message, "many_float").tobytes() == bits.tobytes()
    arrays.set(message, "many_float", np.array([np.nan]))
    assert np.isnan(message.many_float).all()
    for field in ("many_int64", "many_bool"):
        with pytest.raises(ValueError, match="nan does not fit"):
            arrays.set(message, field, np.array([np.nan]))


def test_a_bool_array_with_other_bytes_than_one_is_written_canonically():
    check_against_google("many_bool", np.array([0, 2, 255], np.uint8).view(bool))


@pytest.mark.parametrize("field", ["many_color", "tight_color"])
def test_closed_enums_are_checked(field):
    message = cls("two.All")()
    arrays.set(message, field, np.array([-1, 70000]))
    with pytest.raises(ValueError, match=r"\[1\]: 9 is not in the closed enum two.Col"):
        arrays.set(message, field, np.array([1, 9]))
    assert [member.name for member in getattr(message, field)] == ["DARK", "FAR"]


def test_nothing_is_shared_and_other_fields_stay():
    old = [1.0]
    data = cls("three.All")(many_int32=[5], map_bool_bool={True: True}).encode()
    message = cls("three.All").decode(data)
    message.many_float = old
    values = np.array([2, 3], np.float32)
    arrays.set(message, "many_float", values)
    values[0] = arrays.get(message, "many_float")[1] = 9
    assert old == [1.0]
    assert message == cls("three.All")(
        many_int32=[5], many_float=[2, 3], map_bool_bool={True: True}
    )
    message.many_float.append(4)
    assert arrays.get(message, "many_float").tolist() == [2, 3, 4]


def test_split_and_repacked_records_are_joined():
    data = bytes.fromhex("ba01020102 1801 b80103 ba01028400")
    found = arrays.get(cls("three.All").decode(data), "many_int32")
    assert found.tolist() == google("three.All").FromString(data).many_int32
    assert found.tolist() == [1, 2, 3, 4]


def test_numbers_wider_than_their_field_are_narrowed():
    data = bytes.fromhex("8a02020200 da01058380808010")
    message, expected = cls("three.All").decode(data), google("three.All").FromString(
        data
    )
    assert arrays.get(message, "many_bool").tobytes() == b"\x01\x00"
    assert arrays.get(message, "many_sint32").tolist() == expected.many_sint32 == [-2]


def test_get_checks_what_was_put_in_the_list():
    message = cls("three.All")(many_int32=[1])
    message.many_int32.append(np.int8(2))
    assert arrays.get(message, "many_int32").tolist() == [1, 2]
    message.many_int32.append(2**31)
    with pytest.raises(protosmith.EncodeError, match=r"All.many_int32\[2\]"):
        arrays.get(message, "many_int32")


def test_lists_are_exact():
    message = cls("three.All")()
    arrays.set(message, "many_uint64", [2**63 + 1, 1])
    arrays.set(message, "many_double", [0.1, 2])
    assert (message.many_uint64, message.many_double) == ([2**63 + 1, 1], [0.1, 2])


def test_an_escaped_field_goes_by_its_schema_name_on_views_too(tmp_path):
    schema = 'syntax = "proto3"; message M { repeated int32 from = 536870911; }'
    (tmp_path / "m.proto").write_text(schema)
    message = load(tmp_path, views=True).message("M")()
    arrays.set(message, "from", np.arange(3))
    view = reflect.view_class(message)(message)
    assert arrays.get(view, "from").tolist() == [0, 1, 2]
    with pytest.raises(KeyError, match="no field 'from_'; did you mean 'from'"):
        arrays.get(view, "from_")
    with pytest.raises(TypeError, match="expected a message, got MView"):
        arrays.set(view, "from", np.arange(3))


@pytest.mark.parametrize(
    "field, values, error, reason",
    [
        ("many_flot", [], KeyError, "did you mean 'many_float'"),
        ("one_float", [], TypeError, "not a repeated field of numbers"),
        ("many_string", [], TypeError, "not a repeated field of numbers"),
        ("map_int32_int32", [], TypeError, "not a repeated field of numbers"),
        ("choice", [], KeyError, "three.All has no field"),
        ("many_float", np.zeros((2, 2)), ValueError, r"got shape \(2, 2\)"),
        ("many_float", np.array(["1"]), TypeError, "expected real numbers"),
        ("many_float", np.array([1j]), TypeError, "expected real numbers"),
        ("many_int64", np.array([1], "m8[s]"), TypeError, "expected real numbers"),
        ("many_float", np.ma.array([1], mask=[1]), ValueError, "masked"),
    ],
)
def test_refusals(field, values, error, reason):
    with pytest.raises(error, match=reason):
        arrays.set(cls("three.All")(), field, values)


@pytest.mark.skipif(protosmith.ENGINE != "native", reason="is about the native engine")
@pytest.mark.parametrize("field", ["many_float", "loose_float", "many_sint64"])
def test_no_object_is_made_for_an_element(field):
    kind, count = cls("three.All"), 100_000
    values = np.arange(1000, 1000 + count)
    tracemalloc.start()
    try:
        message = kind()
        arrays.set(message, field, values)
        copy = kind.decode(message.encode())
        found = arrays.get(copy, field)
        statistics = tracemalloc.take_snapshot().statistics("filename")
    finally:
        tracemalloc.stop()
    assert (found == values).all()
    assert sum(entry.count for entry in statistics) < count / 10


@pytest.mark.once
def test_a_missing_numpy_is_explained():
    program = """
import sys
sys.modules["numpy"] = None
import protosmith.stream, protosmith.tfrecord
try:
    import protosmith.arrays
except ImportError as error:
    print(error)
"""
    assert "protosmith[numpy]" in python("-c", program)
