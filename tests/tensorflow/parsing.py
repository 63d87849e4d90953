"""Records and features to parse. Run where TensorFlow is, this writes parsing.json.

python tests/tensorflow/parsing.py
"""

import json
import struct
from pathlib import Path

STORED = Path(__file__).with_name("parsing.json")


def varint(number):
    number &= 2**64 - 1
    rest = number >> 7
    return bytes([number & 127 | 128]) + varint(rest) if rest else bytes([number])


def sized(number, *parts):
    content = b"".join(parts)
    return varint(number << 3 | 2) + varint(len(content)) + content


def texts(*values):
    return sized(1, *(sized(1, value) for value in values))


def floats(*values):
    return sized(2, sized(1, struct.pack(f"<{len(values)}f", *values)))


def ints(*values):
    return sized(3, sized(1, *map(varint, values)))


def entry(feature, name=b"a"):
    return sized(1, sized(1, name), sized(2, feature))


def example(*features):
    return sized(1, *map(entry, features))


RECORDS = {
    "empty": b"",
    "no features": example(),
    "another name": sized(1, entry(ints(1), b"b")),
    "no kind": example(b""),
    "no ints": example(sized(3)),
    "no ints, packed": example(ints()),
    "no floats": example(sized(2)),
    "no bytes": example(sized(1)),
    "one int": example(ints(7)),
    "two ints": example(ints(-(2**63), 2**63 - 1)),
    "four ints": example(ints(1, -2, 300, 2**40)),
    "one float": example(floats(0.1)),
    "two floats": example(floats(-0.0, float("inf"))),
    "one text": example(texts("é".encode())),
    "zeros at the end": example(texts(b"a\0\0", b"")),
    "a long text": example(texts(b"x" * 130)),
    "unpacked ints": example(sized(3, b"\x08\x01\x08\xac\x02")),
    "unpacked floats": example(sized(2, struct.pack("<BfBf", 13, 1.5, 13, -2))),
    "repeated key": example(ints(1), ints(2)),
    "repeated key, another kind": example(floats(1), ints(2)),
    "repeated key, then empty": example(ints(1), ints()),
    "repeated key, first no kind": example(b"", ints(2)),
    "merged": example(ints(1)) + example(ints(2, 3)),
    "merged with another name": example(ints(1)) + sized(1, entry(ints(2), b"b")),
    "value before key": sized(1, sized(1, sized(2, ints(1)), sized(1, b"a"))),
    "unknown field": example(ints(1)) + b"\x28\x01",
    "feature lists": example(ints(1)) + sized(2, entry(sized(1, ints(2)))),
    "damage in another feature": sized(1, entry(b"\xff", b"b"), entry(ints(1))),
    "cut short": example(ints(1))[:-1],
}
# The arguments of Dense, or with a kind alone those of Ragged.
FEATURES = [
    ("int64",),
    ("float",),
    ("bytes",),
    ("int64", (), None),
    ("int64", (), -9),
    ("int64", (), [9]),
    ("int64", (1,), 9),
    ("int64", (2,), [8, 9]),
    ("int64", (2, 2), [1, 2, 3, 4]),
    ("int64", (2, 1), [[8], [9]]),
    ("float", (), 0.1),
    ("float", (2,), [1, 2]),
    ("bytes", (), "é"),
    ("bytes", (2,), [b"\0", b""]),
]


def described(*arrays):
    return " ".join(f"{a.dtype}{list(a.shape)}={a.ravel().tolist()}" for a in arrays)


def main():
    import tensorflow as tf

    dtypes = {"int64": tf.int64, "float": tf.float32, "bytes": tf.string}

    def parsed(record, kind, *more):
        if not more:
            feature = tf.io.RaggedFeature(dtypes[kind], row_splits_dtype=tf.int64)
            found = tf.io.parse_example([record], {"a": feature})["a"]
            return described(found.values.numpy(), found.row_splits.numpy())
        feature = tf.io.FixedLenFeature(more[0], dtypes[kind], more[1])
        return described(tf.io.parse_example([record], {"a": feature})["a"].numpy())

    # What TensorFlow refuses is left out.
    stored = {}
    for feature in FEATURES:
        results = stored[ascii(feature)] = {}
        for name, record in RECORDS.items():
            try:
                results[name] = parsed(record, *feature)
            except tf.errors.InvalidArgumentError:
                pass
    text = json.dumps({"tensorflow": tf.__version__, "parsed": stored}, indent=2)
    STORED.write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
