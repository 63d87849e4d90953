"""A pandas frame as a table. pandas' own way fails on maps, and loses NaN."""

from __future__ import annotations

import bisect
import decimal
import sys
from typing import Any

import pyarrow as pa

from .._core import Field, Table, table_of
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
    values = [
        None if gone else _typed(v, field) for v, gone in zip(series, series.isna())
    ]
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


def _typed(value: Any, field: Field | None) -> Any:
    """A field's value in a form from which pyarrow infers a type that holds it."""
    if field is None or field.singular:
        return _single(value, field)
    if isinstance(value, dict) and field.entry:
        value = list(value.items())
    is_array = getattr(value, "ndim", 0) == 1 and value.dtype == object
    if not (is_array or isinstance(value, (list, tuple))):
        return value
    return [(_entry if field.entry else _single)(item, field) for item in value]


def _entry(entry: Any, field: Field) -> Any:
    if isinstance(entry, dict):
        return {name: _single(half, field) for name, half in entry.items()}
    if isinstance(entry, tuple) and len(entry) == 2:
        return _entry({"key": entry[0], "value": entry[1]}, field)
    return entry


def _single(value: Any, field: Field | None) -> Any:
    if isinstance(value, dict) and field and field.kind == "message":
        fields = table_of(field.cls).by_name
        return {name: _typed(item, fields.get(name)) for name, item in value.items()}
    is_huge = type(value) is int and abs(value) >= 2**63
    return decimal.Decimal(value) if is_huge else value
