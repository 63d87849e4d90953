"""The types that a dict holds as their data, and not as their fields."""

from __future__ import annotations

from ..._core import Field


def is_plain_data(cls: object) -> bool:
    """Whether it is `Struct`, `ListValue` or `Value`."""
    return getattr(cls, "_stands_for", "") == "json"


def takes_none(field: Field) -> bool:
    """Whether None is a value of the field, and does not mean that it is unset."""
    return field.singular and is_plain_data(field.cls) and field.cls.__name__ == "Value"
