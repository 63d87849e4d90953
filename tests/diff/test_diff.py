import pickle
import random

import pytest

from protosmith import EncodeError, Registry, diff, freeze, wkt

from ..reflect.schemas import (
    Card,
    Color,
    Customer,
    Leaf,
    Three,
    Two,
    TwoLeaf,
    core,
    view,
)

NAN = float("nan")


def lines(left, right, **options):
    assert left != right
    return str(diff(left, right, **options)).split("\n")


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ({"one_string": "T"}, {"one_string": "U"}, ["one_string: 'T' != 'U'"]),
        ({"one_float": 0.1}, {}, ["one_float: 0.1 != 0.0"]),
        ({"one_color": 1}, {"one_color": 9}, ["one_color: Color.RED != Color(9)"]),
        ({"maybe_int32": 0}, {}, ["maybe_int32: 0 != <unset>"]),
        ({}, {"one_leaf": Leaf()}, ["one_leaf: <unset> != Leaf()"]),
        (
            {"many_all": [Three(), Three(many_leaf=[Leaf(label="T")])]},
            {"many_all": [Three(), Three(many_leaf=[Leaf(label="U")])]},
            ["many_all[1].many_leaf[0].label: 'T' != 'U'"],
        ),
        (
            {"many_int32": [1, 2]},
            {"many_int32": [1, 3, 4]},
            ["many_int32[1]: 2 != 3", "many_int32[2]: <absent> != 4"],
        ),
        (
            {"many_leaf": [Leaf(id=n) for n in range(9)]},
            {"many_leaf": [Leaf(id=n) for n in range(9) if n != 2]},
            ["many_leaf[2]: Leaf(id=2) != <absent>"],
        ),
        (
            {"map_int32_leaf": {1: Leaf(id=1), 2: Leaf()}, "map_bool_bool": {}},
            {"map_int32_leaf": {1: Leaf(id=2)}, "map_bool_bool": {True: False}},
            [
                "map_bool_bool[True]: <absent> != False",
                "map_int32_leaf[1].id: 1 != 2",
                "map_int32_leaf[2]: Leaf() != <absent>",
            ],
        ),
        (
            {"pick_int32": 0},
            {"pick_string": "a"},
            ["pick_int32: 0 != <unset>", "pick_string: <unset> != 'a'"],
        ),
        ({"secret": "a"}, {"secret": "b"}, ["secret: <redacted> != <redacted>"]),
    ],
)
def test_each_shape_of_field(left, right, expected):
    assert lines(Three(**left), Three(**right)) == expected


def test_a_difference_holds_its_path_and_values():
    (one,) = diff(Customer(from_="a"), Customer())
    assert (one.path, one.left, one.right) == ("from", "a", None)
    assert repr(one) == "<Difference from: 'a' != <unset>>"


def test_what_equality_ignores_is_no_difference():
    left = Three(one_double=NAN, many_float=[0.1, -0.0], many_color=[1])
    left.map_int32_int32 = {1: 1, 2: 2}
    right = Three.decode(left.encode())
    right.map_int32_int32, right.many_color = {2: 2, 1: 1}, [Color.RED]
    assert diff(left, right) == []
    right.one_bool = True
    assert lines(left, right) == ["one_bool: False != True"]


def test_long_text_is_shown_where_it_differs():
    left, right = (Three(one_string="a" * 500 + c + "z" * 500) for c in "XY")
    (line,) = lines(left, right)
    assert "aXz" in line and "aYz" in line and len(line) < 240
    assert line.endswith("from index 500")


def test_a_redacted_map_shows_no_keys():
    left, right = Customer(tokens={"key": "a"}), Customer(tokens={"key": "b"})
    assert lines(left, right) == ["tokens: <redacted> != <redacted>"]


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("1801", "1802", "<unknown 3>[0]: 1 != 2"),
        ("1801 2005", "2005 1801 1a0161", "<unknown 3>[1]: <absent> != b'a'"),
        ("1a0161", "1a0162", "<unknown 3>[0]: b'a' != b'b'"),
        ("1801", "188100", r"<unknown 3>[0]: records b'\x18\x01' != b'\x18\x81\x00'"),
    ],
)
def test_unknown_fields(left, right, expected):
    pair = [Three(one_leaf=Leaf.decode(bytes.fromhex(h))) for h in (left, right)]
    assert lines(*pair) == [f"one_leaf.{expected}"]


