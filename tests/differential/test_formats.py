"""The native engine's dicts and text: that it does them itself, and does them as Python would."""

import base64
import contextlib
import datetime
import json
import random
import sys
import threading

import numpy
import pytest
from google.protobuf import json_format, text_format

from protosmith.wkt import Timestamp

from .checks import check_dict, check_json, contents, outcome
from .engines import TYPES, google, native_class, on_both
from .inputs import Writer

pytestmark = pytest.mark.once


def samples(name, count, mess=0):
    for seed in range(count):
        yield Writer(random.Random(seed), mess).message(google(name).DESCRIPTOR, 3)


@pytest.mark.parametrize("name", TYPES)
def test_changed_dicts_are_read_alike(name):
    for seed, data in enumerate(samples(name, 40)):
        check_dict(name, seed.to_bytes(4, "little") + data)


@contextlib.contextmanager
def python_calls():
    """Collects the names of the Python functions that run."""
    names = set()
    sys.setprofile(lambda f, event, _: event == "call" and names.add(f.f_code.co_name))
    try:
        yield names
    finally:
        sys.setprofile(None)


@pytest.mark.parametrize("name", ["three.All", "modern.All", "known.All", "open.All"])
def test_plain_input_is_not_left_to_python(name):
    cls = native_class(name)
    messages = [cls.decode(data) for data in samples(name, 40)]
    messages = [m for m in messages if isinstance(outcome(m.to_json), str)]
    # A Value with no kind has no dict.
    with_dicts = [m for m in messages if isinstance(outcome(m.to_dict), dict)]
    assert len(with_dicts) > 15
    with python_calls() as called:
        for message in with_dicts:
            cls.from_dict(message.to_dict(), registry=None)
        for message in messages:
            message.to_text(one_line=True, max_depth=50)
            cls.from_dict(message.to_dict(json=True), json=True, ignore_unknown=True)
            cls.from_json(message.to_json(indent=2, schema_names=True))
    assert not called & {"to_text", "to_dict", "from_dict", "to_json", "from_json"}


@pytest.mark.parametrize("name", ["three.All", "open.All"])
def test_google_reads_our_text_and_dicts_as_it_reads_its_own(name):
    theirs, pool = google(name), google(name).DESCRIPTOR.file.pool
    for data in samples(name, 30):
        message, expected = native_class(name).decode(data), theirs.FromString(data)
        own = text_format.MessageToString(expected, descriptor_pool=pool)
        parsed = [
            text_format.Parse(text, theirs(), descriptor_pool=pool)
            for text in (message.to_text(), own)
        ]
        assert _printed(parsed[0], pool) == _printed(parsed[1], pool)
        try:
            own = json_format.MessageToDict(expected, descriptor_pool=pool)
        except (ValueError, TypeError, json_format.Error):
            continue
        parsed = [
            json_format.ParseDict(made, theirs(), descriptor_pool=pool)
            for made in (message.to_dict(json=True), own)
        ]
        assert _printed(parsed[0], pool) == _printed(parsed[1], pool)


def _printed(message, pool):
    return text_format.MessageToString(message, descriptor_pool=pool)


def _floats_as_given(cls):
    given = [0.1, 2**24 + 1, numpy.float64(0.3)]
    fields = {"many_float": given, "map_uint64_float": {1: 0.1}, "one_float": 0.1}
    data = {"many_all": [fields], "map_string_all": {"k": {"one_all": fields}}}
    message = cls.from_dict(data)
    made = message.to_dict()
    for part in (made["many_all"][0], made["map_string_all"]["k"]["one_all"]):
        assert part == fields | {"one_float": float(numpy.float32(0.1))}
    message.many_all[0].many_float.append(numpy.float32(0.7))
    return {"made": contents(made), "then": contents(message.to_dict())}


def test_floats_in_lists_and_maps_stay_as_they_are_given():
    on_both(_floats_as_given, "three.All")


def _stray_bytes(cls):
    texts = [
        "\udcc3\udca9",
        "\udce2\udc82",
        "é\udcff🙂\x7f",
        "\ue000",
        "\udcf0",
        "\ud7ff",
    ]
    message = cls(unchecked=texts[0], raw={text: text for text in texts})
    return {"text": message.to_text(), "dict": message.to_dict()}


def test_strings_that_are_not_utf8():
    assert r'"é\377🙂\177"' in on_both(_stray_bytes, "modern.All")["text"]


def _every_byte(cls):
    data = bytes(range(256))
    parts = [data[start : start + size] for start in range(256) for size in (1, 9)]
    message = cls(many_bytes=[*parts, data * 40], one_string="é'" * 3000)
    return {"text": message.to_text(), "dict": message.to_dict(json=True)}


def test_every_byte_is_escaped_alike():
    on_both(_every_byte, "three.All")


def test_floats_in_a_json_dict_are_those_of_the_text():
    bits = numpy.random.default_rng(7).integers(0, 2**32, 20_000, numpy.uint32)
    values = bits.view(numpy.float32)
    message = native_class("three.All")(many_float=values[numpy.isfinite(values)])
    assert message.to_dict(json=True) == json.loads(message.to_json())


def test_one_odd_value_leaves_the_rest_to_the_engine():
    cls = native_class("known.All")
    moment = Timestamp(seconds=5)
    data = {"next": {"time": moment.to_datetime()}, "words": ["a", {"value": "b"}]}
    with python_calls() as called:
        message = cls.from_dict(data)
    assert "from_dict" not in called
    assert message.next.time == moment
    assert [word.value for word in message.words] == ["a", "b"]


