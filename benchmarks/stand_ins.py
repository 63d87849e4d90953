"""Payloads built from proto/, for a checkout that has no corpus."""

from __future__ import annotations

import random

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

from .payloads import RECORD_COUNT, ROOT, Payload


def stand_ins() -> list[Payload]:
    rng = random.Random(0)
    device = DeviceAttributes(
        name="/device:CPU:0", device_type="CPU", incarnation=2**60
    )
    messages: dict[str, list[Message]] = {
        "KernelList": [KernelList(kernel=[_kernel(rng) for _ in range(3000)])],
        "GraphDef": [GraphDef(node=[_node(rng, index) for index in range(2000)])],
        "Example": [_example(rng) for _ in range(RECORD_COUNT)],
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
