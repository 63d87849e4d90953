"""Files, folders, settings and exit statuses."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from ..support import needs_posix
from .helpers import MARK, SETTINGS, command, output, write

pytestmark = pytest.mark.no_engine

PROGRAM = """\
from moving import order_pb2

def city(order: order_pb2.Order):  # é
\torder.pickup.city = "é"
\treturn order.address.city

print(city(order_pb2.Order()))
"""
MIGRATED = """\
from moved.moving import order_pb

def city(order: order_pb.Order):  # é
\torder.pickup = order.pickup or order_pb.Address()
\torder.pickup.city = "é"
\treturn (order.address or order_pb.Address()).city

print(city(order_pb.Order()))
"""


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_without_write_it_prints_a_diff_that_git_applies(ending):
    path = Path("app.py")
    path.write_bytes(old := PROGRAM.rstrip().replace("\n", ending).encode())
    result = command(".")
    assert result.exit_code == 0 and path.read_bytes() == old
    assert "Would change 1 file: 5 lines rewritten, 0 to check" in result.stderr
    subprocess.run(["git", "apply", "-"], input=result.stdout_bytes, check=True)
    assert path.read_bytes() == MIGRATED.rstrip().replace("\n", ending).encode()


@pytest.mark.parametrize(
    "head, encoding, ending",
    [
        ("", "utf-8-sig", "\r\n"),
        ("", "utf-8", "\r"),
        ("# coding: latin-1\n", "latin-1", "\n"),
        ("#!/usr/bin/env python\n\f\n", "utf-8", "\n"),
    ],
)
def test_a_file_keeps_its_encoding_and_line_ends(head, encoding, ending):
    def saved(text):
        return (head + text).replace("\n", ending).encode(encoding)

    path = Path("my app.py")
    path.write_bytes(old := saved(PROGRAM + "getattr(order_pb2.Order(), 'card')\n"))
    subprocess.run(["git", "apply", "-"], input=command(".").stdout_bytes, check=True)
    patched = path.read_bytes()
    path.write_bytes(old)
    assert command(path.name, "--write").exit_code == 1
    assert path.read_bytes() == patched and patched.startswith(saved(MIGRATED))
    assert path.read_bytes().endswith(b"`reflect.set_field`" + ending.encode())


@pytest.mark.parametrize(
    "data", [b"def (:\n", b"x = '\xff'\n", b"x = 1\0\n", b"print 'a'\n"]
)
def test_a_file_that_does_not_parse_is_reported_and_left_alone(data):
    Path("broken.py").write_bytes(data)
    good = write("good.py", PROGRAM)
    result = command(".", "--write")
    assert result.exit_code == 2 and "Error: broken.py" in result.stderr
    assert (
        Path("broken.py").read_bytes() == data and good.read_text("utf-8") == MIGRATED
    )


def test_nothing_is_written_while_a_file_that_takes_part_is_broken():
    good = write("good.py", PROGRAM)
    write("broken.py", "import good\ndef (:\n")
    assert command(".", "--write").exit_code == 2
    assert good.read_text("utf-8") == PROGRAM


def test_spacing_that_libcst_drops_is_kept():
    path = write(
        "app.py", PROGRAM + "try: pass\nexcept OSError : print(order_pb2.Geo().y)\n"
    )
    assert command("app.py", "--write").exit_code == 0
    assert path.read_text("utf-8").endswith("OSError : print(order_pb.Geo().y or 0)\n")


def test_names_are_followed_through_re_exports():
    write(
        "names.py",
        "from moving import order_pb2\nfrom moving.order_pb2 import STATE_PAID as PAID\n",
    )
    write(
        "main.py",
        "from names import *\nimport names\nprint(order_pb2.Order(state=PAID), names.PAID)\n",
    )
    before = subprocess.check_output([sys.executable, "main.py"])
    assert command(".", "--write").exit_code == 0
    assert subprocess.check_output([sys.executable, "main.py"]) == before


@pytest.mark.parametrize(
    "out, files, options, name",
    [
        ("src/acme/app/made", ["src/acme/app/__init__.py"], [], "acme.app.made"),
        ("scripts/made", ["scripts/tool.py"], [], "made"),
        ("lib/made", [], [], "lib.made"),
        ("lib/made", [], ["--package", "acme.made"], "acme.made"),
    ],
)
def test_the_name_of_the_output(out, files, options, name):
    write("pyproject.toml", SETTINGS.replace('"moved"', f'"{out}"'))
    for each in files:
        write(each, "")
    write("app.py", PROGRAM)
    assert f"+from {name}.moving import order_pb" in command("app.py", *options).stdout


def test_a_missing_path_is_an_error():
    result = command("nowhere.py")
    assert result.exit_code == 2 and "nowhere.py" in result.stderr


def test_generated_files_and_environments_are_passed_over():
    write("env/pyvenv.cfg", "")
    write("env/lib/app.py", PROGRAM)
    result = command(".")
    assert (result.exit_code, result.stdout) == (0, "")


@needs_posix
def test_links_and_modes_are_kept():
    real = write("real/app.py", PROGRAM)
    real.chmod(0o755)
    os.symlink(real, "link.py")
    assert command("link.py", "--write").exit_code == 0
    assert Path("link.py").is_symlink() and real.read_text("utf-8") == MIGRATED
    assert real.stat().st_mode & 0o777 == 0o755


def test_a_write_that_fails_changes_no_file(monkeypatch):
    paths = [write(name, PROGRAM) for name in ("a.py", "b.py")]
    replace = os.replace

    def failing(source, target, **options):
        if str(target).endswith("b.py"):
            raise OSError(28, "No space left on device", str(target))
        replace(source, target, **options)

    monkeypatch.setattr(os, "replace", failing)
    assert command(".", "--write").exit_code == 2
    assert [path.read_text("utf-8") for path in paths] == [PROGRAM] * 2


def test_a_mark_fails_the_run_until_it_is_removed():
    write("app.py", PROGRAM)
    path = write("untyped.py", "def city(order):\n    return order.address.city\n")
    assert command(".", "--write").exit_code == 1
    again = command(".")
    assert again.exit_code == 1 and "untyped.py:2: if `order`" in again.stderr
    path.write_text(path.read_text().partition(MARK)[0])
    settled = command(".")
    assert (settled.exit_code, settled.stdout) == (0, "")


def test_messages_are_followed_across_files():
    write("pyproject.toml", SETTINGS.replace('"moved"', '"src/shop/made"'))
    write("src/shop/__init__.py", "from moving.order_pb2 import Order\n")
    write("src/shop/store.py", "from . import Order\ndef load():\n    return Order()\n")
    write("src/shop/report.py", "def rank(order):\n    return order.priority\n")
    main = "import shop.store\nfrom shop import report\nprint(report.rank(shop.store.load()))\n"
    write("main.py", main)
    assert command(".", "--write").exit_code == 0
    assert "from shop.made.moving.order_pb" in Path("src/shop/__init__.py").read_text()
    subprocess.run([sys.executable, "-m", "protosmith", "generate"], check=True)
    environment = os.environ | {"PYTHONPATH": "src"}
    assert (
        subprocess.check_output([sys.executable, "main.py"], env=environment).strip()
        == b"0"
    )


def test_a_file_that_is_left_out_but_imports_a_changed_one_is_named():
    write("app.py", PROGRAM)
    write("user.py", "import app\n")
    result = command("app.py")
    assert result.exit_code == 0 and "user.py imports app.py" in result.stderr


def test_a_module_that_was_moved_is_found_by_its_source():
    write("shop/__init__.py", "")
    write("shop/order_pb2.py", Path("moving/order_pb2.py").read_text())
    path = write(
        "shop/app.py", "from . import order_pb2\nprint(order_pb2.Order().priority)\n"
    )
    assert command("shop", "--write").exit_code == 0
    assert output(path.read_text()) == "0\n"


def test_a_module_with_no_schema_is_marked():
    write("other_pb2.py", "# source: other.proto\n")
    write("app.py", "import other_pb2\n")
    result = command("app.py")
    assert result.exit_code == 1 and "matches no single schema" in result.stderr


def test_services_need_the_grpc_setting():
    write("pyproject.toml", '[tool.protosmith]\nout = "moved"\n')
    write("app.py", "from moving import order_pb2_grpc\n")
    assert "grpc = true" in command("app.py").stderr


def test_out_picks_one_of_several_targets():
    targets = "".join(f'[[tool.protosmith.targets]]\nout = "{out}"\n' for out in "ab")
    write("pyproject.toml", f"[tool.protosmith]\n{targets}")
    write("app.py", PROGRAM)
    refused = command("app.py")
    assert refused.exit_code == 2 and "--out" in refused.stderr
    assert "+from b.moving import order_pb" in command("app.py", "--out", "b").stdout


def test_without_libcst_it_names_the_extra():
    code = (
        "import sys; sys.modules['libcst'] = None; "
        "from protosmith_generator._entry_points import command; command()"
    )
    done = subprocess.run(
        [sys.executable, "-c", code, "migrate", "."], capture_output=True, text=True
    )
    assert done.returncode == 2 and "protosmith[migrate]" in done.stderr


@pytest.mark.slow
def test_mypy_accepts_what_it_writes():
    write(
        "app.py",
        """
        from moving.order_pb2 import Line, Order, State

        def ship(order: Order, line: Line) -> str:
            order.address.geo.x = order.priority + 1
            order.lines.append(line)
            order.by_sku["a"].count += 1
            order.by_sku["a"].origin.city = "b"
            print(order.by_sku["a"].origin.notes)
            order.pickup.CopyFrom(line.origin)
            if order.HasField("card") and order.WhichOneof("payment") != "points":
                return order.card.billing.city
            return State.Name(order.wanted) + order.legacy.title
        """,
    )
    assert command("app.py", "--write").exit_code == 0
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "app.py"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout
