"""docs/migrating.md has a row for all that Google's classes offer, and its rows are true."""

import inspect
import io
import json
import re
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, timedelta

import pytest
from google.protobuf import json_format, proto, struct_pb2, text_format, unknown_fields
from google.protobuf.internal import containers, enum_type_wrapper, well_known_types
from google.protobuf.message import Message as GoogleMessage

import protosmith
from protosmith import reflect, wkt
from protosmith.pb2 import to_pb2

from ..messages.schemas import CORE, REGISTRY, Two
from ..support import ROOT, google_class, google_pool
from .orders import ORDERS, order_pb2, our, ours

pytestmark = pytest.mark.once

PAGE = (ROOT / "docs" / "migrating.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^### (.*)\n((?:(?!##).*\n)*)", PAGE, re.MULTILINE))
CODE = re.compile("`([^`]+)`")


def rows(section):
    lines = SECTIONS[section].splitlines()
    return [line[1:-1].split("|") for line in lines if line.startswith("| `")]


def public(*owners):
    return {name for owner in owners for name in dir(owner) if name[0] != "_"}


def offered_by(module):
    """A module's own functions and classes, and the functions' options."""
    for name in public(module):
        value = getattr(module, name)
        if getattr(value, "__module__", None) == module.__name__:
            yield name
            if inspect.isfunction(value) and not re.match("Parse[BEFI]", name):
                parameters = inspect.signature(value).parameters.values()
                yield from (p.name for p in parameters if p.default is not p.empty)


def well_known(*names):
    return public(*(getattr(well_known_types, name) for name in names))


OFFERED = {
    "Messages": public(GoogleMessage, struct_pb2.Value()) - public(wkt.Value),
    "Lists and maps": public(
        struct_pb2.ListValue().values,
        struct_pb2.Struct().fields,
        containers.RepeatedScalarFieldContainer,
        containers.RepeatedCompositeFieldContainer,
        containers.ScalarMap,
        containers.MessageMap,
    ),
    "Enums": public(enum_type_wrapper.EnumTypeWrapper),
    "Timestamp and Duration": well_known("Timestamp", "Duration"),
    "Any": well_known("Any"),
    "Struct and ListValue": well_known("Struct", "ListValue"),
    "FieldMask": well_known("FieldMask"),
    "json_format": set(offered_by(json_format)),
    "text_format": set(offered_by(text_format)),
}


@pytest.mark.parametrize("section", OFFERED)
def test_every_public_name_of_googles_has_a_row(section):
    code = [span for row in rows(section) for span in CODE.findall(row[0] + row[2])]
    assert OFFERED[section] - set(re.findall(r"\w+", " ".join(code))) == set()


def pairs_of_code():
    """Google's code and ours, from the rows that have nothing else in those cells."""
    for section in OFFERED:
        for theirs, mine, _ in rows(section):
            if not CODE.sub("", theirs + mine).strip(", ") and "=`" not in theirs:
                yield from zip(CODE.findall(theirs), CODE.findall(mine), strict=True)


def our_messages(is_filled):
    Order, Line = our("Order"), our("Line")
    other = Order(id="b", lines=[{"sku": "b"}], totals={"net": {"minor_units": 5}})
    other.address, other.card = {"city": "Rome"}, {}
    full = Order(id="a", state="OPEN", lines=[{}], voucher="v", notes={"n": 1.5})
    full.address, full.labels = {"street": "Via"}, {"k": "v"}
    return {
        "m": full if is_filled else Order(),
        "other": other,
        "line": Line(sku="c"),
        "address": Order.Address(city="Bern"),
        "base": Two.from_dict({"[two.count]": 3} if is_filled else {}),
        "stamp": wkt.Timestamp(seconds=5 if is_filled else -5, nanos=123_456_000),
        "span": wkt.Duration.from_nanoseconds(1_234_567_000 * (1 if is_filled else -1)),
        "packed": wkt.Any.pack(other),
        "struct": wkt.Struct.from_python({"k": [1.5]}),
        "values": wkt.ListValue.from_python([None, "a"]),
        "mask": wkt.FieldMask(paths=["id", "lines", "address"]),
        "left": wkt.FieldMask(paths=["address.city", "id", "address"]),
        "right": wkt.FieldMask(paths=["address.street", "state"]),
    }


def plain_values():
    return {
        "UTC": UTC,
        "moment": datetime(2024, 5, 17, tzinfo=UTC),
        "naive": datetime(2024, 5, 17),
        "delta": timedelta(seconds=-1.5),
        "n": -1234567,
        "data": our("Order")(id="c", lines=[{}]).encode(),
        "json_text": '{"id": "c"}',
        "text": 'id: "c" lines {}',
        "lines": ['id: "c"', "lines {}"],
        "file": io.BytesIO(),
        "out": io.StringIO(),
    }


def our_names():
    names = {"M": our("Order"), "Line": our("Line"), "Money": our("Money")}
    names |= {"State": ours(ORDERS).enum("orders.State"), "reflect": reflect}
    types = {name: getattr(wkt, name) for name in wkt.__all__}
    return types | names | {"json": json, "ext": REGISTRY.extension("two.count")}


def googles_names():
    names = {"M": order_pb2().Order, "State": order_pb2().State, "proto": proto}
    names |= {"json_format": json_format, "text_format": text_format}
    names |= {"ext": google_pool(CORE).FindExtensionByName("two.count")}
    modules = vars(json_format) | vars(text_format) | vars(unknown_fields)
    return modules | names | {"order_pb2": order_pb2()}


def as_googles(message):
    name = reflect.descriptor(message).full_name
    if name == "two.All":
        return to_pb2(message, google_class(CORE, name))
    descriptor = order_pb2().DESCRIPTOR.pool.FindMessageTypeByName(name)
    return to_pb2(message, descriptor._concrete_class)


def comparable(value):
    if isinstance(value, protosmith.Message):
        return as_googles(value)
    if isinstance(value, io.IOBase):
        return value.getvalue()
    if isinstance(value, Mapping):
        return {key: comparable(each) for key, each in value.items()}
    if isinstance(value, (str, bytes, GoogleMessage)):
        return value
    return list(map(comparable, value)) if isinstance(value, Iterable) else value


def run(code, names, variables):
    """The code's value, or None for a statement, and the variables afterwards."""
    scope = names | variables
    try:
        compiled = compile(code, "row", "eval")
    except SyntaxError:
        compiled = compile(code, "row", "exec")
    value = eval(compiled, scope)
    return comparable(value), comparable({name: scope[name] for name in variables})


@pytest.mark.parametrize("theirs, mine", list(pairs_of_code()))
def test_both_sides_of_a_row_do_the_same(theirs, mine):
    for is_filled in False, True:
        messages = our_messages(is_filled)
        expected = run(theirs, googles_names(), comparable(messages) | plain_values())
        value, after = run(mine, our_names(), messages | plain_values())
        # Reading a missing key adds it to Google's map, as the row says.
        assert after == expected[1] or theirs == 'm.labels["new"]'
        # What only one side returns, such as a count of bytes written, is not compared.
        if None not in (value, expected[0]) or not is_changed(after, is_filled):
            assert value == expected[0] or re.search("validate|out.write", mine)


def is_changed(variables, is_filled):
    return variables != comparable(our_messages(is_filled) | plain_values())
