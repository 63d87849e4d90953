import gzip
import io
import itertools
import json
import os
import subprocess
import zlib

import pytest
from google.protobuf import json_format, proto, text_format

from protosmith import stream, tfrecord, wkt
from protosmith_generator._cli.data import convert as command

from .helpers import COMMAND, cls, convert, google, leaves, run, typed

FORMATS = ("binary", "json", "jsonl", "text", "delimited", "tfrecord")


def in_format(message, format):
    """Google's rendering, where it has one."""
    file = io.BytesIO()
    if format == "delimited":
        proto.serialize_length_prefixed(message, file)
    elif format == "tfrecord":
        tfrecord.write(file, [cls("three.All").decode(message.SerializeToString())])
    elif format == "binary":
        file.write(message.SerializeToString())
    elif format == "text":
        file.write(text_format.MessageToString(message, as_utf8=True).encode())
    else:
        indent = 2 if format == "json" else None
        file.write(json_format.MessageToJson(message, indent=indent).encode())
    return file.getvalue()


@pytest.mark.parametrize("source, target", list(itertools.product(FORMATS, FORMATS)))
def test_every_pair(quick, source, target):
    message = google("three.All")(
        one_int64=-(2**62), one_string="é\u2028\n", many_leaf=[{"id": 1}], one_color=2
    )
    result = convert(in_format(message, source), "three.All", source, target)
    assert (result.exit_code, result.stderr) == (0, "")
    found, expected = result.stdout_bytes, in_format(message, target)
    parse = json.loads if target.startswith("json") else bytes
    assert parse(found) == parse(expected)


def test_many_records_through_files_named_for_their_formats(quick, tmp_path):
    messages = leaves(0, 1, 300)
    stream.write(path := tmp_path / "a b.delimited", messages)
    for name, to in (("b.jsonl.gz", "jsonl"), ("c.tfrecord-00-of-02.gz", "tfrecord")):
        out = tmp_path / name
        result = run("convert", path, *typed("three.Leaf"), "--to", to, "-o", out)
        assert (result.exit_code, result.output) == (0, "")
        path = out
    assert gzip.decompress((tmp_path / "b.jsonl.gz").read_bytes()).count(b"\n") == 3
    assert list(tfrecord.read(path, cls("three.Leaf"))) == messages
    result = run("convert", path, *typed("three.Leaf"), "--to", "jsonl")
    assert result.stdout.splitlines() == [message.to_json() for message in messages]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_jsonl_as_editors_save_it(quick, ending):
    text = ending.join(['\ufeff{"id": 1}', "", "  ", '{"label": "é\u2028"} '])
    result = convert(text.encode(), "three.Leaf", "jsonl", "jsonl")
    assert result.stdout == '{"id":1}\n{"label":"é\u2028"}\n'


@pytest.mark.parametrize(
    "data, source, target, reason",
    [
        (b'{}\n\n{"idd": 1}', "jsonl", "jsonl", "at line 3, column 2"),
        (b'{}\n{"label": "\xff"}', "jsonl", "jsonl", "UTF-8, at line 2, column 12"),
        (b"{}\n{}", "jsonl", "json", "several messages, but json holds exactly one"),
        (b"\0\0", "delimited", "binary", "use --to delimited"),
        (b"", "delimited", "text", "holds no message"),
        (b"\0\x05a", "delimited", "jsonl", "in record 1, at byte 1"),
        (b" \n", "json", "text", "the input is empty"),
        (b"```json\n{}\n```", "json", "text", "Markdown fence"),
        (b'{\r\n// id\r\n"id": 1}', "json", "text", "no comments"),
        (b'{"id": 1,\n}', "json", "text", "no comma after the last item"),
        (b"{'id': 1}", "jsonl", "text", "double quotes only"),
        (b"{}\n{}\n", "json", "jsonl", "pass --from jsonl"),
        (b"{\n}\n", "jsonl", "jsonl", "pass --from json)"),
        (b"[\n{}\n]\n", "jsonl", "jsonl", "no array around them"),
        (b"id: x", "text", "json", "standard input: Leaf.id"),
        (gzip.compress(b"x"), "tfrecord", "jsonl", "set compression to 'gzip'"),
        (zlib.compress(bytes(99)), "tfrecord", "jsonl", "--compression zlib"),
    ],
)
def test_bad_input_leaves_the_output_alone(
    quick, tmp_path, data, source, target, reason
):
    (out := tmp_path / "out").write_bytes(b"old")
    result = convert(data, "three.Leaf", source, target, "--out", out)
    assert result.exit_code == 2 and reason in result.stderr
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_guessed_format_is_mentioned_when_it_fails(quick):
    result = run("convert", "-", *typed("three.Leaf"), "--to", "text", input="{}")
    assert result.exit_code == 2 and "--from" in result.stderr


