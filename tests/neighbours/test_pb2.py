"""Conversion to and from Google's objects."""

import gc
import subprocess
import sys
import types
import weakref

import pytest
from google.protobuf import descriptor_pool, json_format, timestamp_pb2

from protosmith import DecodeError, EncodeError
from protosmith.generator import load
from protosmith.pb2 import from_pb2, google_class, to_pb2
from protosmith.wkt import Timestamp

from ..support import CASES, SCHEMAS, both, descriptor_set, ours
from .samples import samples

CORE = SCHEMAS / "core"
UNKNOWN = bytes.fromhex("f83f07")


def test_both_ways_with_unknown_and_missing_fields(api, google):
    theirs = google.Ping(text="é", parts=[google.Part()], sent={"seconds": 5})
    theirs.MergeFromString(UNKNOWN)
    ping = from_pb2(theirs, api.Ping)
    assert (ping.text, ping.parts, ping.sent) == (
        "é",
        [api.Part()],
        Timestamp(seconds=5),
    )
    assert ping.encode(partial=True).endswith(UNKNOWN)
    for back in (to_pb2(ping, google.Ping), to_pb2(api.PingView(ping), google.Ping)):
        assert type(back) is google.Ping
        assert back.SerializePartialToString() == theirs.SerializePartialToString()


def test_another_type_is_refused(api, google):
    with pytest.raises(TypeError, match="ecosystem.Pong to ecosystem.Ping"):
        from_pb2(google.Pong(), api.Ping)
    with pytest.raises(TypeError, match="ecosystem.Ping to ecosystem.Pong"):
        to_pb2(api.Ping(), google.Pong)


def test_arguments_in_the_wrong_places_are_refused(api, google):
    for convert, value, cls in (
        (from_pb2, api.Ping(), api.Ping),
        (from_pb2, google.Ping, api.Ping),
        (from_pb2, google.Ping(), google.Ping),
        (to_pb2, google.Ping(), None),
        (to_pb2, api.Ping(), api.Ping),
        (to_pb2, api.Ping(), google.Ping()),
    ):
        with pytest.raises(TypeError, match="expected a .*, got (the class|an inst)"):
            convert(value, cls)


def test_assigning_googles_object_points_here(api, google):
    stamp = timestamp_pb2.Timestamp()
    for assign in (
        lambda: api.Ping(sent=stamp),
        lambda: setattr(api.Ping(), "sent", stamp),
        lambda: api.Ping(parts=[google.Part(id=1)]),
    ):
        with pytest.raises(TypeError, match=r"Ping\.\w+.*protosmith\.pb2\.from_pb2"):
            assign()
    ping = api.Ping()
    with pytest.raises(TypeError, match=r"protosmith\.pb2\.from_pb2"):
        ping.merge(google.Ping())
    with pytest.raises(TypeError, match=r"clone\(\)"):
        ping.merge(api.PingView(ping))
    ping.parts.append(google.Part(id=1))
    with pytest.raises(EncodeError, match=r"parts\[0\].*protosmith\.pb2\.from_pb2"):
        ping.encode()


@pytest.mark.parametrize("case", sorted(p.name for p in CASES.iterdir() if p.is_dir()))
def test_a_built_class_reads_the_cases_as_protocs_does(case):
    for message, reference in samples(case):
        built = to_pb2(message)
        assert built.DESCRIPTOR.full_name == reference.DESCRIPTOR.full_name
        assert built.SerializePartialToString(
            deterministic=True
        ) == reference.SerializePartialToString(deterministic=True)
        assert from_pb2(built, type(message)) == message


def test_built_classes_share_one_private_pool():
    registry = ours(CORE)
    whole = to_pb2(registry.message("three.All")())
    leaf = to_pb2(registry.message("three.Leaf")(id=3))
    whole.one_leaf.CopyFrom(leaf)
    assert json_format.MessageToDict(whole) == {"oneLeaf": {"id": 3}}
    other = to_pb2(registry.message("two.Leaf")())
    assert other.DESCRIPTOR.file.pool is leaf.DESCRIPTOR.file.pool
    with pytest.raises(KeyError):
        descriptor_pool.Default().FindFileByName("three.proto")


def test_the_built_class_can_be_asked_for(api, google):
    assert google_class(api.Ping) is type(to_pb2(api.Ping()))
    assert google_class(type("Mine", (api.Ping,), {})) is google_class(api.Ping)
    assert google_class(api.Ping)(text="a").SerializeToString() == bytes(
        api.Ping(text="a")
    )
    with pytest.raises(TypeError, match="expected a protosmith message class"):
        google_class(google.Ping)


