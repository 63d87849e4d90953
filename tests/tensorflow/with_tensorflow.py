"""Writes tensors.json with TensorFlow's own encoders, and has TensorFlow read ours.

TensorFlow is no dependency of the tests. In an environment that has it:

    python -m tests.tensorflow.with_tensorflow
"""

import json
from pathlib import Path

import ml_dtypes
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

from protosmith.tensorflow import from_numpy, to_example

from .tensors import DTYPES, FEATURES, STRINGS_AS_CONTENT, values_of


def check_ours(array):
    data = from_numpy(array).encode()
    theirs = tf.make_ndarray(TensorProto.FromString(data))
    assert (theirs.dtype, theirs.tolist()) == (array.dtype, array.tolist()), array.dtype


def encodings(array):
    made = {
        "matrix": tf.make_tensor_proto(array.reshape(2, 2)),
        "scalar": tf.make_tensor_proto(array[:1].reshape(())),
        "padded": tf.make_tensor_proto(array[:2], shape=[4]),
    }
    found = {name: proto.SerializeToString().hex() for name, proto in made.items()}
    if array.dtype.name not in vars(ml_dtypes):
        # The C++ encoder, which uses tensor_content for more dtypes.
        found["kernel"] = tf.io.serialize_tensor(array.reshape(2, 2)).numpy().hex()
    return found


def main():
    arrays = {name: values_of(name) for name in DTYPES}
    for array in arrays.values():
        for shaped in array.reshape(2, 2), array[:1].reshape(()), array[:0]:
            check_ours(shaped)
    strings = tf.io.parse_tensor(STRINGS_AS_CONTENT, tf.string).numpy()
    assert strings.tolist() == arrays["object"].tolist()
    kinds = {"id": tf.int64, "fare": tf.float32, "name": tf.string}
    spec = {name: tf.io.RaggedFeature(kind) for name, kind in kinds.items()}
    parsed = tf.io.parse_single_example(to_example(FEATURES).encode(), spec)
    assert {name: parsed[name].numpy().tolist() for name in kinds} == FEATURES
    stored = {
        "tensorflow": tf.__version__,
        "tensors": {name: encodings(array) for name, array in arrays.items()},
    }
    text = json.dumps(stored, indent=2) + "\n"
    Path(__file__).with_name("tensors.json").write_text(text, "utf-8")


if __name__ == "__main__":
    main()
