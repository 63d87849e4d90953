"""A random message comes back equal from every format, or the call raises."""

import copy
import pickle
import random

import pytest

import protosmith
from protosmith import reflect, wkt

from ..differential.engines import TYPES, google
from ..differential.inputs import Writer
from ..support import ours

LOUD = {"print_defaults": True, "enums_as_numbers": True}


def _through(name, written=None, read=None):
    def trip(message):
        data = getattr(message, f"to_{name}")(**(written or {}), **(read or {}))
        return getattr(type(message), f"from_{name}")(data, **(read or {}))

    return trip


# These also carry unknown fields.
WHOLE = {
    "wire": lambda m: type(m).decode(m.encode(partial=True)),
    "sorted": lambda m: type(m).decode(m.encode(partial=True, deterministic=True)),
    "pickle": lambda m: pickle.loads(pickle.dumps(m)),
    "deepcopy": copy.deepcopy,
}
NATIVE = {
    "text": _through("text"),
    "one line": _through("text", {"one_line": True}),
    "dict": _through("dict"),
    "loud dict": _through("dict", LOUD),
}
JSON = {
    "json": _through("json"),
    "loud json": _through("json", LOUD | {"schema_names": True, "indent": 1}),
    "json dict": _through("dict", read={"json": True}),
    "loud json dict": _through("dict", LOUD | {"schema_names": True}, {"json": True}),
}


def _messages(name, count, mess):
    cls = ours(TYPES[name]).message(name)
    for seed in range(count):
        writer = Writer(random.Random(seed), mess)
        yield seed, cls.decode(writer.message(google(name).DESCRIPTOR, 3))


def _every_message(message):
    yield message
    for field, value in reflect.all_fields(message).items():
        if field.type == "message":
            many = value.values() if field.is_map else value
            for child in many if field.is_map or field.is_repeated else [value]:
                yield from _every_message(child)


def _settle(message, is_json):
    """Change what the format's own definition has no way to say."""
    for part in _every_message(message):
        if is_json and isinstance(part, wkt.Value) and part.kind is None:
            part.null_value = 0
        if isinstance(part, wkt.Any) and part.type_url:
            # Its bytes may be untidy, and it is printed by its content.
            part.value = b""
            part.type_url = "type.googleapis.com/google.protobuf.Empty"
    return message


def _check(name, trips, count, mess=0, prepare=lambda message: message):
    returned = 0
    for seed, message in _messages(name, count, mess):
        message = prepare(message)
        for title, trip in trips.items():
            try:
                again = trip(message)
            except protosmith.EncodeError:
                continue
            assert again == message, (seed, title)
            returned += 1
    assert returned > count * len(trips) / 3


@pytest.mark.parametrize("count", [6, pytest.param(150, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", TYPES)
def test_a_message_comes_back_equal_or_is_refused(name, count):
    _check(name, WHOLE, count, mess=0.1)
    _check(name, NATIVE, count, prepare=lambda message: _settle(message, False))
    _check(name, JSON, count, prepare=lambda message: _settle(message, True))


def _plain(rng, depth):
    keys = ["fields", "values", "kind", "null_value", "string_value", "list_value", ""]
    shape = rng.randrange(3 if depth else 1)
    if shape == 0:
        return rng.choice([None, True, False, 0, -0.0, 1.5, 2**53, "", "NULL_VALUE"])
    items = [_plain(rng, depth - 1) for _ in range(rng.randrange(3))]
    return items if shape == 1 else {rng.choice(keys): item for item in items}


def test_plain_data_is_never_read_as_fields():
    cls, rng = ours(TYPES["known.All"]).message("known.All"), random.Random(0)
    for _ in range(200):
        value = _plain(rng, 3)
        data = {"value": value, "values": [value], "list": [value]}
        data["struct"] = value if isinstance(value, dict) else {"fields": value}
        message = cls.from_dict(data)
        assert message.to_dict() == message.to_dict(json=True) == data
        assert message == cls.from_dict(data, json=True)
        assert wkt.Value.from_dict(value) == wkt.Value.from_python(value)
