"""What the emulated platforms share: a foreign Python, with this checkout installed in it."""

import os
import subprocess
import sys
from pathlib import Path

from ..support import NATIVE, ROOT, is_stale

PYTHON = "3.11"
_PINS = ROOT / "requirements-dev.txt"
_LIBRARIES = Path(__file__).with_name("requirements.txt")


def run(*command, **options):
    subprocess.run(command, check=True, cwd=ROOT, **options)


def environment(home):
    """Compiling is slow under emulation, so bytecode is kept, away from the checkout's."""
    bytecode = str(home / "bytecode")
    return os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": bytecode}


def install_python(prefix, platform):
    create = ["micromamba", "create", "--yes", "--quiet", "--channel=conda-forge"]
    run(*create, f"--platform={platform}", f"--prefix={prefix}", f"python={PYTHON}")


def install_libraries(site_packages, *wheel_tags):
    """This machine's pip unpacks the wheels, since it is far quicker."""
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade"]
    pip += ["--only-binary=:all:", "--no-compile", f"--python-version={PYTHON}"]
    pip += [f"--platform={tag}" for tag in wheel_tags]
    run(*pip, f"--constraint={_PINS}", f"--target={site_packages}", "-r", _LIBRARIES)


def install_project(python):
    """This finds no compiler, so `build_engine` alone makes the engine."""
    pip = ["-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    pip += ["--no-warn-script-location"]
    if status := python(*pip, "--editable", ".", CC="false"):
        sys.exit(status)


def build_engine(file_name, compiler, *flags):
    """Puts the engine beside this machine's own, whose file has another name."""
    engine = ROOT / "runtime" / "protosmith" / file_name
    if is_stale(engine, NATIVE.rglob("*.[ch]")):
        command = [compiler, "-shared", "-std=c11", "-O2", "-fwrapv", "-DNDEBUG"]
        command += ["-Wall", "-Wextra", "-Werror", f"-I{NATIVE}", "-o", engine]
        run(*command, *sorted(NATIVE.rglob("*.c")), *flags)


def install_if_stale(home, install):
    stamp = home / "installed"
    if is_stale(stamp, [_PINS, _LIBRARIES]):
        install()
        stamp.touch()
