"""Signals and failed allocations, in the middle of a call."""

import signal

import pytest

from ..messages.schemas import All, Leaf, busy, read_all
from ..safety.processes import isolated


def tower():
    """Small in memory, and without end for a walk."""
    node = All(one_int32=1)
    for _ in range(60):
        node = All(many_all=[node, node])
    return node


WALKS = {
    "==": lambda: tower() == tower(),
    "clone": lambda: tower().clone(),
    "encode": lambda: tower().encode(),
    "to_json": lambda: tower().to_json(),
    "to_text": lambda: tower().to_text(),
    "to_dict": lambda: tower().to_dict(),
}


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs timers")
@isolated
def test_ctrl_c_stops_every_long_walk():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for walk in WALKS.values():
        signal.setitimer(signal.ITIMER_REAL, 0.02)
        with pytest.raises(KeyboardInterrupt):
            walk()


@pytest.mark.slow_in_python
@isolated
def test_a_merge_that_runs_out_of_memory_changes_nothing():
    testcapi = pytest.importorskip("_testcapi")
    source = busy()
    source.pick_all = All(many_leaf=[Leaf(label="new")])
    data, merged = source.encode(), busy()
    merged.merge(data)
    failures = 0
    for allocation in range(300):
        message = read_all(busy())
        held, before = message.many_leaf, message.encode()
        merge = message.merge
        try:
            testcapi.set_nomemory(allocation, allocation + 1)
            merge(data)
        except MemoryError:
            failures += 1
            assert message.encode() == before and message.many_leaf is held
        else:
            testcapi.remove_mem_hooks()
            assert message == merged
        testcapi.remove_mem_hooks()
    assert failures > 5
