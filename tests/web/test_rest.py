"""`google.api.http` routes."""

import gzip
import json

import pytest

from protosmith import Error, Registry, web

from .desks import asynchronous, drained, events
from .servers import echoing, from_text, in_process

SELL = "/v1/shelves/a/items/b:sell"
NAME = {"name": "shelves/a/items/b"}


@pytest.fixture(scope="module")
def calls():
    return []


@pytest.fixture(scope="module")
def servicers(api, calls):
    return [echoing(s, calls) for s in (api.ShopAsyncServicer, api.StoreAsyncServicer)]


@pytest.fixture(scope="module")
def shop(servicers):
    with in_process(web.app(*servicers, validate=False, max_body=5000)) as client:
        yield client


@pytest.fixture
def desk(url):
    import httpx2

    with httpx2.Client(base_url=url, trust_env=False, verify=False) as client:
        yield client


def send(client, line, body=None):
    content = body if isinstance(body, str | bytes | None) else json.dumps(body)
    return client.request(*line.split(), content=content)


def message_of(reply, code=400, status="INVALID_ARGUMENT"):
    error = reply.json()["error"]
    assert (reply.status_code, error["code"], error["status"]) == (code, code, status)
    return error["message"]


@pytest.mark.parametrize(
    "line, body, method, fields",
    [
        ("GET /v1/shelves/a/items/b", None, "Get", NAME),
        ("GET /v1/items/-7", None, "Get", {"itemId": "-7"}),
        ("GET /v1/items/newest", None, "Newest", {}),
        ("GET /v1/sizes/2/true", None, "Get", {"size": "SIZE_LARGE", "inStock": True}),
        ("GET /v1/sizes/SIZE_SMALL/false", None, "Get", {"size": "SIZE_SMALL"}),
        ("GET /v1/items/1?itemId=2&$alt=json", None, "Get", {"itemId": "1"}),
        ("GET /v1/shelves/a/items/b:c", None, "Get", {"name": "shelves/a/items/b:c"}),
        (f"POST {SELL}", {"name": "x", "tags": ["t"]}, "Sell", NAME | {"tags": ["t"]}),
        (f"POST {SELL}", None, "Sell", NAME),
        (
            "POST /v1/shelves/a/items?tags=t",
            {"unit_price": 3},
            "Create",
            {"name": "shelves/a", "item": {"unitPrice": 3}, "tags": ["t"]},
        ),
        (
            "PATCH /v1/shelves/a/items/b?updateMask=unitPrice,parts.unit_price",
            {"title": "t"},
            "Update",
            {"item": NAME | {"title": "t"}, "updateMask": "unitPrice,parts.unitPrice"},
        ),
        ("DELETE /v1/files/a/%C3%A9%20%25/c", None, "Remove", {"name": "a/é %/c"}),
        ("DELETE /v1/files/a%2Fb/c", None, "Remove", {"name": "a%2Fb/c"}),
        ("DELETE /v1/files/a%2Fb%2fc", None, "Remove", {"name": "a/b/c"}),
        ("DELETE /v1/files/a", {}, "Remove", {"name": "a"}),
        (f"POST {SELL}", {"name": ""}, "Sell", NAME),
        ("POST /v1/files/a/copies/copies:drop", None, "Remove", {"name": "a/copies"}),
        ("PUT /pairs/a%2Fb", {"count": 2}, "Put", {"key": "a/b", "count": 2}),
    ],
)
def test_routes(shop, calls, line, body, method, fields):
    reply = send(shop, line, body)
    assert (reply.json(), calls[-1][0]) == (fields, method)
    assert reply.headers["content-type"] == "application/json"


