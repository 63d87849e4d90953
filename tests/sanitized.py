"""Runs Python on a copy of the package whose native engine has ASan and UBSan.

python -m tests.sanitized ARGUMENTS...
"""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from .support import NATIVE, ROOT, is_stale

_CHECKS = [
    "-DPROTOSMITH_NO_FREE_LISTS",
    "-fsanitize=address,undefined",
    "-fno-sanitize-recover=all",
]


def build(name, compiler, *flags, checks=_CHECKS):
    """Returns a folder for PYTHONPATH that shadows the installed package."""
    folder = ROOT / "build" / name
    package = folder / "protosmith"
    package.mkdir(parents=True, exist_ok=True)
    for old in package.iterdir():
        if not old.exists():
            old.unlink()
    for part in (ROOT / "runtime" / "protosmith").iterdir():
        link = package / part.name
        if part.suffix != ".so" and part.name != "__pycache__" and not link.exists():
            link.symlink_to(part)
    engine = package / f"_native{sysconfig.get_config_var('EXT_SUFFIX')}"
    if is_stale(engine, [*NATIVE.rglob("*.[ch]"), Path(__file__)]):
        command = [compiler, "-shared", "-fPIC", "-g", "-O1", "-fno-omit-frame-pointer"]
        command += [*checks, *flags, f"-I{sysconfig.get_path('include')}"]
        command += [f"-I{NATIVE}", *sorted(NATIVE.rglob("*.c")), "-o", engine]
        subprocess.run(command, check=True)
    return folder


def environment(folder, runtime):
    return os.environ | {
        "LD_PRELOAD": str(runtime),
        # Python keeps memory until exit by design; tests/safety looks for leaks.
        "ASAN_OPTIONS": "detect_leaks=0:allocator_may_return_null=1",
        "PYTHONMALLOC": "malloc",
        "PYTHONPATH": f"{folder}{os.pathsep}{ROOT}",
        "PYTHONSAFEPATH": "1",
        "PROTOSMITH_ENGINE": "native",
        "PROTOSMITH_SANITIZED": "1",
    }


def main():
    # C++ extensions such as protoc's throw, which ASan intercepts only if this is loaded.
    runtimes = [
        subprocess.check_output(["gcc", f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so.6")
    ]
    env = environment(build("sanitized", "gcc"), " ".join(runtimes))
    return subprocess.run([sys.executable, *sys.argv[1:]], env=env).returncode


if __name__ == "__main__":
    sys.exit(main())
