"""The reference decoder. It also words the faults that the native engine finds."""

from __future__ import annotations

import re
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

from ..._core import (
    DEFAULT_DEPTH,
    END_GROUP,
    LENGTH,
    START_GROUP,
    TOO_DEEP_TO_READ,
    VARINT,
    DecodeError,
    Field,
    Table,
    read_length,
    table_of,
    wire,
    with_stack,
)
from . import scalars
from .error_paths import Fault, Visit, count_earlier
from .journal import Journal
from .storage import add_unknown, blank, store, value_of

if TYPE_CHECKING:
    from ..._upward import Message

_M = TypeVar("_M", bound="Message")

_SCALAR, _PACKED, _MESSAGE, _MAP, _EXTENSION, _SET_ITEM = range(6)
_Plan = dict[int, tuple[int, Any, Any]]
_VARINTS = re.compile(rb"(?:[\x00-\x7f]++|[\x80-\xff]{1,9}+[\x00-\x7f])*+")


def decode(cls: type[_M], given: bytes | memoryview, depth: int) -> _M:
    data = bytes(given)

    def attempt() -> _M:
        message = blank(cls)
        _read(table, message, data, 0, len(data), depth)
        return message

    table = table_of(cls)
    try:
        return with_stack(attempt)
    except Fault as fault:
        fault.raise_error(table, data)


def merge(message: Message, data: bytes, depth: int) -> None:
    table = table_of(type(message))

    def attempt() -> None:
        # No other thread is to see changes that bad bytes would take back.
        _read(table, None, data, 0, len(data), depth)
        journal = Journal()
        journal.note_message(message)
        try:
            _read(table, message, data, 0, len(data), depth, journal=journal)
            _merge_live_values(journal, depth)
        except BaseException:
            journal.undo()
            raise

    try:
        with_stack(attempt)
    except Fault as fault:
        fault.raise_error(table, data)


def _merge_live_values(journal: Journal, depth: int) -> None:
    """Give live extensions what was just added to their records. The list grows meanwhile."""
    done: dict[int, int] = {}
    for records, start in journal.live:
        for holder, data in records.additions(start, done, depth):
            journal.note_message(holder)
            table = table_of(type(holder))
            _read(table, holder, data, 0, len(data), depth, journal=journal)


def load_field(message: Message, field: Field, records: bytes) -> None:
    """Replace a repeated field by the values in its wire records."""
    donor = decode(table_of(type(message)).cls, records, DEFAULT_DEPTH)
    store(message, field.slot, getattr(donor, field.slot))


def explain(
    given: bytes | memoryview,
    trail: list[Visit],
    depth: int,
    group: int,
    skipped: tuple[int, int, int],
) -> NoReturn:
    """Raise the error for a bad record, given the way to it, innermost first.

    If that is an unknown group, `skipped` is where the record at fault within it starts,
    and the tag and depth of the group that holds that. Otherwise the tag is 0.
    """
    data = bytes(given)
    table, record, end, _ = trail[0]
    inner, tag, inner_depth = skipped
    try:
        if tag:
            wire.skip_value(data, inner, end, tag, inner_depth)
        else:
            with_stack(_read, table, None, data, record, end, depth, group)
    except (DecodeError, Fault) as error:
        fault = error if isinstance(error, Fault) else Fault(error)
        fault.trail[-1:] = trail
        fault.raise_error(trail[-1][0], data)
    raise AssertionError("the engines disagree on whether these bytes are valid")


def _plan(table: Table) -> _Plan:
    """What to do for each tag that the message knows."""
    plan: _Plan = {}
    for field in table.fields:
        plan.update(_steps(field))
    for field in table.extensions.values():
        holder = Table("extension", [field])
        plan.update({key: (_EXTENSION, field, holder) for key in _steps(field)})
    if table.message_set:
        plan[1 << 3 | START_GROUP] = (_SET_ITEM, None, None)
    table.derived[_plan] = plan
    return plan


def _steps(field: Field) -> _Plan:
    key = field.number << 3 | field.wire_type
    if field.entry is not None:
        return {key: (_MAP, field, None)}
    if field.kind == "message":
        return {key: (_MESSAGE, field, None)}
    read = scalars.reader(field)
    steps = {key: (_SCALAR, field, read)}
    if field.packable:
        steps[field.number << 3 | LENGTH] = (_PACKED, field, read)
    return steps


