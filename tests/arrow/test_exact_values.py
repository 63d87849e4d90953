"""Whatever holds them, values reach an example, a tensor or a field whole, or not at all."""

import array
import collections
import ctypes
import enum
import io
import random
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from protosmith import Error, arrays, tfrecord
from protosmith.tensorflow import (
    Example,
    TensorProto,
    from_example,
    from_numpy,
    read_examples,
    to_example,
    to_numpy,
)

from ..tensorflow.tensors import DTYPES, values_of

ID, WIDE_ID, IMAGE = 2**24 + 1, 2**53 + 1, b"\x89PNG\0"
Label = enum.IntEnum("Label", {"cat": WIDE_ID})


class Index:
    def __index__(self):
        return WIDE_ID


def stored(value):
    return from_example(Example.decode(to_example({"x": value}).encode()))["x"]


def as_tensor(value):
    return to_numpy(TensorProto.decode(from_numpy(value).encode()))


@pytest.mark.parametrize(
    "value",
    [
        pa.array([WIDE_ID])[0],
        pa.array([[WIDE_ID]])[0],
        pa.array([[WIDE_ID]]),
        pa.chunked_array([[WIDE_ID]]),
        list(pa.array([WIDE_ID])),
        pd.Series([WIDE_ID], dtype="Int64"),
        pd.Series([[WIDE_ID]]),
        pl.Series([WIDE_ID]),
        [np.array(WIDE_ID)],
        [[np.uint64(WIDE_ID)]],
        np.array([[WIDE_ID]], object),
        collections.deque([WIDE_ID]),
        array.array("q", [WIDE_ID]),
        memoryview(array.array("q", [WIDE_ID])),
        Label.cat,
        [Index()],
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_integer_stays_one(value):
    for found in stored(value), as_tensor(value).ravel():
        assert found.dtype.kind in "iu" and found.tolist() == [WIDE_ID]


def test_signed_beside_unsigned():
    value = [np.uint64([WIDE_ID]), np.int8([-1])]
    assert stored(value).tolist() == [WIDE_ID, -1]
    assert as_tensor(value).tolist() == [[WIDE_ID], [-1]]
    assert as_tensor([2**64 - 1, 1]).tolist() == [2**64 - 1, 1]


@pytest.mark.parametrize(
    "value",
    [
        bytearray(IMAGE),
        io.BytesIO(IMAGE).getbuffer(),
        memoryview(IMAGE),
        np.bytes_(IMAGE),
        pa.py_buffer(IMAGE),
        pa.scalar(IMAGE),
        (ctypes.c_char * len(IMAGE))(*IMAGE),
    ],
    ids=lambda value: type(value).__name__,
)
def test_bytes_stay_bytes(value):
    assert stored(value).tolist() == [IMAGE] and as_tensor(value).item() == IMAGE
    assert stored([[value], ["a"]]).tolist() == [IMAGE, b"a"]
    with pytest.raises(TypeError, match="int_val: expected real numbers, got text or"):
        arrays.set(TensorProto(), "int_val", value)


@pytest.mark.parametrize(
    "value",
    [
        [WIDE_ID, 0.5],
        [np.int64(WIDE_ID), np.float32(0.5)],
        [[WIDE_ID], [0.5]],
        [np.array([WIDE_ID]), np.array([0.5])],
        np.array([WIDE_ID, 0.5], object),
        [-1, 2**63 + 1],
        [10**400, 0.5],
        pa.array([WIDE_ID, None]),
        pa.array([[WIDE_ID, None]])[0],
        pd.Series([WIDE_ID, None], dtype="Int64"),
        pd.array([WIDE_ID, None], "Int64"),
        pd.array([WIDE_ID, None], "int64[pyarrow]"),
        pd.Categorical([WIDE_ID, None]),
        pd.Series([1, None], dtype="category"),
        pa.chunked_array([[WIDE_ID, None]]),
        pl.Series([{"id": WIDE_ID, "fare": 0.5}]),
        pl.Series([WIDE_ID, None]),
        pd.DataFrame({"id": [WIDE_ID], "fare": [0.5]}),
        pl.DataFrame({"id": [WIDE_ID], "fare": [0.5]}),
        pa.table({"id": [WIDE_ID], "fare": [0.5]}),
        [np.ma.array([1], mask=True)],
        [1, np.timedelta64(1, "ns")],
        [np.array([1], "M8[ns]"), [1]],
        [b"a", np.array(1)],
        Decimal(WIDE_ID),
        [Fraction(WIDE_ID)],
        Decimal("1e400"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_would_change_is_refused(value):
    message = TensorProto(double_val=[1])
    for convert in stored, as_tensor, lambda v: arrays.set(message, "double_val", v):
        with pytest.raises((TypeError, ValueError)):
            convert(value)
    assert message.double_val == [1]


def test_an_integer_beside_floats_must_fit_the_width_that_is_stored():
    with pytest.raises(ValueError, match=f"'x': {ID} does not fit float32 exactly"):
        stored([ID, 0.5])
    assert as_tensor([ID, 0.5]).tolist() == [ID, 0.5]
    assert stored([2**70, True, 0.5]).tolist() == [2**70, 1, 0.5]
    assert stored([Decimal("0.1"), Decimal(2)]).tolist() == [np.float32(0.1), 2]
    assert stored(pd.DataFrame({"a": [1, 2], "b": [0.5, 4]})).tolist() == [1, 0.5, 2, 4]
    assert np.isnan(as_tensor(pd.Series([np.nan], dtype="float32"))).all()


def test_a_list_that_holds_itself():
    value = []
    value.append(value)
    with pytest.raises(ValueError, match="more than 64 dimensions"):
        stored(value)


def test_values_in_another_dtypes_field_are_not_read_as_zeros():
    with pytest.raises(Error, match="double_val: has values, .* belong in float_val"):
        to_numpy(TensorProto(dtype=1, double_val=[1.5]))


def random_leaf(rng, kind):
    """A value, and the same in one of the forms that it may come in."""
    if kind == "bytes":
        value = rng.randbytes(rng.randrange(3)) + b"\0" * rng.randrange(2)
        return value, rng.choice([bytes, bytearray, memoryview, pa.scalar])(value)
    if kind == "float":
        value = float(np.float32(rng.uniform(-9, 9)))
        return value, rng.choice([float, np.float32, np.array, pa.scalar])(value)
    value = rng.choice([1, -1]) * (
        2 ** rng.choice([0, 7, 24, 53, 62]) + rng.randrange(2)
    )
    forms = [int, np.int64, np.array, pa.scalar] + [np.uint64] * (value >= 0)
    return value, rng.choice(forms)(value)


def random_value(rng, kinds, shape):
    if not shape:
        value, held = random_leaf(rng, rng.choice(kinds))
        return [value], held
    rows = [random_value(rng, kinds, shape[1:]) for _ in range(shape[0])]
    holder = rng.choice(
        [list, tuple, collections.deque, lambda r: np.fromiter(r, object)]
    )
    return [v for values, _ in rows for v in values], holder([held for _, held in rows])


@pytest.mark.parametrize("convert", [stored, as_tensor])
def test_random_values_come_back_equal_or_are_refused(convert):
    rng = random.Random(1)
    for _ in range(1000):
        kinds = rng.choices(["bytes", "float", "int", "int"], k=2)
        shape = [rng.randint(1, 3) for _ in range(rng.randrange(3))]
        values, held = random_value(rng, kinds, shape)
        types = set(map(type, values))
        try:
            found = convert(held)
        except (TypeError, ValueError):
            assert len(types) > 1
            continue
        assert found.ravel().tolist() == values
        assert len(types) > 1 or type(found.ravel().tolist()[0]) in types
        assert convert is stored or list(found.shape) == shape


@pytest.mark.parametrize("name", sorted(set(DTYPES) - {"object"}))
def test_random_tensors_keep_their_bits_through_each_format(name):
    rng, dtype = np.random.default_rng(1), values_of(name).dtype
    for shape in (), (1,), (0, 2), (3, 2):
        values = np.asarray(rng.choice(values_of(name), shape), dtype)
        if dtype.kind in "iu":
            values = np.frombuffer(rng.bytes(values.nbytes), dtype).reshape(shape)
        tensor = from_numpy(values)
        for twin in (
            TensorProto.decode(tensor.encode()),
            TensorProto.from_json(tensor.to_json()),
            TensorProto.from_text(tensor.to_text()),
        ):
            found = to_numpy(twin)
            assert (found.dtype, found.shape) == (dtype, shape)
            assert found.tobytes() == values.tobytes()


def test_random_examples_come_back_from_a_file():
    rng, kinds = random.Random(1), ["bytes", "float", "int"]
    rows = [
        {k: random_value(rng, [k], [rng.randint(1, 3)]) for k in kinds}
        for _ in range(99)
    ]
    file = io.BytesIO()
    tfrecord.write(file, (to_example({k: row[k][1] for k in row}) for row in rows))
    found = read_examples(file.getvalue()).read_all().to_pylist()
    assert found == [{k: row[k][0] for k in row} for row in rows]


def test_a_column_of_text_keeps_the_zeros_at_its_ends():
    for make in pl.Series, pd.Series, pa.array:
        assert stored(make(["a\0"])).tolist() == [b"a\0"]
