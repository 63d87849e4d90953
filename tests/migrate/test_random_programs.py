"""Seeded programs give the same output and bytes on Google's classes and, migrated, on ours."""

import contextlib
import io
import os
import random
import re

import pytest

from .helpers import MARK, migrated
from .programs import HEADER, Writer, fill

SEEDS = int(os.environ.get("PROTOSMITH_PROGRAMS", "12"))
FUNCTIONS = 25


def outcome(function, messages, encode):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        function(*messages)
    return [
        *printed.getvalue().splitlines(),
        *(encode(m, deterministic=True) for m in messages),
    ]


def parts(text, name):
    """A function and its helpers."""
    return "".join(re.findall(rf"(?ms)^def {name}[(_].*?(?=^def |\Z)", text))


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in range(1, SEEDS))]
)
def test_what_has_no_mark_behaves_as_before(seed):
    chance = random.Random(seed)
    names = [f"case{number}" for number in range(FUNCTIONS)]
    functions = [Writer(chance, name).function() for name in names]
    old, new = migrated("\n\n".join(["", *functions]), HEADER)
    theirs, ours = {}, {}
    exec(old, theirs)
    exec(new, ours)
    unmarked = [name for name in names if MARK not in parts(new, name)]
    assert len(unmarked) >= FUNCTIONS / 4
    google, own = theirs["Order"], ours["Order"]
    for name in unmarked:
        for turn in range(12):
            filled = [fill(chance, google()) if turn else google() for _ in range(2)]
            data = [each.SerializeToString() for each in filled]
            before = outcome(
                theirs[name], [*map(google.FromString, data)], google.SerializeToString
            )
            both = f"{parts(old, name)}{parts(new, name)}{filled}"
            try:
                after = outcome(ours[name], [*map(own.decode, data)], own.encode)
            except Exception as error:
                pytest.fail(f"{error!r}\n{both}")
            assert after == before, both
