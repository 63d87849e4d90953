"""Fetches real projects, migrates them, settles the marked lines and runs their own tests."""

import ast
import importlib
import re
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import protosmith
from protosmith.generator import generate

from ..release.commands import attempt, run
from ..release.environments import UV, Environment
from .helpers import MARK
from .real_projects import BY_HAND, PROJECTS

pytestmark = [pytest.mark.slow, pytest.mark.once]

OFFLINE = """
import socket, threading
from hypothesis import HealthCheck, settings

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")

def refuse(*arguments, **keywords):
    raise OSError("these tests use no network")

socket.socket.connect = socket.getaddrinfo = refuse

# Some tests leave a timer running, for which Python would wait minutes.
def pytest_unconfigure():
    for thread in threading.enumerate():
        if isinstance(thread, threading.Timer):
            thread.cancel()
"""


def fetch(requirement, folder):
    name = requirement.partition("==")[0]
    pip = [sys.executable, "-m", "pip", "download", "--no-deps", "--no-binary", name]
    run(*pip, "--dest", folder, requirement)
    with tarfile.open(next(folder.glob("*.tar.gz"))) as archive:
        archive.extractall(folder, filter="data")
    return next(path for path in folder.iterdir() if path.is_dir())


def schemas_in(folder):
    """The descriptors that `_pb2` modules hold, since few sdists have `.proto` files."""
    found = FileDescriptorSet()
    for path in sorted(folder.rglob("*_pb2.py")):
        values = (
            getattr(n, "value", None) for n in ast.walk(ast.parse(path.read_bytes()))
        )
        literals = [
            v.encode("latin-1", "ignore") if isinstance(v, str) else v for v in values
        ]
        data = max(
            (v for v in literals if isinstance(v, bytes) and v[:1] == b"\n"), key=len
        )
        file = found.file.add()
        file.ParseFromString(data)
        if any(other.name == file.name for other in found.file[:-1]):
            del found.file[-1]
    imported = {name for file in found.file for name in file.dependency}
    for name in imported - {file.name for file in found.file}:
        module = importlib.import_module(
            name.removesuffix(".proto").replace("/", ".") + "_pb2"
        )
        module.DESCRIPTOR.CopyToProto(found.file.add())
    return found.SerializeToString()


def settle(path, fixes):
    lines = path.read_text("utf-8").split("\n")
    for index, line in enumerate(lines):
        if MARK in line:
            code = line.partition(f"  {MARK}")[0]
            for pattern, replacement in fixes:
                code = re.sub(pattern, replacement, code)
            lines[index] = code
    path.write_text("\n".join(lines), "utf-8")


@pytest.mark.parametrize("name", PROJECTS)
def test_its_tests_pass_once_the_marked_lines_are_settled(
    name, tmp_path_factory, monkeypatch
):
    project, new = PROJECTS[name], tmp_path_factory.mktemp
    root = fetch(project.requirement, new("sdist"))
    holder = fetch(project.schemas, new("schemas")) if project.schemas else root
    monkeypatch.chdir(root)
    Path("schemas.binpb").write_bytes(schemas_in(holder))
    with open("pyproject.toml", "a") as file:
        file.write(
            f'\n[tool.protosmith]\nsources = ["schemas.binpb"]\nout = "{project.out}"\n'
        )
    generate("schemas.binpb", out=project.out)

    migrate = [sys.executable, "-m", "protosmith", "migrate", "."]
    result = attempt(*migrate, "--write")
    assert result.returncode in (0, 1), result.stderr
    counts = re.search(r"(\d+) lines rewritten, (\d+) to check", result.stderr)
    rewritten, marked = map(int, counts.groups())
    print(name, counts[0])
    assert rewritten / (rewritten + marked) >= 0.85
    assert attempt(*migrate).stdout == ""

    for path in root.rglob("*.py"):
        path.unlink() if path.stem.endswith("_pb2") else settle(path, project.fixes)
    environment = Environment(new("environment"))
    needs = ["pytest", "hypothesis", *project.needs.split()]
    run(*UV, "pip", "install", "--python", environment.python, *needs)
    environment.borrow(Path(protosmith.__file__).parent.parent)
    (environment.site / "project.pth").write_text(f"{root}\n{root / 'src'}\n")
    (environment.site / "by_hand.py").write_text(BY_HAND)
    startup = "import builtins, by_hand\nbuiltins.by_hand = by_hand\n"
    (environment.site / "startup.py").write_text(startup + OFFLINE)
    # Some projects ask for their own version.
    metadata = environment.site / (
        project.requirement.replace("==", "-") + ".dist-info"
    )
    metadata.mkdir()
    shutil.copy("PKG-INFO", metadata / "METADATA")
    report = run(
        environment.python, "-m", "pytest", "-q", "-p", "startup", *project.tests
    )
    assert re.search(rf"\b{project.passes} passed", report), report
