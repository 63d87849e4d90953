"""Programs that need no hand print the same before and after."""

import textwrap

import pytest

from .helpers import IMPORTS, MARK, TYPES, migrated, output, same, write

WELL_KNOWN = IMPORTS + """\
from datetime import datetime, timedelta, timezone
from google.protobuf import any_pb2, field_mask_pb2, struct_pb2
from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp
from google.protobuf.wrappers_pb2 import Int64Value
"""
FORMATS = IMPORTS + "from google.protobuf import json_format, text_format\n"


def has(new, expected):
    assert textwrap.dedent(expected).strip("\n") in textwrap.dedent(new), new


def test_a_read_through_an_unset_child_is_plain_code():
    new = same("""
        def city(order: Order) -> str:
            return order.address.city  # where it goes

        print(repr(city(Order())), city(Order(address=Address(city="Oslo"))))
    """)
    has(new, "return (order.address or Address()).city  # where it goes")
    has(new, "from moved.moving.order_pb import Address, Card, Event")


@pytest.mark.parametrize(
    "body",
    [
        'if order.HasField("address"):\n    print(order.address.city)',
        'if not order.HasField("address"):\n    return\nprint(order.address.city)',
        'print(order.HasField("address") and order.address.city)',
        'print(order.address.city if order.HasField("address") else 0)',
        'if order.WhichOneof("payment") == "card":\n    print(order.card.number)',
        'order = Order(address=Address(city="a"))\nprint(order.address.city)',
        "order.priority = 2\nprint(order.priority + 1)",
        'if "a" in order.labels:\n    print(order.labels["a"])',
        "for key in order.labels:\n    print(order.labels[key])",
        'if order.priority or order.voucher == "a":\n    print(1)',
    ],
)
def test_a_field_that_is_plainly_set_has_no_guard(body):
    function = f"def show(order: Order):\n{textwrap.indent(body, '    ')}\n"
    new = same(
        f"{function}show(Order())\nshow(Order(address={{}}, card={{}}))\nprint()"
    )
    assert not any(guard in new for guard in ("or 0", 'or ""', "setdefault"))
    assert "or Address()" not in new and "or Card()" not in new


def test_a_guard_comes_back_once_the_field_may_have_been_cleared():
    same("""
        def forget(order):
            order.ClearField("address")

        def pay(order):
            order.voucher = "v"

        order = Order(address=Address(city="a"), card=Card(number="1"))
        if order.HasField("address") and order.HasField("card"):
            forget(order)
            pay(order)
            print(repr(order.address.city), repr(order.card.number))
    """)


def test_a_write_makes_each_parent_once():
    new = same("""
        def move(order: Order):
            order.address.geo.x = 1
            order.address.city = "Oslo"
            if order.id: order.pickup.city = "Rome"

        for order in Order(), Order(id="a"):
            move(order)
            print(order.SerializeToString())
    """)
    assert new.count("order.address = order.address or Address()") == 1
    has(new, "if order.id: order.pickup = order.pickup or Address(); order.pickup.city")


def test_a_value_is_worked_out_before_its_parent_is_made():
    same("""
        def fill(order: Order, text):
            order.card.number = order.voucher
            order.pickup.city = str(order.HasField("pickup"))
            order.address.geo.x = int(text)

        order = Order(voucher="v")
        try:
            fill(order, "no number")
        except ValueError:
            print(order.SerializeToString())
    """)


def test_what_is_shared_is_copied_and_what_is_fresh_is_not():
    new = same("""
        def make_line(sku):
            line = Line()
            line.sku = sku
            return line

        def build(address, codes, others=None):
            lines = []
            for sku in "ab":
                lines.append(make_line(sku))
            order = Order(lines=lines, address=address, codes=codes)
            order.lines.append(make_line("c"))
            order.parent.CopyFrom(Order(lines=others))
            return order

        address, codes, lines = Address(city="a"), [1], [Line(sku="x")]
        orders = [build(address, codes), build(address, codes, lines)]
        orders[0].lines.extend(lines)
        orders[0].by_sku["a"].CopyFrom(lines[0])
        address.city = lines[0].sku = "changed"
        codes.append(2)
        print([order.SerializeToString() for order in orders])
    """)
    has(new, "Order(lines=lines, address=address.clone(), codes=list(codes))")
    has(new, 'order.lines.append(make_line("c"))\n')


