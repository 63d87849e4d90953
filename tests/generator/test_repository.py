"""This repository's own schemas and their committed output."""

import sys

import pytest

from generated.tensorflow.core.framework.kernel_def_pb import KernelDef, KernelList
from protosmith import Message, wkt
from protosmith_generator._cli import well_known as _wkt

from ..support import ROOT, google_class, ours, payloads
from . import helpers
from .helpers import generate, run, tree, write

MISTAKES = """\
from generated.tensorflow.core.framework.device_attributes_pb import DeviceAttributes
from generated.tensorflow.core.framework.kernel_def_pb import KernelDef

KernelDef(op="Add", constraint=[KernelDef.AttrConstraint(name="T")]).priority = 1
KernelDef(op=1)
KernelDef(opp="Add")
KernelDef().priorty = 1
print(KernelDef().lable)
print(DeviceAttributes().locality.bus_id)
"""

once = pytest.mark.once


@once
def test_the_committed_output_is_fresh(monkeypatch):
    monkeypatch.chdir(ROOT)
    generate("--check")
    assert tree(ROOT / "runtime/protosmith/wkt") == _wkt.well_known_modules()


@once
def test_the_generator_runs_without_the_well_known_types():
    script = (
        "import sys; sys.modules['protosmith.wkt'] = None\n"
        "from protosmith_generator._cli.well_known import main; main(['--check'])"
    )
    assert run(sys.executable, "-c", script) == ""


@once
def test_the_well_known_types_are_exported():
    assert {"Any", "FileDescriptorSet", "CodeGeneratorRequest"} <= set(wkt.__all__)
    assert all(isinstance(getattr(wkt, name), type) for name in wkt.__all__)


def assert_agrees(message, oracle):
    for field in oracle.DESCRIPTOR.fields:
        value, expected = getattr(message, field.name), getattr(oracle, field.name)
        if field.has_presence and not oracle.HasField(field.name):
            assert value is None
        elif isinstance(value, Message):
            assert_agrees(value, expected)
        elif field.message_type:
            for child, twin in zip(value, expected, strict=True):
                assert_agrees(child, twin)
        else:
            assert value == expected


@pytest.mark.slow_in_python
def test_kernels_agree_with_google(corpus):
    data = (corpus / "payloads/tensorflow/kernels.pb").read_bytes()
    kernels = KernelList.decode(data)
    oracle = google_class(corpus / "schemas/tensorflow", "tensorflow.KernelList")
    assert type(kernels.kernel[0]) is KernelDef
    assert_agrees(kernels, oracle.FromString(data))
    assert kernels.encode() == KernelList.decode(data).encode() == data


@pytest.mark.slow
@pytest.mark.parametrize("entry", payloads("binary"))
def test_payloads_round_trip(corpus, entry):
    root, data = (
        corpus / "schemas" / entry["schema"],
        (corpus / entry["path"]).read_bytes(),
    )
    cls, oracle = ours(root).message(entry["type"]), google_class(root, entry["type"])
    encoded = cls.decode(data).encode(partial=True)
    assert cls.decode(encoded) == cls.decode(data)
    first, second = oracle.FromString(encoded), oracle.FromString(data)
    as_bytes = oracle.SerializePartialToString
    assert as_bytes(first, deterministic=True) == as_bytes(second, deterministic=True)


@once
@pytest.mark.slow
@pytest.mark.parametrize("checker", [helpers.mypy, helpers.pyright])
def test_checkers_pass_the_output_and_flag_mistakes(checker):
    write("generated", tree(ROOT / "generated"))
    write(".", {"mistakes.py": MISTAKES})
    errors = checker("generated", "mistakes.py")
    assert all("mistakes.py:" in error for error in errors), errors
    assert [int(error.split(":")[1]) for error in errors] == [5, 6, 7, 8, 9]


LAZY = """
import sys
from protosmith import Registry, wkt

assert wkt.Timestamp(seconds=1).encode() and "Api" in dir(wkt)
assert not hasattr(wkt, "Nothing")
assert [m for m in sys.modules if m.endswith("_pb")] == [wkt.Timestamp.__module__]
assert Registry([]).message("google.protobuf.Api") is wkt.Api
"""


def test_well_known_types_are_imported_as_they_are_needed():
    run(sys.executable, "-c", LAZY)
