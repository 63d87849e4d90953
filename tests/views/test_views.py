import copy
import importlib
import inspect
import io
import operator
import pickle
import struct
from collections.abc import Mapping, MutableMapping, MutableSequence, Sequence
from datetime import UTC, datetime, timedelta

import pytest

from protosmith import EncodeError, Message, View, freeze, reflect, wkt
from protosmith.wkt.google.protobuf.descriptor_view import DescriptorProtoView
from protosmith.wkt.google.protobuf.struct_view import StructView

from ..reflect.schemas import (
    CORE_ROOT,
    Card,
    Color,
    Customer,
    Leaf,
    Three,
    Two,
    TwoLeaf,
    core,
    shop,
    view,
    with_views,
)
from ..support import CASES, google_class

NAN = float("nan")
OTHER_NAN = struct.unpack("<d", bytes.fromhex("010000000000f8ff"))[0]


def sample():
    return Three(
        one_int32=1,
        one_leaf=Leaf(id=2),
        many_int32=[1, 2, 3],
        many_all=[Three(many_leaf=[Leaf(id=3)])],
        map_int32_leaf={1: Leaf(id=4)},
        pick_leaf=Leaf(id=5),
    )


def test_a_view_follows_its_message():
    message = sample()
    live = view(view(message))
    numbers, leaves, leaf = live.many_int32, live.map_int32_leaf, live.one_leaf
    message.one_int32 = message.one_leaf.id = 9
    message.many_int32.append(4)
    message.map_int32_leaf[2] = Leaf()
    assert (live.one_int32, leaf.id, len(numbers), len(leaves)) == (9, 9, 4, 2)
    message.clear()
    assert (live.one_leaf.id, live.many_int32, live.choice) == (0, [], None)


def test_absent_messages_read_as_empty_views_and_stay_absent():
    message = Two()
    assert view(message).one_all.pick_all.part.all.one_leaf.label == "leaf"
    assert message.encode() == b""


def test_unset_fields_read_as_googles_do():
    defaults = CASES / "proto2-defaults" / "proto"
    compared = 0
    for root in (CORE_ROOT, defaults):
        files = reflect.files(with_views(root))
        for each in (m for f in files if (root / f.name).exists() for m in f.messages):
            empty, google = view(each.cls()), google_class(root, each.full_name)()
            for field in (f for f in each.fields if f.default is not None):
                value = getattr(empty, field.name)
                plain = int(value) if field.type == "enum" else value
                assert repr(plain) == repr(getattr(google, field.name))
                compared += 1
    assert compared > 60


def test_a_oneof_reads_as_a_pair_with_a_view():
    live = view(sample())
    match live.choice:
        case ("pick_leaf", leaf):
            assert type(leaf) is reflect.view_class(Leaf)
    assert (leaf.id, live.pick_string) == (5, "")
    assert view(Three(pick_int32=0)).choice == ("pick_int32", 0)


def test_containers_are_sequences_and_mappings():
    live = view(sample())
    numbers, leaves = live.many_int32, live.map_int32_leaf
    assert isinstance(numbers, Sequence) and not isinstance(numbers, MutableSequence)
    assert isinstance(leaves, Mapping) and not isinstance(leaves, MutableMapping)
    assert [1, 2, 3] == numbers == (1, 2, 3) and numbers != [1]
    assert (numbers[-1], numbers[1:], numbers.index(2)) == (3, [2, 3], 1)
    assert 2 in numbers and list(reversed(numbers)) == [3, 2, 1]
    assert {1: Leaf(id=4)} == leaves and leaves.get(2) is None and 1 in leaves
    assert repr(numbers) == "[1, 2, 3]"
    assert repr(leaves) == "{1: LeafView(Leaf(id=4))}"
    assert Three(many_int32=numbers).many_int32 == [1, 2, 3]


def test_elements_come_in_their_plain_forms():
    live = view(Three(many_bytes=[bytearray(b"a")], map_string_color={"a": 1}))
    assert type(live.many_bytes[0]) is type(next(iter(live.many_bytes))) is bytes
    assert live.map_string_color["a"] is Color.RED


