"""What the benchmarks run on: the corpus's eight payloads, or stand-ins without it."""

from __future__ import annotations

import json
import os
import struct
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
CORPUS = Path(os.environ.get("PROTOSMITH_CORPUS", ROOT.parent / "shared" / "corpus"))

STANDARD = (
    "tensorflow/kernels.pb",
    "tensorflow/taxi.graphdef.pb",
    "tensorflow/taxi.tfrecord",
    "onnx/light_densenet121.onnx",
    "vector-tile/chicago_13-2101-3044.mvt",
    "sentencepiece/test_model.model",
    "kubernetes/core.v1.Pod.pb",
    "google-benchmarks/google_message1_proto3.pb",
)
RECORD_COUNT = 200


@dataclass(frozen=True)
class Payload:
    name: str
    schema: Path
    type_name: str
    records: list[bytes]


def has_corpus() -> bool:
    return (CORPUS / "manifest.json").exists()


def payloads(every: bool = False) -> list[Payload]:
    """The eight, or with `every` all the corpus's binary payloads."""
    if not has_corpus():
        print(f"No corpus at {CORPUS}: running on payloads built from proto/.\n")
        from .stand_ins import stand_ins

        return stand_ins()
    manifest = json.loads((CORPUS / "manifest.json").read_text("utf-8"))
    entries = {entry["path"].removeprefix("payloads/"): entry for entry in manifest}
    binary = [path for path, entry in entries.items() if entry["format"] == "binary"]
    return [_from_corpus(entries[path]) for path in (binary if every else STANDARD)]


def _from_corpus(entry: dict[str, str]) -> Payload:
    path = CORPUS / entry["path"]
    data = path.read_bytes()
    records = _first_records(data) if entry["format"] == "tfrecord" else [data]
    schema = CORPUS / "schemas" / entry["schema"]
    return Payload(path.name, schema, entry["type"], records)


def _first_records(data: bytes) -> list[bytes]:
    records, position = [], 0
    for _ in range(RECORD_COUNT):
        (size,) = struct.unpack_from("<Q", data, position)
        records.append(data[position + 12 : position + 12 + size])
        position += size + 16
    return records
