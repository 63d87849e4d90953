"""What Python's own tools do with a dataclass, they can do with a message."""

import copy
import importlib
import inspect
import pickle
import sys
import typing
import weakref
from unittest import mock

import pytest

from protosmith import wkt

FIELDS = "id first notes tags state rank card barter parts placed".split()


def test_type_hints_are_the_fields(shop):
    hints = typing.get_type_hints(shop.Order)
    assert set(hints) == {*FIELDS, "payment"}
    assert hints["first"] == shop.Item | None
    assert hints["notes"] == list[shop.Order.Note]
    assert hints["placed"] == wkt.Timestamp | None
    assert typing.get_type_hints(wkt.Timestamp) == {"seconds": int, "nanos": int}


def test_the_signature_has_each_field_as_a_keyword(shop):
    signature = inspect.signature(shop.Order)
    assert list(signature.parameters) == [*FIELDS, "payment"]
    assert signature.parameters["id"].default == ""
    signature.bind(id="a")
    with pytest.raises(TypeError):
        signature.bind("a")


def test_a_subclass_with_a_constructor_has_that_signature(shop):
    class Named(shop.Item):
        def __init__(self, name):
            super().__init__(sku=name)

    assert list(inspect.signature(Named).parameters) == ["name"]


def test_vars_lists_the_fields(shop, origin):
    item = origin(shop.Item(sku="a", sizes=[1]))
    assert vars(item) == {"sku": "a", "sizes": [1]}
    assert vars(item)["sizes"] is item.sizes
    order = origin(shop.Order(id="a", card="b"))
    assert shop.Order(**vars(order)) == order


def test_changing_vars_changes_the_message(shop):
    item = shop.Item(sku="a")
    vars(item).update(sku="b")
    assert item.sku == "b"
    with pytest.raises(TypeError):
        vars(item)["sku"] = 1


def test_weak_references_end_with_the_message(shop, origin):
    item, ended = origin(shop.Item(sku="a")), []
    reference = weakref.ref(item, ended.append)
    assert reference() is item
    del item
    assert ended == [reference]
    assert weakref.getweakrefcount(shop.Item()) == 0


def test_a_wider_message_is_larger(shop):
    assert 0 < sys.getsizeof(shop.Item()) < sys.getsizeof(shop.Order())


def test_the_base_setattr_sets_fields(shop):
    values = {"id": "a", "first": shop.Item(), "tags": {"a": 1}, "card": "b"}
    order = shop.Order(barter=shop.Item())
    for name, value in values.items():
        object.__setattr__(order, name, value)
    assert order.encode() == shop.Order(**values).encode()
    with pytest.raises(AttributeError):
        object.__setattr__(order, "nothing", 1)


@pytest.mark.parametrize("name", ["id", "first", "notes", "card", "payment"])
def test_a_field_of_a_class_can_be_patched(shop, name):
    with mock.patch.object(shop.Order, name, mock.PropertyMock(return_value="fake")):
        assert getattr(shop.Order(), name) == "fake"
    real = shop.Order(id="a", first=shop.Item(), notes=[shop.Order.Note()], card="b")
    again = shop.Order.decode(real.encode())
    assert getattr(again, name) == getattr(real, name) != "fake"


@pytest.mark.parametrize(
    "name, value",
    [("id", "x"), ("rank", 3), ("tags", {}), ("card", "x"), ("payment", None)],
)
def test_a_field_of_a_message_can_be_patched(shop, origin, name, value):
    order = origin(shop.Order(id="a", tags={"a": 1}, card="b"))
    before = order.encode()
    with mock.patch.object(order, name, value):
        assert getattr(order, name) == value
    assert order.encode() == before


def test_a_patched_class_is_not_taken_for_a_field_type(shop):
    with mock.patch.object(shop, "Item"):
        order = shop.Order.decode(b"\x12\x03\n\x01a")
    assert order.first == shop.Item(sku="a")


@pytest.mark.parametrize(
    "name", ["encode", "encoded_len", "clone", "to_json", "to_text", "to_dict"]
)
def test_autospec_of_a_method(shop, name):
    with mock.patch.object(shop.Item, name, autospec=True) as patched:
        getattr(shop.Item(sku="a"), name)()
    assert patched.call_args == mock.call(shop.Item(sku="a"))
    method = getattr(mock.create_autospec(shop.Item, instance=True), name)
    method()
    with pytest.raises(TypeError):
        method(no_such_option=True)


def test_autospec_of_a_class(shop):
    fake = mock.create_autospec(shop.Item)
    fake(sku="a").sku = "b"
    fake.decode(b"")
    for wrong in (lambda: fake(skew="a"), fake.decode):
        with pytest.raises(TypeError):
            wrong()


def test_messages_from_before_a_reload_go_on_working(shop):
    old_item, old_order = shop.Item, shop.Order
    kept = old_order(first=old_item(sku="a"), state=shop.State.PAID)
    importlib.reload(shop)
    assert shop.Item is not old_item
    assert old_order.decode(kept.encode()) == copy.deepcopy(kept) == kept
    assert shop.Order(first=kept.first, state=kept.state).encode() == kept.encode()
    assert pickle.loads(pickle.dumps(shop.Item(sku="b"))).sku == "b"


NOTEBOOK = """
import os, pathlib, subprocess, sys, time
import gen.shop_pb as shop
from gen.shop_pb import Item, Order

get_ipython().run_cell("%load_ext autoreload\\n%autoreload 2").raise_error()
kept = Order(first=Item(sku="k")) if USED else None
schema = pathlib.Path("proto/shop.proto")
schema.write_text(schema.read_text().replace("// more", "string memo = 11;"))
subprocess.run([sys.executable, "-m", "protosmith", "generate", "--out", "gen"], check=True)
os.utime(shop.__file__, (time.time() + 10,) * 2)
get_ipython().run_cell("pass")
new = shop.Order.decode(shop.Order(first=shop.Item(sku="a"), memo="n").encode())
assert (new.first.sku, new.memo) == ("a", "n")
assert Order(first=Item(sku="b")).first.sku == "b"
assert not USED or kept.first.sku == "k"
"""


@pytest.mark.slow
@pytest.mark.parametrize("used", [False, True])
def test_autoreload_brings_a_new_field(project, used):
    project.run("-m", "IPython", "-c", f"USED = {used}\n{NOTEBOOK}")
