"""Running a test in a process of its own, where a crash is only a failure."""

import functools
import os
import subprocess
import sys

import pytest

from ..support import ROOT

SANITIZED = bool(os.environ.get("PROTOSMITH_SANITIZED"))
measures_the_process = pytest.mark.skipif(
    SANITIZED or sys.platform != "linux",
    reason="needs Linux, and a sanitizer's own memory would spoil it",
)


def isolated(test):
    """Parameters must be literals. Freed memory is overwritten, so that its use shows."""

    @functools.wraps(test)
    def run(**parameters):
        code = f"from {test.__module__} import {test.__name__} as test\n"
        code += f"test.__wrapped__(**{parameters!r})"
        done = subprocess.run(
            [sys.executable, "-X", "faulthandler", "-c", code],
            cwd=ROOT,
            env={"PYTHONMALLOC": "malloc" if SANITIZED else "debug", **os.environ},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, done.stderr[-3000:]

    return run
