"""A message as a Python object: `==`, `repr`, pickle and subclasses."""

import copy
import math
import pickle

import pytest

from protosmith import Message, field
from protosmith.wkt import DescriptorProto, FieldDescriptorProto, UninterpretedOption

from .schemas import UNKNOWN, All, Color, Empty, Leaf, Two, TwoLeaf, busy, num, sized

NAMES = {"All": All, "Leaf": Leaf, "Color": Color}


class Described(DescriptorProto):
    def field_names(self):
        return [field.name for field in self.field]


def test_the_method_list_is_closed():
    methods = """clear clone clone_from decode decode_length_delimited encode encode_into
        encode_length_delimited encoded_len from_dict from_json from_text merge merge_field
        merge_length_delimited to_dict to_json to_text"""
    assert [name for name in dir(Empty()) if name[0] != "_"] == methods.split()


def test_messages_are_unhashable_and_always_true():
    assert Empty() and All()
    with pytest.raises(TypeError, match="unhashable"):
        hash(Leaf())


@pytest.mark.parametrize(
    "change",
    [
        {"one_int32": 5},
        {"maybe_int32": None},
        {"one_leaf": Leaf(id=2)},
        {"one_leaf": None},
        {"many_int32": [300, 1]},
        {"many_int32": [1]},
        {"many_float": [0.5, 2.5]},
        {"many_leaf": [Leaf(id=2), Leaf(id=1)]},
        {"many_bool": [False]},
        {"map_string_string": {"z": "1", "b": "2"}},
        {"map_int32_leaf": {3: Leaf()}},
        {"pick_int32": 0},
        {"choice": None},
    ],
    ids=repr,
)
def test_any_difference_makes_messages_unequal(change, origin):
    changed = busy().__replace__(**change)
    assert origin(changed) != origin(busy())
    assert busy() != origin(changed)
    assert origin(changed) == origin(changed.clone())


def test_equality_ignores_the_order_of_a_map(origin):
    one, other = ({key: 0 for key in keys} for keys in ([1, 2], [2, 1]))
    assert origin(All(map_int32_int32=one)) == origin(All(map_int32_int32=other))


def test_floats_compare_so_that_a_round_trip_is_equal():
    message = All(
        one_double=math.nan,
        pick_float=math.nan,
        many_float=[0.1, math.nan, 3],
        map_uint64_float={1: 0.1},
    )
    assert All.decode(message.encode()) == message
    assert All(many_double=[0.1]) != All(many_double=[All(one_float=0.1).one_float])
    assert All(one_double=-0.0) == All()


def test_unknown_fields_compare_grouped_by_number():
    a, b, c = num(900, 1), num(900, 2), num(901, 1)
    assert Leaf.decode(a + b + c) == Leaf.decode(a + c + b)
    assert Leaf.decode(a + b + c) != Leaf.decode(b + a + c)
    assert Leaf.decode(a) != Leaf()


def test_other_types_are_left_to_compare_themselves():
    assert Leaf() != TwoLeaf()
    assert Leaf().__eq__(b"") is NotImplemented
    assert Leaf() != Leaf


def test_repr_is_a_constructor_call_of_the_set_fields(origin):
    assert repr(origin(All(one_int32=0, many_int32=[]))) == "All()"
    text = "All(one_float=0.1, one_color=Color(9), maybe_int32=0, pick_color=Color.RED)"
    assert repr(origin(eval(text, NAMES))) == text
    assert eval(repr(origin(busy())), NAMES) == busy()
    assert repr(Two(part=Two.Part(id=1))) == "All(part=All.Part(id=1))"


def test_repr_elides_long_values(origin):
    message = origin(All(one_bytes=bytes(10**5), many_int32=list(range(1000))))
    assert "'...99800 more, many_int32=[0, 1, " in repr(message)
    assert repr(message).endswith(" 19, ...980 more])")
    wide = All(many_int32=[1] * 20)
    for _ in range(10):
        wide = All(many_all=[wide] * 20)
    assert len(repr(wide)) < 20_000


def test_repr_hides_redacted_fields_and_counts_unknown_bytes(origin):
    message = origin(All(one_all=All(secret="hunter2")))
    assert repr(message) == str(message) == "All(one_all=All(secret=<redacted>))"
    assert (
        repr(Leaf.decode(num(9, 1)))
        == "Leaf(<2 bytes of unknown fields or extensions>)"
    )


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
@pytest.mark.parametrize(
    "message",
    [
        DescriptorProto(),
        DescriptorProto.decode(sized(2, sized(1, b"id"), UNKNOWN) + UNKNOWN),
        UninterpretedOption.NamePart(name_part="incomplete"),
        Described(name="a subclass"),
    ],
    ids=["empty", "unknown", "nested", "subclass"],
)
def test_pickle(message, protocol):
    loaded = pickle.loads(pickle.dumps(message, protocol))
    assert type(loaded) is type(message)
    assert loaded.encode(partial=True) == message.encode(partial=True)


def test_a_pickle_holds_the_wire_bytes():
    message = DescriptorProto(name="a", reserved_name=["b"])
    assert message.encode() in pickle.dumps(message)


def test_methods_pickle_for_a_process_pool():
    encode, decode = pickle.loads(pickle.dumps((Described.encode, Described.decode)))
    assert decode(encode(Described(name="a"))) == Described(name="a")


def test_a_subclass_adds_methods_and_stays_itself():
    message = Described(field=[FieldDescriptorProto(name="id")])
    for same in (
        Described.decode(message.encode()),
        Described.decode_length_delimited(message.encode_length_delimited()),
        Described.from_json(message.to_json()),
        Described.from_text(message.to_text()),
        Described.from_dict(message.to_dict()),
        message.clone(),
        copy.copy(message),
        copy.deepcopy(message),
    ):
        assert same.field_names() == ["id"]
    assert repr(Described()) == "Described()"


def test_a_subclass_stands_in_for_its_base():
    parent = DescriptorProto(nested_type=[Described(name="a")])
    assert parent == DescriptorProto.decode(parent.encode())
    assert Described(name="a") == DescriptorProto(name="a") == Described(name="a")
    assert type(parent.clone().nested_type[0]) is Described
    message = Described()
    message.clone_from(parent)
    message.merge(parent)
    assert len(message.nested_type) == 2


def test_a_subclass_may_have_a_constructor_which_decode_skips():
    class Labelled(Leaf):
        def __init__(self, label):
            super().__init__(label=label.upper())

        @property
        def twice(self):
            return self.id * 2

        @twice.setter
        def twice(self, value):
            self.id = value // 2

    message = Labelled("a")
    message.twice = 6
    assert message == Leaf(id=3, label="A")
    assert Labelled.decode(Leaf(id=1, label="a").encode()).clone().label == "a"


@pytest.mark.parametrize(
    "bases, namespace",
    [
        ((Leaf,), {"extra": field(3, "int32")}),
        ((Leaf,), {"id": 1}),
        ((All,), {"choice": None}),
        ((Leaf, Empty), {}),
    ],
)
def test_a_subclass_cannot_change_the_fields(bases, namespace):
    with pytest.raises(TypeError, match="not fields|two message types"):
        type(Message)("Sub", bases, namespace)
