"""The reference encoder. It also words the faults that the native engine finds."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from .. import _wire
from .._checks import wrong_container
from .._errors import EncodeError, Key, within
from .._limits import DEFAULT_DEPTH, MAX_SIZE, TOO_DEEP_TO_WRITE, TOO_LARGE, with_stack
from .._required import missing_required_error
from .._table import Field, Table, table_of
from . import scalars
from .scalars import with_length
from .storage import get_unknown, is_set

if TYPE_CHECKING:
    from .._message import Message


class _Options(NamedTuple):
    partial: bool
    deterministic: bool


class _Incomplete(Exception):
    """A required field is unset. The error lists them all, so it is made at the root."""


class _TooLarge(Exception):
    """The size limit is passed, which is no one field's fault."""


# A field, its tag, and the function that writes one scalar of it.
_Step = tuple[Field, bytes, Callable[[Any], bytes]]


def encode(message: Message, partial: bool, deterministic: bool, depth: int) -> bytes:
    table = table_of(type(message))
    options = _Options(partial, deterministic)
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


def field_records(message: Message, field: Field) -> bytes | memoryview:
    """The wire records that `encode` would write for one repeated field."""
    values = getattr(message, field.attribute)
    options = _Options(True, False)
    try:
        return bytes(with_stack(_field, _step(field), values, options, DEFAULT_DEPTH))
    except EncodeError as error:
        raise within(error, field.owner, field.name) from None
    except _TooLarge:
        refuse_size(table_of(type(message)))


def refuse_size(table: Table) -> NoReturn:
    raise within(EncodeError(TOO_LARGE), table.name) from None


def _step(field: Field) -> _Step:
    wire_type = _wire.LENGTH if field.packed else field.wire_type
    return field, _wire.tag(field.number, wire_type), scalars.writer(field)


def _plan(table: Table) -> list[_Step]:
    plan = table.derived[_plan] = [_step(field) for field in table.fields]
    return plan


def _message(table: Table, message: Message, options: _Options, depth: int) -> bytes:
    out = bytearray()
    for step in table.derived.get(_plan) or _plan(table):
        field = step[0]
        value = getattr(message, field.attribute)
        try:
            if value is None and field.has_presence:
                if field.required and not options.partial:
                    raise _Incomplete
            elif not field.singular or is_set(field, value := field.convert(value)):
                out += _field(step, value, options, depth)
        except EncodeError as error:
            raise within(error, field.name) from None
        _check_size(out)
    out += get_unknown(message)
    _check_size(out)
    return bytes(out)


def _check_size(out: bytearray) -> None:
    if len(out) > MAX_SIZE:
        raise _TooLarge


def _field(step: _Step, value: Any, options: _Options, depth: int) -> bytes | bytearray:
    field = step[0]
    if field.singular:
        return _record(step, value, options, depth)
    container: Any = list if field.repeated else dict
    if container is not type(value):
        raise wrong_container(field, value)
    if not value:
        return b""
    if field.repeated:
        return _list(step, value, options, depth)
    return _map(step, value, options, depth)


def _record(step: _Step, value: Any, options: _Options, depth: int) -> bytes:
    field, tag, write = step
    if field.kind != "message":
        return tag + write(value)
    if depth == 0:
        raise EncodeError(TOO_DEEP_TO_WRITE)
    body = _message(table_of(field.cls), value, options, depth - 1)
    if field.delimited:
        return tag + body + _wire.tag(field.number, _wire.END_GROUP)
    return tag + with_length(body)


def _list(
    step: _Step, values: list[Any], options: _Options, depth: int
) -> bytes | bytearray:
    field, tag, write = step
    out = bytearray()
    plain = []
    for index, value in enumerate(values[:]):
        try:
            if field.packed:
                plain.append(field.convert(value))
            else:
                out += _record(step, field.convert(value), options, depth)
        except EncodeError as error:
            raise within(error, index) from None
        _check_size(out)
    if not field.packed:
        return out
    if field.wire_type == _wire.VARINT:
        return tag + with_length(b"".join(map(write, plain)))
    return tag + with_length(scalars.pack_fixed(field.kind, plain))


def _map(
    step: _Step, items: dict[Any, Any], options: _Options, depth: int
) -> bytearray:
    field, tag, _ = step
    assert field.entry is not None
    if depth == 0:
        raise EncodeError(TOO_DEEP_TO_WRITE)
    key_step, value_step = field.entry.derived.get(_plan) or _plan(field.entry)
    entries = []
    size = 0
    for given, value in items.copy().items():
        try:
            key = key_step[0].convert(given)
            body = _record(key_step, key, options, depth - 1)
            body += _record(value_step, field.convert(value), options, depth - 1)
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
