"""Coverage-guided fuzzing of the parsers and writers, under ASan and UBSan.

    python -m tests.fuzz.run SECONDS [PARSER...]

Inputs that reach new code stay in build/fuzz/, as does any that fails.
"""

import subprocess
import sys
from pathlib import Path

import atheris

from .. import sanitized
from ..support import ROOT
from .parsers import PARSERS


def main(seconds, *formats):
    folder = sanitized.build("fuzz", "clang", "-fsanitize=fuzzer-no-link")
    env = sanitized.environment(folder, Path(atheris.path()) / "asan_with_fuzzer.so")
    for name in formats or PARSERS:
        inputs = ROOT / "build" / "fuzz" / name
        inputs.mkdir(exist_ok=True)
        target = [sys.executable, "-m", "tests.fuzz.target", name, inputs]
        limits = [f"-max_total_time={seconds}", "-max_len=1024", "-timeout=20"]
        limits += ["-detect_leaks=0", "-print_funcs=0", "-rss_limit_mb=4096"]
        output = [f"-artifact_prefix={inputs}-", "-print_final_stats=1", "-verbosity=0"]
        for command in ([*target, *limits, *output], [*target, "--replay"]):
            if subprocess.run(command, env=env).returncode:
                return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
