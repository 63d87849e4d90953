"""Rules as servers and `Validated` apply them: to partial updates, secrets and floods."""

import itertools
import sys
import traceback
from pathlib import Path
from types import SimpleNamespace

import grpc
import pytest
from fastapi import FastAPI
from pydantic import TypeAdapter, ValidationError

from protosmith import web, wkt
from protosmith.grpc import error_details
from protosmith.validation import RuleError, Validated, validate, violations

from ..grpc.stubs import running
from .servers import generated, in_process, under_uvicorn

SECRET = "hunter2"


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    out = tmp_path_factory.mktemp("rules") / "sites_api"
    names = "sites_pb", "sites_grpc", "buf.validate.validate_pb"
    modules = generated(Path(__file__).parent / "rules_proto", out, *names)
    return SimpleNamespace(**{n: getattr(m, n) for m in modules for n in m.__all__})


def servicer(sites):
    def answer(self, request, context):
        return sites.Site()

    names = "UpdateSite", "CreateSite", "UpdateMany", "FindSite", "Put", "LogIn"
    return type("Sites", (sites.SitesServicer,), dict.fromkeys(names, answer))()


@pytest.fixture(scope="module", params=["grpc", "connect"])
def refused(request, sites):
    """Calls a server that has default settings, and gives the violations."""
    if request.param == "grpc":
        server, connect = running(servicer(sites).add_to_server), grpc.insecure_channel
    else:
        server, connect = under_uvicorn(web.app(servicer(sites))), web.channel

    def call(method, message):
        try:
            getattr(sites.SitesClient(channel), method)(message)
        except grpc.RpcError as error:
            assert error.code() is grpc.StatusCode.INVALID_ARGUMENT
            (detail,) = error_details(error, sites.Violations)
            assert SECRET not in error.details() + detail.to_json()
            return detail.violations
        return []

    with server as address, connect(address) as channel:
        yield call


def update(sites, mask, site, **others):
    paths = wkt.FieldMask(paths=mask.split())
    site = None if site is None else sites.Site.from_dict(site)
    return sites.UpdateSiteRequest(site=site, update_mask=paths, **others)


def rule_ids(found):
    return sorted(violation.rule_id for violation in found)


@pytest.mark.parametrize(
    "mask, site, broken",
    [
        ("desks", {"desks": 1, "email": "bad", "doors": [{}]}, ""),
        ("desks", {"desks": -1}, "int32.gte"),
        ("title notes", {}, "required required"),
        ("notes", {"notes": {}}, ""),
        ("notes.gone", {}, ""),
        ("lifts.value", {"lifts": {"value": -1}}, "int32.gt"),
        ("staff", {"staff": 9}, ""),
        ("staff desks", {"staff": 9, "desks": 1}, "seats"),
        ("address", {"address": {"city": "a"}}, "string.len"),
        ("address.city", {"address": {"city": "a"}}, ""),
        ("address.city", {}, "required"),
        ("quotas", {"quotas": {"ab": 1}}, "map.min_pairs"),
        ("quotas.ab quotas.gone", {"quotas": {"ab": 1, "c": 0}}, ""),
        ("quotas.`a.b`", {"quotas": {"a.b": 0}}, "int32.gt"),
        ("quotas.a", {"quotas": {"a": 100}}, "small string.min_len"),
        ("annexes.1.city", {"annexes": {1: {"city": "a"}, 2: {}}}, ""),
        ("annexes.*.city", {"annexes": {0: {"city": "a"}, 2: {}}}, "int32.gt required"),
        ("annexes.1.city", {}, "required"),
        ("doors.*.code", {"doors": [{"code": "1234"}, {}]}, "string.len"),
        ("doors.*.city", {"doors": [{"city": "a"}] * 3}, "repeated.max_items"),
        ("doors.*.code", {"doors": [{"code": "0000"}]}, "open"),
        ("doors.*.city", {"doors": [{"city": "a", "code": "0000"}]}, ""),
        ("annexes.50.city", {"annexes": {50: {"city": "x"}}}, "far low"),
        ("annexes.1.floors annexes.50.floors", {"annexes": {1: {"city": "x"}}}, ""),
        ("email", {}, ""),
        ("email", {"email": "bad"}, "string.email"),
        ("email phone", {}, "required"),
        ("lease", {}, ""),
        ("lease", {"lease": "ab", "deed": "b"}, ""),
        ("lease deed", {}, "message.oneof"),
        ("lease deed", {"lease": "ab", "deed": "b"}, "message.oneof"),
        ("", {"desks": 1}, ""),
        ("", {"desks": -1}, "int32.gte"),
        ("staff", {"id": "x"}, "string.pattern"),
        ("staff", {"id": "0"}, "not_zero"),
        ("staff", {"id": "9"}, "not_nine"),
        ("staff", None, "required"),
    ],
)
def test_an_update_is_judged_by_its_mask(sites, refused, mask, site, broken):
    assert rule_ids(refused("UpdateSite", update(sites, mask, site))) == broken.split()


