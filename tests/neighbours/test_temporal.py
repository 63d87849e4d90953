"""The example's payload converter, against the one that a worker on Google's classes has."""

import runpy

import pytest

from protosmith.pb2 import to_pb2
from protosmith.wkt import Any

from ..support import ROOT
from .orders import order_pb2, our

pytestmark = [pytest.mark.slow, pytest.mark.once]


@pytest.fixture(scope="module")
def ours():
    example = runpy.run_path(ROOT / "examples" / "temporal_converter.py")
    return example["DATA_CONVERTER"].payload_converter


@pytest.fixture(scope="module")
def googles():
    from temporalio.converter import DataConverter

    return DataConverter.default.payload_converter


@pytest.fixture
def pair():
    order = our("Order")(id="é", state="PAID", placed_at={"nanos": 1}, notes={"n": [1]})
    order.events = [Any.pack(our("Refund")(amount={"minor_units": 2**60}))]
    return order, to_pb2(order, order_pb2().Order)


def test_each_reads_the_others_payloads(ours, googles, pair):
    order, theirs = pair
    written, expected = ours.to_payload(order), googles.to_payload(theirs)
    assert written.metadata == expected.metadata
    assert googles.from_payload(written) == theirs
    for hint in type(order), our("Refund") | type(order) | None:
        assert ours.from_payload(expected, hint) == order


def test_binary_payloads_and_newer_fields_are_read(ours, pair):
    from temporalio.converter import BinaryProtoPayloadConverter

    order, theirs = pair
    binary = BinaryProtoPayloadConverter().to_payload(theirs)
    newer = ours.to_payload(order)
    newer.data = newer.data.replace(b"{", b'{"added":1,', 1)
    assert ours.from_payloads([binary, newer], [type(order)] * 2) == [order, order]


def test_other_values_are_converted_as_before(ours, googles, pair):
    values = [None, b"raw", {"a": [1]}, pair[1]]
    assert ours.to_payloads(values) == googles.to_payloads(values)
    assert ours.from_payloads(ours.to_payloads(values)) == values
