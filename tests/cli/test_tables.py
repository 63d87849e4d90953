"""`convert` to CSV, and to and from Parquet."""

import csv
import gzip
import io
import sys
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from .helpers import cls, convert, delimited, leaves, run, typed


def rows(result):
    assert (result.exit_code, result.stderr) == (0, "")
    return list(csv.reader(io.StringIO(result.stdout_bytes.decode(), newline="")))


def as_parquet(columns, **options):
    pq.write_table(pa.table(columns), file := io.BytesIO(), **options)
    return file.getvalue()


def test_csv_has_a_column_for_each_selected_value(quick):
    full = cls("three.All")(
        one_float=0.1,
        one_int64=-(2**63),
        one_bool=True,
        one_bytes=b"\0\1",
        one_color=2,
        maybe_int32=0,
        many_leaf=[*leaves(1), cls("three.Leaf")(label='é, "b"\r\nc')],
        map_string_string={"a,b": "v"},
    )
    paths = "one_float,one_int64,one_bool,one_bytes,one_color,maybe_int32".split(",")
    paths += ["many_leaf[-1].label", "map_string_string['a,b']"]
    data = delimited([full, type(full)()])
    assert rows(
        convert(data, "three.All", "delimited", "csv", "--select", ",".join(paths))
    ) == [
        paths,
        ["0.1", str(-(2**63)), "true", "AAE=", "COLOR_BLUE", "0", 'é, "b"\r\nc', "v"],
        ["0.0", "0", "false", "", "COLOR_UNSPECIFIED", "", "", ""],
    ]


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-x", "@SUM(A1)", "\t=1", "\r=1", "  =1"]
)
def test_a_formula_stays_text(quick, text):
    data = cls("three.Leaf")(id=-1, label=text).encode()
    found = rows(convert(data, "three.Leaf", "binary", "csv"))
    assert found == [["id", "label"], ["-1", f"'{text}"]]


def test_taking_one_guard_off_gives_the_text_back(quick):
    texts = ["-5", "'-5", "''-5", "'", "'a", "a'", "", " ", "\n", "＝1", "\\udcff"]
    data = delimited(cls("three.Leaf")(label=text) for text in texts)
    found = rows(convert(data, "three.Leaf", "delimited", "csv"))[1:]
    assert [label.removeprefix("'") for _, label in found] == texts


def test_a_lone_column_tells_absent_from_empty(quick):
    data = delimited([b"", b"\x12\0", b"\x12\1'"])
    found = rows(convert(data, "two.Leaf", "delimited", "csv", "--select=label"))
    assert found == [["label"], [""], ["'"], ["''"]]
    found = rows(convert(data, "three.Leaf", "delimited", "csv", "--select=label"))
    assert found == [["label"], [""], [""], ["''"]]
    found = convert(data, "two.Leaf", "delimited", "csv").stdout.splitlines()
    assert found[1:3] == [",", ',""']


def test_csv_refuses_text_that_is_not_utf8(quick):
    result = convert(b"\x12\1\xff", "two.Leaf", "binary", "csv")
    assert result.exit_code == 2 and "label is not UTF-8" in result.stderr


def test_csv_selects_extensions(quick):
    text = "[two.count]: 3 [two.leaf] { id: 4 } [two.steps]: [1, -2]"
    paths = "[two.count],[two.leaf].id,[two.steps][-1],[two.color]"
    found = rows(convert(text, "two.All", "text", "csv", "--select", paths))
    assert found == [paths.split(","), ["3", "4", "-2", ""]]


@pytest.mark.once
def test_csv_has_a_column_for_an_extension_or_fails(tmp_path):
    (schema := tmp_path / "m.proto").write_text("""syntax = "proto2";
        message Order { optional string id = 1; extensions 100 to 199; }
        extend Order { optional int32 cents = 100; repeated int32 tags = 101; }""")
    lines = '{"id": "a", "[cents]": 450}\n{"[tags]": [1]}'
    options = "--type=Order", "--from=jsonl", "--to=csv", "--ignore-unknown"
    result = run("convert", "-", "--schema", schema, *options, input=lines)
    assert result.stdout.splitlines() == ['id,"[cents]"', '"a",450']
    assert result.exit_code == 2 and "[tags] is a list" in result.stderr


@pytest.mark.parametrize(
    "path, said",
    [
        ("one_leaf", "is a message; --select fields inside it"),
        ("many_leaf.id", "many_leaf is a list; --select one item"),
        ("map_bool_bool", "is a map"),
    ],
)
def test_csv_refuses_what_is_not_flat(quick, path, said):
    result = convert(b"", "three.All", "binary", "csv", "--select", path)
    assert (result.exit_code, result.stdout) == (2, "") and said in result.stderr


@pytest.mark.parametrize("name", ["x.parquet", "x.parquet.gz"])
@pytest.mark.parametrize("count", [0, 3])
def test_to_parquet_and_back(quick, tmp_path, name, count):
    kind, out = cls("three.All"), tmp_path / name
    message = kind(
        one_uint64=2**64 - 1,
        many_leaf=leaves(0, 2),
        map_int32_leaf={1: leaves(1)[0]},
        one_all=kind(pick_bool=False),
    )
    data = delimited([message, kind(), kind(maybe_string="")][:count])
    result = convert(data, "three.All", "delimited", "parquet", "-o", out)
    assert (result.exit_code, result.output) == (0, "")
    stored = (gzip.decompress if out.suffix == ".gz" else bytes)(out.read_bytes())
    table = pq.read_table(io.BytesIO(stored))
    assert table["maybe_string"].to_pylist() == [None, None, ""][:count]
    assert (
        run("convert", out, *typed("three.All"), "--to", "delimited").stdout_bytes
        == data
    )
    assert convert(stored, "three.All", "parquet", "delimited").stdout_bytes == data


