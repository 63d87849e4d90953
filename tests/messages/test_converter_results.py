"""What a converter, or a type that the generator cannot see through, may not spoil."""

import functools
from typing import NewType

import pytest

from protosmith.generator import load

from .typed import ROOT, Cents, read_cents

Text = NewType("Text", str)
Blob = NewType("Blob", bytes)
Flag = NewType("Flag", bool)


@functools.cache
def schema():
    entry = {
        "type": f"{Cents.__module__}.Cents",
        "read": f"{read_cents.__module__}.read_cents",
        "write": f"{__name__}.kept",
    }
    names = {"key": "Text", "count": "Blob", "customer": "Flag"}
    hidden = {f"typed.Order.{key}": f"{__name__}.{to}" for key, to in names.items()}
    return load(ROOT, types={"typed.Money": entry, **hidden})


@functools.cache
def kept(cents):
    return schema().message("typed.Money")(cents=cents.value)


def test_a_message_that_write_keeps_is_not_shared():
    order = schema().message("typed.Order")
    first, second = order(price=Cents(1)), order(price=Cents(1))
    first.merge(order(price=Cents(2)))
    assert (first.price, second.price) == (Cents(2), Cents(1))
    assert order(price=Cents(1)).price == Cents(1)


@pytest.mark.parametrize(
    "name, stored", [("key", b"a"), ("count", 5), ("customer", "false")]
)
def test_a_new_type_does_not_hide_a_pair_that_cannot_convert(name, stored):
    order = schema().message("typed.Order").from_dict({name: stored})
    with pytest.raises(TypeError, match=f'"typed.Order.{name}" .* needs `read`'):
        getattr(order, name)
