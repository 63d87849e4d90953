"""Reading and writing by path."""

import json
import math
from datetime import UTC, datetime

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import protosmith
from protosmith import reflect
from protosmith._core import table_of
from protosmith._formats import Lookup
from protosmith._paths.path import resolve
from protosmith._paths.syntax import parse, parse_typed
from protosmith.reflect import get_path, set_path
from protosmith.wkt import Any, Timestamp

from .schemas import Card, Color, Customer, Leaf, Three, Two, TwoLeaf, core, shop, view

ODD_KEY = 'it\'s "a".b[0]\\\né'


def test_the_empty_path_is_the_message(origin):
    message = origin(Two())
    assert get_path(message, "") is message
    with pytest.raises(protosmith.Error, match="'' is no field"):
        set_path(Two(), "", Two())


def test_getting_gives_defaults_through_absent_messages(origin):
    message = origin(Two())
    assert get_path(message, "one_all.one_all.one_leaf.label") == "leaf"
    assert get_path(message, "one_all.one_leaf") == TwoLeaf()
    assert get_path(message, "one_all.many_int32") == []
    assert get_path(message, "one_all.[two.count]") == 7
    assert get_path(Customer(), "detail.[shop.Customer.Card].brand") == ""
    assert message == Two()


def test_getting_gives_the_messages_own_objects_and_a_view_its_views(origin):
    message = origin(Three(many_all=[{}, {"map_int32_leaf": {-3: {"id": 1}}}]))
    path = "many_all[-1].map_int32_leaf[-3]"
    assert get_path(message, path) is message.many_all[1].map_int32_leaf[-3]
    assert get_path(view(message), path) == Leaf(id=1)
    assert isinstance(get_path(view(message), path), protosmith.View)
    with pytest.raises(TypeError, match="read-only"):
        set_path(view(message), path, Leaf())


def test_setting_creates_what_is_on_the_way(origin):
    message = origin(Three(pick_int32=1))
    set_path(message, "one_all.map_string_all['a.b'].many_leaf[0].id", 4)
    set_path(message, "pick_all.many_color[0]", "RED")
    set_path(message, "map_bool_bool[False]", True)
    assert message == Three(
        one_all={"map_string_all": {"a.b": {"many_leaf": [{"id": 4}]}}},
        pick_all={"many_color": [Color.RED]},
        map_bool_bool={False: True},
    )


def test_setting_keeps_the_objects_on_the_way():
    leaves = [Leaf(id=1)]
    first, message = leaves[0], Three(one_all=Three(many_leaf=leaves))
    set_path(message, "one_all.many_leaf[0].label", "a")
    assert message.one_all.many_leaf is leaves and leaves[0] is first
    assert first == Leaf(id=1, label="a")


def test_setting_takes_everyday_values_and_none():
    customer = Customer(phones=["1"], name="a")
    set_path(customer, "joined", datetime.fromtimestamp(5, UTC))
    set_path(customer, "phones", None)
    set_path(customer, "name", None)
    assert customer == Customer(joined=Timestamp(seconds=5))


def test_extensions_and_packed_messages_are_written_back():
    customer = Customer(detail=Any.pack(Card(number="1"), prefix="mine/"))
    set_path(customer, "detail.[shop.Customer.Card].brand", "b")
    set_path(customer, "[shop.spare].brand", "c")
    assert customer.detail == Any.pack(Card(brand="b", number="1"), prefix="mine/")
    assert shop.extension("shop.spare").get(customer) == Card(brand="c")
    with pytest.raises(protosmith.DecodeError, match="holds"):
        set_path(customer, "detail.[shop.Customer].name", "a")
    message = Two()
    set_path(message, "[two.tags][0]", "a")
    assert core.extension("two.tags").get(message) == ["a"]
    set_path(message, "[two.tags]", None)
    assert message == Two()


def test_every_path_that_diff_prints_leads_to_its_values():
    def customer(n):
        message = Customer(
            from_=n,
            cards=[Card(), Card(brand=n)],
            friends={ODD_KEY: Customer(name=n), "": Customer(voucher=n)},
            extra={"k": [n]},
            detail=Any.pack(Customer(detail=Any.pack(Card(brand=n)))),
        )
        shop.extension("shop.spare").set(message, Card(brand=n))
        return message

    left, right = customer("a"), customer("b")
    differences = protosmith.diff(left, right)
    assert len(differences) == 7
    for difference in differences:
        assert get_path(left, difference.path) == difference.left
        set_path(left, difference.path, difference.right)
    assert left == right

    left.merge_field(900, 0, b"\x07")
    (unknown,) = protosmith.diff(left, right)
    assert get_path(left, unknown.path) == unknown.left
    with pytest.raises(protosmith.Error, match="cannot be set"):
        set_path(left, unknown.path, 1)


