import gzip
import io
import random
import struct
import subprocess
from random import Random

import pytest

from protosmith import DecodeError, tfrecord, wkt
from protosmith._core import wire

from ..support import descriptor_set, google_class, payloads
from .helpers import COMMAND, CORE, cls, delimited, leaves, run, typed

pytestmark = pytest.mark.once


def inspect(data, *arguments):
    return run("inspect", "-", *arguments, input=data)


def rows(result):
    return [line[19:] for line in result.stdout.split("\n")[1:-1]]


def wrapped(content, number=2):
    return wire.tag(number, 2) + wire.varint(len(content)) + content


def test_the_tree_has_offsets_and_sizes():
    result = inspect(
        b"\x08\x96\x01" + wrapped(wrapped(b"hello", 1)) + b"\x1b\x08\0\x1c"
    )
    assert result.exit_code == 0
    assert result.stdout.splitlines() == [
        "  offset     size  field",
        "       0        3  1: 150",
        "       3        9  2: message",
        '       5        7    1: "hello"',
        "      12        4  3: group",
        "      13        2    1: 0",
    ]


@pytest.mark.parametrize(
    "data, reading",
    [
        (b"\x10" + wire.varint(2**64 - 5), f"-5 (unsigned {2**64 - 5})"),
        (b"\x10\x05", "5 (zigzag -3)"),
        (b"\x15" + struct.pack("<f", 0.1), "0.1 (float; fixed32 1036831949)"),
        (b"\x15" + struct.pack("<i", -2), "-2 (sfixed32; unsigned 4294967294)"),
        (b"\x11" + struct.pack("<d", -2), f"-2.0 (double; fixed64 {0xC0 << 56})"),
        (b"\x11" + struct.pack("<q", 1), "1 (fixed64; double 5e-324)"),
        (wrapped(b"hi"), '"hi"'),
        (wrapped(b""), '""'),
        (wrapped("né\n".encode()), '"né\\n"'),
        (wrapped(b"\n " + b"a" * 32), "message"),
        (wrapped(b"\x01\x02\x03"), "<01 02 03> (packed int64 [1, 2, 3])"),
        (wrapped(b"\x00\x00\xc0\x3f"), "<00 00 c0 3f> (packed float [1.5])"),
        (wrapped(bytes(7) + b"@"), "<00 00 00 00 00 00 00 40> (packed double [2.0])"),
        (wrapped(b"\xff\xfe\xfd"), "<ff fe fd>"),
        (wrapped(b"a" * 101), f'"{"a" * 100}"...'),
    ],
)
def test_likely_readings(data, reading):
    assert rows(inspect(data))[0] == f"2: {reading}"


def test_full_shows_long_values():
    assert rows(inspect(wrapped(b"a" * 500), "--full")) == [f'2: "{"a" * 500}"']


def test_control_characters_are_escaped(quick):
    text = '\x1b[2Jsome "red" text\x07\x9b\u202e\r'
    expected = r'"\x1b[2Jsome \"red\" text\x07\u009b\u202e\r"'
    assert rows(inspect(wrapped(text.encode()))) == [f"2: {expected}"]
    result = inspect(wrapped(text.encode()), *typed("three.Leaf"))
    assert rows(result) == [f"2 label: {expected}"]


def sample():
    return cls("two.All").from_text(
        "one_float: 0.1 one_int32: -1 one_sint64: -2 one_bool: true one_color: "
        "COLOR_DARK one_leaf { label: 'a\\377' } tight_uint64: [1,2,3,4,5,6,7,8,9,10] "
        "Part { id: 3 } map_string_color { key: 'k' value: COLOR_RED } "
        "[two.steps]: [-1]"
    )


def test_a_schema_gives_names_and_exact_values(quick):
    result = inspect(sample().encode() + b"\xc0\x07\x02\x08\x02", *typed("two.All"))
    assert rows(result) == [
        "2 one_float: 0.1",
        "3 one_int32: -1",
        "8 one_sint64: -2",
        "13 one_bool: true",
        "16 one_color: COLOR_DARK",
        "17 one_leaf: Leaf",
        '  2 label: "a\\xff"',
        "46 tight_uint64: [1, 2, 3, 4, 5, 6, 7, 8, ... 2 more]",
        "61 part: Part",
        "  1 id: 3",
        "93 map_string_color: entry",
        '  1 key: "k"',
        "  2 value: COLOR_RED",
        "1001 [two.steps]: [-1]",
        "120 (unknown): 2",
        "1 one_double (wrong wire type): 2",
    ]


def test_any_is_opened(quick):
    data = wkt.Any(type_url="x/three.Leaf", value=b"\x08\x01").encode()
    assert rows(inspect(data, *typed("Any")))[1:] == ["2 value: Leaf", "  1 id: 1"]


def test_a_cut_file_shows_all_that_is_left():
    result = inspect(wrapped(b"\x08\x02" + wrapped(b"hello"))[:-2])
    assert rows(result) == [
        "2: message (cut short)",
        "  1: 2",
        '  2: "hel" (cut short)',
        "    !! stopped here: needs 5 bytes but 3 remain",
    ]
    assert result.exit_code == 2 and "at byte 9" in result.stderr


def test_damage_inside_a_field_leaves_the_next_one_readable(quick):
    data = wrapped(b"\x08\x01\x0f\x00", 17) + wrapped(b"\xff", 14) + b"\x18\x05"
    result = inspect(data, *typed("three.All"))
    assert rows(result)[1:] == [
        "  1 id: 1",
        "  !! stopped here: 7 is not a valid wire type",
        '14 one_string: "\\xff"',
        "  !! the string is not valid UTF-8",
        "3 one_int32: 5",
    ]
    assert result.exit_code == 2 and "at byte 5" in result.stderr