def _held_back(cls):
    large, moment = "é" * 20_000, datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)
    inner = {"time": moment, "words": ["a", large, {"value": large}], "accented": large}
    native = cls.from_dict({"next": {"next": inner, "struct": {"k": [large]}}})
    assert native.next.next.time.to_datetime() == moment
    assert [word.value for word in native.next.next.words] == ["a", large, large]
    packed = {"@type": "a/known.All", "struct": {"k": large, large: (1, 2**40)}}
    from_json = cls.from_dict({"any": packed, "values": [{"k": large}]}, json=True)
    assert from_json.to_dict(json=True)["any"]["struct"]["k"] == large
    return {"native": native.encode(), "json": from_json.encode()}


def test_values_that_python_reads_or_that_are_large_reach_their_places():
    on_both(_held_back, "known.All")


def test_large_values_are_shared_with_the_dict():
    large = bytes(100_000)
    part = {"one_bytes": large, "many_bytes": [b"a", large]}
    message = native_class("three.All").from_dict({"map_string_all": {"k": part}})
    assert message.map_string_all["k"].one_bytes is large
    assert message.map_string_all["k"].many_bytes[1] is large


ANY_SPELLINGS = [
    '{"accented": "b", "@type": "a/known.All", "any": {}, "long": 1}',
    '{"value": "1.5s", "@type": "a/google.protobuf.Duration"}',
    '{"value": "a.bC,,d", "@type": "a/google.protobuf.FieldMask"}',
    '{"@type": "a/google.protobuf.Empty", "value": {}}',
    '{"@type": "a/google.protobuf.Value", "value": null, "value": 1}',
    '{"@type": "a/google.protobuf.Value", "value": null, "new": 1}',
    '{"@type": "a/google.protobuf.Value"}',
    '{"@type": "a/known.All", "@type": "a/known.All"}',
    '{"@type": "a/known.All", "next": {"@type": "a/known.All"}}',
    '{"@type": "a\\/known.All"}',
    '{"@type": 1}',
    '{"long": 1}',
]


@pytest.mark.parametrize("text", ANY_SPELLINGS)
def test_any_is_read_alike_however_it_is_spelled(text):
    check_json("known.All", f'{{"any": {text}}}')


@pytest.mark.parametrize(
    "members",
    [
        '"[open.side]": 1, "early": 1, "[open.first]": "a"',
        '"[open.first]": null, "[open.value]": null, "[open.others]": []',
        '"[open.inner]": {"[open.side]": 1, "early": 2}, "early": 1',
        '"[open.first]": "a", "[open.first]": "b"',
        '"[open.sides]": ["SIDE_NEW", 1], "[open.side]": "SIDE_NEW"',
    ],
)
def test_extensions_are_read_alike_in_any_order(members):
    check_json("open.All", f"{{{members}}}")


def test_base64_of_every_length_and_with_any_stray_character():
    cls, data = native_class("three.All"), random.Random(0).randbytes(400)
    values = [data[size : 2 * size] for size in range(200)]
    spelled = [base64.b64encode(value).decode() for value in values]
    assert json.loads(cls(many_bytes=values).to_json()) == {"manyBytes": spelled}
    assert cls.from_json(json.dumps({"manyBytes": spelled})).many_bytes == values
    for code in range(128):
        text = spelled[99][: code % 64] + chr(code) + spelled[99][code % 64 + 1 :]
        check_json("three.All", json.dumps({"oneBytes": text}))


def test_doubles_of_up_to_nineteen_digits_are_read_exactly():
    rng = random.Random(0)
    texts = [
        f"{rng.randrange(10 ** rng.randrange(15, 21))}e{rng.randrange(-29, 2)}"
        for _ in range(20_000)
    ]
    # Half way between two doubles, and just beside that.
    texts += [f"{(2**53 + n) * 100 + off}e-2" for n in (1, 3) for off in (-1, 0, 1)]
    text = f'{{"manyDouble": [{",".join(texts)}]}}'
    read = native_class("three.All").from_json(text).many_double
    assert read == list(map(float, texts))


@pytest.mark.parametrize("name", ["three.All", "known.All", "open.All"])
def test_threads_transcode_one_large_message_at_once(name):
    """Each lets go of the interpreter lock, and takes it back for what needs Python."""
    cls = native_class(name)
    parts = [cls.decode(data) for data in samples(name, 20)]
    parts = [part for part in parts if isinstance(outcome(part.to_json), str)]
    field = {"three.All": "map_string_all", "open.All": "named"}.get(name)
    if field:
        message = cls(
            **{field: {f"{n:0999}": parts[n % len(parts)] for n in range(140)}}
        )
    else:
        message = cls(words=["x" * 140_000], next=max(parts, key=cls.encoded_len))
    results = []

    def transcode():
        again = cls.from_json(message.to_json())
        results.append((again.to_json(), again.to_text()))

    threads = [threading.Thread(target=transcode) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert results == results[:1] * 3
    assert json.loads(results[0][0]) == message.to_dict(json=True)


def test_input_that_changes_while_it_is_read():
    class Meddler:
        def __index__(self):
            for container in (data["many_all"], data["map_string_all"], inner, data):
                container.clear()
            return 7

    inner = {"one_int32": Meddler(), "many_string": ["x" * 50]}
    data = {"map_string_all": {"k" * 50: inner, "later": {}}, "many_all": [{}]}
    message = native_class("three.All").from_dict(data)
    assert message.map_string_all["k" * 50].one_int32 == 7
