"""A fault or an odd spelling in a large document leaves only its own place to Python."""

import json
import random
import struct

import pytest

from benchmarks.nesting import record

from ..formats.test_cost import calls
from .checks import contents, outcome
from .engines import TYPES, google, native_class, on_both
from .inputs import Writer, damaged

pytestmark = pytest.mark.once

ANY = '{"any":{"@type":"a/known.All",'
WRAPPED = '{"any":{"@type":"a/google.protobuf.ListValue",'
# A type, and text whose middle part is repeated. `#` counts the repeats.
FAULTS = [
    ("known.All", '{"struct":{"a":[', "0,", '0]},"x":1}'),
    ("known.All", '{"x":1,"struct":{"a":[', "0,", "0]}}"),
    ("known.All", '{"struct":{', '"é#":{},\r\n', '"b":1e999}}'),
    ("known.All", '{"struct":{', '"a":0,', '"b":0}}'),
    ("known.All", '{"struct":{', '"#":0,', '"0":[{}]}}'),
    ("known.All", '{"list":[', "[],", '"\\ud800"]}'),
    ("known.All", '{"list":[', "{},", "NaN]}"),
    ("known.All", '{"list":[', "{},", "]}"),
    ("known.All", '{"list":[', '{"a":1},', '{"a'),
    ("known.All", '{"list":[', "1,", "1]} x"),
    ("known.All", '{"list":[', "1,", "[" * 200 + "]" * 200 + "]}"),
    ("known.All", '{"words":[', '"a",', '"\udcff"]}'),
    ("known.All", ANY + '"words":[', '"a",', "1]}}"),
    ("known.All", '{"any":{"words":[', '"a",', '"b"],"@type":"a/b"}}'),
    ("known.All", WRAPPED + '"value":[', "0,", "1e999]}}"),
    ("known.All", WRAPPED + '"value":[', "0,", '0],"x":1}}'),
    ("three.All", '{"manyInt32":[', "1,", "1.5]}"),
    ("three.All", '{"manyInt32":[', "1.0,", "[]]}"),
    ("three.All", '{"manyInt32":[', "1,", '1],"many_int32":[]}'),
    ("three.All", '{"manyAll":[', '{"oneInt32":1},', '{"oneAll":{"oneBool":1}}]}'),
    ("three.All", '{"manyLeaf":[{"id":"x"},', "{},", "{}]}"),
    ("three.All", '{"mapStringAll":{', '"#":{},', '"b":{"x":1}}}'),
    ("two.All", '{"pickBool":true,"pickAll":{"manyLeaf":[', "{},", "{}]}}"),
    ("open.All", '{"[open.others]":[', "{},", '{"early":true}]}'),
]
# These are read with `ignore_unknown`.
ODDITIES = [
    ("three.All", '{"manyInt32":[', '1.0,1e2,"01","\\u0031",', "1]}"),
    ("three.All", '{"manyDouble":[', '"01.5",', "1]}"),
    ("three.All", '{"manyColor":[', '"1",1.0,"?","","COLOR_\\u0052ED",', "1]}"),
    ("two.All", '{"manyColor":[', "9,", "1]}"),
    ("three.All", '{"manyBytes":[', '"YQ=","Y\\nQ",', '""]}'),
    ("three.All", '{"manyLeaf":[', '{"\\u0069d":1,"\\u00e9":1,"\\ud800":1},', "{}]}"),
    ("three.All", '{"manyLeaf":[', '{"[a.b]":1,"[":"\\udc00"},', "{}]}"),
    ("three.All", '{"manyAll":[', '{"mapInt32Int32":{"01":1,"2.0":2}},', "{}]}"),
    ("three.All", '{"manyLeaf":[', "{},", '{}],"x":' + "[" * 300 + "]" * 300 + "}"),
    ("two.All", '{"manyAll":[', '{"pickColor":"NEW","pickBool":true},', "{}]}"),
    ("known.All", '{"list":[', "0,", '0],"mask":"a.`b_c`","duration":"\\u0031s"}'),
    ("known.All", '{"any":{"@type":"a\\/known.All","list":[', "0,", "0]}}"),
    ("known.All", WRAPPED + '"x":1,"value":[', "0,", "0]}}"),
    ("open.All", '{"[open.others]":[', '{"[open.side]":1,"[open.first]":"a"},', "{}]}"),
]


def document(start, middle, end, count):
    text = start + "".join(middle.replace("#", str(n)) for n in range(count)) + end
    return text.encode(errors="surrogateescape")


def read(cls, method, given, options):
    found = outcome(getattr(cls, method), given, **options)
    if isinstance(found, tuple):
        return {"error": found}
    return {"contents": contents(found), "bytes": found.encode(partial=True)}


def check(name, method, make, **options):
    """The engines agree, and a thousand more items are not a thousand more calls."""
    small, large = make(20), make(1020)
    seen = on_both(read, name, method, small, options)
    action = getattr(native_class(name), method)
    few, many = (
        calls(lambda g=g: outcome(action, g, **options)) for g in (small, large)
    )
    assert many < few + 100
    return seen


def short(value):
    return ascii(value[-24:])


@pytest.mark.parametrize(("name", "start", "middle", "end"), FAULTS, ids=short)
def test_python_reads_only_the_fault_in_text(name, start, middle, end):
    assert "error" in check(
        name, "from_json", lambda n: document(start, middle, end, n)
    )


def parsed(text):
    return json.loads(text.decode(errors="surrogateescape"))


