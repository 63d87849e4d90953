import io
import math
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from protosmith import tfrecord
from protosmith.tensorflow import read_examples, to_example, write_examples

from ..support import ROOT, google_class

SEQUENCES = "##SEQUENCE##"


def google(name="Example"):
    return google_class(ROOT / "proto", f"tensorflow.{name}")


def written(table, **options):
    count = write_examples(file := io.BytesIO(), table, **options)
    records = list(tfrecord.read(file.getvalue(), bytes))
    assert len(records) == count
    return records


def values_in(feature):
    kind = feature.WhichOneof("kind")
    return kind and (kind.removesuffix("_list"), list(getattr(feature, kind).value))


def rows(table):
    examples = map(google().FromString, written(table))
    return [{k: values_in(v) for k, v in e.features.feature.items()} for e in examples]


def as_to_example(table):
    present = ({k: v for k, v in r.items() if v is not None} for r in table.to_pylist())
    return [google().FromString(to_example(row).encode()) for row in present]


COLUMNS = [
    pa.array([True, None, False]),
    pa.array([-128, None, 0], pa.int8()),
    pa.array([2**63 - 1, None, 0], pa.uint64()),
    pa.array([-(2**63), None, 300]),
    pa.array(np.array([0.5, -0.0, np.inf], np.float16)),
    pa.array([0.1, None, -math.inf]),
    pa.array([Decimal("0.10"), None, Decimal("16777216.00")]),
    *(pa.array(["é\0", None, ""], t) for t in ("string", "large_string")),
    pa.array(["more than twelve bytes", None, ""], pa.string_view()),
    pa.array([b"\xff\0", None, b"ab"], pa.binary(2)),
    pa.array(['"a"', None, "1"], pa.json_()),
    pa.array([1, None, 0], pa.int8()).view(pa.bool8()),
    pa.array(["a", None, "a"]).dictionary_encode(),
    pa.array([7, None, 7]).dictionary_encode(null_encoding="encode"),
    pa.RunEndEncodedArray.from_arrays([2, 3], [1.5, None]),
    *(
        encode(values)
        for values in (
            pa.array(["more than twelve bytes", None, "b"], pa.string_view()),
            pa.array([b"\xff", None, b""], pa.binary_view()),
            pa.array(["a", None, "b"]).dictionary_encode(),
            pa.array([["a"], None, ["b", "c"]], pa.list_(pa.string_view())),
        )
        for encode in (
            lambda values: pa.RunEndEncodedArray.from_arrays([2, 3, 6], values)[1:4],
            lambda values: pa.DictionaryArray.from_arrays([2, None, 0], values),
        )
    ),
    pa.ListArray.from_arrays(
        [0, 1, 3, 4],
        pa.RunEndEncodedArray.from_arrays([2, 4], pa.array("ab", pa.string_view())),
    ),
    pa.array([[[[1], [2]], [[3], [4]]], None, [[[5, 6]]]]),
    pa.nulls(3),
    pa.array([[], None, []]),
    *(
        pa.array([[1, 2], None, [3, 4]], held(pa.int32()))
        for held in (pa.list_, pa.large_list, pa.list_view, pa.large_list_view)
    ),
    pa.array([[1, 2], None, [3, 4]], pa.list_(pa.uint8(), 2)),
    pa.array([[[1, 2], [3, 4]], None, [[5], [6], [7]]]),
    pa.array([["a", "b"], None, ["a"]], pa.list_(pa.dictionary(pa.int8(), pa.utf8()))),
    pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(12.0).reshape(3, 2, 2)),
    # Under a null list lie values that would be refused.
    pa.ListArray.from_arrays(
        [0, 1, 3, 4], [1.0, None, 1e300, 2.0], mask=pa.array([False, True, False])
    ),
]


@pytest.mark.parametrize("column", COLUMNS, ids=lambda column: str(column.type))
def test_a_cell_is_what_to_example_makes_of_it(column):
    whole = pa.table({"x": column, "n": [1, 2, 3]})
    for table in whole, whole[1:], whole[2:], whole[:0]:
        assert [*map(google().FromString, written(table))] == as_to_example(table)


def test_lists_are_flattened_only_where_numpy_finds_a_shape():
    chance, refused = random.Random(0), 0

    def nested(shape):
        if not shape:
            return chance.randrange(99)
        # Another shape of as many values.
        inner = shape[:0:-1] if chance.random() < 0.2 else shape[1:]
        return [nested(chance.choice([inner, shape[1:]])) for _ in range(shape[0])]

    for _ in range(150):
        cell = nested(chance.choices([1, 2, 3], k=chance.choice([3, 4])))
        table = pa.table({"x": [None, cell]})
        try:
            expected = np.array(cell).ravel().tolist()
        except ValueError:
            refused += 1
            with pytest.raises(ValueError, match="column 'x', in row 1: holds lists"):
                rows(table)
        else:
            assert rows(table) == [{}, {"x": ("int64", expected)}]
    assert 10 < refused < 140


