import importlib
import itertools
import os
import shutil
import subprocess
import sys
import textwrap

import pytest

SCHEMA = """
syntax = "proto3";
import "google/protobuf/timestamp.proto";
enum State { STATE_UNSPECIFIED = 0; STATE_PAID = 1; }
message Item { string sku = 1; repeated int32 sizes = 2; }
message Order {
  message Note { string text = 1; }
  string id = 1;
  Item first = 2;
  repeated Note notes = 3;
  map<string, int32> tags = 4;
  State state = 5;
  optional int32 rank = 6;
  oneof payment { string card = 7; Item barter = 8; }
  repeated Order parts = 9;
  google.protobuf.Timestamp placed = 10;
  // more
}
"""
_NAMES = (f"shop_{number}" for number in itertools.count())


class Project:
    """A folder with a schema, and its generated package `gen`."""

    def __init__(self, root):
        self.root = root

    def run(self, *arguments, **options):
        done = subprocess.run(
            [sys.executable, "-B", *arguments],
            cwd=self.root,
            env={**os.environ, "IPYTHONDIR": str(self.root), "PYTHONSAFEPATH": ""},
            capture_output=True,
            timeout=120,
            **options,
        )
        assert done.returncode == 0, (done.stdout + done.stderr).decode()[-3000:]
        return done.stdout

    def script(self, code, **options):
        return self.run("-c", textwrap.dedent(code), **options)

    def generate(self):
        self.run("-m", "protosmith", "generate", "--out", "gen", "--views")


@pytest.fixture(scope="session")
def _template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("template"))
    (project.root / "proto").mkdir()
    (project.root / "proto/shop.proto").write_text(SCHEMA)
    project.generate()
    return project.root


@pytest.fixture
def project(_template, tmp_path):
    return Project(shutil.copytree(_template, tmp_path / "project"))


@pytest.fixture
def unused(_template, tmp_path, monkeypatch):
    """The generated module under a new name, so that no class has had its first use."""
    name = next(_NAMES)
    shutil.copytree(_template / "gen", tmp_path / name)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module(f"{name}.shop_pb")
    for module in [m for m in sys.modules if m.partition(".")[0] == name]:
        del sys.modules[module]


@pytest.fixture(params=["before first use", "after first use"])
def shop(unused, request):
    if request.param == "after first use":
        order = unused.Order(first=unused.Item(), notes=[unused.Order.Note()])
        unused.Order.from_json(order.to_json())
    return unused
