"""Fields that read as the user's own types."""

import copy
import inspect
import pickle
import pprint
import typing
from collections.abc import MutableMapping, MutableSequence, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from unittest import mock
from uuid import UUID

import pytest

import protosmith
from protosmith import reflect
from protosmith._views.classes import view_class_of
from protosmith.generator import load
from protosmith.wkt import Timestamp

from . import typed
from .typed import Cents

Order = typed.TYPED.message("typed.Order")
Plain = typed.PLAIN.message("typed.Order")
OrderView = view_class_of(Order)
A, B = UUID(int=10), UUID(int=11)
NOON = datetime(2024, 5, 1, 12, 0, 0, 7, tzinfo=UTC)
# A field, the user's value and the schema's.
VALUES = [
    ("id", A, str(A)),
    ("from_", A, str(A)),
    ("key", A, A.bytes),
    ("placed_at", NOON, {"seconds": 1714564800, "nanos": 7000}),
    ("wait", timedelta(seconds=-1.5), {"seconds": -1, "nanos": -500_000_000}),
    ("due", date(2024, 2, 29), {"year": 2024, "month": 2, "day": 29}),
    ("rank", 0, {}),
    ("amount", Decimal("1.50"), "1.50"),
    ("customer", "ann", "ann"),
    ("count", 3, 3),
    ("ratio", 0.5, 0.5),
    ("price", Cents(5), {"cents": 5}),
    ("tags", [A, B], [str(A), str(B)]),
    ("totals", {"a": Decimal(2)}, {"a": "2"}),
    ("account", A, str(A)),
    ("payer", ("account", A), ("account", str(A))),
    ("payer", ("till", 1), ("till", 1)),
]


def stored(**fields):
    return Order.decode(Plain(**fields).encode())


class OwnInit(Order):
    def __init__(self, **fields):
        super().__init__(**fields)


@pytest.mark.parametrize(("name", "value", "plain"), VALUES)
def test_every_way_in_and_out_converts(name, value, plain):
    assigned = Order()
    setattr(assigned, name, value)
    for order in (
        assigned,
        Order(**{name: value}),
        OwnInit(**{name: value}),
        Order().__replace__(**{name: value}),
        Order(parts=[{name: value}]).parts[0],
        Order(**vars(assigned)),
        stored(**{name: plain}),
    ):
        assert order.encode() == Plain(**{name: plain}).encode()
        assert getattr(order, name) == value == getattr(OrderView(order), name)
        delattr(order, name)
        assert order.encode() == b""


def test_unset_fields():
    order = Order(id=A, placed_at=NOON)
    order.id = order.placed_at = None
    for each in (order, OrderView(order)):
        assert (each.id, each.key, each.placed_at, each.rank) == (None,) * 4
        assert (each.customer, each.count, each.tags, each.totals) == ("", 0, [], {})


@pytest.mark.parametrize(
    ("name", "value", "kind"),
    [
        ("id", str(A), TypeError),
        ("key", A.bytes, TypeError),
        ("placed_at", NOON.replace(tzinfo=None), ValueError),
        ("placed_at", Timestamp(), TypeError),
        ("wait", timedelta.max, ValueError),
        ("due", NOON, TypeError),
        ("rank", True, TypeError),
        ("rank", 2**31, ValueError),
        ("amount", Decimal("NaN"), ValueError),
        ("amount", Decimal("sNaN"), ValueError),
        ("amount", 0.1, TypeError),
        ("customer", 5, TypeError),
        ("customer", None, TypeError),
        ("count", True, TypeError),
        ("count", 1.5, TypeError),
        ("count", None, TypeError),
        ("ratio", 0.1, ValueError),
        ("price", 5, TypeError),
        ("tags", [A, None], TypeError),
        ("tags", None, TypeError),
        ("totals", {1: Decimal(1)}, TypeError),
        ("account", "x", TypeError),
    ],
)
def test_a_write_is_exact_or_refused(name, value, kind):
    order = Order()
    with pytest.raises(kind, match=rf"^Order\.{name}\b"):
        setattr(order, name, value)
    assert order.encode() == b""
    if value is not None:
        with pytest.raises(kind, match=rf"^Order\.{name}\b"):
            Order(**{name: value})
        with pytest.raises(kind, match=rf"^Order\.parts\[0\]\.{name}\b"):
            Order(parts=[{name: value}])


