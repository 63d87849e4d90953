"""A generated module's footer: its format, its descriptor and the types it declares."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

from .._core import Declaration, Enum, refuse_pickling
from .extensions import Extension
from .message import Message

FORMAT = 2

# The modules of an output folder that is itself on sys.path, and so has no package.
_top_level_files: dict[str, File] = {}


class File:
    """One `.proto` file. Its module holds it as `_FILE`, and its types point to it."""

    def __init__(
        self, name: str, module: str, descriptor: bytes, imports: Sequence[File]
    ) -> None:
        self.name = name
        self.module = module
        self.descriptor = descriptor
        self.imports = imports
        self.has_user_types = False
        # By full name, nested ones included.
        self.messages: dict[str, type[Message]] = {}
        self.enums: dict[str, type[Enum]] = {}
        self.extensions: dict[str, Extension[Any, Any]] = {}
        # The output folder's package, and its imported files by name.
        self.package = ".".join(module.split(".")[: -name.count("/") - 1])
        self.folder = _folder(self.package)
        # Reflection keeps the parsed descriptor here.
        self.derived: dict[object, Any] = {}

    def _adopt(self, scope: Iterable[Any]) -> None:
        """Claim a scope's new types, and link them before anything can be patched."""
        for value in scope:
            if type(value) is Extension:
                if not hasattr(value, "_file"):
                    value._adopt(self)
                    self.extensions[value.full_name] = value
            elif not isinstance(value, type) or value.__module__ != self.module:
                continue
            elif issubclass(value, Message):
                self._adopt_message(value._declaration)
            elif issubclass(value, Enum) and "_file" not in vars(value):
                type.__setattr__(value, "_file", self)
                type.__setattr__(value, "_by_name_only", _ByNameOnly(value._full_name))
                self.enums[value._full_name] = value

    def _adopt_message(self, declaration: Declaration) -> None:
        # A reload leaves behind the classes that the schema no longer has.
        if declaration.file is None:
            declaration.file = self
            self.messages[declaration.full_name] = declaration.cls
            for spec in declaration.fields.values():
                if type(spec.type) is not str:
                    spec.link()
            if declaration.nested:
                self._adopt(declaration.nested)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (PickledCall(importlib.import_module, self.module), "_FILE")


class PickledCall:
    """Unpickles as the result of a call."""

    def __init__(self, function: Callable[..., object], *arguments: object) -> None:
        self.call = function, arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return self.call


class _ByNameOnly:
    """Stops cloudpickle from copying an enum class, which would lose its schema."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> NoReturn:
        refuse_pickling(self.name)


def _folder(package: str) -> dict[str, File]:
    if package not in sys.modules:
        return _top_level_files
    # Kept on the package, not in a global, so that it goes when the package does.
    # The key is no identifier, so that no sub-package can take its place.
    files: dict[str, File] = vars(sys.modules[package]).setdefault("<files>", {})
    return files


def file(
    name: str,
    scope: dict[str, Any],
    /,
    *,
    format: int,
    descriptor: bytes = b"",
    imports: Sequence[str] = (),
    **_later: object,
) -> Any:
    """Finish a generated module. `imports` names the modules of the files it imports."""
    module = scope["__name__"]
    if format > FORMAT:
        raise ImportError(
            f"{module} was generated in format {format}, but this protosmith reads "
            f"formats up to {FORMAT}; upgrade protosmith, or generate the code again",
            name=module,
        )
    package = scope.get("__package__")
    imported = [importlib.import_module(path, package)._FILE for path in imports]
    result = File(name, module, descriptor, imported)
    result._adopt(scope.values())
    if format >= 2:
        for cls in result.messages.values():
            cls._declaration.add_hints(cls)
        result.has_user_types = True
    result.folder[name] = result
    return result
