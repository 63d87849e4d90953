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
from .._messages import LAST_SECOND
from . import times
from .batches import Unfit
from .from_messages import each
from .members import Members

# In any coarser unit, a larger count is past the year 9999.
_SURELY_NANOSECONDS = (LAST_SECOND + 1) * 10**6


def without_objects(
    source: Any, table: Table, members: Members, ignore_unknown: bool
) -> Any:
    """A table for a frame that Arrow's interface would not give exactly, or the source."""
    cells = _Cells(members, ignore_unknown)
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(source, pandas.DataFrame):
        columns, convert = _pandas_columns(source), cells.of_pandas
    elif polars and isinstance(source, polars.DataFrame):
        if polars.Object not in source.dtypes:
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
        if series.dtype != object:
            return pa.array(series, from_pandas=not keeps_nan)
        values = [
            None if gone and not (keeps_nan and isinstance(value, float)) else value
            for value, gone in zip(series, series.isna())
        ]
        return self._array(values, field)

    def of_polars(self, series: Any, field: Field | None) -> Any:
        """Through Arrow's interface, a column of objects is their addresses."""
        if series.dtype.is_object():
            return self._array(series.to_list(), field)
        return pa.chunked_array(series)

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
        is_array = getattr(value, "ndim", 0) == 1 and value.dtype.kind in "OMm"
        if not (is_array or isinstance(value, (list, tuple))):
            return value
        convert = self._entry if field.entry else self._single
        return [convert(item, field) for item in value]

    def _entry(self, entry: Any, field: Field) -> Any:
        if isinstance(entry, tuple) and len(entry) == 2:
            entry = {"key": entry[0], "value": entry[1]}
        if not isinstance(entry, dict):
            return entry
        return {
            name: self._single(half, None if name == "key" else field, name == "value")
            for name, half in entry.items()
        }

    def _member(self, value: Any, field: Field | None) -> Any:
        if field and field.singular:
            return self._single(value, field, is_nested=True)
        return self._typed(value, field)

    def _single(self, value: Any, field: Field | None, is_nested: bool = False) -> Any:
        if type(value) in (str, float, bytes):
            return value
        if value is None or type(value).__name__ in ("NAType", "NaTType"):
            return None
        if isinstance(value, dict) and field and field.kind == "message":
            known = self.members.of(table_of(field.cls))
            return {
                name: self._member(item, known.get(name))
                for name, item in value.items()
                if name in known or not self.ignore_unknown
            }
        if kind := field and times.time_kind(field):
            # Inside a struct or a map, pyarrow hands pandas a count of nanoseconds.
            if is_nested and kind == "timestamp" and type(value) is int:
                if abs(value) >= _SURELY_NANOSECONDS:
                    return times.of_nanoseconds(kind, value)
            return times.of_object(kind, value) or value
        is_huge = type(value) is int and abs(value) >= 2**63
        return decimal.Decimal(value) if is_huge else value


def _inferred(values: list[Any]) -> Any:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, TypeError, UnicodeError):
        return None
