"""Extensions and `Any`: the types that a format finds by name."""

import json

import pytest
from google.protobuf import json_format, text_format

from protosmith import DecodeError, EncodeError, Registry
from protosmith.wkt import Any

from ..support import both, google_pool, ours
from .schemas import CORE, same

EXTENDED = {
    "two.All": """one_int32: 1 [two.count]: 0 [two.steps]: -1 [two.steps]: 2
        [two.leaf] { id: 3 } [two.color]: COLOR_RED [two.tags]: "a" [two.extra] { id: 4 }
        [addons.remote] { }""",
    "two.Bag": '[two.Item] { label: "a" bag { [two.Item] { } } }',
}


@pytest.mark.parametrize("name", EXTENDED)
def test_extensions_match_googles(name):
    cls, google = both(CORE, name)
    theirs = text_format.Parse(
        EXTENDED[name], google(), descriptor_pool=google_pool(CORE)
    )
    message = cls.from_text(EXTENDED[name])
    assert same(message, theirs)
    assert message.to_text(one_line=True).split() == EXTENDED[name].split()
    assert json.loads(message.to_json()) == json_format.MessageToDict(theirs)
    assert cls.from_json(message.to_json()) == message
    assert cls.from_dict(message.to_dict()) == message


def test_extensions_follow_fields_in_number_order(Two):
    message = Two(one_int32=1)
    ours(CORE).extension("two.tags").set(message, ["a"])
    ours(CORE).extension("two.count").set(message, 2)
    assert list(message.to_dict().items()) == [
        ("one_int32", 1),
        ("[two.count]", 2),
        ("[two.tags]", ["a"]),
    ]


def test_a_registry_overrides_the_folder(Two):
    message = Two.from_text("[addons.remote] { id: 1 }")
    narrow = Registry([Two])
    assert message.to_json(registry=narrow) == "{}"
    assert message.to_text(registry=narrow, print_unknown=True) == "1500 {\n  1: 1\n}\n"
    with pytest.raises(DecodeError, match="no extension named 'addons.remote'"):
        Two.from_json(message.to_json(), registry=narrow)
    with pytest.raises(TypeError, match="must be a protosmith.Registry"):
        message.to_json(registry=[Two])


def test_misses_say_what_to_do(Two, Box):
    with pytest.raises(DecodeError, match="load its schema.*did you mean 'two.count'"):
        Two.from_text("[two.cuont]: 1")
    with pytest.raises(DecodeError, match="extends modern.All, not two.All"):
        Two.from_json('{"[modern.note]": ""}')
    held = Any.pack(Box())
    with pytest.raises(EncodeError, match="'known.Box'; import .* pass registry="):
        held.to_json()
    assert "known.Box" in held.to_json(registry=Registry([Box]))


def test_a_damaged_extension_is_an_encode_error(Two):
    message = Two.decode(bytes.fromhex("e25d01ff"))
    for write in (message.to_json, message.to_text, message.to_dict):
        with pytest.raises(EncodeError, match=r"All.\[addons.remote\]: holds bytes"):
            write()


def test_an_undeclared_number_of_a_closed_enum_stays_unknown(Two):
    assert (
        Two.decode(bytes.fromhex("d83e09")).to_text(print_unknown=True) == "1003: 9\n"
    )
