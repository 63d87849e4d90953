"""Repeating an operation leaves nothing behind."""

import copy
import gc
import itertools
import pickle
import sys
import tracemalloc

import pytest

from protosmith import reflect
from protosmith._engine import native
from protosmith.wkt import Duration, FieldMask, Struct, Value

from ..messages.schemas import (
    REGISTRY,
    UNKNOWN,
    Color,
    Empty,
    Grade,
    Leaf,
    Modern,
    Strict,
    group,
    num,
    sized,
)
from ..messages.schemas import All as Wide

# Small messages keep the Python engine's runs short.
DATA = group(6, num(1, 5000)) + sized(3, "é".encode()) + sized(9, sized(1, b"k"))
DATA += group(5) + group(5, sized(7, b"\1\x09")) + sized(13) + UNKNOWN[:7]
TEXT, CHILD, NUMBERS = "not interned " * 2, Modern(), [Grade.A, 2]
WATCHED = [TEXT, CHILD, NUMBERS, DATA, Modern, Leaf, Color, Grade, Grade.A, None, True]
NOTE = REGISTRY.extension("modern.note")
TARGET, WIDE = Modern(), Wide()
serial = itertools.count(10_000)


def decodes():
    message = Modern.decode(DATA)
    return message.rows, message.raw, message.nested.grades, message.second


def assignments():
    TARGET.explicit = next(serial)
    TARGET.checked = TEXT
    TARGET.grades = NUMBERS
    TARGET.loose_grades = (1,)
    TARGET.raw = {TEXT: TEXT}
    TARGET.prefixed = CHILD
    TARGET.second = ("ratio", 1)
    Leaf(id=True, label=TEXT)


def unknown_enum_values():
    WIDE.one_color = next(serial)
    WIDE.merge(num(106, next(serial)))


def raises(function, *args, **options):
    try:
        function(*args, **options)
    except (TypeError, ValueError):
        return
    raise AssertionError("no error")


def errors():
    raises(Leaf.decode, sized(2, b"\xff"))
    raises(Leaf, label=TEXT, id=TEXT)
    raises(Strict(id=1).encode)


def other_errors():
    raises(Modern().merge, DATA + sized(13, sized(100, b"\xff")))
    raises(Modern, prefixed=CHILD, ratio=1)
    raises(Modern, nested=CHILD, stranger=TEXT)
    raises(Modern, TEXT)
    message = Modern.decode(DATA)
    message.raw.update({TEXT: CHILD, "last": TEXT})
    raises(message.encode)
    raises(Modern.from_json, '{"rows": [{"checked": "a"}, {"explicit": []}]}')
    raises(Modern.from_text, "rows {explicit: x}")


def encodes():
    message = Modern.decode(DATA)
    message.raw.update(z=TEXT, a="\udc80")
    message.grades = NUMBERS
    return message.encode(), message.encode(deterministic=True), message.encoded_len()


def copies():
    message = Modern.decode(DATA)
    assert message.clone() == copy.copy(message) == message.clone()
    message.merge(DATA)
    message.clone_from(CHILD)
    NOTE.set(message, TEXT)
    return NOTE.get(message), pickle.loads(pickle.dumps(Duration(seconds=1)))


def reflection():
    message = Modern.decode(DATA + UNKNOWN)
    reflect.has_field(message, NOTE), reflect.get_field(message, NOTE)
    NOTE.set(message, TEXT)
    for each in (message, Modern.decode(DATA), Modern(nested=CHILD), Strict()):
        for field, value in reflect.all_fields(each).items():
            reflect.has_field(each, field), reflect.get_field(each, field.number)
            reflect.clear_field(each, field), reflect.get_field(each, field)
            reflect.set_field(each, field, value)
        reflect.is_initialized(each), reflect.discard_unknown_fields(each)
        each.clear()
    message.merge(DATA * 8)
    message.merge(message)
    return reflect.discard_unknown_fields(message)


def formats():
    message = Modern.decode(DATA)
    Modern.from_json(message.to_json())
    Modern.from_text(message.to_text())
    return Modern.from_dict(message.to_dict()), repr(message)


def well_known_types():
    plain = Struct.from_python({TEXT: (TEXT, None, True, 2**40, {})})
    raises(Struct.from_python, {TEXT: [TEXT, CHILD]})
    FieldMask(paths=["grades", "nested.grades"]).apply(Modern.decode(DATA), Modern())
    return plain.to_python(), Struct(fields={TEXT: Value()}).to_python()


def counts():
    gc.collect()
    if native:
        native.empty_free_lists()
    # That fills CPython's own free lists, which a collection empties. And free-threaded
    # Python frees some memory only in the pass after the one that drops it.
    gc.collect()
    # The interpreter's attribute cache keeps up to 4,096 names alive.
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
    return [sys.getrefcount(thing) for thing in WATCHED]


def check_steady(operation, times):
    """A leak of one object or one reference a call would be far past these bounds."""
    for _ in range(100):
        operation()
    before = counts()
    tracemalloc.start()
    try:
        for _ in range(times):
            operation()
        after = counts()
        held = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert held < min(12 * times, 50_000)
    assert max(abs(a - b) for a, b in zip(after, before)) < min(times // 2, 1000)


COMMON = [decodes, assignments, errors, unknown_enum_values]


@pytest.mark.slow
@pytest.mark.parametrize(
    "operation", [other_errors, encodes, copies, formats, well_known_types]
)
def test_no_growth(operation):
    check_steady(operation, 2000)


@pytest.mark.slow
@pytest.mark.skipif(not native, reason="only C counts references by hand")
def test_no_growth_in_reflection():
    check_steady(reflection, 500)


@pytest.mark.slow
@pytest.mark.parametrize("operation", COMMON)
def test_no_growth_over_300_000_calls(operation):
    check_steady(operation, 2000)
    # Tracing would make the long run take minutes; counting blocks is free.
    before, blocks = counts(), sys.getallocatedblocks()
    for _ in range(300_000):
        operation()
    assert max(abs(a - b) for a, b in zip(counts(), before)) < 1000
    assert sys.getallocatedblocks() - blocks < 1000


def test_the_check_sees_a_leak():
    kept = []
    with pytest.raises(AssertionError):
        check_steady(lambda: kept.append(Empty()), 2000)
