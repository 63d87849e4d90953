"""The formats' names, and the one that a file's name implies."""

from pathlib import PurePath

from protosmith._io import bare_name, framing_of

# Those whose messages are wire bytes, which `inspect` can show.
WIRE = (
    "binary",
    "delimited",
    "tfrecord",
    "grpc",
    "confluent",
    "u32be",
    "hex",
    "base64",
)
INPUTS = ("binary", "json", "jsonl", "text", *WIRE[1:], "parquet")
OUTPUTS = ("binary", "json", "jsonl", "text", "delimited", "tfrecord", "csv", "parquet")

SINGLE = ("binary", "json", "text", "confluent")
READABLE = ("json", "jsonl", "text", "csv")
TABLES = ("csv", "parquet")

# The types that --features takes.
EXAMPLES = ("tensorflow.Example", "tensorflow.SequenceExample")

_ENDINGS = {
    "json": (".json",),
    "jsonl": (".jsonl", ".ndjson"),
    "text": (".txtpb", ".textpb", ".textproto", ".pbtxt", ".prototxt", ".pb_text"),
    "parquet": (".parquet",),
}


def format_of(file: str) -> str:
    name = bare_name(PurePath(file).name)
    for format, endings in _ENDINGS.items():
        if name.endswith(endings):
            return format
    return framing_of(file) or "binary"
