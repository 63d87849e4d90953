"""Any column as lists of one kind of feature, by the rules of `to_example`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._array_input import as_array, is_whole
from ._examples import member_for, rounded

Array = Any

MEMBERS = {
    pa.large_binary(): "bytes_list",
    pa.float32(): "float_list",
    pa.int64(): "int64_list",
}
_LISTS = (
    pa.ListType,
    pa.LargeListType,
    pa.FixedSizeListType,
    pa.ListViewType,
    pa.LargeListViewType,
)
_BYTES = (
    pa.string(),
    pa.large_string(),
    pa.string_view(),
    pa.binary(),
    pa.large_binary(),
    pa.binary_view(),
)


class Refused(Exception):
    """The value at `index` cannot be a feature. None stands for the column's type."""

    def __init__(self, index: int | None, error: Exception) -> None:
        self.index, self.error = index, error


class Cells(NamedTuple):
    """`sizes` divides `values` among the rows that are `present`."""

    present: Array
    sizes: Array
    values: Array


def offsets_of(sizes: Array) -> Array:
    offsets = np.zeros(len(sizes) + 1, np.int64)
    np.cumsum(sizes, out=offsets[1:])
    return offsets


def cells_of(column: Array) -> Cells:
    """The values are of a type in `MEMBERS`, or there are none and their type is null."""
    column = plain(column)
    if not isinstance(column.type, _LISTS):
        present = _present(column)
        with _among(present):
            values = _values(_without_nulls(column))
        return Cells(present, np.ones(len(values), np.int64), values)
    present, sizes, items = lists_of(column)
    with _among(present), _among(sizes):
        inner = cells_of(items)
        if not inner.present.all():
            raise _first(~inner.present, TypeError("a list holds a null"))
        if inner.sizes.any() and (inner.sizes != inner.sizes[0]).any():
            starts = np.repeat(offsets_of(sizes)[:-1], sizes)
            if (uneven := inner.sizes != inner.sizes[starts]).any():
                raise _first(uneven, ValueError("holds lists of different lengths"))
    return Cells(present, np.diff(offsets_of(inner.sizes)[offsets_of(sizes)]), inner[2])


def lists_of(column: Array) -> Cells:
    """One level of lists, taken apart."""
    column = plain(column)
    if not isinstance(column.type, _LISTS):
        raise Refused(None, TypeError(f"expected lists, got {column.type}"))
    sizes = _without_nulls(pc.list_value_length(column)).to_numpy()
    return Cells(_present(column), sizes, column.flatten())


def steps_of(column: Array) -> tuple[Cells, Cells]:
    """A column of feature lists: its rows, and all of their steps."""
    rows = lists_of(column)
    with _among(rows.present), _among(rows.sizes):
        return rows, cells_of(rows.values)


def plain(column: Array) -> Array:
    """Without the encodings that only save room."""
    held = column.type
    if isinstance(held, pa.DictionaryType):
        values = column.dictionary
        if values.type in (pa.string_view(), pa.binary_view(), pa.string()):
            # Views cannot be taken from, and the result may pass 2 GiB.
            values = values.cast(pa.large_binary())
        return plain(values.take(column.indices))
    if isinstance(held, pa.RunEndEncodedType):
        return plain(pc.run_end_decode(column))
    if isinstance(held, pa.FixedShapeTensorType):
        if (order := held.permutation) and list(order) != sorted(order):
            reason = "is a tensor whose dimensions are permuted; store it in row order"
            raise Refused(None, TypeError(reason))
        return column.storage
    if isinstance(held, pa.Bool8Type):
        return column.storage.cast(pa.bool_())
    if isinstance(held, pa.JsonType):
        return plain(column.storage)
    if held in _BYTES or pa.types.is_fixed_size_binary(held):
        return column.cast(pa.large_binary())
    return column


def _present(column: Array) -> Array:
    if not column.null_count:
        return np.ones(len(column), bool)
    return column.is_valid().to_numpy(zero_copy_only=False)


def _without_nulls(column: Array) -> Array:
    return column.drop_null() if column.null_count else column


def _first(wrong: Array, error: Exception) -> Refused:
    return Refused(int(wrong.argmax()), error)


@contextlib.contextmanager
def _among(sizes: Array) -> Iterator[None]:
    """Turns the index of a refused item into that of the group that holds it."""
    try:
        yield
    except Refused as refused:
        if refused.index is not None:
            refused.index = int(np.cumsum(sizes).searchsorted(refused.index, "right"))
        raise


def _values(values: Array) -> Array:
    held = values.type
    if held in MEMBERS or held == pa.null():
        return values
    if pa.types.is_floating(held):
        return _rounded(values.to_numpy())
    if pa.types.is_decimal(held) and held.scale > 0:
        return _of_fractions(values)
    if pa.types.is_integer(held) or pa.types.is_decimal(held) or held == pa.bool_():
        return _integers(values)
    advice = "convert it or leave it out"
    if pa.types.is_temporal(held):
        advice = "cast it to integers in the unit that you want, or to text"
    elif pa.types.is_struct(held):
        advice = "give each of its fields a column"
    raise Refused(None, TypeError(f"a feature cannot hold {held}; {advice}"))


def _integers(values: Array) -> Array:
    with contextlib.suppress(pa.ArrowInvalid):
        return values.cast(pa.int64())
    numbers = [int(number) for number in values.to_pylist()]
    for index, number in enumerate(numbers):
        if not -(2**63) <= number < 2**63:
            raise Refused(index, ValueError(f"{number} is out of range for int64"))
    return pa.array(numbers, pa.int64())


def _rounded(wide: Array) -> Array:
    with np.errstate(all="ignore"):
        narrow = wide.astype(np.float32)
    if (lost := np.isinf(narrow) & np.isfinite(wide)).any():
        reason = f"{wide[lost][0]} is out of range for a 32-bit float"
        raise _first(lost, ValueError(reason))
    return pa.array(narrow)


def _of_fractions(decimals: Array) -> Array:
    # Arrow's direct cast does not always give the nearest float.
    wide = decimals.cast(pa.string()).cast(pa.float64()).to_numpy()
    for index in np.flatnonzero(abs(wide) > 2**24).tolist():
        try:
            as_array(decimals[index].as_py(), for_float32=True)
        except ValueError as error:
            raise Refused(index, error) from None
    return _rounded(wide)


def of_objects(values: list[Any]) -> Array:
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


def of_feature_lists(rows: list[Any]) -> Array:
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
        with _among(sizes):
            steps = of_objects([s for each in lists if each is not None for s in each])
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
