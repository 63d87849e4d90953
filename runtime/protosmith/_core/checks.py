"""What may be assigned to a field, and the wording when something may not.

The native engine accepts the plainest values itself and calls here for all others.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NoReturn

from . import wire_format as wire
from .declarations import is_reloaded
from .enums import Enum, member_named, members_by_number
from .errors import (
    DecodeError,
    EncodeError,
    EncodeTypeError,
    Error,
    Key,
    Step,
    brief,
    suggestion,
    with_hint,
    within,
    within_field,
)
from .limits import DEFAULT_DEPTH

if TYPE_CHECKING:
    from .._upward import Field, Oneof, Table

INTEGER_RANGES = {
    **dict.fromkeys(("int32", "sint32", "sfixed32", "enum"), (-(2**31), 2**31 - 1)),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), (-(2**63), 2**63 - 1)),
    **dict.fromkeys(("uint32", "fixed32"), (0, 2**32 - 1)),
    **dict.fromkeys(("uint64", "fixed64"), (0, 2**64 - 1)),
}
# The least magnitude that rounds to infinity in 32 bits.
_FLOAT_OVERFLOW = float.fromhex("0x1.ffffffp127")

Converter = Callable[[Any], Any]


def converter(field: Field) -> Converter:
    """A function that returns one value in its plain form.

    It raises EncodeError without a path: callers know where the value stands.
    """
    if field.kind == "message":
        return _message_converter(field.cls)
    if field.kind == "enum":
        return _enum_converter(field.cls)
    if field.kind == "string" and not field.verified:
        return _unverified_string
    return _SCALAR_CONVERTERS[field.kind]


def wrong_type(expected: str, value: object, advice: str = "") -> EncodeError:
    found = "None" if value is None else type(value).__qualname__
    reason = f"expected {expected}, got {found}"
    if _is_googles(type(value)):
        reason += " from Google's protobuf; convert it with protosmith.pb2.from_pb2"
    elif hasattr(type(value), "_message_class"):
        reason += ", which is a view; its clone() is a message"
    elif found == expected:
        reason += f" from {type(value).__module__}, which is another class"
    return EncodeTypeError(reason + advice)._quoting_nothing()


def type_error(expected: str, value: object, advice: str = "") -> TypeError:
    """The same words for a function's argument, which is no fault of a message."""
    return TypeError(str(wrong_type(expected, value, advice)))


def _is_googles(cls: type) -> bool:
    # proto-plus keeps its methods on the metaclass.
    return hasattr(cls, "SerializeToString") or hasattr(type(cls), "pb")


def is_any_message(value: object) -> bool:
    """Whether it is a message or a view of ours, or a message of Google's."""
    cls = type(value)
    if cls.__module__ == "builtins":
        return False
    is_ours = hasattr(cls, "_declaration") or hasattr(cls, "_message_class")
    return is_ours or _is_googles(cls)


def _added_later(cls: type, value: object, call: str) -> EncodeError:
    """The error for what assigning a whole list or dict would have converted."""
    title = cls.__qualname__
    advice = f"; a list or dict does not convert what is put in it: use {title}{call}"
    return wrong_type(title, value, advice)


def _integer_converter(kind: str, expected: str = "int") -> Converter:
    low, high = INTEGER_RANGES[kind]

    def convert(value: Any) -> int:
        if type(value) is not int:
            try:
                value = int.__index__(operator.index(value))
            except TypeError:
                raise wrong_type(expected, value) from None
        if not low <= value <= high:
            raise EncodeError(f"{brief(value)} is out of range for {kind}")
        return value  # type: ignore[no-any-return]

    return convert


def _numpy_kind(value: object) -> object:
    return getattr(getattr(value, "dtype", None), "kind", "")


def _double(value: Any) -> float:
    if type(value) is float:
        return value
    if isinstance(value, float):
        return float.__float__(value)
    is_number = hasattr(type(value), "__float__") or hasattr(type(value), "__index__")
    # numpy's complex numbers have a __float__, which drops the imaginary part.
    if not is_number or isinstance(value, (str, bytes)) or _numpy_kind(value) == "c":
        raise wrong_type("float", value)
    try:
        return float(value)
    except TypeError:
        raise wrong_type("float", value) from None
    except OverflowError:
        raise EncodeError(f"{brief(value)} is out of range for a float") from None


