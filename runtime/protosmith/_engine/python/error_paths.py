"""From a bad record's position to a DecodeError with its field path."""

from __future__ import annotations

from typing import NoReturn

from ..._core import (
    DEPTH_CEILING,
    DecodeError,
    Field,
    Key,
    Step,
    Table,
    wire,
    within,
)
from . import scalars

# One message on the way to a fault: its table, where the bad record starts, where the
# message ends, and how many earlier records have the same tag.
Visit = tuple[Table, int, int, int]


class Fault(Exception):
    """A DecodeError on its way out, collecting visits from the innermost message."""

    def __init__(self, error: DecodeError) -> None:
        self.error = error
        self.trail: list[Visit] = []

    def raise_error(self, root: Table, data: bytes) -> NoReturn:
        for visit in self.trail:
            field, steps = _steps(data, *visit)
            within(self.error, *steps)
            if field is not None and field.redacted:
                self.error._hide_keys()
        within(self.error, root.name)
        try:
            raise self.error.with_traceback(None)
        finally:
            # Dask pickles an error's context too, and this one leads back to the error.
            self.error.__context__ = None
            del self.error


def _tag_at(data: bytes, record: int, end: int) -> tuple[int, int]:
    try:
        return wire.read_tag(data, record, end)
    except DecodeError:
        return 0, record


def count_earlier(data: bytes, start: int, record: int, end: int) -> int:
    wanted = _tag_at(data, record, end)[0]
    count = 0
    while start < record:
        key, start = wire.read_tag(data, start, record)
        start = wire.skip_value(data, start, record, key, DEPTH_CEILING)
        count += key == wanted
    return count


def _steps(
    data: bytes, table: Table, record: int, end: int, index: int
) -> tuple[Field | None, list[Step]]:
    """The field of a bad record, if it has one, and the steps into that."""
    key, pos = _tag_at(data, record, end)
    if table.message_set and key == 1 << 3 | wire.START_GROUP:
        field = _item_field(table, data, record, end)
        return field, [field.name] if field else []
    field = table.by_number.get(key >> 3) or table.extensions.get(key >> 3)
    if field is None or (table.cls is None and field.number == 2):
        return None, []
    return field, _steps_into(field, key, index, data, pos, end)


def _steps_into(
    field: Field, key: int, index: int, data: bytes, pos: int, end: int
) -> list[Step]:
    if key & 7 != field.wire_type:
        return [field.name] if field.packable and key & 7 == wire.LENGTH else []
    if field.entry is not None:
        return [field.name, *_entry_key(field.entry, data, pos, end)]
    return [field.name, index] if field.repeated else [field.name]


def _item_field(table: Table, data: bytes, record: int, end: int) -> Field | None:
    """The extension that a MessageSet item holds, if the item itself is whole."""
    try:
        item = wire.message_set_item(data, next(wire.records(data, record, end)))
    except DecodeError:
        return None
    return table.extensions.get(item[0]) if item else None


def _entry_key(entry: Table, data: bytes, pos: int, end: int) -> list[Step]:
    """The key of a damaged entry, if it leads the entry and is itself whole."""
    field = entry.fields[0]
    try:
        pos, end = wire.read_length(data, pos, end)
        key, pos = wire.read_tag(data, pos, end)
        if key == 1 << 3 | field.wire_type:
            return [Key(scalars.reader(field)(data, pos, end)[0])]
    except DecodeError:
        pass
    return []
