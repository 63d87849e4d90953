"""Random wire bytes for a message type: valid, but as untidy as the format allows."""

import struct

from google.protobuf.descriptor import FieldDescriptor as F

_WIRE_TYPES = {
    **dict.fromkeys((F.TYPE_DOUBLE, F.TYPE_FIXED64, F.TYPE_SFIXED64), 1),
    **dict.fromkeys((F.TYPE_FLOAT, F.TYPE_FIXED32, F.TYPE_SFIXED32), 5),
    **dict.fromkeys((F.TYPE_STRING, F.TYPE_BYTES, F.TYPE_MESSAGE), 2),
    F.TYPE_GROUP: 3,
}
_EDGES = [0, 0, 1, 1, 2, 3, 127, 128, 70000, 2**31 - 1, 2**31, 2**32 - 1, 2**32]
_EDGES += [2**63 - 1, 2**63, 2**64 - 2**31, 2**64 - 1]
_REALS = [0.0, -0.0, 1.5, 0.1, 1e-7, 1e16, float("inf"), float("nan")]
_TEXTS = [
    "",
    "a",
    "b",
    "key",
    'q"\\\n\0',
    "é",
    "日本語",
    "🙂",
    "x" * 33,
    "y" * 130 + "é",
]
_HELD = ["known.All", "open.All"] * 2
_HELD += [f"google.protobuf.{name}" for name in ("Any", "Duration", "Empty", "Value")]


class Writer:
    """`mess` is the chance of each liberty: padding, reordering, repeating, strangers."""

    def __init__(self, rng, mess, strangers_in_entries=True):
        self.rng = rng
        self.mess = mess
        self.strangers_in_entries = strangers_in_entries

    def messy(self):
        return self.rng.random() < self.mess

    def varint(self, value, longest=10):
        out = bytearray()
        while value >= 0x80 or (
            len(out) < longest - 1 and self.messy() and self.messy()
        ):
            out.append(value & 0x7F | 0x80)
            value >>= 7
        return bytes(out) + bytes([value])

    def record(self, number, wire_type, value):
        tag = self.varint(number << 3 | wire_type, 5)
        if wire_type == 2:
            return tag + self.varint(len(value), 5) + value
        return (
            tag + value + (self.varint(number << 3 | 4, 5) if wire_type == 3 else b"")
        )

    def number(self, field):
        rng = self.rng
        value = (
            rng.choice(_EDGES)
            if rng.random() < 0.7
            else rng.getrandbits(rng.randint(1, 64))
        )
        if self.messy():
            return value
        if field.enum_type:
            return rng.choice(field.enum_type.values).number % 2**64
        if field.type == F.TYPE_INT32:
            return (value % 2**32 - 2**31) % 2**64 if value >= 2**31 else value
        limits = {F.TYPE_BOOL: 2, F.TYPE_UINT32: 2**32, F.TYPE_SINT32: 2**32}
        return value % limits.get(field.type, 2**64)

    def value(self, field, depth):
        rng, wire_type = self.rng, _WIRE_TYPES.get(field.type, 0)
        if field.message_type:
            return self.message(field.message_type, depth - 1)
        if wire_type == 2:
            return rng.choice(_TEXTS).encode()
        if wire_type == 0:
            return self.varint(self.number(field))
        if rng.random() < 0.5:
            return rng.randbytes(8 if wire_type == 1 else 4)
        return struct.pack("<d" if wire_type == 1 else "<f", rng.choice(_REALS))

    def field(self, field, depth):
        wire_type = _WIRE_TYPES.get(field.type, 0)
        count = self.rng.randint(0, 4) if field.is_repeated else 1 + self.messy()
        values = [self.value(field, depth) for _ in range(count)]
        packable = field.is_repeated and wire_type not in (2, 3)
        if packable and field.is_packed != self.messy():
            return [self.record(field.number, 2, b"".join(values))]
        return [self.record(field.number, wire_type, value) for value in values]

    def stranger(self, numbers):
        wire_type, value = self.rng.choice(
            [(0, b"\x07"), (1, bytes(8)), (2, b""), (3, b"\x08\x01"), (5, b"abcd")]
        )
        return self.record(self.rng.choice([*numbers[:2], 900, 901]), wire_type, value)

    def message(self, descriptor, depth=4):
        rng = self.rng
        if descriptor.full_name.startswith("google.") and rng.random() < 0.9:
            if (data := self.well_known(descriptor, depth)) is not None:
                return data
        is_entry = descriptor.GetOptions().map_entry
        fields = [
            *descriptor.fields,
            # Their own order changes from run to run.
            *sorted(
                descriptor.file.pool.FindAllExtensions(descriptor),
                key=lambda field: field.number,
            ),
        ]
        if is_entry:
            fields = [field for field in fields if not self.messy()]
        else:
            children = [field for field in fields if field.message_type and depth > 0]
            fields = [field for field in fields if not field.message_type]
            fields = rng.sample(fields, rng.randint(0, min(len(fields), 5)))
            fields += rng.sample(children, rng.randint(0, min(len(children), 3)))
        fields.sort(key=lambda field: (field.is_extension, field.number))
        records = [record for field in fields for record in self.field(field, depth)]
        if descriptor.GetOptions().message_set_wire_format:
            records = [self.set_item(field, depth) for field in fields]
        elif self.messy() and (self.strangers_in_entries or not is_entry):
            records.append(self.stranger([field.number for field in fields]))
        if self.messy():
            rng.shuffle(records)
        return b"".join(records)

    def well_known(self, descriptor, depth):
        """Content that has a JSON form, which chance alone would seldom give."""
        rng = self.rng
        if descriptor.name == "Any":
            held = descriptor.file.pool.FindMessageTypeByName(rng.choice(_HELD))
            url = f"{rng.choice(['type.googleapis.com', 'a/b'])}/{held.full_name}"
            value = self.message(held, depth - 1)
            return self.record(1, 2, url.encode()) + self.record(2, 2, value)
        if descriptor.name == "FieldMask":
            paths = rng.choices([b"a", b"b_c.d1", b"e.*", b"_f"], k=rng.randrange(3))
            return b"".join(self.record(1, 2, path) for path in paths)
        if descriptor.name in ("Timestamp", "Duration"):
            parts = rng.getrandbits(rng.choice([1, 36])), rng.choice([0, 1, 5 * 10**8])
            return b"".join(
                self.record(n, 0, self.varint(parts[n - 1])) for n in (1, 2)
            )
        return None

    def set_item(self, field, depth):
        parts = [
            self.record(2, 0, self.varint(field.number)),
            self.record(3, 2, self.value(field, depth)),
        ]
        return self.record(1, 3, b"".join(parts[:: -1 if self.messy() else 1]))


def damaged(rng, data, alphabet=bytes(range(256))):
    """The data cut short, or with a byte changed, added or taken out."""
    at = rng.randint(0, len(data))
    byte = bytes([rng.choice(alphabet)])
    return data[:at] + rng.choice(
        [b"", byte + data[at + 1 :], byte + data[at:], data[at + 1 :]]
    )
