"""Schema text stays text, and what is laid out without black is what black keeps."""

import ast
import warnings

import black
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from protosmith_generator._render import escape, header
from protosmith_generator._render.layout import Brackets, Layout

pytestmark = [pytest.mark.once, pytest.mark.slow]

PIECES = st.sampled_from(
    [*"\"'\\ \n\t\0\x0c\x85\xa0\u2028\u3000é日x", '"""', "\\N", "\\x", "w" * 40]
)
TEXT = st.lists(PIECES, min_size=1, max_size=8).map("".join)
NAME = st.integers(1, 45).map(lambda size: "n" * size)


def nested(lines, depth):
    return "".join(f"{'    ' * i}class C:\n" for i in range(depth)) + lines + "\n"


def assert_stable(source):
    assert black.format_str(source, mode=black.Mode()) == source


@given(TEXT, st.integers(0, 2))
@settings(max_examples=300)
@example('ends with """', 1)
@example("  deep\nshallow", 1)
@example("first\n  all\n  indented", 1)
def test_docstring_keeps_its_characters(text, depth):
    text = "\n".join(line.rstrip() for line in text.split("\n")).strip("\n")
    text = "x" if not text else text
    if all(line.startswith(" ") for line in text.split("\n") if line):
        text += "\nmargin"
    source = nested(escape.docstring(text, depth), depth)
    with warnings.catch_warnings(action="error"):
        (held,) = [n for n in ast.walk(ast.parse(source)) if type(n) is ast.Constant]
    first, *rest = held.value.split("\n")
    lines = [first, *(line.removeprefix("    " * depth) for line in rest)]
    assert "\n".join(lines).strip("\n") == text
    assert_stable(source)


@given(TEXT | st.text() | st.binary() | st.floats(allow_nan=False) | st.integers())
def test_literal(value):
    source = escape.literal(value)
    assert type(value)(ast.literal_eval(source)) == value
    assert_stable(f"f(\n    {source},\n)\n")


@given(st.binary(min_size=1) | TEXT.map(str.encode), st.integers(8, 20))
def test_bytes_are_split_between_escapes(data, width):
    lines = escape.bytes_literals(data, width)
    assert b"".join(map(ast.literal_eval, lines)) == data
    assert max(map(len, lines)) <= width


@pytest.mark.parametrize("name", ["coding:rot13.proto", "a\nimport os", "%41 é.proto"])
def test_a_file_name_stays_in_its_comment(name):
    line = header.header(name)
    assert ast.parse(line.encode()).body == []
    assert header.source_of(line + "\n") == name


@given(
    NAME,
    st.lists(NAME | NAME.map("list[{}]".format), min_size=1, max_size=4),
    st.lists(NAME | NAME.map("lambda: A.{0}.{0}".format), max_size=4),
    st.integers(0, 3),
)
@settings(max_examples=150)
def test_assignments_are_stable(name, union, arguments, depth):
    call = Brackets("_pb.field(", arguments)
    assert_stable(nested(Layout(True).assignment(name, union, call, depth), depth))


@given(NAME, st.lists(NAME, min_size=1, max_size=4), st.integers(0, 3))
def test_class_headers_are_stable(name, items, depth):
    arguments = ["_pb.Message", f'name="{name * 2}"', Brackets("a=[", items, "]")]
    start = Layout(True).class_header(name, arguments, depth)
    assert_stable(nested(f"{start}\n{'    ' * (depth + 1)}pass", depth))