def _float(value: Any) -> float:
    number = _double(value)
    if _FLOAT_OVERFLOW <= abs(number) < float("inf"):
        raise EncodeError(f"{number!r} is out of range for a 32-bit float")
    return number


def _bool(value: Any) -> bool:
    if type(value) is bool:
        return value
    # numpy's bool has no __index__.
    if _numpy_kind(value) == "b" and value.shape == ():
        return bool(value)
    try:
        number = operator.index(value)
    except TypeError:
        raise wrong_type("bool", value) from None
    if number not in (0, 1):
        raise EncodeError(f"{brief(number)} is out of range for bool")
    return number == 1


def _string(value: Any, errors: str = "strict") -> str:
    if type(value) is not str:
        if not isinstance(value, str):
            raise wrong_type("str", value)
        value = str.__str__(value)
    if not value.isascii():
        try:
            value.encode("utf-8", errors)
        except UnicodeEncodeError as error:
            reason = f"has a surrogate at index {error.start}, which UTF-8 cannot hold"
            raise EncodeError(reason) from None
    return value  # type: ignore[no-any-return]


def _unverified_string(value: Any) -> str:
    return _string(value, "surrogateescape")


def _bytes(value: Any) -> bytes:
    if type(value) is bytes:
        return value
    if not isinstance(value, (bytes, bytearray, memoryview)):
        raise wrong_type("bytes", value)
    return bytes(memoryview(value))


_SCALAR_CONVERTERS: dict[str, Converter] = {
    **{kind: _integer_converter(kind) for kind in INTEGER_RANGES},
    "double": _double,
    "float": _float,
    "bool": _bool,
    "string": _string,
    "bytes": _bytes,
}


def _enum_converter(cls: type[Enum]) -> Converter:
    to_number = _integer_converter("enum", cls.__qualname__)
    members = members_by_number(cls)

    def convert(value: Any) -> Enum:
        if type(value) is cls:
            return value
        if isinstance(value, Enum) and not is_reloaded(cls, type(value)):
            raise wrong_type(cls.__qualname__, value)
        if isinstance(value, str):
            raise _added_later(cls, value, "[name]")
        number = to_number(value)
        if number in members:
            return members[number]
        if cls._closed:
            raise EncodeError(f"{number} is not in the closed enum {cls._full_name}")
        return cls(number)

    return convert


def _message_converter(cls: Any) -> Converter:
    def convert(value: Any) -> Any:
        # Not isinstance, which believes a proxy's __class__.
        if type(value) is not cls and not issubclass(type(value), cls):
            raise _not_the_message(cls, value)
        return value

    return convert


def _not_the_message(cls: Any, value: object) -> EncodeError:
    if conversion := cls._conversion_for(value):
        return _added_later(cls, value, conversion.call)
    packs = cls._declaration.full_name == "google.protobuf.Any"
    advice = "; use Any.pack(...)" if packs and hasattr(value, "_declaration") else ""
    return wrong_type(cls.__qualname__, value, advice)


def wrong_container(field: Field, value: object) -> EncodeError:
    return wrong_type("a list" if field.repeated else "a dict", value)


def plain_elements(field: Field, values: list[Any]) -> list[Any]:
    """A new list of the elements in their plain forms."""
    plain: list[Any] = []
    try:
        plain.extend(map(field.convert, values))
    except EncodeError as error:
        # `extend` keeps what came before the bad element.
        raise within(error, len(plain)) from None
    return plain


def plain_or_same(field: Field, value: Any) -> Any:
    """An element for a copy. A bad one is left for `encode` to report."""
    try:
        return field.convert(value)
    except EncodeError:
        return value


def refuse(error: Error, *steps: Step) -> NoReturn:
    """Raise what an assignment does."""
    kind = TypeError if isinstance(error, TypeError) else ValueError
    # Only a user's converter is a cause.
    raise kind(str(within(error, *steps))) from error.__cause__


def checked(field: Field, value: Any) -> Any:
    """What to store when `value` is assigned to the field's attribute."""
    if field.singular:
        if value is None and field.has_presence:
            return None
        try:
            plain = field.convert(value)
        except EncodeError:
            pass
        else:
            return wire.round_float(plain) if field.kind == "float" else plain
    elif field.repeated and type(value) is not list and is_iterable(value):
        # Up here, since what the caller's iterator raises is not about this field.
        value = tuple(value)
    try:
        return taken_whole(field, value, DEFAULT_DEPTH)
    except EncodeError as error:
        refuse(within_field(error, field), field.owner)


