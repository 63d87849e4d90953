"""This checkout's engine beside another's, on all the corpus's binary payloads.

Each checkout runs this file in a process of its own, with its own `benchmarks`
package, and times one turn whenever it is asked.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import click

from benchmarks import timing
from benchmarks.contenders import Protosmith
from benchmarks.jobs import JOBS
from benchmarks.payloads import ROOT, payloads

_DEFAULT_JOBS = ("decode", "decode and read every field")
_SERVE = "import runpy, sys; runpy.run_path(sys.argv[1])['serve'](*sys.argv[2:])"


def serve(wanted: str, *names: str) -> None:
    with contextlib.redirect_stdout(sys.stderr):
        field = [Protosmith(p) for p in payloads(every=True) if wanted in p.name]
        jobs: Any = {n: {c.payload.name: JOBS[n](c) for c in field} for n in names}
    gc.collect()
    gc.freeze()
    for module in timing._SERVICE_IMPORTS:
        importlib.import_module(module)
    gc.collect()
    print(json.dumps([c.payload.name for c in field]), flush=True)
    for name, payload in map(json.loads, sys.stdin):
        job = jobs[name][payload]
        print(timing._turn(job, timing._calls_per_batch(job)), flush=True)


def _start(checkout: Path, *arguments: str) -> subprocess.Popen[str]:
    python = checkout.absolute() / ".venv" / "bin" / "python"
    return subprocess.Popen(
        [python, "-c", _SERVE, __file__, *arguments],
        cwd=checkout,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _ask(worker: Any, *question: str) -> Any:
    if question:
        print(json.dumps(question), file=worker.stdin, flush=True)
    if not (answer := worker.stdout.readline()):
        raise click.ClickException(f"{worker.args[0]} stopped")
    return json.loads(answer)


@click.command()
@click.argument("other", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--job", "jobs", multiple=True, type=click.Choice(list(JOBS)))
@click.option("--payload", "wanted", default="", help="Only names that contain this.")
@click.option("--turns", default=5, help="How many turns each checkout takes.")
def main(other: Path, jobs: tuple[str, ...], wanted: str, turns: int) -> None:
    """Print each time, and OTHER's over ours. OTHER is a checkout with a .venv."""
    jobs = jobs or _DEFAULT_JOBS
    with _start(other, wanted, *jobs) as theirs, _start(ROOT, wanted, *jobs) as ours:
        names, _ = _ask(theirs), _ask(ours)
        if not names:
            raise click.UsageError(f"no payload's name contains {wanted!r}")
        for job in jobs:
            rows, ratios = [], []
            for name in names:
                rounds = [
                    (_ask(theirs, job, name), _ask(ours, job, name))
                    for _ in range(turns)
                ]
                times = [sum(column) / turns for column in zip(*rounds)]
                ratios.append(times[0] / times[1])
                rows.append([name, *map(timing.duration, times), f"{ratios[-1]:.2f}x"])
            mean = timing.geometric_mean(ratios)
            rows.append(["geometric mean", "", "", f"{mean:.2f}x"])
            print(timing.table([job, "other", "ours", "ratio"], rows), end="\n\n")


if __name__ == "__main__":
    main()
