"""What both commands read: data sets, captures, selections, and damage."""

import base64
import gzip
import os
import struct
import subprocess
import textwrap

import pytest

from protosmith import stream, tfrecord

from ..io.helpers import framed
from .helpers import COMMAND, cls, convert, delimited, leaves, run, typed

RECORDS = [b"\x08\x01\x12\x01x", b"\x08\x02\x12\x02xx"]
LINES = '{"id":1,"label":"x"}\n{"id":2,"label":"xx"}\n'


def grpc(data, flags=0):
    return struct.pack(">BI", flags, len(data)) + data


def lines(spell, records=RECORDS, end="\n"):
    return end.join(map(spell, records)).encode()


def b64(data):
    return base64.b64encode(data).decode()


CAPTURES = {
    "grpc": b"".join(map(grpc, RECORDS)),
    "u32be": b"".join(struct.pack(">I", len(r)) + r for r in RECORDS),
    "confluent": b"\0\0\0\0\x2a\0" + RECORDS[0],
    "hex": lines(bytes.hex),
    "base64": lines(b64),
    "tfrecord": framed(tfrecord, RECORDS),
}


@pytest.mark.parametrize(
    "format, data",
    [
        ("grpc", CAPTURES["grpc"]),
        (
            "grpc",
            grpc(gzip.compress(RECORDS[0], mtime=0), 1)
            + grpc(RECORDS[1])
            + grpc(b"a:b", 128),
        ),
        ("u32be", CAPTURES["u32be"]),
        ("hex", CAPTURES["hex"]),
        ("hex", b"\xef\xbb\xbf" + lines(lambda r: r.hex(" ").upper(), end="\r\n\r\n")),
        ("hex", lines(lambda r: ", ".join(map(hex, r)))),
        ("hex", lines(lambda r: "\\x" + r.hex())),
        ("hex", CAPTURES["grpc"].hex(":").encode()),
        ("base64", CAPTURES["base64"]),
        ("base64", lines(lambda r: f'"{b64(r).rstrip("=")}",')),
        ("base64", lines(lambda r: b64(grpc(r)), end="")),
        ("base64", lines(lambda r: b64(b"\0\0\0\0\7\0" + r))),
    ],
)
def test_captures(quick, format, data):
    assert convert(data, "three.Leaf", format, "jsonl").output == LINES
    shown = run("inspect", "-", "--from", format, input=data)
    assert shown.exit_code == 0 and '2: "xx"' in shown.output


@pytest.mark.parametrize("indexes", [b"\0", b"\2\2", b"\4\2\x80\1"])
def test_confluents_indexes(quick, indexes):
    data = b"\0\0\0\1\0" + indexes + RECORDS[0]
    assert convert(data, "three.Leaf", "confluent", "binary").stdout_bytes == RECORDS[0]


@pytest.mark.parametrize("size", [40, 41, 5000])
def test_one_message_wrapped_over_lines(quick, size):
    data = leaves(size * 2)[0].encode()
    wrapped = "\n".join(textwrap.wrap(data.hex(), 60))
    assert convert(wrapped, "three.Leaf", "hex", "binary").stdout_bytes == data
    assert (
        convert(base64.encodebytes(data), "three.Leaf", "base64", "binary").stdout_bytes
        == data
    )


@pytest.mark.parametrize(
    "format, data, said",
    [
        ("grpc", grpc(b"ab")[:-1], "needs 2 bytes but 1 remain, in record 0"),
        ("grpc", grpc(b"") + b"\x08\1\0\0\0", "0x08 is not the flag byte"),
        ("grpc", grpc(b"junk", 1), "neither gzip nor deflate"),
        ("grpc", grpc(gzip.compress(b"\x08\1", mtime=0) * 2, 1), "after its end"),
        ("u32be", b"\xff" * 9, "a length of 4294967295 bytes"),
        ("confluent", RECORDS[1], "starts with 0x00, not 0x08"),
        ("confluent", b"\0\0\0\0\1\xfe\xff\xff\xff\x0f", "the data ends"),
        ("hex", b"0801\n08z1", "'z' is not a hex digit, at line 2, column 3"),
        ("hex", rb"\x12\x04abcd\x08\x01", "is more than one byte"),
        ("hex", b"080", "in the middle of a byte"),
        ("hex", b"00000000: 0801  ..", "xxd -p"),
        ("base64", b"CAE=\n!", "is not base64, at line 2"),
        ("base64", b"CAE=\n\xff", "not valid UTF-8, at line 2"),
    ],
)
def test_bad_captures(quick, format, data, said):
    for result in (
        convert(data, "three.Leaf", format, "jsonl"),
        run("inspect", "-", "--from", format, input=data),
    ):
        assert result.exit_code == 2 and said in result.stderr