@pytest.mark.parametrize("make", [view, lambda message: freeze(view(message))])
@pytest.mark.parametrize(
    "write",
    [
        "v.one_int32 = 2",
        "v.typo = 2",
        "del v.one_int32",
        "v.choice = None",
        "v.one_leaf.id = 1",
        "v.one_all.one_int32 = 1",
        "v.choice[1].id = 1",
        "v.many_int32.append(1)",
        "v.many_int32[0] = 1",
        "v.many_int32 += [1]",
        "del v.many_int32[0]",
        "v.many_all[0].many_leaf[0].id = 1",
        "v.many_all[:1][0].one_int32 = 1",
        "next(iter(v.many_all)).one_int32 = 1",
        "next(reversed(v.many_all)).one_int32 = 1",
        "copy.copy(v.many_all)[0].one_int32 = 1",
        "v.map_int32_leaf[2] = None",
        "v.map_int32_leaf.pop(1)",
        "v.map_int32_leaf.get(1).id = 1",
        "list(v.map_int32_leaf.values())[0].id = 1",
        "copy.copy(v).one_int32 = 2",
        "v.clear()",
        "v.merge(b'')",
        "reflect.set_field(v, 'one_int32', 2)",
        "reflect.clear_field(v, 'one_int32')",
        "reflect.discard_unknown_fields(v)",
        "reflect.get_field(v, 'one_leaf').id = 1",
        "list(reflect.all_fields(v).values())[1].id = 1",
    ],
)
def test_no_write_gets_through(make, write):
    message = sample()
    live = make(message)
    with pytest.raises((AttributeError, TypeError)):
        exec(write, {"v": live, "reflect": reflect, "copy": copy})
    assert live == message == sample()


def test_extensions_read_through_a_view_but_do_not_write():
    count, message = core.extension("two.count"), Two()
    assert (count.has(view(message)), count.get(view(message))) == (False, 7)
    count.set(message, 1)
    assert (count.has(view(message)), count.get(view(message))) == (True, 1)
    for write in (lambda live: count.set(live, 2), count.clear):
        with pytest.raises(TypeError, match="got AllView"):
            write(view(message))


def test_a_view_has_every_method_that_does_not_write():
    def public(cls):
        return {name for name in dir(cls) if not name.startswith("_")}

    writers = {"clear", "clone_from", "merge", "merge_field", "merge_length_delimited"}
    assert public(View) == public(Message) - writers
    message = sample()
    live, cls = view(message), reflect.view_class(Three)
    for name in ("encode", "encoded_len", "encode_length_delimited", "to_text"):
        assert getattr(live, name)() == getattr(message, name)()
    assert live.to_json(indent=1) == message.to_json(indent=1)
    assert live.encode_into(buffer := bytearray()) == len(buffer)
    assert live.encode_length_delimited(file := io.BytesIO()) == file.tell()
    for parsed in (
        cls.decode(bytes(live)),
        cls.decode_length_delimited(file.getvalue()),
        cls.from_json(live.to_json()),
        cls.from_text(live.to_text()),
        cls.from_dict(live.to_dict()),
    ):
        assert (type(parsed), parsed) == (cls, message)


def test_clone_is_a_separate_message():
    message = sample()
    clone = view(message).clone()
    clone.one_leaf.id = 7
    assert type(clone) is Three and message == sample()


def test_equality_and_repr():
    leaf = Leaf(id=1)
    assert leaf == view(leaf) == freeze(view(leaf)) == leaf
    assert view(leaf) != Leaf() and view(Leaf()) != view(TwoLeaf()) and view(leaf) != 1
    assert repr(freeze(view(leaf))) == "freeze(LeafView(Leaf(id=1)))"
    assert type(view(Card())).__qualname__ == "CustomerView.Card"
    assert "abc" not in repr(view(Three(secret="abc")))


@pytest.mark.parametrize("wrong", [None, TwoLeaf(), view(Three()), b""])
def test_a_view_takes_only_its_own_type(wrong):
    with pytest.raises(TypeError, match="LeafView: expected Leaf, got"):
        reflect.view_class(Leaf)(wrong)


def test_subclasses_of_either_side():
    class Named(Leaf):
        pass

    class Loud(reflect.view_class(Leaf)):
        def shout(self):
            return self.label.upper()

    frozen = freeze(Loud(Named(label="a")))
    assert (frozen.shout(), type(frozen.clone())) == ("A", Named)
    assert type(view(Three(one_leaf=Named())).one_leaf).__name__ == "LeafView"


def test_views_of_well_known_types_keep_their_reading_methods():
    moment = datetime(2024, 5, 17, tzinfo=UTC)
    live = view(
        Customer(
            joined=wkt.Timestamp.from_datetime(moment),
            extra=wkt.Struct.from_python({"a": [True]}),
            detail=wkt.Any.pack(Card(brand="b")),
            mask=wkt.FieldMask(paths=["id"]),
        )
    )
    assert live.joined.to_datetime() == moment
    assert live.idle.to_timedelta() == timedelta()
    assert live.extra.to_python() == {"a": [True]}
    assert live.extra.fields["a"].list_value.to_python() == [True]
    assert live.detail.holds(Card) and live.detail.unpack(Card).brand == "b"
    live.mask.apply(Leaf(id=1, label="a"), target := Leaf())
    assert target == Leaf(id=1)


def test_names_that_clash_with_those_of_a_view_module():
    table, shadows = shop.message("clashes.Table"), shop.message("clashes.Shadows")
    live = view(shadows(Mapping={"a": table(inner=table.Table(legs=4))}, pb_message=1))
    assert (live.Mapping["a"].inner.legs, live.pb_message, live.clone_) == (4, 1, b"")
    assert type(live.TableView.other).__name__ == "TableViewView"


