"""`/openapi.json`."""

import json
import re

import pytest

from protosmith import web
from protosmith.validation import violations

from ..support import ours
from .servers import echoing, from_text, in_process

pytestmark = pytest.mark.once


@pytest.fixture(scope="module")
def document(api):
    application = web.app(api.ShopServicer(), api.DeskServicer(), api.StoreServicer())
    return in_process(application).get("/openapi.json").json()


def published(*servicers, **options):
    return in_process(web.app(*servicers, **options)).get("/openapi.json").json()


def body_of(operation):
    return operation["requestBody"]["content"]["application/json"]["schema"]


def allows(document, schema, value):
    from jsonschema import Draft202012Validator

    return Draft202012Validator(document | schema).is_valid(value)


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


def test_rules_are_shown_only_where_they_are_enforced(api):
    document = published(api.ShopServicer(), validate=False)
    assert not re.search(r"maxLength|maxItems|uniqueItems|a-z", json.dumps(document))
    # A field's behavior is advice, so it does not depend on the server.
    assert document["components"]["schemas"]["shop.Item"]["required"] == ["name"]


@pytest.mark.parametrize(
    "protocol, listed",
    [("rest", {"/say", "/split", "/join", "/chat", "/upload", "/absent"})]
    + [("grpc-web", set())]
    + [("connect", {"/calls.Desk/Say", "/calls.Desk/Absent"})],
)
def test_only_served_routes_are_listed(api, protocol, listed):
    document = published(api.DeskServicer(), protocols=[protocol])
    assert document["paths"].keys() == listed


RESTRICTED = """
    import "google/api/visibility.proto";
    enum Level {
      SECRET_ZERO = 0 [(google.api.value_visibility).restriction = "INTERNAL"];
      LOW = 1 [(google.api.value_visibility).restriction = ""];
      SECRET_HIGH = 2 [(google.api.value_visibility).restriction = "A, B"];
    }
    enum SecretEnum { option (google.api.enum_visibility).restriction = "A"; NONE = 0; }
    message SecretMessage {
      option (google.api.message_visibility).restriction = "A";
      message Nested { string secret_nested = 1; }
      string secret_own = 1;
    }
    message SecretByField { string secret_text = 1; }
    message SecretByMethod {}
    // A user. (-- A secret remark. --)
    message User {
      string name = 1;
      Level a = 2 [(buf.validate.field).enum.defined_only = true];
      Level b = 3 [(buf.validate.field) = {
        enum: {not_in: [2]} ignore: IGNORE_IF_ZERO_VALUE }];
      User friend = 4;
      string secret_id = 5 [
        (google.api.field_visibility).restriction = "A",
        (buf.validate.field).required = true];
      SecretByField secret_part = 6 [(google.api.field_visibility).restriction = "A"];
      SecretEnum secret_enum = 7;
      map<string, SecretMessage> secret_map = 8;
      SecretMessage.Nested secret_child = 9;
    }
    service Users {
      rpc Find(User) returns (User) {
        option (google.api.http) = {
          get: "/users/{name}"
          additional_bindings {get: "/by/{secret_id}" response_body: "secret_part"}
          additional_bindings {put: "/by/{secret_part.secret_text=a/*}" body: "*"}
          additional_bindings {post: "/part" body: "secret_part"}
        };
      }
      rpc Opaque(SecretMessage) returns (SecretMessage) {
        option (google.api.http).get = "/opaque";
      }
      rpc Plain(User) returns (SecretMessage);
      rpc SecretCall(SecretByMethod) returns (User) {
        option (google.api.method_visibility).restriction = "A";
      }
      rpc SecretRoute(SecretByMethod) returns (User) {
        option (google.api.method_visibility).restriction = "A";
        option (google.api.http).get = "/secret";
      }
    }
    service SecretService {
      option (google.api.api_visibility).restriction = "A";
      rpc Any(User) returns (User);
    }"""


def test_what_is_restricted_is_left_out(tmp_path):
    from pydantic import TypeAdapter

    pb, stubs = from_text(tmp_path, "openapi_restricted", RESTRICTED)
    document = published(stubs.UsersServicer(), stubs.SecretServiceServicer())
    assert re.findall(r"(?i)\w*secret\w*", json.dumps(document)) == []
    assert "secret" not in json.dumps(TypeAdapter(pb.User).json_schema()).lower()
    schemas = document["components"]["schemas"]
    assert list(schemas["User"]["properties"]) == ["name", "a", "b", "friend"]
    assert schemas["User"]["description"] == "A user."
    assert schemas["Level"]["anyOf"][0]["enum"] == ["LOW"]
    assert {"/opaque", "/Users/Plain", "/by/{byId}"} <= document["paths"].keys()


