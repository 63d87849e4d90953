"""What input that does not parse seems to be."""

import json
import re

from protosmith._io import DELIMITED, TFRECORD

from .captures import GRPC, U32BE, is_confluent, is_framed
from .dumps import is_dump
from .formats import WIRE
from .schemaless import has_controls, is_well_formed

HEAD_SIZE = 1 << 16

_LFS = "It is a Git LFS pointer, and not the data; `git lfs pull` fetches that."
_DESCRIPTIONS = {
    "tfrecord": "a TFRecord file",
    "parquet": "a Parquet file",
    "grpc": "gRPC frames",
    "u32be": "messages that each follow a 4-byte length",
    "confluent": "a Kafka message in Confluent's framing",
    "hex": "hex",
    "base64": "base64",
    "delimited": "messages that each follow a varint length",
    "binary": "a binary message",
    "json": "JSON",
    "jsonl": "JSON lines",
    "text": "text format",
}
_NOT_UTF8 = "It looks like text that is not UTF-8; save it as UTF-8."
_ASCII = re.compile("[ -~]{4}")
_JSON = re.compile(r'\s*+(\[\s*+)?\{\s*+["}]')
_JSON_LINES = re.compile(r"\s*+\{[^\r\n]*\}[ \t]*+[\r\n]\s*+\{")
_TEXT = re.compile(r"(\s|#[^\r\n]*+)*+([A-Za-z_]\w*+|\[[\w./]++\])\s*+[:{<]")


def advice(head: bytes, format: str) -> str:
    """A sentence, if a file that starts with `head` looks like another format."""
    if head.startswith(b"version https://git-lfs.github.com/spec/"):
        return _LFS
    found = likely_format(head)
    if _is_wide_text(head) and format not in ("delimited", "tfrecord", "u32be"):
        return _NOT_UTF8
    is_text = format in ("json", "jsonl", "text", "hex", "base64")
    if is_text and found in (None, "delimited") and has_controls(head):
        found = "binary" if is_well_formed(head, cut=len(head) == HEAD_SIZE) else found
    # The parser of JSON tells its two forms apart.
    if found in (None, format) or {found, format} == {"json", "jsonl"}:
        return ""
    # Any message's first byte passes for a length, so this is only worth a guess.
    if found == "delimited" and format not in ("binary", "tfrecord"):
        return ""
    assert found is not None
    way = "pass" if found in WIRE else "`convert` reads that with"
    return f"It looks like {_DESCRIPTIONS[found]}; {way} --from {found}."


def _is_wide_text(head: bytes) -> bool:
    encoding = json.detect_encoding(head)
    start = head[:256].decode(encoding, "replace")
    return not encoding.startswith("utf-8") and bool(_ASCII.search(start))


def likely_format(head: bytes) -> str | None:
    if TFRECORD.length(head, 0) is not None:
        return "tfrecord"
    if head.startswith(b"PAR1"):
        return "parquet"
    if found := _wrapping(head, cut=len(head) == HEAD_SIZE):
        return found
    text = head.decode("utf-8-sig", "replace")
    is_text = not has_controls(head)
    if is_text and _JSON.match(text):
        return "jsonl" if _JSON_LINES.match(text) else "json"
    is_text_format = is_text and _TEXT.match(text)
    if len(head) == HEAD_SIZE:
        # Whole lines, or else whole bytes.
        text = text.rpartition("\n")[0] or text[: len(text) // 12 * 12]
    for format in ("hex", "base64"):
        if is_dump(text, format, _may_start_message):
            return format
    if is_text_format:
        return "text"
    return (
        "delimited"
        if head and is_framed(head, DELIMITED, len(head) == HEAD_SIZE)
        else None
    )


def _wrapping(head: bytes, cut: bool) -> str | None:
    """These start with a byte that no message starts with."""
    if not head or head[0] > 1:
        return None
    # A reading that accounts for every byte comes before one that ends in mid-frame.
    for is_cut in (False, True) if cut else (False,):
        if is_framed(head, GRPC, is_cut):
            return "grpc"
        if is_framed(head, U32BE(), is_cut):
            return "u32be"
        if is_confluent(head, is_cut):
            return "confluent"
    return None


def _may_start_message(data: bytes) -> bool:
    return (
        is_well_formed(data, cut=len(data) > 64) or _wrapping(data, False) is not None
    )
