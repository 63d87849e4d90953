"""Runs free-threaded Python on a copy of the package whose engine has ThreadSanitizer.

python -m tests.platforms.thread_sanitizer ARGUMENTS...
"""

import os
import subprocess
import sys
from pathlib import Path

from .. import sanitized
from ..support import ROOT

_HERE = Path(__file__)
_WRAPPED = [
    *(f"PyCriticalSection{n}_{end}" for n in ("", 2) for end in ("Begin", "End")),
    *(f"PyMutex_{action}" for action in ("Lock", "Unlock")),
    *(
        f"__tsan_{kind}{size}"
        for kind in ("read", "write")
        for size in (1, 2, 4, 8, 16)
    ),
]


def main():
    flags = [_HERE.with_suffix(".c"), *(f"-Wl,--wrap={name}" for name in _WRAPPED)]
    folder = sanitized.build("threads", "gcc", *flags, checks=["-fsanitize=thread"])
    runtime = subprocess.check_output(["gcc", "-print-file-name=libtsan.so"], text=True)
    variables = os.environ | {
        "PYTHONPATH": f"{folder}{os.pathsep}{ROOT}",
        "PYTHONSAFEPATH": "1",
        "PROTOSMITH_ENGINE": "native",
        # The interceptors would also report the interpreter's own calls of memcpy.
        "TSAN_OPTIONS": "halt_on_error=1:ignore_interceptors_accesses=1:history_size=7:"
        f"suppressions='{_HERE.with_suffix('.txt')}'",
    }
    # Its memory must lie at fixed addresses.
    command = ["setarch", "-R", "env", f"LD_PRELOAD={runtime.strip()}", sys.executable]
    return subprocess.run([*command, *sys.argv[1:]], env=variables).returncode


if __name__ == "__main__":
    sys.exit(main())
