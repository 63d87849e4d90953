"""Everyday calls on random messages. The first four bytes of an input seed the choices."""

import copy
import importlib
import random

from .checks import contents, outcome
from .dicts import changed


def parts(value):
    """Every list, dict and message in a value."""
    if hasattr(value, "_declaration"):
        inner = [getattr(value, name) for name in value._declaration.fields]
    elif isinstance(value, (list, tuple, dict)):
        inner = value.values() if isinstance(value, dict) else value
    else:
        return []
    return [value, *(part for item in inner for part in parts(item))]


def assigned(cls, given):
    message = cls()
    for name, value in given.items():
        setattr(message, name, value)
    return message


def called(cls, given):
    return cls(**given)


def made(make, cls, given):
    """What was made and which of the given objects it holds, or else the error."""
    try:
        message = make(cls, given)
    except (TypeError, ValueError, AttributeError) as error:
        return type(error).__name__, str(error)
    places = {id(part): place for place, part in enumerate(parts(given))}
    kept = [places.get(id(part)) for part in parts(message)]
    return contents(message), kept, outcome(message.encode, partial=True)


def observe_construct(cls, data):
    """A message's dicts, changed more each turn, as keywords or assignments."""
    rng, message, seen = random.Random(data[:4]), outcome(cls.decode, data[4:]), {}
    for turn in range(6 if isinstance(message, cls) else 0):
        given = outcome(message.to_dict, enums_as_numbers=bool(turn % 2))
        for _ in range(turn // 2):
            given = changed(rng, given)
        if isinstance(given, dict) and all(isinstance(key, str) for key in given):
            seen[turn] = made(rng.choice([called, assigned]), cls, given)
    return seen


def observe_edit(cls, data):
    """Merges, copies and reflection in a random order, which leave some fields unopened."""
    # Each engine has its own import of the package.
    reflect = importlib.import_module("protosmith.reflect")
    rng, data, message, seen = random.Random(data[:4]), data[4:], cls(), {}
    numbers = [spec.number for spec in cls._declaration.fields.values()]

    def some_field():
        present = list(reflect.all_fields(message.clone()))
        return rng.choice(present if present and rng.random() < 0.8 else numbers)

    calls = [
        lambda: message.merge(data),
        lambda: message.merge(bytearray(data[: rng.randint(0, len(data))])),
        lambda: message.merge(cls.decode(data)),
        lambda: message.clear(),
        lambda: copy.copy(message),
        lambda: message.encode(partial=True),
        lambda: reflect.is_initialized(message),
        lambda: reflect.discard_unknown_fields(message),
        lambda: reflect.has_field(message, some_field()),
        lambda: reflect.get_field(message, some_field()),
        lambda: reflect.clear_field(message, some_field()),
    ]
    for turn, call in enumerate([calls[0], *rng.choices(calls, k=8)]):
        seen[turn] = contents(outcome(call))
    return {**seen, "end": contents(message)}
