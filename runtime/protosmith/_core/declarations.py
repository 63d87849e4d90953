"""What a generated class body declares, before anything is resolved.

These calls run for every field at import, so they only take notes. They let unknown
keywords pass, so that a module in a newer format reaches the call that says so.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any, NoReturn

from .. import _upward
from .field_docs import FieldDoc, SlotDocs

if TYPE_CHECKING:
    from weakref import WeakSet

    from .._upward import Extension, File, Message, Table

# Starts the hidden attribute of a field that converts. No field's own name can.
STORED = "_stored:"


class _Attribute:
    """Stands in a class until its first use, when the engine's `descriptor` takes over.

    Whoever kept it meanwhile, as `mock.patch` does, still has a working attribute.
    """

    __slots__ = ("descriptor", "owner")

    descriptor: Any

    def __get__(self, message: object, owner: type | None = None) -> Any:
        if message is not None:
            return self.descriptor.__get__(message, owner)
        # Noted only now, since `__set_name__` would slow every import.
        self.owner: Any = owner
        return self

    @property
    def attribute(self) -> str:
        declaration = self.owner._declaration
        specs = declaration.fields | declaration.oneofs
        return next(str(name) for name, spec in specs.items() if spec is self)

    def __set__(self, message: object, value: object) -> None:
        self.descriptor.__set__(message, value)


class FieldSpec(_Attribute):
    __slots__ = ("number", "options", "type")
    __doc__ = FieldDoc()

    number: int
    # A scalar's name; or a class, or until `link` a function that returns one.
    type: str | Callable[[], Any]
    options: dict[str, Any]

    def link(self) -> Any:
        """The message or enum class, or None for a scalar."""
        kind = self.type
        if type(kind) is FunctionType:
            kind = self.type = kind()
        return None if type(kind) is str else kind


class OneofSpec(_Attribute):
    __slots__ = ("name",)
    __doc__ = FieldDoc()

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
        "checked_extensions",
        "cls",
        "component",
        "extension_checker",
        "extension_ranges",
        "fields",
        "file",
        "full_name",
        "holders",
        "known_extensions",
        "leads_to_state",
        "message_set",
        "nested",
        "oneofs",
        "reserved_names",
        "table",
        "__weakref__",
    )

    cls: type[Message]
    # Set by `_engine.cycles`, which defines them.
    component: object
    holders: WeakSet[Declaration]
    leads_to_state: bool
    # Only a class with extension ranges has these. By number: those imported from its own
    # output folder, and those of them that can lack a `required` field.
    known_extensions: dict[int, Extension[Any, Any]]
    checked_extensions: dict[int, Extension[Any, Any]]
    # A class with the checked ones as its fields, made when the native engine needs it.
    extension_checker: type[Message] | None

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
        if extensions:
            self.known_extensions, self.checked_extensions = {}, {}
            self.extension_checker = None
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

    def install(self, descriptors: dict[str, Any]) -> None:
        """Put the engine's descriptors in the class, but over nothing that is patched."""
        for attribute, spec in (self.fields | self.oneofs).items():
            if attribute in descriptors:
                spec.descriptor = descriptors[attribute]
            else:
                spec.descriptor = self._converting(attribute, descriptors)
            if vars(self.cls).get(attribute) is spec:
                type.__setattr__(self.cls, attribute, spec.descriptor)
        type.__setattr__(self.cls, "__slots__", SlotDocs(vars(self.cls)["__slots__"]))

    def _converting(self, public: str, descriptors: dict[str, Any]) -> Any:
        assert self.table is not None
        type.__setattr__(self.cls, STORED + public, descriptors[STORED + public])
        return _upward.user_types.descriptor(self.cls, self.table.by_public[public])

    def add_hints(self, cls: type, view_of: Callable[[Any], Any] | None = None) -> None:
        """Let the annotations of the class, or of its view, find the user's types."""
        if any("as_type" in spec.options for spec in self.fields.values()):
            hints = _upward.user_types.Hints(cls.__annotations__, self.cls, view_of)
            type.__setattr__(cls, "__annotations__", hints)

    def __reduce__(self) -> NoReturn:
        refuse_pickling(self.full_name)


def refuse_pickling(name: str) -> NoReturn:
    from pickle import PicklingError

    raise PicklingError(
        f"the class of {name} cannot be pickled by value; install its generated "
        "package where it is unpickled, or make it with protosmith.generator.load"
    )


def is_reloaded(cls: Any, other: Any) -> bool:
    """Whether two message or enum classes are one type, from two runs of its module."""
    first, second = _origin(cls), _origin(other)
    return first is not None and first == second


def _origin(cls: Any) -> tuple[int, str, str] | None:
    declaration = getattr(cls, "_declaration", None)
    if declaration and issubclass(cls, declaration.cls):
        file, name = declaration.file, declaration.full_name
    else:
        file, name = getattr(cls, "_file", None), getattr(cls, "_full_name", "")
    return (id(file.folder), file.name, name) if file and name else None
