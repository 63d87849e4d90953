"""What the two pyproject.toml files must both say, and the manual with them."""

import re
import sysconfig
import tomllib
from itertools import chain
from pathlib import Path

import pytest

from ..support import ROOT
from .lowest import SUITES

pytestmark = pytest.mark.once

FULL = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
RUNTIME = tomllib.loads((ROOT / "runtime/pyproject.toml").read_text("utf-8"))
OWN_EXTRAS = re.findall(r'"(\w+)": \["[\w-]+>=', (ROOT / "setup.py").read_text("utf-8"))
EXTRAS = {*RUNTIME["project"]["optional-dependencies"], *OWN_EXTRAS}


def entry_points(settings):
    groups = settings["project"]["entry-points"]
    return {(group, name) for group in groups for name in groups[group]}


def test_they_agree():
    assert FULL["build-system"] == RUNTIME["build-system"]
    assert FULL["project"]["requires-python"] == RUNTIME["project"]["requires-python"]
    assert entry_points(FULL) == entry_points(RUNTIME)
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


def test_each_requirement_has_a_floor_that_is_tested():
    extras = RUNTIME["project"]["optional-dependencies"].values()
    assert all(">=" in need for need in chain(FULL["project"]["dependencies"], *extras))
    assert set(SUITES) == EXTRAS
    paths = [word for tests, _ in SUITES.values() for word in tests.split()]
    assert all((ROOT / path).exists() for path in paths if path.startswith("tests/"))


def test_the_checkout_is_installed_as_plain_paths():
    """An editor reads these files, and runs no import hook."""
    files = Path(sysconfig.get_path("purelib")).glob("*protosmith*.pth")
    lines = {Path(line) for file in files for line in file.read_text().splitlines()}
    assert lines == {ROOT / "runtime", ROOT / "generator"}


def test_the_manual_lists_the_extras():
    manual = (ROOT / "docs/installing.md").read_text("utf-8")
    table = manual.partition("## Extras")[2].partition("\n## ")[0]
    assert set(re.findall(r"^\| `(\w+)` \|", table, re.MULTILINE)) == EXTRAS
