"""tensors.json holds TensorFlow's own encodings: see with_tensorflow.py."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import protosmith
from protosmith import tensorflow
from protosmith.tensorflow import (
    DataType,
    Example,
    TensorProto,
    from_example,
    from_numpy,
    to_example,
    to_numpy,
)

from ..support import ROOT, descriptor_set, google_class, ours
from .tensors import DTYPES, FEATURES, STRINGS_AS_CONTENT, values_of

STORED = json.loads(Path(__file__).with_name("tensors.json").read_text("utf-8"))


def same(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tolist() == expected.tolist()
    assert found.flags.writeable


@pytest.mark.parametrize("name", DTYPES)
def test_every_dtype_as_tensorflow_writes_it(name):
    values, stored = values_of(name), STORED["tensors"][name]
    arrays = {
        "matrix": values.reshape(2, 2),
        "kernel": values.reshape(2, 2),
        "scalar": values[:1].reshape(()),
        "padded": values[[0, 1, 1, 1]],
    }
    for form, text in stored.items():
        same(to_numpy(TensorProto.decode(bytes.fromhex(text))), arrays[form])
    assert from_numpy(arrays["matrix"]).encode().hex() == stored["matrix"]
    for array in arrays["scalar"], values[:0], values.reshape(2, 2).T, values[::-2]:
        same(to_numpy(from_numpy(array)), array)


def test_strings():
    same(to_numpy(TensorProto.decode(STRINGS_AS_CONTENT)), values_of("object"))
    assert from_numpy(["é", "a\0"]).string_val == ["é".encode(), b"a\0"]
    assert from_numpy(np.array([b"a"])).string_val == [b"a"]


def test_another_byte_order():
    same(to_numpy(from_numpy(np.array([1, 2], ">i4"))), np.array([1, 2], np.int32))


def tensor(dtype, shape, **fields):
    dims = {"dim": [{"size": size} for size in shape]}
    return TensorProto.from_dict({"dtype": dtype, "tensor_shape": dims, **fields})


def test_no_values_are_zeros():
    same(to_numpy(tensor(DataType.DT_HALF, [2])), np.zeros(2, np.float16))
    assert to_numpy(tensor(DataType.DT_STRING, [2])).tolist() == [b"", b""]


def test_quantized_and_reference_types_hold_plain_numbers():
    same(to_numpy(tensor(DataType.DT_QINT8, [1], int_val=[-3])), np.int8([-3]))
    same(to_numpy(tensor(DataType.DT_INT32_REF, [1], int_val=[3])), np.int32([3]))


@pytest.mark.parametrize(
    "dtype, shape, fields, text",
    [
        (1, [2**40], {"tensor_content": b"1234"}, "tensor_content: has 4 bytes"),
        (1, [2**40], {"float_val": [1]}, "tensor_shape: .* above max_size"),
        (1, [2**62, 2**62], {}, "above max_size"),
        (1, [0, 2**62, 2**62], {}, "too large for an array"),
        (1, [1] * 65, {}, "65 dimensions"),
        (1, [-1], {}, "not fully known"),
        (1, [1], {"float_val": [1, 2]}, "float_val: has 2 values"),
        (4, [2], {"int_val": [1, 256]}, r"int_val\[1\]: 256 is out of range"),
        (8, [1], {"scomplex_val": [1]}, "do not make pairs"),
        (7, [2**40], {"tensor_content": b"\x01a"}, "does not hold the"),
        (20, [], {}, "dtype: numpy has no dtype for DT_RESOURCE"),
        (99, [], {}, "dtype: numpy has no dtype for 99"),
    ],
)
def test_a_tensor_that_makes_no_array(dtype, shape, fields, text):
    with pytest.raises(protosmith.Error, match=f"^TensorProto.*{text}"):
        to_numpy(tensor(dtype, shape, **fields))


def test_a_shape_beyond_memory_is_an_error_whatever_the_limit():
    with pytest.raises(protosmith.Error, match="too large for an array in memory"):
        to_numpy(tensor(1, [2**60]), max_size=2**63)


@pytest.mark.parametrize(
    "array", [np.zeros(1, "M8[s]"), [object()], [1, "a"], np.ma.array([1], mask=True)]
)
def test_an_array_that_makes_no_tensor(array):
    with pytest.raises((TypeError, ValueError), match="no dtype|expected bytes|masked"):
        from_numpy(array)


def test_an_example_is_what_google_builds():
    lists = zip(FEATURES.items(), ["int64_list", "float_list", "bytes_list"])
    feature = {name: {kind: {"value": values}} for (name, values), kind in lists}
    google = google_class(ROOT / "proto", "tensorflow.Example")
    example = to_example(FEATURES)
    assert google.FromString(example.encode()) == google(features={"feature": feature})
    found = from_example(example)
    assert {name: array.tolist() for name, array in found.items()} == FEATURES
    assert [array.dtype for array in found.values()] == [np.int64, np.float32, object]


@pytest.mark.parametrize(
    "value, kind, expected",
    [
        (True, "int64_list", [1]),
        (np.uint8(3), "int64_list", [3]),
        (np.eye(2, dtype=bool), "int64_list", [1, 0, 0, 1]),
        ([[1, 2], [3, 4]], "int64_list", [1, 2, 3, 4]),
        (range(2), "int64_list", [0, 1]),
        (np.int32([]), "int64_list", []),
        (0.1, "float_list", [np.float32(0.1)]),
        ([1, 0.5], "float_list", [1, 0.5]),
        (values_of("bfloat16"), "float_list", [-1.5, 0.5, 4, 0]),
        ("é", "bytes_list", ["é".encode()]),
        (b"a\0", "bytes_list", [b"a\0"]),
        (bytearray(b"ab"), "bytes_list", [b"ab"]),
        (np.array(["a", "b"]), "bytes_list", [b"a", b"b"]),
    ],
)
def test_what_a_feature_is_made_of(value, kind, expected):
    example = Example.decode(to_example({"x": value}).encode())
    assert getattr(example.features.feature["x"], kind).value == expected


def test_a_feature_with_no_kind():
    example = to_example({"none": None, "empty": []})
    assert [f.kind for f in example.features.feature.values()] == [None, None]
    assert [len(array) for array in from_example(example).values()] == [0, 0]
    assert from_example(Example()) == {}


@pytest.mark.parametrize(
    "value", [2**63, [1, 2**64], 1e300, [1e300], 1j, [1, "a"], ["a", 1], {}, [None]]
)
def test_a_value_that_makes_no_feature(value):
    with pytest.raises((TypeError, ValueError), match="^feature 'x': "):
        to_example({"x": value})


def test_a_project_s_own_classes():
    registry = ours(ROOT / "proto")
    Tensor, Own = (
        registry.message(f"tensorflow.{n}") for n in ("TensorProto", "Example")
    )
    made = from_numpy(np.eye(2), cls=Tensor)
    assert type(made) is Tensor
    same(to_numpy(made), np.eye(2))
    assert type(example := to_example({"a": 1}, cls=Own)) is Own
    assert from_example(example)["a"].tolist() == [1]
    with pytest.raises(TypeError, match="expected TensorProto"):
        to_numpy(example)
    with pytest.raises(TypeError, match="expected the class Example"):
        to_example({}, cls=Tensor)


@pytest.mark.once
def test_every_type_of_the_schemas_is_offered():
    files = FileDescriptorSet.FromString(
        descriptor_set(ROOT / "proto").read_bytes()
    ).file
    names = {
        each.name for file in files for each in (*file.message_type, *file.enum_type)
    }
    offered = {name for name in tensorflow.__all__ if name[0].isupper()}
    assert names == offered - {"Batches", "Dense", "Ragged", "RaggedArray"}


@pytest.mark.once
def test_the_classes_need_no_extra_and_the_functions_name_theirs():
    code = "import sys; sys.modules['numpy'] = sys.modules['pyarrow'] = None\n"
    code += (
        "from protosmith import tensorflow; tensorflow.Example(); tensorflow.to_numpy"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "needs numpy; pip install 'protosmith[tensorflow]'" in done.stderr


@pytest.mark.slow
def test_the_constants_of_a_real_graph(corpus):
    from tensorboard.compat.proto.graph_pb2 import GraphDef
    from tensorboard.util.tensor_util import make_ndarray

    data = (corpus / "payloads/tensorflow/taxi.graphdef.pb").read_bytes()
    nodes = zip(tensorflow.GraphDef.decode(data).node, GraphDef.FromString(data).node)
    pairs = [
        [n.attr["value"].tensor for n in pair]
        for pair in nodes
        if pair[0].op == "Const"
    ]
    assert len(pairs) > 100
    for tensor, theirs in pairs:
        np.testing.assert_array_equal(to_numpy(tensor), make_ndarray(theirs))
