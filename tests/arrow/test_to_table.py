import importlib
import random

import pyarrow as pa
import pytest
from google.protobuf import descriptor_pool, message_factory
from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protosmith import DecodeError, arrow

from ..differential.inputs import Writer, damaged
from ..safety.processes import measures_the_process
from ..support import CASES, SCHEMAS, both, descriptor_set, ours, payloads
from .samples import expected_row, rows_of, trip_class, trip_classes, trips

CORE = SCHEMAS / "core"
KNOWN = SCHEMAS / "differential"
TIMES = ["time.seconds", "time.nanos", "duration.seconds", "duration.nanos"]
KNOWN_FIELDS = "any mask struct value list empty float long bytes flag words".split()
CHOICES = [
    (CORE, "three.All", None),
    (CORE, "two.All", None),
    (CORE, "modern.All", None),
    (CORE, "three.All", ["pick_leaf.id", "one_all.pick_string", "map_int32_leaf.id"]),
    (CORE, "two.All", ["pick_int32", "part.all.pick.id", "row", "many_all.one_color"]),
    (KNOWN, "known.All", [*KNOWN_FIELDS, *TIMES, "values", "nulls", "null"]),
]


def _but_for_nulls(field):
    return str(field).replace(" not null", "")


def test_it_agrees_with_ptars():
    import ptars

    (Trip, google), records = trip_classes(), trips(60)
    descriptor = google.DESCRIPTOR
    handler = ptars.HandlerPool([descriptor.file]).get_for_message(descriptor)
    theirs = pa.table(handler.list_to_record_batch(records))
    table = arrow.to_table(records, Trip)
    assert list(map(_but_for_nulls, table.schema)) == [
        *map(_but_for_nulls, theirs.schema)
    ]
    assert rows_of(table) == rows_of(theirs)
    assert list(arrow.from_table(theirs, Trip)) == [*map(Trip.decode, records)]


@pytest.mark.slow
def test_it_agrees_with_protarrow():
    import protarrow

    # It knows the well-known types only in the default pool.
    own = trip_classes()[1].DESCRIPTOR.file
    for each in own.dependencies:
        importlib.import_module(
            each.name.removesuffix(".proto").replace("/", ".") + "_pb2"
        )
    file = descriptor_pool.Default().AddSerializedFile(own.serialized_pb)
    classes = message_factory.GetMessageClassesForFiles([file.name], file.pool)
    google = classes["trips.Trip"]
    Trip, records = trip_class(), trips(200)
    messages = [*map(google.FromString, records)]
    table = arrow.to_table(records, Trip)
    assert rows_of(table) == rows_of(protarrow.messages_to_table(messages, google))
    assert protarrow.table_to_messages(table, google) == messages


