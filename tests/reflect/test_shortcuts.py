"""What the native engine's short ways must not change."""

import copy
import inspect
import pickle
from unittest import mock

import pytest

from protosmith import EncodeError, reflect

from ..messages.schemas import sized
from .schemas import Customer, Leaf, Strict, Three, TwoLeaf

UNKNOWN = bytes.fromhex("a03805")


@pytest.mark.parametrize(
    "name",
    "all_fields get_field has_field set_field clear_field which_oneof is_initialized"
    " discard_unknown_fields".split(),
)
def test_a_function_is_still_one(name):
    function = getattr(reflect, name)
    assert pickle.loads(pickle.dumps(function)) is function
    assert inspect.isfunction(function) and function.__doc__
    assert next(iter(inspect.signature(function).parameters)) == "message"


def test_a_later_call_answers_as_the_first_does():
    for _ in range(2):
        customer = Customer(from_="Oslo")
        assert reflect.get_field(customer, "".join(["fr", "om"])) == "Oslo"
        with pytest.raises(KeyError):
            reflect.get_field(customer, "from_")


def test_a_patched_attribute_has_its_say():
    message = Three.decode(Three(one_leaf=Leaf(id=1)).encode())
    assert reflect.has_field(message, "one_leaf")
    with mock.patch.object(Three, "one_leaf", None):
        assert not reflect.has_field(message, "one_leaf")
    with mock.patch.object(Three, "one_int32", 7):
        assert reflect.get_field(message, "one_int32") == 7


def test_a_patch_does_not_make_a_message_complete():
    message = Strict(leaf=TwoLeaf())
    with mock.patch.object(Strict, "id", 1):
        assert not reflect.is_initialized(message)
        assert reflect.initialization_errors(message) == ["id"]


def test_a_copied_descriptor_finds_its_value():
    field = reflect.descriptor(Three).field("one_int32")
    assert reflect.all_fields(Three(one_int32=3))[copy.copy(field)] == 3


@pytest.mark.parametrize("depth", [1, 4, 5, 6, 99, 150])
def test_unknown_fields_are_discarded_at_any_depth(depth):
    data, known = UNKNOWN, b""
    for _ in range(depth):
        data, known = sized(18, data), sized(18, known)
    message = Three.decode(data, max_depth=200)
    reflect.discard_unknown_fields(message)
    assert message.encode(max_depth=200) == known


def test_discarding_visits_a_shared_message_once():
    bottom = top = Three.decode(UNKNOWN)
    for _ in range(60):
        top = Three(one_all=top, pick_all=top)
    bottom.one_all = top
    reflect.discard_unknown_fields(top)
    assert reflect.unknown_fields(bottom) == []


@pytest.mark.parametrize("is_last_complete", [False, True])
def test_required_fields_are_sought_down_to_the_ceiling(is_last_complete):
    message = Strict(id=1, leaf=TwoLeaf()) if is_last_complete else Strict()
    for _ in range(999):
        message = Strict(id=1, leaf=TwoLeaf(), next=message)
    assert reflect.is_initialized(message) == is_last_complete
    with pytest.raises(EncodeError):
        reflect.is_initialized(Strict(next=Strict(next=message)))


def test_a_merge_adds_to_a_list_that_the_program_holds():
    message = Three()
    held, twin = message.many_int32, copy.copy(message)
    message.merge(Three(many_int32=[1], many_string=["a"]))
    assert held == [1] and message.many_int32 is held
    assert twin.many_string == ["a"]
