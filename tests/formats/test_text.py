import math

import pytest
from google.protobuf import text_format

from protosmith import DecodeError
from protosmith.wkt import Any, Duration

from ..support import both
from .schemas import CORE, same


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("one_int32: -0x80000000", -(2**31)),
        ("one_int32: 017", 15),
        ("one_int32: - # apart\n 5", -5),
        ("one_uint64: 18446744073709551615;", 2**64 - 1),
        ("one_double: .5e+1F,", 5.0),
        ("one_double: 1.", 1.0),
        ("one_double: -INFinity", -math.inf),
        ("one_double: 1e99999999999999999999", math.inf),
        ("one_float: -1e39", -math.inf),
        ("many_float: 0.1", [0.10000000149011612]),
        ("many_bool: [t, True, 1, 0x0, f]", [True, True, True, False, False]),
        (
            r"""one_bytes: "\a\b\f\v\?\0\18\xf\x414" '"\377'""",
            b'\a\b\f\v?\0\x018\x0fA4"\xff',
        ),
        (r"one_string: '\u00e9\U0001F600' 'é#' '\303' '\251'", "é😀é#é"),
        (r'one_string: "é\n\\"', "é\n\\"),
        ("one_color: COLOR_RED", 1),
        ("one_color: -9", -9),
        ("many_int32: 1 many_int32: [] many_int32: [2, 3]", [1, 2, 3]),
        ("map_int32_int32 [{key: 1}, <value: 2>, {key: 1 value: 3}]", {1: 3, 0: 2}),
    ],
)
def test_accepted_values(Three, text, value):
    assert getattr(Three.from_text(text), text.split()[0].rstrip(":")) == value


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("one_int32 1", "expected ':'"),
        ("one_int32:", "got the end of the input"),
        ("one_int32: 08", "expected an integer"),
        ("one_int32: 1.0", "expected an integer"),
        ("one_int32: 1_0", "expected an integer"),
        ("one_int32: 2147483648", "out of range"),
        ("one_uint32: -0", "out of range"),
        pytest.param("one_int64: " + "9" * 10**6, "out of range", id="digits"),
        ("one_int32: [1]", "expected an integer"),
        ("one_int32: 1 one_int32: 1", "twice"),
        ("one_leaf {} one_leaf {}", "twice"),
        ("pick_int32: 1 pick_bool: true", "already has 'pick_int32'"),
        ("one_double: 0x1", "expected a number"),
        ("one_double: 01", "expected a number"),
        ("one_bool: 2", "true or false"),
        ("one_string: abc", "in quotes"),
        ('one_string: "abc\n"', "not closed"),
        (r'one_string: "abc\"', "not closed"),
        (r'one_string: "\q"', "not a valid escape"),
        (r'one_bytes: "\400"', "not a valid escape"),
        (r'one_bytes: "\ud800"', "not a valid escape"),
        (r'one_bytes: "\Uffffffff"', "not a valid escape"),
        (r'one_string: "\xff"', "not valid UTF-8"),
        ('one_string: "\ud800"', "surrogate"),
        ("one_color: red", "did you mean 'COLOR_RED'"),
        ('one_color: "COLOR_RED"', "name or number"),
        ("one_leaf: 1", "expected '{'"),
        ("one_leaf { id: 1 >", "or '}'"),
        ("one_leaf {", "the end of the input"),
        ("many_int32: [1,]", "expected a value"),
        ("many_int32: [1 2]", "expected ',' or ']'"),
        ("one_int32: 1,,", "a field's name"),
        ("}", "a field's name"),
        ("one_int23: 1", "did you mean 'one_int32'"),
        ("[a.b]: 1", "takes no extensions"),
        ("[a..b]: 1", "not an extension's name"),
        ("[a.b", "never closed"),
    ],
)
def test_refused(Three, text, reason):
    with pytest.raises(DecodeError, match=reason):
        Three.from_text(text)


def test_layout(Two):
    message = Two(part=Two.Part(id=1), map_int32_int32={2: 0, 1: 5}, one_string="é'\0")
    assert message.to_text(one_line=True) == (
        r"""one_string: "é\'\000" Part { id: 1 } """
        "map_int32_int32 { key: 1 value: 5 } map_int32_int32 { key: 2 value: 0 }"
    )
    assert Two(part=Two.Part(id=1)).to_text() == "Part {\n  id: 1\n}\n"
    assert Two().to_text() == ""


def test_a_group_goes_by_either_name(Two):
    assert Two.from_text("Row {} row {}").row == [Two.Row(), Two.Row()]


def test_an_unverified_string_keeps_its_bytes(Two):
    message = Two.decode(b"\x72\x02a\xff")
    assert message.to_text() == 'one_string: "a\\377"\n'
    assert Two.from_text(message.to_text()) == message


def test_unknown_fields_print_on_request(Box):
    data = (
        "f80107"
        "fd0101000000"
        "f9010200000000000000"
        "fa01020801"
        "fa0101ff"
        "fb010801fc01"
    )
    message = Box.decode(bytes.fromhex(data))
    assert message.to_text() == ""
    text = message.to_text(one_line=True, print_unknown=True)
    assert text == (
        r'31: 7 31: 0x00000001 31: 0x0000000000000002 31 { 1: 1 } 31: "\377" 31 { 1: 1 }'
    )
    assert Box.from_text(text, ignore_unknown=True) == Box()


def test_ignore_unknown(Two):
    text = """new { a: [1, -2.5, "x" 'y'] [b.c] < d: E >; e [{}, {}] } [no.such]: -inf
        one_color: NEW many_color: [NEW, 1, 9] map_string_color { key: "a" value: NEW }"""
    assert Two.from_text(text, ignore_unknown=True) == Two(many_color=[1])
    for broken in ("new {", "new: }", "new 1", "new { : }"):
        with pytest.raises(DecodeError):
            Two.from_text(broken, ignore_unknown=True)


def test_reserved_names_are_skipped(Box):
    assert Box.from_text("retired { a: 1 } from: 'x'") == Box(from_="x")


def test_any_is_expanded(Box):
    message = Box(any=Any.pack(Box(counts={"b": 1, "a": 2})))
    text = message.to_text(one_line=True)
    assert text.startswith('any { [type.googleapis.com/known.Box] { counts { key: "b"')
    assert Box.from_text(text) == message
    with pytest.raises(DecodeError, match="holds one value"):
        Box.from_text('any { type_url: "x" [a/known.Box] {} }')


@pytest.mark.parametrize(
    "held",
    [
        Any(type_url="x/no.Such", value=b"\x08\x01"),
        Any(type_url="x/known.Box", value=b"\xff"),
        Any.pack(Duration(seconds=1), prefix="odd ] prefix"),
    ],
)
def test_an_any_that_cannot_be_expanded_prints_its_fields(Box, held):
    text = Box(any=held).to_text()
    assert "type_url" in text
    assert Box.from_text(text).any == held


def test_a_zero_may_be_overwritten_only_without_presence():
    cls, google = both(CORE, "three.All")
    text = 'one_int32: 0 one_int32: 5 one_string: "" one_string: "a"'
    assert same(cls.from_text(text), text_format.Parse(text, google()))
    text = "maybe_int32: 0 maybe_int32: 5"
    with pytest.raises(text_format.ParseError):
        text_format.Parse(text, google())
    with pytest.raises(DecodeError, match="twice"):
        cls.from_text(text)
