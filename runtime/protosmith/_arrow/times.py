"""Times, dates and durations, from the columns and Python objects that other tools make."""

from __future__ import annotations

import datetime
import re
import struct
import sys
from collections.abc import Callable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from .._core import Error, Field, brief, stored_builder, table_of
from .._messages import BILLION, check_duration, check_timestamp
from .batches import wrong_column
from .columns import TICKS
from .from_messages import each
from .nesting import Array

_KINDS = {
    "google.protobuf.Timestamp": "timestamp",
    "google.protobuf.Duration": "duration",
    "google.type.Date": "date",
    "google.type.TimeOfDay": "time",
}
_DAY = 86_400 * BILLION
_EPOCH = datetime.datetime(1970, 1, 1)
# DuckDB writes durations so, and pyarrow reads them as plain bytes.
_PARQUET_INTERVAL = struct.Struct("<3I")
_BELOW_MICROSECONDS = re.compile(r"[.,]\d{6}(\d+)")
_NO_UNIT = (
    ", which has no unit; cast it to a {} type. Times inside structs and maps keep "
    "theirs in pandas only with types_mapper=pandas.ArrowDtype"
)

# A message's fields by name.
Parts = dict[str, int]


def time_kind(field: Field) -> str | None:
    is_message = field.kind == "message"
    return _KINDS.get(table_of(field.cls).full_name) if is_message else None


def of_column(kind: str, cls: type[Any], array: Array) -> list[Any]:
    parts, build = _PARTS[kind], stored_builder(cls)
    return each(lambda total: build(**parts(total)), _nanoseconds(kind, array))


def of_object(kind: str, value: Any) -> Parts | None:
    """None for an object that is not such a time. pyarrow's own way cuts nanoseconds."""
    if _is_numpys(value):
        value = _as_pandas(value)
    if kind == "duration" and isinstance(value, datetime.timedelta):
        return _duration(_length(value) + getattr(value, "nanoseconds", 0))
    if kind == "time" and isinstance(value, datetime.time):
        if value.tzinfo is not None:
            raise Error("has a time zone, which a TimeOfDay cannot hold")
        return _time(_on_the_clock(datetime.datetime.combine(_EPOCH, value)))
    if kind in ("timestamp", "date") and isinstance(value, datetime.date):
        return _of_moment(kind, value, getattr(value, "nanosecond", 0))
    return None


def of_text(kind: str, text: str, is_utc: bool) -> Parts:
    """ISO 8601. `is_utc` is whether a time with no zone is known to be in UTC."""
    digits = "".join(_BELOW_MICROSECONDS.findall(text)).rstrip("0")
    try:
        value = datetime.datetime.fromisoformat(text)
    except ValueError:
        value = None
    # Digits alone could be a count of some unit.
    is_dashed = text[4:5] == "-"
    if not (value and is_dashed and kind in ("timestamp", "date")) or digits[3:]:
        raise Error(f"expected a {kind}, got the text {brief(text)}")
    if kind == "timestamp" and ":" in text and not (is_utc or value.tzinfo):
        raise Error(
            f"{brief(text)} is in the zone of Spark's session, which is unknown"
        )
    return _of_moment(kind, value, int(digits.ljust(3, "0")))


def _is_numpys(value: object) -> bool:
    numpy = sys.modules.get("numpy")
    return numpy is not None and isinstance(
        value, (numpy.datetime64, numpy.timedelta64)
    )


def _as_pandas(value: Any) -> Any:
    """Of numpy's time, the object that keeps all of it."""
    plain = value.item()
    if not isinstance(plain, int):
        return plain
    if not value.dtype.name.endswith("[ns]"):
        raise Error(f"{value!r} has no exact time or length")
    import pandas as pd

    return (pd.Timestamp if value.dtype.kind == "M" else pd.Timedelta)(value)


def _length(value: datetime.timedelta) -> int:
    return ((value.days * 86_400 + value.seconds) * 10**6 + value.microseconds) * 1000


