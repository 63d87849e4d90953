"""A pandas frame as a table. pandas' own way fails on maps, and loses NaN."""

from __future__ import annotations

import bisect
import decimal
import sys
from typing import Any

import pyarrow as pa

from .._core import Field, Table
from .batches import Unfit


def is_frame(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(value, pandas.DataFrame)


def table_of_frame(frame: Any, table: Table) -> pa.Table:
    """An index is a column only if it has a name."""
    if named := [name for name in frame.index.names if name is not None]:
        frame = frame.reset_index(named, drop=set(named) <= set(frame.columns))
    arrays, names = [], list(map(str, frame.columns))
    for name, (_, series) in zip(names, frame.items()):
        try:
            arrays.append(_array(series, table.by_name.get(name)))
        except Unfit as unfit:
            raise unfit.within(name) from None
    return pa.table(arrays or [pa.nulls(len(frame))], names or ["__index_level_0__"])


def _array(series: Any, field: Field | None) -> Any:
    if series.dtype != object:
        # Where nothing can be missing, NaN is a value.
        keeps_nan = (
            field and field.kind in ("float", "double") and not field.has_presence
        )
        return pa.array(series, from_pandas=not keeps_nan)
    values = [None if gone else _typed(v) for v, gone in zip(series, series.isna())]
    if (array := _inferred(values)) is not None:
        return array
    rows = range(len(values))
    row = bisect.bisect(rows, False, key=lambda i: _inferred(values[: i + 1]) is None)
    raise Unfit(
        row, "holds a type that Arrow lacks, or that does not go with those before"
    )


def _inferred(values: list[Any]) -> Any:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return None


def _typed(value: Any) -> Any:
    """The value in a form from which pyarrow infers a type that holds it."""
    if isinstance(value, dict):
        if all(isinstance(key, str) for key in value):
            return {key: _typed(item) for key, item in value.items()}
        value = list(value.items())
    if hasattr(value, "ndim") and value.ndim and value.dtype == object:
        value = list(value)
    if isinstance(value, (list, tuple)):
        # Fields are never lists of lists, so a pair in a list is a map's entry.
        return [
            _typed(dict(zip(("key", "value"), v)) if _is_pair(v) else v) for v in value
        ]
    is_huge = type(value) is int and abs(value) >= 2**63
    return decimal.Decimal(value) if is_huge else value


def _is_pair(value: object) -> bool:
    return isinstance(value, tuple) and len(value) == 2
