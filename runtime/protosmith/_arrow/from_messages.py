"""Columns from decoded messages: the reference for what the native engine fills.

Each function takes one value for each slot of its column. None stands for an absent
field, and for any field of an absent message.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pyarrow as pa

from .._core import Error, Key
from .._messages import BILLION, check_duration, check_timestamp
from .batches import Unfit, encoded
from .columns import TICKS, Column, wrapped
from .members import extension_value

_LIMITS = {
    "timestamp": "outside Arrow's years, 1677 to 2262,",
    "duration": "longer than Arrow's 292 years",
}


def arrays_of(
    columns: Sequence[Column], messages: list[Any], depth: int
) -> list[pa.Array[Any]]:
    arrays = []
    for column in columns:
        attribute = column.field.attribute
        try:
            if column.extension:
                read = partial(extension_value, column.extension, depth=depth)
                values = each(read, messages)
            else:
                values = [
                    None if m is None else getattr(m, attribute) for m in messages
                ]
            arrays.append(_array(column, values, depth))
        except Unfit as unfit:
            raise unfit.within_field(column.field) from None
    return arrays


def _array(column: Column, values: list[Any], depth: int) -> pa.Array[Any]:
    if column.form in ("list", "map"):
        return _lists(column, [value or () for value in values], depth)
    if column.form == "struct":
        absent = pa.array([value is None for value in values], pa.bool_())
        return pa.StructArray.from_arrays(
            arrays_of(column.children, values, depth - 1),
            fields=list(column.arrow.type),
            mask=absent if column.has_nulls else None,
        )
    field = column.field
    if column.form == "wrapper":
        field = wrapped(field)
        values = each(lambda message: message.value, values)
    elif column.form == "wire":
        values = each(encoded, values)
    elif column.form != "scalar":
        values = each(partial(_ticks, column.form, column.arrow.type.unit), values)
    elif not column.has_nulls:
        values = [field.default if value is None else value for value in values]
    if not field.verified:
        each(_check_text, values)
    array: pa.Array[Any] = pa.array(values, column.arrow.type)
    return array


def _lists(column: Column, lists: list[Any], depth: int) -> pa.Array[Any]:
    offsets = list(itertools.accumulate(map(len, lists), initial=0))
    items, inner = list(itertools.chain.from_iterable(lists)), column.children[0]
    try:
        if column.form == "list":
            child = _array(inner, items, depth)
        else:
            values = [
                value for entries in lists if entries for value in entries.values()
            ]
            pair = list(map(_array, inner.children, (items, values), [depth - 1] * 2))
            child = pa.StructArray.from_arrays(pair, fields=list(inner.arrow.type))
    except Unfit as unfit:
        key = Key(items[unfit.index]) if column.form == "map" else None
        raise in_list(unfit, offsets, key) from None
    buffers: list[Any] = pa.array(offsets, pa.int32()).buffers()
    held = column.arrow.type
    return pa.Array.from_buffers(held, len(lists), buffers, children=[child])


def in_list(unfit: Unfit, offsets: Sequence[int], key: Key | None = None) -> Unfit:
    """Move from an item's index to that of its list."""
    item, unfit.index = unfit.index, bisect.bisect(offsets, unfit.index) - 1
    return unfit.within(key or item - offsets[unfit.index])


def each(convert: Callable[[Any], Any], values: Sequence[Any]) -> list[Any]:
    """Convert all values but None. One of our errors becomes Unfit."""
    converted: list[Any] = []
    try:
        for value in values:
            converted.append(None if value is None else convert(value))
    except Error as error:
        raise Unfit(
            len(converted), error._bare_reason(), *error._steps_from(0)
        ) from None
    return converted


def _check_text(value: object) -> None:
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise Error("is not valid UTF-8, as an Arrow string must be") from None


def _ticks(form: str, unit: str, message: Any) -> int:
    check = check_timestamp if form == "timestamp" else check_duration
    as_struct = (
        "add the path of its seconds to fields= (--select) "
        "for a struct of seconds and nanos"
    )
    try:
        check(message.seconds, message.nanos)
    except Error as error:
        raise Error(f"{error._bare_reason()}; {as_struct}") from None
    total: int = message.seconds * BILLION + message.nanos
    ticks, rest = divmod(total * TICKS[unit], BILLION)
    if not rest and -(2**63) <= ticks < 2**63:
        return ticks
    if rest:
        reason = f"its {message.nanos} nanoseconds are no whole number of {unit}"
    else:
        reason = f"{message.seconds} seconds is {_LIMITS[form]} in nanoseconds"
    for other in "us", "ns":
        ticks, rest = divmod(total * TICKS[other], BILLION)
        if not rest and -(2**63) <= ticks < 2**63:
            reason += f'; pass time_unit="{other}" (--time-unit {other})'
            raise Error(f"{reason}, or {as_struct}")
    raise Error(f"{reason}; {as_struct}")
