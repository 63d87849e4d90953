"""A scratch project to run `generate` in, and ways to look at what it wrote."""

import contextlib
import importlib
import itertools
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import black
import pytest
from click.testing import CliRunner
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protosmith_generator._cli.main import main

from ..support import ROOT

SCRIPTS = Path(sysconfig.get_path("scripts"))
PROTOC = [sys.executable, "-P", "-m", "grpc_tools.protoc"]

_serial = itertools.count()


def proto(body, *imports, syntax="proto3", package="p"):
    first = f'edition = "{syntax}";' if syntax.isdigit() else f'syntax = "{syntax}";'
    lines = [first, f"package {package};" if package else ""]
    return "\n".join([*lines, *(f'import "{name}";' for name in imports), body, ""])


def write(root, files):
    for name, content in files.items():
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())


def descriptors(files):
    """A descriptor set, which spares a test the start of protoc."""
    made = [{"name": name} | file for name, file in files.items()]
    return FileDescriptorSet(file=made).SerializeToString()


def commit():
    """Commit the whole folder to its branch `main`."""
    run("git", "init", "-q", "-b", "main")
    run("git", "add", "-A")
    author = ["-c", "user.name=A", "-c", "user.email=a@example.com"]
    run("git", *author, "-c", "commit.gpgsign=false", "commit", "-q", "-m", "Change")


def generate(*arguments, status=0, input=None):
    """Run the command in this process, and return all that it printed."""
    words = ["generate", *map(str, arguments)]
    result = CliRunner().invoke(main, words, input, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output.replace(os.sep, "/")


def run(*command, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, encoding="utf-8", **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def tree(folder):
    """The text of every file in a folder, bytecode apart."""
    return {
        path.relative_to(folder).as_posix(): path.read_bytes().decode()
        for path in sorted(Path(folder).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }


def schema_names(root):
    return sorted(p.relative_to(root).as_posix() for p in Path(root).rglob("*.proto"))


def assert_black_leaves(folder):
    """Even without the line that tells it to."""
    for path, text in tree(folder).items():
        text = text.replace("# fmt: off\n", "", 1)
        assert black.format_str(text, mode=black.Mode()) == text, path


@contextlib.contextmanager
def imported(folder):
    """Yield a function that imports a module of an output folder."""
    package = f"scratch_{next(_serial)}"
    spec = importlib.util.spec_from_file_location(package, Path(folder, "__init__.py"))
    sys.modules[package] = importlib.util.module_from_spec(spec)
    try:
        yield lambda name="": importlib.import_module(f"{package}.{name}".rstrip("."))
    finally:
        for name in [n for n in sys.modules if n.partition(".")[0] == package]:
            del sys.modules[name]


def buf():
    """The program itself, since npm's launcher needs `node` on the PATH."""
    installed = ROOT.glob(".tools/node_modules/@bufbuild/buf-*/bin")
    folders = [*map(str, installed), *os.get_exec_path()]
    missing = pytest.fail if os.environ.get("CI") else pytest.skip
    return shutil.which("buf", path=os.pathsep.join(folders)) or missing(
        "no buf; `make test-slow` installs it"
    )


def mypy(*paths):
    """mypy's errors. It cannot see an editable install, so it is told of the checkout."""
    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", *paths]
    command += ["--follow-imports=silent", "--no-error-summary"]
    return _errors(command, MYPYPATH=str(ROOT / "runtime"))


def pyright(*paths):
    command = [sys.executable, "-m", "pyright", "--pythonpath", sys.executable, *paths]
    return _errors(
        command, PYTHONPATH=str(ROOT / "runtime"), PYRIGHT_PYTHON_IGNORE_WARNINGS="1"
    )


def _errors(command, **variables):
    environment = os.environ | variables
    done = subprocess.run(command, capture_output=True, text=True, env=environment)
    errors = [line for line in done.stdout.splitlines() if " error: " in line]
    assert done.returncode == bool(errors), done.stdout + done.stderr
    return errors


# Each module is imported in a forked copy of an interpreter that has imported none.
_IMPORT_EACH_FIRST = """
import importlib, os, sys, traceback, protosmith
failed = 0
for name in sys.stdin.read().split():
    if pid := os.fork():
        failed |= os.waitpid(pid, 0)[1]
        continue
    try:
        for cls in importlib.import_module(name)._FILE.messages.values():
            assert cls.decode(cls().encode(partial=True)) == cls()
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
sys.exit(bool(failed))
"""


def import_each_first(folder):
    paths = Path(folder).rglob("*_pb.py")
    names = [".".join(path.with_suffix("").parts) for path in paths]
    assert names
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-W", "error", "-c", _IMPORT_EACH_FIRST]
    run(*command, input="\n".join(names), env=environment)
