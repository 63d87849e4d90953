"""`from_python` and `to_python` give the same on both engines, whatever C declines."""

import collections
import enum
import importlib
import random

import pytest
from google.protobuf import struct_pb2

from ..formats.test_cost import calls
from .checks import contents
from .engines import on_both

pytestmark = pytest.mark.once


class Text(str):
    pass


Level = enum.IntEnum("Level", "LOW")
PLAIN = [None, True, False, 0, -1, 2**30, 2**53, -(2**53), 1.5, -0.0, float("inf")]
PLAIN += ["", "a", "é\n", "😀", "x" * 20_000]
ODD = [float("nan"), 2**53 + 1, 2**60, 10**400, "\ud800", Text("t"), Level.LOW, b"b"]
ODD += [{1}, range(2), collections.OrderedDict(a=1), {1: 2}, {"\ud800": 1}, {None: 1}]


def data(rng, leaves, depth):
    kind = rng.choice((dict, dict, list, tuple, None)) if depth else None
    if kind is None:
        return rng.choice(leaves)
    parts = [data(rng, leaves, depth - 1) for _ in range(rng.randrange(4))]
    keys = rng.sample(["", "b", "a", "é", "k" * 200], len(parts))
    return dict(zip(keys, parts)) if kind is dict else kind(parts)


def known(name):
    """The class of the engine that is active."""
    return getattr(importlib.import_module("protosmith.wkt"), name)


def attempt(action, *arguments):
    try:
        return action(*arguments)
    except (TypeError, ValueError) as error:
        return type(error).__name__, str(error)


def round_trip(cls, given):
    message = cls.from_python(given)
    wire, unopened = message.encode(), contents(message.to_python())
    return wire, unopened, contents(message), contents(message.to_python())


def by_subscript(cls, given):
    message = cls()
    message["key"] = given
    return message.encode()


def observe(cls, given):
    names = "Struct", "ListValue", "Value"
    seen = {name: attempt(round_trip, known(name), given) for name in names}
    return seen | {"item": attempt(by_subscript, known("Struct"), given)}


@pytest.mark.parametrize("leaves", [PLAIN, PLAIN + ODD], ids=["plain", "odd"])
def test_random_data(leaves):
    rng = random.Random(1)
    for given in [*leaves, *(data(rng, leaves, 3) for _ in range(150))]:
        on_both(observe, "known.All", given)


def test_plain_data_is_what_google_builds():
    rng = random.Random(2)
    for _ in range(100):
        given = {"a": data(rng, PLAIN, 3)}
        expected = struct_pb2.Struct()
        expected.update(given)
        wire = on_both(observe, "known.All", given)["Struct"][0]
        assert struct_pb2.Struct.FromString(wire) == expected


def observe_depth(cls, given):
    def there_and_back():
        message = known("Value").from_python(given)
        back = known("Value").from_python(message.to_python())
        return back.encode(max_depth=1000)

    return {"wire": attempt(there_and_back)}


@pytest.mark.parametrize("leaf", [1, [], {}], ids=repr)
@pytest.mark.parametrize("levels", [332, 333, 334])
def test_the_deepest_data(leaf, levels):
    for _ in range(levels):
        leaf = {"a": leaf}
    on_both(observe_depth, "known.All", leaf)


def observe_wire(cls, wire, extra):
    message = known("ListValue").decode(wire)
    seen = {"decoded": contents(attempt(message.to_python))}
    message.values.append(extra)
    return seen | {"spoilt": contents(attempt(message.to_python))}


# No kind, an undeclared null, two kinds, an unknown field, a key twice, and no value.
@pytest.mark.parametrize(
    "value",
    ["", "0805", "20011a0161", "78012001", "2a0e0a050a016112000a050a01611200"]
    + ["2a050a030a0161", "2a120a070a0161120220010a070a016112022000"],
)
@pytest.mark.parametrize("extra", [1, None, {"a": 1}], ids=repr)
def test_odd_messages(value, extra):
    wire = bytes([10, len(value) // 2]) + bytes.fromhex(value)
    on_both(observe_wire, "known.All", wire, extra)


def test_plain_data_takes_no_python_call_for_each_value():
    cls = known("Struct")
    given = {str(n): tuple(PLAIN[:-1]) for n in range(100)}
    cls.from_python(given).to_python()
    assert calls(lambda: cls.from_python(given).to_python()) < 20


def observe_inner_value(cls, wire):
    value = known("Value").decode(wire)
    return {
        "list": known("ListValue").from_dict([value]).encode(),
        "struct": known("Struct").from_dict({"k": value}).encode(),
        "odd key": known("Struct").from_dict({Text("k"): value}).encode(),
    }


# No kind, an undeclared null, an unknown field, and a list with no kind in it.
@pytest.mark.parametrize("value", ["", "0805", "78012001", "32020a00"])
def test_a_value_inside_plain_data(value):
    on_both(observe_inner_value, "known.All", bytes.fromhex(value))


def observe_bad_inner_value(cls):
    value = known("Value").from_python([])
    value.list_value.values.append(3)
    return {"error": attempt(known("ListValue").from_dict, [value])}


def test_a_bad_value_inside_plain_data():
    seen = on_both(observe_bad_inner_value, "known.All")
    assert seen["error"][0] == "DecodeError"
