"""What is dropped is freed, whichever thread drops it and whatever it refers to."""

import gc
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from protosmith._engine import native

from ..safety.processes import measures_the_process


@measures_the_process
def test_a_worker_frees_what_it_drops_while_the_main_thread_waits(unused):
    rows = [unused.Order(first=unused.Item(sizes=[n])) for n in range(2000)]
    data = unused.Order(parts=rows).encode()

    def work():
        for _ in range(5):
            assert all(part.first.sizes for part in unused.Order.decode(data).parts)
        # How full the free lists are depends on the tests that ran before.
        if native:
            native.empty_free_lists()
        return sys.getallocatedblocks()

    with ThreadPoolExecutor(1) as pool:
        first, second = (pool.submit(work).result() for _ in range(2))
    assert second - first < len(rows)


def test_a_tree_needs_no_collection(unused):
    order = unused.Order.decode(b"\x4a\x02\x12\x00")
    gone = weakref.ref(order.parts[0].first)
    del order
    assert gone() is None


HOLDERS = {
    "field": lambda order, item: setattr(order, "first", item),
    "oneof": lambda order, item: setattr(order, "payment", ("barter", item)),
    "deeper": lambda order, item: order.parts.append(type(order)(first=item)),
}


@pytest.mark.parametrize("slots", [("owner",), ("__dict__",)])
@pytest.mark.parametrize("hold", HOLDERS.values(), ids=HOLDERS)
@pytest.mark.parametrize("late", [False, True])
def test_a_cycle_through_a_subclass_is_collected(shop, origin, hold, slots, late):
    order = origin(shop.Order(id="a")) if late else None
    item = type("Owned", (shop.Item,), {"__slots__": slots})()
    item.owner = order = order or origin(shop.Order(id="a"))
    hold(order, item)
    gone = weakref.ref(order)
    del order, item
    gc.collect(1)
    if gone():
        gc.collect()
    assert gone() is None


def test_a_list_that_outlives_its_message_is_an_ordinary_one(unused, origin):
    class Marker:
        pass

    order = origin(unused.Order(notes=[unused.Order.Note()]))
    notes, marker = order.notes, Marker()
    del order
    notes += [notes, marker]
    gone = weakref.ref(marker)
    del notes, marker
    gc.collect()
    assert gone() is None


def test_no_list_is_handed_out_twice(unused):
    """The native engine uses the empty lists of dead messages again."""
    held = [unused.Item().sizes for _ in range(5000)]
    items = [unused.Item() for _ in range(5000)]
    for sizes in held + [item.sizes for item in items]:
        sizes.append(1)
    assert all(sizes == [1] for sizes in held + [item.sizes for item in items])
    del items
    assert unused.Item().sizes == []
