"""Reflection, merging, clearing and copying, on both engines and in Google's protobuf."""

import copy
import importlib
import random

import pytest

from .engines import TYPES, google, on_both
from .inputs import Writer

pytestmark = pytest.mark.once

every_type = pytest.mark.parametrize("name", TYPES)
MESSES = [0, 0, 0.03, 0.03, 0.3] * 2
WRONG_KEYS = ["", "nothing", "[two.count]", 0, -1, 900, 2**40, True, 1.0, None, b"id"]


def _reflect():
    """That of the engine which is active."""
    return importlib.import_module("protosmith.reflect")


def _wires(name, count=1):
    for seed, mess in enumerate(MESSES):
        writer = Writer(random.Random(seed), mess, strangers_in_entries=False)
        yield [writer.message(google(name).DESCRIPTOR) for _ in range(count)]


def _outcome(function, *arguments):
    try:
        return repr(function(*arguments))
    except Exception as error:
        return type(error).__name__, str(error)


def _bytes(message):
    return message.encode(partial=True, deterministic=True)


def _opened(message):
    repr(message)
    return message


def _by_key(cls, data):
    reflect, seen = _reflect(), {}
    owner = reflect.descriptor(cls)
    keys = [key for f in owner.fields for key in (f, f.name, f.number)]
    keys += [key for oneof in owner.oneofs for key in (oneof, oneof.name)]
    keys += [key for e in owner.file.extensions for key in (e, e.extension)]
    keys += [*WRONG_KEYS, owner, reflect.descriptor(owner.proto).field("name")]
    source, target, cleared = cls.decode(data), cls(), cls.decode(data)
    for index, key in enumerate(keys):
        calls = reflect.has_field, reflect.which_oneof, reflect.get_field
        seen[index] = [_outcome(call, source, key) for call in calls]
        seen[index].append(_outcome(reflect.has_field, source, key))
        for value in (None, "x", -0.0, [], {}):
            seen[index].append(_outcome(reflect.set_field, target, key, value))
            seen[index].append(_outcome(reflect.has_field, target, key))
        seen[index].append(_outcome(reflect.clear_field, cleared, key))
    rebuilt = cls()
    for field, value in reflect.all_fields(cls.decode(data)).items():
        reflect.set_field(rebuilt, field, value)
    seen["all"] = _outcome(reflect.all_fields, source)
    return seen | {"ends": [_bytes(each) for each in (target, cleared, rebuilt)]}


@pytest.mark.slow
@every_type
def test_any_key_is_answered_alike(name):
    on_both(_by_key, name, b"".join(data for (data,) in list(_wires(name))[:4]))


def _extensions(cls, data):
    reflect, message = _reflect(), cls.decode(data)
    extensions = reflect.descriptor(cls).file.extensions
    seen = {"complete": _outcome(reflect.is_initialized, message)}
    for call in (reflect.has_field, reflect.get_field):
        for index, key in enumerate([*extensions, *(e.extension for e in extensions)]):
            seen[call.__name__, index] = _outcome(call, cls.decode(data), key)
    return seen


@pytest.mark.parametrize("name", ["two.All", "modern.All", "open.All"])
def test_extensions_are_read_alike(name):
    owner = google(name).DESCRIPTOR
    fields = sorted(owner.file.pool.FindAllExtensions(owner), key=lambda f: f.number)
    for seed, mess in enumerate(MESSES):
        writer = Writer(random.Random(seed), mess)
        chosen = writer.rng.choices(fields, k=4)
        records = [record for field in chosen for record in writer.field(field, 2)]
        records.append(writer.stranger([chosen[0].number]))
        on_both(_extensions, name, b"".join(records[: None if mess else -1]))


def _as_a_whole(cls, data):
    reflect, seen = _reflect(), {}
    for state in (lambda message: message, _opened, copy.copy):
        message = state(cls.decode(data))
        now = {
            "complete": _outcome(reflect.is_initialized, message),
            "errors": _outcome(reflect.initialization_errors, message),
        }
        reflect.discard_unknown_fields(message := state(cls.decode(data)))
        now["known"] = _bytes(message)
        assert seen in ({}, now)
        seen = now
    message.clear()
    assert message == cls()
    return seen


@every_type
def test_a_whole_message_is_walked_alike(name):
    for (data,) in _wires(name):
        seen = on_both(_as_a_whole, name, data)
        assert (seen["complete"] == "True") == (seen["errors"] == "[]")
        if name == "three.All":
            theirs = google(name).FromString(data)
            theirs.DiscardUnknownFields()
            known = google(name).FromString(seen["known"])
            assert known.ByteSize() == theirs.ByteSize()


def _merged(cls, first, second, third):
    seen = {}
    starts = cls, lambda: cls.decode(first), lambda: _opened(cls.decode(first))
    for index, start in enumerate(starts):
        for form in (bytes, cls.decode):
            message = start()
            message.merge(form(second + third))
            once = _bytes(message)
            assert _bytes(_opened(message.clone())) == once
            message.merge(form(first))
            message.merge(message)
            seen[index, form is bytes] = once, _bytes(message), repr(message)
    assert seen[0, True][0] == _bytes(cls.decode(second + third))
    assert seen[1, True][0] == _bytes(cls.decode(first + second + third))
    return seen


@pytest.mark.slow
@every_type
def test_merging_is_decoding_one_after_another(name):
    for wires in list(_wires(name, 3))[::2]:
        on_both(_merged, name, *wires)
