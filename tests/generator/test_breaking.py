"""What regenerating says about a change of schema."""

from pathlib import Path

import pytest

from protosmith.generator._input import Inputs, Sources
from protosmith.generator._output import Comparison

from .helpers import generate, proto, tree, write

pytestmark = pytest.mark.once

DATA, NAMES = True, False
A, B = "optional int32 a = 1;", "optional int32 b = 2;"
OLD_TYPE = "optional T t = 1; message T { optional int32 a = 1; }"
EXTENSION = "extensions 9 to 10; extend M { optional int32 x = 9; }"

# A message's body before and after, and what is said of the change.
CHANGES = [
    (A, A + B, []),
    (A, "optional int64 a = 1;", []),
    ("repeated int32 a = 1;", "repeated int32 a = 1 [packed = true];", []),
    (A, "optional string a = 1;", [(DATA, "changed from int32 to string")]),
    (A, "optional sint32 a = 1;", [(DATA, "changed from int32 to sint32")]),
    ("optional int64 a = 1;", A, [(DATA, "changed from int64 to int32")]),
    (A, "repeated int32 a = 1;", [(DATA, "to repeated int32")]),
    ("map<int32, bool> a = 1;", "map<string, bool> a = 1;", [(DATA, "map<string")]),
    ("optional string a = 1;", "optional bytes a = 1;", [(NAMES, "string to bytes")]),
    (A, "optional bytes z = 1;", [(NAMES, "renamed"), (DATA, "1 was reused for z")]),
    (A, "optional int32 a = 2;", [(DATA, "number changed from 1 to 2")]),
    ("reserved 1;", A, [(DATA, "reuses the reserved number 1")]),
    (A + B, B, [(DATA, "removed without reserving number 1")]),
    (A + B, B + "reserved 1;", [(NAMES, "was removed")]),
    (A, "oneof o { int32 a = 1; }", [(DATA, "moved into the oneof o")]),
    ("oneof o { int32 a = 1; }", A, [(DATA, "moved out of the oneof o")]),
    ("oneof o { int32 a = 1; }", "oneof q { int32 a = 1; }", [(NAMES, "renamed to q")]),
    (
        "oneof o { int32 a = 1; int32 b = 2; }",
        "oneof o { int32 a = 1; } oneof q { int32 b = 2; }",
        [(DATA, "moved from the oneof o to q")],
    ),
    (A, A + "required int32 b = 2;", [(DATA, "new required field")]),
    (A, "required int32 a = 1;", [(DATA, "became required")]),
    ("required int32 a = 1;", "reserved 1;", [(NAMES, "removed"), (DATA, "required")]),
    (A, "optional int32 z = 1;", [(NAMES, "renamed to z")]),
    (A, 'optional int32 a = 1 [json_name = "z"];', [(NAMES, "JSON name")]),
    ("enum E { X = 0; Y = 1; }", "enum E { X = 0; }", [(DATA, "reserving number 1")]),
    ("enum E { X = 0; Y = 1; }", "enum E { X = 0; reserved 1; }", [(NAMES, "removed")]),
    ("enum E { X = 0; }", "enum E { Z = 0; }", [(NAMES, "renamed to Z")]),
    ("enum E { X = 0; }", "enum E { X = 1; }", [(DATA, "from 0 to 1")]),
    (
        OLD_TYPE,
        OLD_TYPE.replace("T", "U"),
        [(NAMES, "M.U"), (NAMES, "removed or renamed")],
    ),
    (
        OLD_TYPE,
        OLD_TYPE.replace("T", "U").replace("int32", "float"),
        [(NAMES, "M.U"), (DATA, "int32 to float"), (NAMES, "removed or renamed")],
    ),
    (OLD_TYPE, OLD_TYPE.replace("optional T", "optional M"), [(DATA, "changed from")]),
    (EXTENSION, "extensions 9 to 10;", [(DATA, "extension 9 of")]),
    (EXTENSION, EXTENSION.replace("x = 9", "x = 10"), [(DATA, "as number 10")]),
    (EXTENSION, EXTENSION.replace("x = 9", "y = 9"), [(NAMES, "M.y")]),
]


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Every change is a file of its own, so that protoc runs only twice."""
    schemas = []
    for side in (0, 1):
        root = tmp_path_factory.mktemp("version")
        for index, change in enumerate(CHANGES):
            body = f"message M {{ {change[side]} }}"
            text = proto(body, syntax="proto2", package=f"p{index}")
            write(root, {f"{index}.proto": text})
        schemas.append(Sources(Inputs([root])).read())
    return schemas


@pytest.mark.parametrize("index", range(len(CHANGES)))
def test_findings(versions, index):
    found = Comparison(*versions).changes_in(f"{index}.proto")
    expected = CHANGES[index][2]
    assert [finding.breaks_data for finding in found] == [e[0] for e in expected], found
    for finding, (_, words) in zip(found, expected):
        assert words in finding.problem


def first_version(text, **others):
    write("proto", {"a.proto": text, **{f"{k}.proto": v for k, v in others.items()}})
    generate()
    return tree("generated")


def test_fail_on_breaking_writes_nothing():
    before = first_version(proto("message M { int32 a = 1; int32 b = 2; }"))
    write("proto", {"a.proto": proto("message M { int32 z = 2; }")})
    assert (
        "Changes that break stored or in-flight data:\n"
        "  a.proto: p.M.a: was removed without reserving number 1\n"
        "Changes that break JSON, text or Python callers:\n"
        "  a.proto: p.M.b: was renamed to z\n"
    ) in generate("--fail-on-breaking", status=1)
    assert tree("generated") == before
    assert "was removed" in generate()
    assert tree("generated") != before


def test_a_type_that_moves_file_breaks_only_callers():
    first_version(proto("message M { int32 a = 1; }"))
    Path("proto/a.proto").rename("proto/b.proto")
    assert "p.M: moved to b.proto" in generate("--fail-on-breaking")


def test_a_type_that_is_no_longer_imported():
    body = "message M { google.protobuf.Timestamp at = 1; }"
    first_version(proto(body, "google/protobuf/timestamp.proto"))
    write("proto", {"a.proto": proto("message M { int64 at = 1; }")})
    said = generate("--fail-on-breaking", status=1)
    assert "changed from google.protobuf.Timestamp to int64" in said


def test_methods():
    text = proto(
        "message M {} service S { rpc A(M) returns (M); rpc B(M) returns (M); }"
    )
    first_version(text)
    text = text.replace("rpc B", "rpc C").replace("A(M)", "A(stream M)")
    write("proto", {"a.proto": text})
    said = generate("--fail-on-breaking", status=1)
    assert "p.S.A: its request" in said and "p.S.B: was removed" in said


def test_old_modules_are_read_but_never_run():
    before = first_version(proto("message M { int32 a = 1; }"))
    trap = before["a_pb.py"].replace("\nclass M", "\nopen('ran', 'w')\nclass M")
    write("generated", {"a_pb.py": trap.replace("\n", "\r\n")})
    write("proto", {"a.proto": proto("message M {}")})
    assert "p.M.a: was removed" in generate()
    assert not Path("ran").exists()


def test_a_damaged_module_is_replaced_with_a_warning():
    before = first_version(proto("message M {}"))
    write("generated", {"a_pb.py": before["a_pb.py"] + "<<<<<<< HEAD\n"})
    assert (
        "warning: changes are not listed: its old module a_pb.py is damaged"
        in generate()
    )
    assert tree("generated") == before
