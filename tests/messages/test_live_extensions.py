"""An extension's message or list is live, as a field's is."""

import copy
import gc
import importlib
import io
import pickle
import sys
import threading
import weakref

import pytest
from google.protobuf import json_format, text_format
from google.protobuf import message as google_message

import protosmith
from protosmith import DecodeError, EncodeError, reflect, stream, tfrecord
from protosmith.generator import generate, load
from protosmith.wkt import FieldDescriptorProto, FieldMask, FieldOptions

from ..support import SCHEMAS, descriptor_set, google_class
from . import schemas
from .schemas import Bag, Item, Two, group, num, sized, tag

ROOT = SCHEMAS / "extended"
REGISTRY = load(descriptor_set(ROOT), views=True)
Order, Batch, Gift = (
    REGISTRY.message(f"extended.{name}") for name in ("Order", "Batch", "Gift")
)
gift, tags, gifts, batch, rank, codes, spare, parent, option = (
    REGISTRY.extension(f"extended.{name}")
    for name in "gift tags gifts batch rank codes spare parent option".split()
)
weight, labels = (REGISTRY.extension(f"extended.{n}") for n in ("weight", "labels"))
EDITED = """first {
    [extended.gift] { recipient: "a" note: "edited" }
    [extended.tags]: ["old", "added"]
}"""


def googles(text, name="Batch"):
    return text_format.Parse(text, google_class(ROOT, f"extended.{name}")())


def with_gift(origin=lambda message: message):
    order = Order()
    gift.set(order, Gift(recipient="a", note="old"))
    tags.set(order, ["old"])
    return origin(Batch(first=order))


def edit(root):
    gift.get(root.first).note = "edited"
    tags.get(root.first).append("added")
    return root


def merged(message):
    target = type(message)()
    target.merge(message)
    return target


def cloned_from(message):
    target = type(message)()
    target.clone_from(message)
    return target


def through_file(module):
    def trip(message):
        module.write(file := io.BytesIO(), [message])
        return next(iter(module.read(io.BytesIO(file.getvalue()), type(message))))

    return trip


TRIPS = {
    "itself": lambda m: m,
    "clone": lambda m: m.clone(),
    "clone_from": cloned_from,
    "copy": lambda m: Batch(first=copy.copy(m.first)),
    "deepcopy": copy.deepcopy,
    "pickle": lambda m: pickle.loads(pickle.dumps(m)),
    "merge": merged,
    "delimited": lambda m: Batch.decode_length_delimited(m.encode_length_delimited()),
    "json": lambda m: Batch.from_json(m.to_json()),
    "text": lambda m: Batch.from_text(m.to_text()),
    "dict": lambda m: Batch.from_dict(m.to_dict()),
    "json dict": lambda m: Batch.from_dict(m.to_dict(json=True), json=True),
    "from_dict": lambda m: Batch.from_dict({"first": m.first}),
    "redact": protosmith.redact,
    "mask": FieldMask(paths=["first"]).project,
    "freeze": lambda m: protosmith.freeze(reflect.view_class(m)(m)).clone(),
    "stream": through_file(stream),
    "tfrecord": through_file(tfrecord),
}
every_trip = pytest.mark.parametrize("trip", TRIPS.values(), ids=TRIPS)


@every_trip
def test_an_edit_is_kept(trip, origin):
    expected = googles(EDITED).SerializeToString()
    root = trip(edit(with_gift(origin)))
    assert root.encode() == expected
    assert root.encoded_len() == len(expected)


@pytest.mark.slow
def test_tables_and_googles_classes_see_the_edit(origin):
    from protosmith import arrow, pb2

    root, expected = edit(with_gift(origin)), googles(EDITED)
    assert pb2.to_pb2(root, type(expected)) == expected
    (again,) = arrow.from_table(arrow.to_table([root], Batch), Batch)
    assert again.encode() == expected.SerializeToString()


