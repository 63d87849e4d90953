"""Which field of a request an update's mask is about, and routes that others take."""

import pytest
from pydantic import TypeAdapter

from protosmith import web

from .servers import echoing, from_text, in_process

SCHEMA = """
import "google/protobuf/field_mask.proto";
import "google/protobuf/struct.proto";
message Dhcp { string domain = 1; }
message Net {
  string id = 1;
  string title = 2 [(buf.validate.field).required = true];
  int32 size = 3 [(buf.validate.field).int32.gte = 0];
  Dhcp dhcp = 4;
  map<string, string> tags = 5;
  map<int32, Net> parts = 6;
  google.protobuf.Struct notes = 7;
}
message UpdateNetRequest {
  string id = 1;
  google.protobuf.FieldMask update_mask = 2;
  string title = 3;
  Dhcp dhcp = 4;
  map<string, string> tags = 5;
}
message Edit { Dhcp hint = 1; Net net = 2; google.protobuf.FieldMask update_mask = 3; }
message Edits { repeated Edit edits = 1; }
service Nets {
  rpc ChangeAll(Edits) returns (Net);
  rpc UpdateNet(UpdateNetRequest) returns (Net) {
    option (google.api.http) = { patch: "/flat/{id}" body: "*" };
  }
  rpc Change(Edit) returns (Net) {
    option (google.api.http) = { patch: "/nets/{net.id}" body: "net" };
  }
  rpc Get(Dhcp) returns (Net) {
    option (google.api.http) = {
      get: "/Nets/Get"
      additional_bindings { get: "/openapi.json" }
    };
  }
}
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    _, stubs = from_text(tmp_path_factory.mktemp("shapes"), "update_shapes", SCHEMA)
    calls = []
    return echoing(stubs.NetsAsyncServicer, calls), calls


def test_the_one_message_of_a_flat_request_is_not_its_resource(served):
    servicer, calls = served
    client = in_process(web.app(servicer))
    body = {"title": "a", "updateMask": "title,dhcp.domain"}
    assert client.request("PATCH", "/flat/1", json=body).status_code == 200
    assert calls[-1][1].update_mask.paths == ["title", "dhcp.domain"]


@pytest.mark.parametrize("size, status", [(1, 200), (-1, 400)])
def test_rules_go_by_the_mask_of_a_resource_that_only_the_route_names(
    served, size, status
):
    client = in_process(web.app(served[0]))
    assert client.request("PATCH", "/nets/1", json={"size": size}).status_code == status
    body = {"net": {"size": size}, "updateMask": "size"}
    assert client.request("POST", "/Nets/Change", json=body).status_code == status


@pytest.mark.parametrize(
    "protocols, verb", [(["rest", "connect"], "post"), (["rest"], "get")]
)
def test_openapi_lists_what_answers_at_a_contested_path(served, protocols, verb):
    client = in_process(web.app(served[0], protocols=protocols))
    paths = client.request("GET", "/openapi.json").json()["paths"]
    assert list(paths["/Nets/Get"]) == [verb]
    assert "/openapi.json" not in paths
    assert client.request(verb.upper(), "/Nets/Get", json={}).status_code == 200


@pytest.mark.parametrize(
    "body, paths",
    [
        ({"updateMask": "title,tags.onCall"}, ["title", "tags.onCall"]),
        ({"updateMask": "title", "tags": {"updateMask": "size"}}, ["title"]),
        ({"tags": {"updateMask": "size"}}, None),
    ],
)
def test_only_the_mask_in_a_body_is_taken_for_it(served, body, paths):
    servicer, calls = served
    assert (
        in_process(web.app(servicer)).request("PATCH", "/flat/1", json=body).is_success
    )
    request = calls[-1][1]
    assert (request.update_mask and request.update_mask.paths) == paths
    assert request.tags == body.get("tags", {})


@pytest.mark.parametrize(
    "sent, net, path",
    [
        ("tags.onCall", {"tags": {"onCall": ""}}, "tags.onCall"),
        ("tags.OnCall", {"tags": {"OnCall": ""}}, "tags.OnCall"),
        ("tags.onCall", {"tags": {"on_call": "", "onCall": ""}}, "tags.on_call"),
        ("tags.onCall", {}, "tags.on_call"),
        ("tags.`on_call`", {"tags": {"onCall": ""}}, "tags.`on_call`"),
        ("parts.1.tags.aB", {"parts": {"1": {"tags": {"aB": ""}}}}, "parts.1.tags.aB"),
        ("parts.true.aB", {"parts": {"2": {}}}, "parts.true.a_b"),
        ("parts.99999999999.aB", {"parts": {"2": {}}}, "parts.99999999999.a_b"),
        ("notes.aB.cD", {"notes": {"aB": {"cD": 1}}}, "notes.aB.cD"),
    ],
)
def test_a_protojson_mask_names_the_entry_that_came_with_it(served, sent, net, path):
    servicer, calls = served
    body = {"edits": [{"net": net, "updateMask": sent}]}
    client = in_process(web.app(servicer, validate=False))
    assert client.request("POST", "/Nets/ChangeAll", json=body).status_code == 200
    request = calls[-1][1]
    assert request.edits[0].update_mask.paths == [path]
    assert TypeAdapter(type(request)).validate_python(body) == request