def _read(
    table: Table,
    target: Any,
    data: bytes,
    pos: int,
    end: int,
    depth: int,
    group: int = 0,
    only_one: bool = False,
    journal: Journal | None = None,
) -> int:
    """Merge records into `target`, or just validate them if it is None.

    Stops at `end`, or after the tag that closes `group`, and returns that position.
    A `journal` is given for a target that was there before, and has been noted.
    """
    plan = table.derived.get(_plan) or _plan(table)
    start = record = pos
    try:
        while pos < end:
            record = pos
            step = plan.get(key := data[pos]) if data[pos] < 0x80 else None
            if step is None:
                key, pos = wire.read_tag(data, pos, end)
                step = plan.get(key)
            else:
                pos += 1
            if step is None:
                if key == group << 3 | END_GROUP:
                    return pos
                pos = wire.skip_value(data, pos, end, key, depth)
                _keep(target, data[record:pos])
                continue
            action, field, tool = step
            if action == _SCALAR:
                value, pos = tool(data, pos, end)
                if value is None:
                    _keep(target, data[record:pos])
                elif target is not None:
                    _put(target, field, value)
            elif action == _MESSAGE:
                pos = _read_message(field, target, data, pos, end, depth, journal)
            elif action == _PACKED:
                pos = _read_packed(field, tool, target, data, pos, end)
            elif action == _MAP:
                pos = _read_entry(field, target, data, record, pos, end, depth, journal)
            else:
                if action == _EXTENSION:
                    pos = _check_extension(tool, data, record, end, depth)
                else:
                    pos = _check_set_item(table, data, record, pos, end, depth)
                _keep(target, data[record:pos])
            if only_one:
                return pos
        if group:
            record = end
            raise wire.unclosed_group(group, end)
    except (DecodeError, Fault) as error:
        fault = error if isinstance(error, Fault) else Fault(error)
        fault.trail.append(
            (table, record, end, count_earlier(data, start, record, end))
        )
        raise fault from None
    return pos


def _keep(target: Any, record: bytes) -> None:
    if target is not None and type(target) is not SimpleNamespace:
        add_unknown(target, record)


def _put(target: Any, field: Field, value: Any) -> None:
    if field.repeated:
        getattr(target, field.slot).append(value)
    elif field.oneof is None:
        store(target, field.slot, value)
    else:
        store(target, field.oneof.slot, (field.name, value))


def _descend(depth: int, pos: int) -> int:
    if depth == 0:
        raise DecodeError(TOO_DEEP_TO_READ, offset=pos)
    return depth - 1


def _read_message(
    field: Field,
    target: Any,
    data: bytes,
    pos: int,
    end: int,
    depth: int,
    journal: Journal | None,
) -> int:
    if not field.delimited:
        pos, end = read_length(data, pos, end)
    depth = _descend(depth, pos)
    child = None
    if target is not None:
        child = None if field.repeated else value_of(target, field)
        if child is None:
            _put(target, field, child := blank(field.cls))
            journal = None
        elif journal:
            journal.note_message(child)
    group = field.number if field.delimited else 0
    return _read(
        table_of(field.cls), child, data, pos, end, depth, group, False, journal
    )


def _read_packed(
    field: Field, read: scalars.Reader, target: Any, data: bytes, pos: int, end: int
) -> int:
    pos, end = read_length(data, pos, end)
    values = [] if target is None else getattr(target, field.slot)
    if field.wire_type != VARINT:
        values.extend(scalars.unpack_fixed(field.kind, data, pos, end))
        return end
    if target is None and (sound := _VARINTS.match(data, pos, end)):
        pos = sound.end()
    while pos < end:
        value, after = read(data, pos, end)
        if value is None:
            _keep(target, wire.tag(field.number, VARINT) + data[pos:after])
        else:
            values.append(value)
        pos = after
    return end


def _read_entry(
    field: Field,
    target: Any,
    data: bytes,
    record: int,
    pos: int,
    end: int,
    depth: int,
    journal: Journal | None,
) -> int:
    assert field.entry is not None
    pos, end = read_length(data, pos, end)
    key_field, value_field = field.entry.fields
    entry = SimpleNamespace(key=key_field.default, value=value_field.default)
    depth = _descend(depth, pos)
    _read(field.entry, None if target is None else entry, data, pos, end, depth)
    if target is None:
        return end
    if field.closed and _has_stray(value_field, data, pos, end):
        _keep(target, data[record:end])
    else:
        value = blank(field.cls) if entry.value is None else entry.value
        items = getattr(target, field.slot)
        if journal:
            journal.note_entry(items, entry.key)
        items[entry.key] = value
    return end


def _has_stray(field: Field, data: bytes, pos: int, end: int) -> bool:
    """Whether an entry gives its closed enum a number that is not declared."""
    read = scalars.reader(field)
    return any(
        read(data, record.value_start, record.end)[0] is None
        for record in wire.records(data, pos, end)
        if record[:2] == (field.number, VARINT)
    )


def _check_extension(
    holder: Table, data: bytes, record: int, end: int, depth: int
) -> int:
    try:
        return _read(holder, None, data, record, end, depth, only_one=True)
    except Fault as fault:
        # The extended message names this record itself.
        fault.trail.pop()
        raise


def _check_set_item(
    table: Table, data: bytes, record: int, pos: int, end: int, depth: int
) -> int:
    stop = wire.skip_value(data, pos, end, 1 << 3 | START_GROUP, depth)
    item = wire.message_set_item(data, wire.Record(1, START_GROUP, record, pos, stop))
    if item is not None and item[0] in table.extensions:
        field = table.extensions[item[0]]
        pos, end = wire.content(data, item[1])
        _read(table_of(field.cls), None, data, pos, end, depth - 1)
    return stop
