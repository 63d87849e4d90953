"""An operation that fails leaves the message as it was."""

import io

import pytest

from protosmith import DecodeError, EncodeError

from ..messages.schemas import ORIGINS, UNKNOWN, All, Leaf, busy, sized, varint
from .shapes import nested

GOOD = All(one_int32=9, pick_int32=1).encode() + busy().encode() + UNKNOWN
BAD_ENDINGS = {
    "cut": b"\x80",
    "utf-8": sized(18, sized(37, sized(2, b"\xff"))),
    "packed": sized(22, b"abc"),
    "too deep": nested(18, 101),
}
MERGES = {
    "merge": All.merge,
    "delimited": lambda m, data: m.merge_length_delimited(
        io.BytesIO(varint(len(data)) + data)
    ),
    "field": lambda m, data: m.merge_field(18, 2, varint(len(data)) + data),
}


@pytest.fixture(params=ORIGINS)
def message(request):
    """A message that the test must leave with the same bytes and the same objects."""
    message = ORIGINS[request.param](busy())
    numbers, child = message.many_int32, message.one_all
    yield message
    assert message.encode() == busy().encode()
    assert message.many_int32 is numbers
    assert message.one_all is child


@pytest.mark.parametrize("ending", BAD_ENDINGS.values(), ids=BAD_ENDINGS)
@pytest.mark.parametrize("merge", MERGES.values(), ids=MERGES)
def test_a_failed_merge_of_bytes(message, merge, ending):
    with pytest.raises(DecodeError):
        merge(message, GOOD + ending)


def test_a_failed_merge_of_a_message(message):
    source = busy()
    source.map_int32_leaf[9] = "bad"
    with pytest.raises(EncodeError):
        message.merge(source)


@pytest.mark.parametrize("method", [All.merge, All.clone_from])
def test_a_source_that_contains_itself(message, method):
    source = busy()
    source.pick_all = source
    with pytest.raises(EncodeError):
        method(message, source)


def test_a_failed_assignment(message):
    def failing():
        yield 1
        raise KeyError

    for name, value, error in [
        ("many_int32", failing(), KeyError),
        ("many_int32", [1, 2**40], ValueError),
        ("map_int32_leaf", {1: Leaf(), 2: 2}, TypeError),
        ("pick_int32", "1", TypeError),
    ]:
        with pytest.raises(error):
            setattr(message, name, value)