@pytest.mark.parametrize(
    ("name", "plain", "path"),
    [
        ("from_", "x", "from"),
        ("key", b"short", "key"),
        ("amount", "", "amount"),
        ("placed_at", {"seconds": 2**60}, "placed_at"),
        ("placed_at", {"nanos": -1}, "placed_at"),
        ("wait", {"seconds": 1, "nanos": -1}, "wait"),
        ("due", {"year": 2024}, "due"),
        ("due", {"year": 2023, "month": 2, "day": 29}, "due"),
        ("tags", [str(A), "x"], "tags[1]"),
        ("totals", {"a": "x"}, "totals['a']"),
        ("payer", ("account", "x"), "account"),
    ],
)
def test_a_refused_value_fails_only_its_read(name, plain, path):
    order = stored(**{name: plain})
    with pytest.raises(protosmith.Error) as caught:
        copy.copy(getattr(order, name))
    assert caught.value.path == f"Order.{path}"
    assert "invalid(" in repr(order) and "invalid(" in pprint.pformat(order)
    assert name in dir(order)


def test_reading_and_moving_leave_stored_values_alone():
    times = [{"seconds": 2, "nanos": 1}, {"seconds": 1, "nanos": 2}]
    order = stored(times=times, id=A.hex.upper())
    live = order.times
    order.times.sort()
    order.times += [NOON]
    order.times.reverse()
    other = Order(times=order.times)
    live.clear()
    assert order.id == A and order.to_dict() == {"id": A.hex.upper()}
    assert [t.nanos for t in reflect.get_field(other, "times")] == [7000, 1, 2]


@pytest.mark.parametrize(
    "step",
    """x.append(B); x.insert(-9, B); x.extend(x); x.pop(); x.remove(A); x.index(A)
    x.sort(reverse=True); x.sort(key=str); x.reverse(); x.clear(); x.copy(); x.count(B)
    x[::-1]; x[-1]; x + [A]; [A] + x; x + x; 2 * x; x.__imul__(2); x < [B, B]; [A] < x
    x.__setitem__(slice(1), [A, A]); x.__setitem__(-1, B); x.__delitem__(slice(1))
    x == [B, A]; [B, A] == x; x != (B, A); A in x; list(reversed(x)); repr(x)
    copy.deepcopy(x); pickle.loads(pickle.dumps(x))""".replace("\n   ", ";").split(
        "; "
    ),
)
def test_a_live_list_acts_as_a_list(step):
    order, model = Order(tags=[B, A]), [B, A]
    scope = {**globals(), "pickle": pickle}
    assert eval(step, scope, {"x": order.tags}) == eval(step, scope, {"x": model})
    assert Plain.decode(order.encode()).tags == list(map(str, model))


@pytest.mark.parametrize(
    "step",
    """x.update({'c': D}, d=D); x.update([('a', D)]); x.pop('a'); x.pop('z', 1)
    x.popitem(); x.setdefault('c', D); x.get('z'); x.clear(); x.copy(); x | {'a': D}
    {'a': D} | x; x.__ior__({'c': D}); list(x.items()); list(reversed(x)); repr(x)
    x == dict(x); dict(x) == x; 'a' in x; copy.copy(x)""".replace("\n   ", ";").split(
        "; "
    ),
)
def test_a_live_map_acts_as_a_dict(step):
    model = {"a": Decimal(1), "b": Decimal(2)}
    order, scope = Order(totals=model), {"D": Decimal(9), "copy": copy}
    assert eval(step, scope, {"x": order.totals}) == eval(step, scope, {"x": model})
    assert Plain.decode(order.encode()).totals == {k: str(v) for k, v in model.items()}


