"""Random functions of two orders, written for Google's classes."""

import textwrap

CHILDREN = {
    "Order": {
        "address": "Address",
        "pickup": "Address",
        "card": "Card",
        "legacy": "Legacy",
        "parent": "Order",
    },
    "Address": {"geo": "Geo"},
    "Card": {"billing": "Address"},
    "Line": {"origin": "Address"},
}
SCALARS = {
    "Order": {
        "id": str,
        "priority": int,
        "voucher": str,
        "points": int,
        "state": "State",
        "wanted": "State",
        "weight": float,
    },
    "Address": {"city": str, "floor": str},
    "Card": {"number": str},
    "Geo": {"x": int, "y": int},
    "Line": {"sku": str, "count": int},
    "Legacy": {"limit": int, "title": str, "on": bool, "plain": int, "ratio": float},
}
WITHOUT_PRESENCE = {"id", "state", "city", "number", "x", "sku", "count"}
LISTS = {
    "Order": {"lines": "Line", "codes": int},
    "Address": {"notes": str, "corners": "Geo"},
}
MAPS = {"Order": {"labels": str, "by_sku": "Line"}, "Address": {"bells": int}}
LITERALS = {
    int: ["0", "1", "5"],
    str: ['""', '"a"', '"é"'],
    bool: ["True", "False"],
    float: ["0.0", "-0.0", "2.5"],
    "State": [
        "0",
        "order_pb2.STATE_PAID",
        "State.STATE_SENT",
        'State.Value("STATE_NEW")',
    ],
}
# No key starts another, since upb would sort the longer one first.
KEYS = ['"a"', '"b"']
HEADER = """\
import copy

from google.protobuf import json_format, text_format

from moving import order_pb2
from moving.legacy_pb2 import Legacy
from moving.order_pb2 import Address, Card, Geo, Line, Order, State


def risky(number):
    if number == 0:
        raise ArithmeticError
    return number
"""


