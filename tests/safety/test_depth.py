"""Nesting is limited in every format, and no limit can overflow a stack."""

import contextlib
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from protosmith import DecodeError, EncodeError, reflect
from protosmith.wkt import Any, DescriptorProto, ListValue, Value

from ..messages.schemas import ORIGINS, All, Bag, Item, group, num, sized
from .processes import SANITIZED, isolated
from .shapes import COPIERS, PARSERS, WRITERS, chain, nested

TOO_DEEP = "nests deeper than"


def too_deep(error):
    return pytest.raises(error, match=TOO_DEEP)


@pytest.mark.parametrize("name", PARSERS)
def test_100_levels_pass_and_101_do_not(name):
    parse, make = PARSERS[name]
    message = parse(make(100))
    assert type(message).decode(message.encode()) == message != type(message)()
    with too_deep(DecodeError):
        parse(make(101))
    assert parse(make(101), max_depth=101) != message
    assert parse(make(0), max_depth=0) == type(message)()
    with too_deep(DecodeError):
        parse(make(1), max_depth=0)


@pytest.mark.slow
@isolated
def test_100_000_levels_are_refused_whatever_the_limit():
    for parse, make in PARSERS.values():
        data = make(100_000)
        for limit in 100, 10**30:
            with too_deep(DecodeError):
                parse(data, max_depth=limit)


@pytest.mark.slow
@isolated
def test_nesting_that_no_field_takes_is_limited_too():
    lists, objects = (
        "[" * 100_000 + "]" * 100_000,
        '{"a":' * 100_000 + "1" + "}" * 100_000,
    )
    any_text = '{"@type":"a/google.protobuf.Any","value":' * 900 + "{}" + "}" * 900
    for parse, text in [
        (Value.from_json, lists),
        (Value.from_json, objects),
        (ListValue.from_json, "[" * 102 + "]" * 102),
        (Any.from_json, any_text),
        (Any.from_text, "[a/google.protobuf.Any] {" * 100_000 + "}" * 100_000),
        (All.from_json, '{"stranger":' + lists + "}"),
        (All.from_text, "stranger {" * 100_000 + "}" * 100_000),
    ]:
        with too_deep(DecodeError):
            parse(text, ignore_unknown=True)


def test_a_map_entry_is_a_level_on_the_wire():
    message = All(map_string_all={"k": All()})
    data = message.encode(max_depth=2)
    assert All.decode(data, max_depth=2) == message
    with too_deep(DecodeError):
        All.decode(data, max_depth=1)
    for origin in ORIGINS.values():
        with too_deep(EncodeError):
            origin(message).encode(max_depth=1)


def test_message_sets_are_limited():
    def bags(count):
        data = b""
        for _ in range(count):
            data = group(1, num(2, 5000), sized(3, sized(2, data)))
        return data

    assert Item.item.has(Bag.decode(bags(50)))
    with too_deep(DecodeError):
        Bag.decode(bags(51))


@pytest.mark.parametrize("name", WRITERS)
def test_writers_have_the_same_limit(name):
    write = WRITERS[name]
    for make in chain, lambda n: DescriptorProto.decode(nested(3, n), max_depth=n):
        write(make(100))
        write(make(101), max_depth=101)
        with too_deep(EncodeError):
            write(make(101))


def test_depth_adds_up_when_a_decoded_message_becomes_a_child():
    inner = All.decode(nested(18, 100))
    with too_deep(EncodeError):
        All(one_all=inner).encode()
    assert All(one_all=inner.one_all).encode() == nested(18, 100)


@pytest.mark.parametrize(
    "limit, error", [(-1, ValueError), (1.5, TypeError), (None, TypeError)]
)
def test_a_senseless_limit_is_refused(limit, error):
    with pytest.raises(error):
        All.decode(b"", max_depth=limit)


def reach_the_ceiling():
    for parse, make in PARSERS.values():
        # From 3.12, Python's own JSON parser has a lower limit in some builds.
        with contextlib.suppress(DecodeError if parse == All.from_json else ()):
            assert parse(make(1000), max_depth=10**6).encode(max_depth=1000)
        with too_deep(DecodeError):
            parse(make(1001), max_depth=10**6)
    for make in chain, lambda n: DescriptorProto.decode(nested(3, n), max_depth=n):
        for name, write in WRITERS.items():
            with contextlib.suppress(EncodeError if "json" in name else ()):
                write(make(1000), max_depth=10**6)
        for walk in COPIERS.values():
            walk(make(1000))
            with too_deep(EncodeError):
                walk(DescriptorProto(nested_type=[make(1000)]))
        assert pickle.loads(pickle.dumps(make(1000))) == chain(1000) == make(1000)


@pytest.mark.slow_in_python
@isolated
def test_the_ceiling_is_1000_and_fits_a_small_stack():
    threading.stack_size((64 if SANITIZED else 1) << 20)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(reach_the_ceiling).result()


@isolated
def test_checking_required_fields_needs_little_stack():
    message = chain(990)
    threading.stack_size(64 << 20 if SANITIZED else 128 << 10)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(reflect.is_initialized, message).result()


def test_a_walk_needs_little_of_the_callers_recursion_limit():
    limit = sys.getrecursionlimit()
    message = chain(100)

    def room(depth=0):
        try:
            return room(depth + 1)
        except RecursionError:
            return depth

    def descend(frames):
        if frames:
            return descend(frames - 1)
        return DescriptorProto.from_text(message.clone().to_text()).encode()

    expected = descend(0)
    assert descend(room() - 40) == expected
    assert sys.getrecursionlimit() == limit


@pytest.mark.slow
@isolated
def test_threads_may_walk_deep_messages_at_once():
    limit = sys.getrecursionlimit()
    sys.setswitchinterval(1e-4)
    message = chain(900)
    with ThreadPoolExecutor(4) as pool:
        texts = set(pool.map(lambda _: message.to_text(max_depth=900), range(60)))
    assert len(texts) == 1
    assert sys.getrecursionlimit() == limit
