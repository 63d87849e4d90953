"""freezegun and time-machine, with `datetime` itself as the oracle."""

import subprocess
import sys
from datetime import UTC, datetime, timedelta

import freezegun
import pytest
import time_machine

from protosmith.wkt import Timestamp

from ..support import ROOT

FREEZERS = {
    "freezegun": freezegun.freeze_time,
    "time_machine": lambda moment: time_machine.travel(moment, tick=False),
}

# What is kept at first use shows only in a new process.
PROGRAM = """
import contextlib, datetime, pickle, sys, zoneinfo
import freezegun
from protosmith.wkt import Timestamp

real = {"datetime": datetime.datetime, "date": datetime.date}
# The second half past one of that night.
zone = zoneinfo.ZoneInfo("America/New_York")
local = datetime.datetime(2024, 11, 3, 1, 30, 0, 5, zone, fold=1)
moment, day = local.astimezone(datetime.UTC), local.date()

def use(is_frozen, cls):
    now = datetime.datetime.now(datetime.UTC)
    order = cls(placed_at=moment, times=[now], due=day)
    assert list(order.times) == [now]
    stamp = Timestamp.from_datetime(moment)
    assert stamp.to_json() == '"2024-11-03T06:30:00.000005Z"'
    found = [stamp.to_datetime(), order.placed_at, stamp.to_datetime(zone), order.due]
    expected = [moment, moment, local, day]
    assert [x.isoformat() for x in found] == [x.isoformat() for x in expected]
    if not is_frozen:
        assert b"freezegun" not in pickle.dumps([found, list(order.times)])
        for wrong in lambda: Timestamp.from_datetime(1), lambda: cls(placed_at=1):
            try:
                wrong()
            except TypeError as error:
                assert "Fake" not in str(error), error

def schema():
    from protosmith.generator import load

    types = {
        "google.protobuf.Timestamp": "datetime.datetime",
        "google.type.Date": "datetime.date",
    }
    return load("tests/messages/typed_proto", types=types).message("typed.Order")

cls = None
for step in sys.argv[1].split():
    is_frozen = step.startswith("frozen")
    with freezegun.freeze_time("2020-01-01") if is_frozen else contextlib.nullcontext():
        cls = cls or schema()
        if step.endswith("use"):
            use(is_frozen, cls)
"""


@pytest.mark.parametrize("freeze", FREEZERS.values(), ids=FREEZERS)
def test_now_is_the_frozen_moment(freeze):
    for micros in range(0, 10**6, 199_999):
        moment = datetime(2024, 5, 17, 9, 30, 0, micros, UTC)
        with freeze(moment):
            assert Timestamp.now() == Timestamp.from_datetime(moment)
            assert Timestamp.now().to_datetime() == datetime.now(UTC)
    assert abs(Timestamp.now().to_datetime() - datetime.now(UTC)) < timedelta(hours=1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "steps", ["frozen-use use", "load frozen-use use frozen-use", "frozen-load use"]
)
def test_a_freeze_leaves_nothing_behind(steps):
    subprocess.run([sys.executable, "-c", PROGRAM, steps], cwd=ROOT, check=True)
