"""Small input never costs much: the same content costs about the same at any depth."""

import sys
import tracemalloc

import pytest

import protosmith
from benchmarks.nesting import DEEP, JOBS, NESTINGS, Sample, job, record
from protosmith import EncodeError, reflect


def calls(action):
    count = 0

    def note(*_):
        nonlocal count
        count += 1

    sys.setprofile(note)
    try:
        action()
    finally:
        sys.setprofile(None)
    return count


def peak(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def shallow_and_deep(measure, name, *sample):
    jobs = [job(name, Sample(*sample, levels)) for levels in (1, DEEP)]
    jobs[0]()
    return map(measure, jobs)


def check_work(name, nesting):
    shallow, deep = shallow_and_deep(calls, name, nesting, "wide", 1200)
    assert deep < 3 * shallow + 500 * DEEP, nesting


def check_memory(name, nesting):
    shallow, deep = shallow_and_deep(peak, name, nesting, "long", 50_000)
    assert deep < 2 * shallow + 20_000 * DEEP, nesting


@pytest.mark.parametrize(
    ("check", "name", "nesting"),
    [
        (check_work, "encode, refused", "children"),
        (check_work, "is_initialized", "maps"),
        (check_work, "to_json, indented", "children"),
        (check_work, "to_text(print_unknown=True)", "unknown groups"),
        (check_work, "to_text(print_unknown=True)", "bytes that are nearly a message"),
        (check_memory, "to_json", "Any"),
        (check_memory, "to_json, refused", "Any"),
        (check_memory, "to_text", "Any"),
        (check_memory, "to_dict", "extensions"),
        (check_memory, "redact", "Any"),
    ],
)
def test_depth_does_not_multiply_the_cost(check, name, nesting):
    check(name, nesting)


@pytest.mark.slow
@pytest.mark.parametrize("name", JOBS)
def test_nor_does_it_for_any_job_or_nesting(name):
    for nesting in NESTINGS:
        check_memory(name, nesting)
        # Decoding checks the extensions of a message's own file, at every level.
        if (nesting, protosmith.ENGINE) != ("extensions", "python"):
            check_work(name, nesting)


def test_the_paths_of_missing_fields_are_not_all_built():
    shallow, deep = shallow_and_deep(peak, "encode, refused", "children", "wide", 12000)
    assert deep < 1.5 * shallow


def test_a_long_key_is_listed_in_full_but_not_without_end():
    def below(key, leaves):
        message = Sample("maps", "wide", leaves * 4, 2).message()
        message.named[key] = message.named.pop("key")
        return message

    key = "k" * 100_000
    paths = [f"named['{key}'].named['key'].leaves[{n}].b" for n in range(25)]
    assert reflect.initialization_errors(below(key, 25)) == paths
    with pytest.raises(protosmith.Error, match="below long map keys"):
        reflect.initialization_errors(below(key, 500))
    assert not reflect.is_initialized(below(key, 500))


def test_missing_fields_are_counted_and_the_first_are_named():
    message = Sample("maps", "wide", 100, 2).message()
    paths = [f"named['key'].named['key'].leaves[{n}].b" for n in range(25)]
    assert reflect.initialization_errors(message) == paths
    with pytest.raises(EncodeError) as caught:
        message.encode()
    assert caught.value.path == f"Node.{paths[0]}"
    assert str(caught.value).endswith(f"{paths[19]}, {paths[20]} and 4 more)")


@pytest.mark.parametrize("nesting", ["Any", "extensions"])
@pytest.mark.parametrize("form", ["json", "text"])
def test_unpacking_large_content_loses_and_changes_nothing(nesting, form):
    message = Sample(nesting, "long", 200_000, 20).message(record(7, b"\x08\x2a"))
    before = message.encode(partial=True)
    written = getattr(message, f"to_{form}")()
    assert "x" * 200_000 in written and "42" in written
    assert message.encode(partial=True) == before
    again = getattr(type(message), f"from_{form}")(written)
    assert getattr(again, f"to_{form}")() == written
