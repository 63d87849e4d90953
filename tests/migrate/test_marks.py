"""What cannot be decided is marked, on the lines that end in `# !`, and nothing else is."""

import pytest

from .helpers import IMPORTS, marks

pytestmark = pytest.mark.no_engine

CASES = {
    "None when unset": """
        def city(order):
            print(order.id, len(order.lines))
            return order.address.city  # !

        def other(row):
            return row.address.postcode, row.pickup()

        def more(args):
            return args.priority, args.verbose
    """,
    "m.encode()": """
        def send(message):
            return message.SerializeToString()  # !
    """,
    "KeyError": """
        def label(order):
            return order.labels["a"]  # !
    """,
    "by name": """
        def read(order: Order, name):
            print(getattr(order, "id"))
            setattr(order, name, 1)  # !
            return getattr(order, name)  # !
    """,
    "written to through another name": """
        def rename(address, city):
            if city:
                address.city = city

        def show(address):
            print(address.city)

        def move(order: Order):
            show(order.pickup)
            rename(order.address, "Oslo")  # !
            notes = order.card.billing.notes  # !
            for note in order.id:
                notes.append(note)
    """,
    "other code may set the field": """
        class View:
            def __init__(self, order: Order):
                self.address = order.address  # !

        def move(order: Order):
            address = order.address  # !
            order.address.city = "Oslo"
            print(address.city)
    """,
    "returned": """
        def address_of(order: Order):
            return order.address  # !
    """,
    "to_pb2": """
        import queue, some_library

        def send(order: Order, callback):
            queue.Queue().put(order)
            some_library.count(order.id, order.codes)
            some_library.Client().send({"order": order})  # !
            some_library.register(Order)  # !
            callback(order)  # !
    """,
    "from_pb2": """
        import some_library

        def fill(order: Order):
            order.address.CopyFrom(some_library.address())  # !
    """,
    "statement of its own": """
        def fill(orders: list[Order]):
            return [order.address.bells["a"] for order in orders]  # !
    """,
    "may have content": """
        from google.protobuf import json_format

        def update(order: Order, text):
            json_format.Parse(text, order)  # !
    """,
    "ValueError": """
        def state(name):
            return State.Value(name)  # !

        def parse(name, number, data):
            try:
                state(name)
                State.Name(number)  # !
                Order.FromString(data)  # !
            except ValueError:
                pass
    """,
    "now print": """
        def show(order: Order):
            print(order.codes, order.labels)
            print(order.lines)  # !
            print({"state": order.state})  # !
    """,
    "as well as Google's": """
        class Draft:
            priority = None

        def rank(item):
            return item.priority  # !

        rank(Order()), rank(Draft())
    """,
    "differ": """
        from moving.legacy_pb2 import Legacy

        def grow(items, more):
            items.extend(more)  # !

        grow(Order().lines, [Line()]), grow(Order().codes, [1])
    """,
    "descriptor's": """
        for field in Order.DESCRIPTOR.fields:
            print(field.name, field.number)
            print(field.type)  # !
    """,
    "knows only Google's classes": """
        from google.protobuf import descriptor_pool

        descriptor_pool.Default()  # !
    """,
    "names `order_pb2`": """
        from unittest import mock

        mock.patch("shop.order_pb2.Order")  # !
    """,
    "no longer converts a name": """
        def add(event: Event, name):
            event.states.extend([1, 2])
            event.states.append(State.STATE_PAID)
            event.states.append(name)  # !
    """,
    "`priority` is None": """
        from unittest import mock

        def rank(stub):
            return stub.Get(Line()).priority  # !

        rank(mock.Mock())
    """,
    "naive": """
        def make(moment):
            return Event(at=moment)  # !
    """,
    "arithmetic": """
        def end(event: Event):
            return event.at + event.took  # !
    """,
    "is now true": """
        def pick(event: Event):
            print(event.notes["inner"] or 1)  # !
    """,
    "lost": """
        import bisect

        def note(order: Order):
            bisect.insort(order.codes, 1)
            bisect.insort(order.address.notes, "a")  # !
    """,
    "through another name; where": """
        import asyncio, functools, threading

        def fill(address, city="a"):
            address.city = city

        @functools.singledispatch
        def visit(value): ...

        @visit.register
        def _(value: Address):
            value.city = "a"

        async def run(order: Order, pool):
            await asyncio.to_thread(fill, order.address)  # !
            threading.Thread(target=fill, args=(order.pickup,))  # !
            functools.partial(fill, order.card.billing)("b")  # !
            visit(order.parent.address)  # !
    """,
    "used as a value": """
        def fill(order: Order):
            put = order.codes.append
            put = order.lines.append  # !
    """,
    "use a lambda": """
        from operator import attrgetter

        sorted([Order()], key=attrgetter("id"))
        sorted([Order()], key=attrgetter("priority"))  # !
    """,
    "no TypeError": """
        def update(order: Order, body):
            try:
                order.priority = body.get("priority")  # !
                order.codes.append(body["code"])  # !
            except TypeError:
                pass
    """,
    "`int`": """
        import json, yaml

        state = Order().state
        json.dumps({"state": state})
        yaml.safe_dump({"state": state})  # !
        print((1, state))  # !
    """,
    "to_text()": """
        import dataclasses

        @dataclasses.dataclass
        class Job:
            order: Order

        print(Job(Order()))  # !
        ", ".join(map(str, Order().lines))  # !
        ValueError(Order())  # !
    """,
    "format reads fields": """
        "{order.priority}".format(order=Order())  # !
    """,
    "doctest": '''
        def make():
            """
            >>> make().SerializeToString()
            """  # !
    ''',
    "only by keyword": """
        from moving.order_pb2_grpc import OrdersStub

        def ask(stub: OrdersStub, *options):
            return stub.Get(Line(), *options)  # !
    """,
    "match that too": """
        def rank(order):
            match order:
                case Order(priority=0):  # !
                    return order.id
    """,
}


@pytest.mark.parametrize("reason", CASES)
def test_a_mark_says_why(reason):
    found = marks(CASES[reason])
    assert found and all(reason in each for each in found), found


def test_a_mark_is_on_its_own_line_of_a_long_statement():
    marks('''
        def show(order, name):
            print(
                """two
                lines""",
                order.address,  # !
                1,
            )
            total = order.priority + \\
                1  # !
    ''')


def test_a_file_with_no_import_is_marked_too():
    assert marks("def city(order):\n    return order.address.city  # !\n", "")


def test_a_librarys_own_messages_stay_as_they_are():
    code = """
        from google.protobuf import json_format
        from some_library import model_pb2

        model = model_pb2.Model()
        print(model.SerializeToString(), json_format.MessageToDict(model), model.address)
    """
    assert not marks(code, IMPORTS)
    text = open("program.py").read()
    assert "model.SerializeToString(), json_format.MessageToDict(model)" in text
    assert "import json_format" in text
