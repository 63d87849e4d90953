"""Dicts with one part changed, for `from_dict`: some still valid, and most not."""

import collections
import copy
import datetime
import math
import types

ODD_VALUES = [
    *(None, True, 0, 1, -1, 2**24 + 1, 2**31, 2**63, 2**64, 0.1, 1.0, 1e39, math.nan),
    *(
        "",
        "1",
        "-0",
        "01",
        "1e2",
        "1.5",
        "NaN",
        "true",
        "é",
        "\udc80",
        "AA==",
        "A",
        "1\0",
    ),
    *("COLOR_RED", "RED", "NULL_VALUE", "1.5s", "2024-02-29T00:00:00Z", "a.bC", "x/y"),
    *(b"", b"\xff", bytearray(b"a"), [], (), [None], [0.1, 1], ["a"], [{}], range(2)),
    *(
        {},
        {"a": 1},
        {1: 1},
        {"1": 1, 1: 2},
        {"fields": {}},
        {"value": {}},
        {"[a.b]": 1},
    ),
    *({"number_value": 1, "bool_value": True}, {"values": [{"new": 1}]}),
    *(datetime.timedelta(1), datetime.datetime(2024, 1, 1, tzinfo=datetime.UTC)),
]
ODD_KEYS = [
    "",
    "new",
    "é",
    "@type",
    "value",
    "[",
    "[]",
    "[open.side]",
    "[two.leaf]",
    1,
    None,
]


def _places(value):
    if isinstance(value, (dict, list)):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def _other_spelling(key):
    return "".join(f"_{c.lower()}" if c.isupper() else c for c in str(key))


def _other_container(rng, value):
    if isinstance(value, dict):
        backwards = dict(reversed(value.items()))
        kinds = dict, dict, collections.OrderedDict, types.MappingProxyType
        return rng.choice(kinds)(backwards)
    return tuple(value) if isinstance(value, list) else str(value)


def changed(rng, data):
    """Changes `data` in place, and returns it or what replaces it."""
    top = [data]
    holder, key = rng.choice(list(_places(top)))
    change = rng.randrange(6 if isinstance(holder, dict) else 4)
    if change < 3:
        holder[key] = copy.deepcopy(rng.choice(ODD_VALUES))
    elif change == 3:
        holder[key] = _other_container(rng, holder[key])
    elif change == 4:
        holder[rng.choice(ODD_KEYS)] = rng.choice([holder[key], None, 1])
    else:
        holder[_other_spelling(key)] = rng.choice([holder[key], None])
    return top[0]