@pytest.fixture(scope="module")
def PlusLeaf():
    """A class declared as Google Cloud's clients declare theirs."""
    module = types.ModuleType("plus_three")
    source = """if True:
        import proto
        __protobuf__ = proto.module(package="three", manifest={"Leaf"})
        class Leaf(proto.Message):
            id = proto.Field(proto.INT32, number=1)
            label = proto.Field(proto.STRING, number=2)
    """
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, module.__name__, module)
        exec(source, vars(module))
    return module.Leaf


def test_proto_plus_both_ways(PlusLeaf):
    Leaf = ours(CORE).message("three.Leaf")
    leaf = Leaf.decode(Leaf(id=3, label="é").encode() + UNKNOWN)
    theirs = to_pb2(leaf, PlusLeaf)
    assert type(theirs) is PlusLeaf and (theirs.id, theirs.label) == (3, "é")
    assert from_pb2(theirs, Leaf) == leaf
    with pytest.raises(TypeError, match="three.Leaf to google.protobuf.Timestamp"):
        from_pb2(theirs, Timestamp)
    with pytest.raises(TypeError, match="google.protobuf.Timestamp to three.Leaf"):
        to_pb2(Timestamp(), PlusLeaf)


def test_assigning_a_proto_plus_message_points_here(PlusLeaf):
    All = ours(CORE).message("three.All")
    for fields in {"one_leaf": PlusLeaf()}, {"many_leaf": [PlusLeaf()]}:
        for build in All.from_dict, lambda fields: All(**fields):
            with pytest.raises((TypeError, DecodeError), match=r"pb2\.from_pb2"):
                build(fields)


def test_files_that_one_pool_cannot_hold():
    registry = ours(SCHEMAS / "ecosystem" / "rivals")
    for name in ("rivals.Left", "rivals.Right"):
        message = registry.message(name).decode(b"\x0a\x02\x50\x07")
        ((extension, value),) = to_pb2(message).base.ListFields()
        assert (extension.full_name, value) == (name.lower(), 7)


def test_loaded_classes_are_still_freed():
    cls = load(descriptor_set(CORE)).message("three.Leaf")
    kept, gone = to_pb2(cls(id=1)), weakref.ref(cls)
    del cls
    gc.collect()
    assert gone() is None and kept.id == 1


def test_depth_and_what_google_refuses():
    All, Theirs = both(CORE, "three.All")
    with pytest.raises(DecodeError, match="max_depth"):
        from_pb2(Theirs(one_all=Theirs(one_all=Theirs())), All, max_depth=1)
    deep = All()
    for _ in range(150):
        deep = All(one_all=deep)
    with pytest.raises(EncodeError, match="All: Google's protobuf refuses it"):
        to_pb2(deep, Theirs, max_depth=200)


@pytest.mark.once
@pytest.mark.parametrize("step", [1, -1])
def test_modules_of_one_schema_load_in_either_order(stub_folder, step):
    lines = [
        "from echo_api.ecosystem_echo_pb import Ping; to_pb2(Ping())",
        "import ecosystem_echo_pb2 as pb2",
    ]
    program = ["from protosmith.pb2 import to_pb2", *lines[::step]]
    program.append("print(to_pb2(Ping(text='a'), pb2.Ping).text)")
    command = [sys.executable, "-c", "\n".join(program)]
    done = subprocess.run(command, cwd=stub_folder, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("a\n", "")


@pytest.mark.once
def test_messages_import_none_of_these_libraries(stub_folder):
    program = (
        "import dataclasses, sys; from echo_api.ecosystem_echo_pb import Ping;"
        "Ping().to_json(); dataclasses.is_dataclass(Ping);"
        "print({'grpc', 'google.protobuf', 'pydantic', 'fastapi'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", program]
    assert subprocess.check_output(command, cwd=stub_folder, text=True) == "set()\n"


@pytest.mark.slow
@pytest.mark.once
def test_every_file_of_the_corpus_enters_a_pool(corpus):
    for root in sorted((corpus / "schemas").iterdir()):
        files = [file for file in ours(root)._files if file.messages]
        assert files
        for file in files:
            name, cls = next(iter(file.messages.items()))
            assert to_pb2(cls()).DESCRIPTOR.full_name == name
