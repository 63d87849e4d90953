"""The shared cases' samples, and the corpus."""

import gzip
import json
import struct
import subprocess
import sys

import pytest
from google.protobuf import json_format, text_format

from ..support import CASES, both, descriptor_set, google_pool, ours, payloads
from .schemas import same

SAMPLED = [
    path.parent.name
    for path in sorted(CASES.glob("*/case.json"))
    if json.loads(path.read_bytes()).get("samples")
]
PARSERS = {"json": json_format.Parse, "text": text_format.Parse}


@pytest.mark.slow
@pytest.mark.parametrize("case", SAMPLED)
def test_samples_agree_in_all_three_formats(case):
    registry = ours(CASES / case / "proto")
    for sample in json.loads((CASES / case / "case.json").read_bytes())["samples"]:
        cls = registry.message(sample["type"])
        message = cls.decode(bytes.fromhex(sample["hex"]))
        assert json.loads(message.to_json()) == sample["json"]
        assert message.to_text() == sample["text"]
        assert cls.from_json(json.dumps(sample["json"])) == message
        assert cls.from_text(sample["text"]) == message
        assert cls.from_dict(message.to_dict()) == message


def check_printing(message, google, root):
    """Google's parsers, and ours, read what we print as the message without unknowns."""
    theirs = google.FromString(message.encode(partial=True))
    theirs.DiscardUnknownFields()
    for name, parse in PARSERS.items():
        printed = getattr(message, f"to_{name}")(registry=ours(root))
        reread = parse(printed, google(), descriptor_pool=google_pool(root))
        our_parse = getattr(type(message), f"from_{name}")
        assert same(our_parse(printed, registry=ours(root)), reread)
        assert same(type(message).decode(theirs.SerializePartialToString()), reread)


def protoc_encode(root, google, text):
    files = [path.relative_to(root) for path in root.rglob("*.proto")]
    command = [sys.executable, "-P", "-m", "grpc_tools.protoc", *files]
    command += [f"--descriptor_set_in={descriptor_set(root)}"]
    command += [f"--encode={google.DESCRIPTOR.full_name}"]
    return subprocess.run(command, input=text, capture_output=True, check=True).stdout


@pytest.mark.slow
@pytest.mark.parametrize("entry", payloads("json", "text"))
def test_json_and_text_payloads(corpus, entry):
    root = corpus / "schemas" / entry["schema"]
    cls, google = both(root, entry["type"])
    data = (corpus / entry["path"]).read_bytes()
    message = getattr(cls, f"from_{entry['format']}")(data)
    if entry["format"] == "text":
        assert same(message, google.FromString(protoc_encode(root, google, data)))
    # Google's Python parser keeps the backslash of `\?`, against protoc and the spec.
    if rb"\?" not in data:
        parse = PARSERS[entry["format"]]
        assert same(message, parse(data, google(), descriptor_pool=google_pool(root)))
    check_printing(message, google, root)


def first_records(data, count):
    position = 0
    while position < len(data) and (count := count - 1) >= 0:
        (size,) = struct.unpack_from("<Q", data, position)
        yield data[position + 12 : position + 12 + size]
        position += size + 16


@pytest.mark.slow
@pytest.mark.parametrize("entry", payloads("binary", "tfrecord"))
def test_binary_payloads(corpus, entry):
    root = corpus / "schemas" / entry["schema"]
    cls, google = both(root, entry["type"])
    data = (corpus / entry["path"]).read_bytes()
    data = gzip.decompress(data) if "compression" in entry else data
    for record in first_records(data, 20) if entry["format"] == "tfrecord" else [data]:
        check_printing(cls.decode(record), google, root)
