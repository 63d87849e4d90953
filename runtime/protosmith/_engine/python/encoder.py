"""The reference encoder. It also words the faults that the native engine finds."""

from __future__ import annotations

from contextlib import suppress
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from ..._core import (
    DEFAULT_DEPTH,
    DEPTH_CEILING,
    MAX_SIZE,
    TOO_DEEP_TO_WRITE,
    TOO_LARGE,
    EncodeError,
    Field,
    Key,
    Table,
    plain_elements,
    table_of,
    wire,
    with_stack,
    within,
    within_field,
    wrong_container,
)
from ..live_extensions import LiveRecords, LiveValue
from ..required_fields import has_complete_extensions, missing_required_error
from . import scalars
from .scalars import with_length
from .storage import occupied

if TYPE_CHECKING:
    from ..._upward import Message


class _Options(NamedTuple):
    partial: bool
    deterministic: bool
    # How far the ceiling lies beyond `max_depth`.
    spare_depth: int


class _Incomplete(Exception):
    """A required field is unset. The error lists them all, so it is made at the root."""


class _TooLarge(Exception):
    """The size limit is passed, which is no one field's fault."""


# A field, its tag, and for scalars the writer of one record, or of one packed value.
_Step = tuple[Field, bytes, scalars.Writer]


def encode(message: Message, partial: bool, deterministic: bool, depth: int) -> bytes:
    table = table_of(type(message))
    options = _Options(partial, deterministic, DEPTH_CEILING - depth)
    try:
        return with_stack(_message, table, message, options, depth)
    except EncodeError as error:
        raise within(error, table.name).with_traceback(None) from None
    except _TooLarge:
        refuse_size(table)
    except _Incomplete:
        pass
    # Any other fault comes first, and would make the search unsafe.
    encode(message, True, deterministic, depth)
    raise missing_required_error(message)


def encode_in_parts(message: Message, *options: Any) -> list[bytes | memoryview]:
    """What `encode` returns, as buffers that need not copy large values."""
    return [encode(message, *options)]


def encoded_size(message: Message, *options: Any) -> int:
    return len(encode(message, *options))


def field_records(message: Message, field: Field) -> bytes | memoryview:
    """The wire records that `encode` would write for one repeated field."""
    values = getattr(message, field.slot)
    options = _Options(True, False, DEPTH_CEILING - DEFAULT_DEPTH)
    if not values:
        return b""
    try:
        return bytes(with_stack(_list, _step(field), values, options, DEFAULT_DEPTH))
    except EncodeError as error:
        raise within(within_field(error, field), field.owner) from None
    except _TooLarge:
        refuse_size(table_of(type(message)))


def refuse_size(table: Table) -> NoReturn:
    raise within(EncodeError(TOO_LARGE), table.name) from None


def _step(field: Field) -> _Step:
    if field.packed:
        return field, wire.tag(field.number, wire.LENGTH), scalars.writer(field)
    tag = wire.tag(field.number, field.wire_type)
    return field, tag, scalars.record_writer(field, tag)


def _plan(table: Table) -> dict[Field, _Step]:
    plan = table.derived[_plan] = {field: _step(field) for field in table.fields}
    return plan


def _message(table: Table, message: Any, options: _Options, depth: int) -> bytes:
    if table.required and not options.partial:
        for field in table.required:
            if getattr(message, field.slot) is None:
                raise _Incomplete
    plan = table.derived.get(_plan) or _plan(table)
    out = bytearray()
    for field, value in occupied(table, message):
        try:
            if not field.singular:
                out += _container(plan[field], value, options, depth)
            elif field.kind == "message":
                out += _record(plan[field], value, options, depth)
            else:
                out += plan[field][2](value)
        except EncodeError as error:
            raise within_field(error, field) from None
    if type(unknown := message._unknown) is LiveRecords:
        out += _live_records(unknown, options, depth)
    elif unknown:
        out += unknown
    if unknown is not None and table.extension_ranges and not options.partial:
        if not has_complete_extensions(message):
            raise _Incomplete
    if len(out) > MAX_SIZE:
        raise _TooLarge
    return bytes(out)


def _live_records(records: LiveRecords, options: _Options, depth: int) -> bytes:
    values, encodings = records.listed(), []
    # Required fields are checked apart, since a default that is unedited is not written.
    options = options._replace(partial=True)
    for value in values:
        encodings.append(_holder(records, value, options, depth))
    return records.spliced(values, encodings, options.deterministic)


def _holder(
    records: LiveRecords, value: LiveValue, options: _Options, depth: int
) -> bytes:
    table = table_of(type(value.holder))
    try:
        return _message(table, value.holder, options, depth)
    except EncodeError as error:
        if not options.spare_depth or error._is_in_edit or value.is_given:
            raise
        failure = error
    # Unedited, it goes out as the bytes that it came from, whatever their depth.
    with suppress(EncodeError):
        retry = options._replace(spare_depth=0)
        encoding = _message(table, value.holder, retry, depth + options.spare_depth)
        if not value.shows_edit(encoding, records.stored(value), options.deterministic):
            return encoding
    failure._is_in_edit = True
    raise failure


def _container(
    step: _Step, value: Any, options: _Options, depth: int
) -> bytes | bytearray:
    field = step[0]
    expected: Any = list if field.repeated else dict
    if expected is not type(value):
        raise wrong_container(field, value)
    return (_list if field.repeated else _map)(step, value, options, depth)


def _record(step: _Step, value: Any, options: _Options, depth: int) -> bytes:
    field, tag, write = step
    if field.kind != "message":
        return write(value)
    # Calls are most of the cost, so the usual child is taken without any.
    cls = field.cls
    if type(value) is not cls:
        value = field.convert(value)
    if depth == 0:
        raise EncodeError(TOO_DEEP_TO_WRITE)
    body = _message(cls._declaration.table or table_of(cls), value, options, depth - 1)
    if field.delimited:
        return tag + body + wire.tag(field.number, wire.END_GROUP)
    return tag + wire.varint(len(body)) + body


def _list(
    step: _Step, values: list[Any], options: _Options, depth: int
) -> bytes | bytearray:
    field, tag, write = step
    if field.packed:
        plain = plain_elements(field, values)
        if field.wire_type == wire.VARINT:
            return tag + with_length(b"".join(map(write, plain)))
        return tag + with_length(scalars.pack_fixed(field.kind, plain))
    out = bytearray()
    for index, value in enumerate(values[:]):
        try:
            out += _record(step, value, options, depth)
        except EncodeError as error:
            raise within(error, index) from None
        if len(out) > MAX_SIZE:
            raise _TooLarge
    return out


def _map(
    step: _Step, items: dict[Any, Any], options: _Options, depth: int
) -> bytearray:
    field, tag, _ = step
    assert field.entry is not None
    if depth == 0:
        raise EncodeError(TOO_DEEP_TO_WRITE)
    key_step, value_step = (
        field.entry.derived.get(_plan) or _plan(field.entry)
    ).values()
    entries = []
    size = 0
    for given, value in items.copy().items():
        try:
            key = key_step[0].convert(given)
            body = _record(key_step, key, options, depth - 1)
            body += _record(value_step, value, options, depth - 1)
        except EncodeError as error:
            raise within(error, Key(given)) from None
        if (size := size + len(body)) > MAX_SIZE:
            raise _TooLarge
        entries.append((key, tag + with_length(body)))
    if options.deterministic:
        entries.sort(key=lambda entry: _key_order(entry[0]))
    return bytearray().join([record for _, record in entries])


def _key_order(key: Any) -> Any:
    return key.encode("utf-8", "surrogateescape") if isinstance(key, str) else key
