"""Paths are absolute inside the generator, and relative again in what users read."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

AnyPath = str | os.PathLike[str]

_INSTALLED = ("node_modules", "site-packages", "__pycache__")
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta")


def absolute(path: AnyPath) -> Path:
    """Links stay unresolved, since a linked file is named by where it is linked."""
    return Path(os.path.abspath(path))


def several(paths: AnyPath | Iterable[AnyPath]) -> list[Path]:
    if isinstance(paths, (str, os.PathLike)):
        return [absolute(paths)]
    return [absolute(path) for path in paths]


def strings(given: str | Iterable[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def display_path(path: Path) -> str:
    """A path as the user would type it."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)


def is_under(path: Path, root: Path) -> bool:
    """As `is_relative_to`, which is too slow for every file of a tree."""
    inner, outer = (os.path.join(os.path.normcase(p), "") for p in (path, root))
    return inner.startswith(outer)


def name_under(path: Path, root: Path) -> str:
    return "/".join(path.parts[len(root.parts) :])


def is_foreign(folder: Path) -> bool:
    """Whether a folder is hidden, or holds what a package manager installed."""
    return _has_foreign_name(folder) or any(map(os.path.lexists, foreign_marks(folder)))


def foreign_marks(folder: Path) -> list[Path]:
    """The files that make a folder foreign, unless its name does."""
    return [] if _has_foreign_name(folder) else [folder / m for m in _ENVIRONMENT_MARKS]


def _has_foreign_name(folder: Path) -> bool:
    return folder.name.startswith(".") or folder.name in _INSTALLED


def nearest_pyproject() -> Path | None:
    here = Path.cwd()
    files = (folder / "pyproject.toml" for folder in (here, *here.parents))
    return next(filter(Path.is_file, files), None)


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(home, "protosmith")


def files_under(root: Path, *endings: str) -> Iterator[Path]:
    """A project's own files, in order. Links to folders are not followed."""
    for folder, children, files in os.walk(root):
        children[:] = sorted(c for c in children if not is_foreign(Path(folder, c)))
        yield from (Path(folder, n) for n in sorted(files) if n.endswith(endings))