@pytest.mark.parametrize(
    "path, kind, text",
    [
        (".", protosmith.Error, "is not a path"),
        ("one_all.", protosmith.Error, "is not a path"),
        ("one_all.many_int32[a]", protosmith.Error, "is not a path.*at index 8"),
        ("many_int32[01]", protosmith.Error, "not an index or a key"),
        ("one_all.one_laef.id", KeyError, "did you mean 'one_leaf'"),
        ("one_all.[two.count]", KeyError, "extends two.All, not three.All"),
        (
            "one_all.one_int32.id",
            protosmith.Error,
            "one_all.one_int32 is not a message",
        ),
        ("one_all.many_leaf.id", protosmith.Error, "needs an index"),
        ("one_all.one_leaf[0]", protosmith.Error, "only a list or a map"),
        ("map_int32_int32['1']", protosmith.Error, "a subscript of int"),
        (
            "one_all.many_leaf[1].id",
            IndexError,
            r"many_leaf\[1\]: the list's length is 0",
        ),
        ("one_all." * 2000 + "far", protosmith.Error, "deeper than 1000"),
        (3, TypeError, "expected a path"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_path_is_named_and_changes_nothing(path, kind, text):
    message = Three()
    with pytest.raises(kind, match=text):
        get_path(message, path)
    with pytest.raises(kind, match=text):
        set_path(message, path, 1)
    assert message == Three()


def test_a_missing_key_and_a_bad_value():
    message = Three(pick_int32=1)
    with pytest.raises(KeyError, match=r"map_string_all\['k'\]: the map has no such"):
        get_path(message, "map_string_all['k'].far")
    for path in "pick_all.far", "map_string_all['k'].many_int32[0]", "many_leaf[0].id":
        with pytest.raises(TypeError, match="expected int, got str"):
            set_path(message, path, "1")
    assert message == Three(pick_int32=1)


KEYS = st.text() | st.text("'\"\\.,[]`\n\0é") | st.text(min_size=70, max_size=90)


@given(KEYS, st.integers(-(2**31), 2**31 - 1), st.booleans())
@example("k" * 5000, 0, False)
def test_every_printed_path_leads_back(key, number, flag):
    inner = Three(map_int32_leaf={number: Leaf(id=1)}, map_bool_bool={flag: True})
    message = Three(map_string_all={key: inner})
    differences = protosmith.diff(message, Three(map_string_all={key: Three()}))
    assert {id(get_path(message, each.path)) for each in differences} == {
        id(inner.map_int32_leaf[number]),
        id(True),
    }
    for each in differences:
        resolved = resolve(parse(each.path), table_of(Three), None, ["subscript"])
        assert str(resolved) == f"All.{each.path}"
        assert [*parse_typed(each.path)][0][0] == each.path

    for name, at, found in ("mapInt32Leaf", number, Leaf(id=1)), (
        "mapBoolBool",
        flag,
        1,
    ):
        text = json.dumps({"mapStringAll": {key: {name: {at: "bad"}}}})
        for damaged in text, text.replace('"bad"}}}}', "?}}}}"):
            with pytest.raises(protosmith.DecodeError) as caught:
                Three.from_json(damaged)
            assert get_path(message, caught.value.path) == found
            assert len(str(caught.value)) < 1200


def test_an_errors_path_leads_through_an_any():
    inner = Customer(name="a", extra={"k": math.inf})
    message = Customer(detail=Any.pack(inner))
    as_json = '{"detail": {"@type": "a/shop.Customer", "name": 1}}'
    for fail, found in (
        (message.to_json, math.inf),
        (lambda: Customer.from_json(as_json), "a"),
        (lambda: Customer.from_text("detail { [a/shop.Customer] { name: 1 } }"), "a"),
    ):
        with pytest.raises(protosmith.Error) as caught:
            fail()
        assert get_path(message, caught.value.path) == found


def test_a_oneofs_name_leads_to_its_set_member():
    message = Three(pick_int32=3)
    assert get_path(message, "choice") == get_path(view(message), "choice") == 3
    assert get_path(message, "one_all.choice") is None


def test_a_secret_key_is_not_printed():
    with pytest.raises(protosmith.Error, match="debug_redact hides"):
        get_path(Customer(), "tokens[<redacted>]")
    with pytest.raises(KeyError, match=r"tokens\[<redacted>\]: the map has no"):
        get_path(Customer(), "tokens['hunter2']")


@pytest.mark.parametrize("path", ["cards[0]", "detail.[shop.Customer]", "<unknown 9>"])
def test_a_spelling_that_a_caller_does_not_serve_is_refused(path):
    with pytest.raises(
        protosmith.Error, match="this path cannot take|no field .<unknown"
    ):
        resolve(parse(path), table_of(Customer), Lookup(Customer, None))


def test_the_set_member_of_a_oneof_equals_its_name():
    member = reflect.which_oneof(Three(pick_int32=0), "choice")
    assert member is reflect.descriptor(Three).field("pick_int32")
    assert member == "pick_int32" and "pick_int32" == member and member != "pick_bool"
    assert member in {"pick_int32"} and {"pick_int32": 1}[member] == 1
    assert member != reflect.descriptor(Two).field("pick_int32")
