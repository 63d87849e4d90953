"""Modules too large for pyright to follow keep their types and their behaviour."""

import pytest

from protosmith.generator import load
from protosmith_generator._render import size

from . import helpers
from .helpers import generate, imported, proto, tree, write

pytestmark = pytest.mark.once

AWKWARD = """
import public "other.proto";
message Old { option deprecated = true; optional int32 n = 1; }
message Node {
  enum Kind { KIND_LEAF = 0; }
  optional Kind kind = 1;
  optional .p.Node Node = 2;
  repeated Other list = 3;
  oneof imports { int32 int = 4; Other Other = 5; }
  extensions 100 to 200;
  extend .p.Node { optional string label = 100; }
}
"""
USER = """\
from typing import assert_type

from .a_pb import M0, Node, Old, Other
from .a_view import NodeView

node = Node(kind=Node.Kind.LEAF, list=[Other()], int=1)
assert_type(node.Node, Node | None)
assert_type(node.list, list[Other])
assert_type(Node.label.get(node), str)
assert_type(M0.decode(b"").f1, int | None)
assert_type(NodeView(node).Node.kind, Node.Kind)
assert_type(NodeView(node).clone(), Node)
assert_type(Old().n, int | None)
Node(knd=0)  # refused
Node(int="1")  # refused
Node(label="x")  # refused
node.lst  # refused
NodeView(node).int = 1  # refused
"""


def write_schemas(messages):
    fields = " ".join(f"optional int32 f{n} = {n};" for n in range(1, 41))
    filling = "\n".join(f"message M{n} {{ {fields} }}" for n in range(messages))
    files = {
        "a.proto": proto(AWKWARD + filling, syntax="proto2"),
        "other.proto": proto("message Other {}"),
    }
    write("proto", files)


def test_the_form_of_an_oversized_module_runs_as_the_usual_one(monkeypatch):
    write_schemas(1)
    generate("--views", "--out", "usual")
    assert "global _pb" not in "".join(tree("usual").values())
    monkeypatch.setattr(size, "_MOST_NODES", 0)
    generate("--views")
    assert "    global _pb\n" in tree("generated")["a_pb.py"]
    helpers.assert_black_leaves("generated")
    with imported("generated") as module:
        a = module("a_pb")
        node = module("a_view").NodeView(a.Node(Node=a.Node(Other=a.Other())))
        assert node.encode() == b"\x12\x02\x2a\x00"
    assert load("proto").message("p.Node")(int=1).encode() == b"\x20\x01"


@pytest.mark.slow
@pytest.mark.exhaustive
def test_checkers_see_the_types_of_16000_fields():
    write_schemas(400)
    generate("--views")
    write("generated", {"user.py": USER})
    numbered = enumerate(USER.split("\n"), 1)
    refused = {f"user.py:{n}" for n, line in numbered if line.endswith("# refused")}
    for checker in (helpers.mypy, helpers.pyright):
        errors = [line.rpartition("generated/")[2] for line in checker("generated")]
        assert {":".join(line.split(":")[:2]) for line in errors} == refused, errors
