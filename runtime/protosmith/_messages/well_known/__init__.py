"""The methods that the generated classes of the well-known types inherit."""

from .methods import (
    AnyMethods,
    DurationMethods,
    FieldMaskMethods,
    ListValueMethods,
    StructMethods,
    TimestampMethods,
    ValueMethods,
)
from .time_ranges import check_duration, check_timestamp

__all__ = [
    "AnyMethods",
    "DurationMethods",
    "FieldMaskMethods",
    "ListValueMethods",
    "StructMethods",
    "TimestampMethods",
    "ValueMethods",
    "check_duration",
    "check_timestamp",
]
