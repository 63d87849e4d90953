"""`del m.field`, and `None` for a field in a constructor or `from_dict`."""

import pytest

from protosmith import reflect

from .schemas import UNKNOWN, All, Leaf, Modern, Strict, Two, busy, google


def test_del_does_what_googles_clear_field_does(origin):
    data = busy().encode() + UNKNOWN
    for name in [*google(All).DESCRIPTOR.fields_by_name, "choice"]:
        message, theirs = origin(All.decode(data)), google(All).FromString(data)
        delattr(message, name)
        theirs.ClearField(name)
        assert message == All.decode(theirs.SerializeToString()), name
        assert All.decode(message.encode()) == message


def test_del_leaves_the_old_value_as_it_is(origin):
    message = origin(busy())
    held = message.many_int32, message.map_int32_leaf, message.one_leaf
    del message.many_int32, message.map_int32_leaf, message.one_leaf
    message.many_int32.append(5)
    assert held == ([1, 300], {3: Leaf(id=3)}, Leaf(id=1))
    assert (message.many_int32, message.map_int32_leaf) == ([5], {})


def test_del_of_what_has_presence_gives_none(origin):
    message = origin(Strict(id=0, leaf={}))
    del message.id, message.id
    assert message.id is None and reflect.initialization_errors(message) == ["id"]


def test_del_refuses_what_is_not_a_field():
    for name in "nope", "encode":
        with pytest.raises(AttributeError, match=name):
            delattr(All(), name)


@pytest.mark.parametrize("cls", [All, Two, Modern])
def test_none_leaves_any_field_unset(cls):
    nothing = dict.fromkeys(google(cls).DESCRIPTOR.fields_by_name)
    assert google(cls)(**nothing) == google(cls)()
    for message in cls(**nothing), cls.from_dict(nothing):
        assert message == cls() and message.encode(partial=True) == b""


def test_none_replaces_a_field_with_nothing():
    changes = dict.fromkeys(["one_int32", "many_int32", "map_int32_leaf", "one_leaf"])
    source = All(one_int32=1, many_int32=[1], map_int32_leaf={1: {}}, one_leaf={})
    assert source.__replace__(**changes) == All()


def test_none_is_not_assigned_where_it_could_not_be_read_back():
    for name in "one_int32", "many_int32", "map_int32_leaf":
        with pytest.raises(TypeError, match=f"All.{name}: expected .*, got None"):
            setattr(All(), name, None)
    with pytest.raises(TypeError, match="no field 'nope'"):
        All(nope=None)