def is_faulty_as_a_dict(start, middle, end):
    if middle == '"a":0,' or end.startswith('"0"'):
        return False
    try:
        return bool(parsed(document(start, middle, end, 1)))
    except ValueError:
        return False


@pytest.mark.parametrize(
    ("name", "start", "middle", "end"),
    [case for case in FAULTS if is_faulty_as_a_dict(*case[1:])],
    ids=short,
)
def test_python_reads_only_the_fault_in_a_dict(name, start, middle, end):
    def make(count):
        return parsed(document(start, middle, end, count))

    assert "error" in check(name, "from_dict", make, json=True)


@pytest.mark.parametrize(("name", "start", "middle", "end"), ODDITIES, ids=short)
def test_python_reads_each_odd_spelling_once(name, start, middle, end):
    def make(count):
        return document(start, middle, end, count)

    assert "error" not in check(name, "from_json", make, ignore_unknown=True)


def test_an_empty_in_an_any_may_have_a_value():
    end = '0],"any":{"@type":"a/google.protobuf.Empty","value":{ }}}'

    def make(count):
        return document('{"list":[', "0,", end, count)

    assert "error" not in check("known.All", "from_json", make)
    assert "error" not in check(
        "known.All", "from_dict", lambda n: parsed(make(n)), json=True
    )


def quick_hash(size, word):
    """The first step of `hash_slice` in native/wire/wire.h."""
    mixed = (size ^ word) * 0x9E3779B97F4A7C15 % 2**64
    return mixed ^ mixed >> 32


def colliding_keys():
    """Two keys whose second words undo the difference that their first ones make."""
    rng, start = random.Random(0), b"a" * 8
    while True:
        other = bytes(rng.choices(b"bcdefghijklmnop", k=8))
        one, two = (quick_hash(17, *struct.unpack("<Q", w)) for w in (start, other))
        rest = struct.pack("<Q", one ^ two)
        if rest.isascii():
            return [(key + b"z").decode() for key in (start + bytes(8), other + rest)]


def test_keys_whose_quick_hashes_collide_are_not_left_to_python():
    end = "{}]," + json.dumps(dict.fromkeys(colliding_keys(), 0))[1:]

    def make(count):
        return document('{"manyLeaf":[', "{},", end, count)

    assert "error" not in check("three.All", "from_json", make, ignore_unknown=True)


@pytest.mark.parametrize("extra", ["[", " 1", '"a" [', "0,[", "]"])
def test_the_deepest_syntax_is_refused_alike(extra):
    text = '{"x":' + "[" * 2001 + extra
    assert "error" in on_both(read, "known.All", "from_json", text, {})


BAD_BYTES = [
    ("three.All", record(38, b""), lambda run: run + b"\x0f"),
    ("three.All", b"\x01\x81\x01", lambda run: record(23, run + b"\x80")),
    ("three.All", b"\x01", lambda run: record(23, run + b"\x80" * 10 + b"\x00")),
    ("three.All", b"\x08\x01", lambda run: b"\x0b" + run),
    ("three.All", b"\x0b\x0c", lambda run: b"\x0b\x13" + run + b"\x0c"),
    ("three.All", b"\x08\x01", lambda run: b"\x0b" + run + b"\x0b" * 200),
    ("open.All", b"\x28\x01", lambda run: record(6, record(20, run + b"\x28"))),
    ("two.All", b"\x08\x01", lambda run: b"\xeb\x3e" + run + b"\x08"),
    ("two.Item", b"\x0a\x00", lambda run: record(2, _item(run + b"\x0a"))),
]


def _item(message):
    return b"\x0b\x10\x88\x27" + record(3, message) + b"\x0c"


@pytest.mark.parametrize(("name", "unit", "around"), BAD_BYTES)
def test_python_reads_only_the_fault_in_bytes(name, unit, around):
    assert "error" in check(name, "decode", lambda count: around(unit * count))


VALUES = '1.0 1.5 "x" "1" null true [] {} [1,{}] {"a":[2]} "\\ud800" 1e999'.split()


def changed(rng, value):
    """As text, with some values replaced, and some members repeated, added or moved."""
    if rng.random() < 0.02:
        return rng.choice(VALUES)
    if type(value) is list:
        return "[" + ", ".join(changed(rng, item) for item in value) + "]"
    if type(value) is not dict:
        return json.dumps(value, ensure_ascii=rng.random() < 0.5)
    pairs = list(value.items())
    if pairs and rng.random() < 0.06:
        key, item = rng.choice(pairs)
        pairs.append((rng.choice([key, "0" + key, "value", "pickBool", "[é]"]), item))
    rng.shuffle(pairs)
    return (
        "{" + ",\n".join(f"{json.dumps(k)}:{changed(rng, v)}" for k, v in pairs) + "}"
    )


@pytest.mark.parametrize(
    "seeds", [range(15), pytest.param(range(15, 100), marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("name", TYPES)
def test_several_faults_are_refused_alike(name, seeds):
    for seed in seeds:
        rng = random.Random(seed)
        data = Writer(rng, 0).message(google(name).DESCRIPTOR, 3)
        on_both(read, name, "decode", damaged(rng, data), {})
        message = outcome(native_class(name).decode, data)
        if isinstance(message, tuple):
            continue
        text = changed(rng, outcome(message.to_dict, json=True))
        options = {
            "ignore_unknown": seed % 2 == 0,
            "max_depth": rng.choice([3, 99, 99]),
        }
        on_both(read, name, "from_json", text, options)
        on_both(read, name, "from_json", damaged(rng, text.encode()), options)
        on_both(read, name, "from_dict", json.loads(text), options | {"json": True})
