"""Every way in gives the same modules, or says what is wrong."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protosmith_generator._cli.main import main

from .helpers import PROTOC, SCRIPTS, buf, generate, imported, proto, run, tree, write

pytestmark = [pytest.mark.once, pytest.mark.slow]

PLUGIN = SCRIPTS / "protoc-gen-protosmith"
MARKS = """
message Rule {
  optional int32 low = 1;
  optional int32 high = 2;
  optional string why = 3 [retention = RETENTION_SOURCE];
  map<string, int32> limits = 4;
}
extend google.protobuf.FieldOptions {
  optional Rule rule = 5001;
  optional bool first = 5000;
  optional bool draft = 5002 [retention = RETENTION_SOURCE];
}
"""
ORDER = """
// An order.
message Order {
  // How many.
  int32 count = 1 [(rule).high = 9, (rule).why = "x", (rule).low = 1, (first) = true];
  optional string note = 2 [(draft) = true];
  Item item = 3 [(first) = true, deprecated = true];
  bool paid = 4 [(rule) = { limits: [{key: "z"}, {key: "a"}, {key: "z", value: 2}] }];
}
"""
FILES = {
    "lib/marks.proto": proto(
        MARKS, "google/protobuf/descriptor.proto", syntax="proto2"
    ),
    "lib/item.proto": proto(
        "// An item.\nmessage Item { int32 n = 1; }", syntax="2023"
    ),
    "shop/v1/order.proto": proto(ORDER, "lib/marks.proto", "lib/item.proto"),
}
WHOLE_SET = ["--include_imports", "--include_source_info"]


@pytest.fixture
def expected():
    write("src", FILES)
    generate("src", "--out", "expected")
    Path("out").mkdir()
    return tree("expected")


def protoc(*arguments):
    run(*PROTOC, "-Isrc", *arguments, "shop/v1/order.proto")


@pytest.mark.parametrize("flags", [[], ["-I", "src"]])
def test_a_single_file_with_its_imports(expected, flags):
    generate("src/shop/v1/order.proto", *flags, "--out", "out")
    assert tree("out") == expected


@pytest.mark.parametrize("flags", [[], ["--retain_options"]])
def test_a_set_from_protoc(expected, flags):
    protoc("-oset.pb", *WHOLE_SET, *flags)
    generate("set.pb", "--out", "out")
    assert tree("out") == expected


@pytest.mark.slow
def test_a_set_from_buf(expected):
    built = subprocess.check_output([buf(), "build", "src", "-o", "-"])
    generate("-", "--out", "out", input=built)
    assert tree("out") == expected


def test_the_plugin_under_protoc(expected):
    protoc(f"--plugin={PLUGIN}", "--protosmith_out=out")
    assert tree("out") == expected


@pytest.mark.parametrize("strategy", ["all", "directory"])
@pytest.mark.slow
def test_the_plugin_under_buf(expected, strategy):
    plugin = {"local": str(PLUGIN), "out": "out", "strategy": strategy}
    template = json.dumps({"version": "v2", "plugins": [plugin]})
    run(buf(), "generate", "src", "--template", template)
    assert tree("out") == expected


def test_the_plugins_options(expected):
    generate("src", "--out", "flags", "--views", "--no-comments", "--extern", "lib=a.b")
    protoc(
        f"--plugin={PLUGIN}", "--protosmith_out=views,no-comments,extern=lib=a.b:out"
    )
    assert tree("out") == tree("flags")
    with pytest.raises(AssertionError, match="no option 'view'; did you mean 'views'"):
        protoc(f"--plugin={PLUGIN}", "--protosmith_out=view:out")


def test_the_plugin_run_by_hand():
    done = subprocess.run([PLUGIN, "--help"], capture_output=True, text=True)
    assert done.returncode == 1 and "--protosmith_out" in done.stderr


def test_another_protoc(expected):
    generate("src", "--out", "out", "--protoc", SCRIPTS / "protoc")
    assert tree("out") == expected
    assert "cannot run protoc" in generate("src", "--protoc", "./none", status=2)


def test_reading_data_uses_the_protoc_of_the_settings(expected):
    settings = '[tool.protosmith]\nsources = ["src"]\nprotoc = "bin/none"\n'
    write(".", {"pyproject.toml": settings, "item.pb": b"\x08\x01"})
    for words in (["inspect"], ["convert", "--to", "json"]):
        result = CliRunner().invoke(main, [*words, "item.pb", "--type", "Item"])
        assert result.exit_code == 2 and "cannot run protoc" in result.output


def test_a_warning_that_protoc_logs_is_one_plain_line():
    write("proto", {"a.proto": "message A {}"})
    warning, _summary = generate().splitlines()
    assert warning.startswith("protoc: warning: No ") and "a.proto" in warning


@pytest.mark.parametrize("root", ["a b/é", "a:b", "a=b", "-a"])
def test_odd_folder_names(expected, root):
    write(root, FILES)
    generate("--out", "out", "--", root)
    assert tree("out") == expected


def test_an_include_root_inside_the_source(expected):
    for name, text in FILES.items():
        write("all/vendor" if name.startswith("lib") else "all", {name: text})
    generate("all", "-I", "all/vendor", "--out", "out")
    assert tree("out") == expected


def test_vendored_well_known_files_hidden_files_and_loops_are_ignored(expected):
    write("src", {"google/protobuf/descriptor.proto": "old", ".#lock.proto": "junk"})
    os.symlink("..", "src/lib/loop")
    generate("src", "--out", "out")
    assert tree("out") == expected


def test_extern_files_come_from_their_package(expected, monkeypatch):
    generate("src", "--out", "out", "--extern", "lib/=expected")
    assert [p for p in tree("out") if "_pb" in p] == ["shop/v1/order_pb.py"]
    monkeypatch.syspath_prepend(".")
    with imported("out") as module:
        item = module("shop.v1.order_pb").Item
    assert item.__module__ == "expected.lib.item_pb"
    assert "PATH_PREFIX=PACKAGE" in generate("src", "--extern", "lib", status=2)


def test_a_missing_import():
    write("proto", {"a.proto": proto("", "gone/b.proto")})
    said = generate(status=2)
    assert "proto/a.proto:3:1: " in said and "gone/b.proto" in said
    assert "searched for in: proto" in said and "-I DIR" in said


def test_two_roots_with_different_files_of_one_name():
    write(".", {"x/a.proto": proto("message A {}"), "y/a.proto": proto("")})
    assert "x/a.proto and y/a.proto" in generate("x", "y", status=2)


def test_a_set_without_imports(expected):
    protoc("-oset.pb")
    assert "--include_imports" in generate("set.pb", status=2)


@pytest.mark.parametrize(
    "file, complaint",
    [
        ({"syntax": "editions", "edition": 1002}, "a.proto: edition 2026 is not"),
        ({"message_type": [{"name": "M: pass\nimport os"}]}, "not a valid protobuf"),
        ({"message_type": [{"name": "M"}, {"name": "M"}]}, "already declared"),
        ({"message_type": [{"name": "M", "field": [{"name": "f"}]}]}, "lacks a type"),
        ({"enum_type": [{"name": "E"}]}, "has no values"),
        ({"dependency": ["a.proto"]}, "import each other"),
        ({"name": "/etc/a.proto"}, "not a relative path"),
    ],
)
def test_a_set_that_protoc_would_not_make(file, complaint):
    made = FileDescriptorSet(file=[{"name": "a.proto"} | file])
    write(".", {"set.pb": made.SerializeToString()})
    assert complaint in generate("set.pb", status=2)
    assert not Path("generated").exists()
