"""Constructors and assignment convert, keep and refuse the same values on both engines."""

import array
import datetime
import gc
import random
import sys
import weakref

import numpy as np
import pytest

from .calls import called, made, observe_construct, observe_edit
from .checks import contents, outcome
from .dicts import ODD_VALUES
from .engines import TYPES, google, native_class, on_both
from .inputs import Writer

pytestmark = pytest.mark.once

MOMENT = datetime.datetime(1969, 5, 1, 2, 3, 4, 5, datetime.UTC)
NUMBERS = np.array([0, 1, 1, 0, 2, 100, -1, 2**31, 2**40, 2**62])
VALUES = [
    *ODD_VALUES,
    *(MOMENT, MOMENT.replace(tzinfo=None), MOMENT.date(), datetime.timedelta.max),
    *({1}, frozenset("a"), {"a": 1}.keys(), {"a": {}}.values(), np.float32(0.1)),
    *([value, value] for value in ODD_VALUES),
    *((value,) for value in ODD_VALUES),
    *({key: value} for value in ODD_VALUES for key in ("a", 1)),
]
ARRAYS = [
    *(NUMBERS[:n].astype(code) for code in "?bBhHiIlLqQfdO" for n in (0, 4, 10)),
    *(NUMBERS[3::-2], NUMBERS.reshape(2, 5), NUMBERS.astype(">i8"), np.array(1)),
    *(np.array([0.1, np.nan, -np.inf], code) for code in "efdF"),
    *(np.array([1e39]), np.array([1], "M8[s]"), np.array(["a"])),
    *(np.ma.array([1, 2], mask=[0, 1]), np.frombuffer(bytes(9), "f4", offset=1)),
    *(array.array(code, [1, 0]) for code in "bQfd"),
]


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("observe", [observe_construct, observe_edit])
def test_random_calls_valid_or_not(name, observe):
    for seed in range(12):
        data = Writer(random.Random(seed), 0).message(google(name).DESCRIPTOR)
        on_both(observe, name, seed.to_bytes(4) + data)


def _observe_values(cls, parent, values, only_lists=False):
    """Each value in each field, given directly and in a nested dict."""
    seen = {}
    for name, spec in cls._declaration.fields.items():
        if only_lists and not spec.options.get("repeated"):
            continue
        for index, value in enumerate(values):
            given = (
                {parent: {name: value}} if (index + spec.number) % 2 else {name: value}
            )
            seen[name, index] = made(called, cls, given)
    return seen


def _parent(name):
    descriptor = google(name).DESCRIPTOR
    return next(f.name for f in descriptor.fields if f.message_type is descriptor)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["three.All", "two.All", "known.All"])
def test_every_value_in_every_field(name):
    on_both(_observe_values, name, _parent(name), VALUES)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*masked element", "ignore::DeprecationWarning")
@pytest.mark.parametrize("name", ["three.All", "two.All"])
def test_every_array_in_every_list(name):
    on_both(_observe_values, name, _parent(name), ARRAYS, True)


def _observe_special(cls):
    child, values, endless = cls(), [], {}
    endless["next"] = endless
    cases = [
        {"next": {"next": child, "values": values}},
        {"next": {"words": iter(["a", "b"]), "long": np.int64(1)}},
        {"next": {"words": iter(["a", 1])}},
    ]
    seen = {index: made(called, cls, given) for index, given in enumerate(cases)}
    inner = cls(**cases[0]).next
    assert inner.next is child and inner.values is values
    with pytest.raises(ValueError, match="contains itself"):
        cls(next=endless)
    given = {}
    for _ in range(99):
        given = {"next": given}
    cls(next=given)
    with pytest.raises(ValueError, match="too deeply"):
        cls(next={"next": given})
    return seen


def test_references_iterators_and_depth():
    on_both(_observe_special, "known.All")


def _observe_buffers(cls):
    data, released = cls(accented="abc").encode(), memoryview(b"")
    released.release()
    spread = memoryview(bytes(b for b in data for _ in "ab"))[::2]
    changing = bytearray(cls(words=["abc"]).encode())
    message = cls.decode(changing)
    changing.clear()
    assert message.words[0].value == "abc"
    with pytest.raises(ValueError, match="released"):
        cls.decode(released)
    buffers = bytearray(data), bytearray(data[:-1]), bytearray(), spread
    buffers += memoryview(b"x" + data)[1:], memoryview(data).cast("H")
    return {i: contents(outcome(cls.decode, b)) for i, b in enumerate(buffers)}


def test_decoding_a_buffer_copies_it():
    on_both(_observe_buffers, "known.All")


@pytest.mark.filterwarnings("ignore:.*masked element", "ignore::DeprecationWarning")
@pytest.mark.slow
@pytest.mark.parametrize("name", ["three.All", "known.All"])
def test_nothing_leaks(name):
    cls, parent = native_class(name), _parent(name)
    values = VALUES[::3] + ARRAYS[::3]
    watched = [cls, *(v for v in values if isinstance(v, (list, dict, np.ndarray)))]

    def counts():
        for field in cls._declaration.fields:
            for value in values:
                try:
                    cls(**{parent: {field: value}})
                except (TypeError, ValueError):
                    pass
        gc.collect()
        return sys.getallocatedblocks(), list(map(sys.getrefcount, watched))

    counts()
    (blocks, references), (later_blocks, later_references) = counts(), counts()
    assert later_references == references
    assert later_blocks - blocks < 50


def test_a_cycle_through_a_converted_value_is_collected():
    message = native_class("known.All")(next={"next": {}})
    message.next.next.next = message
    alive = weakref.ref(message)
    del message
    gc.collect()
    assert alive() is None


def _observe_clearing(cls):
    message, seen = cls(next={}, accented="a", words=["b"], values=[1]), []

    def look(_):
        seen.append(message.encode())
        message.accented = "kept"

    held = message.next, message.words[0], message.values[0]
    references = [weakref.ref(child, look) for child in held]
    del held
    message.clear()
    assert not any(reference() for reference in references)
    assert seen[0] == b"" and message == cls(accented="kept")
    return {"seen": seen}


def test_clear_is_done_before_the_old_values_are_freed():
    on_both(_observe_clearing, "known.All")
