"""Shared packages: the output of other runs, which `extern` imports from."""

from __future__ import annotations

import dataclasses
import importlib.util
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from .._embedded import footer_of
from .._model import (
    WELL_KNOWN_FILES,
    Options,
    Schema,
    has_prefix,
    module_parts,
    module_path,
)
from .._paths import files_under, name_under
from .distributions import import_path
from .selection import matches_nothing

# The modules that other output folders are about to hold, by folder and then by path.
Planned = Mapping[Path, Mapping[str, str]]


class SharedPackages:
    """The packages that `options` names, and those that they import from in turn."""

    def __init__(
        self, options: Options, out: Path | None = None, planned: Planned | None = None
    ) -> None:
        self._options = options
        self._out = out
        self._planned = planned or {}
        self.files: dict[str, FileDescriptorProto] = {}
        self.warnings: list[str] = []
        self._holders: dict[str, list[str]] = defaultdict(list)
        self._not_found: list[str] = []
        self._packages = list(dict.fromkeys(package for _, package in options.extern))
        for package in self._packages:
            self._read(package)

    @staticmethod
    def is_folder_of(package: str, folder: Path) -> bool:
        return folder.match(package.replace(".", "/"))

    def options_for(self, schema: Schema, own: Collection[str]) -> Options:
        """The options, with the package of every file that is not to be generated.

        Of `own`, the files that were asked for, only those count that extern files
        import: another copy of them would be a second set of classes.
        """
        needed = self._imported_by_extern(schema)
        held = {}
        for name, file in sorted(schema.files.items()):
            if self._options.package_of(name):
                continue
            # Another schema may have a file of the same name.
            is_held = name in self.files and self.files[name].package == file.package
            if is_held and (name in needed or name not in own):
                held[name] = self._holder(name)
            elif name in needed and name not in self.files:
                held[name] = needed[name]
        options = dataclasses.replace(self._options, held=held)
        self.warnings += (f"warning: {w}" for w in self._doubts(schema, own, options))
        return options

    def _imported_by_extern(self, schema: Schema) -> dict[str, str]:
        """The extern files and their imports, each with its importer's package."""
        files = self.files | schema.files
        named = (n for n in sorted(files) if n not in WELL_KNOWN_FILES)
        packages = {n: p for n in named if (p := self._options.package_of(n))}
        importers = list(packages)
        for name in importers:
            for imported in files[name].dependency:
                if imported in files and imported not in packages:
                    packages[imported] = packages[name]
                    importers.append(imported)
        return packages

    def _holder(self, name: str) -> str:
        first, *others = self._holders[name]
        if others:
            self.warnings.append(
                f"warning: {first} and {others[0]} both hold {name}, and their classes "
                f"do not mix; generate one of them with --extern for the other"
            )
        return first

    def _doubts(
        self, schema: Schema, own: Collection[str], options: Options
    ) -> Iterator[str]:
        names = {*schema.files, *self.files}
        for prefix, package in options.extern:
            if not any(has_prefix(name, prefix) for name in names):
                yield f"--extern {prefix}={package} {matches_nothing(prefix, names)}"
        homes = {n: options.package_of(n) for n in sorted(schema.files)}
        for name, home in homes.items():
            is_read = home in self._packages and home not in self._not_found
            if is_read and name not in WELL_KNOWN_FILES:
                if home not in self._holders.get(name, ()):
                    yield f"{home} does not hold {name}; generate it there"
        copied = [n for n, home in homes.items() if home is None and n not in own]
        for package in self._not_found if copied else ():
            yield (
                f"the package {package} was not found, so {copied[0]} is generated "
                "here even if that holds it; install the package"
            )

    def _read(self, package: str) -> None:
        modules = next(filter(None, self._candidates(package)), {})
        if not modules:
            self._not_found.append(package)
        for path, text in modules.items():
            footer = footer_of(text)
            # A module that is out of place belongs to an output folder inside this one.
            if footer is None or path != module_path(footer.file.name):
                continue
            self.files.setdefault(footer.file.name, footer.file)
            self._holders[footer.file.name].append(package)
            for name, module in zip(footer.file.dependency, footer.imports):
                other = module.rsplit(".", len(module_parts(name)))[0]
                is_shared = module[0] != "." and name not in WELL_KNOWN_FILES
                if is_shared and other not in self._packages:
                    self._packages.append(other)

    def _candidates(self, package: str) -> Iterator[Mapping[str, str]]:
        for folder, modules in self._planned.items():
            if self.is_folder_of(package, folder):
                yield {p: text for p, text in modules.items() if p.endswith("_pb.py")}
        for folder in self._folders(package):
            if folder != self._out:
                yield {
                    name_under(path, folder): path.read_text("utf-8", "replace")
                    for path in files_under(folder, "_pb.py")
                }

    def _folders(self, package: str) -> Iterator[Path]:
        """Where a package may be: in the project, or installed. Nothing is imported."""
        top, *inner = package.split(".")
        here = Path.cwd()
        above = self._out.parents if self._out else ()
        for root in (here, here / "src", *above, *import_path()):
            yield root.joinpath(top, *inner)
        # An editable install may be known only to its own finder.
        if spec := importlib.util.find_spec(top):
            yield from (Path(p, *inner) for p in spec.submodule_search_locations or ())
