"""Repeated numeric fields as numpy arrays."""

from __future__ import annotations

from typing import Any

from ._core import (
    Field,
    brief,
    members_by_number,
    needs_extra,
    suggestion,
    table_of,
    type_error,
)
from ._engine import engine, native
from ._messages import Message, NotFound, message_of
from ._views import View

with needs_extra("numpy", "protosmith.arrays"):
    import numpy as np
    from numpy.typing import ArrayLike, NDArray

from ._array_input import as_array, is_exact, said_of
from ._array_wire import DTYPES, Array, from_records, to_records

__all__ = ["get", "set"]

# In the order of dtype_of in native/arrow/arrays.c.
_NATIVE_DTYPES = tuple(
    DTYPES[k] for k in "bool float double int32 uint32 int64 uint64".split()
)
_empty = np.empty
if native:
    _field_array = native.field_array


def get(message: Message | View[Any], field: str, /) -> NDArray[Any]:
    """Copy a repeated field of numbers, bools or enums into an array of its own dtype.

    Args:
        message: A message or a view.
        field: The field's name.

    Raises:
        KeyError: The message has no such field.
        TypeError: The field is of another kind.
    """
    if native:
        array: Array | None = _field_array(message, field, _empty, _NATIVE_DTYPES)
        if array is not None:
            return array
    if (owner := message_of(message)) is not message:
        return get(owner, field)
    found = _numeric_field(owner, field)
    return from_records(found, engine.field_records(owner, found))


def set(message: Message, field: str, array: ArrayLike, /) -> None:
    """Replace a repeated field by a copy of a one-dimensional array.

    Args:
        message: The message to change.
        field: The name of a repeated field of numbers, bools or enums.
        array: Any dtype will do if the field can hold each value exactly.

    Raises:
        KeyError: The message has no such field.
        TypeError: The field is of another kind.
        ValueError: The field cannot hold a value. Nothing is changed.

    Example:
        >>> import numpy as np
        >>> from protosmith import arrays
        >>> from protosmith.wkt import SourceCodeInfo
        >>> location = SourceCodeInfo.Location()
        >>> arrays.set(location, "span", np.arange(3))
        >>> arrays.get(location, "span")
        array([0, 1, 2], dtype=int32)
    """
    found = _numeric_field(message, field)
    dtype = DTYPES[found.kind]
    if isinstance(array, (list, tuple)) and dtype.kind != "f":
        # numpy would round a mix of small and very large integers to floats.
        setattr(message, found.attribute, list(array))
        return
    values = _cast(found, _as_vector(found, array), dtype)
    if found.closed:
        declared = np.isin(values, list(members_by_number(found.cls)))
        enum = found.cls._full_name
        _require(found, values, declared, f"is not in the closed enum {enum}")
    engine.load_field(message, found, to_records(found, values))


def _numeric_field(message: Message, name: str) -> Field:
    if not isinstance(message, Message):
        raise type_error("a message", message)
    if not isinstance(name, str):
        raise type_error("a field's name", name)
    table = table_of(type(message))
    found = table.by_name.get(name)
    if found is None:
        hint = suggestion(name, table.by_name)
        raise NotFound(f"{table.full_name} has no field {brief(name)}{hint}")
    if not found.packable:
        kinds = "numbers, bools or enums"
        raise TypeError(f"{table.name}.{name} is not a repeated field of {kinds}")
    return found


def _as_vector(field: Field, array: ArrayLike) -> Array:
    where = f"{field.owner}.{field.name}"
    try:
        values = as_array(array)
    except (TypeError, ValueError) as error:
        raise said_of(where, error) from None
    # Casting tells numbers from the rest, extension types such as bfloat16 included.
    if not np.can_cast(values.dtype, np.longdouble):
        got = "text or bytes" if values.dtype.hasobject else f"dtype {values.dtype}"
        raise TypeError(f"{where}: expected real numbers, got {got}")
    if values.ndim != 1:
        raise ValueError(
            f"{where}: expected one dimension, got shape {values.shape}; "
            "pass array.ravel() and keep the shape elsewhere"
        )
    return values if values.dtype.kind in "biuf" else values.astype(np.float64)


def _cast(field: Field, values: Array, dtype: np.dtype[Any]) -> Array:
    if values.dtype == dtype:
        return values
    with np.errstate(all="ignore"):
        cast = values.astype(dtype)
        exact = is_exact(values, cast)
    advice = f"; to allow the loss, pass array.astype({dtype.name!r})"
    _require(field, values, exact, f"does not fit {dtype.name} exactly{advice}")
    return cast


def _require(field: Field, values: Array, sound: Array, complaint: str) -> None:
    if not sound.all():
        index = int(sound.argmin())
        where = f"{field.owner}.{field.name}[{index}]"
        raise ValueError(f"{where}: {values[index]} {complaint}")