def test_a_null_is_no_feature_and_an_empty_list_keeps_its_kind():
    table = pa.table({"f": [[], None, [0.5]], "s": [[], ["a"], None]})
    assert rows(table) == [
        {"f": ("float", []), "s": ("bytes", [])},
        {"s": ("bytes", [b"a"])},
        {"f": ("float", [0.5])},
    ]
    assert written(pa.table({"x": pa.nulls(2)})) == [to_example({}).encode()] * 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("through", [pa.table, pa.Table.to_pandas, pl.from_arrow])
def test_it_is_the_inverse_of_read_examples(seed, through):
    chance = random.Random(seed)
    makers = {
        "int64_list": lambda: chance.randrange(-(2**63), 2**63) >> chance.randrange(64),
        "float_list": chance.random,
        "bytes_list": lambda: chance.randbytes(chance.choice([0, 3, 200])),
    }

    def feature(kind):
        return {kind: {"value": [makers[kind]() for _ in range(chance.randrange(3))]}}

    def example():
        context = {k: feature(k) for k in makers if chance.random() < 0.7}
        lists = {
            k: {"feature": [chance.choice([{}, feature(k)]) for _ in range(size)]}
            for k in makers
            if (size := chance.randrange(-2, 3)) >= 0
        }
        return google("SequenceExample")(
            context={"feature": context} if context else None,
            feature_lists={"feature_list": lists} if lists else None,
        )

    examples = [example() for _ in range(100)]
    tfrecord.write(file := io.BytesIO(), [e.SerializeToString() for e in examples])
    table = through(read_examples(file.getvalue()).read_all())
    assert [*map(google("SequenceExample").FromString, written(table))] == examples


@pytest.mark.parametrize(
    ("good", "bad", "held", "error", "reason"),
    [
        (1, 2**63, pa.uint64(), ValueError, "9223372036854775808 is out of range"),
        (1, 2**63, pa.decimal128(38, 0), ValueError, "9223372036854775808 is out"),
        (1, 2**24 + 1, pa.decimal128(12, 2), ValueError, "16777217"),
        (1.0, 1e39, None, ValueError, "1e\\+39 is out of range for a 32-bit float"),
        ([1, 2], [1, None], None, TypeError, "a list holds a null"),
        ([[1], [2]], [[1], None], None, TypeError, "a list holds a null"),
        ([[1.0]], [[1.0], [-1e39]], None, ValueError, "out of range"),
        ([[1], [2]], [[1], [2, 3]], None, ValueError, "different lengths"),
        ([[[1]]], [[[1, 2]], [[3], [4]]], None, ValueError, "different lengths"),
    ],
)
def test_a_bad_value_is_named_and_the_old_files_stay(
    tmp_path, good, bad, held, error, reason
):
    write_examples(tmp_path / "t", pa.table({"x": [1, 2]}), shards=2)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    table = pa.table({"x": pa.array([good, None] * 140 + [bad, good], held)})
    with pytest.raises(error, match=f"column 'x', in row 280: .*{reason}"):
        write_examples(tmp_path / "t", table, shards=2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    "held",
    [
        pa.timestamp("s"),
        pa.list_(pa.date32()),
        pa.duration("s"),
        pa.dictionary(pa.int8(), pa.time32("s")),
        pa.struct({"a": pa.int8()}),
        pa.map_(pa.string(), pa.int8()),
        pa.uuid(),
        pa.fixed_shape_tensor(pa.int8(), (2, 3), permutation=[1, 0]),
    ],
    ids=str,
)
def test_a_type_is_refused_before_any_row(held):
    reader = pa.RecordBatchReader.from_batches(pa.schema({"x": held}), [])
    with pytest.raises(TypeError, match="column 'x': "):
        written(reader)


def test_names():
    with pytest.raises(ValueError, match="2 columns are named 'a'"):
        written(pa.table([[1], [2]], ["a", "a"]))
    with pytest.raises(ValueError, match="2 columns are named 'a'"):
        written(pd.DataFrame([[1, 2]], columns=["a", "a"]))
    with pytest.raises(TypeError, match="name must be text, got 0"):
        written(pd.DataFrame([[1]]))
    with pytest.raises(TypeError, match="expected a table"):
        written({"a": [1]})
    table = pa.table({"é": [1], "b": [2], "": [3]})
    (row,) = as_to_example(table)
    assert written(table, deterministic=True) == [
        to_example({"é": 1, "b": 2, "": 3}).encode(deterministic=True)
    ]
    assert google().FromString(*written(table)) == row


