"""Times generating and importing, beside protoc-gen-py and Google's own modules.

Each job is a fresh process. The contenders take turns, and a figure is the least CPU
time, protoc's included, of several turns. Imports are timed from bytecode.
"""

from __future__ import annotations

import argparse
import os
import resource
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from .payloads import CORPUS
from .timing import OURS, duration, table

_SCRIPTS = Path(sysconfig.get_path("scripts"))
_BUF, _GOOGLE = "protoc-gen-py", "Google"
_IMPORT_TURNS = 9
# Linux's peak for this program alone. `ru_maxrss` would include its parent's.
_PRINT_PEAK = """
import os
if os.path.exists("/proc/self/status"):
    print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


class Tree(NamedTuple):
    """An include root, the file to import, and the file to edit."""

    name: str
    root: Path
    imported: str
    edited: str | None = None


def _trees() -> list[Tree]:
    schemas = CORPUS / "schemas"
    if not schemas.is_dir():
        print("No corpus, so the schemas are those in proto/.\n")
        root = Path(__file__).parent.parent / "proto"
        framework = "tensorflow/core/framework"
        return [Tree("proto", root, f"{framework}/graph", f"{framework}/tensor")]
    envoy = "envoy/config/bootstrap/v3/bootstrap", "envoy/config/core/v3/base"
    compute = "google/cloud/compute/v1/compute"
    return [
        Tree("envoy", schemas / "envoy", *envoy),
        Tree("googleapis-compute", schemas / "googleapis-compute", compute),
    ]


class Workspace:
    """A copy of a tree, with an output folder for each contender."""

    def __init__(self, tree: Tree, folder: Path) -> None:
        self._tree = tree
        self._folder = folder
        self._root = Path(shutil.copytree(tree.root, folder / "proto"))
        self._edits = 0
        paths = (path.relative_to(self._root) for path in self._root.rglob("*.proto"))
        # Well-known files come with each runtime.
        self._files = sorted(str(p) for p in paths if not p.match("google/protobuf/*"))
        self._environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
        self._environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def ours(self) -> float:
        return self._run(_SCRIPTS / "protosmith", "generate", "proto", "--out=ours")[0]

    def ours_from_nothing(self) -> float:
        self._empty("ours")
        self._empty("cache")
        return self.ours()

    def ours_after_an_edit(self) -> float:
        """Add a field to a file that much of the tree imports."""
        self._edits += 1
        path = self._root / f"{self._tree.edited}.proto"
        start, keyword, rest = path.read_text("utf-8").partition("\nmessage ")
        field = f"{{\n  bool added_{self._edits} = {9000 + self._edits};"
        path.chmod(0o644)
        path.write_text(start + keyword + rest.replace("{", field, 1), "utf-8")
        return self.ours()

    def buf(self) -> float:
        self._empty("buf")
        return self._protoc(f"--plugin={_SCRIPTS / _BUF}", "--py_out=buf")

    def google(self) -> float:
        self._empty("pb2")
        return self._protoc("--python_out=pb2")

    def imported(self, contender: str) -> tuple[float, int]:
        """CPU seconds, and peak memory in kilobytes or else 0."""
        stem = self._tree.imported.replace("/", ".")
        statement = {
            OURS: f"import ours.{stem}_pb",
            _BUF: f"import buf.{stem}_pb",
            _GOOGLE: f"import sys; sys.path.insert(0, 'pb2'); import {stem}_pb2",
        }[contender]
        seconds, said = self._run(sys.executable, "-c", statement + _PRINT_PEAK)
        return seconds, int(said or 0)

    def _protoc(self, *flags: str) -> float:
        command = [sys.executable, "-P", "-m", "grpc_tools.protoc", "-Iproto"]
        return self._run(*command, *flags, *self._files)[0]

    def _empty(self, name: str) -> None:
        shutil.rmtree(self._folder / name, ignore_errors=True)
        (self._folder / name).mkdir()

    def _run(self, *command: str | Path) -> tuple[float, str]:
        start = _children_seconds()
        done = subprocess.run(
            command,
            cwd=self._folder,
            env=self._environment,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(done.stderr)
        return _children_seconds() - start, done.stdout


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _best(jobs: Mapping[str, Callable[[], float]], turns: int) -> dict[str, float]:
    rounds = [{name: job() for name, job in jobs.items()} for _ in range(turns)]
    return {name: min(times[name] for times in rounds) for name in jobs}


def _generating(tree: Tree, space: Workspace, turns: int) -> Iterator[list[str]]:
    jobs = {"from nothing": space.ours_from_nothing}
    if tree.edited:
        jobs["after one file changed"] = space.ours_after_an_edit
    best = _best({**jobs, _BUF: space.buf}, turns)
    for job in jobs:
        times = duration(best[job]), duration(best[_BUF])
        yield [f"{tree.name}, {job}", *times, "", f"{best[_BUF] / best[job]:.2f}"]


def _importing(tree: Tree, space: Workspace) -> list[str]:
    space.google()
    names = (OURS, _BUF, _GOOGLE)
    # The first turn writes the bytecode.
    _, *rounds = ([space.imported(n) for n in names] for _ in range(_IMPORT_TURNS + 1))
    best = [min(runs) for runs in zip(*rounds)]
    cells = [duration(s) + (f", {kb / 1024:.0f} MB" if kb else "") for s, kb in best]
    label = f"import {tree.imported.rpartition('/')[2]}_pb"
    return [label, *cells, f"{best[2][0] / best[0][0]:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=2, help="turns at generating")
    turns = parser.parse_args().turns
    rows = []
    for tree in _trees():
        with tempfile.TemporaryDirectory() as folder:
            space = Workspace(tree, Path(folder))
            rows += [*_generating(tree, space, turns), _importing(tree, space)]
    print(table(["job", OURS, _BUF, _GOOGLE, "ratio"], rows))
    print("\nA ratio is protoc-gen-py's time over ours; for an import, Google's.")


if __name__ == "__main__":
    main()
