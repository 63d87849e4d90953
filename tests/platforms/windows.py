"""Runs Python for 64-bit Windows under Wine, with the engine built by mingw-w64.

python -m tests.platforms.windows ARGUMENTS...
"""

import shutil
import subprocess
import sys
from pathlib import Path

from ..support import ROOT
from . import emulation

HOME = ROOT / ".tools" / "windows"
PREFIX = HOME / "python"
SITE_PACKAGES = PREFIX / "Lib" / "site-packages"
COMPILER = "x86_64-w64-mingw32-gcc"
ENVIRONMENT = emulation.environment(HOME) | {
    "WINEPREFIX": str(HOME / "wine"),
    "WINEDEBUG": "-all",
    # Microsoft's own C runtime, which comes with Python. No .NET, browser or debugger.
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winedbg.exe=",
}


def python(*arguments, **variables):
    # Python under Wine cannot start on a standard stream that is a file.
    with subprocess.Popen(
        ["wine", PREFIX / "python.exe", *arguments],
        env=ENVIRONMENT | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as process:
        while output := process.stdout.read1():
            sys.stdout.buffer.write(output)
            sys.stdout.flush()
    return process.returncode


def install_python():
    emulation.install_python(PREFIX, "win-64")
    # pip and setuptools are laid out as for Linux, where `lib` is not `Lib`.
    (misplaced,) = PREFIX.glob("lib/*/site-packages")
    shutil.copytree(misplaced, SITE_PACKAGES, dirs_exist_ok=True)
    shutil.rmtree(PREFIX / "lib")
    source = Path(__file__).with_name("bcryptprimitives.c")
    emulation.run(COMPILER, "-shared", source, "-o", PREFIX / f"{source.stem}.dll")
    emulation.run("wine", "winecfg", "-v", "win10", env=ENVIRONMENT)


def install():
    if not PREFIX.exists():
        install_python()
    emulation.install_libraries(SITE_PACKAGES, "win_amd64")
    emulation.install_project(python)


def main():
    emulation.install_if_stale(HOME, install)
    version = emulation.PYTHON.replace(".", "")
    emulation.build_engine(
        f"_native.cp{version}-win_amd64.pyd",
        COMPILER,
        # The code that MSVC gets, on the C runtime that Python uses.
        *["-DPROTOSMITH_PLAIN_C", "-DMS_WIN64", "-D_UCRT", "-nodefaultlibs"],
        *["-isystem", PREFIX / "include", PREFIX / f"python{version}.dll"],
        *["-lmingw32", "-lgcc", "-lmingwex", "-lucrt", "-lkernel32"],
    )
    return python(*sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