SITES = """
    import "google/api/field_behavior.proto";
    import "google/protobuf/field_mask.proto";
    import "google/protobuf/wrappers.proto";
    enum Kind { KIND_UNSPECIFIED = 0; KIND_SHOP = 1; }
    message Room {
      string label = 1 [(buf.validate.field).required = true];
      int32 seats = 2 [(buf.validate.field).int32.gte = 0];
    }
    message Site {
      string id = 1;
      string title = 2 [(google.api.field_behavior) = REQUIRED];
      Room hall = 3;
      repeated Room rooms = 4;
      map<string, Room> wings = 5;
      Kind kind = 6 [(buf.validate.field).enum.defined_only = true];
      int64 visits = 7 [(buf.validate.field).int64.lte = 10];
      google.protobuf.FloatValue area = 8;
      Room built = 9 [(google.api.field_behavior) = OUTPUT_ONLY];
      oneof owner { string person = 10; string firm = 11; }
    }
    message UpdateSiteRequest {
      Site site = 1;
      google.protobuf.FieldMask update_mask = 2 [(buf.validate.field).required = true];
    }
    service Sites {
      rpc Create(Site) returns (Site) {
        option (google.api.http) = {
          post: "/sites" body: "*"
          additional_bindings {get: "/people/{person}"}
          additional_bindings {post: "/people/{person}" body: "*"}
          additional_bindings {get: "/either/{title=**}"}
          additional_bindings {get: "/either/{id}"}
          additional_bindings {custom: {kind: "*" path: "/any"}}
        };
      }
      rpc Update(UpdateSiteRequest) returns (UpdateSiteRequest) {
        option (google.api.http) = {
          patch: "/sites/{site.id}" body: "site"
          additional_bindings {patch: "/site" body: "site"}
          additional_bindings {patch: "/whole/{site.id}" body: "*"}
          additional_bindings {patch: "/query"}
        };
      }
      rpc Unbound(UpdateSiteRequest) returns (Site);
    }"""


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    _, stubs = from_text(tmp_path_factory.mktemp("sites"), "openapi_sites", SITES)
    client = in_process(web.app(echoing(stubs.SitesAsyncServicer, [])))
    return client, client.get("/openapi.json").json()


@pytest.mark.parametrize(
    "mask, site, is_valid",
    [
        ("kind", {"kind": "KIND_SHOP"}, True),
        ("hall.seats", {"hall": {"seats": 2}}, True),
        ("wings.east.seats", {"wings": {"east": {"seats": 2}}}, True),
        ("hall.seats", {"hall": {"seats": -2}}, False),
        ("hall.label", {"hall": {"label": ""}}, False),
        ("rooms", {"rooms": [{"seats": 2}]}, False),
    ],
    ids=str,
)
def test_a_partial_update_needs_only_what_it_masks(sites, mask, site, is_valid):
    client, document = sites
    whole = {"site": site, "updateMask": mask}
    for verb, path, body, query in [
        ("patch", "/sites/{site.id}", site, {"updateMask": mask}),
        ("patch", "/site", site, {"updateMask": mask}),
        ("patch", "/whole/{site.id}", whole, {}),
        ("post", "/Sites/Unbound", whole, {}),
    ]:
        url = path.replace("{site.id}", "1")
        reply = client.request(verb, url, json=body, params=query)
        assert reply.is_success is is_valid, reply.text
        schema = body_of(document["paths"][path][verb])
        assert allows(document, schema, body) is is_valid, path


def test_a_mask_is_required_only_where_no_body_implies_it(sites):
    paths = sites[1]["paths"]
    for path, expected in ("/site", []), ("/query", ["updateMask"]):
        query = parameters(paths[path]["patch"], "query")
        assert [name for name in query if query[name]["required"]] == expected


@pytest.mark.parametrize("key", ["id", "hall", "rooms", "kind", "visits", "area"])
def test_a_request_s_schema_allows_what_the_server_reads(sites, key):
    client, document = sites
    schema = body_of(document["paths"]["/sites"]["post"])
    for value in None, 1, 11, "1", "a", "KIND_SHOP", True, [], [None], {"label": "a"}:
        body = {"title": "t", key: value}
        is_read = client.post("/sites", json=body).is_success
        assert allows(document, schema, body) is is_read, body


def test_a_response_s_schema_has_only_what_is_printed(sites):
    properties = sites[1]["components"]["schemas"]["Site"]["properties"]
    assert properties["id"] == {"type": "string"}
    assert properties["hall"] == {"$ref": "#/components/schemas/Room"}


def test_nothing_is_listed_that_cannot_arrive(sites):
    paths = sites[1]["paths"]
    query = parameters(paths["/people/{person}"]["get"], "query")
    assert "hall.seats" in query and not {"firm", "built.seats"} & query.keys()
    assert "firm" not in body_of(paths["/people/{person}"]["post"])["properties"]
    assert [path for path in paths if "either" in path] == ["/either/{id}"]
    assert list(paths["/any"]) == ["get"]
