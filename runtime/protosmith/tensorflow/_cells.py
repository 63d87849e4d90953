"""Any column as lists of one kind of feature, by the rules of `to_example`."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .._array_input import as_array, said_of
from .._arrow import ENCODINGS, decoded
from .._core import brief

Array = Any

# About how much is converted at a time.
BYTES_AT_ONCE = 2 << 20

MEMBERS: dict[Any, str] = {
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


@contextlib.contextmanager
def in_column(name: str, first: int = 0) -> Iterator[None]:
    try:
        yield
    except Refused as refused:
        row = "" if refused.index is None else f", in row {first + refused.index}"
        raise said_of(f"column {brief(name)}{row}", refused.error) from None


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
    column = _plain(column)
    if not isinstance(column.type, _LISTS):
        present = _present(column)
        with among(present):
            values = _values(_without_nulls(column))
        return Cells(present, np.ones(len(values), np.int64), values)
    present, sizes, items = _lists_of(column)
    # A level at a time, since lists of different shapes can hold as many values.
    while True:
        with among(present), among(sizes):
            items = _plain(items)
            if items.null_count:
                raise _first(~_present(items), TypeError("a list holds a null"))
            if not isinstance(items.type, _LISTS):
                return Cells(present, sizes, _values(items))
            _, inner, items = _lists_of(items)
            offsets = offsets_of(sizes)
            if (uneven := inner != inner[np.repeat(offsets[:-1], sizes)]).any():
                raise _first(uneven, ValueError("holds lists of different lengths"))
        sizes = np.diff(offsets_of(inner)[offsets])


def _lists_of(column: Array) -> Cells:
    """One level of lists, taken apart."""
    if column.type == pa.null():
        return Cells(_present(column), np.zeros(0, np.int64), pa.nulls(0))
    if not isinstance(column.type, _LISTS):
        raise Refused(None, TypeError(f"expected lists, got {column.type}"))
    present = _present(column)
    if len(column) and isinstance(column.type, (pa.ListType, pa.LargeListType)):
        # The quick way holds unless some values lie under a null.
        offsets = column.offsets.to_numpy()
        sizes = np.diff(offsets)[present]
        if sizes.sum() == offsets[-1] - offsets[0]:
            return Cells(present, sizes, column.values[offsets[0] : offsets[-1]])
    sizes = _without_nulls(pc.list_value_length(column)).to_numpy()
    return Cells(present, sizes, column.flatten())


def steps_of(column: Array) -> tuple[Cells, Cells]:
    """A column of feature lists: its rows, and all of their steps."""
    rows = _lists_of(_plain(column))
    with among(rows.present), among(rows.sizes):
        return rows, cells_of(rows.values)


def _plain(column: Array) -> Array:
    """Without the encodings that only save room."""
    held = column.type
    if isinstance(held, _LISTS):
        return column
    if isinstance(held, ENCODINGS):
        return _plain(decoded(column))
    if isinstance(held, pa.FixedShapeTensorType):
        if (order := held.permutation) and list(order) != sorted(order):
            reason = "is a tensor whose dimensions are permuted; store it in row order"
            raise Refused(None, TypeError(reason))
        return column.storage
    if isinstance(held, pa.Bool8Type):
        return column.storage.cast(pa.bool_())
    if isinstance(held, pa.JsonType):
        return _plain(column.storage)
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
def among(sizes: Array) -> Iterator[None]:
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
