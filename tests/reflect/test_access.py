import re
import subprocess
import sys

import pytest

from examples.scrub import scrub
from protosmith import EncodeError, Registry, reflect
from protosmith.reflect import UnknownField
from protosmith.wkt import Any

from ..support import ROOT, google_class, ours
from .schemas import (
    CORE_ROOT,
    SHOP_ROOT,
    Card,
    Customer,
    Leaf,
    Strict,
    Three,
    Two,
    TwoLeaf,
    core,
    shop,
    view,
)

COUNT = core.extension("two.count")
# Field 900 in each wire type.
UNKNOWN = bytes.fromhex(
    "a03805 a1380100000000000080 a238026869 a3380801a438 a53802000000"
)


@pytest.fixture(params=[lambda message: message, view], ids=["message", "view"])
def source(request):
    return request.param


def test_a_field_goes_by_name_number_or_descriptor(source):
    customer = source(Customer(from_="Oslo"))
    for key in ("from", 2, reflect.descriptor(Customer).field(2)):
        assert reflect.get_field(customer, key) == "Oslo"
        assert reflect.has_field(customer, key)


def test_an_extension_goes_by_those_or_its_object():
    for key in ("[two.count]", 1000, COUNT, reflect.descriptor(COUNT)):
        message = Two()
        assert reflect.get_field(message, key) == 7
        reflect.set_field(message, key, 3)
        assert reflect.has_field(view(message), key)
        assert reflect.get_field(view(message), key) == 3
        reflect.clear_field(message, key)
        assert message == Two()


def test_unset_fields_read_as_defaults_and_stay_unset(source):
    message = Two()
    assert reflect.get_field(source(TwoLeaf()), "label") == "leaf"
    assert reflect.get_field(source(message), "one_leaf") == TwoLeaf()
    assert reflect.get_field(source(message), "many_int32") == []
    assert reflect.all_fields(source(message)) == {}


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("one_int32", 0, False),
        ("one_string", "", False),
        ("one_double", 0.0, False),
        ("one_double", -0.0, True),
        ("maybe_int32", 0, True),
        ("pick_bool", False, True),
        ("one_leaf", Leaf(), True),
        ("many_int32", [], False),
        ("many_int32", [0], True),
        ("map_bool_bool", {False: False}, True),
    ],
)
def test_a_field_is_set_when_it_would_be_written(source, name, value, expected):
    message = Three()
    reflect.set_field(message, name, value)
    assert reflect.has_field(source(message), name) is expected
    assert bool(message.encode()) is expected
    reflect.clear_field(message, name)
    assert message.encode() == b""


def test_clearing_leaves_the_old_list_alone():
    message = Three(many_int32=(numbers := [1]))
    assert reflect.get_field(message, "many_int32") is numbers
    reflect.clear_field(message, "many_int32")
    assert (numbers, message.many_int32) == ([1], [])


def test_all_fields_includes_extensions_in_number_order(source):
    Modern = core.message("modern.All")
    message = Modern(ratio=0.5, explicit=0)
    core.extension("modern.note").set(message, "n")
    found = reflect.all_fields(source(message))
    assert [(f.name, v) for f, v in found.items()] == [
        ("explicit", 0),
        ("ratio", 0.5),
        ("note", "n"),
    ]
    assert reflect.unknown_fields(source(message)) == []
    assert len(reflect.all_fields(message, registry=Registry())) == 2
    assert reflect.unknown_fields(message, registry=Registry()) == [(100, 2, b"n")]


def test_oneofs(source):
    customer = Customer(voucher="")
    for key in ("in", reflect.descriptor(Customer).oneof("in")):
        assert reflect.which_oneof(source(customer), key).name == "voucher"
        assert reflect.has_field(source(customer), key)
    reflect.clear_field(customer, "card")
    assert customer.voucher == ""
    reflect.clear_field(customer, "in")
    assert reflect.which_oneof(source(customer), "in") is None
    assert not reflect.has_field(source(customer), "in")


def test_field_bytes(source):
    message = Two.decode(b"\x72\x02a\xff")
    message.many_string, message.map_string_string = ["a", "é"], {"k": "v"}
    assert reflect.field_bytes(source(message), "one_string") == b"a\xff"
    assert reflect.field_bytes(source(message), "many_string", 1) == b"\xc3\xa9"
    assert reflect.field_bytes(source(message), "map_string_string", "k") == b"v"
    assert reflect.field_bytes(source(message), "one_bytes") == b""
    assert reflect.field_bytes(source(TwoLeaf()), "label") == b"leaf"


@pytest.mark.parametrize(
    ("call", "arguments", "kind", "text"),
    [
        (reflect.get_field, ["one_in32"], KeyError, "did you mean 'one_int32'"),
        (reflect.get_field, [1999], KeyError, "has no field 1999"),
        (reflect.get_field, ["[two.cont]"], KeyError, "did you mean 'two.count'"),
        (reflect.get_field, [True], TypeError, "does not name a field"),
        (reflect.get_field, ["[modern.note]"], TypeError, "belongs to modern.All"),
        (reflect.set_field, ["one_int32", "1"], TypeError, "All.one_int32: expected"),
        (reflect.field_bytes, ["one_int32"], TypeError, "holds int32"),
        (reflect.field_bytes, ["many_string"], TypeError, "needs an index"),
        (reflect.field_bytes, ["one_string", 0], TypeError, "takes no index"),
    ],
)
def test_mistakes_are_named(call, arguments, kind, text):
    with pytest.raises(kind, match=text):
        call(Two(), *arguments)
    with pytest.raises(TypeError, match="expected a message or a view, got dict"):
        call({}, *arguments)


