"""Trips for tables, and what any table should hold, worked out from Google's messages."""

import json
import random
import struct
from functools import partial

import pyarrow as pa

from protosmith import arrow

from ..cli.helpers import run
from ..support import SCHEMAS, both, descriptor_set, ours

TABLES = SCHEMAS / "tables"


def trip_classes():
    return both(TABLES, "trips.Trip")


def trip_class():
    return ours(TABLES).message("trips.Trip")


def visit_class():
    return ours(TABLES).message("visits.Visit")


def visits_in(table, **options):
    """The rows of any tool's table, as the JSON of their messages."""
    found = arrow.from_table(table, visit_class(), **options)
    return [visit.to_dict(json=True) for visit in found]


def converted(*arguments):
    """The same from `convert`, or the text of its error."""
    schema = "--schema", descriptor_set(TABLES), "--type", "visits.Visit"
    result = run("convert", *arguments, *schema, "--to", "jsonl")
    if result.exit_code:
        return result.stderr
    return [*map(json.loads, result.stdout.splitlines())]


def trips(count, seed=0):
    """Times are in whole microseconds, which every tool keeps."""
    rng, cls = random.Random(seed), trip_classes()[1]

    def place():
        return {"latitude": rng.random(), "name": rng.choice(["", "Loop", "Zürich"])}

    def time():
        return {
            "seconds": rng.randint(-(2**31), 2**32),
            "nanos": rng.randrange(9) * 1000,
        }

    def some(make):
        return [make() for _ in range(rng.randrange(4))]

    def trip(number):
        payers = [("account", ""), ("voucher", 7), ("office", place())]
        fields = {
            "company": rng.choice(["Flash", "Sun", "日本"]),
            "fare": rng.randrange(400) / 4,
            "payment": rng.randrange(3),
            "seats": rng.randrange(3),
            "shared": True,
            "receipt": rng.randbytes(3),
            "meter": rng.getrandbits(64),
            "climb": rng.randint(-99, 99),
            "zone": rng.getrandbits(32),
            "pickup": place(),
            "stops": some(place),
            "notes": some(lambda: "n" * rng.randrange(50)),
            "tolls": some(lambda: rng.randint(-5, 500)),
            "extras": {rng.choice("ab"): rng.randint(-9, 9)},
            "marks": {rng.randrange(9): place()},
            "start": time(),
            "length": {"seconds": rng.randrange(9999), "nanos": 5000},
            "tip": {"value": rng.randrange(2)},
            "driver": {"value": rng.choice(["", "Ann"])},
            "detail": {"type_url": "t/trips.Place", "value": b"\x1a\x01a"},
            "pings": some(time),
            **dict([rng.choice(payers)]),
        }
        return cls(id=number, **{k: v for k, v in fields.items() if rng.random() < 0.7})

    return [trip(number).SerializeToString() for number in range(count)]


def rows_of(table):
    """With times as nanoseconds, maps as dicts, and floats as their bits."""
    table.validate(full=True)
    return [
        _held(row) for batch in table.to_batches() for row in batch.to_struct_array()
    ]


def _held(scalar):
    if not scalar.is_valid:
        return None
    if isinstance(scalar, pa.MapScalar):
        return {_held(entry[0]): _held(entry[1]) for entry in scalar.values}
    if isinstance(scalar, pa.ListScalar):
        return [_held(item) for item in scalar.values]
    if isinstance(scalar, pa.StructScalar):
        return {name: _held(value) for name, value in scalar.items()}
    return _plain(scalar.value if pa.types.is_temporal(scalar.type) else scalar.as_py())


def _plain(value):
    if not isinstance(value, float):
        return value
    return "nan" if value != value else struct.pack("<d", value)


class _Wire:
    """Equal to any bytes of the same message."""

    def __init__(self, message):
        self.message = message

    def __eq__(self, data):
        return self.message == type(self.message).FromString(data)


def expected_row(message, members):
    """`members` is a schema or a struct type, and says which messages are wire bytes."""
    return {m.name: _expected(message, m.name, m.type) for m in members}


def _expected(message, name, held):
    if name.startswith("["):
        field = message.DESCRIPTOR.file.pool.FindExtensionByName(name[1:-1])
        value, has = message.Extensions[field], partial(message.HasExtension, field)
    else:
        field = message.DESCRIPTOR.fields_by_name[name]
        value, has = getattr(message, name), partial(message.HasField, name)
    if field.message_type and field.message_type.GetOptions().map_entry:
        return {key: _one(value[key], held.item_type) for key in value}
    if field.is_repeated:
        return [_one(item, held.value_type) for item in value]
    is_absent = field.has_presence and not has()
    return None if is_absent else _one(value, held)


def _one(value, held):
    if not hasattr(value, "DESCRIPTOR"):
        return _plain(value)
    if pa.types.is_struct(held):
        return expected_row(value, held)
    if pa.types.is_temporal(held):
        return value.seconds * 10**9 + value.nanos
    is_wrapper = value.DESCRIPTOR.file.name == "google/protobuf/wrappers.proto"
    return _plain(value.value) if is_wrapper else _Wire(value)