def test_damage_is_found_exactly_where_decode_finds_it(quick):
    rng, whole = random.Random(0), sample().encode()
    inputs = [whole[:end] for end in range(len(whole))]
    for _ in range(300):
        inputs.append(data := bytearray(whole))
        data[rng.randrange(len(data))] = rng.randrange(256)
    for data in map(bytes, inputs):
        try:
            cls("two.All").decode(data)
            status = 0
        except DecodeError:
            status = 2
        result = inspect(data, *typed("two.All"))
        assert result.exit_code == status, data.hex()
        assert ("!!" in result.stdout) == bool(status)
        assert inspect(data).stdout.replace("\n", "").isprintable()


def test_endless_nesting_is_cut_off():
    data = b"\x08\x01"
    for _ in range(3000):
        data = wrapped(data)
    assert len(rows(inspect(data))) == 101
    assert "nests deeper" in inspect(b"\x0b" * 5000).stderr


def test_records_and_compression(tmp_path):
    tfrecord.write(file := io.BytesIO(), leaves(1, 2))
    (path := tmp_path / "a.tfrecord.gz").write_bytes(
        gzip.compress(file.getvalue()[:-1])
    )
    result = run("inspect", path)
    assert rows(result)[:3] == ["record 0", "  1: 1", '  2: "x"']
    assert result.stdout.splitlines()[-1].split()[:2] == ["21", "!!"]
    assert result.exit_code == 2 and "in record 1" in result.stderr
    packed = gzip.compress(b"\x08\x02")
    assert "set compression to 'gzip' (--compression gzip)" in inspect(packed).stderr
    result = inspect(packed[:-3], "--compression=gzip")
    assert rows(result) == ["1: 2", "!! the gzip stream is cut short"]


def test_what_is_left_of_a_damaged_record_is_shown():
    result = inspect(b"\x02\x08\x02\x09\x08\x04", "--from=delimited")
    assert rows(result) == [
        "record 0",
        "  1: 2",
        "record 1",
        "  1: 4",
        "!! the data is cut short: needs 9 bytes but 2 remain, in record 1",
    ]
    tfrecord.write(file := io.BytesIO(), leaves(1, 2))
    result = inspect(file.getvalue().replace(b"\x01x", b"\x01y"), "--from=tfrecord")
    assert result.exit_code == 2
    assert rows(result)[2:] == [
        '  2: "y"',
        "!! the content does not match its checksum, in record 0",
        "record 1",
        "  1: 2",
        '  2: "xx"',
    ]
    for format in ("delimited", "tfrecord"):
        assert len(rows(inspect(b"\xff" * 99, "--from", format))) == 1


def test_sizes(quick):
    data = cls("three.All")(many_leaf=leaves(5000, 4978), one_int32=1).encode()
    result = inspect(data, "--sizes", *typed("three.All"))
    assert [line.split() for line in result.stdout.splitlines()[1:4]] == [
        ["10,000", "100.0%", "(all)"],
        ["9,998", "100.0%", "2", "many_leaf"],
        ["9,984", "99.8%", "2", "many_leaf.label"],
    ]
    assert result.stdout.endswith("which --full lists: 2\n")
    assert " 37.1\n" in inspect(data, "--sizes", "--full").stdout
    assert inspect(b"", "--sizes").exit_code == 0


def test_a_text_file_is_not_taken_for_damaged_bytes(tmp_path):
    (path := tmp_path / "a.pbtxt").write_bytes(b"\x08\x02")
    assert "is named as text" in run("inspect", path).stderr
    assert rows(run("inspect", path, "--from=binary")) == ["1: 2"]


def test_a_schema_needs_a_type():
    assert "needs --type" in inspect(b"", "--schema", CORE).stderr


def test_a_closed_pipe_ends_quietly(tmp_path):
    (path := tmp_path / "many").write_bytes(b"\x08\x01" * 50_000)
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, "inspect", path], **pipes) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(30), process.stderr.read()) == (0, b"")


@pytest.mark.slow
@pytest.mark.parametrize("entry", payloads("binary"))
def test_corpus(corpus, entry):
    root, path = corpus / "schemas" / entry["schema"], corpus / entry["path"]
    assert run("inspect", path).exit_code == 0
    schema = ["--schema", descriptor_set(root), "--type", entry["type"]]
    result = run("inspect", path, *schema, "--sizes", "--full")
    assert result.exit_code == 0
    paths = {line.split()[-1] for line in result.stdout.splitlines()}
    message = google_class(root, entry["type"]).FromString(path.read_bytes())
    assert {field.name for field, _ in message.ListFields()} <= paths


@pytest.mark.parametrize("schema", [[], typed("three.All")], ids=["bare", "typed"])
def test_sizes_added_in_bulk_are_those_of_a_walk(quick, monkeypatch, schema):
    leaf, kind, rng = cls("three.Leaf")(id=-1, label="é"), cls("three.All"), Random(0)
    inner = kind(many_leaf=[leaf] * 2, many_int32=[1, -1], many_float=[0.5])
    sound = kind(one_all=inner, map_int32_leaf={1: leaf}, one_double=1).encode()
    records = [sound, sound + b"\xbb\x3e\x08\x01\xbc\x3e"]
    for _ in range(60):
        records.append(flipped := bytearray(rng.choice(records[:2])))
        flipped[rng.randrange(len(flipped))] = rng.randrange(256)
    arguments = ["inspect", "-", "--from=delimited", "--sizes", "--full", *schema]
    found = run(*arguments, input=delimited(records)).output
    monkeypatch.setattr("protosmith_generator._cli.data.sizes.native", None)
    assert found == run(*arguments, input=delimited(records)).output
    assert f"{sum(map(len, records)):,}  100.0%" in found
