"""How a URL and a body become a request: masks, odd names, templates and streams."""

import json
from types import SimpleNamespace

import pytest

from protosmith import web, wkt

from .servers import echoing, from_text, in_process

SCHEMA = """
import "google/api/field_behavior.proto";
import "google/protobuf/field_mask.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
enum Kind { KIND_UNSPECIFIED = 0; KIND_SHOP = 1; }
message Place {
  string city = 1;
  string line_2 = 2;
  int32 visits = 3 [(google.api.field_behavior) = OUTPUT_ONLY];
}
message Site {
  string id = 1;
  string title = 2 [json_name = "heading"];
  bool is_open = 3;
  Place place = 4;
  map<string, string> labels = 5;
  map<int32, Place> floors = 6;
  repeated Place others = 7;
  google.protobuf.Struct notes = 8;
  google.protobuf.Timestamp built = 9;
  int32 version = 10 [(google.api.field_behavior) = OUTPUT_ONLY];
  oneof owner { string person = 11; Place office = 12; }
  Kind kind = 13;
  map<int32, string> door_codes = 14 [debug_redact = true];
}
message Update { Site site = 1; google.protobuf.FieldMask update_mask = 2; }
message Batch {
  repeated Update requests = 1;
  map<int32, Batch> parts = 2;
  map<string, google.protobuf.FieldMask> masks = 3;
}
message Query {
  message Page { int32 size = 1; }
  repeated string ids = 1;
  repeated int32 numbers = 2;
  string id = 3;
  string colour = 4 [json_name = "filter[colour]"];
  string length = 5 [json_name = "page.size"];
  string order = 6 [json_name = "$orderby"];
  string sort = 7 [json_name = "sort.by"];
  Page page = 8;
  google.protobuf.FieldMask read_mask = 9;
  google.protobuf.Struct filter = 10;
  google.protobuf.Value least = 11;
  google.protobuf.Timestamp since = 12;
  oneof by { string name = 13; string code = 14; }
}
message Found { repeated Site sites = 1; }
service Sites {
  rpc Change(Update) returns (Site) {
    option (google.api.http) = {
      patch: "/sites/{site.id}" body: "site"
      additional_bindings { patch: "/whole/{site.id}" body: "*" }
      additional_bindings { patch: "/query/{site.id}" }
      additional_bindings { put: "/sites/{site.id}" body: "site" }
    };
  }
  rpc ChangeAll(Batch) returns (Site) {
    option (google.api.http) = {
      post: "/batch" body: "*"
      additional_bindings { post: "/list" body: "requests" }
    };
  }
  rpc Find(Query) returns (Found) {
    option (google.api.http) = {
      get: "/find"
      additional_bindings { get: "/many/{ids}/{numbers}" }
      additional_bindings { get: "/one/{id}:edit:undo" }
      additional_bindings { get: "/one/{code}:undo" }
      additional_bindings { get: "/tree/{id=**}/leaves/{name}" }
      additional_bindings { get: "/since/{since.seconds}" }
    };
  }
  rpc Add(stream Query) returns (Found) {
    option (google.api.http) = { post: "/add/{numbers}" body: "page" };
  }
}
"""
STORED = {
    "id": "1",
    "heading": "North",
    "isOpen": True,
    "place": {"city": "Oslo", "line2": "Back", "visits": 3},
    "labels": {"on_call": "a", "onCall": "b"},
    "floors": {"1": {"city": "x", "line2": "y"}, "2": {"city": "z"}},
    "others": [{"city": "Rome"}],
    "notes": {"a": {"b": 1, "c": 2}, "fields": 3},
    "built": "1970-01-01T00:00:01.500Z",
    "version": 4,
    "person": "p",
    "kind": "KIND_SHOP",
}


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    pb, stubs = from_text(tmp_path_factory.mktemp("rest"), "rest_requests", SCHEMA)
    calls = []

    class Sites(type(echoing(stubs.SitesAsyncServicer, calls))):
        async def Add(self, request_iterator, context):
            calls.append(("Add", [request async for request in request_iterator]))
            return pb.Found()

    def caller(**options):
        client = in_process(web.app(Sites(), **options))

        def call(line, body=None):
            """What the method was given, or else the error."""
            calls.clear()
            content = body if isinstance(body, str | None) else json.dumps(body)
            reply = client.request(*line.split(), content=content)
            if reply.status_code == 200:
                return calls[-1][1]
            return f"{reply.status_code} {reply.json()['error']['message']}"

        return call

    lenient = caller(ignore_unknown=True)
    return SimpleNamespace(pb=pb, call=caller(max_body=50_000), lenient=lenient)


