"""What git knows of an output folder."""

import io
import os
import shutil
import subprocess
from pathlib import Path

from protosmith import Error

from .._paths import display_path


def modules_at(root: Path, reference: str) -> dict[str, str]:
    """The text of each message module in a folder at some commit, by its path there."""
    verify = ["rev-parse", "--verify", "--quiet", "--end-of-options"]
    commit = _git(root, *verify, f"{reference}^{{commit}}").strip().decode()
    if not commit:
        raise Error(
            f"--against {reference}: git has no such commit. A shallow clone must fetch "
            "it first, and a branch that is not checked out may need origin/ before it"
        )
    blobs = {}
    inside = root.relative_to(_start(root)).parts
    listing = _git(root, "ls-tree", "-r", "-z", commit, "--", "/".join((*inside, ".")))
    for entry in listing.split(b"\0"):
        if entry.endswith(b"_pb.py"):
            _mode, _kind, blob, path = entry.replace(b"\t", b" ", 1).split(b" ", 3)
            blobs["/".join(os.fsdecode(path).split("/")[len(inside) :])] = blob
    request = b"".join(blob + b"\n" for blob in blobs.values())
    contents = io.BytesIO(_git(root, "cat-file", "--batch", given=request))
    return {path: _next_text(contents) for path in blobs}


def untracked(root: Path) -> list[str]:
    """The paths in a folder that git neither tracks nor ignores."""
    if not root.is_dir():
        return []
    listing = _git(root, "ls-files", "--others", "--exclude-standard", "-z")
    return os.fsdecode(listing).split("\0")[:-1]


def _next_text(contents: io.BytesIO) -> str:
    """One answer of `cat-file --batch`: a line that ends in the size, the data, a line end."""
    data = contents.read(int(contents.readline().split()[-1]) + 1)[:-1]
    return data.decode("utf-8-sig", "replace").replace("\r\n", "\n")


def _start(root: Path) -> Path:
    return next(folder for folder in (root, *root.parents) if folder.is_dir())


def _git(root: Path, *arguments: str, given: bytes = b"") -> bytes:
    if shutil.which("git") is None:
        raise Error(
            "--against and --fail-on-untracked need git, which is not on the PATH"
        )
    # A hook is given these two, with which git would take the folder for the top.
    dropped = ("GIT_DIR", "GIT_WORK_TREE")
    done = subprocess.run(
        ["git", "--literal-pathspecs", *arguments],
        cwd=_start(root),
        env={name: value for name, value in os.environ.items() if name not in dropped},
        input=given,
        capture_output=True,
    )
    if done.returncode and done.stderr:
        said = done.stderr.decode(errors="replace").strip()
        raise Error(f"cannot ask git about {display_path(root)}: {said}")
    return done.stdout
