import io
import random

import pyarrow as pa
import pytest

from protosmith import DecodeError, Error, tfrecord
from protosmith.tensorflow import SequenceExample, read_examples, to_example

from ..arrow.samples import rows_of
from ..differential.inputs import Writer, damaged
from ..support import ROOT, google_class, ours

SEQUENCES = "##SEQUENCE##"


def google():
    return google_class(ROOT / "proto", "tensorflow.SequenceExample")


def file_of(*rows):
    file = io.BytesIO()
    tfrecord.write(
        file, [to_example(row) if type(row) is dict else row for row in rows]
    )
    return file.getvalue()


def columns(data, **options):
    table = read_examples(data, **options).read_all()
    table.validate(full=True)
    return table.to_pydict()


def through_google(records, schema):
    def values(feature):
        kind = feature.WhichOneof("kind")
        return kind and list(getattr(feature, kind).value)

    rows = []
    for message in map(google().FromString, records):
        lists = message.feature_lists.feature_list
        row = {name: values(f) for name, f in message.context.feature.items()}
        row[SEQUENCES] = {n: [*map(values, lists[n].feature)] for n in lists}
        assert set(row) <= {*schema.names, SEQUENCES}
        assert all(schema.field(SEQUENCES).type.field(name) for name in lists)
        rows.append(row)
    return pa.Table.from_pylist(rows, schema)


def test_a_list_column_for_each_feature_with_null_for_none():
    data = file_of(
        {"n": [1, 2], "f": 0.5}, {"b": "x", "n": None}, {}, {"f": None, "z": []}
    )
    table = read_examples(data).read_all()
    items = pa.binary(), pa.float32(), pa.int64(), pa.null()
    assert table.schema == pa.schema(zip("bfnz", map(pa.list_, items)))
    assert table.to_pydict() == {
        "b": [None, [b"x"], None, None],
        "f": [[0.5], None, None, None],
        "n": [[1, 2], None, None, None],
        "z": [None] * 4,
    }
    assert columns(data, batch_size=1) == table.to_pydict()


def test_an_empty_file_has_no_columns():
    assert read_examples(b"").read_all().shape == (0, 0)


def test_feature_lists_are_a_struct_of_lists_of_lists():
    steps = [{"int64_list": {"value": [1]}}, {}, {"int64_list": {}}]
    sequence = SequenceExample.from_dict(
        {
            "context": {"feature": {"x": {"float_list": {"value": [2]}}}},
            "feature_lists": {"feature_list": {"x": {"feature": steps}, "y": {}}},
        }
    )
    data = file_of(sequence, {})
    lists = [{"x": [[1], None, []], "y": []}, {"x": None, "y": None}]
    assert columns(data) == {"x": [[2], None], SEQUENCES: lists}
    assert columns(data, features=["y"]) == {SEQUENCES: [{"y": []}, {"y": None}]}
    assert list(columns(data, features={SEQUENCES: {"x": "int64"}})) == [SEQUENCES]
    own = ours(ROOT / "proto").message("tensorflow.SequenceExample")
    assert columns(data, cls=own) == columns(data)


def test_features_choose_the_columns_and_their_kinds():
    data = file_of({"a": 1, "b": "é", "c": 1}, {"c": 0.5})
    assert list(columns(data, features=["b", "a"])) == ["b", "a"]
    reader = read_examples(data, features={"b": "string", "never": "float"})
    assert reader.schema.types == [pa.list_(pa.string()), pa.list_(pa.float32())]
    assert reader.read_all().to_pydict() == {"b": [["é"], None], "never": [None, None]}
    with pytest.raises(DecodeError, match="'b' is not valid UTF-8, in record 1"):
        columns(file_of({"b": "a"}, {"b": b"\xff"}), features={"b": "string"})


@pytest.mark.parametrize("features", ["a", [1], {"a": "int32"}, {SEQUENCES: ["a"]}])
def test_wrong_features_are_refused(features):
    with pytest.raises((TypeError, ValueError), match="name|kind"):
        read_examples(b"", features=features)


def test_a_late_feature_is_an_error_until_it_is_looked_for():
    data, few = file_of({"a": 1}, {"a": 2}, {}, {"late": 3}), {"batch_size": 2}
    with pytest.raises(DecodeError, match="'late' first has .*infer_from.* record 3"):
        columns(data, infer_from=2, **few)
    expected = [None, None, None, [3]]
    assert columns(data, infer_from=None, **few)["late"] == expected
    assert (
        columns(data, infer_from=1, features={"late": "int64"}, **few)["late"]
        == expected
    )
    with pytest.raises(ValueError, match="reads twice"):
        read_examples(io.BytesIO(data), infer_from=None)


@pytest.mark.parametrize("infer_from", [1, None])
@pytest.mark.parametrize("batch_size", [1, 2, 10])
def test_a_change_of_kind_is_an_error(batch_size, infer_from):
    data = file_of({"a": 1}, {}, {"a": 0.5}, {"a": 1})
    text = "feature 'a' holds float values, but its column int64 ones, in record 2"
    with pytest.raises(DecodeError, match=text):
        columns(data, batch_size=batch_size, infer_from=infer_from)


@pytest.mark.parametrize("infer_from", [9, None])
def test_damage_is_reported_once(infer_from):
    data, errors = file_of({"a": 1}, b"\x0a", {"a": 2}, {"a": 3})[:-1], []
    found = columns(data, on_damage=errors.append, infer_from=infer_from)
    assert found == {"a": [[1], [2]]} and len(errors) == 2
    reader = read_examples(data, infer_from=infer_from)
    assert len(reader.read_next_batch()) == 1
    with pytest.raises(DecodeError, match="in record 1"):
        reader.read_next_batch()


@pytest.mark.slow
def test_too_many_features_are_refused():
    data = file_of(*({f"{row} {n}": None for n in range(5001)} for row in range(2)))
    with pytest.raises(Error, match="more than 10000 features"):
        read_examples(data)
    assert columns(data, features=["1 7"]) == {"1 7": [None, None]}


@pytest.mark.parametrize("count", [60, pytest.param(2000, marks=pytest.mark.slow)])
def test_untidy_and_damaged_records_give_what_decoding_does(count):
    rng, compared = random.Random(count), 0
    for _ in range(count):
        writer = Writer(rng, rng.choice([0, 0.1]), strangers_in_entries=False)
        record = writer.message(google().DESCRIPTOR, 6)
        record = damaged(rng, record) if rng.random() < 0.2 else record
        try:
            tidy = SequenceExample.decode(record).encode()
        except DecodeError:
            with pytest.raises(DecodeError, match="in record 0"):
                columns(file_of(record))
            continue
        try:
            table = read_examples(file_of(record)).read_all()
        except DecodeError as error:
            assert "but its column" in str(error)
            continue
        if table.num_columns:
            assert rows_of(table) == rows_of(through_google([tidy], table.schema))
            compared += 1
    assert compared > count // 10


@pytest.mark.slow
@pytest.mark.parametrize("name", ["taxi.tfrecord.gz", "taxi_sequence.tfrecord.gz"])
def test_real_files(corpus, name):
    path = corpus / "payloads" / "tensorflow" / name
    table = read_examples(path, batch_size=700).read_all()
    assert table == through_google(tfrecord.read(path, bytes), table.schema)
