"""One field's entry of `types`: its names, imported at first use, and its errors."""

from __future__ import annotations

import functools
import importlib
import typing
from collections.abc import Callable
from contextvars import ContextVar
from types import UnionType
from typing import Any, TypeVar

from .._core import (
    EncodeError,
    EncodeTypeError,
    Error,
    Field,
    Step,
    brief,
    cached,
    real_class,
    within,
    within_field,
)
from .conversions import Conversion, built_in, only, title_of

_T = TypeVar("_T")

# Whether a dict that stands for a message holds the schema's values, as in reflection.
takes_stored = ContextVar("takes_stored", default=False)


def by_stored_value(assign: Callable[..., _T], *arguments: Any) -> _T:
    """Make an assignment in which nested dicts run no converter."""
    token = takes_stored.set(True)
    try:
        return assign(*arguments)
    finally:
        takes_stored.reset(token)


class Unhashable(EncodeTypeError):
    """The fault of the type, and not of one value."""


class UserType:
    """For a list or a map, it describes the elements or values."""

    def __init__(self, field: Field, message: str, options: dict[str, Any]) -> None:
        self.field = field
        self.name: str = options["as_type"]
        self.title = self.name.replace(":", ".").rpartition(".")[2]
        self.functions = options.get("read"), options.get("write")
        self.setting: str = options.get("setting", f"{message}.{field.name}")
        self.empty_is_none = (
            field.singular
            and not field.has_presence
            and field.kind in ("string", "bytes")
            and not options.get("never_none")
        )
        self.may_be_none = field.has_presence or self.empty_is_none

    @cached
    def type(self) -> Any:
        return real_class(self._imported(self.name))

    @cached
    def conversion(self) -> Conversion:
        cls, (read, write) = _class_behind(self.type), self.functions
        if read and write:
            return Conversion(
                self._imported(read), only(cls, self._imported(write)), False
            )
        if (found := built_in(self.field, cls)) is None:
            raise TypeError(f"{self._entry()} needs `read` and `write` for {self.name}")
        return found

    def _entry(self) -> str:
        return f'the entry "{self.setting}" of [tool.protosmith.types]'

    def _imported(self, name: str) -> Any:
        module, _, path = name.rpartition(":" if ":" in name else ".")
        try:
            home = importlib.import_module(module or "builtins")
            found = functools.reduce(getattr, path.split("."), home)
        except Exception as error:
            reason = f"cannot import {name}, which {self._entry()} names: {error}"
            raise ImportError(reason, name=module) from error
        if not (callable(_class_behind(found)) or isinstance(found, UnionType)):
            reason = f"{name}, which {self._entry()} names, is no class or function"
            raise ImportError(reason, name=module)
        return found

    def read(self, stored: Any) -> Any:
        """One stored value as the user's. Raises Error, with no path."""
        read, _, is_immutable = self.conversion
        try:
            value = read(stored)
            if not is_immutable:
                _hash(value)
            return value
        except (ImportError, Unhashable, MemoryError):
            raise
        except Exception as error:
            what = "" if self.field.kind == "message" else f"{brief(stored)} "
            refusal = Error(f"{what}is not a valid {self.title}{_detail(error)}")
            cause = None if self.field.redacted else error
        raise refusal from cause

    def written(self, value: Any) -> Any:
        """What to store for one of the user's values. Raises EncodeError, with no path."""
        _, write, is_immutable = self.conversion
        try:
            stored = write(value)
            if not is_immutable:
                _hash(value)
        except (ImportError, EncodeError, MemoryError):
            raise
        except Exception as error:
            kind = EncodeTypeError if isinstance(error, TypeError) else EncodeError
            refusal = kind(f"cannot store this {self.title}{_detail(error)}")
            cause = None if self.field.redacted else error
        else:
            return self._checked(stored, value)
        raise refusal from cause

    def _checked(self, stored: Any, value: Any) -> Any:
        try:
            stored = self.field.convert(stored)
        except EncodeError as error:
            error._add_to_reason(f", from {self.functions[1]}")
            raise
        if self.empty_is_none and not stored:
            raise EncodeError(f"{brief(value)} is empty, so it would read back as None")
        # A function may return a message that it keeps, which a merge would then edit.
        is_borrowed = self.functions[1] and self.field.kind == "message"
        return stored.clone() if is_borrowed else stored

    def located(self, error: Error, *steps: Step) -> Error:
        """The error, with the path from the field's message."""
        field = self.field
        return within(within_field(within(error, *steps), field), field.owner)


def _class_behind(annotation: Any) -> Any:
    """What a `NewType`, an alias or a generic stands for at run time."""
    if isinstance(annotation, typing.NewType):
        return _class_behind(annotation.__supertype__)
    if type(annotation).__name__ == "TypeAliasType":
        return _class_behind(annotation.__value__)
    origin = typing.get_origin(annotation)
    if origin is typing.Annotated:
        return _class_behind(typing.get_args(annotation)[0])
    return (
        real_class(annotation) if origin in (None, typing.Union, UnionType) else origin
    )


def _hash(value: Any) -> None:
    try:
        hash(value)
    except TypeError:
        kind = Unhashable if type(value).__hash__ is None else EncodeTypeError
        raise kind(
            f"this {title_of(type(value))} cannot be hashed, so an edit of it would "
            "be lost; use an immutable type, such as a frozen dataclass"
        )._quoting_nothing() from None


def _detail(error: Exception) -> str:
    # `decimal` gives a list of classes in place of words.
    has_words = error.args and isinstance(error.args[0], str)
    return f": {str(error)[:200]}" if has_words else ""
