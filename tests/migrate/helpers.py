"""Migrates programs, and runs them before and after. Google's classes are the oracle."""

import contextlib
import io
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from click.testing import CliRunner

from protosmith.generator import generate
from protosmith_generator._cli.main import main

MARK = "# protosmith: check: "
SETTINGS = '[tool.protosmith]\nsources = ["proto"]\nout = "moved"\ngrpc = true\n'
TYPES = {
    "google.protobuf.Timestamp": "datetime.datetime",
    "google.protobuf.Duration": "datetime.timedelta",
    "google.protobuf.Int64Value": "int",
    "moving.Event.id": "uuid.UUID",
}
IMPORTS = """\
from moving import order_pb2
from moving.order_pb2 import Address, Card, Event, Geo, Line, Order, State
"""


def prepare(folder):
    shutil.copytree(Path(__file__).with_name("proto"), folder / "proto")
    (folder / "pyproject.toml").write_text(SETTINGS)
    outputs = ["--python_out=.", "--grpc_python_out=."]
    schemas = ["moving/order.proto", "moving/legacy.proto"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", "-Iproto"]
    subprocess.run([*protoc, *outputs, *schemas], cwd=folder, check=True)
    generate(folder / "proto", out=folder / "moved", grpc=True)
    generate(folder / "proto", out=folder / "moved_typed", types=TYPES)


def command(*arguments):
    return CliRunner().invoke(main, ["migrate", *arguments], catch_exceptions=False)


def write(name, code):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(code).lstrip("\n"), "utf-8")
    return path


def migrated(code, imports=IMPORTS):
    """A program's text, and what the command makes of it. A second run must agree."""
    path = write("program.py", imports + textwrap.dedent(code))
    old = path.read_text("utf-8")
    first = command("program.py", "--write")
    new = path.read_text("utf-8")
    assert first.exit_code == (MARK in new), first.output
    second = command("program.py")
    assert (second.exit_code, second.stdout) == (first.exit_code, "")
    return old, new


def output(code):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(compile(code, "program.py", "exec"), {"__name__": __name__})
    return printed.getvalue()


def same(code, imports=IMPORTS):
    """The new text of a program, which must need no hand and print what it did."""
    old, new = migrated(code, imports)
    assert MARK not in new and "_pb2" not in new, new
    expected = output(old)
    assert expected
    assert output(new).splitlines() == expected.splitlines(), new
    return new


def marks(code, imports=IMPORTS):
    """The reasons that a program gets. They must be on just the lines that say `# !`."""
    _, new = migrated(code, imports)
    lines = new.splitlines()
    assert [n for n in lines if MARK in n] == [n for n in lines if "# !" in n], new
    return [line.partition(MARK)[2] for line in lines if MARK in line]
