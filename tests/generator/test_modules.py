"""What a generated module says."""

from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from ..support import SCHEMAS, descriptor_set
from . import helpers
from .helpers import generate, imported, proto, tree, write

pytestmark = pytest.mark.once

DOCUMENTED = """
// Leads.
//   Indented.
message M {
  option deprecated = true;
  /** A block. */
  optional string op = 1 [default = "x", deprecated = true]; // Trails.
  map<string, M> children = 2;
}
enum E {
  // First.
  E_A = 0;
}
"""


def module(body, *flags, **options):
    write("proto", {"a.proto": proto(body, **options)})
    generate(*flags)
    return Path("generated/a_pb.py").read_text("utf-8")


def test_docstrings():
    text = module(DOCUMENTED, syntax="proto2")
    assert '"""Leads.\n      Indented.\n\n    Deprecated.\n    """' in text
    assert (
        "A block.\n\n    Trails.\n\n    Deprecated.\n\n"
        '    `optional string op = 1 [default = "x"];`\n'
    ) in text
    assert '"""`map<string, M> children = 2;`"""' in text
    assert 'A = 0\n    """First."""' in text


def test_no_comments_keeps_declarations():
    text = module(DOCUMENTED, "--no-comments", syntax="proto2")
    assert "Leads" not in text and "`map<string, M> children = 2;`" in text


def test_a_comment_that_is_not_utf8():
    write("proto", {"a.proto": b'syntax = "proto3";\n// caf\xe9\nmessage M {}'})
    generate()
    assert '"""caf\ufffd"""' in tree("generated")["a_pb.py"]


def test_aliases_appear_only_where_a_name_is_shadowed():
    text = module("message A { int32 int = 1; } message B { int32 n = 1; }")
    assert "    int: _int = " in text and "    n: int = " in text


def test_public_imports_are_reexported_through_a_chain():
    files = {
        "a.proto": proto("message A {}"),
        "x/b.proto": proto('import public "a.proto";'),
        "c.proto": proto('import public "x/b.proto"; message C { A a = 1; }'),
    }
    write("proto", files)
    generate()
    assert "from .a_pb import A as A\n" in tree("generated")["c_pb.py"]
    with imported("generated") as load:
        assert load("c_pb").A is load("x.b_pb").A is load("a_pb").A


def test_a_wide_oneof_is_a_union():
    members = " ".join(f"int32 m{n} = {n};" for n in range(1, 81))
    assert "o: Union[\n" in module(f"message M {{ oneof o {{ {members} }} }}")
    helpers.assert_black_leaves("generated")


def test_every_field_shape_is_formatted_and_keeps_protocs_descriptor():
    generate(SCHEMAS / "core")
    helpers.assert_black_leaves("generated")
    data = descriptor_set(SCHEMAS / "core").read_bytes()
    files = {file.name: file for file in FileDescriptorSet.FromString(data).file}
    with imported("generated") as load:
        for name in ("two", "three", "modern", "addons"):
            stored = load(f"{name}_pb")._FILE.descriptor
            assert stored == files[f"{name}.proto"].SerializeToString()


@pytest.mark.parametrize(
    "first, second",
    [("a-b.proto", "a_b.proto"), ("a.proto", "a_pb/b.proto")],
)
def test_two_files_with_one_module_name(first, second):
    write("proto", {first: proto(""), second: proto("")})
    said = generate(status=2)
    assert first in said and second in said
