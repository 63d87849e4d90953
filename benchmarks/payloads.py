"""What the benchmarks run on: the corpus's eight payloads, or stand-ins without it."""

from __future__ import annotations

import json
import os
import random
import struct
from dataclasses import dataclass
from pathlib import Path

from generated.tensorflow.core.example.example_pb import Example
from generated.tensorflow.core.example.feature_pb import (
    BytesList,
    Feature,
    Features,
    FloatList,
    Int64List,
)
from generated.tensorflow.core.framework.attr_value_pb import AttrValue
from generated.tensorflow.core.framework.device_attributes_pb import DeviceAttributes
from generated.tensorflow.core.framework.graph_pb import GraphDef
from generated.tensorflow.core.framework.kernel_def_pb import KernelDef, KernelList
from generated.tensorflow.core.framework.node_def_pb import NodeDef
from generated.tensorflow.core.framework.types_pb import DataType

from protosmith import Message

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
_RECORD_COUNT = 200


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
        return _stand_ins()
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
    for _ in range(_RECORD_COUNT):
        (size,) = struct.unpack_from("<Q", data, position)
        records.append(data[position + 12 : position + 12 + size])
        position += size + 16
    return records


def _stand_ins() -> list[Payload]:
    rng = random.Random(0)
    device = DeviceAttributes(
        name="/device:CPU:0", device_type="CPU", incarnation=2**60
    )
    messages: dict[str, list[Message]] = {
        "KernelList": [KernelList(kernel=[_kernel(rng) for _ in range(3000)])],
        "GraphDef": [GraphDef(node=[_node(rng, index) for index in range(2000)])],
        "Example": [_example(rng) for _ in range(_RECORD_COUNT)],
        "DeviceAttributes": [device],
    }
    return [
        Payload(name, ROOT / "proto", f"tensorflow.{name}", [m.encode() for m in some])
        for name, some in messages.items()
    ]


def _kernel(rng: random.Random) -> KernelDef:
    types = AttrValue.ListValue(type=rng.sample(list(DataType)[:24], 2))
    rule = KernelDef.AttrConstraint(name="T", allowed_values=AttrValue(list=types))
    return KernelDef(op=f"Op{rng.randrange(900)}", device_type="CPU", constraint=[rule])


def _node(rng: random.Random, index: int) -> NodeDef:
    return NodeDef(
        name=f"model/layer_{index}/weights",
        op=rng.choice(["Add", "MatMul", "Const"]),
        input=[f"model/layer_{rng.randrange(index + 1)}/output" for _ in range(2)],
        attr={"T": AttrValue(type=DataType.DT_FLOAT), "N": AttrValue(i=index)},
    )


def _example(rng: random.Random) -> Example:
    features = {}
    for index in range(6):
        features[f"count_{index}"] = Feature(
            int64_list=Int64List(value=[rng.randrange(9999)])
        )
        features[f"score_{index}"] = Feature(float_list=FloatList(value=[rng.random()]))
        features[f"label_{index}"] = Feature(
            bytes_list=BytesList(value=[rng.randbytes(9)])
        )
    return Example(features=Features(feature=features))
