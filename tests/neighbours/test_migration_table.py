"""docs/migrating.md has a row for all that Google's classes offer, and its rows are true."""

import ast
import copy
import inspect
import io
import itertools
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
from protosmith.pb2 import from_pb2, to_pb2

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
    "Messages": public(GoogleMessage, struct_pb2.Value())
    - public(wkt.Value)
    - {"SetInParent"},
    "Fields that may be unset": {"SetInParent"},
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


# Orders with nothing set, with all that has presence set but empty, and with values.
ORDER_FIELDS = {
    "unset": {},
    "empty": {
        **{name: {} for name in ("placed_at", "hold", "notes", "address", "card")},
        "labels": {"k": ""},
        "totals": {"k": {}},
        "discount": -0.0,
    },
    "voucher": {
        "id": "é",
        "state": "OPEN",
        "lines": [{}],
        "labels": {"k": "v"},
        "notes": {"a": 1.5},
        "address": {"street": "Via"},
        "voucher": "v",
        "discount": 0.5,
    },
    "card": {
        "id": "b",
        "lines": [{"sku": "b"}],
        "totals": {"k": {"minor_units": 5}},
        "placed_at": {"seconds": 5},
        "hold": {"seconds": 6},
        "address": {"city": "Rome"},
        "card": {"last_digits": "7"},
    },
}
CASES = list(itertools.product(ORDER_FIELDS, repeat=2))


def our_messages(first, second):
    m, other = (our("Order")(**copy.deepcopy(ORDER_FIELDS[n])) for n in (first, second))
    sign = -1 if first == "card" else 1
    paths = ["id", "lines", "address.city", "card", "discount"]
    rest = {
        "line": our("Line")(sku="c"),
        "base": Two.from_dict({"[two.count]": 3}),
        "stamp": wkt.Timestamp(seconds=5 * sign, nanos=123_456_000),
        "span": wkt.Duration.from_nanoseconds(1_234_567_000 * sign),
        "packed": wkt.Any.pack(other),
        "struct": wkt.Struct.from_python({"k": [1.5]}),
        "values": wkt.ListValue.from_python([None, "a"]),
        "mask": wkt.FieldMask(paths=paths),
        "left": wkt.FieldMask(paths=["address.city", "id", "address"]),
        "right": wkt.FieldMask(paths=["address.street", "state"]),
    }
    if first == "empty":
        rest = {name: type(message)() for name, message in rest.items()}
    return {"m": m, "other": other} | rest


def plain_values():
    return {
        "UTC": UTC,
        "moment": datetime(2024, 5, 17, tzinfo=UTC),
        "naive": datetime(2024, 5, 17),
        "delta": timedelta(seconds=-1.5),
        "n": -1234567,
        "key": "k",
        "data": our("Order")(id="c", lines=[{}]).encode(),
        "json_text": '{"id": "c"}',
        "text": 'id: "" lines {} address { city: "c" }',
        "lines": ['id: "c"', "lines {}"],
        "file": io.BytesIO(),
        "out": io.StringIO(),
    }


def our_names():
    names = {"M": our("Order"), "Line": our("Line"), "Money": our("Money")}
    names |= {"State": ours(ORDERS).enum("orders.State"), "reflect": reflect}
    names |= {"Address": our("Order.Address"), "Card": our("Order.Card")}
    names |= {"to_pb2": to_pb2, "from_pb2": from_pb2}
    types = {name: getattr(wkt, name) for name in wkt.__all__}
    return types | names | {"json": json, "ext": REGISTRY.extension("two.count")}


def googles_names():
    names = {"M": order_pb2().Order, "State": order_pb2().State, "proto": proto}
    names |= {"json_format": json_format, "text_format": text_format, "copy": copy}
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
    """Plain data, read from a message's attributes so that encoding rounds nothing."""
    if isinstance(value, protosmith.Message):
        fields = reflect.all_fields(value).items()
        return {field.number: comparable(each) for field, each in fields}
    if isinstance(value, GoogleMessage):
        return {field.number: comparable(each) for field, each in value.ListFields()}
    if isinstance(value, io.IOBase):
        return comparable(value.getvalue())
    if isinstance(value, (str, bytes)):
        # Google's two text printers disagree with each other on these zeros.
        text = value if isinstance(value, str) else value.decode("latin-1")
        return type(value), text.replace('  value: ""\n', "").replace(
            ": -0\n", ": -0.0\n"
        )
    if isinstance(value, Mapping):
        return {key: comparable(each) for key, each in value.items()}
    if isinstance(value, float):
        return value.hex()
    if isinstance(value, Iterable):
        return list(map(comparable, value))
    return value


def parts(value):
    """The messages, lists and dicts that a value holds."""
    if isinstance(value, (protosmith.Message, list, dict)):
        yield value
        held = vars(value) if isinstance(value, protosmith.Message) else value
        for each in held.values() if isinstance(held, dict) else held:
            yield from parts(each)


def run(code, names, variables):
    """The code's value, or None for a statement, and the variables afterwards."""
    scope = names | variables
    value = eval(compile(code, "row", "eval" if is_expression(code) else "exec"), scope)
    return value, {name: scope[name] for name in variables}


def is_expression(code):
    return [type(statement) for statement in ast.parse(code).body] == [ast.Expr]


def check(theirs, mine):
    for case in CASES:
        messages = our_messages(*case)
        googles = {name: as_googles(message) for name, message in messages.items()}
        name = {"name": "address" if case[1] == "card" else "voucher"}
        expected, wanted = run(theirs, googles_names() | name, googles | plain_values())
        value, after = run(mine, our_names() | name, messages | plain_values())
        assert comparable(after) == comparable(wanted), case
        # Google's messages never share a part.
        held = [id(part) for part in parts(after)]
        assert len(held) == len(set(held)), case
        if is_expression(mine) and not re.match(FOR_EFFECT, theirs):
            assert comparable(value) == comparable(expected), case


# One side of these also returns a count, or what it has added or changed.
FOR_EFFECT = r"Print|Merge\(text, m|proto\.|.*\.(MergeFromString|append|add|add_\w+)\("


@pytest.mark.parametrize("theirs, mine", list(pairs_of_code()))
def test_both_sides_of_a_row_do_the_same(theirs, mine):
    check(theirs, mine)


@pytest.mark.parametrize(
    "theirs, mine",
    [
        ("m.address.CopyFrom(other.address)", "m.address = other.address.clone()"),
        ("m.address.CopyFrom(other.address)", "m.address = other.address or Address()"),
        ("m.address.city", "m.address and m.address.city"),
        ("m.discount", "m.discount or 0.0"),
        ("m.voucher = other.voucher", "m.voucher = other.voucher"),
        ("m.labels[key]", 'm.labels.get(key, "")'),
        ("m.labels.pop(key, None)", "m.labels.pop(key, None)"),
        ("m.weights.append(0.1)", "m.weights.append(0.1)"),
        ("m = copy.copy(other)", "m = other.__copy__()"),
        ("MessageToJson(m)", "m.to_json(indent=2)"),
        ("mask.MergeMessage(other, m)", "m.merge(mask.project(other))"),
        ("mask.MergeMessage(other, m, True, True)", "mask.apply(other, m)"),
    ],
)
def test_a_row_that_is_wrong_for_some_input_fails(theirs, mine):
    with pytest.raises((AssertionError, AttributeError), match=r"^\('|NoneType"):
        check(theirs, mine)
