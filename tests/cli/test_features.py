import re

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from protosmith import tfrecord
from protosmith.tensorflow import Example, SequenceExample, read_examples, to_example
from protosmith_generator._cli.data import features

from .helpers import run


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(features, "_ROWS_AT_ONCE", 2)


def convert(line, status=0, **options):
    result = run("convert", *line.split(), **options)
    assert result.exit_code == status, result.output
    return result


def store(*rows, **options):
    examples = [to_example(row) for row in rows]
    tfrecord.write("a.tfrecord", examples, **options)
    return examples


def there_and_back(source, cls=Example):
    both = f"--features --type {cls.__name__}"
    convert(f"{source} {both} --to parquet -o a.parquet")
    convert(f"a.parquet {both} --to tfrecord -o b.tfrecord")
    return list(tfrecord.read("b.tfrecord", cls))


def test_a_round_trip_of_shards_with_late_features():
    rows = [{"n": n, "gap": None, "never": None} for n in range(7)]
    rows[6] |= {"gap": 0.5, "late": [b"\xff", b""], "a.b": 1, "__index_level_0__": 2}
    store(*rows, shards=3)
    assert there_and_back("a.tfrecord@3") == [*tfrecord.read("a.tfrecord@3", Example)]
    expected = read_examples("a.tfrecord@3", infer_from=None).read_all()
    assert pq.read_table("a.parquet") == expected


def test_a_round_trip_of_feature_lists():
    steps = {"s": {"feature": [{"int64_list": {"value": [1]}}, {}]}, "none": {}}
    examples = [
        SequenceExample(context=to_example({"s": "a"}).features),
        SequenceExample(feature_lists={"feature_list": steps}),
    ]
    tfrecord.write("a.tfrecord", examples)
    assert there_and_back("a.tfrecord", SequenceExample) == examples
    assert (
        "--type SequenceExample" in convert("a.parquet --features --to jsonl", 2).output
    )
    assert (
        "would lose field 2" in convert("a.tfrecord --features --to parquet", 2).output
    )


def test_no_records_and_standard_input():
    store()
    assert there_and_back("a.tfrecord") == []
    text = "".join(f"{to_example({name: 1}).to_json()}\n" for name in "abcd")
    convert("- --from jsonl --features --to parquet --limit 3 -o a.parquet", input=text)
    assert pq.read_table("a.parquet").column_names == ["a", "b", "c"]


def test_select_names_features():
    store({"a": 1, "b": 2, "c": 3}, {"a": 4, "c": "text"})
    convert("a.tfrecord --features --select b,a --to parquet -o a.parquet")
    assert [*pq.read_table("a.parquet").to_pydict().items()] == [
        ("b", [[2], None]),
        ("a", [[1], [4]]),
    ]
    found = convert("a.parquet --features --select a --to jsonl").stdout.splitlines()
    assert [*map(Example.from_json, found)] == [to_example({"a": n}) for n in (1, 4)]
    for source in "a.parquet", "a.tfrecord":
        assert (
            "'z'" in convert(f"{source} --features --select z --to parquet", 2).output
        )


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([{"a": 1}, {}, {}, {"a": 0.5}], "a.tfrecord: feature 'a' holds float .* 3"),
        ([{"a": 1}, {"a": 0.5}], "a.tfrecord: feature 'a' holds float .* 1"),
        ([{"a": 1}, {}, {"a": None}], "'a' is missing .* --ignore-unknown"),
        ([{}], "no features"),
    ],
)
def test_what_no_table_holds(tmp_path, rows, reason):
    store(*rows)
    output = convert("a.tfrecord --features --to parquet -o a.parquet", 2).output
    assert re.search(reason, output), output
    assert not (tmp_path / "a.parquet").exists()


def test_a_data_set_of_another_tool():
    table = pa.table({"day": ["x", "x", "y"], "n": [[1], [None], [3]]})
    pq.write_to_dataset(table, "set", ["day"])
    assert "column 'n', in row 1" in convert("set --features --to jsonl", 2).output
    convert("set --features --skip-damaged --to tfrecord -o b.tfrecord")
    assert list(tfrecord.read("b.tfrecord", Example)) == [
        to_example({"day": day, "n": n}) for day, n in (("x", 1), ("y", 3))
    ]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("a.tfrecord --features --to jsonl", "needs --to parquet"),
        ("a.tfrecord --features --to parquet --type Event", "not tensorflow.Event"),
        ("a.tfrecord --features --to parquet --enum-names", "does not go with"),
        ("a.tfrecord --to parquet", "Missing option '--type'"),
        ("times.parquet --features --to csv", "cannot hold"),
        ("times.parquet --features --to jsonl", "times.parquet: column 't': "),
        ("times.parquet --type Example --to jsonl", "pass --features"),
        ("plain.parquet --features --to jsonl", "written without --features"),
    ],
)
def test_misuse(line, reason):
    store({"a": 1})
    pq.write_table(pa.table({"t": pa.array([0], pa.date32())}), "times.parquet")
    convert("a.tfrecord --type Example --to parquet -o plain.parquet")
    assert reason in convert(line, 2).output
