"""Finding a message's view class, and making a view with no checks."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any, TypeVar

from .._messages import Message, Wrapper

if TYPE_CHECKING:
    from .._upward import View

_V = TypeVar("_V", bound=Wrapper)

_new = object.__new__
_set_message = vars(Wrapper)["_message"].__set__
_set_frozen = vars(Wrapper)["_frozen"].__set__


def wrap(cls: type[_V], frozen: bool, message: Message) -> _V:
    view = _new(cls)
    _set_message(view, message)
    _set_frozen(view, frozen)
    return view


def views_beside(cls: type[Message]) -> dict[type[Message], type[View[Any]]]:
    file = cls._declaration.file
    return {} if file is None else file.derived.setdefault(Wrapper, {})


def view_class_of(cls: type[Message]) -> type[View[Any]]:
    """The generated view of a generated class, imported if need be."""
    views = views_beside(cls)
    if cls not in views:
        module = cls.__module__.removesuffix("_pb") + "_view"
        try:
            importlib.import_module(module)
        except ModuleNotFoundError:
            raise LookupError(
                f"{cls._declaration.full_name} has no view; "
                "generate or load its schema with the option `views`"
            ) from None
    return views[cls]
