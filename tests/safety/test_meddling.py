"""Code that changes a message while the library is in the middle of it.

Such a call may give old or new values, or raise. It must end, and write valid bytes.
"""

import contextlib
import copy
import functools
import gc
import itertools

import pytest

from protosmith import Error

from ..messages.schemas import UNKNOWN, All, Leaf, busy, num, read_all
from .processes import isolated

# Python's own containers raise RuntimeError when they change under a loop.
TOLERATED = (Error, RuntimeError)

# These ask each element for its value.
ELEMENT_WALKS = [
    lambda m, twin: All.decode(m.encode()),
    lambda m, twin: All.decode(m.encode(deterministic=True)),
    lambda m, twin: m == twin,
    lambda m, twin: twin == m,
    lambda m, twin: m.clone(),
    lambda m, twin: twin.merge(m),
    lambda m, twin: repr(m),
    lambda m, twin: m.to_json(),
    lambda m, twin: m.to_text(),
    lambda m, twin: m.to_dict(),
]
WALKS = [
    *ELEMENT_WALKS,
    lambda m, twin: copy.copy(m),
    lambda m, twin: m.merge(DATA),
    lambda m, twin: m.clone_from(twin),
    lambda m, twin: read_all(m),
]
DATA = busy().encode() + UNKNOWN


def containers(message):
    values = [getattr(message, name) for name in All._declaration.fields]
    return [value for value in values if isinstance(value, (list, dict))]


def empty_containers(message):
    for container in containers(message):
        container.clear()


def grow_containers(message):
    for container in containers(message):
        if isinstance(container, list):
            container.extend(container[:1] * 50)
    message.map_int32_int32.update(dict.fromkeys(range(100, 150), 1))


def replace_everything(message):
    message.clone_from(All.decode(DATA))
    message.pick_string = "other"


def empty_then_clear(message):
    empty_containers(message)
    message.clear()


CHANGES = [empty_containers, grow_containers, replace_everything, empty_then_clear]


class Meddler:
    """Stands for the number 1, and runs `change` the first time that it is asked."""

    def __init__(self, change):
        self.change = change

    def __index__(self):
        change, self.change = self.change, lambda: None
        change()
        return 1

    def __float__(self):
        return float(self.__index__())

    def __eq__(self, other):
        return self.__index__() == other

    def __hash__(self):
        return 1

    def __repr__(self):
        return str(self.__index__())


PLACES = [
    lambda m, value: m.many_int32.insert(1, value),
    lambda m, value: m.many_float.insert(1, value),
    lambda m, value: m.loose_color.insert(1, value),
    lambda m, value: m.map_int32_int32.update({5: 5, 6: value, 7: 7}),
    lambda m, value: m.map_int32_leaf.update({value: Leaf(), 9: Leaf()}),
    lambda m, value: m.one_all.many_int32.append(value),
    lambda m, value: m.many_all.extend([All(), All(many_int32=[]), All()])
    or m.many_all[1].many_int32.append(value),
]


def check_sound(message):
    assert All.decode(message.encode()).encode() == message.clone().encode()


@pytest.mark.slow_in_python
@isolated
def test_an_element_may_change_its_message_during_any_walk():
    meddled = set()
    for place, change, walk in itertools.product(PLACES, CHANGES, WALKS):
        message, twin = All.decode(DATA), All.decode(DATA)

        change = functools.partial(change, message)
        place(message, meddler := Meddler(change))
        place(twin, 1)
        with contextlib.suppress(*TOLERATED):
            walk(message, twin)
        if meddler.change is not change:
            meddled.add(walk)
        message.encode()
        check_sound(message)
    assert meddled == set(ELEMENT_WALKS)


@isolated
def test_a_value_may_change_its_message_while_it_is_assigned():
    for change in CHANGES:
        for name in "one_int32", "one_float", "pick_int32", "one_color":
            message = All.decode(DATA)
            setattr(message, name, Meddler(lambda m=message, c=change: c(m)))
            assert getattr(message, name) == 1
            check_sound(message)
    values = [1, 2, 3]
    values.insert(1, Meddler(values.clear))
    assert All(many_int32=values).encode() == b""


class Finalized(Leaf):
    __slots__ = ("change",)

    def __del__(self):
        if hasattr(self, "change"):
            self.change()


DROPS = [
    lambda m: setattr(m, "pick_int32", 1),
    lambda m: setattr(m, "choice", None),
    lambda m: m.merge(DATA + num(101, 1) + DATA),
    lambda m: m.clone_from(All.decode(DATA)),
    All.clear,
]


@pytest.mark.slow_in_python
@isolated
def test_a_finalizer_may_change_the_message_that_drops_it():
    for drop, change in itertools.product(DROPS, CHANGES):
        message, calls = All.decode(DATA), []
        message.pick_leaf = Finalized()
        message.pick_leaf.change = (
            lambda m=message, c=change, calls=calls: calls.append(c(m))
        )
        drop(message)
        assert len(calls) == 1
        check_sound(message)


def at_collection(count, action, walk):
    """Run `walk`, with `action` in the collector's pass number `count`, if it has one."""
    passes = itertools.count()
    fired = []

    def callback(phase, info):
        if phase == "start" and next(passes) == count:
            fired.append(action())

    # Objects from a free list start no pass, so this empties those of small tuples.
    hoard = [(None,) * size for size in (2, 3) for _ in range(2100)]
    gc.callbacks.append(callback)
    gc.set_threshold(1, 10**9)
    try:
        with contextlib.suppress(*TOLERATED):
            walk()
    finally:
        gc.set_threshold(0)
        gc.callbacks.remove(callback)
        del hoard
    return fired


@pytest.mark.slow
@isolated
def test_the_collector_may_change_a_message_at_any_moment():
    reordered = busy().encode() + UNKNOWN[:3] + UNKNOWN[7:] + UNKNOWN[3:7]
    fired = 0
    for walk, count in itertools.product(WALKS, range(12)):
        for change in empty_then_clear, replace_everything:
            message, twin = All.decode(DATA), All.decode(reordered)
            for one in message, twin:
                one.loose_color.append(Meddler(lambda: None))
            fired += len(
                at_collection(
                    count,
                    functools.partial(change, message),
                    functools.partial(walk, message, twin),
                )
            )
            check_sound(message)
    assert fired


@pytest.mark.slow
@isolated
def test_a_key_whose_hash_keeps_changing_ends_every_walk():
    hashes = itertools.count()

    class Shifty(Meddler):
        def __hash__(self):
            assert (value := next(hashes)) < 10_000, "the walk does not end"
            return value

    for walk in WALKS:
        message = All()
        message.map_int32_leaf[Shifty(lambda: None)] = Leaf()
        with contextlib.suppress(*TOLERATED):
            walk(message, All(map_int32_leaf={1: Leaf()}))