def test_masked_violations_are_those_of_protovalidate(sites, refused):
    site = {"desks": -1, "address": {"floors": [0]}, "annexes": {0: {}}, "doors": [{}]}
    every = refused("UpdateSite", update(sites, "*", site))
    assert rule_ids(every) == rule_ids(violations(update(sites, "*", site)))
    paths = "title", "desks", "address.floors", "annexes.*.code", "doors.*.city"
    for mask in itertools.combinations(paths, 2):
        names = [["site", *path.replace("*.", "").split(".")] for path in mask]
        wanted = [v for v in every if [e.field_name for e in v.field.elements] in names]
        found = refused("UpdateSite", update(sites, " ".join(mask), site))
        assert [v for v in found if not v.for_key] == wanted != []


def test_the_rest_of_a_request_is_judged_whole(sites, refused):
    good, site = update(sites, "desks", {"desks": 1}), sites.Site(desks=1)
    long = update(sites, "desks", {"desks": 1}, reason="long")
    assert rule_ids(refused("UpdateSite", long)) == ["string.max_len"]
    assert refused("UpdateMany", sites.Batch(requests=[good, good])) == []
    found = refused("UpdateMany", sites.Batch(requests=[good, good, long]))
    assert rule_ids(found) == ["repeated.max_items", "string.max_len"]
    assert found[1].field.elements[0].index == 2
    assert refused("CreateSite", good)
    reading = sites.FindSiteRequest(site=site, read_mask=good.update_mask)
    assert refused("FindSite", reading)


def test_a_mask_that_names_no_field_excuses_nothing(sites):
    with pytest.raises(ValidationError, match="site.title"):
        checked = TypeAdapter(Validated[sites.UpdateSiteRequest])
        checked.validate_python(update(sites, "nope", {"desks": 1}))


@pytest.mark.parametrize(
    "mask, site, broken",
    [
        ("staff", {"desks": -1}, "int32.gte"),
        ("address.city", {"address": {"city": "a", "code": "1"}}, "string.len"),
        ("address.code", {"address": {"code": "1234"}}, ""),
        ("quotas.ab", {"quotas": {"ab": 1, "cd": 0}}, "int32.gt"),
        ("quotas.ab", {"quotas": {"ab": 1}}, ""),
        ("doors.*.city", {"doors": [{"city": "a", "code": "1"}]}, "string.len"),
    ],
)
def test_an_update_that_may_create_is_judged_by_all_that_it_sets(
    sites, refused, mask, site, broken
):
    request = update(sites, mask, site, allow_missing=True)
    assert rule_ids(refused("UpdateSite", request)) == broken.split()


@pytest.mark.parametrize("transport", ["grpc", "connect", "async connect"])
def test_a_mask_that_cannot_be_applied_is_the_callers_fault(sites, transport):
    def apply(self, request, context):
        own = wkt.FieldMask(paths=["typo"])
        (own if request.reason else request.update_mask).apply(
            request.site, sites.Site()
        )

    async def apply_later(*arguments):
        apply(*arguments)

    base, method = sites.SitesServicer, apply
    if transport == "async connect":
        base, method = sites.SitesAsyncServicer, apply_later
    served = type("Sites", (base,), {"UpdateSite": method})()
    if transport == "grpc":
        server = running(lambda server: served.add_to_server(server, validate=False))
    else:
        server = under_uvicorn(web.app(served, validate=False))
    connect = grpc.insecure_channel if transport == "grpc" else web.channel
    with server as address, connect(address) as channel:
        call = sites.SitesClient(channel).UpdateSite
        with pytest.raises(grpc.RpcError) as theirs:
            call(update(sites, "nope", {}))
        with pytest.raises(grpc.RpcError) as ours:
            call(update(sites, "title", {}, reason="own"))
    assert theirs.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    assert "Site has no field 'nope'" in theirs.value.details()
    assert ours.value.code() is grpc.StatusCode.UNKNOWN


def test_a_patch_over_rest(sites):
    with in_process(web.app(servicer(sites))) as client:
        for desks, status in (9, 200), (-1, 400):
            reply = client.patch("/sites/1?updateMask=desks", json={"desks": desks})
            assert reply.status_code == status


def test_a_flood_of_violations_hides_no_masked_one(sites, refused):
    site = {"address": {"floors": [0] * 40_000}, "doors": [{"floors": [1] * 40_000}]}
    assert refused("UpdateSite", update(sites, "doors.*.floors", site)) == []
    site["doors"][0]["floors"].append(0)
    assert len(refused("UpdateSite", update(sites, "doors.*.floors", site))) == 1


