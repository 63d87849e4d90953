"""The native way from columns to wire bytes, beside the Python way and Google's bytes."""

import datetime
import random
import struct
from unittest import mock

import pyarrow as pa
import pytest

import protosmith
from protosmith import DecodeError, arrow
from protosmith._arrow import records_of, tables, wire_plans
from protosmith._arrow.members import Members
from protosmith._core import table_of

from ..differential.checks import contents, outcome
from ..differential.engines import TYPES, google, native_class
from ..differential.inputs import Writer
from .samples import trip_class, trip_classes, trips, visit_class
from .variants import varied

native_only = pytest.mark.skipif(
    protosmith.ENGINE != "native", reason="is about the native engine"
)


def natively(batch, cls):
    columns = dict(zip(batch.schema.names, batch.columns))
    return wire_plans.native_rows(
        table_of(cls), columns, Members(cls, None), False, decodes=False
    )


def seen(batch, cls, **options):
    messages = outcome(lambda: list(arrow.from_table(batch, cls, **options)))
    return contents(messages), outcome(records_of, batch, cls)


def check(batch, cls, **options):
    """Gives whether the engine took the batch."""
    with mock.patch.object(tables, "native_rows", return_value=None):
        expected = seen(batch, cls, **options)
    assert seen(batch, cls, **options) == expected
    return natively(batch, cls) is not None


def test_the_records_are_googles():
    records, theirs = trips(60), trip_classes()[1]
    (batch,) = arrow.to_table(records, trip_class()).to_batches()
    assert [*map(theirs.FromString, records_of(batch[7:], trip_class()))] == [
        *map(theirs.FromString, records[7:])
    ]


def test_an_error_counts_rows_from_the_first():
    with pytest.raises(DecodeError, match="seats.*in row 11"):
        records_of(pa.record_batch({"seats": [1, 2**40]}), trip_class(), 10)


@native_only
@pytest.mark.parametrize("names", [False, True])
def test_other_types_of_column_are_taken(names):
    rng = random.Random(0)
    table = arrow.to_table(trips(20), trip_class(), enum_names=names)
    batches = [varied(rng, table, 0)[rng.randrange(9) :] for _ in range(15)]
    assert all([check(batch, trip_class()) for batch in batches])


@native_only
@pytest.mark.slow
@pytest.mark.parametrize("name", TYPES)
def test_every_kind_is_as_in_python(name):
    rng, cls, taken = random.Random(0), native_class(name), []
    for _ in range(25):
        made = (Writer(rng, 0).message(google(name).DESCRIPTOR, 2) for _ in range(4))
        table = outcome(arrow.to_table, made, cls, enum_names=rng.random() < 0.3)
        if isinstance(table, pa.Table):
            batch = varied(rng, table, rng.choice([0, 0.01, 0.1]))
            taken.append(check(batch, cls, ignore_unknown=rng.random() < 0.3))
    assert any(taken)


def _pairs(*keys):
    return pa.array([[(key, 1) for key in keys]], pa.map_(pa.string(), pa.int8()))


def _of_views(*values):
    places = list(reversed(range(len(values))))
    return pa.DictionaryArray.from_arrays(places, pa.array(values, pa.binary_view()))


def test_a_dictionary_of_binary_views():
    table = pa.table({"company": _of_views(b"a", b"b")})
    assert [m.company for m in arrow.from_table(table, trip_class())] == ["b", "a"]


def _floats(*bits):
    return pa.array(bits, pa.uint32()).view(pa.float32())


