"""Everyday values in place of messages and enum members."""

import math
import types
from datetime import UTC, datetime, timedelta, timezone

import pytest
from google.protobuf import struct_pb2

from protosmith import DecodeError, EncodeError, wkt
from protosmith.wkt import Duration, ListValue, Struct, Timestamp, Value

from ..messages.schemas import REGISTRY, All, Color, Leaf, Two, TwoColor, TwoLeaf
from ..support import SCHEMAS, both, ours

VALUES = SCHEMAS / "values"
Holder, GoogleHolder = both(VALUES, "values.Holder")
Part, Shade = Holder.Part, ours(VALUES).enum("values.Shade")

MOMENT = datetime(2024, 5, 17, 11, 30, 0, 250, timezone(timedelta(hours=2)))
DATA = {"a": [1, None, {"b": True}], "fields": "x"}
TAKEN = [
    ("part", {"id": 1, "next": {"from": "a"}}, Part(id=1, next=Part(from_="a"))),
    ("part", types.MappingProxyType({"id": None}), Part()),
    ("shade", "SHADE_DARK", Shade.DARK),
    ("shade", "DARK", Shade.DARK),
    ("time", MOMENT, Timestamp(seconds=1715938200, nanos=250_000)),
    ("time", {"seconds": 5}, Timestamp(seconds=5)),
    ("span", timedelta(seconds=-1.5), Duration(seconds=-1, nanos=-500_000_000)),
    ("struct", DATA, Struct.from_python(DATA)),
    ("struct", {"fields": {"a": 1}}, Struct.from_python({"fields": {"a": 1}})),
    ("struct", {}, Struct()),
    ("list", (1, "a"), ListValue.from_python([1, "a"])),
    ("list", [], ListValue()),
    ("value", 0, Value(number_value=0)),
    ("value", "", Value(string_value="")),
    ("value", DATA, Value.from_python(DATA)),
    ("value", Struct(), Value(struct_value=Struct())),
    ("count", 0, wkt.Int32Value()),
    ("count", {"value": 3}, wkt.Int32Value(value=3)),
]


def assigned(**fields):
    message = Holder()
    for name, value in fields.items():
        setattr(message, name, value)
    return message


WAYS = {
    "constructor": Holder,
    "assignment": assigned,
    "from_dict": lambda **fields: Holder.from_dict(fields),
    "nested": lambda **fields: Holder(holder=fields).holder,
}
every_way = pytest.mark.parametrize("build", WAYS.values(), ids=WAYS)


@every_way
def test_a_value_is_taken_alone_in_a_list_and_in_a_map(build):
    for name, given, stored in TAKEN:
        elements, entries = [stored, given], {"k": given, "l": stored}
        message = build(**{name: given, f"{name}s": elements, f"{name}_map": entries})
        found = [getattr(message, name), *getattr(message, f"{name}s")]
        found += getattr(message, f"{name}_map").values()
        assert [(type(v), v) for v in found] == [(type(stored), stored)] * 5
        assert elements[1] is given and entries["k"] is given
        assert Holder.from_dict(message.to_dict()) == message


def test_google_builds_the_same_from_the_same_values():
    fields = {"part": {"id": 1, "next": {"from": "a"}}, "shade": "SHADE_DARK"}
    fields |= {"time": MOMENT, "span": timedelta(days=-2, microseconds=1)}
    fields |= {"struct": DATA, "list": [1, None], "parts": [{"id": 2}], "count": None}
    theirs = GoogleHolder(**fields).SerializeToString()
    assert Holder(**fields) == Holder.decode(theirs)


@pytest.mark.parametrize(
    "name, value",
    {
        "Bool": True,
        "Bytes": b"a",
        "Double": 0.1,
        "Float": 0.5,
        "Int32": -1,
        "Int64": 2**62,
        "String": "a",
        "UInt32": 2**31,
        "UInt64": 2**63,
    }.items(),
)
def test_every_wrapper_takes_its_bare_value(name, value):
    cls = getattr(wkt, f"{name}Value")
    assert cls.from_dict(value) == cls(value=value)


@every_way
def test_none_is_null_as_an_element(build):
    null = Value.from_python(None)
    message = build(values=[None], value_map={"k": None})
    assert message == Holder(values=[null], value_map={"k": null})
    with pytest.raises((TypeError, DecodeError), match=r"structs\[0\]: .*got None$"):
        build(structs=[None])


def test_none_for_a_singular_value_is_null_only_in_from_dict():
    assert Holder(value=None) == Holder() == Holder.from_dict({"struct": None})
    assert Holder.from_dict({"value": None}).value == Value(null_value=0)


def test_oneofs_extensions_and_replace_convert_too():
    assert All(pick_leaf={"id": 1}).choice == ("pick_leaf", Leaf(id=1))
    assert All(choice=("pick_color", "RED")).pick_color is Color.RED
    assert All(one_all={"choice": ("pick_leaf", {})}).one_all.pick_leaf == Leaf()
    assert All().__replace__(one_leaf={"id": 1}).one_leaf == Leaf(id=1)
    assert Holder(part={"from_": "a"}).part.from_ == "a"
    extension, message = REGISTRY.extension("two.leaf"), Two(one_color="RED")
    extension.set(message, {"id": 1})
    assert extension.get(message) == TwoLeaf(id=1)
    assert message.one_color is TwoColor.RED


def test_what_needs_no_conversion_is_kept():
    part = Part()
    parts, by_name = [part], {"k": part}
    for message in Holder(parts=parts, part_map=by_name), assigned(parts=parts):
        assert message.parts is parts
    assert Holder(holder={"part_map": by_name}).holder.part_map is by_name
    assert Holder(parts=[part, {}]).parts[0] is part
    assert Holder(parts=iter([{}, part])).parts[1] is part


