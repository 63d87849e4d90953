"""The rules for a user's class that a generated one inherits, by the setting `bases`.

The generated module itself refuses a base that has a metaclass, because Python would
raise its own error for that before any of this ran.
"""

from __future__ import annotations

import sys
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NoReturn, get_type_hints
from weakref import WeakSet

# `__str__`, and what Python and the decorators of `typing` note in a class.
_ALLOWED_DUNDERS = frozenset("""
    __annotate__ __annotate_func__ __annotations__ __annotations_cache__ __doc__
    __firstlineno__ __module__ __orig_bases__ __qualname__ __slotnames__ __slots__
    __static_attributes__ __str__
    """.split())
# A message has these too, though `Message` lacks them on one engine or both.
_INTERNAL = ("_declaration", "_unknown")
_WELL_KNOWN_METHODS = f"{__package__}.well_known."

# Those that have passed the rules which do not depend on the message.
_accepted: WeakSet[type] = WeakSet()


def accept_bases(name: str, bases: Sequence[type], body: Mapping[str, Any]) -> None:
    """Check the bases of the message `name`, whose last base is `Message`."""
    *own, message = bases
    for index, base in enumerate(own):
        if base.__module__.startswith(_WELL_KNOWN_METHODS):
            continue
        for cls in base.__mro__[:-1]:
            if cls not in _accepted:
                if problem := _problem(cls, message):
                    _refuse(name, base, cls, problem)
                _settle_annotations(cls)
                _accepted.add(cls)
            if problem := _clash(cls, body):
                _refuse(name, base, cls, problem)
        if problem := _misplacement(base, own[:index]):
            _refuse(name, base, base, problem)


def _problem(cls: type, message: type) -> str | None:
    attributes = vars(cls)
    if "__slots__" not in attributes or attributes["__slots__"]:
        return (
            "needs `__slots__ = ()`, since a message stores only its fields; "
            "put that line under `if not TYPE_CHECKING:`"
        )
    for name, value in attributes.items():
        if name.startswith("__") and name.endswith("__"):
            if name not in _ALLOWED_DUNDERS:
                return f"defines {name}, and a base may define no dunder but __str__"
        elif name in _INTERNAL or any(name in vars(c) for c in message.__mro__):
            return f"defines {name}, and a base may not replace a method of Message"
        elif isinstance(value, cached_property):
            return f"has nowhere to keep the cached_property {name}; make it a property"
    return None


def _clash(cls: type, body: Mapping[str, Any]) -> str | None:
    for name in vars(cls):
        if name in body and not name.startswith("_"):
            return (
                f"defines {name}, and a base may not define the name of a field, a "
                "oneof or a nested type; rename it, or annotate it with no value"
            )
    return None


def _misplacement(base: type, earlier: Sequence[type]) -> str | None:
    if base is object:
        return "is a base of every class already"
    for other in earlier:
        if other is base:
            return "is listed under two names; use one of them everywhere"
        if issubclass(base, other):
            return f"must come before its own parent {_title(other)}, or in its place"
    return None


def _refuse(message: str, base: type, culprit: type, problem: str) -> NoReturn:
    subject = "it" if culprit is base else f"its parent {_title(culprit)}"
    raise TypeError(
        f"{_title(base)} cannot be a base of {message}: {subject} {problem}"
    )


def _title(cls: type) -> str:
    return f"{cls.__module__}.{cls.__qualname__}"


def _settle_annotations(cls: type) -> None:
    """Put `Any` for each annotation that names what only type checkers import.

    `get_type_hints` of a message evaluates its bases' annotations before its own
    replace them, so one such name would make it fail.
    """
    if sys.version_info >= (3, 14):
        from annotationlib import Format, get_annotations

        written = get_annotations(cls, format=Format.FORWARDREF)
    else:
        written = vars(cls).get("__annotations__", {})
    unknown = [name for name in written if not _resolves(cls, written[name])]
    if unknown:
        cls.__annotations__ = written | dict.fromkeys(unknown, Any)


def _resolves(cls: type, annotation: object) -> bool:
    body = {"__annotations__": {"_": annotation}, "__module__": cls.__module__}
    try:
        get_type_hints(type("Probe", (), body), localns=vars(cls))
    except Exception:  # An annotation is any expression.
        return False
    return True
