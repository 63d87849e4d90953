"""From folders, `.proto` files and descriptor sets to one Schema."""

from __future__ import annotations

import filecmp
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError

from protosmith import Error
from protosmith._for_generator import suggestion

from .._model import WELL_KNOWN_FILES, Canonicaliser, Schema, protoc_descriptors
from .._paths import display_path
from .protoc import run_protoc
from .roots import inferred_root, nearest_root, schemas_under


class Sources:
    """All paths are absolute.

    `project` is the project's usual source folders and `known` the names of files that
    were generated before. They settle what a file given on its own is called.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        include: Sequence[Path] = (),
        project: Sequence[Path] = (),
        known: Collection[str] = (),
    ) -> None:
        _check_exist(paths, include)
        self.folders = [path for path in paths if path.is_dir()]
        others = [path for path in paths if path not in self.folders]
        self.single_files = [path for path in others if path.suffix == ".proto"]
        self.sets = [path for path in others if path.suffix != ".proto"]
        self.roots = list(dict.fromkeys([*self.folders, *include]))
        for file in self.single_files:
            self._add_roots_of(file, project, known)
        self.warnings: list[str] = []
        # The files given to protoc, as opposed to those that they import.
        self.inputs: set[Path] = set()

    def read(self, protoc: str | None = None, comments: bool = True) -> Schema:
        files = [file for path in self.sets for file in _read_set(path)]
        descriptors = {}
        if names := self._names():
            data, self.warnings = run_protoc(self.roots, names, protoc, comments)
            compiled = parse_set(data, "protoc's output")
            files += compiled
            if protoc is None:
                pairs = zip(compiled, protoc_descriptors(data))
                descriptors = {file.name: descriptor for file, descriptor in pairs}
        return Schema(_without_repeats(files), descriptors)

    def _add_roots_of(
        self, file: Path, project: Sequence[Path], known: Collection[str]
    ) -> None:
        if nearest_root(file, self.roots):
            return
        if nearest_root(file, project):
            self.roots[:0] = [root for root in project if root not in self.roots]
        else:
            self.roots.insert(0, inferred_root(file, self.roots, known))

    def _names(self) -> list[str]:
        self.inputs = set(self.single_files)
        for folder in self.folders:
            found = list(schemas_under(folder))
            if not found:
                raise Error(f"there are no .proto files under {display_path(folder)}")
            self.inputs.update(found)
        return sorted(set(map(self._name, self.inputs)))

    def _name(self, path: Path) -> str:
        root = nearest_root(path, self.roots) or path.parent
        name = "/".join(path.parts[len(root.parts) :])
        if name not in WELL_KNOWN_FILES:
            for other in (r / name for r in self.roots[: self.roots.index(root)]):
                if other.exists() and not filecmp.cmp(other, path, shallow=False):
                    raise Error(
                        f"{display_path(other)} and {display_path(path)} are both named {name} "
                        "under their roots, and they differ"
                    )
        return name


def parse_set(data: bytes, origin: str) -> list[FileDescriptorProto]:
    try:
        files = list(FileDescriptorSet.FromString(data).file)
    except (DecodeError, UnicodeDecodeError):
        files = []
    if not files or not all(_is_named(file) for file in files):
        raise Error(
            f"{origin} is not a folder, a .proto file or a binary FileDescriptorSet "
            "with at least one file"
        )
    return files


def _is_named(file: FileDescriptorProto) -> bool:
    names = (file.name, file.package, *file.dependency)
    return bool(file.name) and all(isinstance(name, str) for name in names)


def _read_set(path: Path) -> list[FileDescriptorProto]:
    return parse_set(path.read_bytes(), display_path(path))


def _check_exist(paths: Sequence[Path], include: Sequence[Path]) -> None:
    if not paths:
        raise Error("no source was given")
    for path in paths:
        if not path.exists():
            nearby = [sibling.name for sibling in path.parent.glob("*")]
            hint = suggestion(path.name, nearby)
            raise Error(f"the source {display_path(path)} does not exist{hint}")
    for root in include:
        if not root.is_dir():
            raise Error(f"the include root {display_path(root)} is not a folder")


def _without_repeats(files: Sequence[FileDescriptorProto]) -> list[FileDescriptorProto]:
    """Sources may share files, as long as they agree. The last has its comments kept."""
    unique = {file.name: file for file in files}
    repeats = [
        file
        for file in files
        if unique[file.name] is not file and file.name not in WELL_KNOWN_FILES
    ]
    if repeats:
        descriptor = Canonicaliser(unique.values()).descriptor
        for file in repeats:
            if descriptor(file) != descriptor(unique[file.name]):
                raise Error(f"the sources hold two different files named {file.name}")
    _check_imports(unique.values(), unique)
    return list(unique.values())


def _check_imports(
    files: Iterable[FileDescriptorProto], names: Collection[str]
) -> None:
    for file in files:
        for imported in file.dependency:
            if imported not in names:
                raise Error(
                    f"{file.name} imports {imported}, which the descriptor set lacks; "
                    "make the set with protoc --include_imports, "
                    "or with buf build and no --exclude-imports"
                )
