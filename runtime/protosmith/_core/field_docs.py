"""Fields' docstrings for `help()`. Python drops them, so they are read from source."""

from __future__ import annotations

from types import MemberDescriptorType
from typing import Any

from .. import _upward


def field_doc(cls: Any, attribute: str) -> str | None:
    """The docstring of a field or a oneof, or None where there is no source."""
    declaration = cls._declaration
    if declaration.file is None:
        return None
    docstrings = _upward.comments.docstrings(declaration.file, "pb")
    return docstrings.get((declaration.full_name, attribute)) or None


class FieldDoc:
    """The `__doc__` of a descriptor that knows its `owner` and its `attribute`."""

    def __get__(self, descriptor: Any, _: type | None = None) -> str | None:
        if not hasattr(descriptor, "owner"):
            return None
        return field_doc(descriptor.owner, descriptor.attribute)


class SlotDocs(tuple[str, ...]):
    """A class's `__slots__`, which reads as the dict where `help` finds slots' docstrings.

    Pickling looks in the class's `__dict__`, and so still finds the plain names.
    """

    __slots__ = ()

    def __get__(self, _: object, cls: Any) -> dict[str, str | None]:
        return {
            spec.descriptor.__name__: field_doc(cls, attribute)
            for attribute, spec in cls._declaration.fields.items()
            if type(spec.descriptor) is MemberDescriptorType
        }