def checked_element(field: Field, subscript: Any, value: Any) -> Any:
    """What to store in the field's list or dict, at an index or key."""
    try:
        return _taken(field, value, DEFAULT_DEPTH)
    except EncodeError as error:
        within(error, subscript if field.repeated else Key(subscript))
        refuse(within_field(error, field), field.owner)


def taken_whole(field: Field, value: Any, depth: int) -> Any:
    """A field's value, list or dict, with everyday values converted. Raises EncodeError."""
    if field.singular:
        return _taken(field, value, depth)
    return (_taken_list if field.repeated else _taken_dict)(field, value, depth)


def _taken(field: Field, value: Any, depth: int) -> Any:
    """One value in its plain form, from anything that an assignment takes."""
    cls = field.cls
    if field.kind == "message" and not issubclass(type(value), cls):
        if is_reloaded(cls, type(value)):
            return cls.decode(value.encode(partial=True))
        if conversion := cls._conversion_for(value):
            return conversion.make(cls, value, depth)
    elif field.kind == "enum" and isinstance(value, str):
        if (member := member_named(cls, value)) is None:
            hint = suggestion(value.upper(), cls.__members__)
            raise EncodeError(f"{cls._full_name} has no value {brief(value)}{hint}")
        return member
    return field.convert(value)


def is_iterable(value: Any) -> bool:
    """Whether a value is several elements, and not one that happens to have parts."""
    if isinstance(value, (str, bytes, bytearray, Mapping)):
        return False
    if is_any_message(value) and hasattr(value, "keys"):
        return False
    try:
        iter(value)
    except TypeError:
        return False
    return True


def _taken_list(field: Field, values: Any, depth: int) -> list[Any]:
    if type(values) not in (list, tuple):
        if not is_iterable(values):
            raise wrong_container(field, values)
        values = tuple(values)
    plain: list[Any] = []
    try:
        plain.extend(map(field.convert, values))
        return values if type(values) is list else plain
    except EncodeError:
        pass
    # `extend` kept what came before the first element that needs converting.
    for value in values[len(plain) :]:
        try:
            plain.append(_taken(field, value, depth))
        except EncodeError as error:
            raise within(error, len(plain)) from None
    return plain


def _taken_dict(field: Field, values: Any, depth: int) -> dict[Any, Any]:
    assert field.entry is not None
    if not isinstance(values, Mapping):
        raise wrong_container(field, values)
    convert_key, convert = field.entry.fields[0].convert, field.convert
    items = list(values.items())
    try:
        plain = {convert_key(key): convert(value) for key, value in items}
        return values if type(values) is dict else plain
    except EncodeError:
        plain = {}
    for key, value in items:
        try:
            plain_key = convert_key(key)
            plain[plain_key] = _taken(field, value, depth)
        except EncodeError as error:
            raise within(error, Key(key)) from None
    return plain


def checked_choice(oneof: Oneof, choice: Any) -> tuple[Field, Any]:
    """The member and value of a `("member", value)` pair assigned to a oneof."""
    where = f"{oneof.owner}.{oneof.name}"
    if not (isinstance(choice, tuple) and len(choice) == 2):
        refuse(wrong_type('a ("member", value) pair or None', choice), where)
    name, value = choice
    if not isinstance(name, str):
        refuse(wrong_type("a member's name", name), where)
    if name not in oneof.members:
        hint = suggestion(name, oneof.members)
        raise ValueError(f"{where} has no member {brief(name)}{hint}")
    if value is None:
        raise TypeError(f"{where}: member {name!r} needs a value, got None")
    return oneof.members[name], checked(oneof.members[name], value)


def refuse_class(cls: type) -> NoReturn:
    raise TypeError(f"{cls.__qualname__} is not a generated message class") from None


def no_such_field(table: Table, name: str, known: Iterable[str]) -> DecodeError:
    error = DecodeError(f"{table.name} has no field {brief(name)}")
    return with_hint(error, suggestion(name, known))


def checked_items(field: Field, items: dict[Any, Any]) -> list[tuple[Any, Any]]:
    """A map's keys and values in their plain forms."""
    assert field.entry is not None
    convert_key, convert = field.entry.fields[0].convert, field.convert
    plain = []
    for key, value in items.copy().items():
        try:
            plain.append((convert_key(key), convert(value)))
        except EncodeError as error:
            raise within(error, Key(key)) from None
    return plain
