"""`convert` keeps every value, or fails."""

import errno
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from protosmith import wkt
from protosmith._core import wire
from protosmith_generator._cli.data.formats import OUTPUTS, SINGLE

from .helpers import cls, convert, delimited, run, typed

NEWER = b"\x08\x01\x48\x01"
LEAF_URL = "type.googleapis.com/three.Leaf"


def inside(number, content):
    return wire.tag(number, 2) + wire.varint(len(content)) + content


def varint(number, value):
    return wire.tag(number, 0) + wire.varint(value)


# A type, its bytes, a path that selects the loss, and the words for it.
LOSSES = {
    "child": ("three.All", inside(17, NEWER), "one_leaf", "field 9 of three.Leaf"),
    "list": ("three.All", inside(37, NEWER), "many_leaf[0]", "field 9 of three.Leaf"),
    "map": (
        "three.All",
        inside(95, b"\x08\x01" + inside(2, NEWER)),
        "map_int32_leaf",
        "field 9 of three.Leaf",
    ),
    "entry": (
        "three.All",
        inside(82, b"\x08\x01" + inside(2, b"text")),
        "map_int32_int32",
        "field 2 of an entry of the map map_int32_int32",
    ),
    "extension": ("two.All", inside(1002, NEWER), "[two.leaf]", "field 9 of two.Leaf"),
    "deep entry": (
        "two.All",
        inside(18, inside(82, b"\x08\x01\x18\x01")),
        "one_all",
        "field 3 of an entry",
    ),
    "wire type": ("three.All", inside(3, b"a"), "one_int32", "three.All.one_int32"),
    "enum": ("two.All", varint(16, 9), "one_color", "two.All.one_color"),
    "enum extension": (
        "two.All",
        varint(1003, 1) + varint(1003, 9),
        "[two.color]",
        "two.All.[two.color]",
    ),
}


@pytest.mark.parametrize("target", ["json", "jsonl", "text", "parquet"])
@pytest.mark.parametrize("case", LOSSES)
def test_an_unknown_field_is_dropped_only_when_told(quick, case, target):
    name, data, path, said = LOSSES[case]
    for source, given in ("binary", data), ("delimited", delimited([data])):
        for select in (), ("--select", path):
            result = convert(given, name, source, target, *select)
            assert result.exit_code == 2 and said in result.stderr
    for told in "--ignore-unknown", "--select=one_bool":
        result = convert(data, name, "binary", target, told)
        assert (result.exit_code, result.stderr) == (0, "")


@pytest.mark.parametrize("case", LOSSES)
def test_the_binary_formats_keep_it(quick, case):
    name, data, path, said = LOSSES[case]
    for select in (), ("--select", path):
        result = convert(data, name, "binary", "binary", *select)
        if "entry" in case:
            assert result.exit_code == 2 and said in result.stderr
        else:
            assert (result.exit_code, result.stdout_bytes) == (0, data)


@pytest.mark.parametrize("case", ["wire type", "enum", "enum extension"])
def test_a_cell_is_not_left_empty_for_a_value_that_does_not_fit(quick, case):
    name, data, path, said = LOSSES[case]
    result = convert(data, name, "binary", "csv", "--select", path)
    assert result.exit_code == 2 and said in result.stderr


def test_csv_fails_for_an_unknown_field_unless_others_are_selected(quick):
    assert convert(NEWER, "three.Leaf", "binary", "csv").exit_code == 2
    result = convert(NEWER, "three.Leaf", "binary", "csv", "--select=id")
    assert result.output.split() == ["id", "1"]


def test_a_selection_inside_a_child_drops_the_rest_of_it(quick):
    data = inside(17, NEWER)
    result = convert(data, "three.All", "binary", "jsonl", "--select=one_leaf.id")
    assert result.output == '{"oneLeaf":{"id":1}}\n'


def test_inside_an_any_from_any_input(quick):
    data = wkt.Any(type_url=LEAF_URL, value=NEWER).encode()
    table = convert(data, "Any", "binary", "parquet").stdout_bytes
    assert convert(table, "Any", "parquet", "binary").stdout_bytes == data
    text = f'type_url: "{LEAF_URL}" value: "\\x48\\x01"'
    for source, given in ("binary", data), ("parquet", table), ("text", text):
        result = convert(given, "Any", source, "json")
        assert result.exit_code == 2 and "field 9 of three.Leaf" in result.stderr


def test_an_empty_packed_extension_holds_nothing_to_lose(quick):
    data = varint(16, 1) + inside(1001, b"")
    result = convert(data, "two.All", "binary", "jsonl")
    assert result.output == '{"oneColor":"COLOR_RED"}\n'


