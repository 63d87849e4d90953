"""Works out what an import refers to from the folders, without importing it."""

from __future__ import annotations

import re
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from .._model import WELL_KNOWN_PACKAGE, module_parts
from .._paths import files_under, is_under
from .catalog import Catalog, googles_module
from .values import Module, Outside, Pb2, Value

GOOGLES_MODULE = re.compile(r"(.+_pb2)(_grpc)?")
_SOURCE_LINE = re.compile(r"^# source: (.+\.proto)\s*$", re.MULTILINE)
_INIT = "__init__.py"


class Project:
    def __init__(
        self, base: Path, given: Iterable[Path], catalog: Catalog, package: str | None
    ) -> None:
        self._package = package
        self._packages: dict[Path, tuple[str, ...]] = {}
        self.base = base
        self.files = sorted({*files_under(base, ".py"), *given})
        self._catalog = catalog
        # The folders that imports have been seen to start from.
        self._roots: set[Path] = set()
        self._by_name: dict[str, set[Path]] = defaultdict(set)
        for file in self.files:
            for path in (file.with_suffix(""), *file.parents):
                self._by_name[path.name].add(path)
        self._schemas: dict[str, list[str]] = defaultdict(list)
        for name in catalog.files:
            self._schemas[googles_module(name)[-1]].append(name)

    def find(self, parts: Sequence[str], importer: Path, level: int = 0) -> Value:
        """The module of an import statement. `level` counts its leading dots."""
        name = ".".join(parts)
        if level:
            folder = importer.parents[min(level, len(importer.parents)) - 1]
            return self._module(name, folder.joinpath(*parts), True)
        path = self._locate(parts, importer)
        return self._module(name, path, bool(path or self._locate(parts[:1], importer)))

    def inside(self, package: Module | Outside, name: str) -> Value | None:
        """A package's module of this name, if it has one."""
        path = package.path / name if isinstance(package, Module) else None
        exists = path in self._by_name.get(name, ())
        if not exists and not GOOGLES_MODULE.fullmatch(name):
            return None
        found = self._module(f"{package.name}.{name}".lstrip("."), path, bool(path))
        return found if exists or isinstance(found, Pb2) else None

    def is_schema(self, module: str) -> bool:
        """Whether some schema gives a module of Google's with this name."""
        return module in self._schemas

    def new_module(self, file: str, suffix: str) -> str:
        """The dotted name of one of a schema's generated modules."""
        place = self._catalog.homes[file].place
        if place == WELL_KNOWN_PACKAGE:
            return WELL_KNOWN_PACKAGE
        package = (place,) if isinstance(place, str) else self.package_of(place)
        return ".".join((*package, *module_parts(file, suffix)))

    def package_of(self, out: Path) -> tuple[str, ...]:
        """The name by which an output folder is imported."""
        if out not in self._packages:
            self._packages[out] = self._find_package(out)
        return self._packages[out]

    def _find_package(self, out: Path) -> tuple[str, ...]:
        if self._package:
            return tuple(self._package.split("."))
        homes = self._catalog.homes.values()
        if any(home.place == out and home.is_top_level for home in homes):
            return ()
        plain = next(folder for folder in out.parents if not (folder / _INIT).exists())
        has_scripts = any(file.parent == plain for file in self.files)
        likely = [*self._roots, self.base / "src"]
        root = next((folder for folder in out.parents if folder in likely), None)
        if root is None:
            is_own = plain != out.parent or has_scripts or not is_under(out, self.base)
            root = plain if is_own else self.base
        return out.relative_to(root).parts

    def _locate(self, parts: Sequence[str], importer: Path) -> Path | None:
        """The file or folder that an absolute import most likely means."""
        is_googles = tuple(parts[:2]) == ("google", "protobuf")
        if is_googles or parts[0] in sys.stdlib_module_names:
            return None
        found, size = [], len(parts)
        for path in self._by_name.get(parts[-1], ()):
            if len(path.parts) > size and path.parts[-size:] == tuple(parts):
                root = path.parents[size - 1]
                if self._may_be_root(root, root / parts[0], importer):
                    shared = sum(is_under(importer, each) for each in path.parents)
                    found.append((shared, -len(root.parts), path, root))
        if not found:
            return None
        *_, path, root = max(found)
        if len(parts) > 1 or not path.is_dir() or (path / _INIT).exists():
            self._roots.add(root)
        return path

    def _may_be_root(self, root: Path, top: Path, importer: Path) -> bool:
        if (root / _INIT).exists():
            # A script in a package sees the modules beside it, except for itself.
            is_beside = root == importer.parent and not top.is_dir()
            return is_beside and top.name != importer.stem
        is_package = (top / _INIT).exists() and top.name not in ("google", "grpc")
        return is_under(importer, root) or root.name in ("src", "lib") or is_package

    def _module(self, name: str, path: Path | None, is_near: bool) -> Value:
        last = path.name if path else name.rpartition(".")[2]
        if found := GOOGLES_MODULE.fullmatch(last):
            parts = (*name.split(".")[:-1], found[1])
            stem = path.with_name(found[1]) if path else None
            if file := self._schema_of(parts, stem, is_near):
                return Pb2(file, "grpc" if found[2] else "pb")
            return Outside(name, is_near=is_near)
        return Module(name, path) if path else Outside(name)

    def _schema_of(
        self, parts: tuple[str, ...], path: Path | None, is_near: bool
    ) -> str | None:
        """Projects move Google's modules about, so a name may differ at its start."""
        spellings = [parts]
        if path:
            spellings.append(path.parts)
            if (file := path.with_suffix(".py")).is_file():
                if said := _SOURCE_LINE.search(file.read_text("utf-8", "replace")):
                    spellings.append(googles_module(said[1]))
        scores = {
            name: max(_likeness(name, each, is_near) for each in spellings)
            for spelt in spellings
            for name in self._schemas.get(spelt[-1], ())
        }
        best = [name for name in scores if scores[name] == max(scores.values())]
        if len(best) != 1:
            return None
        schema = best[0]
        # A module that has been deleted cannot say which schema it came from.
        is_deleted = is_near and not (path and path.with_suffix(".py").exists())
        is_likely = is_deleted and not schema.startswith("google/")
        return schema if scores[schema] or is_likely else None


def _likeness(schema: str, spelt: tuple[str, ...], is_near: bool) -> int:
    """How surely a dotted name means a schema's module."""
    own = googles_module(schema)
    size = min(len(own), len(spelt))
    if own[-size:] != spelt[-size:]:
        return 0
    if own == spelt:
        return size + 1
    if size > 1:
        return size
    # The last name alone says little, because a library may have its own `a_pb2`.
    is_likely = is_near or len(spelt) < len(own)
    return 1 if is_likely and not schema.startswith("google/") else 0
