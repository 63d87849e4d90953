"""Storage written without the checks, and classes bent in ways that Python allows.

An engine may refuse such a write. If it does not, later calls may raise but not crash.
"""

import contextlib
import gc
import itertools

import pytest

from protosmith import Message
from protosmith.generator import load

from ..messages.schemas import CORE, All, Empty, Leaf, Two, TwoLeaf
from ..support import descriptor_set
from .processes import isolated
from .test_meddling import DATA, WALKS

NAMES = """one_int32 one_float one_string one_bytes one_color maybe_int32 one_leaf many_int32
    many_leaf map_int32_leaf pick_leaf choice _unknown""".split()
JUNK = [
    None,
    2**70,
    "text",
    object(),
    Empty(),
    [Empty()],
    {None: None},
    ("pick_leaf", 1),
]


def descriptor(name):
    return next(vars(cls)[name] for cls in All.__mro__ if name in vars(cls))


@pytest.mark.slow_in_python
@isolated
def test_junk_in_a_slot():
    writes = [lambda m, name: descriptor(name).__delete__(m)]
    for value in JUNK:
        writes.append(lambda m, name, v=value: descriptor(name).__set__(m, v))
        writes.append(lambda m, name, v=value: object.__setattr__(m, name, v))
    for name, write in itertools.product(NAMES, writes):
        message = All.decode(DATA)
        with contextlib.suppress(AttributeError, TypeError, ValueError):
            write(message, name)
        for walk in WALKS:
            with contextlib.suppress(Exception):
                walk(message, All())
    assert All.decode(DATA).encode() == DATA


def test_a_wrong_value_in_a_slot_never_reaches_the_wire():
    message = Leaf()
    with pytest.raises((AttributeError, TypeError)):
        vars(Leaf)["id"].__set__(message, "1")
        message.encode()


@pytest.mark.slow
@isolated
def test_a_long_chain_through_scalar_slots_is_freed():
    message = Leaf()
    with contextlib.suppress(AttributeError):
        for _ in range(1_000_000):
            message, child = Leaf(), message
            vars(Leaf)["id"].__set__(message, child)
    del message, child


@pytest.mark.slow
@isolated
def test_a_long_chain_through_short_lists_of_numbers_is_freed():
    message = All()
    for _ in range(100_000):
        message, child = All(many_int32=[0]), message
        message.many_int32[0] = child
    del message, child


@pytest.mark.parametrize("name", ["one_int32", "one_leaf", "many_int32", "choice"])
def test_a_descriptor_refuses_a_message_of_another_class(name):
    All()
    with pytest.raises(TypeError):
        descriptor(name).__get__(Empty())
    with pytest.raises(TypeError):
        descriptor(name).__set__(Empty(), None)


@isolated
def test_a_message_cannot_become_one_of_another_layout():
    for one, other in itertools.permutations(
        [All, Two, Leaf, TwoLeaf, Empty, Message], 2
    ):
        if one is Message:
            continue
        message = one.decode(DATA)
        with contextlib.suppress(TypeError):
            message.__class__ = other
        with contextlib.suppress(TypeError):
            type("Sub", (one,), {}).__bases__ = (other,)
        with contextlib.suppress(TypeError, AttributeError):
            message.clone().encode()


@isolated
def test_a_message_joins_a_subclass_with_a_finalizer_and_leaves_it():
    kept = []

    class Kept(All):
        def __del__(self):
            kept.append(self)

    message = All()
    object.__setattr__(message, "__class__", Kept)
    del message
    kept[0].merge(DATA)
    assert kept[0].to_dict() == All.decode(DATA).to_dict()
    room = [All() for _ in range(100)]
    kept.pop().__class__ = All
    room += [All() for _ in range(100)]
    assert not any(map(gc.is_finalized, room))


def test_an_impostor_is_not_a_message():
    class Impostor:
        __class__ = Leaf
        _declaration = Leaf._declaration

    with pytest.raises(TypeError, match="expected Leaf"):
        All(one_leaf=Impostor())
    message = All()
    message.many_leaf.append(Impostor())
    with pytest.raises(TypeError, match="expected Leaf"):
        message.encode()
    with pytest.raises(TypeError, match="expected Leaf"):
        Leaf().clone_from(Impostor())


@pytest.mark.parametrize("name", ["three.Leaf", "three.Empty", "three.All"])
@pytest.mark.slow_in_python
@isolated
def test_subclasses_with_storage_and_finalizers(name):
    base = load(descriptor_set(CORE)).message(name)
    kept = []

    class Mixin:
        def __del__(self):
            if self.__dict__.pop("comes_back", False):
                kept.append(self)

    def subclasses():
        slots = {"__slots__": ("extra", "__weakref__")}
        return [
            type("Sub", (Mixin, base), {}),
            type("Sub", (base, Mixin), {}),
            type("Sub", (base,), slots),
        ]

    # A class is laid out on its first use, so subclasses are made before and after that.
    early = subclasses()
    expected = base.decode(DATA).encode()
    for cls in early + subclasses():
        for in_cycle in False, True:
            message = cls.decode(DATA).clone()
            message.extra = message if in_cycle else None
            if isinstance(message, Mixin):
                message.comes_back = True
            assert message.encode() == expected
            del message
            gc.collect(1)
    gc.collect()
    assert [message.encode() for message in kept] == [expected] * 8
