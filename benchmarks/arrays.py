"""A million numbers from a numpy array to wire bytes, and back.

Each peer has several ordinary ways. All are timed, and its fastest one counts.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

import protosmith
from protosmith import arrays
from protosmith.tensorflow import FloatList, Int64List

from .contenders import contenders
from .payloads import ROOT, Payload
from .timing import duration, race, ratio, table

COUNT = 1_000_000

# Each contender's ways to do one job.
Ways = Mapping[str, list[Callable[[], Any]]]


def _ways(type_name: str, array: Any) -> tuple[Ways, Ways]:
    """The ways from the array to bytes, and those back to an array."""
    ours, upb, buf = contenders(Payload(type_name, ROOT / "proto", type_name, []))
    data, dtype = upb.encode(upb.cls(value=array.tolist())), array.dtype

    def store() -> bytes:
        message = ours.cls()
        arrays.set(message, "value", array)
        return ours.encode(message)

    there: Ways = {
        ours.name: [store],
        upb.name: [
            lambda: upb.encode(upb.cls(value=array)),
            lambda: upb.encode(upb.cls(value=array.tolist())),
            lambda: upb.encode(upb.cls(value=memoryview(array))),
        ],
        buf.name: [lambda: buf.encode(buf.cls(value=array.tolist()))],
    }
    back: Ways = {
        ours.name: [lambda: arrays.get(ours.decode(data), "value")],
        upb.name: [lambda: np.asarray(upb.decode(data).value, dtype)],
        buf.name: [
            lambda: np.asarray(buf.decode(data).value, dtype),
            lambda: np.fromiter(buf.decode(data).value, dtype, COUNT),
        ],
    }
    assert all(way() == data for ways in there.values() for way in ways)
    assert all(np.array_equal(way(), array) for ways in back.values() for way in ways)
    return there, back


def _row(title: str, job: Ways) -> list[str]:
    times = race({f"{n} {i}": way for n in job for i, way in enumerate(job[n])})
    best = {n: min(times[f"{n} {i}"] for i in range(len(job[n]))) for n in job}
    return [title, *map(duration, best.values()), f"{ratio(best):.2f}x"]


def _short_rows() -> list[list[str]]:
    """What a call costs, for a field that is still on the wire and for one that is a list."""
    rows = []
    cls: Any
    for cls, values in (
        (FloatList, [0.5]),
        (Int64List, [7]),
        (Int64List, [*range(300, 310)]),
    ):
        built, decoded = cls(value=values), cls.decode(cls(value=values).encode())
        times = race(
            {
                "numpy": partial(np.array, values),
                "decoded": partial(arrays.get, decoded, "value"),
                "built": partial(arrays.get, built, "value"),
            }
        )
        shares = (f"{times[n] / times['numpy']:.2f}" for n in ("decoded", "built"))
        rows.append(
            [f"{len(values)} in {cls.__name__}", duration(times["numpy"]), *shares]
        )
    return rows


def main() -> None:
    rng = np.random.default_rng(0)
    rows = []
    for kind, type_name, array in (
        ("float", "tensorflow.FloatList", rng.random(COUNT, np.float32)),
        ("int64", "tensorflow.Int64List", rng.integers(50_000, size=COUNT)),
    ):
        there, back = _ways(type_name, array)
        rows.append(_row(f"{kind}: array to bytes", there))
        rows.append(_row(f"{kind}: bytes to array", back))
    print(f"On the {protosmith.ENGINE} engine.\n")
    print(table([f"{COUNT:,} values", *there, "ratio"], rows), end="\n\n")
    head = ["short list", "np.array(list)", "get over that: decoded", "built"]
    print(table(head, _short_rows()))


if __name__ == "__main__":
    main()
