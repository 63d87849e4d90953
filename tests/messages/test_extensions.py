"""Getting, setting and validating extensions, and MessageSet."""

import copy

import pytest
from google.protobuf import json_format, text_format

from protosmith import DecodeError

from ..support import SCHEMAS, both, google_pool, ours
from .schemas import (
    CORE,
    REGISTRY,
    All,
    Bag,
    Item,
    Modern,
    Two,
    TwoColor,
    TwoLeaf,
    google,
    group,
    num,
    sized,
    tag,
)

Extra = REGISTRY.message("two.Extra")
count, steps, leaf, color, tags = (
    REGISTRY.extension(f"two.{name}") for name in "count steps leaf color tags".split()
)
remote = REGISTRY.extension("addons.remote")

# The unset value, a value, and Google's text format for it.
SAMPLES = {
    "two.count": (7, 0, ": 0"),
    "two.steps": ([], [-1, 2], ": [-1, 2]"),
    "two.leaf": (TwoLeaf(), TwoLeaf(id=1), "{id: 1}"),
    "two.color": (TwoColor.UNSPECIFIED, TwoColor.DARK, ": COLOR_DARK"),
    "two.tags": ([], ["a", ""], ': ["a", ""]'),
    "two.extra": (Extra(), Extra(id=1), "{id: 1}"),
    "addons.remote": (TwoLeaf(), TwoLeaf(), "{}"),
    "modern.note": ("", "é", ': "é"'),
    "two.Item.item": (Item(), Item(label="a", bag=Bag()), '{label: "a" bag {}}'),
}


def googles_bytes(extension, text):
    message = google(extension.extendee)()
    text_format.Parse(
        f"[{extension.full_name}] {text}", message, descriptor_pool=google_pool(CORE)
    )
    return message.SerializeToString()


@pytest.mark.parametrize("name", SAMPLES)
def test_get_set_has_and_clear(name, origin):
    extension, (unset, value, text) = REGISTRY.extension(name), SAMPLES[name]
    message = extension.extendee()
    assert not extension.has(message)
    assert repr(extension.get(message)) == repr(unset)
    extension.set(message, value)
    extension.set(message, value)
    message = origin(message)
    assert message.encode() == googles_bytes(extension, text)
    for holder in message, message.clone(), copy.copy(message):
        assert extension.has(holder)
        assert repr(extension.get(holder)) == repr(value)
    assert message != extension.extendee()
    extension.clear(message)
    assert not extension.has(message)
    assert message.encode() == b""


def test_an_extension_is_declared_where_the_schema_declares_it():
    assert Item.item is REGISTRY.extension("two.Item.item")
    assert (count.full_name, count.number, count.extendee) == ("two.count", 1000, Two)


def test_other_records_are_left_alone():
    others = num(900, 1) + sized(1000, b"wrong wire type") + sized(1004, b"a")
    message = Two.decode(num(1000, 1) + others)
    count.set(message, 2)
    assert message.encode() == others + num(1000, 2)


def test_records_merge_as_a_fields_do():
    message = Two.decode(num(1000, 1) + num(1001, 2) + sized(1002, num(1, 1)))
    message.merge(num(1000, 2) + sized(1001, b"\4") + sized(1002, sized(2, b"a")))
    assert (count.get(message), steps.get(message)) == (2, [1, 2])
    assert leaf.get(message) == TwoLeaf(id=1, label="a")


def test_records_that_hold_no_value_do_not_set_it():
    message = Two.decode(sized(1001) + num(1003, 9))
    assert not steps.has(message)
    assert not color.has(message)
    assert color.get(message) is TwoColor.UNSPECIFIED


def test_set_checks_its_value_and_changes_nothing():
    message = Two.decode(num(1000, 1))
    with pytest.raises(TypeError, match=r"^All.\[two.count\]: expected int, got str"):
        count.set(message, "1")
    with pytest.raises(TypeError, match=r"^All.\[two.tags\]: expected a list"):
        tags.set(message, "ab")
    with pytest.raises(ValueError, match="not in the closed enum"):
        color.set(message, 9)
    assert message.encode() == num(1000, 1)


@pytest.mark.parametrize(
    "use", [count.get, count.has, count.clear, lambda m: count.set(m, 1)]
)
def test_a_message_of_another_type_is_refused(use):
    with pytest.raises(TypeError, match="^two.count: expected All"):
        use(All())


@pytest.mark.parametrize(
    "cls, data, path, offset",
    [
        (Two, sized(1002, tag(1, 0)), "All.[two.leaf].id", 4),
        (Two, sized(18, sized(1001, b"\x80")), "All.one_all.[two.steps]", 6),
        (Modern, sized(100, b"\xff"), "All.[modern.note]", 3),
        (
            Bag,
            group(1, num(2, 5000), sized(3, b"\x0a\5")),
            "Bag.[two.Item.item].label",
            8,
        ),
    ],
)
def test_decode_validates_the_extensions_of_its_own_file(cls, data, path, offset):
    with pytest.raises(DecodeError) as caught:
        cls.decode(data)
    assert (caught.value.path, caught.value.offset) == (path, offset)


def test_get_validates_the_others():
    data = sized(1500, tag(1, 0))
    message = Two.decode(data)
    assert message.encode() == data
    with pytest.raises(DecodeError) as caught:
        remote.get(message)
    assert caught.value.path == "All.[addons.remote].id"


def test_a_set_item_may_come_in_any_order_or_as_a_plain_field():
    body = Item(label="a").encode()
    stranger = group(1, num(2, 6000), sized(3, b"\xff"))
    for record in group(1, sized(3, body), num(2, 5000)), sized(5000, body):
        bag = Bag.decode(stranger + record)
        assert Item.item.get(bag) == Item(label="a")
        Item.item.clear(bag)
        assert bag.encode() == stranger


def test_a_set_item_may_have_a_number_too_large_for_a_tag():
    root = SCHEMAS / "large_set"
    registry, (bag_class, theirs) = ours(root), both(root, "large.Bag")
    item, value = registry.extension("large.Item.item"), registry.message("large.Item")
    expected = text_format.Parse('[large.Item] { label: "a" }', theirs())
    bag = bag_class()
    item.set(bag, value(label="a"))
    assert bag.encode() == expected.SerializeToString()
    assert item.get(bag_class.decode(bag.encode())) == value(label="a")
    assert text_format.Parse(bag.to_text(registry=registry), theirs()) == expected
    assert json_format.Parse(bag.to_json(registry=registry), theirs()) == expected
    assert bag_class.from_text(str(expected), registry=registry) == bag
    as_json = json_format.MessageToJson(expected)
    assert bag_class.from_json(as_json, registry=registry) == bag
