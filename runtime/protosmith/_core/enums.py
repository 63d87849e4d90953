"""The base of generated enums."""

from __future__ import annotations

import enum
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeVar

from .. import _upward
from .google_names import OF_EVERY_ENUM, missing_attribute

if TYPE_CHECKING:
    from .._upward import File

_E = TypeVar("_E")


class _EnumType(enum.EnumType):
    """Builds generated enums directly: the general machinery would dominate import."""

    @classmethod
    def __prepare__(mcs, title: str, bases: tuple[type, ...], /, **options: Any) -> Any:  # type: ignore[override]
        return {} if "name" in options else super().__prepare__(title, bases)

    def __new__(
        mcs, title: str, bases: tuple[type, ...], namespace: Any, /, **options: Any
    ) -> Any:
        if "name" not in options:
            return super().__new__(mcs, title, bases, namespace)
        numbers = {key: namespace[key] for key in namespace if key[0] != "_"}
        namespace.update(
            _full_name=options["name"],
            _closed=options.get("closed", False),
            _prefix=options.get("prefix", ""),
            _irregular_names=options.get("names", {}),
            _member_names_=[],
            _member_map_={},
            _value2member_map_={},
            _hashable_values_=list(numbers.values()),
            _unhashable_values_=[],
            _unhashable_values_map_={},
        )
        cls = type.__new__(mcs, title, bases, namespace)
        _add_members(cls, numbers)
        return cls

    def __getitem__(cls: type[_E], name: str) -> _E:
        """A member by its Python name, or else by its name in the schema."""
        enum_class: Any = cls
        found = enum_class._member_map_.get(name)
        return _by_proto_name(enum_class)[name] if found is None else found  # type: ignore[return-value]

    # Hidden from type checkers, which would otherwise allow any attribute.
    if not TYPE_CHECKING:

        def __getattr__(cls, name):
            code = None if name.startswith("_") else _in_place_of(cls, name)
            raise missing_attribute(cls, name, code)


def _in_place_of(cls: type[Enum], name: str) -> str | None:
    """What to write for an attribute of Google's enum, if it has one of this name."""
    for own in cls.__members__ if hasattr(cls, "_full_name") else ():
        if _proto_name(cls, own) == name:
            return f"{cls.__qualname__}.{own}"
    return OF_EVERY_ENUM.get(name, "").format(cls.__qualname__)


def _add_members(cls: Any, numbers: dict[str, int]) -> None:
    by_number, by_name = cls._value2member_map_, cls._member_map_
    for name, number in numbers.items():
        member = by_number.get(number)
        if member is None:
            member = by_number[number] = _new_member(cls, name, number)
            member._sort_order_ = len(cls._member_names_)
            cls._member_names_.append(name)
        type.__setattr__(cls, name, member)
        by_name[name] = member


def _new_member(cls: Any, name: str, number: int) -> Any:
    member = int.__new__(cls, number)
    member._name_ = name
    member._value_ = number
    return member


class _OwnClass:
    """A member's `__objclass__`. In its dict, the collector would have to track that."""

    def __get__(self, member: object, cls: type) -> type:
        if member is None:
            raise AttributeError("__objclass__")
        return cls


class Enum(enum.IntEnum, metaclass=_EnumType):
    """An `IntEnum` from a schema. An open one takes any 32-bit number."""

    __module__ = "protosmith"
    __objclass__ = _OwnClass()

    if TYPE_CHECKING:
        _full_name: ClassVar[str]
        _closed: ClassVar[bool]
        _prefix: ClassVar[str]
        _irregular_names: ClassVar[Mapping[str, str]]
        _file: ClassVar[File]

        def __init_subclass__(cls, **options: object) -> None: ...

    @property
    def is_known(self) -> bool:
        """Whether the schema declares this number."""
        return self._value_ in members_by_number(type(self))

    @property
    def proto_name(self) -> str:
        """The name in the schema, or the number in digits when it has none."""
        return _proto_name(type(self), self._name_) if self.is_known else self._name_

    @classmethod
    def _missing_(cls, value: object) -> Self | None:
        if cls._closed or not isinstance(value, int) or not -(2**31) <= value < 2**31:
            return None
        # Not cached, or a stream of new numbers would grow the class for ever.
        member: Self = _new_member(cls, str(int(value)), int(value))
        return member

    def __reduce_ex__(self, protocol: object) -> tuple[type[Self], tuple[int]]:
        return type(self), (self._value_,)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any, /) -> Any:
        return _upward.pydantic.enum_core_schema(cls)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any, /) -> Any:
        return _upward.pydantic.json_schema(cls, handler)


def _proto_name(cls: type[Enum], member_name: str) -> str:
    return cls._irregular_names.get(member_name) or cls._prefix + member_name


def members_by_proto_name(cls: type[Enum]) -> dict[str, Enum]:
    """Every declared name, aliases included, in the schema's order."""
    return {_proto_name(cls, name): m for name, m in cls.__members__.items()}


def _by_proto_name(cls: type[Enum]) -> dict[str, Enum]:
    found: dict[str, Enum] | None = vars(cls).get("_proto_names")
    if found is None:
        found = members_by_proto_name(cls) if hasattr(cls, "_full_name") else {}
        type.__setattr__(cls, "_proto_names", found)
    return found


def member_named(cls: type[Enum], name: str) -> Enum | None:
    """The member that a field takes a name for. The schema's spelling wins, as in JSON."""
    found = _by_proto_name(cls).get(name)
    return cls.__members__.get(name) if found is None else found


def members_by_number(cls: type[Enum]) -> dict[int, Enum]:
    members: Any = cls._value2member_map_
    return members  # type: ignore[no-any-return]
