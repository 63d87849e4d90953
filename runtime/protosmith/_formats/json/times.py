"""The JSON strings of `Timestamp` and `Duration`."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta

from ..._core import DecodeError, EncodeError, brief
from ..._messages import check_duration, check_timestamp

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TIMESTAMP = re.compile(
    r"(\d{4}-\d\d-\d\dT(?:[01]\d|2[0-3]):\d\d:\d\d)(?:\.(\d{1,9}))?"
    r"(Z|[+-]\d\d:[0-5]\d)",
    re.ASCII,
)
_DURATION = re.compile(r"(-?)(\d++)(?:\.(\d{1,9}))?s", re.ASCII)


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
