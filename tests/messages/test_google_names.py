"""Google's names raise an error that says what to write, and are otherwise absent."""

import copy
import inspect
import pickle
import pydoc
import re
from datetime import UTC, datetime, timedelta
from typing import Protocol, runtime_checkable
from unittest import mock

import pytest
from google.protobuf import empty_pb2, message
from google.protobuf.internal import enum_type_wrapper, well_known_types

import protosmith
from protosmith import generator, reflect, wkt
from protosmith._for_generator import GOOGLE_NAMES
from protosmith.pb2 import to_pb2

from .schemas import All, Color, Two, google

HINT = re.compile("in place of Google's name, write `(.+)`$")


def public(*owners):
    return {name for owner in owners for name in dir(owner) if name[0] != "_"}


OF_MESSAGES = public(message.Message, empty_pb2.Empty, empty_pb2.Empty())
WELL_KNOWN = {
    getattr(wkt, name.rpartition(".")[2]): public(base)
    for name, base in well_known_types.WKTBASES.items()
}
# These work as Google's do.
KEPT = {
    wkt.Struct: {"items", "keys", "update", "values"},
    wkt.ListValue: {"append", "extend"},
}
ABSENT = {
    cls: OF_MESSAGES | names - KEPT.get(cls, set())
    for cls, names in ({All: set()} | WELL_KNOWN).items()
}


def hint(subject, name):
    with pytest.raises(AttributeError, match=f"has no attribute '{name}'") as caught:
        getattr(subject, name)
    found = HINT.search(str(caught.value))
    return found and found[1]


@pytest.mark.parametrize("cls", ABSENT)
def test_each_name_of_a_message_says_what_to_write(cls):
    for subject in cls, cls(), type("Sub", (cls,), {})():
        assert [name for name in ABSENT[cls] if not hint(subject, name)] == []


def test_the_table_has_googles_names_and_no_others():
    assert set(GOOGLE_NAMES) == set().union(*ABSENT.values()) - {"items"}
    assert [code for code in GOOGLE_NAMES.values() if re.search("[`#\n]", code)] == []


def test_the_words():
    with pytest.raises(AttributeError) as caught:
        All().SerializeToString()
    assert str(caught.value) == (
        "'All' object has no attribute 'SerializeToString'; "
        "in place of Google's name, write `m.encode()`"
    )
    assert hint(All, "FromString") == "All.decode(data)"
    assert hint(All(), "ToDatetime") is hint(wkt.Duration(), "Pack") is None


@pytest.mark.parametrize(
    "m",
    [
        wkt.Timestamp(seconds=-5, nanos=123_456_000),
        wkt.Duration(seconds=-5, nanos=-123_456_000),
    ],
)
def test_the_hints_for_times_do_what_googles_methods_do(m):
    values = {
        "n": -1234567,
        "text": "1.5s" if type(m) is wkt.Duration else "2024-05-17T09:30:00Z",
        "moment": datetime(2024, 5, 17, tzinfo=UTC),
        "delta": timedelta(seconds=-1.5),
    }
    types = {"Timestamp": wkt.Timestamp, "Duration": wkt.Duration}
    for name in WELL_KNOWN[type(m)] - {"GetCurrentTime"}:
        ours, theirs, code = m.clone(), to_pb2(m), hint(m, name)
        arguments = [
            values[word] for word in re.findall(r"\w+", code) if word in values
        ]
        expected = getattr(theirs, name)(*arguments)
        assert eval(code, values | types | {"m": ours}) == expected, name
        assert to_pb2(ours) == theirs, name


def test_each_name_of_an_enum_says_what_to_write():
    theirs = enum_type_wrapper.EnumTypeWrapper(
        google(All).DESCRIPTOR.fields_by_name["one_color"].enum_type
    )
    scope = {"Color": Color, "protosmith": protosmith, "number": 1}
    scope["name"] = theirs.Name(1)
    ours = {name: eval(hint(Color, name), scope) for name in public(type(theirs))}
    assert ours["DESCRIPTOR"] is reflect.descriptor(Color)
    assert (ours["Name"], ours["Value"], ours["ValueType"]) == (
        theirs.Name(1),
        1,
        Color,
    )
    assert ours["items"] == list(zip(ours["keys"], ours["values"], strict=True))
    assert set(ours["items"]) <= set(theirs.items())
    for name, number in theirs.items():
        assert eval(hint(Color, name), scope) == number
    assert hint(Color, "COLOR_MAUVE") is hint(Color, "_other") is None


