"""Commands, run without the settings of the tests' own environment."""

import os
import subprocess

QUICK = {"CFLAGS": "-O0"}


def attempt(*command, cwd=None, **variables):
    ours = "PROTOSMITH_ENGINE", "PYTHONPATH", "CFLAGS"
    env = {k: v for k, v in os.environ.items() if k not in ours} | variables
    return subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)


def run(*command, **options):
    done = attempt(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr
