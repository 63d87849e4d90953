import os
import subprocess
import sys
import tomllib

import pytest

from ..support import ROOT

pytestmark = pytest.mark.once

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
PLUGIN = PROJECT["project"]["entry-points"]["pytest11"]["protosmith"]

USER = """
from protosmith import freeze
from protosmith.wkt import Api, Empty, ListValue, Method, Value
from protosmith.wkt.google.protobuf.api_view import ApiView

def api(name, count=1):
    return Api(methods=[Method(name=name)] * count)

def test_messages(): assert api("T") == api("U")
def test_views(): assert freeze(ApiView(api("V"))) == api("W")
def test_lists(): assert [Api(), api("a")] == [Api(), api("b")]
def test_dicts(): assert {"k": api("c")} == {"k": api("d")}
def test_many(): assert api("e", 60) == api("f", 60)
def test_two_types(): assert Api() == Empty()
def test_other_values(): assert [1, 2] == [1, 3]
def test_unequal(): assert Api() != Api()

def test_cycles():
    one, other = Value(list_value=ListValue()), Value(list_value=ListValue())
    one.list_value.values += [Value(), one]
    other.list_value.values += [Value(bool_value=True), other]
    assert one == other
"""
STRANGER = """
import sys

def test_fails(): assert [1] == [2]

def test_only_the_plugin_is_loaded():
    assert PLUGIN in sys.modules and "protosmith" not in sys.modules
"""


def run_pytest(folder, source):
    (folder / "test_it.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-p", PLUGIN, "-Werror", "-rN"]
    # pytest does not shorten its reports under CI.
    env = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "CI": "1"}
    env["PYTHONPATH"] = str(ROOT)
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    return done.stdout + done.stderr


def test_failed_comparisons_show_the_differences(tmp_path):
    output = run_pytest(tmp_path, USER)
    for line in (
        "assert google.protobuf.Api == google.protobuf.Api, with 1 difference:",
        " methods[0].name: 'T' != 'U'",
        " methods[0].name: 'V' != 'W'",
        " [1].methods[0].name: 'a' != 'b'",
        " ['k'].methods[0].name: 'c' != 'd'",
        "and 10 more, which -vv shows",
        "assert Api() == Empty()",
        "At index 1 diff: 2 != 3",
        "assert Api() != Api()",
        "assert Value(list_value=",
        " 9 failed ",
    ):
        assert line in output


def test_other_suites_never_import_protosmith(tmp_path):
    output = run_pytest(tmp_path, STRANGER.replace("PLUGIN", repr(PLUGIN)))
    assert "1 failed, 1 passed" in output and "At index 0 diff: 1 != 2" in output
