"""Runs protoc: grpcio-tools' own, or the user's."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from google.protobuf.descriptor_pb2 import FileDescriptorSet

from protosmith import Error

from .._model import WELL_KNOWN_FILES
from .imports import Found

# protoc logs some warnings, with a banner and then a time, a thread and a C++ file.
_LOG_BANNER = re.compile(r"(?m)^WARNING: All log messages before .*\n")
_LOG_PREFIX = re.compile(r"(?m)^W\d{4} [\d:.]+ +\d+ \S+:\d+\] ")
_NOT_FOUND = re.compile(r"(?m)^.*: File not found\.\n")
_INSTALLED = ".installed"


class MissingImport(Error):
    """protoc failed, and one reason was a file that it could not find."""


def run_protoc(
    roots: Sequence[Path],
    names: Sequence[str],
    protoc: str | None,
    comments: bool,
    supplied: Mapping[str, Found],
    source_options: bool = False,
) -> tuple[bytes, list[str]]:
    """The descriptor set of some files and their imports, and protoc's warnings.

    `supplied` has the imports that are under none of the roots.
    """
    # An empty working folder keeps protoc from taking a name for a path on disk.
    with tempfile.TemporaryDirectory(prefix="protosmith-") as folder:
        scratch = Path(folder)
        usable = [_usable(root, scratch / str(i)) for i, root in enumerate(roots)]
        arguments = [*_search_path(usable), *_supply(supplied, scratch)]
        arguments += ["--include_imports", "-oset.pb"]
        arguments += ["--include_source_info"] if comments else []
        arguments += ["--retain_options"] if source_options else []
        arguments += [_as_argument(name, usable) for name in names]
        (scratch / "arguments").write_bytes(b"\n".join(map(os.fsencode, arguments)))
        done = subprocess.run(
            [*_command(protoc), "@arguments"],
            cwd=scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        said = _LOG_PREFIX.sub("protoc: warning: ", _LOG_BANNER.sub("", done.stderr))
        for root, given in zip(roots, usable):
            said = _with_root(said, given, os.path.join(root, ""))
        said = _with_root(said, Path.cwd(), "")
        if done.returncode or not (scratch / "set.pb").exists():
            raise _failure(said, done.returncode)
        return (scratch / "set.pb").read_bytes(), said.splitlines()


def _with_root(said: str, root: Path, shown: str) -> str:
    """Replace the root that starts a line. On Windows protoc writes either separator."""
    spellings = "|".join(map(re.escape, (str(root), root.as_posix())))
    return re.sub(rf"(?m)^(?:{spellings})[/\\]", lambda _: shown, said)


def _command(protoc: str | None) -> list[str]:
    if protoc is None:
        return [sys.executable, "-P", "-m", "grpc_tools.protoc"]
    found = shutil.which(protoc)
    if found is None:
        raise Error(f"cannot run protoc: {protoc} is missing or not executable")
    return [os.path.abspath(found)]


def bundled_root() -> Path:
    """Where protoc looks last, and for the well-known files first."""
    spec = importlib.util.find_spec("grpc_tools")
    if spec is None or spec.origin is None:
        raise Error("reading .proto files needs grpcio-tools; pip install it")
    return Path(spec.origin).with_name("_proto")


def _search_path(roots: Sequence[Path]) -> list[str]:
    bundled = bundled_root()
    # The well-known files go first, so that an old vendored copy cannot win.
    first = [f"--proto_path={name}={bundled / name}" for name in WELL_KNOWN_FILES]
    return first + [f"--proto_path=={root}" for root in (*roots, bundled)]


def _supply(supplied: Mapping[str, Found], scratch: Path) -> list[str]:
    """Put just these files where protoc finds them, and return the arguments for it."""
    compiled = FileDescriptorSet()
    for name, found in supplied.items():
        if isinstance(found, Path):
            copy = scratch / _INSTALLED / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(found, copy)
        else:
            compiled.file.append(found)
    (scratch / "supplied.pb").write_bytes(compiled.SerializeToString())
    arguments = ["--descriptor_set_in=supplied.pb"] if compiled.file else []
    if (scratch / _INSTALLED).exists():
        arguments.append(f"--proto_path={_INSTALLED}")
    return arguments


def _usable(root: Path, link: Path) -> Path:
    """protoc splits a root at a path separator, and its arguments at a line break."""
    if os.pathsep not in str(root) and "\n" not in str(root):
        return root
    link.symlink_to(root, target_is_directory=True)
    return link


def _as_argument(name: str, roots: Sequence[Path]) -> str:
    if not name.isprintable():
        raise Error(f"protoc cannot read a file named {name!r}; rename it")
    if name.startswith("-"):
        on_disk = (root / name for root in roots if (root / name).exists())
        return str(next(on_disk, Path(_INSTALLED, name)))
    return name


def _failure(said: str, status: int) -> Error:
    lines = [line for line in said.splitlines() if ": warning: " not in line]
    if not lines:
        return Error(f"protoc exited with status {status} and wrote no descriptors")
    kind = MissingImport if _NOT_FOUND.search(said) else Error
    return kind("\n".join(["protoc rejected the schemas", *lines]))
