"""Each fault in wire bytes, with its exact path and offset."""

import pickle

import pytest
from google.protobuf.message import DecodeError as GoogleError

from protosmith import DecodeError, EncodeError, Error

from ..messages.schemas import All, Modern, Two, google, group, num, sized, tag

CUT = "the data ends where a varint needs more"
UTF8 = "is not valid UTF-8"
BAD_LEAF = sized(2, b"ok\xff")

FAULTS = [
    (b"\x80", "", CUT, 0),
    (b"\0\0", "", "0 is not a valid field number", 0),
    (b"\xf8\xff\xff\xff\x1f\0", "", "1073741823 is not a valid field number", 0),
    (b"\x98\x80\x80\x80\x80\0\0", "", "a varint is longer than 5 bytes", 0),
    (num(3, 1) + tag(3, 6), "", "6 is not a valid wire type", 2),
    (tag(2**29 - 1, 7), "", "7 is not a valid wire type", 0),
    (tag(3, 0), ".one_int32", CUT, 1),
    (
        tag(3, 0) + b"\xff" * 10 + b"\0",
        ".one_int32",
        "a varint is longer than 10 bytes",
        1,
    ),
    (tag(1, 1) + b"12345", ".one_double", "needs 8 bytes but 5 remain", 1),
    (tag(2, 5) + b"1", ".one_float", "needs 4 bytes but 1 remain", 1),
    (tag(15, 2) + b"\x09ab", ".one_bytes", "needs 9 bytes but 2 remain", 2),
    (
        sized(22, b"12345"),
        ".many_float",
        "5 bytes are not a whole number of 4-byte values",
        3,
    ),
    (sized(23, b"\1\x80"), ".many_int32", CUT, 4),
    (sized(43, b"\1\x80"), ".loose_int32", CUT, 4),
    (sized(34, b"a") + num(3, 1) + sized(34, b"\xff"), ".many_string[1]", UTF8, 9),
    (sized(17, tag(1, 0)) + num(3, 1), ".one_leaf.id", CUT, 4),
    (sized(37) * 2 + sized(37, BAD_LEAF), ".many_leaf[2].label", UTF8, 13),
    (sized(95, num(1, 7), sized(2, BAD_LEAF)), ".map_int32_leaf[7].label", UTF8, 11),
    (sized(81, sized(1, b"k"), sized(2, b"\xff")), ".map_string_string['k']", UTF8, 8),
    (sized(81, sized(1, b"\xff")), ".map_string_string.key", UTF8, 5),
    (sized(107, BAD_LEAF) + num(101, 1), ".pick_leaf.label", UTF8, 7),
    (tag(900, 2) + b"\x09", "", "needs 9 bytes but 0 remain", 3),
    (tag(900, 3) + num(1, 1), "", "group 900 is never closed", 4),
    (tag(900, 4), "", "closes group 900, which is not open", 2),
    (tag(900, 3) + tag(901, 4), "", "closes group 901, which is not open", 4),
]


def fault_in(cls, data):
    with pytest.raises(GoogleError):
        google(cls).FromString(data)
    with pytest.raises(DecodeError) as merging:
        cls().merge(data)
    with pytest.raises(DecodeError) as caught:
        cls.decode(data)
    assert str(merging.value) == str(caught.value)
    return caught.value


@pytest.mark.parametrize("data, path, reason, offset", FAULTS)
def test_decode_raises_every_fault_with_its_place(data, path, reason, offset):
    error = fault_in(All, data)
    assert str(error) == f"All{path}: {reason}, at byte {offset}"
    assert (error.path, error.offset) == (f"All{path}", offset)
    assert error.line is error.column is None
    nested = fault_in(All, sized(38) + sized(38, sized(18, data)))
    assert (nested.path, nested.offset) == (
        f"All.many_all[1].one_all{path}",
        offset + 9,
    )


@pytest.mark.parametrize(
    "data, text",
    [
        (tag(61, 3) + num(1, 1), "All.part: group 61 is never closed, at byte 4"),
        (
            group(62) + tag(62, 3) + tag(61, 4),
            "All.row[1]: closes group 61, which is not open, at byte 8",
        ),
        (
            sized(18, tag(61, 3)) + tag(61, 4),
            "All.one_all.part: group 61 is never closed, at byte 5",
        ),
    ],
)
def test_faults_in_declared_groups(data, text):
    assert str(fault_in(Two, data)) == text


@pytest.mark.parametrize(
    "bad",
    [
        b"\x80",
        b"\xc0\x80",
        b"\xc3",
        b"\xe0\x9f\xbf",
        b"\xed\xa0\x80",
        b"\xf0\x8f\xbf\xbf",
        b"\xf4\x90\x80\x80",
    ],
)
def test_bad_utf8_is_found_wherever_it_lies(bad):
    for before in range(70):
        for after in 0, 40:
            data = sized(3, b"a" * before, bad, b"a" * after)
            assert fault_in(Modern, data).offset == 2 + before


def test_the_family():
    assert Error.__bases__ == (ValueError,)
    assert DecodeError.__bases__ == EncodeError.__bases__ == (Error,)


def test_json_and_text_faults_have_a_line_and_column():
    for parse, text in (All.from_json, '{\n"oneInt32": []}'), (
        All.from_text,
        "\none_int32:  x",
    ):
        with pytest.raises(DecodeError) as caught:
            parse(text)
        error = caught.value
        assert (error.path, error.line, error.column) == ("All.one_int32", 2, 13)
        assert error.offset is None


def test_an_error_crosses_between_processes():
    error = fault_in(All, sized(95, num(1, 7), sized(2, BAD_LEAF)))
    # Dask would send this along.
    assert error.__context__ is None
    for protocol in range(pickle.HIGHEST_PROTOCOL + 1):
        copy = pickle.loads(pickle.dumps(error, protocol))
        assert (type(copy), str(copy), copy.offset) == (DecodeError, str(error), 11)


def test_a_long_path_is_shortened_in_the_text_only():
    data = b"\x80"
    for _ in range(90):
        data = sized(18, data)
    error = fault_in(All, data)
    assert error.path == "All" + ".one_all" * 90
    assert "one_all...one_all" in str(error)
    assert len(str(error)) < 300
