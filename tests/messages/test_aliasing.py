"""Which operations share lists, dicts and children, and which copy them."""

import copy

import pytest

from .schemas import UNKNOWN, All, Leaf, busy, num


def mutable_parts(message):
    """Every list, dict and message below a message."""
    for name in message._declaration.fields:
        value = getattr(message, name)
        if isinstance(value, (list, dict)):
            yield value
        items = value.values() if isinstance(value, dict) else value
        for item in items if isinstance(value, (list, dict)) else [value]:
            if isinstance(item, (All, Leaf)):
                yield item
                yield from mutable_parts(item)


def identities(message):
    return [id(part) for part in mutable_parts(message)]


def replace(message, **changes):
    """`copy.replace` came with Python 3.13."""
    return getattr(copy, "replace", type(message).__replace__)(message, **changes)


def merged(source):
    target = All()
    target.merge(source)
    return target


def cloned_into(source):
    target = All(one_bool=True, many_bool=[True], pick_int32=1)
    target.merge(num(999, 1))
    target.clone_from(source)
    return target


def test_an_assigned_list_dict_or_message_is_kept():
    given = {"many_int32": [], "map_int32_int32": {}, "one_leaf": Leaf()}
    built, assigned = All(**given), All.decode(busy().encode())
    for name, value in given.items():
        setattr(assigned, name, value)
        assert getattr(built, name) is getattr(assigned, name) is value
    given["many_int32"].append(1)
    given["one_leaf"].id = 2
    assert built.encode() == All(many_int32=[1], one_leaf=Leaf(id=2)).encode()


def test_a_field_reads_as_the_same_object_every_time(origin):
    message = origin(busy())
    parts = list(mutable_parts(message))
    message.encode()
    assert identities(message) == [id(part) for part in parts]


def test_a_change_deep_in_a_message_is_encoded(origin):
    message = origin(busy())
    message.one_all.many_leaf[0].id = 9
    message.map_int32_leaf[3].label = "new"
    message.many_string += ["c"]
    again = All.decode(message.encode())
    assert again.one_all.many_leaf == [Leaf(id=9, label="deep")]
    assert again.map_int32_leaf[3].label == "new"
    assert again.many_string == ["a", "b", "c"]


def test_one_child_may_stand_in_several_places():
    leaf = Leaf(id=1)
    message = All(one_leaf=leaf, many_leaf=[leaf, leaf])
    assert All.decode(message.encode()) == message
    assert len(set(identities(message.clone()))) > len(set(identities(message)))


@pytest.mark.parametrize("deep", [All.clone, copy.deepcopy, merged, cloned_into])
def test_a_deep_copy_is_equal_and_shares_nothing(deep, origin):
    source = origin(busy())
    source.merge(UNKNOWN)
    result = deep(source)
    assert result.encode() == source.encode() == busy().encode() + UNKNOWN
    assert set(identities(result)).isdisjoint(identities(source))


@pytest.mark.parametrize("shallow", [copy.copy, replace])
def test_a_shallow_copy_shares_every_container_and_child(shallow, origin):
    source = origin(busy())
    source.merge(UNKNOWN)
    result = shallow(source)
    assert identities(result) == identities(source)
    assert result.encode() == source.encode()
    result.one_int32 = 1
    result.one_leaf = None
    result.merge(num(999, 1))
    assert source.encode() == busy().encode() + UNKNOWN


@pytest.mark.parametrize("empty", [All.clear, lambda m: m.clone_from(All())])
def test_old_containers_and_children_are_let_go_unchanged(empty, origin):
    message = origin(busy())
    message.merge(UNKNOWN)
    old = copy.copy(message)
    empty(message)
    assert message.encode() == b""
    assert old.encode() == busy().encode() + UNKNOWN
    assert set(identities(message)).isdisjoint(identities(old))


def test_merge_extends_in_place(origin):
    message = origin(busy())
    numbers, names, child = (
        message.many_int32,
        message.map_string_string,
        message.one_leaf,
    )
    untouched = message.many_bool
    message.merge(
        All(
            many_int32=[5],
            many_bool=[True],
            map_string_string={"a": "3"},
            one_leaf=Leaf(label="x"),
        )
    )
    assert (numbers, untouched) == ([1, 300, 5], [True])
    assert names == {"z": "1", "a": "3"}
    assert child == Leaf(id=1, label="x")


def test_a_message_may_be_its_own_source(origin):
    message = origin(busy())
    message.clone_from(message)
    assert message == busy()
    message.merge(message)
    assert message == All.decode(busy().encode() * 2)
    message.clone_from(message.one_all)
    assert message.many_int32 == [7, 7]


def test_replace_changes_the_copy_only(origin):
    source = origin(busy())
    result = replace(source, one_int32=1, pick_string="new")
    assert (result.one_int32, result.choice) == (1, ("pick_string", "new"))
    assert source == busy()
    assert replace(source, pick_int32=1, choice=None).pick_int32 == 1
    assert replace(source, pick_leaf=None).choice is None


@pytest.mark.parametrize(
    "changes, error",
    [
        ({"pick_int32": 1, "pick_string": ""}, ValueError),
        ({"one_int23": 1}, TypeError),
        ({"one_int32": "1"}, TypeError),
    ],
)
def test_replace_checks_as_the_constructor_does(changes, error):
    with pytest.raises(error) as expected:
        All(**changes)
    with pytest.raises(error) as caught:
        replace(busy(), **changes)
    assert str(caught.value) == str(expected.value)


@pytest.mark.parametrize("method", ["clone_from", "merge"])
def test_a_source_of_another_type_is_refused(method):
    with pytest.raises(TypeError, match="expected All, got Leaf"):
        getattr(All(), method)(Leaf())
