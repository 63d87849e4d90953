"""What all descriptors share."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from .._core import brief, suggestion
from .._messages import File, Message, NotFound

_Proto = TypeVar("_Proto", bound=Message)
_Options = TypeVar("_Options", bound=Message)
_T = TypeVar("_T")

GIVEN_COMMENTS = "comments"


class Descriptor(Generic[_Proto, _Options]):
    """One declaration of a schema. It is immutable and hashable."""

    _options_class: ClassVar[type[Message]]
    # The module that has its docstring, and whether that ends with its declaration.
    _suffix: ClassVar[str] = "pb"
    _shows_declaration: ClassVar[bool] = False
    _file: File
    _proto: _Proto
    _full_name: str

    def __init__(self, file: File, proto: _Proto, full_name: str, **more: Any) -> None:
        vars(self).update(more, _file=file, _proto=proto, _full_name=full_name)

    @property
    def name(self) -> str:
        """The name as the schema spells it."""
        proto: Any = self._proto
        return str(proto.name)

    @property
    def proto(self) -> _Proto:
        """A copy of the declaration as protoc describes it."""
        return self._proto.clone()

    @property
    def options(self) -> _Options:
        """A copy of the options. Read a custom one with its extension's `get`."""
        proto: Any = self._proto
        options: Any = proto.options or self._options_class()
        return options.clone()  # type: ignore[no-any-return]

    @property
    def doc(self) -> str:
        """The schema's comment on this, or "". It is read from the generated source."""
        owner, member = self._docstring_key()
        given: Mapping[str, str] | None = self._file.derived.get(GIVEN_COMMENTS)
        if given is not None:
            return given.get(owner and self._full_name, "")
        # Few programs ask, and it brings in Python's parser.
        from .._comments import comment_in, docstrings

        docstring = docstrings(self._file, self._suffix).get((owner, member), "")
        deprecated = getattr(self.options, "deprecated", False)
        return comment_in(docstring, deprecated, self._shows_declaration)

    def _docstring_key(self) -> tuple[str, str]:
        return self._full_name, ""

    def _key(self) -> tuple[object, ...]:
        return type(self), self._file, self._full_name

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Descriptor) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._full_name)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._full_name}>"

    def __deepcopy__(self, memo: object) -> Descriptor[_Proto, _Options]:
        return self

    def _find(self, kind: str, known: Mapping[Any, _T], key: str | int) -> _T:
        """`known` is by name, and by number where there are numbers."""
        if isinstance(key, bool) or not isinstance(key, (str, int)):
            raise TypeError(f"{brief(key)} does not name a {kind} of {self._full_name}")
        if key in known:
            return known[key]
        names = [name for name in known if isinstance(name, str)]
        hint = suggestion(key, names) if isinstance(key, str) else ""
        raise NotFound(f"{self._full_name} has no {kind} {brief(key)}{hint}")

    # Hidden from type checkers, which would otherwise allow any attribute.
    if not TYPE_CHECKING:

        def __setattr__(self, name: str, value: object) -> None:
            raise AttributeError(f"cannot set {name!r}: descriptors are read-only")


def qualified(scope: str, name: str | None) -> str:
    return f"{scope}.{name}" if scope else str(name)


def with_imports(roots: list[File]) -> list[File]:
    """The files and all that they import, each after its own imports."""
    ordered: dict[File, None] = {}
    pending = [(file, False) for file in reversed(roots)]
    while pending:
        file, imports_are_done = pending.pop()
        if imports_are_done:
            ordered[file] = None
        elif file not in ordered:
            pending.append((file, True))
            pending += [(imported, False) for imported in reversed(file.imports)]
    return list(ordered)
