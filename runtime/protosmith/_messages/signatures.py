"""The fields as a constructor's keywords, for `inspect`, `help` and `mock`."""

from __future__ import annotations

from typing import Any

from .._core import Error, Field, Oneof, table_of
from .._engine import engine

_BASE: Any = engine.Base


class Signature:
    """A message class's `__signature__`."""

    def __get__(self, cls: Any, metaclass: type | None = None) -> Any:
        import inspect

        is_usual = (
            hasattr(cls, "_declaration")
            and isinstance(inspect.getattr_static(cls, "__init__"), Init)
            and cls.__new__ is _BASE.__new__
        )
        return _signature(cls) if is_usual else None


class Init:
    """The engine's `__init__`. Read from a class, it has that class's signature."""

    def __get__(self, message: object, cls: Any = None) -> Any:
        if message is not None:
            return _BASE.__init__.__get__(message)

        def __init__(self: object, /, *args: object, **fields: object) -> None:
            _BASE.__init__(self, *args, **fields)

        if getattr(getattr(cls, "_declaration", None), "file", None):
            vars(__init__)["__signature__"] = _signature(cls, with_self=True)
        return __init__


def _signature(cls: Any, with_self: bool = False) -> Any:
    from inspect import Parameter, Signature, get_annotations

    table = table_of(cls)
    annotations = get_annotations(table.cls)
    targets: list[Field | Oneof] = [*table.declared, *table.oneofs]
    parameters = [
        Parameter(
            target.public,
            Parameter.KEYWORD_ONLY,
            default=_unset_value(target),
            annotation=annotations.get(target.public, Parameter.empty),
        )
        for target in targets
    ]
    if with_self:
        # A field may be called `self`.
        name = "__self__" if "self" in table.by_public else "self"
        parameters.insert(0, Parameter(name, Parameter.POSITIONAL_ONLY))
    return Signature(parameters, return_annotation=None)


def _unset_value(target: Field | Oneof) -> object:
    if isinstance(target, Oneof):
        return None
    if target.singular and (user_type := target.user_type):
        try:
            return None if user_type.may_be_none else user_type.read(target.initial)
        except Error:
            return ...
    return [] if target.repeated else {} if target.entry else target.initial
