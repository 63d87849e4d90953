"""parsing.json holds what `tf.io.parse_example` gives: see parsing.py."""

import itertools
import json
import pickle
import random
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

from protosmith import DecodeError, tfrecord
from protosmith._engine import native
from protosmith.tensorflow import (
    Dense,
    Example,
    Ragged,
    TensorProto,
    _wanted,
    parse_examples,
    to_example,
)
from protosmith.tensorflow._parsing import ExampleParser

from ..differential.inputs import Writer, damaged
from ..support import ROOT, google_class
from .parsing import (
    FEATURES,
    RECORDS,
    STORED,
    described,
    entry,
    example,
    floats,
    ints,
    sized,
    texts,
)

KINDS = "int64", "float", "bytes"
GROUP = b"\x2b\x08\x01\x2c"


def parsed(records, feature):
    return parse_examples(records, {"a": feature})["a"]


def rows_of(ragged):
    return [
        ragged.values[a:b].tolist() for a, b in itertools.pairwise(ragged.row_splits)
    ]


def google():
    return google_class(ROOT / "proto", "tensorflow.Example")


@pytest.mark.parametrize("arguments", FEATURES, ids=ascii)
def test_values_and_refusals_are_those_of_tensorflow(arguments):
    expected = json.loads(STORED.read_text("utf-8"))["parsed"][ascii(arguments)]
    feature = Dense(*arguments) if arguments[1:] else Ragged(*arguments)
    found = {}
    for name, record in RECORDS.items():
        try:
            result = parsed([record], feature)
        except DecodeError:
            continue
        found[name] = described(*([result] if arguments[1:] else result))
    assert found == expected


@pytest.mark.parametrize(
    "record, expected",
    [
        (example(sized(3, sized(1, b"\1"), sized(1, b"\2"))), [1, 2]),
        (example(sized(3, sized(1, b"\1"), b"\x08\2")), [1, 2]),
        (example(ints(1) + ints(2)), [1, 2]),
        (example(ints(1) + floats(1) + ints(2, 3)), [2, 3]),
        (example(ints(1, 2), b""), [9, 9]),
        (sized(1, sized(1, sized(1, b"a"))), [9, 9]),
        (
            sized(1, sized(1, sized(1, b"a"), sized(2, ints(1)), sized(2, ints(2)))),
            [1, 2],
        ),
        (GROUP + example(GROUP + ints(1, 2)), [1, 2]),
    ],
)
def test_where_tensorflow_departs_from_protobuf_a_record_equals_its_message(
    record, expected
):
    found = parsed([record, Example.decode(record)], Dense("int64", 2, 9))
    assert found.tolist() == [expected] * 2


@pytest.mark.parametrize("shape", [(0,), (2, 0)])
def test_a_shape_with_zero_takes_an_empty_list(shape):
    """TensorFlow refuses every record for such a shape, even one that fits."""
    feature = Dense("int64", shape)
    assert parsed([RECORDS["no ints"]] * 3, feature).shape == (3, *shape)
    for name in "no kind", "no floats", "one int":
        with pytest.raises(DecodeError):
            parsed([RECORDS[name]], feature)


def test_one_untidy_record_among_tidy_ones():
    rows = [{"i": [n] * n, "f": [n / 2] * n, "s": ["é" * n] * n} for n in range(5)]
    records = [to_example(row).encode() for row in rows]
    records[2] += GROUP
    kinds = {"i": "int64", "f": "float", "s": "string"}
    found = parse_examples(records, {n: Ragged(kind) for n, kind in kinds.items()})
    assert {n: rows_of(found[n]) for n in found} == {
        n: [row[n] for row in rows] for n in kinds
    }


@pytest.mark.parametrize("count", [100, pytest.param(3000, marks=pytest.mark.slow)])
def test_untidy_and_damaged_records_give_what_upb_decodes(count):
    rng, compared = random.Random(count), 0
    for _ in range(count):
        writer = Writer(rng, rng.choice([0, 0.1]), strangers_in_entries=False)
        record = writer.message(google().DESCRIPTOR, 6)
        try:
            Example.decode(record)
        except DecodeError:
            continue
        features, expected = {}, {}
        for name, feature in google().FromString(record).features.feature.items():
            member = feature.WhichOneof("kind") or "int64_list"
            features[name] = Ragged(member.removesuffix("_list"))
            expected[name] = [list(getattr(feature, member).value)]
        found = parse_examples([record], features)
        assert repr({name: rows_of(found[name]) for name in found}) == repr(expected)
        compared += bool(features)
        broken = damaged(rng, record)
        try:
            parse_examples([broken], features)
        except DecodeError as error:
            assert "in record 0" in str(error)
    assert compared > count // 10


