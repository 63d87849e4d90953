"""What a caller gives for an array, as one that holds the same values.

`np.asarray` alone rounds integers that lie beside floats or nulls, spreads a buffer's
bytes over integers, makes text of numbers and drops the zeros at the end of bytes.
"""

from __future__ import annotations

import array
import numbers
import operator
from collections.abc import Sequence
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np

from ._array_wire import Array
from ._core import brief

MOST_DIMENSIONS = 64
_BYTE_FORMATS = "B", "b", "c"
_INT64, _UINT64 = range(-(2**63), 2**63), range(2**64)


def as_array(value: Any, *, for_float32: bool = False) -> Array:
    """Text and bytes come as `bytes` objects. The result may share memory with `value`.

    `for_float32` says that fractions will be rounded to that. Whole numbers among them
    must then fit it exactly.
    """
    return _array(value, for_float32, MOST_DIMENSIONS)


def said_of(where: str, error: Exception) -> Exception:
    kind = TypeError if isinstance(error, TypeError) else ValueError
    return kind(f"{where}: {error}")


def objects(values: Sequence[bytes]) -> Array:
    """numpy's own dtype for bytes would drop the zeros at their ends."""
    return np.fromiter(values, object, len(values))


def is_whole(dtype: np.dtype[Any]) -> bool:
    # Casting also knows extension types, such as int4.
    return dtype.kind in "biu" or np.can_cast(dtype, np.int64)


def is_exact(values: Array, cast: Array) -> Array:
    """Which elements a cast has kept. The caller turns numpy's warnings off."""
    exact: Array = cast.astype(values.dtype) == values
    kinds = {values.dtype.kind, cast.dtype.kind}
    if kinds == {"f"}:
        exact |= np.isnan(values)
    elif kinds == {"i", "u"}:
        exact &= (values < 0) == (cast < 0)
    elif "f" in kinds and "b" not in kinds:
        # A float out of an integer's range converts to whatever the processor likes.
        floats, integers = (values, cast) if cast.dtype.kind != "f" else (cast, values)
        limits = np.iinfo(integers.dtype)
        low, past = np.array([[float(limits.min)], [float(limits.max + 1)]])
        exact &= (floats >= low) & (floats < past)
    return exact


def _array(value: Any, narrow: bool, depth: int) -> Array:
    if type(value) is np.ndarray and value.dtype.kind not in "OSUT":
        return value
    if isinstance(value, (list, tuple)):
        return _of_items(value, narrow, depth - 1)
    if isinstance(value, (str, bytes)):
        data = value.encode() if isinstance(value, str) else bytes(value)
        return np.array(data, object)
    if isinstance(value, int):
        return _of_items([value if type(value) is bool else int(value)], narrow, 0)[
            0, ...
        ]
    if isinstance(value, (float, complex)):
        return np.asarray(value)
    if hasattr(value, "as_py"):
        # One cell of an Arrow column.
        return _array(value.as_py(), narrow, depth)
    if hasattr(value, "__array__") or hasattr(value, "__array_interface__"):
        return _of_array_like(value, narrow, depth)
    return _of_other(value, narrow, depth)


def _of_other(value: Any, narrow: bool, depth: int) -> Array:
    try:
        view = memoryview(value)
    except TypeError:
        pass
    else:
        is_bytes = view.ndim == 1 and view.format[-1:] in _BYTE_FORMATS
        if is_bytes and not isinstance(value, array.array):
            return np.array(view.tobytes(), object)
        return _array(np.asarray(view), narrow, depth)
    if hasattr(value, "__index__"):
        return _array(operator.index(value), narrow, depth)
    if narrow and isinstance(value, (Decimal, numbers.Real)):
        return np.asarray(_as_float(value, np.dtype(np.float32)))
    if isinstance(value, Sequence):
        return _of_items(list(value), narrow, depth - 1)
    raise TypeError(f"expected bytes, text or real numbers, got {brief(value)}")


def _of_array_like(value: Any, narrow: bool, depth: int) -> Array:
    if isinstance(value, np.ndarray) and np.ma.is_masked(value):
        raise ValueError("cannot store masked values; pass array.filled(...)")
    dtype = getattr(value, "dtype", None)
    if hasattr(value, "struct") and getattr(dtype, "fields", None):
        # Polars' structs are a table in one column.
        value = value.struct.unnest()
    found = np.asarray(value)
    kind = found.dtype.kind
    if kind in "fO" and found.ndim == 2 and found.size and hasattr(value, "columns"):
        # A table gives all of its columns one dtype.
        return _of_items(_columns(value), narrow, depth - 1).swapaxes(0, 1)
    # A column turns to floats if it has a null, and its text may lose zeros at the end.
    listed = _lister(value)
    if (
        listed
        and found.size
        and (kind in "OU" or kind == "f" and np.isnan(found).any())
    ):
        if kind == "f" and str(dtype) == "category":
            raise TypeError("expected bytes, text or real numbers, got a null")
        items = _array(listed(), narrow, depth)
        return found if kind == "f" else items
    if kind not in "OSUT":
        return found
    if not found.size:
        return found.astype(object)
    items = _of_items(found.ravel().tolist(), narrow, depth - 1)
    return items.reshape(found.shape + items.shape[1:])


