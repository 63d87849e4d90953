"""View modules pass black and both type checkers, which refuse writes through them."""

import json
import os
import re
import subprocess
import sys

import pytest

from ..reflect.schemas import CORE_ROOT, SHOP_ROOT
from ..support import CASES, ROOT

pytestmark = pytest.mark.once

USER = """\
from datetime import datetime
from typing import assert_never, assert_type

from protosmith import freeze, reflect, wkt

from .shop_pb import Customer, Tier, passport
from .shop_view import CustomerView

view = CustomerView(CustomerView(Customer()))
assert_type(view.friends["a"].card.brand, str)
assert_type(view.cards[0], CustomerView.Card)
assert_type(view.tier, Tier)
assert_type(view.joined.to_datetime(), datetime)
assert_type(view.detail.unpack(Customer), Customer)
assert_type(view.encode(partial=True), bytes)
assert_type(view.clone(), Customer)
assert_type(freeze(view), CustomerView)
assert_type(CustomerView.decode(b""), CustomerView)
assert_type(passport.get(view), str)
assert_type(reflect.default_instance(CustomerView), CustomerView)
assert_type(reflect.descriptor(view).field("name").options, wkt.FieldOptions)
assert_type(reflect.descriptor(Tier), reflect.EnumDescriptor)

choice = view.in_
if choice is not None:
    match choice:
        case ("card", card):
            assert_type(card, CustomerView.Card)
        case ("voucher", voucher):
            assert_type(voucher, str)
        case _:
            assert_never(choice)

view.name = "a"  # refused
view.nmae = "a"  # refused
view.in_ = None  # refused
view.card.brand = "a"  # refused
view.friends["a"].cards[0].brand = "a"  # refused
view.joined.seconds += 1  # refused
view.phones.append("a")  # refused
view.phones[0] = "a"  # refused
view.tokens["a"] = "b"  # refused
view.clear()  # refused
view.encode(partly=True)  # refused
passport.set(view, "a")  # refused
reflect.set_field(view, "name", "a")  # refused
CustomerView(Customer.Card())  # refused
freeze(Customer())  # refused
"""


def run(folder, module, *arguments):
    # An editable install hides the package from the checkers.
    env = os.environ | dict.fromkeys(["MYPYPATH", "PYTHONPATH"], str(ROOT / "runtime"))
    command = [sys.executable, "-m", module, *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def generate(folder, root, out):
    arguments = "generate", root, "--views", "--out", folder / out
    code = "from protosmith_generator._cli.main import main; main()"
    subprocess.run([sys.executable, "-c", code, *arguments], cwd=folder, check=True)
    views, messages = ([*(folder / out).rglob(f"*_{s}.py")] for s in ("view", "pb"))
    assert len(views) == len(messages) > 0


def check_format(folder):
    done = run(folder, "black", "--check", "--diff", "--include", r"_view\.py$", ".")
    assert done.returncode == 0, done.stdout + done.stderr


def complaints(folder):
    """The file names and lines that mypy faults, then those that pyright does."""
    mypy = run(folder, "mypy", "--strict", ".")
    assert re.search("^(Success|Found .*checked)", mypy.stdout, re.M), mypy.stdout
    found = re.findall(r"(\w+\.py):(\d+): error", mypy.stdout)
    yield {(name, int(line)) for name, line in found}
    pyright = run(
        folder, "pyright", "--outputjson", "--pythonpath", sys.executable, "."
    )
    report = json.loads(pyright.stdout)
    assert report["summary"]["filesAnalyzed"] > 0
    yield set(map(place, report["generalDiagnostics"]))


def place(diagnostic):
    line = diagnostic["range"]["start"]["line"] + 1 if "range" in diagnostic else 0
    return os.path.basename(diagnostic["file"]), line


@pytest.mark.once
def test_view_modules_are_as_black_would_write_them(tmp_path):
    generate(tmp_path, SHOP_ROOT, "shop")
    check_format(tmp_path)


@pytest.mark.slow
def test_checkers_accept_reads_and_refuse_writes(tmp_path):
    generate(tmp_path, SHOP_ROOT, "shop")
    (tmp_path / "shop" / "user.py").write_text(USER)
    numbered = enumerate(USER.split("\n"), 1)
    expected = {("user.py", n) for n, line in numbered if line.endswith("# refused")}
    assert list(complaints(tmp_path)) == [expected, expected]


@pytest.mark.slow
def test_the_cases_pass(tmp_path):
    roots = [CORE_ROOT, *sorted(CASES.glob("*/proto"))]
    for index, root in enumerate(roots):
        generate(tmp_path, root, f"out{index}")
    check_format(tmp_path)
    assert list(complaints(tmp_path)) == [set(), set()]


@pytest.mark.slow
@pytest.mark.exhaustive
def test_the_corpus_passes(corpus, tmp_path):
    for index, root in enumerate(sorted(corpus.glob("schemas/*/"))):
        generate(tmp_path, root, f"out{index}")
    check_format(tmp_path)
    assert list(complaints(tmp_path)) == [set(), set()]
