"""Bytes that no encoder of ours would write, and fields that the schema lacks."""

import copy

import pytest

from ..messages.schemas import (
    UNKNOWN,
    All,
    Empty,
    Leaf,
    Two,
    busy,
    google,
    google_rewrite,
    group,
    num,
    read_all,
    sized,
    tag,
)

ID, LABEL = num(1, 1), sized(2, b"a")
IRREGULAR = {
    "reordered": sized(14, b"a") + num(3, 1),
    "interleaved": sized(34, b"a") + sized(37, ID) + sized(34, b"b") + sized(37),
    "scalar twice": num(3, 1) + num(3, 2),
    "then zero": num(3, 1) + num(3, 0),
    "explicit zeros": num(3, 0) + sized(14) + tag(1, 1) + bytes(8),
    "child in two parts": sized(17, ID) + num(3, 1) + sized(17, LABEL),
    "grandchild in two parts": sized(18, sized(17, ID)) + sized(18, sized(17, LABEL)),
    "unpacked": num(23, 1) + num(23, 2),
    "packed": sized(43, b"\1\2"),
    "two runs": sized(23, b"\1") + sized(23, b"\2"),
    "empty run": sized(23),
    "padded value": tag(3, 0) + b"\x81\x80\0",
    "padded element": sized(23, b"\x81\0\2"),
    "padded tag": b"\x98\0\1",
    "padded length": tag(17, 2) + b"\x82\0" + ID,
    "short negative": num(3, 2**32 - 1) + sized(23, b"\xff\xff\xff\xff\x0f"),
    "wide values": num(3, 2**40 + 1) + num(5, 2**40 + 1) + num(7, 2**40 + 1),
    "large bool": num(13, 2**40) + sized(33, b"\2\0"),
    "two members": sized(107, ID) + num(101, 1),
    "member again": sized(107, ID) + num(101, 1) + sized(107, LABEL),
    "key twice": sized(82, num(1, 1), num(2, 1)) + sized(82, num(1, 1), num(2, 2)),
    "value first": sized(82, num(2, 2), num(1, 1)),
    "empty entry": sized(81) + sized(95),
    "value in two parts": sized(95, num(1, 1), sized(2, ID), sized(2, LABEL)),
    "unknown first": num(900, 1) + num(3, 1),
    "unknown between": sized(37) + num(900, 1) + sized(37, ID),
    "wrong wire type": sized(3, b"a") + num(17, 1) + num(4, 1),
}
PLACES = {
    "root": lambda data: data,
    "child": lambda data: sized(18, data),
    "element": lambda data: sized(38, num(3, 1)) + sized(38, data) + sized(38),
    "value": lambda data: sized(94, sized(1, b"k"), sized(2, data)),
    "member": lambda data: sized(108, sized(18, data)),
}


@pytest.mark.parametrize("cls", [All, Two], ids=["proto3", "proto2"])
@pytest.mark.parametrize("records", IRREGULAR.values(), ids=IRREGULAR)
def test_reading_never_changes_what_encode_returns(cls, records):
    for place in PLACES.values():
        data = place(records)
        expected = google_rewrite(cls, data)
        message = cls.decode(data)
        assert message.encode() == message.clone().encode() == expected
        assert message.encoded_len() == len(expected)
        assert message.one_all is None or message.encode() == expected
        assert read_all(message).encode() == expected
        assert message == cls.decode(data) == cls.decode(expected)


@pytest.mark.parametrize("first", IRREGULAR.values(), ids=IRREGULAR)
def test_merging_is_decoding_the_two_joined(first):
    for second in IRREGULAR.values():
        message = All.decode(sized(18, first))
        message.merge(sized(18, second))
        theirs = google(All).FromString(sized(18, first))
        theirs.MergeFromString(sized(18, second))
        assert google(All).FromString(message.encode()) == theirs
        assert message.encode() == All.decode(sized(18, first, second)).encode()


def test_a_repeated_key_keeps_its_first_place_and_last_value():
    entries = [sized(82, num(1, k % 300), num(2, k)) for k in range(400, 0, -1)]
    expected = {k % 300: k for k in range(400, 0, -1)}
    message = All.decode(b"".join(entries))
    assert message.encode() == All(map_int32_int32=expected).encode()
    assert list(message.map_int32_int32.items()) == list(expected.items())


@pytest.mark.parametrize("cls", [Empty, Leaf, All, Two])
def test_unknown_fields_survive_in_order(cls):
    message = cls.decode(UNKNOWN)
    assert message.encode() == google_rewrite(cls, UNKNOWN) == UNKNOWN
    assert copy.copy(message).encode() == message.clone().encode() == UNKNOWN
    message.merge(message)
    assert message.encode() == UNKNOWN * 2


def test_unknown_fields_follow_the_known_ones():
    message = All.decode(UNKNOWN)
    message.far = 1
    assert message.encode() == num(2**29 - 1, 1) + UNKNOWN


def test_an_old_schema_passes_a_new_message_on():
    assert All.decode(Empty.decode(busy().encode()).encode()) == busy()


def test_unknown_fields_in_a_map_entry_are_dropped():
    data = sized(82, num(1, 1), num(9, 9), group(8), num(2, 2))
    assert All.decode(data).map_int32_int32 == {1: 2}
    assert All.decode(data).encode() == sized(82, num(1, 1), num(2, 2))
