from dataclasses import dataclass
from typing import NewType

from till_api.till.sale_pb import Kind, Price

Clerk = NewType("Clerk", str)


class Shop:
    class Lane(int):
        pass


@dataclass(frozen=True)
class Money:
    currency: str
    cents: int


def money_of(price):
    return Money(price.currency, price.cents)


def price_of(money):
    return Price(currency=money.currency, cents=money.cents)


def word_of(kind):
    return kind.name.lower()


def kind_of(word):
    return Kind[word.upper()]
