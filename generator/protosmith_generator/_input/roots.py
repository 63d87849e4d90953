"""Include roots: the folders that give `.proto` files their names."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from .._model import WELL_KNOWN_FILES
from .._paths import is_foreign, is_under
from .scan import outline


def schemas_under(root: Path) -> Iterator[Path]:
    """Every `.proto` file, through links too, except hidden and installed ones."""
    for folder, children, files in os.walk(root, onerror=_raise, followlinks=True):
        here = Path(folder)
        children[:] = sorted(n for n in children if is_searched(here / n))
        names = sorted(n for n in files if n.endswith(".proto") and n[0] != ".")
        yield from (here / name for name in names)


def is_searched(folder: Path) -> bool:
    return not is_foreign(folder) and not _loops(folder)


def _raise(error: OSError) -> None:
    raise error


def _loops(folder: Path) -> bool:
    return folder.is_symlink() and folder.resolve() in map(Path.resolve, folder.parents)


def nearest_root(file: Path, roots: Iterable[Path]) -> Path | None:
    above = [root for root in roots if is_under(file, root)]
    return max(above, key=lambda root: len(root.parts), default=None)


def inferred_root(file: Path, roots: Sequence[Path], known: Collection[str]) -> Path:
    """The root of a file that is under none of `roots`.

    It is the folder that gives the file a name in `known`, which earlier runs used;
    or else the one that holds its imports, or its package's folders; or its own.
    """
    for folder in reversed(file.parents):
        if file.relative_to(folder).as_posix() in known:
            return folder
    package, imports = outline(file)
    missing = [
        name
        for name in imports
        if name not in WELL_KNOWN_FILES and not any((r / name).exists() for r in roots)
    ]
    for folder in file.parents:
        if any((folder / name).is_file() for name in missing):
            return folder
    in_package = package and file.parent.match(package.replace(".", "/"))
    return file.parents[package.count(".") + 1] if in_package else file.parent
