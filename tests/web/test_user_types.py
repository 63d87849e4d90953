"""A request whose value its type refuses is the caller's fault, on every transport."""

from uuid import UUID

import grpc
import pytest

from protosmith import web
from protosmith.generator import generate

from ..grpc.stubs import imported, running
from .servers import in_process, under_grpc_aio, under_uvicorn

pytestmark = pytest.mark.slow

SCHEMA = """syntax = "proto3";
import "google/api/annotations.proto";
import "google/protobuf/field_mask.proto";
message Line { map<string, string> ids = 1; }
message Cart { repeated Line lines = 1; string id = 2; repeated string tags = 3; }
message Change { Cart cart = 1; google.protobuf.FieldMask update_mask = 2; }
service Carts {
  rpc Update(Change) returns (Change) {
    option (google.api.http) = { patch: "/carts/{cart.id}" body: "cart" };
  }
  rpc Put(Cart) returns (Cart) { option (google.api.http) = { get: "/carts/{id}" }; }
  rpc Upload(stream Cart) returns (Cart);
}
"""


@pytest.fixture(scope="module")
def carts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("carts")
    (folder / "m.proto").write_text(SCHEMA)
    generate(
        folder / "m.proto",
        out=folder / "carts_api",
        deps="googleapis-common-protos",
        types=dict.fromkeys(("Line.ids", "Cart.id", "Cart.tags"), "uuid.UUID"),
        grpc=True,
    )
    pb, stubs = imported(folder, "carts_api.m_pb", "carts_api.m_grpc")

    class Carts(stubs.CartsServicer):
        def Put(self, request, context):
            return pb.Cart(id=request.id, tags=request.tags)

        def Update(self, request, context):
            return request

        def Upload(self, requests, context):
            return list(requests)[-1]

    return pb.Cart, stubs.CartsClient, Carts


@pytest.mark.parametrize("transport", ["grpc", "grpc-async", "connect"])
def test_a_refused_value_is_an_invalid_argument(carts, transport):
    cart, client_class, servicer = carts
    if transport == "connect":
        server, connect = under_uvicorn(web.app(servicer())), web.channel
    else:
        serve = running if transport == "grpc" else under_grpc_aio
        server, connect = serve(servicer().add_to_server), grpc.insecure_channel
    good = cart(id=UUID(int=1))
    bad = cart.from_dict({"lines": [{}, {"ids": {"a": "x"}}]})
    with server as address, connect(address) as channel:
        client = client_class(channel)
        assert client.Put(good) == good and client.Put(cart()) == cart()
        for call, request in ((client.Put, bad), (client.Upload, iter([good, bad]))):
            with pytest.raises(grpc.RpcError) as caught:
                call(request)
            assert caught.value.code() is grpc.StatusCode.INVALID_ARGUMENT
            expected = "Cart.lines[1].ids['a']: is not a valid UUID"
            assert caught.value.details() == expected


def test_rest_goes_by_the_stored_value(carts):
    with in_process(web.app(carts[2]())) as client:
        good, bad = (client.get(f"/carts/{text}") for text in (UUID(int=1), "x"))
    assert good.json() == {"id": str(UUID(int=1))}
    assert bad.status_code == 400 and "Cart.id: is not a valid UUID" in bad.text


def test_queries_and_masks_go_by_the_stored_value(carts):
    key = UUID(int=255).hex.upper()
    with in_process(web.app(carts[2]())) as client:
        good, bad = (client.get(f"/carts/{key}?tags={tag}") for tag in (key, "x"))
        change = client.patch(f"/carts/{key}", json={"tags": [key]})
    assert good.json() == {"id": str(UUID(key)), "tags": [key]}
    assert bad.status_code == 400 and "Cart.tags[0]: is not" in bad.text
    assert change.json() == {"cart": {"id": key, "tags": [key]}, "updateMask": "tags"}