def test_from_dict_copies_a_message():
    part = Part(next=Part(id=1))
    copy = Holder.from_dict({"part": part}).part
    assert copy == part and copy.next is not part.next


@pytest.mark.parametrize(
    "data",
    [
        {"struct": {"fields": {}}},
        {"struct": {"fields": None}},
        {"struct": {"fields": {"a": {"number_value": 1}}}},
        {"value": {}},
        {"value": {"string_value": "a"}},
        {"value": {"list_value": {"values": []}}},
        {"list": [{"null_value": 0}, math.inf]},
    ],
)
@every_way
def test_a_struct_is_read_as_data_whatever_its_keys(build, data):
    message = build(**data)
    ((name, plain),) = data.items()
    assert getattr(message, name).to_python() == plain
    assert message.to_dict() == data


@pytest.mark.parametrize(
    "data", [{"list": {"values": []}}, {"list": {1}}, {"struct": {"a": [2**53 + 1]}}]
)
def test_from_dict_refuses_what_is_not_such_data(data):
    with pytest.raises(DecodeError):
        Holder.from_dict(data)


@pytest.mark.parametrize(
    "value, reason", [(Value(), "no kind"), (Value(null_value=1), "not NULL_VALUE")]
)
def test_a_value_that_is_no_data_has_no_dict(value, reason):
    with pytest.raises(EncodeError, match=rf"^Holder.values\[0\].*{reason}"):
        Holder(values=[value]).to_dict()


def test_the_keys_of_a_struct_are_not_unknown_fields():
    message = Holder.from_dict({"struct": {"a": 1}, "new": 2}, ignore_unknown=True)
    assert message == Holder(struct={"a": 1})


@every_way
@pytest.mark.parametrize(
    "fields, kind, text",
    [
        ({"time": datetime(2024, 1, 1)}, ValueError, r"time: .*naive.*\.astimezone\("),
        ({"time": timedelta()}, TypeError, "time: expected .*, got timedelta$"),
        ({"spans": [timedelta.max]}, ValueError, r"spans\[0\]: a duration cannot pass"),
        ({"part": {"next": {"id": "1"}}}, TypeError, "part.next.id: expected int, got"),
        (
            {"parts": [{"idd": 1}]},
            TypeError,
            r"parts\[0\]: Part has no field 'idd'; did",
        ),
        ({"part": {1: 2}}, TypeError, "part: expected a field's name as a key"),
        ({"part": {"left": 1, "right": 2}}, ValueError, "part.*holds one member"),
        ({"shade": "DRAK"}, ValueError, "shade: .* no value 'DRAK'"),
        ({"count_map": {"k": 2**31}}, ValueError, r"count_map\['k'\]: .*out of range"),
        (
            {"struct": {"a": [b""]}},
            TypeError,
            r"struct\['a'\]\[0\]: expected None, bool",
        ),
        ({"struct": struct_pb2.Struct()}, TypeError, r"struct: .*pb2\.from_pb2"),
        ({"structs": Struct()}, TypeError, "structs: expected a list, got Struct"),
        ({"count": Part()}, TypeError, "count: expected .*, got Holder.Part$"),
    ],
)
def test_a_refusal_has_the_whole_path(build, fields, kind, text):
    kind = DecodeError if build is WAYS["from_dict"] else kind
    with pytest.raises(kind, match=rf"^Holder\.(holder\.)?{text}"):
        build(**fields)


def test_a_message_for_an_any_is_told_to_be_packed():
    with pytest.raises(TypeError, match=r"got Holder.Part; use Any\.pack\(\.\.\.\)"):
        Holder(any=Part())


@pytest.mark.parametrize(
    "name, value, call",
    [
        ("part", {}, "Holder.Part.from_dict(...)"),
        ("shade", "DARK", "Shade[name]"),
        ("time", datetime.now(UTC), "Timestamp.from_datetime(...)"),
        ("span", timedelta(), "Duration.from_timedelta(...)"),
        ("struct", {}, "Struct.from_python(...)"),
        ("value", None, "Value.from_python(...)"),
        ("count", 1, "Int32Value(value=...)"),
    ],
)
def test_a_value_added_later_is_refused_with_the_call_to_make(
    name, value, call, origin
):
    in_list, in_map = origin(Holder()), origin(Holder())
    getattr(in_list, f"{name}s").append(value)
    getattr(in_map, f"{name}_map")["k"] = value
    for write in in_list.encode, in_list.to_json, in_map.encode, in_map.to_text:
        with pytest.raises(EncodeError) as caught:
            write()
        assert str(caught.value).endswith(f": use {call}")


def test_depth_is_bounded():
    loop = {}
    loop["holder"] = loop
    with pytest.raises(ValueError, match="contains itself"):
        Holder(**loop)
    for data in (
        {"struct": loop},
        {"value": [[[1]]]},
        {"part": Part(next=Part(next={}))},
    ):
        with pytest.raises(DecodeError, match="deeper"):
            Holder.from_dict(data, max_depth=2)


def test_an_enum_is_subscripted_by_either_name():
    assert Color["COLOR_RED"] is Color["RED"] is Color.RED
    with pytest.raises(KeyError, match="COLOR_PINK"):
        Color["COLOR_PINK"]


def test_json_stays_strict():
    for data in {"shade": "DARK"}, {"time": MOMENT}, {"part": Part()}:
        with pytest.raises(DecodeError):
            Holder.from_dict(data, json=True)
