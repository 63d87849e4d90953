"""Finding the fields that convert, in a schema and in a message."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

from .._core import Error, Field, Key, Step, Table, table_of, within, within_field
from .user_type import Unhashable


def reaches(table: Table, test: Callable[[Field], bool]) -> bool:
    """Whether a field of the table, or of any below it, passes `test`."""
    if (key := (reaches, test)) not in table.derived:
        seen, queue, found = {table}, [table], False
        while queue and not found:
            fields = queue.pop().fields
            found = any(map(test, fields))
            below = {table_of(f.cls) for f in fields if f.kind == "message"} - seen
            seen |= below
            queue += below
        table.derived[key] = found
    return table.derived[key]  # type: ignore[no-any-return]


def _converts(field: Field) -> bool:
    return field.user_type is not None


def has_user_types(table: Table) -> bool:
    return reaches(table, _converts)


def first_refused(message: Any) -> Error | None:
    """An error for the first value that its type refuses. It quotes only the path."""
    table = table_of(type(message))
    if first_refused not in table.derived:
        table.derived[first_refused] = [
            field
            for field in table.fields
            if field.user_type
            or (field.kind == "message" and has_user_types(table_of(field.cls)))
        ]
    for field in table.derived[first_refused]:
        for steps, stored in _values(field, getattr(message, field.attribute)):
            if error := _refusal(field, stored):
                return within_field(within(error, *steps), field)
    return None


def _values(field: Field, value: Any) -> Iterable[tuple[tuple[Step, ...], Any]]:
    if field.repeated:
        return (((index,), item) for index, item in enumerate(value))
    if field.entry is not None:
        return (((Key(key),), item) for key, item in value.items())
    is_empty = field.user_type and field.user_type.empty_is_none and not value
    return () if value is None or is_empty else [((), value)]


def _refusal(field: Field, stored: Any) -> Error | None:
    if field.user_type is None:
        return first_refused(stored)
    try:
        field.user_type.read(stored)
    except Unhashable:
        raise
    except Error:
        return Error(f"is not a valid {field.user_type.title}")._quoting_nothing()
    return None
