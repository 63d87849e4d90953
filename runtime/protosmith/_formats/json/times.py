"""The ranges of `Timestamp` and `Duration`, and their JSON strings."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

from .._errors import DecodeError, EncodeError, Error, brief

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
BILLION = 10**9

_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799
_LONGEST_DURATION = 315_576_000_000
_TIMESTAMP = re.compile(
    r"(\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):\d\d:\d\d)(?:\.(\d{1,9}))?"
    r"(Z|[+-]\d\d:[0-5]\d)",
    re.ASCII,
)
_DURATION = re.compile(r"(-?)(\d++)(?:\.(\d{1,9}))?s", re.ASCII)


def check_timestamp(seconds: int, nanos: int, error: type[Error] = Error) -> None:
    if not _FIRST_SECOND <= seconds <= _LAST_SECOND:
        raise error("a timestamp must lie in the years 1 to 9999")
    if not 0 <= nanos < BILLION:
        raise error(f"a timestamp's nanos must be from 0 to 999999999, got {nanos}")


def check_duration(seconds: int, nanos: int, error: type[Error] = Error) -> None:
    if abs(seconds) > _LONGEST_DURATION:
        raise error(f"a duration cannot pass {_LONGEST_DURATION} seconds")
    if abs(nanos) >= BILLION:
        raise error(f"a duration's nanos must make less than a second, got {nanos}")
    if seconds * nanos < 0:
        raise error("a duration's seconds and nanos must have one sign")


def _fraction(nanos: int) -> str:
    """None, three, six or nine decimals: the fewest that are exact."""
    digits = f"{nanos:09}".removesuffix("000").removesuffix("000")
    return f".{digits}" if nanos else ""


def format_timestamp(seconds: int, nanos: int) -> str:
    check_timestamp(seconds, nanos, EncodeError)
    moment = EPOCH + timedelta(seconds=seconds)
    return f"{moment.isoformat().removesuffix('+00:00')}{_fraction(nanos)}Z"


def format_duration(seconds: int, nanos: int) -> str:
    check_duration(seconds, nanos, EncodeError)
    sign = "-" if seconds < 0 or nanos < 0 else ""
    return f"{sign}{abs(seconds)}{_fraction(abs(nanos))}s"


def parse_timestamp(text: str) -> tuple[int, int]:
    match = _TIMESTAMP.fullmatch(text)
    if match is None:
        example = "2024-05-17T09:30:00Z"
        raise DecodeError(f"expected a time such as {example!r}, got {brief(text)}")
    moment, fraction, zone = match.groups("")
    try:
        since = datetime.fromisoformat(moment + zone) - EPOCH
    except ValueError:
        raise DecodeError(f"{text!r} is not a real date and time") from None
    seconds, nanos = since // timedelta(seconds=1), int(fraction.ljust(9, "0"))
    check_timestamp(seconds, nanos, DecodeError)
    return seconds, nanos


def parse_duration(text: str) -> tuple[int, int]:
    match = _DURATION.fullmatch(text)
    if match is None:
        raise DecodeError(f"expected a duration such as '1.5s', got {brief(text)}")
    sign, whole, fraction = match.groups("")
    # Twenty digits are out of range already, and more would be slow to convert.
    seconds = int(sign + (whole.lstrip("0")[:20] or "0"))
    nanos = int(sign + fraction.ljust(9, "0"))
    check_duration(seconds, nanos, DecodeError)
    return seconds, nanos
