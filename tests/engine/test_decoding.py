"""`decode`, `merge` and their variants."""

import array
import io

import pytest
from google.protobuf import proto

from protosmith import DecodeError

from ..messages.schemas import (
    All,
    Leaf,
    Strict,
    Two,
    busy,
    google,
    group,
    num,
    sized,
    tag,
    varint,
)

DATA = busy().encode()


class Drip(io.RawIOBase):
    """Gives one byte a call, then would block."""

    def __init__(self, data):
        self.file = io.BytesIO(data)

    def read(self, size):
        return self.file.read(1) or None


def strided(data):
    return memoryview(bytes(byte for byte in data for _ in "ab"))[::2]


bytes_like = pytest.mark.parametrize(
    "make",
    [
        bytes,
        bytearray,
        memoryview,
        strided,
        type("Sub", (bytes,), {}),
        lambda data: array.array("B", data),
    ],
)


@bytes_like
def test_any_bytes_like_object_is_read(make):
    assert All.decode(make(DATA)) == busy()
    assert (
        All.decode_length_delimited(make(varint(len(DATA)) + DATA + b"\xff")) == busy()
    )
    message = All()
    message.merge(make(DATA))
    assert message == busy()


@pytest.mark.parametrize("read", [All.decode, All.decode_length_delimited, All().merge])
@pytest.mark.parametrize("data", ["", None, 0, [8, 1]])
def test_other_objects_are_refused(read, data):
    with pytest.raises(TypeError, match="expected a bytes-like object"):
        read(data)


@pytest.mark.parametrize("wrap", [lambda b: b, lambda b: memoryview(b).toreadonly()])
def test_mutable_input_may_change_afterwards(wrap):
    buffer = bytearray(DATA)
    decoded, merged = All.decode(wrap(buffer)), All()
    merged.merge(wrap(buffer))
    buffer[:] = b"\xff" * (len(DATA) + 9)
    assert decoded == merged == busy()


def test_decode_does_not_check_required_fields():
    assert Strict.decode(b"").id is None


def test_a_stream_of_messages_is_googles():
    messages = [Leaf(id=1), Leaf(), Leaf(label="x" * 300)]
    theirs, ours = io.BytesIO(), io.BytesIO()
    for message in messages:
        proto.serialize_length_prefixed(google(Leaf).FromString(bytes(message)), theirs)
        message.encode_length_delimited(ours)
    assert ours.getvalue() == theirs.getvalue()
    theirs.seek(0)
    for file in Drip(ours.getvalue()), theirs:
        assert [Leaf.decode_length_delimited(file) for _ in messages] == messages


@pytest.mark.parametrize("make", [bytes, io.BytesIO])
@pytest.mark.parametrize(
    "read", [Leaf.decode_length_delimited, Leaf().merge_length_delimited]
)
def test_a_clean_end_differs_from_a_cut_one(read, make):
    with pytest.raises(EOFError):
        read(make(b""))
    for data, text in [
        (b"\x80", "Leaf: the data ends where a varint needs more, at byte 0"),
        (b"\x05ab", "Leaf: needs 5 bytes but 2 remain, at byte 1"),
        (b"\x80" * 11, "Leaf: a varint is longer than 10 bytes, at byte 0"),
        (b"\x03\x12\x01\xff", "Leaf.label: is not valid UTF-8, at byte 3"),
    ]:
        with pytest.raises(DecodeError) as caught:
            read(make(data))
        assert str(caught.value) == text


@pytest.mark.parametrize("data", [b"", b"\x05ab"])
def test_a_file_that_would_block_has_not_ended(data):
    with pytest.raises(BlockingIOError):
        Leaf.decode_length_delimited(Drip(data))


@pytest.mark.parametrize("text", ["", "\0"])
def test_a_text_file_is_refused(text):
    with pytest.raises(TypeError, match="expected a binary file"):
        Leaf.decode_length_delimited(io.StringIO(text))


@pytest.mark.parametrize("form", [bytes, lambda message: message])
def test_merge_follows_googles_rules(form, origin):
    change = All(
        one_int32=0,
        one_string="new",
        one_leaf=Leaf(label="added"),
        many_int32=[9],
        maybe_int32=4,
        map_int32_leaf={3: Leaf(label="replaced"), 4: Leaf()},
        pick_all=All(),
    )
    theirs = google(All).FromString(DATA)
    theirs.MergeFromString(bytes(change))
    message = origin(busy())
    assert message.merge(form(change)) is None
    assert google(All).FromString(bytes(message)) == theirs
    assert (message.one_int32, message.map_int32_leaf[3].id) == (-5, 0)


def test_merge_takes_an_incomplete_message():
    message = Strict()
    message.merge(Strict(id=1))
    assert message.id == 1


def test_merge_length_delimited_reads_one_message():
    file = io.BytesIO(b"\2" + num(1, 7) + b"rest")
    message = Leaf(label="kept")
    message.merge_length_delimited(file)
    assert (message, file.read()) == (Leaf(id=7, label="kept"), b"rest")


@pytest.mark.parametrize(
    "number, wire_type, data",
    [
        (3, 0, varint(-1)),
        (1, 1, b"12345678"),
        (2, 5, b"1234"),
        (14, 2, b"\2hi"),
        (43, 2, b"\2\1\2"),
        (61, 3, num(1, 1) + tag(61, 4)),
        (900, 3, group(1) + tag(900, 4)),
        (3, 2, b"\0"),
    ],
)
def test_merge_field_takes_what_follows_a_tag(number, wire_type, data):
    message = Two(tight_int32=[5])
    message.merge_field(number, wire_type, data)
    assert message == Two.decode(sized(43, b"\5") + tag(number, wire_type) + data)


@pytest.mark.parametrize(
    "number, wire_type, data, text",
    [
        (0, 0, b"\0", "All: 0 is not a valid field number, at byte 0"),
        (2**29, 0, b"\0", "All: 536870912 is not a valid field number, at byte 0"),
        (3, 6, b"\0", "All: 6 is not a valid wire type, at byte 0"),
        (3, 4, b"", "All: closes group 3, which is not open, at byte 0"),
        (3, 0, b"\1" + num(4, 1), "All: 2 bytes follow the value, at byte 1"),
        (14, 2, b"\5a", "All.one_string: needs 5 bytes but 1 remain, at byte 1"),
        (17, 2, b"\3\x12\1\xff", "All.one_leaf.label: is not valid UTF-8, at byte 3"),
    ],
)
def test_merge_field_refuses_anything_but_one_value(number, wire_type, data, text):
    message = All()
    with pytest.raises(DecodeError) as caught:
        message.merge_field(number, wire_type, data)
    assert str(caught.value) == text
    assert message == All()
