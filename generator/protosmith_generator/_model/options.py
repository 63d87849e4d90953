"""The choices that change what is generated."""

import posixpath
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

from protosmith import Error

from .customs import TypeEntry, parse_bases, parse_types
from .naming import is_package_name

SWITCHES = ("grpc", "views", "no-comments")
WELL_KNOWN_PACKAGE = "protosmith.wkt"
WELL_KNOWN_FILES = tuple(f"google/protobuf/{name}.proto" for name in """
    any api compiler/plugin descriptor duration empty field_mask source_context struct
    timestamp type wrappers
    """.split())


@dataclass(frozen=True)
class Options:
    comments: bool = True
    grpc: bool = False
    views: bool = False
    # Pairs of a path prefix and the output package that already holds its modules.
    extern: tuple[tuple[str, str], ...] = ()
    types: tuple[TypeEntry, ...] = ()
    # Each message's full name, or a pattern, with the classes that it inherits from.
    bases: tuple[tuple[str, tuple[str, ...]], ...] = ()
    # The other files that those packages hold, each with its package.
    held: Mapping[str, str] = field(default_factory=dict)
    # Off for code that nobody will read.
    formatted: bool = True
    # The output folder is on sys.path itself, so its modules have no common package.
    top_level: bool = False
    # On only while writing protosmith.wkt itself.
    well_known: bool = False

    def package_of(self, file: str) -> str | None:
        """The package that holds a file's modules, or None if they are generated."""
        if file in WELL_KNOWN_FILES:
            return None if self.well_known else WELL_KNOWN_PACKAGE
        matches = [entry for entry in self.extern if has_prefix(file, entry[0])]
        return max(matches)[1] if matches else self.held.get(file)


def as_prefix(path: str) -> str:
    """A folder or a file as a shell completes it, spelt as an import would.

    No import has a backslash, so settings written on Windows mean the same elsewhere.
    """
    prefix = posixpath.normpath(path.replace("\\", "/"))
    return "" if prefix in (".", "/") else prefix


def has_prefix(file: str, prefix: str) -> bool:
    return f"{file}/".startswith(f"{prefix}/")


def parse_options(
    on: Container[str], extern: Iterable[str], table: Mapping[str, object]
) -> Options:
    """`on` has those of the SWITCHES that were given, and `table` types and bases."""
    return Options(
        comments="no-comments" not in on,
        grpc="grpc" in on,
        views="views" in on,
        extern=parse_extern(extern),
        types=parse_types(table.get("types", {})),
        bases=parse_bases(table.get("bases", {})),
    )


def parse_extern(entries: Iterable[str]) -> tuple[tuple[str, str], ...]:
    """Read `PATH_PREFIX=PACKAGE` entries. The last one for a prefix wins."""
    packages = {}
    for entry in entries:
        path, _, package = entry.rpartition("=")
        prefix = as_prefix(path)
        if not prefix or not is_package_name(package):
            raise Error(
                f"extern {entry!r} must be PATH_PREFIX=PACKAGE, "
                "such as google/api=myapp.common"
            )
        packages[prefix] = package
    return tuple(sorted(packages.items()))
