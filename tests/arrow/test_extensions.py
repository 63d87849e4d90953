"""Extensions as columns."""

import importlib
import sys

import pyarrow as pa
import pytest

from protosmith import DecodeError, Registry, arrow
from protosmith.generator import generate, load

from ..support import SCHEMAS, descriptor_set, ours

CORE = SCHEMAS / "core"


def classes(*names):
    return [ours(CORE).message(f"two.{name}") for name in names]


def extended():
    All, Leaf = classes("All", "Leaf")
    message = All(one_int32=1)
    for name, value in {
        "two.count": 0,
        "two.steps": [-1, 2],
        "two.tags": ["é"],
        "addons.remote": Leaf(id=4),
    }.items():
        ours(CORE).extension(name).set(message, value)
    return message


def test_each_has_a_column_after_the_fields():
    message = extended()
    All = type(message)
    table = arrow.to_table([message, All()], All)
    names = [f"[two.{name}]" for name in "count steps leaf color tags extra".split()]
    assert table.column_names[-7:] == [*names, "[addons.remote]"]
    assert table["[two.count]"].to_pylist() == [0, None]
    assert table["[two.steps]"].to_pylist() == [[-1, 2], []]
    assert list(arrow.from_table(table, All)) == [message, All()]


def test_fields_can_name_one_and_go_into_it():
    message = extended()
    table = arrow.to_table([message], type(message), fields=["[addons.remote].id"])
    assert table.to_pylist() == [{"[addons.remote]": {"id": 4}}]
    with pytest.raises(KeyError, match="no extension named 'two.cont'.*'two.count'"):
        arrow.schema(type(message), fields=["[two.cont]"])


def test_the_registry_says_which_are_known():
    message = extended()
    All, narrow = type(message), Registry([type(message)])
    assert arrow.schema(All, registry=narrow).names[-1] == "[two.extra]"
    table = arrow.to_table([message], All)
    with pytest.raises(DecodeError, match="no extension named 'addons.remote'"):
        arrow.from_table(table, All, registry=narrow)
    (back,) = arrow.from_table(table, All, registry=narrow, ignore_unknown=True)
    ours(CORE).extension("addons.remote").clear(message)
    assert back == message


def test_a_registry_of_another_version_of_the_schema(tmp_path):
    (tmp_path / "m.proto").write_text(
        """syntax = "proto2"; package two;
        message All { extensions 1000 to 1999; } extend All { optional int32 n = 1999; }"""
    )
    (All,), registry = classes("All"), load(tmp_path / "m.proto")
    message = All.decode(b"\xf8\x7c\x05")
    table = arrow.to_table([message], All, registry=registry)
    assert table["[two.n]"].to_pylist() == [5]
    assert list(arrow.from_table(table, All, registry=registry)) == [message]


@pytest.mark.slow
def test_a_module_that_is_imported_later_adds_its_own(tmp_path, monkeypatch):
    generate([descriptor_set(CORE)], out=tmp_path / "later_tables")
    monkeypatch.syspath_prepend(tmp_path)
    try:
        All = importlib.import_module("later_tables.two_pb").All
        assert "[addons.remote]" not in arrow.schema(All).names
        importlib.import_module("later_tables.addons_pb")
        assert "[addons.remote]" in arrow.schema(All).names
    finally:
        for name in [name for name in sys.modules if name.startswith("later_tables")]:
            del sys.modules[name]


@pytest.mark.parametrize("fields", [None, ["[two.Item.item]"]])
def test_the_items_of_a_message_set(fields):
    Bag, Item = classes("Bag", "Item")
    ours(CORE).extension("two.Item.item").set(bag := Bag(), Item(label="a"))
    table = arrow.to_table([bag, Bag()], Bag, fields=fields)
    assert table["[two.Item.item]"].to_pylist() == [{"label": "a", "bag": None}, None]
    assert list(arrow.from_table(table, Bag)) == [bag, Bag()]


def test_a_fault_in_one_has_its_row_and_path():
    (All,) = classes("All")
    with pytest.raises(DecodeError, match="in row 1") as caught:
        arrow.to_table([b"", b"\xe2\x5d\x01\x08"], All)
    assert caught.value.path == "All.[addons.remote].id"
    with pytest.raises(DecodeError, match=r"All.\[two.count\]: .*in row 1"):
        list(arrow.from_table(pa.table({"[two.count]": [0, 2**31]}), All))
