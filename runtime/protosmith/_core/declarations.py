"""What a generated class body declares, before anything is resolved.

These calls run for every field at import, so they only take notes. They let unknown
keywords pass, so that a module in a newer format reaches the call that says so.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .._upward import File, Message, Table


class FieldSpec:
    __slots__ = ("number", "options", "type")

    number: int
    type: str | Callable[[], Any]
    options: dict[str, Any]


class OneofSpec:
    __slots__ = ("name",)

    name: str | None


def field(number: int, type: str | Callable[[], object], /, **options: object) -> Any:
    """Declare a field. Generated code calls this; docs/generated-code.md has the options.

    `type` is a scalar's name, or a function that returns a message or enum class.
    """
    spec = FieldSpec()
    spec.number = number
    spec.type = type
    spec.options = options
    return spec


def oneof(*, name: str | None = None, **_later: object) -> Any:
    """Declare a oneof. Generated code calls this; members name it in `oneof=`."""
    spec = OneofSpec()
    spec.name = name
    return spec


class Declaration:
    """A generated class's notes, shared with its subclasses as `cls._declaration`."""

    __slots__ = (
        "cls",
        "extension_ranges",
        "fields",
        "file",
        "full_name",
        "message_set",
        "nested",
        "oneofs",
        "reserved_names",
        "table",
    )

    cls: type[Message]

    def __init__(
        self,
        namespace: dict[str, Any],
        name: str,
        extensions: Sequence[tuple[int, int]] = (),
        reserved: Sequence[str] = (),
        message_set: bool = False,
        **_later: object,
    ) -> None:
        self.full_name = name
        self.extension_ranges = extensions
        self.reserved_names = reserved
        self.message_set = message_set
        self.fields: dict[str, FieldSpec] = {}
        self.oneofs: dict[str, OneofSpec] = {}
        # The types and extensions in the class body.
        self.nested: tuple[object, ...] = ()
        self.file: File | None = None
        self.table: Table | None = None
        for attribute, value in namespace.items():
            if type(value) is FieldSpec:
                self.fields[attribute] = value
            elif type(value) is OneofSpec:
                self.oneofs[attribute] = value
            elif attribute[0] != "_":
                self.nested += (value,)

    def plain_attributes(self) -> list[str]:
        """The fields that have storage of their own: all but oneof members."""
        return [a for a, spec in self.fields.items() if "oneof" not in spec.options]