def test_a_variable_that_a_loop_reuses_is_copied():
    same("""
        def build():
            order, line = Order(), Line()
            point = Geo()
            for count in range(3):
                line.count = point.x = count
                order.lines.append(line)
                order.address.corners.append(point)
            return order

        print(build().SerializeToString())
    """)


def test_a_variable_that_others_can_see_is_copied():
    same("""
        def start(order):
            global current
            current = Line(sku="a")
            order.lines.append(current)

        def build():
            line = Line(sku="a")
            try:
                return Order(lines=[line])
            finally:
                line.Clear()

        order = build()
        start(order)
        current.sku = "b"
        print(order.SerializeToString())
    """)


def test_what_is_known_to_be_set_does_not_outlast_other_code():
    same("""
        import contextlib

        @contextlib.contextmanager
        def trial(order):
            yield
            order.ClearField("address")

        def steps(order):
            yield order.ClearField("pickup")

        class Cursor:
            orders, index = [Order(), Order()], 0

            @property
            def order(self):
                return self.orders[self.index]

        order, cursor, line = Order(), Cursor(), Line(sku="a")
        with trial(order):
            order.address.city = "a"
        later = steps(order)
        order.pickup.city = "b"
        next(later)
        cursor.order.address.city = "c"
        cursor.index = 1
        order.labels[line.sku] = "d"
        line.sku = "b"
        print([order.address.city, order.pickup.city, cursor.order.address.city])
        print([order.labels[line.sku]])
    """)


def test_values_that_wrappers_give_are_followed():
    same("""
        import asyncio, json

        def as_line(function):
            def wrapper():
                return Line(sku=function())
            return wrapper

        @as_line
        def name():
            return "a"

        async def load():
            return Order(lines=[name()])

        async def main():
            first, second = await asyncio.gather(load(), asyncio.create_task(load()))
            return sum([list(first.lines), list(second.lines)], [])

        data = json.loads("{}")
        data["raw"] = Order()
        print([line.origin.city for line in asyncio.run(main())], name().origin.floor)
        print(data["raw"].priority)
    """)


def test_numbers_in_a_list_of_floats_read_back_as_before():
    same("""
        event = Event(ratios=[0.1, 1])
        event.ratios.append(0.2)
        event.ratios.extend(n / 10 for n in range(3))
        event.ratios[1] = 0.7
        print(list(event.ratios), Event(ratios=event.ratios).ratios)
    """)


def test_a_datetime_is_not_judged_by_the_calls_that_can_be_seen():
    code = """
        def stamp(moment):
            event = Event(at=moment)
            event.at.FromDatetime(moment)
            return event.at.seconds

        print(stamp(datetime(2020, 1, 1)))
    """
    unseen = "print(stamp(datetime(2020, 1, 1, tzinfo=timezone(timedelta(hours=2)))))"
    old, new = migrated(code, WELL_KNOWN)
    assert output(new + unseen) == output(old + unseen)


def test_a_child_needs_no_mark_where_its_fate_is_plain():
    same("""
        def fill(address, city):
            '''Sets the city.'''
            address.city = city

        def bell(data):
            order = Order.FromString(data)
            bells = order.address.bells
            return bells["a"]

        order = Order()
        fill(order.address, b" a ".strip())
        print(order.SerializeToString(), bell(b""))
    """)


def test_a_value_of_another_enum_goes_as_its_number():
    same("""
        order = Order(state=State.STATE_PAID)
        order.speed = order.state
        print(Order(speed=order.state).speed, order.speed)
    """)


def test_bad_bytes_still_clear_a_message():
    same("""
        from google.protobuf.message import DecodeError

        order = Order(id="old")
        try:
            order.ParseFromString(b"\\xff")
        except DecodeError:
            print([order.id])
    """)


def test_a_child_that_is_held_sees_a_copy_into_it():
    same("""
        order = Order()
        if not order.HasField("pickup"):
            order.pickup.city = "a"
            held = order.pickup
            order.pickup.CopyFrom(Address(city="b"))
            print(held.city)
    """)


def test_a_child_that_is_written_to_at_once_is_made():
    new = same("""
        order = Order()
        address = order.address
        address.city = "Oslo"
        print(order.SerializeToString())
    """)
    has(new, "order.address = order.address or Address()\naddress = order.address")


def test_add_gives_the_new_element():
    new = same("""
        order = Order()
        line = order.lines.add(sku="a")
        line.count = 2
        order.lines.add().origin.city = "b"
        order.address.corners.add(x=1)
        def last(order):
            return order.lines.add()
        last(order).sku = "c"
        print(order.SerializeToString())
    """)
    has(new, 'line = Line(sku="a")\norder.lines.append(line)')