@pytest.mark.parametrize("through", [pd.DataFrame, pa.table])
def test_only_a_named_index_is_a_feature(through):
    frame = pd.DataFrame({"a": [5, 6, 7]})
    assert rows(through(frame.iloc[[2, 0, 1]]))[0] == {"a": ("int64", [7])}
    for named in frame.rename_axis("id"), through(
        frame.iloc[[1, 0, 2]].rename_axis("id")
    ):
        assert rows(named)[2] == {"id": ("int64", [2]), "a": ("int64", [7])}


def test_a_sorted_table_does_not_get_the_index_in_its_old_order():
    table = pa.table(pd.DataFrame({"a": [5, 6, 7]}).rename_axis("id"))
    with pytest.raises(ValueError, match="column id: was the index.*reset_index"):
        rows(table.sort_by([("a", "descending")]))


def test_the_objects_of_a_frame():
    frame = pd.DataFrame(
        {
            "image": [np.eye(2, dtype=np.uint8), None],
            "mixed": [[1, 2], [0.5]],
            "text": ["a", b"\xff"],
            "gap": [1.5, np.nan],
            "count": pd.array([2**62 + 1, None], "Int64"),
            "class": pd.Categorical(["x", None]),
        }
    )
    assert rows(frame) == [
        {
            "image": ("int64", [1, 0, 0, 1]),
            "mixed": ("float", [1, 2]),
            "text": ("bytes", [b"a"]),
            "gap": ("float", [1.5]),
            "count": ("int64", [2**62 + 1]),
            "class": ("bytes", [b"x"]),
        },
        {"mixed": ("float", [0.5]), "text": ("bytes", [b"\xff"])},
    ]
    for bad in 2**24 + 1, "a", [1.0, None], 1j, 1e39, {}, pd.Timestamp(0):
        with pytest.raises((TypeError, ValueError), match="column 'x', in row 1: "):
            written(pd.DataFrame({"x": pd.Series([0.5, bad], dtype=object)}))
    for series in pd.period_range("2020", periods=1), pd.interval_range(0, 1), [1j]:
        with pytest.raises(TypeError, match="column 'x': "):
            written(pd.DataFrame({"x": series}))


def test_a_frame_has_one_kind_in_all_of_its_parts():
    cells = [b"a" * 3_000_000] * 3
    frame = pd.DataFrame({"big": cells, "x": pd.Series([1, [], 0.5], dtype=object)})
    assert [row["x"][0] for row in rows(frame)] == ["float"] * 3
    with pytest.raises(ValueError, match="column 'x', in row 2: "):
        written(frame.assign(x=pd.Series(["a", "b", "\ud800"], dtype=object)))


def test_polars():
    frame = pl.DataFrame(
        [
            pl.Series("big", [[5]], pl.List(pl.Int128)),
            pl.Series("class", ["x"], pl.Categorical),
            pl.Series("object", [np.ones(2)], pl.Object),
            pl.Series("grid", np.eye(2, dtype=int)[None]),
        ]
    )
    assert rows(frame) == [
        {
            "big": ("int64", [5]),
            "class": ("bytes", [b"x"]),
            "object": ("float", [1, 1]),
            "grid": ("int64", [1, 0, 0, 1]),
        }
    ]


@pytest.mark.slow
def test_duckdb_can_be_queried_after_a_failure():
    import duckdb

    connection = duckdb.connect()
    assert rows(connection.sql("select sum(5) as s")) == [{"s": ("int64", [5])}]
    with pytest.raises(TypeError, match="in row 0"):
        written(connection.sql("select [1, null] as x from range(5000)"))
    assert connection.sql("select 1").fetchall() == [(1,)]


def test_a_reader_is_written_as_it_is_read():
    file, batch, sizes = io.BytesIO(), pa.record_batch({"x": [b"a" * 999] * 99}), []

    def batches():
        for _ in range(3):
            sizes.append(file.tell())
            yield batch

    reader = pa.RecordBatchReader.from_batches(batch.schema, batches())
    assert write_examples(file, reader) == 297
    assert sizes == [file.tell() // 3 * n for n in range(3)]


def test_numbers_of_the_other_byte_order(tmp_path):
    frame = pd.DataFrame({"n": np.array([1, 2], ">i4"), "x": np.array([0.5, 2], ">f8")})
    write_examples(tmp_path / "x", frame)
    found = read_examples(tmp_path / "x").read_all().to_pydict()
    assert found == {"n": [[1], [2]], "x": [[0.5], [2.0]]}