@pytest.mark.parametrize(
    "floors, depth, key, count",
    [(50, 0, "", 50), (1000, 0, "", 100), (2000, 30, "k", 1), (500, 1, "k" * 9999, 1)],
    ids=["few", "many", "deep", "long key"],
)
def test_the_cost_of_a_refusal_is_bounded(sites, floors, depth, key, count):
    site = {"address": {"city": "a", "code": "1234", "floors": [0] * floors}}
    valid = {"id": "1", "title": "a", "desks": 1, "phone": "", "deed": "a"}
    valid |= {"notes": {}, "quotas": {"aa": 1, "bb": 1}}
    for _ in range(depth):
        site = {
            "branches": {key: site | valid},
            "address": {"city": "a", "code": "1234"},
        }
    with pytest.raises(ValidationError) as caught:
        TypeAdapter(Validated[sites.Site]).validate_python(site | valid)
    assert caught.value.error_count() == count
    assert len(caught.value.json()) < 1000 * count


def test_secrets_are_in_no_violation(sites, refused):
    login = sites.Login(user=SECRET, password=SECRET, homes={SECRET: sites.Address()})
    found = violations(sites.Logins(logins=[login]))
    assert len(found) == len(refused("LogIn", sites.Logins(logins=[login]))) == 7
    assert SECRET not in repr(found)
    assert "logins[0].homes[<redacted>].city" in {v.path for v in found}
    texts = {v.rule_id: v.message for v in violations(sites.Login(user="root"))}
    assert (texts["user"], texts["fixed"]) == ("root is taken", "needs a dash")
    assert "12" in texts["string.min_len"]


def test_a_faulty_rule_quotes_no_secret(sites):
    with pytest.raises(RuleError) as caught:
        validate(sites.Pin(pin=SECRET))
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "body",
    [
        {"logins": [{"user": SECRET, "password": SECRET, "homes": {SECRET: {}}}]},
        {"logins": [{"homes": {SECRET: {"nope": SECRET}}}]},
        {"logins": [{"pasword": SECRET}]},
        {"logins": [{"password": [SECRET]}]},
        {"logins": [f'{{"password": "{SECRET}"}}']},
        {"logins": {"password": SECRET}},
        [{"password": SECRET}],
    ],
)
def test_secrets_are_in_no_422(sites, body):
    app = FastAPI()

    @app.post("/")
    def log_in(logins: Validated[sites.Logins]) -> None: ...

    with in_process(app) as client:
        reply = client.post("/", json=body)
    assert reply.status_code == 422 and SECRET not in reply.text


@pytest.mark.parametrize(
    "body", [{"user": {"password": SECRET}}, {"mask": f"door_codes.{SECRET}"}]
)
def test_a_secret_out_of_place_is_in_no_error_of_pydantic(sites, body):
    with pytest.raises(ValidationError) as caught:
        TypeAdapter(sites.Login).validate_python(body)
    assert SECRET not in caught.value.json()


def test_fastapi_publishes_the_rules_that_it_enforces(sites):
    app = FastAPI()

    @app.post("/checked")
    def checked(site: Validated[sites.Site]) -> sites.Site: ...

    @app.post("/plain")
    def plain(site: sites.Site) -> sites.Site: ...

    @app.post("/update")
    def patch(request: Validated[sites.UpdateSiteRequest]) -> sites.Site: ...

    document = app.openapi()

    def named(schema):
        return document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]

    def body(path):
        content = document["paths"][path]["post"]["requestBody"]["content"]
        return named(content["application/json"]["schema"])

    def shown(site):
        code = named(site["properties"]["address"])["properties"]["code"]
        return "required" in site, "minLength" in code

    assert shown(body("/checked")) == (True, True)
    assert shown(body("/plain")) == (False, False)
    fields = body("/update")["properties"]
    assert fields["reason"]["maxLength"] == 3
    assert shown(named(fields["site"])) == (False, False)
    answer = document["paths"]["/plain"]["post"]["responses"]["200"]["content"]
    assert shown(named(answer["application/json"]["schema"])) == (True, True)


def test_a_server_without_the_extra_does_not_start(sites, monkeypatch):
    for name in list(sys.modules):
        if name.startswith(("protosmith._validation", "protosmith.grpc._validating")):
            monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "protovalidate", None)
    with pytest.raises(ModuleNotFoundError, match=r"\[validation\].*validate=False"):
        web.app(servicer(sites))
    with in_process(web.app(servicer(sites), validate=False)) as client:
        assert client.post("/sites.Sites/Put", json={}).status_code == 200
