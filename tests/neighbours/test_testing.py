"""The Hypothesis strategies."""

import importlib
import random
import subprocess
import sys
import tomllib

import pytest
from google.protobuf import descriptor_pool, json_format
from hypothesis import HealthCheck, Phase, find, given, settings
from hypothesis import strategies as st
from hypothesis.errors import InvalidArgument
from pytest_protosmith import hypothesis_hook

from protosmith import reflect, wkt
from protosmith.generator import load
from protosmith.testing import messages

from ..messages.schemas import All, Leaf, Strict, Two
from ..support import ROOT, SCHEMAS, both, ours

pytestmark = pytest.mark.once

# What a drawn `Any` may hold must be in Google's pool.
for name in "empty", "source_context", "timestamp":
    importlib.import_module(f"google.protobuf.{name}_pb2")


def least(strategy, condition):
    phases = Phase.generate, Phase.shrink
    some = settings(max_examples=2000, phases=phases)
    return find(strategy, condition, settings=some, random=random.Random(0))


def check_valid(message, google):
    """Google's parsers check ranges and encodings, and take each form for the same."""
    cls, theirs = type(message), google.FromString(message.encode())
    assert theirs.IsInitialized()
    text = json_format.MessageToJson(theirs, descriptor_pool=descriptor_pool.Default())
    assert cls.from_json(text) == cls.from_json(message.to_json()) == message
    assert cls.from_text(message.to_text()) == message
    assert cls.from_dict(message.to_dict()) == message


@pytest.mark.parametrize(
    "name", ["three.All", "two.All", "two.Strict", "modern.All", "values.Holder"]
)
@settings(max_examples=10)
@given(data=st.data())
def test_what_is_drawn_is_valid(name, data):
    cls, google = both(SCHEMAS / ("values" if "values" in name else "core"), name)
    check_valid(data.draw(messages(cls)), google)


@pytest.mark.slow
@pytest.mark.parametrize(
    "cls, condition, smallest",
    [
        (All, lambda m: True, All()),
        (All, lambda m: m.one_sint64 > 100, All(one_sint64=101)),
        (wkt.Value, lambda m: m.list_value, wkt.Value(list_value=[])),
        (All, lambda m: len(m.many_leaf) > 1, All(many_leaf=[{}, {}])),
        (Two, lambda m: m.map_string_string, Two(map_string_string={"": ""})),
        (
            Strict,
            lambda m: m.next and m.next.id < 0,
            Strict(id=0, leaf={}, next={"id": -1, "leaf": {}}),
        ),
        (wkt.Duration, lambda m: m.nanos < 0, wkt.Duration(nanos=-1)),
    ],
)
def test_shrinking_leaves_only_what_matters(cls, condition, smallest):
    assert least(messages(cls), condition) == smallest


@pytest.mark.slow
def test_every_field_is_drawn_under_the_default_health_checks():
    Holder, seen = ours(SCHEMAS / "values").message("values.Holder"), set()

    @settings(max_examples=150, suppress_health_check=[HealthCheck.too_slow])
    @given(messages(Holder))
    def note(message):
        seen.update(reflect.all_fields(message))

    note()
    assert seen == set(reflect.descriptor(Holder).fields)


@settings(max_examples=10)
@given(
    messages(All, far=st.just(3), pick_string=st.text(), one_leaf=st.none()),
    messages(All, choice=st.none()),
    messages(Strict, id=st.just(5), leaf=st.just({"id": 1})),
    messages(wkt.Timestamp, nanos=st.just(0)),
)
def test_a_keyword_gives_a_fields_strategy(message, unchosen, strict, stamp):
    assert (message.far, message.choice[0]) == (3, "pick_string")
    assert message.one_leaf is unchosen.choice is None
    assert (strict.id, strict.leaf.id, stamp.nanos) == (5, 1, 0)


def test_leaving_out_a_member_of_a_oneof_leaves_the_others():
    Part = ours(SCHEMAS / "values").message("values.Holder.Part")
    assert least(messages(Part, left=st.none()), lambda m: m.side) == Part(right=0)


def test_bad_arguments():
    for arguments, text in (
        ({"lable": st.text()}, "did you mean 'label'"),
        ({"label": "a"}, r"st\.just"),
    ):
        with pytest.raises(InvalidArgument, match=text):
            messages(Leaf, **arguments)
    with pytest.raises(InvalidArgument, match="expected a message class"):
        messages(Leaf())


@pytest.mark.slow
def test_a_message_that_requires_itself_is_never_drawn(tmp_path):
    (tmp_path / "loop.proto").write_text("""syntax = "proto2";
        message Loop { required Loop next = 1; }
        message Outer { optional Loop loop = 1; optional int32 id = 2; }""")
    registry = load(tmp_path / "loop.proto")
    with pytest.raises(InvalidArgument, match="required fields never end"):
        messages(registry.message("Loop"))

    @given(messages(registry.message("Outer")))
    def check(outer):
        assert outer.loop is None

    check()


class Labelled(Leaf):
    pass


def test_from_type_finds_any_message_class():
    hypothesis_hook.register()
    assert least(st.from_type(Leaf), lambda leaf: leaf.id) == Leaf(id=1)
    (found,) = least(st.from_type(list[Labelled | None]), any)
    assert type(found) is Labelled


@pytest.mark.slow
def test_installing_is_all_that_from_type_needs(tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    (hook,) = project["entry-points"]["hypothesis"].values()
    (installed := tmp_path / "hooked-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: hooked\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[hypothesis]\n_ = {hook}\n")
    program = """if True:
        import sys
        from hypothesis import find, strategies as st
        assert "protosmith" not in sys.modules
        from protosmith.wkt import Duration
        assert find(st.from_type(Duration), lambda d: d.nanos < 0) == Duration(nanos=-1)
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.slow
def test_real_schemas(corpus):
    @settings(max_examples=8)
    @given(data=st.data())
    def check(cls, google, data):
        check_valid(data.draw(messages(cls)), google)

    for root in sorted((corpus / "schemas").iterdir()):
        names = [
            n for n in ours(root)._messages if not n.startswith("google.protobuf.")
        ]
        for name in random.Random(1).sample(names, min(3, len(names))):
            check(*both(root, name))
