"""Open enums keep any number. Closed ones send it to the unknown fields."""

import copy
import enum
import pickle

import pytest
from google.protobuf import descriptor_pb2

from protosmith import EncodeError
from protosmith.wkt import FieldDescriptorProto, NullValue

from ..messages.schemas import (
    All,
    Color,
    Grade,
    Modern,
    Two,
    TwoColor,
    google_rewrite,
    num,
    read_all,
    sized,
)


def test_a_declared_member():
    assert isinstance(Color.RED, enum.IntEnum)
    assert Color(1) is Color["RED"] is All.decode(num(16, 1)).one_color is Color.RED
    assert (Color.RED.name, Color.RED.value) == ("RED", 1)
    assert (Color.RED.proto_name, Color.RED.is_known) == ("COLOR_RED", True)
    assert list(Color) == [0, 1, 2, -1, 70000]


def test_proto_names_are_googles():
    theirs = descriptor_pb2.FieldDescriptorProto.Type.items()
    assert [(m.proto_name, m.value) for m in FieldDescriptorProto.Type] == theirs


@pytest.mark.parametrize("number", [3, -2, 5000, 2**31 - 1, -(2**31)])
def test_an_open_enum_keeps_an_unknown_number(number, origin):
    message = origin(
        All(
            one_color=number,
            many_color=(number,),
            map_string_color={"k": Color(number)},
        )
    )
    for member in message.one_color, *message.many_color, message.map_string_color["k"]:
        assert type(member) is Color
        assert (member, member.value, member.is_known) == (number, number, False)
        assert member.proto_name == str(number)
    assert message.encode() == google_rewrite(All, message.encode())


def test_unknown_members_are_not_cached():
    assert Color(9) == Color(9)
    assert Color(9) is not Color(9)
    assert hash(Color(9)) == hash(9)
    assert len(Color) == len(Color.__members__) == 5


@pytest.mark.parametrize("cls, value", [(Color, 2**31), (Color, "RED"), (TwoColor, 9)])
def test_what_an_enum_cannot_hold(cls, value):
    with pytest.raises(ValueError, match="is not a valid Color"):
        cls(value)


def test_members_copy_and_pickle():
    assert pickle.loads(pickle.dumps(NullValue(0))) is NullValue(0)
    for copied in pickle.loads(pickle.dumps(NullValue(9))), copy.deepcopy(NullValue(9)):
        assert (type(copied), copied) == (NullValue, 9)


def test_a_closed_enum_refuses_an_undeclared_number():
    text = "9 is not in the closed enum two.Color"
    with pytest.raises(ValueError, match=f"^All.one_color: {text}"):
        Two(one_color=9)
    message = Two(tight_color=[1])
    message.tight_color.append(9)
    with pytest.raises(EncodeError, match=rf"^All.tight_color\[1\]: {text}"):
        message.encode()


def entry(key, number):
    return sized(93, sized(1, key), num(2, number))


STRAYS = {
    "singular": (num(16, 9), {}, num(16, 9)),
    "displaces no value": (num(16, 1) + num(16, 9), {"one_color": 1}, num(16, 9)),
    "displaces no member": (num(101, 5) + num(106, 9), {"pick_int32": 5}, num(106, 9)),
    "list": (
        num(36, 9) + num(36, 2) + num(36, 8),
        {"many_color": [2]},
        num(36, 9) + num(36, 8),
    ),
    "packed": (sized(54, b"\1\x09\2"), {"tight_color": [1, 2]}, num(54, 9)),
    "only strays": (sized(54, b"\x09"), {}, num(54, 9)),
    "map": (
        entry(b"k", 1) + entry(b"k", 9),
        {"map_string_color": {"k": 1}},
        entry(b"k", 9),
    ),
}


@pytest.mark.parametrize("data, fields, unknown", STRAYS.values(), ids=STRAYS)
def test_an_undeclared_number_joins_the_unknown_fields(data, fields, unknown):
    expected = Two(**fields).encode() + unknown
    assert expected == google_rewrite(Two, data)
    assert Two.decode(data).to_dict() == fields
    assert Two.decode(data).encode() == read_all(Two.decode(data)).encode() == expected
    assert Two.decode(sized(18, data)).encode() == sized(18, expected)
    merged = Two()
    merged.merge(data)
    assert merged.encode() == expected


def test_zero_is_undeclared_where_an_enum_starts_at_one():
    message = Modern.decode(sized(7, b"\0\1") + num(10, 0))
    assert (message.grades, message.first) == ([Grade.A], None)
    assert message.encode() == sized(7, b"\1") + num(7, 0) + num(10, 0)