def test_whatever_inspects_a_message_sees_the_edit(origin):
    root, before = edit(with_gift(origin)), with_gift(origin)
    expected = Batch.decode(googles(EDITED).SerializeToString())
    assert root == expected and root != before
    assert repr(root) == repr(expected) != repr(before)
    assert [change.path for change in protosmith.diff(before, root)] == [
        "first.[extended.gift].note",
        "first.[extended.tags][1]",
    ]
    assert FieldMask.of_changes(before, root).paths == ["first"]
    assert FieldMask.of_changes(before.first, root.first).paths == ["*"]
    assert reflect.get_path(root, "first.<unknown 101>[1]").value == b"added"
    assert reflect.unknown_fields(root.first) == []


def test_set_keeps_what_it_is_given_until_it_is_replaced():
    order, given, words = Order(), Gift(recipient="a"), []
    gift.set(order, given)
    tags.set(order, words)
    assert gift.get(order) is given and tags.get(order) is words
    assert not tags.has(order)
    words.append("x")
    assert tags.has(order)
    gift.set(order, Gift(recipient="b"))
    given.recipient = "c"
    assert order.encode() == sized(101, b"x") + sized(100, sized(1, b"b"))


@pytest.mark.parametrize(
    "unset", [tags.clear, Order.clear, lambda order: order.clone_from(Order())]
)
def test_clearing_lets_go_of_the_old_value(unset):
    order = Order.decode(sized(101, b"a"))
    old = tags.get(order)
    unset(order)
    old.append("b")
    assert (old, tags.get(order), order.encode()) == (["a", "b"], [], b"")


def test_a_default_is_set_once_it_is_not_empty():
    order = Order()
    unset, words = gift.get(order), tags.get(order)
    assert gift.get(order) is unset and not gift.has(order)
    assert order == Order() and repr(order) == "Order()"
    assert (order.encode(max_depth=0), order.to_json()) == (b"", "{}")
    assert reflect.is_initialized(order) and reflect.all_fields(order) == {}
    words.append("x")
    unset.recipient = ""
    assert gift.has(order) and tags.has(order)
    assert order.encode() == sized(100, sized(1)) + sized(101, b"x")


def test_an_empty_message_that_is_set_stays_set(origin):
    order = Order()
    batch.set(order, Batch())
    order = origin(order)
    batch.get(order).orders.append(Order())
    batch.get(order).orders.clear()
    assert batch.has(order) and order.encode() == sized(103)


ODD_GIFT = sized(100, sized(2, b"n"), sized(1, b"a"))
ODD_MAP = sized(100, *(sized(4, sized(1, k), num(2, 1)) for k in (b"z", b"a")))
ODD = ODD_GIFT + sized(105, b"\1\2") + num(900, 1) + ODD_MAP + num(105, 3)


@pytest.mark.parametrize("deterministic", [False, True])
def test_unedited_values_keep_their_bytes(deterministic):
    order = Order.decode(ODD)
    for extension in gift, codes, tags, batch:
        extension.get(order)
    for same in order, order.clone(), copy.copy(order):
        assert same.encode(deterministic=deterministic) == ODD
    codes.get(order).pop(0)
    rest = num(900, 1) + ODD_MAP
    expected = ODD_GIFT + num(105, 2) + num(105, 3) + rest
    assert order.encode(deterministic=deterministic) == expected


def test_deterministic_sorts_the_maps_of_an_edited_value():
    order = Order.decode(ODD)
    gift.get(order).note = "m"
    again = Order.decode(order.encode(deterministic=True))
    assert list(gift.get(again).sizes) == ["a", "z"]


def test_known_extensions_are_equal_by_value():
    odd, plain = Order.decode(ODD), Order.decode(num(900, 1))
    codes.set(plain, [1, 2, 3])
    gift.set(plain, Gift(recipient="a", note="n", sizes={"a": 1, "z": 1}))
    left, right = Order(), Order()
    parent.set(left, odd)
    parent.set(right, plain)
    view = reflect.view_class(Order)
    for one, other in (odd, plain), (left, right):
        assert one == other and not protosmith.diff(one, other)
        assert len({protosmith.freeze(view(m)) for m in (one, other)}) == 1
    gift.get(plain).sizes["z"] = 2
    assert odd != plain and left != right


