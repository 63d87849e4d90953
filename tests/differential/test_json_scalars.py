"""The native engine spells and reads numbers and times with code of its own."""

import json
import math
import random
import struct
from datetime import UTC, datetime, timedelta

import numpy
import pytest

from protosmith.wkt import Duration, Timestamp

from ..support import SCHEMAS, ours


@pytest.fixture(scope="module")
def All():
    return ours(SCHEMAS / "core").message("three.All")


def _reals(code, count):
    rng = random.Random(7)
    size = struct.calcsize(code)
    values = [struct.unpack(code, rng.randbytes(size))[0] for _ in range(count)]
    values += [rng.random() * 10.0 ** rng.randint(-12, 20) for _ in range(count)]
    values += [round(rng.uniform(-1e4, 1e4), rng.randint(0, 6)) for _ in range(count)]
    for power in (
        *(2.0**n for n in range(-149, 127)),
        *(10.0**n for n in range(-44, 38)),
    ):
        values += [power, power * (1 + 2**-23), power * (1 - 2**-24)]
        values += [math.nextafter(power, 0), math.nextafter(power, math.inf)]
    return [value for value in values if math.isfinite(value)] + [0.0, -0.0]


def _spellings(message):
    return message.to_json().partition("[")[2].removesuffix("]}").split(",")


def test_doubles_are_their_repr(All):
    values = _reals("d", 5000)
    message = All(many_double=values)
    assert _spellings(message) == [repr(value) for value in values]
    assert All.from_json(message.to_json()).encode() == message.encode()


def test_floats_have_no_more_digits_than_identify_them(All):
    subnormals = [n * 2.0**-149 for n in (*range(200), *range(200, 2**24, 9973))]
    values = numpy.array(_reals("f", 2000) + subnormals, numpy.float32)
    message = All(many_float=values)
    for spelling, value in zip(_spellings(message), values, strict=True):
        assert spelling == repr(float(spelling))
        # Below a power of two numpy may find fewer digits than rounding does.
        assert float(spelling) == float(str(value)) or math.frexp(value)[0] in (
            0.5,
            -0.5,
        )
    assert All.from_json(message.to_json()).encode() == message.encode()


def test_long_and_odd_spellings_read_as_python_reads_them(All):
    spellings = ["1e22", "1e23", "9007199254740993", "0.1e-21", "1E+2", "-0", "4e-324"]
    spellings += [
        "0." + "0" * 30 + "1",
        "1e0000000000000000001",
        "123456789012345678e-9",
    ]
    message = All.from_json('{"manyDouble":[' + ",".join(spellings) + "]}")
    assert message.encode() == All(many_double=map(float, spellings)).encode()


def test_every_part_of_the_calendar():
    rng = random.Random(7)
    first = datetime(1, 1, 1, tzinfo=UTC)
    days = [*range(0, 3652059, 1009), *range(730000, 731600), 3652058]
    for day in days:
        moment = first + timedelta(days=day, seconds=rng.randrange(86400))
        time = Timestamp(seconds=int(moment.timestamp()))
        assert json.loads(time.to_json()) == moment.isoformat().replace("+00:00", "Z")
        assert Timestamp.from_json(time.to_json()) == time


@pytest.mark.parametrize(
    "seconds, nanos, text",
    [
        (0, 0, "0s"),
        (0, -1, "-0.000000001s"),
        (1, 500_000_000, "1.500s"),
        (-315_576_000_000, -10_000, "-315576000000.000010s"),
    ],
)
def test_durations(seconds, nanos, text):
    assert Duration(seconds=seconds, nanos=nanos).to_json() == f'"{text}"'
    assert Duration.from_json(f'"{text}"') == Duration(seconds=seconds, nanos=nanos)
