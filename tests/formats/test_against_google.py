"""Random messages of every field shape, printed and parsed by both libraries."""

import json
import re

import pytest
from google.protobuf import json_format, text_format
from hypothesis import given, settings

from protosmith.testing import messages

from ..support import both, google_pool
from .schemas import CORE, same

TEXTS = ["", "plain", "é中😀", "\"'\\\n\r\t", "\x00\x1f\x7f", "\u2028 # {", "%s"]
FLOATS = [0.0, -0.0, 1.0, 0.1, 1e16, 1e-7, float("inf"), float("-inf")]
_SUBNORMAL = re.compile(r"[\d.]+e-(39|4\d)")
AWKWARD = {
    "three.All": {"many_string": TEXTS, "many_color": [-7], "many_float": FLOATS},
    "two.All": {"many_string": TEXTS, "many_double": FLOATS},
    "modern.All": {},
}


@pytest.fixture(scope="module", params=AWKWARD)
def pairs(request):
    cls, google = both(CORE, request.param)
    drawn = [cls(**AWKWARD[request.param])]

    @settings(max_examples=30)
    @given(messages(cls))
    def collect(message):
        drawn.append(message)

    collect()
    return [(m, google.FromString(m.encode())) for m in drawn]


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
        # Google's prints the largest float as we do, and then refuses it.
        if "3.4028235e+38" not in expected:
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