def test_an_edit_keeps_the_numbers_that_a_closed_enum_lacks():
    sides = schemas.ours(SCHEMAS / "differential").extension("open.sides")
    message = sides.extendee.decode(num(7, 9) + num(7, 1))
    sides.get(message).append(1)
    assert message.encode() == num(7, 1) * 2 + num(7, 9)


def test_groups_and_set_items_are_live():
    message, bag = Two(), Bag()
    schemas.REGISTRY.extension("two.extra").get(message).id = 1
    assert message.encode() == group(1005, num(1, 1))
    Item.item.get(bag).label = "a"
    assert bag.encode() == group(1, num(2, 5000), sized(3, sized(1, b"a")))
    odd = group(1, sized(3, sized(1, b"a")), num(2, 5000))
    bag = Bag.decode(odd)
    assert Item.item.get(bag).label == "a" and bag.encode() == odd


def test_a_shallow_copy_shares_the_values_and_a_clone_does_not(origin):
    order = with_gift(origin).first
    batch.get(order)
    shallow, deep = copy.copy(order), order.clone()
    assert gift.get(shallow) is gift.get(order) is not gift.get(deep)
    assert tags.get(shallow) is tags.get(order) is not tags.get(deep)
    assert batch.get(shallow) is not batch.get(order)
    gift.clear(shallow)
    assert gift.has(order)


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_merge_reaches_the_live_values(is_edited, origin):
    root = with_gift(origin)
    held, words = gift.get(root.first), tags.get(root.first)
    inner = tags.get(parent.get(root.first))
    expected = googles("")
    expected.MergeFromString((edit(root) if is_edited else root).encode())
    more = sized(100, sized(3, b"c")), sized(101, b"m"), sized(151, sized(101, b"i"))
    data = b"".join(sized(1, record) for record in more)
    root.merge(data)
    expected.MergeFromString(data)
    assert (held.code, words[-1], inner) == ("c", "m", ["i"])
    assert expected == type(expected).FromString(root.encode())


def test_a_failed_merge_leaves_the_live_values():
    order = Order()
    words, inner = tags.get(order), spare.get(parent.get(order))
    with pytest.raises(DecodeError, match=r"\[extended.spare\]"):
        order.merge(num(1, 1) + sized(101, b"a") + sized(151, sized(150, tag(1, 2))))
    assert (words, inner, order.encode()) == ([], Gift(), b"")
    assert tags.get(order) is words


def test_reflection_gives_the_live_values_and_keeps_them():
    order = Order.decode(sized(101, b"a") + num(900, 1))
    (words,) = reflect.all_fields(order).values()
    reflect.discard_unknown_fields(order)
    reflect.set_path(order, "[extended.tags][1]", "b")
    rank.set(order, 1)
    assert words is reflect.get_field(order, tags) and words == ["a", "b"]
    assert order.encode() == sized(101, b"a") + sized(101, b"b") + num(104, 1)


def test_a_view_follows_the_values_and_refuses_edits():
    order = with_gift().first
    gifts.get(order).append(Gift())
    view = reflect.view_class(order)(order)
    seen, words = gift.get(view), tags.get(view)
    edit(Batch(first=order))
    assert (seen.note, words) == ("edited", ["old", "added"])
    for value in seen, gifts.get(view)[0], reflect.get_field(view, spare):
        with pytest.raises(AttributeError, match="read-only"):
            value.note = "lost"
    with pytest.raises(AttributeError):
        words.append("lost")


def test_redact_leaves_the_original():
    order = Order()
    gift.get(order).code = "secret"
    assert b"secret" not in protosmith.redact(order).encode(partial=True)
    assert gift.get(order).code == "secret" and "secret" not in repr(order)