@pytest.mark.slow
def test_real_records(corpus):
    path = corpus / "payloads" / "tensorflow" / "taxi.tfrecord.gz"
    records = list(tfrecord.read(path, bytes))
    kinds = {"fare": "float", "company": "bytes", "trip_start_timestamp": "int64"}
    found = parse_examples(records, {n: Ragged(kind) for n, kind in kinds.items()})
    maps = [google().FromString(record).features.feature for record in records]
    for name, kind in kinds.items():
        expected = [list(getattr(each[name], f"{kind}_list").value) for each in maps]
        assert rows_of(found[name]) == expected


@pytest.mark.parametrize(
    "record, feature, reason",
    [
        (b"", Dense("int64"), "is missing and has no default"),
        (example(floats(1)), Ragged("int64"), "holds float values, not int64 ones"),
        (example(ints()), Ragged("string"), "holds int64 values, not string ones"),
        (example(ints(1, 2)), Dense("int64"), "has 2 values, but its shape holds 1"),
        (example(ints()), Dense("int64", (), 0), "has 0 values, but its shape holds 1"),
        (example(texts(b"\xc3", b"\xa9")), Ragged("string"), "is not valid UTF-8"),
        (example(texts(b"\xed\xa0\x80")), Dense("string"), "is not valid UTF-8"),
        (example(sized(2, sized(1, b"abc"))), Ragged("float"), "is damaged: 3 bytes"),
        (example(sized(3, sized(1, b"\x80"))), Ragged("int64"), "is damaged: the data"),
    ],
)
def test_an_error_names_the_feature_and_the_first_bad_record(record, feature, reason):
    good = example({"int64": ints(1), "float": floats(1)}.get(feature.kind, texts(b"")))
    records = [good, good, record, b"\xff"]
    with pytest.raises(DecodeError, match=f"^feature 'a' {reason}.*, in record 2"):
        parsed(records, feature)
    with pytest.raises(DecodeError, match=", in record 12 of x"):
        ExampleParser({"a": feature}).parse(records, lambda row: f"record 1{row} of x")


def test_every_form_of_record():
    message = to_example({"a": [1, 2]})
    data = message.encode()
    spread = memoryview(bytes(b for byte in data for b in (byte, 0)))[::2]
    forms = [data, bytearray(data), memoryview(b"?" + data)[1:], spread, message]
    forms += [np.bytes_(data), memoryview(b"")]
    assert parsed(iter(forms), Dense("int64", 2, [1, 2])).tolist() == [[1, 2]] * 7
    assert parsed(np.array([data], object), Dense("int64", 2)).tolist() == [[1, 2]]


@pytest.mark.parametrize(
    "records, features, words",
    [
        (b"", {}, "expected a list of records"),
        (Example(), {}, "expected a list of records"),
        ([b"", "text"], {}, "record 1: expected bytes or an Example"),
        ([TensorProto()], {}, "record 0: expected Example"),
        ([], ["a"], "expected a dict"),
        ([], {"a": "int64"}, "feature 'a': expected a Dense or a Ragged"),
        ([], {b"a": Ragged("int64")}, "expected a feature's name"),
    ],
)
def test_wrong_arguments(records, features, words):
    with pytest.raises(TypeError, match=words):
        parse_examples(records, features)


@pytest.mark.parametrize(
    "arguments, error, words",
    [
        (("int32",), ValueError, "kind must be"),
        ((np.int64,), ValueError, "kind must be"),
        (("int64", [None]), TypeError, "a shape of integers"),
        (("int64", [-1]), ValueError, "use Ragged"),
        (("int64", [2**20] * 2, 0), ValueError, "more than a record can hold"),
        (("int64", 2, [1, 2, 3]), ValueError, "default: shape"),
        (("int64", 2, []), ValueError, "default: shape"),
        (("int64", (), 1.5), ValueError, "1.5 does not fit int64"),
        (("int64", (), float("nan")), ValueError, "nan does not fit int64"),
        (("int64", (), 2**63), ValueError, "does not fit int64"),
        (("float", (), 1e40), ValueError, "does not fit float32"),
        (("float", (), "1"), TypeError, "expected float values"),
        (("float", (), 1j), TypeError, "default: "),
        (("bytes", (), 0), TypeError, "expected bytes values"),
        (("string", (), b"\xff"), ValueError, "default: .*utf-8"),
    ],
)
def test_wrong_features(arguments, error, words):
    with pytest.raises(error, match=words):
        Dense(*arguments)