def test_a_snapshot_does_not_follow_its_source():
    message = sample()
    message.many_bytes.append(data := bytearray(b"a"))
    before, frozen = message.encode(), freeze(view(message))
    data[0] = message.many_all[0].many_leaf[0].id = message.map_int32_leaf[1].id = 0
    message.clear()
    assert frozen.encode() == before
    assert type(frozen) is type(view(message)) and freeze(frozen) is frozen


def test_only_snapshots_and_their_parts_are_hashable():
    frozen = freeze(view(sample()))
    assert {frozen: 1}[freeze(view(sample()))] == {view(frozen): 1}[frozen]
    parts = frozen.one_leaf, frozen.choice[1], frozen.map_int32_leaf[1], frozen.one_all
    assert len({*parts, frozen.many_all[0], freeze(view(Leaf(id=2)))}) == 5
    with pytest.raises(TypeError, match="protosmith.freeze"):
        hash(view(Leaf()))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (Three(one_double=NAN), Three(one_double=OTHER_NAN)),
        (Three(many_float=[NAN]), Three(many_float=[OTHER_NAN])),
        (Three(map_int64_double={1: NAN}), Three(map_int64_double={1: OTHER_NAN})),
        (Three(one_double=-0.0), Three()),
        (Three(maybe_float=-0.0), Three(maybe_float=0.0)),
        (Three(many_double=[-0.0]), Three(many_double=[0])),
        (Three(many_float=[0.1]), Three(many_float=[0.10000000149011612])),
        (Three(map_int32_int32={1: 1, 2: 2}), Three(map_int32_int32={2: 2, 1: 1})),
        (Leaf.decode(b"\x18\x01\x20\x02"), Leaf.decode(b"\x20\x02\x18\x01")),
        (Three(one_color=Color(9)), Three(one_color=9)),
    ],
    ids=repr,
)
def test_equal_snapshots_hash_alike(one, other):
    ours, theirs = freeze(view(one)), freeze(view(other))
    assert one == other == ours == theirs and hash(ours) == hash(theirs)


def test_different_snapshots_hash_apart():
    makers = (
        lambda n: Three(one_int32=n),
        lambda n: Three(one_int64=n),
        lambda n: Three(many_all=[Three(pick_leaf=Leaf(id=n))]),
        lambda n: Three(map_int32_leaf={0: Leaf(id=n)}),
        lambda n: Three.decode(b"\xa0\x38" + bytes([n])),
    )
    hashes = {hash(freeze(view(make(n)))) for make in makers for n in range(1, 21)}
    assert len(hashes) == 100


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)
def test_views_pickle_and_stay_what_they_were(duplicate):
    message = wkt.Struct.from_python({"a": [1]})
    frozen = duplicate(freeze(StructView(message)))
    assert type(frozen) is StructView and frozen in {freeze(StructView(message))}
    assert duplicate(frozen.fields) == message.fields
    nested = DescriptorProtoView.ReservedRange(wkt.DescriptorProto.ReservedRange(end=2))
    assert duplicate(freeze(nested)).end == 2
    source, live = duplicate((message, StructView(message)))
    source.clear()
    assert not live.fields and message.fields


@pytest.mark.parametrize("library", ["pickle", "cloudpickle"])
def test_a_views_parsers_can_be_sent_to_another_process(library):
    message, dumps = (
        wkt.Struct.from_python({"a": 1}),
        importlib.import_module(library).dumps,
    )
    for parse, data in (
        (StructView.decode, message.encode()),
        (StructView.decode_length_delimited, message.encode_length_delimited()),
        (StructView.from_json, message.to_json()),
        (StructView.from_text, message.to_text()),
        (StructView.from_dict, message.to_dict()),
    ):
        parsed = pickle.loads(dumps(parse))(data, max_depth=5)
        assert type(parsed) is StructView and parsed == message


def test_the_deepest_message_freezes_and_hashes():
    message = Three()
    for _ in range(1000):
        message = Three(many_all=[message])
    assert operator.eq(*(hash(freeze(view(message))) for _ in range(2)))


def test_what_cannot_be_frozen_is_named():
    with pytest.raises(TypeError, match="wrap it in its view class"):
        freeze(Leaf())
    message = Three()
    message.many_int32.append("1")
    with pytest.raises(EncodeError, match=r"All.many_int32\[0\]"):
        freeze(view(message))
    message = Three()
    message.one_all = message
    with pytest.raises(EncodeError, match="contains itself"):
        freeze(view(message))


def test_help_on_a_views_parser_is_that_of_the_message():
    ours, theirs = View.from_json, Message.from_json
    assert ours.__doc__ == theirs.__doc__
    assert inspect.signature(ours) == inspect.signature(theirs)
