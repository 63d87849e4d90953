"""A frame of Python objects as a table. pandas' own way fails on maps, and loses NaN."""

from __future__ import annotations

import bisect
import decimal
import sys
from dataclasses import dataclass
from functools import partial
from typing import Any

import pyarrow as pa

from .._core import Field, Table, table_of
from . import times
from .batches import Unfit
from .from_messages import each
from .members import Members

_PLAIN = frozenset({type(None), str, float, bytes, bool})


def without_objects(
    source: Any, table: Table, members: Members, ignore_unknown: bool
) -> Any:
    """A table for a frame that Arrow's interface would not give exactly, or the source."""
    cells = _Cells(members, ignore_unknown)
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(source, pandas.DataFrame):
        columns, convert = _pandas_columns(source), cells.of_pandas
    elif polars and isinstance(source, polars.DataFrame):
        if not any(t.is_object() or _has_128_bits(t) for t in source.dtypes):
            return source
        columns, convert = [(s.name, s) for s in source.get_columns()], cells.of_polars
    else:
        return source
    arrays, names, known = [], [], members.of(table)
    for name, series in columns:
        try:
            if name in known or not ignore_unknown:
                arrays.append(convert(series, known.get(name)))
                names.append(name)
        except Unfit as unfit:
            if name in known:
                raise unfit.within_field(known[name]) from None
            raise unfit.within(name) from None
    return pa.table(arrays or [pa.nulls(len(source))], names or ["__index_level_0__"])


def _pandas_columns(frame: Any) -> list[tuple[str, Any]]:
    """An index is a column only if it has a name, which no column has."""
    levels = [
        (name, frame.index.get_level_values(level))
        for level, name in enumerate(frame.index.names)
        if name is not None and name not in frame.columns
    ]
    return [(str(name), series) for name, series in (*levels, *frame.items())]


def _has_128_bits(dtype: Any) -> bool:
    """Whether a type of Polars has integers that Arrow lacks, at any depth."""
    if hasattr(dtype, "fields"):
        return any(_has_128_bits(member.dtype) for member in dtype.fields)
    if hasattr(dtype, "inner"):
        return _has_128_bits(dtype.inner)
    return str(dtype) in ("Int128", "UInt128")


def _as_decimals(dtype: Any) -> Any:
    """That type with decimals for those integers."""
    polars = sys.modules["polars"]
    if not _has_128_bits(dtype):
        return dtype
    if hasattr(dtype, "fields"):
        return polars.Struct({m.name: _as_decimals(m.dtype) for m in dtype.fields})
    if hasattr(dtype, "inner"):
        return polars.List(_as_decimals(dtype.inner))
    return polars.Decimal(38, 0)


def _keeps_nan(field: Field | None) -> bool:
    """Where nothing can be missing, NaN is a value."""
    if field is None or field.kind not in ("float", "double"):
        return False
    return field.singular and not field.has_presence


@dataclass
class _Cells:
    """Gives a field's values in forms from which pyarrow infers a type that holds them."""

    members: Members
    ignore_unknown: bool

    def of_pandas(self, series: Any, field: Field | None) -> Any:
        keeps_nan = _keeps_nan(field)
        if series.dtype.name == "category" and series.dtype.categories.dtype == object:
            if not all(isinstance(each, str) for each in series.dtype.categories):
                series = series.astype(object)
        if series.dtype.name.startswith("Sparse"):
            series = sys.modules["pandas"].Series(series.array.to_dense())
        if series.dtype != object:
            try:
                return pa.array(series, from_pandas=not keeps_nan)
            except (pa.ArrowNotImplementedError, pa.ArrowTypeError):
                reason = f"is of the type {series.dtype}, which Arrow lacks; cast it"
                raise Unfit(0, reason) from None
        values = [
            None if gone and not (keeps_nan and isinstance(value, float)) else value
            for value, gone in zip(series, series.isna())
        ]
        return self._array(values, field)

    def of_polars(self, series: Any, field: Field | None) -> Any:
        """Through Arrow's interface, a column of objects is their addresses."""
        if series.dtype.is_object():
            return self._array(series.to_list(), field)
        try:
            return pa.chunked_array(series.cast(_as_decimals(series.dtype)))
        except sys.modules["polars"].exceptions.PolarsError:
            # An integer has more than 38 digits, and this way names its row.
            return self._array(series.to_list(), field)

    def _array(self, values: list[Any], field: Field | None) -> Any:
        values = each(partial(self._typed, field=field), values)
        if (array := _inferred(values)) is not None:
            return array
        rows = range(len(values))
        row = bisect.bisect(
            rows, False, key=lambda i: _inferred(values[: i + 1]) is None
        )
        reason = "holds a type that Arrow lacks, or that does not go with those before"
        raise Unfit(row, reason)

    def _typed(self, value: Any, field: Field | None) -> Any:
        if field is None or field.singular:
            return self._single(value, field)
        if isinstance(value, dict) and field.entry:
            value = list(value.items())
        if hasattr(value, "filled"):
            # DuckDB masks a list's nulls, and pyarrow would read what lies under the mask.
            gone = sys.modules["numpy"].ma.getmaskarray(value)
            value = [None if g.any() else item for item, g in zip(value.data, gone)]
        is_array = getattr(value, "ndim", 0) == 1 and value.dtype.kind in "OMm"
        if not (is_array or isinstance(value, (list, tuple, set))):
            return value
        convert = self._entry if field.entry else self._single
        return [convert(item, field) for item in value]

    def _entry(self, entry: Any, field: Field) -> Any:
        if isinstance(entry, tuple) and len(entry) == 2:
            entry = {"key": entry[0], "value": entry[1]}
        if not isinstance(entry, dict):
            return entry
        return {
            name: self._single(half, None if name == "key" else field)
            for name, half in entry.items()
        }

    def _single(self, value: Any, field: Field | None) -> Any:
        if type(value) in _PLAIN:
            return value
        if type(value) is int:
            return value if abs(value) < 2**63 else decimal.Decimal(value)
        if isinstance(value, dict) and field and field.kind == "message":
            known = self.members.of(table_of(field.cls))
            return {
                name: self._typed(item, known.get(name))
                for name, item in value.items()
                if name in known or not self.ignore_unknown
            }
        if type(value).__name__ in ("NAType", "NaTType"):
            return None
        kind = field and times.time_kind(field)
        return kind and times.of_object(kind, value) or value


def _inferred(values: list[Any]) -> Any:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return None