@pytest.mark.parametrize(
    "feature, expected",
    [
        (Dense("int64", (2, 2), True), [[1, 1], [1, 1]]),
        (Dense("int64", (2, 0), []), [[], []]),
        (Dense("float", 2, np.array([np.nan, -np.inf])), [np.nan, -np.inf]),
        (Dense("float", 0, 0), []),
        (Dense("bytes", 2, b"\0"), [b"\0", b"\0"]),
        (Dense("string", (), ""), ""),
        (Dense("string", 2, [b"a\0", "é"]), ["a\0", "é"]),
    ],
)
def test_defaults(feature, expected):
    for each in feature, pickle.loads(pickle.dumps(feature)):
        assert repr(parsed([b""] * 2, each).tolist()) == repr([expected] * 2)


def test_features_are_values():
    default = np.array([1, 2])
    feature = Dense("int64", [2], default)
    default[0] = 5
    assert {feature} == {Dense("int64", 2, (1, 2))}
    with pytest.raises(AttributeError):
        feature.default = 0


def test_no_records_and_no_features():
    assert parse_examples([b""], {}) == {}
    assert described(parsed([], Dense("float", (2, 3)))) == "float32[0, 2, 3]=[]"
    assert described(*parsed([], Ragged("string"))) == "object[0]=[] int64[1]=[0]"


def test_floats_keep_every_bit():
    bits = bytes.fromhex("0100807f 0100c0ff 01000000")
    found = parsed([example(sized(2, sized(1, bits)))], Dense("float", 3))
    assert found.tobytes() == bits


def test_many_names_that_are_alike():
    names = ["", "é", "a\0", *("n" * n for n in range(1, 140)), *map(str, range(300))]
    record = to_example({name: n for n, name in enumerate(names)})
    found = parse_examples([record], dict.fromkeys(names[::-2], Dense("int64")))
    assert [(name, a.item()) for name, a in found.items()] == [
        (name, names.index(name)) for name in names[::-2]
    ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("is_dense", [False, True])
def test_arrays_are_writable_and_share_nothing(kind, is_dense):
    value = {"int64": 1, "float": 1.0, "bytes": b"1"}[kind]
    record = bytearray(to_example({"a": value}).encode())
    feature = Dense(kind, (), value) if is_dense else Ragged(kind)
    results = [parsed([record, b""], feature) for _ in "ab"]
    first, second = ([each] if is_dense else each for each in results)
    before = described(*second)
    record.clear()
    for array in first:
        assert array.flags.aligned and array.flags.c_contiguous
        array.fill(7)
    assert described(*second) == before


@pytest.mark.parametrize(
    "kind, feature",
    [("bytes", texts(bytes(10**6))), ("float", sized(2, sized(1, bytes(10**6))))],
    ids=["bytes", "float"],
)
def test_a_large_feature_is_copied_once_or_not_at_all(kind, feature):
    records = [sized(1, entry(feature), entry(ints(1), b"b"))] * 2
    for name, asked, most in ("b", "int64", 10**5), ("a", kind, 22 * 10**5):
        tracemalloc.start()
        try:
            parse_examples(records, {name: Ragged(asked)})
            assert tracemalloc.get_traced_memory()[1] < most
        finally:
            tracemalloc.stop()


def test_parsing_keeps_no_reference():
    text = example(texts(b"abc"))
    view, parser = memoryview(text), ExampleParser({"a": Dense("string")})
    before = sys.getrefcount(text), sys.getrefcount(view)
    values = parser.parse([text, view])["a"]
    assert (sys.getrefcount(text), sys.getrefcount(view)) == before
    value, fresh = values[0], object()
    del values
    assert sys.getrefcount(value) == sys.getrefcount(fresh)
    view.release()


@pytest.mark.skipif(not native, reason="is about the native engine")
def test_usual_records_never_reach_python(monkeypatch):
    monkeypatch.delattr(_wanted, "_read")
    names = "no kind", "unpacked ints", "merged", "value before key", "unknown field"
    records = [RECORDS[name] for name in names] * 1000
    expected = [[], [1, 300], [2, 3], [1], [1]] * 1000
    assert rows_of(parsed(records, Ragged("int64"))) == expected


def run_without(module, code):
    start = f"import sys; sys.modules[{module!r}] = None\n"
    start += "from protosmith.tensorflow import Dense, parse_examples\n"
    command = [sys.executable, "-c", start + code]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.once
def test_numpy_is_all_that_it_needs():
    code = "print(parse_examples([b''], {'a': Dense('int64', default=3)})['a'])"
    assert run_without("pyarrow", code).stdout == "[3]\n"
    error = run_without("numpy", code).stderr
    assert "Dense needs numpy; pip install 'protosmith[numpy]'" in error
