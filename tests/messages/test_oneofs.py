"""A oneof holds one member, seen through the members or through its own attribute."""

import pytest

from .schemas import All, Color, Leaf, Modern, Two, google_bytes, num, sized

MEMBERS = {
    "pick_int32": 0,
    "pick_string": "",
    "pick_bytes": b"",
    "pick_float": 0.0,
    "pick_bool": False,
    "pick_color": Color.UNSPECIFIED,
    "pick_leaf": Leaf(),
    "pick_all": All(),
}


def members_set(message):
    return [name for name in MEMBERS if getattr(message, name) is not None]


def test_unset(origin):
    assert origin(All()).choice is None
    assert members_set(origin(All())) == []


@pytest.mark.parametrize("name", MEMBERS)
def test_a_member_is_present_even_at_zero(name, origin):
    value = MEMBERS[name]
    message = origin(All(**{name: value}))
    theirs = {} if name in ("pick_leaf", "pick_all") else value
    assert message.encode() == google_bytes(All, **{name: theirs})
    assert message.choice == (name, value)
    assert message == All(choice=(name, value))


@pytest.mark.parametrize("first", MEMBERS)
def test_setting_a_member_clears_the_others(first, origin):
    for second, value in MEMBERS.items():
        by_member, by_pair = (origin(All(**{first: MEMBERS[first]})) for _ in "ab")
        setattr(by_member, second, value)
        by_pair.choice = (second, value)
        assert members_set(by_member) == members_set(by_pair) == [second]
        assert by_member.encode() == by_pair.encode() == All(**{second: value}).encode()


def test_none_clears_only_the_member_that_is_set(origin):
    message = origin(All(pick_leaf=Leaf(id=1)))
    message.pick_int32 = message.pick_all = None
    assert message.choice == ("pick_leaf", Leaf(id=1))
    message.pick_leaf = None
    assert message.choice is None


def test_none_clears_the_oneof(origin):
    message = origin(All(pick_leaf=Leaf(id=1)))
    message.choice = None
    assert message.encode() == b""


def test_the_pair_holds_the_very_child(origin):
    message = origin(All(pick_leaf=Leaf()))
    assert message.choice[1] is message.pick_leaf


@pytest.mark.parametrize(
    "given",
    [
        {"pick_int32": 0, "pick_leaf": Leaf()},
        {"pick_leaf": Leaf(), "pick_int32": 0},
        {"choice": ("pick_int32", 1), "pick_int32": 1},
        {"pick_int32": 1, "choice": ("pick_string", "")},
    ],
)
def test_two_members_in_a_constructor_are_an_error(given):
    with pytest.raises(
        ValueError, match="^All.choice holds one member, got '.*' and '"
    ):
        All(**given)


def test_none_in_a_constructor_is_no_rival():
    message = All(pick_string=None, pick_int32=1, pick_leaf=None, choice=None)
    assert message.choice == ("pick_int32", 1)


@pytest.mark.parametrize(
    "value, error, text",
    [
        (1, TypeError, 'All.choice: expected a \\("member", value\\) pair or None'),
        (["pick_int32", 1], TypeError, "got list"),
        (("pick_int32",), TypeError, "got tuple"),
        ((101, 1), TypeError, "expected a member's name"),
        (
            ("pick_int", 1),
            ValueError,
            "no member 'pick_int'; did you mean 'pick_int32'",
        ),
        (("one_int32", 1), ValueError, "no member 'one_int32'"),
        (("pick_int32", None), TypeError, "needs a value"),
        (("pick_int32", "1"), TypeError, "All.pick_int32: expected int"),
    ],
)
def test_a_bad_pair_leaves_the_oneof_as_it_was(value, error, text):
    message = All(pick_string="kept")
    with pytest.raises(error, match=text):
        message.choice = value
    assert message.choice == ("pick_string", "kept")


def test_the_last_member_on_the_wire_wins():
    first, second = sized(107, num(1, 1)), sized(107, sized(2, b"b"))
    assert All.decode(first + num(101, 5)).choice == ("pick_int32", 5)
    assert All.decode(first + second).pick_leaf == Leaf(id=1, label="b")
    assert All.decode(first + num(101, 5) + second).pick_leaf == Leaf(label="b")


def test_oneofs_are_independent(origin):
    message = origin(Modern(delimited=Modern(), ratio=0.5))
    message.prefixed = Modern()
    assert (message.first[0], message.second[0]) == ("delimited", "prefixed")


def test_a_group_member_goes_by_its_field_name(origin):
    assert origin(Two(pick=Two.Pick(id=1))).choice == ("pick", Two.Pick(id=1))


def test_match_takes_pairs_and_keywords(origin):
    match origin(All(one_int32=3, pick_leaf=Leaf(id=4))):
        case All(choice=("pick_int32", _)) | All(one_int32=2):
            found = None
        case All(one_int32=3, choice=("pick_leaf", Leaf(id=found))):
            pass
    assert found == 4
