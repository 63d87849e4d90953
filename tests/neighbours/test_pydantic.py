"""Messages as pydantic fields, and their JSON Schema."""

import dataclasses
import inspect
import json
import math
import pprint
from typing import Annotated
from unittest import mock

import pytest
from google.protobuf import json_format
from jsonschema import Draft202012Validator
from pydantic import (
    AfterValidator,
    BaseModel,
    Field,
    TypeAdapter,
    ValidationError,
    create_model,
)

from protosmith import Message
from protosmith.wkt import Any, Duration, Timestamp, Value
from protosmith.wkt.google.protobuf.timestamp_view import TimestampView

from ..support import CASES, SCHEMAS, both, ours, payloads
from .samples import samples

CORE = SCHEMAS / "core"
# jsonschema takes many seconds over the larger ones.
SMALL_PAYLOADS = [
    p
    for p in payloads("binary")
    if p.values[0] is None or p.values[0]["bytes"] < 250_000
]
KNOWN = {
    "any": {"@type": "type.googleapis.com/known.Box", "from": "x"},
    "time": "2024-05-17T09:30:00.250Z",
    "span": "-1.500s",
    "mask": "aB,c",
    "struct": {"a": [1.0, None]},
    "value": None,
    "list": ["a"],
    "empty": {},
    "nothing": None,
    "big": "-5",
    "ratio": "NaN",
    "blob": "AAE=",
    "flag": False,
    "values": [None, {}],
    "anys": [{}],
    "other name": "x",
    "mood": 77,
}


@pytest.fixture(scope="module")
def All():
    return ours(CORE).message("three.All")


@pytest.fixture(scope="module")
def Leaf():
    return ours(CORE).message("three.Leaf")


def only_error(annotation, value):
    with pytest.raises(ValidationError) as caught:
        TypeAdapter(annotation).validate_python(value)
    (error,) = caught.value.errors()
    return error


def validator(cls):
    """It also refuses keys that the schema does not list, bar those of extensions.

    The samples leave out required fields, so it lets those pass.
    """
    schema = TypeAdapter(cls).json_schema()
    Draft202012Validator.check_schema(schema)
    for definition in [schema, *schema.get("$defs", {}).values()]:
        if "properties" in definition:
            definition.pop("required", None)
            definition.setdefault("additionalProperties", False)
            definition["patternProperties"] = {r"^\[": {}}
    return Draft202012Validator(schema)


def test_a_model_field_speaks_protojson(All, Leaf):
    class Order(BaseModel):
        item: All
        extras: dict[str, list[Leaf]] = {}
        due: Timestamp | None = None

    data = {
        "item": {"oneInt64": "5", "oneBytes": "/w==", "oneColor": "COLOR_RED"},
        "extras": {"a": [{"id": 1}]},
        "due": "1970-01-01T00:00:09Z",
    }
    order = Order(
        item=All(one_int64=5, one_bytes=b"\xff", one_color=1),
        extras={"a": [Leaf(id=1)]},
        due=Timestamp(seconds=9),
    )
    assert Order.model_validate(data) == order
    assert Order.model_validate_json(json.dumps(data)) == order
    assert order.model_dump() == json.loads(order.model_dump_json()) == data
    assert Order(item=order.item).item is order.item
    assert order.model_copy(deep=True) == order
    Draft202012Validator(Order.model_json_schema()).validate(data)


def test_include_and_exclude_reach_inside(All, Leaf):
    message = All(secret="s", one_leaf=Leaf(id=1, label="a"))
    exclude = {"secret": True, "oneLeaf": {"id"}}
    adapter = TypeAdapter(All)
    assert adapter.dump_json(message, exclude=exclude) == b'{"oneLeaf":{"label":"a"}}'
    assert adapter.dump_python(message, include={"secret"}) == {"secret": "s"}


@pytest.mark.filterwarnings("error")
def test_unions_and_subclasses(All, Leaf):
    class Mine(Leaf):
        pass

    adapter = TypeAdapter(Leaf | Duration | int)
    for value, data in ((Leaf(id=1), {"id": 1}), (Duration(seconds=1), "1s"), (3, 3)):
        assert adapter.validate_python(data) == adapter.validate_python(value) == value
        assert (
            adapter.dump_python(value) == json.loads(adapter.dump_json(value)) == data
        )
    assert type(TypeAdapter(Mine).validate_python({"id": 1})) is Mine
    assert TypeAdapter(Mine).json_schema() == TypeAdapter(Leaf).json_schema()


