"""Follows imports ahead of protoc, to hand it those that are under no include root."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from .._model import WELL_KNOWN_FILES
from .scan import outline
from .sets import imports_of, with_imports

Found = Path | FileDescriptorProto
# A descriptor set, a shared package or a distribution: it finds a file by name.
Library = Callable[[str], Found | None]


class Imports:
    """Where each file is. The roots come first, and then the libraries in order."""

    def __init__(self, roots: Sequence[Path], libraries: Sequence[Library]) -> None:
        self._roots = roots
        self._libraries = libraries
        self.under_roots: dict[str, Path] = {}
        self.supplied: dict[str, Found] = {}
        self.missing: list[str] = []
        self.sought: set[str] = set()

    def follow(self, names: Iterable[str]) -> None:
        with_imports(names, self._visit)

    def exists(self, name: str) -> bool:
        return bool(self._root_of(name)) or self._in_libraries(name) is not None

    def _visit(self, name: str) -> list[str]:
        # protoc words the refusal of a name that is no plain relative path.
        is_plain = {"", ".", ".."}.isdisjoint(name.split("/")) and "\\" not in name
        if name in WELL_KNOWN_FILES or not is_plain:
            return []
        if root := self._root_of(name):
            self.under_roots[name] = root
            return outline(root / name).imports
        found = self._in_libraries(name)
        if found is None:
            self.missing.append(name)
            return []
        self.supplied[name] = found
        return outline(found).imports if isinstance(found, Path) else imports_of(found)

    def _root_of(self, name: str) -> Path | None:
        self.sought.add(name)
        return next((r for r in self._roots if os.path.isfile(r / name)), None)

    def _in_libraries(self, name: str) -> Found | None:
        found = (library(name) for library in self._libraries)
        return next((file for file in found if file is not None), None)
