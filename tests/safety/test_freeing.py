"""Cycles are collected, and so are the classes that `load` makes."""

import copy
import gc
import weakref

import pytest

from protosmith import DecodeError
from protosmith.generator import load

from ..messages.schemas import CORE, UNKNOWN, All, Leaf, busy, read_all, sized
from ..support import descriptor_set
from .test_cycles import LINKS


class Witness(Leaf):
    __slots__ = ("__weakref__", "owner")


def cloned_into():
    message = All()
    message.clone_from(All.decode(busy().encode()))
    return message


MAKERS = {
    "blank": All,
    "built": busy,
    "decoded": lambda: All.decode(busy().encode()),
    "clone": lambda: All.decode(busy().encode()).clone(),
    "clone_from": cloned_into,
    "copy": lambda: copy.copy(All()),
    "subclass": type("Sub", (All,), {}),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_cycle_is_collected(make):
    witnesses = []
    for link in LINKS.values():
        message = make()
        link(message, message)
        message.one_leaf = Witness()
        witnesses.append(weakref.ref(message.one_leaf))
    del message
    gc.collect()
    assert [witness() for witness in witnesses] == [None] * len(LINKS)


def test_a_cycle_through_a_subclass_of_a_scalar_only_class_is_collected():
    leaf = Witness.decode(b"").clone()
    leaf.owner = All(pick_leaf=leaf)
    gone = weakref.ref(leaf)
    del leaf
    gc.collect()
    assert gone() is None


def use_in_every_way(registry):
    cls, two = registry.message("three.All"), registry.message("two.All")
    message = read_all(cls.decode(busy().encode() + UNKNOWN))
    assert cls.from_json(message.to_json()) == cls.from_text(message.to_text())
    assert repr(cls.from_dict(message.to_dict()).clone())
    extended = two()
    registry.extension("two.leaf").set(extended, registry.message("two.Leaf")(id=1))
    assert two.from_json(extended.to_json()) == extended
    with pytest.raises(DecodeError):
        cls.decode(sized(17, b"\x80"))
    assert type("Sub", (cls,), {})() == cls()


def collect_all():
    """A message outside the collector holds its class until the pass that frees it."""
    while gc.collect():
        pass


def test_classes_from_load_are_freed():
    registry = load(descriptor_set(CORE))
    use_in_every_way(registry)
    classes = [
        registry.message(name)
        for name in ("three.All", "three.Leaf", "two.All", "two.Bag")
    ]
    classes = list(map(weakref.ref, [*classes, registry.enum("three.Color")]))
    del registry
    collect_all()
    assert [cls() for cls in classes] == [None] * 5


def test_a_message_keeps_its_schema_in_working_order():
    message = load(descriptor_set(CORE)).message("three.All").decode(busy().encode())
    collect_all()
    assert read_all(message).to_json() == busy().to_json()
