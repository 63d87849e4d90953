"""Timing contenders against each other, at the price that a running service pays."""

from __future__ import annotations

import gc
import importlib
import math
import multiprocessing
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

OURS = "protosmith"

Jobs = Mapping[str, Callable[[], object]]

_TURN_SECONDS = 0.08
# How often a full collection runs, and what it costs, depends on the size of the heap.
_SERVICE_IMPORTS = ("fastapi", "grpc", "numpy")


def _cpu_time(job: Callable[[], object], calls: int) -> float:
    start = time.process_time()
    for _ in range(calls):
        job()
    return time.process_time() - start


def _calls_per_batch(job: Callable[[], object]) -> int:
    """Enough that reading the clock costs nothing."""
    job()
    calls = 1
    while (seconds := _cpu_time(job, calls)) < _TURN_SECONDS / 40:
        calls *= 4
    return math.ceil(calls * _TURN_SECONDS / 8 / seconds)


def _turn(job: Callable[[], object], batch: int) -> float:
    seconds, calls = 0.0, 0
    while seconds < _TURN_SECONDS:
        seconds += _cpu_time(job, batch)
        calls += batch
    return seconds / calls


def _take_turns(jobs: Jobs, turns: int) -> dict[str, float]:
    batches = {name: _calls_per_batch(job) for name, job in jobs.items()}
    rounds = [{n: _turn(jobs[n], batches[n]) for n in jobs} for _ in range(turns)]
    return {name: statistics.fmean(times[name] for times in rounds) for name in jobs}


def races(
    prepare: Callable[[], Sequence[Jobs]], turns: int = 5
) -> list[dict[str, float]]:
    """For each group of jobs, their mean CPU seconds a call, collections included.

    It all happens in a fork, whose collector sees a service's imports and not the
    benchmark's data. The jobs take turns, since the machine's speed drifts.
    """
    context = multiprocessing.get_context("fork")
    results, sender = context.Pipe(duplex=False)

    def run() -> None:
        groups = prepare()
        gc.collect()
        gc.freeze()
        for name in _SERVICE_IMPORTS:
            importlib.import_module(name)
        # The collector takes its idea of the heap's size from the last full collection.
        gc.collect()
        sender.send([_take_turns(jobs, turns) for jobs in groups])

    child = context.Process(target=run)
    child.start()
    sender.close()
    times: list[dict[str, float]] = results.recv()
    child.join()
    return times


def race(jobs: Jobs, turns: int = 5) -> dict[str, float]:
    return races(lambda: [jobs], turns)[0]


def ratio(seconds: Mapping[str, float]) -> float:
    """The faster peer's time over ours."""
    return min(s for name, s in seconds.items() if name != OURS) / seconds[OURS]


def geometric_mean(ratios: Iterable[float]) -> float:
    return statistics.geometric_mean(ratios)


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A Markdown table whose columns also line up in a terminal."""
    cells = [list(head), *map(list, rows)]
    widths = [max(len(row[i]) for row in cells) for i in range(len(head))]
    cells.insert(1, ["-" * width for width in widths])
    lines = (" | ".join(map(str.ljust, row, widths)) for row in cells)
    return "\n".join(f"| {line} |" for line in lines)
