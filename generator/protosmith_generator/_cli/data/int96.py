"""Parquet's INT96 times, which have both nanoseconds and any year, as no Arrow type has.

pyarrow wraps them around as nanoseconds, and cuts them as microseconds. The two readings
together give the time.
"""

from typing import Any

import pyarrow as pa

from protosmith._arrow import children_of, with_children


def exact(coarse: pa.RecordBatch, fine: pa.RecordBatch) -> pa.RecordBatch:
    """The same rows, read in microseconds and in nanoseconds."""
    arrays = list(map(_joined, coarse.columns, fine.columns))
    return pa.RecordBatch.from_arrays(arrays, coarse.schema.names) if arrays else coarse


def _joined(coarse: Any, fine: Any) -> Any:
    if coarse.type == fine.type:
        return coarse
    if children := children_of(coarse):
        return with_children(coarse, list(map(_joined, children, children_of(fine))))
    micros, nanos = (array.cast(pa.int64()).to_pylist() for array in (coarse, fine))
    rests = [
        us is not None and (ns - us * 1000) % 2**64 for us, ns in zip(micros, nanos)
    ]
    if not any(rests):
        return coarse
    times = [
        None if us is None else divmod(us * 1000 + rest, 10**9)
        for us, rest in zip(micros, rests)
    ]
    return pa.array(times, pa.struct([("seconds", pa.int64()), ("nanos", pa.int32())]))