@pytest.mark.parametrize(
    "query, fields",
    [
        ("tags=a+b&tags=%26&tags=", {"tags": ["a b", "&", ""]}),
        ("in_stock=true&onSale=false", {"inStock": True, "onSale": False}),
        ("page.size=3&page.next_token=t", {"page": {"size": 3, "nextToken": "t"}}),
        ("limits[a.b]=1&limits.c=2", {"limits": {"a.b": 1, "c": 2}}),
        ("since=1970-01-01T01:00:00%2B01:00", {"since": "1970-01-01T00:00:00Z"}),
        ("within=1.5s&weight=-1e3", {"within": "1.500s", "weight": -1000}),
        ("since.seconds=1&since.nanos=0", {"since": "1970-01-01T00:00:01Z"}),
        ("within.seconds=2&onSale.value=true", {"within": "2s", "onSale": True}),
        ("cursor=_-8&shade=0", {"cursor": "/+8=", "shade": 0}),
    ],
)
def test_query_parameters(shop, query, fields):
    assert shop.get(f"/v1/items/newest?{query}").json() == fields


@pytest.mark.parametrize(
    "path, body",
    [
        ("tags", ["a"]),
        ("tags", []),
        ("items", [{"title": "t"}]),
        ("id", "5"),
        ("id", "0"),
        ("page", {"size": 1}),
        ("page", {}),
    ],
)
def test_one_field_as_the_body_and_as_the_response(shop, path, body):
    assert shop.put(f"/v1/{path}", json=body).json() == body


def test_a_custom_method(shop, calls):
    assert shop.head("/v1/items/8").status_code == 200
    assert calls[-1][1].item_id == 8


def test_an_http_body_is_raw(shop):
    reply = shop.post("/v1/blobs", content=b"\xff", headers={"content-type": "a/b"})
    assert (reply.content, reply.headers["content-type"]) == (b"\xff", "a/b")