def test_parquet_is_written_a_row_group_at_a_time(quick, monkeypatch):
    monkeypatch.setattr("protosmith_generator._cli.data.parquet._ROW_GROUP_BYTES", 1)
    monkeypatch.setattr("protosmith._arrow.layout.BATCH_SIZE", 2)
    result = convert(delimited(leaves(*range(5))), "three.Leaf", "delimited", "parquet")
    file = pq.ParquetFile(io.BytesIO(result.stdout_bytes))
    assert (file.num_row_groups, file.read()["id"].to_pylist()) == (3, [*range(5)])


@pytest.mark.parametrize(
    "path, ids", [("many_leaf.id", [1, 2]), ("many_leaf[1].id", [2])]
)
def test_parquet_has_only_the_selected_columns(quick, path, ids):
    data = cls("three.All")(one_int32=1, many_leaf=leaves(1, 2)).encode()
    result = convert(data, "three.All", "binary", "parquet", "--select", path)
    found = pq.read_table(io.BytesIO(result.stdout_bytes)).to_pylist()
    assert found == [{"many_leaf": [{"id": n} for n in ids]}]


@pytest.mark.once
def test_the_unit_of_times_and_the_names_of_enums(tmp_path):
    (schema := tmp_path / "m.proto").write_text("""syntax = "proto3";
        import "google/protobuf/timestamp.proto";
        enum State { NEW = 0; PAID = 1; }
        message Order { google.protobuf.Timestamp end = 1; State state = 2; }""")

    def command(data, *options):
        return run(
            "convert", "-", "--schema", schema, "--type=Order", *options, input=data
        )

    line = '{"end":"9999-12-31T00:00:00.000001Z","state":"PAID"}\n'
    there = "--from=jsonl", "--to=parquet", "--enum-names"
    data = command(line, *there, "--time-unit=us").stdout_bytes
    assert pq.read_table(io.BytesIO(data)).to_pylist() == [
        {"end": datetime(9999, 12, 31, 0, 0, 0, 1, UTC), "state": "PAID"}
    ]
    assert command(data, "--from=parquet", "--to=jsonl").output == line
    for unit in (), ("--time-unit=ms",):
        assert command(line, *there, *unit).exit_code == 2
    assert "needs --to parquet" in command(line, "--to=csv", "--enum-names").stderr


def test_a_folder_of_parquet_files(quick, tmp_path):
    table = pa.table({"id": [1, 2], "label": ["a", "b"]})
    pq.write_to_dataset(table, tmp_path, partition_cols=["label"])
    (tmp_path / "_SUCCESS").touch()
    result = run("convert", tmp_path, *typed("three.Leaf"), "--to", "jsonl")
    assert result.output == '{"id":1,"label":"a"}\n{"id":2,"label":"b"}\n'


def test_a_type_without_fields_makes_no_table(quick):
    result = convert(b"", "three.Empty", "binary", "parquet")
    assert result.exit_code == 2 and "no fields to make columns" in result.stderr


def test_a_row_that_does_not_fit_is_named_or_skipped(quick):
    data = as_parquet({"id": [0, 1, 2, 2**40, 4]}, row_group_size=2)
    result = convert(data, "three.Leaf", "parquet", "jsonl")
    assert result.exit_code == 2 and len(result.stdout.splitlines()) == 3
    assert "Leaf.id" in result.stderr and "in row 3" in result.stderr
    result = convert(
        data, "three.Leaf", "parquet", "csv", "--skip-damaged", "--select", "id"
    )
    assert (result.exit_code, result.stdout.split()) == (0, ["id", "0", "1", "2", "4"])


def test_a_column_that_the_schema_lacks(quick):
    data = as_parquet({"id": [1], "lable": ["x"]})
    result = convert(data, "three.Leaf", "parquet", "jsonl")
    assert result.exit_code == 2 and "'lable'" in result.stderr
    result = convert(data, "three.Leaf", "parquet", "jsonl", "--ignore-unknown")
    assert result.output == '{"id":1}\n'


def test_damaged_parquet(quick):
    options = dict(compression="none", write_page_checksum=True, write_statistics=False)
    data = as_parquet({"label": ["first", "second"]}, row_group_size=1, **options)
    result = convert(data[:-9], "three.Leaf", "parquet", "jsonl")
    assert result.exit_code == 2 and "cannot be read as Parquet" in result.stderr
    flipped = data.replace(b"first", b"worst")
    result = convert(flipped, "three.Leaf", "parquet", "jsonl", "--skip-damaged")
    assert result.stdout == '{"label":"second"}\n'
    assert "row group 0 is skipped" in result.stderr


@pytest.mark.once
def test_without_pyarrow_the_extra_is_named(quick, monkeypatch):
    monkeypatch.delitem(
        sys.modules, "protosmith_generator._cli.data.parquet", raising=False
    )
    monkeypatch.delattr("protosmith_generator._cli.data.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    result = convert(b"", "three.Leaf", "binary", "parquet")
    assert result.exit_code == 2 and "protosmith[arrow]" in result.stderr
