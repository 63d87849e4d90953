"""Runs Python for 64-bit Arm Linux under qemu-user, with the engine cross-compiled.

python -m tests.platforms.arm ARGUMENTS...
"""

import shlex
import subprocess
import sys

from ..support import ROOT
from . import emulation

HOME = ROOT / ".tools" / "arm"
PYTHON = HOME / "bin" / "python"
NAME = f"python{emulation.PYTHON}"
ENVIRONMENT = emulation.environment(HOME)

# As `sys.executable`, this lets tests start Python with no help from the kernel.
_LAUNCHER = """#!/bin/sh
exec qemu-aarch64 -cpu neoverse-n1 -L /usr/aarch64-linux-gnu -0 "$0" {} "$@"
"""


def python(*arguments, **variables):
    return subprocess.run([PYTHON, *arguments], env=ENVIRONMENT | variables).returncode


def install():
    if not HOME.exists():
        emulation.install_python(HOME, "linux-aarch64")
        PYTHON.unlink()
        PYTHON.write_text(_LAUNCHER.format(shlex.quote(str(HOME / "bin" / NAME))))
        PYTHON.chmod(0o755)
    tags = ["manylinux_2_28_aarch64", "manylinux2014_aarch64"]
    emulation.install_libraries(HOME / "lib" / NAME / "site-packages", *tags)
    emulation.install_project(python)


def main():
    emulation.install_if_stale(HOME, install)
    emulation.build_engine(
        f"_native.cpython-{emulation.PYTHON.replace('.', '')}-aarch64-linux-gnu.so",
        "aarch64-linux-gnu-gcc",
        *["-fPIC", "-isystem", HOME / "include" / NAME],
    )
    return python(*sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
