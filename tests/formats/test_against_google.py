"""Random messages of every field shape, printed and parsed by both libraries."""

import json
import random
import re
import struct

import pytest
from google.protobuf import json_format, text_format

from protosmith._core.checks import INTEGER_RANGES
from protosmith._core.tables import table_of

from ..support import both, google_pool
from .schemas import CORE, same

TEXTS = ["", "plain", "é中😀", "\"'\\\n\r\t", "\x00\x1f\x7f", "\u2028 # {", "%s"]
_SUBNORMAL = re.compile(r"[\d.]+e-(39|4\d)")
SPECIAL_FLOATS = [0.0, -0.0, 1.0, 0.1, 1e16, 1e-7, float("inf"), float("-inf")]


def random_float(rng, code):
    value = struct.unpack(code, rng.randbytes(struct.calcsize(code)))[0]
    return (
        value if value == value and rng.random() < 0.6 else rng.choice(SPECIAL_FLOATS)
    )


def random_value(rng, field, depth):
    match field.kind:
        case "message":
            return random_message(rng, field.cls, depth - 1)
        case "enum":
            return rng.choice([*field.cls] + ([] if field.closed else [-7]))
        case "double" | "float":
            return random_float(rng, field.kind[0])
        case "bool":
            return rng.random() < 0.5
        case "string":
            return rng.choice(TEXTS) + rng.choice(TEXTS)
        case "bytes":
            return rng.randbytes(rng.randrange(6))
    low, high = INTEGER_RANGES[field.kind]
    return rng.choice([low, high, 0, 7, rng.randint(low, high)])


def random_message(rng, cls, depth=2):
    message = cls()
    for field in table_of(cls).fields:
        if rng.random() > 0.2 or (depth == 0 and field.kind == "message"):
            continue
        values = [random_value(rng, field, depth) for _ in range(rng.randint(1, 3))]
        if field.entry is not None:
            values = {random_value(rng, field.entry.fields[0], 0): v for v in values}
        setattr(message, field.attribute, values[0] if field.singular else values)
    return message


@pytest.fixture(params=["three.All", "two.All", "modern.All"])
def pairs(request):
    cls, google = both(CORE, request.param)
    messages = [random_message(random.Random(seed), cls) for seed in range(15)]
    return [(m, google.FromString(m.encode(partial=True))) for m in messages]


@pytest.mark.parametrize(
    ("option", "googles"),
    [
        ("indent", "sort_keys"),
        ("print_defaults", "always_print_fields_with_no_presence"),
        ("schema_names", "preserving_proto_field_name"),
        ("enums_as_numbers", "use_integers_for_enums"),
    ],
)
def test_json(pairs, option, googles):
    for message, theirs in pairs:
        printed = message.to_json(**{option: 1})
        expected = json_format.MessageToJson(theirs, **{googles: True})
        assert same(message, json_format.Parse(printed, type(theirs)()))
        assert type(message).from_json(expected) == message
        assert _without_floats(printed) == _without_floats(expected)


def _without_floats(text):
    """Google's prints at least six digits of a subnormal float, so not the fewest."""
    return json.loads(text, parse_float=lambda digits: max(abs(float(digits)), 2e-38))


@pytest.mark.parametrize("one_line", [False, True])
def test_text(pairs, one_line):
    pool = google_pool(CORE)
    for message, theirs in pairs:
        printed = message.to_text(one_line=one_line)
        assert same(
            message, text_format.Parse(printed, type(theirs)(), descriptor_pool=pool)
        )
        expected = text_format.MessageToString(theirs, as_one_line=one_line)
        assert type(message).from_text(expected) == message
        if type(message)._declaration.full_name != "three.All":
            # For proto3, Google's Python leaves a zero key or value out of a map entry.
            assert _SUBNORMAL.sub("", printed) == _SUBNORMAL.sub("", expected)


def test_googles_list_syntax_and_angle_brackets(pairs):
    for message, theirs in pairs:
        text = text_format.MessageToString(
            theirs,
            use_short_repeated_primitives=True,
            pointy_brackets=True,
            as_utf8=False,
        )
        assert type(message).from_text(text) == message


@pytest.mark.parametrize("as_json", [False, True])
def test_dicts(pairs, as_json):
    for message, _ in pairs:
        data = message.to_dict(json=as_json)
        assert type(message).from_dict(data, json=as_json) == message
        if as_json:
            assert data == json.loads(message.to_json())
