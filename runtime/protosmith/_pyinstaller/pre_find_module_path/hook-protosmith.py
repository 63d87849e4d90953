"""PyInstaller searches only `sys.path`, and an editable install is not on it."""

from pathlib import Path
from typing import Any


def pre_find_module_path(api: Any) -> None:
    api.search_dirs = [*api.search_dirs, str(Path(__file__).parents[3])]
