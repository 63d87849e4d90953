import os
import subprocess
import sys
import tomllib
from collections import UserDict, UserList
from types import ModuleType
from unittest import mock

import pytest
from pytest_protosmith import pytest_assertrepr_compare

from protosmith.wkt import Api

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

def grid(data):
    return memoryview(data).cast("B", (2, 2))

def test_messages(): assert api("T") == api("U")
def test_views(): assert freeze(ApiView(api("V"))) == api("W")
def test_lists(): assert [Api(), api("a")] == [Api(), api("b")]
def test_dicts(): assert {"k": api("c")} == {"k": api("d")}
def test_many(): assert api("e", 60) == api("f", 60)
def test_two_types(): assert Api() == Empty()
def test_other_values(): assert [1, 2] == [1, 3]
def test_unequal(): assert Api() != Api()
def test_grids(): assert grid(b"abcd") == grid(b"abcx")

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


def run_pytest(folder, source, *options, ci=""):
    (folder / "test_it.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-p", PLUGIN, "-Werror", "-rN", *options]
    # pytest does not shorten its reports under CI.
    env = {k: v for k, v in os.environ.items() if k not in ("CI", "BUILD_NUMBER")}
    env |= {"CI": ci} if ci else {}
    env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(ROOT)}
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
        "with 60 differences:",
        "use '-vv' to show",
        "assert <memory at 0x",
        "assert Api() == Empty()",
        "At index 1 diff: 2 != 3",
        "assert Api() != Api()",
        "assert Value(list_value=",
        " 10 failed ",
    ):
        assert line in output
    assert "methods[59]" not in output and "Left:" not in output


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "ci", "is_whole", "shows_sides"),
    [
        (["-v"], "", False, True),
        (["-vv"], "", True, True),
        (["-o", "verbosity_assertions=2"], "", True, True),
        (["-vv", "-o", "verbosity_assertions=0"], "", False, False),
        ([], "1", True, False),
    ],
    ids=str,
)
def test_it_follows_the_verbosity(options, ci, is_whole, shows_sides, tmp_path):
    output = run_pytest(tmp_path, USER, "-k", "messages or many", *options, ci=ci)
    assert ("methods[59].name: 'e' != 'f'" in output) == is_whole
    assert ("Right: Api(methods=[Method(name='U')])" in output) == shows_sides


def refuse(*arguments):
    raise RuntimeError("do not touch")


class Proxy:
    __class__ = property(refuse)


class Unmeasured(UserList):
    __len__ = refuse


class Unreadable(UserDict):
    __getitem__ = refuse


class Key:
    __repr__ = refuse


def released():
    with memoryview(b"a") as view:
        return view


KEY = Key()
ODD = {
    "grid": lambda: memoryview(b"abcd").cast("B", (2, 2)),
    "released": released,
    "endless": lambda: range(10**30),
    "proxy": Proxy,
    "proxies": lambda: [Proxy()],
    "unmeasured": Unmeasured,
    "unreadable": lambda: Unreadable(a=1),
    "key": lambda: {KEY: Api()},
    "mock": lambda: mock.Mock(spec=Api),
    "class": lambda: Api,
    "empty": list,
}


@pytest.mark.parametrize("make", ODD.values(), ids=ODD)
def test_odd_objects_are_left_to_pytest(make, pytestconfig):
    for left, right in [(make(), make()), (make(), Api()), ([Api()], [make()])]:
        assert pytest_assertrepr_compare(pytestconfig, "==", left, right) is None
        assert pytest_assertrepr_compare(pytestconfig, "==", right, left) is None


def test_a_stranger_named_protosmith_is_left_alone(pytestconfig, monkeypatch):
    monkeypatch.setitem(sys.modules, "protosmith", ModuleType("protosmith"))
    assert pytest_assertrepr_compare(pytestconfig, "==", [1], [2]) is None


def test_other_suites_never_import_protosmith(tmp_path):
    output = run_pytest(tmp_path, STRANGER.replace("PLUGIN", repr(PLUGIN)))
    assert "1 failed, 1 passed" in output and "At index 0 diff: 1 != 2" in output
