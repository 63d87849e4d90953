"""Time and memory as input grows larger or deeper, in the shapes that tempt quadratic work."""

from __future__ import annotations

import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

import click

from generated.tensorflow.core.framework.attr_value_pb import AttrValue, NameAttrList
from generated.tensorflow.core.framework.kernel_def_pb import KernelDef, KernelList
from generated.tensorflow.core.framework.tensor_pb import TensorProto

from . import hostile, nesting
from .nesting import record
from .timing import race, table

_SCALES = (1, 10, 100)
_COUNT = 500
_DEPTH = 1000
# In bytes, and large enough that the content outweighs the levels around it.
_SIZES = {"wide": 4_000, "long": 100_000}


def _use(cls: Any, data: bytes) -> None:
    """Decode, encode it unread, and read it all."""
    message = cls.decode(data, max_depth=_DEPTH)
    message.encode(max_depth=_DEPTH)
    message.to_dict(max_depth=_DEPTH)


def _wide(scale: int) -> Callable[[], object]:
    kernel = KernelDef(op="Add", host_memory_arg=["x"]).encode()
    return partial(_use, KernelList, record(1, kernel) * _COUNT * scale)


def _deep(scale: int) -> Callable[[], object]:
    """Each level is out of order, and gives one child in two records."""
    data = b""
    for _ in range(3 * scale):
        variant = record(3, data) + record(1, b"name")
        data = record(15, variant) + record(2, b"") * 2 + record(8, bytes(99))
    return partial(_use, TensorProto, data)


def _interleaved(scale: int) -> Callable[[], object]:
    records = record(8, b"a") + b"\x38\x01" + record(14, b"") + b"\xf8\x07\x01"
    return partial(_use, TensorProto, records * _COUNT * scale)


def _repeated_keys(scale: int) -> Callable[[], object]:
    keys = (b"%d" % (n * 7919 % (_COUNT * scale // 2)) for n in range(_COUNT * scale))
    entries = (record(2, record(2, b"\x18\x01") + record(1, key)) for key in keys)
    return partial(_use, NameAttrList, b"".join(entries))


def _split_child(scale: int) -> Callable[[], object]:
    return partial(_use, AttrValue, record(1, b"\x18\x01\x12\x00") * _COUNT * scale)


def _merges(scale: int) -> Callable[[], object]:
    part = record(1, b"\x18\x01") + b"\xf8\x07\x01"

    def job() -> None:
        message = AttrValue()
        for _ in range(_COUNT * scale):
            message.merge(part)

    return job


SHAPES = {
    "wide": _wide,
    "deep and out of order": _deep,
    "interleaved, unpacked, unknown": _interleaved,
    "a map with repeated keys": _repeated_keys,
    "one child in many records": _split_child,
    "repeated merges": _merges,
}


def _peak(job: Callable[[], object]) -> int:
    # Once first, so that the classes' tables are not counted.
    job()
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def _print_shapes() -> None:
    rows = []
    for name, shape in SHAPES.items():
        jobs = {str(scale): shape(scale) for scale in _SCALES}
        times, peaks = list(race(jobs, 5).values()), list(map(_peak, jobs.values()))
        growth = [f"{v / some[0]:.0f}x" for some in (times, peaks) for v in some[1:]]
        rows.append([name, *growth])
    head = ["Growth", "time at 10x", "at 100x", "memory at 10x", "at 100x"]
    print(table(head, rows), end="\n\n")


def _seconds(job: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        job()
        return time.process_time() - start

    return min(once() for _ in range(3))


def _growth(name: str, way: str, content: str) -> list[float]:
    """Time and memory at ten times the size; then the same, for depth over no depth."""
    size, deep = _SIZES[content], nesting.DEEP
    jobs = [
        nesting.job(name, nesting.Sample(way, content, *extent))
        for extent in ((size, deep), (10 * size, deep), (10 * size, 1))
    ]
    times, peaks = list(map(_seconds, jobs)), list(map(_peak, jobs))
    # What is too quick or small to matter would give ratios of noise.
    floors = (times, 1e-3), (peaks, 1e5)
    return [v[1] / max(v[i], floor) for i in (0, 2) for v, floor in floors]


def _print_jobs(wanted: str) -> None:
    rows = []
    for name in (name for name in nesting.JOBS if wanted in name):
        found = {
            f"{content} in {way}": _growth(name, way, content)
            for way in nesting.NESTINGS
            for content in nesting.CONTENTS
        }
        worst = (max(zip(column, found)) for column in zip(*found.values()))
        rows.append([name, *(f"{ratio:.1f}x ({shape})" for ratio, shape in worst)])
    depth = f"{nesting.DEEP} deep"
    head = ["Worst growth", "time at 10x", "memory at 10x", f"time {depth}"]
    print(table([*head, f"memory {depth}"], rows), end="\n\n")


@click.command()
@click.option("--job", "wanted", default="", help="Only jobs whose names contain this.")
def main(wanted: str) -> None:
    """Print how the codec grows, what hostile requests cost, and how every walk grows."""
    if not wanted:
        _print_shapes()
    hostile.print_costs(wanted)
    _print_jobs(wanted)


if __name__ == "__main__":
    main()
