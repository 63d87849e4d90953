"""Include roots: the folders that give `.proto` files their names."""

import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from .._model import WELL_KNOWN_FILES

_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|//[^\n]*|/\*.*?\*/""", re.DOTALL)
_IMPORT = re.compile(r"""\bimport\s*(?:public|weak|option)?\s*["']([^"'\n]+)["']\s*;""")
_PACKAGE = re.compile(r"\bpackage\s+([\w.]+)\s*;")


def schemas_under(root: Path) -> Iterator[Path]:
    """Every `.proto` file, through links too, except hidden files and folders."""
    for folder, children, files in os.walk(root, onerror=_raise, followlinks=True):
        here = Path(folder)
        children[:] = sorted(
            name for name in children if name[0] != "." and not _loops(here / name)
        )
        names = sorted(n for n in files if n.endswith(".proto") and n[0] != ".")
        yield from (here / name for name in names)


def _raise(error: OSError) -> None:
    raise error


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and folder.resolve() in map(Path.resolve, folder.parents)


def nearest_root(file: Path, roots: Iterable[Path]) -> Path | None:
    above = [root for root in roots if file.parts[: len(root.parts)] == root.parts]
    return max(above, key=lambda root: len(root.parts), default=None)


def inferred_root(file: Path, roots: Sequence[Path], known: Collection[str]) -> Path:
    """The root of a file that is under none of `roots`.

    It is the folder that gives the file a name in `known`, which earlier runs used;
    or else the one that holds its imports, or its package's folders; or its own.
    """
    for folder in reversed(file.parents):
        if file.relative_to(folder).as_posix() in known:
            return folder
    source = file.read_text("utf-8", errors="replace")
    source = _COMMENT.sub(lambda found: found[1] or " ", source)
    missing = [
        name
        for name in _IMPORT.findall(source)
        if name not in WELL_KNOWN_FILES and not any((r / name).exists() for r in roots)
    ]
    for folder in file.parents:
        if any((folder / name).is_file() for name in missing):
            return folder
    package = _PACKAGE.search(source)
    parts = tuple(package[1].split(".")) if package else ()
    in_package = parts and file.parent.parts[-len(parts) :] == parts
    return file.parents[len(parts)] if in_package else file.parent
