"""proto/ beside TensorFlow's own schemas."""

import importlib
from pathlib import PurePath

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from protosmith import arrow
from protosmith.tensorflow import Event, GraphDef, TensorProto, to_numpy

from ..support import ROOT, descriptor_set

NOT_IN_TENSORBOARD = {"device_attributes", "example", "feature", "kernel_def"}


def files_of(root):
    parsed = FileDescriptorSet.FromString(descriptor_set(root).read_bytes())
    return {PurePath(file.name).stem: file for file in parsed.file}


def facts(file):
    """Each type, field and enum value, with all that decides how it is encoded."""
    found, scopes = set(), [("", file.message_type, file.enum_type)]
    for scope, messages, enums in scopes:
        found |= {(scope, e.name, v.name, v.number) for e in enums for v in e.value}
        for message in messages:
            name = f"{scope}.{message.name}"
            found.add((name, file.syntax))
            scopes.append((name, message.nested_type, message.enum_type))
            for f in message.field:
                oneof = f.HasField("oneof_index") and message.oneof_decl[f.oneof_index]
                kind = f.label, f.type, f.type_name.split(".", 2)[-1], f.default_value
                is_packed = file.syntax == "proto3" or f.options.packed
                found.add(
                    (name, f.name, f.number, kind, oneof and oneof.name, is_packed)
                )
    return found


@pytest.mark.once
def test_the_schemas_are_those_in_tensorboard():
    own = files_of(ROOT / "proto")
    # HistogramProto stays in summary.proto, whose module stored pickles name.
    theirs = set()
    for stem in {*own, "histogram"} - NOT_IN_TENSORBOARD:
        module = importlib.import_module(f"tensorboard.compat.proto.{stem}_pb2")
        theirs |= facts(FileDescriptorProto.FromString(module.DESCRIPTOR.serialized_pb))
    ours = set().union(*(facts(own[stem]) for stem in set(own) - NOT_IN_TENSORBOARD))
    assert theirs - ours == set()
    assert [fact[:3] for fact in ours - theirs] == [
        (".ResourceHandleProto", "allowed_devices", 7)
    ]


@pytest.mark.once
def test_the_other_schemas_are_those_of_a_release(corpus):
    own, theirs = files_of(ROOT / "proto"), files_of(corpus / "schemas/tensorflow-2.13")
    for stem in NOT_IN_TENSORBOARD:
        assert facts(own[stem]) == facts(theirs[stem])


@pytest.mark.parametrize(
    "cls, data",
    [
        (TensorProto, bytes.fromhex("0819120092010138")),
        (GraphDef, b"\x0a\x07\x0a\x01n\x3a\x02\x08\x03"),
        (GraphDef, b"\x12\x08\x1a\x06\x0a\x01g\x12\x01t"),
        (GraphDef, b"\x2a\x03\x0a\x01f"),
        (Event, b"\x1a\x0dbrain.Event:2\x52\x03\x0a\x01w"),
    ],
)
def test_what_current_tensorflow_writes_survives_each_format(cls, data):
    message = cls.decode(data)
    assert cls.from_json(message.to_json()).encode() == data
    assert cls.from_text(message.to_text()).encode() == data
    assert cls.from_dict(message.to_dict()).encode() == data
    assert next(arrow.from_table(arrow.to_table([message], cls), cls)) == message


def test_text_with_the_newer_names():
    graph = GraphDef.from_text("node { experimental_type { type_id: TFT_PRODUCT } }")
    assert graph.node[0].experimental_type.type_id == 3
    for text in "dtype: DT_INT4 int_val: 1", 'dtype: DT_FLOAT8_E4M3FN float8_val: "8"':
        assert to_numpy(TensorProto.from_text(text)).item() == 1
