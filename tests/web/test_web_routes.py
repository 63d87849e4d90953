"""Which requests `web.app` lets reach a method, and how it reads their JSON."""

import importlib
import subprocess
import sys

import grpc
import pytest

from protosmith import Registry, web, wkt
from protosmith.grpc import StatusError

from . import desks
from .servers import echoing, in_process
from .test_connect import SAY, framed, post

ELSEWHERE = {"origin": "https://elsewhere.invalid"}
CROSS = ELSEWHERE | {"sec-fetch-site": "cross-site"}


@pytest.mark.parametrize(
    "headers, status",
    [
        (CROSS, 403),
        (CROSS | {"content-type": "Text/Plain; application/json"}, 403),
        (CROSS | {"content-type": "multipart/form-data; boundary=x"}, 403),
        (CROSS | {"authorization": "Basic YTpi", "x-forwarded-for": "a"}, 403),
        (CROSS | {"x-requested-with": "a", "sec-fetch-mode": "navigate"}, 403),
        # A proxy that signs users in adds these to a page's plain `fetch`.
        (CROSS | {"authorization": "Bearer a", "sec-fetch-mode": "cors"}, 403),
        (CROSS | {"x-api-key": "a", "grpc-timeout": "5S"}, 403),
        (ELSEWHERE | {"sec-fetch-site": "same-site"}, 403),
        (ELSEWHERE, 403),
        ({"origin": "null"}, 403),
        ({"origin": "http://testserver:81"}, 403),
        ({"content-type": "application/x-www-form-urlencoded"}, 200),
        ({"origin": "http://testserver"}, 200),
        # Behind a proxy that changes the host.
        (ELSEWHERE | {"sec-fetch-site": "same-origin"}, 200),
        (CROSS | {"content-type": "application/json"}, 200),
        (CROSS | {"x-requested-with": "a"}, 200),
    ],
)
def test_a_cross_site_post_needs_a_preflight(api, headers, status):
    calls = []
    client = in_process(web.app(echoing(api.DeskAsyncServicer, calls)))
    assert client.post("/say", content="{}", headers=headers).status_code == status
    if status == 403:
        assert client.post(SAY, content="{}", headers=headers).status_code == 415
    assert len(calls) == (status == 200)


@pytest.mark.parametrize("protocol", ["connect", "grpc-web", "rest"])
def test_only_the_chosen_protocols_are_served(api, protocol):
    client = in_process(web.app(desks.asynchronous(api), protocols=[protocol]))
    query = {"encoding": "json", "message": "{}"}
    odd = {"content-type": "application/grpc-webx"}
    replies = [
        ("connect", post(client, SAY, "json", "{}")),
        ("connect", client.get(SAY, params=query, headers=odd)),
        ("grpc-web", post(client, SAY, "grpc-web", framed(b""))),
        ("rest", client.post("/say")),
    ]
    for name, reply in replies:
        assert reply.status_code == (200 if name == protocol else 404)
    paths = client.get("/openapi.json").json()["paths"]
    assert ("/say" in paths) == (protocol == "rest")
    assert ("/calls.Desk/Absent" in paths) == (protocol == "connect")


def test_the_document_can_be_turned_off(api):
    assert in_process(web.app(api.DeskServicer())).head("/openapi.json").is_success
    client = in_process(web.app(api.DeskServicer(), openapi=False))
    assert client.get("/openapi.json").status_code == 404


@pytest.mark.parametrize("protocols", [[], ["grpc"], "rest"])
def test_unknown_protocols_are_refused(api, protocols):
    with pytest.raises(ValueError, match="'connect', 'grpc-web', 'rest'"):
        web.app(api.DeskServicer(), protocols=protocols)


@pytest.mark.parametrize(
    "stated, statuses", [(None, [200, 400]), (True, [200, 200]), (False, [400, 400])]
)
def test_connect_skips_unknown_keys_and_rest_refuses_them(api, stated, statuses):
    client = in_process(web.app(desks.asynchronous(api), ignore_unknown=stated))
    replies = [client.post(path, json={"newer": 1}) for path in (SAY, "/say")]
    assert [reply.status_code for reply in replies] == statuses


FILES = {
    "pyproject.toml": """
        [tool.protosmith]
        deps = ["googleapis-common-protos"]
        grpc = true
        [[tool.protosmith.targets]]
        only = ["common"]
        out = "routes_shared"
        [[tool.protosmith.targets]]
        only = ["jobs"]
        extern = ["common=routes_shared"]
        out = "routes_jobs"
        """,
    "proto/common/box.proto": """syntax = "proto3";
        import "google/protobuf/any.proto";
        message Box { google.protobuf.Any content = 1; }
        service Boxes { rpc Echo(Box) returns (Box); }""",
    "proto/jobs/late.proto": 'syntax = "proto3"; message Late { string id = 1; }',
    "proto/jobs/job.proto": """syntax = "proto3";
        import "common/box.proto";
        import "google/api/annotations.proto";
        message Job { string id = 1; }
        service Jobs {
          rpc Run(Box) returns (Box) {
            option (google.api.http) = {
              post: "/box" body: "*"
              additional_bindings {post: "/any" body: "content" response_body: "content"}
            };
          }
          rpc Fail(Job) returns (Job) { option (google.api.http).post = "/fail"; }
        }""",
}


@pytest.mark.slow
def test_an_any_finds_the_services_own_types(api, tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-m", "protosmith", "generate"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    monkeypatch.syspath_prepend(tmp_path)
    stubs = importlib.import_module("routes_jobs.jobs.job_grpc")
    shared = importlib.import_module("routes_shared.common.box_grpc")
    Box = importlib.import_module("routes_shared.common.box_pb").Box

    class Jobs(stubs.JobsServicer):
        def Run(self, request, context):
            return request

        def Fail(self, request, context):
            packed = wkt.Any.pack(request)
            raise StatusError(
                grpc.StatusCode.ABORTED, "", [packed, Box(content=packed)]
            )

    boxes = echoing(shared.BoxesAsyncServicer, [])
    client = in_process(web.app(Jobs(), boxes, registry=Registry([api.Reply])))

    def is_echoed(name, **fields):
        packed = {"@type": f"type.googleapis.com/{name}", **fields}
        boxed = {"content": packed}
        for path in ("/box", "/Jobs/Run", "/Boxes/Echo"):
            assert client.post(path, json=boxed).json() == boxed
        return client.post("/any", json=packed).json() == packed

    assert is_echoed("Job", id="7") and is_echoed("calls.Reply", text="a")
    importlib.import_module("routes_jobs.jobs.late_pb")
    assert is_echoed("Late", id="7")
    packed, boxed = client.post("/fail?id=7").json()["error"]["details"]
    assert packed["id"] == boxed["content"]["id"] == "7"
