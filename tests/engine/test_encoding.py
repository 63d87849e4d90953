"""`encode` and its variants, and required fields."""

import array
import io

import pytest

from protosmith import EncodeError

from ..messages.schemas import (
    VALUES,
    All,
    Strict,
    Two,
    TwoLeaf,
    busy,
    google,
    num,
    sized,
    varint,
)

DATA = busy().encode()


class Trickle(io.RawIOBase):
    """Takes three bytes a call, and would block once it has `room` of them."""

    def __init__(self, room=10**6):
        self.data = b""
        self.room = room

    def write(self, data):
        if len(self.data) >= self.room:
            return None
        self.data += bytes(data[:3])
        return len(data[:3])


def complete(**fields):
    return Strict(id=0, leaf=TwoLeaf(), **fields)


def test_fields_go_in_number_order(origin):
    message = origin(All(far=1, pick_int32=2, secret="s", one_int32=3))
    expected = num(3, 3) + num(101, 2) + sized(120, b"s") + num(2**29 - 1, 1)
    assert message.encode() == bytes(message) == expected
    assert type(message.encode()) is bytes


@pytest.mark.parametrize(
    "name",
    [n for n in google(All).DESCRIPTOR.fields_by_name if n.startswith("map_")][:13],
)
def test_maps_go_in_dict_order_or_by_key(name, origin):
    _, key_kind, value_kind = name.split("_")
    keys = list(dict.fromkeys(reversed(VALUES[key_kind])))

    def holding(keys):
        return All(one_all=All(**{name: dict.fromkeys(keys, VALUES[value_kind][1])}))

    message = origin(holding(keys))
    assert message.encode(deterministic=True) == holding(sorted(keys)).encode()
    assert list(getattr(All.decode(message.encode()).one_all, name)) == keys
    assert keys != sorted(keys)


def long_list():
    class Subclass(All):
        pass

    def wide(i):
        return All(
            many_all=[busy()] * (i % 7),
            map_string_all={str(n): All(pick_int32=n) for n in range(i % 11)},
        )

    kinds = [wide, lambda i: All.decode(DATA), lambda i: Subclass(many_int32=[i])]
    return All(many_all=[kinds[i % 3](i) for i in range(1100)])


def test_a_long_list_is_its_items_in_turn():
    message = long_list()
    records = [sized(38, item.encode()) for item in message.many_all]
    assert message.encode() == b"".join(records)


@pytest.mark.parametrize("stray", [None, 7, [[]], {"k": [None]}, All, "itself"])
@pytest.mark.slow_in_python
def test_a_stray_item_in_a_long_list_is_an_error(stray):
    message = long_list()
    items = message.many_all
    items[500] = items if stray == "itself" else stray
    with pytest.raises(EncodeError) as caught:
        message.encode()
    assert caught.value.path == "All.many_all[500]"


def test_encode_into_appends_to_a_bytearray_or_file():
    buffer, file = bytearray(b"head"), io.BytesIO()
    file.write(b"head")
    assert busy().encode_into(buffer) == busy().encode_into(file) == len(DATA)
    assert buffer == file.getvalue() == b"head" + DATA


def test_encode_into_finishes_short_writes():
    file = Trickle()
    assert busy().encode_into(file) == len(DATA)
    assert file.data == DATA


def test_encode_into_does_not_lose_bytes_to_a_file_that_would_block():
    with pytest.raises(BlockingIOError):
        busy().encode_into(Trickle(room=6))


def test_encode_into_fills_a_view_from_its_start():
    buffer = bytearray(b"." * (len(DATA) + 3))
    assert busy().encode_into(memoryview(buffer)[1:]) == len(DATA)
    assert buffer == b"." + DATA + b".."
    words = array.array("I", [0])
    assert All(one_int32=1).encode_into(words) == 2
    assert words.tobytes() == num(3, 1) + b"\0\0"


@pytest.mark.parametrize(
    "method, size", [("encode_into", 2), ("encode_length_delimited", 3)]
)
def test_a_view_that_is_too_small_is_left_alone(method, size):
    buffer = bytearray(size - 1)
    with pytest.raises(EncodeError) as caught:
        getattr(All(one_int32=1), method)(memoryview(buffer))
    assert (caught.value.required, caught.value.remaining) == (size, size - 1)
    assert (
        str(caught.value) == f"All: needs {size} bytes but the buffer holds {size - 1}"
    )
    assert not any(buffer)


@pytest.mark.parametrize("target", [b"....", memoryview(b"...."), "", io.StringIO(), 4])
def test_encode_into_needs_something_writable(target):
    with pytest.raises(TypeError):
        All(one_int32=1).encode_into(target)


@pytest.mark.parametrize("size", [0, 125, 126, 20000])
def test_encode_length_delimited(size):
    message = All(one_bytes=bytes(size))
    expected = varint(len(message.encode())) + message.encode()
    assert message.encode_length_delimited() == expected
    buffer = bytearray()
    assert message.encode_length_delimited(buffer) == len(expected)
    assert buffer == expected


def test_encoded_len_is_that_of_a_partial_encode(origin):
    assert origin(busy()).encoded_len() == google(All).FromString(DATA).ByteSize()
    assert origin(Strict(id=1)).encoded_len() == 2


@pytest.mark.parametrize(
    "write",
    [
        lambda message, buffer, **options: message.encode(**options),
        lambda message, buffer, **options: message.encode_into(buffer, **options),
        lambda message, buffer, **options: message.encode_length_delimited(
            buffer, **options
        ),
    ],
)
def test_every_writer_takes_partial_and_writes_nothing_on_an_error(write):
    buffer = bytearray()
    with pytest.raises(EncodeError, match="^Strict.leaf: is required but not set$"):
        write(Strict(id=1), buffer)
    assert buffer == b""
    assert write(Strict(id=1), buffer, partial=True)


@pytest.mark.parametrize(
    "fields, path",
    [
        ({"next": Strict(id=1)}, "next.leaf"),
        ({"others": [complete(), Strict(leaf=TwoLeaf())]}, "others[1].id"),
        ({"named": {"k": complete(next=Strict(id=1))}}, "named['k'].next.leaf"),
    ],
)
def test_a_missing_required_field_is_found_at_any_depth(fields, path, origin):
    message = origin(Two(strict=complete(**fields)))
    assert not google(Two).FromString(message.encode(partial=True)).IsInitialized()
    for write in Two.encode, bytes:
        with pytest.raises(EncodeError) as caught:
            write(message)
        assert caught.value.path == f"All.strict.{path}"


def test_the_error_lists_the_other_missing_fields():
    with pytest.raises(EncodeError) as caught:
        Strict(next=Strict(id=1)).encode()
    assert (
        str(caught.value) == "Strict.id: is required but not set (also leaf, next.leaf)"
    )
    with pytest.raises(EncodeError, match=r"others\[9\].leaf and 80 more\)$"):
        Strict(id=1, others=[Strict()] * 50).encode()


def test_required_fields_may_arrive_in_parts_or_be_overwritten():
    whole = num(1, 0) + sized(2)
    assert Two.decode(sized(63, num(1, 0)) + sized(63, sized(2))).encode() == sized(
        63, whole
    )
    bad, good = (sized(5, sized(1, b"k"), sized(2, body)) for body in (b"", whole))
    assert Strict.decode(whole + bad + good).encode() == whole + good


def test_an_entry_without_its_value_lacks_required_fields():
    with pytest.raises(EncodeError, match=r"^Strict.named\[''\].id: is required"):
        Strict.decode(complete().encode() + sized(5)).encode()
