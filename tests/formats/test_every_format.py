"""What JSON, text and dicts have in common: input, places, depth and checks."""

import random

import pytest

from protosmith import DecodeError, EncodeError
from protosmith.wkt import Any, Value

FORMATS = ["json", "text", "dict"]
GOOD = {"json": '{\n"oneString":\n"é"\n}\n', "text": '# note\none_string:\n"é"\n'}


def write(name, message, **options):
    return getattr(message, f"to_{name}")(**options)


def read(name, cls, data, **options):
    return getattr(cls, f"from_{name}")(data, **options)


@pytest.mark.parametrize("name", GOOD)
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("bom", ["", "\ufeff"])
def test_files_as_people_save_them(Three, name, newline, bom):
    text = bom + GOOD[name].replace("\n", newline)
    for source in (text, text.encode(), memoryview(text.encode())):
        assert read(name, Three, source) == Three(one_string="é")
    with pytest.raises(DecodeError) as caught:
        read(name, Three, text.replace('"é"', "  1").encode())
    assert (caught.value.line, caught.value.column) == (3, 3)


@pytest.mark.parametrize("name", GOOD)
def test_input_that_is_not_utf8(Three, name):
    with pytest.raises(DecodeError, match="not valid UTF-8, at line 3, column 2"):
        read(name, Three, GOOD[name].encode("latin-1"))
    with pytest.raises(TypeError, match="expected str or UTF-8 bytes, got dict"):
        read(name, Three, {})


@pytest.mark.parametrize(
    ("name", "marked", "path"),
    [
        (
            "json",
            '{"manyAll": [{}, {"oneLeaf": {"id": ^"x"}}]}',
            "many_all[1].one_leaf.id",
        ),
        ("json", '{"manyAll": [{}, {"oneLeaf": {^"di": 1}}]}', "many_all[1].one_leaf"),
        ("json", '{"manyAll": [{}, {"oneInt32": ^}]}', "many_all[1].one_int32"),
        ("json", '{"oneString": "NaN-", "manyFloat": [-1, ^NaN]}', "many_float[1]"),
        ("json", '{"mapInt32Leaf": {"7": {"id": ^[]}}}', "map_int32_leaf[7].id"),
        ("json", '{"mapInt32Leaf": {^"x": {}}}', "map_int32_leaf['x']"),
        ("json", '{"oneLeaf": {"id": 1, ^"id": 1}}', "one_leaf"),
        ("json", '{"oneLeaf": {^"i', "one_leaf"),
        (
            "text",
            "many_all {} many_all { one_leaf { id: ^x } }",
            "many_all[1].one_leaf.id",
        ),
        ("text", "many_all [{}, { one_leaf { ^di: 1 } }]", "many_all[1].one_leaf"),
        ("text", "map_int32_leaf { key: 7 value { id: ^x } }", "map_int32_leaf[7].id"),
        ("text", "many_int32: [1, 2, ^x]", "many_int32[2]"),
        ("text", "one_leaf { ^", "one_leaf"),
    ],
)
def test_errors_give_their_place(Three, name, marked, path):
    with pytest.raises(DecodeError) as caught:
        read(name, Three, marked.replace("^", ""))
    error = caught.value
    assert error.path == f"All.{path}"
    assert (error.line, error.column, error.offset) == (1, marked.index("^") + 1, None)


def nest(cls, levels, wrap):
    message = cls()
    for _ in range(levels):
        message = cls(**wrap(message))
    return message


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("limit", [100, 1000])
@pytest.mark.parametrize(
    ("cost", "wrap"),
    [
        (1, lambda child: {"one_all": child}),
        (1, lambda child: {"many_all": [child]}),
        (2, lambda child: {"map_string_all": {"k": child}}),
    ],
)
@pytest.mark.slow_in_python
def test_depth_counts_as_on_the_wire(Three, name, limit, cost, wrap):
    message = nest(Three, limit // cost, wrap)
    options = {} if limit == 100 else {"max_depth": limit}
    data = write(name, message, **options)
    assert read(name, Three, data, **options) == message
    with pytest.raises(DecodeError, match="nests deeper"):
        read(name, Three, data, max_depth=limit - 1)
    with pytest.raises(EncodeError, match="nests deeper"):
        write(name, Three(one_all=message), **options)


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("json", '{"box":'),
        ("json", '{"new":'),
        ("json", "["),
        ("text", "box{"),
        ("text", "new{"),
        ("text", "any{[a/known.Box]{"),
    ],
)
def test_very_deep_input(Box, name, unit):
    with pytest.raises(DecodeError, match="nests deeper") as caught:
        read(name, Box, unit * 50_000, ignore_unknown=True, max_depth=10**9)
    assert caught.value.column > 1000


def test_brackets_in_strings_do_not_nest():
    assert Value.from_json(f'"{"[" * 5000}"').string_value == "[" * 5000


def test_a_chain_of_anys_is_limited():
    message = Any()
    for _ in range(101):
        message = Any.pack(message)
    with pytest.raises(EncodeError, match="nests deeper"):
        message.to_json()
    assert Any.from_text(message.to_text()) == message


@pytest.mark.parametrize("name", FORMATS)
def test_cycles(Three, name):
    message = Three()
    message.many_all.append(message)
    with pytest.raises(EncodeError, match="contains itself"):
        write(name, message)


@pytest.mark.parametrize("name", FORMATS)
def test_writers_check_containers_again(Three, name):
    message = Three(many_int32=[1], one_all=Three())
    message.many_int32.append("2")
    with pytest.raises(EncodeError, match=r"All.many_int32\[1\]: expected int"):
        write(name, message)
    message.many_int32.pop()
    message.one_all.map_string_all["k"] = 1
    with pytest.raises(EncodeError, match=r"All.one_all.map_string_all\['k'\]: exp"):
        write(name, message)


@pytest.mark.parametrize("name", FORMATS)
def test_a_subclass_gets_its_own_instances(Three, name):
    class Mine(Three):
        def __init__(self, number):
            super().__init__(one_int32=number)

    copy = read(name, Mine, write(name, Mine(4)))
    assert (type(copy), copy.one_int32) == (Mine, 4)


@pytest.mark.parametrize("name", GOOD)
def test_damaged_input_raises_nothing_but_a_placed_decode_error(Box, name):
    message = Box.from_json(
        """{"anys": [{"@type": "x/known.Box", "counts": {"a\\n": -1}, "ratio": 1e-9}],
        "time": "2020-01-01T00:00:00.5Z", "struct": {"a": [null, 1, {}]}, "blob": "/w==",
        "mood": "MOOD_GLAD", "mask": "a.bC", "span": "-1s", "flag": true}"""
    )
    rng, refused = random.Random(0), 0
    for _ in range(1500):
        text = list(write(name, message))
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(text))
            text[start : start + rng.randrange(4)] = rng.choice(
                "{}[]<>\"'\\:,-.0e#N é\n"
            )
        try:
            read(name, Box, "".join(text), ignore_unknown=rng.random() < 0.5)
        except DecodeError as error:
            assert error.line and error.path.startswith("Box")
            refused += 1
    assert refused > 500
