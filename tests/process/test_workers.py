"""Classes, methods and messages on their way to other processes."""

import copy
import pickle
import sys

import cloudpickle
import pytest

from protosmith import reflect
from protosmith.generator import load

PICKLERS = pytest.mark.parametrize("pickler", [pickle, cloudpickle])


@PICKLERS
def test_bound_methods_pickle(shop, pickler):
    def sent(job):
        return pickle.loads(pickler.dumps(job))

    item = shop.Item(sku="a")
    pairs = [("encode", "decode"), *((f"to_{f}", f"from_{f}") for f in FORMATS)]
    for write, read in pairs:
        written = sent(getattr(item, write))()
        assert written == sent(getattr(shop.Item, write))(item)
        assert sent(getattr(shop.Item, read))(written) == item


FORMATS = ["json", "text", "dict"]


@PICKLERS
def test_a_subclass_keeps_its_own_state(unused, pickler):
    unused.Noted = type("Noted", (unused.Item,), {"__slots__": ("note",)})
    unused.Noted.__module__ = unused.__name__
    item = unused.Noted(sku="a")
    item.note = [1]
    again = pickle.loads(pickler.dumps(item))
    assert (type(again), again.sku, again.note) == (unused.Noted, "a", [1])


def test_copies_keep_a_subclasss_own_state(shop):
    class Noted(shop.Item):
        __slots__ = ("note", "unset")

    item = Noted(sku="a")
    item.note = [item]
    assert copy.copy(item).note is item.__replace__(sku="b").note is item.note
    deep = copy.deepcopy(item)
    assert deep == item and deep.note[0] is deep and not hasattr(deep, "unset")


def test_a_subclass_sent_by_value_keeps_its_slots(project):
    Item = load(project.root / "proto").message("Item")

    class Noted(Item):
        __slots__ = "note"

    class Open(Noted):
        __slots__ = ("__dict__", "__weakref__")

    item = Open(sku="a")
    item.note, item.other = 1, 2
    worker = """
        import pickle, sys

        item = pickle.load(sys.stdin.buffer)
        assert (item.sku, item.note, vars(item)["other"]) == ("a", 1, 2)
        """
    project.script(worker, input=cloudpickle.dumps(item))


def test_classes_from_load_arrive_whole_and_come_back_the_same(project):
    registry = load(project.root / "proto")
    Order, Item = registry.message("Order"), registry.message("Item")
    order = Order(first=Item(sku="a"), state=registry.enum("State").PAID)
    worker = """
        import pickle, sys

        order, decode, Item = pickle.load(sys.stdin.buffer)
        assert decode(order.encode()) == order and type(order.first) is Item
        assert order.state.name == "PAID" and "STATE_PAID" in order.to_json()
        order.barter = Item(sku="b")
        pickle.dump(order, sys.stdout.buffer)
        """
    sent = cloudpickle.dumps((order, Order.decode, Item))
    order.barter = Item(sku="b")
    assert pickle.loads(project.script(worker, input=sent)) == order


@pytest.mark.parametrize("protocol", [0, 2, 3])
def test_classes_from_load_arrive_under_old_protocols(project, protocol):
    """`torch.save`, for one, uses protocol 2."""
    things = []
    # Each from a load of its own, so that none relies on the code that another brings.
    for make in (
        lambda loaded: loaded.message("Item")(sku="a"),
        lambda loaded: loaded.message("Item"),
        lambda loaded: loaded.enum("State").PAID,
        lambda loaded: reflect.view_class(loaded.message("Item")),
    ):
        things.append(make(load(project.root / "proto", views=True)))
    worker = """
        import pickle, sys

        item, Item, state, ItemView = things = pickle.load(sys.stdin.buffer)
        assert Item.decode(item.encode()).sku == ItemView.decode(item.encode()).sku == "a"
        assert state.name == "PAID"
        pickle.dump(things, sys.stdout.buffer, 2)
        """
    sent = pickle.dumps(things, protocol)
    assert pickle.loads(project.script(worker, input=sent)) == things


def test_a_generated_class_is_never_sent_broken(unused):
    package = sys.modules[unused.__package__]
    cloudpickle.register_pickle_by_value(package)
    try:
        with pytest.raises(pickle.PicklingError, match="install its generated"):
            cloudpickle.dumps(unused.Item(sku="a"))
    finally:
        cloudpickle.unregister_pickle_by_value(package)