@pytest.mark.parametrize("write", ["encode", "encoded_len", "to_json", "to_text"])
def test_a_wrong_element_is_refused_with_its_path(write):
    root = Batch(orders=[Order()])
    tags.get(root.orders[0]).append(1)
    with pytest.raises(EncodeError) as caught:
        getattr(root.clone(), write)()
    assert str(caught.value) == (
        "Batch.orders[0].[extended.tags][0]: expected str, got int"
    )
    assert "cannot be encoded" in repr(root)


INCOMPLETE = {
    "first.[extended.gift].recipient": "first { [extended.gift] {} }",
    "orders[0].[extended.gifts][1].recipient": (
        'orders { [extended.gifts] { recipient: "" } [extended.gifts] {} }'
    ),
    "named['k'].[extended.parent].[extended.spare].recipient": (
        'named { key: "k" value { [extended.parent] { [extended.spare] {} } } }'
    ),
}


@pytest.mark.parametrize("is_read", [False, True])
@pytest.mark.parametrize("path", INCOMPLETE)
def test_encode_checks_required_fields_as_google_does(path, is_read):
    theirs = googles(INCOMPLETE[path])
    with pytest.raises(google_message.EncodeError):
        theirs.SerializeToString()
    data = theirs.SerializePartialToString()
    for root in Batch.decode(data), Batch.from_text(INCOMPLETE[path]):
        if is_read:
            reflect.get_path(root, path)
        for same in root, root.clone():
            with pytest.raises(EncodeError, match="is required but not set$") as caught:
                same.encode()
            assert caught.value.path == f"Batch.{path}"
        assert root.encode(partial=True) == data
        assert reflect.initialization_errors(root) == [path]
        reflect.set_path(root, path, "a")
        assert type(theirs).FromString(root.encode()).IsInitialized()


def test_an_extension_is_checked_from_when_it_is_imported(tmp_path, monkeypatch):
    generate(ROOT, out=tmp_path / "late_import")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("late_import.order_pb")
    root = module.Batch.decode(data := sized(2, sized(150)))
    assert root.encode() == data
    importlib.import_module("late_import.extras_pb")
    with pytest.raises(EncodeError, match=r"\[extended.spare\].recipient"):
        root.encode()


def test_an_extension_of_another_folder_is_checked_once_it_is_edited():
    options = FieldOptions.decode(data := sized(50000, sized(2, b"n")))
    held = option.get(options)
    assert options.encode() == data
    held.note = "m"
    assert reflect.initialization_errors(options) == ["[extended.option].recipient"]
    with pytest.raises(EncodeError, match=r"\[extended.option\].recipient"):
        options.encode()


def with_custom_options():
    options = FieldOptions()
    option.get(options).recipient = "a"
    weight.set(options, 3)
    labels.set(options, ["x"])
    return options


@pytest.mark.parametrize("same", [lambda m: m, copy.copy, copy.deepcopy, cloned_from])
@pytest.mark.parametrize("form", ["json", "text", "dict"])
def test_an_extension_of_another_folder_is_printed_once_it_is_set(form, same):
    field = FieldDescriptorProto(options=same(with_custom_options()))
    printed = getattr(field, f"to_{form}")()
    parse = getattr(FieldDescriptorProto, f"from_{form}")
    assert parse(printed, registry=REGISTRY) == field
    with pytest.raises(DecodeError, match="pass registry="):
        parse(printed)


def test_custom_options_are_printed_as_google_does():
    options = with_custom_options()
    cls = google_class(ROOT, "google.protobuf.FieldOptions")
    theirs = cls.FromString(options.encode())
    assert options.to_dict(json=True) == json_format.MessageToDict(theirs)
    assert options.to_text() == text_format.MessageToString(theirs)


def test_a_custom_option_is_printed_from_inside_an_extension():
    order, options = Order(), REGISTRY.extension("extended.options")
    weight.set(options.get(order), 3)
    assert order.to_dict() == {"[extended.options]": {"[extended.weight]": 3}}


def test_reading_does_not_change_what_is_printed():
    options = FieldOptions.decode(data := with_custom_options().encode())
    assert (option.get(options).recipient, weight.get(options)) == ("a", 3)
    assert options.to_json() == "{}"
    weight.set(options, 4)
    weight.clear(options)
    options.merge(data)
    assert options.to_json() == "{}"


