"""Frames of pandas and Polars as tables, with their objects read as `to_example` does."""

from __future__ import annotations

import contextlib
import sys
from typing import Any

import numpy as np
import pyarrow as pa

from .._array_input import as_array, is_whole
from .._core import brief
from ._cells import Array, Refused, among, in_column, offsets_of
from ._columns import SEQUENCES
from ._examples import member_for, rounded


def without_objects(source: Any) -> Any:
    """A table for a frame that Arrow's interface would not give exactly, or the source."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(source, pandas.DataFrame):
        levels = [
            (name, source.index.get_level_values(level))
            for level, name in enumerate(source.index.names)
            if name is not None and name not in source.columns
        ]
        columns, convert = [*levels, *source.items()], _of_pandas
    elif polars and isinstance(source, polars.DataFrame):
        columns, convert = [(s.name, s) for s in source.get_columns()], _of_polars
    else:
        return source
    arrays = []
    for name, series in columns:
        if not isinstance(name, str):
            raise TypeError(f"a column's name must be text, got {brief(name)}")
        with in_column(name):
            arrays.append(convert(series))
    names = [name for name, _ in columns]
    return pa.table(arrays or [pa.nulls(len(source))], names or ["__index_level_0__"])


def _of_pandas(series: Any) -> Array:
    if series.dtype.name == "category" and series.dtype.categories.dtype == object:
        series = series.astype(object)
    if series.dtype.name.startswith("Sparse"):
        series = sys.modules["pandas"].Series(series.array.to_dense())
    if series.dtype != object:
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowNotImplementedError, pa.ArrowTypeError):
            error = TypeError(f"a feature cannot hold {series.dtype}")
            raise Refused(None, error) from None
    values = [None if gone else v for v, gone in zip(series, series.isna())]
    if series.name == SEQUENCES and any(isinstance(v, dict) for v in values):
        return _of_feature_lists(values)
    return _of_objects(values)


def _of_polars(series: Any) -> Array:
    # Arrow's interface gives the addresses of objects, and has no such integers.
    if series.dtype.is_object() or _has_128_bits(series.dtype):
        return _of_objects(series.to_list())
    return pa.chunked_array(series)


def _has_128_bits(dtype: Any) -> bool:
    if hasattr(dtype, "inner"):
        return _has_128_bits(dtype.inner)
    return str(dtype) in ("Int128", "UInt128")


def _of_objects(values: list[Any]) -> Array:
    """A column for Python's objects. Arrow's own inference would round integers."""
    if set(map(type, values)) <= {str, bytes, type(None)}:
        with contextlib.suppress(UnicodeError):
            return pa.array(values, pa.large_binary())
    rows: dict[int, Array] = {}
    for index, value in enumerate(values):
        try:
            if value is not None:
                rows[index] = as_array(value, for_float32=True).ravel()
        except (TypeError, ValueError) as error:
            raise Refused(index, error) from None
    # An empty array of float64 is what `[]` gives, and has no kind.
    typed = {i: row for i, row in rows.items() if len(row)}
    typed = typed or {i: row for i, row in rows.items() if row.dtype != np.float64}
    sizes = np.zeros(len(values), np.int64)
    sizes[list(rows)] = list(map(len, rows.values()))
    absent = pa.array([value is None for value in values], pa.bool_())
    return pa.LargeListArray.from_arrays(offsets_of(sizes), _joined(typed), mask=absent)


def _joined(rows: dict[int, Array]) -> Array:
    """The values of all rows, which are of one kind. Integers may join floats."""
    dtypes = {row.dtype for row in rows.values()}
    has_floats = not all(dtype.hasobject or is_whole(dtype) for dtype in dtypes)
    parts: list[Array] = []
    for index, row in rows.items():
        try:
            member = member_for(row.dtype)
            if parts and (member == "bytes_list") != parts[0].dtype.hasobject:
                raise TypeError("the column holds both numbers and text or bytes")
            if member == "float_list":
                row = rounded(row)
            elif member == "int64_list" and has_floats:
                row = as_array([0.5, *row.tolist()], for_float32=True)[1:]
                row = row.astype(np.float32)
            elif member == "int64_list":
                if row.dtype == np.uint64 and (row >> 63).any():
                    raise ValueError(f"{row.max()} is out of range for int64")
                row = row.astype(np.int64, copy=False)
        except (TypeError, ValueError) as error:
            raise Refused(index, error) from None
        parts.append(row)
    if not parts:
        return pa.nulls(0)
    whole = np.concatenate(parts)
    return pa.array(whole, pa.large_binary() if whole.dtype.hasobject else None)


def _of_feature_lists(rows: list[Any]) -> Array:
    """A struct column for dicts of feature lists, as pandas holds them."""
    for index, row in enumerate(rows):
        if not (
            row is None or isinstance(row, dict) and all(map(_is_list, row.items()))
        ):
            raise Refused(index, TypeError("expected a dict from names to lists"))
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row or ()):
        lists = [(row or {}).get(name) for row in rows]
        sizes = [0 if each is None else len(each) for each in lists]
        with among(sizes):
            steps = _of_objects([s for each in lists if each is not None for s in each])
        absent = pa.array([each is None for each in lists])
        columns[name] = pa.LargeListArray.from_arrays(
            offsets_of(sizes), steps, mask=absent
        )
    if not columns:
        return pa.nulls(len(rows))
    return pa.StructArray.from_arrays(list(columns.values()), list(columns))


def _is_list(entry: tuple[Any, Any]) -> bool:
    name, steps = entry
    is_list = isinstance(steps, (list, tuple)) or getattr(steps, "ndim", 0) > 0
    return isinstance(name, str) and (steps is None or is_list)
