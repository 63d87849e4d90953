"""CRC-32C, which TFRecord uses and the standard library lacks."""

from __future__ import annotations

import functools
from collections.abc import Callable

from .._core import wire
from .._engine import native

_POLYNOMIAL = 0x82F63B78
# x^209 + x^144 + x^54 + x^39 + x^14 + 1 is a multiple of the polynomial. Squaring it
# doubles each exponent, so they may count bytes, or any power of two of bytes.
_DEGREE, _LOWER_TERMS = 209, (144, 54, 39, 14)


@functools.cache
def _table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [crc >> 1 ^ (_POLYNOMIAL if crc & 1 else 0) for crc in table]
    return table


def _folded(data: bytes) -> bytes:
    """A few bytes with the CRC of `data`, by arithmetic that Python does in bulk."""
    # The CRC's initial value is the same as inverting the first four bytes.
    number = int.from_bytes(data) ^ wire.MASK32 << 8 * (len(data) - 4)
    while (multiples := (number.bit_length() - 1) // (8 * _DEGREE)) > 0:
        unit = 8 << max(0, (multiples * 3 // 4).bit_length() - 1)
        high = number >> _DEGREE * unit
        number = number & (1 << _DEGREE * unit) - 1 ^ high
        for term in _LOWER_TERMS:
            number ^= high << term * unit
    return number.to_bytes(_DEGREE)


def python_crc32c(data: bytes) -> int:
    crc, table = wire.MASK32, _table()
    if len(data) > _DEGREE:
        crc, data = 0, _folded(data)
    for byte in data:
        crc = table[crc & 0xFF ^ byte] ^ crc >> 8
    return crc ^ wire.MASK32


crc32c: Callable[[bytes], int] = native.crc32c if native else python_crc32c


def checksum(data: bytes) -> bytes:
    """The CRC as a TFRecord file holds it: rotated, plus a constant."""
    crc = crc32c(data)
    return ((crc >> 15 | crc << 17) + 0xA282EAD8 & wire.MASK32).to_bytes(4, "little")