@pytest.mark.parametrize(
    "line, body, words",
    [
        ("GET /v1/items/x", None, "item_id"),
        ("GET /v1/items/99999999999999999999", None, "item_id"),
        ("GET /v1/sizes/HUGE/true", None, "size"),
        ("GET /v1/shelves/%FF/items/b", None, "name in the path is not valid UTF-8"),
        ("GET /v1/items/1?name=%FF", None, "name"),
        ("GET /v1/items/1?page.size=x", None, "page.size"),
        ("GET /v1/items/1?inStock=maybe", None, "in_stock"),
        ("GET /v1/items/1?since=today", None, "since"),
        ("GET /v1/items/1?tag=a", None, "did you mean 'tags'"),
        ("GET /v1/items/1?%FF=a", None, "names no field"),
        ("GET /v1/items/1?name=a&name=b", None, "'name' is given twice"),
        ("GET /v1/items/1?page=a&page.size=1", None, "'page.size' is given twice"),
        ("GET /v1/items/1?color=a&shade=1", None, "shade"),
        ("GET /v1/items/1?items.title=a", None, "not a single message"),
        ("GET /v1/items/1?tags[0]=a", None, "only a map"),
        ("GET /v1/items/1?item" + ".parts.a" * 200 + "=1", None, "parts"),
        ("GET /v1/items/1?" + "tags&" * 10_000, None, "more than 10000 parameters"),
        ("GET /v1/items/1?since.nanos=-1", None, "since"),
        ("GET /v1/items/1?within=1s&within.nanos=1", None, "is given twice"),
        ("DELETE /v1/files/a", {"inStock": True}, "this route takes no body"),
        ("DELETE /v1/files/a%2F%2e.%2Fb", None, "has .. beside an escaped slash"),
        (f"POST {SELL}?tags=a", {}, "'tags' belongs in the body"),
        (f"POST {SELL}", {"items": [{}, {"unitPrice": "x"}]}, "items[1].unit_price"),
        (f"POST {SELL}", {"nope": 1}, "nope"),
        (f"POST {SELL}", {"item": {"extra": {"@type": "a/b.C"}}}, "item.extra"),
        (f"POST {SELL}", "{", "line 1"),
        (f"POST {SELL}", b"\xff", "UTF-8"),
        (f"POST {SELL}", "[" * 4000, "Request"),
        ("POST /v1/shelves/a/items", {"size": []}, "Request.item.size"),
        ("PUT /v1/tags", [1], "tags[0]"),
        ("PUT /v1/tags", "[" * 4000, "tags: is not valid JSON"),
        ("PUT /v1/items", '[{"title": "a", "title": "b"}]', "title"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_malformed_input_is_a_400_that_names_the_field(shop, calls, line, body, words):
    calls.clear()
    message = message_of(send(shop, line, body))
    assert words in message and calls == []
    assert not any(advice in message for advice in ("registry", "ignore_unknown"))


def test_no_route(shop):
    for path in ("/", "/v1/items", "/v1/items/1/", "/v1/shelves//items/b"):
        assert shop.get(path).status_code in (404, 405)
    assert message_of(shop.get("/v2"), 404, "NOT_FOUND") == "no such route"
    reply = shop.delete("/v1/items/1")
    assert message_of(reply, 405, "UNIMPLEMENTED")
    assert reply.headers["allow"] == "GET, HEAD"


def test_options_of_reading(api, servicers):
    lenient = in_process(web.app(*servicers, ignore_unknown=True))
    assert lenient.post(f"{SELL}?new=1", json={"new": 1}).json() == NAME
    body = {"item": {"extra": {"@type": "a/calls.Reply", "text": "t"}}}
    knowing = in_process(
        web.app(*servicers, validate=False, registry=Registry([api.Reply]))
    )
    assert knowing.post(SELL, json=body).json() == body | NAME


def test_the_limit_counts_what_is_decompressed(shop):
    def post(data, encoding="gzip"):
        return shop.post(SELL, content=data, headers={"content-encoding": encoding})

    fits = b"{}".ljust(5000)
    assert post(gzip.compress(fits)).json() == post(fits, "identity").json() == NAME
    for reply in (
        post(fits + b" ", "identity"),
        post(iter([fits, b" "]), "identity"),
        post(gzip.compress(fits + b" ")),
        post(gzip.compress(fits) * 2),
    ):
        assert "5000 bytes" in message_of(reply, 413, "RESOURCE_EXHAUSTED")
    assert "not valid gzip" in message_of(post(gzip.compress(fits)[:-9]))
    assert "content-encoding" in message_of(post(fits, "br"))


def test_a_faulty_rule_is_the_servers_fault(servicers, caplog):
    reply = in_process(web.app(*servicers, validate=True)).post(
        "/faulty", json={"count": 1}
    )
    assert "no_such_field" not in message_of(reply, 500, "INTERNAL")
    assert "faulty rule" in caplog.text


def test_googles_status_codes(desk):
    codes = [desk.post("/say", json={"text": str(n)}).status_code for n in range(1, 17)]
    assert codes[:8] == [499, 500, 400, 504, 404, 409, 403, 429]
    assert codes[8:] == [400, 409, 400, 501, 500, 503, 500, 401]


def test_googles_error_body(desk):
    prefix = "type.googleapis.com/"
    info = {"@type": f"{prefix}google.rpc.ErrorInfo", "reason": "GONE"}
    info["metadata"] = {"a": "b"}
    reply = desk.post("/say", json={"text": "rich"})
    assert message_of(reply, 404, "NOT_FOUND") == "nö such\n100% item"
    item = {"@type": f"{prefix}shop.Item", "unitPrice": 5}
    assert reply.json()["error"]["details"] == [item, info]
    assert desk.post("/say", json={"text": "status"}).json()["error"]["details"] == [
        info
    ]
    assert "secret" not in desk.post("/say", json={"text": "crash"}).text


def test_violations(desk):
    for reply in (
        desk.post("/say", json={"sizes": [-1]}),
        desk.post("/split", json={"sizes": [-1]}),
        desk.post("/join", json=[{"sizes": [-1]}]),
    ):
        assert message_of(reply).startswith("sizes[0]: ")
        (detail,) = reply.json()["error"]["details"]
        assert detail["@type"] == "type.googleapis.com/buf.validate.Violations"
        assert detail["violations"][0]["ruleId"] == "int32.gte"
    assert drained() == []


def test_a_stream_is_an_array(desk):
    a, b = {"text": "a"}, {"text": "b"}
    assert desk.post("/split", json={"text": "a b"}).json() == [a, b]
    assert desk.post("/split", json={}).json() == []
    first, last = desk.post("/split", json={"text": "a abort"}).json()
    assert (first, last["error"]["status"]) == (a, "NOT_FOUND")
    assert desk.post("/split", json={"text": "abort"}).status_code == 404
    assert desk.post("/join", json=[a, b]).json() == {"text": "a b"}
    assert desk.post("/join", content=" [\n] ").json() == {}
    assert desk.post("/join", content='[ {"text":"é],"} ,\n{} ]').json() == {
        "text": "é], "
    }


@pytest.mark.parametrize(
    "body, words",
    [
        ('[{}, {"text": 1}]', "element 1: Ask.text: "),
        ('[{"text": "a", "text": "b"}]', "element 0: Ask"),
        ("[{}, ]", "the body: is not valid JSON, at line 1"),
        (b'["\xff"]', "the body: is not valid JSON"),
    ],
)
def test_an_element_of_a_stream_is_read_as_strictly_as_a_body(desk, body, words):
    assert words in message_of(desk.post("/join", content=body))


def test_headers_are_metadata(desk):
    reply = desk.post("/say", json={"text": "tags"}, headers={"Tag-Bin": "AP8="})
    assert reply.headers["tag-bin"] == reply.headers["trailer-tag-bin"] == "AP8"
    refused = desk.post("/say", json={"text": "tags"}, headers={"tag-bin": "A"})
    assert "tag-bin is not base64" in message_of(refused)


def test_a_deadline_or_a_client_that_leaves_ends_the_method(desk):
    import httpx2

    wait = {"text": "wait"}
    late = desk.post("/say", json=wait, headers={"grpc-timeout": "200m"})
    assert message_of(late, 504, "DEADLINE_EXCEEDED")
    with pytest.raises(httpx2.ReadTimeout):
        desk.post("/say", json=wait, timeout=httpx2.Timeout(10, read=0.2))
    assert sorted(events.get(timeout=10) for _ in range(4)) == [
        *["began"] * 2,
        *["ended"] * 2,
    ]
    assert "grpc-timeout" in message_of(
        desk.post("/say", headers={"grpc-timeout": "x"})
    )


def test_what_app_refuses(api):
    with pytest.raises(TypeError, match="expected a servicer object"):
        web.app(api.DeskServicer)
    with pytest.raises(ValueError, match="two servicers serve calls.Desk"):
        web.app(asynchronous(api), api.DeskServicer())


@pytest.mark.once
@pytest.mark.slow
def test_a_bad_rule_names_its_method(tmp_path):
    rules = {
        'get: "v1"': "not a valid path template",
        'get: "/{x=**}/**"': "more than once",
        'get: "/{y}"': "M has no field 'y'",
        'get: "/{x.y}"': "M.x is not a message",
        'get: "/{many}"': "is a map",
        'post: "/" body: "y"': "M has no field 'y'",
    }
    body = "message M { string x = 1; map<string, string> many = 2; }"
    for n, rule in enumerate(rules):
        option = f"option (google.api.http) = {{{rule}}};"
        body += f"service S{n} {{ rpc Get(M) returns (M) {{ {option} }} }}"
    _, stubs = from_text(tmp_path, "bad_rules", body)
    for n, words in enumerate(rules.values()):
        with pytest.raises(Error, match=f"rule of S{n}.Get: .*{words}"):
            web.app(getattr(stubs, f"S{n}Servicer")())
