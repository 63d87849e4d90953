"""The marks on methods whose plainest calls the native engine answers itself."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar

_F = TypeVar("_F", bound=Callable[..., Any])


def method(function: _F) -> _F:
    return function


def class_method(function: _F) -> _F:
    """For under `@classmethod`. cloudpickle would copy a bare function's code."""
    return functools.update_wrapper(_ClassMethod(), function)  # type: ignore[return-value]


class _ClassMethod:
    __wrapped__: Callable[..., Any]

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        return self.__wrapped__(*args, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return reduce_class_method(self)


def reduce_class_method(function: Any) -> tuple[Any, ...]:
    """By name, in a form that either engine reads."""
    import pkgutil

    name = f"protosmith:{function.__qualname__}.__func__"
    return pkgutil.resolve_name, (name,)