def test_extensions_go_by_name_when_they_are_known():
    left, right = Two(), Two()
    core.extension("two.leaf").set(left, TwoLeaf(id=1))
    core.extension("two.leaf").set(right, TwoLeaf(id=2))
    core.extension("two.tags").set(right, ["a"])
    expected = ["[two.leaf].id: 1 != 2", "[two.tags][0]: <absent> != 'a'"]
    assert lines(left, right) == expected
    assert lines(left, right, registry=Registry())[0].startswith("<unknown 1002>[0]: ")


def test_an_extension_that_does_not_parse_goes_by_its_records():
    broken = Two()
    broken.merge_field(1500, 2, b"\x01\xff")
    assert lines(broken, Two()) == ["<unknown 1500>[0]: <4 bytes> != <absent>"]


def test_any_is_opened_when_that_explains_the_difference():
    def holding(value):
        return Customer(detail=wkt.Any(type_url="x/shop.Customer.Card", value=value))

    left, right = (holding(Card(brand=brand).encode()) for brand in "ab")
    assert lines(left, right) == ["detail.[shop.Customer.Card].brand: 'a' != 'b'"]
    for other in (b"\xff", left.detail.value * 2):
        assert lines(left, holding(other))[0].startswith("detail.value: ")


def test_views_are_compared_without_exposing_their_messages():
    message = Three(one_leaf=Leaf(id=1))
    (one,) = diff(view(message), freeze(view(Three())))
    one.left.id = 2
    assert message.one_leaf.id == 1


@pytest.mark.parametrize("other", [TwoLeaf(), None, {}])
def test_other_types_are_refused(other):
    with pytest.raises(TypeError, match="expected"):
        diff(Leaf(), other)


def test_depth():
    left, right = Three(one_int32=1), Three()
    for _ in range(1000):
        left, right = Three(one_all=left), Three(one_all=right)
    assert str(diff(left, right)) == "one_all." * 1000 + "one_int32: 1 != 0"
    left.one_all, right.one_all, right.one_int32 = left, right, 1
    with pytest.raises(EncodeError, match="contains itself"):
        diff(left, right)


def random_message(rng, depth=2):
    def some(choices):
        return [rng.choice(choices) for _ in range(rng.randrange(3))]

    makers = {
        "one_double": lambda: rng.choice([0.0, -0.0, NAN]),
        "many_float": lambda: some([0.1, 0.10000000149011612, NAN]),
        "map_int64_double": lambda: dict.fromkeys(some([1, 2]), NAN),
        "choice": lambda: rng.choice([("pick_float", -0.0), ("pick_float", 0.0)]),
        "many_all": lambda: some([random_message(rng, depth - 1)]) if depth else [],
    }
    message = Three(**{name: makers[name]() for name in some(list(makers))})
    message.merge(b"".join(some([b"\xa0\x38\x01", b"\xa8\x38\x01"])))
    return message


def test_diff_and_hash_agree_with_equality():
    rng, equal = random.Random(5), 0
    for _ in range(1000):
        left, right = random_message(rng), random_message(rng)
        assert (diff(left, right) == []) == (left == right)
        if left == right:
            assert hash(freeze(view(left))) == hash(freeze(view(right)))
            equal += 1
    assert 30 < equal < 970


def test_differences_compare_and_pickle():
    sides = wkt.Duration(seconds=1), wkt.Duration(nanos=2)
    found = diff(*sides)
    copy = pickle.loads(pickle.dumps(found))
    assert copy == found != diff(*reversed(sides))
    assert str(copy) == "seconds: 1 != 0\nnanos: 0 != 2"