def test_unknown_fields_of_each_wire_type(source):
    assert reflect.unknown_fields(source(Leaf.decode(UNKNOWN))) == [
        UnknownField(900, 0, 5),
        UnknownField(900, 1, 2**63 + 1),
        UnknownField(900, 2, b"hi"),
        UnknownField(900, 3, b"\x08\x01"),
        UnknownField(900, 5, 2),
    ]


def test_discarding_reaches_every_depth_and_keeps_extension_ranges():
    def build(data):
        message = Two(one_leaf=TwoLeaf.decode(data), many_all=[Two.decode(data)])
        message.map_int32_leaf[1] = TwoLeaf.decode(data)
        message.pick_all = Two(one_all=Two.decode(data))
        message.merge(data)
        message.merge_field(1999, 0, b"\x01")
        return message

    message = build(UNKNOWN)
    reflect.discard_unknown_fields(message)
    assert message == build(b"")


def test_discarding_keeps_message_set_items_and_survives_a_cycle():
    bag, item = core.message("two.Bag")(), core.message("two.Item")
    item.item.set(bag, item(label="a"))
    reflect.discard_unknown_fields(bag)
    assert item.item.get(bag).label == "a"
    loop = Three.decode(UNKNOWN)
    loop.one_all = loop
    reflect.discard_unknown_fields(loop)
    assert reflect.unknown_fields(loop) == []


def test_initialization_errors_agree_with_google_and_encode(source):
    message = Strict(id=1, next=Strict(leaf=TwoLeaf()), others=[Strict(id=1)])
    google = google_class(CORE_ROOT, "two.Strict")()
    google.MergeFromString(message.encode(partial=True))
    errors = reflect.initialization_errors(source(message))
    assert errors == ["leaf", "next.id", "others[0].leaf"]
    assert sorted(google.FindInitializationErrors()) == errors
    assert not reflect.is_initialized(source(message))
    with pytest.raises(EncodeError, match=r"also next\.id, others\[0\]\.leaf"):
        source(message).encode()
    assert reflect.is_initialized(source(Strict(id=1, leaf=TwoLeaf())))


def test_required_fields_inside_extensions_count_as_they_do_for_google(tmp_path):
    (tmp_path / "m.proto").write_text("""
        syntax = "proto2";
        message M { required int32 id = 1; repeated M more = 2; extensions 5 to 9; }
        extend M { optional M one = 5; repeated M many = 6; }
    """)
    text = "id: 1 more { id: 2 [one] { id: 3 [many] { id: 4 } [many] { more {} } } }"
    message = ours(tmp_path).message("M").from_text(text)
    google = google_class(tmp_path, "M").FromString(message.encode(partial=True))
    errors = reflect.initialization_errors(message)
    inner = "more[0].[one].[many][1]"
    assert errors == [f"{inner}.id", f"{inner}.more[0].id"]
    bare = [re.sub(r"\[(one|many)]", r"\1", error) for error in errors]
    assert sorted(google.FindInitializationErrors()) == bare
    assert not reflect.is_initialized(message)
    assert reflect.is_initialized(message, registry=Registry())


def test_custom_options_are_listed_with_a_registry():
    options = reflect.descriptor(Customer).field("from").options
    found = reflect.all_fields(options, registry=shop)
    assert {f.full_name: v for f, v in found.items()} == {"marks.sensitive": True}


def test_a_registry_takes_enums_and_extensions():
    for source in (shop.enum("shop.Tier"), shop.extension("shop.spare")):
        assert Registry([source]).message("shop.Customer") is Customer
    with pytest.raises(TypeError, match="expected a _pb module"):
        Registry(["shop"])


def test_default_instances_are_new_and_of_the_same_type(source):
    given = source(Leaf(id=1))
    for each in (given, type(given)):
        default = reflect.default_instance(each)
        assert (type(default), default) == (type(given), Leaf())
    reflect.default_instance(Leaf).id = 2
    assert reflect.default_instance(Leaf).id == 0


def customer(secrets):
    def card():
        return Card(brand="b", number="4111" if secrets else None)

    friend = Customer(name="f", voucher="v" if secrets else None, cards=[card()])
    result = Customer(name="n", friends={"f": friend}, card=card())
    result.detail = Any.pack(card())
    shop.extension("shop.spare").set(result, card())
    if secrets:
        result.from_, result.phones, result.tokens = "Oslo", ["1"], {"a": "b"}
        shop.extension("shop.passport").set(friend, "P1")
    return result


def test_the_example_clears_marked_fields_at_any_depth():
    message = customer(secrets=True)
    scrub(message, shop.extension("marks.sensitive"), shop)
    assert message == customer(secrets=False)


@pytest.mark.once
def test_the_example_runs_as_a_command():
    command = [sys.executable, ROOT / "examples" / "scrub.py", SHOP_ROOT]
    command += ["shop.Customer", "marks.sensitive"]
    output = subprocess.check_output(command, input=customer(secrets=True).encode())
    assert Customer.decode(output) == customer(secrets=False)
