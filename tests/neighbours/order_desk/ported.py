"""The same order desk, ported line by line with docs/migrating.md."""

from datetime import UTC, datetime, timedelta

from order_api.orders import line_pb, money_pb, order_pb

import protosmith
from protosmith import reflect
from protosmith.wkt import Any, FieldMask, Struct

NOW = datetime(2024, 5, 17, 9, 30, tzinfo=UTC)
PRICES = {"tea": 350, "cup": 900}
DEFAULTS = (
    'hold { seconds: 60 } labels { key: "shop" value: "web" } hold { nanos: 5000 }'
)
STORE = {}


def place(order_id, basket, minutes_ago, **fields):
    order = order_pb.Order.from_text(DEFAULTS, merge=True)
    order.merge(order_pb.Order(id=order_id, state="STATE_OPEN", **fields))
    order.placed_at = NOW - timedelta(minutes=minutes_ago)
    for sku, quantity in basket.items():
        order.lines.append(line := line_pb.Line(sku=sku, quantity=quantity))
        reflect.set_path(line, "unit_price.minor_units", PRICES[sku])
        net = order.totals.setdefault("net", money_pb.Money())
        net.minor_units += quantity * PRICES[sku]
    order.notes = order.notes or Struct()
    order.notes["source"] = "desk"
    order.notes.setdefault("history", []).append({"step": "placed", "try": 1})
    STORE[order_id] = order.encode()


def update(body):
    request = order_pb.UpdateOrder.from_json(body)
    try:
        request.update_mask.validate(order_pb.Order)
    except protosmith.Error:
        return "bad mask"
    allowed = FieldMask(paths=["address", "labels", "priority", "card", "voucher"])
    mask = request.update_mask.intersection(allowed)
    order = order_pb.Order.decode(STORE[request.order.id])
    mask.apply(request.order, order)
    if order.payment is not None:
        order.state = order_pb.State.PAID
        del order.hold
    STORE[order.id] = order.encode()
    return mask.to_dict(json=True)


def refund(order_id, cents):
    order = order_pb.Order.decode(STORE[order_id])
    event = order_pb.Refund(amount=money_pb.Money(minor_units=cents))
    order.events.append(Any.pack(event))
    order.notes["history"].append({})
    order.notes["history"][-1]["step"] = "refunded"
    STORE[order_id] = order.encode()


def summary(order):
    refunded = 0
    for event in order.events:
        if event.holds(order_pb.Refund):
            refunded += event.unpack(order_pb.Refund).amount.minor_units
    paid_by = order.payment and order.payment[0]
    if paid_by == "card":
        paid_by += " " + order.card.last_digits
    hold = reflect.get_path(order, "hold")
    expires = order.placed_at.to_datetime() + hold.to_timedelta()
    return [
        order.state.proto_name,
        paid_by,
        order.totals.setdefault("net", money_pb.Money()).minor_units - refunded,
        expires.isoformat(),
        reflect.get_path(order, "address.city"),
        order.priority.value if order.priority is not None else None,
        [entry["step"] for entry in order.notes["history"]],
        "gift" in order.notes,
    ]


def main(requests):
    place("a", {"tea": 2, "cup": 1}, 5, notes={"gift": True})
    place("b", {"cup": 3}, 90, address={"city": "Bern", "street": "Gasse"})
    place("c", {}, 30, hold=timedelta(hours=1))
    for body in requests:
        try:
            yield update(body)
        except protosmith.DecodeError:
            yield "bad request"
    refund("a", 350)
    orders = map(order_pb.Order.decode, STORE.values())
    for order in sorted(orders, key=lambda order: order.placed_at):
        yield order.to_dict(json=True, schema_names=True)
        yield summary(order)