def _on_the_clock(value: datetime.date) -> int:
    """Nanoseconds from 1970 in its own zone, to the microsecond."""
    if not isinstance(value, datetime.datetime):
        return (value.toordinal() - _EPOCH.toordinal()) * _DAY
    try:
        plain = datetime.datetime(value.year, value.month, value.day)
    except ValueError:
        raise Error("is outside the years 1 to 9999") from None
    seconds = value.hour * 3600 + value.minute * 60 + value.second
    return _length(plain - _EPOCH) + seconds * BILLION + value.microsecond * 1000


def _of_moment(kind: str, value: datetime.date, nanoseconds: int) -> Parts:
    total = _on_the_clock(value) + nanoseconds
    if kind == "timestamp" and isinstance(value, datetime.datetime):
        total -= _length(value.utcoffset() or datetime.timedelta())
    return _PARTS[kind](total)


def _nanoseconds(kind: str, array: Array) -> list[Any]:
    """From 1970, or for a time of day from midnight."""
    held = array.type
    if kind in ("timestamp", "date") and pa.types.is_date(held):
        return _counted(array, _DAY if held.bit_width == 32 else 10**6)
    if kind == "date" and pa.types.is_timestamp(held):
        # pandas holds dates so. The day is that of the column's zone.
        return _nanoseconds("timestamp", _local(array))
    if kind != "date" and getattr(pa.types, f"is_{kind}")(held):
        return _counted(array, BILLION // TICKS[held.unit])
    if kind == "duration" and pa.types.is_interval(held):
        return each(_interval, array.to_pylist())
    if kind == "duration" and held == pa.binary(_PARQUET_INTERVAL.size):
        return each(_parquet_interval, array.to_pylist())
    is_number = pa.types.is_integer(held) or pa.types.is_floating(held)
    raise wrong_column(array, f"a {kind}", _NO_UNIT.format(kind) if is_number else "")


def _local(array: Array) -> Array:
    if array.type.tz in (None, "UTC"):
        return array
    return pc.call_function("local_timestamp", [array])


def _counted(array: Array, unit: int) -> list[Any]:
    counts = array.view(pa.int32() if array.type.bit_width == 32 else pa.int64())
    return [count and count * unit for count in counts.to_pylist()]


def _interval(value: tuple[int, int, int]) -> int:
    months, days, nanoseconds = value
    if months:
        raise Error("counts months, which have no fixed length")
    return days * _DAY + nanoseconds


def _parquet_interval(data: bytes) -> int:
    months, days, milliseconds = _PARQUET_INTERVAL.unpack(data)
    return _interval((months, days, milliseconds * 10**6))


def _timestamp(total: int) -> Parts:
    seconds, nanos = divmod(total, BILLION)
    check_timestamp(seconds, nanos)
    return {"seconds": seconds, "nanos": nanos}


def _duration(total: int) -> Parts:
    seconds, nanos = divmod(abs(total), BILLION)
    if total < 0:
        seconds, nanos = -seconds, -nanos
    check_duration(seconds, nanos)
    return {"seconds": seconds, "nanos": nanos}


def _date(total: int) -> Parts:
    if total % _DAY:
        raise Error("has a time of day, which a Date cannot hold")
    day = _EPOCH + datetime.timedelta(seconds=_timestamp(total)["seconds"])
    return {"year": day.year, "month": day.month, "day": day.day}


def _time(total: int) -> Parts:
    # SQL and TimeOfDay both allow 24:00:00.
    if not 0 <= total <= _DAY:
        raise Error("is not a time of day")
    seconds, nanos = divmod(total, BILLION)
    minutes, seconds = divmod(seconds, 60)
    hours, minutes = divmod(minutes, 60)
    return {"hours": hours, "minutes": minutes, "seconds": seconds, "nanos": nanos}


_PARTS: dict[str, Callable[[int], Parts]] = {
    "timestamp": _timestamp,
    "duration": _duration,
    "date": _date,
    "time": _time,
}
