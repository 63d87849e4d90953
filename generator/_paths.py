"""Paths are absolute inside the generator, and relative again in what users read."""

import os
from pathlib import Path


def absolute(path: str | os.PathLike[str]) -> Path:
    """Links stay unresolved, since a linked file is named by where it is linked."""
    return Path(os.path.abspath(path))


def display_path(path: Path) -> str:
    """A path as the user would type it."""
    here = Path.cwd()
    return str(path.relative_to(here) if path.is_relative_to(here) else path)