def test_help_finds_an_enums_methods_where_they_are():
    homes = {a.name: a.defining_class for a in inspect.classify_class_attrs(Color)}
    assert homes["__reduce_ex__"] is not type(Color)
    assert not public(enum_type_wrapper.EnumTypeWrapper) & set(homes)


SCHEMA = """
syntax = "proto3";
enum State { STATE_UNSPECIFIED = 0; STATE_OPEN = 1; Name = 2; STATE_keys = 3; class = 4; }
message Order {
  message Extensions {}
  enum Clear { CLEAR_UNSPECIFIED = 0; }
  int32 ByteSize = 1;
  oneof HasField { string DESCRIPTOR = 2; }
}
"""


class Compatible:
    __slots__ = ()

    def SerializeToString(self):
        return self.encode()

    @classmethod
    def FromString(cls, data):
        return cls.decode(data)


def test_a_name_of_the_users_own_wins(tmp_path):
    (tmp_path / "a.proto").write_text(SCHEMA)
    bases = {"Order": [f"{__name__}.Compatible"]}
    registry = generator.load(tmp_path, bases=bases)
    Order, State = registry.message("Order"), registry.enum("State")
    order = Order.FromString(Order(ByteSize=3, DESCRIPTOR="d").SerializeToString())
    assert (order.ByteSize, order.HasField) == (3, ("DESCRIPTOR", "d"))
    assert (order.Extensions().encode(), order.Clear.UNSPECIFIED) == (b"", 0)
    assert {"ByteSize", "Clear", "FromString"} <= set(dir(order))
    assert (State.Name, State.keys) == (2, 3)
    assert hint(State, "STATE_OPEN") == "State.OPEN"
    assert hint(State, "class") == "State.class_"


@pytest.mark.parametrize("bases", [(Two, Compatible), (Compatible, Two)])
def test_a_subclass_gets_them_from_a_mixin_on_either_side(bases):
    cls = type("Sub", bases, {})
    assert cls.FromString(cls(one_int32=3).SerializeToString()).one_int32 == 3


def test_a_subclass_may_answer_for_them():
    class Forwarding(Two):
        def __getattr__(self, name):
            return getattr(to_pb2(self), name)

    assert Forwarding(one_int32=3).HasField("one_int32")


@pytest.mark.parametrize("cls", ABSENT)
def test_tools_do_not_find_them(cls):
    absent = ABSENT[cls]
    for subject in cls, cls():
        assert not absent & {*dir(subject), *dict(inspect.getmembers(subject))}
        assert not any(hasattr(subject, name) for name in absent)
        assert not any(inspect.getattr_static(subject, name, None) for name in absent)
    assert not absent & {name for base in cls.__mro__ for name in vars(base)}
    assert "SerializeToString" not in pydoc.render_doc(cls)
    assert pickle.loads(pickle.dumps(cls())) == copy.deepcopy(cls())


def test_a_mock_lacks_them_and_a_patch_can_add_them():
    assert not hasattr(mock.create_autospec(wkt.Timestamp), "ToDatetime")
    assert not hasattr(mock.Mock(spec=wkt.Timestamp()), "DESCRIPTOR")
    with mock.patch.object(Two, "ByteSize", Two.encoded_len, create=True):
        assert Two(one_int32=3).ByteSize() == 2
    assert hint(Two(), "ByteSize")


def test_a_message_does_not_pass_for_googles_by_a_protocol():
    @runtime_checkable
    class Serializable(Protocol):
        def SerializeToString(self): ...

    assert isinstance(empty_pb2.Empty(), Serializable)
    assert not isinstance(All(), Serializable)
    assert not issubclass(All, Serializable)
