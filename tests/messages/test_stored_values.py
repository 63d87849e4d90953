"""Whatever does not go by the attribute is blind to `types`, and runs no converter."""

import copy
from uuid import UUID

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import protosmith
from protosmith import pb2, reflect
from protosmith.testing import messages
from protosmith.wkt import FieldMask

from . import typed

Plain, Typed, Failing = (
    registry.message("typed.Order")
    for registry in (typed.PLAIN, typed.TYPED, typed.FAILING)
)
few = settings(
    max_examples=15, derandomize=True, deadline=None, suppress_health_check=HealthCheck
)


def outcome(job, *arguments):
    try:
        return job(*arguments)
    except protosmith.Error as error:
        return str(error)


def wire(message):
    return message.encode(deterministic=True)


def masked(order):
    target = type(order)()
    paths = ["id", "placed_at.seconds", "due.year", "tags", "totals", "account"]
    FieldMask(paths=paths).apply(order, target)
    return wire(target)


def reflected(order):
    target = type(order)()
    for field, value in reflect.all_fields(order).items():
        reflect.set_field(target, field, value)
    reflect.set_field(target, "parts", [{"id": "x", "payer": ("account", "y")}])
    reflect.set_path(target, "parts[1]", {"due": {"year": 1}})
    reflect.set_path(target, "totals['a']", "b")
    reflect.clear_field(target, "payer")
    return wire(target), reflect.get_path(target, "parts[0].id")


def unpickled(order):
    other = type(order)()
    other.__setstate__(order.__reduce__()[2])
    return wire(other)


JOBS = [
    wire,
    masked,
    reflected,
    unpickled,
    lambda m: m.to_json(print_defaults=True),
    lambda m: m.to_text(),
    lambda m: repr(m.to_dict(print_defaults=True)),
    lambda m: wire(type(m).from_json(m.to_json())),
    lambda m: wire(type(m).from_text(m.to_text())),
    lambda m: wire(type(m).from_dict(m.to_dict())),
    lambda m: (wire(copy.copy(m)), wire(copy.deepcopy(m)), m == m.clone()),
    lambda m: str(protosmith.diff(m, type(m)())),
    lambda m: str(protosmith.diff(type(m)(), type(m)(parts=[m]))),
    lambda m: wire(pb2.from_pb2(pb2.to_pb2(m), type(m))),
]


def assert_alike(order, jobs):
    for job in jobs:
        plain, *others = (
            outcome(job, cls.decode(order.encode())) for cls in (Plain, Typed, Failing)
        )
        assert others == [plain, plain]


@few
@given(messages(Failing))
def test_types_change_no_stored_value(order):
    assert_alike(order, JOBS)


@pytest.mark.slow
@few
@given(messages(Failing))
def test_types_change_no_table_or_model(order):
    arrow = pytest.importorskip("protosmith.arrow")
    arrays = pytest.importorskip("protosmith.arrays")
    pydantic = pytest.importorskip("pydantic")

    def table(m):
        made = arrow.to_table([m], type(m))
        return str(made), [wire(each) for each in arrow.from_table(made, type(m))]

    def model(m):
        adapter = pydantic.TypeAdapter(type(m))
        text = adapter.dump_json(m)
        return text, wire(adapter.validate_json(text)), adapter.json_schema()

    def array(m):
        arrays.set(m, "sizes", arrays.get(m, "sizes")[::-1])
        return wire(m)

    assert_alike(order, [table, model, array])


@few
@given(messages(Typed, id=st.uuids(), account=st.just("raw")))
def test_a_strategy_may_give_either_value(order):
    assert type(order.id) is UUID and reflect.get_field(order, "account") == "raw"
