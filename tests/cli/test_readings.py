"""Input that reads two ways is refused, and input that does not read is recognised."""

import base64
import json
import textwrap

import pytest

from .helpers import cls, convert, delimited, leaves, run, typed

SPELLINGS = {"hex": bytes.hex, "base64": lambda data: base64.b64encode(data).decode()}


def labels(result):
    assert (result.exit_code, result.stderr) == (0, "")
    return [json.loads(line).get("label") for line in result.stdout.splitlines()]


def dump(format, texts):
    records = (cls("three.Leaf")(label=text).encode() for text in texts)
    return "".join(f"{SPELLINGS[format](record)}\n" for record in records)


@pytest.mark.parametrize("count", [2, 100])
@pytest.mark.parametrize("format, size", [("hex", 14), ("hex", 28), ("base64", 46)])
def test_lines_as_long_as_a_wrapped_dumps_need_a_flag(quick, format, size, count):
    texts = [str(n).zfill(size) for n in range(count)]
    arguments = dump(format, texts), "three.Leaf", format, "jsonl"
    shown = run("inspect", "-", "--from", format, input=arguments[0])
    for result in convert(*arguments), convert(*arguments, "--skip-damaged"), shown:
        assert result.exit_code == 2 and "pass --lines or --wrapped" in result.stderr
    assert labels(convert(*arguments, "--lines")) == texts
    assert labels(convert(*arguments, "--wrapped")) == texts[-1:]
    shown = run("inspect", "-", "--from", format, "--lines", input=arguments[0])
    assert shown.stdout.count("  record ") == count


def test_at_other_widths_the_schema_tells_whether_lines_could_be_one(quick):
    texts = [str(n).zfill(18) for n in range(3)]
    assert labels(convert(dump("hex", texts), "three.Leaf", "hex", "jsonl")) == texts
    data = cls("three.All")(many_string=["x" * 17] * 3).encode()
    arguments = data.hex("\n", 20), "three.All", "hex", "delimited"
    assert "pass --lines or --wrapped" in convert(*arguments).stderr
    assert convert(*arguments, "--wrapped").stdout_bytes == delimited([data])


@pytest.mark.parametrize("header", [b"\0\0\0\0\x0b", b"\0\0\0\0\1\2\2"])
def test_framed_lines_need_no_flag(quick, header):
    texts = [letter * (14 - len(header)) for letter in "ab"]
    lines = [header.hex() + line for line in dump("hex", texts).split()]
    assert labels(convert("\n".join(lines), "three.Leaf", "hex", "jsonl")) == texts


def test_several_wrapped_messages_are_not_merged(quick):
    text = "\n".join(textwrap.fill(m.encode().hex(), 60) for m in leaves(40, 50))
    result = convert(text, "three.Leaf", "hex", "jsonl")
    assert result.exit_code == 2 and "one message or several" in result.stderr
    one = "0803\n1203\n78\n7878"
    assert labels(convert(one, "three.Leaf", "hex", "jsonl")) == ["xxx"]


@pytest.mark.parametrize("line", ["EgFh EgFi", "EgJhYQ==EgFi"])
def test_messages_side_by_side_are_not_merged(quick, line):
    result = convert(line, "three.Leaf", "base64", "jsonl")
    assert result.exit_code == 2 and "as one message and as 2" in result.stderr
    assert labels(convert(line, "three.Leaf", "base64", "jsonl", "--lines")) == ["b"]


def test_an_empty_value_in_quotes_is_a_message(quick):
    result = convert('"EgFh",\n"",\n\n"EgFi"\n', "three.Leaf", "base64", "jsonl")
    assert labels(result) == ["a", None, "b"]


def test_the_flags_are_for_dumps_and_exclude_each_other(quick):
    result = convert("{}", "three.Leaf", "json", "json", "--lines")
    assert result.exit_code == 2 and "needs --from hex" in result.stderr
    result = convert("", "three.Leaf", "hex", "json", "--lines", "--wrapped")
    assert result.exit_code == 2 and "either" in result.stderr


@pytest.mark.parametrize(
    "data, other",
    [
        (b"0801", "hex"),
        (delimited([b"\x08\x01\x12\x06abcdeh"] * 2), "delimited"),
    ],
)
def test_a_file_that_passes_for_binary_needs_from(quick, data, other):
    arguments = "convert", "-", *typed("three.Leaf"), "--to=tfrecord"
    result = run(*arguments, "--ignore-unknown", input=data)
    assert result.exit_code == 2
    assert f"pass --from binary or --from {other}" in result.stderr
    for format in "binary", other:
        assert run(*arguments, "--from", format, input=data).exit_code == 0


@pytest.mark.parametrize("content", [b"#" * 35, b"0123456789abcdef" * 2, b"id: x" * 2])
def test_a_binary_message_that_holds_only_text_needs_no_flag(quick, content):
    data = bytes([0x0A, len(content)]) + content
    result = run("convert", "-", *typed("three.Leaf"), "--to=binary", input=data)
    assert result.stdout_bytes == data


@pytest.mark.parametrize(
    "data, said",
    [
        (b'label: "Sample Sans"\nid: 400\n', "--from text."),
        (b'\xef\xbb\xbf# a comment\r\n\r\nlabel: "a"\r\n', "--from text."),
        (b"model {\n  id: 1\n}\n", "--from text."),
        (b"[two.leaf] < id: 1 >", "--from text."),
        (b'{"label": "a", "id": 1}\n', "--from json."),
        (b'\xef\xbb\xbf {\n  "id": 1\n}', "--from json."),
        (b'{"id": 1}\r\n{"id": 2}\r\n', "--from jsonl."),
        *[
            ('{"id": 1}'.encode(encoding), "not UTF-8")
            for encoding in ("utf-16", "utf-16-le", "utf-16-be", "utf-32")
        ],
    ],
)
def test_text_under_another_name_is_recognised(quick, tmp_path, data, said):
    (path := tmp_path / "METADATA.pb").write_bytes(data)
    for command in ("convert", *typed("three.Leaf"), "--to=json"), ("inspect",):
        result = run(*command, path)
        assert result.exit_code == 2 and said in result.stderr


@pytest.mark.parametrize(
    "format, data, said",
    [
        ("json", b"id: 1", "--from text."),
        ("jsonl", b"id: 1", "--from text."),
        ("text", b'{"id": 1}', "--from json."),
        ("json", b"\x08\x01", "--from binary."),
        ("text", b"\x08\x01", "--from binary."),
        ("text", 'label: "é"'.encode("cp1252"), "not valid UTF-8"),
        *[
            (format, text.encode(encoding), "not UTF-8")
            for format, text in dict(text="id: 1", jsonl='{"id":1}', hex="0801").items()
            for encoding in ("utf-16", "utf-16-le")
        ],
    ],
)
def test_one_text_format_is_told_from_another(quick, format, data, said):
    result = convert(data, "three.Leaf", format, "json")
    assert result.exit_code == 2 and said in result.stderr