@native_only
@pytest.mark.parametrize(
    ("columns", "is_taken"),
    [
        ({"fare": [0.1, -0.0, float("inf"), float("nan"), 1e-60, None]}, True),
        ({"fare": _floats(0x7F800001, 0xFFC00123, 1)}, True),
        ({"fare": [2**24 + 1]}, True),
        ({"fare": [1e39]}, False),
        ({"id": [2.0**53 - 1, -0.0]}, True),
        ({"id": [2.0**53]}, False),
        ({"id": [1.0, float("nan")]}, False),
        ({"id": [0.5]}, False),
        ({"zone": [-1]}, False),
        ({"company": [b"\xff"]}, False),
        ({"company": pa.array([b"ab"], pa.binary(2))}, True),
        ({"company": _of_views(b"a", b"", None)}, True),
        ({"payment": ["PAYMENT_CARD", None, "7"]}, True),
        ({"payment": ["CHEQUE"]}, False),
        ({"account": ["", None], "voucher": [None, 0]}, True),
        ({"account": [""], "voucher": [0]}, False),
        ({"tolls": pa.array([[1, 2], None, [3, 4]], pa.list_(pa.int8(), 2))[1:]}, True),
        ({"tolls": [[], None]}, True),
        ({"tolls": [[None]]}, False),
        ({"tolls": [[1, None]]}, False),
        ({"extras": _pairs(*map(str, range(500)))}, True),
        ({"extras": _pairs(*map(str, range(500)), "7")}, False),
        ({"extras": pa.concat_arrays([*map(_pairs, "abc")])[1:]}, True),
        ({"shared": pa.array([False] * 9 + [True])[3:], "id": [0] * 6 + [2**56]}, True),
        ({"shared": pa.array([True, False, False])[1:], "company": ["", "a"]}, True),
        ({"seats": [0, 0], "tolls": [[0], [0]], "notes": [[""], []]}, True),
        ({"tip": [0, None, 3]}, True),
        ({"start": pa.array([-1, 0, -(2**63)], pa.timestamp("ns"))}, True),
        ({"start": pa.array([-62135596800, 253402300799], pa.timestamp("s"))}, True),
        ({"start": pa.array([-62135596800001], pa.timestamp("ms"))}, False),
        ({"start": pa.array([253402300800], pa.timestamp("s"))}, False),
        ({"length": pa.array([-1500, 315576000000999], pa.duration("ms"))}, True),
        ({"length": pa.array([-315576000001], pa.duration("s"))}, False),
        ({"pickup": [b"\x1a\x01a\x1a\x01b", b""]}, True),
        ({"pickup": [b"\x1a\x05a"]}, False),
        ({"id": pa.RunEndEncodedArray.from_arrays([2, 5], [7, None])[1:]}, True),
    ],
)
def test_the_edges_of_what_is_taken(columns, is_taken):
    assert check(pa.record_batch(columns), trip_class()) == is_taken


@native_only
def test_dates():
    fields = table_of(visit_class()).fields
    name = next(f.name for f in fields if f.cls and f.cls.__name__ == "Date")
    days = pa.array([datetime.date.min, None, datetime.date.max])
    assert check(pa.record_batch({name: days}), visit_class())
    beyond = pa.array([2_932_897], pa.date32())
    assert not check(pa.record_batch({name: beyond}), visit_class())


@native_only
@pytest.mark.parametrize("code", ["i", "q"])
@pytest.mark.parametrize("bounds", [(0, 2**30, 3), (0, -5, 3), (2, 1, 3), (0, 1, 99)])
@pytest.mark.parametrize("name", ["company", "tolls"])
def test_offsets_are_not_trusted(name, bounds, code):
    memory = bytearray(struct.pack(f"3{code}", 0, 1, 3))
    buffers, children = [None, pa.py_buffer(memory)], None
    if name == "company":
        held = pa.string() if code == "i" else pa.large_string()
        buffers.append(pa.py_buffer(b"abc"))
    else:
        held = (pa.list_ if code == "i" else pa.large_list)(pa.int32())
        children = [pa.array([1, 2, 3], pa.int32())]
    array = pa.Array.from_buffers(held, 2, buffers, children=children)
    batch = pa.record_batch({name: array})
    assert len(natively(batch, trip_class())) == 2
    struct.pack_into(f"3{code}", memory, 0, *bounds)
    assert natively(batch, trip_class()) is None
