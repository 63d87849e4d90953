"""Time and memory at 10 and 100 times the size, for the shapes that tempt quadratic work."""

from __future__ import annotations

import tracemalloc
from collections.abc import Callable
from functools import partial
from typing import Any

from generated.tensorflow.core.framework.attr_value_pb import AttrValue, NameAttrList
from generated.tensorflow.core.framework.kernel_def_pb import KernelDef, KernelList
from generated.tensorflow.core.framework.tensor_pb import TensorProto
from protosmith._core.wire_format import LENGTH, tag, varint

from .timing import race, table

_SCALES = (1, 10, 100)
_COUNT = 500
_DEPTH = 1000


def _record(number: int, value: bytes) -> bytes:
    return tag(number, LENGTH) + varint(len(value)) + value


def _use(cls: Any, data: bytes) -> None:
    """Decode, encode it unread, and read it all."""
    message = cls.decode(data, max_depth=_DEPTH)
    message.encode(max_depth=_DEPTH)
    message.to_dict(max_depth=_DEPTH)


def _wide(scale: int) -> Callable[[], object]:
    kernel = KernelDef(op="Add", host_memory_arg=["x"]).encode()
    return partial(_use, KernelList, _record(1, kernel) * _COUNT * scale)


def _deep(scale: int) -> Callable[[], object]:
    """Each level is out of order, and gives one child in two records."""
    data = b""
    for _ in range(3 * scale):
        variant = _record(3, data) + _record(1, b"name")
        data = _record(15, variant) + _record(2, b"") * 2 + _record(8, bytes(99))
    return partial(_use, TensorProto, data)


def _interleaved(scale: int) -> Callable[[], object]:
    records = _record(8, b"a") + b"\x38\x01" + _record(14, b"") + b"\xf8\x07\x01"
    return partial(_use, TensorProto, records * _COUNT * scale)


def _repeated_keys(scale: int) -> Callable[[], object]:
    keys = (b"%d" % (n * 7919 % (_COUNT * scale // 2)) for n in range(_COUNT * scale))
    entries = (_record(2, _record(2, b"\x18\x01") + _record(1, key)) for key in keys)
    return partial(_use, NameAttrList, b"".join(entries))


def _split_child(scale: int) -> Callable[[], object]:
    return partial(_use, AttrValue, _record(1, b"\x18\x01\x12\x00") * _COUNT * scale)


def _merges(scale: int) -> Callable[[], object]:
    part = _record(1, b"\x18\x01") + b"\xf8\x07\x01"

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
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    rows = []
    for name, shape in SHAPES.items():
        jobs = {str(scale): shape(scale) for scale in _SCALES}
        times, peaks = list(race(jobs, 5).values()), list(map(_peak, jobs.values()))
        growth = [f"{v / some[0]:.0f}x" for some in (times, peaks) for v in some[1:]]
        rows.append([name, *growth])
    head = ["Growth", "time at 10x", "at 100x", "memory at 10x", "at 100x"]
    print(table(head, rows), end="\n\n")


if __name__ == "__main__":
    main()