def test_parsing_into_a_new_message_becomes_one_statement():
    new = same("""
        from google.protobuf.message import DecodeError

        def load(data):
            order = Order()
            order.ParseFromString(data)
            return order

        def careful(data):
            order = Order()
            try:
                order.ParseFromString(data)
            except DecodeError:
                print("bad")
            return order.id

        order = load(b"\\x0a\\x01a")
        order.ParseFromString(b"\\x10\\x01")
        print(repr(order.id), order.state, careful(b"\\xff"), Order.FromString(b"").ByteSize())
    """)
    has(new, "def load(data):\n    order = Order.decode(data)\n    return order")
    has(new, "from protosmith import DecodeError")


def test_declared_defaults_are_kept():
    same(
        """
        def make():
            return Legacy()

        old = Legacy()
        print(old.limit, old.title, old.size, old.on, old.ratio, make().limit)
        old.limit += 1
        old.on = False
        old.size = Legacy.LARGE
        print(old.limit, old.on, old.size, Order(weight=-0.0).weight, Legacy.Size.Name(make().size))
        """,
        IMPORTS + "from moving.legacy_pb2 import Legacy\n",
    )


def test_enums():
    new = same(
        """
        order = Order(state=STATE_PAID, speed=Order.SPEED_FAST)
        print(order.state == order_pb2.STATE_PAID, State.STATE_SENT, order.SPEED_SLOW, SENT)
        print(State.Name(order.state), State.Name(2), Order.Speed.Value("SPEED_FAST"))
        print(State.keys(), State.values(), State.items(), State.Name(order.wanted))
        print(f"{order.state!r} {order.state}", Order.ID_FIELD_NUMBER)
        def name(state: State.ValueType):
            match state:
                case order_pb2.STATE_PAID:
                    return "paid"
        event = Event()
        event.states.append("STATE_SENT")
        print(name(order.state), event.SerializeToString())
        """,
        IMPORTS + "from moving.order_pb2 import STATE_PAID, STATE_SENT as SENT\n",
    )
    has(new, "Order(state=State.PAID, speed=Order.Speed.FAST)")


def test_messages_print_in_text_format():
    same("""
        import logging, sys

        def find(wanted):
            return Geo(x=1) if wanted else None

        geo, nothing = Geo(x=1, y=2), find(False)
        log = logging.Logger("log")
        log.addHandler(logging.StreamHandler(sys.stdout))
        log.warning("at %s", geo)
        print(geo, str(geo), repr(geo), nothing, Order().address)
        print(f"{geo} {geo!r} {geo.y=} {Geo().y = } {Order().voucher:>3}")
        print("%s" % geo, "%s %d" % (geo, 1), "{} {at}".format(geo, at=geo))
    """)


def test_other_methods_of_messages():
    same("""
        import copy

        order = Order(id="a", points=0, address={"city": "c"})
        twin = copy.copy(order)
        twin.address.city = "d"
        for name in "points", "card":
            print(order.HasField(name), "address" in order, "card" not in order)
        print(order.WhichOneof("payment"), Order().WhichOneof("payment"), order.address.city)
        print([field.name for field, _ in order.ListFields()], order.IsInitialized())
        print(order.DESCRIPTOR.full_name, Order.DESCRIPTOR.fields_by_name["id"].number)
        order.DiscardUnknownFields()
        order.ClearField("payment")
        order.id = b"bytes"
        print(list(map(Order.SerializeToString, [order])), order.SerializePartialToString())
        print(Event(encode="e").encode)
    """)


def test_extensions():
    same(
        """
        order = Order()
        print(order.legacy.Extensions[grams], order.legacy.HasExtension(grams))
        order.legacy.Extensions[grams] = 2
        order.legacy.Extensions[grams] += 1
        order.legacy.Extensions[legacy_pb2.tags].append("a")
        print(order.SerializeToString())
        order.legacy.ClearExtension(grams)
        print(order.SerializeToString())
        """,
        IMPORTS
        + "from moving import legacy_pb2\nfrom moving.legacy_pb2 import grams\n",
    )


