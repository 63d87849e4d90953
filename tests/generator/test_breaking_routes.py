"""What regenerating says about a change to a method's REST routes."""

import pytest

from protosmith_generator._input import Inputs, Sources
from protosmith_generator._output import Comparison

from .helpers import generate, proto, write

pytestmark = pytest.mark.once

DEP = "googleapis-common-protos"
GET, POST = 'get: "/a/{id}"', 'post: "/b" body: "*"'
CUSTOM = 'custom { kind: "%s" path: "/a/{id}" }'
MORE = "%s additional_bindings { %s }"

# A rule before and after, and what is said of the method's route.
CHANGES = [
    (None, GET, []),
    (GET, MORE % (GET, POST), []),
    (MORE % (GET, POST), MORE % (POST, GET), []),
    (GET, 'get: "/a/{id=*}"', []),
    (GET, CUSTOM % "get", []),
    (GET, CUSTOM % "*", []),
    (GET, GET + ' response_body: "*"', []),
    (GET, None, ["GET /a/{id} was removed"]),
    (GET, 'get: "/b/{id}"', ["GET /a/{id} changed to GET /b/{id}"]),
    (GET, 'delete: "/a/{id}"', ["GET /a/{id} changed to DELETE /a/{id}"]),
    (CUSTOM % "*", GET, ["* /a/{id} changed to GET /a/{id}"]),
    (MORE % (GET, POST), GET, ["POST /b was removed"]),
    (
        MORE % (GET, POST),
        'put: "/c"',
        ["GET /a/{id} was removed or changed", "POST /b was removed or changed"],
    ),
    (
        MORE % (GET, POST),
        MORE % (GET, 'post: "/b" body: "id"'),
        ["POST /b changed its body from '*' to 'id'"],
    ),
    (
        GET,
        GET + ' response_body: "id"',
        ["GET /a/{id} changed its response_body from '' to 'id'"],
    ),
]


def schema(option, package="p"):
    body = "message M { string id = 1; } service S { rpc A(M) returns (M) { %s } }"
    return proto(body % option, "google/api/annotations.proto", package=package)


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    schemas = []
    for side in (0, 1):
        root = tmp_path_factory.mktemp("version")
        for index, change in enumerate(CHANGES):
            rule = change[side]
            option = f"option (google.api.http) = {{ {rule} }};" if rule else ""
            write(root, {f"{index}.proto": schema(option, f"p{index}")})
        schemas.append(Sources(Inputs([root], deps=[DEP])).read())
    return schemas


@pytest.mark.parametrize("index", range(len(CHANGES)))
def test_findings(versions, index):
    found = Comparison(*versions).changes_in(f"{index}.proto")
    assert [(each.subject, each.problem, each.breaks_data) for each in found] == [
        (f"p{index}.S.A", f"its route {words}", False) for words in CHANGES[index][2]
    ]


def test_a_run_lists_the_route_and_does_not_fail():
    for rule in ('get = "/v1/notes/{id}"', 'post = "/v2/memos/{id}:fetch"'):
        write("proto", {"a.proto": schema(f"option (google.api.http).{rule};")})
        said = generate("--dep", DEP, "--fail-on-breaking")
    assert "p.S.A: its route GET /v1/notes/{id} changed to POST /v2/memos" in said
