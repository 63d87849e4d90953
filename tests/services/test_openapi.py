"""`/openapi.json`."""

import json

import pytest

from protosmith import web
from protosmith.validation import violations

from ..support import ours
from .servers import in_process

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def document(api):
    application = web.app(api.ShopServicer(), api.DeskServicer(), api.StoreServicer())
    return in_process(application).get("/openapi.json").json()


def parameters(operation, place):
    return {p["name"]: p for p in operation["parameters"] if p["in"] == place}


@pytest.mark.slow
def test_it_is_valid(document):
    from openapi_spec_validator import OpenAPIV31SpecValidator

    OpenAPIV31SpecValidator(document).validate()


def test_comments_and_deprecation(document):
    assert document["openapi"] == "3.1.0"
    assert {"name": "shop.Shop", "description": "Sells things."} in document["tags"]
    paths, item = document["paths"], document["components"]["schemas"]["shop.Item"]
    assert paths["/v1/items/{item_id}"]["get"]["description"] == "Finds one item."
    assert paths["/v1/items/newest"]["get"]["deprecated"] is True
    assert item["description"] == "Something for sale."
    comment = 'What the label says.\n\nAt most "ten" letters.'
    assert item["properties"]["title"]["description"] == comment
    assert item["properties"]["discount"]["deprecated"] is True
    assert item["properties"]["serial"]["readOnly"] is True


def test_required_fields(document):
    schemas = document["components"]["schemas"]
    assert schemas["shop.Item"]["required"] == ["name", "title"]
    assert "required" not in schemas["shop.Request"]
    body = document["paths"]["/pairs/{key}"]["put"]["requestBody"]["content"]
    assert body["application/json"]["schema"]["required"] == ["count"]


def test_each_field_has_one_place(document):
    update = document["paths"]["/v1/shelves/{shelvesId}/items/{itemsId}"]["patch"]
    query = parameters(update, "query")
    assert list(parameters(update, "path")) == ["shelvesId", "itemsId"]
    assert {"updateMask", "page.nextToken", "tags"} <= query.keys()
    assert not any(name.startswith("item.") for name in query)
    body = update["requestBody"]["content"]["application/json"]["schema"]
    assert "title" in body["properties"] and "name" not in body["properties"]


def test_an_optional_message_makes_no_parameter_required(document):
    query = parameters(document["paths"]["/v1/items/newest"]["get"], "query")
    assert "item.title" in query and not any(p["required"] for p in query.values())


def test_a_unary_method_with_no_route_is_listed_as_connect(document):
    assert "/shop.Shop/Unbound" in document["paths"]
    assert not {"/shop.Shop/Get", "/calls.Desk/Chat"} & document["paths"].keys()


def test_a_mounted_application_names_its_place(addresses):
    import httpx2

    url = addresses["web-blocking"] + "/openapi.json"
    assert httpx2.get(url, trust_env=False).json()["servers"] == [{"url": "/api"}]


@pytest.mark.parametrize(
    "fields",
    [
        *({"title": "é" * n} for n in (0, 10, 11)),
        *({"unitPrice": n, "discount": -1} for n in (-1, 0, 999, 1000)),
        *({"tags": list(tags)} for tags in ("abc", "abcd", "aa", "A")),
        *({"parts": {key: {"name": "n", "title": "t"}}} for key in ("a", "ab")),
        *({"size": size} for size in ("SIZE_SMALL", "SIZE_LARGE", 9)),
        *({"contact": text} for text in ("", "a", "a@example.com")),
    ],
    ids=str,
)
def test_constraints_agree_with_protovalidate(api, document, fields):
    from jsonschema import Draft202012Validator as Validator

    schema = document | {"$ref": "#/components/schemas/shop.Item"}
    check = Validator(schema, format_checker=Validator.FORMAT_CHECKER)
    body = {"name": "n", "title": "t"} | fields
    is_valid = not violations(api.Item.from_dict(body, json=True))
    assert check.is_valid(body) is is_valid


@pytest.mark.slow
def test_no_valid_conformance_case_is_refused(corpus):
    from jsonschema import Draft202012Validator
    from pydantic import TypeAdapter

    registry = ours(corpus / "protovalidate" / "schemas")
    cases = json.loads((corpus / "protovalidate" / "cases.json").read_text("utf-8"))
    checks, refused = {}, []
    for case in cases:
        cls = registry.message(case["type"])
        if "success" in case["expected"] and "Any" not in case["type"]:
            if cls not in checks:
                checks[cls] = Draft202012Validator(TypeAdapter(cls).json_schema())
            printed = cls.decode(bytes.fromhex(case["hex"])).to_dict(json=True)
            refused += [
                (case["name"], e.message) for e in checks[cls].iter_errors(printed)
            ]
    assert refused == []
