"""The values of a column that has no children, as those of a field.

Each function gives one value for each slot of its column, with None for a null.
"""

from __future__ import annotations

import datetime
import decimal
import re
import uuid
from functools import partial
from typing import Any

import pyarrow as pa

from .._core import INTEGER_RANGES, Error, Field, brief, member_named, stored_builder
from . import times
from .batches import Unfit, wrong_column
from .columns import TICKS, TYPES, is_binary
from .from_messages import each
from .metadata import SPARK_LEGACY, SPARK_NANOSECONDS
from .nesting import ENCODINGS, Array, decoded, value_type

TEXTS = pa.string(), pa.large_string(), pa.string_view()
# Stands for an enum's value that the schema lacks, where the caller wants those skipped.
SKIPPED: Any = object()

# Extension types that store something other than their values.
_OPAQUE = "pandas.period", "arrow.opaque", "arrow.parquet.variant"
_WHOLE = re.compile(r"(-?[0-9]{1,30})(?:\.0+)?")
_EPOCH = datetime.date(1970, 1, 1)
# From these days on, Spark's two calendars agree.
_FIRST_DATE, _FIRST_TIME = datetime.date(1582, 10, 15), datetime.date(1900, 1, 1)


def plain(array: Array) -> Array:
    """The array without encodings, which say nothing about its values."""
    if isinstance(array, pa.ExtensionArray):
        return plain(array.storage)
    return plain(decoded(array)) if isinstance(array.type, ENCODINGS) else array


def extension_name(array: Array) -> str | None:
    held = value_type(array.type)
    return held.extension_name if isinstance(held, pa.BaseExtensionType) else None


def as_meant(field: Field, array: Array, name: str) -> Array:
    """The storage of an extension type, as the values that it stands for."""
    if name in _OPAQUE:
        reason = f"is of the type {name}; cast the column to a plain one"
        raise Unfit(array.is_valid().to_pylist().index(True), reason)
    if name == "arrow.uuid" and field.kind == "string":
        texts = each(lambda data: str(uuid.UUID(bytes=data)), array.to_pylist())
        return pa.array(texts, pa.string())
    if name in (SPARK_NANOSECONDS, SPARK_LEGACY):
        _check_sparks(array, name == SPARK_LEGACY)
    return array.cast(pa.bool_()) if name == "arrow.bool8" else array


def _check_sparks(array: Array, is_legacy: bool) -> None:
    is_date = pa.types.is_date32(array.type)
    unit = getattr(array.type, "unit", "ms")
    first = _FIRST_DATE if is_date else _FIRST_TIME
    least = (first - _EPOCH).days * (1 if is_date else 86_400 * TICKS[unit])

    def check(count: int) -> None:
        # Spark has only microseconds, and 2**64 is no multiple of a thousand.
        if unit == "ns" and count % 1000:
            raise Error(
                "is a time of Spark's that overflowed as it was read; "
                'read its file with coerce_int96_timestamp_unit="us"'
            )
        if is_legacy and count < least:
            raise Error(
                f"is before {first} in the calendar of Spark 2; "
                "have Spark write it again with the rebase mode CORRECTED"
            )

    each(check, array.view(pa.int32() if is_date else pa.int64()).to_pylist())


def scalars(field: Field, array: Array, ignore_unknown: bool) -> list[Any]:
    held = array.type
    # A list or dict is kept as it is given, so an enum's numbers must become members here.
    if held == TYPES[field.kind] and field.kind != "enum":
        return list(array.to_pylist())
    if pa.types.is_nested(held) or pa.types.is_temporal(held):
        raise wrong_column(array, field.kind)
    values = array.to_pylist()
    if field.kind == "string" and is_binary(held):
        values = each(_text, values)
    elif field.kind in INTEGER_RANGES:
        values = _whole_numbers(values, held)
    if field.kind == "enum":
        return each(partial(enum_member, field, ignore_unknown), values)
    return each(field.convert, values)


def of_category(field: Field, is_utc: bool, text: str) -> Any:
    """Readers give the names of partition folders as categories of text."""
    if kind := times.time_kind(field):
        return stored_builder(field.cls)(**times.of_text(kind, text, is_utc))
    if field.kind == "bool" and text.lower() in ("true", "false"):
        return text.lower() == "true"
    if field.kind in INTEGER_RANGES and (whole := _WHOLE.fullmatch(text)):
        return field.convert(int(whole[1]))
    if field.kind in ("float", "double") and "_" not in text:
        try:
            number = float(text)
        except ValueError:
            pass
        else:
            return field.convert(number)
    raise Error(f"expected {field.kind}, got the text {brief(text)}")


def enum_member(field: Field, ignore_unknown: bool, value: Any) -> Any:
    if isinstance(value, str):
        if (member := member_named(field.cls, value)) is not None:
            return member
        if whole := _WHOLE.fullmatch(value):
            value = int(whole[1])
        elif ignore_unknown:
            return SKIPPED
        else:
            raise Error(f"{field.cls._full_name} has no member {brief(value)}")
    try:
        return field.convert(value)
    except Error:
        if ignore_unknown and type(value) is int and -(2**31) <= value < 2**31:
            return SKIPPED
        raise


def _text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise Error("is not valid UTF-8") from None


def _whole_numbers(values: list[Any], held: pa.DataType) -> list[Any]:
    """pandas holds integers as floats where some are missing, and sums are decimals."""
    if not (pa.types.is_floating(held) or pa.types.is_decimal(held)):
        return values
    exact = 2 ** {16: 11, 32: 24, 64: 53}.get(held.bit_width, 256)

    def convert(value: float | decimal.Decimal) -> int:
        if value != value or abs(value) == float("inf") or value != int(value):
            raise Error(f"{value} is not a whole number")
        if isinstance(value, float) and abs(value) >= exact:
            raise Error(f"{value} is too large for a float to have kept exactly")
        return int(value)

    return each(convert, values)
