"""Threads that read and change one message with no lock, in a random order.

Without the interpreter lock they run for longer. Every value is a new object, so that one
used after its end shows, and says which field it is for, so that one out of place shows.
"""

import contextlib
import copy
import io
import os
import random
import subprocess
import sys
import sysconfig

import numpy as np
import pytest

from protosmith import arrays, diff, stream

from ..messages.schemas import UNKNOWN, All, Leaf
from .processes import isolated
from .test_meddling import TOLERATED
from .test_threads import race

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
STEPS = int(os.environ.get("PROTOSMITH_STRESS_STEPS", 2000 if FREE_THREADED else 40))


def number(rng):
    return rng.randrange(10**6, 2 * 10**6)


def text(rng):
    return f"{rng.choice('eé日')}{number(rng)}"


def leaf(rng):
    return Leaf(id=number(rng), label=text(rng))


def several(make):
    return lambda rng: [make(rng) for _ in range(rng.choice([0, 1, 3, 12]))]


def pairs(key, value):
    return lambda rng: {key(rng): value(rng) for _ in range(rng.randrange(4))}


def is_number(value):
    return 10**6 <= value < 2 * 10**6


def is_text(value):
    return value[0] in "eé日" and is_number(int(value[1:]))


def is_leaf(value):
    """It may be half way through a merge."""
    return (not value.id or is_number(value.id)) and (
        not value.label or is_text(value.label)
    )


# For each field, what makes a value, and what recognises each element.
FIELDS = {
    "one_int64": (number, is_number),
    "one_string": (text, is_text),
    "one_leaf": (leaf, is_leaf),
    "many_int32": (several(number), is_number),
    "many_float": (several(lambda rng: float(number(rng))), is_number),
    "many_string": (several(text), is_text),
    "many_leaf": (several(leaf), is_leaf),
    "map_string_string": (pairs(text, text), is_text),
    "map_int32_leaf": (pairs(number, leaf), is_leaf),
    "pick_int32": (number, is_number),
    "pick_string": (text, is_text),
    "pick_leaf": (leaf, is_leaf),
}
LISTS = [name for name in FIELDS if name.startswith("many")]
MAPS = [name for name in FIELDS if name.startswith("map")]


def fresh(rng, depth=1):
    names = [name for name in FIELDS if not name.startswith("pick")]
    message = All(**{name: FIELDS[name][0](rng) for name in rng.sample(names, 5)})
    if depth:
        message.one_all = fresh(rng, depth - 1)
    return rng.choice([message, All.decode(message.encode() + UNKNOWN)])


def check(message):
    """For a message that no other thread has."""
    for name, (_, is_sound) in FIELDS.items():
        value = getattr(message, name)
        values = value.values() if name in MAPS else value if name in LISTS else [value]
        assert all(is_sound(each) for each in values if each), (name, value)
    if message.one_all:
        check(message.one_all)


def assign(message, rng):
    name = rng.choice(list(FIELDS))
    setattr(message, name, FIELDS[name][0](rng))


def change_list(message, rng):
    name = rng.choice(LISTS)
    getattr(message, name)[rng.randrange(3) :] = FIELDS[name][0](rng)


def change_map(message, rng):
    name = rng.choice(MAPS)
    getattr(message, name).clear()
    getattr(message, name).update(FIELDS[name][0](rng))


def merge_and_fail(message, rng):
    source = fresh(rng)
    source.many_leaf.append("no leaf")
    message.merge(source)


def through_a_file(message):
    stream.write(file := io.BytesIO(), [message])
    return next(iter(stream.read(io.BytesIO(file.getvalue()), All)))


def check_choice(message, rng):
    name, value = message.choice or ("pick_int32", number(rng))
    assert FIELDS[name][1](value)


def check_array(message, rng):
    assert all(map(is_number, arrays.get(message, "many_int32")))


def from_shared_containers(message):
    return All.from_dict({name: getattr(message, name) for name in LISTS + MAPS})


CHANGES = [
    assign,
    change_list,
    change_map,
    merge_and_fail,
    lambda m, rng: delattr(m, rng.choice(list(FIELDS))),
    lambda m, rng: m.clear(),
    lambda m, rng: m.clone_from(fresh(rng)),
    lambda m, rng: m.merge(fresh(rng)),
    lambda m, rng: m.merge(fresh(rng).encode()),
    lambda m, rng: arrays.set(m, "many_int32", np.array([number(rng)] * 9)),
]
COPIES = [
    All.clone,
    through_a_file,
    lambda m: All.decode(m.encode()),
    lambda m: All.decode(m.encode(deterministic=True)),
    lambda m: All.from_json(m.to_json()),
    lambda m: All.from_text(m.to_text(print_unknown=False)),
    lambda m: All.from_dict(m.to_dict()),
    lambda m: copy.copy(m).clone(),
    lambda m: from_shared_containers(m).clone(),
    lambda m: All(many_leaf=m.many_leaf, map_int32_leaf=m.map_int32_leaf).clone(),
]
READS = [
    check_choice,
    check_array,
    lambda m, rng: check(rng.choice(COPIES)(m)),
    lambda m, rng: check(rng.choice(COPIES)(m)),
    lambda m, rng: getattr(m, rng.choice(list(FIELDS))),
    lambda m, rng: m == copy.copy(m) == m.clone(),
    lambda m, rng: m.encoded_len(),
    lambda m, rng: repr(m),
    lambda m, rng: diff(m, m.clone()),
]


@pytest.mark.slow_in_python
@isolated
def test_unlocked_changes_give_only_values_that_were_written():
    sys.setswitchinterval(1e-6)
    shared = fresh(random.Random(0))

    def task(index):
        rng, finished = random.Random(index), 0
        for _ in range(STEPS):
            message = rng.choice([shared, shared, shared.one_all or shared])
            with contextlib.suppress(*TOLERATED):
                rng.choice(CHANGES if index % 2 else READS)(message, rng)
                finished += 1
        return finished

    assert min(race(task)) > STEPS // 2
    check(All.decode(shared.encode()))


@pytest.mark.slow_in_python
@isolated
def test_readers_of_new_messages_agree_on_each_object():
    sys.setswitchinterval(1e-6)
    rng = random.Random(0)
    records = [fresh(rng).encode() for _ in range(STEPS // 4)]
    messages = [All.decode(record) for record in records]
    names = [*LISTS, *MAPS, "one_leaf", "one_all"]

    def task(index):
        seen = []
        for message, record in zip(messages, records):
            if index % 2:
                assert message == All.decode(record)
            assert message.encode() == record
            seen += [getattr(m, n) for m in (message, message.one_all) for n in names]
        return seen

    assert len({tuple(map(id, seen)) for seen in race(task)}) == 1


@pytest.mark.skipif(not FREE_THREADED, reason="needs free-threaded Python")
def test_the_native_engine_leaves_the_interpreter_lock_off():
    code = "import protosmith, sys; sys.exit(sys._is_gil_enabled())"
    variables = os.environ | {"PROTOSMITH_ENGINE": "native", "PYTHON_GIL": ""}
    assert subprocess.run([sys.executable, "-c", code], env=variables).returncode == 0
