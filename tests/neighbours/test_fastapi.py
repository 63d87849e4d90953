"""Messages as FastAPI's request bodies and responses."""

from typing import Annotated

import pytest
from fastapi import Body, FastAPI
from fastapi.testclient import TestClient
from jsonschema import Draft202012Validator

from protosmith.wkt import FieldMask, Timestamp

from ..support import SCHEMAS, ours


@pytest.fixture(scope="module")
def client():
    registry, app = ours(SCHEMAS / "core"), FastAPI()
    All, Leaf = registry.message("three.All"), registry.message("three.Leaf")

    @app.post("/all")
    def echo(message: All) -> All:
        assert type(message) is All
        return message

    @app.post("/leaves", response_model=list[Leaf])
    def leaves(leaves: list[Leaf]):
        return leaves[::-1]

    @app.post("/optional")
    def optional(leaf: Leaf | None = None) -> bool:
        return leaf is not None

    @app.post("/two", response_model_exclude={"label"})
    def two(first: Leaf, second: Annotated[Leaf, Body()]) -> Leaf:
        return Leaf(id=first.id + second.id, label="hidden")

    @app.get("/undeclared")
    def undeclared():
        return {"messages": [All(one_int64=5), Timestamp()]}

    @app.get("/since/{time}")
    def since(time: Timestamp, mask: FieldMask) -> Leaf:
        return Leaf(id=time.seconds, label=mask.paths[0])

    Color = registry.enum("three.Color")

    @app.get("/color")
    def color(color: Color = Color.BLUE) -> Color:
        assert type(color) is Color
        return color

    return TestClient(app)


BODY = {"oneInt64": "5", "oneColor": "COLOR_RED", "manyAll": [{"oneFloat": "NaN"}]}


def test_a_bare_class_is_a_body_and_a_response(client):
    assert client.post("/all", json=BODY).json() == BODY
    assert client.post("/all", json={"one_int64": 5}).json() == {"oneInt64": "5"}
    assert client.post("/all", json={}).json() == {}


def test_an_enum_is_a_parameter_by_name_or_number(client):
    assert client.get("/color").json() == "COLOR_BLUE"
    assert client.get("/color?color=COLOR_RED").json() == "COLOR_RED"
    assert client.get("/color?color=-1").json() == "COLOR_DARK"
    assert client.get("/color?color=9").json() == 9
    (error,) = client.get("/color?color=RED").json()["detail"]
    assert error["loc"] == ["query", "color"]
    assert "did you mean 'COLOR_RED'" in error["msg"]


def test_lists_options_and_several_bodies(client):
    assert client.post("/leaves", json=[{"id": 1}, {}]).json() == [{}, {"id": 1}]
    assert client.post("/optional", json={"id": 1}).json() is True
    assert client.post("/optional").json() is False
    pair = {"first": {"id": 1}, "second": {"id": 2}}
    assert client.post("/two", json=pair).json() == {"id": 3}


def test_a_route_need_not_declare_its_response(client):
    messages = [{"oneInt64": "5"}, "1970-01-01T00:00:00Z"]
    assert client.get("/undeclared").json() == {"messages": messages}


def test_types_that_are_strings_come_from_the_url(client):
    reply = client.get("/since/1970-01-01T00:00:09Z", params={"mask": "oneLeaf"})
    assert reply.json() == {"id": 9, "label": "one_leaf"}


@pytest.mark.parametrize(
    "body, location",
    [
        (
            '{"manyAll": [{}, {"oneLeaf": {"id": "x"}}]}',
            ["manyAll", 1, "oneLeaf", "id"],
        ),
        ('{"map_string_color": {"a": "RED"}}', ["map_string_color", "a"]),
        ('{"nope": 1}', ["nope"]),
        ('{"oneInt32": NaN}', ["oneInt32"]),
        ('{"oneLeaf": [Infinity]}', ["oneLeaf"]),
        ('{"oneString": "\\ud800"}', ["oneString"]),
        ('{"\\ud800": 1}', ["\\ud800"]),
        ('{"oneAll":' * 400 + "{}" + "}" * 400, ["oneAll"] * 101),
        ("[]", []),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_body_is_a_422_at_its_field(client, body, location):
    headers = {"content-type": "application/json"}
    reply = client.post("/all", content=body, headers=headers)
    assert reply.status_code == 422
    assert [error["loc"] for error in reply.json()["detail"]] == [["body", *location]]


def test_a_body_that_is_not_json_is_a_422(client):
    assert client.post("/all", content=b"\x08\xff\x01").status_code == 422


def test_the_deepest_message_goes_both_ways(client):
    body = {}
    for _ in range(100):
        body = {"manyAll": [body]}
    assert client.post("/all", json=body).json() == body


def test_openapi_describes_what_is_sent(client):
    document = client.get("/openapi.json").json()
    route, schemas = (
        document["paths"]["/all"]["post"],
        document["components"]["schemas"],
    )
    assert {"Leaf", "Color"} <= schemas.keys()
    for part in (route["requestBody"], route["responses"]["200"]):
        reference = part["content"]["application/json"]["schema"]
        definition = schemas[reference["$ref"].rpartition("/")[2]]
        assert definition["properties"]["oneAll"] == reference
        check = Draft202012Validator({**document, **reference})
        check.validate(client.post("/all", json=BODY).json())
        assert not check.is_valid({"manyAll": [{"oneColor": "RED"}]})
