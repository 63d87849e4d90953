"""What the two pyproject.toml files must both say, and the manual with them."""

import re
import sys
import tomllib

import pytest

from protosmith import stream

from ..support import ROOT

pytestmark = pytest.mark.once

FULL = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
RUNTIME = tomllib.loads((ROOT / "runtime/pyproject.toml").read_text("utf-8"))
OWN_EXTRAS = re.findall(r'"(\w+)": \[', (ROOT / "setup.py").read_text("utf-8"))
EXTRAS = {*RUNTIME["project"]["optional-dependencies"], *OWN_EXTRAS}


def test_they_agree():
    assert FULL["build-system"] == RUNTIME["build-system"]
    for key in ("requires-python", "entry-points"):
        assert FULL["project"][key] == RUNTIME["project"][key]
    full, runtime = (set(each["project"]["classifiers"]) for each in (FULL, RUNTIME))
    assert full ^ runtime == {"Topic :: Software Development :: Code Generators"}


def test_each_extra_that_an_error_names_exists():
    files = [
        *ROOT.glob("runtime/protosmith/**/*.py"),
        *ROOT.glob("generator/*/_cli/**/*.py"),
    ]
    source = "\n".join(path.read_text("utf-8") for path in files)
    named = set(re.findall(r'(?:needs_extra\(\s*"|protosmith\[)(\w+)', source))
    assert named and named <= EXTRAS


@pytest.mark.parametrize("installed", ["protosmith", "protosmith-runtime"])
def test_an_error_names_the_distribution_that_is_installed(installed, monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    if installed == "protosmith-runtime":
        monkeypatch.setitem(sys.modules, "protosmith_generator", None)
    with pytest.raises(ImportError, match=rf"pip install '{installed}\[fsspec\]'$"):
        stream.write("memory://file", [])


def test_the_manual_lists_the_extras():
    manual = (ROOT / "docs/installing.md").read_text("utf-8")
    table = manual.partition("## Extras")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)) == EXTRAS
