"""The test schemas' classes, loaded with their views."""

import functools

from protosmith import reflect
from protosmith.generator import load

from ..support import SCHEMAS, descriptor_set

CORE_ROOT, SHOP_ROOT = SCHEMAS / "core", SCHEMAS / "reflection"


@functools.cache
def with_views(root):
    return load(descriptor_set(root), views=True)


def view(message):
    return reflect.view_class(message)(message)


core, shop = with_views(CORE_ROOT), with_views(SHOP_ROOT)
Three, Leaf = core.message("three.All"), core.message("three.Leaf")
Two, TwoLeaf = core.message("two.All"), core.message("two.Leaf")
Strict, Color = core.message("two.Strict"), core.enum("three.Color")
Customer = shop.message("shop.Customer")
Card = Customer.Card
