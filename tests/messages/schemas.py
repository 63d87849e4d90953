"""The core schemas' classes, sample values, and wire records written by hand."""

import math

from ..support import SCHEMAS, google_class, ours

CORE = SCHEMAS / "core"
REGISTRY = ours(CORE)

All = REGISTRY.message("three.All")
Leaf = REGISTRY.message("three.Leaf")
Empty = REGISTRY.message("three.Empty")
Color = REGISTRY.enum("three.Color")
Two = REGISTRY.message("two.All")
TwoLeaf = REGISTRY.message("two.Leaf")
TwoColor = REGISTRY.enum("two.Color")
Strict = REGISTRY.message("two.Strict")
Bag = REGISTRY.message("two.Bag")
Item = REGISTRY.message("two.Item")
Modern = REGISTRY.message("modern.All")
Grade = REGISTRY.enum("modern.Grade")

RANGES = {
    **dict.fromkeys(("int32", "sint32", "sfixed32"), (-(2**31), 2**31 - 1)),
    **dict.fromkeys(("int64", "sint64", "sfixed64"), (-(2**63), 2**63 - 1)),
    **dict.fromkeys(("uint32", "fixed32"), (0, 2**32 - 1)),
    **dict.fromkeys(("uint64", "fixed64"), (0, 2**64 - 1)),
}
# Each kind's zero comes first.
VALUES = {
    **{
        kind: [0, 1, 127, 128, 4095, 4096, 2**30 - 1, 2**30, high, low, low // 2**31]
        for kind, (low, high) in RANGES.items()
    },
    "double": [0.0, -0.0, 0.1, 5e-324, 1.7976931348623157e308, -math.inf],
    "float": [0.0, -0.0, 0.5, 2.0**-149, 3.4028234663852886e38, math.inf],
    "bool": [False, True],
    "string": ["", "a", "\0", "é", "日本", "🙂", "x" * 32, "x" * 33, "x" * 200 + "é"],
    "bytes": [b"", b"\0", b"\xff" * 32, b"\xff" * 33, bytes(range(256)) * 70],
    "color": [0, 1, -1, 70000],
}


def google(cls):
    return google_class(CORE, cls._declaration.full_name)


def google_bytes(cls, **fields):
    return google(cls)(**fields).SerializePartialToString()


def google_rewrite(cls, data):
    return google(cls).FromString(data).SerializePartialToString()


def varint(number):
    number %= 2**64
    groups = [number >> shift & 0x7F for shift in range(0, number.bit_length(), 7)]
    return bytes([g | 0x80 for g in groups[:-1]] + (groups[-1:] or [0]))


def tag(number, wire_type):
    return varint(number << 3 | wire_type)


def num(number, value):
    return tag(number, 0) + varint(value)


def sized(number, *parts):
    body = b"".join(parts)
    return tag(number, 2) + varint(len(body)) + body


def group(number, *parts):
    return tag(number, 3) + b"".join(parts) + tag(number, 4)


UNKNOWN = (
    num(900, 1)
    + sized(700, b"\xff")
    + tag(800, 5)
    + b"abcd"
    + group(600, num(1, 2), group(3))
    + tag(500, 1)
    + b"abcdefgh"
    + num(900, 2)
)


def busy():
    """A message with something of every shape."""
    return All(
        one_int32=-5,
        one_string="héllo",
        one_leaf=Leaf(id=1),
        one_all=All(many_leaf=[Leaf(label="deep")], many_int32=[7]),
        many_float=[0.5, 1.5],
        many_int32=[1, 300],
        many_string=["a", "b"],
        many_leaf=[Leaf(id=2), Leaf()],
        loose_color=[Color.RED, Color(9)],
        maybe_int32=0,
        map_string_string={"z": "1", "a": "2"},
        map_int32_leaf={3: Leaf(id=3)},
        pick_leaf=Leaf(id=4),
    )


def read_all(message):
    """Read every field at every depth, and return the message."""
    for name in message._declaration.fields:
        value = getattr(message, name)
        if isinstance(value, dict):
            value = list(value.values())
        for item in value if isinstance(value, list) else [value]:
            if hasattr(item, "_declaration"):
                read_all(item)
    return message


# A message that was built and one that was decoded are stored differently.
ORIGINS = {
    "built": lambda message: message,
    "decoded": lambda message: type(message).decode(message.encode(partial=True)),
}
