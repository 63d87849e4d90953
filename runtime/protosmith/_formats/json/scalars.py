"""Scalars to and from the objects that stand for JSON values."""

from __future__ import annotations

import binascii
import itertools
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

from ..._core import (
    INTEGER_RANGES,
    DecodeError,
    EncodeError,
    Field,
    brief,
    shortest_float,
    wire,
)
from ..reading import converted

_NUMBER = re.compile(r"(-?)([0-9]++)(?:\.([0-9]++))?(?:[eE]([+-]?)([0-9]++))?")
_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_URL_SAFE = bytes.maketrans(b"-_", b"+/")
_MOST_DIGITS = 20


class Number(str):
    """A number as the JSON text spells it. Only its field knows how to read it exactly."""

    __slots__ = ()


class RepeatedKey:
    """Stands for a JSON object that gives one key twice."""

    def __init__(self, key: str) -> None:
        self.key = key


def repeated_key(keys: list[str]) -> RepeatedKey:
    """For an object with these keys, which are not all different."""
    differs = map(operator.ne, keys, [*dict.fromkeys(keys), None])
    return RepeatedKey(next(itertools.compress(keys, differs)))


def is_string(given: Any) -> bool:
    return isinstance(given, str) and type(given) is not Number


def mismatch(expected: str, given: Any) -> DecodeError:
    return DecodeError(f"expected {expected}, got {_described(given)}")


def _described(given: Any) -> str:
    if given is None or isinstance(given, bool):
        return "null" if given is None else str(given).lower()
    if type(given) is Number:
        return brief(str(given)).strip("'")
    if isinstance(given, (str, int, float)):
        return brief(given)
    if isinstance(given, (Mapping, RepeatedKey)):
        return "an object"
    return "a list" if isinstance(given, list) else type(given).__qualname__


def read_integer(field: Field, given: Any) -> int:
    if isinstance(given, str):
        value = _exact_integer(given)
    elif isinstance(given, float):
        value = int(given) if given.is_integer() else None
    else:
        value = None if isinstance(given, bool) else _index(given)
    if value is None:
        raise mismatch("an integer", given)
    low, high = INTEGER_RANGES[field.kind]
    if not low <= value <= high:
        raise _out_of_range(field, given)
    return value


def _index(given: Any) -> int | None:
    try:
        return int(operator.index(given))
    except TypeError:
        return None


def _out_of_range(field: Field, given: Any) -> DecodeError:
    return DecodeError(f"{_described(given)} is out of range for {field.kind}")


def _exact_integer(text: str) -> int | None:
    """The integer that a number spells, if any. A huge one is just too large."""
    if len(text) <= _MOST_DIGITS and text.isascii() and text.isdigit():
        return int(text)
    match = _NUMBER.fullmatch(text)
    if match is None:
        return None
    sign, whole, fraction, exponent_sign, exponent = match.groups("")
    digits = (whole + fraction).rstrip("0")
    # No input is long enough to make up for an exponent that is cut here.
    shift = int(exponent_sign + (exponent.lstrip("0")[:_MOST_DIGITS] or "0"))
    zeros = shift + len(whole) - len(digits)
    digits = digits.lstrip("0")
    if not digits:
        return 0
    if zeros < 0:
        return None
    return int(sign + digits[: _MOST_DIGITS + 1] + "0" * min(zeros, _MOST_DIGITS))


def _read_double(field: Field, given: Any) -> float:
    if not isinstance(given, str):
        if isinstance(given, bool) or not hasattr(given, "__float__"):
            raise mismatch("a number", given)
        return float(converted(field, given))
    if type(given) is not Number and not _NUMBER.fullmatch(given):
        if given not in _NOT_FINITE:
            raise mismatch("a number", given)
        return _NOT_FINITE[given]
    if math.isinf(value := float(given)):
        raise _out_of_range(field, given)
    return value


def _read_float(field: Field, given: Any) -> float:
    return wire.round_float(converted(field, _read_double(field, given)))


def _read_bool(field: Field, given: Any) -> bool:
    if type(given) is not bool:
        raise mismatch("true or false", given)
    return given


def read_string(given: Any) -> str:
    if type(given) is not str:
        if not is_string(given):
            raise mismatch("a string", given)
        given = str.__str__(given)
    if not given.isascii():
        try:
            given.encode()
        except UnicodeEncodeError as error:
            reason = f"has half a surrogate pair at index {error.start}"
            raise DecodeError(reason) from None
    return given  # type: ignore[no-any-return]


def _read_bytes(field: Field, given: Any) -> bytes:
    data = read_string(given).encode().translate(_URL_SAFE, b"\r\n")
    bare = data.rstrip(b"=")
    padded = bare + b"=" * (-len(bare) % 4)
    try:
        if len(data) <= len(padded):
            return binascii.a2b_base64(padded, strict_mode=True)
    except binascii.Error:
        pass
    raise mismatch("base64", given)


READERS: dict[str, Callable[[Field, Any], Any]] = {
    **dict.fromkeys(INTEGER_RANGES, read_integer),
    "double": _read_double,
    "float": _read_float,
    "bool": _read_bool,
    "string": lambda field, given: read_string(given),
    "bytes": _read_bytes,
}


def _write_double(value: float) -> float | str:
    if math.isfinite(value):
        return value
    return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"


def _write_float(value: float) -> float | str:
    # A list holds floats as they were given, and the digits are those of 32 bits.
    return _write_double(shortest_float(wire.round_float(value)))


def write_string(value: str) -> str:
    if value.isascii():
        return value
    try:
        return value.encode("utf-8", "surrogateescape").decode()
    except UnicodeDecodeError as error:
        raise EncodeError(
            f"is not valid UTF-8 at byte {error.start}, so JSON cannot hold it"
        ) from None


WRITERS: dict[str, Callable[[Any], Any]] = {
    **{kind: str if kind.endswith("64") else int for kind in INTEGER_RANGES},
    "double": _write_double,
    "float": _write_float,
    "bool": bool,
    "string": write_string,
    "bytes": lambda value: binascii.b2a_base64(value, newline=False).decode(),
}
