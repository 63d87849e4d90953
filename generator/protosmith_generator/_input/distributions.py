"""The schemas in installed distributions. None of their code is run."""

from __future__ import annotations

import json
import os
import posixpath
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from protosmith import Error
from protosmith._for_generator import cached

from .._embedded import embedded_file
from .._paths import absolute, files_under, name_under
from .scan import outline

if TYPE_CHECKING:
    import importlib.metadata

_ENDINGS = (".proto", "_pb2.py", "_pb.py")


def import_path() -> Iterator[Path]:
    """Ours, then the project's own, since the generator is often run as a tool."""
    yield from map(absolute, sys.path)
    for environment in filter(None, (os.environ.get("VIRTUAL_ENV"), ".venv")):
        for pattern in ("lib/python*/site-packages", "Lib/site-packages"):
            yield from absolute(environment).glob(pattern)


class Distribution:
    def __init__(self, name: str) -> None:
        # Imported late, since it is slow and most runs have no `deps`.
        import importlib.metadata

        path = list(map(str, import_path()))
        found = importlib.metadata.distributions(name=name, path=path) if name else ()
        if (installed := next(iter(found), None)) is None:
            raise Error(
                f"the dependency {name!r} is not installed; install it beside "
                "protosmith (with pip install, uvx --with, pipx inject or pre-commit's "
                "additional_dependencies), or in the project's .venv"
            )
        self._paths = dict(_files_of(installed))
        if not self._paths:
            raise Error(
                f"the dependency {name!r} has no .proto files or generated modules"
            )

    def find(self, name: str) -> Path | FileDescriptorProto | None:
        """A `.proto` file where there is one, since only that has the comments."""
        if name.endswith(".proto") and name in self._paths:
            return self._paths[name]
        # The root may be a folder in a package, unless a module says that it is not.
        inside = [p for p in self._paths if p.endswith(f"/{name}")]
        for path in sorted(inside, key=len):
            if path not in self._embedded:
                return self._paths[path]
        return self._embedded.get(name)

    def places(self) -> dict[str, list[str]]:
        """Each file's name, as imports spell it, with two more paths that it is known by.

        They are its path in the distribution, and the one that its package suggests:
        gRPC publishes `grpc/health/v1/health.proto` as `grpc_health/v1/health.proto`.
        """
        # A module knows the name of the `.proto` file that it was made from.
        places = {
            file.name: [
                path.rpartition("_pb")[0] + ".proto",
                _by_package(file.name, file.package),
            ]
            for path, file in self._modules.items()
        }
        named = {*places, *(path for path, _ in places.values())}
        others = [p for p in self._paths if p.endswith(".proto") and p not in named]
        outlines = {path: outline(self._paths[path]) for path in others}
        names = {*places, *(n for each in outlines.values() for n in each.imports)}
        roots = {
            path.removesuffix(ending)
            for path in others
            for ending in _endings(path)
            if ending in names
        }
        for path, (package, _) in outlines.items():
            above = [root for root in roots if path.startswith(root)]
            root = max(above, key=len) if above else _root_by_package(path, package)
            places.setdefault(
                path.removeprefix(root), [path, _by_package(path, package)]
            )
        return places

    @cached
    def _modules(self) -> dict[str, FileDescriptorProto]:
        files = {
            name: embedded_file(path.read_text("utf-8", "replace"))
            for name, path in self._paths.items()
            if path.suffix == ".py"
        }
        return {name: file for name, file in files.items() if file is not None}

    @cached
    def _embedded(self) -> dict[str, FileDescriptorProto]:
        return {file.name: file for file in self._modules.values()}


def _endings(path: str) -> Iterator[str]:
    """`a/b.proto` as `a/b.proto` and `b.proto`."""
    parts = path.split("/")
    return ("/".join(parts[start:]) for start in range(len(parts)))


def _by_package(path: str, package: str) -> str:
    return posixpath.join(*package.split("."), posixpath.basename(path))


def _root_by_package(path: str, package: str) -> str:
    """What comes before the folders of a file's package, if it lies in those."""
    inside = _by_package(path, package)
    return path.removesuffix(inside) if package and inside in _endings(path) else ""


def _files_of(installed: importlib.metadata.Distribution) -> Iterator[tuple[str, Path]]:
    for file in installed.files or ():
        if file.name.endswith(_ENDINGS) and (path := Path(file.locate())).is_file():
            yield file.as_posix(), path
    # An editable distribution's files stay in its project.
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        import urllib.parse
        import urllib.request

        url = urllib.parse.urlsplit(origin["url"])
        root = Path(urllib.request.url2pathname(url.path))
        yield from ((name_under(p, root), p) for p in files_under(root, *_ENDINGS))
