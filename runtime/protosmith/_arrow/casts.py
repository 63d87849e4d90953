"""Columns of other types as those that the native engine reads.

Each cast gives the values that values.py would, or raises `pa.ArrowException` or `Error`.
That only declines the batch, so these errors are never seen.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._core import INTEGER_RANGES, Error, Field
from .columns import TYPES, is_binary
from .nesting import Array, children_of, with_children
from .values import TEXTS, enum_member

Cast = Callable[[Array], Array]

# In days from 1970, the years 1 to 9999.
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_896
DATE_PARTS = pa.struct([(name, pa.int64()) for name in ("year", "month", "day")])


def scalar_cast(field: Field, held: pa.DataType) -> tuple[pa.DataType, Cast] | None:
    """The type that a column can become, and how."""
    kind, own = field.kind, TYPES[field.kind]
    is_integer = pa.types.is_integer(held)
    is_float = held in (pa.float32(), pa.float64())
    if kind == "enum" and held in TEXTS:
        return own, partial(_enum_numbers, field)
    if (is_binary(held) and kind in ("string", "bytes")) or (
        held in TEXTS and kind == "string"
    ):
        return pa.large_binary(), as_binary
    if kind in ("float", "double") and (is_integer or is_float):
        return pa.float64(), lambda array: array.cast(pa.float64())
    if is_integer and pa.types.is_integer(own):
        return own, lambda array: array.cast(own)
    if is_float and kind in INTEGER_RANGES:
        return own, partial(_whole_numbers, own)
    return None


def as_binary(array: Array) -> Array:
    return array.cast(pa.large_binary())


def _enum_numbers(field: Field, array: Array) -> Array:
    names = array.dictionary_encode()
    names.validate(full=True)
    numbers = [int(enum_member(field, False, n)) for n in names.dictionary.to_pylist()]
    return pa.array(numbers, pa.int32()).take(names.indices)


def _whole_numbers(own: pa.DataType, array: Array) -> Array:
    exact = 2 ** (24 if array.type == pa.float32() else 53)
    _check_range(array, 1 - exact, exact - 1)
    return array.cast(pa.int64()).cast(own)


def date_parts(array: Array) -> Array:
    _check_range(array.view(pa.int32()), _FIRST_DAY, _LAST_DAY)
    parts = [pc.call_function(part.name, [array]) for part in DATE_PARTS]
    return pa.StructArray.from_arrays(parts, fields=[*DATE_PARTS], mask=array.is_null())


def _check_range(array: Array, least: int, most: int) -> None:
    ends: Any = pc.min_max(array).as_py()
    if ends["min"] is not None and not least <= ends["min"] <= ends["max"] <= most:
        raise Error("is out of range")


def in_turn(first: Cast, then: Cast | None) -> Cast:
    return first if then is None else lambda array: then(first(array))


def of_children(casts: Sequence[tuple[int, Cast | None]]) -> Cast | None:
    """For a struct, list or map, given the casts of its children by position."""
    needed = [(position, cast) for position, cast in casts if cast]

    def cast_children(array: Array) -> Array:
        if isinstance(array.type, pa.MapType):
            # pyarrow aborts on a map with a null key, which a dictionary may hide.
            array = array.cast(pa.list_(array.type.field(0)))
        if not isinstance(array.type, pa.StructType):
            # A slice of lists still has the items of all the others. A copy does not.
            array = pa.concat_arrays([array])
        children = children_of(array)
        for position, cast in needed:
            children[position] = cast(children[position])
        return with_children(array, children)

    return cast_children if needed else None
