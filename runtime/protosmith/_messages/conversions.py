"""The everyday values that a message field takes in place of a message.

Assignment, construction and `from_dict` all ask here, once a value is not a message.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from .. import _upward
from .._core import (
    EncodeError,
    EncodeTypeError,
    Field,
    Oneof,
    brief,
    is_any_message,
    suggestion,
    table_of,
    taken_whole,
    within,
    within_field,
    wrong_type,
)

_WRAPPERS = "protosmith.wkt.google.protobuf.wrappers_pb"


class Conversion(NamedTuple):
    """How one kind of value becomes a message."""

    # The public call that does the same, for errors to name.
    call: str
    # Takes the class, the value and the levels of dicts allowed. Raises EncodeError.
    make: Callable[[Any, Any, int], Any]
    # The class method that the native engine may call, or True if it fills the fields.
    shortcut: str | Literal[True] = True


def conversion_for(cls: Any, value: object) -> Conversion | None:
    """How `value`, which is not a `cls`, becomes one, if it can."""
    if cls._stands_for == "json":
        # These three take each other, and `Value` takes None as null.
        if is_any_message(value):
            return _FROM_PYTHON if _holds_json(value) else None
        return _FROM_PYTHON if value is not None or cls.__name__ == "Value" else None
    if value is None or is_any_message(value):
        return None
    if isinstance(value, Mapping):
        return _FROM_FIELDS
    if cls._stands_for:
        import datetime

        if isinstance(value, getattr(datetime, cls._stands_for)):
            return _FROM_TIME[cls._stands_for]
    return _FROM_BARE_VALUE if cls._declaration.cls.__module__ == _WRAPPERS else None


def _holds_json(message: object) -> bool:
    cls = getattr(type(message), "_message_class", type(message))
    return getattr(cls, "_stands_for", "") == "json"


def _from_fields(cls: Any, given: Mapping[Any, Any], depth: int) -> Any:
    """Keys are the schema's names, as in Google's constructors, or the attributes."""
    if depth == 0:
        raise EncodeError("nests dicts too deeply, or contains itself")
    table = table_of(cls)
    values: dict[str, Any] = {}
    for name, value in list(given.items()):
        if not isinstance(name, str):
            raise wrong_type("a field's name as a key", name)
        target = table.by_name.get(name) or table.by_public.get(name)
        if target is None:
            hint = suggestion(name, table.by_name)
            raise EncodeTypeError(f"{table.name} has no field {brief(name)}{hint}")
        if target.attribute in values or target.public in values:
            raise within(EncodeTypeError("is given twice"), target.name)
        key = target.attribute if _is_as_stored(target) else target.public
        if value is not None and isinstance(target, Field):
            try:
                if key != target.attribute:
                    key = target.attribute
                    value = _upward.user_types.stored_value(target, value)
                value = taken_whole(target, value, depth - 1)
            except EncodeError as error:
                raise within_field(error, target) from None
        values[key] = value
    try:
        return cls(**{name: v for name, v in values.items() if v is not None})
    except (TypeError, ValueError) as error:
        # Only a oneof can still be at fault: two members, or a bad pair.
        kind = EncodeTypeError if isinstance(error, TypeError) else EncodeError
        raise kind(str(error)) from None


def _is_as_stored(target: Field | Oneof) -> bool:
    if target.attribute == target.public:
        return True
    return _upward.user_types.takes_stored.get()


def _from_time(cls: Any, given: object, depth: int) -> Any:
    try:
        return getattr(cls, f"from_{cls._stands_for}")(given)
    except ValueError as error:
        raise EncodeError(str(error)) from None


def _from_bare_value(cls: Any, given: object, depth: int) -> Any:
    return cls(value=table_of(cls).fields[0].convert(given))


_FROM_FIELDS = Conversion(".from_dict(...)", _from_fields)
_FROM_BARE_VALUE = Conversion("(value=...)", _from_bare_value)
_FROM_PYTHON = Conversion(
    ".from_python(...)", lambda cls, given, _: cls._built(given), "from_python"
)
_FROM_TIME = {
    "datetime": Conversion(".from_datetime(...)", _from_time, "from_datetime"),
    "timedelta": Conversion(".from_timedelta(...)", _from_time, "from_timedelta"),
}