@pytest.mark.parametrize(
    "name", ["a.pb", "a.json", "a.jsonl", "a.txtpb", "a.delimited"]
)
def test_gzip_under_another_name_is_named(quick, tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(b"{}", mtime=0))
    result = run("convert", tmp_path / name, *typed("three.Leaf"), "--to", "jsonl")
    assert result.exit_code == 2 and "is gzip-compressed" in result.stderr


def test_the_library_reads_the_compressed_stream_that_convert_writes(quick, tmp_path):
    messages, out = leaves(1, 2), tmp_path / "a.delimited.gz"
    tfrecord.write(tmp_path / "a.tfrec", messages)
    run(
        "convert",
        tmp_path / "a.tfrec",
        *typed("three.Leaf"),
        "--to",
        "delimited",
        "-o",
        out,
    )
    assert list(stream.read(out, cls("three.Leaf"))) == messages


def test_any_extensions_and_missing_required_fields(quick):
    url = "type.googleapis.com/three.Leaf"
    data = wkt.Any(type_url=url, value=b"\x08\x01\x48\x01").encode()
    result = convert(data, "Any", "binary", "json", "--ignore-unknown")
    assert json.loads(result.stdout) == {"@type": url, "id": 1}
    text = "strict {\n}\n[addons.remote] {\n  id: 1\n}\n"
    data = convert(text, "two.All", "text", "binary").stdout_bytes
    assert convert(data, "two.All", "binary", "text").output == text


@pytest.mark.parametrize(
    "name, said",
    [
        ("Strict", None),
        (".two.Strict", None),
        ("All.Part", None),
        ("Empty", None),
        ("Leaf", "could be any of:\n  three.Leaf\n  two.Leaf\n"),
        ("strikt", "the nearest are:\n  two.Strict\n"),
        ("Zzzzzz", "no message named 'Zzzzzz'\n"),
    ],
)
def test_type_names(quick, name, said):
    result = convert(b"", name, "binary", "json")
    assert result.exit_code == (2 if said else 0)
    assert (said or "{}\n") in result.output


@pytest.mark.once
def test_the_schema_defaults_to_the_projects(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    arguments = ["convert", "-", "--type", "Note", "--to", "text"]
    assert "pass --schema" in run(*arguments, input=b"").stderr
    (tmp_path / "pyproject.toml").write_text('[tool.protosmith]\nsources = ["api"]')
    (tmp_path / "api").mkdir()
    schema = 'syntax = "proto3"; package a; message Note { int32 n = 1; }'
    (tmp_path / "api" / "note.proto").write_text(schema)
    monkeypatch.chdir(tmp_path / "api")
    assert run(*arguments, input=b"\x08\x07").output == "n: 7\n"


def test_missing_files_are_named(quick, tmp_path):
    result = run("convert", tmp_path / "gone", *typed("Strict"), "--to", "json")
    assert result.exit_code == 2 and f"{tmp_path / 'gone'}: " in result.stderr
    result = convert(b"", "Strict", "binary", "json", "-o", tmp_path / "no" / "out")
    assert result.exit_code == 2 and f"no{os.sep}out: No such file" in result.stderr


@pytest.mark.parametrize("limit", [[], ["--limit", "2"]])
@pytest.mark.parametrize("name", ["data", "data.gz"])
def test_a_file_may_be_its_own_output(quick, tmp_path, name, limit):
    """Windows cannot replace a file that is still open."""
    stream.write(path := tmp_path / name, messages := leaves(1, 2, 3))
    formats = "--from=delimited", "--to=tfrecord"
    result = run("convert", path, *typed("three.Leaf"), *formats, *limit, "-o", path)
    assert result.exit_code == 0, result.stderr
    assert list(tfrecord.read(path, cls("three.Leaf"))) == messages[: 2 if limit else 3]


def test_bytes_are_not_sent_to_a_terminal(monkeypatch):
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    with pytest.raises(ValueError, match="garble the terminal"):
        command._check_output("-", "binary")


@pytest.mark.once
def test_records_flow_one_by_one_and_a_closed_pipe_ends_quietly():
    arguments = ["convert", "-", *typed("three.Leaf"), "--from=jsonl", "--to=jsonl"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*COMMAND, *arguments], bufsize=0, **pipes) as process:
        process.stdin.write(b'{"id": 1}\n')
        assert process.stdout.readline() == b'{"id":1}\n'
        process.stdout.close()
        process.stdin.write(b"{}\n")
        assert (process.wait(30), process.stderr.read()) == (0, b"")
