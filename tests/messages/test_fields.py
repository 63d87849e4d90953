"""What each shape of field holds, and its bytes beside Google's."""

import math
import struct

import pytest

from .schemas import (
    VALUES,
    All,
    Color,
    Empty,
    Leaf,
    Modern,
    Two,
    TwoLeaf,
    google,
    google_bytes,
    group,
    num,
    sized,
    tag,
)

PACKABLE = [kind for kind in VALUES if kind not in ("string", "bytes")]
MAPS = [
    name
    for name in google(All).DESCRIPTOR.fields_by_name
    if name.startswith("map_") and name.split("_")[2] in VALUES
]


def check_against_google(cls, name, value):
    data = google_bytes(cls, **{name: value})
    built = cls(**{name: value})
    assert built.encode() == data
    assert cls.decode(data).encode() == data
    assert repr(getattr(cls.decode(data), name)) == repr(getattr(built.clone(), name))
    assert getattr(built, name) == value


@pytest.mark.parametrize("cls", [All, Two], ids=["proto3", "proto2"])
@pytest.mark.parametrize("kind", VALUES)
def test_scalars_and_their_lists_match_google(cls, kind):
    for value in VALUES[kind]:
        check_against_google(cls, f"one_{kind}", value)
    check_against_google(cls, f"many_{kind}", VALUES[kind])


@pytest.mark.parametrize("kind", PACKABLE)
def test_declared_packing_is_written_and_either_is_read(kind):
    values = VALUES[kind] * 3
    check_against_google(All, f"loose_{kind}", values)
    check_against_google(Two, f"tight_{kind}", values)
    name = f"many_{kind}"
    packed, loose = (google_bytes(cls, **{name: values}) for cls in (All, Two))
    assert packed != loose
    for cls, own in (All, packed), (Two, loose):
        assert getattr(cls.decode(packed + loose), name) == values * 2
        assert cls.decode(packed).encode() == cls.decode(loose).encode() == own


@pytest.mark.parametrize("cls", [All, Two], ids=["proto3", "proto2"])
@pytest.mark.parametrize("name", MAPS)
def test_maps_match_google(cls, name):
    _, key_kind, value_kind = name.split("_")
    for key in VALUES[key_kind]:
        for value in VALUES[value_kind][:1] + VALUES[value_kind][-2:]:
            check_against_google(cls, name, {key: value})


@pytest.mark.parametrize("kind", VALUES)
def test_an_unset_scalar_is_zero_or_none_by_its_presence(kind, origin):
    name, zero = f"one_{kind}", VALUES[kind][0]
    value = getattr(origin(All()), name)
    assert value == zero
    assert type(value) is (Color if kind == "color" else type(zero))
    assert All(**{name: zero}).encode() == b""
    assert getattr(origin(Two()), name) is None
    assert getattr(origin(Two(**{name: zero})), name) == zero


def test_optional_and_editions_fields_have_presence(origin):
    assert origin(All()).maybe_int32 is None
    assert origin(All(maybe_int32=0)).maybe_int32 == 0
    assert (Modern().explicit, Modern().implicit) == (None, 0)
    check_against_google(All, "maybe_string", "")
    assert Modern(explicit=0, implicit=0).encode() == num(1, 0)


def test_a_declared_default_is_not_the_attribute():
    assert TwoLeaf().label is None
    assert TwoLeaf(label="leaf").encode() == sized(2, b"leaf")


def test_none_unsets_a_field_with_presence(origin):
    message = origin(All(maybe_int32=1, one_leaf=Leaf()))
    message.maybe_int32 = message.one_leaf = None
    assert message.encode() == b""


def test_reading_a_child_never_creates_it(origin):
    message = origin(All(one_int32=1))
    assert message.one_leaf is None
    assert message.encode() == num(3, 1)


def test_an_empty_child_is_present(origin):
    message = origin(All(one_leaf=Leaf()))
    assert message.encode() == google_bytes(All, one_leaf={}) == sized(17)
    assert message.one_leaf == Leaf()


def test_containers_are_real_and_each_message_has_its_own(origin):
    first, second = origin(All()), origin(All())
    assert type(first.many_int32) is list
    assert type(first.map_int32_int32) is dict
    first.many_int32.append(1)
    first.map_int32_int32[2] = 3
    assert second == All()
    assert first.encode() == google_bytes(All, many_int32=[1], map_int32_int32={2: 3})


def test_groups_and_delimited_fields_match_google(origin):
    two = Two(part=Two.Part(id=1, all=Two()), row=[Two.Row(cells=["a"]), Two.Row()])
    expected = google_bytes(Two, part={"id": 1, "all": {}}, row=[{"cells": ["a"]}, {}])
    assert origin(two).encode() == expected
    assert origin(two).row[0].cells == ["a"]
    modern = Modern(nested=Modern(explicit=1), rows=[Modern(), Modern()])
    assert origin(modern).encode() == group(5, num(1, 1)) + group(6) * 2
    assert origin(modern).nested.explicit == 1


def test_the_largest_field_number():
    check_against_google(All, "far", 1)


def test_a_message_with_no_fields():
    assert Empty.decode(b"") == Empty()
    assert Empty().encode() == b""


def test_a_singular_float_rounds_when_assigned():
    rounded = struct.unpack("<f", struct.pack("<f", 0.1))[0]
    message = All(one_float=0.1, pick_float=0.1, one_double=0.1)
    message.maybe_float = 0.1
    assert message.one_float == message.pick_float == message.maybe_float == rounded
    assert message.one_double == 0.1 != rounded
    assert All(one_float=1e-60).encode() == b""


@pytest.mark.parametrize("bits", [0x7FC00000, 0xFFC00001, 0x7F800001])
def test_a_nan_keeps_its_bits(bits):
    raw = struct.pack("<I", bits)
    data = tag(2, 5) + raw + sized(22, raw)
    message = All.decode(data)
    assert math.isnan(message.one_float)
    copy = All(one_float=message.one_float, many_float=message.many_float)
    assert copy.encode() == data


def test_an_unverified_string_keeps_its_bytes():
    raw = b"caf\xe9 \xed\xa0\x80"
    text = raw.decode("utf-8", "surrogateescape")
    for cls, name, number in (Two, "one_string", 14), (Modern, "unchecked", 4):
        assert getattr(cls.decode(sized(number, raw)), name) == text
        assert cls(**{name: text}).encode() == sized(number, raw)
    entry = sized(9, sized(1, raw), sized(2, raw))
    assert Modern.decode(entry).raw == {text: text}
    assert Modern(raw={text: text}).encode() == entry


@pytest.mark.parametrize(
    "cls, name, text",
    [
        (All, "one_string", "a\udce9"),
        (Modern, "checked", "a\udce9"),
        (Two, "one_string", "a\ud800"),
    ],
    ids=["proto3", "editions", "not-an-escape"],
)
def test_a_surrogate_that_cannot_be_written_is_refused(cls, name, text):
    with pytest.raises(ValueError, match=f"All.{name}: has a surrogate at index 1"):
        cls(**{name: text})