TIMES = """
    def stamp(event: Event, moment):
        print(event.at.ToDatetime(), event.at.ToDatetime(timezone.utc), event.took.ToTimedelta())
        event.at.FromDatetime(moment)
        event.took.FromTimedelta(timedelta(seconds=-1.5))
        print(event.at.ToDatetime(), event.at.seconds, event.took.ToMilliseconds())
        print(event.size.value, repr(event.id), event.HasField("size"))
        event.size.value = 3
        event.id = "not a UUID"
        event.at.nanos = 7
        print(event.SerializeToString(), event.at.ToJsonString(), event.id)

    stamp(Event(), datetime(2020, 1, 2, 3))
    stamp(Event(), datetime(2020, 1, 2, 3, tzinfo=timezone(timedelta(hours=2))))
    event = Event(at=datetime(2021, 1, 1), took=timedelta(1), size=Int64Value(value=2))
    print(event.SerializeToString())
    event.at = datetime(2022, 1, 1)
    print(event.SerializeToString())
    event.at.GetCurrentTime()
    print(event.at.ToSeconds() > 10**9)
"""


def test_times():
    same(TIMES, WELL_KNOWN)


def test_types_are_followed():
    table = "".join(f'"{key}" = "{name}"\n' for key, name in TYPES.items())
    write(
        "pyproject.toml",
        f'[tool.protosmith]\nout = "moved_typed"\n[tool.protosmith.types]\n{table}',
    )
    new = same(TIMES, WELL_KNOWN)
    has(new, "event.at = moment.replace(tzinfo=moment.tzinfo or UTC)")
    has(new, "event.size = 3")


@pytest.mark.parametrize("kind", ["Timestamp", "Duration"])
@pytest.mark.parametrize(
    "unit", ["Seconds", "Milliseconds", "Microseconds", "Nanoseconds"]
)
def test_units_of_time(kind, unit):
    same(
        f"""
        for count in 1_500_001, -1_500_001:
            time = {kind}()
            time.From{unit}(count + 1)
            print(time.SerializeToString(), time.ToSeconds(), time.ToMilliseconds())
            print(time.ToMicroseconds(), time.ToNanoseconds())
            time.FromJsonString(time.ToJsonString())
        """,
        WELL_KNOWN,
    )


def test_any_struct_and_mask():
    same(
        """
        event = Event()
        print(bool(event.notes), "a" in event.notes, event.detail.Is(Geo.DESCRIPTOR))
        event.detail.Pack(Geo(x=1))
        event.more.add().Pack(Line(sku="a"), "example.org/")
        geo, line = Geo(), Line(sku="kept")
        event.detail.Unpack(geo)
        event.detail.Unpack(line)
        print(geo, line, event.detail.TypeName())
        if event.more[0].Unpack(geo):
            print("no")
        elif event.more[0].Unpack(line):
            print(line)
        for data in {}, {"n": 1}:
            event.notes.update(data)
            print(event.HasField("notes"))
        event.notes["s"] = "text"
        event.notes.get_or_create_list("l").add_struct()["k"] = True
        if event.notes:
            print(sorted(event.notes.keys()))
        event.mask.FromJsonString("id,bySku")
        mask = field_mask_pb2.FieldMask()
        mask.Union(event.mask, field_mask_pb2.FieldMask(paths=["a"]))
        print(mask.ToJsonString(), event.SerializeToString(deterministic=True))
        """,
        WELL_KNOWN,
    )


def test_json_and_text():
    new = same(
        """
        import sys
        from google.protobuf.json_format import MessageToDict, ParseError

        order = Order(id="é", by_sku={"a": Line()}, state=1)
        text = json_format.MessageToJson(order)
        print(text, json_format.MessageToJson(order.address, indent=None))
        print(MessageToDict(order, preserving_proto_field_name=True, use_integers_for_enums=True))
        again = Order()
        json_format.Parse(text, again, ignore_unknown_fields=True)
        print(again == order, json_format.ParseDict({"id": "x"}, Order()).id)
        def load(text):
            geo = Geo()
            return text_format.Merge(text, geo)
        print(text_format.MessageToString(load("x: 1 x: 2 y: 0"), as_one_line=True))
        text_format.PrintMessage(text_format.ParseLines(["x: 1"], Geo()), sys.stdout)
        try:
            json_format.Parse("{", Order())
        except ParseError:
            print("bad")
        """,
        FORMATS,
    )
    assert "google" not in new


