"""From folders, `.proto` files and descriptor sets to one Schema."""

from __future__ import annotations

import filecmp
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protosmith import Error
from protosmith._for_generator import suggestion

from .._evidence import Evidence
from .._model import WELL_KNOWN_FILES, Schema, protoc_descriptors
from .._paths import display_path, is_under, name_under
from .also import also_asked_for
from .distributions import Distribution
from .hints import ways_out
from .imports import Imports, Library
from .protoc import MissingImport, bundled_root, run_protoc
from .roots import inferred_root, is_searched, nearest_root, schemas_under
from .selection import Selection
from .sets import by_name, imports_of, parse_set, with_imports

_Files = Mapping[str, FileDescriptorProto]


@dataclass(frozen=True)
class Inputs:
    """Where schemas come from. Paths are absolute."""

    sources: Sequence[Path]
    include: Sequence[Path] = ()
    deps: Sequence[str] = ()
    selection: Selection = Selection()
    protoc: str | None = None
    # The sources of a run without arguments.
    project: Sequence[Path] = ()
    # A descriptor set from standard input, as one more source.
    piped: bytes | None = None
    # Path prefixes of files in `include` and `deps` to generate though none imports them.
    also: Sequence[str] = ()


class Sources:
    """`known` has the names of files that were generated before.

    With the project's usual sources, they settle what a file given on its own is called.
    """

    def __init__(self, inputs: Inputs, known: Collection[str] = ()) -> None:
        _check_exist(inputs)
        self._inputs = inputs
        self.folders = [path for path in inputs.sources if path.is_dir()]
        others = [path for path in inputs.sources if path not in self.folders]
        self.single_files = [path for path in others if path.suffix == ".proto"]
        self.sets = [path for path in others if path.suffix != ".proto"]
        self.include_sets = [path for path in inputs.include if not path.is_dir()]
        include = [path for path in inputs.include if path not in self.include_sets]
        self.include_folders = include
        self.roots = list(dict.fromkeys([*self.folders, *include]))
        for file in self.single_files:
            self._add_roots_of(file, known)
        # `read` sets these. The sources' `.proto` files, selected or not:
        self.paths: set[Path] = set()
        # The names of the files that were asked for, as opposed to their imports:
        self.selected: set[str] = set()
        self.imports = Imports(self.roots, ())
        self.warnings: list[str] = []
        # Every name that was looked for, and every root that it may have been under.
        self._sought: set[str] = set()
        self._first_roots = list(self.roots)

    def read(
        self,
        comments: bool = True,
        shared: _Files | None = None,
        source_options: bool = False,
    ) -> Schema:
        """`shared` has the files of shared packages, for imports that are not at hand.

        With `source_options`, protoc keeps the options of source retention.
        """
        self.paths = self._paths()
        in_sets = self._read_sets()
        included = list(map(_included_set, self.include_sets))
        installed = list(map(Distribution, self._inputs.deps))
        libraries: list[Library] = [s.get for s in (in_sets, *included, shared or {})]
        libraries += (distribution.find for distribution in installed)
        also = self._also(included, installed)
        names = self._follow(in_sets, libraries, *also)
        if self._drop_roots_that_imports_pass():
            names = self._follow(in_sets, libraries, *also)
        taken = with_imports(
            filter(self.selected.__contains__, in_sets),
            lambda name: imports_of(in_sets[name]) if name in in_sets else (),
        )
        files = [in_sets[name] for name in taken if name in in_sets]
        names += self._lacking(files, in_sets)
        compiled, descriptors = (
            self._compile(names, comments, source_options) if names else ([], {})
        )
        # What protoc only passed on is better as it was given.
        passed_on = in_sets.keys() & self.imports.supplied.keys() & set(taken)
        files += [file for file in compiled if file.name not in passed_on]
        return Schema(by_name(files).values(), descriptors)

    def evidence(self) -> Evidence | None:
        """All that decided what `read` gave, apart from its arguments."""
        inputs = self._inputs
        if inputs.deps or inputs.protoc is not None or inputs.piped is not None:
            return None
        # The default source is left out while it is absent, so no path here names it.
        if inputs.also and not inputs.project:
            return None
        roots = [*self._first_roots, *self._tried_as_roots()]
        read = {*self.single_files, *self.sets, *self.include_sets}
        probed = {*self.include_folders, *inputs.project}
        for name in self._sought | self.imports.sought:
            read.add(bundled_root() / name)
            for root in () if name in WELL_KNOWN_FILES else roots:
                read.add(root / name)
                probed.update((root / name).parents[: name.count("/")])
        found = Evidence(set(map(str, read)), set(map(str, probed)))
        for folder in (*self.folders, *(self.include_folders if inputs.also else ())):
            found.add_tree(folder, is_searched)
        return found

    def _tried_as_roots(self) -> Iterator[Path]:
        """Where an import would change the root of a file that is given on its own."""
        is_simple = len(self.single_files) == 1 and not self.imports.supplied
        for file in self.single_files:
            for folder in file.parents:
                yield folder
                if is_simple and folder in self._first_roots:
                    break

    def _add_roots_of(self, file: Path, known: Collection[str]) -> None:
        if nearest_root(file, self.roots):
            return
        project = [path for path in self._inputs.project if path.is_dir()]
        if nearest_root(file, project):
            self.roots[:0] = [root for root in project if root not in self.roots]
        else:
            self.roots.insert(0, inferred_root(file, self.roots, known))

    def _paths(self) -> set[Path]:
        paths = set(self.single_files)
        for folder in self.folders:
            found = list(schemas_under(folder))
            if not found:
                raise Error(f"there are no .proto files under {display_path(folder)}")
            paths.update(found)
        return paths

    def _read_sets(self) -> _Files:
        files = []
        for path in self.sets:
            complaint = f"{display_path(path)} is not a folder, a .proto file or"
            files += parse_set(path.read_bytes(), complaint)
        if self._inputs.piped is not None:
            files += parse_set(self._inputs.piped, "standard input is not")
        return by_name(files)

    def _also(
        self, included: Sequence[_Files], installed: Sequence[Distribution]
    ) -> tuple[list[str], list[str]]:
        inputs = self._inputs
        if not inputs.also:
            return [], []
        places: dict[str, list[str]] = {}
        for distribution in installed:
            places |= distribution.places()
        names = [name for files in included for name in files]
        for root in self.include_folders:
            names += (name_under(path, root) for path in schemas_under(root))
        places |= {name: [] for name in names}
        return also_asked_for(inputs.also, places, inputs.selection, inputs.deps)

    def _follow(
        self,
        in_sets: _Files,
        libraries: Sequence[Library],
        offered: Sequence[str],
        also: Sequence[str],
    ) -> list[str]:
        """Select among the sources, and return the names of the files for protoc.

        `also` has those of the files `offered` by that setting which are wanted. They
        count as imports, so a shared package that holds one keeps it.
        """
        selection = self._inputs.selection
        roots = {p: nearest_root(p, self.roots) or p.parent for p in sorted(self.paths)}
        names = {path: name_under(path, root) for path, root in roots.items()}
        selection.check([*names.values(), *in_sets, *offered], has_others=bool(also))
        self.selected = set(filter(selection.takes, [*names.values(), *in_sets]))
        names = {path: name for path, name in names.items() if name in self.selected}
        for path, name in names.items():
            self._check_unshadowed(name, roots[path])
        self.imports = Imports(self.roots, libraries)
        self.imports.follow([*names.values(), *also])
        self._sought |= self.imports.sought
        return sorted({*names.values(), *also})

    def _check_unshadowed(self, name: str, root: Path) -> None:
        if name in WELL_KNOWN_FILES:
            return
        for other in (r / name for r in self.roots[: self.roots.index(root)]):
            if other.exists() and not filecmp.cmp(other, root / name, shallow=False):
                raise Error(
                    f"{display_path(other)} and {display_path(root / name)} are both "
                    f"named {name} under their roots, and they differ"
                )

    def _drop_roots_that_imports_pass(self) -> bool:
        """A folder whose files are imported from a root above it is no root itself.

        Each of those files would otherwise be read twice, under two names.
        """
        passed = {
            folder
            for name, root in self.imports.under_roots.items()
            for folder in self.folders
            if folder != root
            and is_under(folder, root)
            and is_under(root / name, folder)
        }
        self.roots = [root for root in self.roots if root not in passed]
        return bool(passed)

    def _lacking(self, files: list[FileDescriptorProto], in_sets: _Files) -> list[str]:
        """The imports that descriptor sets leave out, which must be elsewhere."""
        lacking = {n: f for f in files for n in f.dependency if n not in in_sets}
        self.imports.follow(lacking)
        for name, file in lacking.items():
            if name in self.imports.missing:
                raise Error(
                    f"{file.name} imports {name}, which the descriptor set lacks; "
                    "make the set with protoc --include_imports, "
                    "or with buf build and no --exclude-imports"
                )
        return list(lacking)

    def _compile(
        self, names: Sequence[str], comments: bool, source_options: bool
    ) -> tuple[list[FileDescriptorProto], dict[str, bytes]]:
        inputs, supplied = self._inputs, self.imports.supplied
        try:
            data, self.warnings = run_protoc(
                self.roots, names, inputs.protoc, comments, supplied, source_options
            )
        except MissingImport as error:
            hints = ways_out(self.imports.missing, self.roots, inputs.deps)
            raise Error("\n".join([str(error), *hints])) from None
        files = parse_set(data, "protoc's output is not")
        self._sought.update(file.name for file in files)
        is_canonical = inputs.protoc is None and not source_options
        canonical = protoc_descriptors(data, files) if is_canonical else {}
        for name, found in supplied.items():
            if not isinstance(found, Path):
                canonical.pop(name, None)
        return files, canonical


def _included_set(path: Path) -> _Files:
    complaint = f"the include root {display_path(path)} is not a folder or"
    return by_name(parse_set(path.read_bytes(), complaint))


def _check_exist(inputs: Inputs) -> None:
    if not inputs.sources and inputs.piped is None and not inputs.also:
        raise Error("no source was given")
    for kind, paths in ("source", inputs.sources), ("include root", inputs.include):
        for path in paths:
            if not path.exists():
                nearby = [sibling.name for sibling in path.parent.glob("*")]
                hint = suggestion(path.name, nearby)
                raise Error(f"the {kind} {display_path(path)} does not exist{hint}")
