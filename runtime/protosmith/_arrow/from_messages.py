"""Columns from decoded messages: the reference for what the native engine fills.

Each function takes one value for each slot of its column. None stands for an absent
field, and for any field of an absent message.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from .._core import Error, Key
from .._messages import check_duration, check_timestamp
from .batches import Unfit, encoded
from .columns import Column, wrapped

BILLION = 10**9


def members(columns: Sequence[Column], messages: list[Any]) -> list[pa.Array[Any]]:
    arrays = []
    for column in columns:
        attribute = column.field.attribute
        values = [None if m is None else getattr(m, attribute) for m in messages]
        try:
            arrays.append(_array(column, values))
        except Unfit as unfit:
            raise unfit.within_field(column.field) from None
    return arrays


def _array(column: Column, values: list[Any]) -> pa.Array[Any]:
    if column.form in ("list", "map"):
        return _lists(column, [value or () for value in values])
    if column.form == "struct":
        absent = pa.array([value is None for value in values], pa.bool_())
        return pa.StructArray.from_arrays(
            members(column.children, values),
            fields=list(column.arrow.type),
            mask=absent if column.arrow.nullable else None,
        )
    field = column.field
    if column.form == "wrapper":
        field = wrapped(field)
        values = each(lambda message: message.value, values)
    elif column.form != "scalar":
        values = each(_CONVERTERS[column.form], values)
    elif not column.arrow.nullable:
        values = [field.default if value is None else value for value in values]
    if not field.verified:
        each(_check_text, values)
    array: pa.Array[Any] = pa.array(values, column.arrow.type)
    return array


def _lists(column: Column, lists: list[Any]) -> pa.Array[Any]:
    offsets = list(itertools.accumulate(map(len, lists), initial=0))
    items, inner = list(itertools.chain.from_iterable(lists)), column.children[0]
    try:
        if column.form == "list":
            child = _array(inner, items)
        else:
            values = [
                value for entries in lists if entries for value in entries.values()
            ]
            pair = list(map(_array, inner.children, (items, values)))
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
        raise Unfit(len(converted), error._reason, *error._steps) from None
    return converted


def _check_text(value: object) -> None:
    if isinstance(value, str) and not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise Error("is not valid UTF-8, as an Arrow string must be") from None


def _nanoseconds(check: Callable[[int, int], None], limit: str) -> Callable[[Any], int]:
    advice = "add the path of its seconds to fields= for a struct of seconds and nanos"

    def convert(message: Any) -> int:
        total: int = message.seconds * BILLION + message.nanos
        try:
            if not -(2**63) <= total < 2**63:
                raise Error(f"{message.seconds} seconds is {limit}")
            check(message.seconds, message.nanos)
        except Error as error:
            raise Error(f"{error._reason} ({advice})") from None
        return total

    return convert


_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    "wire": encoded,
    "timestamp": _nanoseconds(check_timestamp, "outside Arrow's years, 1677 to 2262"),
    "duration": _nanoseconds(check_duration, "longer than Arrow's 292 years"),
}