@pytest.mark.parametrize("format", [*CAPTURES, "lfs"])
def test_input_that_looks_like_another_format_is_told_so(quick, format):
    pointer = b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n"
    data = CAPTURES.get(format, pointer)
    said = "git lfs pull" if format == "lfs" else f"--from {format}."
    assert (
        said
        in run("convert", "-", *typed("three.Leaf"), "--to", "json", input=data).stderr
    )
    assert said in run("inspect", "-", input=data).stderr


@pytest.fixture
def shards(tmp_path):
    """Six records in three shards, with that of ID 2 damaged."""
    tfrecord.write(tmp_path / "x.tfrecord", leaves(*range(1, 7)), shards=3)
    second = tmp_path / "x.tfrecord-00001-of-00003"
    second.write_bytes(second.read_bytes().replace(b"\2xx", b"\2yy"))
    return tmp_path / "x.tfrecord@3"


def test_damage_names_its_shard_or_is_skipped(quick, shards):
    arguments = [
        "convert",
        shards,
        *typed("three.Leaf"),
        "--to",
        "csv",
        "--select",
        "id",
    ]
    result = run(*arguments)
    assert (result.exit_code, result.stdout.split()) == (2, ["id", "1", "4"])
    assert "x.tfrecord-00001-of-00003: the content does not match" in result.stderr
    result = run(*arguments, "--skip-damaged")
    assert (result.exit_code, result.stdout.split()[1:]) == (0, list("14536"))
    assert "skipped damage in 1 place" in result.stderr
    result = run("inspect", shards.with_name("x*"), "--sizes", "--skip-damaged")
    assert result.exit_code == 0 and result.stdout.split()[-2:] == ["5", "1"]


@pytest.mark.parametrize("limit", [0, 1, 2])
def test_a_limit_stops_before_the_damage(quick, shards, limit):
    result = run(
        "convert", shards, *typed("three.Leaf"), "--to", "jsonl", "--limit", limit
    )
    assert (result.exit_code, len(result.output.splitlines())) == (0, limit)
    result = run("inspect", shards, "--limit", limit)
    assert (result.exit_code, result.output.count("  record ")) == (0, limit)
    result = run("inspect", shards, "--limit", limit, "--sizes")
    assert result.stdout.splitlines()[1].split()[0] == ["0", "5", "13"][limit]


def test_skipping_bad_lines_but_not_all(quick):
    result = convert(
        b'{"id":1}\n{"id"\n{}', "three.Leaf", "jsonl", "jsonl", "--skip-damaged"
    )
    assert result.stdout == '{"id":1}\n{}\n' and "line 2" in result.stderr
    assert (
        convert(b"x", "three.Leaf", "jsonl", "jsonl", "--skip-damaged").exit_code == 2
    )