class Writer:
    def __init__(self, random, name):
        self.random = random
        self.pick = random.choice
        self.name = name
        self.variables = {"a": "Order", "b": "Order"}
        self.helpers = []

    def function(self):
        body = self.block(self.random.randint(2, 6), 0)
        body += "".join(
            f"print({self.shown(name, kind)})\n"
            for name, kind in self.variables.items()
        )
        own = f"def {self.name}(a: Order, b: Order):\n{textwrap.indent(body, '    ')}"
        return "\n\n".join([*self.helpers, own])

    def block(self, size, depth):
        return "".join(self.statement(depth).rstrip("\n") + "\n" for _ in range(size))

    def inner(self, depth, **variables):
        outer = self.variables
        self.variables = outer | variables
        text = self.block(self.random.randint(1, 3), depth + 1)
        self.variables = outer
        return textwrap.indent(text, "    ")

    def fresh_name(self):
        return f"v{self.random.randrange(10**6)}"

    def path(self, wanted=None):
        """An expression for a message, and its type. Few choices make them collide."""
        while True:
            text = self.pick(list(self.variables))
            kind = self.variables[text]
            while kind in CHILDREN and self.random.random() < 0.55:
                if kind == "Order" and self.random.random() < 0.1:
                    text, kind = f"{text}.by_sku[{self.pick(KEYS)}]", "Line"
                else:
                    field, kind = self.pick(list(CHILDREN[kind].items()))
                    text += f".{field}"
            if wanted is None or kind in wanted:
                return text, kind

    def member(self, table):
        text, kind = self.path(table)
        field, held = self.pick(list(table[kind].items()))
        return f"{text}.{field}", held

    def scalar(self, kind):
        for _ in range(self.pick([0, 8])):
            text, held = self.member(SCALARS)
            if held == kind:
                return text
        if kind is int and self.random.random() < 0.15:
            return f"int({self.condition(1)})"
        return self.pick(LITERALS[kind])

    def message(self, kind, depth=0):
        """A value of a message type: a new one, or one that lives elsewhere."""
        for _ in range(self.pick([0, 10])):
            text, found = self.path()
            if found == kind:
                return text
        given = [
            f"{name}={self.scalar(held)}"
            for name, held in SCALARS[kind].items()
            if name not in ("voucher", "points") and self.random.random() < 0.3
        ]
        for name, held in CHILDREN.get(kind, {}).items():
            if depth < 2 and self.random.random() < 0.25:
                given.append(f"{name}={self.message(held, depth + 1)}")
        for table in (LISTS, MAPS):
            for name in table.get(kind, ()):
                if self.random.random() < 0.15:
                    given.append(f"{name}={self.path([kind])[0]}.{name}")
        return f"{kind}({', '.join(given)})"

    def value(self, kind):
        return self.message(kind) if kind in SCALARS else self.scalar(kind)

    def present(self):
        text, kind = self.path()
        names = [*CHILDREN.get(kind, ()), *(SCALARS[kind].keys() - WITHOUT_PRESENCE)]
        return text, self.pick(sorted(names) + ["payment"] * (kind == "Order"))

    def condition(self, depth=0):
        text, name = self.present()
        order = self.path(["Order"])[0]
        choices = [
            lambda: f'{text}.HasField("{name}")',
            lambda: f'not {text}.HasField("{name}")',
            lambda: f'{order}.WhichOneof("payment") {self.pick(["==", "!="])} "{self.pick(["card", "voucher"])}"',
            lambda: f'{order}.WhichOneof("payment") is None',
            lambda: f"not {self.member(SCALARS)[0]}",
            lambda: f"{self.scalar(int)} {self.pick(['==', '<', '!='])} {self.scalar(int)}",
            lambda: f'"a" in {self.member(MAPS)[0]}',
            lambda: f"len({self.member(LISTS)[0]}) > 0",
        ]
        if depth < 1:
            choices += [
                lambda: f"({self.condition(1)}) {self.pick(['and', 'or'])} ({self.condition(1)})"
            ]
        return self.pick(choices)()

    def shown(self, text, kind):
        # Google's engines differ among themselves on how maps and floats look as text.
        forms = [
            f"{text}.SerializeToString(deterministic=True)",
            f"{text}.ByteSize()",
            f"json_format.MessageToJson({text}, sort_keys=True)",
            f"text_format.Parse(text_format.MessageToString({text}), {kind}()) == {text}",
        ]
        return self.pick(
            forms + [text, f"str({text})", f"'%s' % {text}"] * (kind == "Geo")
        )

    def statement(self, depth):
        kinds = [
            self.show,
            self.show,
            self.assign,
            self.assign,
            self.whole,
            self.whole,
            self.items,
            self.entries,
            self.alias,
            self.alias,
            self.helper,
        ]
        return (
            self.control(depth)
            if depth < 2 and self.random.random() < 0.25
            else self.pick(kinds)()
        )

    def show(self):
        scalar, kind = self.member(SCALARS)
        return self.pick(
            [
                f"print({scalar})",
                f"print({self.shown(*self.path())})",
                f"print({self.condition()})",
                (
                    f"print(State.Name({scalar}))"
                    if kind == "State"
                    else f"print([{scalar}] * 2)"
                ),
                f'print({self.path(["Order"])[0]}.WhichOneof("payment"))',
                f"print(sorted({self.member(MAPS)[0]}), len({self.member(LISTS)[0]}))",
                f"print({self.path()[0]} == {self.path()[0]})",
            ]
        )

    def assign(self):
        text, kind = self.member(SCALARS)
        operator = self.pick(["=", "=", "+="]) if kind in (int, str) else "="
        return f"{text} {operator} {self.scalar(kind)}"

    def whole(self):
        text, kind = self.path()
        # Google's library does not say what copying a message into a part of itself does.
        root = text.split(".")[0]
        other = self.message(kind)
        if not other.endswith(")") and (
            root not in "ab" or other[0] not in "ab" or other[0] == root
        ):
            other = f"copy.deepcopy({other})"
        holder, name = self.present()
        return self.pick(
            [
                f"{text}.CopyFrom({other})",
                f"{text}.CopyFrom({other})",
                f"{text}.MergeFrom({other})",
                f"{text}.ParseFromString({other}.SerializeToString())",
                f"{text}.MergeFromString({other}.SerializeToString())",
                f"{text}.Clear()",
                f"{text}.SetInParent()",
                f'{holder}.ClearField("{name}")',
            ]
        )

    def items(self):
        text, kind = self.member(LISTS)
        value, name = self.value(kind), self.fresh_name()
        choices = [
            f"{text}.append({value})",
            f"{text}.insert(0, {value})",
            f"{text}.extend([{value}])",
            f"del {text}[:1]",
            f"{text}.reverse()",
            f"{text}.clear()",
        ]
        if kind in SCALARS and self.random.random() < 0.5:
            field, held = self.pick(list(SCALARS[kind].items()))
            scalar = self.scalar(held)
            if self.random.random() < 0.5:
                return self.pick(
                    [
                        f"{text}.add({field}={scalar})",
                        f"{text}.add().{field} = {scalar}",
                    ]
                )
            self.variables = self.variables | {name: kind}
            return f"{name} = {text}.add({self.pick(['', f'{field}={scalar}'])})"
        return self.pick(choices)

    def entries(self):
        text, kind = self.member(MAPS)
        key = self.pick(KEYS)
        if kind in SCALARS:
            return self.pick(
                [
                    f"{text}.get_or_create({key})",
                    f"{text}[{key}].count += 1",
                    f"{text}[{key}].CopyFrom(Line(count=2))",
                ]
            )
        return self.pick(
            [
                f"{text}[{key}] = {self.scalar(kind)}",
                f"{text}[{key}] += {self.scalar(kind)}",
                f"print({text}[{key}])",
                f"print({text}.get({key}))",
                f"print({text}.pop({key}, None))",
                f"{text}.update(dict.fromkeys({self.pick(LITERALS[str])}, {self.scalar(kind)}))",
            ]
        )

    def alias(self):
        name, (text, kind) = self.fresh_name(), self.path()
        text = self.pick(
            [text, text, f"copy.copy({text})", self.message(kind), f"{kind}()"]
        )
        self.variables = self.variables | {name: kind}
        return f"{name} = {text}"

    def helper(self):
        """A function without annotations, which is known only by its call."""
        name, (text, kind) = f"{self.name}_{self.fresh_name()}", self.path()
        outer, self.variables = self.variables, {"m": kind, "a": "Order"}
        body = self.block(self.random.randint(1, 2), 1)
        result, kind = self.path()
        self.helpers.append(
            f"def {name}(m, a):\n{textwrap.indent(body, '    ')}    return {result}\n"
        )
        self.variables, variable = outer, self.fresh_name()
        call = f"{name}({text}, {self.pick('ab') if 'b' in outer else 'a'})"
        self.variables = outer | {variable: kind}
        return f"{variable} = {call}"

    def control(self, depth):
        choice = self.random.randrange(5)
        if choice < 2:
            return (
                f"if {self.condition()}:\n{self.inner(depth)}"
                + f"else:\n{self.inner(depth)}" * choice
            )
        if choice == 2:
            return f"for _ in range(2):\n{self.inner(depth)}"
        if choice == 3:
            name, order = self.fresh_name(), self.path(["Order"])[0]
            return f"for {name} in list({order}.lines):\n{self.inner(depth, **{name: 'Line'})}"
        target = f"{self.path(['Order'])[0]}.{self.pick(['points', 'address.geo.y', 'card.billing.geo.x'])}"
        return f"try:\n    {target} = risky({self.scalar(int)})\n{self.inner(depth)}except ArithmeticError:\n{self.inner(depth)}"


def fill(random, message, depth=0):
    """Set about half of the fields of one of Google's messages."""
    kind = message.DESCRIPTOR.name
    values = {
        int: [0, 3],
        str: ["", "a"],
        bool: [False, True],
        float: [-0.0, 1.5],
        "State": [0, 1],
    }

    def chosen(table):
        return [pair for pair in table.get(kind, {}).items() if random.random() < 0.45]

    for name, held in chosen(SCALARS):
        setattr(message, name, random.choice(values[held]))
    for name, _ in chosen(CHILDREN) if depth < 3 else ():
        getattr(message, name).SetInParent()
        fill(random, getattr(message, name), depth + 1)
    for name, held in chosen(LISTS):
        items = getattr(message, name)
        (
            fill(random, items.add(), depth + 1)
            if held in SCALARS
            else items.extend(values[held])
        )
    for name, held in chosen(MAPS):
        items = getattr(message, name)
        (
            fill(random, items["a"], depth + 1)
            if held in SCALARS
            else items.update(a=values[held][1])
        )
    return message