def test_json_writes_null_only_for_null(quick):
    def as_json(content, *more):
        return convert(inside(1, content), "ListValue", "binary", "jsonl", *more)

    assert as_json(varint(1, 0)).output == "[null]\n"
    assert "Value with no kind" in as_json(b"").stderr
    assert "not NULL_VALUE" in as_json(varint(1, 5)).stderr
    assert as_json(varint(9, 1), "--ignore-unknown").output == "[null]\n"


def test_parquet_keeps_what_lies_in_a_column_of_wire_bytes(quick):
    data = inside(18, inside(17, NEWER))
    table = convert(data, "three.All", "binary", "parquet").stdout_bytes
    assert convert(table, "three.All", "parquet", "binary").stdout_bytes == data


def test_extensions_go_to_parquet_and_back(quick):
    text = "[two.count]: 3\n[two.steps]: -2\n[addons.remote] {\n  id: 1\n}\n"
    table = convert(text, "two.All", "text", "parquet").stdout_bytes
    assert pq.read_table(io.BytesIO(table))["[two.count]"].to_pylist() == [3]
    assert convert(table, "two.All", "parquet", "text").output == text
    select = "--select=[addons.remote].id"
    table = convert(text, "two.All", "text", "parquet", select).stdout_bytes
    found = pq.read_table(io.BytesIO(table)).to_pylist()
    assert found == [{"[addons.remote]": {"id": 1}}]


def test_ignore_unknown_works_at_every_depth(quick):
    newer = {"id": 1, "more": 2}
    row = {"one_leaf": newer, "many_leaf": [newer], "one_all": {"one_leaf": newer}}
    table = pa.Table.from_pylist([row])
    entries = pa.map_(pa.int32(), table["one_leaf"].type)
    table = table.append_column("map_int32_leaf", pa.array([[(1, newer)]], entries))
    pq.write_table(table, file := io.BytesIO())
    as_json = json.dumps(row | {"map_int32_leaf": {"1": newer}})
    text = "one_leaf {%s} many_leaf {%s} one_all {one_leaf {%s}} "
    text += "map_int32_leaf {key: 1 value {%s}}"
    inputs = dict(
        parquet=file.getvalue(), json=as_json, text=text % (("id: 1 more: 2",) * 4)
    )
    expected = cls("three.All").from_text(text % (("id: 1",) * 4)).encode()
    for source, data in inputs.items():
        result = convert(data, "three.All", source, "binary")
        assert result.exit_code == 2 and "more" in result.stderr
        result = convert(data, "three.All", source, "binary", "--ignore-unknown")
        assert (result.stderr, result.stdout_bytes) == ("", expected)


@pytest.mark.parametrize("target", ["json", "jsonl", "text", "csv", "parquet"])
def test_the_only_copy_is_not_replaced_by_less(quick, tmp_path, target):
    (path := tmp_path / "a.dat").write_bytes(NEWER)
    options = *typed("three.Leaf"), "--to", target, "--skip-damaged"
    assert run("convert", path, *options, "-o", path).exit_code == 2
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [NEWER]


@pytest.mark.parametrize("target", OUTPUTS)
def test_a_name_gets_the_format_that_it_promises_or_is_refused(quick, tmp_path, target):
    arguments = b"\x08\x01", "three.Leaf", "binary", target
    for name, said in ("a.bz2", "bzip2"), ("a.xz", "xz file"), ("a@4", "4 shards"):
        result = convert(*arguments, "-o", tmp_path / name)
        assert result.exit_code == 2 and said in result.stderr
    assert not list(tmp_path.iterdir())
    for path in tmp_path / "a.gz", tmp_path / "a.gzip":
        convert(*arguments, "-o", path)
        assert gzip.decompress(path.read_bytes()) == convert(*arguments).stdout_bytes


@pytest.mark.parametrize("name", ["out", "out.gz"])
@pytest.mark.parametrize("target", [name for name in OUTPUTS if name not in SINGLE])
def test_a_late_failure_leaves_the_old_output_whole(quick, tmp_path, target, name):
    (out := tmp_path / name).write_bytes(b"old")
    data = delimited([inside(2, b"x" * 10_000)] * 20)[:-1]
    assert convert(data, "three.Leaf", "delimited", target, "-o", out).exit_code == 2
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_broken_connection_is_a_failure(quick, tmp_path, monkeypatch):
    def broken(*_):
        raise OSError(errno.EPIPE, "Broken pipe")

    monkeypatch.setattr("protosmith_generator._cli.data.convert.write_all", broken)
    result = convert(b"", "three.Leaf", "binary", "json", "-o", tmp_path / "out")
    assert result.exit_code == 2 and "Broken pipe" in result.stderr
