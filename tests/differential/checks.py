"""What must hold for any input. The property tests and the fuzzers both call these."""

import copy
import importlib
import json
import random
import struct

from google.protobuf.message import DecodeError as GoogleDecodeError

from .dicts import changed
from .engines import google, native_class, on_both

OTHER_WRITES = (
    ("to_json", {"indent": 1, "schema_names": True}),
    ("to_json", {"print_defaults": True, "enums_as_numbers": True}),
    ("to_dict", {"json": True}),
    ("to_dict", {"json": True, "schema_names": True, "print_defaults": True}),
    ("to_dict", {"json": True, "enums_as_numbers": True, "max_depth": 3}),
    ("to_dict", {"print_defaults": True, "enums_as_numbers": True}),
    ("to_text", {"one_line": True, "print_unknown": True}),
    ("to_text", {"max_depth": 2}),
)


def outcome(action, *arguments, **options):
    """The result, or all that a caller can see of one of our errors."""
    try:
        return action(*arguments, **options)
    except ValueError as error:
        if not hasattr(error, "path"):
            raise
        return (type(error).__name__, str(error), error.path)


def contents(value):
    """Everything in a message, read through its attributes, as plain values."""
    if hasattr(value, "_declaration"):
        names = (*value._declaration.fields, *value._declaration.oneofs)
        members = value._declaration.oneofs
        return [
            (
                (getattr(value, n) or "-")[0]
                if n in members
                else contents(getattr(value, n))
            )
            for n in names
        ]
    if isinstance(value, list):
        return [contents(item) for item in value]
    if isinstance(value, dict):
        return [(key, contents(item)) for key, item in value.items()]
    if isinstance(value, float):
        return struct.pack("<d", value)
    return type(value).__name__, value


def _written(message):
    return {
        "encode": message.encode(partial=True),
        "whole": outcome(message.encode),
        "sorted": message.encode(partial=True, deterministic=True),
        "shallow": outcome(message.encode, partial=True, max_depth=2),
        "json": outcome(message.to_json),
        "text": outcome(message.to_text),
        "dict": contents(outcome(message.to_dict)),
    }


def _observe_message(message):
    cls = type(message)
    untouched = message.clone()
    seen = _written(message)
    again = cls.decode(seen["encode"])
    assert again.encode(partial=True) == seen["encode"]
    assert message.encoded_len() == len(seen["encode"])
    assert again == untouched
    # One level open, then all of them: reading never changes what is written.
    assert copy.copy(message).encode(partial=True) == seen["encode"]
    assert message.clone().encode(partial=True) == seen["encode"]
    seen["contents"] = contents(message)
    assert all(seen[key] == value for key, value in _written(message).items())
    assert contents(again) == seen["contents"]
    assert message == again == message.clone()
    return seen


def _observe_binary(cls, data):
    message = outcome(cls.decode, data)
    target = cls()
    if isinstance(message, tuple):
        assert outcome(target.merge, data) == message
        assert target == cls()
        return {"error": message}
    seen = _observe_message(message)
    for method, options in OTHER_WRITES:
        written = outcome(getattr(message, method), **options)
        seen[f"{method} {options}"] = contents(written)
    target.merge(data)
    assert target.encode(partial=True) == seen["encode"]
    reflect = importlib.import_module("protosmith.reflect")
    seen["complete"] = outcome(reflect.is_initialized, cls.decode(data))
    reflect.discard_unknown_fields(target)
    seen["known"] = target.encode(partial=True)
    # Merging is decoding the two inputs joined.
    target = cls.decode(data)
    target.merge(data)
    assert target.encode(partial=True) == cls.decode(data + data).encode(partial=True)
    seen["shallow decode"] = outcome(lambda: cls.decode(data, max_depth=2) == message)
    return seen


def _googles_verdict(type_name, data, error):
    try:
        theirs = google(type_name).FromString(data)
    except GoogleDecodeError:
        theirs = None
    assert (theirs is None) == bool(error), error or "upb refuses it"
    return theirs


def check_binary(type_name, data):
    """The engines agree, and take what upb takes. Returns what they saw, and upb's message."""
    seen = on_both(_observe_binary, type_name, data)
    return seen, _googles_verdict(type_name, data, seen.get("error"))


def check_native(form, type_name, data):
    """A quicker check, without the Python engine: each way through gives the same bytes."""
    cls = native_class(type_name)
    if form == "dict":
        return _observe_dicts(cls, data)
    message = outcome(
        getattr(cls, "decode" if form == "binary" else f"from_{form}"), data
    )
    refused = isinstance(message, tuple)
    if form == "binary":
        _googles_verdict(type_name, data, refused and message)
    if refused:
        return
    written = message.encode(partial=True)
    _googles_verdict(type_name, written, None)
    ordered = message.encode(partial=True, deterministic=True)
    text = outcome(message.to_json)
    opened = cls()
    opened.merge(data if form == "binary" else written)
    assert (
        opened.encode(partial=True) == written == message.clone().encode(partial=True)
    )
    assert opened == message
    assert message.encode(partial=True, deterministic=True) == ordered
    assert outcome(message.to_json) == text
    _check_native_writers(message, text)


def _check_native_writers(message, text):
    cls = type(message)
    if isinstance(text, str):
        objects = message.to_dict(json=True)
        assert contents(objects) == contents(json.loads(text))
        again = cls.from_dict(objects, json=True).encode(partial=True)
        assert again == cls.from_json(text).encode(partial=True)
    if isinstance(values := outcome(message.to_dict), dict):
        assert contents(cls.from_dict(values).to_dict()) == contents(values)
    if isinstance(printed := outcome(message.to_text), str):
        assert cls.from_text(printed).to_text() == printed


def _observe_dicts(cls, data):
    """`data` is four bytes that choose the changes, and then a message."""
    rng, message = random.Random(data[:4]), outcome(cls.decode, data[4:])
    seen = {}
    for turn in range(0 if isinstance(message, tuple) else 8):
        given = outcome(message.to_dict, json=bool(turn % 2))
        for _ in range(turn // 3):
            given = changed(rng, given)
        options = {"json": bool(turn % 2), "ignore_unknown": rng.random() < 0.5}
        read = outcome(cls.from_dict, given, max_depth=rng.choice([2, 99]), **options)
        written = None if isinstance(read, tuple) else read.encode(partial=True)
        seen[turn] = contents(read), written
    return seen


def check_dict(type_name, data):
    return on_both(_observe_dicts, type_name, data)


def _observe_parse(cls, method, text, options):
    message = outcome(getattr(cls, method), text, **options)
    if isinstance(message, tuple):
        return {"error": message}
    return _observe_message(message)


def _check_parse(method, type_name, text):
    on_both(
        _observe_parse,
        type_name,
        method,
        text,
        {"ignore_unknown": True, "max_depth": 3},
    )
    seen = on_both(_observe_parse, type_name, method, text, {})
    if "error" not in seen:
        # Whatever we parse, upb takes the bytes that we make of it.
        google(type_name).FromString(seen["encode"])
    return seen


def check_json(type_name, text):
    return _check_parse("from_json", type_name, text)


def check_text(type_name, text):
    return _check_parse("from_text", type_name, text)
