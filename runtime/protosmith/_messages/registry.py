"""Looking up generated types by their names in the schema."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any, TypeVar

from .. import _upward
from .._core import Enum, brief, suggestion
from .extensions import Extension
from .message import Message
from .proto_file import File

# Starts the name of a package that `load` made in memory.
LOADED_PREFIX = "_protosmith_loaded_"

_T = TypeVar("_T")
_Source = ModuleType | type[Message] | type[Enum] | Extension[Any, Any]


class NotFound(KeyError):
    """A KeyError whose text is a sentence, and so is printed without quotes."""

    def __str__(self) -> str:
        return str(self.args[0])


class Registry:
    """Messages, enums and extensions by full name. A miss raises KeyError.

    Args:
        sources: Generated modules, classes or extensions. The registry holds their
            files, the files that those import, and the well-known types.

    Example:
        >>> from protosmith import Registry
        >>> Registry().message("google.protobuf.Duration")(seconds=3)
        Duration(seconds=3)
    """

    __module__ = "protosmith"

    def __init__(self, sources: Iterable[_Source] = (), /) -> None:
        self._files: list[File] = []
        self._messages: dict[str, type[Message]] = {}
        self._enums: dict[str, type[Enum]] = {}
        self._extensions: dict[str, Extension[Any, Any]] = {}
        self._by_number: dict[tuple[str, int], Extension[Any, Any]] = {}
        self._set_items: dict[tuple[str, str], Extension[Any, Any]] = {}
        self._advice = ""
        self._add([_file_of(source) for source in sources])

    @classmethod
    def from_package(cls, package: ModuleType | str) -> Registry:
        """Import every generated message module of an output folder, and hold them all.

        Args:
            package: The folder's package, or its name, such as `"generated"`.

        Raises:
            ImportError: The package cannot be imported.
        """
        if isinstance(package, str):
            package = importlib.import_module(package)
        return cls(module for module in _modules(package) if hasattr(module, "_FILE"))

    def message(self, name: str, /) -> type[Any]:
        """The class of a message, such as `"tensorflow.KernelDef"`."""
        return self._find("message", self._messages, name)

    def enum(self, name: str, /) -> type[Any]:
        """The class of an enum."""
        return self._find("enum", self._enums, name)

    def extension(self, name: str, /) -> Extension[Any, Any]:
        """The object of an extension."""
        return self._find("extension", self._extensions, name)

    def _find(self, kind: str, known: Mapping[str, _T], name: str) -> _T:
        found = known.get(name.removeprefix("."))
        if found is None:
            raise NotFound("".join(self._miss(kind, known, name)))
        return found

    def _miss(
        self, kind: str, known: Mapping[str, object], name: str
    ) -> tuple[str, str]:
        """Why a name was not found, and a suggestion."""
        endings = [full for full in known if full.endswith("." + name)]
        hint = suggestion(endings[0] if endings else name, known)
        return f"no {kind} named {brief(name, 200)}{self._advice}", hint

    def _add(self, files: list[File]) -> None:
        """Add files, then their imports, then the well-known types. The first wins."""
        seen: set[File] = set()
        for queue in (files, list(_file_of(_upward.wkt.Any).folder.values())):
            for file in queue:
                if file not in seen:
                    seen.add(file)
                    queue.extend(file.imports)
                    self._index(file)

    def _index(self, file: File) -> None:
        self._files.append(file)
        for name, message in file.messages.items():
            self._messages.setdefault(name, message)
        for name, enum in file.enums.items():
            self._enums.setdefault(name, enum)
        for name, extension in file.extensions.items():
            self._extensions.setdefault(name, extension)
            extendee = extension.extendee._declaration.full_name
            self._by_number.setdefault((extendee, extension.number), extension)
            if item := set_item_name(extension):
                self._set_items.setdefault((extendee, item), extension)


def set_item_name(extension: Extension[Any, Any]) -> str | None:
    """A MessageSet extension declared inside its own type also goes by that name."""
    if not extension.extendee._declaration.message_set:
        return None
    scope = extension.full_name.rpartition(".")[0]
    return scope if extension._field.cls._declaration.full_name == scope else None


def _file_of(source: Any) -> File:
    if hasattr(source, "_declaration"):
        file = source._declaration.file
    else:
        file = getattr(source, "_FILE", None) or getattr(source, "_file", source)
    if not isinstance(file, File):
        kinds = "a _pb module, a generated message or enum class, or an extension"
        raise TypeError(f"expected {kinds}, got {brief(source, 120)}")
    return file


def _modules(package: ModuleType) -> Iterator[ModuleType]:
    import pkgutil

    yield package
    for info in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if info.ispkg or info.name.endswith("_pb"):
            yield from _modules(
                importlib.import_module(f".{info.name}", package.__name__)
            )


def registry_around(cls: type[Message]) -> Registry:
    """The default for `Any` and extensions: what is imported of the class's folder."""
    file = _file_of(cls)
    files = list(file.folder.values())
    count, cached = file.derived.get(Registry, (0, None))
    if cached is None or count != len(files):
        cached = Registry([file, *files])  # type: ignore[list-item]
        cached._advice = _advice(file.package)
        file.derived[Registry] = len(files), cached
    return cached  # type: ignore[no-any-return]


def _advice(package: str) -> str:
    option = "pass registry=protosmith.Registry.from_package"
    if package == "protosmith.wkt":
        return f"; import the package that declares it, and {option}(package)"
    if package.startswith(LOADED_PREFIX):
        return "; load its schema too, or pass a registry= that has it"
    if not package:
        return f"; import the module that declares it, or {option}(package)"
    return (
        f"; import the module of {package} that declares it, or {option}({package!r})"
    )
