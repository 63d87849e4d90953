"""Frames of pandas and Polars as tables, with their objects read as `to_example` does."""

from __future__ import annotations

import contextlib
import itertools
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from .._array_input import as_array, is_whole
from .._core import brief
from ._cells import BYTES_AT_ONCE, MEMBERS, Array, Refused, among, in_column, offsets_of
from ._columns import SEQUENCES
from ._examples import member_for, rounded

_TYPES: dict[str | None, Any] = {member: held for held, member in MEMBERS.items()}


def without_objects(source: Any) -> Any:
    """A reader for a frame, which Arrow's interface would not give exactly, or the source."""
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
    converted = []
    for name, series in columns:
        if not isinstance(name, str):
            raise TypeError(f"a column's name must be text, got {brief(name)}")
        with in_column(name):
            converted.append((name, convert(series)))
    converted = converted or [("__index_level_0__", pa.nulls(len(source)))]
    schema = pa.schema([(name, column.type) for name, column in converted])
    batches = _batches(converted, schema, len(source))
    return pa.RecordBatchReader.from_batches(schema, batches)


def _batches(
    columns: list[tuple[str, Array]], schema: pa.Schema, length: int
) -> Iterator[pa.RecordBatch]:
    """Objects are converted a part at a time, so that no second copy of all is made."""
    weights = (c.weights + 8 for _, c in columns if isinstance(c, _Objects))
    parts = np.cumsum(sum(weights, np.zeros(length, np.int64))) // BYTES_AT_ONCE
    cuts = [0, *(np.flatnonzero(np.diff(parts)) + 1).tolist(), length]
    for start, stop in itertools.pairwise(cuts):
        arrays = []
        for name, column in columns:
            with in_column(name, start):
                arrays.append(column[start:stop])
        yield from pa.Table.from_arrays(arrays, schema=schema).to_batches()


def _of_pandas(series: Any) -> Array:
    if series.dtype.name == "category" and series.dtype.categories.dtype == object:
        series = series.astype(object)
    if series.dtype.name.startswith("Sparse"):
        series = sys.modules["pandas"].Series(series.array.to_dense())
    if isinstance(series.dtype, np.dtype) and not series.dtype.isnative:
        series = series.astype(series.dtype.newbyteorder("="))
    if series.dtype != object:
        try:
            return pa.array(series, from_pandas=True)
        except (pa.ArrowNotImplementedError, pa.ArrowTypeError):
            error = TypeError(f"a feature cannot hold {series.dtype}")
            raise Refused(None, error) from None
    values = [None if gone else v for v, gone in zip(series, series.isna())]
    if series.name == SEQUENCES and any(isinstance(v, dict) for v in values):
        return _of_feature_lists(values)
    return _Objects(values)


def _of_polars(series: Any) -> Array:
    # Arrow's interface gives the addresses of objects, and has no such integers.
    if series.dtype.is_object() or _has_128_bits(series.dtype):
        return _Objects(series.to_list())
    return pa.chunked_array(series)


def _has_128_bits(dtype: Any) -> bool:
    if hasattr(dtype, "inner"):
        return _has_128_bits(dtype.inner)
    return str(dtype) in ("Int128", "UInt128")


class _Objects:
    """A column of Python's objects. Arrow's own inference would round integers.

    One look at all of them settles their kind. Integers may join floats.
    """

    def __init__(self, values: list[Any]) -> None:
        self._values = values
        self._member: str | None = None
        self._is_text = set(map(type, values)) <= {str, bytes, type(None)}
        if self._is_text:
            self.type: Any = pa.large_binary()
            # About how many bytes each row takes in Arrow.
            self.weights = np.array([len(value or "") for value in values], np.int64)
            return
        self.weights = np.zeros(len(values), np.int64)
        of_empty = None
        for index, value in enumerate(values):
            with _at(index):
                row = _row(value)
                if len(row):
                    self._add(member_for(row.dtype))
                    size = sum(map(len, row)) if row.dtype.hasobject else 0
                    self.weights[index] = size + 8 * len(row)
                elif row.dtype != np.float64:
                    of_empty = member_for(row.dtype)
        self._member = self._member or of_empty
        self.type = pa.large_list(_TYPES.get(self._member, pa.null()))

    def _add(self, member: str) -> None:
        if self._member not in (None, member):
            if "bytes_list" in (member, self._member):
                raise TypeError("the column holds both numbers and text or bytes")
            member = "float_list"
        self._member = member

    def __getitem__(self, rows: slice) -> Array:
        """An error counts from the first of the rows."""
        values, parts = self._values[rows], []
        if self._is_text:
            with contextlib.suppress(UnicodeError):
                return pa.array(values, self.type)
        for index, value in enumerate(values):
            with _at(index):
                row = _row(value)
                parts.append(self._cast(row) if len(row) else row)
        held, filled = self.type.value_type, [part for part in parts if len(part)]
        items = pa.array(np.concatenate(filled) if filled else [], held)
        absent = pa.array([value is None for value in values], pa.bool_())
        offsets = offsets_of(list(map(len, parts)))
        return pa.LargeListArray.from_arrays(offsets, items, mask=absent)

    def _cast(self, row: Array) -> Array:
        if self._member == "float_list":
            if is_whole(row.dtype):
                row = as_array([0.5, *row.tolist()], for_float32=True)[1:]
            return rounded(row)
        if self._member == "int64_list":
            if row.dtype.kind == "u" and int(row.max()) >= 2**63:
                raise ValueError(f"{row.max()} is out of range for int64")
            return row.astype(np.int64, copy=False)
        return row


def _row(value: Any) -> Array:
    """An empty array of float64 has no kind."""
    return as_array([] if value is None else value, for_float32=True).ravel()


@contextlib.contextmanager
def _at(index: int) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        raise Refused(index, error) from None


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
            steps = _Objects([s for each in lists if each is not None for s in each])[:]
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
