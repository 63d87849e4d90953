"""Choosing an engine, what importing costs, and what a message keeps alive."""

import ast
import os
import subprocess
import sys

import pytest

import protosmith
from protosmith.generator import load

from ..messages.schemas import CORE, All, Leaf, busy, read_all
from ..support import ROOT, descriptor_set

WITHOUT_NATIVE = "import sys; sys.modules['protosmith._native'] = None; "
PRINT_ENGINE = "import protosmith; print(protosmith.ENGINE)"
native_only = pytest.mark.skipif(
    protosmith.ENGINE != "native", reason="needs the native engine"
)


def run(code, engine):
    environment = {**os.environ, "PROTOSMITH_ENGINE": engine}
    command = [sys.executable, "-c", code]
    done = subprocess.run(
        command, env=environment, cwd=ROOT, capture_output=True, text=True
    )
    return (done.stdout + done.stderr).splitlines()[-1]


@pytest.mark.once
@native_only
@pytest.mark.parametrize("wanted", ["", "native", "python"])
def test_the_native_engine_is_used_unless_python_is_asked_for(wanted):
    assert run(PRINT_ENGINE, wanted) == (wanted or "native")


@pytest.mark.once
def test_a_missing_native_engine_is_an_error_only_if_asked_for():
    assert run(WITHOUT_NATIVE + PRINT_ENGINE, "") == "python"
    error = run(WITHOUT_NATIVE + PRINT_ENGINE, "native")
    assert error.startswith("ImportError: PROTOSMITH_ENGINE=native, but")


@pytest.mark.once
def test_an_unknown_engine_is_refused():
    assert run(PRINT_ENGINE, "C").endswith("must be native or python, not 'C'")


def test_the_runtime_and_generated_code_load_only_the_standard_library():
    code = """
import sys
before = set(sys.modules)
from generated.tensorflow.core.framework.kernel_def_pb import KernelDef
import protosmith.wkt
message = KernelDef.decode(KernelDef(op="Add").encode())
repr(KernelDef.from_text(KernelDef.from_json(message.to_json()).to_text()))
loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
print(sorted(loaded - sys.stdlib_module_names))
"""
    assert run(code, protosmith.ENGINE) == "['generated', 'protosmith']"


def test_two_copies_of_one_schema_live_side_by_side():
    other = load(descriptor_set(CORE)).message("three.All")
    assert other is not All
    assert other.decode(busy().encode()).encode() == busy().encode()
    assert other() != All()


def test_a_module_of_a_newer_format_says_so():
    with pytest.raises(ImportError, match="format 3.*upgrade protosmith"):
        protosmith.file("a.proto", {"__name__": "a_pb"}, format=3, novelty=True)


class Buffer:
    """A large message's bytes, and whether anything else refers to them."""

    def __init__(self):
        small = All(many_leaf=[Leaf(id=1)])
        self.data = All(
            one_leaf=Leaf(id=1), one_all=small, many_bytes=[bytes(10_000)]
        ).encode()
        self.alone = sys.getrefcount(self.data)

    def is_held(self):
        return sys.getrefcount(self.data) > self.alone


def test_a_child_with_unread_fields_keeps_the_buffer_and_a_clone_does_not():
    buffer = Buffer()
    child = All.decode(buffer.data).one_all
    assert buffer.is_held() == (protosmith.ENGINE == "native")
    child = child.clone()
    assert not buffer.is_held()
    assert child.many_leaf == [Leaf(id=1)]


@pytest.mark.parametrize(
    "keep", [read_all, lambda m: m.one_leaf, lambda m: m.clear() or m]
)
def test_a_message_with_nothing_unread_lets_the_buffer_go(keep):
    buffer = Buffer()
    kept = keep(All.decode(buffer.data))
    assert kept is not None
    assert not buffer.is_held()


def test_a_child_outlives_its_parent_and_the_bytes():
    child = All.decode(bytearray(busy().encode())).one_all
    assert child == busy().one_all


@pytest.mark.once
@native_only
def test_the_stub_declares_what_the_native_engine_has():
    native = sys.modules["protosmith._native"]
    stub = ast.parse((ROOT / "runtime/protosmith/_native.pyi").read_bytes())
    declared = {node.name: node for node in stub.body if hasattr(node, "name")}
    assert declared.keys() == {name for name in vars(native) if name[0] != "_"}
    for name, node in declared.items():
        found = getattr(native, name)
        assert isinstance(found, type) == isinstance(node, ast.ClassDef), name
        if isinstance(node, ast.FunctionDef):
            # C functions have no signature to read, but they refuse a wrong count.
            with pytest.raises((TypeError, ValueError), match="argument"):
                found(*[None] * (len(node.args.posonlyargs) + 1))
