"""`Struct`, `ListValue` and `Value` to and from plain Python values."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ... import _upward
from ..._core import (
    DEPTH_CEILING,
    TOO_DEEP_TO_WALK,
    EncodeError,
    Key,
    brief,
    checked_items,
    from_root,
    plain_elements,
    table_of,
    with_stack,
    within,
    wrong_type,
)
from ..._engine import native
from ..message import Message, as_instance
from ..wrappers import unwrapped
from .containers import held_by

_CONTAINERS = frozenset({dict, list, tuple})
# A double holds every integer up to this size.
_EXACT = 2**53
# C is offered the parts of what it declined, but not all the way down: that is quadratic.
_LAST_OFFER = DEPTH_CEILING - 12


def from_python(cls: Any, given: Any) -> Any:
    try:
        return built(cls, given)
    except EncodeError as error:
        kind = TypeError if isinstance(error, TypeError) else ValueError
        raise kind(str(within(error, table_of(cls).name))) from None


def built(cls: Any, given: Any) -> Any:
    """`from_python` for callers that know where the value stands. Raises EncodeError."""
    if type(given) not in _CONTAINERS:
        if (value := plain_scalar(given)) is not None and type(value) is cls:
            return value
    elif native:
        if (message := native.from_plain_data(cls, given, DEPTH_CEILING)) is not None:
            return message
    build = {
        _upward.wkt.Struct: _struct,
        _upward.wkt.ListValue: _list,
        _upward.wkt.Value: _value,
    }[table_of(cls).cls]
    plain = with_stack(_native, given, DEPTH_CEILING)
    return as_instance(cls, with_stack(build, plain, DEPTH_CEILING))


def plain_scalar(given: Any) -> _upward.wkt.Value | None:
    """The `Value` of a scalar that plainly has one. None leaves it to the full rules."""
    kind = type(given)
    if kind is str:
        is_plain = given.isascii() or given.isprintable()
        return _upward.wkt.Value(string_value=given) if is_plain else None
    if kind is float or (kind is int and -_EXACT <= given <= _EXACT):
        return _upward.wkt.Value(number_value=float(given))
    if kind is bool:
        return _upward.wkt.Value(bool_value=given)
    if given is None:
        return _upward.wkt.Value(null_value=0)  # type: ignore[arg-type]
    return None


def to_python(message: Any) -> Any:
    if native and (plain := native.to_plain_data(message)) is not None:
        return plain
    return from_root(message, lambda: _plain(message, DEPTH_CEILING))


def _check_depth(depth: int) -> None:
    if depth < 0:
        raise EncodeError(TOO_DEEP_TO_WALK)


def _native(given: Any, depth: int) -> Any:
    """Numpy's values, these three messages and their views, as Python's own values."""
    if type(given) in _CONTAINERS:
        return given
    given = unwrapped(given)
    if isinstance(
        given, (_upward.wkt.Struct, _upward.wkt.ListValue, _upward.wkt.Value)
    ):
        return _plain(given, depth)
    return given.tolist() if hasattr(given, "dtype") else given


def _is_list(given: Any) -> bool:
    is_text = isinstance(given, (str, bytes, bytearray, memoryview))
    return isinstance(given, Sequence) and not is_text


def _struct(given: Any, depth: int) -> _upward.wkt.Struct:
    if not isinstance(given, Mapping):
        raise wrong_type("a dict", given)
    convert_key = table_of(_upward.wkt.Value).by_name["string_value"].convert
    fields = {}
    for key, value in given.items():
        try:
            fields[convert_key(key)] = _value(value, depth - 2)
        except EncodeError as error:
            raise within(error, Key(key)) from None
    return _upward.wkt.Struct(fields=fields)


def _list(given: Any, depth: int) -> _upward.wkt.ListValue:
    if not _is_list(given):
        raise wrong_type("a list", given)
    values: list[_upward.wkt.Value] = []
    for value in given:
        try:
            values.append(_value(value, depth - 1))
        except EncodeError as error:
            raise within(error, len(values)) from None
    return _upward.wkt.ListValue(values=values)


def _value(given: Any, depth: int) -> _upward.wkt.Value:
    _check_depth(depth)
    if (value := plain_scalar(given)) is not None:
        return value
    given = _native(given, depth)
    if (value := plain_scalar(given)) is not None:
        return value
    if native and depth >= _LAST_OFFER and type(given) in _CONTAINERS:
        if (
            value := native.from_plain_data(_upward.wkt.Value, given, depth)
        ) is not None:
            return value
    if isinstance(given, Mapping):
        return _upward.wkt.Value(struct_value=_struct(given, depth - 1))
    if _is_list(given):
        return _upward.wkt.Value(list_value=_list(given, depth - 1))
    members = table_of(_upward.wkt.Value).by_name
    if isinstance(given, str):
        return _upward.wkt.Value(string_value=members["string_value"].convert(given))
    if not isinstance(given, (int, float)):
        raise wrong_type("None, bool, a number, str, a list or a dict", given)
    number = members["number_value"].convert(given)
    if isinstance(given, int) and number != given:
        raise EncodeError(f"a double cannot hold {brief(given)} exactly; use a string")
    return _upward.wkt.Value(number_value=number)


def _plain(message: Message, depth: int) -> Any:
    _check_depth(depth)
    if isinstance(message, _upward.wkt.Value):
        held = held_by(message)
        return _plain(held, depth - 1) if isinstance(held, Message) else held
    field = table_of(type(message)).fields[0]
    content = getattr(message, field.attribute)
    if field.repeated:
        return [_plain(value, depth - 1) for value in plain_elements(field, content)]
    return {k: _plain(value, depth - 2) for k, value in checked_items(field, content)}
