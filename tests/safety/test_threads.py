"""Threads that share a message, or a class that none has used yet."""

import contextlib
import gc
import itertools
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from protosmith.generator import load

from ..messages.schemas import CORE, All, Color, busy
from ..support import descriptor_set
from .processes import isolated
from .test_meddling import CHANGES, DATA, TOLERATED, WALKS, check_sound

THREADS = 8


def race(task):
    """Start `task(index)` in every thread at once, and return the results."""
    barrier = threading.Barrier(THREADS)

    def run(index):
        barrier.wait()
        return task(index)

    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(run, range(THREADS)))


def switch_often():
    """Give the interpreter lock away at every collection too, which C code can start."""
    sys.setswitchinterval(1e-6)
    gc.set_threshold(20, 10**9)
    gc.callbacks.append(lambda phase, info: time.sleep(0))


@isolated
def test_threads_that_race_to_a_first_read_get_one_object():
    # Making an unknown member runs Python code, in the middle of building its list.
    source = busy().__replace__(
        many_color=[Color(9)] * 50, pick_leaf=None, pick_all=busy()
    )
    source.many_all = [All(one_color=9)] * 20
    data = source.encode()
    names = "many_color many_all map_int32_leaf one_all pick_all many_bool".split()
    switch_often()
    for _ in range(30):
        message = All.decode(data)
        seen = race(lambda _, m=message: [getattr(m, name) for name in names])
        assert len({tuple(map(id, values)) for values in seen}) == 1
        assert message.encode() == data


@pytest.mark.slow
@isolated
def test_threads_may_race_to_the_first_use_of_a_class():
    classes = [load(descriptor_set(CORE)).message("three.All") for _ in range(10)]
    expected = All.decode(DATA).to_json()
    switch_often()
    for cls in classes:
        assert race(lambda _, c=cls: c.decode(DATA).to_json()) == [expected] * THREADS


@pytest.mark.slow
@isolated
def test_threads_that_only_read_see_a_steady_message():
    expected = All.decode(DATA).to_text()
    switch_often()
    for _ in range(20):
        message = All.decode(DATA)
        results = race(
            lambda _, m=message: (m.clone().to_text(), m.to_text(), m.encode())
        )
        assert results == [(expected, expected, DATA)] * THREADS


@pytest.mark.slow
@isolated
def test_other_threads_may_change_a_message_during_any_walk():
    message = All.decode(DATA)
    switch_often()

    def task(index):
        for walk, change in itertools.product(WALKS, CHANGES):
            with contextlib.suppress(*TOLERATED):
                if index % 2:
                    change(message)
                else:
                    walk(message, All.decode(DATA))

    race(task)
    check_sound(message)