def test_the_base_class_takes_any_message_but_no_json(Leaf):
    adapter = TypeAdapter(Message)
    assert adapter.dump_python(adapter.validate_python(Leaf(id=1))) == {"id": 1}
    assert adapter.json_schema() == {}
    assert only_error(Message, {})["msg"] == "expected Message, got dict"


@pytest.mark.parametrize(
    "data, location, shown",
    [
        ({"manyLeaf": [{}, {"id": "x"}]}, ("manyLeaf", 1, "id"), "x"),
        ({"one_leaf": {"lable": "x"}}, ("one_leaf", "lable"), "x"),
        ({"mapInt32Leaf": {"7": {"id": 0.5}}}, ("mapInt32Leaf", "7", "id"), 0.5),
        ({"mapInt32Leaf": {"x": {}}}, ("mapInt32Leaf", "x"), "{}"),
        ({"pickInt32": 1, "pickBool": True}, ("pickBool",), True),
        ({"oneColor": "{reason}"}, ("oneColor",), "{reason}"),
        ({"oneInt32": math.nan}, ("oneInt32",), "nan"),
        ({"\ud800": 1}, ("\\ud800",), 1),
        ([], (), "[]"),
    ],
)
def test_an_error_is_at_its_place_in_the_input(All, data, location, shown):
    error = only_error(list[All], [{}, data])
    assert (error["type"], error["loc"]) == ("protobuf", (1, *location))
    assert error["input"] == shown


def test_other_objects_are_refused(All, Leaf):
    assert only_error(All, Leaf())["msg"] == "expected All, got Leaf"
    assert "from_pb2" in only_error(Leaf, both(CORE, "three.Leaf")[1]())["msg"]


def test_a_message_is_still_no_dataclass(Leaf):
    assert not dataclasses.is_dataclass(Leaf) and not dataclasses.is_dataclass(Leaf())
    assert pprint.pformat(Leaf(label="a" * 30), width=10).startswith("Leaf(")
    assert "__dataclass_fields__" not in dict(inspect.getmembers(Leaf))
    for spec in (Leaf, Leaf()):
        assert not hasattr(mock.create_autospec(spec), "__dataclass_fields__")


def test_a_message_class_is_no_instance_of_a_dataclass(Leaf):
    Route = dataclasses.make_dataclass("Route", ["kind", "sample"])
    expected = {"kind": Leaf, "sample": Leaf(id=1)}
    assert dataclasses.asdict(Route(Leaf, Leaf(id=1))) == expected
    assert not dataclasses.is_dataclass(type(Leaf))


def test_a_view_is_validated_as_a_copy_of_its_message():
    stamp = Timestamp(seconds=5)
    found = TypeAdapter(Timestamp).validate_python(TimestampView(stamp))
    assert type(found) is Timestamp and found == stamp and found is not stamp
    with pytest.raises(ValidationError, match="expected Duration, got Timestamp"):
        TypeAdapter(Duration).validate_python(TimestampView(stamp))


def test_the_schema_shows_fields_enums_and_recursion(All):
    schema = TypeAdapter(All).json_schema()
    assert schema["$defs"].keys() == {"All", "Color", "Leaf"}
    fields = schema["$defs"]["All"]["properties"]
    assert fields["manyAll"] == {"type": "array", "items": {"$ref": "#/$defs/All"}}
    assert fields["mapInt32Leaf"]["additionalProperties"] == {"$ref": "#/$defs/Leaf"}
    assert "oneof `choice`" in fields["pickLeaf"]["description"]
    assert "COLOR_RED" in schema["$defs"]["Color"]["anyOf"][0]["enum"]


def test_types_with_one_name_stay_apart(All):
    Pair = create_model("Pair", a=(All, ...), b=(ours(CORE).message("two.All"), ...))
    assert Pair.model_json_schema()["properties"] == {
        "a": {"$ref": "#/$defs/three__All"},
        "b": {"$ref": "#/$defs/two__All"},
    }


def test_a_fields_settings_stay_with_it(Leaf):
    class Pair(BaseModel):
        a: Annotated[Leaf, AfterValidator(lambda leaf: Leaf(id=leaf.id + 1))]
        b: Leaf = Field(Leaf(id=7), description="The second.")

    assert Pair(a={"id": 1}, b={"id": 1}) == Pair(a=Leaf(id=1), b=Leaf(id=1))
    assert (Pair(a={}, b={}).a.id, Pair(a={}, b={}).b.id) == (1, 0)
    assert Pair(a={}).b is not Pair(a={}).b
    schema = Pair.model_json_schema()
    assert schema["properties"]["b"]["default"] == {"id": 7}
    assert "description" not in schema["$defs"]["Leaf"]