def test_a_failed_edit_changes_nothing():
    order = Order(tags=[A])
    with pytest.raises(TypeError, match=r"Order\.tags\[2\]"):
        order.tags.extend([B, "x"])
    with pytest.raises(TypeError, match=r"Order\.totals\['b'\]"):
        order.totals.update(a=Decimal(1), b="x")
    assert order == Order(tags=[A])


def test_oneofs():
    for cls in (Order, OwnInit):
        for given in ({"till": 1, "account": A}, {"account": A, "till": 1}):
            with pytest.raises(ValueError, match="got 'account' and 'till'"):
                cls(**given)
    with pytest.raises(TypeError, match=r"Order\.account: expected UUID"):
        Order(payer=("account", 1))
    order = Order(till=1)
    order.account = None
    assert order.till == 1
    match Order(account=A):
        case Order(payer=("account", UUID() as found)):
            order.account = found
    assert (order.till, order.account) == (None, A)


def test_tools_see_only_public_names():
    order = Order(id=A, tags=[B])
    assert repr(order) == f"Order(id={A!r}, tags=[{B!r}])"
    assert vars(order).keys() == vars(Plain()).keys()
    assert set(dir(order)) == set(dir(Order)) >= {"id", "payer"}
    assert all(name.isidentifier() for name in dir(order))
    with pytest.raises(TypeError, match="did you mean 'placed_at'"):
        Order(placed=NOON)
    with mock.patch.object(order, "id", B):
        assert order.id == B
    with mock.patch.object(Order, "id", B):
        assert order.to_dict()["id"] == str(A)
    assert order.id == A


def test_hints_and_signatures():
    hints = typing.get_type_hints(Order)
    assert hints["id"] == UUID | None and hints["customer"] is typed.Customer
    assert hints["tags"] == MutableSequence[UUID] and hints["parts"] == list[Order]
    assert hints["totals"] == MutableMapping[str, Decimal]
    assert tuple[typing.Literal["account"], UUID] in typing.get_args(hints["payer"])
    assert typing.get_type_hints(OrderView)["tags"] == typing.Final[Sequence[UUID]]
    parameters = inspect.signature(Order).parameters
    assert list(parameters) == list(inspect.signature(Plain).parameters)
    assert (parameters["id"].default, parameters["id"].annotation) == (
        None,
        hints["id"],
    )


def test_secrets_stay_hidden():
    order = stored(secret="hunter2", card={"number": "hunter2"})
    assert order.card == "hunter2" and "hunter2" not in repr(order)
    with pytest.raises(protosmith.Error) as caught:
        _ = order.secret
    assert "hunter2" not in str(caught.value)
    assert caught.value.__cause__ is None and caught.value.__context__ is None


def test_wrong_settings_are_named():
    editable = typed.entry(f"{typed.__name__}.Editable", "read_editable", "write_cents")
    types = {
        "typed.Money": editable,
        "typed.Order.id": "nowhere.Id",
        "typed.Order.note": "pathlib.PurePosixPath",
        "typed.Order.customer": "collections:UserString",
    }
    cls = load(typed.ROOT, types=types).message("typed.Order")
    order = cls.decode(Plain(id="x", price={}).encode())
    with pytest.raises(ImportError, match=r'nowhere\.Id.*"typed\.Order\.id"'):
        _ = order.id
    with pytest.raises(protosmith.Error, match=r"Order\.price: .*cannot be hashed"):
        _ = order.price
    with pytest.raises(TypeError, match="cannot be hashed"):
        order.price = typed.Editable(1)
    with pytest.raises(ValueError, match="read back as None"):
        order.customer = ""
    assert "'x'" in repr(order)


def test_a_number_is_not_rounded_on_its_way_out():
    cls = load(typed.ROOT, types={"typed.Order.ratio": "int"}).message("typed.Order")
    assert cls.from_dict({"ratio": 2.0}).ratio == 2
    with pytest.raises(
        protosmith.Error, match=r"Order\.ratio: 1\.5 is not a valid int"
    ):
        _ = cls.from_dict({"ratio": 1.5}).ratio
