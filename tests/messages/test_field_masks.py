"""`FieldMask`, held against Google's where the two mean the same."""

import tracemalloc

import pytest
from google.protobuf import field_mask_pb2
from hypothesis import given, settings
from hypothesis import strategies as st

import protosmith
from protosmith import reflect
from protosmith._core import table_of
from protosmith._paths import masks
from protosmith.testing import messages
from protosmith.wkt import FieldMask

from ..reflect.schemas import Customer, Leaf, Three, view
from .schemas import UNKNOWN, google


def mask(*paths):
    return FieldMask(paths=paths)


def path_lists(*segments):
    path = st.lists(st.sampled_from(segments), min_size=1, max_size=3).map(".".join)
    return st.lists(path, max_size=4)


@pytest.mark.once
@given(path_lists("a", "b", "a_b", "ab"), path_lists("a", "b", "a_b", "ab"))
def test_set_operations_agree_with_googles(left, right):
    one, other = (field_mask_pb2.FieldMask(paths=paths) for paths in (left, right))
    canonical, union, common = (field_mask_pb2.FieldMask() for _ in range(3))
    canonical.CanonicalFormFromMask(one)
    union.Union(one, other)
    common.Intersect(one, other)
    ours = mask(*left)
    assert ours.normalized().paths == canonical.paths
    assert ours.union(mask(*right)).paths == union.paths
    assert ours.intersection(mask(*right)).paths == common.paths
    assert ours.paths == left


@pytest.mark.once
@given(path_lists("a", "`a`", "b", "*"), path_lists("a", "b", "*"))
def test_set_operations_with_stars_are_those_of_sets(left, right):
    def leaves(paths):
        every = [(x, y, z) for x in "abc" for y in "abc" for z in "abc"]
        patterns = [path.replace("`", "").split(".") for path in paths]
        return {
            leaf
            for leaf in every
            for pattern in patterns
            if all(wanted in ("*", name) for wanted, name in zip(pattern, leaf))
        }

    one, other = mask(*left), mask(*right)
    assert leaves(one.union(other).paths) == leaves(left) | leaves(right)
    assert leaves(one.intersection(other).paths) == leaves(left) & leaves(right)
    normal = one.normalized().paths
    for path in normal:
        assert leaves(set(normal) - {path}) < leaves(normal) == leaves(left)


def test_quoted_keys_in_set_operations_and_json():
    keys = mask("by_name.`A, b_c.d`.unit_price", "by_name.`*`", "by_name.`a``b`")
    assert keys.intersection(mask("*")) == keys.normalized()
    assert len(keys.normalized().paths) == 3
    assert keys.to_json() == '"byName.`A, b_c.d`.unitPrice,byName.`*`,byName.`a``b`"'
    assert FieldMask.from_json(keys.to_json()) == keys
    assert mask("").normalized() == mask("")
    with pytest.raises(protosmith.Error, match=r"paths\[0\].*backticks"):
        mask("a.`b").normalized()
    with pytest.raises(TypeError, match="expected FieldMask, got list"):
        keys.union(["a"])


def stock():
    return Three(
        far=1,
        many_leaf=[{"id": 1, "label": "a"}, {"id": 2}],
        map_string_string={"a": "1", "b.c": "2", "*": "3"},
        map_int32_leaf={-1: {"id": 1, "label": "a"}, 2: {"label": "b"}},
        map_bool_bool={True: True},
    )


@pytest.mark.parametrize(
    "path, fields",
    [
        ("map_string_string.a", {"map_string_string": {"a": "1"}}),
        ("map_string_string.`b.c`", {"map_string_string": {"b.c": "2"}}),
        ("map_string_string.`*`", {"map_string_string": {"*": "3"}}),
        ("map_string_string.absent", {}),
        ("map_bool_bool.*", {"map_bool_bool": {True: True}}),
        ("map_bool_bool.true", {"map_bool_bool": {True: True}}),
        ("map_int32_leaf.-1.id", {"map_int32_leaf": {-1: {"id": 1}}}),
        ("map_int32_leaf.3.id", {}),
        ("map_int32_leaf.*.id", {"map_int32_leaf": {-1: {"id": 1}, 2: {}}}),
        ("many_leaf.*.label", {"many_leaf": [{"label": "a"}, {}]}),
        ("one_all.one_leaf.id", {}),
    ],
)
def test_project(path, fields, origin):
    source = origin(stock())
    assert mask(path).project(source) == Three(**fields)
    assert view(mask(path)).project(view(source)) == Three(**fields)
    assert source == stock()


def test_a_star_replaces_everything(origin):
    source, target = Three.decode(stock().encode() + UNKNOWN), origin(Three(secret="a"))
    mask("*", "many_leaf.*.id").apply(source, target)
    assert target == source and target.many_leaf[0] is not source.many_leaf[0]
    assert mask().project(source) == Three()


def test_applying_keys_leaves_the_other_entries(origin):
    target = origin(stock())
    update = Three(map_string_string={"d": "4", "b.c": "no"}, many_leaf=[{"id": 9}])
    keys = "map_string_string.a", "map_string_string.d", "map_int32_leaf.-1.label"
    mask(*keys, "many_leaf.*.id").apply(update, target)
    assert target.map_string_string == {"b.c": "2", "*": "3", "d": "4"}
    assert target.map_int32_leaf == {-1: Leaf(id=1), 2: Leaf(label="b")}
    assert target.many_leaf == [Leaf(id=9, label="a"), Leaf()]


