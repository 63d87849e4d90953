"""Descriptor sets."""

from collections.abc import Callable, Iterable, Sequence

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet
from google.protobuf.message import DecodeError

from protosmith import Error

from .._model import WELL_KNOWN_FILES, Canonicaliser


def parse_set(data: bytes, complaint: str) -> list[FileDescriptorProto]:
    try:
        files = list(FileDescriptorSet.FromString(data).file)
    except (DecodeError, UnicodeDecodeError):
        files = []
    if not files or not all(_is_named(file) for file in files):
        raise Error(f"{complaint} a binary FileDescriptorSet with at least one file")
    return files


def _is_named(file: FileDescriptorProto) -> bool:
    names = (file.name, file.package, *file.dependency)
    return bool(file.name) and all(isinstance(name, str) for name in names)


def by_name(files: Sequence[FileDescriptorProto]) -> dict[str, FileDescriptorProto]:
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
    return unique


def imports_of(file: FileDescriptorProto) -> list[str]:
    # Older protobufs do not know edition 2024's `import option`.
    return [*file.dependency, *getattr(file, "option_dependency", ())]


def with_imports(
    names: Iterable[str], imports: Callable[[str], Iterable[str]]
) -> list[str]:
    """Some files, then all that they import, however indirectly."""
    found = list(dict.fromkeys(names))
    seen = set(found)
    for name in found:
        for imported in imports(name):
            if imported not in seen:
                seen.add(imported)
                found.append(imported)
    return found
