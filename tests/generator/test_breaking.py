"""What regenerating says about a change of schema."""

import shutil
from pathlib import Path

import pytest

from protosmith_generator._input import Inputs, Sources
from protosmith_generator._output import Comparison

from .helpers import commit, descriptors, generate, proto, tree, write

pytestmark = pytest.mark.once

DATA, NAMES = True, False
A, B = "optional int32 a = 1;", "optional int32 b = 2;"
OLD_TYPE = "optional T t = 1; message T { optional int32 a = 1; }"
EXTENSION = "extensions 9 to 10; extend M { optional int32 x = 9; }"
DEFAULT = "optional %s a = 1 [default = %s];"
ENUM, OF_ENUM = "enum E { X = 1; Y = 2; }", "optional E a = 1;"
SET = "option message_set_wire_format = %s; extensions 4 to 99;"

# A message's body before and after, and what is said of the change.
CHANGES = [
    (A, A + B, []),
    (A, "optional int64 a = 1;", [(NAMES, "int32 to int64")]),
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
    (A, DEFAULT % ("int32", 0), []),
    (A, DEFAULT % ("int32", 2), [(DATA, "default changed from 0 to 2")]),
    (DEFAULT % ("bool", "true"), "optional bool a = 1;", [(DATA, "true to false")]),
    (DEFAULT % ("float", "nan"), DEFAULT % ("float", "nan") + B, []),
    (DEFAULT % ("string", '"é"'), DEFAULT % ("bytes", '"é"'), [(NAMES, "to bytes")]),
    (EXTENSION, EXTENSION.replace("x = 9", "x = 9 [default = 1]"), [(DATA, "default")]),
    (ENUM + OF_ENUM, ENUM + DEFAULT % ("E", "X"), []),
    (ENUM + OF_ENUM, ENUM + DEFAULT % ("E", "Y"), [(DATA, "default changed from 1")]),
    (ENUM + OF_ENUM, "enum E { Y = 2; X = 1; }" + OF_ENUM, [(DATA, "from X to Y")]),
    (ENUM + OF_ENUM, ENUM + A, [(NAMES, "to int32"), (DATA, "default changed")]),
    (ENUM + A, ENUM + OF_ENUM, [(DATA, "a closed enum"), (DATA, "default changed")]),
    (ENUM + OF_ENUM, "message E {}" + OF_ENUM, [(DATA, "the enum to"), (NAMES, "")]),
    ("reserved 2 to 9;", "reserved 2 to 4, 5 to max;", []),
    ("reserved 2 to max;", "reserved 2 to 4, 6 to max;", [(DATA, "the number 5")]),
    ('reserved "a";', "", [(DATA, "no longer reserves the name a")]),
    ("enum E { X = 0; reserved 3; }", "enum E { X = 0; }", [(DATA, "the number 3")]),
    (SET % "false", SET % "true", [(DATA, "became a MessageSet")]),
    (SET % "true", SET % "false", [(DATA, "is no longer a MessageSet")]),
]
CLOSED, OPEN = (
    f"enum E {{ option features.enum_type = {kind}; X = 0; }}"
    for kind in ("CLOSED", "OPEN")
)
UNVERIFIED = "%s a = 1 [features.utf8_validation = NONE];"
IN_EDITIONS = [
    (OPEN, CLOSED, [(DATA, "became closed")]),
    (CLOSED, OPEN, [(NAMES, "became open")]),
    (OPEN + "int32 a = 1;", OPEN + "E a = 1;", [(NAMES, "changed from int32")]),
    (UNVERIFIED % "string", "string a = 1;", [(DATA, "not UTF-8")]),
    (UNVERIFIED % "map<string, bool>", "map<string, bool> a = 1;", [(DATA, "UTF-8")]),
    (UNVERIFIED % "string", "bytes a = 1;", [(NAMES, "to bytes")]),
    ("string a = 1;", UNVERIFIED % "string", []),
]
CHANGES += IN_EDITIONS


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Every change is a file of its own, so that protoc runs only twice."""
    schemas = []
    for side in (0, 1):
        root = tmp_path_factory.mktemp("version")
        for index, change in enumerate(CHANGES):
            body = f"message M {{ {change[side]} }}"
            syntax = "2023" if change in IN_EDITIONS else "proto2"
            text = proto(body, syntax=syntax, package=f"p{index}")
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


@pytest.mark.parametrize(
    "damage", ["{0}<<<<<<< HEAD\n", "", "<<<<<<< a\n{0}=======\n{0}"]
)
def test_a_damaged_module_is_not_passed_unchecked(damage):
    write(".", {"set.pb": descriptors({"a.proto": {"message_type": [{"name": "M"}]}})})
    generate("set.pb")
    before = tree("generated")
    write("generated", {"a_pb.py": damage.format(before["a_pb.py"])})
    said = generate("set.pb", "--fail-on-breaking", status=1)
    assert "a.proto: cannot be checked: its old module a_pb.py is damaged" in said
    assert "warning: changes are not listed" in generate("set.pb")
    assert tree("generated") == before


@pytest.mark.parametrize("later", ["v1/a.proto", "v2/a.proto", "v2/b.proto"])
def test_a_renamed_package_is_judged_by_its_contents(later):
    def version(name, package, kind):
        field = {"name": "x", "number": 1, "type": kind}
        method = {
            "name": "Get",
            "input_type": f".{package}.M",
            "output_type": f".{package}.M",
        }
        file = {
            "package": package,
            "message_type": [{"name": "M", "field": [field]}],
            "service": [{"name": "S", "method": [method]}],
        }
        write(".", {"set.pb": descriptors({name: file})})

    version("v1/a.proto", "v1", "TYPE_INT64")
    generate("set.pb")
    version(later, "v2", "TYPE_STRING")
    said = generate("set.pb", "--fail-on-breaking", status=1)
    assert said.splitlines()[1:3] == [
        "  v1/a.proto: v1.M.x: changed from int64 to string",
        "Changes that break JSON, text or Python callers:",
    ]
    version(later, "v2", "TYPE_INT64")
    assert "v1.S: was renamed to v2.S" in generate("set.pb", "--fail-on-breaking")


def test_against_a_commit(monkeypatch):
    def version(*numbers):
        fields = [{"name": f"f{n}", "number": n, "type": "TYPE_BOOL"} for n in numbers]
        file = {"message_type": [{"name": "M", "field": fields}]}
        write(".", {"set.pb": descriptors({"x/é.proto": file})})

    command = ["set.pb", "--out", "a [b]/gen", "--fail-on-breaking", "--against"]
    version(1, 2)
    assert "cannot ask git" in generate(*command, "main", status=2)
    commit()
    assert "has no modules at main" in generate(*command, "main")
    commit()
    version(1)
    generate(*command[:3])
    commit()
    generate(*command, "main", "--check")
    assert "M.f2: was removed" in generate(*command, "main~", "--check", status=1)
    shutil.rmtree("a [b]")
    assert "M.f2: was removed" in generate(*command, "main~", status=1)
    assert not Path("a [b]").exists()
    for reference in ("mian", "--all"):
        assert "git has no such commit" in generate(*command, reference, status=2)
    monkeypatch.setenv("PATH", "nowhere")
    assert "need git" in generate(*command, "main", status=2)
