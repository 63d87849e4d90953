import gc
import weakref
from pathlib import Path

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet

import protosmith
from protosmith import wkt
from protosmith.generator import load

from .helpers import proto, write

EVENT = "message Event { google.protobuf.Timestamp at = 1; Kind kind = 2; }"


@pytest.fixture
def registry():
    event = proto(EVENT, "google/protobuf/timestamp.proto", "kind.proto")
    write("api", {"event.proto": event})
    write("vendor", {"kind.proto": proto("enum Kind { KIND_A = 0; KIND_B = 1; }")})
    return lambda: load("api", include=[Path("vendor")])


def test_classes_work_and_share_the_well_known_types(registry):
    loaded = registry()
    event = loaded.message("p.Event")(at=wkt.Timestamp(seconds=1), kind=1)
    assert event.encode() == bytes.fromhex("0a020801 1001")
    assert event.kind is loaded.enum("p.Kind").B
    assert loaded.message("google.protobuf.Timestamp") is wkt.Timestamp
    assert sorted(path.name for path in Path().iterdir()) == ["api", "vendor"]


def test_two_versions_live_together_and_are_freed(registry):
    first, second = registry().message("p.Event"), registry().message("p.Event")
    assert first is not second and first(kind=1).encode() == second(kind=1).encode()
    gone = weakref.ref(first)
    del first
    gc.collect()
    assert gone() is None


def test_edition_unstable_takes_2024s_defaults():
    field = {"name": "n", "number": 1, "type": "TYPE_INT32"}
    file = {"name": "a.proto", "syntax": "editions", "edition": 9999}
    file["message_type"] = [{"name": "M", "field": [field]}]
    write(".", {"set.pb": FileDescriptorSet(file=[file]).SerializeToString()})
    cls = load(["set.pb"]).message("M")
    assert cls().n is None and cls(n=0).encode() == b"\x08\x00"


def test_bad_input_is_our_error():
    write(".", {"a.proto": "message {"})
    with pytest.raises(protosmith.Error, match=r"a\.proto:1:9"):
        load("a.proto")
