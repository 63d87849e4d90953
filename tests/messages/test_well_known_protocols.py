"""Times have an order, and `Struct` and `ListValue` work as a dict and a list."""

import operator

import pytest
from google.protobuf import struct_pb2
from hypothesis import given
from hypothesis import strategies as st

import protosmith
from protosmith.wkt import Duration, ListValue, Struct, Timestamp, Value

from ..reflect.schemas import view

NEAR_ZERO = st.integers(-3 * 10**9, 3 * 10**9)


@pytest.mark.parametrize("cls", [Timestamp, Duration])
@given(NEAR_ZERO, NEAR_ZERO)
def test_times_are_ordered_as_their_nanoseconds(cls, left, right):
    for numbers in (left, right), (left, left):
        one, other = map(cls.from_nanoseconds, numbers)
        for compare in operator.lt, operator.le, operator.gt, operator.ge, operator.eq:
            expected = compare(*numbers)
            assert compare(one, other) is expected
            assert compare(view(one), other) is compare(one, view(other)) is expected


def test_only_times_of_one_kind_have_an_order():
    for other in Duration(), 0, None:
        with pytest.raises(TypeError, match="not supported"):
            sorted([Timestamp(), other])
    assert len({protosmith.freeze(view(Timestamp())) for _ in range(2)}) == 1
    with pytest.raises(TypeError, match="unhashable"):
        hash(Timestamp())


def edit(struct):
    """What code written for Google's `Struct` does. Returns all that it saw."""
    struct.update({"host": "a", "ports": [1, 2], "tls": {"on": True}, "gone": 1})
    struct["proxy"] = None
    struct["tls"]["ciphers"] = ["x"]
    del struct["gone"]
    ports = struct["ports"]
    ports.append({"low": 3})
    ports.extend([None, "last"])
    ports[0] = False
    del ports[1]
    return [
        *(len(struct), sorted(struct), sorted(struct.keys()), len(struct.values())),
        *("proxy" in struct, "gone" in struct, struct["proxy"], struct["host"]),
        *(dict(struct["tls"].items())["on"], struct["tls"]["ciphers"] == ["x"]),
        *(len(ports), ports[-1], ports[1]["low"], "last" in ports, 7 in ports),
        struct["tls"] == {"on": True, "ciphers": ["x"]},
    ]


def test_a_struct_is_edited_as_googles_is(origin):
    ours, theirs = origin(Struct.from_python({"old": 0})), struct_pb2.Struct()
    theirs["old"] = 0
    assert edit(ours) == edit(theirs)
    assert ours == Struct.decode(theirs.SerializeToString())


def test_the_rest_of_a_dict_and_a_list():
    struct = Struct()
    struct.setdefault("tags", []).extend(iter("abc"))
    tags = struct.setdefault("tags", [])
    tags[:2] = [1]
    assert tags[:] == [1, "c"] and list(reversed(tags)) == ["c", 1]
    assert (struct.get("no"), struct.get("no", 1)) == (None, 1)
    assert dict(struct) == {"tags": tags} and struct != {} and tags != []
    with pytest.raises(KeyError):
        struct["no"]
    with pytest.raises(IndexError):
        tags[2]


def test_a_bad_value_changes_nothing():
    struct, values = Struct(), ListValue()
    with pytest.raises(TypeError, match=r"Struct\['b'\]: expected None"):
        struct.update({"a": 1, "b": b""})
    with pytest.raises(TypeError, match="expected str, got int"):
        struct[1] = 1
    with pytest.raises(ValueError, match="cannot hold"):
        values.extend([1, 2**53 + 1])
    assert (struct, values) == (Struct(), ListValue())


def test_empty_ones_are_true():
    assert all([Struct(), ListValue(), Value(), view(Struct()), view(ListValue())])


def test_a_view_takes_subscripts_and_stays_read_only():
    seen = view(Struct.from_python({"a": [{"b": 1}]}))
    assert seen["a"][0]["b"] == 1 and "a" in seen and seen == {"a": [{"b": 1}]}
    for container, key in (seen, "a"), (seen["a"], 0), (seen["a"][0], "b"):
        with pytest.raises(TypeError):
            container[key] = 2
