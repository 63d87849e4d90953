"""An order desk, written for Google's classes."""

from datetime import UTC, datetime, timedelta

from google.protobuf import json_format, text_format
from google.protobuf.field_mask_pb2 import FieldMask
from orders import money_pb2, order_pb2

NOW = datetime(2024, 5, 17, 9, 30, tzinfo=UTC)
PRICES = {"tea": 350, "cup": 900}
DEFAULTS = (
    'hold { seconds: 60 } labels { key: "shop" value: "web" } hold { nanos: 5000 }'
)
STORE = {}


def place(order_id, basket, minutes_ago, **fields):
    order = text_format.Merge(DEFAULTS, order_pb2.Order())
    order.MergeFrom(order_pb2.Order(id=order_id, state="STATE_OPEN", **fields))
    order.placed_at.FromDatetime(NOW - timedelta(minutes=minutes_ago))
    for sku, quantity in basket.items():
        line = order.lines.add(sku=sku, quantity=quantity)
        line.unit_price.minor_units = PRICES[sku]
        order.totals["net"].minor_units += quantity * PRICES[sku]
    order.notes["source"] = "desk"
    order.notes.get_or_create_list("history").append({"step": "placed", "try": 1})
    STORE[order_id] = order.SerializeToString()


def update(body):
    request = json_format.Parse(body, order_pb2.UpdateOrder())
    if not request.update_mask.IsValidForDescriptor(order_pb2.Order.DESCRIPTOR):
        return "bad mask"
    allowed = FieldMask(paths=["address", "labels", "priority", "card", "voucher"])
    mask = FieldMask()
    mask.Intersect(request.update_mask, allowed)
    order = order_pb2.Order.FromString(STORE[request.order.id])
    mask.MergeMessage(request.order, order, True, True)
    if order.HasField("payment"):
        order.state = order_pb2.STATE_PAID
        order.ClearField("hold")
    STORE[order.id] = order.SerializeToString()
    return mask.ToJsonString()


def refund(order_id, cents):
    order = order_pb2.Order()
    order.ParseFromString(STORE[order_id])
    event = order_pb2.Refund(amount=money_pb2.Money(minor_units=cents))
    order.events.add().Pack(event)
    order.notes["history"].add_struct()["step"] = "refunded"
    STORE[order_id] = order.SerializeToString()


def summary(order):
    refunded = 0
    for event in order.events:
        if event.Is(order_pb2.Refund.DESCRIPTOR):
            found = order_pb2.Refund()
            event.Unpack(found)
            refunded += found.amount.minor_units
    paid_by = order.WhichOneof("payment")
    if paid_by == "card":
        paid_by += " " + order.card.last_digits
    expires = order.placed_at.ToDatetime(UTC) + order.hold.ToTimedelta()
    return [
        order_pb2.State.Name(order.state),
        paid_by,
        order.totals["net"].minor_units - refunded,
        expires.isoformat(),
        order.address.city,
        order.priority.value if order.HasField("priority") else None,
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
        except json_format.ParseError:
            yield "bad request"
    refund("a", 350)
    orders = map(order_pb2.Order.FromString, STORE.values())
    for order in sorted(orders, key=lambda order: order.placed_at.ToNanoseconds()):
        yield json_format.MessageToDict(order, preserving_proto_field_name=True)
        yield summary(order)
