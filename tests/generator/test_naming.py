import keyword

import pytest
from hypothesis import given
from hypothesis import strategies as st

import protosmith
from protosmith_generator._model import naming

pytestmark = pytest.mark.no_engine

PIECES = st.sampled_from(["_", "pb", "from", "encode", "name", "E_", "E", "x", "None"])
NAMES = st.lists(PIECES, min_size=1, max_size=4).map("".join)


@pytest.mark.parametrize(
    "name, expected",
    [
        ("from", "from_"),
        ("from_", "from__"),
        ("encode", "encode_"),
        ("_id", "pb_id"),
        ("pb_id", "pbpb_id"),
        ("__class__", "pb__class__"),
        ("type", "type"),
        ("match", "match"),
        ("tail_", "tail_"),
    ],
)
def test_python_name(name, expected):
    assert naming.python_name(name) == expected


@pytest.mark.parametrize(
    "file, expected",
    [
        ("a/b/kernel_def.proto", "a/b/kernel_def_pb.py"),
        ("geo-data/3d/mesh part.v2.proto", "geo_data/pb_3d/mesh_part_v2_pb.py"),
        ("in/class.proto", "in_/class_pb.py"),
        ("maps/__init__.proto", "maps/__init___pb.py"),
        ("../up.proto", "__/up_pb.py"),
        ("donne\u0301es/用户.proto", "donn\xe9es/用户_pb.py"),
    ],
)
def test_module_path(file, expected):
    assert naming.module_path(file) == expected


@pytest.mark.parametrize(
    "enum, prefix",
    [("HTTPMethod", "HTTP_METHOD_"), ("Http2Mode", "HTTP2_MODE_"), ("a_b", "A_B_")],
)
def test_enum_prefix(enum, prefix):
    assert naming.enum_prefix(enum) == prefix


@given(st.sets(NAMES, max_size=30))
def test_distinct_names_stay_distinct_and_legal(names):
    fields = {naming.python_name(name) for name in names}
    members = {naming.member_name(name, "E_", names) for name in names}
    assert len(fields) == len(members) == len(names)
    assert not any(keyword.iskeyword(n) or n[0] == "_" for n in fields | members)


def test_the_written_lists_cover_this_python_and_the_runtime():
    def public(cls):
        return {n for base in cls.__mro__ for n in vars(base) if n[0] != "_"}

    assert set(keyword.kwlist) <= naming.KEYWORDS
    assert public(protosmith.Message) <= naming.MESSAGE_METHODS
    assert public(protosmith.Enum) <= naming.ENUM_ATTRIBUTES
