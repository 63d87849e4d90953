"""What a second thread gains, beside what a second process does. Needs two idle cores.

With the interpreter lock, only the jobs on one large input can gain. On a free-threaded
build all should. It needs no peer, since not all of them install there.
"""

from __future__ import annotations

import multiprocessing
import statistics
import sys
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any

from generated.tensorflow.core.example.example_pb import Example
from generated.tensorflow.core.framework.graph_pb import GraphDef
from generated.tensorflow.core.framework.kernel_def_pb import KernelList
from protosmith import Message
from protosmith._core import table_of

from .payloads import payloads
from .timing import duration, table

Job = Callable[[], object]

_CLASSES: dict[str, type[Message]] = {
    f"tensorflow.{cls.__name__}": cls for cls in (Example, GraphDef, KernelList)
}
_LARGE = 4 << 20
_TURNS = 7
_TURN_SECONDS = 0.25

_readers: dict[str, Any] = {}


def _reader(cls: Any) -> str:
    """The name of a straight-line function that reads every field and element."""
    name = f"read_{id(cls)}"
    if name not in _readers:
        _readers[name] = None
        lines = ["pass"]
        for field in table_of(cls).fields:
            held = field.entry.fields[1] if field.entry else field
            visit = f"{_reader(held.cls)}(x)" if held.kind == "message" else "pass"
            value = f"m.{field.attribute}"
            if field.entry:
                lines.append(f"for k, x in {value}.items(): {visit}")
            elif field.repeated:
                lines.append(f"for x in {value}: {visit}")
            else:
                lines.append(f"if (x := {value}) is not None: {visit}")
        exec(f"def {name}(m):\n  " + "\n  ".join(lines), _readers)
    return name


def _decode_and_read(cls: type[Message], records: list[bytes]) -> Job:
    read = _readers[_reader(cls)]

    def job() -> None:
        for record in records:
            read(cls.decode(record))

    return job


def _jobs() -> Iterator[tuple[str, Job]]:
    chosen = [p for p in payloads() if p.type_name in _CLASSES]
    for payload in chosen:
        job = _decode_and_read(_CLASSES[payload.type_name], payload.records)
        yield f"decode and read {payload.name}", job
    graph = next(p.records[0] for p in chosen if _CLASSES[p.type_name] is GraphDef)
    data = GraphDef.decode(graph * (_LARGE // len(graph) + 1)).encode()
    text = GraphDef.decode(data).to_json()
    yield "decode 4 MB", lambda: GraphDef.decode(data)
    yield "decode 4 MB, to JSON", lambda: GraphDef.decode(data).to_json()
    yield "decode 4 MB, to text", lambda: GraphDef.decode(data).to_text()
    yield "the same from JSON", lambda: GraphDef.from_json(text)


def _rate(job: Job, worker: Any, count: int) -> float:
    """Calls a second by the clock on the wall, of so many threads or processes in all."""
    context = multiprocessing.get_context("fork")
    barrier, rates = context.Barrier(count), context.SimpleQueue()

    def run() -> None:
        # A fork's first call pays for copying pages.
        job()
        barrier.wait()
        start, calls = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < _TURN_SECONDS:
            job()
            calls += 1
        rates.put(calls / seconds)

    workers = [worker(target=run) for _ in range(count)]
    for each in workers:
        each.start()
    for each in workers:
        each.join()
    return sum(float(rates.get()) for _ in workers)


def _row(name: str, job: Job) -> list[str]:
    job()
    process = multiprocessing.get_context("fork").Process
    ways = (threading.Thread, 1), (threading.Thread, 2), (process, 2)
    # They take turns, since the machine's speed drifts.
    turns = [[_rate(job, *way) for way in ways] for _ in range(_TURNS)]
    one, threads, processes = map(statistics.median, zip(*turns))
    gains = f"{threads / one:.2f}x", f"{processes / one:.2f}x"
    return [name, duration(1 / one), *gains, f"{threads / processes:.0%}"]


def main() -> None:
    has_lock = getattr(sys, "_is_gil_enabled", lambda: True)()
    title = f"{'With' if has_lock else 'Without'} the interpreter lock"
    head = [title, "One thread", "Two threads", "Two processes", "Threads to processes"]
    print(table(head, [_row(*job) for job in _jobs()]), end="\n\n")


if __name__ == "__main__":
    main()