@pytest.mark.parametrize(
    "imports, name",
    [
        ("import moving.order_pb2", "moving.order_pb2."),
        ("import moving.order_pb2 as pb", "pb."),
        ("from moving import legacy_pb2, order_pb2", "order_pb2."),
        ("from moving import order_pb2\norder_pb = 1", "order_pb2."),
        ("from moving.order_pb2 import *", ""),
        ("from moving.order_pb2 import (\n    Order,  # one\n    STATE_PAID,\n)", ""),
        (
            "try:\n    from moving import order_pb2\nexcept ImportError:\n    pass",
            "order_pb2.",
        ),
        ("Address = State = None\nfrom moving.order_pb2 import Order, STATE_PAID", ""),
    ],
)
def test_ways_to_import(imports, name):
    code = f"order = {name}Order(state={name}STATE_PAID)\nprint(order.address.city, order.state)\n"
    old, new = migrated(code, imports + "\n")
    assert (
        MARK not in new and "moved.moving" in new and new.count("#") == old.count("#")
    )
    assert output(new) == output(old)


def test_messages_are_followed_through_the_program():
    same("""
        import dataclasses, queue
        from typing import Optional

        @dataclasses.dataclass
        class Job:
            order: "Optional[order_pb2.Order]"

        class Store:
            def __init__(self):
                self.last = None
                self.waiting = queue.Queue()
                self.by_id = {}

            def put(self, *orders):
                for order in orders:
                    self.last = self.by_id[order.id] = order
                    self.waiting.put((1, order))

            @property
            def newest(self):
                return self.last

            def each(self):
                yield from self.by_id.values()

        store = Store()
        store.put(Order(id="a"), Order(id="b"))
        _, first = store.waiting.get()
        print(first.priority, store.newest.priority, Job(first).order.priority)
        print([o.address.city for o in sorted(store.each(), key=lambda o: o.priority)])
        for index, (key, order) in enumerate(store.by_id.items()):
            print(index, key, order.voucher.upper())
    """)


def test_comments_inside_a_rewritten_call_stay():
    new = same("""
        order = Order()
        order.address.CopyFrom(  # why
            Address(
                city="a",  # where
            )
        )
        print(order.HasField(  # asked
            "address"
        ))
    """)
    assert all(comment in new for comment in ("# why", "# where", "# asked"))


SERVICE = (
    IMPORTS
    + "import asyncio, grpc\nfrom concurrent import futures\nfrom moving import order_pb2_grpc\n"
)


def test_a_blocking_service():
    new = same(
        """
        class Orders(order_pb2_grpc.OrdersServicer):
            def Get(self, request, context):
                return Order(id=request.origin.city + "!")

            def Watch(self, request, context):
                yield Order()

            def Total(self, request_iterator, context):
                return Line(count=sum(order.priority for order in request_iterator))

        server = grpc.server(futures.ThreadPoolExecutor())
        order_pb2_grpc.add_OrdersServicer_to_server(Orders(), server)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
            stub = order_pb2_grpc.OrdersStub(channel)
            print(stub.Get(Line(), 30, (("a", "b"),)).id, stub.Get.future(Line()).result().priority)
            print([order.priority for order in stub.Watch(Line())])
            total, _ = stub.Total.with_call(iter([Order(), Order(priority=2)]))
            print(total.count, total.origin.city)
        server.stop(None).wait()
        """,
        SERVICE,
    )
    has(new, "Orders().add_to_server(server)")


def test_an_async_service():
    new = same(
        """
        from moving.order_pb2_grpc import OrdersServicer, OrdersStub, add_OrdersServicer_to_server

        class Orders(OrdersServicer):
            async def Get(self, request, context):
                return Order(id=request.origin.city + "!")

        async def ask(stub: OrdersStub):
            return (await stub.Get(Line())).priority

        async def main():
            server = grpc.aio.server()
            add_OrdersServicer_to_server(Orders(), server)
            port = server.add_insecure_port("127.0.0.1:0")
            await server.start()
            async with grpc.aio.insecure_channel(f"127.0.0.1:{port}") as channel:
                print(await ask(OrdersStub(channel)))
            await server.stop(None)

        asyncio.run(main())
        """,
        SERVICE,
    )
    has(new, "class Orders(OrdersAsyncServicer):")
    has(new, "stub: OrdersAsyncClient")


def test_a_cast_that_lacks_its_arguments():
    same("""
        import typing

        def broken():
            return typing.cast()

        print(Order(id="a").id)
    """)


def test_clearing_a_message_of_any_type_unsets_its_fields():
    same("""
        from google.protobuf.message import Message

        def show(event: Event, other: Message):
            if event.HasField("at"):
                other.Clear()
                print(event.at.seconds)

        event = Event()
        event.at.seconds = 3
        globals()["show"](event, event)
    """)
