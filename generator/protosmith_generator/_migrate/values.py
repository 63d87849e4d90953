"""What an expression may be. The analysis gives each one a set of these."""

from __future__ import annotations

import enum
import functools
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import libcst as cst

from protosmith._for_generator import cached

from .source import Function, Node

_TOLD_APART = ("datetime", "google.protobuf", "grpc.", "logging")


class _Interned(type):
    """Makes equal values one object, because the analysis mostly compares them."""

    _made: ClassVar[dict[object, Any]] = {}

    @functools.cache  # noqa: B019
    def __call__(cls, *arguments: Any, **keywords: Any) -> Any:
        value = super().__call__(*arguments, **keywords)
        return cls._made.setdefault((cls, *vars(value).values()), value)


class Simple(enum.Enum):
    __hash__ = object.__hash__

    UNKNOWN = enum.auto()
    NONE = enum.auto()
    # Text, a number or the like, which is certainly no message.
    PLAIN = enum.auto()
    BYTES = enum.auto()
    DESCRIPTOR = enum.auto()
    # A test's stand-in, which takes any call.
    MOCK = enum.auto()


@dataclass(frozen=True, eq=False)
class Msg(metaclass=_Interned):
    """One of Google's messages. `type` is empty for `Message`, which may be any.

    `origin` is a read of a message field that it came through. While that field is
    unset, Google's library gives a stand-in that joins its parent when written to.
    """

    type: str
    origin: cst.Attribute | None = None


@dataclass(frozen=True, eq=False)
class Items(metaclass=_Interned):
    """The list or map in a field of the message `type`."""

    type: str
    field: str
    origin: cst.Attribute | None = None


@dataclass(frozen=True, eq=False)
class Member(metaclass=_Interned):
    """A number of the enum `type`, which becomes one of its members."""

    type: str


@dataclass(frozen=True, eq=False)
class Declared(metaclass=_Interned):
    """What a `_pb2` module has for a declaration.

    The roles are "message", "enum", "constant" and "extension". A service has "Stub",
    "Servicer", "add", and "client" for a stub's instance. `member` names an enum's
    value or an rpc.
    """

    role: str
    name: str
    member: str = ""


@dataclass(frozen=True, eq=False)
class Pb2(metaclass=_Interned):
    """Google's module for a schema. `suffix` is that of ours: "pb" or "grpc"."""

    file: str
    suffix: str


@dataclass(frozen=True, eq=False)
class Outside(metaclass=_Interned):
    """A name from code that is not being migrated, or what calling it has `made`."""

    name: str
    made: bool = False
    # Whether it is the project's own code, which may hold the project's messages.
    is_near: bool = False

    @property
    def top(self) -> str:
        return self.name.partition(".")[0]

    @property
    def is_standard(self) -> bool:
        is_known = self.top in sys.stdlib_module_names or self.top == "pytest"
        return is_known and not self.is_near

    @cached
    def result(self) -> Outside:
        """What it makes. Only a few packages' objects are worth telling apart."""
        if self.name.startswith(_TOLD_APART):
            return Outside(self.name, True, self.is_near)
        return Outside("builtins" if self.is_standard else self.top, True, self.is_near)


@dataclass(frozen=True, eq=False)
class Module(metaclass=_Interned):
    """A module or a package of the project. `path` has no `.py`."""

    name: str
    path: Path


@dataclass(frozen=True, eq=False)
class Def(metaclass=_Interned):
    node: Function
    is_bound: bool = False


@dataclass(frozen=True, eq=False)
class Class(metaclass=_Interned):
    node: cst.ClassDef


@dataclass(frozen=True, eq=False)
class Instance(metaclass=_Interned):
    node: cst.ClassDef


@dataclass(frozen=True, eq=False)
class Box(metaclass=_Interned):
    """Python's own list, dict, iterator, queue or the like, by where it was made."""

    site: Node
    is_dict: bool = False
    tag: str = ""

    @property
    def is_lazy(self) -> bool:
        return isinstance(self.site, cst.FunctionDef) and not self.tag


Value = (
    Simple
    | Msg
    | Items
    | Member
    | Declared
    | Pb2
    | Outside
    | Module
    | Def
    | Class
    | Instance
    | Box
)
Values = frozenset[Value]

NOTHING: Values = frozenset()
UNKNOWN: Values = frozenset({Simple.UNKNOWN})
NONE: Values = frozenset({Simple.NONE})
PLAIN: Values = frozenset({Simple.PLAIN})
BYTES: Values = frozenset({Simple.BYTES})
DESCRIPTOR: Values = frozenset({Simple.DESCRIPTOR})

T = TypeVar("T")


def one(value: Value) -> Values:
    return frozenset({value})


def union(sets: Iterable[Values]) -> Values:
    return NOTHING.union(*sets)


def of_kind(values: Values, kind: type[T]) -> list[T]:
    return [value for value in values if isinstance(value, kind)]


def has(values: Values, *kinds: type) -> bool:
    return any(isinstance(value, kinds) for value in values)


def without(values: Values, *kinds: type) -> Values:
    return frozenset(value for value in values if not isinstance(value, kinds))


def declared(values: Values, role: str) -> list[str]:
    return sorted({v.name for v in of_kind(values, Declared) if v.role == role})


def message_types(values: Values) -> list[str]:
    return sorted({message.type for message in of_kind(values, Msg)})


def origins(values: Values) -> set[cst.Attribute]:
    return {v.origin for v in values if isinstance(v, (Msg, Items)) and v.origin}


def outside_name(values: Values) -> str:
    """The dotted name of an import, if these values can be nothing else."""
    names = {v.name if isinstance(v, Outside) and not v.made else "" for v in values}
    return names.pop() if len(names) == 1 else ""