@pytest.mark.parametrize("name", ["three.All", "two.All"])
def test_every_field_shape_validates(name):
    cls, google = both(CORE, name)
    data, check = {}, validator(cls)
    for field in google.DESCRIPTOR.fields:
        if field.containing_oneof is not None and field.name.startswith("pick"):
            check.validate(cls.from_dict(dict([extreme(field)])).to_dict(json=True))
        else:
            data.update([extreme(field)])
    message = cls.from_dict(data)
    check.validate(json.loads(message.to_json()))
    check.validate(
        json_format.MessageToDict(google.FromString(message.encode(partial=True)))
    )
    check.validate(cls().to_dict(json=True, print_defaults=True))


def extreme(field):
    """A field's name, and a value at an end of its range."""
    if field.message_type and field.message_type.GetOptions().map_entry:
        key, value = (extreme(part)[1] for part in field.message_type.fields)
        return field.name, {key: value}
    value = {
        field.CPPTYPE_INT32: -(2**31),
        field.CPPTYPE_INT64: -(2**63),
        field.CPPTYPE_UINT32: 2**32 - 1,
        field.CPPTYPE_UINT64: 2**64 - 1,
        field.CPPTYPE_DOUBLE: -math.inf,
        field.CPPTYPE_FLOAT: 0.5,
        field.CPPTYPE_BOOL: True,
        field.CPPTYPE_ENUM: -1,
        field.CPPTYPE_STRING: b"\xff" if field.type == field.TYPE_BYTES else "é",
        field.CPPTYPE_MESSAGE: {},
    }[field.cpp_type]
    return field.name, [value] if field.is_repeated else value


@pytest.mark.parametrize(
    "data",
    [
        {"oneInt32": 2**31},
        {"oneUint64": "-1"},
        {"oneColor": "RED"},
        {"oneColor": 5},
        {"oneDouble": "nan"},
        {"oneAll": {"manyLeaf": [{"label": 1}]}},
        {"mapBoolBool": {"yes": True}},
    ],
)
def test_the_schema_refuses_bad_json(data):
    assert not validator(ours(CORE).message("two.All")).is_valid(data)


def test_well_known_types_validate():
    Box = ours(SCHEMAS / "formats").message("known.Box")
    adapter, check = TypeAdapter(Box), validator(Box)
    assert json.loads(adapter.dump_json(adapter.validate_python(KNOWN))) == KNOWN
    check.validate(KNOWN)
    for key in KNOWN.keys() - {"value"}:
        assert not check.is_valid({key: 0.5 if key != "ratio" else []}), key
    assert TypeAdapter(Value).validate_python(None) == Value.from_python(None)
    assert TypeAdapter(Any).json_schema()["type"] == "object"


@pytest.mark.once
@pytest.mark.parametrize("case", sorted(p.name for p in CASES.iterdir() if p.is_dir()))
def test_the_cases_validate(case):
    for message, _ in samples(case):
        validator(type(message)).validate(message.to_dict(json=True))


@pytest.mark.slow
@pytest.mark.once
@pytest.mark.parametrize("entry", SMALL_PAYLOADS)
def test_real_payloads_validate(corpus, entry):
    cls = ours(corpus / "schemas" / entry["schema"]).message(entry["type"])
    adapter = TypeAdapter(cls)
    text = adapter.dump_json(cls.decode((corpus / entry["path"]).read_bytes()))
    validator(cls).validate(json.loads(text))
    assert adapter.dump_json(adapter.validate_json(text)) == text


def test_an_enum_alone_goes_as_it_does_in_a_message(All):
    Color, Closed = ours(CORE).enum("three.Color"), ours(CORE).enum("two.Color")
    Model = create_model("Model", color=(Color, Color.RED), inner=(All | None, None))
    model = Model(color="COLOR_BLUE")
    assert model.color is Model(color=2).color is Color.BLUE
    assert model.model_dump()["color"] is Color.BLUE
    assert model.model_dump_json(exclude_none=True) == '{"color":"COLOR_BLUE"}'
    assert Model.model_json_schema()["properties"]["color"]["$ref"] == "#/$defs/Color"
    assert TypeAdapter(dict[Color, int]).dump_json({Color.RED: 1}) == b'{"COLOR_RED":1}'
    for wrong in (9, Color.RED, True, None, 1.5, 2**31):
        with pytest.raises(ValidationError):
            TypeAdapter(Closed).validate_python(wrong)
