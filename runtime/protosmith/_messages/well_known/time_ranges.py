"""The values that a `Timestamp` and a `Duration` may hold."""

from __future__ import annotations

from ..._core import Error

BILLION = 10**9

FIRST_SECOND, LAST_SECOND = -62_135_596_800, 253_402_300_799
LONGEST_DURATION = 315_576_000_000


def check_timestamp(seconds: int, nanos: int, error: type[Error] = Error) -> None:
    if not FIRST_SECOND <= seconds <= LAST_SECOND:
        raise error("a timestamp must lie in the years 1 to 9999")
    if not 0 <= nanos < BILLION:
        raise error(f"a timestamp's nanos must be from 0 to 999999999, got {nanos}")


def check_duration(seconds: int, nanos: int, error: type[Error] = Error) -> None:
    if abs(seconds) > LONGEST_DURATION:
        raise error(f"a duration cannot pass {LONGEST_DURATION} seconds")
    if abs(nanos) >= BILLION:
        raise error(f"a duration's nanos must make less than a second, got {nanos}")
    if seconds * nanos < 0:
        raise error("a duration's seconds and nanos must have one sign")