@pytest.mark.parametrize("count", [12, pytest.param(250, marks=pytest.mark.slow)])
@pytest.mark.parametrize("mess", [0, 0.15])
@pytest.mark.parametrize("root, name, fields", CHOICES)
def test_a_table_holds_what_google_decodes(root, name, fields, mess, count):
    cls, google = both(root, name)
    writer = Writer(random.Random(count), mess, strangers_in_entries=False)
    records = [writer.message(google.DESCRIPTOR, 3) for _ in range(count)]
    table = arrow.to_table(records, cls, fields=fields)
    expected = [expected_row(google.FromString(r), table.schema) for r in records]
    assert rows_of(table) == expected
    # One untidy record sends its whole batch the slow way, and would hide the others.
    for record, row in zip(records[: count // 3], expected):
        assert rows_of(arrow.to_table([record], cls, fields=fields)) == [row]
    back = arrow.to_table(arrow.from_table(table, cls), cls, fields=fields)
    assert rows_of(back) == expected


@pytest.mark.parametrize("count", [25, pytest.param(600, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", ["three.All", "two.All"])
def test_damage_is_what_decode_makes_of_it(name, count):
    cls, google = both(CORE, name)
    rng = random.Random(count)
    for _ in range(count):
        data = damaged(rng, Writer(rng, 0.05).message(google.DESCRIPTOR, 2))
        try:
            message = cls.decode(data)
        except DecodeError as error:
            with pytest.raises(DecodeError, match="in row 1") as caught:
                arrow.to_table([b"", data], cls)
            assert (caught.value.path, caught.value.offset) == (
                error.path,
                error.offset,
            )
            continue
        assert outcome([data], cls) == outcome([message], cls)


def outcome(records, cls):
    try:
        return rows_of(arrow.to_table(records, cls))
    except DecodeError as error:
        return str(error)


def test_every_kind_of_record_gives_the_same_table():
    Trip, records = trip_class(), trips(9)
    column, messages = pa.array(records), [*map(Trip.decode, records)]
    expected = arrow.to_table(records, Trip)
    for same in (
        messages,
        iter(records),
        [*records[:3], *map(bytearray, records[3:6]), *map(memoryview, records[6:])],
        column,
        column.cast(pa.large_binary()),
        column.cast(pa.binary_view()),
        column.dictionary_encode(),
        pa.array([b"\xff", *records])[1:],
        pa.chunked_array([column[:4], column[:0], column[4:]]),
    ):
        assert arrow.to_table(same, Trip) == expected


def test_views_are_records():
    from generated.tensorflow.core.framework.versions_pb import VersionDef
    from generated.tensorflow.core.framework.versions_view import VersionDefView

    table = arrow.to_table([VersionDefView(VersionDef(producer=3))], VersionDef)
    assert table["producer"].to_pylist() == [3]


def test_no_rows_and_no_columns():
    Trip = trip_class()
    assert arrow.to_table([], Trip) == arrow.schema(Trip).empty_table()
    assert arrow.to_table(trips(3), Trip, fields=[]).shape == (3, 0)
    Empty = ours(CORE).message("three.Empty")
    assert list(arrow.from_table(arrow.to_table([b""], Empty), Empty)) == [Empty()]


@pytest.mark.parametrize(
    "records, error, text",
    [
        ([b"", "text"], TypeError, "expected Trip, got str, in row 1"),
        (b"\x08\x01", TypeError, "put one in a list"),
        (pa.array([b"", None]), DecodeError, "row 1 is null"),
        (pa.array(["a"]), TypeError, "expected a binary column"),
        (pa.chunked_array([[b""], [b"\x08"]]), DecodeError, "in row 1"),
    ],
)
def test_what_is_no_record_is_refused(records, error, text):
    with pytest.raises(error, match=text):
        arrow.to_table(records, trip_class())


def test_fields_come_in_their_order_and_reach_through_lists_and_maps():
    fields = ["stops.name", "id", "marks.latitude", "stops.latitude"]
    schema = arrow.schema(trip_class(), fields=fields)
    assert schema.names == ["stops", "id", "marks"]
    assert [f.name for f in schema.field("stops").type.value_type] == [
        "name",
        "latitude",
    ]
    assert [f.name for f in schema.field("marks").type.item_type] == ["latitude"]


@pytest.mark.parametrize(
    "fields, error, text",
    [
        (
            ["pickup.nam"],
            KeyError,
            "trips.Place has no field 'nam'; did you mean 'name'",
        ),
        (["id.x"], KeyError, "Trip.id is not a message"),
        ("id", TypeError, r"pass \['id'\]"),
        ([1], TypeError, "a field's path"),
    ],
)
def test_wrong_fields_are_refused(fields, error, text):
    with pytest.raises(error, match=text):
        arrow.schema(trip_class(), fields=fields)


def test_what_fields_leaves_out_is_not_checked():
    bad_company, bad_pickup = b"\x12\x01\xff", b"\x5a\x01\x08"
    data = b"\x08\x07" + bad_company + bad_pickup
    table = arrow.to_table([data], trip_class(), fields=["id"])
    assert table.to_pylist() == [{"id": 7}]
    with pytest.raises(DecodeError, match="Trip.company"):
        arrow.to_table([data], trip_class(), fields=["company"])


def test_recursion_and_empty_types_are_wire_bytes_until_a_path_opens_them():
    All = ours(KNOWN).message("known.All")
    schema = arrow.schema(All)
    assert schema.field("next").type == schema.field("empty").type == pa.binary()
    message = All(next=All(next=All(accented="é")))
    table = arrow.to_table([message], All, fields=["next.next.accented"])
    assert table.to_pylist() == [{"next": {"next": {"accented": "é"}}}]


@pytest.mark.parametrize(
    "field, value",
    [
        ("start", {"seconds": -62135596800}),
        ("start", {"seconds": 9223372036, "nanos": 854775808}),
        ("start", {"nanos": -1}),
        ("length", {"seconds": 315576000000}),
        ("length", {"seconds": 1, "nanos": -1}),
    ],
)
def test_a_time_that_arrow_cannot_hold_is_an_error_with_a_way_out(field, value):
    Trip, google = trip_classes()
    records = [b"", google(**{field: value}).SerializeToString()]
    with pytest.raises(DecodeError, match=f"Trip.{field}: .*fields=.*in row 1"):
        arrow.to_table(records, Trip)
    table = arrow.to_table(records, Trip, fields=[field, f"{field}.seconds"])
    assert table[field][1].as_py() == {"seconds": 0, "nanos": 0} | value


def test_the_last_times_that_arrow_holds():
    Trip, google = trip_classes()
    ends = [divmod(total, 10**9) for total in (-(2**63), 2**63 - 1)]
    data = google(
        pings=[{"seconds": s, "nanos": n} for s, n in ends]
    ).SerializeToString()
    assert rows_of(arrow.to_table([data], Trip))[0]["pings"] == [-(2**63), 2**63 - 1]


def test_text_that_is_not_utf8_is_an_error_even_where_the_schema_allows_it():
    All = ours(CORE).message("two.All")
    halves = [b"\x72\x01\xc3", b"\x72\x01\xa9"]
    with pytest.raises(DecodeError, match="All.one_string: is not valid UTF-8.* row 0"):
        arrow.to_table(halves, All)


def test_depth_is_limited():
    All = ours(CORE).message("three.All")
    data = All(one_all=All(one_all=All(one_all=All()))).encode()
    assert arrow.to_table([data], All, max_depth=3).num_rows == 1
    with pytest.raises(DecodeError, match="deep"):
        arrow.to_table([data], All, max_depth=2)


def is_small(parameter):
    """The oracle is slow, and so is loading a large schema."""
    (entry,) = parameter.values
    large = "envoy", "googleapis", "temporal"
    return not entry or (entry["bytes"] < 30_000 and entry["schema"] not in large)


def type_names(scope, messages):
    for message in messages:
        if not message.options.map_entry:
            yield (name := f"{scope}.{message.name}".lstrip("."))
            yield from type_names(name, message.nested_type)


def check_every_type(root):
    files = FileDescriptorSet.FromString(descriptor_set(root).read_bytes()).file
    names = (n for file in files for n in type_names(file.package, file.message_type))
    for cls in map(ours(root).message, names):
        # Arrow's own files take only so much nesting.
        schema = arrow.schema(cls)
        assert pa.ipc.read_schema(schema.serialize()) == schema
        arrow.to_table([b""], cls).validate(full=True)


@pytest.mark.slow
@pytest.mark.once
def test_every_awkward_schema_has_a_table():
    for case in sorted(CASES.iterdir()):
        check_every_type(case / "proto")


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize("name", ["cel", "onnx", "opentelemetry", "tensorflow"])
def test_real_schemas_have_tables(corpus, name):
    check_every_type(corpus / "schemas" / name)


@pytest.mark.slow
@pytest.mark.parametrize("entry", [*filter(is_small, payloads("binary"))])
def test_real_payloads(corpus, entry):
    data = (corpus / entry["path"]).read_bytes()
    cls, google = both(corpus / "schemas" / entry["schema"], entry["type"])
    table = arrow.to_table([data], cls)
    expected = [expected_row(google.FromString(data), table.schema)]
    assert rows_of(table) == expected
    assert rows_of(arrow.to_table(arrow.from_table(table, cls), cls)) == expected


@pytest.mark.slow
@measures_the_process
def test_a_column_past_2_gib():
    Trip = trip_class()
    record = Trip(receipt=bytes(range(256)) * (1 << 16)).encode()
    column = arrow.to_table([record] * 130, Trip, fields=["receipt"])["receipt"]
    assert column.nbytes > 2**31 and len(column) == 130
    assert column[129].as_py() == Trip.decode(record).receipt
