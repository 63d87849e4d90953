"""The descriptors under the public names, which convert at each read and write."""

from __future__ import annotations

from datetime import UTC, datetime, timedelta
from typing import Any

from .._core import (
    EncodeError,
    Error,
    Field,
    FieldDoc,
    Oneof,
    real_class,
    refuse,
    within,
    within_field,
    wrong_type,
)
from .containers import LiveDict, LiveList, stored_dict, stored_list
from .user_type import UserType

_EPOCH: datetime = real_class(datetime)(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def stored_value(target: Field | Oneof, value: Any) -> Any:
    """What to assign to the hidden attribute. Raises EncodeError, with no field's name."""
    if isinstance(target, Oneof):
        return _stored_choice(target, value)
    user_type = target.user_type
    assert user_type is not None
    if not target.singular:
        return (stored_list if target.repeated else stored_dict)(user_type, value)
    if value is not None:
        return user_type.written(value)
    if not user_type.may_be_none:
        raise wrong_type(user_type.title, None)
    return target.initial


def _stored_choice(oneof: Oneof, choice: Any) -> Any:
    """The engine refuses whatever is not a member's name and a value."""
    match choice:
        case tuple((str(name), value)) if value is not None and name in oneof.members:
            if user_type := oneof.members[name].user_type:
                try:
                    return name, user_type.written(value)
                except EncodeError as error:
                    refuse(user_type.located(error))
    return choice


def checked_stored(target: Field | Oneof, value: Any) -> Any:
    """`stored_value`, with the errors of an assignment."""
    try:
        return stored_value(target, value)
    except EncodeError as error:
        assert isinstance(target, Field)
        refuse(within(within_field(error, target), target.owner))


class _Converting:
    __slots__ = ("attribute", "hidden", "owner", "target", "user_type")
    __doc__ = FieldDoc()

    def __init__(self, owner: type, target: Any) -> None:
        self.owner = owner
        self.target = target
        self.attribute: str = target.public
        self.hidden: str = target.attribute
        self.user_type: UserType = getattr(target, "user_type", None)  # type: ignore[assignment]

    def __set__(self, message: object, value: Any) -> None:
        setattr(message, self.hidden, checked_stored(self.target, value))

    def __delete__(self, message: object) -> None:
        delattr(message, self.hidden)


class _Singular(_Converting):
    __slots__ = ()
    __doc__ = FieldDoc()

    def __get__(self, message: object, owner: type | None = None) -> Any:
        if message is None:
            return self
        stored, user_type = getattr(message, self.hidden), self.user_type
        if stored is None or (user_type.empty_is_none and not stored):
            return None
        try:
            return user_type.read(stored)
        except Error as error:
            user_type.located(error)
            raise


# A `Timestamp` as a datetime, for which the general way's calls cost half as much again.
class _Moment(_Singular):
    __slots__ = ()
    __doc__ = FieldDoc()

    def __get__(self, message: object, owner: type | None = None) -> Any:
        if message is None:
            return self
        if (stamp := getattr(message, self.hidden)) is None:
            return None
        if 0 <= (nanos := stamp.nanos) < 10**9:
            try:
                return _EPOCH + _MICROSECOND * (stamp.seconds * 10**6 + nanos // 1000)
            except OverflowError:
                pass
        # It words the error.
        return super().__get__(message, owner)


def _is_moment(field: Field) -> bool:
    user_type = field.user_type
    assert user_type is not None
    return (
        user_type.name.replace(":", ".") == "datetime.datetime"
        and not any(user_type.functions)
        and getattr(field.cls, "_stands_for", "") == "datetime"
    )


class _Container(_Converting):
    __slots__ = ()
    __doc__ = FieldDoc()

    def __get__(self, message: object, owner: type | None = None) -> Any:
        if message is None:
            return self
        live = LiveList if self.target.repeated else LiveDict
        return live(self.user_type, getattr(message, self.hidden))

    def __set__(self, message: object, value: Any) -> None:
        # `+=` assigns the field to itself, which must leave it live.
        is_live = isinstance(value, (LiveList, LiveDict))
        if not (is_live and value._stored is getattr(message, self.hidden)):
            super().__set__(message, value)


class _Choice(_Converting):
    __slots__ = ()
    __doc__ = FieldDoc()

    def __get__(self, message: object, owner: type | None = None) -> Any:
        if message is None:
            return self
        choice = getattr(message, self.hidden)
        if choice is None or not (
            user_type := self.target.members[choice[0]].user_type
        ):
            return choice
        try:
            return choice[0], user_type.read(choice[1])
        except Error as error:
            user_type.located(error)
            raise


def descriptor(owner: type, target: Field | Oneof) -> Any:
    if isinstance(target, Oneof):
        return _Choice(owner, target)
    if target.singular and _is_moment(target):
        return _Moment(owner, target)
    return (_Singular if target.singular else _Container)(owner, target)