@pytest.mark.parametrize("same", [lambda m: m, Order.clone])
def test_undoing_a_merge_is_an_edit(same):
    order = Order.decode(data := sized(101, b"a"))
    tags.get(order)
    order.merge(sized(101, b"b"))
    order = same(order)
    tags.get(order).pop()
    assert order.encode() == data


def test_bytes_that_do_not_parse_go_out_as_they_came():
    order = Order.decode(data := sized(150, tag(1, 2)))
    with pytest.raises(DecodeError):
        spare.get(order)
    assert order.encode() == copy.copy(order).encode() == data
    assert order != Order.decode(sized(150, tag(2, 2)))


def test_two_versions_of_an_extension_lose_no_edit():
    other = load(descriptor_set(ROOT)).extension("extended.option")
    assert other is not option
    options = FieldOptions()
    option.get(options).recipient = "a"
    assert other.get(options).recipient == "a"
    other.get(options).note = "n"
    first, second = option.get(options), other.get(options)
    assert first == Gift(recipient="a", note="n")
    first.note, second.note = "1", "2"
    with pytest.raises(EncodeError, match="has the same number"):
        options.encode()


def chain(levels):
    order = root = Order()
    for _ in range(levels):
        order = parent.get(order)
    order.id = 1
    return root, order


def test_only_an_edited_value_counts_towards_max_depth():
    built = chain(5)[0]
    with pytest.raises(EncodeError, match="deeper than max_depth"):
        built.encode(max_depth=4)
    order = Order.decode(data := built.encode(max_depth=5))
    last = reflect.get_path(order, ".".join(["[extended.parent]"] * 5))
    assert order.encode(max_depth=1) == data
    last.id = 2
    with pytest.raises(EncodeError, match="deeper than max_depth"):
        order.encode(max_depth=4)


@pytest.mark.slow
def test_the_deepest_chain_fits_in_a_small_stack():
    def work():
        root = chain(1000)[0]
        data = root.encode(max_depth=1000)
        results.append(Order.decode(data, max_depth=1000) == root.clone())

    results, before = [], threading.stack_size(1 << 20)
    try:
        (thread := threading.Thread(target=work)).start()
    finally:
        threading.stack_size(before)
    thread.join()
    assert results == [True]


@pytest.mark.parametrize(
    "use", [Order.encode, Order.clone, Order.to_json, pickle.dumps, Order().__eq__]
)
def test_a_cycle_is_refused(use):
    order = Order()
    batch.get(order).orders += [order, order]
    with pytest.raises(EncodeError, match="contains itself"):
        use(order)
    assert batch.has(order) and "cannot be encoded" in repr(order)


def test_a_cycle_is_collected():
    root = Batch.decode(sized(2))
    batch.set(root.orders[0], root)
    gone = weakref.ref(root)
    del root
    gc.collect()
    assert gone() is None


def race(orders, *edits):
    def work(edit):
        start.wait()
        for order in orders:
            edit(order)

    start = threading.Barrier(len(edits))
    threads = [threading.Thread(target=work, args=[edit]) for edit in edits]
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(before)


def test_threads_that_edit_different_extensions_lose_nothing():
    orders = [Order() for _ in range(20)]
    race(
        orders * 100,
        lambda order: tags.get(order).append("b"),
        lambda order: rank.set(order, rank.get(order) + 1),
        lambda order: codes.set(order, [*codes.get(order), 1]),
    )
    found = {(len(tags.get(o)), rank.get(o), len(codes.get(o))) for o in orders}
    assert found == {(100, 100, 100)}


def test_threads_that_race_to_a_first_read_get_one_value():
    orders = [Order.decode(sized(101, b"a")) for _ in range(300)]
    race(orders, *[lambda order: tags.get(order).append("b")] * 4)
    expected = sized(101, b"a") + sized(101, b"b") * 4
    assert {order.encode() for order in orders} == {expected}
