"""The Python engine beside Google's pure-Python one."""

from __future__ import annotations

import os
import subprocess
import sys

_ENGINES = {
    "PROTOSMITH_ENGINE": "python",
    "PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION": "python",
}


def main() -> None:
    from .contenders import Google, Protosmith
    from .jobs import race_of
    from .payloads import payloads
    from .timing import geometric_mean, race, ratio, table

    fields = [(Protosmith(payload), Google(payload)) for payload in payloads()]
    rows = []
    for job in ("decode", "encode a built message"):
        ratios = [ratio(race(race_of(job, f))) for f in fields]
        rows.append([job, f"{geometric_mean(ratios):.1f}x", f"{min(ratios):.1f}x"])
    print(table(["Both in pure Python", "Geometric mean", "Worst"], rows), end="\n\n")


if __name__ == "__main__":
    # Each library picks its engine when it is imported.
    if _ENGINES.items() <= os.environ.items():
        main()
    else:
        command = [sys.executable, "-m", "benchmarks.fallback"]
        sys.exit(subprocess.run(command, env=os.environ | _ENGINES).returncode)
