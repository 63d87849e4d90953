"""Timing contenders against each other on a machine whose speed drifts."""

from __future__ import annotations

import gc
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

OURS = "protosmith"

_TURN_SECONDS = 0.01


def _cpu_time(job: Callable[[], object], calls: int) -> float:
    start = time.process_time()
    for _ in range(calls):
        job()
    return (time.process_time() - start) / calls


def _calls_per_turn(job: Callable[[], object]) -> int:
    job()
    calls = 1
    while (seconds := _cpu_time(job, calls)) * calls < _TURN_SECONDS / 10:
        calls *= 4
    return max(1, round(_TURN_SECONDS / seconds))


def race(jobs: Mapping[str, Callable[[], object]], turns: int = 9) -> dict[str, float]:
    """Each job's best CPU seconds a call. They take turns, with the collector on."""
    calls = {name: _calls_per_turn(job) for name, job in jobs.items()}
    best = dict.fromkeys(jobs, float("inf"))
    for _ in range(turns):
        for name, job in jobs.items():
            # So that no contender pays for collecting what the one before it made.
            gc.collect()
            best[name] = min(best[name], _cpu_time(job, calls[name]))
    return best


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