@pytest.mark.parametrize(
    "sent, paths",
    [
        ("isOpen,is_open,heading,title", ["is_open", "is_open", "title", "title"]),
        ("place.line_2,place.line2", ["place.line_2", "place.line_2"]),
        ("labels.onCall,labels.on_call", ["labels.onCall", "labels.on_call"]),
        ("labels.`a_B,.``c`", ["labels.`a_B,.``c`"]),
        ("floors.1.line2,others.*.line2", ["floors.1.line_2", "others.*.line_2"]),
        ("notes.someKey.a_b", ["notes.someKey.a_b"]),
        ("labels.*", ["labels.*"]),
        ("*", ["*"]),
    ],
)
def test_a_mask_is_read_against_the_schema(sites, sent, paths):
    update = {"site": {}, "updateMask": sent}
    for request in (
        sites.call(f"PATCH /sites/1?updateMask={sent}", {}),
        sites.call(
            "PATCH /sites/1?" + "&".join(f"update_mask.paths={p}" for p in paths)
        ),
        sites.call("PATCH /whole/1", update),
        sites.call("POST /batch", {"requests": [{}, update]}).requests[1],
        sites.call("POST /list", [update]).requests[0],
    ):
        assert request.update_mask.paths == paths


@pytest.mark.parametrize(
    "sent, words",
    [
        ("titel", "did you mean 'title'"),
        ("site.title", "Site has no field 'site'"),
        ("title.x", "must come last"),
        ("others.0", "is a list"),
        ("floors.x", "keys of int32"),
        ("labels.`a", "backticks"),
        ("title," * 7000 + "," * 100_000, ""),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_mask_is_refused(sites, sent, words):
    refusals = [sites.lenient("PATCH /whole/1", {"updateMask": sent})]
    if words:
        refusals.append(sites.call(f"PATCH /sites/1?updateMask={sent}", {}))
    assert all(each.startswith("400 ") and words in each for each in refusals)


def test_masks_are_found_at_any_depth(sites):
    batch = {"requests": [{"updateMask": "labels.aB"}], "masks": {"k": "place.line_2"}}
    found = sites.call("POST /batch", {"parts": {"1e0": {"parts": {"2": batch}}}})
    assert found.parts[1].parts[2].requests[0].update_mask.paths == ["labels.aB"]
    assert found.parts[1].parts[2].masks["k"].paths == ["place.line_2"]
    found = sites.call("POST /list?masks[k]=labels.aB", [])
    assert found.masks["k"].paths == ["labels.aB"]
    deep = '{"parts":{"1":' * 2000 + json.dumps(batch) + "}}" * 2000
    assert sites.call("POST /batch", deep).startswith("400 ")


@pytest.mark.parametrize(
    "query",
    [
        "updateMask=doorCodes.4711x",
        "site.door_codes[4711=a",
        "site.doorCodes.4711=a&site.doorCodes.4711=b",
    ],
)
def test_a_refusal_shows_no_secret_key(sites, query):
    refusal = sites.call(f"PATCH /query/1?{query}")
    assert refusal.startswith("400 ") and "door" in refusal and "4711" not in refusal


def test_a_body_with_a_mask_is_read_as_strictly_as_any(sites):
    twice = '{"updateMask": "title", "update_mask": "kind"}'
    assert "given twice" in sites.call("PATCH /whole/1", twice)
    assert "column 26" in sites.call(
        "PATCH /whole/1", '{"updateMask": "is_open" "site"'
    )
    assert "UTF-8" in sites.call("PATCH /whole/1", {"updateMask": "labels.\ud800"})
    assert "twice" in sites.call("PATCH /sites/1?updateMask=id&updateMask.paths=id")
    escaped = sites.call("PATCH /whole/1", '{"\\u0075pdateMask": "labels.aB"}')
    assert escaped.update_mask.paths == ["labels.aB"]
    labels = {"updateMask": "a_b"}
    request = sites.call("PATCH /whole/1", {"site": {"labels": labels}})
    assert request.site.labels == labels


@pytest.mark.slow
@pytest.mark.once
def test_masks_are_not_sought_in_a_body_of_endless_parts(sites):
    batch = {"requests": [{}] * 400_000}
    assert len(sites.lenient("POST /batch", batch).requests) == 400_000
    batch["requests"].append({"updateMask": "id"})
    assert "400 a body with masks" in sites.lenient("POST /batch", batch)


def test_a_mask_for_reading_is_left_to_the_method_if_no_schema_fits(sites):
    request = sites.call("GET /find?readMask=labels.onCall,place.line2,someOther,a_2")
    assert request.read_mask.paths == [
        *("labels.onCall", "place.line_2", "some_other", "a_2")
    ]


@pytest.mark.parametrize(
    "body, changes",
    [
        ({}, {}),
        ({"id": "1", "version": 9, "labels": {}, "place": {}, "notes": {}}, {}),
        ({"title": "South", "isOpen": False}, {"heading": "South", "isOpen": False}),
        ({"place": None, "labels": None}, {"place": None, "labels": None}),
        (
            {"place": {"line_2": "", "visits": 0}},
            {"place": {"city": "Oslo", "visits": 3}},
        ),
        (
            {"labels": {"onCall": "", "a.`*": "c", "*": "d", "": "e"}},
            {"labels": {"on_call": "a", "onCall": "", "a.`*": "c", "*": "d", "": "e"}},
        ),
        (
            {"floors": {"1e0": {"city": "w"}, "3": {}}},
            {"floors": STORED["floors"] | {"1": {"city": "w", "line2": "y"}, "3": {}}},
        ),
        ({"others": []}, {"others": []}),
        (
            {"notes": {"a": {"b": None}, "fields": {"list_value": []}}},
            {"notes": {"a": {"b": None, "c": 2}, "fields": {"list_value": []}}},
        ),
        ({"built": "1970-01-01T00:00:02Z"}, {"built": "1970-01-01T00:00:02Z"}),
        ({"office": {}, "person": None}, {"office": {}, "person": None}),
        ({"office": None}, {}),
    ],
)
def test_a_patch_with_no_mask_changes_just_what_it_names(sites, body, changes):
    for request in (
        sites.call("PATCH /sites/1", body),
        sites.call("PATCH /sites/1?updateMask=", "\ufeff" + json.dumps(body)),
        sites.call("PATCH /whole/1", {"site": body}),
    ):
        stored = sites.pb.Site.from_dict(STORED, json=True)
        mask = request.update_mask
        mask.apply(request.site, stored)
        assert stored == sites.pb.Site.from_dict(STORED | changes, json=True)
        assert "id" not in mask.paths


def test_when_a_mask_is_implied(sites):
    assert sites.call("PATCH /sites/1").update_mask.paths == []
    assert sites.call("PATCH /query/1?site.isOpen=false").update_mask.paths == [
        "is_open"
    ]
    by_field = sites.call("PATCH /query/1?site.notes.fields[a]=1")
    assert by_field.update_mask.paths == ["notes.a"]
    zero = sites.call("PATCH /sites/1", {"floors": {"0e" + "9" * 30: {}}})
    assert zero.update_mask.paths == ["floors.0"]
    assert sites.call("PUT /sites/1", {"title": "t"}).update_mask is None
    newer = {"kind": "KIND_NEW", "new": 1, "title": "t"}
    assert sites.lenient("PATCH /sites/1", newer).update_mask.paths == ["title"]


def test_an_implied_mask_can_be_printed(sites):
    request = sites.call("PATCH /sites/1", {"labels": {"onCall": "", "a_2": ""}})
    assert wkt.FieldMask.from_json(request.update_mask.to_json()) == request.update_mask


def test_an_implied_mask_cannot_far_outgrow_its_body(sites):
    notes = {"k" * 1000: dict.fromkeys(map(str, range(1000)))}
    assert "400 the body names too" in sites.call("PATCH /sites/1", {"notes": notes})


@pytest.mark.parametrize(
    "url, fields",
    [
        ("/find?filter[colour]=a&$orderby=b&$alt=c", {"colour": "a", "order": "b"}),
        ("/find?sort.by=a&length=b", {"sort": "a", "length": "b"}),
        ("/find?page.size=2", {"page": {"size": 2}}),
        ('/find?filter={"a":[1]}&least=2', {"filter": {"a": [1]}, "least": 2}),
        ("/find?filter.fields[a]=b&least=c", {"filter": {"a": "b"}, "least": "c"}),
        ("/find?least.stringValue=2", {"least": "2"}),
        ("/many/a,b%2Cc/1,2", {"ids": ["a", "b,c"], "numbers": [1, 2]}),
        ("/one/a:b:edit:undo", {"id": "a:b"}),
        ("/one/a:edit%3Aundo", {"id": "a"}),
        ("/one/a%3Aedit:undo", {"code": "a:edit"}),
        ("/tree/a/b/leaves/c", {"id": "a/b", "name": "c"}),
        ("/tree/a%2Fb/leaves/c%2Fd", {"id": "a/b", "name": "c/d"}),
        ("/tree/leaves/c", {"name": "c"}),
        ("/since/1", {"since": "1970-01-01T00:00:01Z"}),
    ],
)
def test_values_in_a_url(sites, url, fields):
    expected = sites.pb.Query.from_dict(fields, json=True)
    assert sites.call(f"GET {url}") == sites.call(f"HEAD {url}") == expected


def test_the_path_displaces_no_member_of_a_oneof(sites):
    assert "400 name and code are both given" in sites.call("GET /one/a:undo?name=b")


def test_a_stream_has_the_requests_that_were_sent(sites):
    assert sites.call("POST /add/1") == sites.call("POST /add/1", "\ufeff []") == []
    first, second = sites.call("POST /add/1?ids=a", [{"size": 1}, {"size": 2}])
    first.ids.clear()
    first.numbers.clear()
    assert second.to_dict() == {"ids": ["a"], "numbers": [1], "page": {"size": 2}}
    assert sites.call("POST /add/1?nope=a", []).startswith("400 ")


def test_a_stream_cannot_multiply_its_query(sites):
    line = "POST /add/1?ids=" + "a" * 20_000
    assert len(sites.call(line, [{}] * 10)) == 10
    assert "400 the URL is too long" in sites.call(line, [{}] * 100)
