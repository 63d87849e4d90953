"""Times generating and importing, beside protoc-gen-py and Google's own modules.

Each job is a fresh process. The contenders take turns, and a figure is the least CPU
time, protoc's included, of several turns. Imports are timed from bytecode. A second
table has commands that are run again with nothing changed.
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
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .payloads import CORPUS, ROOT
from .timing import OURS, duration, table

_SCRIPTS = Path(sysconfig.get_path("scripts"))
_BUF, _GOOGLE = "protoc-gen-py", "Google"
_IMPORT_TURNS = _REPEAT_TURNS = 9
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
        return _run(self._folder, *command)


def _run(folder: Path, *command: str | Path) -> tuple[float, str]:
    environment = os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = _children_seconds()
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True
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


def _first_runs(turns: int) -> None:
    rows = []
    for tree in _trees():
        with tempfile.TemporaryDirectory() as folder:
            space = Workspace(tree, Path(folder))
            rows += [*_generating(tree, space, turns), _importing(tree, space)]
    print(table(["job", OURS, _BUF, _GOOGLE, "ratio"], rows))
    print("\nA ratio is protoc-gen-py's time over ours; for an import, Google's.\n")


def _again(
    title: str, folder: Path, commands: Mapping[str, Sequence[str | Path]]
) -> list[str]:
    """Our command and at most one other, each in a copy of the folder."""

    def seconds(copy: Path, command: Sequence[str | Path]) -> float:
        return _run(copy, *command)[0]

    with tempfile.TemporaryDirectory() as scratch:
        jobs = {
            name: partial(
                seconds, shutil.copytree(folder, Path(scratch, name)), command
            )
            for name, command in commands.items()
        }
        if "--check" in commands[OURS]:
            for name, command in commands.items():
                _run(Path(scratch, name), *command[:-1])
        best = _best(jobs, _REPEAT_TURNS)
    ours = best.pop(OURS)
    for name, other in best.items():
        return [
            title,
            duration(ours),
            f"{name}: {duration(other)}",
            f"{other / ours:.2f}",
        ]
    return [title, duration(ours), "", ""]


def _generating_again(baseline: Path | None) -> Iterator[list[str]]:
    programs = {OURS: _SCRIPTS / "protosmith"}
    if baseline:
        programs["baseline"] = baseline.absolute()
    for name in ("one small schema", "this repository"):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            if name == "this repository":
                shutil.copytree(ROOT / "proto", folder / "proto")
                shutil.copy(ROOT / "pyproject.toml", folder)
            else:
                (folder / "proto").mkdir()
                schema = 'syntax = "proto3"; message Point { int32 x = 1; }'
                (folder / "proto/point.proto").write_text(schema, "utf-8")
            for words in (["generate"], ["generate", "--check"]):
                commands: dict[str, list[str | Path]] = {
                    n: [path, *words] for n, path in programs.items()
                }
                yield _again(f"{' '.join(words)}, {name}", folder, commands)


def _converting_again() -> Iterator[list[str]]:
    schema, name = CORPUS / "schemas/kubernetes", "k8s.io.api.core.v1.Pod"
    pod = CORPUS / "payloads/kubernetes/core.v1.Pod.pb"
    # The program itself, since the launcher beside it would add Node's start.
    buf = next(ROOT.glob(".tools/node_modules/@bufbuild/buf-*/bin/buf"), None)
    if not (buf and pod.exists()):
        print("convert is left out: it needs the corpus, and buf from `make tools`.\n")
        return
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        _run(folder, buf, "build", schema, "--exclude-source-info", "-o", "set.binpb")
        sources: dict[str, str | Path] = {
            "a folder": schema,
            "a descriptor set": "set.binpb",
        }
        for kind, source in sources.items():
            commands: dict[str, list[str | Path]] = {
                OURS: [
                    _SCRIPTS / "protosmith",
                    "convert",
                    pod,
                    "--schema",
                    source,
                    f"--type={name}",
                    "--to=json",
                ],
                "buf": [
                    buf,
                    "convert",
                    source,
                    f"--type={name}",
                    f"--from={pod}#format=binpb",
                ],
            }
            yield _again(f"convert a Pod, with {kind}", folder, commands)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=2, help="turns at generating")
    parser.add_argument(
        "--again", action="store_true", help="time only the repeated commands"
    )
    parser.add_argument(
        "--baseline", type=Path, help="another release's protosmith command"
    )
    given = parser.parse_args()
    if not given.again:
        _first_runs(given.turns)
    rows = [*_generating_again(given.baseline), *_converting_again()]
    print(table(["run again", OURS, "other", "its time over ours"], rows))


if __name__ == "__main__":
    main()