@pytest.mark.parametrize(
    "path, reason",
    [
        ("many_leaf.0.id", "is a list"),
        ("map_int32_leaf.a", "has keys of int32, not 'a'"),
        ("map_int32_leaf.2147483648", "out of range"),
        ("map_string_string.a.b", "must come last"),
        ("map_string_string.", "needs backticks"),
        ("map_string_string.a`b`", "backticks must"),
        ("*.id", r"no field '\*'"),
    ],
)
def test_a_bad_path_changes_nothing(path, reason):
    target = stock()
    with pytest.raises(protosmith.Error, match=rf"paths\[1\].*{reason}"):
        mask("far", path).apply(Three(), target)
    assert target == stock()


def test_changes_name_the_least_that_any_server_takes():
    before = Customer(name="a", card={"brand": "a", "number": "1"}, idle={"nanos": 1})
    after = Customer(card={"brand": "b", "number": "1"}, idle={"nanos": 2})
    after.friends["k"] = Customer()
    changes = FieldMask.of_changes(before, view(after))
    assert changes == mask("card.brand", "friends", "idle", "name")
    after.card.merge(UNKNOWN)
    assert "card" in FieldMask.of_changes(before, after).paths
    nan = Three(many_double=[float("nan")], map_uint64_float={1: 0.1})
    assert FieldMask.of_changes(nan, Three.decode(nan.encode())) == mask()
    with pytest.raises(TypeError, match="expected Customer, got All"):
        FieldMask.of_changes(before, Three())


def googles_apply(paths, source, target):
    cls = google(type(target))
    theirs = cls.FromString(target.encode(partial=True))
    field_mask_pb2.FieldMask(paths=paths).MergeMessage(
        cls.FromString(source.encode(partial=True)),
        theirs,
        replace_message_field=True,
        replace_repeated_field=True,
    )
    return type(target).decode(theirs.SerializePartialToString())


PAIRS = messages(Three), messages(Three)


def some_paths(data, *holders):
    """Paths of set fields, and into children that every holder has."""
    paths = ["far"]
    for holder in holders:
        paths += [field.name for field in reflect.all_fields(holder)]
        if all(each.one_all for each in holders):
            paths += [f"one_all.{f.name}" for f in reflect.all_fields(holder.one_all)]
    return data.draw(st.lists(st.sampled_from(paths), max_size=5))


@pytest.mark.slow
@settings(max_examples=100)
@given(*PAIRS, st.data())
def test_apply_and_project_agree_with_googles_merge(source, target, data):
    source.one_all, target.one_all = target.clone(), source.clone()
    paths = some_paths(data, source, target)
    expected = googles_apply(paths, source, target)
    projected = mask(*paths).project(source)
    googles = googles_apply(paths, source, Three())
    assert projected == googles
    mask(*paths).apply(source, target)
    assert target == expected


@settings(max_examples=15)
@given(*PAIRS)
def test_the_mask_of_changes_makes_one_message_the_other(before, after):
    before.one_all, after.one_all = after.clone(), before.clone()
    changes = FieldMask.of_changes(before, after)
    assert changes == changes.normalized() and bool(changes.paths) == (before != after)
    assert googles_apply(changes.paths, after, before) == after
    changes.apply(after, before)
    assert before == after


@pytest.mark.once
@given(path_lists("one_all", "one_leaf", "id", "far", "map_bool_bool", "nope"))
def test_validity_agrees_with_googles(paths):
    theirs = field_mask_pb2.FieldMask(paths=paths)
    if theirs.IsValidForDescriptor(google(Three).DESCRIPTOR):
        mask(*paths).validate(Three)
    else:
        with pytest.raises(protosmith.Error):
            mask(*paths).validate(Three)


def test_an_absent_parent_clears_the_field_where_googles_leaves_it():
    target = Three(one_leaf={"id": 1})
    assert googles_apply(["one_leaf.id"], Three(), target) == target
    mask("one_leaf.id").apply(Three(), target)
    assert target == Three(one_leaf={})


def test_apply_reads_everything_before_it_writes(origin):
    target = origin(Three(far=1, one_all={"far": 2, "one_all": {"far": 3}}))
    mask("one_all.far", "far").apply(target, target.one_all)
    assert target == Three(far=1, one_all={"far": 1, "one_all": {"far": 2}})
    mask("far", "one_all.far").apply(target, target.one_all)
    assert target == Three(far=1, one_all={"far": 1, "one_all": {"far": 1}})


def test_apply_shares_nothing_with_the_source():
    source, target = stock(), Three()
    source.many_bytes += [b"a", bytearray(b"b")]
    paths = "many_leaf", "map_int32_leaf", "map_string_string", "many_bytes"
    mask(*paths).apply(source, target)
    expected = target.clone()
    source.many_leaf[0].id = source.map_int32_leaf[2].id = source.many_bytes[1][0] = 9
    source.map_string_string.clear()
    assert target == expected and target.many_bytes == [b"a", b"b"]


def test_a_class_remembers_few_paths():
    fields = [field.name for field in table_of(Three).fields]
    for start in ("one_all." * levels for levels in (*range(8), 30)):
        mask(*(start + name for name in fields)).apply(Three(), Three())
    known = table_of(Three).derived[masks._chains]
    assert 0 < len(known) <= 256 and max(map(len, known)) <= 200


@pytest.mark.parametrize(
    "paths",
    [["one_all"] * 60, ["one_all" + ".one_all" * levels for levels in range(60)]],
)
def test_paths_that_overlap_do_not_each_cost_a_copy(paths):
    source = Three(many_bytes=[b""] * 20_000)
    for _ in range(60):
        source = Three(one_all=source)

    def peak(paths):
        target = Three()
        tracemalloc.start()
        try:
            mask(*paths).apply(source, target)
            most = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert target == source
        return most

    assert peak(paths) < 10 * peak(["one_all"])
