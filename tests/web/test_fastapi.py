"""Rules, examples and comments in FastAPI."""

from typing import Annotated

import pytest
from fastapi import Body, FastAPI
from pydantic import BaseModel, Field, TypeAdapter

from protosmith.validation import Validated

from .servers import in_process


@pytest.fixture(scope="module")
def client(api):
    app, Item = FastAPI(), api.Item
    sample = Item(title="a", serial=5)

    class Basket(BaseModel):
        items: list[Validated[Item]] = Field(examples=[[sample]])
        spare: Item = sample
        notes: dict = {}

    @app.post("/item")
    def item(item: Validated[Item]) -> Item:
        return item

    @app.post("/maybe")
    def maybe(item: Validated[Item] | None = None) -> dict:
        return {"items": [item]}

    @app.post("/basket")
    def basket(basket: Basket) -> Basket:
        return Basket(items=[], notes={"first": basket.items[0]})

    @app.post("/examples")
    def examples(
        item: Annotated[
            Item, Body(examples=[sample], openapi_examples={"one": {"value": sample}})
        ],
    ):
        return {"item": item}

    @app.post("/faulty")
    def faulty(message: Validated[api.Faulty]) -> None:
        pass

    with in_process(app) as client:
        yield client


def errors(reply):
    assert reply.status_code == 422
    return reply.json()["detail"]


def test_a_422_lists_every_violation(client):
    body = {"unit_price": 1000, "tags": ["a", "B"], "parts": {"x": {"unitPrice": -1}}}
    found = errors(client.post("/item", json=body))
    assert {error["type"] for error in found} == {"protovalidate"}
    assert {(*e["loc"][1:], e["ctx"]["rule_id"], e["input"]) for e in found} == {
        ("title", "required", None),
        ("unit_price", "int32.gte_lt", 1000),
        ("tags", 1, "string.pattern", "B"),
        ("parts", "x", "[key]", "string.min_len", "x"),
        ("parts", "x", "item.discount", "{'unitPrice': -1}"),
        ("parts", "x", "title", "required", None),
        ("parts", "x", "unitPrice", "int32.gte_lt", -1),
    }
    (error,) = errors(client.post("/basket", json={"items": [{"title": "a"}, {}]}))
    assert error["loc"] == ["body", "items", 1, "title"]


@pytest.mark.parametrize(
    "body", [{"nope": 1}, {"extra": {"@type": "a/b.C"}}, {"size": "X"}, {"tags": "a"}]
)
def test_a_422_has_no_advice_for_programmers(client, body):
    (error,) = errors(client.post("/item", json=body))
    assert not any(word in error["msg"] for word in ("=", "registry", "pass", "()"))


def test_a_faulty_rule_is_not_the_clients_fault(client):
    with pytest.raises(RuntimeError, match="faulty rule"):
        client.post("/faulty", json={"count": 1})


def test_validated_takes_only_messages(api):
    with pytest.raises(TypeError, match="takes a message class"):
        TypeAdapter(Validated[list[api.Item]])


def test_a_message_inside_a_dict(client):
    body = {"title": "a", "serial": "5"}
    assert client.post("/item", json=body).json() == body
    assert client.post("/maybe", json=body).json() == {"items": [body]}
    assert client.post("/maybe").json() == {"items": [None]}
    assert client.post("/examples", json=body).json() == {"item": body}
    basket = client.post("/basket", json={"items": [body]}).json()
    assert basket["notes"] == {"first": body}


def test_messages_as_examples_and_defaults(client):
    document, sample = client.get("/openapi.json").json(), {"title": "a", "serial": "5"}
    body = document["paths"]["/examples"]["post"]["requestBody"]["content"]
    assert body["application/json"]["schema"]["examples"] == [sample]
    assert body["application/json"]["examples"]["one"]["value"] == sample
    schemas = document["components"]["schemas"]
    basket = next(s for s in schemas.values() if s["title"] == "Basket")["properties"]
    assert basket["items"]["examples"] == [[sample]]
    assert basket["spare"]["default"] == sample


def test_the_schema_has_comments_required_and_deprecation(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    item = next(schema for schema in schemas.values() if schema["title"] == "Item")
    assert item["required"] == ["name", "title"]
    assert item["properties"]["name"]["description"] == "Where it is kept."
    assert item["properties"]["discount"]["deprecated"] is True
