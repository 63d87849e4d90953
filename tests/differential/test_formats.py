"""The native engine's dicts and text: that it does them itself, and does them as Python would."""

import json
import random

import numpy
import pytest
from google.protobuf import json_format, text_format

from protosmith._engine import native
from protosmith.wkt import Timestamp

from .checks import check_dict, contents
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


@pytest.mark.parametrize("name", ["three.All", "modern.All", "known.All", "open.All"])
def test_plain_input_is_not_left_to_python(name):
    cls, taken = native_class(name), 0
    for data in samples(name, 30):
        message = cls.decode(data)
        assert native.try_to_text(message, None, 100, False, False) is not None
        for is_json in (False, True):
            try:
                expected = message.to_dict(json=is_json)
            except ValueError:
                continue
            made = native.try_to_dict(message, None, 100, is_json, False, False, False)
            assert contents(made) == contents(expected)
            if made is not None:
                assert native.try_from_dict(cls, made, None, 100, is_json, False)
                taken += 1
    assert taken > 45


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
    message = native.try_from_dict(cls, data, None, 100, False, False)
    assert message.next.time == moment
    assert [word.value for word in message.words] == ["a", "b"]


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
