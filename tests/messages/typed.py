"""One schema three ways: plain, with the user's types, and with converters that fail."""

import dataclasses
from pathlib import Path
from typing import NewType

from protosmith.generator import load

ROOT = Path(__file__).parent / "typed_proto"
Customer = NewType("Customer", str)
Count = NewType("Count", int)
Ratio = NewType("Ratio", float)


@dataclasses.dataclass(frozen=True)
class Cents:
    value: int


@dataclasses.dataclass
class Editable:
    value: int


class Ran(BaseException):
    """No handler of the runtime's hides this."""


def never(value):
    raise Ran


def read_cents(money):
    return Cents(money.cents)


def read_editable(money):
    return Editable(money.cents)


def write_cents(cents):
    return TYPED.message("typed.Money")(cents=cents.value)


def read_card(card):
    return card.number


def entry(name, read, write):
    return {"type": name, "read": f"{__name__}.{read}", "write": f"{__name__}.{write}"}


def on_order(**entries):
    return {f"typed.Order.{name.rstrip('_')}": e for name, e in entries.items()}


TYPES = {
    "google.protobuf.Timestamp": "datetime.datetime",
    "google.protobuf.Duration": "datetime.timedelta",
    "google.protobuf.Int32Value": "int",
    "google.type.Date": "datetime.date",
    "typed.Money": entry(f"{__name__}.Cents", "read_cents", "write_cents"),
    "typed.Card": entry("str", "read_card", "never"),
    **on_order(
        **dict.fromkeys(
            ("id", "key", "tags", "account", "from_", "secret"), "uuid.UUID"
        ),
        **dict.fromkeys(("amount", "totals"), "decimal.Decimal"),
        customer={"type": f"{__name__}.Customer", "optional": False},
        **dict.fromkeys(("count", "sizes"), f"{__name__}.Count"),
        ratio=f"{__name__}.Ratio",
    ),
}
PLAIN = load(ROOT)
TYPED = load(ROOT, types=TYPES, views=True)
FAILING = load(
    ROOT,
    types=dict.fromkeys(
        [*TYPES, "google.type.Date.year"], entry("str", "never", "never")
    ),
)