def _lister(column: Any) -> Any:
    """The method that lists the values of a column of Arrow, pandas or Polars."""
    if hasattr(column, "isna") and hasattr(column, "tolist"):
        return column.tolist
    return getattr(column, "to_pylist", None) or getattr(column, "to_list", None)


def _columns(table: Any) -> list[Any]:
    if hasattr(table, "iloc"):
        return [column for _, column in table.items()]
    return list(table.get_columns() if hasattr(table, "get_columns") else table.columns)


def _of_items(items: Sequence[Any], narrow: bool, depth: int) -> Array:
    if depth < 0:
        raise ValueError(f"has more than {MOST_DIMENSIONS} dimensions")
    types = set(map(type, items))
    if types <= {float}:
        return np.fromiter(items, np.float64, len(items))
    if len(types) == 1 and isinstance(items[0], np.number):
        return np.array(items)
    if types == {bool}:
        return np.fromiter(items, bool, len(items))
    if types <= {int, bool}:
        return _of_integers(items)
    if types <= {int, bool, float}:
        dtype = np.dtype(np.float32 if narrow else np.float64)
        return np.array([v if type(v) is float else _as_float(v, dtype) for v in items])
    if types <= {bytes, str}:
        return objects([v.encode() if type(v) is str else v for v in items])
    if types <= {list, tuple} and len(set(map(len, items))) == 1:
        # The rows of a matrix go quicker as one list.
        if items[0] and type(items[0][0]) not in (list, tuple):
            flat = _of_items(reduce(operator.iadd, items, []), narrow, depth - 1)
            return flat.reshape(len(items), len(items[0]), *flat.shape[1:])
    return _stacked([_array(item, narrow, depth) for item in items], narrow)


def _of_integers(items: Sequence[int]) -> Array:
    try:
        return np.fromiter(items, np.int64, len(items))
    except OverflowError:
        low, high = min(items), max(items)
    if low in _UINT64 and high in _UINT64:
        return np.array(items, np.uint64)
    wrong = low if low < _INT64.start else high
    raise ValueError(f"{brief(wrong)} is out of range for int64")


def _as_float(number: Any, dtype: np.dtype[Any]) -> float:
    """A fraction may be rounded to `dtype` afterwards, but a whole number may not."""
    try:
        found = float(number)
    except OverflowError:
        raise _would_round(number, dtype) from None
    if found.is_integer() or abs(found) == np.inf:
        with np.errstate(over="ignore"):
            kept = float(dtype.type(found))
        if kept != number and (abs(kept) == np.inf or number == int(number)):
            raise _would_round(number, dtype)
    return found


def _would_round(number: object, dtype: np.dtype[Any]) -> ValueError:
    return ValueError(
        f"{brief(number)} does not fit {dtype.name} exactly; "
        "pass only integers to keep it, or only floats to allow the loss"
    )


def _stacked(parts: list[Array], narrow: bool) -> Array:
    if len({part.shape for part in parts}) > 1:
        raise ValueError("its items differ in shape")
    dtypes = {part.dtype for part in parts}
    if len(dtypes) == 1:
        return np.array(parts) if parts[0].dtype.kind != "O" else np.stack(parts)
    if not all(np.can_cast(dtype, np.clongdouble) for dtype in dtypes):
        names = sorted("bytes" if d.hasobject else d.name for d in dtypes)
        raise TypeError(f"expected bytes alone or numbers alone, got {names}")
    stacked = np.stack(parts)
    if is_whole(stacked.dtype) or not stacked.size:
        return stacked
    if all(map(is_whole, dtypes)):
        # Signed beside uint64, which numpy joins as floats.
        items = [item for part in parts for item in part.ravel().tolist()]
        return _of_integers(items).reshape(stacked.shape)
    dtype = np.dtype(np.float32) if narrow else stacked.real.dtype
    for part in parts:
        # Narrower integers fit whatever numpy has chosen.
        if part.dtype.kind in "iu" and part.itemsize > 2:
            values = part.ravel()
            with np.errstate(all="ignore"):
                exact = is_exact(values, values.astype(dtype))
            if not exact.all():
                raise _would_round(values[exact.argmin()].item(), dtype)
    return stacked