@pytest.mark.parametrize(
    "paths, expected",
    [
        ("one_int32, oneLeaf.id", '{"oneInt32":1,"oneLeaf":{"id":3}}'),
        ("many_leaf.id", '{"manyLeaf":[{"id":1},{"id":2}]}'),
        ("many_leaf[-1],one_all.one_int32", '{"manyLeaf":[{"id":2,"label":"xx"}]}'),
        ("map_string_string[b],pick_int32", '{"mapStringString":{"b":"2"}}'),
        ("one_lef", "has no field 'one_lef'"),
        ("one_int32.a", "one_int32 is not a message"),
        ("many_leaf[a]", "takes a subscript of int"),
        ("far,,far", "is not a path"),
    ],
)
def test_select(quick, paths, expected):
    message = cls("three.All")(
        one_int32=1, one_leaf=leaves(3)[0], many_leaf=leaves(1, 2)
    )
    message.map_string_string = {"a": "1", "b": "2"}
    result = convert(
        message.encode(), "three.All", "binary", "jsonl", "--select", paths
    )
    assert expected in result.output
    assert result.exit_code == (0 if expected.startswith("{") else 2)


def test_inspect_selects_by_name_or_number(quick):
    data = cls("three.All")(one_int32=1, one_leaf=leaves(3)[0]).encode()
    for options in (
        ["--select", "17.2"],
        [*typed("three.All"), "--select", "one_leaf.label"],
    ):
        found = run("inspect", "-", *options, input=data).output.splitlines()
        assert len(found) == 3 and found[2].endswith('"xxx"')


@pytest.mark.parametrize("unknown", [b"\xc0\x3e\1", b"\x8a\1\2\x48\1", b"\x1a\0"])
def test_an_unknown_field_is_found_in_any_record(quick, unknown):
    data = delimited([b"\x18\1"] * 3 + [unknown])
    result = convert(data, "three.All", "delimited", "jsonl")
    assert (result.exit_code, len(result.stdout.splitlines())) == (2, 3)
    assert "would lose" in result.stderr and "in record 3" in result.stderr


def test_the_input_is_closed_before_it_is_replaced(quick, tmp_path, monkeypatch):
    opened = []

    def tracked(*arguments):
        opened.append(open(*arguments))
        return opened[-1]

    def replace(source, target, replace=os.replace):
        assert [file.closed for file in opened] == [True]
        replace(source, target)

    stream.write(path := tmp_path / "x.delimited", RECORDS)
    monkeypatch.setattr("protosmith._io.shards.open", tracked, raising=False)
    monkeypatch.setattr(os, "replace", replace)
    run(
        "convert",
        path,
        *typed("three.Leaf"),
        "--to",
        "binary",
        "--limit",
        1,
        "-o",
        path,
    )
    assert path.read_bytes() == RECORDS[0]


@pytest.mark.once
def test_windows_closed_pipe_ends_quietly(tmp_path):
    (path := tmp_path / "x").write_bytes(RECORDS[0])
    setup = """import errno, protosmith_generator._cli.data.common as common
def closed(*_): raise OSError(errno.EINVAL, "Invalid argument")
common.write_all = closed
"""
    command = [*COMMAND[:-1], setup + COMMAND[-1], "inspect", path]
    done = subprocess.run(command, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.once
def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pytest.importorskip("pty").openpty()
    stream.write(path := tmp_path / "x.delimited.gz", RECORDS)
    command = [*COMMAND, "inspect", path, "--sizes"]
    with open(ours, "rb", 0) as screen, open(theirs, "wb") as terminal:
        printed = subprocess.check_output(command, stderr=terminal)
        assert b"100%" in screen.read(4096) and b"Reading" not in printed


def test_tensorflows_classes_need_no_schema(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tfrecord.write("events.out.tfevents.1.host", [b"\x10\x07"])
    arguments = ["events.out*", "--type", "Event"]
    assert run("convert", *arguments, "--to", "text").output == "step: 7\n"
    assert "2 step: 7" in run("inspect", *arguments).output
    assert "tensorflow.Event" in run("inspect", "events.out*", "--type", "Evnt").stderr


@pytest.mark.once
def test_a_projects_own_types_come_before_tensorflows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("proto")
    schema = 'syntax = "proto3"; package a; message Event { int32 own = 2; }'
    (tmp_path / "proto" / "a.proto").write_text(schema)
    for name, text in (("Event", "own: 7\n"), ("tensorflow.Event", "step: 7\n")):
        found = run("convert", "-", "--type", name, "--to", "text", input=b"\x10\x07")
        assert found.output == text
